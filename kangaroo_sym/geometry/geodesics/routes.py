"""Geodesics in coordinates: closed forms where a metric's structure gives one, and otherwise numbers."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Generic, TypeVar

import numpy as np
import sympy as sp
from flint import arb

from kangaroo_sym import limits
from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.domains.charts import Chart, Coordinates
from kangaroo_sym.errors import LimitError, PrecisionError, UnsupportedError
from kangaroo_sym.exact.forms.normal_form import normal
from kangaroo_sym.exact.linear.scalars import entrywise
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber, trusted
from kangaroo_sym.exact.numbers.balls import ball
from kangaroo_sym.exact.numbers.derived import as_one_number
from kangaroo_sym.exact.numbers.digits import nearest_float
from kangaroo_sym.exact.numbers.identity import Identity, fingerprint
from kangaroo_sym.numeric import geodesics
from kangaroo_sym.numeric.collocation import first_rule
from kangaroo_sym.numeric.precision import bits_for, precision
from kangaroo_sym.numeric.refinable import Refinable
from kangaroo_sym.probability.law import Law

GEODESIC_DIGITS = 500
GEODESIC_DIMENSION = 40
_ZERO_BITS = 352  # a value that is 0 to these is not refined further


class Route(Lazy):
    """A geodesic at constant speed, from `start` at time 0 to `end` at 1."""

    def __init__(self, start: Coordinates, end: Coordinates) -> None:
        self.start, self.end = start, end

    @property
    def length(self) -> sp.Expr:
        raise NotImplementedError

    def point(self, t: sp.Expr) -> Coordinates:
        return self.start if t == 0 else self.end if t == 1 else self.inside(t)

    def inside(self, t: sp.Expr) -> Coordinates:
        raise NotImplementedError

    def law(self, t: sp.Expr) -> Law | None:
        """The distribution at a time, if the route knows it better than by its coordinates."""
        return None

    def velocity(self) -> Coordinates:
        """At time 0."""
        t = sp.Dummy("t")
        return tuple(sp.expand_trig(x.diff(t).xreplace({t: sp.S.Zero})) for x in self.inside(t))

    @cached
    def change(self) -> Coordinates:
        return tuple(sp.S.Zero if a == b else normal(b - a) for a, b in zip(self.start, self.end))


class Straight(Route):
    """The geodesic of a constant metric, or the one that stays where it is."""

    def __init__(self, start: Coordinates, end: Coordinates, metric: sp.MatrixBase | None = None) -> None:
        super().__init__(start, end)
        self.metric = metric

    @property
    def length(self) -> sp.Expr:
        return (
            sp.S.Zero if self.metric is None else sp.sqrt(trusted(squared_length(self.metric, self.change)))
        )

    def inside(self, t: sp.Expr) -> Coordinates:
        return tuple(a + t * change for a, change in zip(self.start, self.change))


class ProductRoute(Route):
    """A geodesic of a product is one of each factor, and its length follows by Pythagoras."""

    def __init__(
        self, start: Coordinates, end: Coordinates, parts: Sequence[tuple[list[int], Route]]
    ) -> None:
        super().__init__(start, end)
        self.parts = parts

    @property
    def length(self) -> sp.Expr:
        lengths = [length for _, route in self.parts if (length := trusted(route.length)) != 0]
        return (
            lengths[0]
            if len(lengths) == 1
            else as_one_number(sp.sqrt(sp.Add(*(length**2 for length in lengths))))
        )

    def inside(self, t: sp.Expr) -> Coordinates:
        return joined([(block, route.inside(t)) for block, route in self.parts])

    def velocity(self) -> Coordinates:
        return joined([(block, route.velocity()) for block, route in self.parts])


class Solved(Route):
    """From a boundary-value solve. `chart(a, b)` is a chart at `a`, and `name` identifies the metric."""

    def __init__(
        self,
        start: Coordinates,
        end: Coordinates,
        chart: Callable[[Coordinates, Coordinates], Chart],
        name: Identity,
    ) -> None:
        super().__init__(start, end)
        self.make_chart, self.name = chart, name

    @cached
    def chart(self) -> Chart:
        require_numbers(self.start + self.end)
        return self.make_chart(self.start, self.end)

    @cached
    def solutions(self) -> list[geodesics.SolvedPath]:
        limits.check(len(self.start), GEODESIC_DIMENSION, "coordinates in one geodesic solve")
        target = partial(self.chart.inward, self.change)
        with precision(128):
            end = target().astype(float)
        if not abs(end).max() > 1e-150:
            raise PrecisionError("these points are equal or too close together, and it cannot be told which.")
        found = geodesics.connect(self.chart, target, self.chart.hints(end))
        self._confirm(found[0].rough_length(), end)
        self.chart.follow(np.vstack([_track(solution) for solution in found]))
        return found

    def _confirm(self, length: float, end: np.ndarray) -> None:
        if length * (1 + 1e-6) < self.chart.lower_bound(0 * end, end):
            raise PrecisionError(
                "the solve gave a path that is shorter than the Fisher distance, which none can be."
            )

    @property
    def length(self) -> sp.Expr:
        return self.number("length", partial(_shortest, self.solutions))

    def inside(self, t: sp.Expr) -> Coordinates:
        require_numbers([t])
        return _numbers(
            partial(_point, self.chart, self.solutions[0], t),
            len(self.start),
            (self.name, self.start + self.end + (t,)),
        )

    def velocity(self) -> Coordinates:
        return _numbers(
            partial(_velocity, self.chart, self.solutions[0]),
            len(self.start),
            (self.name, self.start + self.end, "velocity"),
        )

    def number(self, what: str, compute: Callable[[int], arb]) -> ImplicitNumber:
        """A number that is the same whichever end is the start."""
        identity = fingerprint(
            self.name, what, sorted(map(fingerprint, (self.start, self.end))), rigorous=False
        )
        return ImplicitNumber(identity, _Refined(compute).whole)


class Measured(Solved):
    """Its length has a closed form. Its points come from a solve, which must find a path of that length.

    It may lie in a space of constant `curvature`, and angles may make a `turn` that is shorter than their change.
    """

    def __init__(
        self,
        start: Coordinates,
        end: Coordinates,
        chart: Callable[[Coordinates, Coordinates], Chart],
        name: Identity,
        length: sp.Expr,
        curvature: sp.Expr | None = None,
        turn: Coordinates | None = None,
    ) -> None:
        super().__init__(start, end, chart, name)
        self.closed, self.curvature, self.change = length, curvature, turn or self.change

    @property
    def length(self) -> sp.Expr:
        return self.closed

    def _confirm(self, length: float, end: np.ndarray) -> None:
        if not math.isclose(length, nearest_float(self.closed), rel_tol=1e-5):
            raise PrecisionError(
                "the distance is known, but no path of that length was found in these coordinates."
            )


def shot(chart: Chart, vector: Coordinates, name: Identity) -> Coordinates:
    """Where the geodesic with this first velocity is at time 1."""
    limits.check(len(vector), GEODESIC_DIMENSION, "coordinates in one geodesic solve")
    solution = geodesics.shoot(chart, partial(chart.inward, vector))
    chart.follow(_track(solution))
    return _numbers(
        partial(_point, chart, solution, sp.S.One), len(vector), (name, chart.origin + vector, "shot")
    )


def joined(parts: Sequence[tuple[Sequence[int], Coordinates]]) -> Coordinates:
    """The coordinates of a product, from those of its factors."""
    values = {axis: value for block, own in parts for axis, value in zip(block, own)}
    return tuple(values[axis] for axis in sorted(values))


def require_numbers(values: Sequence[sp.Expr], own: Sequence[sp.Symbol] = ()) -> None:
    together = sp.Tuple(*values)
    if symbols := together.free_symbols - set(own):
        names = ", ".join(sorted(map(str, symbols)))
        raise UnsupportedError(
            f"this geodesic has no closed form, so it needs numbers, but {names} has no value."
        )
    if sp.oo in values or -sp.oo in values:
        raise UnsupportedError(
            "this geodesic has no closed form, so its ends must be inside the family: no cell may be 0."
        )


_Balls = TypeVar("_Balls", arb, np.ndarray)


class _Refined(Generic[_Balls]):
    """Balls from a numerical path."""

    def __init__(self, compute: Callable[[int], _Balls]) -> None:
        self.compute: Callable[[int], _Balls] = compute
        self._balls: Refinable[_Balls] = Refinable(step=32)

    def whole(self, bits: int) -> _Balls:
        if bits > bits_for(GEODESIC_DIGITS) + 128:
            raise LimitError(
                f"a geodesic without a closed form is worked out to {GEODESIC_DIGITS} digits at most."
            )
        return self._balls.at(bits, self.compute)


def _numbers(compute: Callable[[int], np.ndarray], size: int, name: object) -> Coordinates:
    refined = _Refined(compute)
    return tuple(
        ImplicitNumber(fingerprint(name, k, rigorous=False), partial(_component, refined, k))
        for k in range(size)
    )


def _track(solution: geodesics.SolvedPath) -> np.ndarray:
    """For each panel its start, its nodes and its end."""
    return np.hstack([solution.path.x[:, None], solution.path.states(first_rule())[0]])


def squared_length(matrix: sp.MatrixBase, vector: Coordinates) -> sp.Expr:
    return sp.Add(*(matrix[i, j] * (a * b) for i, a in enumerate(vector) for j, b in enumerate(vector)))


def _shortest(solutions: list[geodesics.SolvedPath], bits: int) -> arb:
    lengths = [solution.length(bits) for solution in solutions]
    with precision(bits + geodesics.GUARD_BITS):
        return reduce(arb.min, lengths)


def _point(chart: Chart, solution: geodesics.SolvedPath, t: sp.Expr, bits: int) -> np.ndarray:
    with precision(bits + geodesics.GUARD_BITS):
        return entrywise(ball, chart.origin) + chart.outward(solution.point(ball(t), bits))


def _velocity(chart: Chart, solution: geodesics.SolvedPath, bits: int) -> np.ndarray:
    with precision(bits + geodesics.GUARD_BITS):
        return chart.outward(solution.velocity(bits))


def _component(balls: _Refined[np.ndarray], index: int, bits: int) -> arb:
    """A search for the sign of an exact 0 is cut short."""
    if (
        bits > _ZERO_BITS
        and balls.whole(64)[index].contains(0)
        and (zero := balls.whole(_ZERO_BITS)[index]).contains(0)
    ):
        return zero
    return balls.whole(bits)[index]
