"""Controllers that run inside a compiled rollout, what each was made for, and how one is found and checked."""

from fx2d_gym.policies.network import Network, load_policy
from fx2d_gym.policies.sb3_import import from_sb3, load_sb3

__all__ = ["Network", "from_sb3", "load_policy", "load_sb3"]
