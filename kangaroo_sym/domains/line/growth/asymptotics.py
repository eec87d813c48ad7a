"""How formulas behave towards an infinite or singular end, as identities that ball arithmetic can bound.

The end is sent to `t = oo`. A formula is then rewritten exactly as a sum of coefficients times monomials (see
`orders`). A coefficient stays bounded: it is built from `Small` monomials, which fall to 0, `Far` functions, which
level off, and the `Remainder`s of asymptotic formulas.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, reduce
from typing import cast

import sympy as sp
from flint import arb

from kangaroo_sym.domains.line.growth.entire import Entire
from kangaroo_sym.domains.line.growth.orders import (
    BOUNDED,
    DOUBLE_LOGARITHM,
    LOGARITHM,
    POWER,
    SLOWEST,
    Order,
    T,
    by_growth,
    compare,
    shifted,
)
from kangaroo_sym.domains.line.growth.tails import TAILS, Remainder
from kangaroo_sym.domains.line.supports.terms import ONE, loggamma
from kangaroo_sym.exact.numbers.balls import ball
from kangaroo_sym.exact.numbers.digits import sign
from kangaroo_sym.exact.numbers.functions import DEFINITIONS
from kangaroo_sym.exact.numbers.programs import FLAT, Ratio
from kangaroo_sym.numeric.precision import precision

Expansion = dict[Order, sp.Expr]
_0 = sp.S.Zero
_FADING = 8  # a decay that is faster than any power, and is no monomial, is counted as this power
LEVELLING = (sp.exp, sp.atan, sp.tanh, sp.erf, sp.erfc, sp.sin, sp.cos)  # the last two swing within [-1, 1]


class NoExpansion(Exception):
    """A formula is not on this scale of monomials."""


class _Varying(sp.Function):
    is_number = False  # it depends on t, though its arguments are numbers


class Small(_Varying):
    """The monomial of an order that falls."""


class Far(_Varying):
    """`LEVELLING[k]` of a coefficient times a growing monomial: `Far(k, coefficient, order)`."""


def log_monomial(order: Order) -> Expansion:
    """A bound on a monomial's logarithm, which is exact but for `log(log(t)) <= log(t)`."""
    return expansion_sum(
        *({DOUBLE_LOGARITHM: abs(c)} if key == SLOWEST else {key: c} for key, c in order.logarithm.items())
    )


def in_t(expansion: Expansion) -> sp.Expr:
    """The formula in `T` that an expansion stands for."""

    formula = sp.Add(*(coefficient * order.monomial for order, coefficient in expansion.items()))
    formula = formula.replace(Small, lambda order: order.monomial)
    return formula.replace(Far, lambda k, inner, order: LEVELLING[k](inner * order.monomial))


def limit(coefficient: sp.Expr) -> sp.Expr | None:
    """A coefficient's limit, if it has one."""
    if not _in_the_limit(coefficient).is_finite():
        return None
    value = coefficient.replace(lambda part: isinstance(part, Small | Remainder), lambda _: _0)
    value = value.replace(lambda part: isinstance(part, Ratio) and part.args[0] == 0, lambda _: ONE)
    value = value.replace(Far, lambda k, inner, _: LEVELLING[k](sp.oo * sign(inner)))
    return None if value.has(sp.AccumBounds, sp.nan, sp.zoo, sp.oo, -sp.oo) else value


@lru_cache(maxsize=1024)
def _in_the_limit(coefficient: sp.Expr) -> arb:
    """A ball that holds every value that a coefficient keeps coming near. It is not finite if that may grow."""
    known: dict[sp.Expr, arb] = {}
    with precision(128):
        for part in sp.postorder_traversal(coefficient):
            if isinstance(part, Small):
                known[part] = arb(0)
            elif isinstance(part, Remainder | Ratio):
                is_zero = ball(part.args[isinstance(part, Remainder)], known).is_zero()
                known[part] = arb(isinstance(part, Ratio)) if is_zero else arb.nan()
            elif isinstance(part, Entire):
                power, z = (ball(argument, known) for argument in part.args)
                known[part] = cast(arb, part.evaluate(power, z)) if z.is_finite() else z
            elif isinstance(part, Far):
                function, inner = LEVELLING[part.args[0]], ball(part.args[1], known)
                level = function(((inner > 0) - (inner < 0)) * sp.oo)
                known[part] = arb(0, 1) if function in (sp.sin, sp.cos) else _level(level)
        return ball(coefficient, known)


def _level(value: sp.Expr) -> arb:
    return ball(value) if value.is_finite else arb.nan()


def expansion_of(formula: sp.Expr, x: sp.Symbol, point: Expansion) -> Expansion:
    """The expansion of a smooth formula, given that of `x`. Raises NoExpansion."""
    for sharp in (False, True):
        with suppress(NoExpansion):
            found = _expand(formula, x, point, sharp)
            if all(_in_the_limit(coefficient).is_finite() for coefficient in found.values()):
                return found
    raise NoExpansion


def _expand(formula: sp.Expr, x: sp.Symbol, point: Expansion, sharp: bool = False) -> Expansion:
    """If `sharp`, functions that level off are expanded about their levels, which may then cancel."""
    if not formula.has(x):
        return expansion_sum({BOUNDED: formula})
    if formula == x:
        return point
    if formula.is_Pow and formula.exp.has(x):
        return _exp(
            _product(_expand(formula.exp, x, point, sharp), _log(_expand(formula.base, x, point, sharp)))
        )
    if isinstance(formula, sp.log) and (softened := _softplus(formula.args[0], x, point)) is not None:
        return softened
    if formula.func in _REWRITTEN and formula.func not in _RULES:
        return _expand(_REWRITTEN[formula.func](*formula.args), x, point, sharp)
    parts = [_expand(argument, x, point, sharp) for argument in formula.args]
    if formula.is_Add or formula.is_Mul:
        return expansion_sum(*parts) if formula.is_Add else reduce(_product, parts)
    if formula.is_Pow:
        return _power(parts[0], formula.exp)
    if isinstance(formula, Entire) and compare(top_order(parts[1]), BOUNDED) > 0:
        return _expand(formula.usual, x, point, sharp)
    if formula.func in _RULES:
        return _RULES[formula.func](*parts)
    if sharp and formula.func in LEVELLING and (side := _direction(parts[0])):
        return _levelling_off(formula.func, parts[0], side)
    return _function(formula.func, *parts)


def _levelling_off(function: sp.FunctionClass, argument: Expansion, side: int) -> Expansion:
    if function is sp.tanh:
        return _expand(side * (1 - 2 / (1 + sp.exp(2 * side * T))), T, argument)
    if function is sp.atan:
        return _expand(side * sp.pi / 2 - sp.atan(1 / T), T, argument)
    rest = _tail(sp.erfc, _scaled(argument, side * ONE))
    return expansion_sum(
        {BOUNDED: function(side * sp.oo)}, _scaled(rest, side * (-ONE if function is sp.erf else ONE))
    )


def _tail(function: object, argument: Expansion) -> Expansion:
    if _direction(argument) != 1:
        raise NoExpansion
    k, tail = next((k, tail) for k, tail in enumerate(TAILS) if tail.function is function)
    remainder = Remainder(k, _over(_power(argument, -ONE), BOUNDED))
    return expansion_sum(
        _expand(tail.leading(T), T, argument), _scaled(_expand(tail.unit(T), T, argument), remainder)
    )


def expansion_sum(*parts: Expansion) -> Expansion:
    total: Expansion = {}
    for part in parts:
        for order, coefficient in part.items():
            total[order] = total.get(order, _0) + coefficient
    return {order: c for order, c in total.items() if c != 0 and not (c.is_Add and sp.expand_mul(c) == 0)}


def _product(first: Expansion, second: Expansion) -> Expansion:
    return expansion_sum(*({shifted(a, b, 1): c * d} for a, c in first.items() for b, d in second.items()))


def _scaled(expansion: Expansion, factor: sp.Expr) -> Expansion:
    return _product(expansion, {BOUNDED: factor})


def top_order(expansion: Expansion) -> Order:
    return max(expansion, key=by_growth, default=BOUNDED)


def _over(expansion: Expansion, order: Order) -> sp.Expr:
    """An expansion divided by a monomial that none of its own outgrows, as a coefficient."""
    return sp.Add(
        *(c if own == order else c * Small(shifted(own, order, -1)) for own, c in expansion.items())
    )


def _split(expansion: Expansion) -> tuple[Expansion, sp.Expr, Expansion]:
    """The growing part, the coefficient of 1, and the vanishing part."""
    large, small = ({o: c for o, c in expansion.items() if compare(o, BOUNDED) == s} for s in (1, -1))
    return large, expansion.get(BOUNDED, _0), small


def _flat(function: object, small: Expansion) -> Expansion:
    return _scaled(small, Ratio(_over(small, BOUNDED), FLAT.index(function))) if small else {}


def _power(base: Expansion, exponent: sp.Expr) -> Expansion:
    if exponent.is_Integer and exponent > 0:
        return reduce(_product, [base] * exponent)
    top = top_order(base)
    order = shifted(BOUNDED, top, exponent)
    if exponent.is_Integer or compare(order, BOUNDED) <= 0:
        return {order: _over(base, top) ** exponent}
    # The leading term stands alone, so that it can cancel, as in sqrt(1 + x^2) - x.
    return _product({order: base[top] ** exponent}, _exp(_scaled(_log_of_rest(base, top), exponent)))


def _log_of_rest(expansion: Expansion, top: Order) -> Expansion:
    """The logarithm of an expansion over its leading term."""
    rest = {shifted(order, top, -1): c / expansion[top] for order, c in expansion.items() if order != top}
    return _flat(FLAT[0], rest)


def _log(argument: Expansion) -> Expansion:
    top = top_order(argument)
    if not argument or SLOWEST in top.logarithm:
        raise NoExpansion
    return expansion_sum(top.logarithm, {BOUNDED: sp.log(argument[top])}, _log_of_rest(argument, top))


def _exp(argument: Expansion) -> Expansion:
    large, constant, small = _split(argument)
    if not any(coefficient.has(_Varying, Remainder) for coefficient in large.values()):
        return _product(
            {Order(large): sp.exp(constant)}, expansion_sum({BOUNDED: ONE}, _flat(FLAT[1], small))
        )
    if _direction(argument) != -1 or compare(top_order(argument), LOGARITHM) <= 0:
        raise NoExpansion
    return {
        shifted(BOUNDED, POWER, -_FADING): _far(sp.exp, expansion_sum(argument, {LOGARITHM: _FADING * ONE}))
    }


def _direction(expansion: Expansion) -> int:
    """The sign of the infinity that an expansion tends to, or 0."""
    top = top_order(expansion)
    leading = limit(expansion[top]) if compare(top, BOUNDED) > 0 else None
    return 0 if leading is None else sign(leading)


def _far(function: object, argument: Expansion) -> sp.Expr:
    top = top_order(argument)
    return Far(LEVELLING.index(function), _over(argument, top), top)


def _softplus(argument: sp.Expr, x: sp.Symbol, point: Expansion) -> Expansion | None:
    """`log(1 + exp(z))` for a `z` whose exponential may be no monomial."""
    factors = sp.Mul.make_args(argument - 1)
    if not any(isinstance(factor, sp.exp) for factor in factors) or any(f.is_negative for f in factors):
        return None
    logs = (f.args[0] if isinstance(f, sp.exp) else sp.log(f, evaluate=False) for f in factors)
    z = expansion_sum(*(_expand(log, x, point) for log in logs))
    return (
        expansion_sum(z, _log(expansion_sum({BOUNDED: ONE}, _exp(_scaled(z, -ONE)))))
        if _direction(z) > 0
        else None
    )


def _sine(argument: Expansion, phase: sp.Expr = _0) -> Expansion:
    large, constant, small = _split(argument)
    if large:
        return {BOUNDED: _far(sp.cos if phase else sp.sin, argument)}
    half = _flat(sp.sin, _scaled(small, sp.S.Half))
    cosine = expansion_sum({BOUNDED: ONE}, _scaled(_product(half, half), -2 * ONE))
    angle = constant + phase
    return expansion_sum(_scaled(cosine, sp.sin(angle)), _scaled(_flat(sp.sin, small), sp.cos(angle)))


def _loggamma(argument: Expansion) -> Expansion:
    large, constant, small = _split(argument)
    if large:
        return _tail(loggamma, argument)
    if small and constant == 0:
        return expansion_sum(
            _function(sp.loggamma, expansion_sum(small, {BOUNDED: ONE})), _scaled(_log(small), -ONE)
        )
    return _function(sp.loggamma, argument)


def _gamma(argument: Expansion) -> Expansion:
    large, constant, small = _split(argument)
    if small and not large and constant == 0:
        return _product(_function(sp.gamma, expansion_sum(small, {BOUNDED: ONE})), _power(small, -ONE))
    return _exp(_loggamma(argument)) if large else _function(sp.gamma, argument)


def _asinh(argument: Expansion) -> Expansion:
    """It is odd, and its logarithm does not cancel on the positive side."""
    side = _direction(argument) or 1
    return _expand(side * DEFINITIONS[sp.asinh](side * T), T, argument)


def _polygamma(order: Expansion, argument: Expansion) -> Expansion:
    large, constant, small = _split(argument)
    n = order.get(BOUNDED, _0)
    if order.keys() <= {BOUNDED} and n in (0, 1):
        if large:
            return _tail((sp.digamma, sp.trigamma)[n], argument)
        if small and constant == 0:
            pole = _scaled(_power(small, -n - 1), 2 * n - 1)
            return expansion_sum(_function(sp.polygamma, order, expansion_sum(small, {BOUNDED: ONE})), pole)
    return _function(sp.polygamma, order, argument)


def _function(function: sp.FunctionClass, *arguments: Expansion) -> Expansion:
    large, constant, small = _split(arguments[-1])
    if large and function in LEVELLING:
        return {BOUNDED: _far(function, arguments[0])}
    if any(_split(argument)[0] for argument in arguments):
        raise NoExpansion
    if function in FLAT and constant == 0:
        return _flat(function, small)
    return {BOUNDED: function(*(_over(argument, BOUNDED) for argument in arguments))}


_RULES: dict[object, Callable[..., Expansion]] = {
    sp.log: _log,
    sp.exp: _exp,
    sp.sin: _sine,
    sp.cos: lambda argument: _sine(argument, sp.pi / 2),
    **dict.fromkeys([loggamma, sp.loggamma], _loggamma),
    sp.gamma: _gamma,
    sp.asinh: _asinh,
    sp.polygamma: _polygamma,
}
_REWRITTEN: dict[type, Callable[..., sp.Expr]] = DEFINITIONS | {
    sp.factorial: lambda z: sp.gamma(z + 1, evaluate=False),
    sp.binomial: lambda n, k: sp.gamma(n + 1) / (sp.gamma(k + 1) * sp.gamma(n - k + 1)),
    sp.beta: lambda a, b: sp.gamma(a) * sp.gamma(b) / sp.gamma(a + b),
}
