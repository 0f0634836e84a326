"""Building blocks for `Task.control`: plain NumPy on scalars or vectors, traced or real.

A block with state keeps it in `memory` under `name`. On real arrays, a dict will do for `memory`.
"""

from typing import Any

import numpy as np

from fx2d_gym.task.named import Value
from fx2d_gym.task.storage import Memory
from fx2d_gym.task.task import Task


def low_pass(memory: Memory, name: str, dt: float, signal: Value, time_constant: Value) -> Value:
    """A first-order lag that starts at the signal's first value. A time constant of 0 passes it through."""
    last = memory.get(name, signal)
    memory[name] = filtered = last + (signal - last) * (dt / (time_constant + dt))
    return filtered


def pid(
    memory: Memory,
    name: str,
    dt: float,
    error: Value,
    p: Value,
    i: Value = 0.0,
    d: Value = 0.0,
    *,
    rate: Value | None = None,
    filter_time: Value = 0.0,
    feed_forward: Value = 0.0,
    limit: Value | None = None,
) -> Value:
    """`p * error + i * ∫error + d * rate + feed_forward`, within ±`limit`.

    `rate` is the error's rate of change. Pass `target_speed - speed` where the speed is measured, and a step in the
    target gives no kick; otherwise the error is differenced. Either way it is filtered over `filter_time` seconds.
    """
    if rate is None:
        rate = (error - memory.get(f"{name}_error", error)) / dt
        memory[f"{name}_error"] = error
    direct = p * error + d * low_pass(memory, f"{name}_rate", dt, rate, filter_time) + feed_forward
    held = memory.get(f"{name}_integral", np.zeros_like(direct))
    integral = held + i * error * dt
    if limit is not None:
        # Anti-windup: the integral grows only until the output saturates, and may always unwind.
        integral = np.clip(integral, np.minimum(held, -limit - direct), np.maximum(held, limit - direct))
    memory[f"{name}_integral"] = integral
    return direct + integral if limit is None else np.clip(direct + integral, -limit, limit)


def servo(
    task: Task,
    memory: Memory,
    target: Value,
    position: Value,
    speed: Value,
    p: Value,
    i: Value = 0.0,
    d: Value = 0.0,
    *,
    target_speed: Value = 0.0,
    **shaping: Any,
) -> Value:
    """Commands that make all the task's motors follow `target`, each in its own control mode.

    Effort: `pid`, limited to the motor's range, with `shaping` (`filter_time`, `feed_forward`).
    Velocity: the same P and D as a cascade, with the joint's own controller as the inner loop.
    Position: the target, led by D/P seconds, since that is how far a PD servo lags.
    """
    modes = list(task.modes.values())
    limit = np.array([high for _, high in task.action_ranges.values()])
    error = target - position
    laws = {
        "effort": lambda: pid(
            memory, "servo", task.dt, error, p, i, d, rate=target_speed - speed, limit=limit, **shaping
        ),
        "velocity": lambda: target_speed + p / d * error,
        "position": lambda: target + d / p * target_speed,
    }
    commands = {mode: laws[mode]() for mode in dict.fromkeys(modes)}
    return np.stack([commands[mode][motor] for motor, mode in enumerate(modes)])


def kalman(
    memory: Memory,
    name: str,
    measured: Value,
    command: Value,
    a: Value,
    b: Value,
    c: Value,
    disturbance: Value,
    noise: Value,
    *,
    initial: Value = 0.0,
    spread: Value = 1.0,
) -> Value:
    """A Kalman filter's estimate of the present x, where `next x = a @ x + b @ command` and `measured = c @ x`.

    `command` is that of the step before. The rest are standard deviations, each a number or a vector, which may be
    gains: `disturbance` of what each step adds to x, `noise` of each measurement, and `spread` of x about `initial` at
    an episode's start.
    """
    size, rows = len(a), np.ones(len(c))
    diagonal, measured, variances = np.eye(size), measured * rows, noise**2 * rows
    started = memory.get(f"{name}_started", 0.0) > 0
    x = memory.get(f"{name}_estimate", initial * np.ones(size))
    p = memory.get(f"{name}_covariance", diagonal * spread**2)
    x = np.where(started, a @ x + b @ (command * np.ones(np.shape(b)[1])), x)
    p = np.where(started, a @ p @ a.T + diagonal * disturbance**2, p)
    # One measurement at a time needs no inverse. Joseph's form keeps P positive in float32:
    #   k = P cᵀ / (c P cᵀ + r),   x += k (y - c x),   P = (I - k c) P (I - k c)ᵀ + r k kᵀ
    for i, row in enumerate(c):
        k = p @ row / np.maximum(row @ p @ row + variances[i], 1e-30)
        x, keep = x + k * (measured[i] - row @ x), diagonal - k[:, None] * row
        p = keep @ p @ keep.T + variances[i] * k[:, None] * k
    memory[f"{name}_estimate"], memory[f"{name}_covariance"], memory[f"{name}_started"] = x, p, 1.0
    return x


def oscillator(memory: Memory, name: str, dt: float, frequency: Value) -> Value:
    """A phase in [0, 2π) that starts at 0 and turns `frequency` times a second: the clock of a gait."""
    phase = memory.get(name, np.zeros_like(frequency))
    memory[name] = (phase + 2.0 * np.pi * frequency * dt) % (2.0 * np.pi)
    return phase


def two_link_angles(point: Value, first: float, second: float, bend: Value = 1.0) -> tuple[Value, Value]:
    """Inverse kinematics: the first link's angle from the x axis, and the second's from the first.

    `bend` is the sign of the second angle. A point out of reach gets the nearest pose.
    """
    cosine = np.clip((point[0] ** 2 + point[1] ** 2 - first**2 - second**2) / (2.0 * first * second), -1.0, 1.0)
    elbow = bend * np.arccos(cosine)
    return np.arctan2(point[1], point[0]) - np.arctan2(second * np.sin(elbow), first + second * cosine), elbow
