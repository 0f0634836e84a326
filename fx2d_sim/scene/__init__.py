"""Scene, Entity, joints, constraints and the mouse joint: views of one world."""
