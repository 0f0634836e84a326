"""The engine is known by what it does to one small scene, so that a change which moves no bit changes nothing."""

from pathlib import Path

import numpy as np

from fx2d_gym.rollouts.checksums import checksum
from fx2d_gym.task.helpers import wrap
from fx2d_sim.kernels.constants import SWEEPS
from fx2d_sim.kernels.vm.operations import Op
from fx2d_sim.model.model import Model
from fx2d_sim.runtime.launch import Launch
from fx2d_sim.runtime.worlds import Worlds, open_device
from fx2d_sim.spec.files import read_spec
from fx2d_sim.spec.lowering import lower
from fx2d_sim.trace.tape import Tape
from fx2d_sim.trace.traced import apply

SCENE = Path(__file__).with_suffix(".yaml")
STEPS, DT, SUBSTEPS = 10, 0.02, 4
WATCHED = {"bodies": ("x", "y", "angle", "vx", "vy", "spin"), "axes": ("position", "speed", "effort")}
_known: dict[bool, str] = {}


def engine_checksum(model: Model, device: str = "cpu") -> str:
    """The probe runs in the kernel that a batch of `model` does, so none is compiled for its sake."""
    if model.broad_phase not in _known:
        _known[model.broad_phase] = checksum([probe(model, device)])
    return _known[model.broad_phase]


def probe(like: Model, device: str = "cpu") -> np.ndarray:
    """What the scene does, [step, value], with the same way of finding contacts as this model."""
    model = Model(lower(read_spec(SCENE)).blueprint, broad_phase=like.broad_phase)
    start, tape = Tape(model.slots), Tape(model.slots)
    start.measure()

    def slots(section: str, field: str) -> np.ndarray:
        rows = range(len(model.rows(model.initial, section)))
        return np.asarray([model.slot(section, row, field) for row in rows])

    tape.step(DT, SUBSTEPS, SWEEPS)
    seen = [tape.load(slots(section, field)) for section, fields in WATCHED.items() for field in fields]
    x, y = seen[0], seen[1] + 1
    seen += [np.sin(x), np.cos(x), np.exp(y), np.log(y), np.tanh(x), np.arctan2(x, y), y**x, x % y, wrap(9 * x)]
    seen += [apply(Op.HASH, x, y, 1), tape.cast_ray((0.1, 1), (0, -1), 2, 1), tape.total_speed()]
    tape.output("seen", np.hstack(seen), per_tick=True)
    worlds = Worlds(model, 2, model.initial, open_device(device, like, 2, threads=1))
    Launch(worlds, start).run()
    return (
        np.asarray(worlds.device.download(Launch(worlds, tape, ticks=STEPS).run()["seen"][0])) + 0
    )  # without the sign of a zero
