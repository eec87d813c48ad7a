"""Paths inside an exponential family: the shortest, and those that are straight in θ or in η."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import sympy as sp

from kangaroo_sym.caching import cached
from kangaroo_sym.errors import InputError, UnsupportedError
from kangaroo_sym.exact.numbers.ball_numbers import trusted
from kangaroo_sym.exact.numbers.derived import as_one_number
from kangaroo_sym.geometry.families.model import Model, Point
from kangaroo_sym.geometry.geodesics.charts import Coordinates
from kangaroo_sym.geometry.geodesics.in_coordinates import (
    ProductRoute,
    Route,
    Solved,
    Straight,
    joined,
    require_numbers,
    shot,
)
from kangaroo_sym.geometry.geodesics.one_dimension import Line
from kangaroo_sym.geometry.geodesics.paths import Path, read_time
from kangaroo_sym.geometry.tensors.evaluation import shortened
from kangaroo_sym.geometry.tensors.jets import Jet
from kangaroo_sym.numeric.collocation import centres
from kangaroo_sym.numeric.precision import precision
from kangaroo_sym.probability.distribution import Distribution


class FamilyPath(Path):
    """Call it with a time in [0, 1] for a `Distribution`. `coordinates(t)` gives the multipliers."""

    def __init__(self, route: Route, a: Point, b: Point) -> None:
        super().__init__(route)
        self.model, self.space, self.start, self.end = a.model, a.model.space, a.distribution, b.distribution

    def __call__(self, t: Any) -> Distribution:
        t = read_time(t)
        if t in (0, 1) or (self.route.start == self.route.end and type(self.route) is Straight):
            return self.end if t == 1 else self.start
        law = self.route.law(t) if hasattr(self.route, "law") else self.model.law(self.coordinates(t))
        return Distribution.of(law, self.space, self.start.digits or self.end.digits)

    def length(self) -> sp.Expr:
        return (self.start if self.start.digits else self.end).finish(as_one_number(self.route.length))


class _Dual(Route):
    def __init__(self, a: Point, b: Point) -> None:
        super().__init__(a.multipliers, b.multipliers)
        self.a, self.b = a, b

    @property
    def length(self) -> sp.Expr:
        raise UnsupportedError(
            "only the geodesic with alpha=0 is measured here. Measure any other as a Curve."
        )


class Exponential(_Dual):
    """The e-geodesic, which is straight in the multipliers."""

    def inside(self, t: sp.Expr) -> Coordinates:
        if not (self.a.is_interior and self.b.is_interior):
            raise InputError(
                "an e-geodesic never reaches the edge of the family: no cell of its ends may be 0."
            )
        return tuple((1 - t) * a + t * b for a, b in zip(self.start, self.end))


class Mixture(_Dual):
    """The m-geodesic, which is straight in the means."""

    @cached
    def _means(self) -> list[tuple[sp.Expr, sp.Expr]]:
        model = self.a.model
        ends = model.means(self.a), model.means(self.b)
        return list(zip(*(means if model.is_saturated else map(shortened, means) for means in ends)))

    def _match(self, t: sp.Expr) -> tuple[Any, Coordinates]:
        return self.a.model.match([as_one_number((1 - t) * a + t * b) for a, b in self._means])

    def inside(self, t: sp.Expr) -> Coordinates:
        return self._match(t)[1]

    def law(self, t: sp.Expr) -> Any:
        return self._match(t)[0]


def shortest(a: Point, b: Point) -> Route:
    """The geodesic of the Fisher metric."""
    model, start, end = a.model, a.multipliers, b.multipliers
    still = Straight(start, end)
    if not any(still.change) and (a.is_interior or a.distribution == b.distribution):
        return still
    if len(model.blocks) > 1:
        factors = [(block, model.factor(block)) for block in model.blocks]
        return ProductRoute(
            start,
            end,
            [(block, shortest(*(_part(p, factor, block) for p in (a, b)))) for block, factor in factors],
        )
    if (closed := model.closed_route(a, b)) is not None:
        return closed
    if model.dimension > 1:
        return Solved(start, end, partial(_chart, model), model.identity)
    line = Line(start, end, partial(_chart, model), model.identity)
    line.closed, line.far = model.closed_length(*start, *end), getattr(model, "far", None)
    return line


def exponential_map(model: Model, start: Coordinates, vector: Coordinates) -> Coordinates:
    if not any(vector):
        return start
    if len(model.blocks) > 1:
        parts = [(block, [tuple(v[k] for k in block) for v in (start, vector)]) for block in model.blocks]
        return joined([(block, exponential_map(model.factor(block), *own)) for block, own in parts])
    require_numbers(start + vector)
    return tuple(map(trusted, shot(_chart(model, start, start), vector, model.identity)))


def rough_curvature(inside: Point, multipliers: np.ndarray) -> np.ndarray:
    """For figures: the scalar curvature at many points of a plane family, or NaN where floats fail."""
    chart = _chart(inside.model, inside.multipliers, inside.multipliers)
    with precision(64):
        axes = np.array([chart.inward(tuple(unit)) for unit in sp.eye(2).tolist()]).astype(float)
        x = (multipliers - [float(value) for value in inside.multipliers]) @ axes
        (g, _, first), (_, _, second) = (chart.local(x, x * 0 + unit) for unit in np.eye(2))
        # The gradients of g[0, 0] and g[1, 1] hold all four third cumulants, in order of their index sums.
        skews = np.hstack([first, second])[:, np.indices((2, 2, 2)).sum(axis=0)]
        is_regular = np.linalg.det(g) > 1e-9 * g[:, 0, 0] * g[:, 1, 1]
        jets = (Jet([centres(a), centres(b)]) for a, b in zip(g, skews))
        return np.array([float(jet.scalar_curvature) if ok else np.nan for jet, ok in zip(jets, is_regular)])


def _chart(model: Model, start: Coordinates, end: Coordinates) -> Any:
    require_numbers(list(model.symbols))
    return model.chart(start, end)


def _part(point: Point, factor: Model, block: list[int]) -> Point:
    if point.is_interior:
        return Point(factor, tuple(point.multipliers[k] for k in block))
    law, multipliers = factor.match([point.distribution.law.mean(feature) for feature in factor.features])
    return Point(factor, multipliers, Distribution.of(law, factor.space))
