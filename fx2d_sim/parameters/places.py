"""Where the solver keeps a key of a scene file, and the room that a model needs for it.

A key is given a marked value and its block is lowered. The fields in which the mark turns up hold that key, so
the lowering alone says what each key means.
"""

from collections.abc import Iterable, Iterator
from dataclasses import fields, replace
from typing import Any, NamedTuple

from fx2d_sim.model.colliders import SHAPE_FIELDS
from fx2d_sim.model.model import Model
from fx2d_sim.model.parameters import is_unbreakable
from fx2d_sim.parameters.editing import edited
from fx2d_sim.spec.connections import UNLIMITED, End
from fx2d_sim.spec.couplings import CouplingSpec
from fx2d_sim.spec.entities import LIGHTEST, EntitySpec
from fx2d_sim.spec.lowering import Lowered
from fx2d_sim.spec.parts import AxisPart, Blueprint, BodyKind, DragPart, DrivetrainPart
from fx2d_sim.spec.values import LARGEST, Keys

MARK = 12345.6789
MOVING = ("vx", "vy", "spin", "gravity_scale")
_AXIS_FIELDS = [each.name for each in fields(AxisPart)]
_BODY_FIELDS = {"mass": "mass", "inertia": "inertia", "gravity_scale": "gravity_scale", "vel_damping": "damping"}


class Place(NamedTuple):
    """A field of the state. Those of a drivetrain count as its axis's."""

    section: str
    row: int
    field: str


def body_places(model: Model, index: int, entity: EntitySpec, key: str) -> list[Place]:
    """For a key of `physics`, or for "friction", which is both kinds on every shape."""
    if key in _BODY_FIELDS:
        return [Place("bodies", index, _BODY_FIELDS[key])]
    if key == "table_friction":
        return [Place("table_frictions", index, "coefficient")]
    own = range(model.first_shape[index], model.first_shape[index + 1])
    if key == "friction":
        return [Place("shapes", row, field) for field in ("dynamic_friction", "static_friction") for row in own]
    if key not in SHAPE_FIELDS.split() or not own:
        return []
    shapes = edited(entity, {("physics", key): MARK, ("enabled",): True}, checked=False).part().shapes
    rows, infos = dict(zip(own, shapes, strict=True)), model.shared_rows("shape_infos")
    for row in (infos["body"] == index).nonzero()[0][len(own) :].tolist():  # its centre, outlines and terrain pieces
        if key == "elasticity" or not infos["is_centre"][row]:
            rows[row] = shapes[0]
    names = sorted(SHAPE_FIELDS.split(), key=lambda field: field != key)
    return [Place("shapes", row, field) for field in names for row in rows if getattr(rows[row], field) == MARK]


def joint_places(model: Model, index: int, spec: Any, keys: Keys) -> list[Place]:
    """For the keys that lead to a number in a resolved joint, constraint or coupling."""
    marked = edited(spec, {keys: MARK}, checked=False)
    if isinstance(marked, CouplingSpec):
        return [place for place, value in _fields(model, index, marked.part(lambda _: (0, 0))) if value == MARK]
    return [place for place, value in _fields(model, index, marked.part(End(), End())) if value == MARK]


def _fields(model: Model, index: int, part: Any) -> Iterator[tuple[Place, Any]]:
    for row, axis in enumerate(part.axes, 3 * index):
        numbers = {name: getattr(axis, name) for name in _AXIS_FIELDS} | dict(zip("pid", axis.pid, strict=True))
        numbers |= axis.drivetrain._asdict() if axis.drivetrain else {}
        yield from ((Place("axes", row, name), value) for name, value in numbers.items())
    numbers = {name: getattr(part, name) for name in ("reference_angle", "max_force", "break_force", "break_torque")}
    vectors = [
        (index, "anchor_a", part.anchor_a),
        (index, "anchor_b", part.anchor_b),
        (index, "direction_", part.direction),
    ]
    weights = [term.weight for term in part.terms]
    if part.pulley:
        first, second = (term.joint for term in model.joints[index].terms)
        vectors += [(first, "anchor_a", part.pulley.ground_a), (first, "anchor_b", part.anchor_a)]
        vectors += [(second, "anchor_a", part.pulley.ground_b), (second, "anchor_b", part.anchor_b)]
        weights = [1.0, part.pulley.ratio]
    yield from ((Place("joints", index, name), value) for name, value in numbers.items())
    yield from ((Place("joints", row, name + "xy"[k]), vector[k]) for row, name, vector in vectors for k in (0, 1))
    yield from zip((Place("weights", row, "") for row in model.weight_rows.get(index, ())), weights, strict=True)


def slot_of(model: Model, place: Place) -> int | None:
    section, row, field = place
    if field not in DrivetrainPart._fields:
        return model.slot(section, row, field)
    return None if row not in model.drivetrain_rows else model.slot("drivetrains", model.drivetrain_rows[row], field)


def has_room(model: Model, place: Place) -> bool:
    """Whether the solver would read what is written there. What no scene needs, it leaves out."""
    section, row, field = place
    if section == "axes" and field in ("lower", "upper", "compliance"):
        return bool(model.axis_info(*divmod(row, 3))["compliant" if field == "compliance" else "limited"])
    if section == "joints" and field.startswith("break"):
        return not is_unbreakable(model.joints[row])
    if section == "bodies" and field in MOVING:
        return model.blueprint.bodies[row].kind is not BodyKind.STATIC
    if section == "table_frictions":
        return len(model.rows(model.initial, section)) > 0
    if section == "frames":
        return bool(getattr(model.blueprint.bodies[row], "switched" if field == "enabled" else "reshaped"))
    return bool(model.blueprint.drags) if section == "drags" else slot_of(model, place) is not None


def with_room(lowered: Lowered, blueprint: Blueprint, places: Iterable[Place]) -> Blueprint:
    """A blueprint of the same scene that has room for these."""
    bodies, joints, drags = list(blueprint.bodies), list(blueprint.joints), blueprint.drags
    limits = {3 * each.joint + each.axis: each.drive.limits for each in lowered.axes.values()}
    for section, row, field in sorted(places):
        if section == "drags":
            drags = (DragPart(0.0, (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)),) * len(bodies)
        elif section == "bodies":
            bodies[row] = replace(bodies[row], kind=BodyKind.KINEMATIC)
        elif section == "frames":
            room: dict[str, Any] = {"switched" if field == "enabled" else "reshaped": True}
            bodies[row] = replace(bodies[row], **room)
        elif section == "table_frictions":
            bodies[row] = replace(bodies[row], table_friction=LIGHTEST)
        elif section == "joints":
            joints[row] = replace(joints[row], break_force=LARGEST)
        elif section == "axes":
            low, high = (min(max(end, -LARGEST), LARGEST) for end in limits.get(row, UNLIMITED))
            room = {"lower": low, "upper": high, "wraps": False} if field in ("lower", "upper") else {}
            room = room or ({"compliance": LIGHTEST} if field == "compliance" else {"drivetrain": DrivetrainPart()})
            axes: Any = tuple(
                replace(each, **room) if k == row % 3 else each for k, each in enumerate(joints[row // 3].axes)
            )
            joints[row // 3] = replace(joints[row // 3], axes=axes)
    return replace(blueprint, bodies=tuple(bodies), joints=tuple(joints), drags=drags)
