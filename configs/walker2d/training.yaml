ppo: {steps: 2000000, gamma: 0.99, gae_lambda: 0.95, n_envs: 128, n_steps: 64}
ars: {steps: 3000000, directions: 32, elite: 8, ignored_terms: [survive]}
cma: {steps: 2000000, population: 48, episodes: 1, spread: 0.1, ignored_terms: [survive]}
