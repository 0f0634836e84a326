"""The fixed list of a scene's pairs of shapes, and whether it has one."""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

from fx2d_sim.kernels.collision.filtering import describe_pair
from fx2d_sim.kernels.constants import MOST_FIXED_PAIRS, MOST_LOOSE_PAIRS, MOST_PAIRS_TRIED
from fx2d_sim.kernels.data.tables import DYNAMIC, NONE, STATIC, PairInfo
from fx2d_sim.kernels.data.world import World
from fx2d_sim.model.parameters import is_unbreakable
from fx2d_sim.spec.parts import Blueprint


def _candidates(moving: list[int], shapes: int) -> Iterator[tuple[int, int]]:
    """In order, and with no two static shapes, which never meet."""
    moves = set(moving)
    for first in range(shapes):
        yield from ((first, second) for second in (range(shapes) if first in moves else moving) if second > first)


def list_fixed_pairs(
    shared: dict[str, Any], blueprint: Blueprint, forced: bool
) -> tuple[list[tuple[int, ...]] | None, int]:
    """Rows of `fixed_pairs`, or None where a broad phase is quicker, and how many pairs of loose bodies can collide.

    A loose body is dynamic and has no active joint, so a viewer's idle mouse joints do not change the answer. Of
    the bodies that a task switches, few are taken to be enabled at once, so pairs of them cost only memory,
    and the list may be twice as long.
    """
    bodies, owners, joints = shared["body_infos"], shared["shape_infos"]["body"], blueprint.joints
    moving = np.flatnonzero(bodies["kind"][owners] != STATIC).tolist()
    if len(moving) * (len(owners) - (len(moving) + 1) / 2) > MOST_PAIRS_TRIED and not forced:
        return None, 0
    view: Any = SimpleNamespace()
    for name in "shape_infos", "body_infos", "exclusions":
        record = World.sections[name].dtype
        fields, rows = record.names or (), np.array(shared[name], record).tolist()
        setattr(view, name, [SimpleNamespace(**dict(zip(fields, row, strict=True))) for row in rows])
    lasting = [joint.active and is_unbreakable(joint) for joint in joints]
    joined = {body for joint in joints if joint.active for body in (joint.a, joint.b)}
    loose = [kind == DYNAMIC and body not in joined for body, kind in enumerate(bodies["kind"].tolist())]
    switched = {index for index, body in enumerate(blueprint.bodies) if body.switched and loose[index]}
    pair: Any = SimpleNamespace()
    pairs, loose_pairs = [], set()
    for first, second in _candidates(moving, len(owners)):
        if describe_pair(view, first, second, pair) and not any(
            exclusion.joint == NONE or lasting[exclusion.joint]
            for exclusion in view.exclusions[pair.first_exclusion : pair.last_exclusion]
        ):
            pairs.append(tuple(getattr(pair, name) for name in PairInfo.dtype.names or ()))
            if loose[pair.a] and loose[pair.b] and not pair.sensor and not {pair.a, pair.b} <= switched:
                loose_pairs.add(frozenset((pair.a, pair.b)))
            if not forced and (
                len(pairs) > MOST_FIXED_PAIRS * (1 + bool(switched)) or len(loose_pairs) > MOST_LOOSE_PAIRS
            ):
                return None, 0
    return pairs, len(loose_pairs) + len(switched)
