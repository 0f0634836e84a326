"""A mechanism's independent coordinates, and Jacobians by differences across worlds."""
