"""A log in any form, as a sheet."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.io import loadmat

from fx2d_gym.extras import require
from fx2d_gym.fitting.logs.csv_files import open_csv
from fx2d_gym.fitting.logs.sheets import Column, Sheet

LogLike = str | PathLike[str] | Mapping[str, Any] | np.ndarray
"""A file, a matrix, or columns by name, as in a dict or a pandas DataFrame."""


def _longest_sheet(path: Path) -> bytes:
    """As CSV, since it may have the same title and row of units."""
    sheets = pd.read_excel(path, sheet_name=None, header=None, engine="openpyxl")
    return bytes(max(sheets.values(), key=len).to_csv(header=False, index=False).encode())


READERS: dict[str, Callable[[Path], Any]] = {
    ".xlsx": _longest_sheet,
    ".mat": lambda path: loadmat(path, simplify_cells=True),
    ".parquet": pd.read_parquet,
    ".json": lambda path: json.loads(path.read_bytes()),
    ".jsonl": lambda path: [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()],
}
"""Any other file is CSV."""
_MODULES = {".xlsx": "openpyxl", ".parquet": "pyarrow"}


def listed(logs: Any) -> list[LogLike]:
    is_one = isinstance(logs, str | PathLike) or hasattr(logs, "keys") or getattr(logs, "ndim", 0) == 2
    return [] if logs is None else [logs] if is_one else list(logs)


def open_log(log: LogLike, label: str, wanted: Collection[Column]) -> Sheet:
    """`label` names a log that is not a file. The `wanted` columns help to find a header."""
    if not isinstance(log, str | PathLike):
        return _sheet(label, log)
    path, suffix = Path(log), Path(log).suffix.lower()
    if suffix not in READERS:
        return open_csv(str(log), path, wanted)
    if suffix in _MODULES:
        require("tables", f"Reading a {suffix} file", _MODULES[suffix])
    try:
        content = READERS[suffix](path)
    except NotImplementedError:
        raise ValueError(f"{log} is in MATLAB's format 7.3, which SciPy does not read. Save it with -v7") from None
    except Exception as error:  # each library has its own
        raise ValueError(f"{log} cannot be read as a {suffix} file: {error}") from None
    return open_csv(str(log), content, wanted) if isinstance(content, bytes) else _sheet(str(log), content)


def _sheet(source: str, content: Any) -> Sheet:
    columns = list(_columns("", content))
    if not columns:
        raise ValueError(f"{source} has no columns: no vectors, and no matrix")
    return Sheet(source, [name for name, _ in columns], lambda: [pd.Series(cells) for _, cells in columns])


def _columns(name: str, content: Any) -> Iterator[tuple[str, Any]]:
    """Every vector within. A field of a structure is called `outer.inner`, and a column of a matrix `matrix.1`."""
    if isinstance(content, list) and content and isinstance(content[0], Mapping):
        content = pd.json_normalize(content)
    if isinstance(content, Mapping) and content and all(map(_is_cell, content.items())):
        content = list(content.values())  # as pandas writes a column to JSON
    if isinstance(content, pd.DataFrame):
        index = content.index
        clock = [(index.name or "time", index)] if index.name or index.dtype.kind in "Mm" else []
        items = [*content.items(), *(each for each in clock if each[0] not in content)]
        yield from ((f"{name}.{key}".removeprefix("."), cells.array) for key, cells in items)
    elif hasattr(content, "keys") and not isinstance(content, pd.Series):
        for key in (key for key in content.keys() if not str(key).startswith("__")):  # noqa: SIM118
            yield from _columns(f"{name}.{key}".removeprefix("."), content[key])
    elif isinstance(content, pd.Series | pd.Index):
        yield name, content.array
    else:
        cells = content if isinstance(content, np.ndarray) else np.array(content, object)
        if cells.ndim == 1:
            yield name, pd.Series(cells).infer_objects().array
        elif cells.ndim == 2:
            # Simulink saves a signal as a row.
            for number, each in enumerate(cells.T if len(cells) > cells.shape[1] else cells, 1):
                yield from _columns(name and (f"{name}.{number}" if min(cells.shape) > 1 else name), each)


def _is_cell(item: tuple[Any, Any]) -> bool:
    return str(item[0]).isdecimal() and (item[1] is None or np.isscalar(item[1]))
