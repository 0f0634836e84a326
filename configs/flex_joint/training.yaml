sb3-ppo: {steps: 1500000, gamma: 0.97, gae_lambda: 0.95, n_envs: 128, n_steps: 64, layers: [32, 32], activation: tanh, log_std_init: -1}
