import numpy as np

from fx2d_gym import Camera, Gain, Marker, Memory, Named, Value, World, closeness
from fx2d_gym.control import pid
from fx2d_gym.envs.set_points import SetPointTask


class BallBeam(SetPointTask):
    """Tilt a beam to roll a ball to set-points, without dropping it.

    The beam is 1.2 m long and turns about its middle, so the weight of the 0.2 kg ball tips it. The ball can slip,
    and can be thrown off. The set-point jumps every `hold_steps` steps.

    Actions: The motor at the pivot.
    Observations:
        angle, speed: Of the beam, in rad and rad/s.
        position, velocity: Of the ball along the beam, in m and m/s.
        target: The set-point of that position, in m.
        error: The set-point less the position.
    Reward:
        near: Up to 0.4, halved at an error of 0.25 m.
        precise: Up to 0.6, halved at an error of 0.025 m.
        effort: Down to -0.05, with the square of the torque.
    Start: At rest with the beam level. The ball and each set-point lie within 0.35 m of the pivot.
    End: Fails when the ball passes an end of the beam.
    """

    dt = 0.04
    substeps = 3
    max_episode_steps = 300
    solved = 210.0
    units = {"ball": "m"}
    control_mode = "effort"
    pushed = "ball"
    camera = Camera(width=1.5)
    span = 0.35
    hold_steps = 75

    def reset(self, world: World) -> None:
        world.body("ball").x = self.draw(world)
        super().reset(world)

    def along(self, world: World) -> Value:
        return world.body("beam").local(world.body("ball").position)[0]

    def observe(self, world: World) -> dict[str, Value]:
        pivot, beam, ball = world.joint("pivot"), world.body("beam"), world.body("ball")
        position, height = beam.local(ball.position)
        return {
            "angle": pivot.position,
            "speed": pivot.speed,
            "position": position,
            "velocity": beam.cos * ball.vx + beam.sin * ball.vy + height * pivot.speed,
            "target": world.vars.target,
            "error": world.vars.target - position,
        }

    def reward(self, world: World) -> dict[str, Value]:
        error = world.vars.scored - self.along(world)
        return {
            "near": 0.4 * closeness(error, 0.25),
            "precise": 0.6 * closeness(error, 0.025),
            "effort": -0.05 * world.joint("pivot").effort_share ** 2,
        }

    def terminated(self, world: World) -> Value:
        return abs(self.along(world)) > 0.6

    def tracking(self, world: World) -> dict[str, tuple[Value, Value]]:
        return {"ball": (world.vars.scored, self.along(world))}

    def markers(self, world: World) -> list[Marker]:
        return [Marker(world.body("beam").point((world.vars.target, -0.04)), radius=0.016)]

    gains = {
        "ball_p": Gain(1.5, 0.1, 30.0),
        "ball_i": Gain(0.01, 0.001, 10.0),
        "ball_d": Gain(0.7, 0.05, 10.0),
        "tilt": Gain(0.35, 0.05, 2.0),
        "beam_p": Gain(25.0, 2.0, 300.0),
        "beam_d": Gain(3.0, 0.2, 20.0),
        "weight": Gain(1.96, 0.0, 4.0),
    }

    def control(self, seen: Named, gains: Named, memory: Memory) -> Value:
        """A cascade: a PID on the ball asks for a tilt, and a PD holds it, with the ball's weight fed forward."""
        ball = gains.ball_p, gains.ball_i, gains.ball_d
        tilt = -pid(memory, "ball", self.dt, seen.error, *ball, rate=-seen.velocity, limit=gains.tilt)
        hold = pid(memory, "beam", self.dt, tilt - seen.angle, gains.beam_p, d=gains.beam_d, rate=-seen.speed)
        return hold + gains.weight * seen.position * np.cos(seen.angle)
