"""Training agents and tuning classical controllers, under one set of rules."""

from fx2d_gym.training.run import Run
from fx2d_gym.training.single import train, tune

__all__ = ["Run", "train", "tune"]
