"""The feasible region as a triangular chain of bounds."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import sympy as sp

from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.display.style import Shown, Style
from kangaroo_sym.domains.cells.shape import Shape
from kangaroo_sym.errors import UnsupportedError
from kangaroo_sym.exact.linear.scalars import objects
from kangaroo_sym.exact.parameters.polyhedron import Bounds
from kangaroo_sym.probability.distribution import Distribution
from kangaroo_sym.probability.finite_laws import Table
from kangaroo_sym.probability.space import Space


@dataclass(frozen=True)
class Bounded(Shown):
    """`lower <= subject <= upper`, where each side is a list of `(bound, strict)` and may be empty."""

    subject: sp.Expr
    lower: Bounds
    upper: Bounds

    def sides(self, is_lower: bool) -> Bounds:
        """One `Max` or `Min` for the weak bounds and one for the strict ones."""
        found = []
        for strict in (False, True):
            terms = [bound for bound, flag in (self.lower if is_lower else self.upper) if flag == strict]
            if terms:
                found.append(((sp.Max if is_lower else sp.Min)(*terms, evaluate=False), strict))
        return found

    def relations(self) -> list[sp.Basic]:
        found = [
            (sp.Lt if strict else sp.Le)(bound, self.subject, evaluate=False)
            for bound, strict in self.sides(True)
        ]
        return found + [
            (sp.Lt if s else sp.Le)(self.subject, bound, evaluate=False) for bound, s in self.sides(False)
        ]

    def layout(self, style: Style) -> str:
        lower = [style(bound) + style.relation("<" if strict else "<=") for bound, strict in self.sides(True)]
        upper = [
            style.relation("<" if strict else "<=") + style(bound) for bound, strict in self.sides(False)
        ]
        count = max(len(lower), len(upper))
        lower, upper = (side + [""] * (count - len(side)) for side in (lower, upper))
        return style.pick(", ", r",\quad ").join(
            low + style(self.subject) + high for low, high in zip(lower, upper)
        )


class Region(Lazy, Shown):
    """Each `free` cell lies between bounds in the earlier ones, and every other cell is a formula in them."""

    def __init__(self, space: Space, shape: Shape) -> None:
        self.space, self._shape = space, shape
        unknowns = dict(enumerate(space.symbols, shape.first_cell))
        self.chain: tuple[Bounded, ...] = tuple(
            Bounded(shape.names[k], *shape.bounds(k)) for k in shape.polyhedron.free if k in unknowns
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
        ranges = [
            Bounded(shape.names[k], *shape.bounds(k))
            for k in range(len(shape.products))
            if shape.polyhedron.chain.get(k)
        ]
        for count, condition in enumerate([*ranges, *shape.ties()]):
            lines.append(style("and" if count else "where") + style.pick(" ", r"\ ") + style(condition))
        return style.lines([style("...") if k is None else lines[k] for k in style.shown(len(lines), 80)])
