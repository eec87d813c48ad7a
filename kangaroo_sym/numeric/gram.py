"""Float computations on positive semidefinite matrices."""

from __future__ import annotations

import numpy as np

ROUNDOFF = 2.0**-53
_BLOCK = 48


def least_eigenvalue(matrix: np.ndarray, roundings: float) -> float:
    """A proved lower bound on the least eigenvalue of a Gram matrix scaled to a unit diagonal, or 0.

    Each entry may carry `roundings` rounding errors. By Cauchy-Schwarz they move an eigenvalue by at most that
    many roundoffs times the size, and so do those of a Cholesky factorisation that runs to its end (Rump,
    "Verification of positive definiteness", BIT 46, 2006).
    """
    size, diagonal = len(matrix), matrix.diagonal()
    if not size or not np.isfinite(matrix).all() or diagonal.min() < 1e-280:
        return 0.0
    scale = np.sqrt(diagonal)
    scaled = matrix / scale / scale[:, None]
    try:
        shift = 0.9 * np.linalg.eigvalsh(scaled)[0]
        np.linalg.cholesky(scaled - shift * np.eye(size))
    except np.linalg.LinAlgError:
        return 0.0
    return max(0.0, float(shift) - 2 * (roundings + size + 8) * ROUNDOFF * size)


def earliest_independent(gram: np.ndarray) -> list[int]:
    """A guess at the rows that do not depend on earlier ones, by a blocked Cholesky that skips null pivots."""
    rest, pivots = gram.copy(), []
    for start in range(0, len(gram), _BLOCK):
        factor = np.zeros((0, len(rest)))
        for k in range(min(_BLOCK, len(rest))):
            row = rest[k] - factor[:, k] @ factor
            if row[k] > 1e-9 * gram[start + k, start + k]:
                factor = np.vstack([factor, row / np.sqrt(row[k])])
                pivots.append(start + k)
        rest = rest[_BLOCK:, _BLOCK:] - factor[:, _BLOCK:].T @ factor[:, _BLOCK:]
    return pivots
