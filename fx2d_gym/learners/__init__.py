"""PPO, SAC, ARS and CMA-ES, and the network under them."""
