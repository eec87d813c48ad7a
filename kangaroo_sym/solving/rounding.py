"""Floats that agree only up to their rounding are consistent. Their targets move by no more than that."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import sympy as sp
from flint import fmpq

from kangaroo_sym.domains.blocks import Blocks
from kangaroo_sym.domains.protocol import Contradiction, Domain, Row, V, parameters_of
from kangaroo_sym.errors import UnsupportedError
from kangaroo_sym.exact.linear.scalars import scalar, symbols_of

ROUNDINGS = 64  # that a computed float may have been through


def reconciled(
    domain: Domain[V], rows: Sequence[Row[V]], rounding: Sequence[float], assumptions: Sequence[sp.Basic]
) -> Blocks[V]:
    """The rows, with rounded targets moved if that is what it takes. `rounding` is by statement."""
    slack = {row.origin: fmpq(*(ROUNDINGS * rounding[row.origin]).as_integer_ratio()) for row in rows}
    # Exact rows go first, so that it is the rounded ones that follow from others.
    ordered = sorted(rows, key=lambda row: slack[row.origin] > 0)
    moved = {}
    for j, (combination, gap) in domain.dependencies(ordered).items():
        row, terms = ordered[j], [weight * ordered[i].target for i, weight in combination.items()]
        terms += [row.target, row.target - gap - sum(terms)]  # the last is the constant
        if gap and not any(map(symbols_of, terms)) and abs(gap) <= slack[row.origin] * sum(map(abs, terms)):
            moved[row] = replace(row, target=row.target - gap)
    blocks = Blocks(domain, [moved.get(row, row) for row in rows], assumptions)
    try:
        if not domain.parameters and not parameters_of(domain, rows):
            blocks.check()
    except Contradiction:
        with suppress(Contradiction, UnsupportedError):
            return Blocks(domain, _nearest(domain, rows, slack), assumptions)
    return blocks


def _nearest(domain: Domain[V], rows: Sequence[Row[V]], slack: dict[int, fmpq]) -> list[Row[V]]:
    """The rows with the targets of a law that is within rounding of them all."""
    ranges = []
    for row in rows:
        senses = (1, -1) if slack[row.origin] and not row.sense else (row.sense,)
        room = slack[row.origin] * (abs(row.target) or 1)
        ranges += [replace(row, sense=sense, target=row.target - sense * room) for sense in senses]
    law = domain.member(ranges)
    means = [scalar(domain.mean(law, row.feature)) for row in rows]
    return [
        replace(row, target=mean) if slack[row.origin] and not (mean - row.target) * row.sense > 0 else row
        for row, mean in zip(rows, means)
    ]
