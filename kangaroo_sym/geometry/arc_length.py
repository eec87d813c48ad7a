"""The one arc length: the integral of a speed.

For a formula the integrator proves the digits. A curve that can only be sampled goes to mpmath, and its digits count
once two rules with different nodes agree.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache, partial

import mpmath
import sympy as sp
from flint import arb, fmpq

from kangaroo_sym.domains.line.growth.charts import is_regular
from kangaroo_sym.domains.line.growth.ends import divergence
from kangaroo_sym.domains.line.integrals.proved import ProvedIntegral
from kangaroo_sym.domains.line.supports.pieces import Piece
from kangaroo_sym.domains.line.supports.system import weighted_pieces
from kangaroo_sym.domains.line.supports.terms import ONE, formula_of
from kangaroo_sym.errors import LimitError, PrecisionError, UnsupportedError
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber
from kangaroo_sym.exact.numbers.balls import ball
from kangaroo_sym.exact.numbers.identity import Identity, fingerprint
from kangaroo_sym.exact.numbers.programs import Variance
from kangaroo_sym.numeric.precision import bits_for, context, midpoint, precision
from kangaroo_sym.numeric.refinable import Refinable
from kangaroo_sym.numeric.tilting import Partition, length_between
from kangaroo_sym.progress import progress

LENGTH_DIGITS = 500
CURVE_PANELS = 600  # into which a sampled curve may be cut
_FIRST_BITS = 62  # enough for a float, so that most lengths take one quadrature
_MISSED = 2**40  # times a polygon's length: the polygon has then missed the curve

Stretch = tuple[Piece, sp.Expr]  # with the square of the speed on it
Length = Callable[[int], arb]  # to so many bits


def arc_length(name: Identity, proof: Length | None, estimate: Length | None) -> sp.Expr:
    """A length that is proved or, failing that, confirmed by `estimate`."""
    with suppress(*((PrecisionError, UnsupportedError) if estimate else ())):
        if proof:
            return _number(name, proof)
    assert estimate is not None
    return _number(fingerprint(name, rigorous=False), estimate)


def proved_length(stretches: Sequence[Stretch], bits: int) -> arb:
    parts = [part for stretch in stretches for part in _integrands(*stretch)]
    if any(end is sp.oo for part in parts for end in divergence(*part)):
        return arb.pos_inf()
    return ProvedIntegral(parts)(bits) if parts else arb(0)


def length_of_a_line(
    square: sp.Expr,
    x: sp.Symbol,
    low: sp.Expr,
    high: sp.Expr,
    far: Callable[[sp.Expr, int], sp.Expr] | None,
    bits: int,
) -> arb:
    """Of a metric in one coordinate. `far` gives a point that is less than `2**-bits` away from an infinite end."""
    a, b = (far(end, bits) if far and end.is_infinite else end for end in (low, high))
    length = proved_length([(Piece(x, a, b), square)], bits)
    with precision(bits + 32):
        return length if (a, b) == (low, high) else length + arb(0, arb(2) ** (1 - bits))


def length_by_tilting(partition: Partition, low: sp.Expr, high: sp.Expr, bits: int) -> arb:
    """Of a family of one multiplier."""
    with precision(4 * bits + 1024):
        return length_between(partition, ball(low), ball(high), bits)


@lru_cache(maxsize=64)
def _integrands(piece: Piece, square: sp.Expr) -> list[tuple[Piece, sp.Expr, sp.Expr]]:
    """Looking for zeros and kinks takes long, and most speeds have none."""
    log = sp.log(square, evaluate=False) / 2
    if square.has(Variance) or (square != 0 and is_regular(piece, (log,))):
        return [(piece, log, ONE)]
    parts = weighted_pieces(piece, sp.factor_terms(square), [])
    return [(part, formula_of(terms) / 2, ONE) for part, terms, _ in parts if isinstance(part, Piece)]


def _number(identity: Identity, length: Length) -> sp.Expr:
    compute = partial(_within_limit, Refinable[arb](), length)
    first = compute(0)  # so that a failure comes now, and not when the number is printed
    if first.is_exact():
        return sp.S.Zero if first.is_zero() else sp.oo
    return ImplicitNumber(identity, compute)


def _within_limit(best: Refinable[arb], length: Length, bits: int) -> arb:
    bits = max(bits - 12, _FIRST_BITS)  # callers add 16 bits for rounding errors, which do not arise here
    if bits > bits_for(LENGTH_DIGITS + 10):
        raise LimitError(f"a length is computed to at most {LENGTH_DIGITS} digits.")
    return best.at(bits, length)


def sampled_length(
    speed_at: Callable[[fmpq, arb], arb], chord: Callable[[fmpq, fmpq], arb], bits: int
) -> arb:
    """The length from 0 to 1, with an estimate as its radius. No stretch is shorter than its `chord`.

    `speed_at(u, scale)` has `bits` of itself or of `scale`, whichever is larger.
    """
    ctx, stops = context(bits + 14), [fmpq(k, 37) for k in (0, 3, 10, 19, 26, 35, 37)]
    with precision(bits + 32):
        polygon = midpoint(sum(itertools.starmap(chord, itertools.pairwise(stops)), arb(0)), ctx)
    scale = polygon or ctx.one  # mpmath's tolerance is absolute

    def place(x: mpmath.mpf) -> fmpq:
        """In `x`, the speed is finite also where a cell falls to 0 at an end."""
        with precision(bits + 64):
            exact = arb(x).fmpq()
        return exact * exact * (3 - 2 * exact)

    def speed(x: mpmath.mpf) -> mpmath.mpf:
        if not 0 < (u := place(x)) < 1:
            return ctx.zero
        with precision(bits + 64):
            factor = 6 * arb(x) * (1 - arb(x)) / arb(scale)
            value = speed_at(u, 1 / factor) * factor
            return midpoint(value, ctx) if value.is_finite() else ctx.inf

    total, pending, tolerance = ctx.zero, [(ctx.zero, ctx.one)], ctx.ldexp(1, -bits - 10)
    degree = min((bits // 3).bit_length(), 7)
    for _ in progress(range(CURVE_PANELS), "Length of the curve"):
        low, high = panel = pending.pop()
        part, error = ctx.quad(speed, panel, method="gauss-legendre", maxdegree=degree, error=True)
        if not part < _MISSED:
            pending.append(panel)
            break
        # A panel that seems shorter than its chord has a peak between the nodes, or jumps as rounded floats do.
        is_seen = error <= tolerance and (part + tolerance) * scale >= midpoint(
            chord(place(low), place(high)), ctx
        )
        if is_seen and abs(part - ctx.quad(speed, panel, method="tanh-sinh")) <= tolerance:
            total += part
        else:
            pending += [(low, (low + high) / 2), ((low + high) / 2, high)]
        if not pending:
            break
    if pending or (total + CURVE_PANELS * tolerance) * scale < polygon:
        raise PrecisionError(
            "the length of this curve could not be confirmed. The curve must be continuous and have exact "
            "cells, not floats. If it turns sharply or has a narrow peak anywhere, give those places as corners."
        )
    with precision(bits + 32):
        return arb(total * scale) + arb(0, arb(ctx.ldexp(total * scale, -bits)))
