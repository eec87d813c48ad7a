"""Exponential families and their information geometry."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Mapping
from functools import partial, reduce
from typing import Any

import numpy as np
import sympy as sp

from kangaroo_sym import limits
from kangaroo_sym.caching import cached
from kangaroo_sym.display.style import Shown, Style
from kangaroo_sym.domains.choice import domain_of
from kangaroo_sym.errors import InputError, UnsupportedError
from kangaroo_sym.exact.forms.presentation import presented
from kangaroo_sym.exact.numbers.ball_numbers import decimal, trusted
from kangaroo_sym.exact.numbers.derived import as_one_number
from kangaroo_sym.exact.numbers.reading import read_number
from kangaroo_sym.exact.parameters.conditions import NOTHING
from kangaroo_sym.geometry.families import paths
from kangaroo_sym.geometry.families.model import Model, Point
from kangaroo_sym.geometry.families.paths import FamilyPath
from kangaroo_sym.geometry.geodesics.choice import exponential_map, shortest
from kangaroo_sym.geometry.geodesics.routes import Route
from kangaroo_sym.geometry.jeffreys import jeffreys_prior
from kangaroo_sym.geometry.tensors.arrays import AmariChentsov, FactoredMetric, TensorArray
from kangaroo_sym.geometry.tensors.manifold import Geometry, TensorKind, in_order
from kangaroo_sym.geometry.tensors.tangent import TangentSpace
from kangaroo_sym.probability.distribution import Distribution, as_distribution
from kangaroo_sym.probability.evaluation import Components
from kangaroo_sym.probability.features import Feature
from kangaroo_sym.probability.matrices import ShortMatrix
from kangaroo_sym.probability.space import Space
from kangaroo_sym.probability.stats_variables import is_variable


class Family(Geometry, Shown):
    """The distributions `prior * exp(λ·F) / Z` of some features `F`.

    A point `at` is a sequence of multipliers, or a `Distribution` in the family. With no point, results are
    formulas. Tensors have components along the multipliers θ or, with `coordinates="eta"`, along the means η.

    >>> roos = Space(hand=["right", "left"], eyes=["blue", "green"])
    >>> family = Family(roos, "right", "blue", "right & blue")
    >>> family.partition_function
    exp(lambda_1) + exp(lambda_2) + exp(lambda_1 + lambda_2 + lambda_3) + 1
    >>> family.scalar_curvature()
    3/2
    """

    def __init__(self, space: Space, *features: Any, prior: Any = None) -> None:
        if not isinstance(space, Space):
            raise InputError(f"a Family starts with a Space, not with {space!r:.60}.")
        if any(map(_is_list_of_names, features)):
            raise InputError("give each feature as an argument of its own: Family(space, *features).")
        limits.check(len(features), limits.STATEMENTS, "features")
        self.space, self.dimension = space, len(features)
        self.features = tuple(Feature.read(space, feature) for feature in features)
        domain = domain_of(space, prior, self.features)
        self._members = domain.members(list(map(domain.compile, self.features)))
        self._model, self.prior = Model(self._members, self.features), self._members.prior

    @property
    def parameters(self) -> tuple[sp.Symbol, ...]:
        """The symbols of the multipliers, `lambda_1` and on."""
        return self._members.parameters

    @property
    def mean_parameters(self) -> tuple[sp.Symbol, ...]:
        """The symbols of the means, `eta_1` and on."""
        return self._members.mean_parameters

    @cached
    def constraint_matrix(self) -> sp.ImmutableMatrix:
        """A row for each feature and a column for each cell."""
        self.space.require_finite("a constraint matrix")
        cells = math.prod(self.space.shape)
        limits.check(self.dimension * cells, limits.CELLS, "entries in the constraint matrix")
        return ShortMatrix(self.dimension, cells, [v for feature in self.features for v in feature.vector])

    @cached
    def partition_function(self) -> sp.Expr:
        return presented(self._members.partition)

    @property
    def domain(self) -> sp.Basic:
        """The condition on the multipliers under which the partition function is finite."""
        return self._members.finite_where

    def with_interactions(self, order: int | None = None) -> Family:
        """The family that also has the products of up to `order` features, except those that add nothing."""
        order = self.dimension if order is None else order
        if not isinstance(order, int) or order < 0:
            raise InputError(f"order must be a whole number, not {order!r}.")
        sizes = range(2, min(order, self.dimension) + 1)
        limits.check(sum(math.comb(self.dimension, k) for k in sizes), limits.COUPLED, "interactions")
        products = [
            reduce(Feature.__mul__, some) for k in sizes for some in itertools.combinations(self.features, k)
        ]
        dependent = Family(self.space, *self.features, *products, prior=self.prior)._members.dependencies
        new = [product for k, product in enumerate(products, self.dimension) if k not in dependent]
        return Family(self.space, *self.features, *new, prior=self.prior)

    def distribution(self, at: Any = None) -> Distribution:
        return self._point(self.parameters if at is None else at).distribution

    def means(self, at: Any = None) -> tuple[sp.Expr, ...]:
        """The mean of each feature."""
        if at is None:
            return self._model.symbolic_means
        return tuple(map(_finisher(at), map(presented, self._point(at).means())))

    def multipliers(self, means: Any = None) -> tuple[sp.Expr, ...]:
        """The multipliers that give these means, or those of a `Distribution`; by default formulas in η."""
        if isinstance(means, Distribution):
            return tuple(map(_finisher(means), self._point(means).coordinates))
        values = self.mean_parameters if means is None else self._means(means)
        return tuple(trusted(presented(y)) for y in self._model.match(values)[1])

    def theta(self, at: Any = None) -> tuple[sp.Expr, ...]:
        """The multipliers, after the paper's `λ_0 = 1 - log Z`."""
        point = None if at is None else self._point(at)
        multipliers = self.parameters if point is None else point.coordinates
        return tuple(map(_finisher(at), (1 - presented(self._model.potential(point)), *multipliers)))

    def eta(self, at: Any = None) -> tuple[sp.Expr, ...]:
        """The means, after the paper's `η_0 = 1`."""
        return (sp.S.One, *self.means(at))

    def potential(self, at: Any = None) -> sp.Expr:
        """`ψ = log Z`. Its gradient in θ is η."""
        return _finisher(at)(presented(self._model.potential(None if at is None else self._point(at))))

    def dual_potential(self, at: Any = None) -> sp.Expr:
        """`φ = θ·η - ψ`, the negative entropy relative to the prior. Its gradient in η is θ."""
        point = self._model.point_in_means if at is None else self._point(at)
        return _finisher(at)(presented(self._model.dual_potential(point)))

    def jeffreys_prior(self) -> Distribution:
        """The distribution over the multipliers that is proportional to `sqrt(det(g))`."""
        return jeffreys_prior(self.metric(), self.parameters, NOTHING & [self.domain])

    def tangent_space(self, at: Any = None) -> TangentSpace:
        """The basis vectors `F - E(F)`, with their lengths and angles."""
        means = self.means(at)
        values = sp.ImmutableMatrix([feature.listed for feature in self.features]).T
        basis = ShortMatrix(*values.shape, lambda cell, r: values[cell, r] - means[r])
        return TangentSpace(basis, partial(self.metric, at), self._members.has_cells)

    def metric(self, at: Any = None, *, coordinates: str = "theta") -> sp.ImmutableMatrix:
        """The Fisher metric: in θ the covariance matrix of the features, and in η its inverse."""
        is_dual = _is_dual(coordinates)
        matrix = self._matrix(TensorKind("metric", 0, is_dual), at, _finisher(at))
        if at is None and not is_dual and self.features and self._members.divisor is not None:
            return FactoredMetric.over(matrix, (self._members.partition, self._members.divisor))
        return matrix

    def inverse_metric(self, at: Any = None, *, coordinates: str = "theta") -> sp.ImmutableMatrix:
        return self._matrix(TensorKind("inverse", 0, _is_dual(coordinates)), at, _finisher(at))

    def amari_chentsov(self, at: Any = None, *, coordinates: str = "theta") -> TensorArray:
        """The tensor `T[i, j, k]`. In θ it holds the third cumulants of the features."""
        is_dual = _is_dual(coordinates)
        return self._tensor(
            AmariChentsov, TensorKind("slope", 1, is_dual), at, _finisher(at, -1 if is_dual else 1)
        )

    def christoffel(
        self, at: Any = None, *, alpha: Any = 0, coordinates: str = "theta", lowered: bool = False
    ) -> TensorArray:
        """`Γ[k, i, j]` of the α-connection, with `k` up unless `lowered`. Levi-Civita's is `alpha=0`."""
        is_dual, alpha = _is_dual(coordinates), read_number(alpha)
        return self._christoffel(at, lowered, is_dual, _finisher(at, 1 + alpha if is_dual else 1 - alpha))

    def riemann(
        self, at: Any = None, *, alpha: Any = 0, coordinates: str = "theta", lowered: bool = False
    ) -> TensorArray:
        """`R[i, j, k, l]` of the α-connection, with `i` up unless `lowered`."""
        return self._riemann(at, lowered, _is_dual(coordinates), _curvature_finisher(at, alpha))

    def ricci(self, at: Any = None, *, alpha: Any = 0, coordinates: str = "theta") -> sp.ImmutableMatrix:
        return self._matrix(TensorKind("ricci", 2, _is_dual(coordinates)), at, _curvature_finisher(at, alpha))

    def scalar_curvature(self, at: Any = None, *, alpha: Any = 0, coordinates: str = "theta") -> sp.Expr:
        """The trace of the Ricci tensor. It is 2 on the unit sphere."""
        point = self._regular_or_general(at)
        quantity = TensorKind("scalar_curvature", 2, _is_dual(coordinates))
        return _curvature_finisher(at, alpha)(self._model.scalar_curvature(quantity, point))

    def sectional_curvature(
        self, u: Any = 0, v: Any = 1, at: Any = None, *, alpha: Any = 0, coordinates: str = "theta"
    ) -> sp.Expr:
        """The curvature of the plane of `u` and `v`. Each is a vector, or the position of a coordinate."""
        quantity, plane = TensorKind("sectional_curvature", 2, _is_dual(coordinates)), self._plane(u, v)
        value = self._model.sectional_curvature(quantity, self._regular_or_general(at), plane)
        return _curvature_finisher(at, alpha)(value)

    def distance(self, a: Any, b: Any) -> sp.Expr:
        """The length of `geodesic(a, b)`. It is never less than `fisher_distance`."""
        return self.geodesic(a, b).length()

    def geodesic(self, a: Any, b: Any, *, alpha: Any = 0) -> FamilyPath:
        """The path from `a` at time 0 to `b` at 1 that is straight for the α-connection.

        At `alpha=0` it is the shortest one found, at 1 the e-geodesic, and at -1 the m-geodesic.
        """
        kinds: dict[int, Callable[[Point, Point], Route]] = {
            0: partial(shortest, self._model),
            1: paths.Exponential,
            -1: paths.Mixture,
        }
        if (alpha := read_number(alpha)) not in kinds:
            raise UnsupportedError(f"geodesics are supported for alpha = 0, 1 and -1, not {alpha}.")
        if alpha == 0:
            self._model.require_independent()
        ends = self._point(a), self._point(b)
        return FamilyPath(kinds[alpha](*ends), *ends)

    def exponential_map(self, at: Any, vector: Any) -> tuple[sp.Expr, ...]:
        """The multipliers at time 1 of the geodesic that leaves `at` with the velocity `vector`, in θ."""
        start = self._regular_point(at)
        return tuple(
            map(trusted, exponential_map(self._model, start.coordinates, self._numbers(vector, "a vector")))
        )

    def logarithm_map(self, a: Any, b: Any) -> tuple[sp.Expr, ...]:
        """The first velocity of `geodesic(a, b)`, in θ. Its length in `metric(a)` is the distance."""
        return tuple(
            map(_finisher(a), shortest(self._model, self._regular_point(a), self._point(b)).velocity())
        )

    def m_projection(self, p: Any) -> Distribution:
        """The member `q` with the least `kl_divergence(p, q)`. It has the same means as `p`."""
        p = as_distribution(p, self.space)
        law, _ = self._model.projection(p.law)
        if p.space != self.space and p.law.mean_log(None, law, None).is_infinite:
            raise InputError(
                "p has mass outside the family's support, so its divergence from every member is infinite."
            )
        return Distribution.of(law, self.space, p.digits)

    def e_projection(self, p: Any, means: Any) -> Distribution:
        """Of all `q` in which the features have these means, that with the least `kl_divergence(q, p)`."""
        p = as_distribution(p, self.space)
        law, _ = Family(self.space, *self.features, prior=p)._model.match(self._means(means))
        return Distribution.of(law, self.space, p.digits)

    def layout(self, style: Style) -> str:
        lines = [style("the exponential family of")]
        for k in style.shown(self.dimension):
            name = None if k is None else style(sp.Symbol(f"F_{k + 1}"))
            lines.append(
                style("...") if k is None else f"{name}{style.relation('=')}{style(self.features[k])}"
            )
        prior = [] if self.prior is None else [style("with the prior"), style(self.prior)]
        return style.lines([*lines, style("on"), style(self.space), *prior])

    @property
    def _names(self) -> tuple[sp.Symbol, ...]:
        return self.parameters

    def _means(self, values: Any) -> tuple[sp.Expr, ...]:
        given = in_order(values, self.mean_parameters) if isinstance(values, Mapping) else values
        return self._numbers(given, "a list of means")

    @property
    def _blocks(self) -> list[list[int]]:
        return self._model.blocks

    def _components(self, quantity: TensorKind, at: Any, *arguments: np.ndarray) -> Components:
        if quantity.needs_inverse:
            self._model.require_independent()
        point = None if at is None else self._regular_point(at) if quantity.needs_inverse else self._point(at)
        return self._model.components(quantity, point, *arguments)

    def _point(self, at: Any) -> Point:
        if isinstance(at, Distribution) or is_variable(at):
            return self._model.point_of(as_distribution(at, self.space))
        return self._model.point_at(
            self._numbers(at, "a point that is not a Distribution", self._members.has_cells)
        )

    def _regular_point(self, at: Any) -> Point:
        """A point at which the metric has an inverse."""
        self._model.require_independent()
        point = self._point(at)
        if not point.is_interior:
            raise InputError(
                "this point has cells that are 0: it is on the family's edge, where the metric is singular."
            )
        return point

    def _regular_or_general(self, at: Any) -> Point | None:
        self._model.require_independent()
        return None if at is None else self._regular_point(at)


def _is_list_of_names(feature: Any) -> bool:
    """Unlike one value per cell, which may be text too, such as "1/3"."""
    items = feature if isinstance(feature, list | tuple) else ()
    return bool(items) and all(isinstance(item, str) and item[:1].isalpha() for item in items)


def _is_dual(coordinates: str) -> bool:
    if coordinates not in ("theta", "eta"):
        raise InputError(f'coordinates must be "theta" or "eta", not {coordinates!r:.40}.')
    return coordinates == "eta"


def _finisher(at: Any, factor: Any = 1) -> Callable[[sp.Expr], sp.Expr]:
    """Scales a result, and rounds it if the point is a distribution that `evalf` gave."""
    digits = at.digits if isinstance(at, Distribution) else None

    def finish(value: sp.Expr) -> sp.Expr:
        value = value if factor == 1 else factor * value
        return trusted(as_one_number(value)) if digits is None else decimal(value, digits)

    return finish


def _curvature_finisher(at: Any, alpha: Any) -> Callable[[sp.Expr], sp.Expr]:
    """In a dually flat space the curvature of the α-connection is `1 - α²` times that of Levi-Civita's."""
    return _finisher(at, 1 - read_number(alpha) ** 2)
