"""Junction trees: sums over all the traits, one trait at a time, in any arithmetic.

Each trait has a clique: itself, and then the later traits that it is linked to when its turn comes, its separator.
A clique's table has those axes in that order. Summing out the first gives a message for the parent.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, cast

import numpy as np

from kangaroo_sym import limits

Scope = tuple[int, ...]
Tables = list[np.ndarray]  # one for each clique
Factor = tuple[Scope, np.ndarray]


class Tree:
    """`sizes` are the traits' numbers of values. Each of `scopes` lies in a clique. The traits `kept` come last."""

    def __init__(self, sizes: Sequence[int], scopes: Iterable[Scope], kept: Collection[int] = ()) -> None:
        self.sizes, scopes = sizes, list(dict.fromkeys(scopes))
        self.cliques = _eliminated(sizes, scopes, kept, by_size=False)
        if self._cost(self.cliques) > (False, 8 * sum(sizes)):
            self.cliques = min(self.cliques, _eliminated(sizes, scopes, kept, by_size=True), key=self._cost)
        self.turn = {clique[0]: k for k, clique in enumerate(self.cliques)}
        largest = max(self.cliques, key=lambda clique: self._cells_of([clique]))
        limits.check(
            self._cells_of([largest]), limits.CLIQUE, f"cells are in a clique of {len(largest)} linked traits"
        )
        limits.check(self.cells, limits.CELLS, "cells are in the cliques of the linked traits")
        self.cliques = [tuple(sorted(clique, key=self.turn.__getitem__)) for clique in self.cliques]
        self.shapes = [tuple(sizes[axis] for axis in clique) for clique in self.cliques]
        self.parents = [self.turn[clique[1]] if len(clique) > 1 else None for clique in self.cliques]

    @property
    def cells(self) -> int:
        return self._cells_of(self.cliques)

    def _cells_of(self, cliques: Iterable[Scope]) -> int:
        return sum(math.prod(self.sizes[axis] for axis in clique) for clique in cliques)

    def _cost(self, cliques: Sequence[Scope]) -> tuple[bool, int]:
        return len(cliques) < len(self.sizes), self._cells_of(cliques)

    def home(self, scope: Scope) -> int | None:
        """A clique that holds these traits."""
        k = min(map(self.turn.__getitem__, scope), default=len(self.cliques) - 1)
        return k if set(scope) <= set(self.cliques[k]) else None

    def lifted(self, scope: Scope, table: np.ndarray, k: int) -> np.ndarray:
        """A table on the axes of a clique. Any axes past those of its scope stay last."""
        order = sorted(range(len(scope)), key=lambda i: self.turn[scope[i]])
        shape = [size if axis in scope else 1 for axis, size in zip(self.cliques[k], self.shapes[k])]
        return table.transpose(*order, *range(len(scope), table.ndim)).reshape(
            *shape, *table.shape[len(scope) :]
        )

    def margin(self, table: np.ndarray, k: int, scope: Scope) -> np.ndarray:
        """A clique's table, summed over all but some of its traits."""
        places = [self.cliques[k].index(axis) for axis in scope]
        sums = table.sum(axis=tuple(set(range(table.ndim)) - set(places)), keepdims=True, dtype=table.dtype)
        return np.moveaxis(sums, places, range(len(places))).reshape([self.sizes[axis] for axis in scope])

    def gathered(self, factors: Iterable[Factor], unit: np.ndarray, join: np.ufunc = np.multiply) -> Tables:
        """Each factor, joined to the table of its clique. An axis that none of them reads has the length 1."""
        tables = [unit.reshape([1] * len(clique)) for clique in self.cliques]
        for scope, table in factors:
            k = cast(int, self.home(scope))
            tables[k] = join(tables[k], self.lifted(scope, table, k))
        return tables

    def upward(self, tables: Tables, count: int | None = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For the first cliques, the table with the messages from below, and its own message. Floats are rescaled."""
        tables = list(tables)
        for k, parent in enumerate(self.parents[:count]):
            whole, tables[k] = np.broadcast_to(tables[k], self.shapes[k]), tables[k][:0]
            message = whole.sum(axis=0, keepdims=True, dtype=whole.dtype)
            yield whole, message
            if parent is not None:
                sent = message / message.max() if message.dtype == float else message
                tables[parent] = tables[parent] * self.lifted(self.cliques[k][1:], sent[0, ...], parent)

    def total(self, tables: Tables) -> Any:
        """The sum of the tables' product over all cells."""
        roots = (
            message.flat[0]
            for (_, message), parent in zip(self.upward(tables), self.parents)
            if parent is None
        )
        return math.prod(roots)

    def conditionals(self, tables: Tables) -> Tables:
        """The law of each trait given its separator. It is 0 where that cannot occur."""
        return [whole / np.where(message == 0, 1, message) for whole, message in self.upward(tables)]

    def marginals(self, conditionals: Tables) -> Tables:
        found = list(conditionals)
        for k in reversed(range(len(found))):
            if (parent := self.parents[k]) is not None:
                found[k] = found[k] * self.margin(found[parent], parent, self.cliques[k][1:])
        return found

    def supports(self, allowed: Tables) -> Tables:
        """The cells of each clique that are part of some cell which all the tables allow."""
        return self.marginals([whole for whole, _ in self.upward(allowed)])

    def innovations(self, conditionals: Tables, features: Sequence[Sequence[Factor]]) -> np.ndarray:
        """A row for each cell of each clique: what its trait adds to the expectation of each sum of factors.

        These are martingale differences, so the covariance matrix is their Gram matrix under the marginals.
        """
        zero = conditionals[0].flat[0] * 0
        sums = [np.full((*shape, len(features)), zero, dtype=conditionals[0].dtype) for shape in self.shapes]
        for j, factors in enumerate(features):
            for scope, table in factors:
                k = cast(int, self.home(scope))
                sums[k][..., j] += self.lifted(scope, table, k)
        for k, parent in enumerate(self.parents):
            expected = (sums[k] * conditionals[k][..., None]).sum(axis=0)
            sums[k] -= expected
            if parent is not None:
                sums[parent] += self.lifted(self.cliques[k][1:], expected, parent)
        return np.concatenate([own.reshape(-1, len(features)) for own in sums])


def flat(tables: Tables) -> np.ndarray:
    return np.concatenate([table.ravel() for table in tables])


def _eliminated(
    sizes: Sequence[int], scopes: Sequence[Scope], kept: Collection[int], by_size: bool
) -> list[Scope]:
    """The cliques, if the last trait goes first or else that with the smallest clique."""
    links: list[set[int]] = [set() for _ in sizes]
    for scope in scopes:
        for axis in scope:
            links[axis].update(other for other in scope if other != axis)

    def rank(axis: int) -> tuple[bool, int, int]:
        return axis in kept, math.prod(sizes[other] for other in links[axis]) if by_size else 0, -axis

    queue, cliques, done = sorted(map(rank, range(len(sizes)))), [], set()
    while queue:
        entry = heapq.heappop(queue)
        if (axis := -entry[2]) in done or entry != rank(axis):
            continue
        done.add(axis)
        cliques.append((axis, *links[axis]))
        if math.prod(sizes[other] for other in cliques[-1]) > limits.CLIQUE:
            break  # it will be refused, and the links would only multiply
        for other in links[axis]:
            links[other] |= links[axis]
            links[other] -= {axis, other}
            heapq.heappush(queue, rank(other))
    return cliques
