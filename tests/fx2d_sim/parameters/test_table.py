"""A world that is given values has the numbers of a scene that is built with them."""

from math import isfinite

import numpy as np
import pytest
from varied import EVERYTHING

from fx2d_sim.model.model import Model
from fx2d_sim.parameters.editing import with_values
from fx2d_sim.parameters.listing import list_parameters
from fx2d_sim.parameters.places import has_room, with_room
from fx2d_sim.parameters.table import Numbers, Table
from fx2d_sim.spec.files import format_spec, parse_spec
from fx2d_sim.spec.lowering import lower

LOWERED = lower(parse_spec(EVERYTHING))
PARAMETERS = {each.name: each for each in list_parameters(LOWERED) if each.key != "enabled"}
REFUSED_ON_GROUND = ("mass", "inertia", "center_of_mass", "gravity_scale")
SECTIONS = ("settings", "bodies", "joints", "axes", "drivetrains", "weights", "drags", "shapes")


def other_value(parameter, rng):
    if not isfinite(parameter.value) or abs(parameter.value) > 1e9:
        return rng.uniform(5, 9) * (-1 if parameter.value < 0 else 1)
    return min(parameter.value * rng.uniform(1.1, 1.3) + 0.01, parameter.high)


def numbers(model, state):
    """A polygon may start at any corner, so its vertices are compared as a set."""
    found = {name: model.rows(state, name) for name in SECTIONS}
    fields = {f"{name}.{field}": rows[field] for name, rows in found.items() for field in rows.dtype.names or ()}
    for axis in "xy":
        fields[f"bodies.{axis}"] = fields[f"bodies.{axis}"] + fields.pop(f"bodies.{axis}_low")
    cos, sin = fields.pop("drags.cos"), fields.pop("drags.sin")
    vertices = model.rows(state, "vertices")
    powers = [
        np.sum((1.5 + vertices[a].astype(float)) ** 2 * (2 + vertices[b])) for a in ("x", "y") for b in ("nx", "ny")
    ]
    return fields | {"weights": found["weights"], "vertices": np.array(powers), "drag angle": cos * sin}


def differences(values):
    try:
        spec = parse_spec(format_spec(with_values(LOWERED.spec, values)))
    except ValueError:
        return None
    plain = Numbers(Table(LOWERED, Model(LOWERED.blueprint)), None, {})
    places = [place for each in values for place in plain.places(each) if not has_room(plain.table.model, place)]
    model, built = Model(with_room(LOWERED, LOWERED.blueprint, places)), Model(lower(spec).blueprint)
    got = numbers(model, Table(LOWERED, model).states({each: [value] for each, value in values.items()})[0])
    wanted = numbers(built, built.initial)
    big = 1e14  # stands for no limit
    return [
        name
        for name in wanted
        if got[name].shape != wanted[name].shape
        or not np.allclose(got[name].clip(-big, big), wanted[name].clip(-big, big), rtol=2e-5, atol=2e-6)
    ]


@pytest.mark.parametrize("owner", sorted({each.keys[1] for each in PARAMETERS.values()}))
def test_each_parameter_alone(owner):
    rng, tried = np.random.default_rng(0), {}
    for name, each in PARAMETERS.items():
        if each.keys[1] == owner and not (owner == "floor" and each.key in REFUSED_ON_GROUND):
            tried[name] = differences({each: other_value(each, rng)})
    assert not (wrong := {name: fields for name, fields in tried.items() if fields}), str(wrong)
    assert sum(wrong == [] for wrong in tried.values()) >= min(len(tried), 2)


@pytest.mark.parametrize("seed", range(20))
def test_many_together(seed):
    rng = np.random.default_rng(seed)
    apart = ("backlash", "no_load_speed", "friction", "compliance")  # each needs another key, or overrides one
    names = [n for n, each in PARAMETERS.items() if each.keys[1] not in ("floor", "gear") and each.key not in apart]
    chosen = [PARAMETERS[name] for name in rng.choice(names, 60, replace=False)]
    assert differences({each: other_value(each, rng) for each in chosen}) == []


def test_a_stretched_box_has_the_inertia_of_its_formula():
    lowered = lower(parse_spec("entities: {b: {physics: {mass: 3}, collision: {geometry: {rectangle: [2, 1]}}}}"))
    table = Table(lowered, Model(lowered.blueprint))
    given = {"b.scale": [2, 1], "b.stretch.y": [3, 0.5], "b.center_of_mass.x": [0, 0.25]}
    states = table.states({table.parameters[name]: values for name, values in given.items()})
    inertias = states[:, table.model.slot("bodies", 0, "inertia")]
    np.testing.assert_allclose(inertias, [3 * (4**2 + 6**2) / 12, 3 * ((2**2 + 0.5**2) / 12 + 0.25**2)], rtol=1e-6)
