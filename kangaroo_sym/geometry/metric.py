"""Riemannian metrics that the user writes, or that a parametrised distribution gives."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import sympy as sp

from kangaroo_sym.caching import cached
from kangaroo_sym.display.style import Shown, Style
from kangaroo_sym.domains.charts import Coordinates
from kangaroo_sym.errors import InputError, UnsupportedError
from kangaroo_sym.exact.forms.field import Field
from kangaroo_sym.exact.forms.generators import kinks
from kangaroo_sym.exact.linear.contraction import contract
from kangaroo_sym.exact.linear.scalars import entrywise, objects
from kangaroo_sym.exact.numbers.ball_numbers import trusted
from kangaroo_sym.exact.numbers.digits import sign
from kangaroo_sym.exact.numbers.identity import fingerprint
from kangaroo_sym.exact.sympy_private import plain_matrix
from kangaroo_sym.geometry.fisher import fisher_information
from kangaroo_sym.geometry.geodesics.choice import Formula, exponential_map, shortest
from kangaroo_sym.geometry.geodesics.formula_charts import WrittenChart
from kangaroo_sym.geometry.geodesics.great_circles import affine_circle
from kangaroo_sym.geometry.geodesics.paths import Path
from kangaroo_sym.geometry.geodesics.routes import (
    Route,
    require_numbers,
)
from kangaroo_sym.geometry.tensors.arrays import TensorArray, symmetric
from kangaroo_sym.geometry.tensors.manifold import (
    Geometry,
    TensorKind,
    from_derivatives,
    in_order,
    listed,
    read_formulas,
)
from kangaroo_sym.numeric.graphs import independent
from kangaroo_sym.numeric.precision import quietly
from kangaroo_sym.probability.distribution import substitutions
from kangaroo_sym.probability.evaluation import (
    Components,
    arrays_at,
    as_components,
    derivatives,
    evaluate,
    minors_of,
)
from kangaroo_sym.probability.matrices import ShortMatrix
from kangaroo_sym.probability.space import Space


class Metric(Geometry, Shown):
    """A symmetric matrix of formulas in some coordinates. A point is a sequence of values for those.

    >>> x, y = sp.symbols("x y")
    >>> half_plane = Metric([[1 / y**2, 0], [0, 1 / y**2]], (x, y))
    >>> half_plane.scalar_curvature(), half_plane.distance((0, 1), (2, 1))
    (-2, 2*log(1 + sqrt(2)))
    """

    def __init__(self, matrix: Any, coordinates: Any) -> None:
        rows = matrix.tolist() if isinstance(matrix, sp.MatrixBase | sp.NDimArray | np.ndarray) else matrix
        if not isinstance(rows, list | tuple) or not all(isinstance(row, list | tuple) for row in rows):
            raise InputError("give the metric as a matrix, or as a list of its rows.")
        self.coordinates, entries = read_formulas(coordinates, [entry for row in rows for entry in row])
        size = self.dimension = len(self.coordinates)
        if len(rows) != size or any(len(row) != size for row in rows):
            raise InputError(f"a metric in the coordinates {self.coordinates} is a {size} x {size} matrix.")
        self.matrix = ShortMatrix(size, size, entries)
        for i, j in itertools.combinations(range(size), 2):
            if self.matrix[i, j] != self.matrix[j, i] and self._field(self.matrix[i, j]) - self._field(
                self.matrix[j, i]
            ):
                raise InputError(
                    f"a metric is symmetric, but entry ({i + 1}, {j + 1}) differs from ({j + 1}, {i + 1})."
                )

    @classmethod
    def fisher(cls, distribution: Any, coordinates: Any, space: Space | None = None) -> Metric:
        """The Fisher metric of a `Distribution` with parameters, of its cells, or of a density on `space`.

        >>> p = sp.Symbol("p")
        >>> Metric.fisher([p**2, 2 * p * (1 - p), (1 - p) ** 2], [p]).matrix
        Matrix([[2/(p*(1 - p))]])
        """
        return cls(*fisher_information(distribution, listed(coordinates), space))

    def subs(self, *arguments: Any, **by_name: Any) -> Metric:
        """Give values to the parameters that are not coordinates, as in SymPy's `subs`. They match by name."""
        values = substitutions(self.matrix.free_symbols | set(self.coordinates), arguments, by_name)
        for name in values.keys() & set(self.coordinates):
            raise InputError(f"{name} is a coordinate. Use metric(at) for a point, or change_coordinates.")
        return Metric(plain_matrix(self.matrix).subs(values, simultaneous=True), self.coordinates)

    def change_coordinates(self, old: Any, new: Any) -> Metric:
        """The metric in the coordinates `new`. `old` gives each present coordinate in terms of those.

        With fewer new coordinates it is the metric of the curve or surface that they describe.
        """
        if isinstance(old, Mapping):
            old = in_order(old, self.coordinates)
        new, images = read_formulas(new, listed(old))
        moved = self._at(self._written[0], self._numbers(images, "the change of coordinates"))
        field = Field([*moved.flat, *images], new, order=1)
        jacobian = objects(field(image).diff(k) for image in images for k in range(len(new))).reshape(
            -1, len(new)
        )
        return Metric(
            symmetric(
                len(new), as_components(contract(contract(jacobian.T, entrywise(field, moved)), jacobian))
            ),
            new,
        )

    def metric(self, at: Any = None) -> sp.ImmutableMatrix:
        return self.matrix if at is None else self._matrix(TensorKind("metric", 0), at)

    def inverse_metric(self, at: Any = None) -> sp.ImmutableMatrix:
        return self._matrix(TensorKind("inverse", 0), at)

    def christoffel(self, at: Any = None, *, lowered: bool = False) -> TensorArray:
        """`Γ[k, i, j]`, with `k` up unless `lowered`."""
        return self._christoffel(at, lowered)

    def riemann(self, at: Any = None, *, lowered: bool = False) -> TensorArray:
        """`R[i, j, k, l]`, with `i` up unless `lowered`."""
        return self._riemann(at, lowered)

    def ricci(self, at: Any = None) -> sp.ImmutableMatrix:
        return self._matrix(TensorKind("ricci", 2), at)

    def scalar_curvature(self, at: Any = None) -> sp.Expr:
        """The trace of the Ricci tensor. It is 2 on the unit sphere."""
        value = self._components(TensorKind("scalar_curvature", 2), at)(())
        return sp.S.Zero if len(self._blocks) == self.dimension else value

    def sectional_curvature(self, u: Any = 0, v: Any = 1, at: Any = None) -> sp.Expr:
        """The curvature of the plane of `u` and `v`. Each is a vector, or the position of a coordinate."""
        return self._components(TensorKind("sectional_curvature", 2), at, self._plane(u, v))(())

    def distance(self, a: Any, b: Any) -> sp.Expr:
        """The length of `geodesic(a, b)`."""
        return self.geodesic(a, b).length()

    def geodesic(self, a: Any, b: Any) -> Path:
        """The shortest path that was found from `a` at time 0 to `b` at 1, at constant speed."""
        return Path(shortest(_Written(self), self._numbers(a, "a point"), self._numbers(b, "a point")))

    def exponential_map(self, at: Any, vector: Any) -> Coordinates:
        """Where the geodesic that leaves `at` with the velocity `vector` is at time 1."""
        return exponential_map(
            _Written(self), self._numbers(at, "a point"), self._numbers(vector, "a vector")
        )

    def logarithm_map(self, a: Any, b: Any) -> Coordinates:
        """The first velocity of `geodesic(a, b)`. Its length is the distance."""
        return tuple(map(trusted, self.geodesic(a, b).route.velocity()))

    def layout(self, style: Style) -> str:
        return (
            style(sp.Symbol("g"))
            + style(sp.Tuple(*self.coordinates))
            + style.relation("=")
            + style(self.matrix)
        )

    @property
    def _names(self) -> Coordinates:
        return self.coordinates

    @cached
    def _field(self) -> Field:
        return Field(self.matrix, self.coordinates, order=2)

    @cached
    def _blocks(self) -> list[list[int]]:
        x, rows = self.coordinates, self.matrix.tolist()
        links = [
            {i, *(j for j in range(len(x)) if row[j] != 0 or sp.Tuple(*row).has_free(x[j]))}
            for i, row in enumerate(rows)
        ]
        return [list(axes) for axes, _ in independent(len(x), (), links)]

    @cached
    def _kinks(self) -> list[sp.Expr]:
        return [kink for kink in sp.ordered(kinks(self.matrix)) if kink.has_free(*self.coordinates)]

    @cached
    def _fractions(self) -> dict[int, np.ndarray]:
        return {0: entrywise(self._field, self._written[0])}

    def _derivatives(self, order: int) -> list[np.ndarray]:
        for k in range(order):
            if k + 1 not in self._fractions:
                self._fractions[k + 1] = derivatives(self._fractions[k], self.dimension, is_symmetric=False)
        return [self._fractions[k] for k in range(order + 1)]

    @cached
    def _written(self) -> dict[int, np.ndarray]:
        return {0: np.array(self.matrix.tolist(), dtype=object)}

    def _formulas(self, order: int) -> list[np.ndarray]:
        for k, fractions in enumerate(self._derivatives(order)):
            if k not in self._written:
                self._written[k] = self._field.expressions(fractions)
        return [self._written[k] for k in range(order + 1)]

    def _at(self, formulas: np.ndarray, point: Coordinates) -> np.ndarray:
        if self.matrix.has(sp.Integral, sp.Sum):
            raise UnsupportedError(
                "the metric holds an integral or a sum with no closed form, so its values are not supported. "
                "Metric.fisher may find one if the density's other parameters are numbers."
            )
        if (values := arrays_at(formulas, dict(zip(self.coordinates, point)))) is None:
            raise InputError(f"the metric is not real, finite and smooth at {point}.")
        return values

    @quietly
    def _components(self, quantity: TensorKind, at: Any, *arguments: np.ndarray) -> Components:
        point = None if at is None else self._numbers(at, "a point")
        if point and quantity.order and 0 in self._at(objects(self._kinks), point):
            raise InputError(f"the metric is not smooth at {point}.")
        try:
            if point is None and not arguments:
                return as_components(quantity(self._derivatives(quantity.order)))
            known = [k if point is None else self._at(k, point) for k in self._formulas(quantity.order)]
            return evaluate(partial(from_derivatives, quantity, len(known)), [*known, *arguments], quantity)
        except ZeroDivisionError:
            raise InputError(
                "the metric is singular" + (f" at {point}." if point else ": its determinant is 0.")
            ) from None


class _Written:
    """A `Metric` as a `Manifold`."""

    is_analytic = False

    def __init__(self, metric: Metric) -> None:
        self.metric, self.blocks = metric, metric._blocks
        self.formula = Formula(metric.matrix, metric.coordinates)
        self.identity = fingerprint(metric.coordinates, list(metric.matrix))

    def factor(self, block: Sequence[int]) -> _Written:
        matrix, symbols = self.formula
        return _Written(Metric(matrix.extract(block, block), [symbols[k] for k in block]))

    def coordinates_of(self, point: Coordinates) -> Coordinates:
        return point

    def part_of(self, point: Coordinates, block: Sequence[int]) -> Coordinates:
        return tuple(point[k] for k in block)

    def check(self, point: Coordinates) -> None:
        minors = minors_of(sp.Matrix(self.metric._at(self.metric._formulas(0)[0], point)))
        if any(minor.is_number and sign(minor) <= 0 for minor in minors):
            raise InputError(f"a distance needs a positive definite metric, and at {point} this one is not.")

    def great_circle(self, a: Coordinates, b: Coordinates) -> Route | None:
        return affine_circle(*self.formula, a, b) if len(a) > 1 else None

    def chart(self, start: Coordinates, end: Coordinates) -> WrittenChart:
        matrix, symbols = self.formula
        require_numbers(list(matrix), symbols)
        return WrittenChart(self.metric._formulas(1), symbols, start, end, self.metric._kinks)

    def squared_speed(self) -> tuple[sp.Expr, sp.Symbol]:
        return self.formula.matrix[0], self.formula.symbols[0]

    def far(self, end: sp.Expr, bits: int) -> sp.Expr:
        return end
