"""The task that follows gym-pusht."""
