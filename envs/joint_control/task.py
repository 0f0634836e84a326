import numpy as np

from fx2d_gym import Camera, Gain, Marker, Memory, Named, Value, World, closeness
from fx2d_gym.control import servo
from fx2d_gym.envs.set_points import SetPointTask


class JointControl(SetPointTask):
    """Make a hinged arm and a slider follow set-points that jump every two seconds.

    The two mechanisms are separate. Gravity pulls on the 1 kg arm, and the 2 kg slider runs level. `hold_steps` is the
    number of steps between jumps.

    Actions: The motors of the hinge and the slider.
    Observations:
        positions, speeds: Of the hinge, in rad and rad/s, and of the slider, in m and m/s.
        target: The two set-points.
        error: The set-points less the positions.
    Reward:
        hinge, slider: Up to 0.5 each: 0.15 halved at an error of 40% of the set-points' span, and 0.35 halved at 5%.
        effort: Down to -0.02 for each motor, with the square of its effort.
    Start: At rest. The positions and each set-point lie within a span of 1.5 rad and 0.75 m of 0.
    End: Never terminates.
    """

    dt = 0.02
    substeps = 3
    max_episode_steps = 400
    solved = 280.0
    units = {"hinge": "rad", "slider": "m"}
    control_mode = "effort"
    camera = Camera(width=5.0, center=(0.3, 0.0))
    span = np.array([1.5, 0.75])
    controller_modes = ("position", "velocity")
    gains = {
        "p": Gain((30.0, 100.0), 2.0, 3000.0),
        "i": Gain((5.0, 5.0), 0.01, 1000.0),
        "d": Gain((4.0, 25.0), 0.2, 300.0),
        "gravity": Gain(3.9, 0.0, 8.0),
    }

    def reset(self, world: World) -> None:
        world.motors.position = self.draw(world)
        super().reset(world)

    def observe(self, world: World) -> dict[str, Value]:
        joints, target = world.motors, world.vars.target
        return {
            "positions": joints.position,
            "speeds": joints.speed,
            "target": target,
            "error": target - joints.position,
        }

    def reward(self, world: World) -> dict[str, Value]:
        error = (world.vars.scored - world.motors.position) / self.span
        hinge, slider = 0.15 * closeness(error, 0.4) + 0.35 * closeness(error, 0.05)
        return {"hinge": hinge, "slider": slider, "effort": -0.02 * np.sum(world.motors.effort_share**2)}

    def tracking(self, world: World) -> dict[str, tuple[Value, Value]]:
        return {name: (world.vars.scored[i], world.joint(name).position) for i, name in enumerate(self.modes)}

    def markers(self, world: World) -> list[Marker]:
        angle, offset = world.vars.target
        return [Marker((0.8 * np.cos(angle) - 1, 0.8 * np.sin(angle))), Marker((1.2 + offset, 0.0))]

    def control(self, seen: Named, gains: Named, memory: Memory) -> Value:
        """A PID on each joint, with the arm's weight fed forward."""
        weight = np.stack([gains.gravity * np.cos(seen.positions[0]), 0.0])
        pid = gains.p, gains.i, gains.d
        return servo(self, memory, seen.target, seen.positions, seen.speeds, *pid, feed_forward=weight)
