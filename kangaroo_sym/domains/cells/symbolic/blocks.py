"""A block of cells with parameters: its conditions, and its optimum as a formula, by cases, or waiting."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce
from typing import cast

import numpy as np
import sympy as sp
from flint import fmpq

from kangaroo_sym.caching import cached
from kangaroo_sym.domains.blocks import Blocks
from kangaroo_sym.domains.cells.multipliers import multipliers_of
from kangaroo_sym.domains.cells.symbolic.tables import SymbolicTables, admissible, prior_zeros
from kangaroo_sym.domains.cells.symbolic.waiting import UnsolvedCells
from kangaroo_sym.domains.cells.system import System, TableRow
from kangaroo_sym.domains.principles import ENTROPY, Principle
from kangaroo_sym.domains.protocol import Contradiction, Domain, Fit, NoValues, Row, Where
from kangaroo_sym.domains.waiting.function import Waiting
from kangaroo_sym.domains.waiting.subjects import Multiplier
from kangaroo_sym.errors import InfeasibleError
from kangaroo_sym.exact.forms.shortening import tidy
from kangaroo_sym.exact.linear.scalars import entrywise, expression, objects
from kangaroo_sym.exact.parameters.clauses import is_impossible
from kangaroo_sym.exact.parameters.signs import roots_of, vanishing_factors
from kangaroo_sym.numeric.precision import quietly
from kangaroo_sym.probability.finite_laws import FiniteLaw, Table

BRANCHES = 4  # inequalities in one piecewise formula


class SymbolicBlock(SymbolicTables):
    def __init__(self, domain: Domain[np.ndarray], system: System, assumptions: Sequence[sp.Basic]) -> None:
        super().__init__(system)
        self.domain, self.assumptions = domain, assumptions

    @quietly
    def check(self) -> None:
        super().check()
        if self._has_no_values:
            raise NoValues((row.origin for row in self.rows), unless=self.pivots)

    @cached
    def _has_no_values(self) -> bool:
        """Large blocks are not asked."""
        if (shape := self.shape) is not None and not self.assumptions:
            factors = [factor for product in shape.products for factor in sp.Mul.make_args(product)]
            if all(factor.is_Symbol for factor in factors):
                return shape.polyhedron.is_empty
        return is_impossible([self.necessary(), *self.assumptions])

    def necessary(self) -> sp.Basic:
        is_quick = self.shape is not None or (self._determined is not None and self.pivots)
        return self.feasible.holds if is_quick else sp.true

    @quietly
    def allows(self, event: np.ndarray) -> bool:
        return super().allows(event) and (self.shape is not None or self.span.fixed([event])[0] != 0)

    @quietly
    def where(self, event: np.ndarray | None = None) -> Where:
        system, tables = self.system, cast(SymbolicTables, self)
        if event is not None:
            tables = SymbolicTables(
                system := system.with_rows([*self.rows, Row(event, fmpq(0), 1, strict=True)])
            )
        parts, doubts = [tables.feasible.holds], list(tables.feasible.doubts)
        for zeros, narrower in prior_zeros(system, self.assumptions):
            there = SymbolicTables(narrower).feasible
            parts.append(sp.Or(*(sp.Ne(zero, 0) for zero in zeros), there.holds))
            doubts += there.doubts
        return Where(sp.And(*parts, event is not None or admissible(system)), doubts)

    def _fit(self, principle: Principle) -> Fit:
        if inequalities := [row for row in self.rows if row.sense]:
            law = (
                self._by_cases(inequalities[-1].origin, principle) if len(inequalities) <= BRANCHES else None
            )
        else:
            law = self.formula(principle)
            law = law and self._mended(law, principle)
        return Fit(law or self._unsolved(principle).law, partial(self._symbolic_multipliers, law))

    def _unsolved(self, principle: Principle) -> UnsolvedCells:
        is_whole = (self.span.support == self.system.allowed).all()
        domain = self.domain if is_whole else self.domain.within(self.span.support.reshape(self.system.shape))
        return UnsolvedCells(domain, self.span, principle)

    @quietly
    def _symbolic_multipliers(self, law: FiniteLaw | None) -> dict[int, sp.Expr]:
        if (self.support != self.numeric.support).any():
            unsolved = UnsolvedCells(self.domain, self.span, ENTROPY, is_interior=False)
            return {row.origin: unsolved.number(Multiplier(row.origin)) for row in self.rows}
        if law is None or any(row.sense for row in self.rows):
            unsolved = self._unsolved(ENTROPY)
            return {
                row.origin: unsolved.number(Multiplier(row.origin)) for row in unsolved.free
            } | self.numeric.by_statement({})
        finite = multipliers_of(self.span, ENTROPY, law)
        return {self.system.rows[j].origin: y for j, y in finite.items() if j} | self.numeric.by_statement({})

    def _mended(self, law: FiniteLaw, principle: Principle) -> FiniteLaw | None:
        """Where a pivot that is 0 has cancelled, the formula has a value, which may be the wrong one."""
        if not self.pivots:
            return law
        cells = entrywise(expression, law.cells)
        divisors = [vanishing_factors(sp.denom(sp.together(cell))) for cell in cells.flat]
        for pivot in self.pivots:
            kept = [k for k, own in enumerate(divisors) if pivot not in own]
            if not kept or is_impossible([sp.Eq(pivot, 0), *self.assumptions]):
                continue
            if not (points := list(roots_of(pivot))):
                waiting = entrywise(expression, self._unsolved(principle).law.cells)
                law = Table(cells := _piecewise([waiting, cells], [sp.Eq(pivot, 0), True]))
                continue
            with suppress(Contradiction, InfeasibleError):
                there = _cells(Blocks(*self.domain.at(points[0], self.rows)), principle)
                if there is None:
                    return None
                if any(tidy(there.flat[k] - cells.flat[k].subs(points[0])) != 0 for k in kept):
                    cells = _piecewise([there, cells], [sp.Eq(pivot, 0), True])
                    law = Table(cells)
        return law

    def _by_cases(self, origin: int, principle: Principle) -> FiniteLaw | None:
        """By convexity, the optimum without a statement meets it, or gives way to that at the end which it breaks."""
        closure = [replace(row, strict=False) for row in self.rows]
        others = [row for row in closure if row.origin != origin]
        tables: list[tuple[TableRow | None, np.ndarray]] = []
        for end in (*(row for row in closure if row.origin == origin), None):
            blocks = Blocks(self.domain, others if end is None else [*others, end.tightened()])
            with suppress(Contradiction):
                if any(isinstance(part.block, SymbolicBlock) and part.block.divides for part in blocks.parts):
                    return None
                if (cells := _cells(blocks, principle)) is None:
                    return None
                tables.append((end, cells))
        if not tables:
            return None
        free = Table(tables[-1][1])
        cases = [True if end is None else _breaks(free.total(end.feature), end) for end, _ in tables]
        return self._where_attained(_piecewise([cells for _, cells in tables], cases), closure, principle)

    @property
    def divides(self) -> bool:
        """Whether the formula rests on a pivot that some values make 0."""
        return self._determined is not None and not all(is_impossible([sp.Eq(p, 0)]) for p in self.pivots)

    def _where_attained(
        self, cells: np.ndarray, closure: list[TableRow], principle: Principle
    ) -> FiniteLaw | None:
        """The closure's optimum keeps to a strict inequality where that without it does. Elsewhere there is none."""
        clear = sp.true
        for row, closed in zip(self.rows, closure):
            if row.strict:
                rest = Blocks(self.domain, [other for other in closure if other is not closed])
                if (mean := self.domain.mean(rest.fit(principle).law, row.feature)).has(Waiting):
                    return None
                clear &= _breaks(mean, replace(row, sense=-row.sense))
        return None if clear is sp.false else Table(_piecewise([cells], [clear]))


def _cells(blocks: Blocks[np.ndarray], principle: Principle) -> np.ndarray | None:
    """The optimum's cells, if they are formulas."""
    blocks.check()
    law = cast(FiniteLaw, blocks.fit(principle).law)
    cells = None if law.is_implicit else entrywise(expression, law.cells)
    return None if cells is None or sp.Tuple(*cells.flat).has(Waiting) else cells


def _piecewise(tables: Sequence[np.ndarray], cases: Sequence[sp.Basic]) -> np.ndarray:
    columns = zip(*(table.flat for table in tables))
    return objects(sp.Piecewise(*zip(column, cases)) for column in columns).reshape(tables[0].shape)


def _breaks(mean: sp.Expr, end: TableRow) -> sp.Basic:
    if isinstance(mean, sp.Piecewise):
        return reduce(
            lambda rest, case: sp.ITE(case.cond, _breaks(case.expr, end), rest), mean.args[::-1], sp.false
        ).to_nnf()
    if (
        mean.has(sp.nan, sp.zoo) or tidy(mean - expression(end.target)) == 0
    ):  # 0/0 is in a piece that never holds
        return sp.false
    return (sp.Lt if end.sense > 0 else sp.Gt)(mean, expression(end.target)).canonical
