"""Laws on finitely many cells that are products of independent blocks."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
import sympy as sp

from kangaroo_sym.caching import cached
from kangaroo_sym.exact.forms.shortening import as_cell
from kangaroo_sym.exact.linear.scalars import entrywise, expression, is_rational
from kangaroo_sym.exact.numbers.identity import Identity, fingerprint
from kangaroo_sym.numeric.precision import precision, quietly
from kangaroo_sym.probability.features import read_axes
from kangaroo_sym.probability.finite_laws import FiniteLaw, summed
from kangaroo_sym.probability.law import Axes
from kangaroo_sym.probability.naming import NAMED_CELLS, Naming


class Product(FiniteLaw):
    """Independent blocks, each a law over some of the axes."""

    def __init__(self, blocks: Sequence[tuple[Axes, FiniteLaw]]) -> None:
        self.blocks = blocks
        sizes = {axis: size for axes, law in blocks for axis, size in zip(axes, law.shape)}
        self.shape = tuple(sizes[axis] for axis in range(len(sizes)))
        self.is_implicit = any(law.is_implicit for _, law in blocks)

    @classmethod
    def of(cls, blocks: Sequence[tuple[Axes, FiniteLaw]]) -> FiniteLaw:
        return (
            blocks[0][1]
            if blocks[0][0] == tuple(range(len(blocks[0][0]))) and len(blocks) == 1
            else cls(blocks)
        )

    @quietly
    def _outer(self, part: Callable[[FiniteLaw], np.ndarray]) -> np.ndarray:
        outer = reduce(np.multiply.outer, (part(law) for _, law in self.blocks))
        return np.ascontiguousarray(outer.transpose(np.argsort([a for axes, _ in self.blocks for a in axes])))

    @cached
    def cells(self) -> np.ndarray:
        cells = self._outer(lambda law: law.cells)
        return cells if is_rational(cells) else entrywise(_multiplied_out, cells)

    def cell(self, index: Axes) -> Any:
        return _multiplied_out(
            math.prod(law.cell(tuple(index[a] for a in axes)) for axes, law in self.blocks)
        )

    @cached
    def support(self) -> np.ndarray:
        return self._outer(lambda law: law.support)

    @cached
    def identity(self) -> Identity:
        return fingerprint([(axes, law.identity) for axes, law in self.blocks])

    @property
    def parameters(self) -> set[sp.Symbol]:
        return set().union(*(law.parameters for _, law in self.blocks))

    def balls(self, bits: int) -> np.ndarray:
        with precision(bits + 8):
            return self._outer(lambda law: law.balls(bits))

    def floats(self) -> np.ndarray:
        return self._outer(lambda law: law.floats())

    def _within(self, *tables: np.ndarray) -> tuple[FiniteLaw, list[np.ndarray]] | None:
        """The block that holds all the traits that `tables` read, if one does, and the tables on its axes."""
        read = {axis for table in tables for axis in read_axes(table)}
        for axes, law in self.blocks:
            if read <= set(axes):
                return law, [summed(table, axes).astype(table.dtype) for table in tables]
        return None

    def total(self, table: np.ndarray) -> sp.Expr:
        found = self._within(table)
        return found[0].total(*found[1]) if found else super().total(table)

    def conditional_total(self, table: np.ndarray, event: np.ndarray) -> sp.Expr | None:
        found = self._within(table, event)
        return found[0].conditional_total(*found[1]) if found else None

    def marginal(self, axes: Axes) -> FiniteLaw:
        kept = [(own, law, [axis for axis in axes if axis in own]) for own, law in self.blocks]
        return Product.of(
            [
                (tuple(map(axes.index, some)), law.marginal(tuple(map(own.index, some))))
                for own, law, some in kept
                if some
            ]
        )

    def naming(self, taken: set[str]) -> Naming | None:
        if self.is_implicit or math.prod(self.shape) > NAMED_CELLS:
            return None
        cells, definitions = {}, dict[sp.Symbol, sp.Expr]()
        for _, law in self.blocks:
            own = law.naming(taken | {name.name for name in definitions}) or Naming(
                entrywise(expression, law.cells), {}
            )
            cells[id(law)], definitions = own.cells, definitions | own.definitions
        return Naming(self._outer(lambda law: cells[id(law)]), definitions) if definitions else None

    def entropy(self, base: Any) -> sp.Expr:
        return sp.Add(*(law.entropy(base) for _, law in self.blocks))

    def separates(self, first: Axes, second: Axes) -> bool:
        return not any(set(axes) & set(first) and set(axes) & set(second) for axes, _ in self.blocks)

    def closed_form(self, degree: int) -> FiniteLaw:
        return Product([(axes, law.closed_form(degree)) for axes, law in self.blocks])


def _multiplied_out(cell: Any) -> Any:
    return as_cell(sp.expand_mul(cell) if isinstance(cell, sp.Mul) and cell.is_number else cell)
