"""Proofs that a formula in one cell `Q` is positive, or is analytic, for all `Q` strictly between 0 and `top`."""

from __future__ import annotations

from collections.abc import Callable

import sympy as sp

from kangaroo_sym.domains.principles import Q
from kangaroo_sym.errors import PrecisionError
from kangaroo_sym.exact.numbers.balls import ball
from kangaroo_sym.numeric.precision import precision

_PIECES = 2000  # of the interval, in one proof by balls

_EVERYWHERE: tuple[type, ...] = (sp.Add, sp.Mul, sp.exp, sp.sin, sp.cos, sp.atan, sp.erf, sp.erfc, sp.erfi)
_EVERYWHERE += (sp.sinh, sp.cosh, sp.tanh, sp.sech, sp.asinh)

# Each of these functions is analytic where a formula in its last argument is positive, or is not 0.
_WHERE_POSITIVE: dict[type, Callable[[sp.Expr], sp.Expr]] = {
    **dict.fromkeys((sp.log, sp.gamma, sp.loggamma, sp.polygamma, sp.Ei), lambda x: x),
    **dict.fromkeys((sp.besseli, sp.besselj, sp.besselk, sp.uppergamma, sp.lowergamma), lambda x: x),
    **dict.fromkeys((sp.asin, sp.acos, sp.atanh), lambda x: 1 - x**2),
    sp.acosh: lambda x: x - 1,
    sp.factorial: lambda x: x + 1,
}
_WHERE_NOT_ZERO: dict[type, Callable[[sp.Expr], sp.Expr]] = {
    **dict.fromkeys((sp.tan, sp.sec), sp.cos),
    **dict.fromkeys((sp.cot, sp.csc), sp.sin),
    **dict.fromkeys((sp.coth, sp.csch), lambda x: x),
}


def rough_part(formula: sp.Expr, top: sp.Expr) -> sp.Basic | None:
    """A part of `formula` that could not be proved real and analytic, or None if all of it was."""
    for part in sp.postorder_traversal(formula):
        if part.args and part.has(Q) and not _is_analytic(part, top):
            return part
    return None


def _is_analytic(part: sp.Basic, top: sp.Expr) -> bool:
    """Whether that is proved, given that the arguments are analytic."""
    if isinstance(part, _EVERYWHERE):
        return True
    if part.is_Pow:
        if part.exp.is_Integer:
            return bool(part.exp > 0) or _is_never_zero(part.base, top)
        return is_proved_positive(part.base, top)
    *orders, argument = part.args
    if any(order.has(Q) for order in orders):
        return False
    if part.func in _WHERE_POSITIVE:
        return is_proved_positive(_WHERE_POSITIVE[part.func](argument), top)
    if part.func is sp.LambertW:
        return is_proved_positive(argument + sp.exp(-1), top)
    return part.func in _WHERE_NOT_ZERO and _is_never_zero(_WHERE_NOT_ZERO[part.func](argument), top)


def _is_never_zero(formula: sp.Expr, top: sp.Expr) -> bool:
    return is_proved_positive(formula, top) or is_proved_positive(-formula, top)


def spread_out(formula: sp.Expr, top: sp.Expr) -> sp.Expr:
    """The formula with the interval stretched over all positive `Q`, where SymPy can tell signs."""
    return sp.factor(formula if top is sp.oo else formula.subs(Q, top * Q / (1 + Q)))


def is_proved_positive(formula: sp.Expr, top: sp.Expr) -> bool:
    """By algebra, or by balls on ever shorter pieces. False claims nothing."""
    if formula.is_positive or spread_out(formula, top).is_positive:
        return True
    if top is sp.oo:
        return False
    # Next to an end at which the formula is 0, it is enough that it rises away from that end.
    rises = {
        end: formula.diff(Q) * side for end, side in ((sp.S.Zero, 1), (top, -1)) if formula.subs(Q, end) == 0
    }
    pending = [(sp.S.Zero, top)]
    with precision(64):
        for _ in range(_PIECES):
            low, high = pending.pop()
            known = {Q: ball(low).union(ball(high))}
            try:
                if ball(formula, known) <= 0:
                    return False
                if not any(
                    ball(part, known) > 0
                    for part in (formula, *(rises[x] for x in (low, high) if x in rises))
                ):
                    pending += [(low, (low + high) / 2), ((low + high) / 2, high)]
            except PrecisionError:
                return False
            if not pending:
                return True
    return False
