"""Opens the Scene pickles of 0.2, which hold the whole object graph under its modules' names.

Only they call `__setstate__`, which here turns each object's attributes into the first form of `storage`.
"""

from typing import Any

import numpy as np
from pydantic import BaseModel

from fx2d_sim.model.naming import Columns, columns_of
from fx2d_sim.pickling import Form
from fx2d_sim.scene import tuning
from fx2d_sim.scene.connection import Connection
from fx2d_sim.scene.contacts import ContactTable
from fx2d_sim.scene.member import Handle
from fx2d_sim.scene.simulation import Simulation
from fx2d_sim.scene.storage import Filler, derive, sets_its_own_state, spec_from, stored_form
from fx2d_sim.spec.values import Spec

_SECTIONS = "settings bodies joints axes drivetrains weights drags shapes vertices heights pairs"
_TRIPLES = "joints.reaction drags.linear drags.quadratic drags.forced pairs.force pairs.impulse pairs.arm_a pairs.arm_b"


def _table_form(attributes: Form) -> Form:
    model = vars(attributes["_model"])
    fields = dict(model["_layout"])

    def rows(memory: Any, section: str, item: Any = np.float32) -> Any:
        row = [(name, item, (3,) * (f"{section}.{name}" in _TRIPLES.split())) for name in fields[section] or ()]
        if isinstance(memory, bytes):
            return np.frombuffer(memory, row)
        return np.frombuffer(memory[model["_starts"][section] :], row or item, model["_lengths"][section])

    state: dict[str, Columns] = {name: columns_of(rows(attributes["state"], name)) for name in _SECTIONS.split()}
    return {
        "entities": attributes["_entities"],
        "state": state,
        "earlier_pairs": columns_of(rows(attributes["_kept"], "pairs")),
        "shapes": rows(model["tables"], "shape_infos", np.int32),
        "drivetrains": model["drivetrain_rows"],
    }


def _form(owner: Any, attributes: Form) -> Form:
    form = _table_form(attributes) if isinstance(owner, ContactTable) else stored_form(owner, attributes)
    return form | {"_built_active": form["_live"]} if isinstance(owner, Connection) else form


def _set_state(owner: Any, state: Any) -> None:
    attributes, slots = state if isinstance(state, tuple) else (state, {})
    if isinstance(owner, Simulation):
        for member in (*attributes["entities"], *attributes["connections"], *attributes["couplings"]):
            if sets_its_own_state(member) and vars(member):
                vars(member).update(_form(member, vars(member)))
                derive(member)
    form = _form(owner, attributes)
    Filler(1)(owner, (form, slots) if slots else form)


def _set_keys(spec: Spec, state: Form) -> None:
    """Keys that were added since take their defaults."""
    keys = {"keys": state["__dict__"], "given": state["__pydantic_fields_set__"]}
    BaseModel.__setstate__(spec, spec_from(type(spec), keys).__getstate__())


setattr(Spec, "__setstate__", _set_keys)  # noqa: B010
for _class in Handle, Simulation, ContactTable:
    setattr(_class, "__setstate__", _set_state)  # noqa: B010
# What a tuner knew is in its handle too, so it is read and dropped.
vars(tuning).update(dict.fromkeys(("AxisTuner", "ConnectionTuner"), tuning.Tuner))
