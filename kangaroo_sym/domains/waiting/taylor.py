"""Taylor coefficients of a formula, from the first derivative of each function in it.

The derivative of an implicit function holds others like it, so that repeated `diff` grows without bound. Here the
coefficients of each part are found once, by integrating the series of its derivative, which is one order shorter.
"""

from __future__ import annotations

from functools import reduce

import sympy as sp
from sympy.core.function import PoleError

from kangaroo_sym.exact.forms.shortening import tidied
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber
from kangaroo_sym.exact.numbers.derived import as_one_number

Series = list[sp.Expr]


class Taylor:
    """About `x = 0`. Raises PoleError where a part is not analytic."""

    def __init__(self, x: sp.Symbol) -> None:
        self.x, self._known = x, dict[sp.Expr, Series]()
        self._slopes: dict[tuple[sp.Expr, int], sp.Expr] = {}

    def __call__(self, formula: sp.Expr, count: int) -> Series:
        if len(self._known.get(formula, ())) < count:
            series = list(map(_settled, self._series(formula, count)))
            self._known[formula] = series
        return self._known[formula][:count]

    def _series(self, formula: sp.Expr, count: int) -> Series:
        if formula == self.x or not formula.has_free(self.x):
            start = [sp.S.Zero, sp.S.One] if formula == self.x else [formula]
            return [*start, *[sp.S.Zero] * count]
        if isinstance(formula, sp.Piecewise):
            at_zero = {self.x: sp.S.Zero}
            return self(next(e for e, condition in formula.args if condition.xreplace(at_zero)), count)
        parts = [self(part, count) for part in formula.args]
        if formula.is_Add:
            return [sp.Add(*terms) for terms in zip(*parts)]
        if formula.is_Mul:
            return reduce(_product, parts)
        known = self._known.get(formula)
        value, slope = (
            known[0] if known else formula.func(*(part[0] for part in parts)),
            [sp.S.Zero] * (count - 1),
        )
        for index, part in enumerate(parts):
            if any(change := [k * c for k, c in enumerate(part)][1:]):
                share = _product(self(self._slope(formula, index), count - 1), change)
                slope = [a + b for a, b in zip(slope, share)]
        return [value, *(c / k for k, c in enumerate(slope, 1))]

    def _slope(self, formula: sp.Expr, index: int) -> sp.Expr:
        if (formula, index) not in self._slopes:
            if formula.is_Pow:
                base, power = formula.args
                slope = formula * sp.log(base) if index else power * base ** (power - 1)
            else:
                slope = formula.fdiff(index + 1)
            self._slopes[formula, index] = slope
        return self._slopes[formula, index]


def _product(a: Series, b: Series) -> Series:
    return [sp.Add(*(a[j] * b[k - j] for j in range(k + 1))) for k in range(len(a))]


def _settled(value: sp.Expr) -> sp.Expr:
    if value.has(sp.nan, sp.zoo, sp.oo, -sp.oo):
        raise PoleError("there is no Taylor series at this point.")
    if value.has(ImplicitNumber):
        return as_one_number(value)
    return tidied(value) if value.is_number else value
