"""Watching and touching: frames, pixel observations, animations, the window and the notebook widget."""
