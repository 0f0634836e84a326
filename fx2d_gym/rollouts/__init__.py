"""Whole episodes inside the compiled loop."""
