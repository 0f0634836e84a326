"""Moving the bodies through time: integration, refinement, sleep and resets."""
