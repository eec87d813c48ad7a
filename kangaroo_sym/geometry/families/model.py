"""The geometry of an exponential family, on any domain."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np
import sympy as sp
from sympy.functions.elementary.hyperbolic import HyperbolicFunction

from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.domains.cells.family import CellMembers
from kangaroo_sym.domains.charts import Chart, Coordinates
from kangaroo_sym.domains.members import Members
from kangaroo_sym.domains.principles import ENTROPY
from kangaroo_sym.domains.waiting.function import Waiting
from kangaroo_sym.errors import InputError, LimitError, PrecisionError, UnsupportedError
from kangaroo_sym.exact.forms.presentation import presented
from kangaroo_sym.exact.forms.shapes import Shapes
from kangaroo_sym.exact.forms.shortening import factored
from kangaroo_sym.exact.linear.scalars import objects
from kangaroo_sym.exact.linear.systems import row_reduce
from kangaroo_sym.exact.numbers.derived import as_one_number
from kangaroo_sym.exact.numbers.identity import Identity
from kangaroo_sym.exact.parameters.conditions import NOTHING
from kangaroo_sym.geometry.arc_length import Length, length_by_tilting, length_of_a_line
from kangaroo_sym.geometry.families.dual_routes import Exponential, Mixture
from kangaroo_sym.geometry.families.square import of_square_family
from kangaroo_sym.geometry.geodesics.choice import exponential_map, shortest
from kangaroo_sym.geometry.geodesics.formula import Formula
from kangaroo_sym.geometry.geodesics.formula_charts import FormulaChart
from kangaroo_sym.geometry.geodesics.great_circles import GreatCircle
from kangaroo_sym.geometry.geodesics.routes import Route, require_numbers
from kangaroo_sym.geometry.simplex import geodesic
from kangaroo_sym.geometry.tensors.manifold import TensorKind, from_derivatives
from kangaroo_sym.geometry.written import Written
from kangaroo_sym.numeric.precision import quietly
from kangaroo_sym.probability.distribution import Distribution
from kangaroo_sym.probability.evaluation import (
    Components,
    Index,
    arrays_at,
    as_components,
    evaluate,
    implicit_if_long,
)
from kangaroo_sym.probability.features import Feature
from kangaroo_sym.probability.law import Law
from kangaroo_sym.solving.solver import match_means


class Point(Lazy):
    """A member of a family."""

    def __init__(
        self, model: Model, coordinates: Coordinates, distribution: Distribution | None = None
    ) -> None:
        self.model, self.coordinates, self.given = model, coordinates, distribution
        self.multipliers = model.natural(coordinates)
        self.is_interior = not any(multiplier in (sp.oo, -sp.oo) for multiplier in self.multipliers)

    @cached
    def distribution(self) -> Distribution:
        return self.given or self.model.distribution(self.model.members.law(self.multipliers))


class Model(Lazy):
    """A family in its multipliers, as a `Manifold`. `features` are as the user wrote them."""

    is_analytic = True
    is_dually_flat = True
    has_laws = True

    def __init__(self, members: Members, features: Sequence[Feature]) -> None:
        self.members, self.features, self.dimension = members, tuple(features), len(features)

    def distribution(self, law: Law, digits: int | None = None) -> Distribution:
        return Distribution.of(law, self.members.domain.space, digits)

    @property
    def parameters(self) -> Coordinates:
        return self.members.parameters

    def natural(self, coordinates: Coordinates) -> Coordinates:
        """The multipliers at a point."""
        return coordinates

    def written_out(self, formula: sp.Expr) -> sp.Expr:
        """A formula in the multipliers, in the coordinates."""
        return formula

    @property
    def finite_where(self) -> sp.Basic:
        return self.members.finite_where

    def means(self, point: Point) -> Coordinates:
        if (
            self._waves
            and (
                means := arrays_at(
                    objects(self.symbolic_means), dict(zip(self.parameters, point.coordinates))
                )
            )
            is not None
        ):
            return tuple(means)
        return tuple(map(presented, self.members.means(point.distribution.law)))

    def with_means(self, means: Coordinates) -> Coordinates:
        """The point that has these means."""
        return self.match(means)[1]

    def match(self, means: Sequence[sp.Expr]) -> tuple[Law | None, Coordinates]:
        """The law with these means, and its multipliers."""
        if (square := self._square) and tuple(means) == square.mean_parameters:
            return square.in_means()
        solver = match_means(self.members.domain, self.features, means)
        return solver.fit(ENTROPY).law, solver.multipliers()

    def projection(self, law: Law) -> tuple[Law, Coordinates]:
        """The member that has a law's means."""
        means = [self.members.domain.mean(law, feature) for feature in self.members.features]
        return cast(tuple[Law, Coordinates], self.match(means))

    @cached
    def _square(self) -> CellMembers | None:
        """The members, if their means determine their cells."""
        return self.members if isinstance(self.members, CellMembers) and self.members.is_square else None

    @cached
    def symbolic_means(self) -> Coordinates:
        if self._waves:
            return tuple(self.by_factors((k,)) for k in range(self.dimension))
        return tuple(map(Shapes(self.members.field), self.members.cumulants(1)))

    @cached
    def _waves(self) -> Sequence[sp.Expr]:
        """The factors of Z, if several are hyperbolic functions. A common denominator would mix them up."""
        factors = (
            sp.Mul.make_args(presented(self.members.generic_partition))
            if self.members.symbols and self.members.is_closed
            else ()
        )
        return factors if sum(isinstance(f.as_base_exp()[0], HyperbolicFunction) for f in factors) > 1 else ()

    def by_factors(self, index: Index) -> sp.Expr:
        """A derivative of `log Z`."""
        terms, u, along = [], sp.Dummy(), [self.parameters[k] for k in index]
        for factor in self._waves:
            wave, power = factor.as_base_exp()
            if isinstance(wave, sp.sinh | sp.cosh) and not sp.Tuple(*map(wave.args[0].diff, along)).has(
                *self.parameters
            ):
                outer = (
                    (sp.coth(u) if isinstance(wave, sp.sinh) else sp.tanh(u))
                    .diff(u, len(index) - 1)
                    .subs(u, sp.factor_terms(wave.args[0]))
                )
                terms.append(power * outer * sp.Mul(*map(wave.args[0].diff, along)))
            else:
                terms.append(factored(sp.log(factor).diff(*along)))
        return sp.Add(*terms)

    @cached
    def point_in_means(self) -> Point | None:
        """The point whose means are the symbols η, if its multipliers have a closed form."""
        self.require_independent()
        try:
            law, multipliers = self.match(self.members.mean_parameters)
        except (UnsupportedError, LimitError, PrecisionError):
            return None
        if sp.Tuple(*multipliers).has(Waiting, sp.Piecewise):
            return None
        return Point(self, multipliers, None if law is None else self.distribution(law))

    @quietly
    def components(self, quantity: TensorKind, point: Point | None, *arguments: np.ndarray) -> Components:
        """With no point they are formulas: in η for a dual `quantity` if that can be done, else in θ."""
        if point is None and quantity == TensorKind("metric", 0) and self._waves:
            return self.by_factors
        component = self._of_levi_civita(replace(quantity, alpha=sp.S.Zero), point, *arguments)
        scale = _scale(quantity)
        return component if scale == 1 else lambda index: scale * component(index)

    def _of_levi_civita(
        self, quantity: TensorKind, point: Point | None, *arguments: np.ndarray
    ) -> Components:
        members, square = self.members, self._square if quantity.needs_inverse and self.dimension else None
        if point is None and (quantity.is_dual or square):
            point = self.point_in_means if quantity.is_dual else Point(self, members.parameters)
        if point is None:
            known = [members.cumulants(order) for order in range(2, 3 + bool(quantity.order))]
            if not arguments:
                return as_components(quantity(known))
            inputs = [*map(members.field.expressions, known), *arguments]
            return evaluate(partial(from_derivatives, quantity, len(known)), inputs, quantity)
        derive, given = members.derivatives(point.coordinates, lambda: point.distribution.law, quantity.order)
        formula = (
            partial(of_square_family, quantity, square.support)
            if square
            else partial(_derived, quantity, derive, len(given))
        )
        return evaluate(formula, [*given, *arguments], (quantity, members.identity))

    def potential(self, point: Point | None) -> sp.Expr:
        if point is None:
            return sp.log(self.written_out(self.members.partition))
        if not point.is_interior:
            raise InputError("log Z has no value here: some cells are 0, so some multipliers are infinite.")
        return self.members.log_partition(point.multipliers, point.distribution.law)

    def dual_potential(self, point: Point | None) -> sp.Expr:
        if point is None:
            return sp.Add(
                *map(operator.mul, self.natural(self.parameters), self.symbolic_means)
            ) - self.potential(None)
        return self.members.dual_potential(point.multipliers, point.distribution.law)

    def scalar_curvature(self, quantity: TensorKind, point: Point | None) -> sp.Expr:
        members = self.members
        if self.dimension < 2 or members.is_saturated:  # a line, or part of a sphere of radius 2
            return _scale(quantity) * self.dimension * (self.dimension - 1) / 4
        if len(self.blocks) == 1:
            return self.components(quantity, point)(())
        parts = []
        for block in self.blocks:
            factor = self.factor(block)
            value = factor.scalar_curvature(quantity, point and factor.part_of(point, block))
            names = [symbols[k] for symbols in (members.parameters, members.mean_parameters) for k in block]
            own = factor.members.parameters + factor.members.mean_parameters
            parts.append(value if point else value.xreplace(dict(zip(own, names))))
        return sp.Add(*parts)

    def sectional_curvature(self, quantity: TensorKind, point: Point | None, plane: np.ndarray) -> sp.Expr:
        if self.members.is_saturated:
            return _scale(quantity) / 4
        if all(len(block) < 2 or len(row_reduce(plane[block])[0]) < 2 for block in self.blocks):
            return sp.S.Zero
        return self.components(quantity, point, plane)(())

    def statistical_curvature(self, point: Point | None) -> sp.Expr:
        return sp.S.Zero

    def route(self, a: Point, b: Point, alpha: sp.Expr) -> Route:
        if alpha == 1:
            return Exponential(a.coordinates, b.coordinates)
        if alpha == -1:
            ends = self.means(a), self.means(b)
            means = ends if self.members.is_saturated else [tuple(map(implicit_if_long, end)) for end in ends]
            return Mixture(a.coordinates, b.coordinates, means, self.match)
        self.require_independent()
        return shortest(self, a, b)

    def shot(self, start: Point, vector: Coordinates) -> Coordinates:
        """The exponential map."""
        return exponential_map(self, start.coordinates, vector)

    def point_at(self, multipliers: Coordinates) -> Point:
        law = self.members.check(multipliers)
        return Point(self, multipliers, None if law is None else self.distribution(law))

    def point_of(self, p: Distribution) -> Point:
        multipliers = self.members.locate(p.law, partial(self.projection, p.law))
        if multipliers is None:
            raise InputError(
                "this distribution is not in the family. The nearest one that is, is family.m_projection(p)."
            )
        return Point(self, tuple(map(as_one_number, multipliers)), p)

    def require_independent(self) -> None:
        for k, (combination, _) in self.members.dependencies.items():
            others = [str(self.features[j]) for j in sorted(combination)]
            reason = f"follows linearly from {', '.join(others[:12])}" if others else "is constant"
            raise InputError(
                f"the features are dependent, so the metric is singular: {self.features[k]} {reason}. Leave it out."
            )

    @property
    def identity(self) -> Identity:
        return self.members.identity

    @property
    def blocks(self) -> list[list[int]]:
        return self.members.blocks

    @cached
    def formula(self) -> Formula | None:
        members = self.members
        if not members.is_closed:
            return None
        matrix = sp.ImmutableMatrix(members.field.expressions(members.cumulants(2)))
        known = NOTHING
        with suppress(UnsupportedError):
            known &= [members.finite_where]
        return Formula(matrix, members.parameters, known)

    def factor(self, block: Sequence[int]) -> Model:
        return Model(self.members.factor(block), [self.features[k] for k in block])

    def written(self, formula: Formula) -> Written:
        return Written(formula)

    def coordinates_of(self, point: Point) -> Coordinates:
        return point.coordinates

    def part_of(self, point: Point, block: Sequence[int]) -> Point:
        if point.is_interior:
            return Point(self, tuple(point.coordinates[k] for k in block))
        law, multipliers = self.projection(point.distribution.law)
        return Point(self, multipliers, self.distribution(law))

    def check(self, point: Point) -> None:
        """A family's metric is positive definite at each of its members."""

    def great_circle(self, a: Point, b: Point) -> Route | None:
        if not (isinstance(self.members, CellMembers) and self.members.is_saturated):
            return None
        arc = geodesic(a.distribution, b.distribution)
        return GreatCircle(self.members, a.coordinates, b.coordinates, arc, self._multipliers_of)

    def _multipliers_of(self, law: Law) -> Coordinates:
        return self.projection(law)[1]

    def chart(self, start: Coordinates, end: Coordinates) -> Chart:
        members = self.members
        require_numbers(list(members.symbols))
        if (own := members.chart(start, end)) is not None:
            return own
        bounds = (
            part
            for part in sp.And.make_args(members.finite_where)
            if isinstance(part, sp.Lt | sp.Le | sp.Gt | sp.Ge)
        )
        return FormulaChart(
            members.formulas, members.parameters, start, [part.gts - part.lts for part in bounds]
        )

    def proof(self, low: sp.Expr, high: sp.Expr) -> Length | None:
        members = self.members
        require_numbers(list(members.symbols))
        if (square := members.variance()) is not None:
            return partial(length_of_a_line, square, members.parameters[0], low, high, members.far)
        partition = members.partition_ball()
        return partition and partial(length_by_tilting, partition, low, high)


def _derived(
    quantity: TensorKind, derive: Callable[..., list[np.ndarray]], count: int, *arrays: np.ndarray
) -> np.ndarray:
    return quantity(derive(*arrays[:count]), *arrays[count:])


def _scale(quantity: TensorKind) -> sp.Expr:
    """In a dually flat space, each tensor of an α-connection is a multiple of Levi-Civita's."""
    side = -sp.S.One if quantity.is_dual else sp.S.One
    if quantity.name == "skewness":
        return side
    return (sp.S.One, 1 - side * quantity.alpha, 1 - quantity.alpha**2)[quantity.order]
