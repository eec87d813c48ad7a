"""The features and the prior of a family on finitely many cells, as matrices."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import sympy as sp
from flint import fmpq

from kangaroo_sym import limits
from kangaroo_sym.caching import cached
from kangaroo_sym.exact.forms.products import log_of_product
from kangaroo_sym.exact.linear.scalars import (
    expression,
    is_rational,
    machine_integers,
    objects,
    parameters_in,
)
from kangaroo_sym.exact.linear.systems import row_reduce, solve
from kangaroo_sym.exact.numbers.identity import Identity, fingerprint
from kangaroo_sym.geometry.families.model import Model
from kangaroo_sym.geometry.tensors.contraction import product
from kangaroo_sym.geometry.tensors.manifold import linked_groups
from kangaroo_sym.numeric.precision import quietly
from kangaroo_sym.probability.laws import FiniteLaw
from kangaroo_sym.probability.prior import weights_of

MATRIX_ENTRIES = 20_000_000  # features times cells


class CellModel(Model):
    """Cells that the prior excludes take no part."""

    @cached
    def measure(self) -> FiniteLaw | None:
        """The prior at its own scale."""
        return None if self.prior is None else weights_of(self.prior)

    @cached
    def base(self) -> np.ndarray:
        """The weight of each cell at λ = 0."""
        if self.measure is None:
            return np.broadcast_to(objects([fmpq(1)]).reshape([1] * len(self.space.shape)), self.space.shape)
        return self.measure.cells

    @cached
    def support(self) -> np.ndarray:
        return np.ones(self.space.shape, bool) if self.measure is None else self.measure.support

    @cached
    def tables(self) -> list[np.ndarray]:
        """The features' tables, in machine integers where those hold them and their products."""
        return [machine_integers(feature.table, 15) for feature in self.features]

    @cached
    def matrix(self) -> np.ndarray:
        """A row for each feature and a column for each cell of the support."""
        cells = int(self.support.sum())
        limits.check(len(self.features) * cells, MATRIX_ENTRIES, "values of features in cells")
        rows = [np.broadcast_to(table, self.space.shape)[self.support] for table in self.tables]
        return np.array(rows, dtype=np.result_type(np.int64, *self.tables)).reshape(len(rows), cells)

    @cached
    def columns(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct columns of `matrix`, and the weight of each. The geometry depends on nothing else."""
        weights: dict[tuple[Any, ...], Any] = Counter()
        for column, weight in zip(self.matrix.T.tolist(), self.base[self.support]):
            weights[tuple(column)] += weight
        values = np.array(list(weights), dtype=self.matrix.dtype).reshape(len(weights), len(self.features))
        return values.T, objects(weights.values())

    @cached
    def identity(self) -> Identity:
        return fingerprint(self.space.shape, self.tables, self.measure)

    @cached
    def symbols(self) -> set[sp.Symbol]:
        return set().union(*map(parameters_in, self.tables), self.prior.free_symbols if self.prior else ())

    @cached
    def relations(self) -> tuple[list[int], np.ndarray]:
        rows = _with_ones(self.matrix)
        return row_reduce(product(rows, rows.T) if is_rational(rows) else rows.T)

    @cached
    def is_saturated(self) -> bool:
        """Independent features that take only as many distinct columns as they need to be independent."""
        return self.matrix.shape[1] == self.dimension + 1 or len(self.columns[1]) == self.dimension + 1

    @cached
    def _is_square(self) -> bool:
        """Whether the means determine the cells."""
        return self.matrix.shape[1] == self.dimension + 1 == len(self.relations[0])

    @cached
    def blocks(self) -> list[list[int]]:
        """Features that read different traits are independent, unless the prior ties those traits."""
        axes = [set(feature.axes) for feature in self.features]
        blocks = linked_groups(self.dimension, lambda i, j: bool(axes[i] & axes[j]))
        if self.prior is not None and len(blocks) > 1:
            read = [set().union(*(axes[k] for k in block)) for block in blocks]
            if not all(_are_independent(self.prior.law, one, set().union(*read) - one) for one in read):
                return [list(range(self.dimension))]
        return blocks

    @cached
    def frame(self) -> tuple[list[tuple[int, ...]], np.ndarray]:
        """Cells on which independent features stay independent, and the inverse of their values there."""
        rows = _with_ones(self.matrix)[self.relations[0]]
        order, count = np.argsort((rows != 0).sum(axis=0), kind="stable"), 2 * len(rows)
        while len(chosen := row_reduce(rows[:, order[:count]])[0]) < len(rows):
            count *= 4
        places = list(map(tuple, np.argwhere(self.support)[order[chosen]].tolist()))
        return places, solve(rows[:, order[chosen]].T, np.eye(len(rows), dtype=int))

    def log_ratios(self, cell: Callable[[tuple[int, ...]], Any]) -> tuple[sp.Expr, ...]:
        """The multipliers, from `log(cell / prior)` on just enough cells to determine them."""
        places, solution = self.frame
        ratios = [expression(cell(place)) / expression(self.base[place]) for place in places]
        found = {
            row: log_of_product(list(zip(ratios, weights)))
            for row, weights in zip(self.relations[0], solution)
            if row
        }
        return tuple(found.get(row + 1, sp.S.Zero) for row in range(len(self.features)))

    def law(self, multipliers: Sequence[sp.Expr]) -> FiniteLaw:
        raise NotImplementedError


@quietly
def _are_independent(law: FiniteLaw, first: set[int], second: set[int]) -> bool:
    a, b = tuple(sorted(first)), tuple(sorted(second))
    if not a or not b or law.is_implicit or not is_rational(law.cells):
        return not a or not b or law.separates(a, b)
    return bool(
        (np.multiply.outer(law.marginal(a).cells, law.marginal(b).cells) == law.marginal(a + b).cells).all()
    )


def _with_ones(matrix: np.ndarray) -> np.ndarray:
    return np.vstack([np.ones((1, matrix.shape[1]), dtype=np.int64), matrix])
