"""Riemannian metrics that the user writes, or that a parametrised distribution gives."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import sympy as sp

from kangaroo_sym.caching import cached
from kangaroo_sym.display.style import Shown, Style
from kangaroo_sym.errors import InputError, UnsupportedError
from kangaroo_sym.exact.forms.field import Field
from kangaroo_sym.exact.forms.generators import kinks
from kangaroo_sym.exact.linear.scalars import entrywise, objects
from kangaroo_sym.exact.numbers.ball_numbers import trusted
from kangaroo_sym.exact.numbers.digits import sign
from kangaroo_sym.exact.numbers.identity import Identity, fingerprint
from kangaroo_sym.geometry.fisher import fisher_information
from kangaroo_sym.geometry.geodesics.charts import Coordinates, WrittenChart
from kangaroo_sym.geometry.geodesics.in_coordinates import (
    Hyperbolic,
    ProductRoute,
    Route,
    Solved,
    Straight,
    joined,
    require_numbers,
    shot,
)
from kangaroo_sym.geometry.geodesics.one_dimension import Line, closed_length
from kangaroo_sym.geometry.geodesics.paths import Path
from kangaroo_sym.geometry.tensors.arrays import TensorArray, symmetric
from kangaroo_sym.geometry.tensors.contraction import product
from kangaroo_sym.geometry.tensors.evaluation import Components, as_components, derivatives, evaluate
from kangaroo_sym.geometry.tensors.manifold import (
    Geometry,
    TensorKind,
    arrays_at,
    from_derivatives,
    in_order,
    linked_groups,
    listed,
    read_formulas,
)
from kangaroo_sym.numeric.precision import quietly
from kangaroo_sym.probability.distribution import substitutions
from kangaroo_sym.probability.space import Space


class Metric(Geometry, Shown):
    """A symmetric matrix of formulas in some coordinates. A point is a sequence of values for those.

    >>> x, y = sp.symbols("x y")
    >>> half_plane = Metric([[1 / y**2, 0], [0, 1 / y**2]], (x, y))
    >>> half_plane.scalar_curvature(), half_plane.distance((0, 1), (2, 1))
    (-2, 2*log(1 + sqrt(2)))
    """

    def __init__(self, matrix: Any, coordinates: Any) -> None:
        rows = matrix.tolist() if hasattr(matrix, "tolist") else matrix
        if not isinstance(rows, list | tuple) or not all(isinstance(row, list | tuple) for row in rows):
            raise InputError("give the metric as a matrix, or as a list of its rows.")
        self.coordinates, entries = read_formulas(coordinates, [entry for row in rows for entry in row])
        size = self.dimension = len(self.coordinates)
        if len(rows) != size or any(len(row) != size for row in rows):
            raise InputError(f"a metric in the coordinates {self.coordinates} is a {size} x {size} matrix.")
        self.matrix = sp.ImmutableMatrix(size, size, entries)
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
        return Metric(self.matrix.subs(values, simultaneous=True), self.coordinates)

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
                len(new), as_components(product(product(jacobian.T, entrywise(field, moved)), jacobian))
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
        return Path(self._route(self._numbers(a, "a point"), self._numbers(b, "a point")))

    def exponential_map(self, at: Any, vector: Any) -> Coordinates:
        """Where the geodesic that leaves `at` with the velocity `vector` is at time 1."""
        start, vector = self._numbers(at, "a point"), self._numbers(vector, "a vector")
        if not any(vector) or not self.matrix.has_free(*self.coordinates):
            return tuple(a + v for a, v in zip(start, vector))
        if len(self._blocks) > 1:
            return joined(
                [
                    (block, self._factor(block).exponential_map(*_parts(block, start, vector)))
                    for block in self._blocks
                ]
            )
        require_numbers(start + vector)
        return shot(self._chart(start, start), vector, self._identity)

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
    def _identity(self) -> Identity:
        return fingerprint(self.coordinates, list(self.matrix))

    @cached
    def _blocks(self) -> list[list[int]]:
        reads = [self.matrix[i, :].free_symbols for i in range(self.dimension)]
        x = self.coordinates
        return linked_groups(
            self.dimension, lambda i, j: self.matrix[i, j] != 0 or x[i] in reads[j] or x[j] in reads[i]
        )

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

    def _factor(self, block: list[int]) -> Metric:
        return Metric(self.matrix.extract(block, block), [self.coordinates[k] for k in block])

    def _route(self, a: Coordinates, b: Coordinates) -> Route:
        if not any(Straight(a, b).change):
            return Straight(a, b)
        if not self.matrix.has_free(*self.coordinates):
            self._require_positive(a)
            return Straight(a, b, self.matrix)
        if len(self._blocks) > 1:
            return ProductRoute(
                a, b, [(block, self._factor(block)._route(*_parts(block, a, b))) for block in self._blocks]
            )
        if self.dimension == 1:
            line = Line(a, b, self._chart, self._identity)
            line.closed = closed_length(self.matrix[0], self.coordinates[0], a[0], b[0])
            return line
        self._require_positive(a)
        self._require_positive(b)
        for height, y in enumerate(self.coordinates):
            if not (constant := self.matrix * y**2).has_free(*self.coordinates):
                if (both := a[height] * b[height]).is_number and sign(both) < 0:
                    raise InputError(
                        f"no path joins these points: the metric is infinite between them, at {y} = 0."
                    )
                return Hyperbolic(a, b, constant, height)
        return Solved(a, b, self._chart, self._identity)

    def _chart(self, start: Coordinates, end: Coordinates) -> WrittenChart:
        require_numbers(list(self.matrix), self.coordinates)
        return WrittenChart(self._formulas(1), self.coordinates, start, end, self._kinks)

    def _require_positive(self, point: Coordinates) -> None:
        g = self._at(self._formulas(0)[0], point)
        for k in range(self.dimension):  # Sylvester's criterion, by elimination
            if g[k, k].is_number and sign(g[k, k]) <= 0:
                raise InputError(
                    f"a distance needs a positive definite metric, and at {point} this one is not."
                )
            g = g - np.outer(g[:, k], g[k] / g[k, k])


def _parts(block: list[int], *vectors: Coordinates) -> list[Coordinates]:
    return [tuple(vector[k] for k in block) for vector in vectors]
