ppo: {steps: 1500000, gamma: 0.96, n_envs: 128, log_std_init: -1.5}
velocity: {ppo: &longer {steps: 3000000, gamma: 0.92, gae_lambda: 0.95, n_steps: 50, batch_size: 800, n_epochs: 4}}
# Unreliable: runs score from -4.4 to -5.0. The stored agent is the best of them.
position: {ppo: {<<: *longer, log_std_init: -1.8}}
