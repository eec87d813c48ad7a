"""Polytopes, cut by a linear formula, and taken apart into the ranges of one trait over the others."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import sympy as sp
from flint import arb

from kangaroo_sym.domains.line.supports.pieces import Cut, Piece, Polytope
from kangaroo_sym.domains.line.supports.terms import terms_of
from kangaroo_sym.domains.line.supports.zeros import signs
from kangaroo_sym.errors import InputError, UnsupportedError
from kangaroo_sym.exact.numbers.balls import ball, value_at
from kangaroo_sym.exact.parameters.signs import NULL, needs_of
from kangaroo_sym.numeric.precision import precision

_BOXES = 2_000  # on which a bound is sought


def halves(region: Polytope, formula: sp.Expr, tie: int = 0) -> list[tuple[Polytope, int]]:
    """The parts in which a formula of several traits has each sign.

    It is 0 with some mass only in series. That part then goes with the side `tie`, or stands alone.
    """
    if len(sides := region.interior.signs(formula)) == 1:
        return [(region, min(sides))]
    line = sp.expand(formula)
    if region.parameters or line.free_symbols - set(region.variables):
        raise UnsupportedError(f"the sign of {formula} depends on parameters. Give them values.")
    if not all(line.diff(x).is_number for x in region.variables):
        raise UnsupportedError(f"joined traits are cut only along linear formulas, and {formula} is not one.")
    cuts = {side: [Cut(side * line)] for side in (-1, 1)}
    if all(piece.discrete for piece in region.pieces if formula.has(piece.x)):
        if line.as_coefficients_dict().keys() <= {1, *region.variables}:
            line = line.primitive()[1]  # which is whole, and so at least 1 where it is positive
            cuts = {side: [Cut(side * line - 1, is_closed=True)] for side in cuts}
        cuts[tie] = [Cut(side * line, is_closed=True) for side in (-1, 1) if side != -tie]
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
            end += 0 if cut.is_closed else way
        ends[way].append(end)
    lows, highs = ([e for e in dict.fromkeys(ends[w]) if not e.is_infinite] or ends[w] for w in (1, -1))
    found: list[tuple[Piece | Polytope, Piece]] = []
    for low, high in itertools.product(lows, highs):
        cuts = [cut for cut in region.cuts if not cut.formula.has(x)]
        cuts += [*_is_last(low, lows), *_is_last(-high, [-end for end in highs])]
        if not (low.is_infinite or high.is_infinite) and (low, high) != (side.low, side.high):
            cuts.append(Cut(high - low, side.discrete))
        for outer in _folded(replace(region, pieces=rest, cuts=()), cuts):
            inner = Piece(x, low, high, side.discrete, outer.interior)
            only = replace(outer.pieces[0], known=region.known, cell=region.cell)
            found.append((outer if len(rest) > 1 else only, inner))
    return found


def _is_last(end: sp.Expr, ends: Sequence[sp.Expr]) -> list[Cut]:
    """That an end is the greatest, and the first of those that are."""
    at = ends.index(end)
    return [Cut(end - e, k > at) for k, e in enumerate(ends) if k != at]


def _folded(region: Polytope, cuts: Sequence[Cut]) -> Iterator[Polytope]:
    """A polytope with more cuts, if that has room. One that reads a single trait narrows the box."""
    for cut in cuts:
        read = [x for x in region.variables if cut.formula.has(x)]
        if len(read) > 1:
            region = replace(region, cuts=(*region.cuts, cut))
        elif not read:
            if region.known.sign(cut.formula) not in cut.condition.signs:
                return
        elif kept := [
            part for part, side in signs(cut.formula, region.side(read[0])) if side in cut.condition.signs
        ]:
            region = region.with_side(replace(kept[0], high=kept[-1].high))
        else:
            return
    if not region.interior.is_impossible:
        yield region


def require_real(region: Polytope, formulas: Sequence[sp.Expr]) -> None:
    """The table takes it for granted that formulas are real and have no pole inside the region."""
    inside = region.interior
    for part in sp.postorder_traversal(sp.Tuple(*formulas)):
        for inner, allowed in needs_of(part) if part.has(*region.variables) else ():
            found = inside.signs(inner)
            is_counted = any(piece.discrete and inner.has(piece.x) for piece in region.pieces)
            is_thin = not is_counted and len(found - NULL) == 1  # its zeros then have no mass
            is_shown = (found - NULL if is_thin else found) <= allowed
            if (
                inner.has(*region.variables)
                and not is_shown
                and not (1 in allowed and _is_positive(inner, region))
            ):
                corners = set(map(region.known.sign, corner_values(inner, region)))
                if not region.cuts and -1 not in allowed and -1 in corners:
                    raise InputError(f"{inner} must be positive, but is not near a corner of the support.")
                raise UnsupportedError(
                    f"{part} could not be proved to be real and finite wherever the traits may be. "
                    f"State where they are, as in P({inner} > 0) = 1."
                )


def corner_values(formula: sp.Expr, region: Polytope) -> list[sp.Expr]:
    """Among them are the extremes of a formula that is linear in each trait, on a bounded box. Otherwise none."""
    sides = [piece for piece in region.pieces if formula.has(piece.x)]
    if not all(p.is_bounded and not p.discrete and not formula.diff(p.x).has(p.x) for p in sides):
        return []
    corners = itertools.product(*([(p.x, p.low), (p.x, p.high)] for p in sides))
    return [sp.expand(formula.xreplace(dict(corner))) for corner in corners]


def _is_positive(formula: sp.Expr, region: Polytope) -> bool:
    if (values := corner_values(formula, region)) and not any(-1 in region.known.signs(v) for v in values):
        return region.known.sign(sp.Add(*values)) == 1
    with precision(64):
        is_numeric = not region.parameters and formula.free_symbols <= set(region.variables)
        return is_numeric and is_below(region, [formula], [arb(-1)], arb(0))


def _upper(weight: arb, term: sp.Expr, known: dict[sp.Expr, arb]) -> arb:
    """A bound on a multiple of a term. A logarithm has one even where its argument nears 0."""
    if isinstance(term, sp.log) and weight > 0:
        return weight * value_at(term.args[0], known).abs_upper().log()
    return weight * value_at(term, known)


def is_below(region: Polytope, formulas: Sequence[sp.Expr], weights: Sequence[arb], level: arb) -> bool:
    """Whether balls show, on a few boxes, that a combination of formulas stays below a level."""
    if not region.is_bounded:
        return False
    terms: dict[sp.Expr, arb] = {}
    for weight, formula in zip(weights, formulas):
        for term, coefficient in terms_of(formula, region).items():
            terms[term] = terms.get(term, arb(0)) + weight * ball(coefficient)
    boxes = [[(ball(piece.low), ball(piece.high)) for piece in region.pieces]]

    def height(box: Sequence[arb]) -> arb | None:
        """None outside the region."""
        known: dict[sp.Expr, arb] = dict(zip(region.variables, box))
        if any(cut.excludes(value_at(cut.formula, known)) for cut in region.cuts):
            return None
        return sum((_upper(weight, term, known) for term, weight in terms.items()), arb(0))

    for count, box in enumerate(boxes):
        if (top := height([low.union(high) for low, high in box])) is None or top < level:
            continue
        middles = [(low + high) / 2 for low, high in box]
        if count > _BOXES or ((centre := height(middles)) is not None and not centre < level):
            return False
        boxes += map(list, itertools.product(*(((a, m), (m, b)) for (a, b), m in zip(box, middles))))
    return True
