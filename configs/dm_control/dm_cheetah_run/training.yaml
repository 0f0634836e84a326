# At this small budget, a gait that is learned without these keeps about half of its return in the original.
training_options:
  push: [0, 1.5]
  friction: [0.7, 1.2]
  mass: [0.9, 1.1]
  motor_strength: [0.9, 1.05]
  observation_noise: {position: 0.03, velocity: 0.2}
ppo: {steps: 7000000, gamma: 0.99, log_std_init: -0.2, n_envs: 128, batch_size: 512, n_epochs: 2, learning_rate: 0.003}
