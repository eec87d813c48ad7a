"""How formulas behave towards an infinite or singular end, as identities that ball arithmetic can bound.

The end is sent to `t = oo`, with `u = exp(t)`. A formula is then rewritten exactly as a sum of coefficients
times monomials `exp(a u) u^b t^c log(t)^d`, whose order is `(a, b, c, d)`. A coefficient stays bounded: it is
built from `Small` monomials, which fall to 0, and `Far` functions, which level off.
"""

from __future__ import annotations

from functools import cmp_to_key, reduce

import sympy as sp

from kangaroo_sym.exact.balls import sign
from kangaroo_sym.solving.continuous.programs import FLAT, Ratio
from kangaroo_sym.solving.continuous.terms import ONE, loggamma

Order = tuple[sp.Expr, ...]
Expansion = dict[Order, sp.Expr]

T = sp.Dummy("t")
_0 = sp.S.Zero
CONSTANT: Order = (_0, _0, _0, _0)
POWER: Order = (_0, ONE, _0, _0)
LOGARITHM: Order = (_0, _0, ONE, _0)
DOUBLE_LOGARITHM: Order = (_0, _0, _0, ONE)
_SCALE = (POWER, LOGARITHM, DOUBLE_LOGARITHM)  # the logarithms of exp(u), u and t
_FADING = 8  # a faster decay than any order can express is counted as this power
LEVELLING = (sp.exp, sp.atan, sp.tanh, sp.erf, sp.erfc, sp.sin, sp.cos)  # the last two swing within [-1, 1]


class NoExpansion(Exception):
    """A formula is not on this scale of monomials."""


class _Varying(sp.Function):
    is_number = False  # it depends on t, though its arguments are numbers


class Small(_Varying):
    """The monomial of the order in its arguments, which is negative."""


class Far(_Varying):
    """`LEVELLING[k]` of a coefficient times a growing monomial: `Far(k, coefficient, *order)`."""


class Stirling(sp.Function):
    """The remainder of Stirling's formula for `loggamma(1 / s)`, which lies between 0 and `s / 12`."""


def compare(first: Order, second: Order) -> int:
    return next((side for a, b in zip(first, second) if a != b and (side := sign(a - b))), 0)


by_growth = cmp_to_key(compare)


def monomial(order: Order) -> sp.Expr:
    a, b, c, d = order
    return sp.exp(a * sp.exp(T) + b * T) * T**c * sp.log(T) ** d


def log_monomial(order: Order) -> Expansion:
    """A bound on a monomial's logarithm, which is exact but for `log(log(t)) <= log(t)`."""
    return total(dict(zip(_SCALE, order)), {DOUBLE_LOGARITHM: abs(order[3])})


def in_t(expansion: Expansion) -> sp.Expr:
    """The formula in `T` that an expansion stands for."""
    formula = sp.Add(*(coefficient * monomial(order) for order, coefficient in expansion.items()))
    formula = formula.replace(Small, lambda *order: monomial(order))
    formula = formula.replace(Far, lambda k, inner, *order: LEVELLING[k](inner * monomial(order)))
    return formula.replace(Stirling, lambda s: sp.loggamma(1 / s) - _stirling(1 / s))


def limit(coefficient: sp.Expr) -> sp.Expr | None:
    """A coefficient's limit, if it has one."""
    value = coefficient.replace(Small, lambda *_: _0).replace(Stirling, lambda _: _0)
    value = value.replace(lambda part: isinstance(part, Ratio) and part.args[0] == 0, lambda _: ONE)
    value = value.replace(Far, lambda k, inner, *_: LEVELLING[k](sp.oo * sign(inner)))
    return None if value.has(sp.AccumBounds, sp.nan, sp.zoo, sp.oo, -sp.oo) else value


def expand(formula: sp.Expr, x: sp.Symbol, point: Expansion) -> Expansion:
    """The expansion of a smooth formula, given that of `x`."""
    if not formula.has(x):
        return total({CONSTANT: formula})
    if formula == x:
        return point
    if formula.is_Pow and formula.exp.has(x):
        return expand(sp.exp(formula.exp * sp.log(formula.base), evaluate=False), x, point)
    if isinstance(formula, sp.log) and (softened := _softplus(formula.args[0], x, point)) is not None:
        return softened
    if formula.func in _REWRITTEN:
        return expand(_REWRITTEN[formula.func](*formula.args), x, point)
    parts = [expand(argument, x, point) for argument in formula.args]
    if formula.is_Add or formula.is_Mul:
        return total(*parts) if formula.is_Add else reduce(_product, parts)
    if formula.is_Pow:
        return _power(parts[0], formula.exp)
    if formula.func in _RULES:
        return _RULES[formula.func](parts[0])
    return _function(formula.func, *parts)


def total(*parts: Expansion) -> Expansion:
    total: Expansion = {}
    for part in parts:
        for order, coefficient in part.items():
            total[order] = total.get(order, _0) + coefficient
    return {order: c for order, c in total.items() if c != 0 and not (c.is_Add and sp.expand_mul(c) == 0)}


def _product(first: Expansion, second: Expansion) -> Expansion:
    return total(*({shifted(a, b, 1): c * d} for a, c in first.items() for b, d in second.items()))


def _scaled(expansion: Expansion, factor: sp.Expr) -> Expansion:
    return _product(expansion, {CONSTANT: factor})


def shifted(order: Order, other: Order, times: sp.Expr | int) -> Order:
    return tuple(a + times * b for a, b in zip(order, other))


def top_order(expansion: Expansion) -> Order:
    return max(expansion, key=by_growth, default=CONSTANT)


def _over(expansion: Expansion, order: Order) -> sp.Expr:
    """An expansion divided by a monomial that none of its own outgrows, as a coefficient."""
    return sp.Add(
        *(c if own == order else c * Small(*shifted(own, order, -1)) for own, c in expansion.items())
    )


def _split(expansion: Expansion) -> tuple[Expansion, sp.Expr, Expansion]:
    """The growing part, the coefficient of 1, and the vanishing part."""
    large, small = ({o: c for o, c in expansion.items() if compare(o, CONSTANT) == s} for s in (1, -1))
    return large, expansion.get(CONSTANT, _0), small


def _flat(function: object, small: Expansion) -> Expansion:
    return _scaled(small, Ratio(_over(small, CONSTANT), FLAT.index(function))) if small else {}


def _power(base: Expansion, exponent: sp.Expr) -> Expansion:
    if exponent.is_Integer and exponent > 0:
        return reduce(_product, [base] * exponent)
    top = top_order(base)
    order = shifted(CONSTANT, top, exponent)
    if exponent.is_Integer or compare(order, CONSTANT) <= 0:
        return {order: _over(base, top) ** exponent}
    # The leading term stands alone, so that it can cancel, as in sqrt(1 + x^2) - x.
    return _product({order: base[top] ** exponent}, _exp(_scaled(_log_of_rest(base, top), exponent)))


def _log_of_rest(expansion: Expansion, top: Order) -> Expansion:
    """The logarithm of an expansion over its leading term."""
    rest = {shifted(order, top, -1): c / expansion[top] for order, c in expansion.items() if order != top}
    return _flat(FLAT[0], rest)


def _log(argument: Expansion) -> Expansion:
    top = top_order(argument)
    if top[3] != 0:
        raise NoExpansion
    return total(dict(zip(_SCALE, top)), {CONSTANT: sp.log(argument[top])}, _log_of_rest(argument, top))


def _exp(argument: Expansion) -> Expansion:
    large, constant, small = _split(argument)
    if all(order in _SCALE and not c.has(Small, Far) for order, c in large.items()):
        order = (*(large.get(order, _0) for order in _SCALE), _0)
        return _product({order: sp.exp(constant)}, total({CONSTANT: ONE}, _flat(FLAT[1], small)))
    if _direction(argument) != -1 or compare(top_order(argument), LOGARITHM) <= 0:
        raise NoExpansion
    return {shifted(CONSTANT, POWER, -_FADING): _far(sp.exp, total(argument, {LOGARITHM: _FADING * ONE}))}


def _direction(expansion: Expansion) -> int:
    """The sign of the infinity that an expansion tends to, or 0."""
    top = top_order(expansion)
    leading = limit(expansion[top]) if compare(top, CONSTANT) > 0 else None
    return 0 if leading is None else sign(leading)


def _far(function: object, argument: Expansion) -> sp.Expr:
    top = top_order(argument)
    return Far(LEVELLING.index(function), _over(argument, top), *top)


def _softplus(argument: sp.Expr, x: sp.Symbol, point: Expansion) -> Expansion | None:
    """`log(1 + exp(z))` for a `z` that may grow faster than any order."""
    factors = sp.Mul.make_args(argument - 1)
    if not any(isinstance(factor, sp.exp) for factor in factors) or any(f.is_negative for f in factors):
        return None
    logs = (f.args[0] if isinstance(f, sp.exp) else sp.log(f, evaluate=False) for f in factors)
    z = total(*(expand(log, x, point) for log in logs))
    return total(z, _log(total({CONSTANT: ONE}, _exp(_scaled(z, -ONE))))) if _direction(z) > 0 else None


def _sine(argument: Expansion, phase: sp.Expr = _0) -> Expansion:
    large, constant, small = _split(argument)
    if large:
        return {CONSTANT: _far(sp.cos if phase else sp.sin, argument)}
    half = _flat(sp.sin, _scaled(small, sp.S.Half))
    cosine = total({CONSTANT: ONE}, _scaled(_product(half, half), -2 * ONE))
    angle = constant + phase
    return total(_scaled(cosine, sp.sin(angle)), _scaled(_flat(sp.sin, small), sp.cos(angle)))


def _stirling(z: sp.Expr) -> sp.Expr:
    return (z - sp.S.Half) * sp.log(z) - z + sp.log(2 * sp.pi) / 2


def _loggamma(argument: Expansion) -> Expansion:
    large, constant, small = _split(argument)
    if large:
        remainder = Stirling(_over(_power(argument, -ONE), CONSTANT))
        return total(expand(_stirling(T), T, argument), {CONSTANT: remainder})
    if small and constant == 0:
        return total(_function(sp.loggamma, total(small, {CONSTANT: ONE})), _scaled(_log(small), -ONE))
    return _function(sp.loggamma, argument)


def _function(function: sp.FunctionClass, *arguments: Expansion) -> Expansion:
    large, constant, small = _split(arguments[-1])
    if large and function in LEVELLING:
        return {CONSTANT: _far(function, arguments[0])}
    if any(_split(argument)[0] for argument in arguments):
        raise NoExpansion
    if function in FLAT and constant == 0:
        return _flat(function, small)
    return {CONSTANT: function(*(_over(argument, CONSTANT) for argument in arguments))}


_RULES = {
    sp.log: _log,
    sp.exp: _exp,
    sp.sin: _sine,
    sp.cos: lambda argument: _sine(argument, sp.pi / 2),
    loggamma: _loggamma,
}
_REWRITTEN = {
    sp.asin: lambda z: 2 * sp.atan(z / (1 + sp.sqrt(1 - z**2))),
    sp.acos: lambda z: sp.pi / 2 - sp.asin(z),
    sp.tan: lambda z: sp.sin(z) / sp.cos(z),
    sp.sinh: lambda z: (sp.exp(z) - sp.exp(-z)) / 2,
    sp.cosh: lambda z: (sp.exp(z) + sp.exp(-z)) / 2,
}
