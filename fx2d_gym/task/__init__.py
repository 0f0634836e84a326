"""What a task is, and how its hooks become programs for the VM."""
