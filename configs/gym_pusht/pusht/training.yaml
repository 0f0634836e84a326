# An action is a point on the table, so its noise must be small: this is 28 pixels.
training_options: {shaped: true}
ppo: {steps: 2.0e+7, layers: [64, 64, 64], batch_size: 512, gamma: 0.97, gae_lambda: 0.85, log_std_init: -2.2, ent_coef: 0,
      episode_steps: 100, population: 1, promising_restarts: 0, lucky_restarts: 0}
