import numpy as np

from fx2d_gym import Camera, Gain, Marker, Memory, Named, Task, Value, World, closeness, wrap

SHAPES = ("box", "disc", "wedge")
SIDE, TOLERANCE, REACH = 0.05, 0.02, 0.4
WIDEST = 0.058
"""How far each finger opens."""


class PickAndPlace(Task):
    """Grasp an object of a new size and shape, and bring it to a goal in the air or on the table.

    A gantry carries a parallel gripper, whose fingers press with up to 10 N each, and hold by friction alone. The
    object is a box, a disc or a wedge, as `shape` is 0, 1 or 2 when rounded down. It is `size` wide, and a box or a
    wedge is `aspect` times as high. It weighs 0.2 kg plus an unobserved `payload`.

    As in Gymnasium-Robotics' FetchPickAndPlace, the object may still be held at the end. An episode succeeds if it ends
    with the object within 20 mm of the goal.

    Actions: The speeds of the gantry and of each finger. A negative `grip` closes the fingers, and then squeezes.
    Observations:
        hand, opening: The point between the fingertips, and the gap between them, in m.
        speeds: Of the three motors, in m/s.
        offset, velocity: The object's place from the hand in m, and its velocity in m/s.
        angle: Of the object, in rad within ±π. It is 0 for a disc.
        extent: The object's width and height, in m.
        shape: 1 for the box, the disc or the wedge, and 0 for the other two.
        squeeze: The lesser of the two fingers' normal forces, in N.
        achieved_goal, desired_goal: The object's centre and its goal, in m.
    Reward:
        reach: Up to 0.1, halved with the hand 50 mm from the object.
        grasp: 0.1 while both fingers press on the object.
        near: Up to 0.3, halved with the object 0.1 m from the goal.
        placed: Up to 0.5, halved at 20 mm.
        effort: Down to -0.05 for each of the gantry's motors, with the square of its force.
    Start: The object rests on the table, below the open hand and up to 0.4 m to its side. Three goals in four are up to
        0.2 m above the table, and the rest are on it. With the probability `held`, which only training raises from 0,
        the object starts between the fingers.
    End: Fails when the object is knocked out of reach, 0.4 m from the middle.
    """

    dt = 0.05
    substeps = 3
    max_episode_steps = 100
    solved = 70.0
    units = {"object": "m"}
    control_modes = ("velocity",)
    ranges = {
        "shape": (0.0, 3.0),
        "size": (0.035, 0.065),
        "aspect": (0.7, 1.3),
        "payload": (0.0, 0.2),
        "held": (0.0, 0.0),
    }
    pushed = "hand"
    camera = Camera(width=0.7, center=(0.0, 0.19))

    def reset(self, world: World) -> None:
        drawn, own = world.drawn, world.vars
        own.shape = np.clip(np.floor(drawn.shape), 0, len(SHAPES) - 1) == np.arange(len(SHAPES))
        aspect = np.where(own.shape[1], 1.0, drawn.aspect)
        own.extent = drawn.size * np.stack([1.0, aspect])
        hand, (x, across) = world.uniform((-0.2, 0.12), (0.2, 0.2)), world.uniform(-0.2, 0.2, 2)
        held = world.uniform() < drawn.held
        for name, chosen in zip(SHAPES, own.shape, strict=True):
            body = world.body(name)
            body.enabled, body.scale, body.stretch = chosen, drawn.size / SIDE, np.stack([1.0, aspect])
            body.mass += drawn.payload
            body.position = np.where(held, hand, np.stack([x, own.extent[1] / 2]))
        finger = np.where(held, drawn.size / 2, WIDEST)
        world.joints("x", "y", "grip", "follower").position = np.hstack([hand, finger, -finger])
        own.goal = np.stack([across, own.extent[1] / 2 + np.maximum(world.uniform(-0.2 / 3, 0.2), 0.0)])

    def of_object(self, world: World, name: str) -> Value:
        return world.vars.shape @ np.stack([getattr(world.body(each), name) for each in SHAPES])

    def squeeze(self, world: World) -> Value:
        return np.minimum(*(world.body(name).contact_force() for name in ("left", "right")))

    def observe(self, world: World) -> dict[str, Value]:
        hand, own = world.body("hand").position, world.vars
        return {
            "hand": hand,
            "opening": 2 * world.joint("grip").position,
            "speeds": world.motors.speed,
            "offset": self.of_object(world, "position") - hand,
            "velocity": self.of_object(world, "velocity"),
            "angle": wrap(self.of_object(world, "angle")) * (1 - own.shape[1]),
            "extent": own.extent,
            "shape": own.shape,
            "squeeze": self.squeeze(world),
        }

    def privileged(self, world: World) -> dict[str, Value]:
        error = np.subtract(*self.goal(world))
        return {"error": error, "distance": np.linalg.norm(error), "payload": world.drawn.payload}

    def goal(self, world: World) -> tuple[Value, Value]:
        return self.of_object(world, "position"), world.vars.goal

    def goal_reward(self, achieved: Value, desired: Value) -> Value:
        return (np.linalg.norm(desired - achieved) < TOLERANCE) - 1.0

    def success(self, world: World) -> Value:
        return self.goal_reward(*self.goal(world)) == 0

    def reward(self, world: World) -> dict[str, Value]:
        position, goal = self.goal(world)
        distance = np.linalg.norm(goal - position)
        return {
            "reach": 0.1 * closeness(np.linalg.norm(position - world.body("hand").position), 0.05),
            "grasp": 0.1 * (self.squeeze(world) > 0.5),
            "near": 0.3 * closeness(distance, 0.1),
            "placed": 0.5 * closeness(distance, TOLERANCE),
            "effort": -0.05 * np.sum(world.joints("x", "y").effort_share ** 2),
        }

    def terminated(self, world: World) -> Value:
        return abs(self.of_object(world, "x")) > REACH

    def tracking(self, world: World) -> dict[str, tuple[Value, Value]]:
        seen = self.observe(world)
        return {"object": (world.vars.goal, seen["hand"] + seen["offset"])}

    def markers(self, world: World) -> list[Marker]:
        return [Marker(world.vars.goal, radius=TOLERANCE, color=(46, 160, 67, 140))]

    controller_mode = "velocity"
    gains = {
        "reach": Gain((8.0, 8.0), 1.0, 25.0),
        "carry": Gain((6.0, 6.0), 1.0, 25.0),
        "funnel": Gain(3.0, 0.5, 10.0),
        "hover": Gain(0.03, 0.01, 0.08),
        "close": Gain(0.02, 0.005, 0.06),
        "grip": Gain(0.15, 0.03, 0.2),
        "firm": Gain(2.0, 0.5, 8.0),
    }

    def control(self, seen: Named, gains: Named, memory: Memory) -> Value:
        """Come down a funnel over the object, close the fingers, and once they press, servo the object to the goal."""
        aside, held = abs(seen.offset[0]), np.clip(seen.squeeze / gains.firm, 0.0, 1.0)
        above = np.minimum(gains.funnel * aside, seen.extent[1] / 2 + gains.hover)
        reach = gains.reach * (seen.offset + np.stack([0.0, above]))
        carry = gains.carry * (seen.desired_goal - seen.achieved_goal)
        closing = (np.linalg.norm(seen.offset) < gains.close) | (held > 0)
        grip = np.where(closing, -gains.grip, gains.reach[0] * (WIDEST - seen.opening / 2))
        return np.hstack([held * carry + (1 - held) * reach, grip])
