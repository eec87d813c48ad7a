"""The mathematics of an exponential family that is the same on cells and for densities."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
import sympy as sp

from kangaroo_sym import limits
from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.domains.waiting import Waiting
from kangaroo_sym.errors import InputError, LimitError, PrecisionError, UnsupportedError
from kangaroo_sym.exact.forms.field import Field
from kangaroo_sym.exact.forms.fraction import REMEDY
from kangaroo_sym.exact.forms.shortening import tidy
from kangaroo_sym.exact.linear.scalars import expression, objects
from kangaroo_sym.exact.linear.systems import row_reduce
from kangaroo_sym.exact.numbers.derived import as_one_number
from kangaroo_sym.exact.numbers.identity import Identity
from kangaroo_sym.geometry.geodesics.charts import Chart, Coordinates
from kangaroo_sym.geometry.geodesics.in_coordinates import Route
from kangaroo_sym.geometry.geodesics.one_dimension import closed_length
from kangaroo_sym.geometry.tensors.evaluation import Components, as_components, derivatives, evaluate
from kangaroo_sym.geometry.tensors.jets import central
from kangaroo_sym.geometry.tensors.manifold import TensorKind, from_derivatives
from kangaroo_sym.numeric.precision import quietly
from kangaroo_sym.probability.distribution import Distribution
from kangaroo_sym.probability.features import Feature
from kangaroo_sym.probability.laws import Law
from kangaroo_sym.probability.space import Space


class Point(Lazy):
    """A member of a family."""

    def __init__(
        self, model: Model, multipliers: tuple[sp.Expr, ...], distribution: Distribution | None = None
    ) -> None:
        self.model, self.multipliers = model, multipliers
        self.given = distribution
        self.is_interior = not any(multiplier in (sp.oo, -sp.oo) for multiplier in multipliers)

    @cached
    def distribution(self) -> Distribution:
        return self.given or Distribution.of(self.model.law(self.multipliers), self.model.space)


class Model(Lazy):
    """A subclass gives the partition function, the laws and the way back from a law to its multipliers."""

    def __init__(self, space: Space, features: Sequence[Feature], prior: Any) -> None:
        self.space, self.features, self.prior, self.dimension = space, tuple(features), prior, len(features)

    @property
    def identity(self) -> Identity:
        raise NotImplementedError

    @property
    def partition(self) -> sp.Expr:
        raise NotImplementedError

    @property
    def generic_partition(self) -> sp.Expr:
        """The partition function in the form that is differentiated."""
        return self.partition

    @property
    def domain(self) -> sp.Basic:
        return sp.true

    @property
    def symbols(self) -> set[sp.Symbol]:
        """Those that the features, the prior and the space hold."""
        raise NotImplementedError

    @property
    def relations(self) -> tuple[list[int], np.ndarray]:
        """Which of 1 and the features are independent of those before them, and all in terms of these."""
        raise NotImplementedError

    @property
    def blocks(self) -> list[list[int]]:
        """Groups of features that are independent of each other at every point."""
        raise NotImplementedError

    @property
    def is_saturated(self) -> bool:
        """Whether the family is a whole simplex, perhaps of cells that are lumped together."""
        return False

    def law(self, multipliers: Sequence[sp.Expr]) -> Law:
        raise NotImplementedError

    def match(self, means: Sequence[sp.Expr]) -> tuple[Law, tuple[sp.Expr, ...]]:
        """The law with these means, and its multipliers."""
        raise NotImplementedError

    def locate(self, law: Any) -> tuple[sp.Expr, ...] | None:
        """The multipliers of a law, or None if it is neither in the family nor on its edge."""
        raise NotImplementedError

    def potential_at(self, point: Point) -> sp.Expr:
        raise NotImplementedError

    def chart(self, start: Coordinates, end: Coordinates) -> Chart:
        raise NotImplementedError

    def closed_route(self, a: Point, b: Point) -> Route | None:
        """The geodesic, if the family's structure gives it in closed form."""
        raise NotImplementedError

    def closed_length(self, a: sp.Expr, b: sp.Expr) -> sp.Expr | None:
        """The distance in a family of one parameter, if it has a closed form."""
        return closed_length(self.field.expression(self.cumulants(2)[0, 0]), self.parameters[0], a, b)

    def components_at(self, quantity: TensorKind, point: Point, *arguments: np.ndarray) -> Components:
        """From the means of products of features, which the law knows best."""
        law, moments = point.distribution.law, []
        for order in range(1, 3 + bool(quantity.order)):
            means = {
                some: law.mean(reduce(Feature.__mul__, (self.features[k] for k in some)))
                for some in itertools.combinations_with_replacement(range(self.dimension), order)
            }
            if sp.Tuple(*means.values()).has(sp.oo, -sp.oo, sp.nan):
                raise InputError(
                    "this point is on the edge of the family, where the features' moments are infinite."
                )
            indices = itertools.product(range(self.dimension), repeat=order)
            moments.append(
                objects(means[tuple(sorted(i))] for i in indices).reshape([self.dimension] * order)
            )
        return evaluate(partial(_from_moments, quantity, len(moments)), [*moments, *arguments], quantity)

    @cached
    def parameters(self) -> tuple[sp.Symbol, ...]:
        return self._named("lambda")

    @cached
    def mean_parameters(self) -> tuple[sp.Symbol, ...]:
        return self._named("eta")

    @cached
    def field(self) -> Field:
        return Field([self.generic_partition], self.parameters, order=3)

    @cached
    def factored_partition(self) -> sp.Expr:
        return self.field.expression(self.field(self.partition))

    @cached
    def _cumulants(self) -> dict[int, np.ndarray]:
        return {}

    def cumulants(self, order: int) -> np.ndarray:
        """The derivatives of `log Z`, as `Fraction`s."""
        if order not in self._cumulants:
            z = self.field(self.generic_partition)
            if order == 1:
                scale = 1 / z
                result = objects((z.diff(k) * scale).cancelled() for k in range(self.dimension))
            else:
                lower = self.cumulants(order - 1)
                size = max((len(value.top) for value in lower.flat), default=0)
                limits.check(
                    size * lower.size * self.dimension, limits.FORMULA_TERMS, "terms in this tensor", REMEDY
                )
                result = derivatives(lower, self.dimension, is_symmetric=True)
            self._cumulants[order] = result
        return self._cumulants[order]

    @cached
    def symbolic_means(self) -> tuple[sp.Expr, ...]:
        return tuple(map(self.field.expression, self.cumulants(1)))

    @cached
    def point_in_means(self) -> Point | None:
        """The point whose means are the symbols η, if its multipliers have a closed form."""
        self.require_independent()
        try:
            law, multipliers = self.match(self.mean_parameters)
        except (UnsupportedError, LimitError, PrecisionError):
            return None
        if sp.Tuple(*multipliers).has(Waiting, sp.Piecewise):
            return None
        return Point(self, multipliers, Distribution.of(law, self.space))

    @quietly
    def components(self, quantity: TensorKind, point: Point | None, *arguments: np.ndarray) -> Components:
        """With no point they are formulas: in η for a dual `quantity` if that can be done, else in θ."""
        if point is None and quantity.is_dual:
            point = self.point_in_means
        if point is not None:
            return self.components_at(quantity, point, *arguments)
        known = [self.cumulants(order) for order in range(2, 3 + bool(quantity.order))]
        if not arguments:
            return as_components(quantity(known))
        return evaluate(
            partial(from_derivatives, quantity, len(known)),
            [*(self.field.expressions(k) for k in known), *arguments],
            quantity,
        )

    def means(self, point: Point) -> tuple[sp.Expr, ...]:
        return tuple(map(point.distribution.law.mean, self.features))

    def potential(self, point: Point | None) -> sp.Expr:
        if point is not None and not point.is_interior:
            raise InputError("log Z has no value here: some cells are 0, so some multipliers are infinite.")
        return sp.log(self.partition) if point is None else self.potential_at(point)

    def dual_potential(self, point: Point | None) -> sp.Expr:
        multipliers, means = (
            (point.multipliers, self.means(point)) if point else (self.parameters, self.symbolic_means)
        )
        value = sp.Add(*(a * b for a, b in zip(multipliers, means) if a != 0)) - self.potential(point)
        return value if point is None else expression(tidy(value))

    def scalar_curvature(self, quantity: TensorKind, point: Point | None) -> sp.Expr:
        if self.dimension < 2 or self.is_saturated:  # a line, or part of a sphere of radius 2
            return sp.Rational(self.dimension * (self.dimension - 1), 4)
        if len(self.blocks) == 1:
            return self.components(quantity, point)(())
        parts = []
        for block in self.blocks:
            factor = self.factor(block)
            own = None if point is None else Point(factor, tuple(point.multipliers[k] for k in block))
            names = zip(
                factor.parameters + factor.mean_parameters,
                [s[k] for s in (self.parameters, self.mean_parameters) for k in block],
            )
            value = factor.scalar_curvature(quantity, own)
            parts.append(value.xreplace(dict(names)) if point is None else value)
        return sp.Add(*parts)

    def sectional_curvature(self, quantity: TensorKind, point: Point | None, plane: np.ndarray) -> sp.Expr:
        if self.is_saturated:
            return sp.Rational(1, 4)
        if all(len(block) < 2 or len(row_reduce(plane[block])[0]) < 2 for block in self.blocks):
            return sp.S.Zero
        return self.components(quantity, point, plane)(())

    def factor(self, block: Sequence[int]) -> Model:
        """The family of one block of features. Its geometry is that of the block inside this family."""
        return type(self)(self.space, [self.features[k] for k in block], self.prior)

    def point_at(self, multipliers: Coordinates) -> Point:
        return Point(self, multipliers)

    def point_of(self, p: Distribution) -> Point:
        multipliers = self.locate(p.law)
        if multipliers is None:
            raise InputError(
                "this distribution is not in the family. The nearest one that is, is family.m_projection(p)."
            )
        return Point(self, tuple(map(as_one_number, multipliers)), p)

    def require_independent(self) -> None:
        independent, combinations = self.relations
        for k in range(1, self.dimension + 1):
            if k not in independent:
                others = [
                    str(self.features[j - 1])
                    for j, weight in zip(independent, combinations[:, k])
                    if j and weight
                ]
                reason = f"follows linearly from {', '.join(others[:12])}" if others else "is constant"
                raise InputError(
                    "the features are dependent, so the metric is singular: "
                    f"{self.features[k - 1]} {reason}. Leave it out."
                )

    def _named(self, letter: str) -> tuple[sp.Symbol, ...]:
        symbols = tuple(sp.Symbol(f"{letter}_{k + 1}") for k in range(self.dimension))
        for name in {symbol.name for symbol in symbols} & {symbol.name for symbol in self.symbols}:
            raise InputError(
                f"{name} is a coordinate of the family, so it cannot be one of your own symbols too."
            )
        return symbols


def _from_moments(quantity: TensorKind, count: int, *arrays: np.ndarray) -> np.ndarray:
    return quantity(central(arrays[:count]), *arrays[count:])
