ppo: {steps: 1.5e7}
