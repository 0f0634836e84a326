"""The virtual machine (VM) that runs a recorded program over a block of worlds, so that no task needs compiling."""
