# The price on force makes the hole a thing to avoid, unless the noise is gentle and some episodes start inside it.
training_options: {engaged: 0.25}
ppo: {steps: 1800000, log_std_init: -1.5}
cma: {steps: 3000000}
