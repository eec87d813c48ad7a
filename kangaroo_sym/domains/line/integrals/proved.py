"""Integrals and sums with no closed form, as balls of any precision."""

from __future__ import annotations

from collections.abc import Sequence

import sympy as sp
from flint import arb

from kangaroo_sym.domains.line.growth.charts import stretches_of
from kangaroo_sym.domains.line.supports.pieces import Piece
from kangaroo_sym.errors import PrecisionError
from kangaroo_sym.numeric.precision import doubling, precision
from kangaroo_sym.numeric.quadrature import Imprecise, Integrator
from kangaroo_sym.numeric.refinable import Refinable

CANCELLED_BITS = 64, 4096  # for cancellation in an exponent: to begin with, and at most


def working_precision(bits: int, guard: int = CANCELLED_BITS[0]) -> int:
    """The precision at which to integrate to `bits`. Gregory's weights cancel a quarter of them."""
    return bits + bits // 4 + guard


class ProvedIntegral:
    """The sum of integrals of `factor * exp(exponent)`, remembered at the highest precision so far."""

    def __init__(self, parts: Sequence[tuple[Piece, sp.Expr, sp.Expr]]) -> None:
        self.parts = parts
        self._ball = Refinable[arb]()

    def __call__(self, bits: int) -> arb:
        return self._ball.at(bits, self._compute)

    def _compute(self, bits: int) -> arb:
        for guard in doubling(*CANCELLED_BITS):
            with precision(working_precision(bits, guard)):
                charts = [
                    chart for piece, *formulas in self.parts for chart in stretches_of(piece, tuple(formulas))
                ]
                try:
                    return Integrator(charts).moments([arb(1), arb(0)], 1, bits)[0, 1]
                except Imprecise:
                    continue
        raise PrecisionError("the digits of an integral cannot be proved: its terms cancel too far.")
