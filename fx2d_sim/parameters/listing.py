"""A scene's numbers by name, with the way to each in the spec and the values that it may take."""

import typing
from collections.abc import Iterable, Iterator
from functools import cache
from math import nan
from typing import Annotated, Any, NamedTuple

from pydantic.fields import FieldInfo

from fx2d_sim.spec.connections import AXIS_NAMES
from fx2d_sim.spec.entities import DEFAULT_ELASTICITY, LIGHTEST
from fx2d_sim.spec.lowering import Lowered
from fx2d_sim.spec.scene import SceneSpec
from fx2d_sim.spec.values import LARGEST, Keys, Spec, suggestion

RATIOS = ("mass", "inertia", "max_effort", "no_load_speed")
"""These act through their ratio to something, and 0 would mean another kind of thing."""
SIZES = ("scale", "stretch")
_NOT_DYNAMICS = ("target", "max_speed", "size", "background", "target_range", "world_anchor", "centripetal_lag")
_SHARED = ("softness_impedance", "limit_softness_impedance")
"""Shapes and limits with the same curve share its row."""


class Parameter(NamedTuple):
    name: str
    keys: Keys
    """The way to it in the spec: a block, a member of that, and so on."""
    value: float
    """The scene's own. It is NaN where the file may leave it out, and does."""
    low: float = -LARGEST
    high: float = LARGEST
    geometric: bool = False
    """Whether it is above 0, and its ratios matter."""

    @property
    def key(self) -> str:
        """The last of its keys that is a word: "gravity" for `scene.gravity.y`."""
        weight = self.keys[0] == "couplings" and self.keys[2] == "joints"
        return "joints" if weight else next(key for key in reversed(self.keys) if isinstance(key, str))

    @property
    def vector(self) -> str:
        """The name of the vector that it is a part of, or else its own."""
        owner = self.name.rpartition(".")[0]
        return f"{owner}.pid" if self.key == "pid" else owner if isinstance(self.keys[-1], int) else self.name


def select(name: str, parameters: Iterable[Any]) -> list[Any]:
    """A name stands for one number, or for all those of a vector."""
    known = list(parameters)
    if found := [each for each in known if name in (each.name, each.vector)]:
        return found
    names = {name for each in known for name in (each.name, each.vector)}
    raise ValueError(f"The scene has no number {name!r}; {suggestion(name, names)}")


def measured(lowered: Lowered) -> SceneSpec:
    """The scene with what its file leaves to be measured from the shapes and poses."""
    spec, joints = lowered.spec, lowered.blueprint.joints
    entities = {
        name: entity.model_copy(update={"physics": entity.physics.model_copy(update={"center_of_mass": part.center})})
        for (name, entity), part in zip(spec.entities.items(), lowered.blueprint.bodies, strict=True)
    }
    resolved = {name: joint.resolved(*spec.poses_of(joint)) for name, joint in spec.joints.items()}
    couplings = {
        name: coupling.model_copy(update={"rest": joints[lowered.joints[name]].axes[0].rest})
        for name, coupling in spec.couplings.items()
    }
    return spec.model_copy(update={"entities": entities, "joints": resolved, "couplings": couplings})


def list_parameters(lowered: Lowered) -> Iterator[Parameter]:
    spec = measured(lowered)
    for name, entity in spec.entities.items():
        keys, physics = ("entities", name), entity.physics.model_copy(update={"inertia": entity.inertia})
        physics = physics.model_copy(update={"elasticity": DEFAULT_ELASTICITY} if physics.elasticity is None else {})
        yield from _numbers(name, (*keys, "physics"), physics)
        part = lowered.blueprint.bodies[lowered.bodies[name]]
        friction = next((shape.dynamic_friction for shape in part.shapes), nan)
        yield Parameter(f"{name}.friction", (*keys, "friction"), friction, 0.0)
        yield Parameter(f"{name}.scale", (*keys, "scale"), 1.0, 1e-6, 1e6, True)
        for index, label in enumerate("xy"):
            yield Parameter(f"{name}.stretch.{label}", (*keys, "stretch", index), 1.0, 1e-6, 1e6, True)
        yield Parameter(f"{name}.enabled", (*keys, "enabled"), float(entity.enabled), 0.0, 1.0)
    for name, joint in spec.joints.items():
        yield from _numbers(name, ("joints", name), joint)
    for own, (name, axis) in spec.axes().items():
        if (drive := spec.joints[name].drives()[axis]) is not spec.joints[name]:  # a generic joint's
            yield from _numbers(own, ("joints", name, AXIS_NAMES[axis]), drive)
    for name, coupling in spec.couplings.items():
        yield from _numbers(name, ("couplings", name), coupling)
    yield from _numbers("scene", ("scene",), spec.scene)


def _numbers(name: str, keys: Keys, block: Spec) -> Iterator[Parameter]:
    for key, (may_be_left_out, *bounds) in _kinds(type(block)).items():
        value, path = getattr(block, key), (*keys, key)
        if isinstance(value, Spec):
            yield from _numbers(f"{name}.{key}", path, value) if key not in AXIS_NAMES else ()
        elif isinstance(value, float) or (value is None and may_be_left_out):
            yield Parameter(f"{name}.{key}", path, nan if value is None else value, *bounds)
        elif isinstance(value, dict):
            yield from (Parameter(f"{name}.{key}.{part}", (*path, part), value[part], *bounds) for part in value)
        elif isinstance(value, tuple):
            labels = "pid" if key == "pid" else [f"{key}.{axis}" for axis in "xyz"]
            for index, (label, each) in enumerate(zip(labels, value, strict=False)):
                yield Parameter(f"{name}.{label}", (*path, index), each, *bounds)


@cache
def _kinds(block: type[Spec]) -> dict[str, tuple[Any, ...]]:
    """For each key: whether it is one number that may be None, and the bounds that a scene file must keep to."""
    hints, kinds = typing.get_type_hints(block, include_extras=True), {}
    for key in (key for key in hints if key in block.model_fields and key not in _NOT_DYNAMICS + _SHARED):
        limits = {
            end: getattr(each, end)
            for each in _constraints(hints[key])
            for end in ("ge", "gt", "le")
            if hasattr(each, end)
        }
        geometric = "gt" in limits or key in RATIOS
        optional = (
            typing.get_type_hints(block)[key] == float | None if block.model_fields[key].default is None else False
        )
        low = LIGHTEST if geometric else limits.get("ge", -LARGEST)
        kinds[key] = optional, low, limits.get("le", LARGEST), geometric
    return kinds


def _constraints(kind: Any) -> Iterator[Any]:
    if isinstance(kind, FieldInfo):
        yield from kind.metadata
    elif typing.get_origin(kind) is Annotated or typing.get_args(kind):
        for part in typing.get_args(kind):
            yield from _constraints(part)
