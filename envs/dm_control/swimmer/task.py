import numpy as np

from fx2d_gym import Camera, Marker, Value, World
from fx2d_gym.envs.dm_control.suite import TARGET_COLOR, DMTask, tolerance

LINKS = ("head", *(f"segment_{index}" for index in range(5)))
NOSE, PIVOT = (0.0, -0.06), (0.0, -0.05)
"""In the head's frame. The start turns the head about the pivot."""
TARGET_RADIUS = 0.1


class DMSwimmerSwimmer6(DMTask):
    """Swim to a target with a chain of six links, as in dm_control's swimmer-swimmer6.

    Actions: The five joints, from the head back.
    Observations:
        joints: Their angles, in rad.
        to_target: The target less the nose, in m in the head's frame. The nose points along -y.
        body_velocities: For each link, its x and y in m/s in its own frame, and its spin in rad/s.
    Reward:
        near: 1 with the nose within 0.1 m of the target, 0.1 at 0.6 m, and slowly less beyond.
    Start: At rest, with any heading and each joint anywhere in its range. The target is within 2 m along x and y, and
        in a fifth of the episodes within 0.3 m.
    End: Never terminates.
    """

    dt = 0.03
    substeps = 2
    camera = Camera(width=5.6)

    def reset(self, world: World) -> None:
        head = world.body("head")
        head.angle = world.uniform(-np.pi, np.pi)
        head.position += PIVOT - head.point(PIVOT)
        self.scatter(world, *self.modes)
        world.vars.target = np.where(world.uniform() < 0.2, 0.3, 2.0) * world.uniform(-1, 1, 2)

    def to_target(self, world: World) -> Value:
        return world.body("head").local(world.vars.target) - NOSE

    def observe(self, world: World) -> dict[str, Value]:
        velocities = [
            (link.cos * link.vx + link.sin * link.vy, link.cos * link.vy - link.sin * link.vx, link.spin)
            for link in map(world.body, LINKS)
        ]
        return {
            "joints": world.motors.position,
            "to_target": self.to_target(world),
            "body_velocities": np.hstack(velocities),
        }

    def reward(self, world: World) -> dict[str, Value]:
        distance = np.linalg.norm(self.to_target(world))
        return {"near": tolerance(distance - TARGET_RADIUS, 5 * TARGET_RADIUS, long_tail=True)}

    def markers(self, world: World) -> list[Marker]:
        return [Marker(world.vars.target, TARGET_RADIUS, color=TARGET_COLOR)]
