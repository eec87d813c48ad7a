"""A metric as a matrix of formulas: its derivatives, its values, and the `Manifold` that it is."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np
from flint import arb

from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.domains.charts import Coordinates
from kangaroo_sym.domains.line.supports.samples import admissible, balls
from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.forms.field import Field
from kangaroo_sym.exact.forms.generators import kinks
from kangaroo_sym.exact.forms.shortening import factored
from kangaroo_sym.exact.linear.scalars import entrywise, objects
from kangaroo_sym.exact.numbers.balls import sp, value_at
from kangaroo_sym.exact.numbers.identity import Identity, fingerprint
from kangaroo_sym.exact.parameters.conditions import NOTHING
from kangaroo_sym.exact.parameters.signs import NULL, ParameterValues
from kangaroo_sym.geometry.arc_length import Length, length_of_a_line
from kangaroo_sym.geometry.geodesics.formula import Formula
from kangaroo_sym.geometry.geodesics.formula_charts import WrittenChart
from kangaroo_sym.geometry.geodesics.great_circles import affine_circle
from kangaroo_sym.geometry.geodesics.routes import Route, require_numbers
from kangaroo_sym.geometry.tensors.jets import restricted
from kangaroo_sym.numeric.graphs import independent
from kangaroo_sym.numeric.precision import precision
from kangaroo_sym.probability.evaluation import Components, arrays_at, as_components, derivatives, minors_of


class Written(Lazy):
    def __init__(self, formula: Formula) -> None:
        self.formula, self.matrix, self.symbols = formula, formula.matrix, formula.symbols
        self._has_integrals = bool(self.matrix.has(sp.Integral, sp.Sum))

    @property
    def is_analytic(self) -> bool:
        return self._has_integrals or (self.formula.is_fisher and not self.kinks)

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

    def at(self, formulas: np.ndarray, point: Coordinates) -> np.ndarray:
        """A Fisher metric is smooth inside its domain, so there a formula that is 0/0 stands for its limit."""
        values = dict(zip(self.symbols, point))
        if (found := arrays_at(formulas, values)) is not None:
            return found
        if self.formula.is_fisher and self._is_inside(values):
            t = sp.Dummy(positive=True)
            line = {x: value + t / (k + 1) for k, (x, value) in enumerate(values.items())}
            formulas = entrywise(lambda entry: _limit(entry.xreplace(line), t), formulas)
        return values_at(formulas, self.symbols, point)

    def _is_inside(self, values: ParameterValues) -> bool:
        parts = ((formula, formula.xreplace(values), signs) for formula, signs in self.formula.known.parts)
        return (
            not self.kinks
            and all(
                moved == formula or (not moved.has(sp.zoo, sp.nan) and NOTHING.signs(moved) <= signs - NULL)
                for formula, moved, signs in parts
            )
            and not self._has_integrals
        )

    def require_smooth(self, point: Coordinates) -> None:
        if 0 in values_at(objects(self.kinks), self.symbols, point):
            raise InputError(f"the metric is not smooth at {point}.")

    def factor(self, block: Sequence[int]) -> Written:
        symbols = tuple(self.symbols[k] for k in block)
        return Written(
            self.formula._replace(matrix=self.matrix.extract(block, block), symbols=symbols, covariance=None)
        )

    def written(self, formula: Formula) -> Written:
        return Written(formula)

    def coordinates_of(self, point: Coordinates) -> Coordinates:
        return point

    def part_of(self, point: Coordinates, block: Sequence[int]) -> Coordinates:
        return tuple(point[k] for k in block)

    def check(self, point: Coordinates) -> None:
        minors = minors_of(sp.Matrix(self.at(self.formulas(0)[0], point)))
        if any(1 not in NOTHING.signs(minor) for minor in minors):
            raise InputError(f"a distance needs a positive definite metric, and at {point} this one is not.")

    def great_circle(self, a: Coordinates, b: Coordinates) -> Route | None:
        return affine_circle(self.matrix, self.symbols, a, b) if len(a) > 1 else None

    def chart(self, start: Coordinates, end: Coordinates) -> WrittenChart:
        require_numbers(list(self.matrix), self.symbols)
        return WrittenChart(self.formulas(1), self.symbols, start, end, self.kinks)

    def proof(self, low: sp.Expr, high: sp.Expr) -> Length | None:
        require_numbers(list(self.matrix), self.symbols)
        return (
            None
            if self._has_integrals
            else partial(length_of_a_line, self.matrix[0], self.symbols[0], low, high, None)
        )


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


def _limit(formula: sp.Expr, t: sp.Symbol) -> sp.Expr:
    """At 0, from the first term of a series, and confirmed by a value nearby. Otherwise NaN."""
    value = factored(formula.series(t, 0, 1).removeO())
    if value.has(t):
        return sp.nan
    with precision(512):
        points = map(balls, admissible(NOTHING, formula.free_symbols - {t}))
        gaps = [
            value_at((formula - value) / (1 + abs(value)), point | {t: arb(2) ** -48}) for point in points
        ]
    return sp.nan if any(abs(gap) > 1e-6 for gap in gaps) else value
