"""Cells that no statement tells apart. Every principle shares their total out in proportion to their weights."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import fmpq

from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.domains.cells.design import Design
from kangaroo_sym.exact.forms.shortening import as_cell, tidy
from kangaroo_sym.exact.linear.scalars import entrywise, is_rational, objects, parameters_in


@dataclass
class Lumps(Lazy):
    """`labels` gives each cell of the support its lump, and `firsts` the first cell of each lump."""

    design: Design
    labels: np.ndarray
    firsts: np.ndarray
    cell_weights: np.ndarray | None

    @classmethod
    def of(cls, design: Design, weights: np.ndarray | None, most: int) -> Lumps | None:
        """The lumps, or None as soon as there are more than `most`."""
        labels, count = np.zeros(design.count, dtype=np.int64), 1
        for table in design.tables:
            if table.dtype == object and table.size > 4 * most and _has_more(table, design, most):
                return None
            codes, kinds = _codes(table)
            if kinds > 1:
                labels = labels * kinds + np.broadcast_to(codes, design.shape).ravel()[design.kept]
                if count * kinds > 8 * design.count:
                    labels = np.unique(labels, return_inverse=True)[1]
                else:
                    labels = (np.cumsum(np.bincount(labels) > 0) - 1)[labels]
                count = int(labels.max()) + 1
            if count > most:
                return None
            if count == design.count:
                break
        firsts = np.unique(labels, return_index=True)[1]
        order = np.argsort(firsts)
        return cls(design, np.argsort(order)[labels], firsts[order], weights)

    @cached
    def matrix(self) -> np.ndarray:
        """The column of each lump."""
        return self.design.block(self.firsts)

    @cached
    def weights(self) -> np.ndarray:
        return self.totals(np.ones(len(self.labels), dtype=object))

    def totals(self, values: np.ndarray) -> np.ndarray:
        """The weighted sum of `values` over each lump."""
        totals = np.full(len(self), fmpq(0), dtype=object)
        np.add.at(totals, self.labels, values if self.cell_weights is None else values * self.cell_weights)
        return totals

    def cells(self, densities: np.ndarray) -> np.ndarray:
        """The cells of the support, from `Q / w` on each lump."""
        cells = entrywise(as_cell, densities)[self.labels]
        if self.cell_weights is None:
            return cells
        products = objects(cell * as_cell(weight) for cell, weight in zip(cells, self.cell_weights))
        return (
            products if parameters_in(cells) and is_rational(self.cell_weights) else entrywise(tidy, products)
        )

    def __len__(self) -> int:
        return len(self.firsts)


def _has_more(table: np.ndarray, design: Design, most: int) -> bool:
    """Whether a sample already shows more than `most` values. Hashing all of a long table is slow."""
    sample = np.broadcast_to(table, design.shape)[np.unravel_index(design.cells[: 4 * most], design.shape)]
    return len(set(sample)) > most


def _codes(table: np.ndarray) -> tuple[np.ndarray, int]:
    """A small integer for each distinct value, and how many there may be."""
    if table.dtype == bool:
        return table, 1 + (table.size > 1)
    seen: dict[Any, int] = {}
    codes = objects(seen.setdefault(value, len(seen)) for value in table.flat)
    return codes.astype(np.int64).reshape(table.shape), len(seen)
