"""An environment's pictures: render modes and pixel observations."""
