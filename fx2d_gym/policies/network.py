"""A linear or multi-layer policy with its own normalisation, and its file."""

import io
import zipfile
import zlib
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from fx2d_gym.advice import run_of
from fx2d_gym.api.dict_observations import as_vector
from fx2d_gym.episode.actuation import as_taken
from fx2d_gym.policies.interface import Interface
from fx2d_gym.policies.policy import Policy, refuse_sampling
from fx2d_gym.task.helpers import wrap
from fx2d_gym.versioned_json import file_in, from_json, to_json
from fx2d_sim.pickling import picklable
from fx2d_sim.spec.atomic import write_atomically

POLICY_FILE = "policy.npz"
ACTIVATIONS: dict[str, Callable[[Any], Any]] = {
    "tanh": np.tanh,
    "relu": lambda x: np.maximum(x, 0.0),
    "elu": lambda x: np.maximum(x, np.exp(np.minimum(x, 0.0)) - 1.0),  # since exp(x) - 1 is never under x
}
SQUASHES: dict[str, Callable[[Any], Any]] = {"tanh": np.tanh, "clip": lambda x: np.clip(x, -1.0, 1.0)}
LOG_STD_RANGE = -20.0, 2.0
SPREAD = "spread_weight", "spread_bias"
NO_CLIP = float(np.finfo(np.float32).max)


def _keep_initial_gains(header: dict[str, Any]) -> None:
    """In version 1, an agent that named no `controller_gains` acted through the gains in the task's code."""
    options = header.get("about", {}).get("options", {})
    if options.get("action_type", "targets") != "targets" and options.get("controller_gains") is None:
        options["controller_gains"] = {}


def _leave_scaling_unknown(header: dict[str, Any]) -> None:
    """Version 2 recorded no `dt` and no `action_ranges`, so such a policy runs under any."""


def _keep_mean_spread(header: dict[str, Any]) -> None:
    """Version 3 recorded no task settings, and of PPO's spread only the mean over the actions."""
    header["log_std"] = header.get("about", {}).pop("log_std", None)


def _keep_observations_plain(header: dict[str, Any]) -> None:
    """Version 4 had no `angles`."""


MIGRATIONS = (_keep_initial_gains, _leave_scaling_unknown, _keep_mean_spread, _keep_observations_plain)


def with_wrapped(observation: Any, angles: Sequence[int]) -> Any:
    """The observations, real or traced, with those at the places `angles` brought within ±π."""
    return np.stack([wrap(x) if i in angles else x for i, x in enumerate(observation)]) if angles else observation


def layer_parameters(layers: Sequence[tuple[Any, Any]]) -> dict[str, Any]:
    pairs = (zip((f"weight_{i}", f"bias_{i}"), layer, strict=True) for i, layer in enumerate(layers))
    return {name: value for pair in pairs for name, value in pair}


def unsquashed(observation: Any, p: Mapping[str, Any], activation: str) -> Any:
    """The last layer's output, for real or traced arrays."""
    x = np.clip((observation - p["mean"]) / p["std"], -p["clip"], p["clip"])
    for i in range(sum(name.startswith("weight_") for name in p)):
        x = p[f"weight_{i}"] @ (ACTIVATIONS[activation](x) if i else x) + p[f"bias_{i}"]
    return x


@picklable("fx2d_gym.Network")
class Network(Policy):
    """A linear or multi-layer policy, `squash(layers(clip((observation - mean) / std)))`, that needs no torch.

    It runs inside compiled rollouts, and has Stable-Baselines3's `predict`.

    Args:
        layers: Pairs of (weight[out, in], bias[out]), from the observation to the action.
        activation: "tanh", "relu" or "elu", between the layers.
        squash: "clip" or "tanh", which brings the output into [-1, 1].
        angles: The places of the observations that are first brought within ±π.
        mean: Subtracted from the observation.
        std: Divides the observation after that.
        clip: The bound on each normalised observation. By default there is none.
        output_clip: The bound on the last layer's outputs, before any noise and the squash. By default there is none.
        log_std: The logarithm of the spread with which it samples, before the squash: a number, one for each action, or
            a (weight, bias) that stands beside the last layer. By default it cannot sample.
        about: Its `interface`, as an `Interface` or as plain data.
    """

    output_clip: float | None = None
    """The bound on the last layer's outputs, or None."""
    angles: tuple[int, ...] = ()
    """The places of the observations that it brings within ±π."""

    def __init__(
        self,
        layers: Sequence[tuple[Any, Any]],
        *,
        activation: str = "tanh",
        squash: str = "clip",
        angles: Sequence[int] = (),
        mean: Any = 0.0,
        std: Any = 1.0,
        clip: float = NO_CLIP,
        output_clip: float | None = None,
        log_std: Any = None,
        about: Interface | Mapping[str, Any] | None = None,
    ) -> None:
        if activation not in ACTIVATIONS or squash not in SQUASHES:
            raise ValueError(f"activation must be one of {list(ACTIVATIONS)}, and squash one of {list(SQUASHES)}")
        if output_clip is not None:
            if not 0.0 < output_clip < np.inf:
                raise ValueError(f"output_clip must be positive and finite, or None, not {output_clip!r}")
            self.output_clip = float(output_clip)
        self.activation = activation
        """"tanh", "relu" or "elu"."""
        self.squash = squash
        """"clip" or "tanh"."""
        self.depth = len(layers)
        """The number of layers. A linear policy has 1."""
        self.interface = about if isinstance(about, Interface) else Interface.from_record(about or {})
        """What the policy was made for. Its `options` are a rollout's defaults."""
        self.inputs = width = np.shape(layers[0][0])[-1]
        """The number of observations that it takes."""
        if len(set(angles) & set(range(width))) != len(angles):
            raise ValueError(f"angles must be different places among {width} observations, not {angles!r}")
        self.angles = tuple(map(int, angles))
        given = {"mean": np.broadcast_to(mean, width), "std": np.broadcast_to(std, width), "clip": clip}
        for i, (weight, bias) in enumerate(layers):
            if np.ndim(bias) != 1 or np.shape(weight) != (len(bias), width):
                raise ValueError(f"Layer {i} gets {width} values, but has shapes {np.shape(weight)}, {np.shape(bias)}")
            width = len(bias)
        arrays = {
            name: np.array(value, np.float32, order="C") for name, value in (given | layer_parameters(layers)).items()
        }
        self.spread = _spread(log_std, np.shape(layers[-1][0]))
        """The (weight, bias) that give each action's log standard deviation from the last layer's input, or None."""
        finite = all(np.isfinite(array).all() for array in (*arrays.values(), *(self.spread or ())))
        if not finite or (arrays["std"] <= 0.0).any():
            raise ValueError("A policy's numbers must all be finite, and its std positive")
        self.parameters = arrays

    @cached_property
    def rng(self) -> np.random.Generator:
        """What `predict` samples with. Assign a seeded generator to repeat its actions."""
        return np.random.default_rng()

    def function(self, seen: Any, parameters: Any, memory: Any) -> Any:
        """The function that is traced."""
        return SQUASHES[self.squash](self._output(with_wrapped(seen.vector, self.angles), parameters))

    def _output(self, observation: Any, parameters: Mapping[str, Any]) -> Any:
        output = unsquashed(observation, parameters, self.activation)
        return output if self.output_clip is None else np.clip(output, -self.output_clip, self.output_clip)

    @property
    def layers(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each layer's (weight[out, in], bias[out])."""
        return [(self.parameters[f"weight_{i}"], self.parameters[f"bias_{i}"]) for i in range(self.depth)]

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[np.ndarray, None]:
        """Return the action for one observation or a batch, and None. `state` and `episode_start` are not used.

        With `deterministic=False` it samples, with the spread that PPO or SAC had learned. Without one, it raises.
        """
        refuse_sampling(deterministic or self.spread is not None, "This network")
        observation = np.asarray(as_vector(observation, self.interface.observation_names), np.float32)
        if observation.ndim not in (1, 2) or observation.shape[-1] != self.inputs:
            raise ValueError(f"This policy takes {self.inputs} observations, not an array shaped {observation.shape}")
        columns = {name: value[:, None] if value.ndim == 1 else value for name, value in self.parameters.items()}
        output = self._output(seen := with_wrapped(np.atleast_2d(observation).T, self.angles), columns)
        if self.spread and not deterministic:
            last = {f"weight_{self.depth - 1}": self.spread[0], f"bias_{self.depth - 1}": self.spread[1][:, None]}
            log_std = np.clip(unsquashed(seen, columns | last, self.activation), *LOG_STD_RANGE)
            output = output + np.exp(log_std) * self.rng.standard_normal(output.shape, np.float32)
        actions = np.ascontiguousarray(SQUASHES[self.squash](output).T)
        return as_taken(actions if observation.ndim == 2 else actions[0], self.interface.levels), None

    def save(self, path: str | Path) -> None:
        """Write an .npz file, or policy.npz in an existing folder. An old file is replaced whole or not at all."""
        header = {name: getattr(self, name) for name in ("activation", "squash", "angles", "output_clip")}
        header["about"] = self.interface.record()
        arrays: dict[str, Any] = {"header": np.bytes_(to_json("policy", header, MIGRATIONS)), **self.parameters}
        arrays |= dict(zip(SPREAD, self.spread or (), strict=False))
        content = io.BytesIO()
        np.savez_compressed(content, **arrays)
        write_atomically(file_in(path, POLICY_FILE), content.getvalue())

    def __setstate__(self, released: dict[str, Any]) -> None:
        """From a pickle of 0.1 or 0.2. One that 0.2 trained names its `controller_gains`."""
        if "observation_names" in released["about"]:
            _keep_initial_gains(released)
        _keep_mean_spread(released)
        self.spread = _spread(released.pop("log_std"), released["parameters"][f"weight_{released['depth'] - 1}"].shape)
        super().__setstate__(released)


def _spread(log_std: Any, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray] | None:
    if log_std is None:
        return None
    weight, bias = log_std if isinstance(log_std, tuple) and np.ndim(log_std[0]) == 2 else (0.0, log_std)
    return np.full(shape, weight, np.float32), np.full(shape[0], bias, np.float32)


def load_policy(path: str | Path) -> Network:
    """Load what `fx2d train` or `Network.save` wrote, given the file or its folder. Loading runs no code."""
    file = file_in(path, POLICY_FILE)
    if not file.is_file():
        raise FileNotFoundError(f"There is no policy at {file}. {run_of('train')} writes one")
    try:
        with file.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive:
            header = from_json("policy", archive["header"].item(), file, MIGRATIONS)
            depth = sum(name.startswith("weight_") for name in archive)
            layers = [(archive[f"weight_{i}"], archive[f"bias_{i}"]) for i in range(depth)]
            if SPREAD[0] in archive:
                header["log_std"] = tuple(archive[name] for name in SPREAD)
            return Network(layers, mean=archive["mean"], std=archive["std"], clip=float(archive["clip"]), **header)
    except (KeyError, IndexError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        hint = "damaged, or is not an Fx2D policy (load_sb3 reads Stable-Baselines3's .zip files)"
        raise ValueError(f"{file} is {hint}: {error}") from None
