"""Systems that fix the probability of each cell of their finite traits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from kangaroo_sym.domains.line.supports.pieces import cells_of
from kangaroo_sym.domains.line.supports.system import MomentSystem, TermSpan, TermVector
from kangaroo_sym.domains.line.supports.terms import ONE
from kangaroo_sym.errors import InfeasibleError


def indicator(indexes: Sequence[int]) -> TermVector:
    """The function that is 1 on some regions."""
    return {(index, ONE): ONE for index in indexes}


def stratified(system: MomentSystem) -> MomentSystem | None:
    """The system of one block with a stratum for each cell, and without the features that only weigh those."""
    if len(cells := cells_of(system.regions)) == 1:
        return None
    span, steps = system.span, list(map(indicator, cells))
    shares = [share for step in steps if (share := span.mean(step)) is not None]
    if len(shares) < len(cells):
        return None
    if (system.known & shares).is_impossible:
        raise InfeasibleError("They put a probability outside its range.")
    basis = TermSpan(system.regions, [*steps, *system.features], [*shares, *system.targets]).basis()
    # Each cell's indicator is solved for its last region. The other functions then span the rest.
    lasts = {(cell[-1], ONE) for cell in cells}
    kept = [(vector, mean) for key, vector, mean in basis if key not in lasts]
    return replace(
        system,
        features=tuple(vector for vector, _ in kept),
        targets=tuple(mean for _, mean in kept),
        strata=tuple(zip(map(tuple, cells), shares)),
    )
