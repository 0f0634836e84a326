"""A multi-layer perceptron that learns: forward, backward and Adam, compiled, on a few samples at a time."""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np

from fx2d_gym.learners.matmul import Then, multiply
from fx2d_gym.learners.soap import Part, follow, new_bases, rotate
from fx2d_gym.learners.vectors import NARROW, read, sum_lanes, write
from fx2d_gym.rollouts.checksums import checksum
from fx2d_sim.kernels.simd.compiling import kernel, stage
from fx2d_sim.kernels.simd.lanes import sqrt, uniform, where
from fx2d_sim.runtime.cache import compiled

CHUNK = 64
"""The samples that go forward and back together, few enough to stay in the first-level cache."""
BETAS, EPSILON = (0.9, 0.99), 1e-5
# A dead unit's moments would decay into subnormal numbers, which some processors take a hundred times as long over.
NEGLIGIBLE = 1e-30
LASTING = "weights", "transposed", "moments", "updates", "bases"


class MLP(NamedTuple):
    """Layers lie in arrays [layer, input, output] of one padded size, so that no shape needs a compile of its own.

    A layer's last row is its bias. After the network's layers comes one with no inputs, which holds free parameters.
    """

    shapes: np.ndarray
    """Each layer's number of inputs and of outputs."""
    tanh: bool
    """Otherwise ReLU."""
    weights: np.ndarray
    transposed: np.ndarray
    gradient: np.ndarray
    moments: np.ndarray
    """Adam's running means of the gradient and of its square."""
    updates: np.ndarray
    activations: np.ndarray
    """[layer, sample, unit]: each layer's input, and last the network's output."""
    deltas: np.ndarray
    """The loss's derivatives by the same, before the nonlinearity."""
    bases: np.ndarray
    """SOAP's, for each layer. Plain Adam has none."""

    @property
    def layers(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Views of each (weight[out, in], bias[out]). Call `refresh` after writing to them."""
        return [(block[:n, :m].T, block[-1, :m]) for block, (n, m) in zip(self.weights, self.shapes[:-1], strict=False)]

    @property
    def free(self) -> np.ndarray:
        return self.weights[-1, -1, : self.shapes[-1, 1]]

    def refresh(self) -> None:
        self.transposed[:] = self.weights[:, :-1].swapaxes(1, 2)

    def assign(self, layers: Sequence[tuple[Any, Any]]) -> None:
        for (weight, bias), (new_weight, new_bias) in zip(self.layers, layers, strict=True):
            weight[: len(new_weight)], bias[: len(new_bias)] = new_weight, new_bias
        self.refresh()

    def copy(self) -> "MLP":
        return MLP(*(field.copy() if isinstance(field, np.ndarray) else field for field in self))  # type: ignore[arg-type]

    def state(self, name: str) -> dict[str, np.ndarray]:
        return {f"{name}.{field}": getattr(self, field) for field in LASTING}


def new_mlp(
    sizes: Sequence[int], activation: str, rng: np.random.Generator, last_gain: float, free: int = 0, soap: bool = False
) -> MLP:
    """Weights start as in He et al. (2015), and the last layer's are scaled by `last_gain`."""
    rows, columns = (-(-max(*widths, 1) // NARROW) * NARROW for widths in (sizes[:-1], (*sizes[1:], free)))
    count, zeros = len(sizes), partial(np.zeros, dtype=np.float32)
    block, samples = (count, rows + 1, columns), (count, CHUNK, max(rows, columns))
    arrays = map(zeros, (block, (count, columns, rows), block, (2, *block), 1, samples, samples))
    shapes = np.array([*pairwise(sizes), (0, free)], np.int64)
    bases = new_bases(shapes[: -1 if soap else 0], max(rows, columns))
    net = MLP(shapes, activation == "tanh", *[*arrays, bases])
    net = net._replace(updates=np.zeros(1, np.int64))
    gains = [1.0 if net.tanh else math.sqrt(2)] * (count - 2) + [last_gain]
    pairs = zip(pairwise(sizes), gains, strict=True)
    net.assign([(rng.normal(0, gain / math.sqrt(n), (m, n)), np.zeros(m)) for (n, m), gain in pairs])
    return net


def bind(function: Callable[..., Any], *arguments: Any, later: tuple[Any, ...] = ()) -> Callable[..., Any]:
    """Compile `function`, or load it from the cache, and fix its first arguments. `later` are examples of the rest."""
    return partial(_entry(function, tuple(map(numba.typeof, (*arguments, *later)))), *arguments)


@cache
def _entry(function: Callable[..., Any], signature: tuple[Any, ...]) -> Any:
    shared = (
        Path(__file__).with_stem(name) for name in ("vectors", "matmul", "mlp", "soap", "normalization", "smoothness")
    )
    return compiled(function, signature, checksum(map(Path.read_bytes, shared))).get_overload(signature)


@stage
def forward(net: MLP, count: int) -> None:
    """From the first `count` rows of `activations[0]` to those of `activations[-1]`."""
    depth = len(net.shapes) - 1
    for layer in range(depth):
        n, m, weights = net.shapes[layer, 0], net.shapes[layer, 1], net.weights[layer]
        then = Then.BIAS.value if layer == depth - 1 else Then.TANH.value if net.tanh else Then.RELU.value
        multiply(net.activations[layer + 1], net.activations[layer, :count, :n], weights[:n, :m], then, weights[-1:])


@stage
def backward(net: MLP, count: int, wanted_inputs: int) -> None:
    """From `deltas[-1]`, add to the gradient. With `wanted_inputs`, find that many of `deltas[0]` instead."""
    for layer in range(len(net.shapes) - 2, -1, -1):
        n, m, seen = net.shapes[layer, 0], net.shapes[layer, 1], net.activations[layer]
        delta, gradient = net.deltas[layer + 1, :count, :m], net.gradient[layer]
        if not wanted_inputs:
            multiply(gradient, seen[:count, :n].T, delta, Then.ADD.value, gradient)
            for j in range(0, m, 2 * NARROW):
                _add_columns(gradient, delta, j, min(j + NARROW, m - 1 & -NARROW))
        if layer:
            then = Then.TANH_SLOPE.value if net.tanh else Then.RELU_SLOPE.value
            multiply(net.deltas[layer], delta, net.transposed[layer, :m, :n], then, seen)
        elif wanted_inputs:
            multiply(net.deltas[0], delta, net.transposed[0, :m, :wanted_inputs], Then.KEEP.value, seen)


@kernel
def _add_columns(gradient: Any, delta: Any, j: int, k: int) -> None:
    """The bias's gradient, in two places at once so that neither sum waits on itself. They may be the same."""
    last = len(gradient) - 1
    first, second = read(gradient, last, j), read(gradient, last, k)
    for i in range(len(delta)):
        first, second = first + read(delta, i, j), second + read(delta, i, k)
    write(gradient, last, j, first)
    write(gradient, last, k, second)


@kernel
def _rows(net: MLP, layer: int) -> range:
    """A layer's rows in use, where -1 is the bias."""
    return range(-1, net.shapes[layer, 0])


@stage
def adam(net: MLP, rate: float, max_norm: float) -> None:
    """Clip the gradient's norm, take a step of Adam (Kingma and Ba, 2015), and clear the gradient.

    A network that has `bases` takes the step in them, which makes it SOAP.
    """
    height, squares = net.weights.shape[1], 0.0
    for layer in range(len(net.shapes) if max_norm < math.inf else 0):
        gradient, total = net.gradient[layer], uniform(read(net.gradient[layer], 0, 0), 0.0)
        for i in _rows(net, layer):
            for j in range(0, net.shapes[layer, 1], NARROW):
                g = read(gradient, i if i >= 0 else height - 1, j)
                total += g * g
        squares += sum_lanes(total)
    clip = min(1.0, max_norm / (math.sqrt(squares) + 1e-6))
    net.updates[0] += 1
    root = math.sqrt(1 - BETAS[1] ** float(net.updates[0]))
    step, floor = rate * root / (1 - BETAS[0] ** float(net.updates[0])), EPSILON * root
    for layer in range(len(net.shapes)):
        weights, gradient = net.weights[layer], net.gradient[layer]
        means, mean_squares = net.moments[0, layer], net.moments[1, layer]
        n, m = net.shapes[layer, 0], net.shapes[layer, 1]
        if layer < len(net.bases):
            follow(gradient, n, m, net.bases[layer], net.updates[0])
            rotate(gradient, n, m, net.bases[layer], Part.COLUMNS.value)
        for row in _rows(net, layer):
            i = row if row >= 0 else height - 1
            for j in range(0, m, NARROW):
                g, mean, square = clip * read(gradient, i, j), read(means, i, j), read(mean_squares, i, j)
                mean = BETAS[0] * mean + (1 - BETAS[0]) * g
                square = max(BETAS[1] * square + (1 - BETAS[1]) * g * g, NEGLIGIBLE)
                write(gradient, i, j, step * mean / (sqrt(square) + floor))
                write(means, i, j, where(abs(mean) > NEGLIGIBLE, mean, 0.0))
                write(mean_squares, i, j, square)
        if layer < len(net.bases):
            rotate(gradient, n, m, net.bases[layer], Part.ROWS.value)
        for row in _rows(net, layer):
            i = row if row >= 0 else height - 1
            for j in range(0, m, NARROW):
                write(weights, i, j, read(weights, i, j) - read(gradient, i, j))
                write(gradient, i, j, uniform(read(gradient, i, j), 0.0))
        transposed = net.transposed[layer]
        for i in range(net.shapes[layer, 0]):
            for j in range(net.shapes[layer, 1]):
                transposed[j, i] = weights[i, j]


@stage
def blend(target: MLP, source: MLP, share: float) -> None:
    """Move a network that only runs forward some of the way to another."""
    for layer in range(len(target.shapes) - 1):
        old, new = target.weights[layer], source.weights[layer]
        for row in _rows(target, layer):
            i = row if row >= 0 else len(old) - 1
            for j in range(0, target.shapes[layer, 1], NARROW):
                write(old, i, j, read(old, i, j) + share * (read(new, i, j) - read(old, i, j)))
