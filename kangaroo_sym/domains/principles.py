"""Variational principles. Each minimises `sum(w * f(Q / w))` for a convex `f`, with `w` the prior or 1.

At the optimum `f'(Q_i / w_i) = s_i`, where `s = y @ A` is a combination of the features. So all that a solver
needs of a principle is the inverse of `f'`, and its slope. Both work on arrays of floats or of balls.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import sympy as sp
from flint import arb, fmpq

from kangaroo_sym.domains.cells.design import Design
from kangaroo_sym.exact.linear.scalars import entrywise
from kangaroo_sym.exact.numbers.reading import rational

Q = sp.Symbol("Q", positive=True)


class Principle:
    """`term` is the function of one cell `Q` as people write it, and `derivative` that of its convex form."""

    term: sp.Expr
    derivative: sp.Expr
    is_maximised: bool
    is_clipped = False  # then f'(0) = 0, and a cell whose score is not positive is exactly 0
    is_scale_free = True  # or else the optimum moves with the scale of `w`, and a prior must sum to 1

    def scores(self, design: Design, y: np.ndarray) -> np.ndarray:
        """`y @ A`, in the form that `cells`, `slopes` and `shifted` take."""
        return design.forward(y)

    def shifted(self, scores: np.ndarray, by: arb) -> np.ndarray:
        return scores + by

    def cells(self, scores: np.ndarray) -> np.ndarray:
        """`Q / w`. It is NaN outside the domain."""
        raise NotImplementedError

    def slopes(self, scores: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """The derivative of `cells`. At a kink it is the smaller one."""
        raise NotImplementedError


class Entropy(Principle):
    """Scores are kept as their exponentials, which are the cells."""

    term, derivative, is_maximised = -Q * sp.log(Q), sp.log(Q), True

    def __reduce__(self) -> str:
        return "ENTROPY"

    def scores(self, design: Design, y: np.ndarray) -> np.ndarray:
        return design.exp_forward(y)

    def shifted(self, scores: np.ndarray, by: arb) -> np.ndarray:
        return scores * by.exp()

    def cells(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def slopes(self, scores: np.ndarray, cells: np.ndarray) -> np.ndarray:
        return cells


class Power(Principle):
    """`f'(Q)` is `Q ** exponent`, or minus that for a negative exponent. Scaling `f` changes no optimum."""

    def __init__(self, exponent: fmpq, term: sp.Expr, is_maximised: bool) -> None:
        self.exponent, self.term, self.is_maximised = exponent, term, is_maximised
        self.is_clipped = exponent > 0
        self.derivative = Q ** rational(exponent) * (1 if self.is_clipped else -1)

    def cells(self, scores: np.ndarray) -> np.ndarray:
        inverse = 1 / self.exponent
        if scores.dtype != object:
            if self.is_clipped:
                return np.maximum(scores, 0) ** float(inverse)
            return np.where(scores < 0, np.abs(scores) ** float(inverse), np.nan)
        power: Any = int(inverse.p) if inverse.q == 1 else arb(inverse)
        if not self.is_clipped:
            return entrywise(lambda s: (-s) ** power if s < 0 else arb.nan(), scores)
        return entrywise(
            lambda s: s**power if s > 0 else arb(0) if s <= 0 else (s.upper() ** power).union(0), scores
        )

    def slopes(self, scores: np.ndarray, cells: np.ndarray) -> np.ndarray:
        slopes = cells / scores / (self.exponent if scores.dtype == object else float(self.exponent))
        return np.where(scores > 0, slopes, cells * 0) if self.is_clipped else slopes


ENTROPY = Entropy()
NAMED: dict[str, Principle] = {
    "entropy": ENTROPY,
    "least_squares": Power(fmpq(1), Q**2, False),
    "logarithms": Power(fmpq(-1), sp.log(Q), True),
    "square_roots": Power(fmpq(-1, 2), sp.sqrt(Q), True),
}
