"""Rows as CSV that is safe to open in a spreadsheet."""

import csv
import io
import math
from collections.abc import Mapping, Sequence
from typing import Any


def to_csv(rows: Sequence[Mapping[str, Any]]) -> str:
    """A cell is empty where its row has no value."""
    header, text = list(dict.fromkeys(name for row in rows for name in row)), io.StringIO()
    csv.writer(text).writerows([map(_cell, header), *([_cell(row.get(name)) for name in header] for row in rows)])
    return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        # A spreadsheet would run a name that starts like a formula.
        return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.9g}"
    return value
