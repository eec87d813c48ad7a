"""Arithmetic on what users write, with each result's size checked before it is computed."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import sympy as sp
from flint import fmpq

from kangaroo_sym import limits
from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.forms.logarithms import power
from kangaroo_sym.exact.linear.scalars import Scalar, expression, is_rational, scalar
from kangaroo_sym.exact.numbers.balls import ball
from kangaroo_sym.numeric.precision import precision

MOST_BITS = int(limits.NUMBER_DIGITS * 3.33)
_WHAT = "digits in one number"
_LARGEST_ARGUMENT = 1_400  # of a function that grows like a factorial: 1400! has 3,800 digits
# SymPy works these out at whole numbers, or they grow as fast as an exponential.
_STEEP = {sp.factorial, sp.binomial, sp.gamma, sp.loggamma, sp.beta, sp.RisingFactorial, sp.FallingFactorial}
_STEEP |= {sp.digamma, sp.trigamma, sp.polygamma, sp.harmonic, sp.zeta, sp.polylog, sp.expint}
_STEEP |= {sp.lowergamma, sp.uppergamma, sp.besseli, sp.besselk, sp.erfi, sp.Ei, sp.Shi, sp.Chi}
_STEEP |= {sp.airybi, sp.airybiprime}
LARGEST_POWER = 64  # of a sum, which is multiplied out
_LARGEST_SIMPLE_POWER = 500  # of two terms in one symbol


def checked_call(function: Any, *arguments: sp.Expr) -> sp.Expr:
    """`function(*arguments)` in SymPy, refused if the result would be huge."""
    sizes = [_size(argument) for argument in arguments]
    if function is sp.Pow and arguments[1].is_number:
        base = arguments[0]
        bits = sum(max(abs(n.p), n.q).bit_length() - 1 for n in base.atoms(sp.Rational)) + (
            not base.is_Rational
        )
        limits.check(int(bits * sizes[1] / 3.33), limits.NUMBER_DIGITS, _WHAT)
    elif function in (sp.exp, sp.sinh, sp.cosh, sp.sech, sp.csch):
        limits.check(int(sizes[0] / 2.31), limits.NUMBER_DIGITS, _WHAT)
    elif function in _STEEP:
        limits.check(int(max(sizes)), _LARGEST_ARGUMENT, f"is the argument of {function.__name__}")
        if function in (sp.zeta, sp.harmonic, sp.polygamma) and all(a.is_Rational for a in arguments):
            # SymPy adds up the powers.
            limits.check(int(math.prod(sizes) / 2.31), limits.NUMBER_DIGITS, _WHAT)
    try:
        result = power(*arguments) if function is sp.Pow else function(*arguments)
    except (ValueError, TypeError, ZeroDivisionError, sp.PrecisionExhausted) as error:
        raise InputError(f"{function.__name__}{arguments} has no real value.") from error
    if function is sp.beta:  # SymPy writes some as Catalan numbers, which its own `lambdify` cannot evaluate
        result = result.rewrite(sp.catalan, sp.gamma)
    is_simple = result.is_Pow and len(result.base.args) == 2 and len(result.free_symbols) == 1
    check_power(result, _LARGEST_SIMPLE_POWER if is_simple and result.base.is_polynomial() else LARGEST_POWER)
    return result


def check_power(value: sp.Expr, most: int) -> None:
    if value.is_Pow and value.base.is_Add and value.exp.is_Rational:
        limits.check(abs(value.exp.p) // value.exp.q, most, "is the power of a sum")


def call(function: Any, *arguments: Scalar) -> Scalar:
    """`function` of scalars. The result must be real and finite."""
    if function is sp.Pow and (exponent := small_power(*arguments)) is not None:
        return arguments[0] ** exponent
    values = [expression(argument) for argument in arguments]
    result = checked_call(function, *values)
    if result.has(sp.nan, sp.zoo, sp.oo, -sp.oo, sp.I) or (result.is_number and not _is_real(result)):
        raise InputError(f"{function.__name__}({', '.join(map(str, values))}) is not a finite real number.")
    return scalar(result)


def small_power(base: Any, exponent: Any) -> int | None:
    """The exponent, if it is a natural number to which a rational, or a table of them, can safely be raised."""
    values = np.asarray(base, dtype=object)
    if not isinstance(exponent, fmpq) or exponent.q != 1 or exponent < 0 or not is_rational(values):
        return None
    height = max(fmpq(value).height_bits() for value in values.flat)
    return int(exponent.p) if exponent.p * height <= MOST_BITS else None


def reciprocal(value: Scalar) -> Scalar:
    if not value:
        raise InputError("this divides by zero.")
    return fmpq(1) / value


def bounded(value: Any) -> Any:
    """`value`, unless it is a rational past the limit."""
    if isinstance(value, fmpq) and value.height_bits() > MOST_BITS:
        limits.check(int(value.height_bits() / 3.32), limits.NUMBER_DIGITS, _WHAT)
    return value


def _size(value: sp.Expr) -> float:
    if not value.is_number or not value.is_finite or value.has(sp.I):
        return 0.0
    with precision(MOST_BITS if not value.is_Rational else 53):
        enclosure = ball(value)
        return min(float(enclosure.abs_upper()), 1e200) if enclosure.is_finite() else 0.0


def _is_real(value: sp.Expr) -> bool:
    for bits in (64, MOST_BITS):
        with precision(bits):
            if ball(value).is_finite():
                return True
    return False
