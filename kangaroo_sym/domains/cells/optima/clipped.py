"""Principles with a finite slope at 0, such as least squares, whose optimum may set further cells to 0.

The dual proposes which cells stay positive. The problem is solved on those alone, and the optimality conditions
of the others, that their scores are not positive, are then proved.
"""

from __future__ import annotations

import numpy as np
import sympy as sp
from flint import arb, fmpq

from kangaroo_sym.domains.cells.face import find_face
from kangaroo_sym.domains.cells.optima.dual import Dual
from kangaroo_sym.domains.cells.optima.optimum import Optimum
from kangaroo_sym.domains.cells.system import Span
from kangaroo_sym.domains.principles import Power, Principle
from kangaroo_sym.domains.protocol import Contradiction
from kangaroo_sym.errors import PrecisionError
from kangaroo_sym.exact.linear.scalars import (
    cleared,
    entrywise,
    exactly,
    expression,
    is_modest,
    objects,
    scalar_ball,
)
from kangaroo_sym.exact.linear.systems import solve
from kangaroo_sym.exact.numbers.digits import sign
from kangaroo_sym.numeric.precision import precision
from kangaroo_sym.probability.finite_laws import FiniteLaw, Table


class ClippedOptimum:
    """The same face to the world as an `Optimum`."""

    def __init__(self, law: FiniteLaw, multipliers: dict[int, sp.Expr]) -> None:
        self.law, self.multipliers = law, multipliers

    def sign(self, row: int) -> int:
        return sign(self.multipliers.get(row, sp.S.Zero))


def clipped_optimum(span: Span, principle: Principle) -> ClippedOptimum | Optimum:
    dual, design = Dual.of(span, principle), span.design
    is_linear = isinstance(principle, Power) and principle.exponent == 1
    is_linear = is_linear and design.is_modest and (dual.weights is None or is_modest(dual.weights))
    for y, bits in dual.proposals():
        with precision(bits + 16):
            scores = design.in_floats.forward(y.astype(float)) if bits == 53 else design.in_balls().forward(y)
            noise = scores.max() * (1e-9 if bits == 53 else arb(2) ** (-bits // 3))
            # Least squares keeps a cell whose score may be exactly 0, and finds that cell to be exactly 0.
            kept = scores > (-noise if is_linear else noise)
        guess = entrywise(lambda value: value.mid().fmpq(), y)
        found = _linear(span, dual, kept, guess) if is_linear else _nonlinear(span, principle, kept, guess)
        if found is not None:
            return found
    raise AssertionError("the proposals end in an error")


def _linear(span: Span, dual: Dual, kept: np.ndarray, guess: np.ndarray) -> ClippedOptimum | None:
    """Least squares on the kept cells is a linear system. Multipliers that it leaves open stay as guessed."""
    design = span.design
    inner = span if kept.all() else Span(span.system, span.independent, design.padded(kept, False))
    if inner is not span and inner.gaps():
        return None
    weights = kept.astype(np.int64) if dual.weights is None else np.where(kept, dual.weights, 0)
    is_integral = design.is_integral and dual.weights is None
    gram = design.gram(weights) if is_integral else design.exact.gram(exactly(weights))
    free = np.isin(span.independent, inner.independent)
    y = guess.copy()
    y[free] = solve(
        gram[np.ix_(free, free)], span.targets[free] - exactly(gram[np.ix_(free, ~free)]) @ y[~free]
    )
    whole, denominator = cleared(y)
    scores = design.exact.forward(whole)
    if (scores[kept] < 0).any() or (scores[~kept] > 0).any():
        return None
    cells = design.padded(scores * exactly(weights) * (fmpq(1) / denominator), fmpq(0))
    return ClippedOptimum(
        Table(cells.reshape(span.system.shape)), dict(zip(span.independent, map(expression, y)))
    )


def _nonlinear(
    span: Span, principle: Principle, kept: np.ndarray, guess: np.ndarray
) -> ClippedOptimum | None:
    system, design = span.system, span.design
    support = design.padded(kept, False)
    try:
        face = find_face(
            system.with_rows([system.rows[j].tightened() for j in span.independent[1:]], support)
        )
    except Contradiction:
        return None
    if face.directions:
        return None
    optimum = Optimum(face.span, principle)
    y = objects(optimum.multipliers.get(k, sp.S.Zero) for k in range(design.size))
    for k, null in face.span.nulls.items():
        for i, coefficient in null.items():
            y[i] += expression(guess[k] * coefficient)
    if optimum.law.is_implicit and not all(cell > 0 for cell in optimum.law.balls(64).ravel()[support]):
        return None
    dropped = np.flatnonzero(~kept)
    with precision(128):
        scores = design.in_balls().forward(entrywise(scalar_ball, y))[dropped]
    for cell, score in zip(dropped, scores):
        if score > 0:
            return None
        if not score <= 0:
            column = entrywise(expression, exactly(design.block(np.array([cell]))[:, 0]))
            try:
                if sign(y @ column) > 0:
                    return None
            except PrecisionError:
                raise PrecisionError(
                    f"cell {design.cells[cell] + 1} could not be proved to be 0, or not to be."
                ) from None
    return ClippedOptimum(optimum.law, dict(zip(span.independent, y)))
