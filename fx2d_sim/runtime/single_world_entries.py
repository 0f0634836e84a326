"""The compiled calls that one world offers. Each is compiled when it is first used."""

from collections.abc import Callable
from functools import cache
from typing import Any

from numba import float32, float64, int32, intp

from fx2d_sim.kernels.collision import overlap, rays
from fx2d_sim.kernels.constants import UNCAPPED
from fx2d_sim.kernels.data.kinematics import total_speed
from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.lanes import first_lane, uniform
from fx2d_sim.kernels.simd.records import viewer
from fx2d_sim.kernels.solver.step import step as take_step
from fx2d_sim.kernels.solver.stepping import assembly, reset
from fx2d_sim.runtime.cache import compiled

NEEDS_ROOM, FAILED = 1, 2
_view = viewer(World)


def _entry(*arguments: Any) -> Callable[[Callable[..., Any]], Callable[[], Any]]:
    memories = float32[::1], float32[::1], int32[::1], int32[::1]
    return lambda function: cache(lambda: compiled(function, (*memories, *arguments), "single-world"))


@_entry(float32, intp, intp)
def step(state: Any, scratch: Any, tables: Any, lists: Any, dt: float, substeps: int, sweeps: int) -> int:
    """Return 0 if the step was taken, NEEDS_ROOM if it was not, and else FAILED."""
    w = _view(state, scratch, tables, lists)
    if not take_step(w, dt, substeps, sweeps, True):
        return NEEDS_ROOM
    return 0 if first_lane(total_speed(w)) < UNCAPPED else FAILED


@_entry()
def measure(state: Any, scratch: Any, tables: Any, lists: Any) -> None:
    reset.measure(_view(state, scratch, tables, lists))


@_entry(intp, intp)
def assemble(state: Any, scratch: Any, tables: Any, lists: Any, held_axis: int, iterations: int) -> float:
    w = _view(state, scratch, tables, lists)
    everywhere = uniform(w, 1.0) > 0.0
    error = assembly.match_positions(w, everywhere, held_axis, iterations)
    assembly.match_speeds(w, everywhere, held_axis)
    reset.measure(w)
    return first_lane(error)


@_entry(float32, float32, float32, float32, float32, intp)
def cast_ray(
    state: Any, scratch: Any, tables: Any, lists: Any, x: float, y: float, dx: float, dy: float, reach: float, mask: int
) -> tuple[int, float, tuple[float, float]]:
    w = _view(state, scratch, tables, lists)
    hit = rays.cast_ray(w, uniform(w, x), uniform(w, y), uniform(w, dx), uniform(w, dy), uniform(w, reach), mask)
    return int(first_lane(hit[1])), first_lane(hit[0]), (first_lane(hit[2]), first_lane(hit[3]))


@_entry(intp, intp, float64, float64, float64, float64)
def find_overlaps(
    state: Any,
    scratch: Any,
    tables: Any,
    lists: Any,
    shapes: int,
    count: int,
    x: float,
    y: float,
    r: float,
    reach: float,
) -> int:
    return overlap.find_overlaps(_view(state, scratch, tables, lists), shapes, count, x, y, r, reach)
