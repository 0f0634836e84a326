"""Traced code against the same code on real arrays."""

import math
import zlib

import numpy as np
import pytest

from fx2d_sim.kernels.vm.operations import WORDS, Op
from fx2d_sim.model.model import Model
from fx2d_sim.runtime.launch import Launch
from fx2d_sim.runtime.processor import Processor
from fx2d_sim.runtime.worlds import Worlds
from fx2d_sim.spec.parts import Blueprint
from fx2d_sim.trace.assembler import assemble
from fx2d_sim.trace.errors import TraceError
from fx2d_sim.trace.tape import Tape
from fx2d_sim.trace.traced import apply

MODEL = Model(Blueprint())
MATRIX = np.array([[1.0, 0.0, -2.0], [0.5, 3.0, 1.0]])


def launch_of(tape, count, *, narrow=False):
    initial = np.zeros(MODEL.slots + 8, np.float32)
    return Launch(Worlds(MODEL, count, initial, Processor(count, 1, narrow=narrow)), tape)


def run(function, values, **settings):
    values = np.asarray(values, np.float32)
    tape = Tape(MODEL.slots)
    tape.output("y", function(tape.input("x", values.shape[1:])))
    launch = launch_of(tape, len(values), **settings)
    launch.inputs["x"][:] = values
    return launch.run()["y"]


EXPRESSIONS = [
    lambda x: (x[0] + 2) * x[1] - x[2] / 3 + abs(x[0]),
    lambda x: np.hstack([x**2, x**-1, x**0, abs(x) ** 0.5, abs(x) ** 1.7, 2.0**x, -x, x % 0.7, x // 0.7]),
    lambda x: np.stack([np.floor(x), np.ceil(x), np.round(x), np.sign(x), np.copysign(2, x), np.radians(x)]),
    lambda x: np.stack([np.sin(x), np.cos(x), np.tan(x / 3), np.arctan(x), np.arcsin(x / 4), np.arccos(x / 4)]),
    lambda x: np.where((x[0] > 0) & ~(x[1] <= 1) | (x[2] >= 2) ^ (x[0] != x[1]), x, [1, 2, 3]),
    lambda x: np.stack([np.clip(x, -1, x[0] ** 2), x.clip(None, 1), np.minimum(x, 0), np.maximum(x, x[::-1])]),
    lambda x: np.stack([x.sum(), x.mean(), x.prod(), x.min(), x.max(), (x > 0).any(), np.all(x > 0), np.any(x)]),
    lambda x: np.hstack([MATRIX @ x, x @ MATRIX.T, np.dot(x, x), np.outer(x, x).sum(axis=0), np.linalg.norm(x)]),
    lambda x: np.concatenate([np.cumsum(x), np.diff(x), np.roll(x, 1), np.tile(x, 2), np.append(x, np.hypot(*x[:2]))]),
    lambda x: np.interp(x, [-2, 0, 1], [5, -1, 4]),
    lambda x: np.sin(np.array([x[0], x[1]])) + np.sum([x[0], x[2]]) + sum(x),
]


@pytest.mark.parametrize("function", EXPRESSIONS)
def test_traced_code_agrees_with_numpy_and_both_widths_agree_exactly(function):
    values = np.random.default_rng(0).uniform(-3, 3, (50, 3)).astype(np.float32)
    wide = run(function, values)
    np.testing.assert_allclose(wide, [function(row.astype(float)) for row in values], rtol=1e-5, atol=2e-6)
    np.testing.assert_array_equal(wide, run(function, values, narrow=True))


@pytest.mark.parametrize(
    ("function", "values"),
    [
        (np.exp, np.linspace(-85, 87, 20_001)),
        (np.log, np.geomspace(1e-37, 1e38, 20_001)),
        (np.log, np.linspace(0.5, 2, 20_001)),
        (np.tanh, np.linspace(-12, 12, 20_001)),
        (np.tanh, np.geomspace(1e-20, 1, 2_001)),
        (np.arctan, np.sinh(np.linspace(-12, 12, 20_001))),
    ],
)
def test_elementary_functions_are_within_a_few_roundings(function, values):
    values = values.astype(np.float32)
    np.testing.assert_allclose(run(function, values), function(values.astype(float)), rtol=4e-7)


@pytest.mark.parametrize("function", [np.exp, np.log, np.tanh, np.arctan, lambda x: np.clip(x, -1, 1)])
def test_special_values(function):
    values = np.array([0, -1, 1000, -1000, np.inf, -np.inf, np.nan], np.float32)
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(run(function, values), function(values), rtol=1e-6)


def test_arctan2_in_every_quadrant_and_on_the_axes():
    points = np.array([(y, x) for y in (-2, -0.1, 0, 0.7, 3) for x in (-3, -0.7, 0, 0.1, 2)])
    np.testing.assert_allclose(run(lambda p: np.arctan2(*p), points), np.arctan2(*points.T), rtol=4e-7)


def test_functions_and_random_numbers_have_the_same_bits_on_every_machine():
    def mixed(x):
        drawn = apply(Op.HASH, x, 1.0, 2.0)
        return np.stack([drawn, np.exp(x), np.log(drawn), np.tanh(x), np.arctan2(x, drawn - 0.5)])

    assert zlib.crc32(run(mixed, np.arange(-500, 500) / 64).tobytes()) == 2635621016


def test_a_table_is_read_at_each_worlds_own_index():
    np.testing.assert_array_equal(run(lambda i: (0 * i + np.array([5, 7, 9]))[i], [-1, 0, 1, 2, 8]), [5, 5, 7, 9, 9])


def test_a_stretch_changes_only_its_own_worlds():
    tape, slot = Tape(MODEL.slots), MODEL.slots
    x = tape.input("x", ())
    tape.store(slot, 1.0)
    with tape.when(x > 20):
        tape.store(slot, tape.load(slot) + x)
        with tape.when(x % 2):
            tape.store(slot, -tape.load(slot))
    tape.output("y", tape.load(slot))
    launch = launch_of(tape, 40)
    launch.inputs["x"][:] = np.arange(40)
    assert launch.run()["y"].tolist() == [1 if x <= 20 else (1 + x) * (-1) ** x for x in range(40)]


def test_repeated_constant_and_unused_work_is_dropped():
    tape = Tape(MODEL.slots)
    x = tape.input("x", ())
    np.exp(x)
    tape.output("y", np.sin(x) * (tape.lift(3) - 2) + np.sin(x) * 2)
    code = assemble(tape).code
    assert code[::WORDS].tolist() == [Op.READ, Op.SIN, Op.MULTIPLY_ADD, Op.WRITE, Op.STOP]


def test_a_long_program_needs_few_registers():
    tape = Tape(MODEL.slots)
    x = tape.input("x", ())
    for _ in range(500):
        x = np.sin(x) + x
    tape.output("y", x)
    assert len(assemble(tape).registers) < 8


@pytest.mark.parametrize(
    ("function", "advice"),
    [
        (lambda x: 1 if x[0] > 0 else 2, "np.where"),
        (lambda x: max(x[0], 1), "np.maximum"),
        (lambda x: math.sin(x[0]), "np.sin"),
        (lambda x: np.sort(x), "np.sort cannot run"),
        (lambda x: np.sinh(x), "np.sinh cannot run"),
        (lambda x: x + np.zeros(2), "do not fit"),
        (lambda x: x.__setitem__(0, 1), "np.stack"),
    ],
)
def test_mistakes_quote_their_line(function, advice):
    with pytest.raises(TraceError, match=advice) as caught:
        run(function, np.zeros((1, 3)))
    assert f"test_tracing.py:{function.__code__.co_firstlineno}: (lambda x:" in str(caught.value)
