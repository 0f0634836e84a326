import numpy as np

from fx2d_gym import Camera, Task, Value, World


class Hopper(Task):
    """Hop forward on one leg without falling, as in Gymnasium's Hopper-v5."""

    dt = 0.008
    substeps = 4
    max_episode_steps = 1000
    solved = 3000.0
    control_mode = "effort"
    camera = Camera(width=4.0, center=(0.0, 1.0), follow="torso")
    reset_noise = 0.005

    def reset(self, world: World) -> None:
        torso, noise = world.body("torso"), self.reset_noise
        torso.position += world.uniform(-noise, noise, 2)
        torso.angle += world.uniform(-noise, noise)
        torso.velocity = world.uniform(-noise, noise, 2)
        torso.spin = world.uniform(-noise, noise)
        world.motors.position += world.uniform(-noise, noise, 3)
        world.motors.speed = world.uniform(-noise, noise, 3)

    def observe(self, world: World) -> dict[str, Value]:
        # Pitch is positive when leaning forward, which is clockwise.
        torso = world.body("torso")
        return {
            "height": torso.y,
            "pitch": -torso.angle,
            "angles": world.motors.position,
            "velocity": np.clip(torso.velocity, -10, 10),
            "pitch_rate": np.clip(-torso.spin, -10, 10),
            "speeds": np.clip(world.motors.speed, -10, 10),
        }

    def reward(self, world: World) -> dict[str, Value]:
        return {
            "forward": world.body("torso").displacement[0] / self.dt,
            "survive": ~self.terminated(world),
            "ctrl": -0.001 * np.sum(world.motors.effort_share**2),
        }

    def terminated(self, world: World) -> Value:
        torso = world.body("torso")
        speeds = np.hstack([torso.velocity, torso.spin, world.motors.speed])
        return (torso.y <= 0.7) | (abs(torso.angle) >= 0.2) | (np.max(abs(speeds)) >= 100)
