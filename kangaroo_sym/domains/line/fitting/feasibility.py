"""Exact tests of targets: a function that is never negative has a positive mean, or vanishes."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import cast

import sympy as sp

from kangaroo_sym.domains.line.supports.pieces import Piece, Polytope, Support, ceiling, cells_of
from kangaroo_sym.domains.line.supports.system import (
    MomentSystem,
    TermSpan,
    TermVector,
    blocks_of,
    on,
    vector_of,
)
from kangaroo_sym.domains.line.supports.terms import ONE, combined, formula_of, terms_of
from kangaroo_sym.domains.line.supports.zeros import signs
from kangaroo_sym.errors import (
    InfeasibleError,
    LimitError,
    PrecisionError,
    UnsupportedError,
)
from kangaroo_sym.exact.numbers.balls import ball
from kangaroo_sym.exact.numbers.digits import sign
from kangaroo_sym.exact.parameters.signs import Signs
from kangaroo_sym.numeric.precision import precision
from kangaroo_sym.probability.evaluation import minors_of

_FLATTENED = 24  # pieces, up to which each is searched for combinations that are constant on it


def forced_support(
    system: MomentSystem, span: TermSpan, vectors: Sequence[TermVector]
) -> tuple[TermVector, sp.Basic] | None:
    """A function with mean 0 that is positive somewhere and never negative, and the event that it is 0.

    Raises InfeasibleError if the targets leave no room at all.
    """
    for block in blocks_of(system.regions):
        pieces = {i: region for i in block if isinstance(region := system.regions[i], Piece)}
        if not pieces and (
            found_empty := _empty_region({i: system.regions[i] for i in block}, span, vectors)
        ):
            return found_empty
        own = [vector for vector in vectors if vector and all(index in pieces for index, _ in vector)]
        is_moving = not pieces or any(piece.parameters for piece in pieces.values())
        for vector in _indicators(pieces) if is_moving else _witnesses(pieces, span, own):
            if (mean := span.mean(vector)) is None or not mean.is_number:
                continue
            centred = combined([(ONE, vector), (-mean, {(index, ONE): ONE for index in pieces})])
            if found := _one_sided(pieces, centred):
                side, zeros = found
                if not zeros:
                    shown = formula_of(on(vector, next(iter(vector))[0]))
                    reason = (
                        f"The mean of {shown} cannot be {mean} on this support." if len(pieces) == 1 else ""
                    )
                    raise InfeasibleError(reason or "They put a probability or a mean outside its range.")
                return combined([(side * ONE, centred)]), sp.Or(*(piece.event for piece in zeros))
    return None


def _empty_region(
    regions: dict[int, Support], span: TermSpan, vectors: Sequence[TermVector]
) -> tuple[TermVector, sp.Basic] | None:
    """`forced_support` for several traits, by steps and by the signs that a feature's form allows it."""
    steps = [{(k, ONE): ONE} for k in regions if len(regions) > 1]
    for vector in [*(v for v in vectors if v and all(k in regions for k, _ in v)), *steps]:
        if (mean := span.mean(vector)) is None or not mean.is_number:
            continue
        centred = combined([(ONE, vector), (-mean, {(k, ONE): ONE for k in regions})])
        signs = {k: _signs_on(region, formula_of(on(centred, k))) for k, region in regions.items()}
        sides = {k: min(own) if len(own) == 1 else None for k, own in signs.items()}
        if None in sides.values() and len(set().union(*signs.values()) - {0}) == 1:
            raise UnsupportedError(
                "these statements confine joined traits to the zeros of a feature. State those as an event."
            )
        for side in (1, -1):
            if set(sides.values()) == {side}:
                raise InfeasibleError("They put a probability or a mean outside its range.")
            if set(sides.values()) == {side, 0}:
                zeros = (regions[k].event for k in regions if sides[k] == 0)
                return combined([(side * ONE, centred)]), sp.Or(*zeros)
    return None


def _signs_on(region: Support, formula: sp.Expr) -> Signs:
    """The signs that a formula may have in a region of several traits."""
    known = region.interior if isinstance(region, Polytope) else region.known
    return known.signs(formula)


def _indicators(pieces: dict[int, Piece]) -> list[TermVector]:
    return [{(index, ONE): ONE} for index in pieces if len(pieces) > 1]


def _witnesses(
    pieces: dict[int, Piece], span: TermSpan, vectors: Sequence[TermVector]
) -> Iterator[TermVector]:
    def spread(formula: sp.Expr) -> TermVector:
        return {(i, term): c for i, piece in pieces.items() for term, c in terms_of(formula, piece).items()}

    yield from vectors
    yield from _indicators(pieces)
    yield from _of_cells(pieces, span)
    alike: dict[sp.Tuple, TermVector] = {}  # pieces that no feature tells apart, such as two tails
    for index in pieces:
        alike.setdefault(sp.Tuple(*(formula_of(on(vector, index)) for vector in vectors)), {})[index, ONE] = (
            ONE
        )
    yield from (union for union in alike.values() if 1 < len(union) < len(pieces))
    if 1 < len(pieces) <= _FLATTENED:
        for index, piece in pieces.items():
            yield from _flat_on(index, piece, vectors)
    first, *_, last = [*pieces.values()] * 2
    x = first.x
    if (mean := span.mean(spread(x))) is not None and mean.is_number:
        yield spread(x)
        above = ceiling(mean) if first.discrete else mean
        yield spread((x - above) * (x - above + int(first.discrete)))
        if first.discrete:
            yield spread((x - above) ** 2)
        if first.discrete and first == last and first.low < above <= first.high:
            for formula in (formula_of(on(vector, next(iter(pieces)))) for vector in vectors):
                if formula.is_polynomial(x):  # less its chord between the integers around the mean
                    yield spread(formula - (formula.subs(x, above) - formula.subs(x, above - 1)) * x)
    if not (first.low.is_infinite or last.high.is_infinite):
        yield spread((x - first.low) * (last.high - x))


def _of_cells(pieces: dict[int, Piece], span: TermSpan) -> Iterator[TermVector]:
    """For each cell of the finite traits: its indicator, and the other trait and its spread there."""
    indexes, cells = list(pieces), cells_of(list(pieces.values()))
    for cell in cells if len(cells) > 1 else ():
        own = {indexes[k]: pieces[indexes[k]] for k in cell}
        x = pieces[indexes[0]].x

        def spread(formula: sp.Expr, own: dict[int, Piece] = own) -> TermVector:
            return {(i, t): c for i, piece in own.items() for t, c in terms_of(formula, piece).items()}

        yield spread(ONE)
        share, total = span.mean(spread(ONE)), span.mean(spread(x))
        if share and total is not None and (mean := total / share).is_number:
            yield from (spread(x - mean), spread((x - mean) ** 2))


def _flat_on(index: int, piece: Piece, vectors: Sequence[TermVector]) -> Iterator[TermVector]:
    """Combinations that are constant on one piece, as `abs(x) - x` is."""
    parts = [vector_of([on(vector, index)]) for vector in vectors]
    span = TermSpan([piece], parts, [sp.S.Zero] * len(parts))
    for j in span.clashes:
        if any(weights := span.coordinates(parts[j])):
            yield combined([(-ONE, vectors[j]), *zip(weights, vectors)])


def _one_sided(pieces: dict[int, Piece], vector: TermVector) -> tuple[int, list[Piece]] | None:
    """The one sign that a function takes besides 0, and the pieces on which it is 0."""
    formulas = [(piece, formula_of(on(vector, index))) for index, piece in pieces.items()]
    if any(formula.free_symbols - {piece.x} for piece, formula in formulas):
        return None
    try:
        if {-1, 1} <= {side for piece, formula in formulas for side in _sampled(piece, formula)}:
            return None
        parts = [part for piece, formula in formulas for part in signs(formula, piece)]
    except (UnsupportedError, PrecisionError, LimitError):
        return None
    sides = {side for _, side in parts} - {0}
    return (sides.pop(), [piece for piece, side in parts if side == 0]) if len(sides) == 1 else None


def _sampled(piece: Piece, formula: sp.Expr) -> Iterator[int]:
    """Signs at a few points, which show for most functions that they take both."""
    if formula.is_number:
        yield sign(formula)
        return
    steps = [sp.Rational(10) ** n * 3 for n in (-9, -2, -1, 0, 2, 9)]
    if piece.is_bounded:
        points = [piece.low + (piece.high - piece.low) * s / (1 + s) for s in steps]
    else:
        ends = [end if end.is_finite else sp.S.Zero for end in (piece.low, piece.high)]
        points = [ends[0] + s for s in steps if piece.high.is_infinite]
        points += [ends[1] - s for s in steps if piece.low.is_infinite]
    for point in points:
        with precision(96):
            value = ball(formula, {piece.x: ball(ceiling(point) if piece.discrete else point)})
        yield (value > 0) - (value < 0)


def is_plainly_feasible(system: MomentSystem) -> bool:
    """Whether there is at most one feature, and it is seen to lie on both sides of its target."""
    if len(system.features) != 1 or len(blocks_of(system.regions)) > 1:
        return not system.features
    pieces = [
        (piece, system.formulas(i)[1]) for i, piece in enumerate(system.regions) if isinstance(piece, Piece)
    ]
    return {-1, 1} <= {side for piece, f in pieces for side in _sampled(piece, f - system.targets[0])}


def check_moments(system: MomentSystem) -> None:
    """Raise InfeasibleError if the known moments of one trait make a Hankel matrix that no density has.

    For each `w` that is not negative on the support, the matrix of `E(w x^(i + j))` is positive definite.
    """
    first, last = system.regions[0], system.regions[-1]
    if not (isinstance(first, Piece) and isinstance(last, Piece) and first.x == last.x):
        return
    x, span = first.x, system.span
    cells = [[cast(Piece, system.regions[k]) for k in cell] for cell in cells_of(system.regions)]
    ends = ({x - cell[0].low for cell in cells}, {cell[-1].high - x for cell in cells})
    sides = [side for own in ends for side in own if len(own) == 1 and not side.has(sp.oo, -sp.oo)]
    for weight in dict.fromkeys([ONE, *sides, sp.Mul(*sides)]):
        moments: list[sp.Expr] = []
        while len(moments) <= len(system.features):
            if (mean := span.mean(system.spread(weight * x ** len(moments)))) is None:
                break
            moments.append(mean)
        size = (len(moments) + 1) // 2
        for minor in minors_of(sp.Matrix([moments[i : i + size] for i in range(size)])) if size else ():
            if (side := system.known.sign(minor)) == -1 or (side == 0 and not first.discrete):
                raise InfeasibleError(f"No density or series of {x} on this support has these moments.")
            if side != 1:
                break


def check_tangents(system: MomentSystem) -> None:
    """Raise InfeasibleError if two means break Jensen's inequality, or meet it as only single points do."""
    piece = system.regions[0]
    if system.is_symbolic:
        return
    if len(system.regions) > 1 or not isinstance(piece, Piece) or piece.discrete or len(system.features) > 3:
        return
    centred = [formula - target for formula, target in zip(system.formulas(0)[1:], system.targets)]
    if any(_touches(first, second, piece) for first, second in itertools.combinations(centred, 2)):
        raise InfeasibleError("They leave no room for a density, by Jensen's inequality.")


def _touches(first: sp.Expr, second: sp.Expr, piece: Piece) -> bool:
    """Whether `second` stays on one side of a multiple of `first`: that with its slope where `first` is 0."""
    x = piece.x
    with suppress(UnsupportedError, PrecisionError, LimitError):
        for point in [part.low for part, _ in signs(first, piece)[1:2]]:
            slopes = [formula.diff(x).xreplace({x: point}) for formula in (first, second)]
            gap = second * slopes[0] - first * slopes[1]
            if {-1, 1} <= set(_sampled(piece, gap)) or not sign(slopes[0]):
                return False
            if gap.is_polynomial(x):
                return len({side for _, side in signs(gap, piece)}) == 1
            sides = [side for _, side in signs(gap.diff(x), piece)]  # the one turning point is `point`
            return len(sides) == 2 and sides[0] == -sides[1] and sign(gap.xreplace({x: point})) != sides[0]
    return False


def check_direction(
    system: MomentSystem, direction: Sequence[float], denominators: Sequence[int] = (12, 1000)
) -> None:
    """Raise InfeasibleError if simple fractions near a direction give a function that refutes the targets.

    Newton's method runs off along such a direction where the targets lie on the edge of what is possible.
    """
    pieces = {i: region for i, region in enumerate(system.regions) if isinstance(region, Piece)}
    if len(blocks_of(system.regions)) > 1 or system.strata:
        return
    largest = max(map(abs, direction))
    for most in denominators:
        weights = [sp.Rational(Fraction(value / largest).limit_denominator(most)) for value in direction]
        mean = sp.Add(*(weight * target for weight, target in zip(weights, system.targets)))
        regions = list(enumerate(system.regions))
        centred = combined([(ONE, system.tilt(weights)), (-mean, {(k, ONE): ONE for k, _ in regions})])
        sides = (_signs_on(region, formula_of(on(centred, k))) for k, region in regions)
        if _one_sided(pieces, centred) == (-1, []) if pieces else all(own == {-1} for own in sides):
            raise InfeasibleError("A combination of the features lies on one side of its target.")
