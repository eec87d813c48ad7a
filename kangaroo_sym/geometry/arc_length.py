"""The integral of the Fisher speed along a curve that is parametrised from 0 to 1.

For a formula, Arb's adaptive Gauss-Legendre quadrature proves the digits. A curve that can only be sampled
goes to mpmath, and its digits count once two rules with different nodes agree.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import sympy as sp
from flint import acb, arb, fmpq

from kangaroo_sym.errors import InputError, PrecisionError
from kangaroo_sym.exact.linear.scalars import objects
from kangaroo_sym.exact.numbers.balls import EXTRA_BITS_IMPLICIT, ball
from kangaroo_sym.exact.numbers.identity import fingerprint
from kangaroo_sym.exact.numbers.programs import Program
from kangaroo_sym.geometry import sphere
from kangaroo_sym.numeric.precision import context, doubling, midpoint, precision
from kangaroo_sym.probability.laws import FiniteLaw
from kangaroo_sym.progress import progress

U = sp.Symbol("u", real=True)
_VANISHING_ORDER = 4  # the highest order of a cell's zero at an end that the proof handles
_USUAL_STEPS = 200  # a longer formula gets fewer evaluations, so that a proof that fails does so soon
_MISSED = 2**40  # times a polygon's length: the polygon has then missed the curve
CURVE_PANELS = 600  # into which a sampled curve may be cut


class Sample(FiniteLaw):
    """Cells that are formulas in U, as balls at one value of it."""

    def __init__(self, formulas: Sequence[sp.Expr], u: fmpq) -> None:
        self.formulas, self.u, self.identity = formulas, u, fingerprint(u)

    def balls(self, bits: int) -> np.ndarray:
        with precision(bits + self.u.height_bits()):
            known = {U: arb(self.u)}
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


def proved_length(square: sp.Expr, cells: Sequence[sp.Expr], bits: int) -> arb | None:
    """The length from the `square` of the speed, or None if that has no proof. `cells` must stay positive."""
    gap = fmpq(1, 4 ** (bits + 16))
    with precision(3 * bits + 64):
        try:
            program = Program([square, *cells], [U])
        except PrecisionError:
            return None

        def speed(u: acb, analytic: bool = False) -> acb:
            try:
                total, *values = (acb(column[0]) for column in program([u]))
            except (ValueError, ZeroDivisionError):
                return acb(arb.nan())
            is_inside = analytic or all(value.real > 0 for value in values)
            return total.sqrt(analytic=analytic) if is_inside else acb(arb.nan())

        # Where a cell is 0 at an end, so is a denominator. A sliver there is bounded and not integrated.
        ends, slivers = [arb(0), arb(1)], arb(0)
        for k, inner in enumerate([gap, 1 - gap]):
            if not speed(acb(ends[k])).is_finite():
                slivers += _sliver(cells, ends[k].union(inner))
                ends[k] = arb(inner)
        scale = sum((speed(acb(fmpq(k, 37))).abs_lower() for k in (3, 10, 19, 26, 35)), arb(0)) / 5
        if not slivers.is_finite() or not scale > 0:
            return None
        tolerance = arb(2) ** -(bits + 12)
        evaluations = bits * (200 + 3 * bits) * _USUAL_STEPS // max(len(program.steps), _USUAL_STEPS)
        try:
            length = acb.integral(
                speed,
                ends[0],
                ends[1],
                rel_tol=tolerance,
                abs_tol=scale * tolerance,
                eval_limit=evaluations + 4 * bits,
                depth_limit=4 * bits + 128,
                use_heap=True,  # the worst panel first: the samples for `scale` can miss a narrow peak
            ).real
        except SystemError as error:  # python-flint's wrapping of what `speed` raised, such as Ctrl-C
            cause: BaseException = error
            while isinstance(cause, SystemError) and cause.__cause__:
                cause = cause.__cause__
            raise cause from None
        length += arb(0).union(slivers)
    return length if length.is_finite() and length.rel_accuracy_bits() >= bits else None


def _sliver(cells: Sequence[sp.Expr], part: arb) -> arb:
    """A bound on the length over `part`: the sum of the total variations of `2 sqrt(cell)`.

    If the k-th derivative of a cell has no zero there, the cell has at most k monotone runs (Rolle).
    """
    total = arb(0) if cells else arb.pos_inf()
    for cell in cells:
        derivative, runs = cell, arb.pos_inf()
        for order in range(1, _VANISHING_ORDER + 1):
            derivative = derivative.diff(U)
            try:
                value, slope = (
                    acb(column[0]).real for column in Program([cell, derivative], [U])([acb(part)])
                )
            except (ValueError, ZeroDivisionError, PrecisionError):
                return arb.pos_inf()
            if not slope.contains(0):
                runs = arb(order)
                break
        total += 4 * runs * sphere.root(value).rad()
    return total


def sampled_length(law_at: Callable[[fmpq], FiniteLaw], bits: int) -> arb:
    """The length from points alone. The radius is an estimate."""
    ctx = context(bits + 14)
    stops = [law_at(fmpq(k, 37)) for k in (0, 3, 10, 19, 26, 35, 37)]
    with precision(bits + 32):
        chords = [_distance(p, q, arb(0), bits + 20) for p, q in itertools.pairwise(stops)]
        polygon = midpoint(sum(chords, arb(0)), ctx)
    scale = polygon or ctx.one  # mpmath's tolerance is absolute

    def speed(x: Any) -> Any:
        """In `x`, where `u = 3x^2 - 2x^3`, the speed is finite also where a cell falls to 0 at an end."""
        with precision(bits + 64):
            x = arb(x).fmpq()
            u = x * x * (3 - 2 * x)
            if not 0 < u < 1:
                return ctx.zero
            half = min(u, 1 - u) / 2 ** (bits + 40)
            factor = 3 * x * (1 - x) / half / arb(scale)
        chord = _distance(law_at(u - half), law_at(u + half), 1 / factor, bits + 20)
        with precision(bits + 64):
            return midpoint(chord * factor, ctx)

    total, pending, tolerance = ctx.zero, [(ctx.zero, ctx.one)], ctx.ldexp(1, -bits - 10)
    degree = min((bits // 3).bit_length(), 7)
    for _ in progress(range(CURVE_PANELS), "Length of the curve"):
        low, high = panel = pending.pop()
        part, error = ctx.quad(speed, panel, method="gauss-legendre", maxdegree=degree, error=True)
        if part > _MISSED:
            pending.append(panel)
            break
        if error <= tolerance and abs(part - ctx.quad(speed, panel, method="tanh-sinh")) <= tolerance:
            total += part
        else:
            pending += [(low, (low + high) / 2), ((low + high) / 2, high)]
        if not pending:
            break
    # No curve is shorter than a polygon in it. One that seems so jumps, as rounded floats do.
    if pending or (total + CURVE_PANELS * tolerance) * scale < polygon:
        raise PrecisionError(
            "the length of this curve could not be confirmed. The curve must be continuous and have exact "
            "cells, not floats. If it turns sharply or has a narrow peak anywhere, give those places as corners."
        )
    with precision(bits + 32):
        return arb(total * scale) + arb(0, arb(ctx.ldexp(total * scale, -bits)))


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
