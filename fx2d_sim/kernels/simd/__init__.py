"""Lanes, records and compiling: the only code that touches numba's internals."""
