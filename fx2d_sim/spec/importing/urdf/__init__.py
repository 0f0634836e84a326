"""URDF to a `Mechanism`."""
