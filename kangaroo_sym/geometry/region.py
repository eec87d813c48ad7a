"""Where the parameters of a distribution range."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import sympy as sp

from kangaroo_sym.exact.parameters.conditions import Conditions


@dataclass(frozen=True)
class Region:
    """`known` holds, and each cell is positive unless it is 0 throughout, as values of parameters may make it."""

    known: Conditions
    cells: tuple[sp.Expr, ...] = ()

    @property
    def conditions(self) -> Conditions:
        return self.known & (cell for cell in self.cells if cell != 0)

    @property
    def symbols(self) -> set[sp.Symbol]:
        return sp.Tuple(self.known.truth, *self.cells).free_symbols

    def at(self, values: Mapping[sp.Symbol, sp.Expr]) -> Region:
        def put(formula: sp.Expr) -> sp.Expr:
            return formula.subs(values, simultaneous=True)

        return Region(self.known.at(put), tuple(map(put, self.cells)))
