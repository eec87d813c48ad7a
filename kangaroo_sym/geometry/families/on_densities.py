"""Exponential families of densities and series, on top of `ContinuousFamily`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import sympy as sp

from kangaroo_sym.caching import cached
from kangaroo_sym.domains.line.family import ContinuousFamily
from kangaroo_sym.domains.line.growth import ends
from kangaroo_sym.domains.line.law import Density
from kangaroo_sym.domains.line.supports.pieces import Piece
from kangaroo_sym.domains.line.supports.system import Decomposition, TermSpan, rename
from kangaroo_sym.domains.line.supports.terms import logarithm
from kangaroo_sym.domains.principles import ENTROPY
from kangaroo_sym.errors import InputError, UnsupportedError
from kangaroo_sym.exact.forms.normal_form import normal
from kangaroo_sym.exact.linear.scalars import objects
from kangaroo_sym.exact.numbers.identity import Identity, fingerprint
from kangaroo_sym.geometry.families.model import Model, Point
from kangaroo_sym.geometry.geodesics.charts import Chart, Coordinates, FormulaChart
from kangaroo_sym.geometry.geodesics.in_coordinates import Hyperbolic, Route
from kangaroo_sym.geometry.geodesics.integral_chart import IntegralChart
from kangaroo_sym.geometry.tensors.contraction import array_inverse, lowest, product
from kangaroo_sym.geometry.tensors.evaluation import Components, evaluate, for_exp, for_powers, shortened
from kangaroo_sym.geometry.tensors.manifold import TensorKind, arrays_at, from_derivatives, linked_groups
from kangaroo_sym.probability.features import Feature
from kangaroo_sym.probability.space import Space
from kangaroo_sym.solving.solver import match_means


class DensityFamily(Model):
    """Tensors come from the partition function where that has a closed form, and otherwise from integrals."""

    def __init__(self, space: Space, features: Sequence[Feature], prior: Any) -> None:
        self.inner = ContinuousFamily(space, features, prior)
        super().__init__(self.inner.space, features, None if prior is None else self.inner.prior)

    @cached
    def identity(self) -> Identity:
        return fingerprint(self.space.traits, [self.inner.prior, *self.inner.features])

    @cached
    def partition(self) -> sp.Expr:
        return self.inner.partition_function(self.parameters)

    @cached
    def generic_partition(self) -> sp.Expr:
        """Without the cases that a closed form needs where a multiplier is 0."""

        def generic(*pieces: sp.Tuple) -> sp.Expr:
            value, condition = next(piece for piece in pieces if not isinstance(piece[1], sp.Eq))
            return value if condition is sp.true or isinstance(condition, sp.Ne) else sp.Piecewise(*pieces)

        if self.is_empty:
            raise InputError("the family is empty: Z is infinite for all multipliers.")
        return self.partition.replace(sp.Piecewise, generic)

    @property
    def is_empty(self) -> bool:
        if self.partition is sp.oo:
            return True
        is_open = self.partition.has(sp.Integral, sp.Sum)
        return is_open and ends.domain(self.inner.system, self.parameters) is sp.false

    @cached
    def has_closed_partition(self) -> bool:
        return not self.generic_partition.has(sp.Integral, sp.Sum, sp.Piecewise, sp.Max, sp.Min)

    @cached
    def is_closed(self) -> bool:
        """Whether the derivatives of Z have closed forms too, which those of `zeta`, for one, have not."""
        return self.has_closed_partition and not any(base.has(sp.Derivative) for base, _ in self.field.keys)

    @cached
    def domain(self) -> sp.Basic:
        return self.inner.domain(self.parameters)

    @cached
    def symbols(self) -> set[sp.Symbol]:
        parts = sp.Tuple(
            self.inner.prior, *self.inner.features, *(trait.support for trait in self.space.traits)
        )
        return {symbol for symbol in parts.free_symbols if symbol.name not in self.space.names}

    @cached
    def relations(self) -> tuple[list[int], np.ndarray]:
        vectors = self.inner.layout.vectors
        span = TermSpan(self.inner.system.regions, vectors, [sp.S.Zero] * self.dimension)
        used = [k for k in range(self.dimension) if k not in span.clashes]
        combinations = np.zeros((len(used) + 1, self.dimension + 1), dtype=object)
        for k in span.clashes:
            combinations[1:, k + 1] = objects(span.coordinates(vectors[k]))[used]
        return [0, *(k + 1 for k in used)], combinations

    @cached
    def _reads(self) -> list[set[int]]:
        """For each feature, the independent groups of traits that it reads."""
        layout = self.inner.layout
        groups = list(enumerate(zip(layout.supports, layout.shares)))
        return [
            {g for g, (support, shares) in groups if shares[k].has(*support.variables)}
            for k in range(self.dimension)
        ]

    @cached
    def blocks(self) -> list[list[int]]:
        return linked_groups(self.dimension, lambda i, j: bool(self._reads[i] & self._reads[j]))

    def factor(self, block: Sequence[int]) -> DensityFamily:
        layout, groups = self.inner.layout, sorted(set().union(*(self._reads[k] for k in block)))
        space = self.space.subspace(
            [self.space.axis(x) for g in groups for x in layout.supports[g].variables]
        )
        prior = sp.Mul(*(layout.priors[g] for g in groups))
        features = [Feature.read(space, self.inner.features[k]) for k in block]
        return DensityFamily(space, features, prior if prior.has(*map(space.symbol, space.names)) else None)

    def law(self, multipliers: Sequence[sp.Expr]) -> Density:
        return self.inner.law(self._safe(multipliers))

    def match(self, means: Sequence[sp.Expr]) -> tuple[Density, Coordinates]:
        solver = match_means(self.inner.line, self.features, means)
        return solver.fit(ENTROPY).law, solver.multipliers()

    def point_at(self, multipliers: Coordinates) -> Point:
        point = Point(self, multipliers)
        _ = point.distribution  # refuses multipliers at which Z is infinite
        return point

    def locate(self, law: Density) -> Coordinates | None:
        """The logarithm of the density over the prior must be a combination of the features."""
        pieces = [[Piece.of(space, k) for k in range(len(space.traits))] for space in (law.space, self.space)]
        if any((a.low, a.high, a.discrete) != (b.low, b.high, b.discrete) for a, b in zip(*pieces)):
            return None
        ratio = rename(law.log_weight, self.space) - Density(self.space, self.inner.prior).log_weight
        layout = Decomposition(self.space, [ratio, *self.inner.features], self.inner.prior)
        vector, *known = layout.vectors
        span = TermSpan(layout.system.regions, known, [sp.S.Zero] * self.dimension)
        if span.mean(vector) is None:
            return None
        multipliers = tuple(span.coordinates(vector))
        if law.zeros != 1 or self.inner.prior.has(sp.Piecewise):
            member = self.law(multipliers)
            if any(p.mean_log(p, q, None).has(sp.oo) for p, q in ((member, law), (law, member))):
                return None
        return multipliers

    def potential_at(self, point: Point) -> sp.Expr:
        return logarithm(self.inner.partition_function(self._safe(point.multipliers)))

    def components_at(self, quantity: TensorKind, point: Point, *arguments: np.ndarray) -> Components:
        if self.is_closed:
            values = dict(zip(self.parameters, point.multipliers))
            found = [arrays_at(formulas, values) for formulas in self._formulas[: 1 + bool(quantity.order)]]
            if len(known := [array for array in found if array is not None]) == len(found):
                return evaluate(
                    partial(from_derivatives, quantity, len(known)), [*known, *arguments], quantity
                )
        return super().components_at(quantity, point, *arguments)

    def chart(self, start: Coordinates, end: Coordinates) -> Chart:
        conditions = sp.And.make_args(self.domain)
        positive = [
            part.gts - part.lts for part in conditions if isinstance(part, sp.core.relational._Inequality)
        ]
        if self.is_closed:
            return FormulaChart(self._formulas, self.parameters, start, positive)
        if self.has_closed_partition and not isinstance(self.space.traits[0].support, sp.Interval):
            # Such a series falls too slowly to be summed term by term.
            potential = objects([sp.log(self.generic_partition)]).reshape(())
            derivative = np.frompyfunc(sp.Derivative, 2, 1).outer
            metric = derivative(derivative(potential, objects(self.parameters)), objects(self.parameters))
            return FormulaChart(
                [metric, derivative(metric, objects(self.parameters))], self.parameters, start, positive
            )
        if len(self.space.traits) > 1:
            raise UnsupportedError(
                "a geodesic of several joined traits is supported only if Z has a closed form."
            )
        system = self.inner.system
        pieces = [
            (region, system.formulas(k))
            for k, region in enumerate(system.regions)
            if isinstance(region, Piece)
        ]
        return IntegralChart(pieces, self.parameters, self.domain, start, end)

    def closed_length(self, a: sp.Expr, b: sp.Expr) -> sp.Expr | None:
        return super().closed_length(a, b) if self.is_closed else None

    def closed_route(self, a: Point, b: Point) -> Route | None:
        return _Normal(a.multipliers, b.multipliers, self.parameters, *self._normal) if self._normal else None

    def _safe(self, multipliers: Sequence[sp.Expr]) -> Coordinates:
        """The multiplier of a logarithm is an exponent."""
        values = dict(zip(self.parameters, map(for_exp, multipliers)))
        powers = (feature**x for x, feature in zip(values, self.inner.features) if feature.has(sp.log))
        return tuple(for_powers(values, sp.Tuple(*powers)).values())

    @cached
    def _formulas(self) -> list[np.ndarray]:
        return [self.field.expressions(self.cumulants(order)) for order in (2, 3)]

    @cached
    def _normal(self) -> tuple[sp.Expr, sp.Expr, sp.Matrix] | None:
        """For a normal family in disguise: its mean, its variance and θ's slopes in `(mean, 1) / variance`.

        The determinant of a normal family's metric depends on the variance alone, which singles out the
        combination `c` of the features that is the normal variable. The metric then has to be the right one.
        """
        if self.dimension != 2 or not self.is_closed:
            return None
        means, g, skew = map(self.cumulants, (1, 2, 3))
        if any(entry.atoms(sp.Function) - entry.atoms(sp.log) for entry in self._formulas[0].flat):
            return None
        trace = product(array_inverse(g).ravel(), skew.reshape(4, 2))
        if not (trace[0] or trace[1]):
            return None
        c = lowest(objects([trace[1], -trace[0]]) / (trace[1] or trace[0]))
        mean, variance = product(c, means).item(), product(c, product(g, c)).item()
        slopes = [
            objects(value.diff(k) for k in range(2))
            for value in (mean, variance, mean / variance, 1 / variance)
        ]
        expected = (
            np.outer(slopes[0], slopes[0]) + np.outer(slopes[1], slopes[1]) / (2 * variance)
        ) / variance
        natural = sp.Matrix(self.field.expressions(np.array(slopes[2:])).tolist())
        if any((g - expected).flat) or natural.has(*self.parameters):
            return None
        return self.field.expression(mean), self.field.expression(variance), natural.inv()


class _Normal(Route):
    """In the mean and the standard deviation, a normal family is Poincaré's half-plane."""

    def __init__(
        self,
        start: Coordinates,
        end: Coordinates,
        symbols: Coordinates,
        mean: sp.Expr,
        variance: sp.Expr,
        slopes: sp.Matrix,
    ) -> None:
        super().__init__(start, end)
        moments = [
            [normal(part.xreplace(dict(zip(symbols, point)))) for part in (mean, variance)]
            for point in (start, end)
        ]
        a, b = ((m, sp.sqrt(v)) for m, v in moments)
        self.slopes, self.arc = slopes, Hyperbolic(a, b, sp.diag(1, 2), 1)

    @property
    def length(self) -> sp.Expr:
        return self.arc.length

    def inside(self, t: sp.Expr) -> Coordinates:
        here, there = (
            sp.Matrix([mean, 1]) / deviation**2 for mean, deviation in (self.arc.inside(t), self.arc.start)
        )
        multipliers = sp.Matrix(self.start) + self.slopes * (here - there)
        return tuple(shortened(x) if x.has(sp.sinh) else x for x in multipliers)
