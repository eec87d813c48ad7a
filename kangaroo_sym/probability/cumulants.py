"""Second and third cumulants of features, in any arithmetic."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from kangaroo_sym.exact.linear.contraction import contract, lowest
from kangaroo_sym.exact.linear.scalars import exactly


def cumulants(values: np.ndarray, weights: np.ndarray, order: int) -> list[np.ndarray]:
    """The covariances of the rows of `values` and, if `order`, their third cumulants. Weights sum to 1."""
    rows, columns, place = index_pairs(len(values))
    weighted = exactly(values) * weights
    moments = [lowest(weighted.sum(axis=1)), contract(weighted, values.T)]
    if order:
        moments.append(contract(values[rows] * values[columns], weighted.T)[place])
    return central(moments)


def central(moments: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Second and third cumulants from the means of the features, their pairs and perhaps their triples."""
    mean, outer = moments[0], np.multiply.outer
    square = outer(mean, mean)
    result = [lowest(moments[1] - square)]
    for third in moments[2:]:
        mixed = outer(mean, result[0])
        result.append(
            lowest(third - mixed - mixed.transpose(1, 0, 2) - mixed.transpose(1, 2, 0) - outer(mean, square))
        )
    return result


def index_pairs(size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pairs `i <= j`, and for any `i, j` the place of its pair."""
    rows, columns = np.triu_indices(size)
    place = np.empty((size, size), dtype=int)
    place[rows, columns] = place[columns, rows] = np.arange(len(rows))
    return rows, columns, place
