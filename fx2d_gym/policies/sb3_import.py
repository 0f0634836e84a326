"""Turn a Stable-Baselines3 MlpPolicy into a `Network`, which gives the same deterministic actions without torch."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np

from fx2d_gym.extras import require
from fx2d_gym.policies.network import Network


class UnsupportedModelError(ValueError):
    """The model is more than a plain multi-layer perceptron."""


def from_sb3(model: Any, normalizer: Any = None) -> Network:
    """Import a PPO, A2C, SAC, TD3 or DDPG model.

    `normalizer` is the VecNormalize that it was trained under. By default it is looked for in the model's env.
    """
    from torch import nn

    normalizer = _normalizer_of(model, normalizer)
    modules, squash = _actor(model.policy)
    linear, between = modules[::2], {type(module) for module in modules[1::2]}
    if any(type(module) is not nn.Linear for module in linear) or not (between <= {nn.Tanh} or between == {nn.ReLU}):
        raise UnsupportedModelError(f"Only linear layers with Tanh or ReLU between them can be imported, not {modules}")
    space = model.action_space
    if np.any(getattr(space, "low", 0) != -1) or np.any(space.high != 1):
        raise UnsupportedModelError(f"The model's actions must be a Box from -1 to 1, not {space}")
    layers = [(layer.weight.detach().cpu().numpy(), layer.bias.detach().cpu().numpy()) for layer in linear]
    scaling = {}
    if normalizer is not None and normalizer.norm_obs:
        moments = normalizer.obs_rms
        scaling = {"mean": moments.mean, "std": np.sqrt(moments.var + normalizer.epsilon), "clip": normalizer.clip_obs}
    return Network(layers, activation="relu" if nn.ReLU in between else "tanh", squash=squash, **scaling)


def import_or_wrap(model: Any, normalizer: Any = None) -> Any:
    """A `Network` where the model allows it. Otherwise a callable, which runs through the ordinary step."""
    try:
        return from_sb3(model, normalizer)
    except UnsupportedModelError:
        normalizer = _normalizer_of(model, normalizer)
        normalize = np.asarray if normalizer is None else normalizer.normalize_obs
        return lambda observations: model.predict(normalize(observations), deterministic=True)[0]


def load_sb3(path: str | Path, normalizer: str | Path | None = None) -> Any:
    """Load a saved SB3 model, and the saved VecNormalize that goes with it (by default, vecnormalize.pkl beside it).

    SB3's files are pickles, so loading them runs code: open only files that you trust.
    """
    require("train", "Loading a Stable-Baselines3 model", "stable_baselines3")
    import stable_baselines3 as sb3
    from stable_baselines3.common.save_util import load_from_zip_file

    saved = load_from_zip_file(path, device="cpu")[0] or {}
    if "policy_class" not in saved:
        raise ValueError(f"{path} is not a Stable-Baselines3 model")
    algorithms = sb3.PPO if "clip_range" in saved else sb3.A2C, sb3.SAC, sb3.TD3
    fitting = [each for each in algorithms if issubclass(saved["policy_class"], each.policy_aliases["MlpPolicy"])]
    if not fitting:
        raise ValueError(f"{path} is not a PPO, A2C, SAC, TD3 or DDPG model. Load it yourself and pass the object")
    # The replay buffer would be allocated in full, and never used.
    model = fitting[0].load(path, device="cpu", custom_objects={"buffer_size": 1})
    beside = Path(path).with_name("vecnormalize.pkl")
    if normalizer is None and model._last_original_obs is not None and beside.exists():
        normalizer = beside
    return import_or_wrap(model, pickle.loads(Path(normalizer).read_bytes()) if normalizer else None)


def _was_normalized(model: Any) -> bool:
    """An on-policy model keeps a raw observation only under VecNormalize. An off-policy one leaves no such trace."""
    return hasattr(model, "rollout_buffer") and model._last_original_obs is not None


def _normalizer_of(model: Any, given: Any) -> Any:
    normalizer = given or model.get_vec_normalize_env()
    if normalizer is None and _was_normalized(model):
        raise ValueError(
            "This model was trained under VecNormalize, and acts wrongly without its statistics. "
            "Pass them as `normalizer`, or save them as vecnormalize.pkl beside the model"
        )
    return normalizer


def _actor(network: Any) -> tuple[list[Any], Any]:
    """The modules from observation to mean action, and how that is brought into range."""
    from stable_baselines3.common.torch_layers import FlattenExtractor

    actor = getattr(network, "actor", network)
    extractor = getattr(actor, "pi_features_extractor", actor.features_extractor)
    if type(extractor) is not FlattenExtractor or hasattr(actor, "lstm_actor"):
        raise UnsupportedModelError(f"Only an MlpPolicy can be imported, not {type(network).__name__}")
    if hasattr(actor, "mlp_extractor"):
        return [*actor.mlp_extractor.policy_net, actor.action_net], "tanh" if actor.squash_output else "clip"
    if hasattr(actor, "latent_pi"):
        return [*actor.latent_pi, actor.mu], "tanh"
    if hasattr(actor, "mu"):
        return list(actor.mu)[:-1], "tanh"
    raise UnsupportedModelError(f"{type(network).__name__} has no continuous actor to import")
