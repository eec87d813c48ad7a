"""Geodesics to many digits: found in floats, refined in balls, and checked at a higher degree."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial

import numpy as np
from flint import arb

from kangaroo_sym.errors import PrecisionError
from kangaroo_sym.numeric import collocation
from kangaroo_sym.numeric.collocation import EndCondition, Linearised, Rule, Spline, centres
from kangaroo_sym.numeric.precision import precision
from kangaroo_sym.numeric.refinable import Refinable
from kangaroo_sym.numeric.relaxation import LocalMetric, Polygon, relax
from kangaroo_sym.progress import progress

GUARD_BITS = 48
_POLYGON_ERROR = 1e-3  # of a polygon's length, relative: a geodesic may seem this much longer than a polygon


_Solves = list[tuple[Spline, Rule]]


class SolvedPath:
    """A geodesic from 0 to `value()`, or with that velocity. `value` gives balls at the current precision."""

    def __init__(
        self,
        chart: LocalMetric,
        value: Callable[[], np.ndarray],
        is_velocity: bool,
        path: Spline,
        tail: float,
    ) -> None:
        self.chart, self.value, self.is_velocity, self.path = chart, value, is_velocity, path
        self.rate = min(-math.log2(tail + 1e-300) / (collocation.FLOAT_DEGREE - 2), 3)  # bits for each degree
        self._inside, self._at_joints = Refinable[_Solves](), Refinable[_Solves]()

    def rough_length(self) -> float:
        u = self.path.u[:1]
        square = u[0] @ self.chart.local(self.path.x[:1], u)[0][0] @ u[0]
        return math.sqrt(square) * self.path.durations.sum() / self.path.durations[0]

    def length(self, bits: int) -> arb:
        """The speed is constant. The ball holds what it is at each joint of each of two solves."""

        def speeds(path: Spline, rule: Rule) -> np.ndarray:
            durations = centres(path.durations)
            squares = (self.chart.balance(path.x, path.u * 0, path.u) * path.u).sum(axis=1)
            long = durations > durations.max() / 16
            return (np.sqrt(squares) * durations.sum() / durations)[long]

        with precision(bits + GUARD_BITS):
            return _hull([speed for solve in self._pair(bits, False) for speed in speeds(*solve)], bits)

    def velocity(self, bits: int) -> np.ndarray:
        with precision(bits + GUARD_BITS):
            durations = centres(self.path.durations)
            return _hulls(
                [path.u[0] * (durations.sum() / durations[0]) for path, _ in self._pair(bits, False)], bits
            )

    def point(self, time: arb, bits: int) -> np.ndarray:
        with precision(bits + GUARD_BITS):
            durations = centres(self.path.durations)
            ends = durations.cumsum()
            panel = min(int((ends < time * ends[-1]).sum()), len(ends) - 1)
            local = (1 - (ends[panel] - time * ends[-1]) / durations[panel]).mid()
            pair = self._pair(bits, time != 1)
            return _hulls([collocation.state_at(*solve, panel, local)[0] for solve in pair], bits)

    def _pair(self, bits: int, is_inside: bool) -> _Solves:
        """Two solves of different degrees. Inside a panel a degree gains half as much as at its ends."""
        is_inside = is_inside or self._inside.has(bits)
        return (self._inside if is_inside else self._at_joints).at(
            bits, partial(self._solve_twice, is_inside)
        )

    def _solve_twice(self, is_inside: bool, bits: int) -> _Solves:
        degree = max(math.ceil(bits / self.rate / (1 if is_inside else 2)), 6)
        solves = [
            (
                Spline(self.path.durations, *map(centres, self.path[1:])),
                collocation.ball_rule(collocation.FLOAT_DEGREE, 80),
            )
        ]
        for _ in range(2):
            solves.append(self._refined(*solves[-1], degree, bits))
            degree += max(degree // 8, 4)
        return solves[1:]

    def _refined(self, path: Spline, old: Rule, degree: int, bits: int) -> tuple[Spline, Rule]:
        rule, condition = (
            collocation.ball_rule(degree, bits + GUARD_BITS),
            EndCondition(self.value(), self.is_velocity),
        )
        path = path._replace(b=centres(collocation.resampled(path, old, rule.nodes)))
        with np.errstate(all="ignore"):
            try:
                newton = Linearised(self.chart, path.floats(), collocation.float_rule(rule), self.is_velocity)
            except np.linalg.LinAlgError:
                raise PrecisionError("the geodesic meets a point at which the metric is singular.") from None
            durations, size, last = centres(path.durations), path.x.shape[1], math.inf
            for _ in progress(range(bits), "geodesic"):
                x, u = path.states(rule)
                rows = (part.reshape(-1, size) for part in (x[:, :-1], u[:, :-1], path.b))
                parts = self.chart.balance(*rows), collocation.defects(path, x, u, condition, durations)
                scale = max(
                    abs(value.mid()) for part in parts for value in part.flat
                )  # floats would underflow
                if scale == 0:
                    return path, rule
                forces, gaps = ((part / scale).astype(float) for part in parts)
                step = newton.step((newton.raising @ forces.reshape(*path.b.shape, 1))[..., 0], gaps)
                path = Spline(path.durations, *map(centres, path.moved(step, scale)[1:]))
                change = float((scale * newton.size(step)).log()) / math.log(2)
                if change < -bits:
                    return path, rule
                if not change < last - 1:
                    break
                last = change
        raise PrecisionError(
            "the geodesic's digits did not converge: it passes too near a conjugate point, or the edge."
        )


def connect(
    chart: LocalMetric, target: Callable[[], np.ndarray], hints: Iterable[np.ndarray] = ()
) -> list[SolvedPath]:
    """The shortest geodesic from 0 to `target()` that several starting paths lead to, and any ties."""
    with precision(128):
        end = target().astype(float)
    with np.errstate(all="ignore"):
        polygons: list[Polygon] = []
        for start in (*hints, *_starts(chart, end)):
            with suppress(np.linalg.LinAlgError):
                polygons += filter(None, [relax(chart, start, polygons)])
        if not polygons:
            raise PrecisionError(
                "no path was found on which the metric is positive definite and regular enough for floats: "
                "the points may be cut off from each other, or one may be too near the edge."
            )
        shortest, found = min(polygon.length for polygon in polygons), []
        for polygon in polygons:
            if polygon.length < shortest * 1.03 and len(polygon.lengths) >= 4:
                solved = collocation.collocate(
                    chart, collocation.from_polygon(polygon), EndCondition(end, False)
                )
                found += [SolvedPath(chart, target, False, *solved)] if solved else []
        found.sort(key=SolvedPath.rough_length)
        if not found or found[0].rough_length() > shortest * (1 + _POLYGON_ERROR):
            raise PrecisionError(
                f"no shortest geodesic was found. A path of length about {shortest:.3g} exists, but does not "
                "settle on one: the shortest way may run along the edge, or the points may be conjugate."
            )
        return [one for one in found if one.rough_length() < found[0].rough_length() * (1 + 1e-9)]


def shoot(chart: LocalMetric, velocity: Callable[[], np.ndarray]) -> SolvedPath:
    """The geodesic that leaves 0 with `velocity()`, for a time of 1."""
    with precision(128):
        first = velocity().astype(float)
    x, v, left, duration, pieces = first * 0, first, 1.0, 1.0, list[Spline]()
    with np.errstate(all="ignore"):
        while (
            left > 0 and duration > 1e-13 and sum(len(piece.x) for piece in pieces) < collocation.MOST_PANELS
        ):
            duration = min(duration, left)
            guess = Spline(
                np.array([duration]),
                x[None] * 0,
                v[None] * duration,
                np.zeros((1, collocation.FLOAT_DEGREE, len(x))),
            )
            if solved := collocation.collocate(
                _Shifted(chart, x), guess, EndCondition(v * duration, True), steps=10
            ):
                piece = solved[0]._replace(x=solved[0].x + x)
                x, u = collocation.state_at(piece, collocation.first_rule(), len(piece.x) - 1, 1.0)
                v, left, duration = u / piece.durations[-1], left - duration, 2 * piece.durations[-1]
                pieces.append(piece)
            else:
                duration /= 4
        whole = Spline(*map(np.concatenate, zip(*pieces))) if left <= 0 else None
        if whole and (solved := collocation.collocate(chart, whole, EndCondition(first, True))):
            return SolvedPath(chart, velocity, True, *solved)
    raise PrecisionError(
        f"the geodesic reaches the edge, or comes too near it, at about {1 - left:.3g} times this vector."
    )


class _Shifted:
    def __init__(self, chart: LocalMetric, origin: np.ndarray) -> None:
        self.chart, self.origin, self.balance = chart, origin, chart.balance

    def local(self, x: np.ndarray, v: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.chart.local(x + self.origin, v)


def _starts(chart: LocalMetric, end: np.ndarray) -> Iterator[np.ndarray]:
    """The straight line, and arcs to either side of it. A straight line can be a saddle, by symmetry."""
    times = np.linspace(0, 1, 13)[:, None]
    yield times * end
    g = chart.local(end[None] / 2, end[None])[0][0]
    scales = 1 / np.sqrt(np.diag(g)) if (np.diag(g) > 0).all() else np.ones(len(end))
    along = end / scales
    for seed in range(min(len(end) - 1, 2)):
        across = np.random.default_rng(seed).normal(size=len(end))
        across -= along * (across @ along) / (along @ along)
        across *= scales * np.linalg.norm(along) / np.linalg.norm(across)
        for side in (across, -across):
            for share in 0.5 ** np.arange(6):
                arc = times * end + times * (1 - times) * side * share
                if np.isfinite(chart.local(arc, arc)[0]).all():
                    yield arc
                    break


def _hull(values: list[arb], bits: int, scale: arb | None = None) -> arb:
    """A ball around the last value: four times the distance to any other, plus Newton's tolerance."""
    centre = values[-1].mid()
    radius = (
        4 * max(abs(value.mid() - centre).upper() for value in values)
        + (scale or abs(centre)) * arb(2) ** -bits
    )
    return centre + arb(0, radius.upper())


def _hulls(vectors: list[np.ndarray], bits: int) -> np.ndarray:
    scale = max(abs(value.mid()) for value in vectors[-1])
    return np.array([_hull(list(values), bits, scale) for values in zip(*vectors)], dtype=object)
