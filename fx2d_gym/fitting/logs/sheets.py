"""A table whose header has been read: where a column is, and its cells as numbers."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from fx2d_gym.derivatives.jacobians import Array
from fx2d_sim.spec.values import suggestion

Column = str | int
"""A name, or a number from 1."""
MISSING = ["", "nan", "NaN", "NAN", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None", "-"]


@dataclass(frozen=True)
class Sheet:
    source: str
    header: list[str]
    """A column without a name has an empty one."""
    load: Callable[[], Any]
    """Gives the cells by their column's place, as pandas Series whose index is the row's number."""
    units: Mapping[int, str] = field(default_factory=dict)
    """What a row of units says, by place."""
    header_row: int | None = None
    ends: Callable[[], Any] | None = None
    """As `load`, with only the first and last rows of a long file."""

    def place(self, column: Column) -> int:
        """Letter case matters only where it tells two columns apart."""
        name, where = str(column), f"{self.source}, row {self.header_row}" if self.header_row else self.source
        places = [place for place, cell in enumerate(self.header) if cell == name]
        places = places or [place for place, cell in enumerate(self.header) if folded(cell) == folded(name)]
        if len(places) > 1:
            raise ValueError(f"{where}: two columns are called {name!r}; rename one, or give its number")
        if places:
            return places[0]
        if not name.isdecimal():
            clock = ". For a log without a clock, give its period" if name == "time" else ""
            hint = suggestion(name, filter(None, self.header))
            raise ValueError(f"{where}: there is no column {name!r}; {hint.rstrip('.') if clock else hint}{clock}")
        if not 1 <= int(name) <= len(self.header):
            raise ValueError(f"{where}: there is no column {name}; they are numbered from 1 to {len(self.header)}")
        return int(name) - 1

    def numbers(self, name: Column, cells: Any, *, is_clock: bool = False) -> tuple[Array, bool]:
        """With NaN for an empty cell, and whether they are the seconds that a clock's dates or times of day gave."""
        dated = cells.dtype.kind in "Mm"
        if not (pd.api.types.is_numeric_dtype(cells) or (dated and is_clock)):
            text = cells.astype("string").str.strip().str.replace("−", "-")
            text = text.mask(text.isin(MISSING)).replace(_TRUTHS)
            commas, points = (text.str.contains(mark, regex=False, na=False) for mark in ",.")
            if commas.any() and points.any():
                row = max(commas.idxmax(), points.idxmax())
                raise ValueError(
                    f"{self.source}, row {row}: {text[row]!r:.60} in column {name!r} is ambiguous, since the column "
                    "has both points and commas. Write it with one decimal mark and no thousands separator"
                )
            text = text.str.replace(",", ".")
            dated = is_clock and text.str.contains(":", na=False).any()
            cells = _moments(text) if dated else pd.to_numeric(text, errors="coerce")
            if (wrong := cells.isna() & text.notna()).any():
                row = wrong.idxmax()
                wanted = "a number, a time of day or an ISO 8601 date" if is_clock else "a number"
                raise ValueError(f"{self.source}, row {row}: {text[row]!r:.60} in column {name!r} should be {wanted}")
        if dated:
            cells = (cells - cells.min()).dt.total_seconds()
        values = np.asarray(cells.to_numpy(float, na_value=np.nan))
        if np.isinf(values).any():
            raise ValueError(
                f"{self.source}, row {cells.index[np.isinf(values).argmax()]}: column {name!r} is infinite"
            )
        return values, bool(dated)


_TRUTHS = {case(word): digit for word, digit in (("true", "1"), ("false", "0")) for case in (str, str.title, str.upper)}


def folded(name: str) -> str:
    return re.sub("[ _]+", " ", name.casefold())


def _moments(text: Any) -> Any:
    dated = text.where(text.str.contains("-", na=True), "2000-01-01 " + text.str.removeprefix("0 days "))
    return pd.to_datetime(dated, format="ISO8601", errors="coerce", utc=True)
