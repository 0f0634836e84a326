"""Run traced code with no scene."""

import numpy as np

from fx2d_sim.model.model import Model
from fx2d_sim.runtime.launch import Launch
from fx2d_sim.runtime.processor import Processor
from fx2d_sim.runtime.worlds import Worlds
from fx2d_sim.spec.parts import Blueprint
from fx2d_sim.trace.tape import Tape

MODEL = Model(Blueprint())


def new_tape():
    return Tape(MODEL.slots)


def launch_of(tape, count, *, narrow=False):
    initial = np.zeros(MODEL.slots + 8, np.float32)
    return Launch(Worlds(MODEL, count, initial, Processor(count, 1, narrow=narrow)), tape)


def run(function, values, **settings):
    """The function's result for each row of values."""
    values, tape = np.asarray(values, np.float32), new_tape()
    tape.output("y", function(tape.input("x", values.shape[1:])))
    launch = launch_of(tape, len(values), **settings)
    launch.inputs["x"][:] = values
    return launch.run()["y"]
