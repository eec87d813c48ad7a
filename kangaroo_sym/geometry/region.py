"""Where the parameters of a distribution range."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import sympy as sp

from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.numbers.digits import sign
from kangaroo_sym.exact.parameters.conditions import NOTHING, Conditions
from kangaroo_sym.exact.parameters.signs import ANY, NULL, Condition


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

    def require(self, symbols: Sequence[sp.Symbol], point: Sequence[sp.Expr]) -> None:
        """Refuse a point that is proved to lie outside, and not on the edge."""
        values = dict(zip(symbols, point))
        own = (Condition(x, signs) for x in symbols if (signs := NOTHING.signs(x)) != ANY)
        for formula, signs in (*own, *self.known.parts, *map(Condition, self.cells)):
            value = formula.xreplace(values)
            if value.is_number and not value.has(sp.nan, sp.zoo, sp.I) and sign(value) not in signs | NULL:
                need = Condition(formula, signs).relation
                raise InputError(f"the point {tuple(point)} lies outside the domain, which needs {need}.")
