ppo: {steps: 3000000, gamma: 0.99, layers: [64, 64], n_steps: 64, batch_size: 512, n_epochs: 6, learning_rate: 0.002,
      optimizer: adam}
