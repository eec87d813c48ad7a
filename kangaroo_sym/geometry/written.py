"""A metric as a matrix of formulas: its derivatives, its values, and the `Manifold` that it is."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.domains.charts import Coordinates
from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.forms.field import Field
from kangaroo_sym.exact.forms.generators import kinks
from kangaroo_sym.exact.linear.scalars import entrywise, objects
from kangaroo_sym.exact.numbers.balls import sp
from kangaroo_sym.exact.numbers.digits import sign
from kangaroo_sym.exact.numbers.identity import Identity, fingerprint
from kangaroo_sym.geometry.geodesics.formula import Formula
from kangaroo_sym.geometry.geodesics.formula_charts import WrittenChart
from kangaroo_sym.geometry.geodesics.great_circles import affine_circle
from kangaroo_sym.geometry.geodesics.routes import Route, require_numbers
from kangaroo_sym.geometry.tensors.jets import restricted
from kangaroo_sym.numeric.graphs import independent
from kangaroo_sym.probability.evaluation import Components, arrays_at, as_components, derivatives, minors_of


class Written(Lazy):
    def __init__(self, formula: Formula) -> None:
        self.formula, self.matrix, self.symbols = formula, formula.matrix, formula.symbols
        self.is_analytic = bool(self.matrix.has(sp.Integral, sp.Sum))  # only samples of those are to be had

    @cached
    def identity(self) -> Identity:
        return fingerprint(self.symbols, list(self.matrix))

    @cached
    def field(self) -> Field:
        return Field(self.matrix, self.symbols, order=2)

    @cached
    def blocks(self) -> list[list[int]]:
        x, rows = self.symbols, self.matrix.tolist()
        links = [
            {i, *(j for j in range(len(x)) if row[j] != 0 or sp.Tuple(*row).has_free(x[j]))}
            for i, row in enumerate(rows)
        ]
        return [list(axes) for axes, _ in independent(len(x), (), links)]

    @cached
    def kinks(self) -> list[sp.Expr]:
        return [kink for kink in sp.ordered(kinks(self.matrix)) if kink.has_free(*self.symbols)]

    @cached
    def _fractions(self) -> dict[int, np.ndarray]:
        return {0: entrywise(self.field, self._formulas[0])}

    def fractions(self, order: int) -> list[np.ndarray]:
        """The metric and its derivatives."""
        for k in range(order):
            if k + 1 not in self._fractions:
                self._fractions[k + 1] = derivatives(
                    self._fractions[k], len(self.symbols), is_symmetric=False
                )
        return [self._fractions[k] for k in range(order + 1)]

    @cached
    def _formulas(self) -> dict[int, np.ndarray]:
        return {0: np.array(self.matrix.tolist(), dtype=object)}

    def formulas(self, order: int) -> list[np.ndarray]:
        for k in range(order + 1):
            if k not in self._formulas:
                self._formulas[k] = self.field.expressions(self.fractions(k)[k])
        return [self._formulas[k] for k in range(order + 1)]

    def require_smooth(self, point: Coordinates) -> None:
        if 0 in values_at(objects(self.kinks), self.symbols, point):
            raise InputError(f"the metric is not smooth at {point}.")

    def factor(self, block: Sequence[int]) -> Written:
        symbols = tuple(self.symbols[k] for k in block)
        return Written(Formula(self.matrix.extract(block, block), symbols, self.formula.known))

    def written(self, formula: Formula) -> Written:
        return Written(formula)

    def coordinates_of(self, point: Coordinates) -> Coordinates:
        return point

    def part_of(self, point: Coordinates, block: Sequence[int]) -> Coordinates:
        return tuple(point[k] for k in block)

    def check(self, point: Coordinates) -> None:
        minors = minors_of(sp.Matrix(values_at(self.formulas(0)[0], self.symbols, point)))
        if any(minor.is_number and sign(minor) <= 0 for minor in minors):
            raise InputError(f"a distance needs a positive definite metric, and at {point} this one is not.")

    def great_circle(self, a: Coordinates, b: Coordinates) -> Route | None:
        return affine_circle(self.matrix, self.symbols, a, b) if len(a) > 1 else None

    def chart(self, start: Coordinates, end: Coordinates) -> WrittenChart:
        require_numbers(list(self.matrix), self.symbols)
        return WrittenChart(self.formulas(1), self.symbols, start, end, self.kinks)

    def squared_speed(self) -> tuple[sp.Expr, sp.Symbol] | None:
        return None if self.is_analytic else (self.matrix[0], self.symbols[0])

    def far(self, end: sp.Expr, bits: int) -> sp.Expr:
        return end


def values_at(formulas: np.ndarray, symbols: Coordinates, point: Coordinates) -> np.ndarray:
    if (values := arrays_at(formulas, dict(zip(symbols, point)))) is None:
        raise InputError(f"the metric is not real, finite and smooth at {point}.")
    return values


def pulled_back(
    tensor: np.ndarray, symbols: Coordinates, images: Coordinates, new: Coordinates
) -> Components:
    """A tensor with all indices down, in new coordinates. `images` are the old ones in terms of those."""
    moved = values_at(tensor, symbols, images)
    field = Field([*moved.flat, *images], new, order=1)
    jacobian = objects(field(image).diff(k) for image in images for k in range(len(new)))
    return as_components(restricted(entrywise(field, moved), jacobian.reshape(-1, len(new)), moved.ndim))
