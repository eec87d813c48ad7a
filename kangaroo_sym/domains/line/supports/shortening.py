"""Short forms of closed-form results, and the test of whether one is 0."""

from __future__ import annotations

import sympy as sp

from kangaroo_sym.domains.line.supports.checks import points_for
from kangaroo_sym.domains.line.supports.samples import BITS, balls
from kangaroo_sym.exact.forms.normal_form import normal
from kangaroo_sym.exact.forms.shortening import factored, tidy
from kangaroo_sym.exact.linear.scalars import expression
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber
from kangaroo_sym.exact.numbers.balls import value_at
from kangaroo_sym.exact.parameters.conditions import NOTHING, Conditions
from kangaroo_sym.exact.parameters.signs import POSITIVE, hiding
from kangaroo_sym.numeric.precision import precision


def neat(value: sp.Expr) -> sp.Expr:
    """`value` with its exponentials joined, its gamma functions cancelled, and the rest collected."""
    if value.is_Atom or value.has(ImplicitNumber, sp.Integral, sp.Sum, sp.Piecewise, sp.oo, -sp.oo):
        return value
    value = sp.Add(*map(with_powers_joined, sp.Add.make_args(_inside(value))))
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


def with_powers_joined(term: sp.Expr) -> sp.Expr:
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


def vanishes(value: sp.Expr, known: Conditions = NOTHING) -> bool:
    """Whether algebra shows that a formula is 0 wherever some conditions hold."""
    if value == 0:
        return True
    if not _may_vanish(value, known):
        return False
    value = known.resolved(neat(value))
    sides = {s: known.sign(s) for s in value.free_symbols}
    value = value.xreplace(
        {s: k * sp.Dummy(positive=True) if k else sp.Dummy(real=True) for s, k in sides.items()}
    )
    value = normal(sp.expand_log(sp.expand_func(_pythagoras(normal(value)))))
    return bool(value == 0 or (not value.is_Number and hiding(sp.cancel, sp.powsimp(value)) == 0))


def vanishing(value: sp.Expr, known: Conditions) -> Conditions | None:
    """The conditions, with as few parameters made positive as it takes to show that a formula is 0."""
    free = [s for s in sp.ordered(value.free_symbols) if known.signs(s) > POSITIVE]
    if not vanishes(value, known & free):
        return known if free and vanishes(value, known) else None
    for symbol in list(free):
        if vanishes(value, known & (other for other in free if other != symbol)):
            free.remove(symbol)
    return known & free


def _may_vanish(value: sp.Expr, known: Conditions) -> bool:
    """A test at a few points, which spares the algebra for most formulas that are not 0."""
    points = points_for(known, [value], ())
    for bits in (BITS,) if value.has(ImplicitNumber) else (BITS, 8 * BITS):
        with precision(bits):
            if not all(value_at(value, balls(point)).contains(0) for point in points):
                return False
    return True
