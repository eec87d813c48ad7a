"""Sums of products of arrays whose entries are FLINT rationals, balls or `Fraction`s."""

from __future__ import annotations

from typing import Any

import numpy as np
from flint import arb, arb_mat, fmpq

from kangaroo_sym.exact.forms.fraction import Fraction
from kangaroo_sym.exact.linear.scalars import entrywise, exactly, is_rational, objects
from kangaroo_sym.exact.linear.systems import flint_matrix
from kangaroo_sym.numeric.precision import quietly


@quietly
def contract(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The contraction of the last axis of `a` with the first axis of `b`."""
    shape = a.shape[:-1] + b.shape[1:]
    if not (a.size and b.size):
        return np.full(shape, fmpq(0), dtype=object)
    left, right = a.reshape(-1, a.shape[-1]), b.reshape(len(b), -1)
    if object not in (a.dtype, b.dtype):
        return np.einsum("ij,kj->ik", left, np.ascontiguousarray(right.T)).reshape(shape)
    if is_rational(a) and is_rational(b):
        return objects((flint_matrix(left) * flint_matrix(right)).entries()).reshape(shape)
    if _holds(arb, a) or _holds(arb, b):
        return objects((_ball_matrix(left) * _ball_matrix(right)).entries()).reshape(shape)
    return lowest(exactly(left) @ exactly(right)).reshape(shape)


def lowest(values: np.ndarray) -> np.ndarray:
    """The values, with each `Fraction` cancelled."""
    return entrywise(_cancelled, values) if _holds(Fraction, values) else values


def array_inverse(matrix: np.ndarray) -> np.ndarray:
    """Raises ZeroDivisionError for a singular matrix. Balls that cannot be told from one give NaN."""
    size = len(matrix)
    if is_rational(matrix):
        return objects(flint_matrix(matrix).inv().entries()).reshape(size, size)
    if _holds(arb, matrix):
        return objects(_ball_matrix(matrix).inv(nonstop=True).entries()).reshape(size, size)
    rows = np.hstack([matrix, matrix * 0 + exactly(np.eye(size, dtype=int))])
    for k in range(size):
        pivot = next((i for i in range(k, size) if rows[i, k]), None)
        if pivot is None:
            raise ZeroDivisionError("singular matrix")
        if isinstance(rows[k, k], Fraction):
            largest = max((value.top for value in rows.flat), key=len)
            rows[k, k].field.afford(largest, largest, size * (size - k - 1))
        rows[[k, pivot]] = rows[[pivot, k]]
        rows[k] = lowest(rows[k] * rows[k, k] ** -1)
        for i in range(size):
            if i != k and rows[i, k]:
                rows[i] = lowest(rows[i] - rows[k] * rows[i, k])
    return rows[:, size:]


def _holds(kind: type, values: np.ndarray) -> bool:
    return values.dtype == object and any(isinstance(value, kind) for value in values.flat)


def _ball_matrix(matrix: np.ndarray) -> arb_mat:
    return arb_mat(matrix.shape[0], matrix.shape[1], matrix.ravel().tolist())


def _cancelled(value: Any) -> Any:
    return value.cancelled() if isinstance(value, Fraction) else value


def leading_minors(matrix: np.ndarray) -> np.ndarray:
    """A symmetric matrix is positive definite if these are all positive (Sylvester). After a 0 they all count as 0."""
    minors = [matrix[0, 0]]
    while len(matrix) > 1 and (isinstance(pivot := matrix[0, 0], arb) or pivot):
        matrix = lowest(matrix[1:, 1:] - np.outer(matrix[1:, 0], matrix[0, 1:] * (fmpq(1) / pivot)))
        minors.append(_cancelled(minors[-1] * matrix[0, 0]))
    return objects(minors + minors[-1:] * (len(matrix) - 1))


def determinant(matrix: np.ndarray) -> np.ndarray:
    """As an array without axes."""
    if is_rational(matrix) or _holds(arb, matrix):
        return objects([(flint_matrix if is_rational(matrix) else _ball_matrix)(matrix).det()]).reshape(())
    product = matrix[0, 0] * 0 + 1
    while (
        len(matrix) and (row := next((i for i, value in enumerate(matrix[:, 0]) if value), None)) is not None
    ):
        pivot, others = matrix[row], np.delete(matrix, row, axis=0)
        product = _cancelled(product * pivot[0] * (-1) ** row)
        matrix = lowest(others[:, 1:] - np.outer(others[:, 0], pivot[1:] * pivot[0] ** -1))
    return objects([product * 0 if len(matrix) else product]).reshape(())
