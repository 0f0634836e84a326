import numpy as np

from fx2d_gym import Camera, Marker, Value, World
from fx2d_gym.envs.dm_control.suite import TARGET_COLOR, DMTask

JOINTS = ("proximal", "distal", "hinge")
TIP = 0.13
"""From the spinner's axle to its marked end."""
PADS, PAD_RADIUS = ((0.17, 0.01), (0.17, -0.01)), 0.025
SPIN_SPEED = 15.0
REDRAWS = 5
"""One draw in twenty overlaps the spinner, which leaves under one start in a million that does."""


class Finger(DMTask):
    """A finger of two links, beside a body on an axle.

    Actions: The motors of the finger's two joints.
    End: Never terminates.
    """

    dt = 0.02
    substeps = 4
    lead = 0.005
    camera = Camera(width=1.1, center=(-0.05, 0.4))

    def reset(self, world: World) -> None:
        joints, reach = world.joints(*JOINTS), np.hstack([world.motors.upper, np.pi])
        first, *others = reach * world.uniform(-1, 1, (1 + REDRAWS, 3))
        joints.position = first
        for draw in others:
            joints.position = np.where(self.overlap(world, "distal", "spinner"), draw, joints.position)

    def tip(self, world: World, lead: float) -> Value:
        angle = world.joint("hinge").position + lead * world.joint("hinge").speed
        return TIP * np.stack([-np.sin(angle), np.cos(angle)])

    def observe(self, world: World) -> dict[str, Value]:
        return {
            "position": np.hstack([world.motors.position + self.lead * world.motors.speed, self.tip(world, self.lead)]),
            "velocity": world.joints(*JOINTS).speed,
            "touch": np.log(1 + np.stack([world.body("distal").touch(pad, radius=PAD_RADIUS) for pad in PADS])),
        }


class DMFingerSpin(Finger):
    """Keep a body spinning by flicking it with a finger, as in dm_control's finger-spin.

    Observations:
        position: Of the finger's joints in rad, then the x and y of the spinner's tip in m from its axle.
        velocity: Of the finger's joints and the spinner, in rad/s.
        touch: log(1 + force in N) on the top and the bottom of the fingertip.
    Reward:
        spin: 1 while the spinner turns clockwise at 15 rad/s or more.
    Start: At rest, in any pose in which the finger does not touch the spinner.
    """

    def reset(self, world: World) -> None:
        super().reset(world)
        world.joint("hinge").damping, world.joint("hinge").armature = 0.03, 0.00015

    def reward(self, world: World) -> dict[str, Value]:
        return {"spin": world.joint("hinge").speed <= -SPIN_SPEED}


class DMFingerTurnHard(Finger):
    """Turn a body with a finger until its tip is on a small target, as in dm_control's finger-turn_hard.

    Observations:
        position: Of the finger's joints in rad, then the x and y of the spinner's tip in m from its axle.
        velocity: Of the finger's joints and the spinner, in rad/s.
        touch: log(1 + force in N) on the top and the bottom of the fingertip.
        target_position: In m from the axle.
        dist_to_target: From the tip to the target's edge, in m. It is negative inside.
    Reward:
        on_target: 1 while the tip is within 3 cm of the target's centre.
    Start: At rest, in any pose in which the finger does not touch the spinner. The target is anywhere on the tip's
        circle.
    """

    target_radius = 0.03

    def reset(self, world: World) -> None:
        super().reset(world)
        bearing = world.uniform(-np.pi, np.pi)
        world.vars.target = TIP * np.stack([np.cos(bearing), np.sin(bearing)])

    def distance(self, world: World, lead: float) -> Value:
        return np.linalg.norm(world.vars.target - self.tip(world, lead)) - self.target_radius

    def observe(self, world: World) -> dict[str, Value]:
        target = {"target_position": world.vars.target, "dist_to_target": self.distance(world, self.lead)}
        return super().observe(world) | target

    def reward(self, world: World) -> dict[str, Value]:
        return {"on_target": self.distance(world, 0.0) <= 0}

    def markers(self, world: World) -> list[Marker]:
        return [Marker(world.body("spinner").position + world.vars.target, self.target_radius, color=TARGET_COLOR)]
