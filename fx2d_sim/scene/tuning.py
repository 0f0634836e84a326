"""Edits that change only numbers, written straight to the slots that the table of parameters gives.

A handle first offers an edit to a tuner. That takes it only if it is valid, leaves the tables' structure as it is, and
changes no other member. Otherwise nothing has changed, and the edit goes through the spec, which raises the errors.
"""

from collections.abc import Callable, Iterable
from functools import cache
from itertools import permutations
from math import inf
from operator import itemgetter
from typing import Annotated, Any

from pydantic import TypeAdapter

from fx2d_sim.kernels.constants import REFERENCE_SIZE, UNCAPPED
from fx2d_sim.model.colliders import bar_length
from fx2d_sim.model.model import Model
from fx2d_sim.parameters.editing import PLACING
from fx2d_sim.parameters.places import Place, body_places, has_room, joint_places, slot_of
from fx2d_sim.spec.connections import AXIS_NAMES, UNLIMITED, Drive, check_drivetrain
from fx2d_sim.spec.entities import LIGHTEST, EntitySpec
from fx2d_sim.spec.joints import SHORTEST_ROD, TRAVEL_KEYS
from fx2d_sim.spec.parts import BodyKind, BodyPart
from fx2d_sim.spec.values import Spec, in_order

Keys = dict[str, Any]

_DRIVETRAIN_RULE = ("armature", "backlash", "no_load_speed", "max_effort")
_drivetrain_values = itemgetter(*_DRIVETRAIN_RULE)
_STRUCTURAL = (
    *PLACING,
    "limit_softness_impedance",
    "compliance",
    "angular_compliance",
    "ratio",
    "suspension_stiffness",
    "suspension_damping",
)


class _Validators(dict[str, Callable[[Any], Any]]):
    """Of a spec's keys, each made when it is first used."""

    def __init__(self, spec_type: type[Spec]) -> None:
        self._fields = spec_type.model_fields

    def __missing__(self, key: str) -> Callable[[Any], Any]:
        field = self._fields[key]
        kind: Any = Annotated[field.annotation, *field.metadata] if field.metadata else field.annotation
        return self.setdefault(key, TypeAdapter(kind).validator.validate_python)


validators = cache(_Validators)


class Tuner:
    """The slots that hold the keys of one block, in one build of the tables."""

    def __init__(self, model: Model, block: Spec, bodies: Iterable[int]) -> None:
        self._model, self._spec_type = model, type(block)
        self.values: Keys = dict(block.__dict__)
        self._slots: dict[str, list[Any] | None] = {}
        rests = (model.slot("bodies", body, field) for body in bodies for field in ("rest_time", "asleep"))
        self._cleared = model.slot("settings", 0, "safe_time"), *rests
        """Zeroed to wake the bodies, and to have their contacts looked for."""

    def tune(self, floats: Any, keys: Keys) -> Keys | None:
        """Return the checked values, or None if nothing was changed."""
        if (checked := self._checked(keys)) is None:
            return None
        try:
            numbers = self._numbers(checked)
        except ValueError:
            return None
        for key, value in numbers.items():
            for slot in self._slots[key] or ():
                floats[slot] = UNCAPPED if value == inf else -UNCAPPED if value == -inf else value
        for slot in self._cleared:
            floats[slot] = 0.0
        self.values |= checked
        return checked

    def _checked(self, keys: Keys) -> Keys | None:
        checked, validate = {}, validators(self._spec_type)
        for key, value in keys.items():
            if value is None or (self._slots.get(key) is None and not self._find(key)):
                return None
            try:
                checked[key] = validate[key](value)
            except ValueError:
                return None
        return checked

    def _find(self, key: str) -> bool:
        if key not in self._slots:
            is_number = isinstance(self.values.get(key, ""), float | None) and key not in _STRUCTURAL
            places = self._places(key) if is_number else []
            fits = places and all(place.section == "joints" or has_room(self._model, place) for place in places)
            self._slots[key] = [slot_of(self._model, place) for place in places] if fits else None
        return self._slots[key] is not None

    def _places(self, key: str) -> list[Place]:
        raise NotImplementedError

    def _numbers(self, checked: Keys) -> Keys:
        """What to write. It raises ValueError for an edit that has to go through the spec."""
        raise NotImplementedError


class JointTuner(Tuner):
    """For a connection's or a coupling's keys, or with an axis for those of its drive."""

    def __init__(self, model: Model, index: int, spec: Any, bodies: Iterable[int], axis: int | None = None) -> None:
        self._index, self._spec, self._drive = index, spec, spec if axis is None else spec.drives()[axis]
        self._way = () if self._drive is spec else (AXIS_NAMES[axis or 0],)
        super().__init__(model, self._drive, bodies)
        self.limit_keys = getattr(self._drive, "limit_keys", None) or TRAVEL_KEYS
        if axis is not None:
            self._gains = model.slot("axes", 3 * index + axis, "p")
            self._slots |= {"control_mode": [], "pid": []} | {key: [self._gains + k] for k, key in enumerate("PID")}
            self.mode_slot = model.axis_info_slot(index, axis, "mode") if self._drive.driven else None
            """In the tables."""
        if isinstance(self._drive, Drive) and (axis is None or self._drive.target is None):
            self._slots["target"] = None  # a first target adds a motor

    def _places(self, key: str) -> list[Place]:
        return joint_places(self._model, self._index, self._spec, (*self._way, key))

    def _numbers(self, checked: Keys) -> Keys:
        (lower, upper), values = self.limit_keys, self.values | checked
        if not checked.keys().isdisjoint(_DRIVETRAIN_RULE):
            check_drivetrain(*_drivetrain_values(values))
        if lower in checked or upper in checked:
            in_order(values[lower], values[upper], lower, upper)
            if self._drive.acting_limits(values[lower], values[upper]) == UNLIMITED:
                raise ValueError
        if checked.get("length", inf) < SHORTEST_ROD:
            raise ValueError
        return checked | dict(zip("PID", checked["pid"], strict=True)) if "pid" in checked else checked


class BodyTuner(Tuner):
    """For a dynamic body's mass, inertia, gravity and damping, and any body's surface."""

    def __init__(self, model: Model, index: int, spec: EntitySpec, part: BodyPart, sizes_springs: bool) -> None:
        """`sizes_springs` says that some spring's rates follow from this body's mass."""
        self.dynamic = part.kind is BodyKind.DYNAMIC
        super().__init__(model, spec.physics, [index] * self.dynamic)
        self._index, self._spec, self.mass, self.inertia = index, spec, part.mass, part.inertia
        self._gyration = spec.gyration
        self._slots |= {"mass": None} if sizes_springs else {}
        self._least_size = None if part.shapes else inf if model.blueprint.drags else REFERENCE_SIZE
        """Without shapes, mass and inertia give the size that a fluid and the scene's tolerances go by."""

    def _places(self, key: str) -> list[Place]:
        spec = self._spec.model_copy(update={"physics": self._spec.physics.model_copy(update=self.values)})
        places = body_places(self._model, self._index, spec, key) if spec.enabled else []
        return [place for place in places if self.dynamic or place.section == "shapes"]

    def _numbers(self, checked: Keys) -> Keys:
        for key, other in permutations(("static_friction", "dynamic_friction")):
            if key in checked and self.values[key] is None:  # The other no longer stands for it.
                self.values[key] = checked[key]
                self._slots.pop(other, None)
                self._find(other)
        if "mass" not in checked and "inertia" not in checked:
            return checked
        mass, stated = checked.get("mass", self.mass), checked.get("inertia", self.values["inertia"])
        if mass < LIGHTEST or (stated is not None and 0 < stated < LIGHTEST):
            raise ValueError
        inertia = (mass * self._gyration if stated is None else stated) or inf
        if self._least_size and stated is not None:
            sizes = bar_length(mass, inertia), bar_length(self.mass, self.inertia)
            if not self._least_size <= min(sizes) < inf:
                raise ValueError
        self._find("inertia")
        self.mass, self.inertia = mass, inertia
        return checked | {"inertia": inertia}
