"""Long jobs: output folders that survive a kill, and running many jobs here or on a Ray cluster."""
