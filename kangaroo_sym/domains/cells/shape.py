"""The feasible tables of a system as a polyhedron, jointly with the parameters."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import sympy as sp

from kangaroo_sym import limits
from kangaroo_sym.domains.cells.system import Span, System, is_symbolic
from kangaroo_sym.domains.protocol import Row
from kangaroo_sym.errors import UnsupportedError
from kangaroo_sym.exact.forms.shortening import tidy
from kangaroo_sym.exact.linear.scalars import entrywise, exactly, expression, objects, parameters_in, scalar
from kangaroo_sym.exact.parameters.clauses import widest
from kangaroo_sym.exact.parameters.conditions import NOTHING
from kangaroo_sym.exact.parameters.polyhedron import Form, Requirement, Unknowns
from kangaroo_sym.exact.parameters.signs import monomials


def linearised(system: System) -> System | None:
    """An equivalent system with parameters in its targets only, if the other rows fix what they multiply.

    For instance `P(b | a) = c` becomes `P(a & b) = c * p` once `P(a) = p`.
    """
    result = _partly_linearised(system)
    return None if any(parameters_in(row.feature) for row in result.rows) else result


def linear_equations(system: System, support: np.ndarray) -> Span:
    """The equations that can be written with parameters in their targets only. What they fix holds at all values."""
    return _plain_equations(_partly_linearised(system), support)


def _plain_equations(system: System, support: np.ndarray) -> Span:
    plain = [j for j, row in enumerate(system.rows) if not row.sense and not parameters_in(row.feature)]
    return Span(system, plain, support)


def _partly_linearised(system: System) -> System:
    while pending := [j for j, row in enumerate(system.rows) if parameters_in(row.feature)]:
        span = _plain_equations(system, system.allowed)
        changed = {j: row for j in pending if (row := _linear_row(system.rows[j], span)) is not None}
        if not changed:
            break
        system = system.with_rows(changed.get(j, row) for j, row in enumerate(system.rows[1:], 1))
    return system


def _linear_row(row: Row, span: Span) -> Row | None:
    split = entrywise(monomials, row.feature)
    products = sorted({product for parts in split.flat for product in parts} - {1}, key=str)
    tables = [entrywise(lambda parts, p=product: parts.get(p, 0), split) for product in [sp.S.One, *products]]  # type: ignore[misc]
    means = span.fixed(tables[1:])
    if any(mean is None for mean in means):
        return None
    return replace(
        row, feature=tables[0], target=row.target - sum(scalar(p) * m for p, m in zip(products, means))
    )


def _unscaled(system: System, assumptions: Sequence[sp.Basic]) -> System:
    """Each row over a formula of known sign that its whole feature is a multiple of, as for levels `0, eps, 2*eps`."""
    known, rows = NOTHING & assumptions, []
    for row in system.rows[1:]:
        products = {product for value in row.feature.flat if value for product in monomials(value)}
        if len(products) == 1 and (side := known.sign(unit := products.pop())):
            scale = scalar(side / unit)
            row = replace(row, feature=exactly(row.feature) * scale, target=row.target * scale)
        rows.append(row)
    return system.with_rows(rows)


class Shape(Unknowns):
    """Unknowns are the parameters, then the mean of `table` if one is given, then the cells, called `symbols`."""

    def __init__(
        self,
        system: System,
        symbols: Sequence[sp.Symbol],
        assumptions: Sequence[sp.Basic] = (),
        table: np.ndarray | None = None,
    ) -> None:
        self.check_size(len(symbols))
        if (linear := linearised(system) or linearised(_unscaled(system, assumptions))) is None:
            raise UnsupportedError(
                "a parameter multiplies a probability or a mean that no statement gives, which is not supported "
                "here. State that too: for P(b | a) = c it is P(a)."
            )
        self.system, self.table = linear, table
        mean = [] if table is None else [sp.Dummy()]
        super().__init__(assumptions, (row.target for row in linear.rows), [*mean, *symbols])
        self.first_cell = len(self.names) - len(symbols)
        _ = self.polyhedron  # what is past a limit is refused now

    def requirements(self) -> list[Requirement]:
        system = self.system
        forms = [({k: 1}, int(allowed), False) for k, allowed in enumerate(system.allowed, self.first_cell)]
        forms += [(self._cells(r.feature) | self.form(-r.target), r.sense, r.strict) for r in system.rows]
        forms += super().requirements()
        if self.table is not None:
            forms.append((self._cells(self.table) | {self.first_cell - 1: -1}, 0, False))
        return forms

    @staticmethod
    def check_size(cells: int) -> None:
        limits.check(
            cells, limits.REGION_CELLS, "cells are in this region", "bounds() on numbers goes much further."
        )

    def _cells(self, table: np.ndarray) -> Form:
        values = np.broadcast_to(exactly(table), self.system.shape).ravel()
        return {self.first_cell + cell: value for cell, value in enumerate(values) if value}


def conditions_of_one_row(system: System) -> sp.Basic | None:
    """Where the rows can hold, if only one has parameters. They may be anywhere in it.

    The other rows leave a convex set, so an equation can hold where each of its two inequalities can. One of those
    can if a vertex has room in it, or if the vertices that just meet it have room in each strict row between them.
    """
    symbolic, others = sp.sift(system.rows[1:], is_symbolic, binary=True)
    if len(symbolic) != 1:
        return None
    (row,), count = symbolic, len(system.allowed)
    region = Shape(system.with_rows(others), sp.symbols(f"q:{count}", cls=sp.Dummy)).polyhedron
    if region.is_empty:
        return sp.false
    vertices = objects(cell for ray in region.rays for cell in region.point(ray)).reshape(-1, count)

    def gaps(of: Row) -> list[sp.Expr]:
        values = np.broadcast_to(exactly(of.feature), system.shape).ravel()
        return [expression(tidy(mean - of.target)) for mean in vertices @ values]

    own = gaps(row)
    rooms = [[g for g, room in zip(own, gaps(other)) if room != 0] for other in others if other.strict]

    def reaches(side: int) -> sp.Basic:
        passes = sp.Or(*widest([side * gap > 0 for gap in own]))
        touches = sp.And(*(sp.Or(*widest([side * gap >= 0 for gap in room])) for room in rooms or [own]))
        return passes if row.strict else passes | touches if rooms else touches

    return sp.And(*map(reaches, [row.sense] if row.sense else [1, -1]))
