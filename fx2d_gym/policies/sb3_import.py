"""Stable-Baselines3's models as policies: as they are, or as a `Network` that acts alike without torch."""

import pickle
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np

from fx2d_gym.api.dict_observations import GOAL_KEYS, goal_spans
from fx2d_gym.extras import require
from fx2d_gym.policies.interface import Interface
from fx2d_gym.policies.network import Network
from fx2d_gym.policies.sb3_normalization import normalizer_of, saved_normalizer
from fx2d_sim.pickling import picklable


class UnsupportedModelError(ValueError):
    """The model is more than a plain multi-layer perceptron."""


@picklable("fx2d_gym.NormalizedModel")
class NormalizedModel:
    """A model behind the VecNormalize that it was trained under. Its `predict` takes raw observations."""

    def __init__(self, model: Any, normalizer: Any) -> None:
        self.model, self.normalizer = model, normalizer

    @property
    def interface(self) -> Interface:
        """All that a model tells of its environment is whether the actions are discrete."""
        space = self.model.action_space
        levels = np.unique(getattr(space, "nvec", getattr(space, "n", ())))
        return Interface(action_type="discrete", levels=int(levels[0])) if len(levels) == 1 else Interface()

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> Any:
        parts = getattr(self.model.observation_space, "spaces", {})
        if not isinstance(observation, Mapping):
            observation = np.asarray(observation)
            if set(parts) == set(GOAL_KEYS):
                spans = goal_spans(observation.shape[-1], *parts[GOAL_KEYS[-1]].shape)
                observation = {key: observation[..., span] for key, span in spans.items()}
        seen = self.normalizer.normalize_obs(observation) if self.normalizer else observation
        return self.model.predict(seen, state=state, episode_start=episode_start, deterministic=deterministic)


def is_sb3_model(policy: Any) -> bool:
    return hasattr(policy, "get_vec_normalize_env")


def with_normalization(policy: Any) -> Any:
    """An SB3 model's own `predict` expects normalised observations. Any other policy is returned as it is."""
    return NormalizedModel(policy, normalizer_of(policy)) if is_sb3_model(policy) else policy


def from_sb3(model: Any, normalizer: Any = None) -> Network:
    """Import a PPO, A2C, SAC, TD3 or DDPG model.

    `normalizer` is the VecNormalize that it was trained under. By default it is looked for in the model's env.
    False says that there was none.
    """
    from torch import nn

    normalizer = normalizer_of(model, normalizer)
    acting = model.predict, model.policy.predict, model.policy._predict
    if not all(method.__module__.startswith(("stable_baselines3.", "sb3_contrib.")) for method in acting):
        raise UnsupportedModelError("A model that overrides `predict` cannot be imported")
    modules, squash = actor_modules(model.policy)
    # With gSDE, SAC and TQC clip their mean action before the tanh.
    bound = (
        modules.pop().max_val if type(last := modules[-1]) is nn.Hardtanh and last.min_val == -last.max_val else None
    )
    linear, names = modules[::2], {nn.Tanh: "tanh", nn.ReLU: "relu", nn.ELU: "elu"}
    between = {names.get(type(each)) if getattr(each, "alpha", 1) == 1 else None for each in modules[1::2]} or {"tanh"}
    if any(type(module) is not nn.Linear for module in linear) or not (activation := between.pop()) or between:
        raise UnsupportedModelError(
            f"Only linear layers with one of Tanh, ReLU and ELU(alpha=1) between them can be imported, not {modules}"
        )
    space = model.action_space
    if np.any(getattr(space, "low", 0) != -1) or np.any(space.high != 1):
        raise UnsupportedModelError(f"The model's actions must be a Box from -1 to 1, not {space}")
    layers = [(layer.weight.detach().cpu().numpy(), layer.bias.detach().cpu().numpy()) for layer in linear]
    scaling = {}
    if normalizer:
        moments = normalizer.obs_rms
        scaling = {"mean": moments.mean, "std": np.sqrt(moments.var + normalizer.epsilon), "clip": normalizer.clip_obs}
    return Network(layers, activation=activation, squash=squash, output_clip=bound, log_std=_log_std(model), **scaling)


def _log_std(model: Any) -> Any:
    """TD3 and DDPG have no spread, and gSDE's noise is not drawn afresh at each step."""
    spread = None if model.use_sde else getattr(getattr(model.policy, "actor", model.policy), "log_std", None)
    if spread is None or not hasattr(spread, "weight"):
        return None if spread is None else spread.detach().cpu().numpy()
    return spread.weight.detach().cpu().numpy(), spread.bias.detach().cpu().numpy()


def import_or_wrap(model: Any, normalizer: Any = None) -> Any:
    """A `Network` where the model allows it. Otherwise an object with `predict`, which is called at every step."""
    try:
        return from_sb3(model, normalizer)
    except UnsupportedModelError:
        return NormalizedModel(model, normalizer_of(model, normalizer))


def load_sb3(path: str | Path, normalizer: str | Path | Literal[False] | None = None) -> Any:
    """Load a saved SB3 model with its normalisation, as a `Network` or else as an object with `predict`.

    SB3's files are pickles, so loading them runs code: open only files that you trust.

    Args:
        path: A PPO, A2C, SAC, TD3, DDPG or DQN model, or sb3-contrib's RecurrentPPO or TQC.
        normalizer: The saved VecNormalize that it was trained under, by default vecnormalize.pkl beside it. False says
            that there was none.
    """
    require("train", "Loading a Stable-Baselines3 model", "stable_baselines3")
    import stable_baselines3 as sb3
    from stable_baselines3.common.save_util import load_from_zip_file

    saved = load_from_zip_file(path, device="cpu")[0] or {}
    if "policy_class" not in saved:
        raise ValueError(f"{path} is not a Stable-Baselines3 model")
    algorithms: list[Any] = [sb3.PPO if "clip_range" in saved else sb3.A2C, sb3.SAC, sb3.TD3, sb3.DQN]
    if contrib := sys.modules.get("sb3_contrib"):  # reading one of its models has imported it
        algorithms = [contrib.RecurrentPPO, contrib.TQC, *algorithms]
    fitting = [each for each in algorithms if issubclass(saved["policy_class"], tuple(each.policy_aliases.values()))]
    if not fitting:
        raise ValueError(
            f"{path} is not a PPO, A2C, SAC, TD3, DDPG, DQN, RecurrentPPO or TQC model. Load it, and pass the object"
        )
    # The replay buffer would be allocated in full, and never used. HER's would need an environment.
    unused: dict[str, Any] = {"buffer_size": 1, "replay_buffer_class": None, "replay_buffer_kwargs": {}}
    model = fitting[0].load(path, device="cpu", custom_objects=unused)
    if normalizer is None:
        return import_or_wrap(model, saved_normalizer(model, Path(path).with_name("vecnormalize.pkl")))
    return import_or_wrap(model, normalizer and pickle.loads(Path(normalizer).read_bytes()))


def actor_modules(network: Any) -> tuple[list[Any], Any]:
    """The modules from observation to mean action, and how that is brought into range."""
    from stable_baselines3.common.torch_layers import FlattenExtractor

    if hasattr(network, "q_net"):
        raise UnsupportedModelError(f"{type(network).__name__} has no continuous actor to import")
    actor = getattr(network, "actor", network)
    extractor = getattr(actor, "pi_features_extractor", actor.features_extractor)
    if type(extractor) is not FlattenExtractor or hasattr(actor, "lstm_actor"):
        raise UnsupportedModelError(f"Only an MlpPolicy can be imported, not {type(network).__name__}")
    if hasattr(actor, "mlp_extractor"):
        return [*actor.mlp_extractor.policy_net, actor.action_net], "tanh" if actor.squash_output else "clip"
    if hasattr(actor, "latent_pi"):
        return [*actor.latent_pi, *(list(actor.mu.children()) or [actor.mu])], "tanh"
    if hasattr(actor, "mu"):
        return list(actor.mu)[:-1], "tanh"
    raise UnsupportedModelError(f"{type(network).__name__} has no continuous actor to import")
