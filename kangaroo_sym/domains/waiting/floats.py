"""An implicit function on arrays of floats, to 12 digits.

All points are solved at once. Those whose estimated error is too large are solved again in long doubles, then on finer
rules, and last one by one, with proved digits.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Generic, NamedTuple, Protocol

import numpy as np
import sympy as sp
from flint import arb

from kangaroo_sym.domains.principles import ENTROPY, Principle, Q
from kangaroo_sym.domains.protocol import Row, V
from kangaroo_sym.domains.waiting.subjects import (
    Activity,
    Covariance,
    MeanOf,
    Multiplier,
    Objective,
    Shannon,
    Subject,
)
from kangaroo_sym.exact.linear.scalars import expression, objects, scalar_ball
from kangaroo_sym.exact.numbers.programs import Program
from kangaroo_sym.numeric.batches import Batch, Estimate, Minimum, minimise_all, taken
from kangaroo_sym.numeric.precision import precision

TOLERANCE = 5e-13
BITS = 192  # of the balls from which a grid is rounded
_INEQUALITIES = 6  # past which the sets of active ones are too many to try
_ENTRIES = 200_000  # in one array

Points = dict[sp.Symbol, np.ndarray]


class Grid(NamedTuple):
    """Nodes that stand for a space. `values` has the logarithms of their weights, and then the features.

    `doubt` is None for cells. For a rule it is the share of each node by which a coarser one differs.
    """

    values: Callable[[Points], list[np.ndarray]]
    size: int
    doubt: np.ndarray | None = None


class Gridded(Protocol[V]):
    principle: Principle

    @property
    def free(self) -> Sequence[Row[V]]: ...

    def grids(self, subject: Subject) -> Iterator[Grid]: ...

    def is_ruled_out(self, points: Points) -> np.ndarray: ...


def tabulated(formulas: Sequence[sp.Expr], points: Points) -> np.ndarray:
    """A row of long doubles for each formula. It has one entry if no formula holds a parameter."""
    symbols = [symbol for symbol in points if any(formula.has(symbol) for formula in formulas)]
    if symbols and all(formula.is_Symbol for formula in formulas):
        return np.array([points[formula] for formula in formulas], dtype=np.longdouble)
    with precision(BITS):
        if not symbols:
            return rounded(objects(map(scalar_ball, formulas)))[:, None]
        columns = (list(map(arb, points[symbol].tolist())) for symbol in symbols)
        return rounded(np.array(Program(formulas, symbols, analytic=False)(*columns)))


def rounded(balls: np.ndarray) -> np.ndarray:
    high = balls.astype(float)
    return high.astype(np.longdouble) + np.nan_to_num((balls - high).astype(float), posinf=0, neginf=0)


def estimated(
    source: Gridded[V], subject: Subject, points: Points, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The values, which are NaN where the statements cannot hold, and which of them are still to be found."""
    values = np.full(count, np.nan)
    with np.errstate(all="ignore"):
        is_open = np.isfinite(list(points.values())).all(axis=0) & ~source.is_ruled_out(points)
        is_modest = sum(bool(row.sense) for row in source.free) <= _INEQUALITIES
        for grid in source.grids(subject) if is_modest else ():
            pending = np.flatnonzero(is_open)
            for chosen in (
                np.array_split(pending, 1 + len(pending) * grid.size // _ENTRIES) if len(pending) else ()
            ):
                own = {symbol: point[chosen] for symbol, point in points.items()}
                values[chosen], is_open[chosen] = _OnGrid(source, subject, grid, own, len(chosen)).solve()
            if not is_open.any():
                break
    return values, is_open


class _OnGrid(Generic[V]):
    def __init__(self, source: Gridded[V], subject: Subject, grid: Grid, points: Points, count: int) -> None:
        self.rows, self.principle, self.subject, self.grid = source.free, source.principle, subject, grid
        self.log_weights, *self.features = grid.values(points)
        self.targets = [tabulated([expression(row.target)], points) for row in self.rows]
        self.values, self.is_open = np.full(count, np.nan), np.ones(count, dtype=bool)

    def solve(self) -> tuple[np.ndarray, np.ndarray]:
        choices = [(False, True) if row.sense else (True,) for row in self.rows]
        for choice in sorted(itertools.product(*choices), key=sum):
            active, pending = np.flatnonzero(choice).tolist(), np.flatnonzero(self.is_open)
            if len({self.rows[j].origin for j in active}) == len(active) and len(pending):
                y, is_close = self._try(active, pending, None, np.float64)
                if is_close.any():
                    self._try(active, pending[is_close], y[:, is_close], np.longdouble)
        return self.values, self.is_open

    def _try(
        self, active: list[int], chosen: np.ndarray, start: np.ndarray | None, kind: type[np.floating]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Settles what it can with these rows as equations. The multipliers, and where more bits may be enough."""
        features, targets = (
            [taken(a, chosen).astype(kind) for a in own] for own in (self.features, self.targets)
        )
        gaps, sizes = np.empty((2, len(active), self.grid.size, len(chosen)), kind)
        for k, j in enumerate(active):
            gaps[k], sizes[k] = features[j] - targets[j], np.abs(features[j]) + np.abs(targets[j])
        response = None if self.principle is ENTROPY else partial(_response, self.principle)
        batch = Batch(taken(self.log_weights, chosen).astype(kind), gaps, response)
        y = minimise_all(batch, self._start(batch) if start is None else start.astype(kind))
        doubt = np.zeros((1, 1)) if self.grid.doubt is None else self.grid.doubt[:, None]
        found = Minimum(batch, y, sizes, doubt)
        multipliers = {j: Estimate(*pair) for j, *pair in zip(active, *found.multipliers)}
        is_right, is_wrong = np.ones(len(chosen), dtype=bool), np.zeros(len(chosen), dtype=bool)
        is_refuted = found.is_refuted & (self.grid.doubt is None)
        for j, row in ((j, row) for j, row in enumerate(self.rows) if row.sense):
            margin, error = multipliers[j] if j in active else found.mean(features[j] - targets[j])
            is_right &= row.sense * margin > error
            is_wrong |= row.sense * margin < -error
            is_refuted &= (row.sense * margin >= 0) | (j not in active)
        value, error = self._read(found, multipliers, features, targets)
        is_right &= found.is_settled & (error <= TOLERANCE * np.abs(value))
        is_touched = any(self.rows[j].strict for j in active)
        self.values[chosen[is_right]] = np.nan if is_touched else value[is_right]
        self.is_open[chosen[is_right | is_refuted]] = False
        return y, found.is_settled & ~(is_right | is_wrong | is_refuted)

    def _start(self, batch: Batch) -> np.ndarray:
        """On a rule Z may be infinite at 0, so the start is the best point on one of the multipliers' axes."""
        rows, _, count = batch.gaps.shape
        if batch.response is not None:
            start = np.zeros((rows + 1, count))
            total = np.exp(batch.log_weights).sum(axis=0)
            start[0] = sp.lambdify(Q, self.principle.derivative, "numpy")(1 / total)
            return start
        if self.grid.doubt is None or not rows:
            return np.zeros((rows, count))
        lengths = 1.4 ** np.arange(-80, 80)
        tried = np.kron(np.eye(rows), np.concatenate([lengths, -lengths])).T
        first = batch.gaps[:, :, 0]
        totals = np.logaddexp.reduce(tried @ first + batch.log_weights[:, 0], axis=1)
        nearest = np.abs(first).sum(axis=0).argmin()
        duals = totals + (batch.gaps[:, nearest].T - first[:, nearest]) @ tried.T
        return tried[duals.argmin(axis=1)].T

    def _read(
        self,
        found: Minimum,
        multipliers: dict[int, Estimate],
        features: list[np.ndarray],
        targets: list[np.ndarray],
    ) -> Estimate:
        zero = np.zeros(found.y.shape[1])
        match self.subject:
            case Multiplier(origin):
                return next(
                    (y for j, y in multipliers.items() if self.rows[j].origin == origin), Estimate(zero, zero)
                )
            case MeanOf():
                return found.mean(features[-1])
            case Covariance():
                first, second = (feature - found.mean(feature).value for feature in features[-2:])
                blur = np.finfo(first.dtype).eps * (
                    np.abs(features[-2] * second) + np.abs(features[-1] * first)
                )
                value, error = found.mean(first * second)
                return Estimate(value, error + found.mean(blur).value)
            case Shannon():
                masses = found.state.masses
                value, error = found.mean(np.where(masses > 0, -np.log(masses), 0))
                return Estimate(value, error + 4 * np.finfo(masses.dtype).eps)
            case Activity(position):
                return Estimate(zero + (position in multipliers), zero)
            case Objective():
                return found.objective
        log, error = found.objective
        for j, y in multipliers.items():
            log, error = log + y.value * targets[j][0], error + y.error * np.abs(targets[j][0])
        return Estimate(np.exp(log), np.exp(log) * error)


def _response(principle: Principle, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    cells = principle.cells(flat := scores.ravel())
    return cells.reshape(scores.shape), principle.slopes(flat, cells).reshape(scores.shape)
