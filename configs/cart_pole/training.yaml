ppo: {steps: 1000000, gamma: 0.98}
# Enough episodes to notice gains that crash one time in fifty.
cma: {steps: 12000000, episodes: 32}
