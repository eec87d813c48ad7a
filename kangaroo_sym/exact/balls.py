"""Digits and signs of SymPy numbers, from ball arithmetic at rising precision.

SymPy's own `evalf` can return wrong digits and wrong signs under cancellation, so nothing that decides an
answer uses it. A class takes part here by defining `_ball()`, which works at FLINT's current precision.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Iterator
from functools import reduce

import flint
import sympy as sp
from flint import acb_series, arb, fmpq, fmpz_poly
from mpmath.libmp import from_man_exp
from sympy.core.traversal import iterargs
from sympy.functions.elementary.hyperbolic import HyperbolicFunction
from sympy.functions.elementary.trigonometric import TrigonometricFunction

from kangaroo_sym.errors import InputError, PrecisionError
from kangaroo_sym.exact.functions import function_of
from kangaroo_sym.exact.identity import identities
from kangaroo_sym.exact.typeset import PlainPrinter
from kangaroo_sym.numeric.precision import doubling, precision

EXTRA_BITS = 60_000  # of cancellation that a formula may have
EXTRA_BITS_IMPLICIT = 2_000  # fewer, where each try is a solve
_FEW_TERMS = 200

_CONSTANTS = {sp.pi: arb.pi, sp.E: arb.const_e, sp.EulerGamma: arb.const_euler, sp.Catalan: arb.const_catalan}
_CONSTANTS[sp.GoldenRatio] = lambda: (1 + arb(5).sqrt()) / 2


def ball(value: sp.Expr, known: dict[sp.Expr, arb] | None = None) -> arb:
    """A ball that holds `value`, at the current precision. `known` gives symbols their values and is filled in."""
    if value.is_Rational:
        return arb(fmpq(value.p, value.q))
    known = {} if known is None else known
    if value not in known:
        known[value] = _evaluate(value, known)
    return known[value]


def _evaluate(value: sp.Expr, known: dict[sp.Expr, arb]) -> arb:
    if hasattr(value, "_ball"):
        return value._ball()
    if value.is_Pow:
        base, exponent = ball(value.base, known), value.exp
        if exponent.is_Integer:
            return (flint.acb(base) ** int(exponent)).real  # a real power of a ball around 0 is NaN
        return base.sqrt() if exponent is sp.S.Half else base ** ball(exponent, known)
    if value.is_Add or value.is_Mul:
        return reduce(operator.add if value.is_Add else operator.mul, (ball(a, known) for a in value.args))
    if function := function_of(type(value)):
        return function.real(*(ball(argument, known) for argument in value.args))
    if isinstance(value, sp.Subs):
        points = {variable: ball(point, known) for variable, point in zip(value.variables, value.point)}
        return ball(value.expr, {symbol: ball(symbol, known) for symbol in value.free_symbols} | points)
    if isinstance(value, sp.Derivative) and (slope := _derivative(value, known)) is not None:
        return slope
    if value in _CONSTANTS:
        return _CONSTANTS[value]()
    if value.is_Float:
        return ball(sp.Rational(value))
    if isinstance(value, sp.CRootOf) and value.is_real:
        return real_roots(fmpz_poly([int(c) for c in reversed(value.poly.all_coeffs())]))[value.index]
    if isinstance(value, sp.AlgebraicNumber):
        return ball(value.as_expr(), known)
    if value.free_symbols:
        names = ", ".join(sorted(map(str, value.free_symbols)))
        raise InputError(f"a number is needed here, but {names} has no value. Give it one with subs.")
    if value in (sp.oo, -sp.oo, sp.nan, sp.zoo, sp.I):
        raise InputError(f"{value} is not a finite real number.")
    raise PrecisionError(f"the digits of {value.func.__name__}(...) cannot be proved.")


def _derivative(value: sp.Derivative, known: dict[sp.Expr, arb]) -> arb | None:
    """A derivative that SymPy has no name for, such as zeta's, from the function's power series."""
    function = function_of(type(value.expr))
    (variable, order), *others = value.variable_count
    arguments = value.expr.args
    if (
        not function
        or not function.analytic
        or others
        or any(a.has(variable) and a != variable for a in arguments)
    ):
        return None
    series = acb_series([ball(variable, known), 1], prec=int(order) + 1)
    try:
        result = function.analytic(*(series if a == variable else ball(a, known) for a in arguments))
    except ValueError:
        return None
    return result[int(order)].real * arb.fac_ui(int(order)) if result.prec > order else None


def real_roots(polynomial: fmpz_poly) -> list[arb]:
    """The real roots, in ascending order and in disjoint balls."""
    return [root.real for root, _ in polynomial.complex_roots() if root.imag.is_zero()]


def narrowing(value: sp.Expr, bits: int) -> Iterator[arb]:
    """Ever narrower balls around `value`, starting near `bits`, until it is not worth going on."""
    for working in doubling(bits + 16, bits + EXTRA_BITS):
        with precision(working):
            enclosure = ball(value)
        yield enclosure
        if working > bits + EXTRA_BITS_IMPLICIT:
            heights = [identity.height for identity in identities(value)]
            if heights and working > bits + EXTRA_BITS_IMPLICIT + 2 * max(heights):
                return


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


def to_float(enclosure: arb, bits: int) -> sp.Float:
    """The centre of a ball as a SymPy float of `bits`."""
    mantissa, exponent = enclosure.mid().man_exp()
    return sp.Float._new(from_man_exp(int(mantissa), int(exponent), bits, "n"), bits)


def ends(enclosure: arb) -> tuple[fmpq, fmpq]:
    """The ends of a finite ball, exactly."""
    centre, radius = enclosure.mid().fmpq(), enclosure.rad().fmpq()
    return centre - radius, centre + radius


def working_bits() -> int:
    """The precision of the enclosing `precision` block."""
    return int(flint.ctx.prec)


def bare(value: sp.Expr) -> sp.Expr:
    """`value` without the guards around its formulas."""
    formulas = {part: bare(part.formula) for part in iterargs(value) if hasattr(part, "formula")}
    return value.xreplace(formulas) if formulas else value


def is_identically_zero(value: sp.Expr) -> bool:
    """Whether algebra alone shows that `value` is 0. False proves nothing: only cheap rewritings are tried."""
    from kangaroo_sym.exact.normal_form import MOST_TERMS, normal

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
