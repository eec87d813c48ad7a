"""Integrals against a weight: from the table where it has them, else as numbers with proved digits."""

from __future__ import annotations

from collections.abc import Sequence

import sympy as sp
from flint import arb

from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.numbers import ImplicitNumber
from kangaroo_sym.numeric.precision import doubling, precision
from kangaroo_sym.numeric.quadrature import Imprecise, Integrator
from kangaroo_sym.solving.continuous.charts import charts_of
from kangaroo_sym.solving.continuous.ends import divergence
from kangaroo_sym.solving.continuous.forms import neat, open_conditions
from kangaroo_sym.solving.continuous.implicit import as_one_number, identity
from kangaroo_sym.solving.continuous.integrals import Closed, closed_integral
from kangaroo_sym.solving.continuous.pieces import Piece, Region
from kangaroo_sym.solving.continuous.terms import ONE, Terms, formula_of, power_form, terms_of

Part = tuple[Region, Terms, sp.Expr]  # a region, the logarithm of the weight on it, and a factor
GUARD_BITS = 64, 4096  # for cancellation in an exponent: to begin with, and at most


def working_precision(bits: int, guard: int = GUARD_BITS[0]) -> int:
    """The precision at which to integrate to `bits`. Gregory's weights cancel a quarter of them."""
    return bits + bits // 4 + guard


def closed_total(parts: Sequence[Part]) -> Closed | None:
    """The sum of the parts' integrals, if the table has them all."""
    found = []
    for part in parts:
        if (closed := closed_integral(*part)) is None:
            return None
        found.append((ONE, closed))
    return Closed.sum(found)


def integrate(parts: Sequence[Part], known: Sequence[sp.Expr] = ()) -> Closed:
    """The sum of the parts' integrals, which may be oo, -oo or nan. `known` are known to be positive."""
    values, conditions, left = [], [], []
    for region, exponent, factor in parts:
        closed = closed_integral(region, exponent, factor)
        needed = closed and open_conditions(closed.positive, known)
        free = formula_of(exponent).free_symbols | factor.free_symbols | region.parameters
        if closed and needed is not None:
            values.append(closed.value)
            conditions += needed
        elif closed and factor == 1:
            values.append(sp.oo)
        elif not isinstance(region, Piece):
            raise InputError(f"the mean of {factor} over several joined traits is not supported.")
        elif not free - {region.x}:
            left.append((region, formula_of(exponent), formula_of(terms_of(factor, region))))
        else:
            kind = sp.Sum if region.discrete else sp.Integral
            values.append(kind(factor * power_form(exponent, region), (region.x, region.low, region.high)))
    if infinite := [value for part in left for value in divergence(*part)] + [
        v for v in values if v is sp.oo
    ]:
        return Closed(sp.Add(*infinite))
    if left:
        values.append(ImplicitNumber(identity("integral", left), _Integral(left)))
    return Closed(sp.Add(*values), tuple(dict.fromkeys(conditions)))


def quotient(top: sp.Expr, bottom: sp.Expr) -> sp.Expr:
    """`top / bottom` in a short form, or as one implicit number if it holds any."""
    if top.has(ImplicitNumber) or bottom.has(ImplicitNumber):
        return as_one_number(top / bottom)
    return neat(sp.Add(*(term / bottom for term in sp.Add.make_args(top))))


class _Integral:
    """The sum of integrals of `factor * exp(exponent)`, remembered at the highest precision so far."""

    def __init__(self, parts: Sequence[tuple[Piece, sp.Expr, sp.Expr]]) -> None:
        self.parts = parts
        self.best = (0, arb(0))

    def __reduce__(self) -> tuple[type, tuple[object]]:
        return _Integral, (self.parts,)

    def __call__(self, bits: int) -> arb:
        best = self.best
        if best[0] < bits:
            bits = max(bits, 80)
            best = self.best = bits, self._compute(bits)
        return best[1]

    def _compute(self, bits: int) -> arb:
        for guard in doubling(*GUARD_BITS):
            with precision(working_precision(bits, guard)):
                charts = [
                    chart for piece, *formulas in self.parts for chart in charts_of(piece, tuple(formulas))
                ]
                try:
                    return Integrator(charts).moments([arb(1), arb(0)], 1, bits)[0, 1]
                except Imprecise as error:
                    failure = error
        raise failure
