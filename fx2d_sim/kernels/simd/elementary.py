"""Elementary functions and random numbers from IEEE arithmetic alone, so every processor gives the same bits."""

import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.extending import intrinsic

from fx2d_sim.kernels.simd.compiling import kernel
from fx2d_sim.kernels.simd.lanes import Lanes, floor, where, widen
from fx2d_sim.kernels.simd.records import INT32

# log 2 in two parts, the first so short that its product with an exponent is exact.
LOG2_HIGH = 355 / 512
LOG2_LOW = math.log(2) - LOG2_HIGH
ROOT_HALF_BITS = 0x3F3504F3


def _on_bits(compute: Callable[..., ir.Value], *, whole: bool) -> Any:
    """Make a function of three Lanes' bit patterns. Its result is a whole number, or else a bit pattern."""

    @intrinsic
    def function(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
        def emit(context: Any, builder: ir.IRBuilder, sig: Any, args: Any) -> ir.Value:
            integers = widen(INT32, a.width)
            bits = compute(builder, integers, *(builder.bitcast(arg, integers) for arg in args))
            return (builder.sitofp if whole else builder.bitcast)(bits, args[0].type)

        return a(a, b, c), emit

    return function


def _stir(builder: ir.IRBuilder, integer: Any, *words: ir.Value) -> ir.Value:
    """Absorb each word with the 32-bit finaliser of MurmurHash3, and keep 24 bits."""
    bits = integer(0x1E3779B9)
    for word in words:
        bits = builder.add(bits, word)
        for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
            bits = builder.mul(builder.xor(bits, builder.lshr(bits, integer(shift))), integer(factor - 2**32))
        bits = builder.xor(bits, builder.lshr(bits, integer(16)))
    return builder.lshr(bits, integer(8))


def _exponent_bits(builder: ir.IRBuilder, integer: Any, bits: ir.Value, *_: ir.Value) -> ir.Value:
    return builder.ashr(builder.sub(bits, integer(ROOT_HALF_BITS)), integer(23))


def _fraction_bits(builder: ir.IRBuilder, integer: Any, bits: ir.Value, *_: ir.Value) -> ir.Value:
    return builder.sub(bits, builder.shl(_exponent_bits(builder, integer, bits), integer(23)))


_stirred = _on_bits(_stir, whole=True)
_exponent = _on_bits(_exponent_bits, whole=True)
_fraction = _on_bits(_fraction_bits, whole=False)
_low_bits_as_exponent = _on_bits(lambda builder, integer, bits, *_: builder.shl(bits, integer(23)), whole=False)


@kernel
def hashed(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    return _stirred(a, b, c) * 2.0**-24


@kernel
def exp(x: Lanes) -> Lanes:
    """e^x = 2^n e^r, with |r| at most half of log 2. Results below 2e-38 are 0, and those above 2e38 infinite."""
    n = floor(x * (1 / (LOG2_HIGH + LOG2_LOW)) + 0.5)
    r = x - n * LOG2_HIGH - n * LOG2_LOW
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720 + r * (1 / 5040)))))))
    biased = n + (2.0**23 + 127)
    return where(n < -125, 0.0, where(n > 127, math.inf, series * _low_bits_as_exponent(biased, x, x)))


@kernel
def log(x: Lanes) -> Lanes:
    """log(2^n m) = n log 2 + 2 artanh((m - 1) / (m + 1)), with m between the roots of 1/2 and 2."""
    n, m = _exponent(x, x, x), _fraction(x, x, x)
    s = (m - 1) / (m + 1)
    square = s * s
    series = s * (2 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7 + square * (2 / 9)))))
    finite = n * LOG2_HIGH + (series + n * LOG2_LOW)
    return where(x > 0, where(x < math.inf, finite, x), where(x == 0, -math.inf, math.nan))


@kernel
def tanh(x: Lanes) -> Lanes:
    decay, square = exp(-2 * abs(x)), x * x
    size = (1 - decay) / (1 + decay)
    series = x + x * square * (-1 / 3 + square * (2 / 15 + square * (-17 / 315 + square * (62 / 2835))))
    return where(square < 1 / 16, series, where(x < 0, -size, size))


@kernel
def arctan2(y: Lanes, x: Lanes) -> Lanes:
    """Fold into the first sixteenth of a turn, where Gregory's series converges quickly."""
    steep = abs(y) > abs(x)
    small, large = where(steep, abs(x), abs(y)), where(steep, abs(y), abs(x))
    diagonal = small > 0.41421356 * large
    t = where(diagonal, small - large, small) / where(diagonal, small + large, where(large == 0, 1.0, large))
    s = t * t
    tail = 1 / 9 + s * (-1 / 11 + s * (1 / 13 + s * (-1 / 15)))
    angle = t + t * s * (-1 / 3 + s * (1 / 5 + s * (-1 / 7 + s * tail))) + where(diagonal, math.pi / 4, 0.0)
    angle = where(steep, math.pi / 2 - angle, angle)
    angle = where(x < 0, math.pi - angle, angle)
    return where(y < 0, -angle, angle)
