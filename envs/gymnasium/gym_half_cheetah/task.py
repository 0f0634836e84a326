from fx2d_gym import Gain
from fx2d_gym.envs.half_cheetah.task import HalfCheetah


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
    _spine = (0.0, 0.0)  # the torso's frame is there, since an Euler step depends on the coordinates
