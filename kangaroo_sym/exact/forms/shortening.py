"""Short forms of results, by expanding, cancelling and factoring. `simplify` is never called: it can stall."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import sympy as sp
from flint import fmpq
from sympy.functions.elementary.hyperbolic import HyperbolicFunction

from kangaroo_sym.errors import LimitError
from kangaroo_sym.exact.forms.field import Field
from kangaroo_sym.exact.forms.generators import recurrences
from kangaroo_sym.exact.forms.normal_form import normal
from kangaroo_sym.exact.linear.scalars import Real, Scalar, exactly, expression, is_rational, objects
from kangaroo_sym.exact.numbers.algebraic import Root
from kangaroo_sym.exact.numbers.ball_numbers import BallFormula, ImplicitNumber
from kangaroo_sym.numeric.precision import quietly

_FACTORED_OPERATIONS = 400  # past which a formula is not factored
_TERMS = 5_000  # in any step of factoring


def as_cell(value: Any) -> Any:
    """A scalar or an expression as a FLINT rational if it is rational, else as an expression."""
    if isinstance(value, Real):
        value = value.value
    if isinstance(value, sp.Basic):
        return fmpq(value.p, value.q) if value.is_Rational else value
    return fmpq(value)


def tidy(value: Scalar) -> Scalar:
    """As `as_cell`: a number in its normal form, which is the same for equal numbers, or a formula shortened."""
    value = as_cell(value)
    if isinstance(value, fmpq) or (value.is_Atom and not isinstance(value, BallFormula)):
        return value
    if value.has(sp.Piecewise) and isinstance(value := with_cases_outermost(value), sp.Piecewise):
        return as_cell(sp.Piecewise(*((tidied(piece), condition) for piece, condition in value.args)))
    collected = normal(value)
    return as_cell(collected if collected.is_number else _collected(collected))


def with_cases_outermost(value: sp.Expr) -> sp.Expr:
    """With its cases outermost. SymPy would take them out of a sum or an integral too, bound variable and all."""
    hidden = {part: sp.Dummy() for part in value.atoms(sp.Sum, sp.Integral)}
    return sp.piecewise_fold(value.xreplace(hidden)).xreplace({name: part for part, name in hidden.items()})


def tidied(value: Scalar) -> sp.Expr:
    """`tidy`, as an expression."""
    return expression(tidy(value))


def factored(value: sp.Expr) -> sp.Expr:
    """`value` cancelled and factored, modulo the relations among its parts, unless that would take too long."""
    if not value.has(sp.Add, HyperbolicFunction) or value.has(sp.oo, -sp.oo, sp.nan, sp.zoo):
        return value
    try:
        field = Field([value], terms=_TERMS)
        return field.expression(field(value))
    except (LimitError, ZeroDivisionError):
        return value


def shortened(value: sp.Expr) -> sp.Expr:
    """The shortest of a few forms of a result. One that is not a closed form is left as it is."""
    if value.is_Atom or value.has(ImplicitNumber, sp.Integral, sp.Sum, sp.Piecewise, sp.oo, -sp.oo):
        return value
    value = value.replace(lambda part: (part.is_Function or part.is_Pow) and part.has(sp.Add), _inside)
    value = sp.Add(*map(with_powers_joined, sp.Add.make_args(value.replace(sp.besseli, _bessel))))
    return _collected(value)


def _shortest(*forms: sp.Expr) -> sp.Expr:
    """The first of those with the fewest operations."""
    return min(dict.fromkeys(forms), key=sp.count_ops)


def _collected(value: sp.Expr) -> sp.Expr:
    if not value.has(sp.Add) or (value.is_number and not value.is_Add):
        return value
    collected = hiding(normal, value)
    is_linear = all(term.as_coeff_Mul()[1].is_Atom for term in sp.Add.make_args(collected))
    if (
        is_linear
        or (collected.is_number and not collected.has(sp.sin))
        or sp.count_ops(collected) > _FACTORED_OPERATIONS
    ):
        return _shortest(collected, value)
    forms = factored(value), collected
    return _shortest(*forms, value) if value.is_Add else _shortest(value, *forms)


def _inside(part: sp.Expr) -> sp.Expr:
    arguments = [_shortest(argument, _collected(argument)) for argument in part.args]
    return part if tuple(arguments) == part.args else part.func(*arguments)


def _bessel(order: sp.Expr, size: sp.Expr) -> sp.Expr:
    """`I_n(|z|)` in terms of `I_n(z)`, for a whole `n`."""
    if order.is_Integer and size.is_Pow and size.exp is sp.S.Half and size.base.is_Pow and size.base.exp == 2:
        return sp.besseli(order, size.base.base) * (size / size.base.base) ** (order % 2)
    return sp.besseli(order, size)


def with_powers_joined(term: sp.Expr) -> sp.Expr:
    """A product with one power of each base."""
    if term.has(sp.gamma):
        term = term.xreplace(
            {f: g for f in term.atoms(sp.factorial) if term.has(g := sp.gamma(f.args[0] + 1))}
        )
    if len(term.atoms(sp.gamma)) > 1:
        term = term.xreplace(recurrences(term))
    factors = []
    powers: dict[sp.Expr, sp.Expr] = {}
    for factor in sp.Mul.make_args(term):
        base, power = factor.as_base_exp()
        if power.free_symbols and base.is_Pow and base.exp == -1:
            base, power = base.base, -power
        if power.is_Rational:
            factors.append(factor)
        else:
            powers[base] = powers.get(base, 0) + power
    for factor in list(factors):
        base, power = factor.as_base_exp()
        if base in powers and not base.is_Rational:
            factors.remove(factor)
            powers[base] += power
    return sp.Mul(*factors, *(base ** _shortest(p, normal(p)) for base, p in powers.items()))


def hiding(algebra: Callable[[sp.Expr], Any], value: sp.Expr) -> Any:
    """`algebra(value)`, with functions and roots as plain symbols.

    SymPy's polynomials would take `exp(p/q)` for a power `p` of `exp(1/q)`, and stall on a long decimal.
    """
    parts = (p for p in value.atoms(sp.Function, sp.Pow) if not (p.is_Pow and p.exp.is_Integer))
    hidden = {
        p: sp.Dummy() for p in sp.ordered(parts) if p.free_symbols or not (p.is_Pow and p.exp is sp.S.Half)
    }
    return algebra(value.xreplace(hidden)).xreplace({symbol: part for part, symbol in hidden.items()})


@quietly
def weighted_sum(weights: np.ndarray, values: np.ndarray) -> Any:
    """The sum of products of two vectors of exact values, tidied."""
    used = weights != 0
    weights, values = exactly(weights[used]), values[used]
    if is_rational(weights):
        if is_rational(values):
            return fmpq(weights @ values)
        elements = [value.element if isinstance(value, Root) else value for value in values]
        if len({value.element.field.key for value in values if isinstance(value, Root)}) == 1 and not any(
            isinstance(element, sp.Basic) for element in elements
        ):
            return as_cell((objects(elements) @ weights).expression())
    return tidy(sp.Add(*(expression(weight) * expression(value) for weight, value in zip(weights, values))))
