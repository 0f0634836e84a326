import numpy as np

from fx2d_gym import Camera, Value, World
from fx2d_gym.envs.dm_control.suite import DMTask, tolerance

LIMBS = ("torso", "right_thigh", "right_leg", "right_foot", "left_thigh", "left_leg", "left_foot")
STAND_HEIGHT = 1.2


class DMWalkerStand(DMTask):
    """Get up on two legs and stay there, as in dm_control's walker-stand.

    Actions: The hip, knee and ankle of the right leg, then of the left.
    Observations:
        orientations: The cosine and sine of each limb's angle, clockwise: the torso, the right leg's, the left leg's.
        height: Of the torso's centre, in m.
        velocity: The torso's y and x in m/s, then its clockwise pitch and the joints in rad/s.
    Reward:
        stand: Up to 3/4 for a torso 1.2 m high, and up to 1/4 for an upright one.
    Start: At rest, with the torso 1.3 m high at any angle, and each joint anywhere in its range.
    End: Never terminates.
    """

    dt = 0.025
    substeps = 3
    fine_substeps = 4
    camera = Camera(width=3.6, center=(0.0, 1.0), follow="torso")

    def reset(self, world: World) -> None:
        world.body("torso").angle = world.uniform(-np.pi, np.pi)
        self.scatter(world, *self.modes)

    def observe(self, world: World) -> dict[str, Value]:
        torso = world.body("torso")
        return {
            "orientations": np.hstack([(limb.cos, -limb.sin) for limb in map(world.body, LIMBS)]),
            "height": torso.y,
            "velocity": np.hstack([torso.vy, torso.vx, -torso.spin, world.motors.speed]),
        }

    def standing(self, world: World) -> Value:
        torso = world.body("torso")
        return (3 * tolerance(STAND_HEIGHT - torso.y, STAND_HEIGHT / 2) + (1 + torso.cos) / 2) / 4

    def reward(self, world: World) -> dict[str, Value]:
        return {"stand": self.standing(world)}


class DMWalkerWalk(DMWalkerStand):
    """Get up on two legs and walk at 1 m/s, as in dm_control's walker-walk.

    Reward:
        stand: A sixth of DMWalkerStand's reward.
        move: The other five sixths, times the forward speed as a share of 1 m/s, from 0 to 1.
    """

    move_speed = 1.0

    def reward(self, world: World) -> dict[str, Value]:
        sixth = self.standing(world) / 6
        return {"stand": sixth, "move": 5 * sixth * self.pace(world, self.move_speed)}


class DMWalkerRun(DMWalkerWalk):
    """Get up on two legs and run at 8 m/s, as in dm_control's walker-run.

    Reward:
        stand: A sixth of DMWalkerStand's reward.
        move: The other five sixths, times the forward speed as a share of 8 m/s, from 0 to 1.
    """

    move_speed = 8.0
