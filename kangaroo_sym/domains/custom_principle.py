"""A user's own principle: the sum of a strictly concave or strictly convex function of one cell."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, fmpq

from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.domains.line.growth.charts import is_regular
from kangaroo_sym.domains.line.supports.pieces import Piece
from kangaroo_sym.domains.principles import ENTROPY, Power, Principle, Q
from kangaroo_sym.errors import InputError, PrecisionError, UnsupportedError
from kangaroo_sym.exact.linear.scalars import entrywise, expression, objects, scalar_ball
from kangaroo_sym.exact.numbers.balls import ball, working_bits
from kangaroo_sym.exact.numbers.digits import sign
from kangaroo_sym.exact.numbers.reading import read_number
from kangaroo_sym.numeric.precision import precision
from kangaroo_sym.probability.cells import total
from kangaroo_sym.probability.distribution import Distribution
from kangaroo_sym.probability.prior import weights_of


def custom_principle(principle: sp.Lambda, prior: Distribution | None) -> Principle:
    term = read_number(principle.expr).subs(principle.variables[0], Q)
    if others := term.free_symbols - {Q}:
        raise InputError(f"the principle has a parameter, {others.pop()}. Give it a value.")
    top = _greatest_density(prior)
    if not is_regular(Piece(Q, sp.S.Zero, top), (sp.S.Zero, term)):
        raise UnsupportedError(
            f"the principle must be real and smooth for cells between 0 and {top}. "
            f"It could not be proved that {term} is: it may have a kink, a pole or no real value there."
        )
    bend = sp.powsimp(sp.factor(sp.expand(term.diff(Q, 2))))
    if bend == 0:
        raise InputError(
            f"{term} is linear: neither strictly concave nor strictly convex. See bounds() for its range."
        )
    coefficient, power = bend.as_coeff_exponent(Q)
    if coefficient.is_number and power.is_Rational:  # Tsallis, Cressie-Read and the four named ones
        is_concave = sign(coefficient) < 0
        return ENTROPY if power == -1 else Power(fmpq(power.p + power.q, power.q), term, is_concave)
    if top is sp.oo:
        raise UnsupportedError("with a symbolic prior, only sums of powers and the entropy are supported.")
    return Custom(term, top)


def _greatest_density(prior: Distribution | None) -> sp.Expr:
    """A bound on `Q / w`, where the weights `w` of a prior sum to 1."""
    if prior is None or prior.free_symbols:
        return sp.S.One if prior is None else sp.oo
    cells = weights_of(prior).cells
    with precision(256):
        least = min(cells[cells != 0], key=lambda cell: scalar_ball(cell).mid())
    return expression(total(cells)) / expression(least)


class Custom(Principle, Lazy):
    """`f'` is inverted numerically, and each ball is proved by evaluating `f'` at its ends.

    No `Q / w` exceeds `top`. Beyond it the inverse goes on as a line, so that Newton's method has room.
    """

    is_scale_free = False

    def __init__(self, term: sp.Expr, top: sp.Expr) -> None:
        self.term, self.top = term, top
        self.is_maximised = _curvature(term, top) < 0
        slope = term.diff(Q) * (-1 if self.is_maximised else 1)
        edge, self.ceiling = _limit(slope, 0, "+"), _limit(slope, top, "-")
        self.is_clipped = bool(edge.is_finite)
        self.derivative = slope - edge if self.is_clipped else slope
        self.ceiling = self.ceiling - edge if self.is_clipped else self.ceiling
        self.second = slope.diff(Q)

    @cached
    def _in_floats(self) -> tuple[Callable[..., Any], ...]:
        return tuple(sp.lambdify(Q, formula, "numpy") for formula in (self.derivative, self.second))

    def _float_cells(self, scores: np.ndarray) -> np.ndarray:
        """Bisection on the logarithm of the cell."""
        low, high = np.full(len(scores), -700.0), np.full(len(scores), np.log(float(self.top)))
        for _ in range(62):
            middle = (low + high) / 2
            is_above = self._in_floats[0](np.exp(middle)) > scores
            low, high = np.where(is_above, low, middle), np.where(is_above, middle, high)
        cells = np.exp(low) + np.maximum(scores - float(self.ceiling), 0)
        return np.where(scores > 0, cells, 0) if self.is_clipped else cells

    def cells(self, scores: np.ndarray) -> np.ndarray:
        if scores.dtype != object:
            return self._float_cells(scores)
        guesses = np.maximum(self._float_cells(scores.astype(float)), 1e-6 if self.is_clipped else 1e-300)
        return objects(self._enclosed(score, arb(guess)) for score, guess in zip(scores, guesses))

    def _enclosed(self, score: arb, x: arb) -> arb:
        top = ball(self.top)
        if self.ceiling.is_finite and score > ball(self.ceiling):
            return top + score - ball(self.ceiling)
        if self.is_clipped and not score > 0:
            return arb(0) if score <= 0 else self._enclosed(score.upper(), x).union(0)
        for _ in range(100):  # Newton's method on log x
            known = {Q: x}
            value = ball(self.derivative, known)
            # Near 0 a clipped derivative is close to a power, so there its logarithm is close to a line.
            miss = value * (value / score).log() if self.is_clipped else value - score
            step = (miss / (x * ball(self.second, known))).min(arb(50)).max(arb(-50))
            if not step.is_finite():
                break
            if step.contains(0) or abs(step) < arb(2) ** (8 - working_bits()):
                width = (4 * step.abs_upper() + arb(2) ** (10 - working_bits())) * x
                low, high = (x - width).lower(), (x + width).upper()
                if 0 < low < high < top and ball(self.derivative, {Q: low}) < score < ball(
                    self.derivative, {Q: high}
                ):
                    return low.union(high)
                break
            x = (x * (-step.mid()).exp()).min((x + top) / 2).mid()
        return arb.nan()

    def slopes(self, scores: np.ndarray, cells: np.ndarray) -> np.ndarray:
        if scores.dtype != object:
            inside = np.where(cells > 0, 1 / self._in_floats[1](cells), 0)
            return np.where(scores > float(self.ceiling), 1, inside)
        top = ball(self.top)
        return entrywise(
            lambda x: arb(1) if x > top else 1 / ball(self.second, {Q: x}) if x > 0 else x * 0, cells
        )


def _limit(formula: sp.Expr, point: Any, side: str) -> sp.Expr:
    value = sp.limit(formula, Q, point, side)
    if not value.is_number or not value.is_extended_real or isinstance(value, sp.AccumBounds):
        raise UnsupportedError(f"the slope of the principle at Q = {point} could not be found.")
    return expression(value)


def _curvature(term: sp.Expr, top: sp.Expr) -> int:
    """The sign of the second derivative on (0, top), proved by algebra or by balls; or an error."""
    bend, where = term.diff(Q, 2), f"for cells between 0 and {top}"
    with precision(64):
        try:
            values = [
                ball(bend, {Q: ball(top * k / 64)}) + 0 * ball(term, {Q: ball(top * k / 64)})
                for k in range(1, 64)
            ]
        except PrecisionError as error:
            raise UnsupportedError(f"the principle {term} is not supported: {error}") from None
    if not all(value.is_finite() for value in values):
        raise InputError(f"{term} is not real and smooth {where}.")
    if any(value > 0 for value in values) and any(value < 0 for value in values):
        raise InputError(f"{term} is neither concave nor convex {where}: its second derivative changes sign.")
    direction = 1 if any(value > 0 for value in values) else -1
    # An analytic function that is never negative, and is not 0 throughout, vanishes at isolated points only.
    is_bent = any(value * direction > 0 for value in values)
    piece = Piece(Q, sp.S.Zero, top)
    if is_bent and (
        -direction not in piece.signs_of(bend) or is_regular(piece, (sp.S.Zero, sp.log(bend * direction)))
    ):
        return direction
    raise UnsupportedError(
        f"{term} could not be proved strictly {'convex' if direction > 0 else 'concave'} {where}."
    )
