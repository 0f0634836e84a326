ppo: {steps: 1.2e7}
