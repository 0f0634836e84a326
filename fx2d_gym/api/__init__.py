"""The environments: Env, VectorEnv and the Stable-Baselines3 adapter, their states, and Gymnasium's registry."""
