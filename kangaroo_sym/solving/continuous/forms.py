"""Short forms of closed-form results, and the conditions on parameters that come with them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import sympy as sp

from kangaroo_sym.errors import KangarooError
from kangaroo_sym.exact.balls import ball
from kangaroo_sym.exact.formulas import factored, tidy
from kangaroo_sym.exact.numbers import ImplicitNumber
from kangaroo_sym.exact.scalars import expression, normal
from kangaroo_sym.numeric.precision import precision
from kangaroo_sym.solving.continuous.pieces import decided, hiding
from kangaroo_sym.solving.continuous.terms import ONE


def neat(value: sp.Expr) -> sp.Expr:
    """`value` with its exponentials joined, its gamma functions cancelled, and the rest collected."""
    if value.is_Atom or value.has(ImplicitNumber, sp.Integral, sp.Sum, sp.Piecewise, sp.oo, -sp.oo):
        return value
    value = sp.Add(*map(joined, sp.Add.make_args(_inside(value))))
    value = _pythagoras(value) if value.has(sp.sin) and value.has(sp.cos) else value
    if not value.is_Add:
        is_rational = (
            value.is_Mul and value.has(sp.Add) and value.free_symbols and value.is_rational_function()
        )
        return min(value, hiding(factored, value), key=sp.count_ops) if is_rational else value
    return min(hiding(_tidy, value), value, key=sp.count_ops)


def _tidy(value: sp.Expr) -> sp.Expr:
    return expression(tidy(value))


def _inside(value: sp.Expr) -> sp.Expr:
    """`value` with every sum inside a function or a power collected."""

    def collected(part: sp.Expr) -> sp.Expr:
        if not part.has(sp.Add):
            return part
        return min(part, hiding(_tidy, _pythagoras(part)), key=sp.count_ops)

    def rebuilt(part: sp.Expr) -> sp.Expr:
        arguments = [collected(argument) for argument in part.args]
        return part if tuple(arguments) == part.args else part.func(*arguments)

    value = value.replace(lambda part: (part.is_Function or part.is_Pow) and part.has(sp.Add), rebuilt)
    return value.replace(sp.besseli, _bessel)


def _bessel(order: sp.Expr, size: sp.Expr) -> sp.Expr:
    """`I_n(|z|)` in terms of `I_n(z)`, for a whole `n`."""
    if order.is_Integer and size.is_Pow and size.exp is sp.S.Half and size.base.is_Pow and size.base.exp == 2:
        return sp.besseli(order, size.base.base) * (size / size.base.base) ** (order % 2)
    return sp.besseli(order, size)


def _pythagoras(value: sp.Expr) -> sp.Expr:
    return value.xreplace({s**2: 1 - sp.cos(s.args[0]) ** 2 for s in value.atoms(sp.sin)})


def joined(term: sp.Expr) -> sp.Expr:
    """A product with one power of each base."""
    if len(term.atoms(sp.gamma)) > 1:
        term = _cancel_gammas(term)
    factors = []
    powers: dict[sp.Expr, sp.Expr] = {}
    for factor in sp.Mul.make_args(term):
        base, power = factor.as_base_exp()
        if power.is_Rational:
            factors.append(factor)
        else:
            powers[base] = powers.get(base, 0) + power
    for factor in list(factors):
        base, power = factor.as_base_exp()
        if base in powers and not base.is_Rational:
            factors.remove(factor)
            powers[base] += power
    return sp.Mul(*factors, *(base ** min(p, normal(p), key=sp.count_ops) for base, p in powers.items()))


def _cancel_gammas(term: sp.Expr) -> sp.Expr:
    lowest: dict[sp.Expr, sp.Expr] = {}
    for gamma in sorted(term.atoms(sp.gamma), key=lambda g: g.args[0].as_coeff_Add()[0]):
        steps = {other: normal(gamma.args[0] - other.args[0]) for other in lowest if lowest[other] == other}
        near = [(other, n) for other, n in steps.items() if n.is_Integer and abs(n) <= 16]
        lowest[gamma] = near[0][0] * sp.rf(near[0][0].args[0], near[0][1]) if near else gamma
    return term.xreplace(lowest)


def vanishes(value: sp.Expr) -> bool:
    """Whether algebra shows that a formula is 0 for positive values of its parameters."""
    if not _may_vanish(value):
        return False
    value = neat(value).xreplace(
        {s: sp.Dummy(positive=True) for s in value.free_symbols if not s.is_negative}
    )
    value = normal(sp.expand_log(sp.expand_func(_pythagoras(normal(value)))))
    return bool(value == 0 or (not value.is_Number and hiding(sp.cancel, sp.powsimp(value)) == 0))


def _may_vanish(value: sp.Expr) -> bool:
    """A quick test at one point, which spares the algebra for most formulas that are not 0."""
    point = {s: sp.Rational(19 + 6 * k, 7) for k, s in enumerate(sp.ordered(value.free_symbols))}
    try:
        with precision(128):
            return bool(ball(value, {s: ball(v) for s, v in point.items()}).contains(0))
    except KangarooError:
        return True


def open_conditions(positive: Iterable[sp.Expr], known: Sequence[sp.Expr] = ()) -> tuple[sp.Expr, ...] | None:
    """Those formulas that must be positive and are not yet known to be. None if one of them cannot be."""
    left: list[sp.Expr] = []
    for formula in positive:
        formula = _same_sign(formula, [*known, *left])
        if (side := decided(formula)) is None:
            left.append(formula)
        elif side <= 0 or formula.is_nonpositive:
            return None
    for formula in list(left):
        if decided(_same_sign(formula, [other for other in left if other != formula])) == 1:
            left.remove(formula)
    return tuple(left)


def _same_sign(formula: sp.Expr, known: Sequence[sp.Expr]) -> sp.Expr:
    """A simpler formula that is positive exactly where this one is."""
    if formula.is_number:
        return formula
    if isinstance(formula, sp.log) or isinstance(-formula, sp.log):
        unit = 1 if isinstance(formula, sp.log) else -1
        return _same_sign(unit * ((unit * formula).args[0] - 1), known)
    kept = ONE
    for factor in sp.Mul.make_args(hiding(factored, formula)):
        base, power = factor.as_base_exp()
        side = decided(base) or next(filter(None, (_implied(base, other) for other in known)), None)
        if power.is_Integer:
            kept *= (side or base) ** (1 if power % 2 else 2)
    kept = kept.as_content_primitive()[1] if kept != 0 else kept
    if known and not kept.is_number and any(_implied(kept, other) == 1 for other in known):
        return ONE
    return kept


def _implied(formula: sp.Expr, positive: sp.Expr) -> int | None:
    """The sign of `a * positive + b`, if `a` and `b` are numbers whose signs agree."""
    constant, rest = formula.as_independent(*formula.free_symbols, as_Add=True)
    offset, varying = positive.as_independent(*positive.free_symbols, as_Add=True)
    if not formula.free_symbols or formula.free_symbols != positive.free_symbols:
        return None
    ratio = hiding(sp.cancel, rest / varying)
    if not ratio.is_number:
        return None
    side = decided(ratio)
    return side if decided(constant - ratio * offset) in (0, side) else None


def as_condition(positive: Iterable[sp.Expr] | None) -> sp.Basic:
    """That formulas are positive, as a SymPy truth value."""

    def relation(formula: sp.Expr) -> sp.Basic:
        constant, rest = formula.as_independent(*formula.free_symbols, as_Add=True)
        return -rest < constant if rest.could_extract_minus_sign() else rest > -constant

    return sp.false if positive is None else sp.And(*map(relation, positive))
