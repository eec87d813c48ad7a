"""Points at which to confirm a result: admissible values of its parameters, and places in a piece."""

from __future__ import annotations

import random
from collections.abc import Iterable, Mapping
from functools import lru_cache

import sympy as sp
from flint import arb

from kangaroo_sym.domains.line.supports.pieces import Piece
from kangaroo_sym.exact.numbers.balls import ball, truth, value_at
from kangaroo_sym.exact.numbers.reading import rational
from kangaroo_sym.exact.parameters.conditions import Conditions
from kangaroo_sym.exact.parameters.signs import NONZERO, NULL, ParameterValues
from kangaroo_sym.numeric.precision import precision

BITS = 128
_POINTS = 3
_TRIES = 30


def admissible(conditions: Conditions, symbols: Iterable[sp.Symbol]) -> list[ParameterValues]:
    """A few values of some parameters at which the conditions hold, of both signs where those allow that."""
    return _admissible(conditions, tuple(sp.ordered(set(symbols))))


@lru_cache(maxsize=256)
def _admissible(conditions: Conditions, symbols: tuple[sp.Symbol, ...]) -> list[ParameterValues]:
    if not symbols:
        return [{}]
    everything = list(
        sp.ordered(set(symbols).union(*(part.formula.free_symbols for part in conditions.parts)))
    )
    chance, found, seen = random.Random(0), list[ParameterValues](), set[tuple[bool, ...]]()
    with precision(BITS):
        for attempt in range(_TRIES):
            point: ParameterValues = {}
            for symbol in everything:
                side = (1, -1)[attempt] if attempt < 2 else chance.choice((1, -1))
                point[symbol] = _value(symbol, side, conditions, point, chance)
            pattern = tuple(bool(point[symbol].is_positive) for symbol in symbols)
            if pattern not in seen and _holds(conditions, point):
                seen.add(pattern)
                found.append(point)
            if len(found) == _POINTS or (found and attempt >= 2 * len(symbols) - 1):
                break
    return found


def _value(
    symbol: sp.Symbol, side: int, conditions: Conditions, point: ParameterValues, chance: random.Random
) -> sp.Expr:
    """A value between the bounds that linear conditions set, given the earlier values."""
    value = _between_bounds(symbol, side, conditions, point, chance)
    is_whole = symbol.is_integer or any(
        isinstance(c, sp.Contains) and c.has(symbol) for c in conditions.others
    )
    if not is_whole or not value.is_Rational:
        return value
    choices = (sp.ceiling(value) + sp.sign(value) * chance.randint(1, 3), sp.ceiling(value), sp.floor(value))
    settled = Conditions(
        tuple(part for part in conditions.parts if part.formula.free_symbols <= {symbol, *point})
    )
    return next((k for k in choices if _holds(settled, point | {symbol: k})), choices[0])


def _between_bounds(
    symbol: sp.Symbol, side: int, conditions: Conditions, point: ParameterValues, chance: random.Random
) -> sp.Expr:
    lows = [arb(0)] if symbol.is_nonnegative else []
    highs = [arb(0)] if symbol.is_nonpositive else []
    for formula, signs in conditions.parts:
        if signs != NONZERO and formula.free_symbols - point.keys() == {symbol}:
            at = [value_at(formula, balls(point) | {symbol: arb(k)}) for k in range(3)]
            if at[1] - at[0] != 0 and (at[0] + at[2]).overlaps(2 * at[1]) and at[2].is_finite():
                if signs == NULL:
                    return -(formula.xreplace({symbol: 0}) / formula.diff(symbol)).xreplace(point)
                (lows if at[1] > at[0] else highs).append((at[0] / (at[0] - at[1])).mid())
    step, share = sp.Rational(chance.randint(9, 37), 16), sp.Rational(chance.randint(3, 13), 16)
    low, high = (rational(f(ends).fmpq()) if ends else None for f, ends in ((max, lows), (min, highs)))
    if low is not None and low < 0 < side and (high is None or high > 0):
        low = sp.S.Zero
    if high is not None and side < 0 < high and (low is None or low < 0):
        high = sp.S.Zero
    if low is not None and high is not None:
        return low + (high - low) * share
    if low is not None:
        return low + step
    return side * step if high is None else high - step


def _holds(conditions: Conditions, point: ParameterValues) -> bool:
    known = balls(point)
    values = ((value_at(formula, known), signs) for formula, signs in conditions.parts)
    return all(
        value.is_finite() and value.contains(0)
        if signs == NULL
        else (value > 0) - (value < 0) in signs - NULL
        for value, signs in values
    ) and all(truth(other, known) for other in conditions.others)


def balls(point: Mapping[sp.Symbol, sp.Expr]) -> dict[sp.Expr, arb]:
    return {symbol: ball(value) for symbol, value in point.items()}


def places(piece: Piece, known: dict[sp.Expr, arb], count: int) -> list[arb]:
    """Up to `count` values of the trait in a piece: first those next to its ends, then others ever more finely."""
    low, high = (None if end.is_infinite else value_at(end, known) for end in (piece.low, piece.high))
    shares = [arb(2) ** -30, 1 - arb(2) ** -30, *(arb(k * 0.6180339887 % 1) for k in range(1, count - 1))]
    if low is not None and high is not None:
        found = [low + (high + int(piece.discrete) - low) * share for share in shares]
        if not high + int(piece.discrete) > low:
            return []
    else:
        steps = [4 * share / (1.02 - share) for share in shares]
        if low is not None:
            found = [low + step for step in steps]
        elif high is not None:
            found = [high + int(piece.discrete) - step for step in steps]
        else:
            found = [step * (-1) ** k for k, step in enumerate(steps)]
    if piece.discrete:
        offset = arb(0) if low is None else low - low.mid().floor()
        found = [(place - offset).mid().floor() + offset for place in found]
        return [k for k in found if (low is None or k >= low) and (high is None or k <= high)]
    middles = (place.mid() for place in found)  # rounding may put one on an end, or past it
    return [x for x in middles if (low is None or x > low) and (high is None or x < high)]
