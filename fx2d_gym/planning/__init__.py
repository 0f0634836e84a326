"""Planning on the simulator itself: iLQR and sampling, for whole episodes and as model-predictive control."""
