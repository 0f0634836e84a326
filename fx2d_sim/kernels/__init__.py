"""The solver, written once over lanes. `step` lists its stages."""
