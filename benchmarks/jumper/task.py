import numpy as np

from fx2d_gym import Camera, Task, Value, World

FOOT_RADIUS = 0.02


class Jumper(Task):
    """Jump from a crouch on a vertical rail. The return is how far the body rises above standing height, in m."""

    dt = 0.02
    substeps = 10
    max_episode_steps = 50
    control_mode = "effort"
    camera = Camera(width=2.6, center=(0.0, 0.9))

    def reset(self, world: World) -> None:
        world.joint("hip").position, world.joint("knee").position = 1.2, -2.4
        shin = world.body("shin")
        # The foot starts on the ground, however long the legs are.
        world.joint("rail").position += FOOT_RADIUS - shin.point(shin.site("foot"))[1]
        world.vars.top = world.vars.gain = 0.0

    def after_step(self, world: World) -> None:
        top = np.maximum(world.body("body").y, world.vars.top)
        world.vars.gain, world.vars.top = top - world.vars.top, top

    def reward(self, world: World) -> dict[str, Value]:
        standing = FOOT_RADIUS - world.body("thigh").site("knee")[1] - world.body("shin").site("foot")[1]
        return {"height": world.vars.gain - (world.steps == 1) * standing}
