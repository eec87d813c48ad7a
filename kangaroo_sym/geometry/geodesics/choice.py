"""The geodesic between two points of a family or of a metric: the first closed form that applies, or a solve."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Protocol, TypeVar

import sympy as sp
from flint import arb, fmpq

from kangaroo_sym.caching import cached
from kangaroo_sym.domains.charts import Chart, Coordinates
from kangaroo_sym.exact.numbers.digits import sign
from kangaroo_sym.exact.numbers.identity import Identity, fingerprint
from kangaroo_sym.geometry.arc_length import Length, arc_length, sampled_length
from kangaroo_sym.geometry.geodesics.covariances import covariance_distance
from kangaroo_sym.geometry.geodesics.formula import Formula
from kangaroo_sym.geometry.geodesics.hyperbolic import Disguised, HalfSpace
from kangaroo_sym.geometry.geodesics.one_dimension import closed_length
from kangaroo_sym.geometry.geodesics.routes import (
    Measured,
    ProductRoute,
    Route,
    Solved,
    Straight,
    joined,
    require_numbers,
    shot,
)
from kangaroo_sym.geometry.geodesics.warped import warped_distance
from kangaroo_sym.geometry.sphere import GUARD_BITS
from kangaroo_sym.numeric.precision import precision

P = TypeVar("P")


class Manifold(Protocol[P]):
    """`P` is one of its points."""

    @property
    def is_analytic(self) -> bool:
        """Then a length may be confirmed from samples, which can miss a kink or a peak of a formula."""

    @property
    def identity(self) -> Identity: ...

    @property
    def blocks(self) -> list[list[int]]:
        """The coordinates of each factor of a product."""

    @property
    def formula(self) -> Formula | None: ...

    def factor(self, block: Sequence[int]) -> Manifold[P]: ...

    def written(self, formula: Formula) -> Manifold[Coordinates]:
        """Another metric, such as a part of this one."""

    def coordinates_of(self, point: P) -> Coordinates: ...

    def part_of(self, point: P, block: Sequence[int]) -> P:
        """For a factor: its own point, from that of the product."""

    def check(self, point: P) -> None:
        """Refuse a point at which the metric is not positive definite."""

    def great_circle(self, a: P, b: P) -> Route | None:
        """The geodesic, if this is a whole simplex of distributions."""

    def proof(self, low: sp.Expr, high: sp.Expr) -> Length | None:
        """In one dimension, the length between two points as a ball, if there is a way to prove it."""

    def chart(self, start: Coordinates, end: Coordinates) -> Chart: ...


def shortest(manifold: Manifold[P], a: P, b: P) -> Route:
    start, end = map(manifold.coordinates_of, (a, b))
    for closed_form in CLOSED_FORMS:
        if route := closed_form(manifold, a, b, start, end):
            return route
    return Solved(start, end, manifold.chart, manifold.identity)


def _still(manifold: Manifold[P], a: P, b: P, start: Coordinates, end: Coordinates) -> Route | None:
    """Infinite coordinates do not tell points apart."""
    route = Straight(start, end)
    return None if any(route.change) or (len(start) > 1 and sp.Tuple(*start).has(sp.oo, -sp.oo)) else route


def _constant(manifold: Manifold[P], a: P, b: P, start: Coordinates, end: Coordinates) -> Route | None:
    if (formula := manifold.formula) is None or formula.matrix.has_free(*formula.symbols):
        return None
    manifold.check(a)
    return Straight(start, end, formula.matrix)


def _product(manifold: Manifold[P], a: P, b: P, start: Coordinates, end: Coordinates) -> Route | None:
    if len(manifold.blocks) < 2:
        return None
    factors = [(block, manifold.factor(block)) for block in manifold.blocks]
    routes = [(block, shortest(own, own.part_of(a, block), own.part_of(b, block))) for block, own in factors]
    return ProductRoute(start, end, routes)


def _simplex(manifold: Manifold[P], a: P, b: P, start: Coordinates, end: Coordinates) -> Route | None:
    return manifold.great_circle(a, b)


def _line(manifold: Manifold[P], a: P, b: P, start: Coordinates, end: Coordinates) -> Route | None:
    return _OnALine(manifold, start, end) if len(start) == 1 else None


def _half_space(manifold: Manifold[P], a: P, b: P, start: Coordinates, end: Coordinates) -> Route | None:
    manifold.check(a)
    manifold.check(b)
    space = manifold.formula and HalfSpace.find(manifold.formula.matrix, manifold.formula.symbols)
    return Disguised(start, end, space) if space else None


def _of_covariances(manifold: Manifold[P], a: P, b: P, start: Coordinates, end: Coordinates) -> Route | None:
    length = manifold.formula and covariance_distance(manifold.formula, start, end)
    return None if length is None else Measured(start, end, manifold.chart, manifold.identity, length)


def _warped(manifold: Manifold[P], a: P, b: P, start: Coordinates, end: Coordinates) -> Route | None:
    def part(formula: Formula, first: Coordinates, last: Coordinates) -> Route:
        return shortest(manifold.written(formula), first, last)

    found = manifold.formula and warped_distance(manifold.formula, start, end, part)
    return found and Measured(start, end, manifold.chart, manifold.identity, *found)


CLOSED_FORMS = (_still, _constant, _product, _simplex, _line, _half_space, _of_covariances, _warped)


class _OnALine(Solved):
    """The length is the integral of the metric's square root."""

    def __init__(self, manifold: Manifold[P], start: Coordinates, end: Coordinates) -> None:
        super().__init__(start, end, manifold.chart, manifold.identity)
        self.manifold, formula = manifold, manifold.formula
        self.closed = formula and closed_length(formula, *start, *end)

    @cached
    def length(self) -> sp.Expr:
        if self.closed is not None:
            return self.closed
        require_numbers([end for end in self.start + self.end if not end.is_infinite])
        low, high = (
            (*self.start, *self.end) if sign(self.end[0] - self.start[0]) > 0 else (*self.end, *self.start)
        )
        estimate = partial(self._sampled, low, high) if self.manifold.is_analytic else None
        return arc_length(fingerprint(self.name, low, high), self.manifold.proof(low, high), estimate)

    def _sampled(self, low: sp.Expr, high: sp.Expr, bits: int) -> arb:
        require_numbers([low, high])
        chart = self.make_chart((low,), (high,))
        with precision(bits + GUARD_BITS):
            whole = chart.inward((high - low,))

        def speed(u: fmpq, scale: arb) -> arb:
            with precision(bits + GUARD_BITS):
                x = (whole * u)[None]
                return chart.balance(x, x * 0, x * 0 + 1)[0, 0].sqrt() * abs(whole[0])

        def chord(u: fmpq, v: fmpq) -> arb:
            return arb(max(0, chart.lower_bound(*(whole.astype(float) * float(t) for t in (u, v))) - 1e-9))

        return sampled_length(speed, chord, bits)


def exponential_map(manifold: Manifold[P], start: Coordinates, vector: Coordinates) -> Coordinates:
    """Where the geodesic that leaves `start` with the velocity `vector` is at time 1."""
    if len(manifold.blocks) > 1 and any(vector):
        parts = [(block, [tuple(v[k] for k in block) for v in (start, vector)]) for block in manifold.blocks]
        return joined([(block, exponential_map(manifold.factor(block), *own)) for block, own in parts])
    if not any(vector) or ((formula := manifold.formula) and not formula.matrix.has_free(*formula.symbols)):
        return tuple(a + v for a, v in zip(start, vector))
    require_numbers(start + vector)
    return shot(manifold.chart(start, start), vector, manifold.identity)
