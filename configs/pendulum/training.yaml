sb3-ppo: {steps: 600000, n_envs: 128, gamma: 0.96}
sb3-sac: {steps: 100000}
cma: {episodes: 32}
