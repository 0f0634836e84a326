"""The rules are those of RealAIGym's simulation leaderboards, version 2 (DFKI Underactuated Robotics Lab)."""

import numpy as np

from fx2d_gym import Camera, Marker, Named, Task, Value, World

JOINTS = ("shoulder", "elbow")
TIP, GOAL_HEIGHT = (0.0, -0.3), 0.45
LONGEST_DELAY = 20
PUSH_INTERVAL = 1.25
TOP_SPEED = 40.0
COST_SCALES = np.array([20.0, 60.0, 20.0, 400.0])
"""The leaderboard's, for the time, the energy, and the integrals of the squared torque and speeds."""


class DoublePendulum(Task):
    """A double pendulum with one motor.

    Each episode may have troubles, which are those of the robustness leaderboard: errors in the masses and in the
    friction, noise on the speeds and on the torque, a slow or overeager motor, up to 40 ms of delay, and pushes. Each
    kind comes with the probability `troubles`. `troubles=0` gives the run of the performance leaderboard.

    Actions: The motor's torque.
    Observations:
        cos, sin: Of the shoulder and the elbow. Both angles are 0 when it hangs straight.
        speed: Of the same, in rad/s.
    Reward:
        up: For each second with the tip above 0.45 m, about 1 + 3 exp(7 (s - 0.6)). s is the leaderboard's score for
            the time, energy, torque and speed that have been spent below that height.
        near: For each second, up to 1, less the squares of the angles from upright and of the speeds.
    Start: Hanging at rest. With `troubles`, half of the episodes start near upright or anywhere, and moving.
    End: Fails when a joint turns at over 40 rad/s, as negative friction can make it.
    """

    dt = 0.002
    substeps = 1
    control_mode = "effort"
    control_modes = ("effort",)
    camera = Camera(width=1.6)
    troubles = 0.07

    def reset(self, world: World) -> None:
        world.vars.spent = np.zeros(len(COST_SCALES))
        if not self.troubles:
            return
        drawn = world.uniform(-1, 1, 15) * (world.uniform(size=15) < self.troubles)
        for body, (mass, moment, inertia) in zip(
            map(world.body, ("upper", "lower")), drawn[:6].reshape(2, 3) / 4, strict=True
        ):
            # The leaderboard changes the mass, its first moment and its second moment about the joint, each alone.
            first, second = body.mass * body.center_of_mass[1], body.inertia + body.mass * body.center_of_mass[1] ** 2
            mass, first, second = body.mass * (1 + mass), first * (1 + moment), second * (1 + inertia)
            body.mass, body.inertia = mass, np.maximum(second - first**2 / mass, 0.001)
            body.center_of_mass = np.stack([0.0 * mass, first / mass])
        aloft, spread, joints = world.uniform() < 0.5, world.uniform() ** 2, world.joints(*JOINTS)
        joints.position = aloft * world.normal((np.pi, 0.0), 2 * spread, 2)
        joints.speed = aloft * world.normal(0.0, 4 * spread, 2)
        own = world.vars
        own.spent += aloft * 0.13  # as after a good swing
        own.damping, own.friction = 0.1 * drawn[6:8], 0.2 * drawn[8:10]
        own.speed_noise, own.torque_noise, own.response = (
            0.5 * abs(drawn[10]),
            1.1 * abs(drawn[11]),
            1 + 0.9 * drawn[12],
        )
        own.delay, own.pushed = np.round(LONGEST_DELAY * abs(drawn[13])), drawn[14] != 0
        own.waiting, own.torque, own.push = np.zeros(LONGEST_DELAY), 0.0, np.array([0.0, 1.0])

    def act(self, world: World, command: Named) -> None:
        if not self.troubles:
            return super().act(world, command)
        own = world.vars
        commands = np.hstack([command.vector, own.waiting])
        late, own.waiting = commands @ (np.arange(LONGEST_DELAY + 1) == own.delay), commands[:-1]
        wanted = own.torque + own.response * (late - own.torque) + world.normal(std=own.torque_noise)
        world.motors.target = own.torque = np.clip(wanted, -world.motors.max_effort[0], world.motors.max_effort[0])

    def before_step(self, world: World) -> None:
        """The friction may be negative, which no joint's own can be."""
        if not self.troubles:
            return
        own, speed, phase = world.vars, world.joints(*JOINTS).speed, world.time % PUSH_INTERVAL
        size, width, skipped = world.uniform((-5.0, 0.05, 0.0), (5.0, 0.1, 2.0))
        own.push = np.where(phase < self.dt, np.stack([size * own.pushed * (skipped < 1), width]), own.push)
        push = own.push[0] * np.exp(-0.5 * ((phase - PUSH_INTERVAL + 0.3) / own.push[1]) ** 2)
        friction = (own.damping * speed + own.friction * np.arctan(30 * speed)) * ~self.terminated(world)
        torques = push * np.isin(JOINTS, list(self.modes)) - friction
        world.body("upper").push(torque=torques[0] - torques[1])
        world.body("lower").push(torque=torques[1])

    def observe(self, world: World) -> dict[str, Value]:
        joints = world.joints(*JOINTS)
        noise = world.normal(std=world.vars.speed_noise, size=2) if self.troubles else 0.0
        return {"cos": np.cos(joints.position), "sin": np.sin(joints.position), "speed": joints.speed + noise}

    def after_step(self, world: World) -> None:
        world.vars.spent += self.dt * self.penalties(world) * ~self.up(world)

    def up(self, world: World) -> Value:
        return world.body("lower").point(TIP)[1] > GOAL_HEIGHT

    def penalties(self, world: World) -> Value:
        torque, speeds = world.motors.effort[0], world.joints(*JOINTS).speed
        return np.hstack([1.0, abs(torque * world.motors.speed[0]), torque**2, np.sum(speeds**2)]) / COST_SCALES

    def privileged(self, world: World) -> dict[str, Value]:
        own, bodies = world.vars, [world.body(name) for name in ("upper", "lower")]
        known = {"spent": np.tanh(np.pi * own.spent)}
        if self.troubles:
            masses = [(body.mass, body.inertia, body.center_of_mass[1]) for body in bodies]
            pushes = own.push[0], own.pushed * (world.time % PUSH_INTERVAL)
            known["troubles"] = np.hstack([*masses, own.damping, own.friction, own.response, own.delay, *pushes])
        return known

    def reward(self, world: World) -> dict[str, Value]:
        """The costs are a factor on what being up pays. As a term of their own, they would make hanging still best."""
        joints, score = world.joints(*JOINTS), 1 - np.mean(np.tanh(np.pi * world.vars.spent))
        errors = np.arctan2(np.sin(joints.position), np.cos(joints.position) * (-1, 1))
        return {
            "up": self.dt
            * self.up(world)
            * (1 + 3 * np.exp(7 * np.minimum(score - 0.6, 0.15)) - np.sum(self.penalties(world))),
            "near": self.dt * (1 - errors**2 @ (1 / 15, 1 / 60) - np.sum(joints.speed**2) / 500),
        }

    def terminated(self, world: World) -> Value:
        return np.any(abs(world.joints(*JOINTS).speed) > TOP_SPEED)

    def markers(self, world: World) -> list[Marker]:
        return [Marker((0.0, GOAL_HEIGHT), size=(0.8, 0.006))]


class RealAIAcrobot(DoublePendulum):
    """Swing a small double pendulum up and hold it there, with a motor at the elbow, as in RealAIGym's acrobot."""

    max_episode_steps = 5000
    solved = None
    motors = ("elbow",)


class RealAIPendubot(DoublePendulum):
    """Swing a small double pendulum up and hold it there, with a motor at the shoulder, as in RealAIGym's pendubot."""

    max_episode_steps = 5000
    solved = None
    motors = ("shoulder",)
