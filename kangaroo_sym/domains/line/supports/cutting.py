"""Supports, cut into pieces on each of which every formula of a problem is smooth."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cmp_to_key, partial

import sympy as sp
from sympy.core.relational import Relational

from kangaroo_sym import limits
from kangaroo_sym.domains.line.supports.counted import counted_signs, turning_on
from kangaroo_sym.domains.line.supports.pieces import (
    PIECES,
    Formulas,
    Joint,
    Piece,
    Plane,
    Polytope,
    Support,
    ceiling,
)
from kangaroo_sym.domains.line.supports.polytopes import halves
from kangaroo_sym.domains.line.supports.zeros import order, signs, within, zeros
from kangaroo_sym.errors import LimitError, PrecisionError, UnsupportedError
from kangaroo_sym.exact.forms.presentation import settled_by
from kangaroo_sym.exact.numbers.functions import DEFINITIONS

SINGLE_TERMS = 16  # a run of at most so many integers is cut into single ones
_SWITCHES = (Relational, sp.Abs, sp.sign, sp.Heaviside, sp.Max, sp.Min, sp.floor, sp.ceiling)
_KEPT = (sp.tan, sp.sinc, sp.asin, sp.acos, sp.sinh, sp.cosh, sp.asinh)
_DERIVED: dict[type, Callable[..., sp.Expr]] = {
    **{function: formula for function, formula in DEFINITIONS.items() if function not in _KEPT},
    sp.re: lambda x: x,  # SymPy writes these for the absolute value of a power
    sp.im: lambda x: sp.S.Zero,
    sp.sech: lambda x: 1 / sp.cosh(x),
    sp.frac: lambda x: x - sp.floor(x),
    sp.Mod: lambda x, m: x - m * sp.floor(x / m),
}


def smooth_pieces(region: Support, formulas: Sequence[sp.Expr]) -> list[tuple[Support, Formulas]]:
    """Pieces of `region`, each with the branches that `formulas` take on it. The first is a weight."""
    if isinstance(region, Plane):
        return [(region, tuple(formulas))]
    if isinstance(region, Joint):
        return [
            found
            for section in region.sections()
            for found in smooth_pieces(section, [f.xreplace(dict(section.cell)) for f in formulas])
        ]
    basic = tuple(
        f.replace(lambda p: p.func in _DERIVED, lambda p: _DERIVED[p.func](*p.args)) for f in formulas
    )
    parts = _resolve(region, basic) if isinstance(region, Piece) else _resolve_polytope(region, basic)
    found = list(itertools.islice(parts, PIECES + 1))
    limits.check(len(found), PIECES, "or more smooth pieces")
    return found


def _resolve(piece: Piece, formulas: Formulas) -> Iterator[tuple[Support, Formulas]]:
    x = piece.x
    if piece.discrete and piece.length.is_Integer and piece.length <= SINGLE_TERMS and not piece.is_far:
        for k in (piece.low + step for step in range(piece.length)):
            values = tuple(f.xreplace({x: k}) for f in formulas)
            yield replace(piece, low=k, high=k), tuple(settled_by(piece.known, value) for value in values)
        return
    if piece.parameters and piece.if_not_empty.is_impossible:
        return
    _refuse_alternating(formulas, piece)
    if not (innermost := _innermost(formulas, piece)):
        points = [point for _, found in singularities(formulas, piece) for point in found or ()]
        parts = [piece] if piece.is_counted else piece.cut(within(piece, points))
        for part in parts:
            yield from _resolve(part, formulas) if len(parts) > 1 else [(part, formulas)]
        return
    if piece.parameters or any(switch.free_symbols - {x} for switch in innermost):
        del innermost[1:]  # points that depend on parameters cannot be put in order
    for part, branches in _overlay(piece, [list(_branches(switch, piece)) for switch in innermost]):
        chosen = dict(zip(innermost, branches))
        yield from _resolve(part, tuple(formula.xreplace(chosen) for formula in formulas))


def _refuse_alternating(formulas: Formulas, piece: Piece) -> None:
    for power in alternating(sp.Tuple(*formulas), piece) if piece.discrete else ():
        if power.base.is_number:
            raise UnsupportedError(f"{power} alternates, which is supported only in the means of a series.")


def _innermost(formulas: Formulas, region: Support) -> list[sp.Basic]:
    """The kinks and steps that hold no others."""
    switches = {atom for f in formulas for atom in f.atoms(*_SWITCHES) if atom.has(*region.variables)}
    limits.check(len(switches), PIECES, "kinks and steps in the features")
    return sorted((s for s in switches if s.atoms(*_SWITCHES) & switches == {s}), key=sp.default_sort_key)


def _resolve_polytope(region: Polytope, formulas: Formulas) -> Iterator[tuple[Support, Formulas]]:
    points = {piece.x: piece.low for piece in region.pieces if piece.is_point}
    formulas = tuple(formula.xreplace(points) for formula in formulas)
    if formulas[0] == 0:
        yield region, formulas
        return
    for piece in region.pieces:
        _refuse_alternating(formulas, piece)
    if not (innermost := _innermost(formulas, region)):
        smaller = _at_a_singularity(region, formulas)
        for part in smaller:
            yield from _resolve_polytope(part, formulas)
        if not smaller:
            yield region, formulas
        return
    switch = min(innermost, key=lambda s: not formulas[0].has(s))  # the weight's zeros need no more cuts
    read = [x for x in region.variables if switch.has(x)]
    if len(read) == 1:
        side = region.side(read[0])
        runs = _overlay(side, [list(_branches(switch, side))])
        parts = [(region.with_side(piece), branch) for piece, (branch,) in runs]
    elif isinstance(switch, sp.floor | sp.ceiling):
        raise UnsupportedError(f"{switch} is supported only for one trait.")
    else:
        ties = (side for side in (-1, 1) if _branch(switch, side) == _branch(switch, 0))
        tie = 1 if isinstance(switch, sp.Abs) else next(ties, 0)
        parts = [(half, _branch(switch, side)) for half, side in halves(region, turning_on(switch), tie)]
    for part, branch in parts:
        if not part.interior.is_impossible:
            yield from _resolve_polytope(part, tuple(f.xreplace({switch: branch}) for f in formulas))


def _at_a_singularity(region: Polytope, formulas: Formulas) -> list[Polytope]:
    """The parts on either side of the first zero of a base that reads one trait or is linear, if there is one."""
    for base in _bases(formulas, region):
        read, parts = [x for x in region.variables if base.has(x)], []
        if len(read) == 1:
            side = region.side(read[0])
            with suppress(UnsupportedError, LimitError, PrecisionError):
                parts = (
                    []
                    if side.is_counted
                    else list(map(region.with_side, side.cut(within(side, zeros(base, side)))))
                )
        elif base.free_symbols <= set(read) and all(base.diff(x).is_number for x in read):
            parts = [half for half, _ in halves(region, base)]
        if len(parts := [part for part in parts if not part.interior.is_impossible]) > 1:
            return parts
    return []


def _overlay(
    piece: Piece, cuts: list[list[tuple[Piece, sp.Basic]]]
) -> Iterator[tuple[Piece, list[sp.Basic]]]:
    """The longest pieces on which none of several switches changes its branch."""
    runs = [
        [([*run][-1][0].high, branch) for branch, run in itertools.groupby(cut, lambda pair: pair[1])]
        for cut in cuts
    ]
    if piece.is_counted:
        yield from ((part, [branch]) for part, branch in cuts[0])
        return
    low = piece.low
    while runs[0]:
        high = min((run[0][0] for run in runs), key=cmp_to_key(partial(order, piece)))
        yield replace(piece, low=low, high=high), [run[0][1] for run in runs]
        runs = [run if order(piece, run[0][0], high) else run[1:] for run in runs]
        low = high + int(piece.discrete)


def _branches(switch: sp.Basic, piece: Piece) -> Iterator[tuple[Piece, sp.Basic]]:
    """The pieces on which a switch stays put, and what it amounts to on each."""
    if isinstance(switch, sp.floor | sp.ceiling):
        yield from _stairs(switch, piece)
        return
    for part, side in counted_signs(switch, piece) if piece.is_counted else signs(turning_on(switch), piece):
        yield part, _branch(switch, side)


def _branch(switch: sp.Basic, side: int) -> sp.Basic:
    """What a switch amounts to where the formula that it turns on has this sign."""
    first, *others = switch.args
    if isinstance(switch, Relational):
        return switch.func(side, 0)
    if isinstance(switch, sp.Max | sp.Min):
        return switch.func(first if (side > 0) == isinstance(switch, sp.Max) else others[0], *others[1:])
    return side * first if isinstance(switch, sp.Abs) else switch.func(side, *others)


def _stairs(switch: sp.Expr, piece: Piece) -> Iterator[tuple[Piece, sp.Basic]]:
    inner, x = switch.args[0], piece.x
    if not piece.is_bounded or piece.parameters or inner.free_symbols - {x} or inner.diff(x).has(x):
        raise UnsupportedError(
            f"{switch} is supported only for a linear argument with no parameter, on a bounded interval."
        )
    levels = sorted(ceiling(inner.xreplace({x: end})) for end in (piece.low, piece.high))
    limits.check(int(levels[1] - levels[0]), PIECES, "smooth pieces")
    steps = [root for level in range(levels[0], levels[1] + 1) for root in zeros(inner - level, piece)]
    for part in piece.cut(within(piece, steps)):
        yield part, switch.xreplace({x: part.inside})


def alternating(formula: sp.Basic, piece: Piece) -> list[sp.Pow]:
    """The powers with the trait in their exponent whose base may be negative."""
    powers = (p for p in formula.atoms(sp.Pow) if p.exp.has(piece.x) and not p.base.has(piece.x))
    return [power for power in sp.ordered(powers) if -1 in piece.known.signs(power.base)]


def singularities(formulas: Formulas, piece: Piece) -> Iterator[tuple[sp.Expr, list[sp.Expr] | None]]:
    """The factors of the weight and of what is under logarithms, roots and fraction bars, with their zeros.

    Those are None if they cannot be listed. No integral across such a zero can be proved.
    """
    for base in _bases(formulas, piece):
        try:
            yield base, zeros(base, piece)
        except (UnsupportedError, LimitError, PrecisionError):
            yield base, None


def _bases(formulas: Formulas, region: Support) -> Iterator[sp.Expr]:
    whole = sp.Tuple(*formulas)
    powers = [p.base for p in whole.atoms(sp.Pow) if not (p.exp.is_Integer and p.exp > 0)]
    inner = [formulas[0], *powers, *(log.args[0] for log in whole.atoms(sp.log))]
    inner += [sp.cos(*tan.args) for tan in whole.atoms(sp.tan)]
    bases = {factor.as_base_exp()[0] for part in inner for factor in sp.Mul.make_args(part)}
    return sp.ordered(base for base in bases if base.has(*region.variables))


def by_parity(piece: Piece, *formulas: sp.Expr) -> Iterator[tuple[Piece, list[sp.Expr]]]:
    """The even and the odd integers of a piece, each numbered anew, with the formulas on them."""
    x = piece.x
    for offset in (0, 1):
        low = piece.low if piece.low.is_infinite else sp.ceiling((piece.low - offset) / 2)
        high = piece.high if piece.high.is_infinite else sp.floor((piece.high - offset) / 2)
        moved = sp.Tuple(*formulas).xreplace({x: 2 * x + offset})
        signs = {
            p: (-1) ** p.exp.xreplace({x: sp.S.Zero}) * (-p.base) ** p.exp
            for p in alternating(moved, piece)
            if p.base.is_number and p.exp.diff(x).is_even
        }
        if low <= high:
            yield replace(piece, low=low, high=high), list(moved.xreplace(signs))
