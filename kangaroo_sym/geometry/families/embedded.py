"""A family in the user's own coordinates. With fewer than it has features, it is curved."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from kangaroo_sym.caching import cached
from kangaroo_sym.domains.charts import Coordinates
from kangaroo_sym.domains.line.supports.samples import admissible
from kangaroo_sym.domains.members import as_given
from kangaroo_sym.errors import InputError, UnsupportedError
from kangaroo_sym.exact.forms.generators import real_derivative
from kangaroo_sym.exact.forms.presentation import presented
from kangaroo_sym.exact.forms.shapes import size
from kangaroo_sym.exact.linear.scalars import entrywise, objects, scalar
from kangaroo_sym.exact.linear.systems import row_reduce
from kangaroo_sym.exact.numbers.balls import sp
from kangaroo_sym.exact.numbers.derived import as_one_number
from kangaroo_sym.exact.numbers.identity import Identity, fingerprint
from kangaroo_sym.exact.parameters.conditions import NOTHING, Conditions
from kangaroo_sym.exact.parameters.signs import real_where
from kangaroo_sym.geometry.families.inverse import Map
from kangaroo_sym.geometry.families.model import Model, Point
from kangaroo_sym.geometry.geodesics.choice import exponential_map, shortest
from kangaroo_sym.geometry.geodesics.formula import Formula
from kangaroo_sym.geometry.geodesics.one_dimension import closed_length
from kangaroo_sym.geometry.geodesics.routes import Route
from kangaroo_sym.geometry.region import Region
from kangaroo_sym.geometry.tensors.arrays import symmetric
from kangaroo_sym.geometry.tensors.jets import EmbeddedJet
from kangaroo_sym.geometry.tensors.manifold import TensorKind, regular
from kangaroo_sym.geometry.written import Written, values_at
from kangaroo_sym.numeric.graphs import independent
from kangaroo_sym.numeric.precision import quietly
from kangaroo_sym.probability.distribution import Distribution
from kangaroo_sym.probability.evaluation import Components, Index, evaluate, inverse_of
from kangaroo_sym.probability.features import Feature
from kangaroo_sym.probability.finite_laws import FiniteLaw
from kangaroo_sym.probability.law import Law


class Embedded(Model):
    """The multipliers of `base` are `images` of the `symbols`."""

    def __init__(self, base: Model, images: Coordinates, symbols: Coordinates) -> None:
        self.base, self.images, self.symbols, self.has_laws = base, images, symbols, base.has_laws
        self.members, self.features, self.dimension = base.members, base.features, len(symbols)
        for symbol in symbols:
            if symbol.name in map(str, base.members.symbols):
                raise InputError(f"{symbol} is a parameter of the family, so it cannot be a coordinate too.")
            if not sp.Tuple(*images).has(symbol):
                raise InputError(f"the multipliers {images} do not depend on {symbol}.")
        self.is_dually_flat = self.dimension == base.dimension and self._rank == self.dimension

    @property
    def parameters(self) -> Coordinates:
        return self.symbols

    @cached
    def identity(self) -> Identity:
        return fingerprint(self.base.identity, self.images, self.symbols)

    @cached
    def _map(self) -> Map:
        return Map(self.images, self.symbols, self._known)

    @cached
    def _rank(self) -> int:
        return len(row_reduce(entrywise(scalar, self._slopes[0]))[0])

    @cached
    def _slopes(self) -> tuple[np.ndarray, np.ndarray]:
        """The first and second derivatives of the multipliers."""
        derivative, symbols = np.frompyfunc(real_derivative, 2, 1).outer, objects(self.symbols)
        first = derivative(objects(self.images), symbols)
        return first, derivative(first, symbols)

    @cached
    def _known(self) -> Conditions:
        known = NOTHING & real_where(sp.Tuple(*self.images))
        with suppress(UnsupportedError):
            known &= [self._moved(self.base.finite_where)]
        if known.is_impossible:
            raise InputError(f"the multipliers {self.images} lie outside the family, at all values.")
        return known

    @property
    def finite_where(self) -> sp.Basic:
        return (self._known & [self._moved(self.base.finite_where)]).truth

    def _moved(self, formula: sp.Expr) -> sp.Expr:
        values = dict(zip(self.base.parameters, self.images))
        return (
            formula.subs(values, simultaneous=True)
            if formula.has(sp.Derivative, sp.Sum, sp.Integral)
            else formula.xreplace(values)
        )

    def written_out(self, formula: sp.Expr) -> sp.Expr:
        return self._known.resolved(self._moved(formula))

    def natural(self, coordinates: Coordinates) -> Coordinates:
        if coordinates == self.symbols:
            return self.images
        Region(self._known).require(self.symbols, coordinates)
        multipliers = tuple(self._image_at(image, coordinates) for image in self.images)
        if sp.Tuple(*multipliers).has(sp.nan, sp.zoo, sp.I) or (
            sp.Tuple(*multipliers).has(sp.oo, -sp.oo) and not self.members.has_cells
        ):
            raise InputError(f"the multipliers {self.images} have no real value at {coordinates}.")
        return multipliers

    def _image_at(self, image: sp.Expr, coordinates: Coordinates) -> sp.Expr:
        """On the edge, as at `log(0)`, it is the limit from a point inside."""
        value = image.subs(zip(self.symbols, coordinates), simultaneous=True)
        if value is sp.zoo and (inside := admissible(self._known, self.symbols)):
            t = sp.Dummy(positive=True)
            value = sp.limit(
                image.xreplace({x: at + t * (inside[0][x] - at) for x, at in zip(self.symbols, coordinates)}),
                t,
                0,
            )
        return value

    def _below(self, point: Point) -> Point:
        return Point(self.base, point.multipliers, point.given)

    def point_at(self, coordinates: Coordinates) -> Point:
        return Point(self, coordinates, self.base.point_at(self.natural(coordinates)).given)

    def point_of(self, p: Distribution) -> Point:
        return Point(self, self._with_multipliers(self.base.point_of(p).multipliers), p)

    def _with_multipliers(self, multipliers: Coordinates, near: Coordinates | None = None) -> Coordinates:
        self.require_independent()
        if (found := self._map.preimage(multipliers, near)) is None:
            raise InputError(f"no values of {self.symbols} give the multipliers {multipliers}.")
        return found

    def with_means(self, means: Coordinates) -> Coordinates:
        return self._with_multipliers(self.base.with_means(means))

    def projection(self, law: Law) -> tuple[Law, Coordinates]:
        """Where the multipliers are linear in the coordinates, these are the multipliers of other features."""
        if self.is_dually_flat:
            return self.base.projection(law)
        tangents, bends = self._slopes
        if any(bend != 0 for bend in bends.flat):
            raise UnsupportedError(
                "a curved family may have several members that are nearest, so none is sought."
            )
        domain = self.members.domain
        for feature, image in zip(self.members.features, self.images):
            if (offset := image.xreplace(dict.fromkeys(self.symbols, sp.S.Zero))) != 0:
                domain = domain.tilted(feature, offset)
        features = [Feature.sum([f * scalar(c) for f, c in zip(self.features, row)]) for row in tangents.T]
        return Model(domain.members(list(map(domain.compile, features))), features).projection(law)

    @cached
    def symbolic_means(self) -> Coordinates:
        means = tuple(map(self.written_out, self.base.symbolic_means))
        return means if self.base._waves else tuple(presented(mean, self._known) for mean in means)

    @cached
    def point_in_means(self) -> None:
        """Formulas stay in the user's coordinates."""

    def means(self, point: Point) -> Coordinates:
        return self.base.means(self._below(point))

    def potential(self, point: Point | None) -> sp.Expr:
        return (
            self.written_out(self.base.potential(None))
            if point is None
            else self.base.potential(self._below(point))
        )

    def dual_potential(self, point: Point | None) -> sp.Expr:
        return super().dual_potential(None) if point is None else self.base.dual_potential(self._below(point))

    def require_independent(self) -> None:
        if self._rank < self.dimension:
            raise InputError(
                f"the metric is singular: the multipliers {self.images} do not determine {self.symbols}."
            )
        if self.is_dually_flat:
            self.base.require_independent()

    @cached
    def blocks(self) -> list[list[int]]:
        read = (
            np.flatnonzero((self._slopes[0][block] != 0).any(axis=0)).tolist() for block in self.base.blocks
        )
        return [list(axes) for axes, _ in independent(self.dimension, (), list(map(set, read)))]

    @quietly
    def components(self, quantity: TensorKind, point: Point | None, *arguments: np.ndarray) -> Components:
        if quantity.is_dual:
            if not self.is_dually_flat:
                raise InputError("the means are no coordinates of a curved family.")
            return self.base.components(quantity, self._below(point or Point(self, self.symbols)), *arguments)
        if point is None and quantity.name == "metric" and self.base._waves:
            return self.by_factors
        members, slopes = self.members, list(self._slopes)
        given: list[np.ndarray | FiniteLaw]
        if point is None:
            formulas = (
                members.field.expressions(members.cumulants(k)) for k in range(2, 3 + bool(quantity.order))
            )
            derive, given = as_given, [entrywise(self.written_out, array) for array in formulas]
        else:
            derive, given = members.derivatives(
                point.multipliers, lambda: point.distribution.law, quantity.order
            )
            slopes = [values_at(array, self.symbols, point.coordinates) for array in slopes]
        inputs = [*given, *slopes, objects([quantity.alpha]), *arguments]
        return evaluate(partial(_embedded, quantity, derive, len(given)), inputs, (quantity, self.identity))

    def by_factors(self, index: Index) -> sp.Expr:
        tangents, pairs = self._slopes[0], itertools.product(range(self.base.dimension), repeat=2)
        terms = (
            (tangents[i, index[0]] * tangents[j, index[1]], self.base.by_factors((i, j))) for i, j in pairs
        )
        return sp.Add(*(factor * self.written_out(entry) for factor, entry in terms))

    def scalar_curvature(self, quantity: TensorKind, point: Point | None) -> sp.Expr:
        if self.is_dually_flat:
            value = self.base.scalar_curvature(replace(quantity, is_dual=False), point and self._below(point))
            return value if point else presented(self.written_out(value), self._known)
        return sp.S.Zero if len(self.blocks) == self.dimension else self.components(quantity, point)(())

    def sectional_curvature(self, quantity: TensorKind, point: Point | None, plane: np.ndarray) -> sp.Expr:
        if self.is_dually_flat and self.members.is_saturated:
            return self.base.sectional_curvature(quantity, None, plane)
        return self.components(quantity, point, plane)(())

    def statistical_curvature(self, point: Point | None) -> sp.Expr:
        if self.is_dually_flat or all(bend == 0 for bend in self._slopes[1].flat):
            return sp.S.Zero
        return self.components(TensorKind("statistical_curvature", 0), point)(())

    @cached
    def _written(self) -> Written:
        matrix = symmetric(self.dimension, self.components(TensorKind("metric", 0), None))
        return Written(Formula(matrix, self.symbols, self._known))

    def route(self, a: Point, b: Point, alpha: sp.Expr) -> Route:
        if self.is_dually_flat:
            return _Carried(self, a, b, self.base.route(self._below(a), self._below(b), alpha))
        if alpha != 0:
            raise UnsupportedError("in a curved family, geodesics are supported only for alpha = 0.")
        self.require_independent()
        return shortest(self._written, a.coordinates, b.coordinates)

    def shot(self, start: Point, vector: Coordinates) -> Coordinates:
        if not self.is_dually_flat:
            return exponential_map(self._written, start.coordinates, vector)
        end = self.base.shot(self._below(start), tuple(self.tangents(start.coordinates) * sp.Matrix(vector)))
        return self._with_multipliers(end, start.coordinates)

    def tangents(self, coordinates: Coordinates) -> sp.Matrix:
        return sp.Matrix(values_at(self._slopes[0], self.symbols, coordinates))


class _Carried(Route):
    """A route in the multipliers, in other coordinates."""

    def __init__(self, model: Embedded, a: Point, b: Point, route: Route) -> None:
        super().__init__(a.coordinates, b.coordinates)
        self.model, self.route = model, route

    @property
    def length(self) -> sp.Expr:
        """On a line, the integral in the new coordinate may be the shorter formula."""
        length, model = self.route.length, self.model
        if not length.free_symbols:
            return length
        own = closed_length(model._written.formula, *self.start, *self.end) if model.dimension == 1 else None
        return min([presented(length), *([] if own is None or own.is_Piecewise else [own])], key=size)

    def inside(self, t: sp.Expr) -> Coordinates:
        near = tuple((1 - t) * a + t * b for a, b in zip(self.start, self.end)) if t.is_number else self.start
        return self.model._with_multipliers(self.route.inside(t), near)

    def law(self, t: sp.Expr) -> Law:
        return self.route.law(t) or self.model.members.law(tuple(map(as_one_number, self.route.inside(t))))

    def velocity(self) -> Coordinates:
        with regular(self.start):
            return tuple(inverse_of(self.model.tangents(self.start)) * sp.Matrix(self.route.velocity()))


def _embedded(
    quantity: TensorKind, derive: Callable[..., list[np.ndarray]], count: int, *arrays: np.ndarray
) -> np.ndarray:
    tangents, bends, alpha, *arguments = arrays[count:]
    return quantity.of(EmbeddedJet(derive(*arrays[:count]), tangents, bends, alpha), *arguments)
