"""One running world, as the handles see it."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from math import ceil, copysign, cos, remainder, sin, tau
from operator import getitem
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fx2d_sim.kernels.constants import FAR, LONGEST_SUBSTEP, LOOP_STRIDE, SWEEPS
from fx2d_sim.kernels.data.tables import ANGLE
from fx2d_sim.model.colliders import hull_corners, reach_of
from fx2d_sim.model.inheritance import inherit_state
from fx2d_sim.model.model import Model, State
from fx2d_sim.runtime import single_world_entries
from fx2d_sim.spec.parts import ALL_CATEGORIES, Pose, ShapeKind, ShapePart, Vector

LONGEST_SNAP = 1e4
"""rad: a snap turns its hinge through every angle on the way, so there is a limit."""
POINTS_KEPT = np.array([slice(0), slice(1), slice(1, 2), slice(2)])
"""Of a pair's two points: neither, the first, the second, both."""


def default_substeps(dt: float) -> int:
    return max(ceil(dt / LONGEST_SUBSTEP - 1e-3), 1)


class DivergenceError(ArithmeticError):
    """A `Scene`'s motion has broken the laws that the solver keeps. It raises this at every step until it is reset."""


class ContactReport(NamedTuple):
    shape_a: int
    shape_b: int
    normal: Vector
    """From a to b; zero for a sensor."""
    points: tuple[Vector, ...]
    normal_impulses: tuple[float, ...]
    """One for each point, summed over the last step."""
    friction_impulse: float
    """On b, along (-normal y, normal x)."""


class SingleWorld:
    def __init__(self, model: Model, state: State | None = None) -> None:
        self._adopt(model, model.initial.copy() if state is None else state)
        if state is None:
            self.measure()

    def _adopt(self, model: Model, state: State) -> None:
        if len(state) < model.slots:
            raise ValueError(f"this model's state has {model.slots} slots, not {len(state)}")
        self.model, self.state = model, state
        scratch, lists = np.zeros(model.scratch_slots, np.float32), np.zeros(model.list_slots, np.int32)
        first, second, end = (model.slot("bodies", body, "rest_time") for body in (0, 1, len(model.first_shape)))
        self._rest_times = slice(first, end, second - first)
        self._memories = state, scratch, model.tables, lists
        self._step: Callable[[float, int, int], int] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_step": None}

    def _bind_step(self) -> Callable[[float, int, int], int]:
        """The machine code itself: numba's dispatcher would check the same four arrays' types at every step."""
        entry = single_world_entries.step()
        self._step = partial(entry.get_overload(entry.signatures[0]), *self._memories)
        return self._step

    def _grow(self, pairs: int) -> None:
        model = self.model.with_pair_capacity(pairs)
        self._adopt(model, np.pad(self.state[: self.model.slots], (0, model.slots - self.model.slots)))

    def rows(self, section: str) -> NDArray[Any]:
        return self.model.rows(self.state, section)

    def step(self, dt: float, substeps: int, sweeps: int = SWEEPS) -> None:
        """May replace `model` and `state` with ones that have room for more pairs."""
        while outcome := (self._step or self._bind_step())(dt, substeps, sweeps):
            if outcome == single_world_entries.FAILED:
                raise DivergenceError(
                    "The solver has failed: the motion is too fast for its shortest substep, or is no longer finite. "
                    "Look for a huge force, stiffness or ratio of masses, and then call `reset`."
                )
            self._grow(2 * len(self.rows("pairs")) + 16)

    def measure(self) -> None:
        single_world_entries.measure()(*self._memories)

    def pose(self, body: int) -> Pose:
        first = self.model.slot("bodies", body)
        x, y, angle, x_low, y_low, angle_low, turns = self.state[first : first + 7].tolist()
        return x + x_low, y + y_low, angle + angle_low + tau * turns

    def wake(self) -> None:
        self.state[self._rest_times] = 0.0

    def inherit(self, old: "SingleWorld", body_map: Mapping[int, int], joint_map: Mapping[int, int]) -> None:
        """Take over motion, PID state and warm starts. The maps go from new indices to old ones."""
        if self.model.broad_phase and len(old.rows("pairs")) > len(self.rows("pairs")):
            self._grow(len(old.rows("pairs")))
        inherit_state(self.model, self.state, old.model, old.state, body_map, joint_map)
        self.measure()

    def snap_position(self, joint: int, axis: int, value: float) -> None:
        """Bring an axis to `value`, or as near as its limits and any closed loop allow, keeping joint speeds."""
        self.measure()
        axes, row = self.rows("axes"), 3 * joint + axis
        left = min(max(value, float(axes["lower"][row])), float(axes["upper"][row])) - float(axes["position"][row])
        if self.model.axis_info(joint, axis)["wraps"]:
            left = remainder(left, tau)
        if axis == ANGLE and abs(left) > LONGEST_SNAP:
            raise ValueError(f"cannot snap a hinge through {left:g} rad; the limit is {LONGEST_SNAP:g}")
        in_loop = self.model.in_loop(joint)
        stride, wanted = LOOP_STRIDE if in_loop else abs(left), axes.copy()
        while abs(left) > 1e-7 and stride > 1e-7:
            move = copysign(min(stride, abs(left)), left)
            if in_loop:
                before, overrun = self.state.copy(), self._overrun()
            axes[:] = wanted
            axes["position"][row] += move
            iterations = 30 + (8 * ceil(abs(move)) if axis == ANGLE else 0)
            error = single_world_entries.assemble()(*self._memories, row, iterations)
            if not in_loop or (error < 2e-5 and self._overrun() <= overrun + 1e-6):
                left -= move
                wanted["position"][row] += move
            else:
                self.state[:], stride = before, stride / 2 if stride > 1e-5 else 0.0

    def _overrun(self) -> float:
        axes = self.rows("axes")
        return float(np.maximum(axes["lower"] - axes["position"], axes["position"] - axes["upper"]).max(initial=0.0))

    def snap_speed(self, joint: int, axis: int, value: float) -> None:
        """Give an axis a speed, unless that leads into the limit that it is on. Momentum is conserved."""
        self.measure()
        row = self.rows("axes")[3 * joint + axis]
        blocked = row["position"] >= row["upper"] if value > 0 else row["position"] <= row["lower"]
        row["speed"] = 0.0 if blocked else value
        single_world_entries.assemble()(*self._memories, 3 * joint + axis, 0)

    def cast_ray(
        self, origin: Vector, direction: Vector, reach: float, mask: int = ALL_CATEGORIES
    ) -> tuple[int, float, Vector] | None:
        """Return the first shape along a unit direction, its distance and its normal."""
        hit = single_world_entries.cast_ray()(
            *self._memories, *origin, *direction, min(reach, 1e30), mask & ALL_CATEGORIES
        )
        return hit if hit[0] >= 0 else None

    def overlapping(self, shape: ShapePart, pose: Pose) -> list[int]:
        if shape.kind != ShapeKind.HULL:
            raise ValueError("an overlap query takes a circle, capsule, polygon or edge")
        x, y, angle = pose
        c, s = cos(angle), sin(angle)
        corners = hull_corners(tuple((c * u - s * v, s * u + c * v) for u, v in shape.vertices))
        _, scratch, _, lists = self._memories
        self.model.rows(scratch, "probe")[: len(corners)] = corners
        found = single_world_entries.find_overlaps()(
            *self._memories,
            self.model.first_shape[-1],
            len(corners),
            x,
            y,
            shape.radius,
            reach_of(shape.vertices) + shape.radius,
        )
        return list(self.model.rows(lists, "neighbours")[:found].tolist())

    def contacts(self) -> list[ContactReport]:
        """The pairs that touched in the last step, leaving out the walls of a bounded scene."""
        return list(map(ContactReport, *self.contact_columns()))

    def contact_columns(self, body: int | None = None) -> list[Iterable[Any]]:
        """The fields of `ContactReport`, for all contacts or those of one body."""
        pairs, infos = self.model.pairs_in_use(self.state), self.model.shared_rows("shape_infos")
        a, b, owners = pairs["shape_a"].astype(np.intp), pairs["shape_b"].astype(np.intp), infos["body"]
        wanted = (pairs["touching"] > 0) & (infos["is_centre"][b] == 0)
        if body is not None:
            wanted &= (owners[a] == body) | (owners[b] == body)
        pairs, a, b = pairs.compress(wanted), a[wanted], b[wanted]
        bodies, solid = self.rows("bodies").take(owners[b]), (infos["sensor"][a] | infos["sensor"][b]) == 0
        nx, ny, arms, impulses = pairs["nx"] * solid, pairs["ny"] * solid, pairs["arm_b"].T, pairs["impulse"].T
        sideways = arms[:2].astype(float)
        xs = bodies["x"].astype(float) + bodies["x_low"] + arms[2] * nx + sideways * ny
        ys = bodies["y"].astype(float) + bodies["y_low"] + arms[2] * ny - sideways * nx
        gaps = np.array([pairs["first_gap"], pairs["second_gap"]])
        touching = solid & ((impulses[:2] > 0) | (gaps < np.minimum(gaps.min(0) + 1e-3, FAR / 2)))
        kept = POINTS_KEPT[touching[0] + 2 * touching[1]].tolist()
        return [
            infos["source"][a].tolist(),
            infos["source"][b].tolist(),
            zip(nx.tolist(), ny.tolist(), strict=True),
            map(getitem, zip(*map(zip, xs.tolist(), ys.tolist()), strict=True), kept),
            map(getitem, zip(*impulses[:2].tolist(), strict=True), kept),
            impulses[2].tolist(),
        ]
