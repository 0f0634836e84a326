"""From a point of the search to the numbers of a world.

A point has a number for each parameter: log(value / guess) if it is geometric, and else (value - guess) / scale.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fx2d_gym.derivatives.jacobians import Array
from fx2d_gym.fitting.parameters import Calibration, Parameter, with_values
from fx2d_gym.fitting.windows import Study
from fx2d_sim.model.model import Model
from fx2d_sim.parameters import editing
from fx2d_sim.parameters.editing import PLACING
from fx2d_sim.parameters.places import has_room, with_room
from fx2d_sim.parameters.table import Numbers, Table
from fx2d_sim.spec.lowering import lower
from fx2d_sim.spec.scene import SceneSpec

INSIDE = 1e-6
"""How far a search starts from a bound. A friction of 0, say, would leave its row out of the model."""


class Variant(NamedTuple):
    """One choice of the parameters."""

    state: NDArray[np.float32]
    """A world's numbers."""
    delay: float
    calibration: Calibration
    """On top of the study's."""


class Space:
    """Variants come from the table of parameters, so whatever follows from a parameter follows here too."""

    def __init__(
        self, study: Study, spec: SceneSpec, parameters: Sequence[Parameter], like: Variant | None = None
    ) -> None:
        """`spec` holds all that is not free, with the delay and the calibration of the variant that it is `like`."""
        self.study, self.spec, self.parameters = study, spec, parameters
        self._delay = like.delay if like else 0.0
        self._calibration = like.calibration if like else Calibration.neutral(*study.calibration.offsets.shape)
        self._places = {name: index for index, name in enumerate(study.recording.signals)}
        self.guess, self.low, self.high = np.reshape([(p.guess, p.low, p.high) for p in parameters], (-1, 3)).T
        self.geometric = np.array([each.geometric for each in parameters], bool)
        self.sized = (self.guess != 0) & np.array([each.geometric or not each.signal for each in parameters], bool)
        """Whether the guess says how large each may be."""
        units = [study.calibration.scales[self._places[each.signal]] if each.signal else 1.0 for each in parameters]
        self.scales = np.minimum(np.where(self.sized, abs(self.guess), 0.02 / np.abs(units)), self.high - self.low)
        """A change of each parameter that matters. `search` measures them."""
        self._variant = lru_cache(8)(lambda values: self.variants(np.array([values]))[0])
        self._listed = {each.listed: index for index, each in enumerate(parameters) if each.keys}
        first = self.values(self.inside(np.zeros(len(parameters))))
        unplaced = {each: first[index] for each, index in self._listed.items() if each.key not in PLACING}
        spec = editing.with_values(spec, unplaced)
        lowered, model = lower(spec), study.mechanism.model(spec)
        numbers = Numbers(Table(lowered, model), None, {})
        lacking = [place for each in self._listed for place in numbers.places(each) if not has_room(model, place)]
        self.model = Model(with_room(lowered, model.blueprint, lacking)) if lacking else model
        self._table = Table(lowered, self.model)

    def values(self, point: Array) -> Array:
        ratios = np.exp(np.clip(point, -80, 80))
        return np.clip(
            np.where(self.geometric, self.guess * ratios, self.guess + self.scales * point), self.low, self.high
        )

    def point(self, values: Array) -> Array:
        ratios = np.divide(values, self.guess, out=np.ones_like(values), where=self.geometric)
        return np.where(self.geometric, np.log(np.maximum(ratios, 1e-300)), (values - self.guess) / self.scales)

    @property
    def bounds(self) -> tuple[Array, Array]:
        """SciPy's steps depend on the distance to a bound, so those that only keep float32 finite are left out."""
        low, high = np.sort([self.point(self.low), self.point(self.high)], 0)  # a scale may be negative
        far = np.where(self.geometric, 25, 1e9)
        return np.where(low < -far, -np.inf, low), np.where(high > far, np.inf, high)

    def inside(self, point: Array) -> Array:
        low, high = self.bounds
        margin = INSIDE * np.minimum(high - low, 1.0)
        return np.clip(point, low + margin, high - margin)

    def spec_at(self, values: Iterable[float]) -> SceneSpec:
        return with_values(self.spec, self.parameters, values)

    def variant(self, point: Array) -> Variant:
        return self._variant(tuple(self.values(point).tolist()))

    def around(self, point: Array, moves: Array) -> list[Variant]:
        """The variants at a point plus each column of moves."""
        return self.variants(self.values(point + moves.T))

    def variants(self, values: Array) -> list[Variant]:
        """One for each row."""
        states = self._table.states({each: values[:, index] for each, index in self._listed.items()})
        states = np.broadcast_to(states, (len(values), self.model.slots))
        return [self._with_signals(state, each) for state, each in zip(states, values, strict=True)]

    def _with_signals(self, state: NDArray[np.float32], values: Iterable[float]) -> Variant:
        delay, applied, (scales, offsets) = self._delay, self.study.calibration, map(np.copy, self._calibration)
        for each, value in zip(self.parameters, values, strict=True):
            place, logs = self._places.get(each.signal), slice(None) if each.log is None else each.log
            if each.signal and each.geometric:
                scales[place] = value / applied.scales[place]
            elif each.signal:
                offsets[logs, place] = applied.scales[place] * (value - applied.offsets[logs, place])
            elif not each.keys:
                delay = float(value)
        return Variant(state, delay, Calibration(scales, offsets))
