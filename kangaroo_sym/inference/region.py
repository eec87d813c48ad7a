"""The feasible region as a triangular chain of bounds."""

from __future__ import annotations

import numpy as np
import sympy as sp

from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.display.style import Shown, Style
from kangaroo_sym.domains.cells.shape import Bounded, Shape
from kangaroo_sym.errors import UnsupportedError
from kangaroo_sym.exact.linear.scalars import objects
from kangaroo_sym.probability.distribution import Distribution
from kangaroo_sym.probability.laws import Table
from kangaroo_sym.probability.space import Space


class Region(Lazy, Shown):
    """Each `free` cell lies between bounds in the earlier ones, and every other cell is a formula in them."""

    def __init__(self, space: Space, shape: Shape) -> None:
        self.space, self._shape = space, shape
        unknowns = dict(enumerate(space.symbols, shape.first_cell))
        self.chain: tuple[Bounded, ...] = tuple(
            shape.bounded(k) for k in shape.polyhedron.free if k in unknowns
        )
        self.free = tuple(bounded.subject for bounded in self.chain)
        self.formulas = {symbol: shape.value(k) for k, symbol in unknowns.items() if symbol not in self.free}
        self._corners = [shape.relation(corner.form, ">") for corner in shape.polyhedron.leftovers]

    @cached
    def distribution(self) -> Distribution:
        """The unsolved table: every cell in terms of the free ones."""
        return self._table(objects(self.formulas.get(symbol, symbol) for symbol in self.space.symbols))

    def as_relational(self) -> sp.Basic:
        """The region as a SymPy Boolean in `space.symbols`."""
        bounds = [relation for bounded in self.chain for relation in bounded.relations()]
        equations = [sp.Eq(symbol, formula, evaluate=False) for symbol, formula in self.formulas.items()]
        conditions = [part for part in sp.And.make_args(self._shape.conditions()) if part is not sp.true]
        return sp.And(*bounds, *equations, *self._corners, *conditions, evaluate=False)

    def vertices(self) -> tuple[Distribution, ...]:
        """The corners of the region, or of its closure, in ascending order of their cells."""
        if self._shape.products:
            raise UnsupportedError("the vertices depend on the parameters. State numbers in their place.")
        polyhedron = self._shape.polyhedron
        return tuple(self._table(objects(point)) for point in sorted(map(polyhedron.point, polyhedron.rays)))

    def _table(self, cells: np.ndarray) -> Distribution:
        return Distribution.of(Table(cells.reshape(self.space.shape)), self.space)

    def layout(self, style: Style) -> str:
        lines = [style(bounded) for bounded in self.chain]
        lines += [
            style(symbol) + style.relation("=") + style(formula) for symbol, formula in self.formulas.items()
        ]
        lines += map(style, self._corners)
        shape = self._shape
        ranges = [shape.bounded(k) for k in range(len(shape.products)) if shape.polyhedron.chain.get(k)]
        for count, condition in enumerate([*ranges, *shape.ties()]):
            lines.append(style("and" if count else "where") + style.pick(" ", r"\ ") + style(condition))
        return style.lines([style("...") if k is None else lines[k] for k in style.shown(len(lines), 80)])
