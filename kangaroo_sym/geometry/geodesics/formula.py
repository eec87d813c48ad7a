"""A metric as the recognisers of closed forms see it."""

from __future__ import annotations

from typing import NamedTuple

from kangaroo_sym.domains.charts import Coordinates
from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.numbers.balls import sp
from kangaroo_sym.exact.parameters.conditions import NOTHING, Conditions
from kangaroo_sym.exact.parameters.signs import Condition, is_rational_function


class Formula(NamedTuple):
    """A matrix, its coordinates, and what holds of them. It may be the metric of normals with this `covariance`."""

    matrix: sp.ImmutableMatrix
    symbols: Coordinates
    known: Conditions = NOTHING
    covariance: sp.MatrixBase | None = None
    is_fisher: bool = False

    def at(self, formula: sp.Expr, point: Coordinates) -> sp.Expr:
        return formula.xreplace(dict(zip(self.symbols, point)))

    def between(self, a: Coordinates, b: Coordinates) -> Conditions:
        """What holds of the parameters and of two points, if both lie inside and the metric is positive there."""
        found = NOTHING
        for point in (a, b):
            diagonal = (Condition(entry) for entry in self.matrix.diagonal() if is_rational_function(entry))
            for formula, signs in (*self.known.parts, *diagonal):
                value = self.at(formula, point)
                if value.free_symbols and not value.has(sp.oo, -sp.oo, sp.zoo, sp.nan):
                    found &= [Condition(value, signs)]
        if found.is_impossible:
            raise InputError("no values put both points in the domain, with a positive definite metric.")
        return found
