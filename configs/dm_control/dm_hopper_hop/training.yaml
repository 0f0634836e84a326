# The hint leads the agent up from the ground.
algo: sac
training_options: {max_episode_steps: 120, hint: 0.2, stand_height: 0.65}
sac: {steps: 600000, gamma: 0.96, look_ahead: 3, gradient_steps: 4}
effort:
  training_options: {dt: 0.04, substeps: 8}
