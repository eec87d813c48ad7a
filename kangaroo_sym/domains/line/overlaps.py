"""The total of `p^α q^(1-α)` for densities and series, and the greatest `p / q`."""

from __future__ import annotations

import sympy as sp
from flint import arb, fmpq

from kangaroo_sym.domains.line.factors import Factor
from kangaroo_sym.domains.line.integrals.proved import ProvedIntegral
from kangaroo_sym.domains.line.supports.cutting import smooth_pieces
from kangaroo_sym.domains.line.supports.pieces import Piece
from kangaroo_sym.domains.line.supports.terms import ONE, formula_of, terms_of
from kangaroo_sym.domains.line.supports.zeros import zeros
from kangaroo_sym.errors import UnsupportedError
from kangaroo_sym.exact.forms.shortening import factored
from kangaroo_sym.exact.numbers.reading import rational

_UNKNOWN = "the greatest value of this density, or ratio, is not known. Give any parameters values."


def _shared(block: Factor, inside: sp.Expr, *logs: sp.Expr) -> list[tuple[Piece, list[sp.Expr]]]:
    """The smooth pieces on which the block's weight and `inside` are not 0, with some logarithms there."""
    if not isinstance(block.support, Piece):
        raise UnsupportedError("this measure is not supported for joined traits.")
    found = smooth_pieces(block.support, [block.indicator, inside, *logs])
    return [
        (piece, own)
        for piece, (mass, cover, *own) in found
        if isinstance(piece, Piece) and mass * cover != 0 and (piece.discrete or not piece.is_point)
    ]


def overlap_ball(
    block: Factor, inside: sp.Expr, logs: tuple[sp.Expr, sp.Expr], power: fmpq, bits: int
) -> arb:
    """For two weights of one trait, given by their logarithms."""
    a = rational(power)
    parts = [
        (piece, formula_of(terms_of(a * p + (1 - a) * q, piece)), ONE)
        for piece, (p, q) in _shared(block, inside, *logs)
    ]
    return ProvedIntegral(parts)(bits)


def greatest(block: Factor, log: sp.Expr) -> sp.Expr:
    """The supremum of a formula where the block's weight is not 0: at an end or at a turning point."""
    values = []
    for piece, (own,) in _shared(block, ONE, log):
        own = formula_of(terms_of(own, piece))
        values += [own.subs(piece.x, point) for point in _turning_points(own, piece)]
        values += [_at_end(own, piece, end, way) for end, way in ((piece.low, "+"), (piece.high, "-"))]
    if sp.oo in values:
        return sp.oo
    finite = [value for value in values if value is not -sp.oo]
    if any(value.has(sp.Limit, sp.AccumBounds, sp.nan, sp.zoo, sp.oo, -sp.oo) for value in finite):
        raise UnsupportedError(_UNKNOWN)
    best = finite[:1]
    for value in finite[1:]:
        if not any(piece.known.signs(value - rival) <= {-1, 0} for rival in best):
            best = [value, *(rival for rival in best if not piece.known.signs(value - rival) <= {0, 1})]
    return sp.Max(*best, evaluate=False)


def _turning_points(formula: sp.Expr, piece: Piece) -> list[sp.Expr]:
    """A series turns where a term's ratio to the last passes 1."""
    x = piece.x
    if piece.is_point:
        return []
    if piece.discrete and formula.has(sp.factorial, sp.gamma, sp.loggamma):
        step = (formula.subs(x, x + 1) - formula).replace(sp.loggamma, lambda z: sp.log(sp.gamma(z)))
        slope = sp.expand_func(sp.exp(sp.expand_mul(step)).rewrite(sp.factorial, sp.gamma)) - 1
    else:
        slope = formula.diff(x)
    if not (slope := factored(slope)).has(x):
        return []
    points = zeros(slope, Piece(x, piece.low, piece.high, known=piece.known))
    if piece.discrete:
        points = [sp.floor(point) + step for point in points for step in (0, 1)]
    sides = [(piece.compare(point, piece.low), piece.compare(point, piece.high)) for point in points]
    if any(None in pair for pair in sides):
        raise UnsupportedError(_UNKNOWN)
    return [point for point, pair in zip(points, sides) if pair == (1, -1)]


def _at_end(formula: sp.Expr, piece: Piece, end: sp.Expr, way: str) -> sp.Expr:
    """SymPy knows a parameter's sign only from its symbol."""
    if piece.discrete and not end.is_infinite:
        return formula.subs(piece.x, end)
    signed = {
        s: side * sp.Dummy(s.name, positive=True)
        for s in sp.Tuple(formula, end).free_symbols - {piece.x}
        if (side := piece.known.sign(s))
    }
    value = sp.limit(formula.xreplace(signed), piece.x, end.xreplace(signed), way)
    return value.subs({new: old for old, new in signed.items()}, simultaneous=False)
