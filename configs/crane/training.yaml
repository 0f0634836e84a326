sb3-ppo: {steps: 900000, gamma: 0.97, gae_lambda: 0.95, n_envs: 64, n_steps: 100, batch_size: 800, n_epochs: 4,
      layers: [32, 32], activation: tanh, log_std_init: -1}
