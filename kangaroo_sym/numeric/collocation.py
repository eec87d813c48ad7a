"""The geodesic equation by Gauss collocation on panels.

The unknowns of a panel are its first point, its first velocity and the accelerations at its nodes, in a time
that runs from 0 to 1 on each panel. In this integral form the equations stay well conditioned at any degree,
and the ends of the panels are right to twice the degree. Newton's matrix is always in floats: with residuals
in balls each further step gains about ten digits.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from flint import arb, arb_mat

from kangaroo_sym.numeric.precision import precision
from kangaroo_sym.numeric.relaxation import LocalMetric, Polygon, is_positive

FLOAT_DEGREE = 14
MOST_PANELS = 200
_RESOLVED = 1e-6  # the last coefficients of a panel's acceleration, relative to its speed
_CONVERGED = 1e-7

centres = np.frompyfunc(lambda value: arb(value).mid(), 1, 1)


class Rule(NamedTuple):
    """Gauss's nodes on [0, 1], and matrices that act on values there."""

    nodes: np.ndarray
    series: Any  # gives the coefficients of Legendre's polynomials
    integrals: Any  # gives the first integral at the nodes and at 1, and below that the second


class Spline(NamedTuple):
    """Arrays of floats or balls, whose first axis is the panel. The durations are always floats."""

    durations: np.ndarray
    x: np.ndarray
    u: np.ndarray
    b: np.ndarray

    def moved(self, step: Spline, share: Any) -> Spline:
        return Spline(self.durations, *(mine + theirs * share for mine, theirs in zip(self[1:], step[1:])))

    def floats(self) -> Spline:
        return Spline(self.durations, *(part.astype(float) for part in self[1:]))

    def states(self, rule: Rule) -> tuple[np.ndarray, np.ndarray]:
        """Points and velocities at the nodes, and last at the end of the panel."""
        once, twice = np.split(apply(rule.integrals, self.b), 2, axis=1)
        x, u = self.x[:, None], self.u[:, None]
        return x + u * np.append(rule.nodes, 1)[:, None] + twice, u + once


class EndCondition(NamedTuple):
    """A path starts at 0. `value` is where it ends or, if `is_velocity`, its first velocity."""

    value: np.ndarray
    is_velocity: bool


@lru_cache(maxsize=6)
def ball_rule(degree: int, bits: int) -> Rule:
    with precision(bits):
        roots, weights = np.array(
            [arb.legendre_p_root(degree, degree - 1 - k, weight=True) for k in range(degree)]
        ).T
        values = legendre(np.array([*roots, arb(1)]), degree + 2)
        series = as_matrix((values[:-1, :degree] * weights[:, None] * (np.arange(degree) + 0.5)).T)
        once = integrated(values)
        return Rule(
            centres((roots + 1) / 2),
            series,
            (as_matrix(np.vstack([once[:, :-1], integrated(once)])) * series).mid(),
        )


def float_rule(rule: Rule) -> Rule:
    return Rule(rule.nodes.astype(float), *(_entries(matrix).astype(float) for matrix in rule[1:]))


@lru_cache(maxsize=1)
def first_rule() -> Rule:
    return float_rule(ball_rule(FLOAT_DEGREE, 80))


def legendre(points: np.ndarray, count: int) -> np.ndarray:
    """The first `count` polynomials at points of [-1, 1], a row for each point."""
    columns = [points * 0 + 1, points]
    for k in range(1, count - 1):
        column = (points * columns[k] * (2 * k + 1) - columns[k - 1] * k) / (k + 1)
        columns.append(centres(column) if column.dtype == object else column)
    return np.stack(columns[:count], axis=1)


def integrated(values: np.ndarray) -> np.ndarray:
    """From the values of the polynomials, or of their integrals, the next integral from time 0."""
    below = np.hstack([-values[:, :1], values[:, :-2]])
    return (values[:, 1:] - below) / (4 * np.arange(values.shape[1] - 1) + 2)


def as_matrix(values: np.ndarray) -> Any:
    return (
        arb_mat(values.shape[0], values.shape[1], values.ravel().tolist())
        if values.dtype == object
        else values
    )


def apply(matrix: Any, values: np.ndarray) -> np.ndarray:
    """A matrix, applied to the node axis of every panel at once."""
    if isinstance(matrix, np.ndarray):
        return matrix @ values
    panels, degree, size = values.shape
    result = _entries(matrix * as_matrix(values.transpose(1, 0, 2).reshape(degree, -1)))
    return result.reshape(-1, panels, size).transpose(1, 0, 2)


def resampled(path: Spline, rule: Rule, nodes: np.ndarray) -> np.ndarray:
    """The accelerations at other times of each panel."""
    return apply(as_matrix(legendre(2 * nodes - 1, len(rule.nodes))), apply(rule.series, path.b))


def state_at(path: Spline, rule: Rule, panel: int, time: Any) -> tuple[np.ndarray, np.ndarray]:
    """The point and the velocity at a time of one panel."""
    once = integrated(legendre(np.array([2 * time - 1]), len(rule.nodes) + 2))
    series = apply(rule.series, path.b[panel : panel + 1])[0]
    return path.x[panel] + path.u[panel] * time + integrated(once)[0] @ series, path.u[panel] + once[
        0, :-1
    ] @ series


def defects(
    path: Spline, x: np.ndarray, u: np.ndarray, condition: EndCondition, durations: np.ndarray
) -> np.ndarray:
    """By how much each panel misses the next one. The last row is for the two conditions."""
    joints = np.hstack(
        [x[:-1, -1] - path.x[1:], u[:-1, -1] * (durations[1:] / durations[:-1])[:, None] - path.u[1:]]
    )
    wanted = condition.value * (durations[0] / durations.sum()) if condition.is_velocity else condition.value
    return np.vstack(
        [joints, np.append(path.x[0], (path.u[0] if condition.is_velocity else x[-1, -1]) - wanted)]
    )


class Linearised:
    """Newton's matrix at a path of floats. Raises LinAlgError if the path is outside of the manifold."""

    def __init__(self, chart: LocalMetric, path: Spline, rule: Rule, is_velocity: bool) -> None:
        panels, degree, size = path.b.shape
        self.rule, self.durations, self.is_velocity = rule, path.durations, is_velocity
        x, u = (part[:, :-1].reshape(-1, size) for part in path.states(rule))
        g = chart.local(x, u)[0]
        if not is_positive(g):
            raise np.linalg.LinAlgError
        self.g, self.speeds = (
            g.reshape(panels, degree, size, size),
            np.sqrt(np.einsum("mi,mij,mj->m", u, g, u)),
        )
        self.raising = np.linalg.inv(self.g)
        jx, ju = (
            part.reshape(self.g.shape)
            for part in _jacobians(chart, x, u, self.speeds[:, None] / np.sqrt(np.einsum("mii->mi", g)))
        )
        once, twice = np.split(rule.integrals, 2)
        coupling = np.einsum("pnij,nm->pnimj", jx, twice[:-1]) + np.einsum("pnij,nm->pnimj", ju, once[:-1])
        self.inner = np.linalg.inv(np.eye(degree * size) - coupling.reshape(panels, degree * size, -1))
        forcing = np.concatenate([jx, jx * rule.nodes[:, None, None] + ju], axis=3)
        self.response = self.inner @ forcing.reshape(panels, degree * size, -1)
        self.to_end = np.kron(np.stack([twice[-1], once[-1]]), np.eye(size))
        self.scales = np.ones((panels, 2 * size))
        self.scales[:-1, size:] = (path.durations[1:] / path.durations[:-1])[:, None]
        transfer = (np.kron([[1, 1], [0, 1]], np.eye(size)) + self.to_end @ self.response) * self.scales[
            ..., None
        ]
        outer = np.zeros((panels, 2 * size, panels, 2 * size))
        for p in range(panels - 1):
            outer[p, :, p], outer[p, :, p + 1] = transfer[p], -np.eye(2 * size)
        outer[-1, :, 0] = np.diag(np.repeat([1, is_velocity], size))
        outer[-1, size:, -1] += 0 if is_velocity else transfer[-1, :size]
        self.outer = np.linalg.inv(outer.reshape(2 * size * panels, -1))

    def step(self, residuals: np.ndarray, gaps: np.ndarray) -> Spline:
        """The change that removes the accelerations' `residuals` and the `defects`."""
        panels, _, size = residuals.shape
        free = -(self.inner @ residuals.reshape(panels, -1, 1))[..., 0]
        carried = free @ self.to_end.T * self.scales
        carried[-1] = np.append(np.zeros(size), np.zeros(size) if self.is_velocity else carried[-1, :size])
        starts = -(self.outer @ (gaps + carried).ravel()).reshape(panels, -1)
        b = free + (self.response @ starts[..., None])[..., 0]
        return Spline(self.durations, starts[:, :size], starts[:, size:], b.reshape(residuals.shape))

    def sizes(self, vectors: np.ndarray) -> np.ndarray:
        """For each panel, the longest of some vectors in the metric at its middle, over its length."""
        middle = self.g.shape[1] // 2
        squares = np.einsum("pni,pij,pnj->pn", vectors, self.g[:, middle], vectors)
        return np.sqrt(abs(squares).max(axis=1)) / self.speeds.reshape(len(vectors), -1)[:, middle]

    def size(self, step: Spline) -> float:
        return float(self.sizes(np.concatenate([step.x[:, None], step.u[:, None], step.b], axis=1)).max())


def from_polygon(polygon: Polygon) -> Spline:
    """A cubic through every four segments or so."""
    panels = []
    for sides in np.array_split(np.arange(len(polygon.lengths)), len(polygon.lengths) // 4):
        times, corners = (
            np.append(0, polygon.lengths[sides].cumsum()),
            polygon.corners[sides[0] : sides[-1] + 2],
        )
        c = np.linalg.lstsq(np.vander(times / times[-1], 4, increasing=True), corners)[0]
        panels.append((times[-1], c[0], c[1], 2 * c[2] + 6 * first_rule().nodes[:, None] * c[3]))
    return Spline(*map(np.array, zip(*panels)))


def collocate(
    chart: LocalMetric, path: Spline, condition: EndCondition, steps: int = 40
) -> tuple[Spline, float] | None:
    """A geodesic in floats from a path near one, and the largest of the last coefficients on any panel."""
    rule = first_rule()
    for _ in range(steps):
        try:
            newton = Linearised(chart, path, rule, condition.is_velocity)
            step = newton.step(*_float_residuals(chart, path, condition))
            size = newton.size(step)
            for share in 0.5 ** np.arange(8 * (size > _CONVERGED)):
                if (
                    newton.size(newton.step(*_float_residuals(chart, path.moved(step, share), condition)))
                    < size
                ):
                    break
            else:
                share = float(size <= _CONVERGED)
        except np.linalg.LinAlgError:
            return None
        if not share:
            return None
        path = path.moved(step, share)
        tails = newton.sizes(apply(rule.series[-2:], path.b))
        if size < 0.1 and (rough := tails > max(_RESOLVED, size**2)).any():
            if len(rough) + rough.sum() > MOST_PANELS:
                return None
            path = _split(path, rough)
        elif size <= _CONVERGED:
            return path, float(tails.max())
    return None


def _float_residuals(
    chart: LocalMetric, path: Spline, condition: EndCondition
) -> tuple[np.ndarray, np.ndarray]:
    x, u = path.states(first_rule())
    size = x.shape[-1]
    wanted = _acceleration(chart, x[:, :-1].reshape(-1, size), u[:, :-1].reshape(-1, size))
    return path.b - wanted.reshape(path.b.shape), defects(path, x, u, condition, path.durations)


def _acceleration(chart: LocalMetric, x: np.ndarray, u: np.ndarray) -> np.ndarray:
    g, force, _ = chart.local(x, u)
    try:
        return -np.linalg.solve(g, force[..., None])[..., 0]
    except np.linalg.LinAlgError:
        return force * np.nan


def _jacobians(
    chart: LocalMetric, x: np.ndarray, u: np.ndarray, reach: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Central differences. They are exact in the velocity, for the acceleration is quadratic in it."""
    reach = np.minimum(reach, abs(u).max(axis=1, keepdims=True))
    jx, ju = [], []
    for k, unit in enumerate(np.eye(x.shape[1])):
        far, near = reach[:, [k]], reach[:, [k]] * 2e-5
        values = _acceleration(
            chart,
            np.vstack([x + near * unit, x - near * unit, x, x]),
            np.vstack([u, u, u + far * unit, u - far * unit]),
        )
        ahead, behind, faster, slower = np.split(values, 4)
        jx.append((ahead - behind) / (2 * near))
        ju.append((faster - slower) / (2 * far))
    return np.stack(jx, axis=-1), np.stack(ju, axis=-1)


def _split(path: Spline, rough: np.ndarray) -> Spline:
    rule, panels = first_rule(), []
    first, second = (resampled(path, rule, (rule.nodes + half) / 2) / 4 for half in (0, 1))
    for p, (duration, x, u, b) in enumerate(zip(*path)):
        if rough[p]:
            middle, velocity = state_at(path, rule, p, 0.5)
            panels += [(duration / 2, x, u / 2, first[p]), (duration / 2, middle, velocity / 2, second[p])]
        else:
            panels.append((duration, x, u, b))
    return Spline(*map(np.array, zip(*panels)))


def _entries(matrix: arb_mat) -> np.ndarray:
    return np.array(matrix.entries(), dtype=object).reshape(matrix.nrows(), matrix.ncols())
