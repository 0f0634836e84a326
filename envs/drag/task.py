import numpy as np

from fx2d_gym import Camera, Gain, Marker, Memory, Named, Range, Task, Value, World, closeness, wrap
from fx2d_gym.control import pid

CRATE, HANDLE = (0.6, 0.5), (0.0, 0.45)
WALL_HALF_HEIGHT = 1.3


class Drag(Task):
    """Carry a crate over a wall with the mouse joint, and set it down upright on its mark.

    The mouse joint is a spring of at most 60 N on the crate's handle, so the crate sags and swings. It weighs 2 kg
    plus an unobserved `payload` of up to 1.5 kg. `wall_height` is drawn from 0.6 to 1.3 m.

    Actions: The mouse joint's target, in m. The wall stands at x = 0.
    Observations:
        position, velocity: Of the crate's centre, in m and m/s.
        angle, spin: Of the crate, in rad within ±π and rad/s.
        stretch: The mouse joint's target less the handle's position, in m.
        error: The goal less the crate's position, in m.
        wall_height: In m.
    Reward:
        near: Up to 0.3, and half of that 1 m from the goal.
        placed: Up to 0.7, halved 0.1 m from the goal and halved again at a tilt of 0.2 rad.
        bump: -0.1 while the crate touches the wall.
    Start: The crate rests 1 to 2.4 m before the wall, and the goal is on the floor 0.9 to 2.4 m beyond it.
    End: Never terminates.
    """

    dt = 0.04
    substeps = 2
    max_episode_steps = 150
    solved = 105.0
    units = {"x": "m", "angle": "rad"}
    motors = ()
    control_modes = ("position",)
    ranges = {"payload": (0.0, 1.5), "wall_height": (0.6, 1.3)}
    camera = Camera(width=6.5, center=(0.0, 1.3))

    def actions(self, motors: dict[str, Range]) -> dict[str, Range]:
        return {"x": (-3.0, 3.0), "y": (0.0, 3.0)}

    def act(self, world: World, command: Named) -> None:
        world.joint("hand").anchor = command.vector

    def reset(self, world: World) -> None:
        crate = world.body("crate")
        for spring in (world.joint("hand", axis) for axis in "xy"):  # The hand does not know the payload.
            spring.stiffness, spring.damping = spring.stiffness, spring.damping
        crate.inertia *= 1.0 + world.drawn.payload / crate.mass
        crate.mass += world.drawn.payload
        crate.x = world.uniform(-2.4, -1.0)
        world.body("wall").y = world.drawn.wall_height - WALL_HALF_HEIGHT
        world.joint("hand").anchor = crate.point(HANDLE)
        world.vars.goal = np.stack([world.uniform(0.9, 2.4), CRATE[1] / 2])

    def observe(self, world: World) -> dict[str, Value]:
        crate = world.body("crate")
        return {
            "position": crate.position,
            "angle": wrap(crate.angle),
            "velocity": crate.velocity,
            "spin": crate.spin,
            "stretch": world.joint("hand").anchor - crate.point(HANDLE),
            "error": world.vars.goal - crate.position,
            "wall_height": world.drawn.wall_height,
        }

    def reward(self, world: World) -> dict[str, Value]:
        crate = world.body("crate")
        distance = np.linalg.norm(world.vars.goal - crate.position)
        return {
            "near": 0.3 * closeness(distance, 1.0),
            "placed": 0.7 * closeness(distance, 0.1) * closeness(wrap(crate.angle), 0.2),
            "bump": -0.1 * crate.touching("wall"),
        }

    def tracking(self, world: World) -> dict[str, tuple[Value, Value]]:
        return {"x": (world.vars.goal[0], world.body("crate").x)}

    def markers(self, world: World) -> list[Marker]:
        goal = Marker(world.vars.goal, size=CRATE, color=(46, 160, 67, 90))
        return [goal, Marker(world.joint("hand").anchor, color=(45, 52, 64, 255))]

    controller_mode = "position"
    gains = {
        "clearance": Gain(0.6, 0.1, 1.5),
        "descent": Gain(0.6, 0.05, 2.5),
        "slack": Gain(0.0, -0.4, 0.4),
        "climb": Gain(0.3, 0.05, 2.0),
        "p": Gain((0.3, 0.6), 0.02, 5.0),
        "i": Gain(0.05, 0.001, 3.0),
        "d": Gain((0.01, 0.01), -0.3, 0.5),
        "sway": Gain((0.0, 0.0), -1.0, 1.0),
    }

    def control(self, seen: Named, gains: Named, memory: Memory) -> Value:
        """A route up, over and down, followed by a PID on the crate's position, with feedback against sway."""
        (x, y), over = seen.position, seen.wall_height + gains.clearance
        past = np.clip((x - CRATE[0] / 2) / gains.descent, 0.0, 1.0)
        cleared = np.where(x > 0.0, 1.0, np.clip(1.0 - (over - y) / gains.climb, 0.0, 1.0))
        error = np.stack([cleared * seen.error[0], past * (seen.error[1] + gains.slack) + (1.0 - past) * (over - y)])
        lead = pid(memory, "crate", self.dt, error, gains.p, gains.i, gains.d, rate=-seen.velocity, limit=3.0)
        return seen.position + HANDLE + lead + np.stack([gains.sway @ np.stack([seen.angle, seen.spin]), 0.0])
