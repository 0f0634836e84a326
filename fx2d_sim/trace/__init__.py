"""Run NumPy code once on symbolic values, and turn what it did into a program for the VM."""
