import numpy as np

from fx2d_gym import Camera, Value, World
from fx2d_gym.envs.dm_control.suite import DMTask, small_control

HEIGHT = 1.0
TOE, HEEL, PAD_RADIUS = (0.17, 0.0), (-0.08, 0.0), 0.05
STAND_HEIGHT, HOP_SPEED = 0.6, 2.0


class Monopod(DMTask):
    """A torso on one leg, dropped in any pose.

    Actions: The waist, hip, knee and ankle. Positive is clockwise.
    Observations:
        position: The torso's height in m above 1, then its pitch and the joints in rad, clockwise.
        velocity: The torso's x and y in m/s, then its pitch and the joints in rad/s.
        touch: log(1 + force in N) on the toe and the heel.
    Start: At rest, with the torso 1 m high at any angle, and each joint anywhere in its range.
    End: Never terminates.
    """

    dt = 0.02
    substeps = 4
    lead = 0.0025
    camera = Camera(width=3.0, center=(0.0, 0.8), follow="torso")

    def reset(self, world: World) -> None:
        world.body("torso").angle = world.uniform(-np.pi, np.pi)
        self.scatter(world, *self.modes)

    def observe(self, world: World) -> dict[str, Value]:
        forces = np.stack([world.body("foot").touch(pad, radius=PAD_RADIUS) for pad in (TOE, HEEL)])
        return self.planar_state(world, HEIGHT) | {"touch": np.log(1 + forces)}

    def while_standing(self, world: World, reward: Value) -> Value:
        return (world.body("torso").world_center[1] - world.body("foot").world_center[1] >= STAND_HEIGHT) * reward


class DMHopperStand(Monopod):
    """Get up on one leg and stay there, as in dm_control's hopper-stand.

    Reward:
        stand: 1 while the torso is 0.6 m or more above the foot, times a factor for a small effort.
    """

    def reward(self, world: World) -> dict[str, Value]:
        return {"stand": self.while_standing(world, small_control(world))}


class DMHopperHop(Monopod):
    """Get up on one leg and hop forward, as in dm_control's hopper-hop.

    Reward:
        hop: While the torso is 0.6 m or more above the foot, the forward speed as a share of 2 m/s, from 0 to 1.
    """

    def reward(self, world: World) -> dict[str, Value]:
        return {"hop": self.while_standing(world, self.pace(world, HOP_SPEED))}
