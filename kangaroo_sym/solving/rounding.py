"""Floats that agree only up to their rounding are consistent. Their targets move by no more than that."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from flint import fmpq

from kangaroo_sym.domains.cells.blocks import Blocks
from kangaroo_sym.domains.cells.linear_programs import extreme_tables
from kangaroo_sym.domains.cells.system import Contradiction, Span, System
from kangaroo_sym.exact.linear.scalars import exactly

ROUNDINGS = 64  # that a computed float may have been through


def reconciled(system: System, rounding: Sequence[float]) -> System:
    """The system, with rounded targets moved if that is what it takes. `rounding` is by statement."""
    slack = [fmpq(0)] + [
        fmpq(*(ROUNDINGS * rounding[row.origin]).as_integer_ratio()) for row in system.rows[1:]
    ]
    rows = list(system.rows)
    # Exact rows go first, so that it is the rounded ones that follow from others.
    span = Span(
        system,
        sorted((j for j, row in enumerate(rows) if not row.sense), key=lambda j: slack[j] > 0),
        system.allowed,
    )
    for j, gap in span.gaps().items():
        if abs(gap) <= slack[j] * sum(abs(value * rows[i].target) for i, value in span.nulls[j].items()):
            rows[j] = replace(rows[j], target=rows[j].target - gap)
    moved = system.with_rows(rows[1:])
    try:
        Blocks(moved).check()
    except Contradiction:
        return _nearest(system, slack) or moved
    return moved


def _nearest(system: System, slack: list[fmpq]) -> System | None:
    """The targets of a table that is within rounding of every row, if there is one."""
    ranges = []
    for row, relative in zip(system.rows[1:], slack[1:]):
        senses = (1, -1) if relative and not row.sense else (row.sense,)
        room = relative * (abs(row.target) or 1)
        ranges += [replace(row, sense=sense, target=row.target - sense * room) for sense in senses]
    try:
        cells = extreme_tables(
            system.with_rows(ranges), np.zeros((1,) * len(system.shape), dtype=bool), directions=[1]
        )[0].cells
    except Contradiction:
        return None
    rows = []
    for row, relative in zip(system.rows[1:], slack[1:]):
        mean = (exactly(row.table) * cells.reshape(system.shape)).sum()
        rows.append(
            replace(row, target=mean) if relative and not (mean - row.target) * row.sense > 0 else row
        )
    return system.with_rows(rows)
