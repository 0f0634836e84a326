"""Carrying a running world over to the model of an edited scene."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from fx2d_sim.kernels.data.state import Axis, Body, Drivetrain, Joint
from fx2d_sim.kernels.data.tables import STATIC
from fx2d_sim.kernels.simd.records import Changes
from fx2d_sim.model.model import Model, State
from fx2d_sim.model.parameters import as_grid, slots_of

BODY_MEMORY = "x y angle x_low y_low angle_low turns vx vy spin tension extra_inertia force_x force_y torque rest_time"


def _indices(mapping: Mapping[int, int]) -> NDArray[np.intp]:
    return np.array([np.fromiter(side, np.intp) for side in (mapping, mapping.values())])


def _shape_map(model: Model, old: Model, bodies: NDArray[np.intp]) -> NDArray[np.intp]:
    """The new index of each old shape, or -1. A body's shapes carry over if it has as many as before."""
    new_body = np.full(len(old.first_shape), -1)
    new_body[bodies[1]], new_body[-1] = bodies[0], len(model.first_shape) - 1
    owners, old_owners = (each.shared_rows("shape_infos")["body"].astype(np.intp) for each in (model, old))
    counts = np.bincount(owners, minlength=len(model.first_shape))
    old_counts = np.bincount(old_owners, minlength=len(old.first_shape))
    by_body, old_by_body = np.argsort(owners, kind="stable"), np.argsort(old_owners, kind="stable")
    owner = old_owners[old_by_body]
    kept = (new_body[owner] >= 0) & (counts[new_body[owner]] == old_counts[owner])
    ordinal = np.arange(len(owner)) - (np.cumsum(old_counts) - old_counts)[owner]
    shapes = np.full(len(owner), -1)
    shapes[old_by_body[kept]] = by_body[((np.cumsum(counts) - counts)[new_body[owner]] + ordinal)[kept]]
    return shapes


def _inherit_pairs(model: Model, state: State, old: Model, old_state: State, bodies: NDArray[np.intp]) -> None:
    shapes = _shape_map(model, old, bodies)
    pairs = old.pairs_in_use(old_state)
    a, b = shapes[pairs["shape_a"].astype(np.intp)], shapes[pairs["shape_b"].astype(np.intp)]
    keys = np.minimum(a, b) * len(model.shape_body) + np.maximum(a, b)
    order = np.argsort(keys, kind="stable")[np.count_nonzero(keys < 0) :]
    kept = model.rows(state, "pairs")[: len(order)]
    as_grid(kept)[:] = as_grid(pairs).take(order, axis=0)
    kept["shape_a"], kept["shape_b"] = a[order], b[order]
    model.rows(state, "settings")["pair_count"] = len(order)


def inherit_state(
    model: Model, state: State, old: Model, old_state: State, body_map: Mapping[int, int], joint_map: Mapping[int, int]
) -> None:
    bodies, joints = _indices(body_map), _indices(joint_map)
    axes = (3 * joints[:, :, None] + np.arange(3)).reshape(2, -1)
    sleeping = model.shared_rows("options")["sleeping"][0]
    rows_now, rows_before = model.drivetrain_rows, old.drivetrain_rows
    pairs = zip(*axes.tolist(), strict=True) if rows_now and rows_before else ()
    trains = {rows_now[now]: rows_before[before] for now, before in pairs if now in rows_now and before in rows_before}
    for section, slots, (now, before) in (
        ("drivetrains", Drivetrain.slots_with(Changes.FORGOTTEN), _indices(trains)),
        ("bodies", slots_of(Body.dtype, BODY_MEMORY + " asleep" if sleeping else BODY_MEMORY), bodies),
        ("joints", Joint.slots_with(Changes.FORGOTTEN), joints),
        ("axes", Axis.slots_with(Changes.FORGOTTEN), axes),
    ):
        rows, old_rows = model.rows(state, section), old.rows(old_state, section)
        as_grid(rows)[now[:, None], slots] = as_grid(old_rows).take(before, axis=0)[:, slots]
    for field in "refinement", "peak_energy":
        model.rows(state, "settings")[field] = old.rows(old_state, "settings")[field]
    static = model.shared_rows("body_infos")["kind"] == STATIC
    for field in "vx", "vy", "spin":
        model.rows(state, "bodies")[field][static] = 0.0
    if model.broad_phase:
        _inherit_pairs(model, state, old, old_state, bodies)
