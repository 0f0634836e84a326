"""Rigid-body motion from Lagrange's equations, in float64 and with no part of the engine."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.integrate import solve_ivp


@dataclass
class Mechanism:
    """`parts(*q)` lists (mass or inertia, x or y or angle) for each way that a body moves.

    `potential(*q)` is the energy of gravity and springs, and `drag(q, speeds)` the damping force on each coordinate.
    `drive` says how much of each motor's effort each coordinate gets.
    """

    parts: Callable
    potential: Callable
    drag: Callable
    drive: list

    def acceleration(self, q, speeds, efforts):
        masses = np.array([mass for mass, _ in self.parts(*q)])

        def jacobian(q):
            return slopes(lambda *q: [place for _, place in self.parts(*q)], q)

        here = jacobian(q)
        curving = (jacobian(q + 1e-6 * speeds) - jacobian(q - 1e-6 * speeds)) @ speeds / 2e-6
        force = np.array(self.drive) @ efforts - slopes(self.potential, q) - self.drag(q, speeds)
        return np.linalg.solve(here.T * masses @ here, force - here.T @ (masses * curving))

    def follow(self, state, efforts, dt):
        """The coordinates after each step, from `state`: the coordinates and then their speeds."""

        def rates(_, state, effort):
            q, speeds = np.split(state, 2)
            return np.concatenate([speeds, self.acceleration(q, speeds, effort)])

        path = []
        for effort in efforts:
            state = solve_ivp(rates, (0, dt), state, args=(effort,), rtol=1e-6, atol=1e-8, first_step=dt).y[:, -1]
            path.append(state[: len(state) // 2])
        return np.array(path)


def slopes(function, q):
    """Exact first derivatives, by the complex step."""
    return np.array([np.imag(function(*(q + 1e-20j * nudge))) for nudge in np.eye(len(q))]).T * 1e20
