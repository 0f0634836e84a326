ppo: {steps: 6e6}
