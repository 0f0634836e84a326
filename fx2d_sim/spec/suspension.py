"""The mass that each wheel carries, which its suspension's frequency refers to.

It depends only on the masses and on how the joints are laid out, so it stays the same as the vehicle moves.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Sequence

import numpy as np

from fx2d_sim.spec.parts import BodyKind, BodyPart, JointPart, Pose, Vector
from fx2d_sim.spec.planar import ORIGIN, cross, dot, rotated, shifted, to_world

LEAST_SHARE = 0.1
"""Of an equal share. A wheel that the lever rule would lift off the ground still needs a spring."""


def sprung_masses(
    bodies: Sequence[BodyPart],
    joints: Sequence[JointPart],
    broken: Container[int] = (),
    weighed: Sequence[BodyPart] = (),
) -> dict[int, float]:
    """By the index of each wheel joint. Joints that are `broken` count as whole, so no spring changes at a break.

    `weighed` are the bodies with other masses. Those, and the joints' numbers, may be arrays or traced values.
    """
    if not any(joint.suspension for joint in joints):
        return {}
    live = {index: joint for index, joint in enumerate(joints) if joint.active or index in broken}
    dynamic = {index for index, body in enumerate(bodies) if body.kind is BodyKind.DYNAMIC}
    mounts = _mounts(bodies, {index: joint for index, joint in live.items() if joint.suspension}, dynamic)
    carried = dynamic - ({body for index in mounts for body in (joints[index].a, joints[index].b)} - {*mounts.values()})
    attached: dict[int, list[JointPart]] = defaultdict(list)
    for joint in live.values():
        if not (joint.suspension or joint.pulley) and {joint.a, joint.b} <= carried:
            attached[joint.a].append(joint)
            attached[joint.b].append(joint)
    masses: dict[int, float] = {}
    for first, body in mounts.items():
        if first not in masses:
            chassis = _assemble(body, attached)
            wheels = {index: _seat(joints[index], on, chassis[on]) for index, on in mounts.items() if on in chassis}
            loads = [((weighed or bodies)[each].mass, pose[:2]) for each, pose in chassis.items()]
            masses |= zip(wheels, _lever_rule(loads, list(wheels.values())), strict=True)
    return masses


def _mounts(bodies: Sequence[BodyPart], joints: dict[int, JointPart], dynamic: set[int]) -> dict[int, int]:
    """Which of each wheel joint's bodies is not the wheel, whether it is the parent or the child."""
    count = Counter(body for joint in joints.values() for body in (joint.a, joint.b))

    def likeness_to_a_chassis(body: int) -> tuple[float, ...]:
        if body not in dynamic:
            return (0,)
        is_round = bool(bodies[body].shapes) and all(len(shape.vertices) == 1 for shape in bodies[body].shapes)
        return count[body], not is_round, bodies[body].mass

    mounts = {index: max(joint.a, joint.b, key=likeness_to_a_chassis) for index, joint in joints.items()}
    return {index: body for index, body in mounts.items() if body in dynamic}


def _assemble(root: int, attached: dict[int, list[JointPart]]) -> dict[int, Pose]:
    """Where the bodies joined to `root` are in its frame, with every joint at zero. A rope's load hangs at its top."""
    poses, order = {root: ORIGIN}, [root]
    for body in order:
        for joint in attached[body]:
            other, here, there, sign = (
                (joint.b, joint.anchor_a, joint.anchor_b, 1)
                if body == joint.a
                else (joint.a, joint.anchor_b, joint.anchor_a, -1)
            )
            if other not in poses:
                angle = poses[body][2] + sign * joint.reference_angle
                poses[other] = shifted((*to_world(poses[body], here), angle), (-there[0], -there[1]))
                order.append(other)
    return poses


def _seat(joint: JointPart, body: int, pose: Pose) -> tuple[Vector, Vector]:
    """Where a wheel joint acts on the chassis, and along which axis."""
    if body == joint.a:
        return to_world(pose, joint.anchor_a), rotated(joint.direction, pose[2])
    return to_world(pose, joint.anchor_b), rotated(joint.direction, pose[2] - joint.reference_angle)


def _lever_rule(loads: list[tuple[float, Vector]], seats: list[tuple[Vector, Vector]]) -> list[float]:
    """The most even shares m_i with Σ m_i = M and Σ m_i x_i = M x_c, where x runs across the wheels' axes."""
    axes = [(sign * x, sign * y) for _, (x, y) in seats for sign in [2.0 * (dot((x, y), seats[0][1]) >= 0) - 1]]
    up = sum(x for x, _ in axes), sum(y for _, y in axes)
    mass, places = sum(weight for weight, _ in loads), [cross(point, up) for point, _ in seats]
    middle = sum(places) / len(places)
    offset = sum(weight * cross(point, up) for weight, point in loads) / mass - middle
    spread = sum((place - middle) ** 2 for place in places)
    slope = (spread > 1e-12) * offset / np.maximum(spread, 1e-12)
    shares = [np.maximum(1 + len(places) * slope * (place - middle), LEAST_SHARE) for place in places]
    return [mass * share / sum(shares) for share in shares]
