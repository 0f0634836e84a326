"""Recording episodes as Minari datasets."""
