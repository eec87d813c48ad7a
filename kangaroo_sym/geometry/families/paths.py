"""Paths inside an exponential family: the shortest, and those that are straight in θ or in η."""

from __future__ import annotations

from typing import Any

import numpy as np
import sympy as sp

from kangaroo_sym.caching import cached
from kangaroo_sym.domains.charts import Coordinates
from kangaroo_sym.errors import InputError, UnsupportedError
from kangaroo_sym.exact.numbers.derived import as_one_number
from kangaroo_sym.geometry.families.model import Point
from kangaroo_sym.geometry.geodesics.paths import Path, read_time
from kangaroo_sym.geometry.geodesics.routes import (
    Route,
    Straight,
)
from kangaroo_sym.geometry.tensors.jets import Jet
from kangaroo_sym.numeric.collocation import centres
from kangaroo_sym.numeric.precision import precision
from kangaroo_sym.probability.distribution import Distribution
from kangaroo_sym.probability.evaluation import implicit_if_long
from kangaroo_sym.probability.law import Law


class FamilyPath(Path):
    """Call it with a time in [0, 1] for a `Distribution`. `coordinates(t)` gives the multipliers."""

    def __init__(self, route: Route, a: Point, b: Point) -> None:
        super().__init__(route)
        self.model, self.space, self.start, self.end = (
            a.model,
            a.distribution.space,
            a.distribution,
            b.distribution,
        )

    def __call__(self, t: Any) -> Distribution:
        t = read_time(t)
        if t in (0, 1) or (self.route.start == self.route.end and type(self.route) is Straight):
            return self.end if t == 1 else self.start
        law = self.route.law(t) or self.model.members.law(self.coordinates(t))
        return self.model.distribution(law, self.start.digits or self.end.digits)

    def length(self) -> sp.Expr:
        return (self.start if self.start.digits else self.end).finish(as_one_number(self.route.length))


class _Dual(Route):
    def __init__(self, a: Point, b: Point) -> None:
        super().__init__(a.coordinates, b.coordinates)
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
        is_saturated = self.a.model.members.is_saturated
        ends = self.a.means(), self.b.means()
        return list(zip(*(means if is_saturated else map(implicit_if_long, means) for means in ends)))

    def _match(self, t: sp.Expr) -> tuple[Law, Coordinates]:
        return self.a.model.match([as_one_number((1 - t) * a + t * b) for a, b in self._means])

    def inside(self, t: sp.Expr) -> Coordinates:
        return self._match(t)[1]

    def law(self, t: sp.Expr) -> Law:
        return self._match(t)[0]


def rough_curvature(inside: Point, multipliers: np.ndarray) -> np.ndarray:
    """For figures: the scalar curvature at many points of a plane family, or NaN where floats fail."""
    chart = inside.model.chart(inside.coordinates, inside.coordinates)
    with precision(64):
        axes = np.array([chart.inward(tuple(unit)) for unit in sp.eye(2).tolist()]).astype(float)
        x = (multipliers - [float(value) for value in inside.coordinates]) @ axes
        (g, _, first), (_, _, second) = (chart.local(x, x * 0 + unit) for unit in np.eye(2))
        # The gradients of g[0, 0] and g[1, 1] hold all four third cumulants, in order of their index sums.
        skews = np.hstack([first, second])[:, np.indices((2, 2, 2)).sum(axis=0)]
        is_regular = np.linalg.det(g) > 1e-9 * g[:, 0, 0] * g[:, 1, 1]
        jets = (Jet([centres(a), centres(b)]) for a, b in zip(g, skews))
        return np.array([float(jet.scalar_curvature) if ok else np.nan for jet, ok in zip(jets, is_regular)])
