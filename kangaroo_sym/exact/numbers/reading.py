"""Numbers as users give them, read exactly. Nothing here evaluates text."""

from __future__ import annotations

import math
import re
from decimal import Decimal
from fractions import Fraction
from numbers import Integral
from typing import Any

import numpy as np
import sympy as sp
from flint import fmpq, fmpz

from kangaroo_sym import limits
from kangaroo_sym.errors import InputError

TYPED_DIGITS = 12
_NEAR = 1e-15  # a few units in the last place of a float
_DECIMAL = re.compile(r"([+-]?)(?=\.?\d)(\d*)\.?(\d*)(?:[eE]([+-]?\d+))?", re.ASCII)


def read_decimal(text: str) -> fmpq:
    """`0.25`, `1e-30`, `3/4` or `50%`, exactly."""
    text = text.strip()
    if text.endswith("%"):
        return _decimal(text[:-1], text) / 100
    top, slash, bottom = text.partition("/")
    divisor = _decimal(bottom, text) if slash else 1
    if not divisor:
        raise InputError(f"{text} divides by zero.")
    return _decimal(top, text) / divisor


def _decimal(part: str, text: str) -> fmpq:
    match = _DECIMAL.fullmatch(part.strip())
    if not match:
        raise InputError(f"{text[:40]!r} is not a number.")
    minus, whole, fraction, exponent = match.groups("0")
    size = len(whole) + len(fraction) + abs(int(exponent[:20]))
    limits.check(size, limits.NUMBER_DIGITS, "digits in one number")
    value = fmpz(whole + fraction) * fmpq(10) ** (int(exponent) - len(fraction))
    return -value if minus == "-" else value


def read_number(value: Any) -> sp.Expr:
    """A Python, NumPy or SymPy number, or decimal text, as a SymPy expression without floats."""
    number = read_scalar(value)
    return rational(number) if isinstance(number, fmpq) else number


def read_scalar(value: Any) -> fmpq | sp.Expr:
    """As `read_number`, but a rational stays a FLINT rational, which is much cheaper in bulk."""
    if isinstance(value, float | np.floating):
        return _read_float(value)
    if isinstance(value, fmpq | fmpz):
        return fmpq(value)
    if isinstance(value, Integral | np.bool_):
        return fmpq(int(value))
    if isinstance(value, Fraction | sp.Rational):
        return fmpq(int(value.numerator), int(value.denominator))
    if isinstance(value, sp.Float):
        return _read_float(float(value)) if _is_double(value) else read_decimal(str(value))
    if isinstance(value, sp.Expr):
        if value.has(sp.nan, sp.zoo) or value in (sp.oo, -sp.oo):
            raise InputError(f"{value} is not a finite number.")
        if value.has(sp.I):
            raise InputError(f"{value} is not a real number.")
        return value.xreplace({f: read_number(f) for f in value.atoms(sp.Float)})
    if isinstance(value, str | Decimal) or hasattr(value, "_mpf_"):
        return read_decimal(str(value))
    raise InputError(f"{value!r:.60} is not a number.")


def rational(value: fmpq) -> sp.Rational:
    """A FLINT rational as a SymPy one."""
    return sp.Rational.from_coprime_ints(int(value.p), int(value.q))


def rounding(value: Any) -> float:
    """The relative rounding error that `value` may carry: 0 unless it is a float too long to be typed."""
    if isinstance(value, float | np.floating):
        return 0.0 if _is_typed(value) else float(np.finfo(type(value)).eps)
    if isinstance(value, sp.Float):
        return rounding(float(value)) if _is_double(value) else max(2.0 ** (4 - value._prec), 1e-300)
    if isinstance(value, sp.Basic) and value.args:
        return max(map(rounding, value.atoms(sp.Float)), default=0.0)
    return 0.0


def _is_double(value: sp.Float) -> bool:
    return bool(value._prec == 53 and abs(value._mpf_[2]) < 1130 and value == sp.Float(float(value)))


def _is_typed(value: Any) -> bool:
    digits = str(value).partition("e")[0].replace(".", "").strip("-0")
    return len(digits) <= (6 if isinstance(value, np.float32) else TYPED_DIGITS)


def _read_float(value: Any) -> fmpq:
    if not math.isfinite(value):
        raise InputError(f"{value} is not a finite number.")
    if value == int(value) and abs(value) < 2**53:
        return fmpq(int(value))
    if _is_typed(value):
        return read_decimal(str(value))
    size = abs(value)
    below, at, above = (
        fmpq(*x.as_integer_ratio()) for x in (np.nextafter(size, 0 * size), size, size + np.spacing(size))
    )
    meant = simplest_between((below + at) / 2, (at + above) / 2)
    short = f"{size:.{TYPED_DIGITS - 1}e}"
    if isinstance(value, float) and math.isclose(float(short), size, rel_tol=_NEAR):
        # Arithmetic on decimals leaves 0.7**2 just beside 0.49. A fraction that is there by chance is shorter.
        digits = short.partition("e")[0].replace(".", "").rstrip("0")
        if meant.p * meant.q >= int(digits):
            meant = read_decimal(short)
    return meant if value > 0 else -meant


def simplest_between(low: fmpq, high: fmpq) -> fmpq:
    """The fraction with the least denominator strictly between `0 <= low < high`, by continued fractions."""
    a, b, c, d = int(low.p), int(low.q), int(high.p), int(high.q)
    p0, q0, p1, q1 = 0, 1, 1, 0
    while True:
        whole = a // b
        if (whole + 1) * d < c:
            return fmpq((whole + 1) * p1 + p0, (whole + 1) * q1 + q0)
        p0, q0, p1, q1 = p1, q1, whole * p1 + p0, whole * q1 + q0
        a, b, c, d = d, c - whole * d, b, a - whole * b
