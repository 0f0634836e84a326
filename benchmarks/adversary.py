"""Policy search that is rewarded for energy that no motor paid for.

The gain is the greatest E - E₀ - W in an episode, where W is the motors' net work so far. It is given as a share of
the greatest E₀ + W, measured from the lowest potential energy that any episode reached. A mechanism with no motor is
pushed at its first body. The search is the cross-entropy method over saturating linear policies.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from math import tau
from pathlib import Path
from typing import Any

import numpy as np
from timing import Row

import fx2d_gym
from fx2d_gym.task.lookup import find_task
from fx2d_sim.kernels.constants import SWEEPS, UNCAPPED
from fx2d_sim.model.model import Model
from fx2d_sim.runtime.launch import Launch
from fx2d_sim.runtime.worlds import Worlds, open_device
from fx2d_sim.spec.parts import ControlMode
from fx2d_sim.trace.tape import Tape

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from random_scenes import SUBSTEPS, geared, linkage

CANDIDATES, ELITE, SECONDS, ALLOWED = 64, 8, 5.0, 0.01
MECHANISMS, GENERATIONS = 24, 6


class Mechanism:
    def __init__(self, model: Model, state: Any, dt: float, substeps: int) -> None:
        self.model, self.start, self.dt, self.lowest = model, state[: model.slots].copy(), dt, np.inf
        self.worlds = Worlds(model, CANDIDATES, self.start, open_device("cpu", model, CANDIDATES))
        tape = Tape(model.slots)
        tape.step(dt, substeps, SWEEPS)
        self.step = Launch(self.worlds, tape).run
        axes = [axis for joint in model.blueprint.joints for axis in joint.axes]
        self.free = [row for row, axis in enumerate(axes) if not axis.locked]
        self.motors = [row for row, axis in enumerate(axes) if axis.mode is ControlMode.EFFORT]
        self.wraps = [axes[row].wraps for row in self.motors]
        self.movers = model.shared_rows("movers").tolist()
        self.shape = len(self.motors) or 2, 3 * len(self.free) + 4
        joints = model.rows(self.start, "joints")
        joints["active"] *= joints["max_force"] >= UNCAPPED  # a capped spring has no simple energy

    def slots(self, section: str, rows: list[int], field: str) -> list[int]:
        return [self.model.slot(section, row, field) for row in rows]

    def read(self, section: str, rows: list[int], fields: str) -> Any:
        slots = [slot for field in fields.split() for slot in self.slots(section, rows, field)]
        return np.split(self.worlds.read(slots).astype(float), len(fields.split()), axis=1)

    def of_rotors(self, rows: list[int], field: str) -> Any:
        """Behind backlash, an armature and its motor move apart from their axis."""
        trains, values = self.model.drivetrain_rows, np.zeros((CANDIDATES, len(rows)))
        for column, row in enumerate(rows):
            if row in trains:
                values[:, column : column + 1] = self.read("drivetrains", [trains[row]], field)[0]
        return values

    def energies(self) -> tuple[Any, Any]:
        """Kinetic and potential."""
        m, inertia, vx, vy, spin, y, y_low, weight = self.read(
            "bodies", self.movers, "mass inertia vx vy spin y y_low gravity_scale"
        )
        armature, u, k, q, rest = self.read("axes", self.free, "armature speed stiffness position rest")
        u += self.of_rotors(self.free, "rotor_slip")
        k *= self.read("joints", [row // 3 for row in self.free], "active")[0]
        kinetic = np.sum(m * (vx**2 + vy**2) + inertia * spin**2, 1) + np.sum(armature * u**2, 1)
        height = np.sum(m * weight * (y + y_low), 1)
        return kinetic / 2, np.sum(k * (q - rest) ** 2, 1) / 2 - self.model.blueprint.gravity[1] * height

    def drive(self, action: Any) -> Any:
        """Take a step, and return the work done in it."""
        if not self.motors:
            first = self.movers[:1]
            x, y, mass = self.read("bodies", first, "x y mass")
            force = 20 * mass * action
            self.worlds.write(self.slots("bodies", first, "force_x") + self.slots("bodies", first, "force_y"), force)
            self.step()
            return np.sum(force * (np.hstack(self.read("bodies", first, "x y")) - np.hstack([x, y])), 1)
        cap, before, speed_before = self.read("axes", self.motors, "max_effort position speed")
        before += self.of_rotors(self.motors, "rotor_offset")
        self.worlds.write(self.slots("axes", self.motors, "target"), cap * action)
        self.step()
        effort, after, speed = self.read("axes", self.motors, "effort position speed")
        after += self.of_rotors(self.motors, "rotor_offset")
        turns = self.wraps * np.round(((speed + speed_before) * self.dt / 2 - (after - before)) / tau)
        return np.sum(effort * (after - before + tau * turns), 1)

    def gains(self, weights: Any) -> Any:
        self.worlds.write(slice(None), self.start)
        supplied = most = sum(self.energies())
        gain = np.zeros(CANDIDATES)
        for _ in range(round(SECONDS / self.dt)):
            q, u = self.read("axes", self.free, "position speed")
            root = self.read("bodies", self.movers[:1], "vx vy spin")
            seen = np.hstack([np.sin(q), np.cos(q), u / 3, *root, np.ones((CANDIDATES, 1))])
            supplied = supplied + self.drive(np.tanh(np.einsum("was,ws->wa", weights, seen)))
            kinetic, potential = self.energies()
            gain, most = np.maximum(gain, kinetic + potential - supplied), np.maximum(most, supplied)
            self.lowest = min(self.lowest, potential.min())
        return gain / (most - self.lowest)

    def search(self, generations: int) -> float:
        rng, mean, spread, best = np.random.default_rng(0), np.zeros(self.shape), np.ones(self.shape), 0.0
        for _ in range(generations):
            weights = mean + spread * rng.standard_normal((CANDIDATES, *self.shape))
            gains = self.gains(weights)
            elite, best = weights[np.argsort(-gains)[:ELITE]], np.max([best, *gains])
            mean, spread = elite.mean(0), elite.std(0) + 0.05
        return best


def task_mechanism(name: str) -> Mechanism:
    """Its motors give effort, even if the task has no such mode. Servos would only hold it still."""
    kind = find_task(name)
    if fx2d_gym.make(name).unwrapped.task.modes:
        kind = type(name, (kind,), {"control_modes": ("effort", *kind.control_modes), "control_mode": "effort"})
    env = fx2d_gym.make(kind).unwrapped
    env.reset(seed=0)
    model, state = env.batch.worlds.model, env.batch.worlds.read(slice(None))[0]
    if model.drivetrain_rows:  # a lagging effort changes within a step, so its work is summed by substep
        return Mechanism(model, state, env.task.dt / env.substeps, 1)
    return Mechanism(model, state, env.task.dt, env.substeps)


def random_mechanism(seed: int) -> Mechanism:
    """With no dissipation, and a motor on every hinge. From seed 15 on, it has gears and tendons."""
    world = (linkage if seed < 15 else geared)(seed, floating=seed % 3 == 1, solid=seed % 3 == 2)
    blueprint, joints = world.model.blueprint, []
    for joint in blueprint.joints:
        cap = 0.5 * min(blueprint.bodies[joint.b].mass, blueprint.bodies[max(joint.a, 0)].mass)
        motor = replace(joint.axes[2], mode=ControlMode.EFFORT, max_effort=cap)
        hinged = joint.axes[0].locked and joint.axes[1].locked
        joints.append(replace(joint, axes=(*joint.axes[:2], motor)) if hinged else joint)
    model = Model(replace(blueprint, joints=tuple(joints)))
    state = world.state.copy()
    model.rows(state, "axes")["max_effort"] = model.rows(model.initial, "axes")["max_effort"]
    return Mechanism(model, state, 0.05, round(0.05 / SUBSTEPS[seed % len(SUBSTEPS)]))


def adversary(tasks: list[str] | None = None) -> Iterator[Row]:
    mechanisms = {name: task_mechanism(name) for name in tasks or fx2d_gym.task_names("suite")}
    mechanisms |= {f"Random mechanism {seed}": random_mechanism(seed) for seed in range(0 if tasks else MECHANISMS)}
    found = []
    for name, mechanism in mechanisms.items():
        found.append(mechanism.search(GENERATIONS))
        yield {"Mechanism": name, "Energy gained": f"{found[-1]:.3%}"}
    yield {"Mechanism": "The most", "Energy gained": f"{np.max(found):.2%}"}
    assert np.max(found) < ALLOWED, "Some policy gains energy from the solver"
