"""Cuts in a series with a symbol at an end. A cut that may lie outside is taken to lie inside, as a condition."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sympy.core.relational import Relational

from kangaroo_sym.domains.line.supports.pieces import Piece
from kangaroo_sym.errors import UnsupportedError
from kangaroo_sym.exact.numbers.balls import sp
from kangaroo_sym.exact.parameters.conditions import Conditions
from kangaroo_sym.exact.parameters.signs import NONNEGATIVE, NONZERO, Condition


def turning_on(switch: sp.Basic) -> sp.Expr:
    """The formula whose sign decides a switch's branch."""
    first, *others = switch.args
    return first - others[0] if isinstance(switch, Relational | sp.Max | sp.Min) else first


def with_room_for_cuts(piece: Piece, formulas: Sequence[sp.Expr]) -> Piece:
    """Cuts are also taken to be in the order that they have in a long range."""
    switches = sp.Tuple(*formulas).atoms(Relational, sp.Abs, sp.sign, sp.Heaviside, sp.Max, sp.Min)
    linear = (s for s in switches if s.has(piece.x) and not turning_on(s).diff(piece.x).has(piece.x))
    starts = list(sp.ordered({start for switch in linear for start, _ in _runs(switch, piece)[1:]}))
    known, large = piece.known, dict.fromkeys(piece.parameters, sp.Integer(10**9))
    for start in starts:
        if _held(start, replace(piece, known=known)) is None:
            known &= (Condition(room, NONNEGATIVE) for room in _rooms(start, piece))
    for first, second in itertools.combinations(starts, 2):
        if known.signs(second - first) >= NONZERO and (gap := (second - first).xreplace(large)).is_number:
            known &= [Condition(sp.sign(gap) * (second - first), NONNEGATIVE)]
    return replace(piece, known=known)


def counted_signs(switch: sp.Basic, piece: Piece) -> list[tuple[Piece, int]]:
    """The pieces on which a switch stays put, each with a sign that gives its branch."""
    if len(sides := piece.signs_of(turning_on(switch))) == 1:
        return [(piece, min(sides))]
    runs = _runs(switch, piece)
    starts: list[Any] = [piece.low, *(_held(start, piece) for start, _ in runs[1:]), piece.high + 1]
    if None in starts:
        raise UnsupportedError(
            f"where {switch} changes on the support depends on parameters. Give them values."
        )
    parts = (replace(piece, low=low, high=sp.expand(stop - 1)) for low, stop in itertools.pairwise(starts))
    return [(part, side) for part, (_, side) in zip(parts, runs) if part.length not in (0, sp.nan)]


def _runs(switch: sp.Basic, piece: Piece) -> list[tuple[sp.Expr, int]]:
    """Where each branch begins, if the steps went on without end."""
    formula, x = turning_on(switch), piece.x
    if (slope := formula.diff(x)).has(x) or not (rising := piece.known.sign(slope)):
        raise UnsupportedError(
            f"the sign of {formula} on the support depends on parameters. Give them values."
        )
    origin = piece.high if piece.low.is_infinite else piece.low
    steps = sp.expand(-formula.xreplace({x: origin}) / slope)
    is_whole = _is_whole(steps, piece.known)
    at, past = (origin + (steps if is_whole else f(steps)) for f in (sp.ceiling, sp.floor))
    runs = [(-sp.oo, -rising), (sp.expand(at), 0), (sp.expand(past + 1), rising)]
    if not isinstance(switch, Relational):
        return runs if isinstance(switch, sp.sign | sp.Heaviside) else [runs[0], (runs[1][0], rising)]
    return [next(group) for _, group in itertools.groupby(runs, lambda run: switch.func(run[1], 0))]


def _is_whole(value: sp.Expr, known: Conditions) -> bool:
    """Each formula that is known to be whole is made a symbol."""
    wholes = [other.args[0] for other in known.others if isinstance(other, sp.Contains)]
    for whole in wholes:
        if x := next(
            (x for x in sp.ordered(whole.free_symbols & value.free_symbols) if whole.diff(x).is_Rational),
            None,
        ):
            value = sp.expand(value.subs(x, x + (sp.Dummy(integer=True) - whole) / whole.diff(x)))
    return bool(value.is_integer)


def _rooms(start: sp.Expr, piece: Piece) -> list[sp.Expr]:
    return [start - piece.low, piece.high + 1 - start]


def _held(start: sp.Expr, piece: Piece) -> sp.Expr | None:
    """The start of a run, or the end of the piece that it is known to lie beyond."""
    above, below = (piece.known.signs(room) for room in _rooms(start, piece))
    if 1 not in above or 1 not in below:
        return piece.high + 1 if 1 in above else piece.low
    return None if -1 in above | below else start
