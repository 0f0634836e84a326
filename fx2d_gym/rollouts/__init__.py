"""Whole episodes inside the compiled loop, their results and their animations."""
