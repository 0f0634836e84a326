from fx2d_gym import Gain
from fx2d_gym.envs.walker2d.task import Walker2d


class GymWalker2d(Walker2d):
    """Run forward on two legs without falling, as in Gymnasium's Walker2d-v5.

    It is [Walker2d](walker2d.md) with the original's soft contacts and limits.
    """

    substeps = 3
    max_episode_steps = 1000
    solved = None
    gains: dict[str, Gain] = {}
