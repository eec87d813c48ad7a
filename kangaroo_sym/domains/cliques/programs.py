"""Linear programs on the marginals of the cliques. Those that agree on the separators all come from some law."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np
from flint import fmpq

from kangaroo_sym import limits
from kangaroo_sym.domains.cliques.frame import Frame, Vector
from kangaroo_sym.domains.protocol import Contradiction, Extreme, Row
from kangaroo_sym.exact.linear.scalars import Scalar, floats, objects
from kangaroo_sym.exact.linear.simplex_method import Unsolvable, Vertex, optimal_vertex
from kangaroo_sym.numeric.junction import Tables, Tree, flat
from kangaroo_sym.numeric.precision import quietly
from kangaroo_sym.probability.networks import Network
from kangaroo_sym.probability.splitting import Split


class Program:
    """Columns for the possible cells, a slack for each inequality, and last the mass, which scales the targets."""

    def __init__(self, frame: Frame, rows: Sequence[Row[Split]]) -> None:
        self.frame, self.rows, tree = frame, rows, frame.tree
        self.cells = np.flatnonzero(flat(frame.support))
        self.slacks = [j for j, row in enumerate(rows) if row.sense]
        self.mass = len(self.cells) + len(self.slacks)
        columns = np.full(frame.starts[-1], -1)
        columns[self.cells] = np.arange(len(self.cells))
        self.columns = frame.tables(columns)
        self.lines = [self.line(row.feature) | {self.mass: -row.target} for row in rows]
        for column, j in enumerate(self.slacks, len(self.cells)):
            self.lines[j][column] = -rows[j].sense
        for k, parent in enumerate(tree.parents):
            own = self.columns[k].reshape(len(self.columns[k]), -1).T
            above = np.array([[self.mass]])
            if parent is not None:
                places = [tree.cliques[parent].index(axis) for axis in tree.cliques[k][1:]]
                above = np.moveaxis(self.columns[parent], places, range(len(places))).reshape(len(own), -1)
            for plus, minus in zip(own.tolist(), above.tolist()):
                line = {c: side for side, some in ((1, plus), (-1, minus)) for c in some if c >= 0}
                self.lines += [line] if line else []
        limits.check(
            len(self.lines), limits.COUPLED, "equations tie the cliques' marginals in one linear program"
        )

    def line(self, feature: Split) -> Vector:
        tree, found = self.frame.tree, Vector()
        for scope, table in feature.tables:
            k = cast(int, tree.home(scope))
            values = np.broadcast_to(tree.lifted(scope, table, k), tree.shapes[k])
            for column, value in zip(self.columns[k].ravel().tolist(), values.flat):
                if column >= 0 and value:
                    found[column] = found.get(column, 0) + value
        return found

    def origins(self, y: np.ndarray) -> list[int]:
        return [row.origin for row, weight in zip(self.rows, y) if weight]

    def law(self, x: Mapping[int, Scalar]) -> Network:
        cells = np.full(self.frame.starts[-1], fmpq(0))
        cells[self.cells] = objects(x.get(column, fmpq(0)) for column in range(len(self.cells)))
        return of_marginals(self.frame.tree, self.frame.tables(cells))

    def extremes(self, feature: Split, given: Split | None) -> list[Extreme]:
        """For a conditional mean the mass is scaled until the event has the weight 1 (Charnes and Cooper)."""
        lines = [*self.lines, {self.mass: 1} if given is None else self.line(given)]
        matrix, targets = Sparse(lines, self.mass + 1), objects([fmpq(0)] * len(self.lines) + [fmpq(1)])
        own = self.line(feature if given is None else feature * given)
        costs, found = objects(own.get(column, 0) for column in range(self.mass + 1)), []
        for side in (1, -1):
            try:
                vertex = optimal_vertex(matrix, costs * side, targets)
            except Unsolvable as proof:
                raise Contradiction(self.origins(proof.y)) from None
            found.append(Extreme(vertex.value * side, self.law(vertex.x)))
        return found

    def clearance(self) -> tuple[Scalar, Vertex]:
        """How far above 0 all the columns can be at once. Past the mass, that is the difference of two more."""
        lines = [*self.lines, {self.mass: 1}]
        sums = [sum(value for column, value in line.items() if column != self.mass) for line in lines]
        lines = [line | {self.mass + 1: total, self.mass + 2: -total} for line, total in zip(lines, sums)]
        costs, targets = (
            objects([0] * (self.mass + 1) + [-1, 1]),
            objects([fmpq(0)] * len(self.lines) + [fmpq(1)]),
        )
        try:
            vertex = optimal_vertex(Sparse(lines, self.mass + 3), costs, targets)
        except Unsolvable as proof:
            raise Contradiction(self.origins(proof.y)) from None
        return -vertex.value, vertex


class Sparse:
    """A matrix by its lines, as `Columns`."""

    def __init__(self, lines: Sequence[Vector], count: int) -> None:
        entries = [
            (i, column, value) for i, line in enumerate(lines) for column, value in line.items() if value
        ]
        self.size, self.count = len(lines), count
        self.rows, self.columns = (np.array([entry[k] for entry in entries]) for k in (0, 1))
        self.values = objects(entry[2] for entry in entries)
        self.floats = floats(self.values)

    def block(self, columns: np.ndarray, exact: bool) -> np.ndarray:
        values, places = self.values if exact else self.floats, np.full(self.count, -1)
        places[columns] = np.arange(len(columns))
        result, is_used = np.zeros((self.size, len(columns)), dtype=values.dtype), places[self.columns] >= 0
        result[self.rows[is_used], places[self.columns[is_used]]] = values[is_used]
        return result

    def prices(self, y: np.ndarray) -> np.ndarray:
        result = np.zeros(self.count, dtype=y.dtype)
        np.add.at(result, self.columns, y[self.rows] * (self.values if y.dtype == object else self.floats))
        return result


@quietly
def of_marginals(tree: Tree, marginals: Tables) -> Network:
    """The law of the greatest entropy that has them."""
    totals = (table.sum(axis=0, keepdims=True) for table in marginals)
    conditionals = [table / np.where(total.astype(bool), total, 1) for table, total in zip(marginals, totals)]
    return Network.of(tree.sizes, list(zip(tree.cliques, conditionals)))
