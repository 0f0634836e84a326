"""Files that are whole or absent, and that say which format they are in."""

import json
import os
from pathlib import Path
from typing import Any

VERSION = 1


def write_atomically(path: Path, content: bytes | str) -> None:
    """A reader, or a run that resumes after a crash, finds the old file or the new one and never a part."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def to_json(kind: str, content: dict[str, Any]) -> str:
    return json.dumps({"format": f"fx2d-{kind}", "version": VERSION, **content}, indent=1, allow_nan=False) + "\n"


def from_json(kind: str, text: str | bytes, source: Path) -> dict[str, Any]:
    try:
        content = json.loads(text)
    except ValueError as error:
        raise ValueError(f"{source} is not valid JSON: {error}") from None
    if not isinstance(content, dict) or content.pop("format", None) != f"fx2d-{kind}":
        raise ValueError(f"{source} is not an Fx2D {kind} file")
    version = content.pop("version", None)
    if version not in range(1, VERSION + 1):
        raise ValueError(f"{source} has format version {version}, and this release reads up to {VERSION}: upgrade it")
    return content


def write_json(path: Path, kind: str, content: dict[str, Any]) -> None:
    write_atomically(path, to_json(kind, content))


def read_json(path: Path, kind: str) -> dict[str, Any]:
    return from_json(kind, path.read_bytes(), path)
