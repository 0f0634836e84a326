"""The standard tasks beside their originals."""
