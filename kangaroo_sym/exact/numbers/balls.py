"""SymPy numbers as balls."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from functools import reduce
from typing import cast

import flint
import sympy as sp
from flint import acb, acb_series, arb, fmpq, fmpz_poly
from mpmath.libmp import from_man_exp
from sympy.core.traversal import iterargs

from kangaroo_sym.errors import InputError, PrecisionError
from kangaroo_sym.exact.numbers.functions import function_of
from kangaroo_sym.exact.numbers.identity import identities
from kangaroo_sym.exact.sympy_private import exact_float
from kangaroo_sym.numeric.precision import doubling, precision

EXTRA_BITS = 60_000  # of cancellation that a formula may have
EXTRA_BITS_IMPLICIT = 2_000  # fewer, where each try is a solve

COMPARISONS = {"=": operator.eq, "==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le}
COMPARISONS |= {">": operator.gt, ">=": operator.ge}
_CONSTANTS = {sp.pi: arb.pi, sp.E: arb.const_e, sp.EulerGamma: arb.const_euler, sp.Catalan: arb.const_catalan}
_CONSTANTS[sp.GoldenRatio] = lambda: (1 + arb(5).sqrt()) / 2


class Enclosed(sp.Expr):
    """A number of the package's own."""

    __slots__ = ()

    def _ball(self) -> arb:
        """A ball that holds it, at the current precision."""
        raise NotImplementedError


class Wrapper(Enclosed):
    """One that stands for a formula."""

    __slots__ = ()
    formula: sp.Expr


def ball(value: sp.Expr, known: dict[sp.Expr, arb] | None = None) -> arb:
    """A ball that holds `value`, at the current precision. `known` gives symbols their values and is filled in."""
    if value.is_Rational:
        return arb(fmpq(value.p, value.q))
    known = {} if known is None else known
    if value not in known:
        known[value] = _evaluate(value, known)
    return known[value]


def _evaluate(value: sp.Expr, known: dict[sp.Expr, arb]) -> arb:
    if isinstance(value, Enclosed):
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
    if isinstance(value, sp.Piecewise):
        branches = ((branch, truth(event, known)) for branch, event in value.args)
        branch, holds = next((pair for pair in branches if pair[1] is not False), (sp.nan, None))
        return ball(branch, known) if holds and branch not in (sp.nan, sp.oo, -sp.oo) else arb.nan()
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
    if unknown := value.free_symbols - known.keys():
        names = ", ".join(sorted(map(str, unknown)))
        raise InputError(f"a number is needed here, but {names} has no value. Give it one with subs.")
    if value in (sp.oo, -sp.oo, sp.nan, sp.zoo, sp.I):
        raise InputError(f"{value} is not a finite real number.")
    raise PrecisionError(f"the digits of {value.func.__name__}(...) cannot be proved.")


def value_at(formula: sp.Expr, known: dict[sp.Expr, arb]) -> arb:
    """As `ball`, but NaN for a formula that has none."""
    try:
        return ball(formula, known)
    except (InputError, PrecisionError):
        return arb.nan()


def truth(event: sp.Basic, known: dict[sp.Expr, arb]) -> bool | None:
    """Whether an event holds, if balls can tell."""
    if event.is_Relational:
        gap = value_at(event.lhs, known) - value_at(event.rhs, known)
        side = (gap > 0) - (gap < 0)
        return COMPARISONS[event.rel_op](side, 0) if side or gap.is_zero() else None
    if isinstance(event, sp.Contains) and event.args[1] is sp.S.Integers:
        value = value_at(event.args[0], known)
        return True if value.is_integer() else None if value.contains_integer() else False
    if isinstance(event, sp.And | sp.Or):
        parts, decisive = [truth(part, known) for part in event.args], isinstance(event, sp.Or)
        return decisive if decisive in parts else None if None in parts else not decisive
    if isinstance(event, sp.Not | sp.ITE | sp.Xor):
        parts = [truth(part, known) for part in event.args]
        return None if None in parts else bool(event.func(*parts))
    return None if event.args else bool(event)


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
    if not isinstance(result, acb_series) or result.prec <= order:
        return None
    return result[int(order)].real * arb.fac_ui(int(order))


def real_roots(polynomial: fmpz_poly) -> list[arb]:
    """The real roots, in ascending order and in disjoint balls."""
    roots = cast(list[tuple[acb, int]], polynomial.complex_roots())  # the stub leaves out the multiplicities
    return [root.real for root, _ in roots if root.imag.is_zero()]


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


def to_float(enclosure: arb, bits: int) -> sp.Float:
    """The centre of a ball as a SymPy float of `bits`."""
    mantissa, exponent = enclosure.mid().man_exp()
    return exact_float(from_man_exp(int(mantissa), int(exponent), bits, "n"), bits)


def ends(enclosure: arb) -> tuple[fmpq, fmpq]:
    """The ends of a finite ball, exactly."""
    centre, radius = enclosure.mid().fmpq(), enclosure.rad().fmpq()
    return centre - radius, centre + radius


def working_bits() -> int:
    """The precision of the enclosing `precision` block."""
    return int(flint.ctx.prec)


def bare(value: sp.Expr) -> sp.Expr:
    """`value` without the guards around its formulas."""
    formulas = {part: bare(part.formula) for part in iterargs(value) if isinstance(part, Wrapper)}
    return value.xreplace(formulas) if formulas else value
