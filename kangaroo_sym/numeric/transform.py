"""The subset-sum transform of a table, pruned to the sums that are wanted.

A pattern fixes the values of some axes and leaves the others free. Its code has one digit per axis: 0 for free,
else 1 + the value. Axes are summed out one at a time, and patterns with a common start share the work, so all
margins of low order cost a few passes over the cells. Arrays may hold floats, integers, rationals or balls.
"""

from __future__ import annotations

from typing import Any

import numpy as np


def encode(patterns: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The codes of patterns, given as rows of values with -1 for a free axis."""
    return (patterns + 1) @ np.cumprod([1, *(size + 1 for size in shape[:0:-1])], dtype=np.int64)[::-1]


def intersections(patterns: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """For each pair of patterns, the code of the cells in both, and whether there are any."""
    codes = np.zeros((len(patterns),) * 2, dtype=np.int64)
    meet = np.ones(codes.shape, dtype=bool)
    for values, size in zip(patterns.T.astype(np.int32) + 1, shape):
        high, low = np.maximum.outer(values, values), np.minimum.outer(values, values)
        meet &= (low == 0) | (low == high)
        codes *= size + 1
        codes += high
    return codes, meet


class Transform:
    """Sums over the cells of each pattern, and the transpose of that map."""

    def __init__(self, shape: tuple[int, ...], codes: np.ndarray) -> None:
        prefixes, self.leaves = np.unique(codes, return_inverse=True)
        self.levels: list[tuple[Any, ...]] = []
        for size in reversed(shape):
            parents, digits = np.divmod(prefixes, size + 1)
            is_first = np.concatenate([[True], parents[1:] != parents[:-1]])
            prefixes, parent = parents[is_first], np.cumsum(is_first) - 1
            free, fixed = np.flatnonzero(digits == 0), np.flatnonzero(digits)
            summed = slice(None) if len(free) == len(prefixes) else parent[free]
            self.levels.append((len(prefixes), size, free, summed, fixed, (parent[fixed], digits[fixed] - 1)))

    def sums(self, cells: np.ndarray) -> np.ndarray:
        """For each pattern, the sum of its cells."""
        for count, size, free, summed, fixed, picked in reversed(self.levels):
            parents = cells.reshape(count, size, -1)
            cells = np.empty((len(free) + len(fixed), parents.shape[2]), dtype=cells.dtype)
            whole = parents[summed]
            cells[free] = whole[:, 0] + whole[:, 1] if size == 2 else whole.sum(axis=1)
            cells[fixed] = parents[picked]
        return cells.ravel()[self.leaves]

    def spread(self, values: np.ndarray, operation: np.ufunc = np.add) -> np.ndarray:
        """For each cell, the sum (or product) of the values of the patterns that hold it."""
        cells = np.full(self.leaves.max() + 1, operation.identity, dtype=values.dtype)
        operation.at(cells, self.leaves, values)
        for count, size, free, summed, fixed, picked in self.levels:
            children = cells.reshape(len(free) + len(fixed), -1)
            cells = np.empty((count, size, children.shape[1]), dtype=values.dtype)
            if not isinstance(summed, slice):
                cells.fill(operation.identity)
            cells[summed] = children[free, None]
            cells[picked] = operation(cells[picked], children[fixed])
        return cells.ravel()
