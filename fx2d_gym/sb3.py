"""Many worlds as one Stable-Baselines3 `VecEnv`. Importing this imports torch."""

from fx2d_gym.api.sb3 import VecEnv, make_vec_env

__all__ = ["VecEnv", "make_vec_env"]
