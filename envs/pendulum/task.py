import numpy as np

from fx2d_gym import Camera, Task, Value, World


class Pendulum(Task):
    """Swing a pendulum up and hold it there, with a motor too weak to lift it directly."""

    dt = 0.05
    substeps = 2
    max_episode_steps = 200
    solved = -200.0
    control_mode = "effort"
    camera = Camera(width=4.0)

    def reset(self, world: World) -> None:
        hinge = world.joint("hinge")
        hinge.position = world.uniform(-np.pi, np.pi)
        hinge.speed = world.uniform(-1, 1)

    def observe(self, world: World) -> dict[str, Value]:
        rod, hinge = world.body("rod"), world.joint("hinge")
        return {"cos": rod.cos, "sin": rod.sin, "speed": hinge.speed, "angle": hinge.position}

    def reward(self, world: World) -> dict[str, Value]:
        hinge = world.joint("hinge")
        return {
            "upright": -(hinge.position**2),
            "still": -0.1 * hinge.speed**2,
            "effort": -0.004 * hinge.effort_share**2,
        }

    def tracking(self, world: World) -> dict[str, tuple[Value, Value]]:
        return {"angle": (0.0, world.joint("hinge").position)}
