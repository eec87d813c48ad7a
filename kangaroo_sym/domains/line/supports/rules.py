"""A rule for integrals that need no proof: double-exponential, or the first terms of a series."""

from __future__ import annotations

import math
from functools import lru_cache

import sympy as sp
from flint import arb

from kangaroo_sym.domains.line.supports.pieces import Piece
from kangaroo_sym.exact.numbers.balls import value_at, working_bits

_ZERO, _ONE = arb(0), arb(1)


def rule_on(
    piece: Piece,
    known: dict[sp.Expr, arb],
    steps: int,
    reach: float,
    terms: int,
    centre: arb = _ZERO,
    width: arb = _ONE,
) -> tuple[list[arb], list[arb]]:
    """Nodes and weights: `steps` in each unit of the rule's variable, out to `reach`, or about `terms` of a series.

    On an endless interval, `centre` and `width` say where the mass is. `known` has the parameters' values.
    """
    low, high = (None if end.is_infinite else value_at(end, known) for end in (piece.low, piece.high))
    if piece.discrete:
        start, stop = (
            None if end is None else int(end.mid().floor().unique_fmpz() or 0) for end in (low, high)
        )
        first = start if start is not None else -terms + min(stop or 0, 0)
        last = max(first, 0) + terms
        nodes = list(map(arb, range(first, (last if stop is None else min(stop, last)) + 1)[: 4 * terms]))
        offset = _ZERO if low is None else low - low.mid().floor()
        return [node + offset for node in nodes], [_ONE] * len(nodes)
    rule = _half_line_rule(steps, math.ceil(reach * steps), working_bits())
    if low is not None and high is not None:
        length = high - low
        return [low + length * y / (1 + y) for y, _ in rule], [length * w / (1 + y) ** 2 for y, w in rule]
    end, side = (low, 1) if high is None else (high, -1)
    if end is None:
        nodes = [centre + width * (y - 1 / y) / 2 for y, _ in rule]
        return nodes, [width * w * (1 + y**-2) / 2 for y, w in rule]
    scale = width if centre.is_zero() else abs(centre - end)
    return [end + side * scale * y for y, _ in rule], [scale * w for _, w in rule]


@lru_cache(maxsize=32)
def _half_line_rule(steps: int, count: int, bits: int) -> list[tuple[arb, arb]]:
    """The trapezoidal rule in `t`, for `y = exp(2 sinh(t))`. `bits` is the current precision."""
    places = [arb(k) / steps for k in range(-count, count + 1)]
    return [((y := (2 * t.sinh()).exp()), 2 * y * t.cosh() / steps) for t in places]
