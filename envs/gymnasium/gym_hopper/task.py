from fx2d_gym import Gain
from fx2d_gym.envs.hopper.task import Hopper


class GymHopper(Hopper):
    """Hop forward on one leg without falling, as in Gymnasium's Hopper-v5.

    It is [Hopper](hopper.md) with the original's soft contacts and limits, and with limbs that collide.
    """

    substeps = 2
    max_episode_steps = 1000
    solved = 3800.0
    gains: dict[str, Gain] = {}
