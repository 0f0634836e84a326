"""How a scene does on windows that the search never saw."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fx2d_gym.derivatives.jacobians import Array
from fx2d_gym.fitting.objective import LARGEST_ERROR, NUDGE, Objective
from fx2d_gym.fitting.simulator import Simulator
from fx2d_gym.fitting.variants import Space, Variant
from fx2d_gym.fitting.windows import Windows
from fx2d_sim.spec.scene import SceneSpec

MOST_SETTLINGS = 6


class Trace(NamedTuple):
    """Every sample of one signal, in its SI unit."""

    window: NDArray[np.intp]
    time: Array
    logged: Array
    simulated: Array

    def times(self, scale: float) -> "Trace":
        return self._replace(logged=self.logged * scale, simulated=self.simulated * scale)

    @property
    def error(self) -> float:
        return float(np.sqrt(np.mean((self.simulated - self.logged) ** 2))) if len(self.time) else 0.0


def replay(windows: Windows, spec: SceneSpec, like: Variant | None, threads: int | None) -> dict[str, Trace]:
    """Each window starts from the logged state. What no log shows of that state is chosen to suit the window."""
    study, space = windows.study, Space(windows.study, spec, [], like)
    variant, simulator = space.variant(np.empty(0)), Simulator(study, space.model, threads)
    objective = Objective(simulator, windows, variant, trusting=True)
    derives_speeds = (np.isfinite(windows.state) & ~study.is_logged).any()
    if objective.hides_motion or simulator.integrals or derives_speeds:
        objective.settle(variant, MOST_SETTLINGS, NUDGE / 10)
    starts = objective.starts_of([variant])
    parts: dict[str, list[Trace]] = {name: [] for name in study.mechanism.measured}
    for rows, part in objective.parts:
        signals = part.as_logged(simulator.run([variant], starts[rows], part, objective.lead)[1], [variant.calibration])
        for index, (name, samples) in enumerate(zip(parts, part.samples(), strict=True)):
            reach = LARGEST_ERROR * study.motions[index]
            read = samples.interpolation @ signals[..., index].ravel()
            errors = np.nan_to_num(read - samples.value, nan=reach)
            logged = samples.value + samples.turns
            time = part.starts[samples.window] + samples.since
            parts[name].append(Trace(samples.window + rows.start, time, logged, logged + errors.clip(-reach, reach)))
    return {name: Trace(*map(np.concatenate, zip(*traces, strict=True))) for name, traces in parts.items()}
