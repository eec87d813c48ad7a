"""Whether SymPy, mpmath or floats could get a formula wrong, or what a user computes from it in one step."""

from __future__ import annotations

import math
from functools import lru_cache

import sympy as sp
from flint import arb
from mpmath.libmp import NoConvergence

from kangaroo_sym.exact.numbers.balls import ball
from kangaroo_sym.exact.numbers.digits import is_identically_zero
from kangaroo_sym.numeric.precision import precision

_BITS = 192
_LOST_IN_FLOATS = 20  # bits, of the 53 that `lambdify` or a product with a float has
_LOST_IN_A_FUNCTION = 12  # SymPy makes up for none, and takes signs from 2 digits
_FLOAT_RANGE = 2.0**1000
_LONG = 64  # bits of a fraction
_COMBINED_LOGS = 14_000  # bits of a power that `simplify` makes of a logarithm: it cannot print more


def is_fragile(value: sp.Expr) -> bool:
    """Whether a real number must be evaluated in balls, also after `log`, `1 - x`, a difference or `simplify`."""
    known: dict[sp.Expr, arb] = {}
    with precision(_BITS):
        is_near_one = not abs(abs(ball(value, known)) - 1) > 2.0**-_LOST_IN_FLOATS
        return (
            is_near_one
            or _loses_digits(value, known)
            or _has_close_neighbours(value, known)
            or _stalls(known)
            or _has_long_argument(known)
        )


def is_hidden_zero(value: sp.Expr) -> bool:
    """Whether a number that does not look like 0 is proved to be."""
    with precision(_BITS):
        return ball(value).contains(0) and is_identically_zero(value)


def loses_digits(value: sp.Expr) -> bool:
    """Whether a real number itself would be evaluated wrongly."""
    known: dict[sp.Expr, arb] = {}
    with precision(_BITS):
        ball(value, known)
        return _loses_digits(value, known)


def _loses_digits(value: sp.Expr, known: dict[sp.Expr, arb]) -> bool:
    """The bits that ball arithmetic loses show cancellation, in a sum or as in `log(1 + 1e-20)`."""
    functions = [part for part in known if part.is_Function]
    return (
        known[value].rel_accuracy_bits() < _BITS - _LOST_IN_FLOATS
        or any(known[part].rel_accuracy_bits() < _BITS - _LOST_IN_A_FUNCTION for part in functions)
        or (_fits_a_float(known[value]) and not all(map(_fits_a_float, _sizes(value, known))))
        or any(_mpmath_disagrees(part) for part in functions if not _is_elementary(part))
    )


def _sizes(value: sp.Expr, known: dict[sp.Expr, arb]) -> list[arb]:
    return [*known.values(), *(arb(max(abs(n.p), n.q)) for n in value.atoms(sp.Rational))]


def _fits_a_float(size: arb) -> bool:
    return bool(1 / _FLOAT_RANGE < abs(size) < _FLOAT_RANGE)


def _is_elementary(function: sp.Expr) -> bool:
    return type(function).__module__.startswith("sympy.functions.elementary")


@lru_cache(maxsize=1024)
def _mpmath_disagrees(function: sp.Expr) -> bool:
    """Some of mpmath's special functions, such as Hurwitz's zeta, have a tolerance that is absolute."""
    try:
        theirs = function.evalf(20)
    except (ArithmeticError, NoConvergence, NotImplementedError, TypeError, ValueError):
        return True
    return not (theirs.is_Float and abs(ball(theirs) / ball(function) - 1) < 2.0**-62)


def _has_close_neighbours(value: sp.Expr, known: dict[sp.Expr, arb]) -> bool:
    """Values made from long fractions can be so close that SymPy could not evaluate their difference."""
    longest = max((max(abs(n.p), n.q).bit_length() for n in value.atoms(sp.Rational)), default=0)
    return longest > (_LONG if sum(part.is_Function for part in known) > 1 else 4 * _LONG)


def _has_long_argument(known: dict[sp.Expr, arb]) -> bool:
    """NumPy takes no root or function of an integer that a machine word does not hold."""
    applied = (part for part in known if part.is_Function or (part.is_Pow and not part.exp.is_Integer))
    return any(a.is_Integer and a.p.bit_length() >= _LONG for part in applied for a in part.args)


def _stalls(known: dict[sp.Expr, arb]) -> bool:
    """`simplify` writes `n*log(p)` as `log(p**n)`, after taking out the common denominator."""
    terms = [
        (part.as_coeff_Mul(rational=True)[0], factor.args[0])
        for part in known
        if part.is_Mul
        for factor in part.args
        if isinstance(factor, sp.log) and factor.args[0].is_Rational
    ]
    common = math.lcm(*(weight.q for weight, _ in terms))
    return any(abs(w.p) * (common // w.q) * max(n.p, n.q).bit_length() > _COMBINED_LOGS for w, n in terms)
