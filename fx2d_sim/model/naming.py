"""The names under which a state is stored, so that its fields are free to move between releases.

A slot is named by its group, its row and its field. Sections with a row for the same thing share a group, and a field
that moves from one of them to another keeps its name.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fx2d_sim.kernels.data.world import World
from fx2d_sim.kernels.simd.records import Memory
from fx2d_sim.model.model import Model, State

Columns = dict[str, NDArray[np.float32]]
"""Each field of a group, with a value for each row."""

GROUPS = {
    name: {"frames": "bodies"}.get(name, name)
    for name, section in World.sections.items()
    if section.memory == Memory.STATE and name not in ("memory", "extra")
}
"""Of each section of the solver's state."""


def item_name(name: str, index: tuple[int, ...]) -> str:
    return name + "".join(f"[{i}]" for i in index)


def field_names(dtype: np.dtype[Any]) -> list[str]:
    """One for each slot of a row."""
    names = [item_name(name, index) for name in dtype.names or () for index in np.ndindex(dtype[name].shape)]
    return names or ["value"]


def slot_names(model: Model, owners: Mapping[str, Sequence[str]]) -> Iterator[tuple[str, int]]:
    """Names and their slots, in order. `owners` names the first rows of some groups; other groups' are numbered."""
    for section, group in GROUPS.items():
        numbered = (f"{group}.{row}" for row in range(len(model.rows(model.initial, section))))
        fields = field_names(World.sections[section].dtype)
        names = (f"{owner}.{field}" for owner in owners.get(group, numbered) for field in fields)
        yield from ((name, slot) for slot, name in enumerate(names, model.slot(section, 0)))


def columns_of(rows: NDArray[Any]) -> Columns:
    """Views of a section's rows."""
    names = field_names(rows.dtype)
    return dict(zip(names, rows.view(np.float32).reshape(-1, len(names)).T, strict=True))


def named_columns(model: Model, state: State) -> dict[str, Columns]:
    """Views of a whole state, by group."""
    groups: dict[str, Columns] = {}
    for section, group in GROUPS.items():
        groups.setdefault(group, {}).update(columns_of(model.rows(state, section)))
    return groups


def fill(columns: Columns, stored: Columns) -> None:
    """Copy the fields that both have, into the rows that both have."""
    for name in columns.keys() & stored.keys():
        columns[name][: len(stored[name])] = stored[name][: len(columns[name])]
