"""Our numbers inside a user's formula, as SymPy's `evalf` sees them.

An evaluator takes a precision and the options of that one call. Only our own classes have this one, so a formula
without them is evaluated as ever.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import sympy as sp
from mpmath.libmp import from_man_exp

from kangaroo_sym import limits
from kangaroo_sym.errors import LimitError, PrecisionError
from kangaroo_sym.exact.numbers.balls import narrowing, to_float
from kangaroo_sym.exact.numbers.digits import accurate, is_identically_zero
from kangaroo_sym.exact.numbers.identity import identities
from kangaroo_sym.exact.sympy_private import caller
from kangaroo_sym.numeric.precision import bits_for, precision

_SIGN_BITS = 32  # SymPy asks for fewer where it only wants a sign
_SYMPY_REACH = 333  # bits of cancellation that SymPy makes up for by itself
_REACH = 1100  # a smaller difference is 0.0 as a float
_LONGEST_FLOAT = 2**24  # bits


def check_bits(number: sp.Expr, bits: int) -> None:
    """Refuse more digits of an implicit number than the limit, with room for cancellation."""
    if bits > 2 * bits_for(limits.DIGITS) and identities(number):
        limits.check_digits(int(bits * 0.30103))


def evaluate(number: sp.Expr, bits: int, options: dict[str, Any]) -> tuple[Any, None, int | None, None]:
    check_bits(number, bits)
    # The sum around this number reads `maxprec` to see whether to try again with more bits.
    wants_digits = options.setdefault("kangaroo_first_bits", bits) > _SIGN_BITS
    if "maxprec" in options:
        options["maxprec"] = max(options["maxprec"], _reach(number, wants_digits))
    enclosure = accurate(number, bits + 4)
    if enclosure.is_zero():
        return None, None, None, None
    with precision(bits + 8):
        is_near_one = abs(abs(enclosure) - 1) < 2.0**-8
    if is_near_one and wants_digits and (longer := _beside_one(number, 1 if enclosure > 0 else -1, bits)):
        return longer[0], None, longer[1], None
    # SymPy reports a logarithm's digits as right, however few its argument had.
    is_inside_log = is_near_one and caller("evaluate", "evalf")[1] == "evalf_log"
    if is_inside_log and wants_digits and not is_identically_zero(number - 1):
        raise _NoDigits("this number cannot be told from 1, so no digit of its logarithm can be proved.")
    return to_float(enclosure, bits)._mpf_, None, bits, None


class _NoDigits(PrecisionError, ValueError):
    """SymPy's printers evaluate terms to sort them, and go on after a ValueError."""


def _reach(number: sp.Expr, wants_digits: bool) -> int:
    """The cancellation to make up for. Numbers from long inputs can be close, and more so near an optimum."""
    own = identities(number)
    usual = _REACH if wants_digits and all(identity.proved for identity in own) else _SYMPY_REACH
    return usual + min(2 * max((identity.height for identity in own), default=0), bits_for(limits.DIGITS))


@lru_cache(maxsize=256)
def _beside_one(number: sp.Expr, one: int, bits: int) -> tuple[Any, int] | None:
    """A number near 1 or -1, with `bits` of its distance from there, which `log` and `acos` need; and its length."""
    offset = number - one
    try:
        for enclosure in narrowing(offset, bits):
            is_dear = enclosure.rad() * 2**_REACH < 1 and identities(offset)
            if enclosure.rel_accuracy_bits() >= bits or is_dear:
                break
    except (LimitError, PrecisionError):
        return None
    if enclosure.rel_accuracy_bits() < bits or enclosure.is_zero():
        return None
    is_negative, mantissa, exponent, length = to_float(enclosure, bits)._mpf_
    if -exponent > _LONGEST_FLOAT:
        return None
    whole = (one << -exponent) + (-1) ** is_negative * int(mantissa)
    return from_man_exp(whole, exponent), bits - exponent - length
