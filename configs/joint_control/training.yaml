sb3-ppo: {steps: 800000, gamma: 0.95}
robustness: {push: [0, 0.5, 1, 2, 4]}
