"""Each of the VM's arithmetic operations as a formula, from which both its C and its ONNX follow."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import pi, tau
from typing import Any, NamedTuple

from fx2d_sim.kernels.simd.trig import TAU_HIGH, TAU_LOW
from fx2d_sim.kernels.vm.operations import Op


@dataclass(frozen=True)
class Primitive:
    """A step that both languages have."""

    onnx: str
    c: str
    attributes: tuple[tuple[str, int], ...] = ()

    def __call__(self, *operands: Any) -> "Term":
        return Term(self, operands)


class Term(NamedTuple):
    primitive: Primitive
    operands: tuple[Any, ...]
    """Terms, numbers, and the names of the operation's own operands."""


add, subtract = Primitive("Add", "{0} + {1}"), Primitive("Sub", "{0} - {1}")
multiply, divide = Primitive("Mul", "{0} * {1}"), Primitive("Div", "{0} / {1}")
# fminf and fmaxf would hide a NaN.
minimum = Primitive("Min", "{0} <= {1} || isnan({0}) ? {0} : {1}")
maximum = Primitive("Max", "{0} >= {1} || isnan({0}) ? {0} : {1}")
less, less_equal = Primitive("Less", "{0} < {1}"), Primitive("LessOrEqual", "{0} <= {1}")
equal, where = Primitive("Equal", "{0} == {1}"), Primitive("Where", "{0} ? {1} : {2}")
absolute, negative = Primitive("Abs", "fabsf({0})"), Primitive("Neg", "-{0}")
floor = Primitive("Floor", "floorf({0})")
fmod, power = Primitive("Mod", "fmodf({0}, {1})", (("fmod", 1),)), Primitive("Pow", "powf({0}, {1})")
sqrt, sin, cos, exp, log, tanh, atan = (
    Primitive(name, f"{name.lower()}f({{0}})") for name in ("Sqrt", "Sin", "Cos", "Exp", "Log", "Tanh", "Atan")
)


def _wrap(angle: str) -> Term:
    turns = floor(add(multiply(angle, 1 / tau), 0.5))
    return subtract(subtract(angle, multiply(turns, TAU_HIGH)), multiply(turns, TAU_LOW))


def _arctan2(y: str, x: str) -> Term:
    """Zero has no sign here, unlike in C's atan2f."""
    angle = atan(divide(absolute(y), where(equal(add(absolute(x), absolute(y)), 0.0), 1.0, absolute(x))))
    angle = where(less(x, 0.0), subtract(pi, angle), angle)
    return where(less(y, 0.0), negative(angle), angle)


def _against_divisor(a: str, b: str) -> Term:
    """fmod keeps the sign of a, and a remainder needs that of b."""
    return less(where(less(b, 0.0), negative(fmod(a, b)), fmod(a, b)), 0.0)


def _floor_divide(a: str, b: str) -> Term:
    """It rounds by hand: avr-libc has no rintf, and Arduino.h turns roundf into a cast to long."""
    ratio = divide(subtract(a, fmod(a, b)), b)
    whole = where(less(0.5, subtract(ratio, floor(ratio))), add(floor(ratio), 1.0), floor(ratio))
    return where(equal(b, 0.0), divide(a, b), where(_against_divisor(a, b), subtract(whole, 1.0), whole))


FORMULAS: dict[Op, Callable[..., Term]] = {
    Op.ADD: add,
    Op.SUBTRACT: subtract,
    Op.MULTIPLY: multiply,
    Op.DIVIDE: divide,
    Op.MINIMUM: minimum,
    Op.MAXIMUM: maximum,
    Op.CLIP: lambda x, low, high: minimum(maximum(x, low), high),
    Op.LESS: lambda a, b: where(less(a, b), 1.0, 0.0),
    Op.LESS_EQUAL: lambda a, b: where(less_equal(a, b), 1.0, 0.0),
    Op.EQUAL: lambda a, b: where(equal(a, b), 1.0, 0.0),
    Op.WHERE: lambda condition, yes, no: where(equal(condition, 0.0), no, yes),
    Op.ABSOLUTE: absolute,
    Op.FLOOR: floor,
    Op.SQRT: sqrt,
    Op.SIN: sin,
    Op.COS: cos,
    Op.WRAP: _wrap,
    Op.EXP: exp,
    Op.LOG: log,
    Op.TANH: tanh,
    Op.ARCTAN2: _arctan2,
    Op.FLOOR_DIVIDE: _floor_divide,
    Op.REMAINDER: lambda a, b: where(_against_divisor(a, b), add(fmod(a, b), b), fmod(a, b)),
    Op.POWER: lambda a, b: power(where(equal(a, 0.0), 0.0, a), b),
}


def spell(
    op: Op, operands: Sequence[str], number: Callable[[float], str], emit: Callable[[Primitive, list[str]], str]
) -> str:
    """Emit each primitive of an operation once, in order, and return the name of the last one's result."""
    done: dict[Term, str] = {}

    def name_of(term: Any) -> str:
        if not isinstance(term, Term):
            return term if isinstance(term, str) else number(term)
        if term not in done:
            done[term] = emit(term.primitive, [name_of(operand) for operand in term.operands])
        return done[term]

    return name_of(FORMULAS[op](*operands))
