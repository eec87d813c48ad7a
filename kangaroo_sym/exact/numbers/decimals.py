"""Numbers rounded once, to the nearest decimal. A half goes away from zero.

A SymPy float is binary, and is rounded again when it is printed. So of the two floats beside a number, this takes
the one that prints as the number's own nearest decimal.
"""

from __future__ import annotations

import sympy as sp
from flint import arb, fmpq
from mpmath.libmp import dps_to_prec, from_man_exp

from kangaroo_sym.exact.numbers.balls import narrowing, to_float
from kangaroo_sym.exact.numbers.digits import accurate
from kangaroo_sym.exact.sympy_private import exact_float
from kangaroo_sym.numeric.precision import integer_in, precision


def rounded(value: sp.Expr, digits: int) -> sp.Expr:
    """A real number as a float that prints `digits` correct digits. Zero stays exact."""
    bits = dps_to_prec(digits)
    if value.is_Rational and value.p and value.q.bit_count() == 1 and value.p.bit_length() <= bits:
        return exact_float(from_man_exp(value.p, 1 - value.q.bit_length()), bits)
    enclosure = accurate(value, bits + 4)
    if enclosure.is_zero():
        return sp.S.Zero
    sign = 1 if enclosure > 0 else -1
    _, mantissa, exponent, length = to_float(enclosure, bits)._mpf_
    mantissa, exponent = int(mantissa) << (bits - length), exponent - (bits - length)
    with precision(bits + 64 + abs(exponent).bit_length()):
        size = arb((mantissa, exponent))
        places = digits - 1 - integer_in(size.log_base(10).mid().floor())
        units = size * arb(10) ** places
        half = fmpq(2 * integer_in(units.mid().floor()) + 1, 2)
        # The float is less than a seventh of a unit from the number, so mostly no half is near.
        if abs(units - half) < 0.2:
            reaches = _reaches(value, sign, half, places, bits)
            if not (units > half if reaches else units < half):
                mantissa += 1 if reaches else -1
    return exact_float(from_man_exp(sign * mantissa, exponent), bits)


def _reaches(value: sp.Expr, sign: int, half: fmpq, places: int, bits: int) -> bool:
    """Whether `|value| * 10**places >= half`. A number that cannot be told from the half is as near to both sides."""
    if value.is_Rational:
        return bool(fmpq(abs(value.p), value.q) * fmpq(10) ** places >= half)
    for enclosure in narrowing(value, bits + 4):
        with precision(bits + 64 + enclosure.bits() + abs(places).bit_length()):
            gap = sign * enclosure * arb(10) ** places - half
        if not gap.contains(0):
            return bool(gap > 0)
    return True
