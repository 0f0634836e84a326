"""Scene, Entity, joints, constraints and the mouse joint: views of one world."""

from fx2d_sim.scene import released, storage  # noqa: F401  They make every handle picklable.
