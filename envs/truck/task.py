import numpy as np

from fx2d_gym import Camera, Gain, Memory, Named, Task, Value, World
from fx2d_gym.control import pid
from fx2d_gym.envs.ground import shape_ground

WHEEL_RADIUS = 0.4
GROUND = 1
"""The collision category that the lidar sees."""
BEAMS, REACH = np.array([-1.57, -0.8, -0.5, -0.3, -0.18, -0.1, 0.0]), 10.0


class Truck(Task):
    """Race over hills on two sprung wheels, without turning over.

    The truck weighs 300 kg, and at full throttle it rears or leaps off a crest. Each episode has new ground: hills of
    1 m, humps of 0.4 m and bumps of 0.06 m, times `roughness`, which is drawn from 0.5 to 1.

    Actions: The rear wheel and the front one. Positive drives forward.
    Observations:
        pitch, pitch_rate: Of the chassis, in rad and rad/s. Positive is nose down.
        velocity: Of the chassis, in m/s.
        angles, speeds: Of the wheels, in rad within ±π and rad/s. Positive rolls forward.
        travel, travel_speeds: Of the suspensions, in m and m/s. Positive is compressed.
        touching: 1 for each wheel that is on the ground.
        lidar: The distance to the ground, up to 10 m, along seven beams from straight down to level. They do not
            pitch with the truck.
    Reward:
        forward: The mean speed over the step, as a share of 8 m/s.
        effort: -0.02 times the sum of squared torques, each as a share of its cap.
        crash: -20 on turning over.
    Start: At rest, with 3 m of flat ground ahead.
    End: The chassis pitches by 1.3 rad.
    """

    dt = 0.04
    substeps = 2
    max_episode_steps = 300
    solved = 210.0
    units = {"velocity": "m/s", "pitch": "rad"}
    control_mode = "effort"
    control_modes = ("velocity", "effort")
    ranges = {"roughness": (0.5, 1.0)}
    camera = Camera(width=12.0, center=(2.5, 1.0), follow="chassis")

    def reset(self, world: World) -> None:
        roughness = world.drawn.roughness
        shape_ground(world, {25.0: 1.0 * roughness, 8.0: 0.4 * roughness}, jitter=0.06 * roughness, level=3.0)

    def act(self, world: World, command: Named) -> None:
        # Forward is clockwise.
        world.motors.target = -command.vector

    def observe(self, world: World) -> dict[str, Value]:
        chassis, springs = world.body("chassis"), [world.joint(name, "x") for name in self.modes]
        return {
            "pitch": -chassis.angle,
            "velocity": chassis.velocity,
            "pitch_rate": -chassis.spin,
            "angles": -world.motors.position,
            "speeds": -world.motors.speed,
            "travel": np.stack([spring.position for spring in springs]),
            "travel_speeds": np.stack([spring.speed for spring in springs]),
            "touching": np.stack([world.body(f"{name}_wheel").touching() for name in self.modes]),
            "lidar": world.lidar(chassis.position, BEAMS, REACH, GROUND),
        }

    def reward(self, world: World) -> dict[str, Value]:
        chassis = world.body("chassis")
        return {
            "forward": 0.125 * chassis.displacement[0] / self.dt,
            "effort": -0.02 * np.sum(world.motors.effort_share**2),
            "crash": -20.0 * self.terminated(world),
        }

    def terminated(self, world: World) -> Value:
        return abs(world.body("chassis").angle) > 1.3

    controller_modes = ("velocity", "effort")
    gains = {
        "cruise": Gain(6.0, 1.0, 15.0),
        "p": Gain((60.0, 60.0), 2.0, 500.0),
        "i": Gain(20.0, 0.1, 500.0),
        "lean": Gain((5.0, 5.0), -60.0, 60.0),
        "sway": Gain((2.0, 2.0), -20.0, 20.0),
    }

    def control(self, seen: Named, gains: Named, memory: Memory) -> Value:
        """Cruise control by a PI loop on each wheel, whose set-point a PD loop on pitch shifts."""
        target = gains.cruise / WHEEL_RADIUS + gains.lean * seen.pitch + gains.sway * seen.pitch_rate
        limit = np.array([high for _, high in self.action_ranges.values()])
        effort = pid(memory, "wheels", self.dt, target - seen.speeds, gains.p, gains.i, limit=limit)
        return np.where([mode == "effort" for mode in self.modes.values()], effort, target)
