"""Short forms of results, by expanding, cancelling and factoring. `simplify` is never called: it can stall."""

from __future__ import annotations

from typing import Any

import numpy as np
import sympy as sp
from flint import fmpq

from kangaroo_sym.exact.forms.normal_form import normal
from kangaroo_sym.exact.linear.scalars import Real, exactly, expression, is_rational, objects
from kangaroo_sym.exact.numbers.algebraic import Root
from kangaroo_sym.exact.numbers.ball_numbers import BallFormula
from kangaroo_sym.numeric.precision import quietly

_FACTORED_OPERATIONS = 200  # SymPy's factoring is slow on larger formulas


def as_cell(value: Any) -> Any:
    """A scalar or an expression as a FLINT rational if it is rational, else as an expression."""
    if isinstance(value, Real):
        value = value.value
    if isinstance(value, sp.Basic):
        return fmpq(value.p, value.q) if value.is_Rational else value
    return fmpq(value)


def tidy(value: Any) -> Any:
    """As `plain`, with like terms collected and, where that is shorter, factored."""
    value = as_cell(value)
    if isinstance(value, fmpq) or (value.is_Atom and not isinstance(value, BallFormula)):
        return value
    if value.has(sp.Piecewise):
        value = sp.piecewise_fold(value)
        if isinstance(value, sp.Piecewise):
            pieces = [(expression(tidy(piece)), condition) for piece, condition in value.args]
            return as_cell(sp.Piecewise(*pieces))
    collected = normal(value)
    if collected.is_number or sp.count_ops(collected) > _FACTORED_OPERATIONS:
        return as_cell(collected)
    is_linear = all(term.as_coeff_Mul()[1].is_Atom for term in sp.Add.make_args(collected))
    return collected if is_linear else min(factored(collected), collected, key=sp.count_ops)


def factored(value: sp.Expr) -> sp.Expr:
    """`value` factored, with `1 - a` in place of `-(a - 1)`, and no minus sign in front that a sum could take."""
    coefficient, factors = sp.factor(value).as_coeff_mul()
    powers = [list(factor.as_base_exp()) for factor in factors]
    sums = [pair for pair in powers if pair[0].is_Add and pair[1].is_Integer]
    for pair in sums:
        if pair[0].as_coeff_Add()[0] < 0:
            pair[0], coefficient = -pair[0], coefficient * (-1) ** pair[1]
    if coefficient < 0 and (odd := [pair for pair in sums if pair[1] % 2]):
        longest = max(odd, key=lambda pair: len(pair[0].args))
        longest[0], coefficient = -longest[0], -coefficient
    return sp.Mul(coefficient, *(base**power for base, power in powers))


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
