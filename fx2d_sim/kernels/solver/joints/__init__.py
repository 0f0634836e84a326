"""Joints' rows, their force laws and drivetrains, and the factorisation that solves them."""
