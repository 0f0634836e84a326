sb3-ppo: {steps: 700000, gamma: 0.98}
cma: {steps: 1500000, population: 16, episodes: 16}
