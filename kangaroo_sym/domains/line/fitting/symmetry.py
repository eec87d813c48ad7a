"""Mirror symmetry and exchanges of traits, which make odd multipliers and odd means exactly 0.

No digits could show that.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import sympy as sp

from kangaroo_sym.domains.line.supports.pieces import Piece, Polytope, Support, cells_of
from kangaroo_sym.domains.line.supports.system import MomentSystem, TermVector, on, vector_of
from kangaroo_sym.domains.line.supports.terms import ONE, combined, formula_of, mean_root, terms_of
from kangaroo_sym.exact.forms.normal_form import normal

Symmetry = Callable[[TermVector], TermVector]


def _images(regions: Sequence[Support]) -> list[int]:
    """The position of each region's mirror image, which lies over the same cell."""
    pairs = (pair for cell in cells_of(regions) for pair in zip(cell, cell[::-1]))
    return [image for _, image in sorted(pairs)]


def _centres(regions: Sequence[Support], vectors: Sequence[TermVector]) -> Iterator[sp.Expr]:
    """Twice each point that the pieces mirror about, and that the functions may."""
    pieces = [region for region in regions if isinstance(region, Piece)]
    if len(pieces) < len(regions) or len({piece.x for piece in pieces}) > 1:
        return
    ends = [(a.low, b.high) for a, b in zip(pieces, (pieces[k] for k in _images(regions)))]
    if any(
        low.is_infinite != high.is_infinite and not (low.is_finite and high.is_finite) for low, high in ends
    ):
        return
    sums = {normal(low + high) for low, high in ends if not low.is_infinite}
    if sums:
        yield from sums if len(sums) == 1 else ()
        return
    yield sp.S.Zero
    for centre in filter(None, (mean_root(on(vector, 0), pieces[0].x) for vector in vectors)):
        if (2 * centre).is_Integer or not pieces[0].discrete:
            yield 2 * centre


def mirrored(regions: Sequence[Support], vector: TermVector, doubled: sp.Expr) -> TermVector:
    """A function at `doubled - x`."""
    (x,) = regions[0].variables
    return vector_of(
        terms_of(formula_of(on(vector, image)).xreplace({x: doubled - x}), region)
        for image, region in zip(_images(regions), regions)
    )


def mirrors(regions: Sequence[Support], base: TermVector, hints: Sequence[TermVector]) -> Iterator[sp.Expr]:
    """Twice each point about which a weight with the logarithm `base` is symmetric."""
    for doubled in dict.fromkeys(_centres(regions, hints)):
        if not combined([(ONE, base), (-ONE, mirrored(regions, base, doubled))]):
            yield doubled


def symmetrised(regions: Sequence[Support], exponent: TermVector, factor: TermVector) -> TermVector:
    """An integrable factor without its odd part, over each cell on which the weight is symmetric."""
    for swap in _swaps(regions, exponent):
        return combined([(ONE / 2, factor), (ONE / 2, swap(factor))])
    even: TermVector = {}
    for cell in cells_of(regions):
        own = [regions[k] for k in cell]
        log, part = (vector_of(on(vector, k) for k in cell) for vector in (exponent, factor))
        if (doubled := next(mirrors(own, log, [log]), None)) is not None:
            part = combined([(ONE / 2, part), (ONE / 2, mirrored(own, part, doubled))])
        even |= {(cell[k], term): c for (k, term), c in part.items()}
    return even


def _swaps(regions: Sequence[Support], base: TermVector) -> Iterator[Symmetry]:
    """The exchanges of two coupled traits that keep the regions and a weight with the logarithm `base`."""
    polytopes = [region for region in regions if isinstance(region, Polytope)]
    if len(polytopes) < len(regions):
        return

    def shape(region: Polytope, swap: dict[sp.Symbol, sp.Symbol]) -> Hashable:
        sides = frozenset(replace(piece, x=piece.x.xreplace(swap)) for piece in region.pieces)
        return region.cell, sides, frozenset((f.xreplace(swap), is_closed) for f, is_closed in region.cuts)

    def swapped(swap: dict[sp.Symbol, sp.Symbol], images: list[int], vector: TermVector) -> TermVector:
        return vector_of(
            terms_of(formula_of(on(vector, k)).xreplace(swap), r) for k, r in zip(images, regions)
        )

    positions = {shape(region, {}): k for k, region in enumerate(polytopes)}
    for x, y in itertools.combinations(polytopes[0].variables, 2):
        shapes = [shape(region, {x: y, y: x}) for region in polytopes]
        if all(own in positions for own in shapes):
            symmetry = partial(swapped, {x: y, y: x}, [positions[own] for own in shapes])
            if not combined([(ONE, base), (-ONE, symmetry(base))]):
                yield symmetry


def even_part(system: MomentSystem) -> MomentSystem | None:
    """The system with only its even features, if its statements are symmetric and it has others."""
    span, regions = system.span, system.regions
    centred = [combined([(ONE, f), (-t, {(0, ONE): ONE})]) for f, t in zip(system.features, system.targets)]
    reflections: Iterator[Symmetry] = (
        partial(mirrored, regions, doubled=d) for d in mirrors(regions, system.base, centred)
    )
    for symmetry in itertools.chain(reflections, _swaps(regions, system.base)):
        images = list(map(symmetry, system.features))
        means = [span.mean(image) for image in images]
        if all(mean is not None and normal(mean - t) == 0 for mean, t in zip(means, system.targets)):
            halves = [combined([(ONE / 2, f), (ONE / 2, image)]) for f, image in zip(system.features, images)]
            even = system.fixing(halves, system.targets)
            if len(even.features) < len(system.features):
                return even
    return None
