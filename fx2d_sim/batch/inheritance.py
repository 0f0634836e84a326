"""Carrying a running world over to the model of an edited scene."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from fx2d_sim.batch.model import Model, State
from fx2d_sim.kernels.tables import STATIC

BODY_MEMORY = "x y angle x_low y_low angle_low turns vx vy spin tension extra_inertia force_x force_y torque rest_time"
AXIS_MEMORY = "effort integral motor_force limit_force"


def _indices(mapping: Mapping[int, int]) -> NDArray[np.intp]:
    return np.array(list(mapping.items()), np.intp).reshape(-1, 2).T


def _shape_map(model: Model, old: Model, bodies: NDArray[np.intp]) -> NDArray[np.intp]:
    """The new index of each old shape, or -1. A body's shapes carry over if it has as many as before."""
    new_body = np.full(len(old.first_shape), -1)
    new_body[bodies[1]], new_body[-1] = bodies[0], len(model.first_shape) - 1
    owners, old_owners = np.array(model.shape_body, np.intp), np.array(old.shape_body, np.intp)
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
    pairs = old.rows(old_state, "pairs")[: int(old.rows(old_state, "settings")["pair_count"][0])].copy()
    a, b = shapes[pairs["shape_a"].astype(np.intp)], shapes[pairs["shape_b"].astype(np.intp)]
    pairs["shape_a"], pairs["shape_b"] = a, b
    order = np.lexsort((np.maximum(a, b), np.minimum(a, b)))
    pairs = pairs[order][np.minimum(a, b)[order] >= 0]
    model.rows(state, "pairs")[: len(pairs)] = pairs
    model.rows(state, "settings")["pair_count"] = len(pairs)


def inherit_state(
    model: Model, state: State, old: Model, old_state: State, body_map: Mapping[int, int], joint_map: Mapping[int, int]
) -> None:
    bodies, joints = _indices(body_map), _indices(joint_map)
    axes = (3 * joints[:, :, None] + np.arange(3)).reshape(2, -1)
    for section, fields, (now, before) in (
        ("bodies", BODY_MEMORY, bodies),
        ("joints", "reaction", joints),
        ("axes", AXIS_MEMORY, axes),
    ):
        for field in fields.split():
            model.rows(state, section)[field][now] = old.rows(old_state, section)[field][before]
    for field in "vx", "vy", "spin":
        model.rows(state, "bodies")[field][model.shared_rows("body_infos")["kind"] == STATIC] = 0.0
    if model.shared_rows("options")["sleeping"][0]:
        model.rows(state, "bodies")["asleep"][bodies[0]] = old.rows(old_state, "bodies")["asleep"][bodies[1]]
    if model.broad_phase:
        _inherit_pairs(model, state, old, old_state, bodies)
