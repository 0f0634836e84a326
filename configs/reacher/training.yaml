ppo: {steps: 1500000, gamma: 0.94, n_envs: 128, log_std_init: -1.5}
position: {ppo: {steps: 2500000, log_std_init: -1.8}}
