"""A small machine that replays a recorded program over a block of worlds, so that no task needs compiling."""
