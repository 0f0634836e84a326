"""Many tasks, settings and seeds, with one report."""
