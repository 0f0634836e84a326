"""Traced code against the same code on real arrays."""

import math
import zlib
from functools import partial

import numpy as np
import pytest
from tracing import MODEL, launch_of, run

from fx2d_sim.kernels.vm.operations import WORDS, Op
from fx2d_sim.trace.assembler import assemble
from fx2d_sim.trace.errors import TraceError
from fx2d_sim.trace.tape import Tape
from fx2d_sim.trace.traced import apply

NAN = np.nan
MATRIX = np.array([[1.0, 0.0, -2.0], [0.5, 3.0, 1.0]])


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
    lambda x: np.stack([np.sum([x[0] > 0, x[1] > 0]), np.mean([x[0] > 0, x[1] > 0, True]), sum(x > 0), sum(list(x))]),
    lambda x: np.hstack([np.mean([x[0], x[1]]), np.std([x[0], x[1]]), np.linalg.norm([x[0], 2]), np.sum([x, x], 0)]),
    lambda x: np.hstack([np.cumsum([x[0] > 0, x[1] > 0]), np.array([x > 0, x > 1]).sum(0), MATRIX @ np.array([*x])]),
    lambda x: np.choose(np.argmax(x), MATRIX.T) + np.take(x, np.arange(3) - np.argmin(x), mode="wrap")[:2],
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


def test_an_index_out_of_range_gives_nan_and_a_float_is_rounded_down():
    indices, table = [-4, -3, -1, 0, 1.7, 2, 3, np.nan], np.array([5, 7, 9])
    np.testing.assert_array_equal(
        run(lambda i: np.full_like(i, table, shape=3)[i], indices), [NAN, 5, 9, 5, 7, 9, NAN, NAN]
    )
    np.testing.assert_array_equal(run(lambda i: np.choose(i, table), indices), [NAN, NAN, NAN, 5, 7, 9, NAN, NAN])


def test_division_with_a_remainder_is_exact():
    rng = np.random.default_rng(0)
    periods = rng.choice([0.1, -0.1, 0.02, 3, 2 * np.pi], 20_000).astype(np.float32)
    pairs = np.stack([periods * rng.integers(-1000, 1000, 20_000).astype(np.float32), periods], 1)
    np.testing.assert_array_equal(run(lambda p: np.stack(divmod(*p)), pairs).T, divmod(*pairs.T))
    pairs[:, 0] = rng.uniform(-1e10, 1e10, 20_000)
    np.testing.assert_array_equal(run(lambda p: p[0] % p[1], pairs), pairs[:, 0] % pairs[:, 1])


def test_a_stored_truth_comes_back_as_a_float_and_still_combines():
    np.testing.assert_array_equal(run(lambda x: ~x[0] & x[1], [[0, 0], [0, 1], [1, 0], [1, 1]]), [0, 1, 0, 0])


def add_to_a_real_array(x, alias=lambda total: None):
    total = np.ones(3)
    other = alias(total)
    total += x
    return total * 2 if other is None else other


def test_a_real_array_takes_a_sum_in_place_only_if_nothing_else_holds_it():
    np.testing.assert_array_equal(run(add_to_a_real_array, [[1, 2, 3]]), [[4, 6, 8]])
    for alias in (lambda total: total, lambda total: total[1:]):
        with pytest.raises(TraceError, match=r"a = a \+ b(.|\n)*: total \+= x"):
            run(partial(add_to_a_real_array, alias=alias), [[1, 2, 3]])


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
        (lambda x: x[x > 0], "where=mask"),
        (lambda x: x[3], "out of bounds"),
        (lambda x: x[[0, 3]], "out of range"),
        (lambda x: x[: x[0].astype(int)], "slice's end"),
        (lambda x: [5, 7][x[0]], "np.choose"),
        (lambda x: MATRIX[x[0]], "np.choose"),
        (lambda x: MATRIX[0, x > 0], "np.where"),
        (lambda x: np.take(MATRIX, x[0]), "np.choose"),
        (lambda x: np.take([5, 7], x), "np.choose"),
        (lambda x: np.roll(x, x[0]), "wrap"),
        (lambda x: np.array([x[0], x[1]], np.float32), "np.stack"),
        (lambda x: np.array([x[0] > 0, x[1] > 0]).cumsum(), "np.stack"),
        (lambda x: x.astype(int) & 1, "n % 2"),
        (lambda x: x << 1, "np.left_shift cannot run"),
        (lambda x: x.astype(np.uint8), "not uint8"),
        (lambda x: x.tolist(), "has no `tolist`"),
        (lambda x: np.add(x, 1, out=x), "in place of `out=`"),
        (lambda x: np.clip(x, 0, 1, out=x), "in place of `out=`"),
        (lambda x: np.add.reduce(x), "np.sum"),
        (lambda x: np.where(x > 0), "np.argmax"),
        (lambda x: np.interp(x, [0, 1], [0, 1], period=1), "keyword argument 'period'"),
        (lambda x: np.interp(x, [1, 0], [0, 1]), "rising"),
        (lambda x: np.linalg.norm(np.outer(x, x), 2), "Only vectors"),
        (lambda x: np.ravel(x, "K"), "layout"),
    ],
)
def test_mistakes_quote_their_line(function, advice):
    with pytest.raises(TraceError, match=advice) as caught:
        run(function, np.zeros((1, 3)))
    assert f"test_tracing.py:{function.__code__.co_firstlineno}: (lambda x:" in str(caught.value)
