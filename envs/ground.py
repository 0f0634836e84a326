"""Ground that is drawn anew for each episode."""

from collections.abc import Mapping

import numpy as np

from fx2d_gym import Value, World


def shape_ground(world: World, waves: Mapping[float, Value], jitter: Value, level: float) -> None:
    """Sum sine waves, given as wavelength: amplitude, and move each point by up to `jitter`.

    Each wavelength varies by a quarter. The ground is flat up to x = `level`, and fully rough from twice as far.
    """
    ground = world.terrain("ground")
    heights = jitter * world.uniform(-1.0, 1.0, len(ground.x))
    for wavelength, amplitude in waves.items():
        wavenumber = 2 * np.pi / wavelength * world.uniform(0.75, 1.25)
        heights = heights + amplitude * np.sin(wavenumber * ground.x + world.uniform(-np.pi, np.pi))
    ground.heights = heights * np.clip(ground.x / level - 1.0, 0.0, 1.0)
