"""Paths that are straight in the multipliers or in the means."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from kangaroo_sym.domains.charts import Coordinates
from kangaroo_sym.errors import InputError, UnsupportedError
from kangaroo_sym.exact.numbers.balls import sp
from kangaroo_sym.exact.numbers.derived import as_one_number
from kangaroo_sym.geometry.geodesics.routes import Route
from kangaroo_sym.probability.law import Law


class _Dual(Route):
    @property
    def length(self) -> sp.Expr:
        raise UnsupportedError(
            "only the geodesic with alpha=0 is measured here. Measure any other as a Curve."
        )


class Exponential(_Dual):
    """The e-geodesic, which is straight in the multipliers."""

    def inside(self, t: sp.Expr) -> Coordinates:
        if sp.Tuple(*self.start, *self.end).has(sp.oo, -sp.oo):
            raise InputError(
                "an e-geodesic never reaches the edge of the family: no cell of its ends may be 0."
            )
        return tuple((1 - t) * a + t * b for a, b in zip(self.start, self.end))


class Mixture(_Dual):
    """The m-geodesic, which is straight in the `means` of its ends. `match` finds a law and its multipliers by them."""

    def __init__(
        self,
        start: Coordinates,
        end: Coordinates,
        means: Sequence[Coordinates],
        match: Callable[[Coordinates], tuple[Law | None, Coordinates]],
    ) -> None:
        super().__init__(start, end)
        self.means, self.match = means, match

    def _at(self, t: sp.Expr) -> tuple[Law | None, Coordinates]:
        return self.match(tuple(as_one_number((1 - t) * a + t * b) for a, b in zip(*self.means)))

    def inside(self, t: sp.Expr) -> Coordinates:
        return self._at(t)[1]

    def law(self, t: sp.Expr) -> Law | None:
        return self._at(t)[0]
