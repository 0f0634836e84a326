"""An arm among loose objects, in worlds that all differ, against pymunk."""

from collections.abc import Callable, Iterator
from itertools import count
from math import ceil, sqrt
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any

import numpy as np
import pymunk
import yaml
from timing import Row, case, duration, random_actions, times

import fx2d_gym

OBJECTS = (10, 30, 100, 300)
DT, SUBSTEPS, STEPS = 0.02, 8, 100
SIZE, SPACING, FRICTION, DAMPING = 0.1, 0.16, 0.5, 2.0
"""An object's width and the distance between the places where one may start, in m. Damping is a table's, in 1/s."""
LINK, LINK_RADIUS, LINK_MASS, OBJECT_MASS, TORQUE = 0.4, 0.03, 1.0, 0.2, 6.0
ITERATIONS = 10
"""pymunk's default."""


class Layout:
    """Places in rows between two walls. The arm's shoulder is above them, and it starts level."""

    def __init__(self, objects: int) -> None:
        self.objects, self.columns = objects, max(ceil(sqrt(3 * objects)), 6)
        self.places = next(n for n in count(objects) if all(n % k for k in range(2, n)))
        self.width, self.top = self.columns * SPACING, ceil(self.places / self.columns) * SPACING
        self.shoulder = self.width / 2 - LINK, self.top + SIZE

    def scatter(self, uniform: Callable[..., Any]) -> tuple[Any, Any, Any]:
        """Every object's x, y and angle. A random stride through a prime number of places gives new neighbours."""
        stride, first = np.floor(uniform(1, self.places)), np.floor(uniform(0, self.places))
        place = (first + stride * np.arange(self.objects)) % self.places
        x, y = ((index + 0.5) * SPACING for index in (place % self.columns, place // self.columns))
        return x + uniform(-0.008, 0.008, self.objects), y, uniform(-3, 3, self.objects)


def write_scene(layout: Layout, gravity: float, path: Path) -> None:
    def body(geometry: Any, x: float, y: float, **physics: float) -> dict[str, Any]:
        physics |= {"static_friction": FRICTION, "elasticity": 0}
        return {"pose": [x, y, 0], "physics": physics, "collision": {"geometry": geometry}}

    x, y = layout.shoulder
    entities = {
        "floor": body("plane", 0, 0, mass=0),
        "left": body({"plane": [1, 0]}, 0, 0, mass=0),
        "right": body({"plane": [-1, 0]}, layout.width, 0, mass=0),
    }
    joints = {}
    for k in range(2):
        entities[f"link{k}"] = body({"capsule": [LINK, LINK_RADIUS]}, x + (k + 0.5) * LINK, y, mass=LINK_MASS)
        ends = {"parent": "link0" if k else "world", "child": f"link{k}", "world_anchor": [x + k * LINK, y]}
        joints[f"hinge{k}"] = {"type": "revolute", **ends, "control_mode": "effort", "max_effort": TORQUE / (1 + 2 * k)}
    for k in range(layout.objects):
        shape = {"circle": SIZE / 2} if k % 2 else {"rectangle": [SIZE, SIZE]}
        entities[f"object{k}"] = body(shape, 0, 0, mass=OBJECT_MASS, vel_damping=0 if gravity else DAMPING)
    path.write_text(yaml.safe_dump({"scene": {"gravity": [0, -gravity]}, "entities": entities, "joints": joints}))


def clutter_task(layout: Layout, gravity: float, folder: Path) -> type[fx2d_gym.Task]:
    write_scene(layout, gravity, path := folder / f"clutter_{layout.objects}_{gravity}.yaml")

    class Clutter(fx2d_gym.Task):
        scene, dt, substeps, max_episode_steps = path, DT, SUBSTEPS, STEPS

        def reset(self, world: Any) -> None:
            for k, pose in enumerate(zip(*layout.scatter(world.uniform), strict=True)):
                thing = world.body(f"object{k}")
                thing.x, thing.y, thing.angle = pose

        def observe(self, world: Any) -> Any:
            return [*world.motors.position, *world.motors.speed, world.body("link1").contact_force()]

        def reward(self, world: Any) -> Any:
            return world.body("link1").touching("object0")

    return Clutter


def our_episode(layout: Layout, gravity: float, worlds: int) -> Callable[[], None]:
    with TemporaryDirectory() as folder:
        envs = fx2d_gym.make_vec(clutter_task(layout, gravity, Path(folder)), worlds, threads=1)
    step = random_actions(envs.action_space.shape, envs.step)

    def episode() -> None:
        envs.reset(seed=0)
        for _ in range(STEPS):
            step()

    return episode


def their_episode(layout: Layout, gravity: float, seed: int) -> Callable[[], None]:
    """The same scene and substeps. It observes nothing, and building it is not timed."""
    space, rng, (x, y) = pymunk.Space(), np.random.default_rng(seed), layout.shoulder
    space.gravity, space.iterations, space.collision_slop = (0, -gravity), ITERATIONS, 2e-4
    space.damping = 1.0 if gravity else np.exp(-DAMPING)
    walls = ((-1, -1), (layout.width + 1, -1)), ((-1, -1), (-1, 99)), ((layout.width + 1, -1), (layout.width + 1, 99))
    shapes: list[Any] = [pymunk.Segment(space.static_body, *ends, 1) for ends in walls]
    links = [space.static_body]
    for k in range(2):
        ends = (-LINK / 2, 0), (LINK / 2, 0)
        link = pymunk.Body(LINK_MASS, pymunk.moment_for_segment(LINK_MASS, *ends, LINK_RADIUS))
        link.position = x + (k + 0.5) * LINK, y
        hinge = pymunk.PivotJoint(links[-1], link, (x + k * LINK, y))
        hinge.collide_bodies = not k
        space.add(link, hinge)
        links.append(link)
        shapes.append(pymunk.Segment(link, *ends, LINK_RADIUS))
    for k, (x, y, angle) in enumerate(zip(*layout.scatter(rng.uniform), strict=True)):
        space.add(thing := pymunk.Body(OBJECT_MASS, OBJECT_MASS * SIZE**2 / (8 if k % 2 else 6)))
        thing.position, thing.angle = (x, y), angle
        shapes.append(pymunk.Circle(thing, SIZE / 2) if k % 2 else pymunk.Poly.create_box(thing, (SIZE, SIZE)))
    for shape in shapes:
        shape.friction = sqrt(FRICTION)  # pymunk multiplies the two
    space.add(*shapes)
    torques = (rng.uniform(-1, 1, (STEPS, 2)) * (TORQUE, TORQUE / 3)).tolist()

    def episode() -> None:
        for shoulder, elbow in torques:
            for _ in range(SUBSTEPS):
                links[1].torque, links[2].torque = shoulder - elbow, elbow
                space.step(DT / SUBSTEPS)

    return episode


def seconds_per_step(*episodes: Callable[[], None]) -> float:
    began = process_time()
    for episode in episodes:
        episode()
    return (process_time() - began) / len(episodes) / STEPS


def clutter() -> Iterator[Row]:
    """A step of one world of a batch, with an arm among loose objects, against pymunk"""
    for where, gravity in ("on a table", 0.0), ("in a bin", 9.81):
        for objects in OBJECTS:
            layout, worlds = Layout(objects), 16 * ceil(60 / objects)
            episode = our_episode(layout, gravity, worlds)
            ours = min(seconds_per_step(episode) for _ in range(2)) / worlds
            theirs = seconds_per_step(*(their_episode(layout, gravity, seed) for seed in range(4)))
            yield case(f"{objects} objects {where}", duration(ours), duration(theirs), times(theirs / ours))
