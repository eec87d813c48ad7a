"""Polytopes, cut by a linear formula, and taken apart into the ranges of one trait over the others."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import sympy as sp

from kangaroo_sym.domains.line.supports.pieces import Piece, Polytope
from kangaroo_sym.domains.line.supports.zeros import signs
from kangaroo_sym.errors import UnsupportedError
from kangaroo_sym.exact.parameters.signs import NONNEGATIVE, POSITIVE, Condition


def halves(region: Polytope, formula: sp.Expr) -> list[tuple[Polytope, int]]:
    """The parts in which a formula of several traits has each sign. It is 0 with some mass only in series."""
    is_counted = all(piece.discrete for piece in region.pieces if formula.has(piece.x))
    sides = region.interior.signs(formula)
    if len(sides) == 1:
        return [(region, min(sides))]
    line = sp.expand(formula)
    if region.parameters or line.free_symbols - set(region.variables):
        raise UnsupportedError(f"the sign of {formula} depends on parameters. Give them values.")
    if not all(line.diff(x).is_number for x in region.variables):
        raise UnsupportedError(f"joined traits are cut only along linear formulas, and {formula} is not one.")
    cuts = {-1: [Condition(-line)], 1: [Condition(line)]}
    if is_counted:
        cuts[0] = [Condition(line, NONNEGATIVE), Condition(-line, NONNEGATIVE)]
    return [(replace(region, cuts=(*region.cuts, *own)), side) for side, own in cuts.items()]


def slices(region: Polytope, x: sp.Symbol) -> list[tuple[Piece | Polytope, Piece]] | None:
    """Regions of the other traits, each with the range of `x` over it: Fourier and Motzkin's elimination.

    None if `x` is a series whose ends would not be whole.
    """
    side, rest = region.side(x), tuple(piece for piece in region.pieces if piece.x != x)
    ends = {1: [side.low], -1: [side.high]}
    for cut in (cut for cut in region.cuts if cut.formula.has(x)):
        slope = cut.formula.diff(x)
        way, end = (1 if slope > 0 else -1), sp.expand(x - cut.formula / slope)
        if side.discrete:
            if not end.xreplace({p.x: sp.Dummy(integer=True) for p in rest if p.discrete}).is_integer:
                return None
            end += 0 if 0 in cut.signs else way
        ends[way].append(end)
    lows, highs = ([e for e in dict.fromkeys(ends[w]) if not e.is_infinite] or ends[w] for w in (1, -1))
    found: list[tuple[Piece | Polytope, Piece]] = []
    for low, high in itertools.product(lows, highs):
        cuts = [cut for cut in region.cuts if not cut.formula.has(x)]
        cuts += [*_is_last(low, lows), *_is_last(-high, [-end for end in highs])]
        if not (low.is_infinite or high.is_infinite) and (low, high) != (side.low, side.high):
            cuts.append(Condition(high - low, NONNEGATIVE if side.discrete else POSITIVE))
        for outer in _folded(replace(region, pieces=rest, cuts=()), cuts):
            inner = Piece(x, low, high, side.discrete, outer.interior)
            only = replace(outer.pieces[0], known=region.known, cell=region.cell)
            found.append((outer if len(rest) > 1 else only, inner))
    return found


def _is_last(end: sp.Expr, ends: Sequence[sp.Expr]) -> list[Condition]:
    """That an end is the greatest, and the first of those that are."""
    at = ends.index(end)
    return [Condition(end - e, POSITIVE if k < at else NONNEGATIVE) for k, e in enumerate(ends) if k != at]


def _folded(region: Polytope, cuts: Sequence[Condition]) -> Iterator[Polytope]:
    """A polytope with more cuts, if that has room. One that reads a single trait narrows the box."""
    for cut in cuts:
        read = [x for x in region.variables if cut.formula.has(x)]
        if len(read) > 1:
            region = replace(region, cuts=(*region.cuts, cut))
        elif not read:
            if region.known.sign(cut.formula) not in cut.signs:
                return
        elif kept := [part for part, side in signs(cut.formula, region.side(read[0])) if side in cut.signs]:
            region = region.with_side(replace(kept[0], high=kept[-1].high))
        else:
            return
    if not region.interior.is_impossible:
        yield region
