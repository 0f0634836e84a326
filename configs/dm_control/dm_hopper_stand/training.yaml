ppo: {steps: 1.8e7}
