ppo: {steps: 1300000, gamma: 0.97, gae_lambda: 0.95, n_envs: 64, n_steps: 120, batch_size: 960, n_epochs: 4,
      layers: [32, 32], activation: tanh, log_std_init: -1}
