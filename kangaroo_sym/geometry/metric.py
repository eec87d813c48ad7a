"""Riemannian metrics that the user writes, or that a parametrised distribution gives."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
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
from kangaroo_sym.exact.linear.scalars import entrywise, objects
from kangaroo_sym.exact.numbers.ball_numbers import trusted
from kangaroo_sym.exact.numbers.digits import sign
from kangaroo_sym.exact.numbers.identity import fingerprint
from kangaroo_sym.exact.numbers.reading import read_number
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
from kangaroo_sym.geometry.jeffreys import jeffreys_prior
from kangaroo_sym.geometry.region import Region
from kangaroo_sym.geometry.tensors.arrays import (
    AmariChentsov,
    Christoffel,
    LoweredChristoffel,
    LoweredSkewRiemann,
    Riemann,
    TensorArray,
    symmetric,
    symmetric_array,
)
from kangaroo_sym.geometry.tensors.jets import SkewJet, restricted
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
from kangaroo_sym.probability.distribution import Distribution, substitutions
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
    def fisher(
        cls, distribution: Any, coordinates: Any, space: Space | None = None, *, assuming: Any = ()
    ) -> StatisticalMetric:
        """The Fisher metric of a `Distribution` with parameters, of its cells, or of a density on `space`.

        >>> p = sp.Symbol("p")
        >>> Metric.fisher([p**2, 2 * p * (1 - p), (1 - p) ** 2], [p]).matrix
        Matrix([[2/(p*(1 - p))]])
        """
        return StatisticalMetric(
            *fisher_information(distribution, listed(coordinates), space, listed(assuming))
        )

    def subs(self, *arguments: Any, **by_name: Any) -> Metric:
        """Give values to the parameters that are not coordinates, as in SymPy's `subs`. They match by name."""
        values = substitutions(self._parameters, arguments, by_name)
        for name in values.keys() & set(self.coordinates):
            raise InputError(f"{name} is a coordinate. Use metric(at) for a point, or change_coordinates.")
        return Metric(plain_matrix(self.matrix).subs(values, simultaneous=True), self.coordinates)

    def change_coordinates(self, old: Any, new: Any) -> Metric:
        """The metric in the coordinates `new`. `old` gives each present coordinate in terms of those.

        With fewer new coordinates it is the metric of the curve or surface that they describe.
        """
        new, images = self._images(old, new)
        return Metric(symmetric(len(new), self._pulled_back(self._written[0], images, new)), new)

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

    @property
    def _parameters(self) -> set[sp.Symbol]:
        return self.matrix.free_symbols | set(self.coordinates)

    def _images(self, old: Any, new: Any) -> tuple[Coordinates, Coordinates]:
        """The new coordinates, and the old ones in terms of them."""
        new, images = read_formulas(
            new, in_order(old, self.coordinates) if isinstance(old, Mapping) else listed(old)
        )
        return new, self._numbers(images, "the change of coordinates")

    def _pulled_back(self, tensor: np.ndarray, images: Coordinates, new: Coordinates) -> Components:
        moved = self._at(tensor, images)
        field = Field([*moved.flat, *images], new, order=1)
        jacobian = objects(field(image).diff(k) for image in images for k in range(len(new)))
        return as_components(restricted(entrywise(field, moved), jacobian.reshape(-1, len(new)), moved.ndim))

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
        point = self._smooth_point(at, quantity.order)
        with self._regular(point):
            if point is None and not arguments:
                return as_components(quantity(self._derivatives(quantity.order)))
            known = [k if point is None else self._at(k, point) for k in self._formulas(quantity.order)]
            return evaluate(partial(from_derivatives, quantity, len(known)), [*known, *arguments], quantity)

    def _smooth_point(self, at: Any, order: int) -> Coordinates | None:
        point = None if at is None else self._numbers(at, "a point")
        if point and order and 0 in self._at(objects(self._kinks), point):
            raise InputError(f"the metric is not smooth at {point}.")
        return point

    @contextmanager
    def _regular(self, point: Coordinates | None) -> Iterator[None]:
        try:
            yield
        except ZeroDivisionError:
            raise InputError(
                "the metric is singular" + (f" at {point}." if point else ": its determinant is 0.")
            ) from None


class StatisticalMetric(Metric):
    """What `Metric.fisher` gives. `skewness` computes the formulas `T[i, j, k]`, when they are first needed."""

    def __init__(
        self, matrix: Any, coordinates: Any, skewness: Callable[[], np.ndarray], region: Region
    ) -> None:
        super().__init__(matrix, coordinates)
        self._find_skewness, self._region = skewness, region

    @property
    def domain(self) -> sp.Basic:
        """Where the density exists, or no cell is 0, with what was assumed."""
        return self._region.conditions.truth

    def jeffreys_prior(self) -> Distribution:
        """The distribution over the coordinates that is proportional to `sqrt(det(g))`."""
        return jeffreys_prior(self.matrix, self.coordinates, self._region.conditions)

    def subs(self, *arguments: Any, **by_name: Any) -> StatisticalMetric:
        values = substitutions(self._parameters, arguments, by_name)
        region = self._region.at(values)
        if region.known.is_impossible:
            raise InputError(f"these values lie outside the domain, {self.domain}.")
        skewness = partial(_with_values, self, values)
        return StatisticalMetric(super().subs(values).matrix, self.coordinates, skewness, region)

    def change_coordinates(self, old: Any, new: Any) -> StatisticalMetric:
        moved, images = super().change_coordinates(old, new), self._images(old, new)[1]
        region = self._region.at(dict(zip(self.coordinates, images)))
        skewness = partial(_pulled_back, self, tuple(images), moved.coordinates)
        return StatisticalMetric(moved.matrix, moved.coordinates, skewness, region)

    def amari_chentsov(self, at: Any = None) -> TensorArray:
        """The tensor `T[i, j, k]`, the third moments of the scores."""
        values = self._skewness if at is None else self._at(self._skewness, self._numbers(at, "a point"))
        return AmariChentsov.of(
            self.coordinates, values.__getitem__ if at is None else evaluate(np.asarray, [values], "T")
        )

    def christoffel(self, at: Any = None, *, alpha: Any = 0, lowered: bool = False) -> TensorArray:
        """`Γ[k, i, j]` of the α-connection, with `k` up unless `lowered`."""
        if alpha == 0:
            return super().christoffel(at, lowered=lowered)
        kind, name = (LoweredChristoffel, "lowered_christoffel") if lowered else (Christoffel, "christoffel")
        return kind.of(self.coordinates, self._skewed(name, 1, at, alpha))

    def riemann(self, at: Any = None, *, alpha: Any = 0, lowered: bool = False) -> TensorArray:
        """`R[i, j, k, l]` of the α-connection, with `i` up unless `lowered`."""
        if alpha == 0:
            return super().riemann(at, lowered=lowered)
        kind, name = (LoweredSkewRiemann, "lowered_riemann") if lowered else (Riemann, "riemann")
        return kind.of(self.coordinates, self._skewed(name, 2, at, alpha))

    def ricci(self, at: Any = None, *, alpha: Any = 0) -> sp.ImmutableMatrix:
        """`R[k, i, k, j]`. Away from `alpha=0` it need not be symmetric."""
        if alpha == 0:
            return super().ricci(at)
        entry = self._skewed("ricci", 2, at, alpha)
        return ShortMatrix(self.dimension, self.dimension, lambda i, j: entry((int(i), int(j))))

    def scalar_curvature(self, at: Any = None, *, alpha: Any = 0) -> sp.Expr:
        return (
            super().scalar_curvature(at) if alpha == 0 else self._skewed("scalar_curvature", 2, at, alpha)(())
        )

    def sectional_curvature(self, u: Any = 0, v: Any = 1, at: Any = None, *, alpha: Any = 0) -> sp.Expr:
        """That of the mean of the curvatures for α and -α, which depends on the plane alone."""
        if alpha == 0:
            return super().sectional_curvature(u, v, at)
        return self._skewed("sectional_curvature", 2, at, alpha, self._plane(u, v))(())

    @property
    def _parameters(self) -> set[sp.Symbol]:
        return super()._parameters | self._region.symbols

    @cached
    def _skewness(self) -> np.ndarray:
        return self._find_skewness()

    @cached
    def _skew_slope(self) -> np.ndarray:
        field = Field(self._skewness.flat, self.coordinates, order=1)
        slopes = objects(t.diff(k) for t in map(field, self._skewness.flat) for k in range(self.dimension))
        return field.expressions(slopes.reshape((self.dimension,) * 4))

    @quietly
    def _skewed(self, name: str, order: int, at: Any, alpha: Any, *arguments: np.ndarray) -> Components:
        if sp.Tuple(*self._skewness.flat).has(sp.Integral, sp.Sum):
            raise UnsupportedError("an α-connection needs a closed form of the Amari-Chentsov tensor.")
        arrays = [*self._formulas(order), self._skewness, *([self._skew_slope] if order == 2 else [])]
        if point := self._smooth_point(at, order):
            arrays = [self._at(array, point) for array in arrays]
        formula = partial(_from_arrays, name, order)
        with self._regular(point):
            return evaluate(formula, [objects([read_number(alpha)]), *arrays, *arguments], ("alpha", name))


def _from_arrays(name: str, order: int, alpha: np.ndarray, *arrays: np.ndarray) -> np.ndarray:
    metric, skewness, arguments = (
        arrays[: order + 1],
        arrays[order + 1 : 2 * order + 1],
        arrays[2 * order + 1 :],
    )
    value = getattr(SkewJet(metric, [array * alpha for array in skewness]), name)
    return value(*arguments) if arguments else value


def _with_values(metric: StatisticalMetric, values: dict[sp.Symbol, sp.Expr]) -> np.ndarray:
    return entrywise(lambda entry: entry.subs(values, simultaneous=True), metric._skewness)


def _pulled_back(
    metric: StatisticalMetric, images: tuple[sp.Expr, ...], new: tuple[sp.Symbol, ...]
) -> np.ndarray:
    return symmetric_array(len(new), 3, metric._pulled_back(metric._skewness, images, new))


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
