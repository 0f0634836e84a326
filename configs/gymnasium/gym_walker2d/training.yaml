ppo: {steps: 8e6}
