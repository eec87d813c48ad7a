"""Exact linear algebra on object arrays: FLINT for rationals, sparse elimination for any other scalars."""

from __future__ import annotations

import numpy as np
from flint import fmpq, fmpq_mat, fmpz_mat

from kangaroo_sym.exact.linear.scalars import Scalar, exactly, is_rational, objects
from kangaroo_sym.numeric.gram import earliest_independent, least_eigenvalue


class Echelon:
    """Sparse equations `sum(row[k] * x[k]) = target` in reduced form. Each is solved for its last unknown."""

    def __init__(self) -> None:
        self.solved: dict[int, tuple[dict[int, Scalar], Scalar]] = {}  # x[k] = target - sum(row * x)
        self._users: dict[int, set[int]] = {}

    def reduce(self, row: dict[int, Scalar], target: Scalar) -> tuple[dict[int, Scalar], Scalar]:
        """The equation with the solved unknowns put in."""
        rest = {k: value for k, value in row.items() if k not in self.solved}
        for k in row.keys() & self.solved.keys():
            others, constant = self.solved[k]
            target = target - row[k] * constant
            for j, value in others.items():
                rest[j] = rest.get(j, 0) - row[k] * value
        return {k: value for k, value in rest.items() if value}, target

    def add(self, row: dict[int, Scalar], target: Scalar) -> Scalar | None:
        """Add an equation. If it depends on the others, return by how much its target is off instead."""
        row, target = self.reduce(row, target)
        if not row:
            return target
        pivot = max(row)
        scale = fmpq(1) / row.pop(pivot)
        self.solved[pivot] = ({k: value * scale for k, value in row.items()}, target * scale)
        users = self._users.pop(pivot, set())
        for k in users:
            self.solved[k] = self.reduce(*self.solved[k])
        for k in row:
            self._users.setdefault(k, set()).update(users, [pivot])
        return None


def flint_matrix(matrix: np.ndarray) -> fmpq_mat:
    """A rational array as a FLINT matrix."""
    if matrix.dtype != object:
        return fmpq_mat(fmpz_mat(matrix.shape[0], matrix.shape[1], matrix.astype(np.int64).ravel().tolist()))
    return fmpq_mat(matrix.shape[0], matrix.shape[1], matrix.ravel().tolist())


def row_reduce(matrix: np.ndarray) -> tuple[list[int], np.ndarray]:
    """The earliest independent columns, and every column as a combination of those."""
    width = matrix.shape[1]
    if is_rational(matrix):
        reduced, rank = flint_matrix(matrix).rref()
        rows = objects(reduced.entries()[: rank * width]).reshape(rank, width)
        return [int(first) for first in rows.astype(bool).argmax(axis=1)] if rank else [], rows
    echelon = Echelon()
    for row in matrix:
        echelon.add({-k: value for k, value in enumerate(row) if value}, 0)
        if len(echelon.solved) == width:
            break
    pivots = sorted(-k for k in echelon.solved)
    rows = np.full((len(pivots), width), fmpq(0), dtype=object)
    for row, pivot in zip(rows, pivots):
        row[pivot] = fmpq(1)
        for k, value in echelon.solved[-pivot][0].items():
            row[-k] = value
    return pivots, rows


def dependencies(gram: np.ndarray) -> tuple[list[int], np.ndarray]:
    """`row_reduce` of a Gram matrix. Floats propose integer relations, which are then checked exactly."""
    if gram.dtype != object and len(gram) > 24 and np.abs(gram).max() < 2**40:
        matrix = gram.astype(float)
        pivots = earliest_independent(matrix)
        if least_eigenvalue(matrix[np.ix_(pivots, pivots)], 0) > 0:
            rows = np.rint(np.linalg.solve(matrix[np.ix_(pivots, pivots)], matrix[pivots]))
            is_earliest = not rows[np.array(pivots)[:, None] > np.arange(len(gram))].any()
            is_exact = np.abs(rows).sum(axis=0).max() * matrix.max() < 2**53  # so no product below is rounded
            if is_earliest and is_exact and np.array_equal(matrix[:, pivots] @ rows, matrix):
                return pivots, rows.astype(np.int64)
    return row_reduce(gram)


def solve(matrix: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The solution of a square system, for a vector or a matrix. Raises ZeroDivisionError if it is singular."""
    size = len(matrix)
    columns = right.reshape(size, -1)
    if not is_rational(matrix):
        pivots, rows = row_reduce(np.hstack([matrix, exactly(columns)]))
        if pivots[:size] != list(range(size)):
            raise ZeroDivisionError("singular matrix")
        return rows[:, size:].reshape(right.shape)
    if is_rational(right):
        return objects(flint_matrix(matrix).solve(flint_matrix(columns)).entries()).reshape(right.shape)
    return combine(objects(flint_matrix(matrix).inv().entries()).reshape(size, size), right)


def combine(matrix: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`matrix @ right`, passing over zeros, which matters where each operation goes through SymPy."""
    if right.ndim == 2:
        return np.stack([combine(matrix, column) for column in right.T], axis=1)
    used = matrix != 0
    return objects(sum(exactly(row[some]) * right[some], fmpq(0)) for row, some in zip(matrix, used))
