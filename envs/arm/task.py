import numpy as np

from fx2d_gym import Camera, Marker, Task, Value, World, closeness


class Arm(Task):
    """Follow a moving point with the tip of three links, under gravity and with an unknown payload."""

    dt = 0.02
    substeps = 4
    max_episode_steps = 250
    solved = 200.0
    control_mode = "effort"
    ranges = {"payload": (0.0, 1.0)}
    pushed = "hand"
    camera = Camera(width=3.2, center=(0.4, 0.0))

    def reset(self, world: World) -> None:
        world.motors.position = world.uniform(-0.3, 0.3, 3) + np.array([-0.8, 1.0, 0.7])
        world.body("hand").mass += world.drawn.payload
        world.vars.center = world.uniform((0.6, -0.2), (0.8, 0.2))
        world.vars.reach = world.uniform(0.1, (0.2, 0.3))
        world.vars.rate = world.uniform(0.8, 2.5, 2)
        world.vars.phase = world.uniform(-np.pi, np.pi, 2)

    def goal(self, world: World) -> tuple[Value, Value]:
        """The position and velocity of a point on a Lissajous curve."""
        path = world.vars
        phase = path.phase + path.rate * world.time
        return path.center + path.reach * np.sin(phase), path.reach * path.rate * np.cos(phase)

    def observe(self, world: World) -> dict[str, Value]:
        goal, goal_velocity = self.goal(world)
        return {
            "angles": world.motors.position,
            "speeds": world.motors.speed,
            "goal": goal,
            "goal_velocity": goal_velocity,
            "error": goal - world.body("hand").position,
        }

    def reward(self, world: World) -> dict[str, Value]:
        distance = np.linalg.norm(self.goal(world)[0] - world.body("hand").position)
        return {
            "near": 0.3 * closeness(distance, 0.3),
            "precise": 0.7 * closeness(distance, 0.05),
            "effort": -0.02 * np.sum(world.motors.effort_share**2),
        }

    def tracking(self, world: World) -> dict[str, tuple[Value, Value]]:
        return {"tip": (self.goal(world)[0], world.body("hand").position)}

    def markers(self, world: World) -> list[Marker]:
        return [Marker(self.goal(world)[0], radius=0.04)]
