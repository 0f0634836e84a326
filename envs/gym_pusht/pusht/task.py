"""The rules are those of gym-pusht 0.1.8, which took the task from Diffusion Policy (Chi et al., 2023)."""

import numpy as np

from fx2d_gym import Camera, Marker, Named, Range, Task, Value, World, wrap

PIXEL = 0.001
"""In m."""
OUTLINE = PIXEL * np.array([(-60, 0), (60, 0), (60, 30), (15, 30), (15, 120), (-15, 120), (-15, 30), (-60, 30)])
BOXES = PIXEL * np.array([[(-60, 0), (60, 30)], [(-15, 30), (15, 120)]])
"""The lowest and the highest corner of the T's bar and of its stem."""
CENTER = PIXEL * np.array([0.0, 45.0])
GOAL, GOAL_ANGLE = PIXEL * np.array([256.0, 256.0]), np.pi / 4
GOAL_CENTER = GOAL + CENTER[1] * np.array([-np.sin(GOAL_ANGLE), np.cos(GOAL_ANGLE)])
ENOUGH = 0.95
CLEAR = 95 * PIXEL
"""This far from the block's centre, the pusher cannot touch it."""
LEAD = 0.005
"""In s. The original moves for a whole substep with each new velocity, so its positions are half of one ahead."""


def turned(points: Value, angle: Value) -> Value:
    cos, sin = np.cos(angle), np.sin(angle)
    return points @ np.stack([np.stack([cos, sin]), np.stack([-sin, cos])])


def area_within(corners: Value, low: Value, high: Value) -> Value:
    """The area of an anticlockwise polygon that lies in an upright box.

    By Green's theorem it is ∮ clip(x) d clip(y). Along a side, y counts between two points, and clip(x) is constant,
    then linear and then constant again.
    """
    sides = np.roll(corners, -1, axis=0) - corners
    crossings = (np.stack([low, high])[:, None] - corners) / np.where(abs(sides) < 1e-9, 1e-9, sides)
    first, last = np.clip(crossings.min(axis=0), 0, 1), np.clip(crossings.max(axis=0), 0, 1)
    start, end = first[:, 1], last[:, 1]
    bends = np.clip(np.stack([first[:, 0], last[:, 0]]), start, end)
    x, middle = np.clip(corners[:, 0] + bends * sides[:, 0], low[0], high[0]), bends.mean(axis=0)
    return sides[:, 1] @ (x[0] * (middle - start) + x[1] * (end - middle))


def coverage(position: Value, angle: Value) -> Value:
    """The share of the goal that the T covers at this pose."""
    corners = turned(OUTLINE, angle - GOAL_ANGLE) + turned(position - GOAL, -GOAL_ANGLE)
    return sum(area_within(corners, *box) for box in BOXES) / np.prod(np.diff(BOXES, axis=1), axis=2).sum()


def starts_near_goal(world: World) -> tuple[Value, Value, Value]:
    """The pusher's position, and the block's centre and angle. Most are close, since the last pixels are hardest."""
    spread = world.uniform(0.15, 1.0) ** 2
    center = GOAL_CENTER + spread * world.normal(0.0, 60 * PIXEL, 2)
    pusher = center + turned(np.array([CLEAR, 0.0]), world.uniform(-np.pi, np.pi))
    return pusher, center, GOAL_ANGLE + spread * world.normal()


class PushT(Task):
    """Push a T-shaped block onto its outline with a round pusher, as in gym-pusht.

    The table is 512 pixels across, and a pixel is a millimetre. Nothing has friction, and the block stops as soon as it
    is no longer pushed. `info["coverage"]` is the share of the outline that the block covers.

    The original pays for coverage at every step and ends at success, so its return is highest for an agent that stops
    just short. `fx2d train` therefore learns with `shaped=True`. That charges each step for the distance to the goal
    and for long moves, and starts half of the episodes near the goal.

    Actions: The point that the pusher is drawn to by a critically damped spring. The original's is 256 (action + 1).
    Observations:
        agent: The pusher's position, in pixels.
        block: The middle of the T's top edge, in pixels.
        angle: Of the block, from 0 to 2π.
    Reward:
        coverage: The coverage over 0.95, and at most 1.
    Start: The pusher is 50 to 449 pixels along each axis. The block is 100 to 399, and then turned to any angle about
        its centre. They may overlap.
    End: Succeeds when the coverage is over 0.95.
    """

    dt = 0.1
    substeps = 10
    max_episode_steps = 300
    solved = None
    ends_in_success = True
    motors = ()
    control_modes = ("position",)
    pushed = "block"
    camera = Camera(width=0.7, center=(0.256, 0.256))
    shaped = False

    def actions(self, motors: dict[str, Range]) -> dict[str, Range]:
        return {"x": (0.0, 512 * PIXEL), "y": (0.0, 512 * PIXEL)}

    def act(self, world: World, command: Named) -> None:
        world.joints("x", "y").rest = command.vector

    def reset(self, world: World) -> None:
        pusher, angle = PIXEL * np.floor(world.uniform(50, 450, 2)), world.uniform(-np.pi, np.pi)
        # The original places the block upright, and then turns it about its centre.
        center = PIXEL * np.floor(world.uniform(100, 400, 2)) + CENTER
        if self.shaped:
            near, usual = world.uniform() < 0.5, (pusher, center, angle)
            pusher, center, angle = (np.where(near, *pair) for pair in zip(starts_near_goal(world), usual, strict=True))
        self.place(world, pusher, center - turned(CENTER, angle), angle)

    def place(self, world: World, pusher: Value, position: Value, angle: Value) -> None:
        world.joints("x", "y").position = pusher
        world.body("block").angle, world.body("block").position = angle, position

    def pose(self, world: World) -> tuple[Value, Value]:
        block = world.body("block")
        return block.position + LEAD * block.point_velocity((0.0, 0.0)), block.angle + LEAD * block.spin

    def observe(self, world: World) -> dict[str, Value]:
        pusher, (position, angle) = world.body("pusher"), self.pose(world)
        return {
            "agent": (pusher.position + LEAD * pusher.velocity) / PIXEL,
            "block": position / PIXEL,
            "angle": angle % (2 * np.pi),
        }

    def privileged(self, world: World) -> dict[str, Value]:
        """The pusher and the goal as the block sees them, with the last few pixels magnified."""
        block, pusher = world.body("block"), world.body("pusher")
        vectors = np.stack([pusher.position - block.world_center, pusher.velocity, GOAL_CENTER - block.world_center])
        (offset, velocity, goal), turn = turned(vectors, -block.angle), wrap(block.angle - GOAL_ANGLE)
        return {
            "pusher": np.hstack([offset, np.linalg.norm(offset), velocity]),
            "goal": np.hstack([goal, goal / (10 * PIXEL + np.linalg.norm(goal))]),
            "turn": np.stack([np.sin(turn), np.cos(turn), turn / (0.15 + abs(turn))]),
        }

    def reward(self, world: World) -> dict[str, Value]:
        if not self.shaped:
            return {"coverage": np.clip(coverage(*self.pose(world)) / ENOUGH, 0.0, 1.0)}
        block, pusher = world.body("block"), world.body("pusher").position
        error = np.hstack([(block.world_center - GOAL_CENTER) / PIXEL, 50 * wrap(block.angle - GOAL_ANGLE)])
        lag = np.linalg.norm(world.joints("x", "y").rest - pusher) / PIXEL
        return {
            "error": -0.3 - np.log(1 + np.linalg.norm(error) / 10) / 3,
            "away": -3 * np.maximum(np.linalg.norm(pusher - block.world_center) - CLEAR, 0.0),
            "haste": -np.maximum(lag - 25, 0.0) / 30,
        }

    def info(self, world: World) -> dict[str, Value]:
        return {"coverage": coverage(*self.pose(world))}

    def success(self, world: World) -> Value:
        return coverage(*self.pose(world)) > ENOUGH

    def terminated(self, world: World) -> Value:
        return self.success(world)

    def markers(self, world: World) -> list[Marker]:
        return [Marker(GOAL, angle=GOAL_ANGLE, polygon=OUTLINE, color=(46, 160, 67, 110))]
