"""The total of `p^α q^(1-α)` for densities and series, and the greatest `p / q`."""

from __future__ import annotations

import sympy as sp
from flint import arb, fmpq

from kangaroo_sym.domains.line.factors import Factor
from kangaroo_sym.domains.line.integrals.proved import ProvedIntegral
from kangaroo_sym.domains.line.supports.cutting import smooth_pieces
from kangaroo_sym.domains.line.supports.extremes import extremes_on
from kangaroo_sym.domains.line.supports.pieces import Piece
from kangaroo_sym.domains.line.supports.terms import ONE, formula_of, terms_of
from kangaroo_sym.errors import UnsupportedError
from kangaroo_sym.exact.numbers.reading import rational

_UNKNOWN = "the greatest value of this density, or ratio, is not known. Give any parameters values."


def _shared(block: Factor, inside: sp.Expr, *logs: sp.Expr) -> list[tuple[Piece, list[sp.Expr]]]:
    """The smooth pieces on which the block's weight and `inside` are not 0, with some logarithms there."""
    found = smooth_pieces(block.support, [block.indicator, inside, *logs])
    if not all(isinstance(piece, Piece) for piece, _ in found):
        raise UnsupportedError("this measure is not supported for joined traits.")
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
        values += [value for _, value in extremes_on(formula_of(terms_of(own, piece)), piece)]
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
