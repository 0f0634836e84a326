# Short episodes give more practice at getting up, and a longer step explores further.
training_options: {max_episode_steps: 150}
ppo: {steps: 10000000, layers: [64, 64], n_envs: 256, batch_size: 1024, learning_rate: 0.002, log_std_init: 0,
      ent_coef: 0.005, gamma: 0.98}
effort:
  training_options: {dt: 0.04, substeps: 8}
