import numpy as np

from fx2d_gym import Camera, Task, Value, World

ROOT = (-1.0, 0.0)
"""The point of the torso's frame that the original measures, 1 m behind the torso's centre."""


class Swimmer(Task):
    """Swim along x with three links in a dense fluid, as in Gymnasium's Swimmer-v5.

    The root is a point that moves with the torso, 1 m behind its centre.

    Actions: The front joint and the back one.
    Observations:
        angle, spin: Of the torso, in rad and rad/s.
        angles, speeds: Of the joints, in rad and rad/s.
        velocity: Of the root, in m/s.
    Reward:
        forward: The root's mean speed along x over the step, in m/s.
        ctrl: -0.0001 times the sum of squared efforts, each as a share of its cap.
    Start: Straight and at rest, with every coordinate and rate off by up to `reset_noise`, 0.1.
    End: Only at the time limit.
    """

    dt = 0.04
    substeps = 2
    max_episode_steps = 1000
    solved = 360.0
    control_mode = "effort"
    units = {"velocity": "m/s", "angle": "rad"}
    camera = Camera(width=5.0, center=(-0.6, 0.0), follow="torso", follow_y=True)
    reset_noise = 0.1

    def reset(self, world: World) -> None:
        torso = world.body("torso")
        positions, speeds = world.uniform(-self.reset_noise, self.reset_noise, (2, 5))
        torso.angle, torso.spin = positions[2], speeds[2]
        torso.position += positions[:2] - torso.point(ROOT)
        torso.velocity += speeds[:2] - torso.point_velocity(ROOT)
        world.motors.position, world.motors.speed = positions[3:], speeds[3:]
        world.vars.cos = torso.cos

    def before_step(self, world: World) -> None:
        world.vars.cos = world.body("torso").cos

    def observe(self, world: World) -> dict[str, Value]:
        torso, motors = world.body("torso"), world.motors
        rates = {"velocity": torso.point_velocity(ROOT), "spin": torso.spin, "speeds": motors.speed}
        return {"angle": torso.angle, "angles": motors.position, **rates}

    def reward(self, world: World) -> dict[str, Value]:
        torso = world.body("torso")
        arm = ROOT[0] - torso.center_of_mass[0]
        return {
            "forward": (torso.displacement[0] + arm * (torso.cos - world.vars.cos)) / self.dt,
            "ctrl": -1e-4 * np.sum(world.motors.effort_share**2),
        }
