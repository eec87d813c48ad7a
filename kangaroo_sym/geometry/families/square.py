"""Tensors of a family whose means determine its cells."""

from __future__ import annotations

import numpy as np

from kangaroo_sym.domains.cells.member_laws import means_on
from kangaroo_sym.exact.linear.contraction import array_inverse, contract
from kangaroo_sym.exact.linear.scalars import exactly
from kangaroo_sym.geometry.tensors.jets import HALF
from kangaroo_sym.geometry.tensors.manifold import TensorKind
from kangaroo_sym.probability.cumulants import cumulants


def of_square_family(
    quantity: TensorKind, support: np.ndarray, matrix: np.ndarray, cells: np.ndarray, *arguments: np.ndarray
) -> np.ndarray:
    """The cells are linear in the means, and the metric in the cells is 1 / p. Elimination would swell."""
    ones = matrix[:1] * 0 + 1  # in the matrix's own arithmetic
    slopes = array_inverse(np.vstack([ones, matrix]))[:, 1:]
    if quantity == TensorKind("christoffel", 1):
        return _saturated_connection(matrix, slopes, means_on(support, matrix, cells))
    known = contract(slopes.T * cells[support] ** -1, slopes)
    return quantity(cumulants(matrix, cells[support], quantity.order), *arguments, inverse=known)


def _saturated_connection(matrix: np.ndarray, slopes: np.ndarray, means: np.ndarray) -> np.ndarray:
    """`2 Γ[k, i, j]` is the coefficient of `F_k` in `(F_i - η_i) (F_j - η_j)`, which the features span."""
    shifts = np.multiply.outer(exactly(np.eye(len(means), dtype=int)), means)
    products = np.moveaxis(contract(matrix[:, None] * matrix, slopes), -1, 0)
    return (products - shifts - shifts.transpose(0, 2, 1)) * HALF
