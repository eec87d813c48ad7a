"""Exact linear algebra on the features of a junction tree.

For each value of its separator, a clique's first possible cell is its reference. A sum of tables is, in just one way, a
constant plus a combination of the indicators of the other possible cells.
"""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np
from flint import fmpq

from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.domains.protocol import Dependence, Row
from kangaroo_sym.exact.linear.scalars import Scalar, objects
from kangaroo_sym.exact.linear.systems import Echelon
from kangaroo_sym.numeric.junction import Factor, Scope, Tables, Tree
from kangaroo_sym.numeric.precision import quietly
from kangaroo_sym.probability.splitting import Split

Vector = dict[int, Scalar]  # by the number of a cell among those of all the cliques


class Frame(Lazy):
    """`support` has the cells of each clique that may be positive."""

    def __init__(self, tree: Tree, allowed: Tables) -> None:
        self.tree, self.support = tree, tree.supports(allowed)
        self.starts = [0, *itertools.accumulate(map(math.prod, tree.shapes))]

    @property
    def is_empty(self) -> bool:
        return not all(table.any() for table in self.support)

    @cached
    def dimension(self) -> int:
        return sum(int(table.sum() - table.any(axis=0).sum()) for table in self.support)

    @quietly
    def vector(self, factors: Sequence[Factor]) -> tuple[Vector, Scalar] | None:
        """The combination and the constant. None if a table lies in no clique."""
        tree, pending, vector, constant = self.tree, dict[int, np.ndarray](), Vector(), fmpq(0)
        queue: list[int] = []

        def add(scope: Scope, table: np.ndarray, k: int) -> None:
            if k not in pending:
                heapq.heappush(queue, k)
            pending[k] = pending.get(k, 0) + tree.lifted(scope, table, k)

        for scope, table in factors:
            if (k := tree.home(scope)) is None:
                return None
            add(scope, table, k)
        while queue:
            k = heapq.heappop(queue)
            support, table = self.support[k], np.broadcast_to(pending.pop(k), tree.shapes[k])
            reference = np.take_along_axis(table, support.argmax(axis=0, keepdims=True), axis=0)
            gaps = (table - reference).ravel()
            vector |= {self.starts[k] + i: gaps[i] for i in np.flatnonzero(support).tolist() if gaps[i]}
            values = reference[support.any(axis=0, keepdims=True)]
            if (parent := tree.parents[k]) is None or not any(values - values[0]):
                constant = constant + values[0]
            else:
                add(tree.cliques[k][1:], reference[0, ...], parent)
        return vector, constant

    def tables(self, values: np.ndarray) -> Tables:
        """Values for all the cells, clique by clique."""
        return [
            values[a:b].reshape(shape)
            for (a, b), shape in zip(itertools.pairwise(self.starts), self.tree.shapes)
        ]

    @quietly
    def marginals(self, values: Mapping[int, Scalar]) -> Tables:
        """From the probabilities of the cells that are no reference."""
        cells = np.full(self.starts[-1], fmpq(0))
        cells[list(values)] = objects(values.values())
        tree, tables = self.tree, self.tables(cells)
        for k in reversed(range(len(tables))):
            parent = tree.parents[k]
            whole = fmpq(1) if parent is None else tree.margin(tables[parent], parent, tree.cliques[k][1:])
            rest = whole - tables[k].sum(axis=0, keepdims=True)
            np.put_along_axis(tables[k], self.support[k].argmax(axis=0, keepdims=True), rest, axis=0)
        return tables


class Span(Lazy):
    """Equations on a frame: the earliest `independent` ones, and by how much the targets of the others are off."""

    def __init__(self, frame: Frame, rows: Mapping[int, Row[Split]]) -> None:
        self.frame, self.rows = frame, rows

    @cached
    def vectors(self) -> dict[int, tuple[Vector, Scalar]]:
        """With the targets of the vectors."""
        found = {
            j: cast(tuple[Vector, Scalar], self.frame.vector(row.feature.tables))
            for j, row in self.rows.items()
        }
        return {j: (vector, self.rows[j].target - constant) for j, (vector, constant) in found.items()}

    @cached
    def _reduced(self) -> tuple[Echelon, dict[int, Scalar]]:
        """The cells nearest the root are solved for last, which keeps a chain's equations short."""
        echelon = Echelon()
        gaps = {j: echelon.add(_turned(vector), target) for j, (vector, target) in self.vectors.items()}
        return echelon, {j: gap for j, gap in gaps.items() if gap is not None}

    @property
    def gaps(self) -> dict[int, Scalar]:
        return self._reduced[1]

    @cached
    def independent(self) -> list[int]:
        return [j for j in self.rows if j not in self.gaps]

    def dependencies(self) -> dict[int, Dependence]:
        """Each row carries an unknown of its own, after all the cells, which records what is added to it."""
        echelon, found, last = Echelon(), {}, self.frame.starts[-1]
        for j, (vector, target) in self.vectors.items() if self.gaps else ():
            row, _ = echelon.reduce(_turned(vector) | {-last - j: fmpq(1)}, target)
            if j in self.gaps:
                found[j] = Dependence({-k - last: -c for k, c in row.items() if k != -last - j}, self.gaps[j])
            else:
                echelon.add(row, 0)
        return found

    def reduced(self, feature: Split) -> tuple[Vector, Scalar] | None:
        """What the equations leave open of a mean, and the rest of it."""
        if (
            any(len(term) > 1 for term in feature.terms)
            or (found := self.frame.vector(feature.tables)) is None
        ):
            return None
        rest, target = self._reduced[0].reduce(_turned(found[0]), fmpq(0))
        return rest, found[1] - target

    def fixed(self, feature: Split) -> Scalar | None:
        found = self.reduced(feature)
        return None if found is None or found[0] else found[1]

    def fixed_ratio(self, top: Split, bottom: Split) -> Scalar | None:
        """The ratio of two means, which the equations may fix although they fix neither."""
        above, below = self.reduced(top), self.reduced(bottom)
        if above is None or below is None:
            return None
        pairs = [(above[0].get(k, fmpq(0)), below[0].get(k, fmpq(0))) for k in above[0] | below[0]] + [
            (above[1], below[1])
        ]
        ratio = next((fmpq(1) * a / b for a, b in pairs if b), None)
        return None if ratio is None or any(a - ratio * b for a, b in pairs) else ratio

    @cached
    def marginals(self) -> Tables | None:
        """Those of the cliques, if the equations fix them all. They may be negative."""
        solved = self._reduced[0].solved
        return (
            None
            if len(solved) < self.frame.dimension
            else self.frame.marginals({-k: value for k, (_, value) in solved.items()})
        )


def _turned(vector: Vector) -> Vector:
    return {-k: value for k, value in vector.items()}
