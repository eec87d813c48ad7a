"""Metrics as the numerical methods see them: in floats and balls, and with a path's start at 0."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import sympy as sp
from flint import arb

from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.exact.linear.contraction import array_inverse, contract
from kangaroo_sym.exact.linear.scalars import entrywise, exactly, scalar_ball
from kangaroo_sym.exact.numbers.balls import EXTRA_BITS_IMPLICIT, ball, working_bits
from kangaroo_sym.numeric.collocation import centres
from kangaroo_sym.numeric.precision import doubling, precision
from kangaroo_sym.numeric.refinable import Refinable

Coordinates = tuple[sp.Expr, ...]
_BLOCK = 2_000_000  # floats in one array


class Chart(Lazy):
    """See `numeric.relaxation.Chart`. A subclass may use other axes than those of the coordinates."""

    origin: Coordinates

    def local(self, x: np.ndarray, v: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        raise NotImplementedError

    def balance(self, x: np.ndarray, v: np.ndarray, a: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def inward(self, vector: Coordinates) -> np.ndarray:
        """A vector of the coordinates along the chart's axes, at the current precision."""
        bits = working_bits()
        for working in doubling(bits + 16, bits + EXTRA_BITS_IMPLICIT):
            with precision(working):
                balls = entrywise(ball, vector)
                if (
                    max(value.rad() for value in balls)
                    <= max(abs(value.mid()) for value in balls) * arb(2) ** -bits
                ):
                    break
        return centres(balls)

    def outward(self, vector: np.ndarray) -> np.ndarray:
        return vector

    def hints(self, end: np.ndarray) -> Iterator[np.ndarray]:
        """Polygons from 0 to `end` that may be near the shortest path."""
        yield from ()

    def follow(self, points: np.ndarray) -> None:
        """Told where the path runs, by panel and node, before its digits are worked out."""

    def lower_bound(self, start: np.ndarray, end: np.ndarray) -> float:
        """No path between these points is shorter."""
        return 0.0


class CellChart(Chart):
    """An exponential family on cells, from sums over them.

    Along the axes the features are uncorrelated at both `origin` and `towards`. Floats can then solve for
    steps even where the features themselves are nearly dependent, as they are near the edge.
    """

    def __init__(
        self, values: np.ndarray, weights: np.ndarray, origin: Coordinates, towards: Coordinates
    ) -> None:
        self.values, self.weights, self.origin, self.towards = values, weights, origin, towards
        self.frame = self._find_frame()

    def cells(self, bits: int) -> tuple[np.ndarray, np.ndarray]:
        """The features and the logarithms of the weights, for sums that are right to `bits`."""
        return entrywise(scalar_ball, exactly(self.values)), np.log(entrywise(scalar_ball, self.weights))

    def inward(self, vector: Coordinates) -> np.ndarray:
        with precision(working_bits() + 64):
            return centres(contract(super().inward(vector), array_inverse(self._axes[0])))

    def outward(self, vector: np.ndarray) -> np.ndarray:
        return vector @ self._axes[0]

    def local(self, x: np.ndarray, v: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        features, heights = self._floats
        if len(x) > 1 and len(x) * features.size > _BLOCK:
            parts = [self.local(*half) for half in zip(np.array_split(x, 2), np.array_split(v, 2))]
            return tuple(map(np.concatenate, zip(*parts)))  # type: ignore[return-value]
        p = _softmax(heights + x @ features)
        centred = features - (p @ features.T)[..., None]
        weighted = centred * p[:, None]
        pull = (weighted @ ((v[:, None] @ centred) ** 2).transpose(0, 2, 1))[..., 0]
        return weighted @ centred.transpose(0, 2, 1), pull / 2, pull

    def balance(self, x: np.ndarray, v: np.ndarray, a: np.ndarray) -> np.ndarray:
        """With `s = v·(F - E F)`, this is the covariance of `F` with `a·F + s²/2`."""
        features, heights = self._balls(working_bits())
        exponents, scores, rest = np.split(contract(centres(np.vstack([x, v, a])), features), 3)
        exponents = centres(exponents + heights)
        # Measured from the likeliest cell, nothing cancels even where that cell has nearly all of the mass.
        likeliest = exponents.argmax(axis=1)[:, None]
        scores, rest = (
            part - np.take_along_axis(part, likeliest, axis=1) for part in map(centres, (scores, rest))
        )
        p = np.exp(exponents)
        p /= p.sum(axis=1, keepdims=True)
        scores -= (p * scores).sum(axis=1, keepdims=True)
        rest += scores * scores * 0.5
        return contract(p * (rest - (p * rest).sum(axis=1, keepdims=True)), features.T)

    def hints(self, end: np.ndarray) -> Iterator[np.ndarray]:
        """The great circle of the whole simplex, with each point's logarithm fitted to the features."""
        features, heights = self._floats
        rows, (first, last) = (
            np.vstack([features, np.ones(len(heights))]).T,
            self._roots(np.array([0 * end, end])),
        )
        corners = [0 * end]
        for t in np.arange(1, 12) / 12:
            root = (1 - t) * first + t * last + 1e-150
            corners.append(np.linalg.lstsq(rows * root[:, None], (2 * np.log(root) - heights) * root)[0][:-1])
        if self.lower_bound(0 * end, end) > 0.5:
            yield np.array([*corners, end])

    def lower_bound(self, start: np.ndarray, end: np.ndarray) -> float:
        first, last = self._roots(np.array([start, end]))
        return float(4 * np.arcsin(np.linalg.norm(first - last) / 2)) - 1e-12

    def _roots(self, points: np.ndarray) -> np.ndarray:
        features, heights = self._floats
        return np.sqrt(_softmax(heights + points @ features))

    @cached
    def _axes(self) -> tuple[np.ndarray, ...]:
        return tuple(map(centres, self.frame))

    def _find_frame(self) -> tuple[np.ndarray, np.ndarray]:
        """The matrix that takes features to those of the chart, and the features' means, in floats."""
        with precision(320):
            features, heights = self.cells(64)
            a, b = entrywise(ball, self.origin), entrywise(ball, self.towards)
            p = np.exp(contract(np.array([a, (a + b) / 2, b]), features) + heights)
            p = centres(p / p.sum(axis=1, keepdims=True))
            mixture = centres(p.sum(axis=0) / 3)
            first, last, mean = (_covariance(features, weights) for weights in (p[0], p[2], mixture))
            rows = np.hstack([first, centres(np.eye(len(a)))])
            for k in range(len(a)):
                rows[k + 1 :] = centres(rows[k + 1 :] - np.outer(rows[k + 1 :, k] / rows[k, k], rows[k]))
                rows[k] /= rows[k, k].sqrt()
            axes = centres(rows[:, len(a) :])
            other = axes @ last @ axes.T
            axes = centres(np.linalg.eigh(np.nan_to_num((other / other.trace()).astype(float)))[1].T) @ axes
            axes /= np.sqrt((axes @ mean * axes).sum(axis=1, keepdims=True))
            return axes.astype(float), contract(features, mixture).astype(float)

    @cached
    def _along_the_axes(self) -> Refinable[tuple[np.ndarray, np.ndarray]]:
        return Refinable()

    def _balls(self, bits: int) -> tuple[np.ndarray, np.ndarray]:
        return self._along_the_axes.at(bits, self._turned)

    def _turned(self, bits: int) -> tuple[np.ndarray, np.ndarray]:
        with precision(bits + 128):
            features, heights = self.cells(bits)
            matrix, means = self._axes
            centred = features - means[:, None]
            heights = heights + contract(entrywise(ball, self.origin), centred)
            return centres(contract(matrix, centred)), centres(heights - max(centres(heights)))

    @cached
    def _floats(self) -> tuple[np.ndarray, ...]:
        return tuple(part.astype(float) for part in self._balls(64))


def _covariance(features: np.ndarray, weights: np.ndarray) -> np.ndarray:
    centred = centres(features - contract(features, weights)[:, None])
    return centres(contract(centred * weights, centred.T))


def _softmax(exponents: np.ndarray) -> np.ndarray:
    weights = np.exp(exponents - exponents.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)
