"""A combination of logarithms as the logarithm of one product, which is how multipliers are written."""

from __future__ import annotations

import math
from typing import Any

import sympy as sp
from flint import fmpz

from kangaroo_sym.exact.forms.shortening import shortened, tidied
from kangaroo_sym.exact.linear.scalars import expression, is_rational, objects
from kangaroo_sym.exact.numbers.algebraic import Root
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber

_LARGEST_POWER = 24


def log_of_product(terms: list[tuple[Any, Any]]) -> sp.Expr:
    """The sum of `exponent * log(value)` over `(value, exponent)`, as one logarithm where that is short."""
    powers: dict[Any, Any] = {}
    for value, exponent in terms:
        powers[value] = powers.get(value, 0) + exponent
    powers = {value: power for value, power in powers.items() if power}
    root = math.lcm(*(int(getattr(power, "q", 1)) for power in powers.values()))
    if not is_rational(objects(powers.values())) or any(
        abs(power) * root > _LARGEST_POWER for power in powers.values()
    ):
        pivot = expression(next(iter(powers))) if not sum(powers.values()) else 1
        logs: dict[sp.Expr, sp.Expr] = {}
        for value, power in powers.items():
            for base, exponent in _positive_powers(_joined(expression(value) / pivot)):
                logs[base] = logs.get(base, 0) + exponent * expression(power)
        return sp.Add(*(tidied(weight) * sp.log(base) for base, weight in logs.items()))
    fields = {value.element.field.key if isinstance(value, Root) else None for value in powers}
    if len(fields) == 1 and None not in fields:
        product = (
            objects(value.element ** int(power * root) for value, power in powers.items()).prod().expression()
        )
    else:
        product = _joined(
            sp.Mul(*(expression(value) ** int(power * root) for value, power in powers.items()))
        )
    if product.is_Rational and 1 < root <= _LARGEST_POWER:
        exact = sp.Rational(*(int(fmpz(part).root(root)) for part in (product.p, product.q)))
        if exact**root == product:
            return sp.log(exact)
    exponentials = [factor for factor in sp.Mul.make_args(product) if factor.as_base_exp()[0] is sp.E]
    exponent = sp.Add(*(factor.as_base_exp()[1] for factor in exponentials))
    return (exponent + sp.log(product / sp.Mul(*exponentials))) / root


def _positive_powers(value: sp.Expr) -> list[tuple[sp.Expr, sp.Expr]]:
    """A positive value as powers of positive bases. A base with a symbolic exponent is one, being real."""
    powers = [factor.as_base_exp() for factor in sp.Mul.make_args(value)]
    rest = sp.Mul(*(base**exponent for base, exponent in powers if exponent.is_number))
    return [(rest, sp.S.One), *((base, exponent) for base, exponent in powers if not exponent.is_number)]


def _joined(value: sp.Expr) -> sp.Expr:
    """Exponentials stay factors of their own, which the logarithm undoes."""
    return (
        value
        if value.has(sp.exp, sp.E, ImplicitNumber)
        else tidied(value)
        if value.is_number
        else shortened(value)
    )
