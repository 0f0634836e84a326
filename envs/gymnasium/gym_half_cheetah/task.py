from fx2d_gym import Gain, Value, World
from fx2d_gym.envs.half_cheetah.task import ROOT, HalfCheetah


class GymHalfCheetah(HalfCheetah):
    """Gallop forward on two sprung legs, as in Gymnasium's HalfCheetah-v5.

    It is [HalfCheetah](half_cheetah.md) with soft contacts and limits, and it [follows the original's Euler
    steps](../originals.md#euler-steps).
    """

    substeps = 5
    fine_substeps = None
    max_episode_steps = 1000
    solved = 4800.0
    gains: dict[str, Gain] = {}
    lead = 0.005
    """Positions are observed and rewarded this many seconds ahead, as the original's steps of 10 ms leave them."""

    def root_ahead(self, world: World) -> Value:
        return super().root_ahead(world) + self.lead * world.body("torso").point_velocity(ROOT)[0]

    def observe(self, world: World) -> dict[str, Value]:
        seen = super().observe(world)
        rates = {"height": seen["velocity"][1], "pitch": seen["pitch_rate"], "angles": seen["speeds"]}
        return seen | {name: seen[name] + self.lead * rate for name, rate in rates.items()}
