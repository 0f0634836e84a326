"""A scene's bodies each need a mass, and one joint to their parent. A model's bodies need neither."""

import numpy as np

from fx2d_sim.spec.importing.mechanism import Array, Body, Frame, Joint, Mechanism, unused
from fx2d_sim.spec.importing.plane import ALIGNED, Plane
from fx2d_sim.spec.values import SceneError

LIGHT = 3e-5
"""A body's least mass and inertia, as shares of those that it carries. float32 resolves little less."""
LEVER_LINKS = 2
"""For that inertia, the load is at most so many links away. Else a long chain's real links would count as light."""
BORROWED = 1e-2
"""The same shares, for what a massless link takes from its neighbours where that changes no motion."""
MOST_LENT = 0.1
"""A share of the lender's own."""


def _shifted(mass: float, lever: Array) -> Array:
    """The parallel axis theorem."""
    return mass * (lever @ lever * np.eye(3) - np.outer(lever, lever))


def turning_inertia(body: Body, pivot: Array, plane: Plane) -> float:
    return plane.moment(body.inertia + _shifted(body.mass, body.center - pivot))


def _combine(into: Body, other: Body) -> None:
    mass = into.mass + other.mass
    center = (into.mass * into.center + other.mass * other.center) / mass if mass else into.center
    into.inertia = (
        into.inertia + other.inertia + sum(_shifted(each.mass, each.center - center) for each in (into, other))
    )
    into.mass, into.center = mass, center


def merge_weightless(mechanism: Mechanism) -> None:
    """Where two bodies are fixed together and one weighs next to nothing, the child becomes a site of the parent."""
    merged: dict[Body | None, Body] = {}
    for body in mechanism.bodies[1:]:
        body.parent = parent = merged.get(body.parent, body.parent)
        assert parent
        if body.moves and not body.joints and min(body.mass, parent.mass) <= LIGHT * max(body.mass, parent.mass):
            if body.mass > parent.mass:
                parent.gravity_scale, parent.decay, parent.fluid_box = body.gravity_scale, body.decay, body.fluid_box
            _combine(parent, body)
            parent.shapes += body.shapes
            parent.sites = {body.name: body.frame.origin} | body.sites | parent.sites
            merged[body] = parent
    mechanism.bodies = [body for body in mechanism.bodies if body not in merged]
    for tie in mechanism.ties:
        tie.bodies = [merged.get(body, body) for body in tie.bodies]


def fold_links(mechanism: Mechanism, plane: Plane) -> None:
    """URDF has one joint to a link, and makes more with empty links. Drop those that a generic joint does without."""
    loads, children, folded = carried(mechanism), _children(mechanism), set()
    tied = {body for tie in mechanism.ties for body in tie.bodies}
    for body in mechanism.bodies:
        empty = body.mass <= LIGHT * loads[body].mass and not (body.shapes or body.sites or body in tied)
        if empty and body.parent and body.joints and len(children[body]) == 1:
            (child,) = children[body]
            if _one_joint(stack := body.joints + child.joints, body.parent, plane) == len(stack):
                child.parent, child.joints = body.parent, stack
                folded.add(body)
    mechanism.bodies = [body for body in mechanism.bodies if body not in folded]


def split_stacks(mechanism: Mechanism, plane: Plane) -> None:
    """Put a link between those of a body's joints that one generic joint cannot stand for."""
    bodies, names = mechanism.bodies[:1], {body.name for body in mechanism.bodies}
    for body in mechanism.bodies[1:]:
        assert body.parent
        while (count := _one_joint(body.joints, body.parent, plane)) < len(body.joints):
            joints, body.joints = body.joints[:count], body.joints[count:]
            name, anchor = unused(f"{joints[-1].name}_link", names), body.joints[0].anchor
            body.parent = Body(name, body.parent, Frame(anchor, body.frame.axes), center=anchor, joints=joints)
            bodies.append(body.parent)
            names.add(name)
        bodies.append(body)
    mechanism.bodies = bodies


def _one_joint(joints: list[Joint], parent: Body, plane: Plane) -> int:
    """How many of the first joints are slides at right angles and then a hinge.

    A clockwise hinge swaps the joint's ends, after which the slides can keep their direction only in the world.
    """
    if not joints or joints[0].turns:
        return min(len(joints), 1)
    slides = 1 + (len(joints) > 1 and not joints[1].turns and bool(abs(joints[0].axis @ joints[1].axis) < ALIGNED))
    hinge = joints[slides] if len(joints) > slides and joints[slides].turns else None
    return slides + bool(hinge and (hinge.axis @ plane.normal > 0 or not parent.moves))


def weigh_links(mechanism: Mechanism, plane: Plane) -> None:
    """Raise each mass and inertia that is next to nothing."""
    loads, children, longest = carried(mechanism), _children(mechanism), _longest_links(mechanism, plane)
    for body in reversed([body for body in mechanism.bodies if body.moves]):
        load, pivot = loads[body], _pivot(body)
        turning = turning_inertia(load, pivot, plane)
        armature = sum(joint.drive.get("armature", 0.0) for joint in body.joints if joint.turns)
        if not load.mass or (turning + armature <= 0 and any(joint.turns for joint in body.joints)):
            raise SceneError(f"body '{body.name}' moves, but has no {'inertia' if load.mass else 'mass'}; give it one")
        turning = turning or armature or load.mass * 1e-2
        if body.mass < LIGHT * load.mass:
            for neighbour, joints in (body.parent, body.joints), *((child, child.joints) for child in children[body]):
                assert neighbour
                _borrow(body, neighbour, joints, plane, BORROWED * load.mass, BORROWED * turning)
        if body.mass < LIGHT * load.mass:
            body.mass, body.center = LIGHT * load.mass, body.center if body.mass else pivot
        least = LIGHT * min(turning, load.mass * (LEVER_LINKS * longest[body]) ** 2 or turning)
        if plane.moment(body.inertia) < least:
            body.inertia = least * np.eye(3)


def _pivot(body: Body) -> Array:
    return body.joints[-1].anchor if body.joints else body.center


def _longest_links(mechanism: Mechanism, plane: Plane) -> dict[Body, float]:
    """For each body and all that it carries: from a pivot to the next, or a radius of gyration about one."""
    longest = {
        body: np.sqrt(turning_inertia(body, _pivot(body), plane) / body.mass) if body.mass else 0.0
        for body in mechanism.bodies
    }
    for body in reversed(mechanism.bodies):
        if parent := body.parent:
            longest[parent] = max(longest[parent], longest[body], np.hypot(*plane.flat(_pivot(body) - _pivot(parent))))
    return longest


def _borrow(link: Body, lender: Body, joints: list[Joint], plane: Plane, mass: float, inertia: float) -> None:
    """A point mass on a hinge moves alike on either side of it, as does an inertia across slides."""
    moment, turns = plane.moment(lender.inertia), [joint.turns for joint in joints]
    if turns == [True]:
        lever = plane.flat(joints[0].anchor - lender.center)
        felt = moment and lender.mass * moment / (moment + lender.mass * float(lever @ lever))
        loan = min(mass, MOST_LENT * felt) if lender.moves else mass, joints[0].anchor, np.zeros((3, 3))
    elif not any(turns):
        loan = 0.0, link.center, np.eye(3) * (min(inertia, MOST_LENT * moment) if lender.moves else inertia)
    else:
        return
    if loan[0] >= link.mass:
        link.gravity_scale = lender.gravity_scale
    _combine(link, Body("", None, link.frame, *loan))
    if lender.moves:
        _combine(lender, Body("", None, link.frame, -loan[0], loan[1], -loan[2]))


def _children(mechanism: Mechanism) -> dict[Body, list[Body]]:
    children: dict[Body, list[Body]] = {body: [] for body in mechanism.bodies}
    for body in mechanism.bodies:
        if body.parent:
            children[body.parent].append(body)
    return children


def carried(mechanism: Mechanism) -> dict[Body, Body]:
    """Each body with all that it carries, as one."""
    loads = {body: Body("", None, body.frame, body.mass, body.center, body.inertia) for body in mechanism.bodies}
    for body in reversed(mechanism.bodies):
        if body.parent:
            _combine(loads[body.parent], loads[body])
    return loads
