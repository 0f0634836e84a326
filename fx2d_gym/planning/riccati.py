"""The backward pass of iLQR: the best affine feedback for a quadratic model, with bounded actions.

    Q(δ) = -g δ + |R δ|² / 2 + Σ damping δ² / 2 + V(f δ),        V(δx) = min Q(δx, δu)  over  -1 ≤ u + δu ≤ 1

Actions that the bounds hold get no feedback. Source: Tassa, Mansard and Todorov, "Control-limited differential dynamic
programming" (2014).
"""

from functools import cache
from typing import Any

import numba
import numpy as np

from fx2d_gym.derivatives.jacobians import Array
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.runtime.cache import compiled

SWEEPS = 12
"""Of projected Gauss-Seidel, which has only to find the actions that are held."""


def feedback(f: Array, g: Array, roots: Array, damping: Array, actions: Array, lengths: Any) -> tuple[Array, Array]:
    """k and K of δu = k + K δx, each [path, step, ...]. `damping` is [path, x and action]."""
    count, steps, size, moves = f.shape
    law = np.zeros((count, steps, moves - size, size + 1))
    scratch = np.zeros((moves, moves + 1)), np.zeros((size, moves + 1)), np.zeros((size, size + 1)), np.zeros(moves)
    arrays = (
        *(np.ascontiguousarray(each, float) for each in (f, g, roots, damping, actions)),
        np.array(lengths, np.int64),
    )
    _entry(tuple(map(numba.typeof, arguments := (*arrays, law, *scratch))))(*arguments)
    law = np.nan_to_num(law, copy=False).clip(-1e6, 1e6)
    return law[..., size], law[..., :size]


@cache
def _entry(signature: Any) -> Any:
    return compiled(_backward, signature, "riccati")


@kernel
def _add(to: Any, i: int, factor: float, source: Any, j: int, count: int) -> None:
    """Row i of `to` gains a multiple of row j of `source`."""
    if factor != 0.0:
        for column in range(count):
            to[i, np.uint64(column)] += factor * source[j, np.uint64(column)]


@stage
def _expand(f: Any, g: Any, roots: Any, damping: Any, v: Any, w: Any, q: Any) -> None:
    """Q from V. The last column of each is its gradient."""
    size, moves = f.shape
    for i in range(size):
        for j in range(moves):
            w[i, j] = 0.0
        w[i, moves] = v[i, size]
        for j in range(size):
            _add(w, i, v[i, j], f, j, moves)
    for i in range(moves):
        for j in range(moves):
            q[i, j] = 0.0
        q[i, i], q[i, moves] = damping[i], -g[i]
        for j in range(size):
            _add(q, i, f[j, i], w, j, moves + 1)
        for j in range(len(roots)):
            _add(q, i, roots[j, i], roots, j, moves)


@stage
def _minimise(q: Any, action: Any, step: Any, law: Any, v: Any) -> None:
    """Gauss-Jordan elimination of the free actions leaves the law in their rows, and V in the others."""
    size, moves = len(v), len(q)
    for i in range(size, moves):
        step[i] = 0.0
    for _ in range(SWEEPS if moves > size + 1 else 1):
        for i in range(size, moves):
            slope = q[i, moves]
            for j in range(size, moves):
                slope += q[i, j] * step[j]
            step[i] = min(max(step[i] - slope / q[i, i], -1.0 - action[i - size]), 1.0 - action[i - size])
    for i in range(size, moves):
        if step[i] <= -1.0 - action[i - size] or step[i] >= 1.0 - action[i - size]:
            for j in range(moves):
                q[j, moves] += q[j, i] * step[i]
                q[i, j] = q[j, i] = 0.0
            q[i, i], q[i, moves] = 1.0, -step[i]
    for i in range(size, moves):
        for j in range(moves):
            if j != i:
                _add(q, j, -q[j, i] / q[i, i], q, i, moves + 1)
    for j in range(size + 1):
        column = j if j < size else moves
        for i in range(size, moves):
            law[i - size, j] = -q[i, column] / q[i, i]
        for i in range(size):
            v[i, j] = (q[i, j] + q[j, i]) / 2 if j < size else q[i, moves]


def _backward(
    f: Any, g: Any, roots: Any, damping: Any, actions: Any, lengths: Any, law: Any, q: Any, w: Any, v: Any, step: Any
) -> None:
    for path in range(len(f)):
        for i in range(len(v)):
            for j in range(len(v) + 1):
                v[i, j] = 0.0
        for t in range(lengths[path] - 1, -1, -1):
            _expand(f[path, t], g[path, t], roots[path, t], damping[path], v, w, q)
            _minimise(q, actions[path, t], step, law[path, t], v)
