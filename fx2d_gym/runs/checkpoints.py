"""All that an unfinished run needs to go on as if it had never stopped."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from fx2d_gym.learners.divergence import Tally
from fx2d_gym.learners.learner import Resumable
from fx2d_gym.policies.interface import Interface
from fx2d_gym.policies.network import SPREAD, Network
from fx2d_gym.runs.run import Run
from fx2d_gym.versioned_json import from_json, to_json
from fx2d_sim.spec.atomic import write_atomically

CHECKPOINT_FILE = "checkpoint.npz"


def save_checkpoint(path: Path, learner: Resumable, run: Run, recent: Tally) -> None:
    best: Any = run.controller
    rng = learner.rng.bit_generator.state
    header = {"run": run.record(), "about": best.interface.record(), "recent": recent, "rng": rng}
    arrays: dict[str, Any] = {"header": np.bytes_(to_json("checkpoint", header))}
    arrays |= {f"best.{name}": value for name, value in best.parameters.items()} | learner.state()
    arrays |= dict(zip(SPREAD, getattr(best, "spread", None) or (), strict=False))
    content = io.BytesIO()
    np.savez(content, **arrays)
    write_atomically(path, content.getvalue())


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, dict[str, Any]]]:
    try:
        with path.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive:
            yield archive, from_json("checkpoint", archive["header"].item(), path)
    except (KeyError, EOFError, ValueError, zipfile.BadZipFile) as error:
        raise ValueError(f"{path} cannot be continued from ({error}). Delete it to start the run again") from None


def stored_run(path: Path) -> dict[str, Any]:
    """Its record, which says what the learner must be made with."""
    with _opened(path) as (_, header):
        return dict(header["run"])


def take_over(learner: Resumable, earlier: Resumable) -> None:
    """Give a new learner all that an earlier one has learned. Its worlds stay its own."""
    for name, value in earlier.state().items():
        if not name.endswith("worlds"):
            learner.state()[name][...] = value


def load_checkpoint(path: Path, learner: Resumable) -> tuple[Run, Tally]:
    """Put a new learner into the stored state, and return the run so far."""
    best = learner.controller()
    with _opened(path) as (archive, header):
        # One at a time, since the size of a replay buffer follows from a count that comes before it.
        for name in learner.state():
            learner.state()[name][...] = archive[name]
        best.parameters = {name: archive[f"best.{name}"] for name in best.parameters}
        if isinstance(best, Network) and SPREAD[0] in archive:
            best.spread = archive[SPREAD[0]], archive[SPREAD[1]]
    best.interface, learner.rng.bit_generator.state = Interface.from_record(header["about"]), header["rng"]
    return Run(controller=best, **header["run"]), Tally(*header["recent"])
