ppo: {steps: 1500000, gamma: 0.93}
sb3-ppo: {steps: 1500000, gamma: 0.96, n_envs: 128, log_std_init: -1.5}
velocity: {sb3-ppo: {steps: 3000000, gamma: 0.92, gae_lambda: 0.95, n_steps: 50, batch_size: 800, n_epochs: 4}}
# With position targets, PPO stops short of the goal and scores -4.4 to -5.
position: {algo: sac, sac: {steps: 400000, gamma: 0.95}, sb3-sac: {steps: 700000, gamma: 0.95}}
