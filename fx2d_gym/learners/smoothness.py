"""A loss on how far a policy's action moves from one step to the next, after CAPS (Mysore et al., 2021).

It is on the policy's mean, and leaves the reward alone, so a fall never becomes a way to avoid it. The next observation
holds the effect of the exploring noise, so it also lowers the loop's gain at high frequencies, which sets its margins.
"""

import math
from typing import Any

from fx2d_gym.learners.mlp import CHUNK, MLP, backward, forward
from fx2d_gym.learners.normalization import load_normalized
from fx2d_sim.kernels.simd.compiling import stage

KNEE = 0.1
"""Changes of action above this cost in proportion, and not by their square, so a new set-point may cause a jump."""


@stage
def add_smoothness(actor: MLP, before: Any, after: Any, rows: Any, scale: Any, actions: int, weight: float) -> None:
    """Add the gradient of weight mean(sqrt((mu(s') - mu(s))² + KNEE²)), over as many rows as fill one chunk."""
    count, means, deltas = min(len(rows), CHUNK // 2), actor.activations[-1], actor.deltas[-1]
    load_normalized(actor, 0, 0, before, rows[:count], scale)
    load_normalized(actor, count, 0, after, rows[:count], scale)
    forward(actor, 2 * count)
    for i in range(count):
        for j in range(actor.shapes[-2, 1]):
            change = means[count + i, j] - means[i, j] if j < actions else 0.0
            slope = weight * change / (count * math.sqrt(change * change + KNEE * KNEE))
            deltas[i, j], deltas[count + i, j] = -slope, slope
    backward(actor, 2 * count, 0)
