"""From a spec's parts to the tables that the kernels read."""
