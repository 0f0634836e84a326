import numpy as np

from fx2d_gym import Task, Value, World


class SetPointTask(Task):
    """A set-point within `span` of 0 that jumps every `hold_steps` steps.

    Observe `world.vars.target`, and score against `world.vars.scored`: the set-point that the step's action saw.
    """

    span: Value
    hold_steps = 100

    def draw(self, world: World) -> Value:
        return world.uniform(-self.span, self.span)

    def reset(self, world: World) -> None:
        world.vars.target = world.vars.scored = self.draw(world)

    def after_step(self, world: World) -> None:
        world.vars.scored = world.vars.target
        world.vars.target = np.where(world.steps % self.hold_steps == 0, self.draw(world), world.vars.target)

    def privileged(self, world: World) -> dict[str, Value]:
        """Without it the critic takes rest for a sign that a jump is due, and the agent learns never to settle."""
        return {"held": world.steps % self.hold_steps}
