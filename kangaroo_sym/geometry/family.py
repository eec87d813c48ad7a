"""Exponential families and their information geometry."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any, cast

import numpy as np
import sympy as sp

from kangaroo_sym import limits
from kangaroo_sym.caching import cached
from kangaroo_sym.display.style import Shown, Style
from kangaroo_sym.domains.choice import domain_of
from kangaroo_sym.errors import InputError, UnsupportedError
from kangaroo_sym.exact.forms.presentation import presented
from kangaroo_sym.exact.forms.shortening import tidied
from kangaroo_sym.exact.numbers.ball_numbers import decimal, trusted
from kangaroo_sym.exact.numbers.derived import as_one_number
from kangaroo_sym.exact.numbers.reading import read_number
from kangaroo_sym.exact.parameters.conditions import NOTHING
from kangaroo_sym.geometry.families.embedded import Embedded
from kangaroo_sym.geometry.families.model import Model, Point
from kangaroo_sym.geometry.families.paths import FamilyPath
from kangaroo_sym.geometry.families.potential import Potential
from kangaroo_sym.geometry.geodesics.paths import Path
from kangaroo_sym.geometry.jeffreys import jeffreys_prior
from kangaroo_sym.geometry.tensors.arrays import AmariChentsov, FactoredMetric, TensorArray
from kangaroo_sym.geometry.tensors.manifold import (
    Geometry,
    TensorKind,
    read_formulas,
    read_point,
    regular,
)
from kangaroo_sym.geometry.tensors.tangent import TangentSpace
from kangaroo_sym.probability.distribution import Distribution, as_distribution
from kangaroo_sym.probability.evaluation import Components
from kangaroo_sym.probability.features import Feature
from kangaroo_sym.probability.formulas import formula
from kangaroo_sym.probability.law import Law
from kangaroo_sym.probability.matrices import ShortMatrix
from kangaroo_sym.probability.operators import symbols_in, tree_of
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
        read = [Feature.read(space, feature) for feature in features]
        domain = domain_of(space, prior, read)
        self._adopt(Model(domain.members(list(map(domain.compile, read))), read))

    def _adopt(self, model: Model) -> Family:
        self._model, self._members, self.features = model, model.members, model.features
        self.dimension, self._is_dually_flat = model.dimension, model.is_dually_flat
        self.prior = model.members.prior if model.has_laws else None
        return self

    @classmethod
    def from_potential(cls, psi: Any, parameters: Any) -> Family:
        """The family whose `log Z` is `psi`. It has all that needs no space.

        >>> Family.from_potential("-log(-t)", ["t"]).metric()
        Matrix([[t**(-2)]])
        """
        symbols, (potential,) = read_formulas(parameters, [psi])
        return cls.__new__(cls)._adopt(Potential(potential, symbols))

    def change_coordinates(self, old: Any, new: Any) -> Family:
        """The family in the coordinates `new`. `old` gives each present one in terms of those.

        With fewer new coordinates it is a curved family.

        >>> Family(Space(s=[-1, 1]), "s").change_coordinates(["beta*h"], ["beta"]).means()
        (tanh(beta*h),)
        """
        new, images = self._images(old, new)
        base = self._model.base if isinstance(self._model, Embedded) else self._model
        return Family.__new__(Family)._adopt(Embedded(base, self._model.natural(images), new))

    @property
    def space(self) -> Space:
        return self._members.domain.space

    @property
    def parameters(self) -> tuple[sp.Symbol, ...]:
        """The symbols of the coordinates. Those of the multipliers are `lambda_1` and on."""
        return self._model.parameters

    @property
    def mean_parameters(self) -> tuple[sp.Symbol, ...]:
        """The symbols of the means, `eta_1` and on."""
        return self._members.mean_parameters

    @cached
    def constraint_matrix(self) -> sp.ImmutableMatrix:
        """A row for each feature and a column for each cell."""
        self.space.require_finite("a constraint matrix")
        cells = math.prod(self.space.shape)
        limits.check(len(self.features) * cells, limits.CELLS, "entries in the constraint matrix")
        return ShortMatrix(
            len(self.features), cells, [v for feature in self.features for v in feature.vector]
        )

    @cached
    def partition_function(self) -> sp.Expr:
        return presented(self._model.written_out(self._members.partition))

    @property
    def domain(self) -> sp.Basic:
        """The condition on the coordinates under which the partition function is finite."""
        return self._model.finite_where

    def with_interactions(self, order: int | None = None) -> Family:
        """The family that also has the products of up to `order` features, except those that add nothing."""
        space, count = self.space, len(self.features)
        order = count if order is None else order
        if not isinstance(order, int) or order < 0:
            raise InputError(f"order must be a whole number, not {order!r}.")
        sizes = range(2, min(order, count) + 1)
        limits.check(sum(math.comb(count, k) for k in sizes), limits.COUPLED, "interactions")
        products = [
            reduce(Feature.__mul__, some) for k in sizes for some in itertools.combinations(self.features, k)
        ]
        dependent = Family(space, *self.features, *products, prior=self.prior)._members.dependencies
        new = [product for k, product in enumerate(products, count) if k not in dependent]
        return Family(space, *self.features, *new, prior=self.prior)

    def distribution(self, at: Any = None) -> Distribution:
        return self._point(self.parameters if at is None else at).distribution

    def means(self, at: Any = None) -> tuple[sp.Expr, ...]:
        """The mean of each feature."""
        if at is None:
            return self._model.symbolic_means
        return tuple(map(_finisher(at), self._model.means(self._point(at))))

    def multipliers(self, means: Any = None) -> tuple[sp.Expr, ...]:
        """The coordinates that give these means, or those of a `Distribution`; by default formulas in η."""
        if isinstance(means, Distribution) or is_variable(means) or self._is_density(means):
            return tuple(map(_finisher(means), self._point(means).coordinates))
        values = self.mean_parameters if means is None else self._means(means)
        return tuple(trusted(presented(y)) for y in self._model.with_means(values))

    def theta(self, at: Any = None) -> tuple[sp.Expr, ...]:
        """The multipliers, after the paper's `λ_0 = 1 - log Z`."""
        point = None if at is None else self._point(at)
        multipliers = self._model.natural(self.parameters) if point is None else point.multipliers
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
        """The distribution over the coordinates that is proportional to `sqrt(det(g))`."""
        return jeffreys_prior(self.metric(), self.parameters, NOTHING & [self.domain])

    def tangent_space(self, at: Any = None) -> TangentSpace:
        """The basis vectors `F - E(F)`, with their lengths and angles."""
        means, _ = self.means(at), self.space
        values = sp.ImmutableMatrix([feature.listed for feature in self.features]).T
        basis = ShortMatrix(*values.shape, lambda cell, r: values[cell, r] - means[r])
        if isinstance(self._model, Embedded):
            basis = ShortMatrix(
                (
                    basis
                    * self._model.tangents(self._point(self.parameters if at is None else at).coordinates)
                ).applyfunc(tidied)
            )
        return TangentSpace(basis, partial(self.metric, at), self._members.has_cells)

    def metric(self, at: Any = None, *, coordinates: str = "theta") -> sp.ImmutableMatrix:
        """The Fisher metric: in θ the covariance matrix of the features, and in η its inverse."""
        is_dual = _is_dual(coordinates)
        matrix = self._matrix(TensorKind("metric", 0, is_dual), at)
        if at is None and not is_dual and self.features and (divisor := self._members.divisor) is not None:
            total, divisor = map(self._model.written_out, (self._members.partition, divisor))
            return FactoredMetric.over(matrix, (total, divisor))
        return matrix

    def inverse_metric(self, at: Any = None, *, coordinates: str = "theta") -> sp.ImmutableMatrix:
        return self._matrix(TensorKind("inverse", 0, _is_dual(coordinates)), at)

    def amari_chentsov(self, at: Any = None, *, coordinates: str = "theta") -> TensorArray:
        """The tensor `T[i, j, k]`. In θ it holds the third cumulants of the features."""
        return self._tensor(AmariChentsov, TensorKind("skewness", 1, _is_dual(coordinates)), at)

    def christoffel(
        self, at: Any = None, *, alpha: Any = 0, coordinates: str = "theta", lowered: bool = False
    ) -> TensorArray:
        """`Γ[k, i, j]` of the α-connection, with `k` up unless `lowered`. Levi-Civita's is `alpha=0`."""
        return self._christoffel(at, alpha, lowered, _is_dual(coordinates))

    def riemann(
        self, at: Any = None, *, alpha: Any = 0, coordinates: str = "theta", lowered: bool = False
    ) -> TensorArray:
        """`R[i, j, k, l]` of the α-connection, with `i` up unless `lowered`."""
        return self._riemann(at, alpha, lowered, _is_dual(coordinates))

    def ricci(self, at: Any = None, *, alpha: Any = 0, coordinates: str = "theta") -> sp.ImmutableMatrix:
        return self._matrix(TensorKind("ricci", 2, _is_dual(coordinates), read_number(alpha)), at)

    def scalar_curvature(self, at: Any = None, *, alpha: Any = 0, coordinates: str = "theta") -> sp.Expr:
        """The trace of the Ricci tensor. It is 2 on the unit sphere."""
        quantity = TensorKind("scalar_curvature", 2, _is_dual(coordinates), read_number(alpha))
        return self._scalar(partial(self._model.scalar_curvature, quantity), at)

    def sectional_curvature(
        self, u: Any = 0, v: Any = 1, at: Any = None, *, alpha: Any = 0, coordinates: str = "theta"
    ) -> sp.Expr:
        """The curvature of the plane of `u` and `v`. Each is a vector, or the position of a coordinate."""
        quantity = TensorKind("sectional_curvature", 2, _is_dual(coordinates), read_number(alpha))
        return self._scalar(partial(self._model.sectional_curvature, quantity, plane=self._plane(u, v)), at)

    def statistical_curvature(self, at: Any = None) -> sp.Expr:
        """Efron's γ², which is 0 unless the family is curved."""
        return self._scalar(self._model.statistical_curvature, at)

    def distance(self, a: Any, b: Any) -> sp.Expr:
        """The length of `geodesic(a, b)`. It is never less than `fisher_distance`."""
        return self.geodesic(a, b).length()

    def geodesic(self, a: Any, b: Any, *, alpha: Any = 0) -> Path:
        """The path from `a` at time 0 to `b` at 1 that is straight for the α-connection.

        At `alpha=0` it is the shortest one found, at 1 the e-geodesic, and at -1 the m-geodesic.
        """
        if (alpha := read_number(alpha)) not in (0, 1, -1):
            raise UnsupportedError(f"geodesics are supported for alpha = 0, 1 and -1, not {alpha}.")
        ends = self._point(a), self._point(b)
        route = self._model.route(*ends, alpha)
        return FamilyPath(route, *ends) if self._model.has_laws else Path(route)

    def exponential_map(self, at: Any, vector: Any) -> tuple[sp.Expr, ...]:
        """The coordinates at time 1 of the geodesic that leaves `at` with the velocity `vector`."""
        return tuple(
            map(trusted, self._model.shot(self._regular_point(at), self._numbers(vector, "a vector")))
        )

    def logarithm_map(self, a: Any, b: Any) -> tuple[sp.Expr, ...]:
        """The first velocity of `geodesic(a, b)`. Its length in `metric(a)` is the distance."""
        route = self._model.route(self._regular_point(a), self._point(b), sp.S.Zero)
        return tuple(map(_finisher(a), route.velocity()))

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
        return Distribution.of(cast(Law, law), self.space, p.digits)

    def layout(self, style: Style) -> str:
        model, count = self._model, len(self.features)
        if model.has_laws:
            lines = [style("the exponential family of")]
            for k in style.shown(count):
                name = None if k is None else style(sp.Symbol(f"F_{k + 1}"))
                lines.append(
                    style("...") if k is None else f"{name}{style.relation('=')}{style(self.features[k])}"
                )
            prior = [] if self.prior is None else [style("with the prior"), style(self.prior)]
            lines += [style("on"), style(self.space), *prior]
        else:
            return style.equation(sp.Function("psi")(*self.parameters), self.potential())
        if isinstance(model, Embedded):
            lines += [style("at"), *map(style.equation, model.base.parameters, model.images)]
        return style.lines(lines)

    @property
    def _names(self) -> tuple[sp.Symbol, ...]:
        return self.parameters

    def _means(self, values: Any) -> tuple[sp.Expr, ...]:
        return read_point(values, self.mean_parameters, "a list of means")

    def _is_density(self, given: Any) -> bool:
        """Whether it is a formula in the traits."""
        if (
            not self._model.has_laws
            or not isinstance(given, str | sp.Expr)
            or isinstance(given, sp.MatrixBase)
        ):
            return False
        names = (
            symbols_in(given) if isinstance(given, sp.Expr) else formula(tree_of(given), None).free_symbols
        )
        return any(symbol.name in self.space.names for symbol in names)

    def _blocks(self, quantity: TensorKind) -> list[list[int]]:
        return self._members.blocks if quantity.is_dual else self._model.blocks

    def _components(self, quantity: TensorKind, at: Any, *arguments: np.ndarray) -> Components:
        if quantity.needs_inverse:
            self._model.require_independent()
        point = None if at is None else self._regular_point(at) if quantity.needs_inverse else self._point(at)
        with regular(point and point.coordinates):
            component, finish = self._model.components(quantity, point, *arguments), _finisher(at)
        return lambda index: finish(component(index))

    def _scalar(self, compute: Callable[[Point | None], sp.Expr], at: Any) -> sp.Expr:
        self._model.require_independent()
        point = None if at is None else self._regular_point(at)
        with regular(point and point.coordinates):
            return _finisher(at)(compute(point))

    def _point(self, at: Any) -> Point:
        if isinstance(at, Distribution) or is_variable(at) or self._is_density(at):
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


def _is_list_of_names(feature: Any) -> bool:
    """Unlike one value per cell, which may be text too, such as "1/3"."""
    items = feature if isinstance(feature, list | tuple) else ()
    return bool(items) and all(isinstance(item, str) and item[:1].isalpha() for item in items)


def _is_dual(coordinates: str) -> bool:
    if coordinates not in ("theta", "eta"):
        raise InputError(f'coordinates must be "theta" or "eta", not {coordinates!r:.40}.')
    return coordinates == "eta"


def _finisher(at: Any) -> Callable[[sp.Expr], sp.Expr]:
    """Rounds a result if the point is a distribution that `evalf` gave."""
    digits = at.digits if isinstance(at, Distribution) else None
    return lambda value: trusted(as_one_number(value)) if digits is None else decimal(value, digits)
