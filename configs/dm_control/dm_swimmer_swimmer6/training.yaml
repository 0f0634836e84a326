ppo: {steps: 1e7}
