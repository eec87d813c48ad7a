"""The zeros of a formula in a piece, exactly, and its signs between them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cmp_to_key, partial

import sympy as sp

from kangaroo_sym import limits
from kangaroo_sym.domains.line.supports.pieces import PIECES, Piece, ceiling
from kangaroo_sym.errors import UnsupportedError
from kangaroo_sym.exact.forms.normal_form import normal
from kangaroo_sym.exact.forms.shortening import factored, hiding
from kangaroo_sym.exact.numbers.algebraic import adopt
from kangaroo_sym.exact.numbers.digits import sign
from kangaroo_sym.exact.parameters.signs import POSITIVE, decided

_INVERSES = {sp.log: sp.exp, sp.atan: sp.tan, sp.tanh: sp.atanh, sp.sinh: sp.asinh, sp.asin: sp.sin}
_INVERSES |= {sp.acos: sp.cos, sp.asinh: sp.sinh, sp.acosh: sp.cosh, sp.atanh: sp.tanh}


def signs(formula: sp.Expr, piece: Piece) -> list[tuple[Piece, int]]:
    """The pieces on which `formula` keeps one sign, with that sign."""
    x = piece.x
    if formula.free_symbols - {x} or piece.parameters:
        return _with_parameters(formula, piece)
    bases = [p.base for p in formula.atoms(sp.Pow) if p.base.has(x) and p.exp.is_negative]
    poles = [pole for base in bases for pole in zeros(base, piece)]
    poles += [pole for tan in formula.atoms(sp.tan) if tan.has(x) for pole in zeros(sp.cos(*tan.args), piece)]
    parts = piece.cut(within(piece, zeros(formula, piece) + poles))
    return [(part, sign(formula.xreplace({x: part.inside}))) for part in parts]


def _with_parameters(formula: sp.Expr, piece: Piece) -> list[tuple[Piece, int]]:
    x, known = piece.x, piece.if_not_empty
    if len(sides := piece.signs_of(formula)) == 1:
        return [(piece, min(sides))]
    slope = formula.diff(x)
    if slope.has(x) or piece.discrete or not (rising := known.sign(slope)):
        raise UnsupportedError(
            f"the sign of {formula} on the support depends on parameters. Give them values."
        )
    root = -formula.xreplace({x: 0}) / slope
    above, below = (
        POSITIVE if end.is_infinite else known.signs(side * (root - end))
        for end, side in ((piece.low, 1), (piece.high, -1))
    )
    if 1 not in above or 1 not in below:
        return [(piece, -rising if 1 in above else rising)]
    # A root that may be outside is held at the end. A piece is then empty, which adds nothing.
    if -1 in above or (not piece.low.is_infinite and -1 in piece.known.signs(root - piece.low)):
        root = sp.Max(root, piece.low)
    if -1 in below or (not piece.high.is_infinite and -1 in piece.known.signs(piece.high - root)):
        root = sp.Min(root, piece.high)
    return list(zip(piece.cut([root]), (-rising, rising)))


def zeros(formula: sp.Expr, piece: Piece, level: sp.Expr = sp.S.Zero) -> list[sp.Expr]:
    """Points among which are all those where `formula` equals `level`. SymPy's `solveset` can lose some."""
    x = piece.x
    if formula.is_polynomial(x) and not (slope := formula.diff(x)).has(x) and slope != 0:
        return [(level - formula.xreplace({x: 0})) / slope]  # a cut point keeps its spelling
    top = sp.numer(sp.together(formula - level))
    if top.is_polynomial(x) and (roots := _polynomial_zeros(top, x)) is not None:
        return roots
    varying = [part for part in formula.args if part.has(x)]
    if formula.is_Mul and level == 0:
        return [root for factor in varying for root in zeros(factor, piece)]
    if len(varying) == 1 and (levels := _preimages(formula, level, piece)) is not None:
        return [root for value in levels for root in zeros(varying[0], piece, value)]
    raise UnsupportedError(f"the points where {formula} = {level} cannot be listed. State them as numbers.")


def _preimages(formula: sp.Expr, level: sp.Expr, piece: Piece) -> list[sp.Expr] | None:
    """The values of the one varying argument at which `formula` may equal `level`."""
    x, kind = piece.x, formula.func
    if (level.free_symbols | formula.free_symbols | piece.parameters) - {x}:
        return None
    if kind in (sp.Add, sp.Mul):
        constant = formula.as_independent(x)[0]
        return [level - constant if kind is sp.Add else level / constant]
    if kind is sp.exp or (kind is sp.Pow and formula.exp.has(x)):
        if sign(formula.base) <= 0:
            return None
        return [_log_ratio(sp.log(level) / sp.log(formula.base))] if sign(level) > 0 else []
    if kind is sp.Pow:
        size = (sign(level) * level) ** (1 / formula.exp) if sign(level) else sp.S.Zero
        return [size, -size] if formula.exp.is_Integer else [size]
    if kind in (sp.sin, sp.cos, sp.tan):
        if kind is not sp.tan and sign(level**2 - 1) > 0:
            return []
        rate = formula.args[0].diff(x)
        if not (piece.is_bounded and rate.is_number):
            return None
        ends = sorted(
            ceiling(formula.args[0].xreplace({x: end}) / (2 * sp.pi)) for end in (piece.low, piece.high)
        )
        limits.check(int(ends[1] - ends[0]), PIECES, "smooth pieces")
        first = {sp.sin: sp.asin, sp.cos: sp.acos, sp.tan: sp.atan}[kind](level)
        angles = first, {sp.sin: sp.pi - first, sp.cos: -first, sp.tan: sp.pi + first}[kind]
        return [angle + 2 * sp.pi * turn for turn in range(ends[0] - 2, ends[1] + 2) for angle in angles]
    if kind in (sp.atan, sp.tanh) and sign(level**2 - kind(sp.oo) ** 2) >= 0:
        return []
    if kind is sp.cosh:
        return [side * sp.acosh(level).rewrite(sp.log) for side in (1, -1)] if sign(level - 1) >= 0 else []
    if kind is sp.erf and (sign(level) == 0 or sign(level**2 - 1) >= 0):
        return [] if sign(level) else [sp.S.Zero]
    if kind in (sp.tanh, sp.sinh):  # as logarithms, whose exponentials cancel
        return [_INVERSES[kind](level).rewrite(sp.log)]
    return [_INVERSES[kind](level)] if kind in _INVERSES else None


def _log_ratio(ratio: sp.Expr) -> sp.Expr:
    """A ratio of logarithms, which is a fraction where they are of powers of one number."""
    return cancelled if (cancelled := normal(ratio)).is_Rational else ratio


def _polynomial_zeros(polynomial: sp.Expr, x: sp.Symbol) -> list[sp.Expr] | None:
    """All real zeros, or None if they cannot be written."""
    roots = []
    for factor in (part.as_base_exp()[0] for part in sp.Mul.make_args(factored(polynomial))):
        if not factor.has(x):
            continue
        coefficients = hiding(lambda f: sp.Tuple(*sp.Poly(f, x).all_coeffs()), factor)
        *higher, b, c = coefficients
        if not higher:
            roots.append(-c / b)
        elif len(higher) < 2 and (side := decided(spread := b * b - 4 * higher[0] * c)) is not None:
            roots += [
                (s * sp.sqrt(sp.factor_terms(spread)) - b) / (2 * higher[0]) for s in (-1, 1) if side >= 0
            ]
        elif all(coefficient.is_Rational for coefficient in coefficients):
            roots += map(adopt, sp.Poly(factor, x).real_roots())
        else:
            return None
    return roots


def within(piece: Piece, points: Sequence[sp.Expr]) -> list[sp.Expr]:
    """Those of `points` that are known to cut the piece, in ascending order."""
    kept: list[sp.Expr] = []
    for point in points:
        sides = piece.compare(point, piece.low), piece.compare(point, piece.high)
        cuts = sides == (1, -1) or (piece.discrete and sides in ((0, -1), (1, 0)))
        if (
            cuts
            and (point.is_number or not piece.discrete)
            and all(piece.known.sign(point - p) for p in kept)
        ):
            kept.append(point)
    return sorted(kept, key=cmp_to_key(partial(order, piece)))


def order(piece: Piece, first: sp.Expr, second: sp.Expr) -> int:
    """Which of two points of a piece comes first. They must be comparable."""
    return 0 if first == second else piece.known.sign(first - second) or 0
