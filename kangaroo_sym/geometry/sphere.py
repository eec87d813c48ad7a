"""The square roots of a table's cells as balls: a point on the unit sphere."""

from __future__ import annotations

import numpy as np
from flint import arb

from kangaroo_sym.exact.linear.scalars import objects
from kangaroo_sym.numeric.precision import precision
from kangaroo_sym.probability.finite_laws import FiniteLaw

GUARD_BITS = 24  # for sums over many cells


def root(value: arb) -> arb:
    """The square root of a number that is not negative, though its ball may reach below 0."""
    return value.sqrt() if value > 0 else arb(0).union(value.abs_upper().sqrt())


def roots(law: FiniteLaw, bits: int) -> np.ndarray:
    """The square root of each cell, flat."""
    cells = law.balls(bits).ravel().tolist()
    with precision(bits + GUARD_BITS):
        return objects(map(root, cells))


def angle(first: np.ndarray, second: np.ndarray) -> arb:
    """The angle between two unit vectors. The chord keeps the digits that an arc cosine near 1 would lose."""
    chord = first - second
    return 2 * (root(chord @ chord) / 2).asin()


def distance(p: FiniteLaw, q: FiniteLaw, bits: int) -> arb:
    """The Fisher distance of two laws."""
    ends = roots(p, bits), roots(q, bits)
    with precision(bits + GUARD_BITS):
        return 2 * angle(*ends)
