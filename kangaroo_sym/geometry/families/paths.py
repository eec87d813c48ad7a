"""Paths inside an exponential family."""

from __future__ import annotations

from typing import Any

import sympy as sp

from kangaroo_sym.exact.numbers.derived import as_one_number
from kangaroo_sym.geometry.families.model import Point
from kangaroo_sym.geometry.geodesics.paths import Path, read_time
from kangaroo_sym.geometry.geodesics.routes import (
    Route,
    Straight,
)
from kangaroo_sym.probability.distribution import Distribution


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
        law = self.route.law(t) or Point(self.model, self.coordinates(t)).distribution.law
        return self.model.distribution(law, self.start.digits or self.end.digits)

    def length(self) -> sp.Expr:
        return (self.start if self.start.digits else self.end).finish(as_one_number(self.route.length))
