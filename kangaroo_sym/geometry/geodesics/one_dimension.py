"""Closed forms of the distance in one dimension, which is the integral of the metric's square root."""

from __future__ import annotations

import sympy as sp
from sympy.functions.elementary.hyperbolic import HyperbolicFunction
from sympy.integrals.rationaltools import ratint

from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.forms.field import Field
from kangaroo_sym.exact.forms.normal_form import normal
from kangaroo_sym.exact.forms.presentation import presented
from kangaroo_sym.exact.forms.shortening import factored
from kangaroo_sym.exact.numbers.ball_numbers import trusted
from kangaroo_sym.exact.numbers.digits import sign
from kangaroo_sym.exact.numbers.reading import rational
from kangaroo_sym.exact.parameters.conditions import Conditions
from kangaroo_sym.exact.parameters.signs import NEGATIVE, NONNEGATIVE, NULL, POSITIVE, Condition
from kangaroo_sym.geometry.geodesics.differences import (
    change_of_power,
    change_of_primitive,
    may_be_small,
    slope_between,
)
from kangaroo_sym.geometry.geodesics.formula import Formula
from kangaroo_sym.probability.evaluation import for_exp

_CLOSED_DEGREE = 12  # of the metric in its one variable, past which no closed form is sought
_CLOSED_POWER = 1_000


def closed_length(formula: Formula, a: sp.Expr, b: sp.Expr) -> sp.Expr | None:
    """The integral of `sqrt(metric)`, if a substitution makes it that of a rational function.

    The metric must be rational in one variable `u`, a power of `x` or of `exp(x)`, and a square but for at
    most two linear factors. The root `w` of their ratio then does it.
    """
    metric, (x,) = formula.matrix[0].rewrite(HyperbolicFunction, sp.exp), formula.symbols
    field = Field([metric, x] if not metric.has(sp.exp) else [metric], [x], order=1)
    varying = [k for k, key in enumerate(field.keys) if sp.Tuple(*key).has_free(x)]
    if len(varying) != 1:
        return None
    variable = field.generator(axis := varying[0])
    is_exp = isinstance(variable, sp.exp) and not variable.exp.diff(x).has_free(x)
    if not is_exp and variable.as_base_exp()[0] != x:
        return None
    u, w = sp.Dummy("u"), sp.Dummy("w")
    slope = (
        variable.exp.diff(x) * u
        if is_exp
        else variable.as_base_exp()[1] * u ** (1 - 1 / variable.as_base_exp()[1])
    )
    fraction = field(metric).cancelled()
    constant, above = field.factored(fraction.top)
    factors = [*above, *((field.factors[k], -n) for k, n in fraction.bottom.items())]
    if sum(factor.degrees()[axis] for factor, _ in factors) > _CLOSED_DEGREE:
        return None
    if any(abs(power) > _CLOSED_POWER for _, power in factors):
        return None
    generators = [u if k == axis else field.generator(k) for k in range(len(field.keys))]
    whole = rational(constant) / slope**2
    for factor, power in factors:
        terms = (
            rational(c) * sp.Mul(*(g ** int(k) for g, k in zip(generators, m))) for m, c in factor.terms()
        )
        whole *= sp.Add(*terms) ** int(power)
    scale, rest = whole.as_independent(u, as_Add=False)
    ends = [variable.subs(x, for_exp(end)) for end in (a, b)]
    step = None if sp.Tuple(a, b).has(sp.oo, -sp.oo) else change_of_power(variable, x, for_exp(a), for_exp(b))
    root, odd, guards = sp.S.One, [], list[sp.Basic]()
    known = formula.between((a,), (b,))
    for part, power in (factor.as_base_exp() for factor in sp.Mul.make_args(rest) if factor != 1):
        side = _side(part, u, ends, is_exp, known) if power.is_Integer else None
        if side is None and power.is_even and not part.diff(u).has(u):  # either side will do, for both ends
            side, guards = 1, [*guards, part.subs(u, ends[0]) * part.subs(u, ends[1]) > 0]
        elif side is None and power.is_odd and not part.diff(u).has(u):
            assumed = [Condition(part.subs(u, end)) for end in ends]
            side, known, guards = 1, known & assumed, guards + [one.relation for one in assumed]
        if side is None or known.is_impossible:
            return None
        scale, root = scale * side**power, root * (side * part) ** (power // 2)
        odd += [side * part] * int(power % 2)
    is_curved = any(sp.degree(part.as_base_exp()[0], u) > 1 for part in sp.Mul.make_args(rest))
    if len(odd) == 1 and sp.degree(odd[0], u) == 2:
        difference = _over_a_hyperbola(root, odd[0], u, *ends)
        return None if difference is None else sp.Piecewise((_length(scale, difference), sp.And(*guards)))
    if len(odd) > 2 or (odd and is_curved):
        return None
    if scale.is_number and sign(scale) <= 0:
        raise InputError("the metric is not positive between these points.")
    if odd:
        top, bottom = (*odd, sp.S.One)[:2]
        (c0, c1) = (top - w**2 * bottom).subs(u, 0), (top - w**2 * bottom).diff(u)
        root = sp.cancel((root * bottom * w).subs(u, -c0 / c1) * (-c0 / c1).diff(w))
        squares, ends = ends, [sp.sqrt(_value(top / bottom, u, end)) for end in ends]
        step = None if step is None else step * slope_between(top / bottom, u, *squares) / sp.Add(*ends)
    signed = ratint(root.subs(u, w), w)
    if signed.has(sp.I) or any(p.free_symbols - {w} and not p.exp.is_Integer for p in signed.atoms(sp.Pow)):
        return None  # its form depends on the signs of parameters
    primitive = signed.replace(sp.log, lambda inside: sp.log(abs(inside), evaluate=False))
    difference = _value(primitive, w, ends[1]) - _value(primitive, w, ends[0])
    if difference.has(sp.nan):
        return None
    if difference.has(sp.oo, -sp.oo, sp.zoo):
        return sp.oo
    if a.free_symbols and b.free_symbols and not a.free_symbols & b.free_symbols:
        inner = sp.Pow((top / bottom).subs(u, variable), sp.S.Half, evaluate=False) if odd else variable
        difference = _as_printed(signed, w, inner, x, a, b, known)
    elif (
        step is not None
        and not step.has(sp.nan, sp.zoo)
        and (may_be_small(difference) or may_be_small(step / sum(map(abs, ends))))
    ):
        close = change_of_primitive(signed, w, ends[0], ends[1], step)
        difference = difference if close is None else close
    return sp.Piecewise((_length(scale, difference), sp.And(*guards)))


def _length(scale: sp.Expr, difference: sp.Expr) -> sp.Expr:
    if (difference := trusted(difference)).is_number:
        return sp.sqrt(scale) * (difference * sign(difference))
    content, rest = difference.as_content_primitive()
    return sp.sqrt(scale) * content * abs(rest)


def _over_a_hyperbola(
    root: sp.Expr, quadratic: sp.Expr, u: sp.Symbol, a: sp.Expr, b: sp.Expr
) -> sp.Expr | None:
    """The integral of `root * sqrt(quadratic)`, where that is a constant over the root of a positive quadratic."""
    if (weight := factored(root * quadratic)).has(u) or sp.Tuple(a, b).has(sp.oo, -sp.oo):
        return None
    first, second, third = sp.Poly(quadratic, u).all_coeffs()
    low, high = ((2 * first * end + second) / sp.sqrt(4 * first * third - second**2) for end in (a, b))
    return weight * (sp.asinh(high) - sp.asinh(low)) / sp.sqrt(first)


def _as_printed(
    primitive: sp.Expr, w: sp.Symbol, inner: sp.Expr, x: sp.Symbol, a: sp.Expr, b: sp.Expr, known: Conditions
) -> sp.Expr:
    """Between unrelated symbols, the plain change of a primitive in `w`, which is `inner`."""
    products: dict[sp.Expr, sp.Expr] = {}
    rest = sp.S.Zero
    for term in sp.Add.make_args(sp.expand_mul(primitive)):
        weight, part = term.as_independent(w, as_Add=False)
        if isinstance(part, sp.log):
            side = -1 if weight.could_extract_minus_sign() else 1
            products[side * weight] = products.get(side * weight, 1) * part.args[0] ** side
        elif isinstance(part, sp.atan) and part.args[0] == w and inner.is_Pow and inner.exp is sp.S.Half:
            sines = {side: factored(1 / (1 + inner.base**-side)) for side in (1, -1)}
            side = min(sines, key=lambda side: sp.count_ops(sines[side]))
            rest += side * weight * sp.asin(sp.sqrt(sines[side]))
        else:
            rest += term.subs(w, inner)
    logs = []
    for weight, product in products.items():
        ways = [way for way in (1, -1) if normal(product - ((w + 1) / (w - 1)) ** way) == 0]
        if ways and inner.is_Pow and (inside := known.sign(1 - inner.subs(x, a) ** 2)):
            rest += 2 * ways[0] * weight * sp.atanh(sp.sqrt(factored(inner ** (2 * inside))))
        else:
            first, last = (presented(product.subs(w, inner.subs(x, end))) for end in (a, b))
            logs.append(weight * sp.log(last / first))
    return sp.Add(rest.subs(x, b) - rest.subs(x, a), *logs)


def _value(formula: sp.Expr, variable: sp.Symbol, at: sp.Expr) -> sp.Expr:
    """With proved signs under `Abs`, and limits at infinity."""
    if at is sp.oo:
        return sp.limit(formula, variable, at)
    if at.is_number:
        formula = formula.replace(sp.Abs, lambda inside: inside * (sign(inside.subs(variable, at)) or 1))
    value = formula.subs(variable, at)
    return sp.oo if value is sp.zoo else value


def _side(
    factor: sp.Expr, u: sp.Symbol, ends: list[sp.Expr], is_positive: bool, known: Conditions
) -> int | None:
    """The sign of a linear factor between the ends, or of a quadratic one that has no root."""
    first, *others = sp.Poly(factor, u).all_coeffs()
    if len(others) > 1:
        has_no_root = len(others) == 2 and known.sign(others[0] ** 2 - 4 * first * others[1]) == -1
        return known.sign(first) if has_no_root else None
    if is_positive and known.signs(first * others[0]) <= NONNEGATIVE:
        return known.sign(first)
    signs = known.signs(factor.subs(u, ends[0])) - NULL, known.signs(factor.subs(u, ends[1])) - NULL
    if {POSITIVE, NEGATIVE} == set(signs):
        raise InputError("the metric is 0 or infinite somewhere between these points.")
    return min(both) if len(both := signs[0] | signs[1]) == 1 else None
