"""Which VecNormalize a Stable-Baselines3 model needs. Its file does not say, but its last observations give clues.

An on-policy model sets `_last_original_obs` only under VecNormalize. An off-policy one always does: under VecNormalize
to the raw form of `_last_obs`, and otherwise to the observation one step before it.
"""

import pickle
from pathlib import Path
from typing import Any

import numpy as np

ADVICE = (
    "Give its VecNormalize to load_sb3 or from_sb3 as `normalizer`, or False if it had none. "
    "On the command line, write model.zip,FILE.pkl or model.zip,none"
)
DRIFT = 0.05
"""In standard deviations. A callback saves the statistics a step later than the model's last observation."""


def normalizer_of(model: Any, given: Any = None) -> Any:
    """The VecNormalize to apply to the model's observations, or False. Where that is in doubt, it raises."""
    normalizer = model.get_vec_normalize_env() if given is None else given
    if normalizer is None:
        normalized = _was_normalized(model)
        # Where the model cannot tell, the environment that it is attached to does.
        if normalized or (normalized is None and model.get_env() is None):
            certainty = "was" if normalized else "may have been"
            raise ValueError(f"This model {certainty} trained under VecNormalize, and then needs it to act. {ADVICE}")
        return False
    if not (normalizer and normalizer.norm_obs):
        return False
    if normalizer.observation_space.shape != model.observation_space.shape:
        raise ValueError(f"This VecNormalize is for other observations than the model's. {ADVICE}")
    if given and model.get_vec_normalize_env() is None and model.num_timesteps and _was_normalized(model) is False:
        raise ValueError("This model was trained on raw observations, so it takes no VecNormalize")
    return normalizer


def saved_normalizer(model: Any, file: Path) -> Any:
    """The VecNormalize in a file that lies beside a model, which may be another model's. None if there is none."""
    if not file.exists() or _was_normalized(model) is False:
        return None
    normalizer = pickle.loads(file.read_bytes())
    if _is_off_policy(model) and normalizer_of(model, normalizer):
        expected = normalizer.normalize_obs(model._last_original_obs)
        if not np.allclose(_columns(expected), _columns(model._last_obs), rtol=DRIFT, atol=DRIFT):
            raise ValueError(f"{file} was not saved with this model, whose normalisation differs. {ADVICE}")
    return normalizer


def _columns(observations: Any) -> Any:
    """A dict of them as one table, with a row for each world."""
    if not isinstance(observations, dict):
        return observations
    return np.hstack([np.reshape(part, (len(part), -1)) for _, part in sorted(observations.items())])


def _is_off_policy(model: Any) -> bool:
    return hasattr(model, "replay_buffer")


def _was_normalized(model: Any) -> bool | None:
    """None where the model cannot tell, as an off-policy one from fewer than three worlds."""
    raw, seen = model._last_original_obs, model._last_obs
    if raw is None:
        return False
    if not _is_off_policy(model):
        return True
    raw, seen = _columns(raw), _columns(seen)
    if not isinstance(seen, np.ndarray) or seen.shape != raw.shape:
        return None
    if np.array_equal(raw, seen):
        return False
    # Normalising puts each observation's values on one straight line, unless it clips them. A step does not.
    verdict, clip = None, np.abs(seen).max()
    for x, y in zip(*(np.reshape(each, (len(each), -1)).T.astype(float) for each in (raw, seen)), strict=True):
        x, y = x[np.abs(y) < clip], y[np.abs(y) < clip]
        if len(np.unique(x)) > 2:
            if np.abs(np.polynomial.Polynomial.fit(x, y, 1)(x) - y).max() > 1e-5 * clip:
                return False
            verdict = True
    return verdict
