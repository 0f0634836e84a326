ppo: {steps: 4.5e7}
