"""Riemannian metrics that the user writes, or that a parametrised distribution gives."""

from __future__ import annotations

import itertools
from functools import partial
from typing import Any

import numpy as np
import sympy as sp

from kangaroo_sym.display.style import Shown, Style
from kangaroo_sym.domains.charts import Coordinates
from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.linear.scalars import objects
from kangaroo_sym.exact.numbers.ball_numbers import trusted
from kangaroo_sym.exact.numbers.reading import read_number
from kangaroo_sym.exact.parameters.conditions import NOTHING
from kangaroo_sym.exact.parameters.signs import real_where
from kangaroo_sym.exact.sympy_private import plain_matrix
from kangaroo_sym.geometry.fisher import fisher_information
from kangaroo_sym.geometry.geodesics.choice import exponential_map, shortest
from kangaroo_sym.geometry.geodesics.covariances import covariance_guesses
from kangaroo_sym.geometry.geodesics.formula import Formula
from kangaroo_sym.geometry.geodesics.paths import Path
from kangaroo_sym.geometry.jeffreys import jeffreys_prior
from kangaroo_sym.geometry.statistics import Statistics
from kangaroo_sym.geometry.tensors.arrays import (
    AmariChentsov,
    TensorArray,
    symmetric,
)
from kangaroo_sym.geometry.tensors.jets import SkewJet
from kangaroo_sym.geometry.tensors.manifold import (
    Geometry,
    TensorKind,
    from_derivatives,
    listed,
    read_formulas,
    regular,
)
from kangaroo_sym.geometry.written import Written, pulled_back
from kangaroo_sym.numeric.precision import quietly
from kangaroo_sym.probability.distribution import Distribution, substitutions
from kangaroo_sym.probability.evaluation import (
    Components,
    as_components,
    evaluate,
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

    _fisher: Statistics | None = None

    def __init__(self, matrix: Any, coordinates: Any) -> None:
        rows = matrix.tolist() if isinstance(matrix, sp.MatrixBase | sp.NDimArray | np.ndarray) else matrix
        if not isinstance(rows, list | tuple) or not all(isinstance(row, list | tuple) for row in rows):
            raise InputError("give the metric as a matrix, or as a list of its rows.")
        self.coordinates, entries = read_formulas(coordinates, [entry for row in rows for entry in row])
        size = self.dimension = len(self.coordinates)
        if len(rows) != size or any(len(row) != size for row in rows):
            raise InputError(f"a metric in the coordinates {self.coordinates} is a {size} x {size} matrix.")
        self.matrix = ShortMatrix(size, size, entries)
        self._written = Written(Formula(self.matrix, self.coordinates))
        for i, j in itertools.combinations(range(size), 2):
            upper, lower = self.matrix[i, j], self.matrix[j, i]
            if upper != lower and self._written.field(upper) - self._written.field(lower):
                raise InputError(
                    f"a metric is symmetric, but entry ({i + 1}, {j + 1}) differs from ({j + 1}, {i + 1})."
                )

    @classmethod
    def fisher(
        cls, distribution: Any, coordinates: Any, space: Space | None = None, *, assuming: Any = ()
    ) -> Metric:
        """The Fisher metric of a `Distribution` with parameters, of its cells, or of a density on `space`.

        >>> p = sp.Symbol("p")
        >>> Metric.fisher([p**2, 2 * p * (1 - p), (1 - p) ** 2], [p]).matrix
        Matrix([[2/(p*(1 - p))]])
        """
        matrix, statistics, covariance = fisher_information(
            distribution, listed(coordinates), space, listed(assuming)
        )
        return cls._of(matrix, statistics.symbols, statistics, covariance)

    @classmethod
    def _of(
        cls,
        matrix: sp.MatrixBase,
        symbols: Coordinates,
        fisher: Statistics | None,
        covariance: sp.MatrixBase | None,
    ) -> Metric:
        metric = cls(matrix, symbols)
        known = fisher.region.conditions if fisher else NOTHING
        metric._fisher, metric._written = (
            fisher,
            Written(Formula(metric.matrix, symbols, known, covariance, bool(fisher))),
        )
        return metric

    @property
    def domain(self) -> sp.Basic:
        """Where the entries are real or, for a Fisher metric, where the distribution exists and no cell is 0."""
        return (
            self._statistics.region.conditions.truth
            if self._fisher
            else (NOTHING & real_where(sp.Tuple(*self.matrix))).truth
        )

    def jeffreys_prior(self) -> Distribution:
        """The distribution over the coordinates that is proportional to `sqrt(det(g))`."""
        return jeffreys_prior(self.matrix, self.coordinates, self._statistics.region.conditions)

    def subs(self, *arguments: Any, **by_name: Any) -> Metric:
        """Give values to the parameters that are not coordinates, as in SymPy's `subs`. They match by name."""
        fisher, covariance = self._fisher, self._written.formula.covariance
        parameters = (
            self.matrix.free_symbols | set(self.coordinates) | (fisher.region.symbols if fisher else set())
        )
        values = substitutions(parameters, arguments, by_name)
        for name in values.keys() & set(self.coordinates):
            raise InputError(f"{name} is a coordinate. Use metric(at) for a point, or change_coordinates.")
        fisher = fisher and fisher.subs(values)
        matrix = plain_matrix(self.matrix).subs(values, simultaneous=True)
        return self._of(
            matrix, self.coordinates, fisher, covariance and covariance.subs(values, simultaneous=True)
        )

    def change_coordinates(self, old: Any, new: Any) -> Metric:
        """The metric in the coordinates `new`. `old` gives each present coordinate in terms of those.

        With fewer new coordinates it is the metric of the curve or surface that they describe.
        """
        new, images = self._images(old, new)
        matrix = symmetric(len(new), pulled_back(self._written.formulas(0)[0], self.coordinates, images, new))
        covariance = next(covariance_guesses(self._written.formula), None)
        covariance = covariance and covariance.xreplace(dict(zip(self.coordinates, images)))
        return self._of(matrix, new, self._fisher and self._fisher.changed(images, new), covariance)

    def metric(self, at: Any = None) -> sp.ImmutableMatrix:
        return self.matrix if at is None else self._matrix(TensorKind("metric", 0), at)

    def inverse_metric(self, at: Any = None) -> sp.ImmutableMatrix:
        return self._matrix(TensorKind("inverse", 0), at)

    def amari_chentsov(self, at: Any = None) -> TensorArray:
        """Of a Fisher metric: the tensor `T[i, j, k]`, the third moments of the scores."""
        values = self._statistics.skewness
        if at is None:
            return AmariChentsov.of(self.coordinates, values.__getitem__)
        values = self._written.at(values, self._point(at))
        return AmariChentsov.of(self.coordinates, evaluate(np.asarray, [values], "T"))

    def christoffel(self, at: Any = None, *, alpha: Any = 0, lowered: bool = False) -> TensorArray:
        """`Γ[k, i, j]`, with `k` up unless `lowered`. A Fisher metric has a connection for each `alpha`."""
        return self._christoffel(at, alpha, lowered)

    def riemann(self, at: Any = None, *, alpha: Any = 0, lowered: bool = False) -> TensorArray:
        """`R[i, j, k, l]`, with `i` up unless `lowered`."""
        return self._riemann(at, alpha, lowered)

    def ricci(self, at: Any = None, *, alpha: Any = 0) -> sp.ImmutableMatrix:
        """`R[k, i, k, j]`. Away from `alpha=0` it need not be symmetric."""
        return self._matrix(TensorKind("ricci", 2, alpha=read_number(alpha)), at)

    def scalar_curvature(self, at: Any = None, *, alpha: Any = 0) -> sp.Expr:
        """The trace of the Ricci tensor. It is 2 on the unit sphere."""
        quantity = TensorKind("scalar_curvature", 2, alpha=read_number(alpha))
        value = self._components(quantity, at)(())
        return sp.S.Zero if len(self._blocks(quantity)) == self.dimension else value

    def sectional_curvature(self, u: Any = 0, v: Any = 1, at: Any = None, *, alpha: Any = 0) -> sp.Expr:
        """The curvature of the plane of `u` and `v`. Each is a vector, or the position of a coordinate.

        It is the mean of those for α and -α, which depends on the plane alone.
        """
        quantity = TensorKind("sectional_curvature", 2, alpha=read_number(alpha))
        return self._components(quantity, at, self._plane(u, v))(())

    def distance(self, a: Any, b: Any) -> sp.Expr:
        """The length of `geodesic(a, b)`."""
        return self.geodesic(a, b).length()

    def geodesic(self, a: Any, b: Any) -> Path:
        """The shortest path that was found from `a` at time 0 to `b` at 1, at constant speed."""
        return Path(shortest(self._written, self._point(a), self._point(b)))

    def exponential_map(self, at: Any, vector: Any) -> Coordinates:
        """Where the geodesic that leaves `at` with the velocity `vector` is at time 1."""
        return exponential_map(self._written, self._point(at), self._numbers(vector, "a vector"))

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
    def _statistics(self) -> Statistics:
        if self._fisher is None:
            raise InputError("this needs the distributions behind the metric. Make it with Metric.fisher.")
        return self._fisher

    def _point(self, at: Any) -> Coordinates:
        point = self._numbers(at, "a point")
        if self._fisher:
            self._fisher.region.require(self.coordinates, point)
        return point

    def _blocks(self, quantity: TensorKind) -> list[list[int]]:
        return self._written.blocks if quantity.alpha == 0 else [list(range(self.dimension))]

    @quietly
    def _components(self, quantity: TensorKind, at: Any, *arguments: np.ndarray) -> Components:
        point, order = None if at is None else self._point(at), quantity.order
        if point and order:
            self._written.require_smooth(point)
        with regular(point):
            if point is None and not arguments and quantity.alpha == 0:
                return as_components(quantity(self._written.fractions(order)))
            arrays, formula = self._written.formulas(order), partial(from_derivatives, quantity, order + 1)
            if quantity.alpha != 0:
                arrays += [self._statistics.skewness, *([self._statistics.slope] if order == 2 else [])]
                arguments, formula = (objects([quantity.alpha]), *arguments), partial(_skewed, quantity)
            if point:
                arrays = [self._written.at(array, point) for array in arrays]
            return evaluate(formula, [*arrays, *arguments], quantity)


def _skewed(quantity: TensorKind, *arrays: np.ndarray) -> np.ndarray:
    """From the metric with its derivatives, `T` with one fewer, α, and any arguments."""
    first, second = quantity.order + 1, 2 * quantity.order + 1
    return quantity.of(SkewJet(arrays[:first], arrays[first:second], arrays[second]), *arrays[second + 1 :])
