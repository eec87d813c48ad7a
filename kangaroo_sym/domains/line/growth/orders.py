"""The scale on which growth is measured: monomials in `t`, as `t` goes to infinity.

A monomial is known by its logarithm, a combination of smaller monomials that grow. With `u = exp(t)` the scale so
holds `t^c`, `u^b` and `exp(a u)`, and also `exp(u^2)`, `u^u` and `exp(exp(u))`.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cmp_to_key, lru_cache
from typing import SupportsIndex

import sympy as sp
from sympy.core.expr import AtomicExpr
from sympy.printing.str import StrPrinter

from kangaroo_sym.exact.numbers.digits import sign

T = sp.Dummy("t")


class Order(AtomicExpr):
    """A monomial. `logarithm` has the terms of its logarithm, the fastest first."""

    __slots__ = ("logarithm", "monomial")
    is_commutative = True
    monomial: sp.Expr
    logarithm: dict[Order, sp.Expr]

    def __new__(cls, logarithm: Mapping[Order, sp.Expr], formula: sp.Expr | None = None) -> Order:
        order = AtomicExpr.__new__(cls)
        kept = [key for key, power in logarithm.items() if power != 0 and sign(power)]
        order.logarithm = {key: logarithm[key] for key in sorted(kept, key=by_growth, reverse=True)}
        if formula is None:
            terms = [power * key.monomial for key, power in order.logarithm.items()]
            formula = sp.exp(sp.Add(*terms))
        order.monomial = formula
        return order

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[type, tuple[object]]:
        return "SLOWEST" if self is SLOWEST else (Order, (self.logarithm,))

    def _hashable_content(self) -> tuple[sp.Expr]:
        return (self.monomial,)

    def _sympystr(self, printer: StrPrinter) -> str:
        return str(printer._print(self.monomial))


@lru_cache(maxsize=4096)
def shifted(order: Order, other: Order, times: sp.Expr | int) -> Order:
    """One monomial times a power of another."""
    zero = sp.S.Zero
    keys = order.logarithm | other.logarithm
    return Order({k: order.logarithm.get(k, zero) + times * other.logarithm.get(k, zero) for k in keys})


@lru_cache(maxsize=4096)
def compare(first: Order, second: Order) -> int:
    """1 if the first outgrows the second, -1 if the second does, and 0 if they are the same."""
    if SLOWEST in (first, second):  # it is compared only with monomials that grow
        return (second == SLOWEST) - (first == SLOWEST)
    return next(map(sign, shifted(first, second, -1).logarithm.values()), 0)


by_growth = cmp_to_key(compare)

BOUNDED = Order({})
SLOWEST = Order({}, sp.log(sp.log(T)))  # it stands only in the logarithms of others
DOUBLE_LOGARITHM = Order({SLOWEST: sp.S.One})  # log(t)
LOGARITHM = Order({DOUBLE_LOGARITHM: sp.S.One})  # t
POWER = Order({LOGARITHM: sp.S.One})  # u
