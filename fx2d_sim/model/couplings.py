"""Couplings and pulleys as the solver takes them: weighted sums of other joints' axes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fx2d_sim.kernels.constants import REFERENCE_SIZE, SHORTEST_ROPE
from fx2d_sim.model.colliders import bar_length
from fx2d_sim.spec.parts import FREE, WORLD, Blueprint, FrameKind, JointPart, Term


def with_ropes(blueprint: Blueprint) -> Sequence[JointPart]:
    """Make each pulley a coupling of two free distance joints, which follow all the others.

    A distance that a rigid coupling weighs is a rope over a pulley, and gets a limit that keeps its end out of that.
    """
    joints, expanded = blueprint.joints, list(blueprint.joints)
    for index, joint in enumerate(joints):
        if pulley := joint.pulley:
            terms = Term(len(expanded), 0, 1.0), Term(len(expanded) + 1, 0, pulley.ratio)
            expanded[index] = replace(joint, terms=terms)
            for body, anchor, ground in (joint.a, joint.anchor_a, pulley[0]), (joint.b, joint.anchor_b, pulley[1]):
                expanded.append(JointPart(WORLD, body, ground, anchor, axes=(FREE,) * 3, frame=FrameKind.DISTANCE))
    rigid = [joint for joint in expanded if joint.axes[0].locked or joint.axes[0].limited]
    for index in {term.joint for joint in rigid for term in joint.terms if term.axis == 0}:
        rope, (span, *others) = expanded[index], expanded[index].axes
        if rope.frame is FrameKind.DISTANCE and not span.locked:
            ends = (blueprint.bodies[end] for end in (rope.a, rope.b) if end != WORLD)
            size = min([REFERENCE_SIZE, *(bar_length(end.mass, end.inertia) for end in ends if end.mass)])
            axes: Any = replace(span, lower=min(max(span.lower, SHORTEST_ROPE * size), span.upper)), *others
            expanded[index] = replace(rope, axes=axes)
    return expanded


def closed_loops(joints: Sequence[JointPart], in_loop: set[int]) -> set[int]:
    """Those that couplings add. A locked one ties its joints as a loop does, and its own row may be redundant."""
    locked = {index: joint for index, joint in enumerate(joints) if joint.terms and joint.axes[0].locked}
    columns = {axis: i for i, axis in enumerate({term[:2] for joint in locked.values() for term in joint.terms})}
    weights = np.zeros((len(locked), len(columns)))
    for row, joint in zip(weights, locked.values(), strict=True):
        row[[columns[term[:2]] for term in joint.terms]] = [term.weight for term in joint.terms]
    tied = {joint for joint, _ in columns}
    redundant = tied & in_loop or (len(locked) > 1 and np.linalg.matrix_rank(weights) < len(locked))
    return tied | (locked.keys() if redundant else set())
