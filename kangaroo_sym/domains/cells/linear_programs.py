"""Linear programs over the feasible tables of a system."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from flint import fmpq

from kangaroo_sym.domains.cells.design import Design
from kangaroo_sym.domains.cells.system import Refutation, System, restricted
from kangaroo_sym.domains.protocol import Contradiction, Direction, Extreme
from kangaroo_sym.exact.linear.scalars import Scalar, exactly, floats, objects
from kangaroo_sym.exact.linear.simplex_method import Unsolvable, Vertex, optimal_vertex
from kangaroo_sym.probability.features import read_axes
from kangaroo_sym.probability.finite_laws import Table
from kangaroo_sym.probability.law import Axes


class _Program:
    """Columns for the cells, then a slack for each inequality, then `extra` ones."""

    def __init__(self, design: Design, senses: Sequence[int], extra: Sequence[np.ndarray] = ()) -> None:
        self.design = design
        self.slacks = -np.diag(senses)[:, np.flatnonzero(senses)]
        self.others = np.hstack([exactly(self.slacks), *(column[:, None] for column in extra)])
        self.other_floats = floats(self.others)
        self.count = design.count + self.others.shape[1]

    def block(self, columns: np.ndarray, exact: bool) -> np.ndarray:
        design, others = (self.design, self.others) if exact else (self.design.in_floats, self.other_floats)
        is_cell = columns < design.count
        result = np.empty((design.size, len(columns)), dtype=others.dtype)
        result[:, is_cell] = design.block(columns[is_cell])
        result[:, ~is_cell] = others[:, columns[~is_cell] - design.count]
        return result

    def prices(self, y: np.ndarray) -> np.ndarray:
        if y.dtype == object:
            return np.concatenate([self.design.exact.forward(y), y @ self.others])
        return np.concatenate([self.design.in_floats.forward(y), y @ self.other_floats])

    def cells(self, vertex: Vertex) -> np.ndarray:
        """A solution's values in all cells."""
        cells = np.full(self.design.total, fmpq(0), dtype=object)
        for column, value in vertex.x.items():
            if column < self.design.count:
                cells[self.design.cells[column]] = value
        return cells


@dataclass
class Clearance:
    """How far above 0 all cells and slacks can be at once, `cells` that are so, and the dual solution.

    If `room` is 0, `direction` exposes a face that holds every feasible table, with the cells in `support`.
    If it is negative, `direction` proves that there is no feasible table.
    """

    room: Scalar
    cells: np.ndarray
    direction: Direction
    support: np.ndarray


def clearance(system: System, rows: Sequence[int], senses: Sequence[int], support: np.ndarray) -> Clearance:
    """The equations among `rows` must be consistent."""
    design = system.design(rows, support)
    lift = (design.exact.backward(np.ones(design.count, dtype=object)) - objects(senses)) * fmpq(
        1, design.count
    )
    program = _Program(design, senses, [lift, -lift])
    costs = np.zeros(program.count, dtype=object)
    costs[-2:] = -1, 1
    vertex = optimal_vertex(program, costs, system.targets(rows))
    cells = program.cells(vertex)
    cells[support] -= vertex.value / design.count
    left = design.padded(vertex.unpriced[: design.count], False)
    return Clearance(-vertex.value, cells.reshape(system.shape), _direction(rows, vertex.y), left)


def extreme_tables(system: System, table: np.ndarray, given: np.ndarray | None) -> list[Extreme]:
    """The least and greatest mean of `table`, perhaps `given` an event, where inequalities are not strict.

    For a conditional mean the cells are rescaled until the event has weight 1 (Charnes and Cooper).
    """
    rows = range(len(system.rows))
    senses, targets = [row.sense for row in system.rows], system.targets(rows)
    if given is None:
        program = _Program(system.design(rows, system.allowed), senses)
    else:
        design = system.design(rows, system.allowed, given)
        program = _Program(design, [*senses, 0], [-np.append(targets, 0)])
        table, targets = np.where(given, exactly(table), 0), objects([0] * len(rows) + [1])
    costs = np.zeros(program.count, dtype=object)
    costs[: program.design.count] = np.broadcast_to(exactly(table), system.shape).ravel()[system.allowed]
    found = []
    for direction in (1, -1):
        try:
            vertex = optimal_vertex(program, costs if direction > 0 else -costs, targets)
        except Unsolvable as proof:
            raise Refutation(system, [_direction(rows, proof.y)]) from None
        cells = program.cells(vertex)
        cells = cells if given is None else cells / vertex.x[program.count - 1]
        found.append(Extreme(vertex.value * direction, Table(cells.reshape(system.shape))))
    return found


def _direction(rows: Sequence[int], y: np.ndarray) -> Direction:
    return {j: value for j, value in zip(rows, y) if value}


def mean_range(system: System, table: np.ndarray, given: np.ndarray | None = None) -> list[Extreme] | None:
    """The ends of the range of a mean, found on the one block that matters. None if `given` is impossible there."""
    axes, part = linked_block(system, table, given)
    try:
        return extreme_tables(
            part, restricted(table, axes), None if given is None else restricted(given, axes)
        )
    except Contradiction:
        if given is None:
            raise
        return None


def linked_block(system: System, *tables: np.ndarray | None) -> tuple[Axes, System]:
    """The traits that the statements link to those that `tables` read, and the statements on them."""
    read = tuple({axis for table in tables if table is not None for axis in read_axes(table)})
    return next(block for block in system.blocks(read) if set(read) <= set(block[0]))
