"""JSON files that say which format and version they are in."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, is_dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np

from fx2d_sim.spec.atomic import write_atomically

Migration = Callable[[dict[str, Any]], None]
"""Changes content in place, from one version to the next. A format's version is 1 plus its number of migrations."""


def to_json(kind: str, content: dict[str, Any], migrations: Sequence[Migration] = ()) -> str:
    header = {"format": f"fx2d-{kind}", "version": len(migrations) + 1}
    return json.dumps(header | content, indent=1, allow_nan=False) + "\n"


def from_json(kind: str, text: str | bytes, source: Path, migrations: Sequence[Migration] = ()) -> dict[str, Any]:
    try:
        content = json.loads(text)
    except ValueError as error:
        raise ValueError(f"{source} is not valid JSON: {error}") from None
    if not isinstance(content, dict) or content.pop("format", None) != f"fx2d-{kind}":
        raise ValueError(f"{source} is not an Fx2D {kind} file")
    version, newest = content.pop("version", None), len(migrations) + 1
    if version not in range(1, newest + 1):
        raise ValueError(f"{source} has format version {version}, and this release reads up to {newest}: upgrade it")
    for migrate in migrations[int(version) - 1 :]:
        migrate(content)
    return content


def write_json(path: Path, kind: str, content: dict[str, Any]) -> None:
    write_atomically(path, to_json(kind, content))


def read_json(path: Path, kind: str) -> dict[str, Any]:
    return from_json(kind, path.read_bytes(), path)


def file_in(path: str | Path, name: str) -> Path:
    """`path` itself, or the file of that name inside it if it is a folder."""
    return Path(path) / name if Path(path).is_dir() else Path(path)


def plain(value: Any) -> Any:
    """The same data in the types that JSON has."""
    if isinstance(value, Mapping):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, PathLike):
        return fspath(value)
    if is_dataclass(value) and not isinstance(value, type):
        return plain(asdict(value))
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value
