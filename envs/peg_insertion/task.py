import numpy as np

from fx2d_gym import Camera, Gain, Marker, Memory, Named, Task, Value, World, closeness

WIDTH, LENGTH = 0.03, 0.08
TOLERANCE = np.array([0.006, 0.002])
"""Across and along the hole. The first allows for the error in where the hole is thought to be."""
SAFE_FORCE = 10.0


class PegInsertion(Task):
    """Put a peg into a tight hole whose place is known only roughly, and do not force it.

    The peg is 30 mm wide, and neither it nor the hole has a chamfer. The hole is wider by an unobserved `clearance`. It
    is up to 2 mm to the side of where it was measured (`offset`) and up to 2° off upright (`tilt`), so the peg has to
    feel its way in. The coefficient of friction is 0.5, and a peg that is pushed at a slant jams.

    An episode succeeds if it ends with the tip within 2 mm of the goal's depth. The cost `force` is the normal force on
    the peg beyond 10 N, times the step's length. The task requires a mean of at most 1 N s in an episode.

    Actions: The wrist's speeds. A blocked hand pushes with 400 N for each m/s, and 2 N m for each rad/s.
    Observations:
        tip: From the measured mouth of the hole, in m.
        angle: Of the peg, in rad.
        speeds: Of the wrist, in m/s and rad/s.
        wrench: The force and the torque that the wrist applies, in N and N m.
        achieved_goal, desired_goal: The tip, and a point 30 to 50 mm below the measured mouth, in m.
    Reward:
        near: Up to 0.4, halved 30 mm from the goal.
        inserted: Up to 0.6, halved 5 mm from the goal's depth.
    Start: At rest and within 0.15 rad of upright, with the tip 10 to 30 mm above the hole and up to 30 mm to its side.
        With the probability `engaged`, which only training raises from 0, it starts up to 10 mm inside the hole.
    End: Never terminates.
    """

    dt = 0.05
    substeps = 10
    max_episode_steps = 100
    solved = 70.0
    units = {"depth": "m"}
    control_modes = ("velocity",)
    ranges = {"clearance": (0.0002, 0.002), "offset": (-0.002, 0.002), "tilt": (-0.035, 0.035), "engaged": (0.0, 0.0)}
    requirements = {**Task.requirements, "cost.force": 1.0}
    pushed = "hand"
    camera = Camera(width=0.28, center=(0.0, 0.028))

    def reset(self, world: World) -> None:
        drawn, mouth = world.drawn, np.stack([world.uniform(-0.03, 0.03), 0.0])
        half_hole = (WIDTH + drawn.clearance) / 2 * np.stack([np.cos(drawn.tilt), np.sin(drawn.tilt)])
        for name, side in {"left": -1, "right": 1}.items():
            jaw = world.body(name)
            jaw.position, jaw.angle = mouth + drawn.offset * np.array([1, 0]) + side * half_hole, drawn.tilt
        above = world.uniform((-0.03, 0.01, -0.15), (0.03, 0.03, 0.15))
        depth = world.uniform(0.0, 0.01)
        within = np.stack([drawn.offset + depth * np.tan(drawn.tilt), -depth, drawn.tilt])
        x, y, angle = np.where(world.uniform() < drawn.engaged, within, above)
        world.motors.position = np.stack(
            [mouth[0] + x - LENGTH * np.sin(angle), y - LENGTH * (1 - np.cos(angle)), angle]
        )
        world.vars.mouth, world.vars.goal = mouth, np.stack([mouth[0], -world.uniform(0.03, 0.05)])

    def observe(self, world: World) -> dict[str, Value]:
        peg = world.body("peg")
        return {
            "tip": peg.position - world.vars.mouth,
            "angle": peg.angle,
            "speeds": world.motors.speed,
            "wrench": world.motors.effort,
        }

    def privileged(self, world: World) -> dict[str, Value]:
        return {name: world.drawn[name] for name in ("clearance", "offset", "tilt")}

    def goal(self, world: World) -> tuple[Value, Value]:
        return world.body("peg").position, world.vars.goal

    def goal_reward(self, achieved: Value, desired: Value) -> Value:
        return np.all(abs(desired - achieved) < TOLERANCE) - 1.0

    def success(self, world: World) -> Value:
        return self.goal_reward(*self.goal(world)) == 0

    def reward(self, world: World) -> dict[str, Value]:
        tip, goal = self.goal(world)
        return {
            "near": 0.4 * closeness(np.linalg.norm(goal - tip), 0.03),
            "inserted": 0.6 * closeness(goal[1] - tip[1], 0.005),
        }

    def costs(self, world: World) -> dict[str, Value]:
        return {"force": self.dt * np.maximum(world.body("peg").contact_force() - SAFE_FORCE, 0.0)}

    def tracking(self, world: World) -> dict[str, tuple[Value, Value]]:
        tip, goal = self.goal(world)
        return {"depth": (-goal[1], -tip[1])}

    def markers(self, world: World) -> list[Marker]:
        return [Marker(world.vars.goal, size=(WIDTH, 2 * TOLERANCE[1]))]

    controller_mode = "velocity"
    gains = {
        "p": Gain((6.0, 6.0, 6.0), 1.0, 20.0),
        "slant": Gain(0.2, 0.05, 0.38),
        "aim": Gain(0.003, 0.0, 0.01),
        "hover": Gain(0.003, 0.0005, 0.01),
        "over": Gain(0.006, 0.003, 0.015),
        "press": Gain(0.01, 0.003, 0.06),
        "lean": Gain(0.03, 0.005, 0.08),
        "turn": Gain(4.0, 1.0, 20.0),
        "past": Gain(0.06, 0.0, 0.2),
        "caught": Gain(0.001, 0.0, 0.004),
        "guided": Gain(0.003, 0.001, 0.015),
        "sink": Gain(0.06, 0.02, 0.1),
    }

    def control(self, seen: Named, gains: Named, memory: Memory) -> Value:
        """Dip a corner into the hole, lean on its side while turning upright, and then push while giving way."""
        (x, y), angle = seen.tip, seen.angle
        corner, over = y - WIDTH / 2 * np.sin(angle), abs(gains.aim - x) < gains.over
        memory["caught"] = caught = over * np.maximum(memory.get("caught", 0.0), corner < -gains.caught)
        guided = y + WIDTH / 2 * abs(np.sin(angle)) < -gains.guided
        height = np.where(over, -gains.press / gains.p[1], gains.hover)
        approach = gains.p * np.stack([gains.aim - x, height - corner, gains.slant - angle])
        upright = np.stack([-gains.lean, -gains.press, -gains.turn * (angle + gains.past)])
        sink = np.maximum(gains.p[1] * (seen.desired_goal[1] - y), -gains.sink)
        push = np.stack([0.0, sink, 0.0])
        vx, vy, spin = np.where(guided, push, np.where(caught, upright, approach))
        # These are the tip's speeds, and the motors' are the wrist's.
        spin = np.clip(spin, -1.0, 1.0)
        return np.stack([vx - LENGTH * spin, vy, spin])
