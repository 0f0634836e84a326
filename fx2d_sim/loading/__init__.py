"""A file to a scene that can be trusted: an imported model is first run beside MuJoCo."""
