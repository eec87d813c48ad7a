"""Metrics as the numerical methods see them: in floats and balls, and with a path's start at 0."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
import sympy as sp
from flint import arb

from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.errors import PrecisionError, UnsupportedError
from kangaroo_sym.exact.linear.scalars import entrywise, exactly, objects, scalar_ball
from kangaroo_sym.exact.numbers.balls import EXTRA_BITS_IMPLICIT, ball, working_bits
from kangaroo_sym.exact.numbers.programs import Program
from kangaroo_sym.geometry.tensors.contraction import array_inverse, product
from kangaroo_sym.numeric.collocation import centres
from kangaroo_sym.numeric.precision import doubling, precision
from kangaroo_sym.numeric.refinable import Refinable

Coordinates = tuple[sp.Expr, ...]
_KINK_HALVINGS = 30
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

    def hides(self, low: arb, high: arb, speeds: np.ndarray) -> bool:
        """In one dimension: whether a peak may lie between `low` and `high` that these samples miss."""
        return False

    def has_kink(self, low: arb, high: arb) -> bool:
        """In one dimension: whether the metric may fail to be smooth between `low` and `high`."""
        return False

    def follow(self, points: np.ndarray) -> None:
        """Told where the path runs, by panel and node, before its digits are worked out."""

    def lower_bound(self, end: np.ndarray) -> float:
        """No path from 0 to `end` is shorter."""
        return 0.0


class FormulaChart(Chart):
    """A metric and its derivatives as formulas, where each of `positive` is positive.

    Even floats come from balls, at a precision that makes up for whatever the formulas cancel.
    """

    def __init__(
        self,
        derivatives: Sequence[np.ndarray],
        symbols: Sequence[sp.Symbol],
        origin: Coordinates,
        positive: Sequence[sp.Expr] = (),
    ) -> None:
        self.derivatives, self.symbols, self.origin, self.positive = derivatives, symbols, origin, positive

    def local(self, x: np.ndarray, v: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        new = {key: point for point in x if (key := point.tobytes()) not in self._floats}
        if new:
            found = zip(*(part.astype(float) for part in self._values(np.array(list(new.values())), 52)))
            self._floats.update(zip(new, found))
        g, dg = map(np.array, zip(*(self._floats[point.tobytes()] for point in x)))
        along = np.einsum("mijk,mj->mik", dg, v)
        pull = np.einsum("mik,mi->mk", along, v)
        return g, np.einsum("mik,mk->mi", along, v) - pull / 2, pull

    def balance(self, x: np.ndarray, v: np.ndarray, a: np.ndarray) -> np.ndarray:
        g, dg = self._values(x, working_bits() - 24)
        along = (dg * v[:, None, :, None]).sum(axis=2)
        return (g * a[:, None] + (along - along.transpose(0, 2, 1) * 0.5) * v[:, None]).sum(axis=2)

    @cached
    def _floats(self) -> dict[bytes, tuple[np.ndarray, np.ndarray]]:
        return {}

    def _evaluate(self, formulas: tuple[sp.Expr, ...], points: np.ndarray) -> np.ndarray:
        """A row for each point."""
        try:
            program = _program(formulas, tuple(self.symbols), working_bits())
            return np.array(program(*points.T.tolist()), dtype=object).T
        except PrecisionError as error:
            raise UnsupportedError(
                f"a geodesic needs the metric's values, and these cannot be evaluated: {error}"
            ) from None

    def _values(self, x: np.ndarray, bits: int) -> tuple[np.ndarray, np.ndarray]:
        count, size = x.shape
        formulas = (*self.positive, *self.derivatives[0].flat, *self.derivatives[1].flat)
        table, open_rows = np.full((count, len(formulas)), arb("nan"), dtype=object), np.arange(count)
        for working in (bits + 12, 2 * bits + 64, 8 * bits + 256, 24 * bits + 512):
            with precision(working):
                # A formula such as (exp(x) - 1) / x has no value at 0, though the metric has one.
                nudge = (
                    arb(2) ** (-bits - 32) * arb(2).sqrt() ** (np.arange(size) + 1).astype(object)
                    if working > 4 * bits
                    else 0
                )
                points = centres(entrywise(ball, self.origin) + centres(x[open_rows]) + nudge)
                found = self._evaluate(formulas, points)
                is_inside = ~(found[:, : len(self.positive)] <= 0).any(axis=1)
                diagonal = found[:, len(self.positive) :: size + 1][:, :size]
                is_accurate = np.array(
                    [all(value.rel_accuracy_bits() >= bits for value in row) for row in diagonal], bool
                )
                is_accurate &= np.array([_is_accurate(row, bits - 8) for row in found], bool)
            table[open_rows[is_inside & is_accurate]] = found[is_inside & is_accurate]
            if not len(open_rows := open_rows[is_inside & ~is_accurate]):
                break
        g, dg = np.split(table[:, len(self.positive) :], [size * size], axis=1)
        return g.reshape(count, size, size), dg.reshape(count, size, size, size)


class WrittenChart(FormulaChart):
    """A metric that a user wrote, which may have any shape. It is smooth where none of `kinks` is 0.

    Gauss rules of any two degrees agree on a wrong value if a kink lies between a panel's end and their nodes.
    """

    def __init__(
        self,
        derivatives: Sequence[np.ndarray],
        symbols: Sequence[sp.Symbol],
        origin: Coordinates,
        towards: Coordinates,
        kinks: Sequence[sp.Expr],
    ) -> None:
        super().__init__(derivatives, symbols, origin)
        self.towards, self.kinks = towards, kinks

    def has_kink(self, low: arb, high: arb) -> bool:
        panel = objects([ball(self.origin[0]) + low.union(high)])
        return any(self._value(kink, panel).contains(0) for kink in self.kinks)

    def follow(self, points: np.ndarray) -> None:
        for kink in self.kinks:
            with precision(256):
                start = entrywise(ball, self.origin)
                panels = start + points
                # A given end may lie on a kink, and its float beyond it.
                for end in (start, entrywise(ball, self.towards)):
                    gaps = abs(points - (end - start).astype(float)).max(axis=2)
                    panels[gaps <= 1e-12 * abs(points).max()] = end
                if any(self._meets(kink, *chord) for panel in panels for chord in itertools.pairwise(panel)):
                    raise PrecisionError(
                        f"this geodesic crosses {kink} = 0, where the metric is not smooth, so its digits "
                        "cannot be confirmed."
                    )

    def _meets(self, kink: sp.Expr, a: np.ndarray, b: np.ndarray) -> bool:
        """Whether `kink` is 0 between two points, but not at them, as far as halving the chord can tell."""
        if self._value(kink, a).contains(0) or self._value(kink, b).contains(0):
            return False
        pending = [(a, b, 0)]
        while pending:
            a, b, depth = pending.pop()
            if self._value(kink, objects(map(arb.union, a, b))).contains(0):
                if depth == _KINK_HALVINGS:
                    return True
                pending += [(a, (a + b) / 2, depth + 1), ((a + b) / 2, b, depth + 1)]
        return False

    def _value(self, formula: sp.Expr, point: np.ndarray) -> arb:
        return self._evaluate((formula,), point[None])[0, 0]

    def hides(self, low: arb, high: arb, speeds: np.ndarray) -> bool:
        """A ball around the metric on the whole panel is then far wider than the samples are apart."""
        panel, samples = objects([ball(self.origin[0]) + low.union(high)]), centres(speeds * speeds)
        spread = self._value(self.derivatives[0][0, 0], panel).rad()
        seen = 100 * (samples.max() - samples.min()) + samples.max() * arb(2) ** (48 - working_bits())
        return not spread <= seen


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
            return centres(product(super().inward(vector), array_inverse(self._axes[0])))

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
        exponents, scores, rest = np.split(product(centres(np.vstack([x, v, a])), features), 3)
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
        return product(p * (rest - (p * rest).sum(axis=1, keepdims=True)), features.T)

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
        if self.lower_bound(end) > 0.5:
            yield np.array([*corners, end])

    def hides(self, low: arb, high: arb, speeds: np.ndarray) -> bool:
        """The ends are then farther apart in the whole simplex than the greatest speed would take them."""
        least = self._chord(np.array([[float(low)], [float(high)]]))
        return bool(least - 1e-9 > max(centres(speeds)) * abs(high - low) * 1.01)

    def lower_bound(self, end: np.ndarray) -> float:
        return self._chord(np.array([0 * end, end])) - 1e-12

    def _chord(self, ends: np.ndarray) -> float:
        first, last = self._roots(ends)
        return float(4 * np.arcsin(np.linalg.norm(first - last) / 2))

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
            p = np.exp(product(np.array([a, (a + b) / 2, b]), features) + heights)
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
            return axes.astype(float), product(features, mixture).astype(float)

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
            heights = heights + product(entrywise(ball, self.origin), centred)
            return centres(product(matrix, centred)), centres(heights - max(centres(heights)))

    @cached
    def _floats(self) -> tuple[np.ndarray, ...]:
        return tuple(part.astype(float) for part in self._balls(64))


@lru_cache(maxsize=64)
def _program(formulas: tuple[sp.Expr, ...], symbols: Coordinates, bits: int) -> Program:
    """Kinks are found apart, and never sampled. Central differences err by far less than the balls' own radius."""

    def difference(formula: sp.Expr, *counts: sp.Tuple) -> sp.Expr:
        step = sp.Rational(1, 2 ** (bits // 4))
        for x in (x for x, count in counts for _ in range(count)):
            formula = (formula.xreplace({x: x + step}) - formula.xreplace({x: x - step})) / (2 * step)
        return formula

    written = (
        sp.Tuple(*formulas).replace(sp.DiracDelta, lambda *_: sp.S.Zero).replace(sp.Derivative, difference)
    )
    return Program(written, symbols, analytic=False)


def _is_accurate(row: np.ndarray, bits: int) -> bool:
    return all(map(arb.is_finite, row)) and bool(
        max(map(arb.rad, row)) <= max(map(arb.abs_lower, row)) * arb(2) ** -bits
    )


def _covariance(features: np.ndarray, weights: np.ndarray) -> np.ndarray:
    centred = centres(features - product(features, weights)[:, None])
    return centres(product(centred * weights, centred.T))


def _softmax(exponents: np.ndarray) -> np.ndarray:
    weights = np.exp(exponents - exponents.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)
