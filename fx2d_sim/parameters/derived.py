"""The numbers that lowering works out from several keys, for the values that a world now has."""

from collections.abc import Collection, Iterable, Iterator, MutableMapping
from dataclasses import replace
from typing import Any

import numpy as np

from fx2d_sim.kernels.constants import UNCAPPED
from fx2d_sim.model.model import Model
from fx2d_sim.parameters.editing import edited
from fx2d_sim.parameters.geometry import Frame, frame_slots
from fx2d_sim.parameters.listing import Parameter
from fx2d_sim.spec.connections import End
from fx2d_sim.spec.fluid import box_of
from fx2d_sim.spec.lowering import Lowered
from fx2d_sim.spec.parts import WORLD, BodyKind
from fx2d_sim.spec.planar import to_world
from fx2d_sim.spec.scene import SceneSpec
from fx2d_sim.spec.suspension import sprung_masses
from fx2d_sim.spec.values import Keys

_VECTORS = {"anchor_a": "anchor_a", "anchor_b": "anchor_b", "direction": "direction_"}
_SPRING_KEYS = ("mass", "enabled", "frequency", "damping_ratio", "sprung_mass")


class Derived:
    """Each method gives slots with their values, for whatever a change of some parameters may move."""

    _lowered: Lowered
    _model: Model
    _state: Any
    _kept: MutableMapping[Parameter, Any]
    _given: dict[Keys, Any]

    @property
    def _spec(self) -> SceneSpec:
        raise NotImplementedError

    def _springs(self, changed: Collection[Parameter]) -> Iterator[tuple[int, Any]]:
        """The rates of springs that are given by a frequency. A wheel's depend on the whole vehicle."""
        bodies, parts = self._model.blueprint.bodies, list(self._model.blueprint.joints)
        touched = {each.keys[:2] for each in changed if each.key in _SPRING_KEYS}
        sized = {
            row: name
            for row, (name, joint) in enumerate(self._lowered.spec.joints.items())
            if parts[row].suspension
            or (
                joint.sized_by_mass
                and touched & {("joints", name), ("entities", joint.parent), ("entities", joint.child)}
            )
        }
        if not sized:
            return
        shares = (np.maximum(self._field("frames", body, "enabled"), 1e-6) for body in range(len(bodies)))
        weighed = [replace(bodies[body], mass=self._mass(body) * share) for body, share in enumerate(shares)]
        for row, name in sized.items():
            ends = (End() if end == WORLD else End(end, weighed[end]) for end in (parts[row].a, parts[row].b))
            part = self._member(("joints", name), kept=True).part(*ends)
            parts[row] = replace(parts[row], axes=part.axes, suspension=part.suspension)
        for row, part in enumerate(parts if any(part.suspension for part in parts) else ()):
            layout: dict[str, Any] = {key: self._vector(row, field) for key, field in _VECTORS.items()}
            parts[row] = replace(part, **layout, reference_angle=self._field("joints", row, "reference_angle"))
        carried = sprung_masses(bodies, parts, weighed=weighed)
        for row, name in sized.items():
            spec, axes = self._member(("joints", name)), parts[row].carrying(carried.get(row)).axes
            for key in (key for key in ("stiffness", "damping") if getattr(spec, f"suspension_{key}", None) is None):
                for k in range(2 if spec.type == "target" else 1):
                    yield self._model.slot("axes", 3 * row + k, key), getattr(axes[k], key)

    def _lengths(self, changed: Collection[Parameter]) -> Iterator[tuple[int, Any]]:
        """A pulley's rope and a gear's mesh, where the file leaves them to be measured from its poses."""
        spec, model = self._lowered.spec, self._model
        weighted = (each for each in changed if each.key in ("ratio", "ground_anchor", "child_ground_anchor", "joints"))
        for name in sorted({str(each.keys[1]) for each in weighted}):
            row, pulley = self._lowered.joints[name], spec.joints.get(name)
            if pulley and getattr(pulley, "length", 0) is None:
                anchors: Any = self._spec.joints[name].anchor, self._spec.joints[name].child_anchor
                grounds = (self._vector(term.joint, "anchor_a") for term in model.joints[row].terms)
                ends = map(to_world, spec.poses_of(pulley), anchors)
                terms = [np.hypot(x - u, y - v) for (x, y), (u, v) in zip(grounds, ends, strict=True)]
            elif not pulley and (coupling := spec.couplings[name]).locked and coupling.rest is None:
                axes = [
                    (self._spec.joints[joint], axis) for joint, axis in map(spec.axes().__getitem__, coupling.joints)
                ]
                terms = [joint.position(axis, *spec.poses_of(joint)) for joint, axis in axes]
            else:
                continue
            weights = (self._state[model.slot("weights", each)] for each in model.weight_rows[row])
            total = sum(weight * term for weight, term in zip(weights, terms, strict=True))
            yield model.slot("axes", 3 * row, "upper" if pulley else "rest"), total

    def _drags(self, names: Iterable[str]) -> Iterator[tuple[int, Any]]:
        model, movers = self._model, self._model.shared_rows("movers").tolist()
        for name in names if model.blueprint.drags else ():
            if model.blueprint.bodies[body := self._lowered.bodies[name]].kind is BodyKind.DYNAMIC:
                entity, frame = self._member(("entities", name), kept=True), self._frame(body)
                inertia = self._field("bodies", body, "inertia")
                gyration = np.where(inertia < UNCAPPED, inertia / self._mass(body), 0.0)
                entity = edited(entity, {("physics", "mass"): 1.0, ("physics", "inertia"): gyration}, checked=False)
                drag = self._member(("scene", "fluid"), kept=True).drag(*box_of(entity, frame.scale, frame[3:]))
                numbers = np.cos(drag.angle), np.sin(drag.angle), *drag.linear, *drag.quadratic
                yield from enumerate(numbers, model.slot("drags", movers.index(body)))

    def _member(self, keys: Keys, *, kept: bool = False) -> Any:
        """A block of the spec, with the keys that have been given since, and if asked the values that are kept."""
        block = getattr(self._spec, str(keys[0]))
        changes = self._given | ({each.keys: self._kept[each] for each in self._kept} if kept else {})
        own = {path[2:]: value for path, value in changes.items() if path[:2] == keys}
        return edited(block[keys[1]] if isinstance(block, dict) else getattr(block, str(keys[1])), own, checked=False)

    def _field(self, section: str, row: int, field: str) -> Any:
        return self._state[self._model.slot(section, row, field)]

    def _vector(self, joint: int, field: str) -> tuple[Any, Any]:
        return self._field("joints", joint, f"{field}x"), self._field("joints", joint, f"{field}y")

    def _mass(self, body: int) -> Any:
        return self._field("bodies", body, "mass")

    def _frame(self, body: int) -> Frame:
        return Frame(*(self._state[slot] for slot in frame_slots(self._model, body)))
