"""Rows as Markdown."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from publishing.results import load


def table(rows: Iterable[Mapping[str, Any]]) -> str:
    """A column is set to the right if each of its cells starts with a number."""
    rows = list(rows)
    header = list(dict.fromkeys(title for row in rows for title in row))
    cells = [[str(row.get(title, "")) for title in header] for row in rows]
    numeric = [all(re.match(r"[-–≥\d]|$", cell) for cell in column) for column in zip(*cells, strict=True)]
    rule = ["---:" if index and right else "---" for index, right in enumerate(numeric)]
    return "\n".join(f"| {' | '.join(line)} |" for line in (header, rule, *cells))


def with_origin(rows: Iterable[Mapping[str, Any]], *names: str) -> str:
    """The table, and under it where each of these results came from."""
    results = map(load, names)
    origins = "<br>".join(f"From {r.hardware}, at commit {r.commit}. To measure again: `{r.command}`" for r in results)
    return f"{table(rows)}\n\n<sub>{origins}</sub>"


def cell(name: str, row: str, column: str) -> str:
    """Of the one row whose leading cells, joined by spaces, start with `row`."""
    found = [each for each in load(name).rows if " ".join(map(str, each.values())).startswith(row)]
    if len(found) != 1 or column not in found[0]:
        raise ValueError(f"The result {name} has no single row {row} with a column {column}")
    return str(found[0][column])
