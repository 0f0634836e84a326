"""`Scene.step` against pymunk, and how it grows with a scene's size and its stiffest spring."""

import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from time import perf_counter

import pymunk
from timing import Row, case, duration, race, times

from fx2d_sim import Entity, PrismaticJoint, RevoluteJoint, Scene

DT, SECONDS, FRICTION = 0.01, 2.0, 0.6
PYRAMID_ROWS = (4, 20, 63)
ALLOWED_SINKAGE = 1e-4
"""m: pymunk is never asked to sink less than this."""
SUBSTEPS = (1, 2, 3, 4, 6, 8, 12, 16)
ITERATIONS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)

Pile = tuple[Callable[[], None], Callable[[], float]]
"""A step, and the height of the top box."""


def pyramid(rows: int) -> list[tuple[float, float]]:
    return [(1.05 * (j + i / 2), 0.5 + i) for i in range(rows) for j in range(rows - i)]


def our_pile(rows: int) -> Pile:
    scene, rough = Scene(sleeping=False), {"static_friction": FRICTION, "dynamic_friction": FRICTION, "elasticity": 0}
    scene.add_entity(Entity("ground", pose=(0, -0.5, 0), rectangle=(400, 1), mass=0, **rough))
    for index, place in enumerate(pyramid(rows)):
        scene.add_entity(top := Entity(f"box{index}", pose=(*place, 0), rectangle=(1, 1), **rough))
    return partial(scene.step, DT), lambda: top.pose[1]


def their_pile(rows: int, substeps: int, iterations: int) -> Pile:
    space = pymunk.Space()
    space.gravity, space.iterations, space.collision_slop = (0, -9.81), iterations, 2e-4
    shapes = [pymunk.Poly(space.static_body, [(-200, -1), (200, -1), (200, 0), (-200, 0)])]
    for place in pyramid(rows):
        space.add(top := pymunk.Body(1, 1 / 6))
        top.position = place
        shapes.append(pymunk.Poly.create_box(top, (1, 1)))
    for shape in shapes:
        shape.friction = FRICTION**0.5  # pymunk multiplies the two
    space.add(*shapes)

    def step() -> None:
        for _ in range(substeps):
            space.step(DT / substeps)

    return step, lambda: top.position.y


def settle(pile: Pile, limit: float = float("inf")) -> tuple[float, float]:
    """The top box's deepest sinkage, and the time taken. It gives up past `limit`."""
    (step, height), deepest, began = pile, 0.0, perf_counter()
    start = height()
    for _ in range(round(SECONDS / DT)):
        step()
        if (deepest := max(deepest, start - height())) > limit:
            break
    return deepest, perf_counter() - began


def cheapest_match(rows: int, sinkage: float) -> tuple[int, int, Pile]:
    """pymunk's quickest settings that sink no more than we do."""
    matches = []
    for substeps in SUBSTEPS:
        for iterations in ITERATIONS:
            deepest, seconds = settle(pile := their_pile(rows, substeps, iterations), sinkage)
            if deepest <= sinkage:
                matches.append((seconds, substeps, iterations, pile))
                break
    return min(matches, key=lambda match: match[0])[1:]


def piles() -> Iterator[Row]:
    """`Scene.step(0.01)` on a pyramid of boxes, against pymunk"""
    for rows in PYRAMID_ROWS:
        sinkage, _ = settle(ours := our_pile(rows))
        substeps, iterations, theirs = cheapest_match(rows, max(sinkage, ALLOWED_SINKAGE))
        our_rate, their_rate = race(ours[0], theirs[0])
        pile = f"{len(pyramid(rows)):,} boxes, {sinkage * 1e3:.2f} mm of sinkage"
        what = f"{pile} vs {substeps} substeps of {iterations} iterations"
        yield case(what, duration(1 / our_rate), duration(1 / their_rate), times(our_rate / their_rate))


def hanging_chain(links: int) -> Callable[[], None]:
    scene, parent = Scene(sleeping=False), None
    for index in range(links):
        scene.add_entity(link := Entity(f"link{index}", pose=(0.5 * index + 0.25, 0, 0), capsule=(0.4, 0.04)))
        scene.add_joint(RevoluteJoint(f"hinge{index}", parent, link, anchor=(0.25, 0) if parent else (0, 0)))
        parent = link
    return partial(scene.step, DT)


def costs(build: Callable[[], Callable[[], None]]) -> tuple[float, float, float]:
    """Seconds to build and take a first step, seconds for each of the next 50, and the peak of memory."""
    timings = []
    for _ in range(3):
        began = perf_counter()
        (step := build())()
        built = perf_counter()
        for _ in range(50):
            step()
        timings.append((built - began, (perf_counter() - built) / 50))
    tracemalloc.start()
    build()()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    building, stepping = map(min, zip(*timings, strict=True))
    return building, stepping, peak


def growth() -> Iterator[Row]:
    """A large scene against one a tenth its size"""
    for what, large, small in (
        ("2,080 boxes vs 210", lambda: our_pile(64)[0], lambda: our_pile(20)[0]),
        ("1,000 links vs 100", lambda: hanging_chain(1000), lambda: hanging_chain(100)),
    ):
        shown = duration, duration, lambda size: f"{size / 1e6:.1f} MB"
        for name, show, more, less in zip(
            ("building", "a step", "memory"), shown, costs(large), costs(small), strict=True
        ):
            yield case(f"{what}: {name}", show(more), show(less), times(more / less))


def beside_a_spring(count: int, links: int, stiffness: float) -> Scene:
    """A row of chains that swing from the ceiling, or of loose capsules on the floor."""
    scene = Scene(sleeping=False)
    scene.add_entity(Entity("floor", pose=(2 * count, -3, 0), rectangle=(4 * count + 4, 1), mass=0))
    for place in range(count):
        parent = None
        for index in range(max(links, 1)):
            name, x = f"link{place}_{index}", 4 * place + 0.5 * index
            scene.add_entity(link := Entity(name, pose=(x + 0.25, 0 if links else -2.45, 0), capsule=(0.4, 0.04)))
            if links:
                scene.add_joint(RevoluteJoint(f"{name}_hinge", parent, link, anchor=(0.25, 0) if parent else (x, 0)))
            parent = link
    scene.add_entity(bob := Entity("bob", pose=(-5, 0, 0), init_velocity=(40, 0, 0)))
    scene.add_joint(PrismaticJoint("spring", None, bob, anchor=(-5, 0), stiffness=stiffness))
    return scene


def islands() -> Iterator[Row]:
    """A scene with a stiff spring in it, against the same with a soft one"""
    for what, count, links in ("100 loose bodies", 100, 0), ("100 pendulums", 100, 1), ("30 chains of three", 30, 3):
        stiff, soft = (beside_a_spring(count, links, stiffness) for stiffness in (1e6, 100))
        stiff_rate, soft_rate = race(partial(stiff.step, DT), partial(soft.step, DT))
        what = f"{what}: {stiff.substeps_taken} substeps vs {soft.substeps_taken}"
        yield case(what, duration(1 / stiff_rate), duration(1 / soft_rate), times(soft_rate / stiff_rate))
