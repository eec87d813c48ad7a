"""Curves of tables that are known only point by point, and the speed of those that are formulas."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import sympy as sp
from flint import arb, fmpq

from kangaroo_sym.domains.line.supports.pieces import Piece
from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.linear.scalars import objects
from kangaroo_sym.exact.numbers.balls import EXTRA_BITS_IMPLICIT, ball
from kangaroo_sym.exact.numbers.identity import fingerprint
from kangaroo_sym.exact.numbers.reading import rational
from kangaroo_sym.geometry import sphere
from kangaroo_sym.geometry.arc_length import sampled_length
from kangaroo_sym.numeric.precision import doubling, precision
from kangaroo_sym.probability.finite_laws import FiniteLaw

U = sp.Symbol("u", real=True)


class Sample(FiniteLaw):
    """Cells that are formulas in U, as balls at one value of it."""

    def __init__(self, formulas: Sequence[sp.Expr], u: sp.Expr) -> None:
        self.formulas, self.u, self.identity = formulas, u, fingerprint(u)

    def balls(self, bits: int) -> np.ndarray:
        with precision(bits + self.identity.height):
            known = {U: ball(self.u)}
            cells = objects(ball(formula, known) for formula in self.formulas)
        for index, cell in enumerate(cells, 1):
            if cell < 0:
                raise InputError(
                    f"the curve leaves the distributions: cell {index} is negative on part of it."
                )
        return cells


def squared_speed(cells: Sequence[sp.Expr]) -> sp.Expr:
    """The mean square of the score. Taking it factor by factor spares the balls a cancellation."""

    @cache
    def score(factor: sp.Expr) -> sp.Expr:
        base, exponent = factor.as_base_exp()
        if exponent.has(U):
            return (exponent * sp.log(base)).diff(U)
        return exponent * base.diff(U) / base if base.has(U) else sp.S.Zero

    return sp.Add(*(cell * sp.Add(*map(score, sp.Mul.make_args(cell))) ** 2 for cell in cells))


def length_from_points(law_at: Callable[[sp.Expr], FiniteLaw], piece: Piece, bits: int) -> arb:
    """The speed is that along a very short chord."""

    def chord(u: fmpq, v: fmpq, scale: arb | int = 0) -> arb:
        first, last = (law_at(piece.low + (piece.high - piece.low) * rational(t)) for t in (u, v))
        return _distance(first, last, arb(scale), bits + 20)

    def at_least(u: fmpq, v: fmpq) -> arb:
        """A formula may be 0/0 at a single point."""
        return length if (length := chord(u, v)).is_finite() else arb(0)

    def speed(u: fmpq, scale: arb) -> arb:
        half = min(u, 1 - u) / 2 ** (bits + 40)
        return chord(u - half, u + half, 2 * half * scale) / (2 * half)

    return sampled_length(speed, at_least, bits)


def _distance(p: FiniteLaw, q: FiniteLaw, scale: arb, bits: int) -> arb:
    """The Fisher distance to `bits` of itself or of `scale`, whichever is larger."""
    if p is q or p.identity == q.identity:
        return arb(0)
    for working in doubling(2 * bits + 128, 6 * bits + EXTRA_BITS_IMPLICIT):
        distance = sphere.distance(p, q, working)
        with precision(working):
            if distance.rad() * 2**bits < distance.abs_lower() + scale:
                break
    return distance
