"""Short paths in floats: a polygon is pulled tight, and split wherever the metric changes fast.

The length falls at every step, so this is slow to finish but hard to mislead. Collocation takes over from
here.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

MOST_SEGMENTS = 600
_STEPS = 80
_SIMPSON = np.array([1, 4, 1]) / 6
_PLACES = np.array([0, 0.5, 1])


class LocalMetric(Protocol):
    """A metric in coordinates. Each row of `x` is a point; outside the manifold nothing is finite."""

    def local(self, x: np.ndarray, v: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """In floats: the metric `g`, `Γ(v, v)` with its index down, and the gradient in `x` of `g(v, v)`."""

    def balance(self, x: np.ndarray, v: np.ndarray, a: np.ndarray) -> np.ndarray:
        """In balls: `g a + Γ(v, v)`, which is 0 for the acceleration `a` of a geodesic."""


class Polygon(NamedTuple):
    corners: np.ndarray
    lengths: np.ndarray  # of the segments

    @property
    def length(self) -> float:
        return float(self.lengths.sum())

    def at(self, shares: np.ndarray) -> np.ndarray:
        """The points at these shares of the length."""
        passed = np.append(0, self.lengths.cumsum()) / self.length
        return np.stack([np.interp(shares, passed, axis) for axis in self.corners.T], axis=1)


def relax(chart: LocalMetric, corners: np.ndarray, known: Sequence[Polygon]) -> Polygon | None:
    """A polygon with the same ends that small changes do not shorten.

    None if this one is not in the manifold, or if it turns into one that is `known`.
    """
    now = _Sampled(chart, corners)
    for _ in range(_STEPS):
        while (
            now.is_inside and (rough := now.rough()).any() and len(now.corners) + rough.sum() <= MOST_SEGMENTS
        ):
            middles = (now.corners[:-1] + now.corners[1:])[rough] / 2
            now = _Sampled(chart, np.insert(now.corners, np.flatnonzero(rough) + 1, middles, axis=0))
        if not now.is_inside or rough.any():
            break
        if any(map(now.is_near, known)):
            return None
        step, gain = now.descent()
        # Near the edge a stretch can be far from straight, and yet add next to nothing to the length.
        if not gain > (1e-6 if now.is_settled(step) else 1e-13) * now.lengths.sum():
            break
        for share in 0.5 ** np.arange(12):
            trial = _Sampled(chart, now.corners + share * step)
            # A polygon could seem short by jumping over what lies between its samples.
            if (
                trial.is_inside
                and trial.changes.max() < 3
                and trial.energy(now) < now.energy(now) - share * gain / 4
            ):
                now = trial
                break
        else:
            break
    return Polygon(now.corners, now.lengths) if now.is_inside else None


def is_positive(metrics: np.ndarray) -> bool:
    """Whether all of the matrices are positive definite."""
    try:
        return bool(np.isfinite(np.linalg.cholesky(metrics)).all())
    except np.linalg.LinAlgError:
        return False


class _Sampled:
    """A polygon, with the metric at the ends and in the middle of each segment."""

    def __init__(self, chart: LocalMetric, corners: np.ndarray) -> None:
        self.corners, self.sides = corners, np.diff(corners, axis=0)
        count, size = self.sides.shape
        points = (1 - _PLACES[:, None]) * corners[:-1, None] + _PLACES[:, None] * corners[1:, None]
        g, _, pull = chart.local(points.reshape(-1, size), self.sides.repeat(3, axis=0))
        self.g, self.pull = g.reshape(count, 3, size, size), pull.reshape(count, 3, size)
        squares = np.einsum("ki,kqij,kj->kq", self.sides, self.g, self.sides)
        self.squares, self.lengths = squares @ _SIMPSON, np.sqrt(squares) @ _SIMPSON
        self.is_inside = is_positive(g) and bool(np.isfinite(pull).all() and (squares > 0).all())
        sizes = np.log(np.concatenate([squares[..., None], np.einsum("kqii->kqi", self.g)], axis=2))
        self.changes = np.ptp(sizes, axis=1).max(axis=1)

    def rough(self) -> np.ndarray:
        return (self.changes > 0.5) | (self.lengths > self.lengths.sum() / 8)

    def is_settled(self, step: np.ndarray) -> bool:
        """Whether the step changes every side by only a small part of its own length."""
        change = np.diff(step, axis=0)
        return bool((np.einsum("ki,kij,kj->k", change, self.g[:, 1], change) < self.squares * 1e-3).all())

    def is_near(self, other: Polygon) -> bool:
        apart = self.corners[1:] - other.at(self.lengths.cumsum() / self.lengths.sum())
        squares = np.einsum("ki,kij,kj->k", apart, self.g[:, -1], apart)
        return bool(
            squares.max() < (other.length / 50) ** 2 and self.lengths.sum() > other.length * (1 - 1e-4)
        )

    def energy(self, timing: _Sampled) -> float:
        """The energy, if each segment takes as long as that of `timing` is long."""
        return float((self.squares / timing.lengths).sum())

    def descent(self) -> tuple[np.ndarray, float]:
        """Newton's step for the energy with the metric frozen, and what it gains at first order."""
        mean = np.einsum("q,kqij->kij", _SIMPSON, self.g) / self.lengths[:, None, None]
        momenta = np.einsum("kij,kj->ki", mean, self.sides)
        ahead, behind = (
            (_SIMPSON * share) @ self.pull / self.lengths[:, None] for share in (_PLACES, 1 - _PLACES)
        )
        gradient = (2 * momenta + ahead)[:-1] + (behind - 2 * momenta)[1:]
        # The system is block tridiagonal: the change in momentum is a constant plus a running sum.
        running = np.vstack([0 * gradient[:1], gradient.cumsum(axis=0) / 2])
        give = np.linalg.inv(mean)
        constant = np.linalg.solve(give.sum(axis=0), np.einsum("kij,kj->i", give, running))
        step = np.zeros_like(self.corners)
        step[1:-1] = np.einsum("kij,kj->ki", give, running - constant).cumsum(axis=0)[:-1]
        return step, float(-(gradient * step[1:-1]).sum())
