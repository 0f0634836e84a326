sb3-ppo: {steps: 1500000, gamma: 0.96, n_envs: 128, log_std_init: -1.5}
velocity: {sb3-ppo: {steps: 3000000, gamma: 0.92, gae_lambda: 0.95, n_steps: 50, batch_size: 800, n_epochs: 4}}
effort:
  ppo: {steps: 2400000, n_envs: 128, batch_size: 512, log_std_init: -1}
position:
  ppo: {steps: 1600000, gamma: 0.97, log_std_init: -1.5, critic_layers: [64, 64]}
  sb3-sac: {steps: 700000, gamma: 0.95}
