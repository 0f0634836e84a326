"""From what a logger wrote to clean signals in SI units."""
