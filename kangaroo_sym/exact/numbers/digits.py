"""Digits and signs of SymPy numbers, from balls at rising precision and, for a zero, from algebra.

SymPy's own `evalf` can return wrong digits and wrong signs under cancellation, so nothing that decides an
answer uses it.
"""

from __future__ import annotations

import itertools

import sympy as sp
from flint import arb
from sympy.core.traversal import iterargs
from sympy.functions.elementary.hyperbolic import HyperbolicFunction
from sympy.functions.elementary.trigonometric import TrigonometricFunction

from kangaroo_sym.errors import InputError, PrecisionError
from kangaroo_sym.exact.forms.normal_form import MOST_TERMS, normal
from kangaroo_sym.exact.numbers.balls import ball, bare, narrowing
from kangaroo_sym.exact.numbers.printing import PlainPrinter
from kangaroo_sym.numeric.precision import precision

_FEW_TERMS = 200


def accurate(value: sp.Expr, bits: int) -> arb:
    """A ball around `value` with `bits` correct leading bits."""
    for attempt, enclosure in enumerate(narrowing(value, bits)):
        if enclosure.is_finite() and enclosure.rel_accuracy_bits() >= bits:
            return enclosure
        if attempt == 2 and enclosure.contains(0) and is_identically_zero(value):
            return arb(0)
    raise unresolved(value, enclosure)


def sign(value: sp.Expr) -> int:
    """The proved sign of a real number: -1, 0 or 1."""
    if value.is_Rational:
        return (value.p > 0) - (value.p < 0)
    if value.is_Number and not value.is_finite and value is not sp.nan:
        return 1 if value is sp.oo else -1
    enclosure = accurate(value, 4)
    return (enclosure > 0) - (enclosure < 0)


def nearest_float(value: sp.Expr) -> float:
    """`value` as a float, right to the last bit or two."""
    for enclosure in narrowing(value, 56):
        if enclosure.is_finite() and (
            enclosure.rel_accuracy_bits() >= 56 or not float(enclosure.abs_upper())
        ):
            return float(enclosure) + 0.0
    raise unresolved(value, enclosure)


def is_identically_zero(value: sp.Expr) -> bool:
    """Whether algebra alone shows that `value` is 0. False proves nothing: only cheap rewritings are tried."""
    value = bare(value)
    if sum(1 for _ in itertools.islice(iterargs(value), 20 * MOST_TERMS)) == 20 * MOST_TERMS:
        return False
    value = sp.numer(top) if (top := normal(value)).is_Mul else top
    waves = value.atoms(TrigonometricFunction, HyperbolicFunction)
    if waves and len(value.args) <= _FEW_TERMS:  # their addition theorems are the exponential's
        return bool(normal(value.xreplace({wave: wave.rewrite(sp.exp) for wave in waves})) == 0)
    if len(value.args) > _FEW_TERMS:
        return False
    radicals = {power for power in value.atoms(sp.Pow) if not power.exp.is_Integer}
    degree = sp.prod([r.exp.q if r.exp.is_Rational else 99 for r in radicals])
    degree *= sp.prod([root.poly.degree() for root in value.atoms(sp.CRootOf)])
    if 1 < degree <= 32 and not value.atoms(sp.Function, sp.NumberSymbol) and value.is_algebraic:
        return bool(sp.minimal_polynomial(value).is_Symbol)
    return bool(value == 0)


def _is_outside_a_domain(value: sp.Expr) -> bool:
    """Whether a value without a finite ball surely has no finite real value. It may lie on the edge of a domain."""
    known: dict[sp.Expr, arb] = {}
    with precision(256):
        ball(value, known)
        for part, enclosure in list(known.items()):
            arguments = [ball(argument, known) for argument in part.args if isinstance(argument, sp.Expr)]
            if enclosure.is_finite() or not all(argument.is_finite() for argument in arguments):
                continue
            if part.is_Pow or isinstance(part, sp.log):
                if arguments[0] < 0 or (arguments[0].contains(0) and is_identically_zero(part.args[0])):
                    return True
            elif all(argument.is_Rational for argument in part.args) or part.is_extended_real is False:
                return True
    return False


def unresolved(value: sp.Expr, enclosure: arb) -> PrecisionError | InputError:
    """The error for a value whose narrowest ball shows no digit."""
    if not enclosure.is_finite():
        shown = f"{PlainPrinter({'order': 'none'}).doprint(value):.80}"
        if _is_outside_a_domain(value):
            return InputError(f"{shown} is not a finite real number.")
        return PrecisionError(f"{shown} could not be proved to be a finite real number.")
    size = enclosure.abs_upper().str(2, radius=False)
    return PrecisionError(
        f"this value lies within {size} of 0, and could not be proved to be 0 or not to be."
    )
