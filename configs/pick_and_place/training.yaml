# Starts with the object in hand teach lifting, and short episodes leave most of the budget for the grasp.
training_options: {held: 0.25, max_episode_steps: 30}
ppo: {steps: 1000000, gae_lambda: 0.85}
cma: {steps: 2000000}
