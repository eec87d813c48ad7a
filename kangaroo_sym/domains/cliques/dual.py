"""The multipliers on a junction tree: guessed in floats, and proved by strong convexity.

If multipliers move so that the scores of no two cells part by more than 1/4, no variance falls by half.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import cast

import numpy as np
from flint import arb, fmpq

from kangaroo_sym import limits
from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.domains.cliques.frame import Frame, Vector
from kangaroo_sym.domains.cliques.programs import Sparse
from kangaroo_sym.domains.protocol import Row
from kangaroo_sym.errors import PrecisionError
from kangaroo_sym.exact.linear.scalars import entrywise, floats, objects, scalar_ball
from kangaroo_sym.numeric.convexity import Certificate, norm_bound
from kangaroo_sym.numeric.gram import ROUNDOFF, least_eigenvalue
from kangaroo_sym.numeric.junction import Factor, Tables, flat
from kangaroo_sym.numeric.newton import Local, minimise
from kangaroo_sym.numeric.precision import precision, quietly
from kangaroo_sym.numeric.refinable import Refinable
from kangaroo_sym.probability.splitting import Split
from kangaroo_sym.progress import progress

_ENTRIES = 30_000_000  # cells of the cliques times statements


class TreeDual(Lazy):
    """`log Z - y . targets` for the weights `prior`, which are 0 outside the frame's support."""

    def __init__(self, frame: Frame, prior: Tables, rows: Sequence[Row[Split]]) -> None:
        limits.check(len(rows), limits.COUPLED, "statements must be solved together")
        limits.check(frame.starts[-1] * len(rows), _ENTRIES, "cells of the cliques times statements")
        self.frame, self.tree, self.rows = frame, frame.tree, rows
        self.prior, self.targets = (
            np.where(flat(frame.support), flat(prior), objects([fmpq(0)])),
            objects(row.target for row in rows),
        )

    @cached
    def _matrix(self) -> Sparse:
        """A line for each row, and a column for each cell."""
        lines = []
        for row in self.rows:
            line = Vector()
            for scope, table in row.feature.tables:
                k = cast(int, self.tree.home(scope))
                for cell, value in enumerate(
                    np.broadcast_to(self.tree.lifted(scope, table, k), self.tree.shapes[k]).flat,
                    self.frame.starts[k],
                ):
                    line[cell] = line.get(cell, 0) + value
            lines.append(line)
        return Sparse(lines, self.frame.starts[-1])

    @cached
    def _features(self) -> list[list[Factor]]:
        return [[(scope, floats(table)) for scope, table in row.feature.tables] for row in self.rows]

    @cached
    def sizes(self) -> np.ndarray:
        """Above each feature's absolute value."""
        return np.array([sum(np.abs(table).max() for _, table in own) for own in self._features]) * (1 + 1e-9)

    def _steps(self, conditionals: Tables, marginals: Tables) -> np.ndarray:
        """The Hessian is their Gram matrix."""
        return self.tree.innovations(conditionals, self._features) * np.sqrt(flat(marginals))[:, None]

    def local(self, barrier: np.ndarray | None = None) -> Callable[[np.ndarray], Local | None]:
        """For Newton's method. A signed `barrier` keeps the multipliers of inequalities to their side."""
        matrix, targets = self._matrix, floats(self.targets)
        with precision(64):
            heights = np.array([float(scalar_ball(w).log()) if w else -np.inf for w in self.prior])

        def local(y: np.ndarray) -> Local | None:
            scores = self.frame.tables(heights + matrix.prices(y))
            conditionals = self.tree.conditionals([np.exp(table - table.max()) for table in scores])
            marginals, stiffness = self.tree.marginals(conditionals), np.zeros(len(y))
            gradient = (
                np.bincount(matrix.rows, matrix.floats * flat(marginals)[matrix.columns], len(y)) - targets
            )
            if barrier is not None:
                push = np.where(barrier == 0, 0, np.where(barrier * y > 0, np.abs(barrier) / y, np.nan))
                gradient, stiffness = gradient - push, np.where(barrier == 0, 0, push / y)

            def newton() -> tuple[np.ndarray, float] | None:
                steps = self._steps(conditionals, marginals)
                hessian = steps.T @ steps + np.diag(stiffness)
                scale = np.sqrt(hessian.diagonal())
                try:
                    step = -np.linalg.solve(hessian / scale / scale[:, None], gradient / scale) / scale
                except np.linalg.LinAlgError:
                    return None
                return step, np.abs(step / y)[stiffness > 0].max(initial=np.abs(step) @ self.sizes)

            return (gradient, newton) if np.isfinite(gradient).all() else None

        return local

    def weights(self, y: np.ndarray) -> Tables:
        """In balls, at the current precision."""
        matrix, scores = self._matrix, np.full(len(self.prior), arb(0))
        np.add.at(scores, matrix.columns, y[matrix.rows] * entrywise(scalar_ball, matrix.values))
        return self.frame.tables(np.exp(scores) * entrywise(scalar_ball, self.prior))

    def _at(self, y: np.ndarray) -> tuple[Tables, Tables, np.ndarray]:
        """The conditionals, the marginals and the gradient."""
        conditionals, matrix = self.tree.conditionals(self.weights(y)), self._matrix
        marginals, gradient = self.tree.marginals(conditionals), -entrywise(scalar_ball, self.targets)
        np.add.at(
            gradient, matrix.rows, flat(marginals)[matrix.columns] * entrywise(scalar_ball, matrix.values)
        )
        return conditionals, marginals, gradient

    @cached
    @quietly
    def certificate(self) -> Certificate | None:
        """It proves that some law with these means is positive on all of the support."""
        guess, is_settled = minimise(self.local(), np.zeros(len(self.rows)), 1e-7, 40)
        if not is_settled or not np.isfinite(guess).all():
            return None
        with precision(128):
            y = entrywise(arb, guess)
            conditionals, marginals, gradient = self._at(y)
            steps = self._steps(
                *([table.astype(float) for table in own] for own in (conditionals, marginals))
            )
            hessian = steps.T @ steps
            scale = np.sqrt(hessian.diagonal())
            # An innovation is a difference of averages, whose rounding errors add up along the tree and do not grow.
            roundings = sum(self.tree.sizes) + 4 * len(self.tree.sizes) + max(map(len, self._features))
            blur = (
                4
                * ROUNDOFF
                * roundings
                * math.sqrt(len(self.tree.sizes))
                * np.linalg.norm(self.sizes / scale)
            )
            if not (root := math.sqrt(least_eigenvalue(hessian, len(steps) + 8)) - blur) > 1e-6:
                return None
            inverse, scale, least = (
                np.linalg.inv(hessian / scale / scale[:, None]),
                entrywise(arb, scale),
                arb(root**2 * 0.99),
            )
            reach, radius = (
                2 * norm_bound(self.sizes / scale),
                (8 * norm_bound(gradient / scale) / least).upper() + arb(2) ** -200,
            )
            return Certificate(y, radius, scale, least, reach, inverse) if radius * reach < 0.25 else None

    @cached
    def _balls(self) -> Refinable[np.ndarray]:
        return Refinable(step=64)

    def multipliers(self, bits: int) -> np.ndarray:
        """Balls in which the score of each cell is known to so many bits."""
        return self._balls.at(bits, self._refined)

    @quietly
    def _refined(self, bits: int) -> np.ndarray:
        certificate, held = cast(Certificate, self.certificate), self._balls.held
        y = entrywise(arb.mid, held[1]) if held else certificate.centre
        with precision(bits + 128):
            magnify = certificate.reach.max(1 / certificate.scale.min())
            for _ in progress(range(bits), "Refining the multipliers"):
                gradient = self._at(y)[2]
                if (distance := certificate.distance(y, gradient)) * magnify < arb(2) ** -bits:
                    return y + entrywise(lambda radius: arb(0, radius.upper()), distance / certificate.scale)
                size = norm_bound(gradient / certificate.scale)
                step = cast(np.ndarray, certificate.inverse) @ (gradient / certificate.scale / size).astype(
                    float
                )
                y = entrywise(arb.mid, y - entrywise(arb, step) * size / certificate.scale)
        raise PrecisionError("the multipliers could not be refined to the digits asked for.")

    def multiplier(self, j: int, bits: int) -> arb:
        return self.multipliers(bits)[j]

    @quietly
    def tables(self, bits: int) -> Tables:
        y = self.multipliers(bits)
        with precision(bits + 32):
            return self.weights(y)
