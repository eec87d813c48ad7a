"""The smallest face of the simplex that holds every feasible table: forced zeros and forced equalities.

A row whose target is its least or greatest value settles cells by itself. After that, an enclosure of the
maximum-entropy table proves that no other cell is forced to zero, which spares large problems a linear program.
Only where it fails does one find a direction that exposes a smaller face, or that refutes the system.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from flint import fmpq

from kangaroo_sym.domains.cells.linear_programs import clearance
from kangaroo_sym.domains.cells.optima.dual import Dual
from kangaroo_sym.domains.cells.system import Refutation, Span, System
from kangaroo_sym.domains.principles import ENTROPY
from kangaroo_sym.domains.protocol import Direction, Row
from kangaroo_sym.exact.linear.scalars import cleared, exactly, objects

_FEW_CELLS = 100  # up to which a linear program is as quick, and gives sparser directions


@dataclass
class Face:
    """`span` has the support and the rows that hold with equality; `loose` are the other rows.

    `directions` exposed it, in that order. Those at the positions `level` took away no cell, and only showed some
    inequalities to be tight. `dual` maximises the entropy under `span`.
    """

    span: Span
    loose: list[int]
    directions: list[Direction]
    level: list[int]
    dual: Dual

    @property
    def dimension(self) -> int:
        return self.span.design.count - self.span.design.size


def find_face(system: System) -> Face:
    """Raises Contradiction if there is no feasible table."""
    support, directions, level = system.allowed, list[Direction](), list[int]()
    while True:
        support = _settle_rows(system, support, directions)
        forced = {j for direction in directions for j in direction}
        if any(system.rows[j].strict for j in forced):
            raise Refutation(system, directions)
        loose = [j for j, row in enumerate(system.rows) if row.sense and j not in forced]
        span = Span(system, sorted(set(range(len(system.rows))) - set(loose)), support)
        for j, gap in span.gaps().items():
            sign = 1 if gap > 0 else -1
            raise Refutation(system, [*directions, {i: value * sign for i, value in span.nulls[j].items()}])
        face = Face(span, loose, directions, level, Dual.of(span, ENTROPY))
        if not loose and (span.design.size == 1 or face.dual.is_interior):
            return face
        if (ray := face.dual.refutation()) is not None:
            raise Refutation(system, [*directions, dict(zip(span.independent, ray))])
        if span.design.count > _FEW_CELLS and (exposed := _follow_guess(face)) is not None:
            directions.append(exposed[0])
            support = exposed[1]
            continue
        senses = [0] * len(span.independent) + [system.rows[j].sense for j in loose]
        found = clearance(system, span.independent + loose, senses, support)
        if found.room > 0:
            return face
        if np.array_equal(found.support, support):
            level.append(len(directions))
        directions.append(found.direction)
        support = found.support
        if found.room < 0:
            raise Refutation(system, directions)


def _follow_guess(face: Face) -> tuple[Direction, np.ndarray] | None:
    """An exposing direction and the cells that it leaves, from the way in which the float multipliers run off.

    It is their part along the combinations of rows that vanish on the cells that stay positive. It finds all
    forced zeros at once, where a linear program finds a few.
    """
    span, design = face.span, face.span.design
    vanishing = face.dual.vanishing() if design.is_modest else None
    if vanishing is None:
        return None
    inner = Span(span.system, span.independent, design.padded(~vanishing, False))
    y = dict.fromkeys(span.independent, fmpq(0))
    for j, guess in zip(span.independent, face.dual.guess[0]):
        for i, value in inner.nulls.get(j, {}).items():
            y[i] += round(guess * 2**20) * value
    scores = design.exact.forward(cleared(objects(y.values()))[0])
    if inner.gaps() or (scores > 0).any() or not (scores < 0).any():
        return None
    return {j: value for j, value in y.items() if value}, design.padded(scores == 0, False)


def _settle_rows(system: System, support: np.ndarray, directions: list[Direction]) -> np.ndarray:
    """Take out the cells that a single row forces to zero, until no row does."""
    changed = True
    while changed:
        changed = False
        for j, row in enumerate(system.rows[1:], 1):
            if row.feature.dtype == bool and 0 < row.target < 1:
                continue
            sign, gap = _pressed_side(row, support.reshape(system.shape))
            if not sign:
                continue
            left = (support.reshape(system.shape) & (gap == 0)).ravel()
            if np.count_nonzero(left) < np.count_nonzero(support):
                directions.append({j: fmpq(sign), 0: -sign * row.target})
                support, changed = left, True
            if not left.any():
                raise Refutation(system, directions)
    return support


def _pressed_side(row: Row, support: np.ndarray) -> tuple[int, np.ndarray]:
    """1 if the row asks for its greatest value on the support or more, -1 likewise for its least, else 0."""
    unread = tuple(axis for axis, size in enumerate(row.feature.shape) if size == 1)
    if row.feature.dtype == bool and row.target in (0, 1):
        sign = 1 if row.target else -1
        return (sign if row.sense in (0, sign) else 0), row.feature != bool(row.target)
    gap = exactly(row.feature) - row.target
    present = gap[support.any(axis=unread, keepdims=True)]
    for sign in (1, -1):
        if row.sense in (0, sign) and not any(value > 0 if sign > 0 else value < 0 for value in present):
            return sign, gap.astype(bool)
    return 0, gap
