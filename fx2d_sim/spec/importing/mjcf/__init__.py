"""MJCF to a `Mechanism`."""
