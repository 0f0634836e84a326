"""Watching and touching a task or a scene: `animate`, the window and the notebook widget."""
