"""Every function, method and operator of traced values against NumPy, on seeded random calls.

A case is run once on traced values, and once for each world on real arrays. The shapes, the kinds and the values must
agree, and what NumPy refuses must be refused.
"""

import copy
import operator
import random
import warnings
import zlib

import numpy as np
import pytest
from tracing import launch_of, new_tape

from fx2d_sim.trace import traced
from fx2d_sim.trace.errors import TraceError
from fx2d_sim.trace.traced import Traced

TRIALS, WORLDS = 60, 5
DTYPES = {bool: np.bool_, int: np.int64, float: np.float32}
KINDS = tuple(DTYPES)


class Draw(random.Random):
    """The arguments of one call: the same choices in every world, and each world's own values."""

    def __init__(self, seed, world=None):
        super().__init__(seed)
        self.world, self.tape, self.inputs, self.kinds = world, new_tape() if world is None else None, {}, []

    def shape(self, least=0, most=3):
        return tuple(self.choices((0, 1, 2, 3, 4), (1, 8, 10, 10, 4), k=self.randint(least, most)))

    def within(self, shape):
        """A shape that broadcasts to this one."""
        return tuple(self.choice((size, size, 1)) for size in shape[self.choice((0, self.randint(0, len(shape)))) :])

    def axis(self, x):
        return self.randrange(-x.ndim, x.ndim) if x.ndim else None

    def axes(self, x):
        several = tuple(i - self.choice((0, x.ndim)) for i in self.sample(range(x.ndim), self.randint(0, x.ndim)))
        return self.choice((None, self.axis(x), self.axis(x), several, x.ndim + 1))

    def some(self, **keywords):
        return {name: value for name, value in keywords.items() if self.random() < 0.5}

    def array(self, shape=None, kinds=KINDS, low=-4, high=4, special=True, real=False):
        shape, kind = self.shape() if shape is None else shape, self.choice(kinds)
        kind = self.kinds[-1] if self.kinds and self.kinds[-1] in kinds and self.random() < 0.3 else kind
        rng, size = np.random.default_rng(self.getrandbits(32)), (WORLDS, *shape)
        if kind is float:
            values = self.choice((rng.uniform(low, high, size), rng.integers(2 * low, 2 * high + 1, size) / 2))
            if special and self.random() < 0.3:
                values = np.where(rng.random(size) < 0.3, rng.choice([np.nan, np.inf, -np.inf], size), values)
        else:
            values = rng.integers(low, high + 1, size) if kind is int else rng.random(size) < 0.5
        values, constant = values.astype(DTYPES[kind]), self.random() < 0.2
        self.kinds.append(kind)
        if real:
            return values[0].tolist() if self.random() < 0.5 and values.size else values[0]
        if not self.tape:
            return values[0 if constant else self.world].copy()
        if constant:
            return self.tape.lift(values[0])
        name = str(len(self.inputs))
        self.inputs[name] = values
        return self.tape.input(name, shape).astype(kind)

    def operand(self, shape=None, **settings):
        """Traced, or as often a real array, a list or a number."""
        return self.array(shape, real=self.random() < 0.4, **settings)

    def operands(self, count, **settings):
        shape = self.shape()
        operands = [self.array(self.within(shape), **settings)]
        operands += [self.operand(self.within(shape), **settings) for _ in range(count - 1)]
        return self.sample(operands, count)

    def index(self, count, shape=None, from_end=True):
        return self.array(self.shape(0, 2) if shape is None else shape, (int,), -count * from_end, max(count - 1, 0))


def on(make, least=0, **settings):
    """A case that draws an array `x`, and then calls `make(f, d, x)`."""
    return lambda f, d: make(f, d, d.array(d.shape(least), **settings))


def reduction(*names):
    def case(f, d, x):
        mask = d.operand(d.within(x.shape), kinds=(bool,))
        known = {"dtype": float, "initial": d.choice((0, 1)), "where": mask, "ddof": 1, "keepdims": True}
        keywords = d.some(**{name: known[name] for name in ("keepdims", *names)})
        return f(x, d.axes(x), **keywords) if d.random() < 0.5 else f(x, **d.some(axis=d.axes(x)), **keywords)

    return on(case)


def elementwise(count, **settings):
    return lambda f, d: f(*d.operands(count, **settings))


def power(f, d):
    base = d.array()
    kinds = d.choice(((float,), (bool, int)))
    return f(base, d.operand(d.within(base.shape), kinds=kinds, low=-4 if float in (*kinds, *d.kinds) else 0))


def product(f, d):
    inner, batch = d.choice((0, 1, 2, 3, 4, 4)), d.choice(((), (), (2,), (2, 1)))
    first = d.choice(((inner,), (*batch, 2, inner), (*batch, 2, inner), (), (5,)))
    second = d.choice(((inner,), (inner, 3), (*d.within(batch), inner, 3), (*batch, inner, 1), ()))
    return f(d.array(first, special=False), d.operand(second, special=False))


def joining(*names):
    def case(f, d, x):
        parts = [x, *(d.operand(x.shape) for _ in range(d.randint(0, 2)))]
        known = {"axis": d.axis(x) or d.choice((0, None if f is np.concatenate else 0)), "dtype": float}
        return f(d.sample(parts, len(parts)), **d.some(**{name: known[name] for name in names}))

    return on(case)


def take(f, d, x):
    axis, mode = d.choice((None, d.axis(x))), d.choice(("raise", "wrap", "clip"))
    count = x.size if axis is None else x.shape[axis]
    if not x.size:
        return x
    return f(x, d.choice((d.index(count * (1 if mode == "raise" else 3)), [-1, 0], -1)), axis, mode=mode)


def choose(f, d):
    shape, mode = d.shape(0, 2), d.choice(("raise", "wrap", "clip"))
    index = d.index(3, d.within(shape), from_end=False) if mode == "raise" else d.index(7, d.within(shape))
    table = d.choice((d.operand((3, *shape)), [d.operand(d.within(shape)) for _ in range(3)]))
    return f(index, table, mode=mode)


def getitem(f, d, x):
    shape, parts = d.shape(0, 2), []
    for size in x.shape:
        fixed = [slice(None), slice(1, None), slice(None, None, -2), -1, 4, [0, -1], np.arange(size) != 1]
        varying = [d.index(size, d.within(shape)), [d.index(size, ()), 0]] if x.size else []
        parts.append(d.choice(fixed + 4 * varying))
    cut = d.randint(0, len(parts))
    parts = d.choice((parts, parts[:cut], [*parts[:cut], ..., *parts[cut + d.randint(0, 1) :]]))
    if d.random() < 0.3:
        parts.insert(d.randint(0, len(parts)), None)
    return f(x, tuple(parts) if len(parts) != 1 else parts[0])


def interpolate(f, d):
    count = d.randint(1, 4)
    points = np.cumsum(d.operand((count,), kinds=(int, float), low=0, high=2, special=False)) - 2
    return f(d.array(special=count > 1), points, d.operand((count,), special=False), **d.some(left=-9, right=9.5))


def difference(f, d, x):
    axis = d.axis(x)
    ends = d.some(prepend=d.operand(()), append=d.operand(x.shape))
    return f(x, d.choice((1, 1, 0, 2, -1)), axis, **ends) if d.random() < 0.8 else f(x)


def norm(f, d, x):
    if d.random() < 0.4:
        return f(x, d.choice((None, None, "fro")), **d.some(axis=(0, -1), keepdims=True))
    return f(x, d.choice((None, 0, 1, 2, 3, 0.5, np.inf, -np.inf)), d.axis(x), **d.some(keepdims=True))


def clip(f, d, x):
    low, high = (d.operand(d.within(x.shape)) for _ in range(2))
    return f(x, *d.choice(((low, high), (low, None), (None, high))))


def like(*filling):
    return on(lambda f, d, x: f(x, *filling, **d.some(dtype=d.choice(KINDS), shape=d.shape())))


def in_place(case):
    """The change shows through other names and views of an array, and not through copies or scalars."""

    def changing(f, d):
        def change(x, other):
            other = np.array(other) if isinstance(other, list) else other
            held = [x, x.T, x[::-1] if x.ndim else x, x.copy(), x.flatten(), +x.astype(float)]
            return f(x, other), *held

        return case(change, d)

    return changing


def left_and_right(f, d):
    x = d.array()
    return f(x, d.operand(d.within(x.shape) if d.random() < 0.9 else (2, *x.shape)) if x.ndim else d.array())


alone = on(lambda f, d, x: f(x))
converted = on(lambda f, d, x: f(x, d.choice((*KINDS, np.float32, "int32"))), special=False)
ordered = on(lambda f, d, x: f(x, **d.some(order=d.choice("CF"))))
CASES = {
    **dict.fromkeys(("sum", "prod"), reduction("dtype", "initial", "where")),
    **dict.fromkeys(("min", "max", "amin", "amax"), reduction("initial", "where")),
    **dict.fromkeys(("any", "all"), reduction("where")),
    **dict.fromkeys(("var", "std"), reduction("ddof", "where")),
    **dict.fromkeys(("argmin", "argmax"), on(lambda f, d, x: f(x, **d.some(axis=d.axis(x), keepdims=True)))),
    **dict.fromkeys(("cumsum", "cumprod"), on(lambda f, d, x: f(x, **d.some(axis=d.axis(x), dtype=float)))),
    **dict.fromkeys(
        ("round", "around"), on(lambda f, d, x: f(x, **d.some(decimals=d.randint(-1, 2))), kinds=KINDS[1:])
    ),
    **dict.fromkeys(("dot", "matmul"), product),
    **dict.fromkeys(("shape", "ndim", "T"), alone),
    **dict.fromkeys(("ravel", "flatten", "copy"), ordered),
    **dict.fromkeys(("stack", "concatenate"), joining("axis", "dtype")),
    **dict.fromkeys(("hstack", "vstack"), joining("dtype")),
    **dict.fromkeys(("zeros_like", "ones_like"), like()),
    **dict.fromkeys(("atleast_1d", "atleast_2d"), lambda f, d: f(*d.operands(d.randint(1, 2)))),
    **dict.fromkeys(("moveaxis", "swapaxes"), on(lambda f, d, x: f(x, d.axis(x), d.axis(x)), 1)),
    "mean": reduction("dtype", "where"),
    "count_nonzero": reduction(),
    "column_stack": joining(),
    "full_like": like(2.5),
    "astype": converted,
    "power": power,
    "arctan2": elementwise(2, special=False),
    "hypot": elementwise(2, special=False),
    "reciprocal": on(lambda f, d, x: f(x * 2 + 1)),
    "where": lambda f, d: f(*d.operands(3)),
    "clip": on(clip),
    "diff": on(difference, 1),
    "norm": on(norm, 1),
    "outer": lambda f, d: f(d.array(d.shape(0, 2)), d.operand(d.shape(0, 2))),
    "take": on(take),
    "choose": choose,
    "getitem": on(getitem),
    "interp": interpolate,
    "append": on(lambda f, d, x: f(x, d.operand(x.shape), **d.some(axis=d.axis(x)))),
    "size": on(lambda f, d, x: f(x, **d.some(axis=d.axis(x)))),
    "reshape": on(lambda f, d, x: f(x, d.choice((-1, (1, -1), x.shape[::-1], (2, -1))), **d.some(order="F"))),
    "transpose": on(lambda f, d, x: f(x, d.choice((None, d.sample(range(x.ndim), x.ndim))))),
    "squeeze": on(lambda f, d, x: f(x, **d.some(axis=d.axis(x)))),
    "expand_dims": on(lambda f, d, x: f(x, d.choice((0, -1, (0, 2))))),
    "broadcast_to": on(lambda f, d, x: f(x, (2, *(size if size != 1 else 3 for size in x.shape)))),
    "tile": on(lambda f, d, x: f(x, d.choice((2, (2, 1), (1, 1, 1, 2))))),
    "repeat": on(lambda f, d, x: f(x, d.choice((2, 0, [1, 2])), **d.some(axis=d.axis(x)))),
    "roll": on(lambda f, d, x: f(x, d.randint(-5, 5), **d.some(axis=d.axis(x)))),
    "flip": on(lambda f, d, x: f(x, d.axes(x))),
}
CASES |= {f.__name__: elementwise(f.nin) for f in Traced.rules if isinstance(f, np.ufunc) and f.__name__ not in CASES}

BINARY = ("add", "sub", "mul", "truediv", "floordiv", "mod", "and", "or", "xor")
OPERATORS = {
    **dict.fromkeys((*BINARY, "lt", "le", "eq", "ne", "gt", "ge"), elementwise(2)),
    "mul": lambda f, d: f(*(np.array(x) if isinstance(x, list) else x for x in d.operands(2))),
    **dict.fromkeys(("neg", "pos", "abs", "invert"), alone),
    **{f"i{name}": in_place(left_and_right) for name in BINARY},
    "pow": power,
    "ipow": in_place(power),
    "matmul": product,
    "imatmul": in_place(lambda f, d: f(d.array((2, 3), special=False), d.operand((3, 3), special=False))),
}
BUILT_IN = {
    "divmod": (divmod, elementwise(2)),
    "len": (len, on(lambda f, d, x: f(x), 1)),
    "iter": (tuple, on(lambda f, d, x: f(x), 1)),
    "round": (round, lambda f, d: f(d.array((), KINDS[1:], special=False), *d.choice(((), (1,))))),
    "copy": (copy.copy, alone),
    "deepcopy": (copy.deepcopy, alone),
}
ATTRIBUTES = {name for name in vars(Traced) if not name.startswith("_")} - {"rules", "holding", "fixed"}


def method(name):
    if isinstance(vars(Traced).get(name), property):
        return operator.attrgetter(name), alone

    def call(x, *args, **keywords):
        return getattr(x if isinstance(x, Traced) else np.asarray(x), name)(*args, **keywords)

    return call, CASES[name]


CALLS = {
    **{f"np.{f.__name__}": (f, CASES.get(f.__name__)) for f in Traced.rules},
    **{f"x.{name}": method(name) for name in sorted(traced._METHODS | ATTRIBUTES)},
    **{f"__{name}__": (getattr(operator, f"__{name}__"), case) for name, case in OPERATORS.items()},
    **{f"__{name}__": call for name, call in BUILT_IN.items()},
}
LOGIC = {"np.invert", "__invert__"} | {
    form.format(name) for name in ("and", "or", "xor") for form in ("np.bitwise_{}", "__{}__", "__i{}__")
}
SIGNED = {"np.negative", "np.positive", "np.sign", "np.subtract", "__neg__", "__pos__", "__sub__", "__isub__"}


def parts_of(result):
    return list(result) if isinstance(result, tuple) else [result]


def traced_results(f, case, draw):
    results = [draw.tape.lift(part) for part in parts_of(case(f, draw))]
    for i, result in enumerate(results):
        draw.tape.output(str(i), result)
    launch = launch_of(draw.tape, WORLDS)
    for name, values in draw.inputs.items():
        launch.inputs[name][:] = values
    return [(result.kind, values) for result, values in zip(results, launch.run().values(), strict=True)]


@pytest.mark.parametrize("name", CALLS)
def test_a_call_gives_what_numpy_gives(name):
    (f, case), compared = CALLS[name], 0
    assert case, f"{name} is supported, and has no case"
    for trial in range(TRIALS):
        seed = zlib.crc32(name.encode()) + trial
        draw, note = Draw(seed), f"trial {trial}"
        try:
            with warnings.catch_warnings(action="ignore"):
                expected = [parts_of(case(f, real := Draw(seed, world))) for world in range(WORLDS)]
        except (TypeError, ValueError, IndexError):
            if not ((name in LOGIC and float in real.kinds) or (name in SIGNED and set(real.kinds) == {bool})):
                with pytest.raises(TraceError, match=r"test_against_numpy\.py"):
                    case(f, draw)
            continue
        try:
            results = traced_results(f, case, draw)
        except TraceError as error:
            if name in LOGIC and "bits of whole numbers" in str(error):
                continue
            raise
        for (kind, values), wanted in zip(results, zip(*expected, strict=True), strict=True):
            wanted = np.array(wanted)
            assert (kind, values.shape) == (traced.kind_of(wanted.dtype), wanted.shape), note
            # NumPy takes the sine of a truth in float16.
            rtol = 1e-3 if wanted.dtype == np.float16 else 1e-5 if kind is float else 0
            if kind is int and (abs(wanted) > 2**24).any():
                continue
            np.testing.assert_allclose(values, wanted.astype(float), rtol, atol=rtol, err_msg=note)
        compared += 1
    assert compared >= 5


def test_every_operator_has_a_case():
    refused = {"bool", "float", "int", "index", "setitem", "lshift", "rshift", "ilshift", "irshift"}
    elsewhere = {"init", "repr", "getattr", "getitem", "array", "array_ufunc", "array_function"}
    defined = {
        name.strip("_")
        for owner in Traced.__mro__[:-1]
        for name, value in vars(owner).items()
        if name.startswith("__") and callable(value)
    }
    reflected = {f"r{name}" for name in defined}  # the cases put the traced operand on either side
    assert defined - reflected - refused - elsewhere == {*OPERATORS, *BUILT_IN}
