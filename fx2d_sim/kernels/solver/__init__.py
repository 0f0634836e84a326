"""The constraint solver and the integrator. `step.py` lists the stages in order."""
