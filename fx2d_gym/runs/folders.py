"""An output folder belongs to one run. The same run may come back to it; another is turned away."""

import json
import platform
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from fx2d_gym.versioned_json import read_json, write_json

SETTINGS = "settings.json"
EDITED = {
    "task_checksum": "the task's code, scene or options",
    "controller_checksum": "the controller's code",
    "method_checksum": "the method's own code, which another release has mended or altered",
    "data_checksum": "the dataset",
    "start_checksum": "the starting policy",
}
PACKAGES = ("fx2d-gym", "numpy", "numba", "gymnasium", "stable-baselines3", "torch", "cma")


def versions() -> dict[str, str]:
    found = {"python": platform.python_version(), "platform": f"{platform.system()} {platform.machine()}"}
    for package in PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
    return found


@contextmanager
def claim(folder: Path, settings: dict[str, Any], outputs: Iterable[str]) -> Iterator[None]:
    """Hold `folder` for the run with these settings, which will write the files named in `outputs`."""
    settings, outputs = json.loads(json.dumps(settings)), list(outputs)
    _refuse_another_run(folder, settings, outputs)
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        print(f"Waiting for another process that is working in {folder}", file=sys.stderr)
        lock.acquire()
    except OSError:  # a file system without flock; each file is still written whole
        pass
    try:
        _refuse_another_run(folder, settings, outputs)
        if not (folder / SETTINGS).exists():
            write_json(folder / SETTINGS, "settings", settings)
        yield
    finally:
        lock.release()


def _refuse_another_run(folder: Path, settings: dict[str, Any], outputs: list[str]) -> None:
    advice = "Nothing was changed. Choose another output folder, or delete this one."
    if folder.exists() and not folder.is_dir():
        raise FileExistsError(f"{folder} is a file, not a folder. Nothing was changed.")
    if (folder / SETTINGS).exists():
        stored = read_json(folder / SETTINGS, "settings")
        if stored.get("kind") == settings.get("kind") and _engine(stored) != _engine(settings):
            raise FileExistsError(
                f"{folder} holds a run that another version of Fx2D's engine made, so it cannot be resumed or taken "
                f"for this one. Its policies and gains still load. {advice}"
            )
        if changes := list(_differences(stored, settings)):
            raise FileExistsError(f"{folder} holds a different run ({'; '.join(changes[:3])}). {advice}")
    elif taken := [name for name in outputs if (folder / name).exists()]:
        raise FileExistsError(f"{folder} already holds {', '.join(taken)}, from something else. {advice}")


def _engine(settings: dict[str, Any]) -> str | None:
    """A comparison's settings hold those of its runs."""
    return settings.get("pid", settings).get("engine_checksum")


def _differences(old: dict[str, Any], new: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key in new | old:
        was, now = old.get(key), new.get(key)
        if isinstance(was, dict) and isinstance(now, dict):
            yield from _differences(was, now, f"{prefix}{key}.")
        elif was != now and key in EDITED:
            yield f"{prefix}{key} shows a change in {EDITED[key]}"
        elif was != now:
            was, now = ("set" if isinstance(value, dict) else value for value in (was, now))
            yield f"{prefix}{key} is {was} there and {now} here"
