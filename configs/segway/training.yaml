ppo: {steps: 1800000, gamma: 0.975, n_envs: 128, log_std_init: -1}
velocity: {ppo: {steps: 4000000}}
