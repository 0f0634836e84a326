"""What the tasks of the DeepMind Control Suite share.

Their dimensions and definitions are those of dm_control (Apache 2.0): Tassa et al., "DeepMind Control Suite" (2018).
"""

from itertools import product

import numpy as np

from fx2d_gym import Task, Value, World

TARGET_COLOR = (46, 160, 67, 120)


def tolerance(excess: Value, margin: float, *, long_tail: bool = False) -> Value:
    """1 where `excess` is not above 0, and 0.1 at `margin`. It falls as a Gaussian, or as a Lorentzian's long tail."""
    squared = (np.maximum(excess, 0.0) / margin) ** 2
    return 1 / (1 + 9 * squared) if long_tail else np.exp(np.log(0.1) * squared)


def small_control(world: World) -> Value:
    """1 with no effort, and 0.8 with every motor at its cap."""
    return 1 - np.mean(world.motors.effort_share**2) / 5


class DMTask(Task):
    """Each step pays from 0 to 1, and no episode terminates."""

    control_mode = "effort"
    max_episode_steps = 1000
    lead = 0.0
    """Positions are observed this many seconds ahead, where Euler steps of twice this length would leave them."""

    def scatter(self, world: World, *joints: str) -> None:
        """Put these joints anywhere between their limits."""
        limited = world.joints(*joints)
        limited.position = world.uniform(limited.lower, limited.upper, len(joints))

    def velocity(self, world: World) -> Value:
        """Of the centre of mass."""
        bodies = [world.body(name) for name in world.task_model.dynamic_bodies]
        return sum(body.mass * body.velocity for body in bodies) / sum(body.mass for body in bodies)

    def pace(self, world: World, goal: float) -> Value:
        """The forward speed as a share of `goal`, from 0 to 1."""
        return np.clip(self.velocity(world)[0] / goal, 0, 1)

    def planar_state(self, world: World, height: float) -> dict[str, Value]:
        """MuJoCo's qpos without x, and its qvel, for a torso whose frame is `height` up at qpos = 0."""
        torso = world.body("torso")
        position = np.hstack([torso.y - height, -torso.angle, world.motors.position])
        velocity = np.hstack([torso.point_velocity((0.0, 0.0)), -torso.spin, world.motors.speed])
        return {"position": position + self.lead * velocity[1:], "velocity": velocity}

    def overlap(self, world: World, first: str, second: str) -> Value:
        """Whether two bodies of circles and capsules overlap. Capsules that cross far from their ends are missed."""
        gaps = []
        for (a, a_radius), (b, b_radius) in product(self._capsules(world, first), self._capsules(world, second)):
            distances = [_to_segment(point, ends) for points, ends in ((a, b), (b, a)) for point in points]
            gaps.append(np.min(np.stack(distances)) - a_radius - b_radius)
        return np.min(np.stack(gaps)) < 0

    def _capsules(self, world: World, name: str) -> list[tuple[list[Value], float]]:
        body, part = world.body(name), self.blueprint.bodies[world.task_model.body_index(name)]
        return [([body.point(np.add(end, part.center)) for end in each.vertices], each.radius) for each in part.shapes]


def _to_segment(point: Value, ends: list[Value]) -> Value:
    along, offset = ends[-1] - ends[0], point - ends[0]
    share = np.clip(offset @ along / np.maximum(along @ along, 1e-12), 0, 1)
    return np.linalg.norm(offset - share * along)
