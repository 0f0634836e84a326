sb3-ppo: {steps: 800000, gamma: 0.96, gae_lambda: 0.95, n_envs: 96, n_steps: 75, batch_size: 900, n_epochs: 4,
      layers: [32, 32], activation: tanh, log_std_init: -1}
