sb3-ppo: {steps: 1800000, gamma: 0.975, n_envs: 128, log_std_init: -1}
velocity: {sb3-ppo: {steps: 4000000, gamma: 0.99, gae_lambda: 0.95, n_steps: 64, log_std_init: -0.7}}
