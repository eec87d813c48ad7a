"""The paths that users get."""

from __future__ import annotations

from typing import Any

import sympy as sp

from kangaroo_sym.caching import Lazy
from kangaroo_sym.display.style import Shown, Style
from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.numbers.ball_numbers import trusted
from kangaroo_sym.exact.numbers.derived import as_one_number
from kangaroo_sym.exact.numbers.digits import sign
from kangaroo_sym.exact.numbers.reading import read_number
from kangaroo_sym.geometry.geodesics.routes import Route


class Path(Lazy, Shown):
    """A geodesic of a `Metric`. Call it with a time in [0, 1] for the coordinates of a point."""

    def __init__(self, route: Route) -> None:
        self.route = route

    def __call__(self, t: Any) -> Any:
        return self.coordinates(t)

    def coordinates(self, t: Any) -> tuple[sp.Expr, ...]:
        return tuple(trusted(as_one_number(x)) for x in self.route.point(read_time(t)))

    def length(self) -> sp.Expr:
        return trusted(as_one_number(self.route.length))

    def layout(self, style: Style) -> str:
        ends = (style(sp.Tuple(*end)) for end in (self.route.start, self.route.end))
        return style.pick("geodesic from {} to {}", r"\text{{geodesic from }} {} \text{{ to }} {}").format(
            *ends
        )


def read_time(t: Any) -> sp.Expr:
    t = read_number(t)
    if t.is_number and (sign(t) < 0 or sign(t - 1) > 0):
        raise InputError(f"the path runs from 0 to 1, so there is no point at {t}.")
    return t
