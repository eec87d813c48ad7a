"""Large sparse systems of rational equations, such as the basis of a linear program on a table's margins.

FLINT's solve is dense, and deaf to Ctrl-C. So the unknowns that cause little fill are eliminated first
(Markowitz), and FLINT gets only the small core that is left.
"""

from __future__ import annotations

import numpy as np
from flint import fmpq

from kangaroo_sym.exact.linear.scalars import Scalar, is_rational
from kangaroo_sym.exact.linear.systems import solve

_CORE = 300  # unknowns, up to which the dense solve is the quicker
_MOST_FILL = 10_000  # entries that one elimination may change


def sparse_solve(matrix: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The solution of a square system. Raises ZeroDivisionError if it is singular."""
    if len(matrix) <= _CORE:
        return solve(matrix, right)
    is_entry = matrix.astype(bool)
    if is_entry.mean() > 0.1 or not is_rational(matrix[is_entry]):
        return solve(matrix, right)
    rows = {i: {int(j): fmpq(matrix[i, j]) for j in np.flatnonzero(line)} for i, line in enumerate(is_entry)}
    users = {j: set(np.flatnonzero(line).tolist()) for j, line in enumerate(is_entry.T)}
    targets: list[Scalar] = list(right)
    eliminated = []
    while len(rows) > _CORE and (pivot := _cheap_pivot(rows, users)) is not None:
        i, j = pivot
        row = rows.pop(i)
        for k in row:
            users[k].remove(i)
        entry = row.pop(j)
        for other in users.pop(j):
            changed = rows[other]
            factor = changed.pop(j) / entry
            targets[other] = targets[other] - targets[i] * factor
            for k, value in row.items():
                changed[k] = changed.get(k, 0) - value * factor
                users[k].add(other)
                if not changed[k]:
                    del changed[k]
                    users[k].remove(other)
        eliminated.append((j, entry, row, targets[i]))
    x = np.zeros(len(matrix), dtype=object)
    core = np.array([[row.get(j, 0) for j in users] for row in rows.values()], dtype=object)
    x[list(users)] = solve(core, np.array(targets, dtype=object)[list(rows)])
    for j, entry, row, target in reversed(eliminated):
        x[j] = (target - sum(x[k] * value for k, value in row.items())) / entry
    return x


def _cheap_pivot(rows: dict[int, dict[int, fmpq]], users: dict[int, set[int]]) -> tuple[int, int] | None:
    """The better entry of the shortest row and of the shortest column, unless both cause too much fill."""
    i, j = (list(lines)[np.fromiter(map(len, lines.values()), int).argmin()] for lines in (rows, users))
    if not rows[i] or not users[j]:
        raise ZeroDivisionError("singular matrix")
    entries = [*((i, k) for k in rows[i]), *((k, j) for k in users[j])]
    fill, row, column = min(((len(rows[a]) - 1) * (len(users[b]) - 1), a, b) for a, b in entries)
    return (row, column) if fill <= _MOST_FILL else None
