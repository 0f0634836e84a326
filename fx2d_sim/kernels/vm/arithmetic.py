"""The VM's arithmetic where NumPy's result takes more than one of the processor's instructions."""

import math

from fx2d_sim.kernels.simd.compiling import kernel
from fx2d_sim.kernels.simd.elementary import exp, log
from fx2d_sim.kernels.simd.lanes import Lanes, floor, where


@kernel
def minimum(a: Lanes, b: Lanes) -> Lanes:
    """Unlike `min`, passes on a NaN in either place, on every processor."""
    return where(a <= b, a, where(a == a, b, a))


@kernel
def maximum(a: Lanes, b: Lanes) -> Lanes:
    return where(a >= b, a, where(a == a, b, a))


@kernel
def floor_divide(a: Lanes, b: Lanes) -> Lanes:
    """a / b may round up to a whole number, as 1 / 0.1 does. The sign of the fused a - q b shows that it did."""
    quotient = floor(a / b)
    rest = where(quotient == 0, a, a - quotient * b)
    overshot = where(b < 0, -rest, rest) < 0
    return where(overshot, quotient - 1, where(b == 0, quotient, quotient + (a - a)))


@kernel
def remainder(a: Lanes, b: Lanes) -> Lanes:
    """With the sign of b. The fused a - q b is exact, and a second round takes in quotients up to 2^46."""
    size, period = abs(a), abs(b)
    rest = size - floor(size / period) * period
    rest = rest - floor(rest / period) * period
    rest = where(size < period, size, where(rest < 0, rest + period, rest))
    rest = where(((a < 0) ^ (b < 0)) & (rest > 0), period - rest, rest)
    return where(b < 0, -rest, rest)


@kernel
def power(base: Lanes, exponent: Lanes) -> Lanes:
    """e^(exponent log |base|). A negative base needs a whole exponent, and keeps its sign if that is odd."""
    size = where((exponent == 0) | (abs(base) == 1), 1.0, exp(exponent * log(abs(base))))
    odd = exponent - 2 * floor(exponent * 0.5) == 1
    real = (exponent == floor(exponent)) | (base == -math.inf)
    return where(base < 0, where(odd, -size, where(real, size, math.nan)), size)
