"""Reading and setting one world's parameters, with all that follows from them.

A state is anything that slot numbers index: an array, with a column for each of several worlds or without, or a tape.
"""

from collections.abc import Iterable, Mapping, MutableMapping
from functools import cached_property
from itertools import product
from math import isnan, prod, tau
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fx2d_sim.model.model import Model
from fx2d_sim.parameters.derived import Derived
from fx2d_sim.parameters.geometry import Frame, fit_tolerances, gyration, reshape
from fx2d_sim.parameters.listing import Parameter, list_parameters, measured
from fx2d_sim.parameters.places import MARK, Place, body_places, joint_places, slot_of
from fx2d_sim.spec.lowering import Lowered
from fx2d_sim.spec.parts import WORLD, BodyKind
from fx2d_sim.spec.scene import SceneSpec
from fx2d_sim.spec.values import Keys

FLUID = ("density", "viscosity", "fluid_box", "fluid_box_angle")
KEPT = (*FLUID, "frequency", "damping_ratio", "sprung_mass")
"""The keys that the solver has no slot for, since it needs only what follows from them."""
_FRAME = {"center_of_mass": "center_", "stretch": "stretch_", "scale": "scale", "enabled": "enabled"}


class Table:
    """The parameters of a scene that was built as this model."""

    def __init__(self, lowered: Lowered, model: Model) -> None:
        self.lowered, self.model = lowered, model

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        return {each.name: each for each in list_parameters(self.lowered)}

    @cached_property
    def spec(self) -> SceneSpec:
        return measured(self.lowered)

    def states(self, values: Mapping[Parameter, Any]) -> NDArray[np.float32]:
        """[world, slot], given an array with a value for each world."""
        count = max(map(len, values.values()), default=1)
        columns = np.tile(self.model.initial[:, None].astype(float), count)
        numbers = Numbers(self, _Columns(columns), {})
        numbers.set({each: np.asarray(value, float) for each, value in values.items()})
        numbers.settle()
        return np.array(columns.T, np.float32, order="C")


class _Columns:
    """What is read from them stays as it was when the slot is written again, as on a tape."""

    def __init__(self, array: NDArray[np.float64]) -> None:
        self.array = array

    def __getitem__(self, slots: Any) -> Any:
        return self.array[slots].copy()

    def __setitem__(self, slots: Any, value: Any) -> None:
        self.array[slots] = value


class Numbers(Derived):
    """A table with one state. `kept` holds the values of the `KEPT` keys that differ from the scene's."""

    def __init__(self, table: Table, state: Any, kept: MutableMapping[Parameter, Any]) -> None:
        self.table, self._model, self._lowered, self._state, self._kept = table, table.model, table.lowered, state, kept
        self.stated: set[int] = set()
        """The slots that have been set outright, and so follow nothing any more."""
        self._given: dict[Keys, Any] = {}
        self._switched: set[int] = set()
        self._resized = False

    @property
    def _spec(self) -> SceneSpec:
        return self.table.spec

    def places(self, parameter: Parameter) -> list[Place]:
        """The fields that take its value as it is, or less a centre of mass."""
        (block, name, *keys), key = parameter.keys, parameter.key
        if key in KEPT:
            return [Place("drags", 0, "")] * (key in FLUID)
        if block == "scene":
            return [Place("settings", 0, f"gravity_{'xy'[int(keys[-1])]}")]
        spec = self._member(parameter.keys[:2])
        if block != "entities":
            return joint_places(self._model, self._lowered.joints[str(name)], spec, tuple(keys))
        index = self._lowered.bodies[str(name)]
        if key in _FRAME:
            return [Place("frames", index, _FRAME[key] + ("xy"[keys[-1]] if isinstance(keys[-1], int) else ""))]
        return body_places(self._model, index, spec, key)

    def get(self, parameter: Parameter) -> Any:
        place = next(iter(self.places(parameter)), None)
        if place is None or place.section == "drags" or (slot := slot_of(self._model, place)) is None:
            return self._kept.get(parameter, parameter.value)
        if place.field == "elasticity":
            return abs(self._state[slot])
        if place.field == "reference_angle":
            return self._state[slot] + tau * self._field("joints", place.row, "reference_turns")
        return self._state[slot] + self._center_at(place)

    def set(self, values: Mapping[Parameter, Any]) -> None:
        """Sizes are applied last, so they scale the anchors and centres that are given with them. Then `settle`."""
        members, state = {each.keys[:2] for each in values}, self._state
        bodies = {self._lowered.bodies[str(name)]: str(name) for block, name in sorted(members) if block == "entities"}
        frames, masses = ({body: read(body) for body in bodies} for read in (self._frame, self._mass))
        switched = {body: self._field("frames", body, "enabled") for body in bodies}
        springs, lengths = dict(self._springs(values)), dict(self._lengths(values))
        for parameter in sorted(values, key=lambda each: each.keys[0] == "entities"):
            self._put(parameter, values[parameter])
        for name in dict.fromkeys(each.keys[1] for each in values if each.key == "axis"):
            slots = [self._model.slot("joints", self._lowered.joints[str(name)], f"direction_{k}") for k in "xy"]
            x, y = state[slots[0]], state[slots[1]]
            state[slots[0]], state[slots[1]] = x / np.hypot(x, y), y / np.hypot(x, y)
        for body, name in bodies.items():
            keys = {each.key for each in values if each.keys[:2] == ("entities", name)}
            self._follow_body(body, name, keys, frames[body], masses[body], switched[body])
        for slot, new in self._springs(values):
            # In proportion, so that a stiffness that an earlier hook gave is kept.
            ratio = new / np.where(springs.get(slot, 0.0) > 0, springs.get(slot, 0.0), np.nan)
            self._follow(slot, np.where(ratio >= 0, state[slot] * ratio, new))
        for slot, new in self._lengths(values):
            self._follow(slot, state[slot] + (new - lengths[slot]))
        for slot, new in self._drags(self._lowered.bodies if ("scene", "fluid") in members else bodies.values()):
            state[slot] = new

    def settle(self) -> None:
        """After all changes: stop the bodies that are disabled, and fit the solver's tolerances to the sizes."""
        for body, field in product(sorted(self._switched), ("vx", "vy", "spin")):
            slot = self._model.slot("bodies", body, field)
            self._state[slot] = np.where(self._field("frames", body, "enabled") > 0, self._state[slot], 0.0)
        if self._resized:
            fit_tolerances(self._model, self._state)
            self._resized = False

    def _put(self, parameter: Parameter, value: Any) -> None:
        if parameter.key == "enabled":
            value = np.where(value > 0.5, 1.0, 0.0)
        if parameter.key in KEPT:
            self._kept[parameter] = value
        for place in self.places(parameter):
            if place.section != "drags" and (slot := slot_of(self._model, place)) is not None:
                self._state[slot] = value - self._center_at(place)
                self.stated.add(slot)
            if place.field == "reference_angle" or place.field.startswith("anchor_a"):
                rest = "reference_turns" if place.field == "reference_angle" else f"{place.field}_low"
                self._state[self._model.slot("joints", place.row, rest)] = 0.0
        if isnan(parameter.value) and parameter.key != "friction":
            self._given[parameter.keys] = MARK / 2  # It no longer stands in for another key, or another for it.

    def _follow(self, slot: int, value: Any) -> None:
        if slot not in self.stated:
            self._state[slot] = value

    def _follow_body(self, body: int, name: str, keys: Iterable[str], old: Frame, mass: Any, enabled: Any) -> None:
        model, state, entity = self._model, self._state, self._lowered.spec.entities[name]
        keys, part = frozenset(keys), model.blueprint.bodies[body]
        reshaped = not keys.isdisjoint(("center_of_mass", "scale", "stretch"))
        self._resized |= reshaped or "enabled" in keys or not (part.shapes or keys.isdisjoint(("mass", "inertia")))
        if reshaped:
            reshape(model, state, body, old, "stretch" in keys)
        if entity.physics.inertia is None and part.kind is BodyKind.DYNAMIC and (reshaped or "mass" in keys):
            spread = gyration(entity, self._frame(body)) / gyration(entity, old) if reshaped else 1.0
            slot = model.slot("bodies", body, "inertia")
            self._follow(slot, state[slot] * (self._mass(body) / mass * spread))
        for row, joint in enumerate(model.blueprint.joints if "enabled" in keys else ()):
            if joint.active and body in (joint.a, joint.b) and not joint.terms:
                slot = model.slot("joints", row, "active")
                both = prod(self._field("frames", end, "enabled") for end in (joint.a, joint.b) if end != WORLD)
                state[slot] = both * np.where(enabled > 0, state[slot], 1.0)  # Enabling a body mends its joints.
        if "enabled" in keys:
            state[model.slot("settings", 0, "safe_time")] = 0.0
            self._switched.add(body)

    def _center_at(self, place: Place) -> Any:
        """What the solver measures this field from, if it is an anchor."""
        body = getattr(self._model.joints[place.row], place.field[-2]) if place.field.startswith("anchor_") else WORLD
        return 0.0 if body == WORLD else self._field("frames", body, f"center_{place.field[-1]}")
