"""`f(b) - f(a)` with `b - a` as a factor, so that nothing cancels when the two points are close."""

from __future__ import annotations

import sympy as sp

from kangaroo_sym.exact.forms.shortening import factored
from kangaroo_sym.exact.numbers.balls import ball
from kangaroo_sym.numeric.precision import precision

_LARGEST_POWER = 12


def may_be_small(value: sp.Expr, size: float = 1e-2) -> bool:
    """Whether `value` has parameters, or is not clearly larger than `size`."""
    if value.free_symbols:
        return True
    with precision(64):
        return not abs(ball(value)) > size


def slope_between(rational: sp.Expr, x: sp.Symbol, a: sp.Expr, b: sp.Expr) -> sp.Expr:
    """`(f(b) - f(a)) / (b - a)` for a rational function `f` of `x`."""
    y = sp.Dummy()
    return factored((rational.xreplace({x: y}) - rational) / (y - x)).xreplace({x: a, y: b})


def change_of_power(power: sp.Expr, x: sp.Symbol, a: sp.Expr, b: sp.Expr) -> sp.Expr:
    """The change of a power of `x`, or of `exp(x)`."""
    if isinstance(power, sp.exp):
        first, last = power.exp.subs(x, a), power.exp.subs(x, b)
        return 2 * sp.exp((first + last) / 2) * sp.sinh((last - first) / 2)
    exponent = power.as_base_exp()[1]
    if not exponent.is_Rational or max(abs(exponent.p), exponent.q) > _LARGEST_POWER:
        return power.subs(x, b) - power.subs(x, a)
    roots = [end ** sp.Rational(1, exponent.q) for end in (a, b)]
    return (b - a) * slope_between(x**exponent.p, x, *roots) / slope_between(x**exponent.q, x, *roots)


def change_of_primitive(
    primitive: sp.Expr, x: sp.Symbol, a: sp.Expr, b: sp.Expr, step: sp.Expr
) -> sp.Expr | None:
    """The change of the integral of a rational function with no pole from `a` to `b`, which are `step` apart.

    None if that integral is not written in rational functions, logarithms and arc tangents.
    """
    rational, changes = sp.S.Zero, []
    for term in sp.Add.make_args(sp.expand_mul(primitive)):
        weight, function = term.as_independent(x, as_Add=False)
        if function.is_rational_function(x):
            rational += term
            continue
        if not isinstance(function, sp.log | sp.atan):
            return None
        inside = function.args[0]
        first, last = inside.xreplace({x: a}), inside.xreplace({x: b})
        rise = step * slope_between(inside, x, a, b)
        if isinstance(function, sp.atan):
            changes.append(weight * sp.atan2(rise, 1 + first * last))
        else:  # log(r) = 2 asinh((r - 1) / (2 sqrt(r)))
            changes.append(2 * weight * sp.asinh(rise / (2 * first * sp.sqrt(last / first))))
    return sp.Add(step * slope_between(rational, x, a, b), *changes)
