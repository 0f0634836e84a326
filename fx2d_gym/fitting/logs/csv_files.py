"""The layout of a CSV file, as loggers and spreadsheets write it."""

import csv
import io
import re
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from itertools import islice, pairwise, product
from pathlib import Path
from typing import Any

import pandas as pd

from fx2d_gym.fitting.logs.sheets import MISSING, Column, Sheet, folded
from fx2d_gym.fitting.logs.units import are_units

DELIMITERS = (",", ";", "\t", "|", " ")
TITLE_ROWS = 200
"""The header is looked for in this many rows."""
TAIL_BYTES = 20_000
TEXT: dict[str, Any] = {"encoding": "utf-8-sig", "errors": "replace"}
_NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,:eETZ+-]*")


def open_csv(source: str, file: Path | bytes, wanted: Collection[Column]) -> Sheet:
    """The header is the row with most of the `wanted` names. If they are all numbers, there need be none."""
    with io.TextIOWrapper(_opened(file), **TEXT) as text:
        top = list(islice(text, 2 * TITLE_ROWS))
    if not any(line.strip() for line in top):
        raise ValueError(f"{source} is empty")
    given = list(map(str, wanted))
    # No column has the number 0, and pandas calls its first so.
    names = [name for name in given if not name.isdecimal() or "0" in given]
    row, delimiter, header = _named_header(source, top[:TITLE_ROWS], names) if names else _any_header(source, top)
    header_row, units = row, dict[int, str]()
    while row < len(top) and not any(map(_is_datum, cells := _cells(top[row], delimiter))):
        units = dict(enumerate(cells)) if are_units(cells) and len(cells) > len(header) / 2 else units
        row += 1
    if row < len(top) and any(_cells(top[row], delimiter)[len(header) :]):
        raise _too_wide(source, row + 1, len(header))
    commas = delimiter != "," and any(re.search(r"\d,\d", line) for line in top[row:])
    parse = partial(_parse, source, row, delimiter, "," if commas else ".", len(header))
    sheet = Sheet(source, header, partial(parse, file), units, header_row)
    if len(top) < 2 * TITLE_ROWS or len(tail := _tail(file)) < TAIL_BYTES:
        return sheet
    return replace(sheet, ends=partial(parse, "".join(top).encode() + tail.partition(b"\n")[2]))


def _opened(file: Path | bytes) -> Any:
    return io.BytesIO(file) if isinstance(file, bytes) else file.open("rb")


def _tail(file: Path | bytes) -> bytes:
    with _opened(file) as opened:
        opened.seek(max(opened.seek(0, io.SEEK_END) - TAIL_BYTES, 0))
        return bytes(opened.read())


def _parse(source: str, skipped: int, delimiter: str, decimal: str, width: int, file: Path | bytes) -> Any:
    try:
        frame = pd.read_csv(
            io.BytesIO(file) if isinstance(file, bytes) else file,
            sep=r"\s+" if delimiter == " " else delimiter,
            decimal=decimal,
            skiprows=skipped,
            names=range(width + 1),
            index_col=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            na_values=MISSING,
            low_memory=False,
            encoding=TEXT["encoding"],
            encoding_errors=TEXT["errors"],
        )
    except pd.errors.ParserError as error:
        if found := re.search(r"fields in line (\d+)", str(error)):
            raise _too_wide(source, int(found[1]), width) from None
        raise ValueError(f"{source} is not a table: {str(error).strip()}") from None
    frame.index += skipped + 1
    if (beyond := frame[width].first_valid_index()) is not None:
        raise _too_wide(source, beyond, width)
    # A line with no second cell is empty, or is a message that the logger printed.
    lone = frame[0][frame.iloc[:, 1:].isna().all(axis=1)]
    frame = frame.drop(lone.index[~lone.astype("string").str.fullmatch(_NUMBER.pattern, na=False)])
    return frame[:-1] if _is_cut_off(_tail(file).decode(**TEXT), delimiter) else frame


def _is_cut_off(tail: str, delimiter: str) -> bool:
    """Whether a capture stopped inside the last line: it is a number, and lacks what the three before it have."""
    *before, last = (_cells(line, delimiter) for line in ["", *tail.rstrip().splitlines()[-4:]])
    if not (last and _NUMBER.fullmatch(last[0]) and len(before) > 2):
        return False
    if len(last) < min(map(len, before[1:])):
        return True
    decimals = [len(re.sub(r"^[^.,]*", "", cells[-1])) for cells in (*before[1:], last) if cells]
    return not tail.endswith("\n") and len(set(decimals[:-1])) == 1 and decimals[-1] < decimals[0]


def _cells(line: str, delimiter: str) -> list[str]:
    line = line.strip() if delimiter == " " else line.rstrip("\n")
    cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _header_cells(line: str, delimiter: str) -> list[str]:
    """NumPy writes a header as a comment."""
    return _cells(re.sub("^[#%] ", "", line), delimiter)


def _named_header(source: str, lines: list[str], names: Collection[str]) -> tuple[int, str, list[str]]:
    """The number of the first row with most of the names, its delimiter and its cells."""
    wanted, most, found = set(map(folded, names)), 0, (1, ",", [""])
    for (number, line), mark in product(enumerate(lines, 1), DELIMITERS):
        cells = _header_cells(line, mark)
        if (count := len(wanted & set(map(folded, cells)))) > most:
            most, found = count, (number, mark, cells)
        if most == len(wanted):
            break
    if not most:
        raise ValueError(
            f"{source}: none of its first {TITLE_ROWS} rows is a header with the columns "
            f"{', '.join(map(repr, names)):.200}. It should be CSV in UTF-8, and its row 1 is "
            f"{lines[0].strip()!r:.200}. Without a header, give each column's number, and without a clock, the period"
        )
    return found


def _any_header(source: str, lines: list[str]) -> tuple[int, str, list[str]]:
    """The same for whatever stands above the numbers, whose delimiter is the one that leaves most numbers."""

    def count(mark: str) -> tuple[float, int]:
        numeric = [bool(_NUMBER.fullmatch(cell)) for line in lines[-20:] for cell in _cells(line, mark) if cell]
        return round(sum(numeric) / max(len(numeric), 1), 1) * (len(numeric) > len(lines[-20:])), sum(numeric)

    delimiter = max(DELIMITERS, key=count)
    rows = [(number, cells) for number, line in enumerate(lines) if any(cells := _header_cells(line, delimiter))]
    for index, ((number, cells), (_, following)) in enumerate(pairwise(rows)):
        if len(cells) == len(following) and all(
            2 * sum(map(_is_datum, each)) >= len(each) for each in (cells, following)
        ):
            above = [row for row in rows[:index][-2:] if len(row[1]) == len(cells) and not any(map(_is_datum, row[1]))]
            if not above:
                return number, delimiter, [""] * len(cells)
            number, cells = above[0] if all(above[0][1]) and are_units(above[-1][1], 1.0) else above[-1]
            return number + 1, delimiter, cells
    raise ValueError(f"{source} has no table of numbers in its first {len(lines)} rows. It should be CSV in UTF-8")


def _is_datum(cell: str) -> bool:
    return bool(re.match(r"\W*\d", cell)) and not re.search("/(s|min)", cell)


def _too_wide(source: str, row: Any, width: int) -> ValueError:
    return ValueError(
        f"{source}, row {row}: there are more cells than the header's {width}. "
        "Decimal commas need semicolons or tabs between the cells"
    )
