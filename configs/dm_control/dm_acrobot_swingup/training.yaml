ppo: {steps: 10000000}
