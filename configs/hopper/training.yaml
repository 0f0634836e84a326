sb3-ppo: {steps: 3500000, gamma: 0.993, gae_lambda: 0.95, n_envs: 128, n_steps: 64}
ars: {steps: 4000000, ignored_terms: [survive]}
cma: {steps: 12000000, population: 64, episodes: 2, spread: 0.1, ignored_terms: [survive]}
effort:
  ppo: {steps: 3000000, gae_lambda: 0.98, log_std_init: -0.3, learning_rate: 0.003}
position: {sb3-ppo: {steps: 5000000, log_std_init: -0.5}}
velocity:
  ppo: {steps: 5000000, activation: tanh, log_std_init: -0.3, learning_rate: 0.002}
  sb3-ppo: {steps: 5000000, log_std_init: -0.5}
