# Falling slowly is as good as balancing, unless the agent looks seconds ahead.
ppo: {steps: 3.5e8, gamma: 0.9993, gae_lambda: 0.985, n_steps: 64, n_envs: 128, batch_size: 512, log_std_init: -0.7,
      layers: [32, 32, 32], critic_layers: [64, 64, 64], population: 1, ent_coef: 0}
