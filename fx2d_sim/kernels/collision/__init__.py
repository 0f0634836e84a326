"""Collision detection: broad phase, narrow phase, contact manifolds and queries."""
