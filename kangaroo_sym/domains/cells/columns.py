"""The features and the prior of a family on finitely many cells, as matrices."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import cast

import numpy as np
import sympy as sp
from flint import fmpq

from kangaroo_sym import limits
from kangaroo_sym.caching import cached
from kangaroo_sym.domains.cells.design import Design
from kangaroo_sym.domains.cells.lumps import Lumps
from kangaroo_sym.domains.charts import Coordinates
from kangaroo_sym.domains.members import Members, Tilting
from kangaroo_sym.exact.forms.products import log_of_product
from kangaroo_sym.exact.linear.scalars import Scalar, expression, is_rational, machine_integers, objects
from kangaroo_sym.exact.linear.systems import row_reduce, solve
from kangaroo_sym.numeric.graphs import independent
from kangaroo_sym.numeric.precision import quietly
from kangaroo_sym.probability.distribution import Distribution
from kangaroo_sym.probability.finite_laws import FiniteLaw
from kangaroo_sym.probability.law import Axes
from kangaroo_sym.probability.prior import weights_of

MATRIX_ENTRIES = 20_000_000  # features times cells


class Columns(Members[np.ndarray]):
    """Cells that the prior excludes take no part."""

    has_cells = True

    def __init__(self, domain: Tilting[np.ndarray], features: Sequence[np.ndarray]) -> None:
        super().__init__(domain, features)
        self.shape = domain.space.shape
        self.measure = None if domain.prior is None else weights_of(cast(Distribution, domain.prior))
        self.support = np.ones(self.shape, bool) if self.measure is None else self.measure.support

    @cached
    def base(self) -> np.ndarray:
        """The weight of each cell at λ = 0."""
        ones = np.broadcast_to(objects([fmpq(1)]).reshape([1] * len(self.shape)), self.shape)
        return ones if self.measure is None else self.measure.cells

    @cached
    def tables(self) -> list[np.ndarray]:
        """The features' tables, in machine integers where those hold them and their products."""
        return [machine_integers(feature, 15) for feature in self.features]

    @cached
    def matrix(self) -> np.ndarray:
        """A row for each feature and a column for each cell of the support."""
        cells = int(self.support.sum())
        limits.check(len(self.features) * cells, MATRIX_ENTRIES, "values of features in cells")
        rows = [np.broadcast_to(table, self.shape)[self.support] for table in self.tables]
        return np.array(rows, dtype=np.result_type(np.int64, *self.tables)).reshape(len(rows), cells)

    @cached
    def columns(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct columns of `matrix`, and the weight of each. The geometry depends on nothing else."""
        design = Design(
            self.shape, [np.ones((1,) * len(self.shape), bool), *self.features], self.support.ravel()
        )
        lumps = Lumps.of(design, None if self.measure is None else self.base[self.support], design.count)
        assert lumps is not None
        return self.matrix[:, lumps.firsts], lumps.weights

    @cached
    def is_saturated(self) -> bool:
        """Independent features that take only as many distinct columns as they need to be independent."""
        return self.matrix.shape[1] == self.dimension + 1 or len(self.columns[1]) == self.dimension + 1

    @cached
    def is_square(self) -> bool:
        """Whether the means determine the cells."""
        return np.count_nonzero(self.support) == self.dimension + 1 and not self.dependencies

    def ties(self, scopes: Sequence[Axes]) -> list[Axes]:
        """A prior that is a product ties nothing."""
        groups = [axes for axes, members in independent(len(self.shape), scopes) if members]
        read = {axis for axes in groups for axis in axes}
        if self.measure is None or len(groups) < 2:
            return []
        law = cast(Distribution, self.domain.prior).finite_law("a prior")
        return (
            []
            if all(_are_independent(law, set(one), read - set(one)) for one in groups)
            else self.domain.ties
        )

    @cached
    def _independent(self) -> list[int]:
        return [k for k in range(self.dimension) if k not in self.dependencies]

    @cached
    def frame(self) -> tuple[list[tuple[int, ...]], np.ndarray]:
        """Cells on which independent features stay independent, and the inverse of their values there."""
        rows = np.vstack([np.ones((1, self.matrix.shape[1]), dtype=np.int64), self.matrix[self._independent]])
        order, count = np.argsort((rows != 0).sum(axis=0), kind="stable"), 2 * len(rows)
        while len(chosen := row_reduce(rows[:, order[:count]])[0]) < len(rows):
            count *= 4
        places = list(map(tuple, np.argwhere(self.support)[order[chosen]].tolist()))
        return places, solve(rows[:, order[chosen]].T, np.eye(len(rows), dtype=int))

    def log_ratios(self, cell: Callable[[Axes], Scalar]) -> Coordinates:
        """The multipliers, from `log(cell / prior)` on just enough cells to determine them."""
        places, solution = self.frame
        ratios = [expression(cell(place)) / expression(self.base[place]) for place in places]
        found = {
            k: log_of_product(list(zip(ratios, weights)))
            for k, weights in zip(self._independent, solution[1:])
        }
        return tuple(found.get(k, sp.S.Zero) for k in range(self.dimension))


@quietly
def _are_independent(law: FiniteLaw, first: set[int], second: set[int]) -> bool:
    a, b = tuple(sorted(first)), tuple(sorted(second))
    if not a or not b or law.is_implicit or not is_rational(law.cells):
        return not a or not b or law.separates(a, b)
    return bool(
        (np.multiply.outer(law.marginal(a).cells, law.marginal(b).cells) == law.marginal(a + b).cells).all()
    )
