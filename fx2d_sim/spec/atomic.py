"""Files that are whole or absent."""

import os
from pathlib import Path


def write_atomically(path: Path, content: bytes | str) -> None:
    """A reader, or a run that resumes after a crash, finds the old file or the new one and never a part.

    Text is written as UTF-8. A symbolic connection is followed, so the file that it points to is the one replaced.
    """
    target = path.resolve()
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
