import numpy as np

from fx2d_gym import Camera, Gain, Marker, Memory, Named, Task, Value, World, closeness
from fx2d_gym.control import servo

SPANS = np.array([1.5, 0.75])
"""The set-points of the hinge and of the slider lie within these of 0."""


class JointControl(Task):
    """Make a hinged arm and a slider follow set-points that jump every two seconds."""

    dt = 0.02
    substeps = 2
    max_episode_steps = 400
    solved = 290.0
    control_mode = "effort"
    camera = Camera(width=5.0, center=(0.3, 0.0))
    hold_steps = 100
    controller_modes = ("position", "velocity")
    gains = {
        "p": Gain((30.0, 100.0), 2.0, 3000.0),
        "i": Gain((5.0, 5.0), 0.01, 1000.0),
        "d": Gain((4.0, 25.0), 0.2, 300.0),
        "gravity": Gain(3.9, 0.0, 8.0),
    }

    def reset(self, world: World) -> None:
        world.motors.position = world.uniform(-SPANS, SPANS)
        world.vars.target = world.vars.scored = world.uniform(-SPANS, SPANS)

    def after_step(self, world: World) -> None:
        # A step is scored against the set-point that its action saw.
        world.vars.scored = world.vars.target
        jumps = world.steps % self.hold_steps == 0
        world.vars.target = np.where(jumps, world.uniform(-SPANS, SPANS), world.vars.target)

    def observe(self, world: World) -> dict[str, Value]:
        joints, target = world.motors, world.vars.target
        return {
            "positions": joints.position,
            "speeds": joints.speed,
            "target": target,
            "error": target - joints.position,
        }

    def reward(self, world: World) -> dict[str, Value]:
        error = (world.vars.scored - world.motors.position) / SPANS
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
