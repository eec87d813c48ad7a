"""Where a smooth formula may be least or greatest on a piece: at the ends, and where it turns."""

from __future__ import annotations

from dataclasses import replace

import sympy as sp

from kangaroo_sym.domains.line.supports.pieces import Piece
from kangaroo_sym.domains.line.supports.terms import ONE
from kangaroo_sym.domains.line.supports.zeros import zeros
from kangaroo_sym.errors import UnsupportedError
from kangaroo_sym.exact.forms.shortening import factored
from kangaroo_sym.exact.parameters.signs import NULL


def turning_points(formula: sp.Expr, piece: Piece) -> list[sp.Expr]:
    """Those inside the piece. A series turns where a term's ratio to the last passes 1."""
    x, points = piece.x, []
    if piece.discrete and formula.has(sp.factorial, sp.gamma, sp.loggamma):
        step = (formula.subs(x, x + 1) - formula).replace(sp.loggamma, lambda z: sp.log(sp.gamma(z)))
        slope = sp.expand_func(sp.exp(sp.expand_mul(step)).rewrite(sp.factorial, sp.gamma)) - 1
    else:
        slope = formula.diff(x)
    for factor in sp.Mul.make_args(factored(slope)) if not piece.is_point else ():
        base, power = factor.args if factor.is_Pow else (factor, ONE)
        if not base.has(x) or len(piece.signs_of(base) - NULL) == 1:
            continue
        for root in zeros(base, replace(piece, discrete=False)):
            for point in [sp.floor(root), sp.floor(root) + 1] if piece.discrete else [root]:
                sides = piece.compare(point, piece.low), piece.compare(point, piece.high)
                if None in sides or (sides == (1, -1) and not power.is_positive):
                    raise UnsupportedError(
                        f"the turning points of {formula} are not known. Give any parameters values."
                    )
                points += [point] if sides == (1, -1) else []
    return points


def extremes_on(formula: sp.Expr, piece: Piece) -> list[tuple[sp.Expr, sp.Expr]]:
    """The ends and the turning points, each with the formula's limit there."""
    ends = [(end, _at_end(formula, piece, end, way)) for end, way in ((piece.low, "+"), (piece.high, "-"))]
    return ends + [(point, formula.subs(piece.x, point)) for point in turning_points(formula, piece)]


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
