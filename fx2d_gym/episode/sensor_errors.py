"""What a real sensor does to an observation: reading = resolution round((value + bias + noise) / resolution)."""

from collections.abc import Collection

import numpy as np

from fx2d_gym.task.named import Layout, Value
from fx2d_gym.task.world import World
from fx2d_sim.spec.values import suggestion

NOISE, BIAS, RESOLUTION = SENSOR_ERRORS = ("observation_noise", "observation_bias", "observation_resolution")


def kind_of(name: str) -> str:
    """The condition that a range belongs to. "observation_noise.angle" is the noise of the observation "angle"."""
    kind = name.partition(".")[0]
    return kind if kind in SENSOR_ERRORS else name


def elements_of(name: str, layout: Layout) -> list[int]:
    """Where in the observation a range acts: everywhere, on one of the values of `observe`, or on one element."""
    kind, dot, target = name.partition(".")
    if not dot:
        return list(range(len(layout.names)))
    if target in layout.shapes:
        return list(range(len(layout.names))[layout.spans[target]])
    if target not in layout.names:
        hint = suggestion(target, list(dict.fromkeys([*layout.shapes, *layout.names])))
        raise ValueError(f"{kind} names {target!r}, which is not an observation; {hint}")
    return [layout.names.index(target)]


def read_sensors(world: World, names: Collection[str], layout: Layout, observation: Value) -> Value:
    """Apply those of the ranges that are sensor errors."""
    given, bias = _by_element(world, names, layout, BIAS)
    observation = np.where(given, observation + bias, observation)
    given, noise = _by_element(world, names, layout, NOISE)
    observation = np.where(given, world.normal(observation, noise), observation)
    given, step = _by_element(world, names, layout, RESOLUTION)
    return np.where(step > 0, step * np.floor(observation / step + 0.5), observation) if any(given) else observation


def _by_element(world: World, names: Collection[str], layout: Layout, kind: str) -> tuple[list[bool], Value]:
    """Which elements have this error, and its size in each. An element's own name goes before that of its vector."""
    sizes: dict[int, Value] = {}
    own = {name: elements_of(name, layout) for name in names if kind_of(name) == kind}
    for name, elements in sorted(own.items(), key=lambda item: -len(item[1])):
        sizes.update(zip(elements, np.broadcast_to(world.drawn[name], len(elements)), strict=True))
    every = range(len(layout.names))
    return [i in sizes for i in every], world.tape.lift([sizes.get(i, 0.0) for i in every])
