import copy
import pickle
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

import pytest

from fx2d_sim.pickling import picklable, unpickle


def _rename(form):
    form["length"] = form.pop("size")


@picklable("fx2d_sim.TestRod", [_rename])
@dataclass(frozen=True, slots=True)
class Rod:
    length: list
    mass: float = 1.0


@picklable("fx2d_sim.TestPair")
class Pair(NamedTuple):
    first: Rod
    second: object


@picklable("fx2d_sim.TestSide")
class Side(Enum):
    LEFT = 0


def test_a_form_comes_back_equal_and_names_no_class():
    pair = Pair(Rod([2.0], 3.0), Side.LEFT)
    assert pickle.loads(pickle.dumps(pair)) == pair
    assert __name__.encode() not in pickle.dumps(pair)


def test_copies_are_shallow_or_deep():
    rod = Rod([2.0])
    assert copy.copy(rod).length is rod.length
    assert copy.deepcopy(rod) == rod and copy.deepcopy(rod).length is not rod.length


def test_an_earlier_form_is_migrated_and_takes_new_defaults():
    assert unpickle("fx2d_sim.TestRod", 1, {"size": [2.0]}) == Rod([2.0], 1.0)


@pytest.mark.parametrize("kind, version", [("fx2d_sim.TestRod", 3), ("fx2d_sim.Unheard", 1)])
def test_a_later_form_is_refused(kind, version):
    with pytest.raises(ValueError, match=f"{kind}.*needs a newer fx2d-gym"):
        unpickle(kind, version, {})
