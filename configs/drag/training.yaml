ppo: {steps: 1200000}
sb3-ppo: {steps: 1200000, gamma: 0.97}
cma: {steps: 12000000}
