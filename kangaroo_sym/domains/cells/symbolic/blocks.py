"""The pipeline for a system with parameters. It answers the same questions as `cells.blocks`."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import sympy as sp
from flint import fmpq

from kangaroo_sym.caching import cached
from kangaroo_sym.domains.cells.blocks import Block, Blocks
from kangaroo_sym.domains.cells.lumps import Lumps
from kangaroo_sym.domains.cells.multipliers import multipliers_of
from kangaroo_sym.domains.cells.shape import Shape, linearised
from kangaroo_sym.domains.cells.symbolic.clauses import is_impossible
from kangaroo_sym.domains.cells.symbolic.formulas import explicit_densities
from kangaroo_sym.domains.cells.symbolic.piecewise import least_squares_densities
from kangaroo_sym.domains.cells.symbolic.waiting import Waiting, WaitingLaw
from kangaroo_sym.domains.cells.system import Contradiction, Row, Span, System
from kangaroo_sym.domains.principles import ENTROPY, Power, Principle
from kangaroo_sym.errors import LimitError, UnsupportedError
from kangaroo_sym.exact.forms.shortening import tidy
from kangaroo_sym.exact.linear.scalars import entrywise, exactly, expression, objects, parameters_in
from kangaroo_sym.exact.linear.systems import Echelon
from kangaroo_sym.probability.laws import FiniteLaw, Table

FORMULA_LUMPS = 16  # beyond the number of equations
CHECKED_CELLS = 32  # up to which it is checked at once that some values of the parameters are feasible
BRANCHES = 4  # inequalities in one piecewise formula


class SymbolicBlock(Block):
    """What is said of the support and the rank holds for generic feasible values."""

    @cached
    def numeric(self) -> Block:
        """The rows without parameters. The cells that they force to 0 are 0 for all values."""
        rows = [row for row in self.system.rows[1:] if not row.is_symbolic]
        return Block(System(self.system.shape, rows, None, self.system.allowed))

    @cached
    def shape(self) -> Shape | None:
        """The joint polyhedron, if it is cheap."""
        if len(self.system.allowed) > CHECKED_CELLS:
            return None
        try:
            return _shape(self.system, ())
        except (UnsupportedError, LimitError):
            return None

    @cached
    def _support(self) -> np.ndarray:
        support, shape = self.numeric.support.ravel(), self.shape
        if shape is not None and not shape.polyhedron.is_empty:
            cells = range(shape.first_cell, len(shape.names))
            support = support & [any(shape.polyhedron.value(cell).values()) for cell in cells]
        return support

    @property
    def support(self) -> np.ndarray:
        return self.margins.support if self.margins else self._support.reshape(self.system.shape)

    @cached
    def span(self) -> Span:
        return self.system.equations(self._support)

    @property
    def rank(self) -> int:
        if self.margins:
            return self.margins.rank
        if self.shape is None or self.shape.polyhedron.is_empty:
            return self.span.design.size
        return int(self._support.sum()) - sum(k >= self.shape.first_cell for k in self.shape.polyhedron.free)

    def law(self, principle: Principle) -> FiniteLaw:
        if self.margins and (principle is ENTROPY or len(self.margins.cliques) == 1):
            return self.margins
        return self._explicit(principle) or WaitingLaw(self.span, principle)

    def _explicit(self, principle: Principle) -> FiniteLaw | None:
        system = self.system
        if inequalities := [row for row in system.rows if row.sense]:
            if len(inequalities) > BRANCHES:
                return None
            closure = system.with_rows(replace(row, strict=False) for row in system.rows[1:])
            law = _by_cases(closure, inequalities[-1].origin, principle)
            return law and _where_attained(law, system, closure, principle)
        linear = linearised(system)
        span = self.span if linear is None else linear.equations(self._support)
        weights = None if system.prior is None else system.prior[span.support]
        lumps = Lumps.of(span.design, weights, span.design.size + FORMULA_LUMPS)
        densities = None if lumps is None else explicit_densities(span, lumps, principle)
        is_linear = isinstance(principle, Power) and principle.exponent == 1
        if densities is None and lumps and linear and is_linear and not parameters_in(lumps.weights):
            densities = least_squares_densities(span, lumps)
        if lumps is None or densities is None:
            return None
        return Table(span.design.padded(lumps.cells(densities), fmpq(0)).reshape(system.shape))

    def touched(self, principle: Principle) -> list[int]:
        return []

    def multipliers(self) -> dict[int, sp.Expr]:
        law, rows = self.law(ENTROPY), self.system.rows
        is_regular = not any(row.sense for row in rows) and (self.support == self.numeric.support).all()
        if isinstance(law, WaitingLaw) or not is_regular:
            waiting = WaitingLaw(self.span, ENTROPY)
            return {row.origin: waiting.multiplier(row.origin) for row in rows[1:]}
        finite = multipliers_of(self.span, ENTROPY, law)
        return {rows[j].origin: value for j, value in finite.items() if j} | self.numeric.by_statement({})

    def conditions(self) -> sp.Basic:
        system = self.system
        if self.shape is not None:
            return self.shape.conditions()
        if not any(row.is_symbolic for row in system.rows):
            return sp.sympify(self.numeric.rank > 0)
        is_linear = linearised(system) is not None
        if self.margins and is_linear:
            cells = {expression(tidy(cell)) for clique in self.margins.cliques for cell in clique.flat}
            return sp.And(
                *(cell >= 0 for cell in cells), *(sp.Eq(expression(gap), 0) for gap in self.margins.gaps)
            )
        if is_linear or self._determined is None:
            return _shape(system, ()).conditions()
        columns, totals, divisor = self._determined
        means = [tidy(mean - row.target) for mean, row in zip(columns @ totals, system.rows)]
        relations = [
            replace(row, target=0).relation(expression(mean)) for row, mean in zip(system.rows, means)
        ]
        return sp.And(sp.Ne(divisor, 0), *relations, *(expression(tidy(total)) >= 0 for total in totals))

    @cached
    def _determined(self) -> tuple[np.ndarray, np.ndarray, sp.Expr] | None:
        """If the equations fix each lump's total: the lumps' columns, those totals, and what was divided by."""
        system, echelon, divisor = self.system, Echelon(), sp.S.One
        lumps = Lumps.of(system.design(range(len(system.rows)), self._support), None, self.span.design.size)
        if lumps is None:
            return None
        columns = exactly(lumps.matrix)
        for j in self.span.independent:
            row, target = echelon.reduce(dict(enumerate(columns[j])), system.rows[j].target)
            divisor *= expression(row[max(row)])
            echelon.add(row, target)
        totals = objects(echelon.solved[k][1] for k in range(len(lumps)))
        return columns, totals, sp.numer(sp.factor(divisor))

    @property
    def divides_by_parameters(self) -> bool:
        """Whether the formula rests on a pivot that some values make 0."""
        if linearised(self.system) is not None or self._determined is None:
            return False
        return not is_impossible([sp.Eq(self._determined[2], 0)])


class SymbolicBlocks(Blocks):
    def __init__(self, system: System, assumptions: Sequence[sp.Basic]) -> None:
        self.assumptions = assumptions
        super().__init__(system)

    @staticmethod
    def block(system: System) -> Block:
        return SymbolicBlock(system) if system.parameters else Block(system)

    def is_possible(self) -> bool:
        """False only if no values of the parameters make the statements possible. Large blocks are not asked."""
        shapes = [block.shape for _, block in self.parts if isinstance(block, SymbolicBlock)]
        if any(shape is not None and shape.polyhedron.is_empty for shape in shapes):
            return False
        products = [{*shape.products} for shape in shapes if shape is not None]
        if not self.assumptions and _are_apart(products):
            return True
        return not is_impossible([*(s.conditions() for s in shapes if s is not None), *self.assumptions])

    def conditions(self) -> sp.Basic:
        """Where the rows can hold. Raises Contradiction if those without parameters cannot."""
        self.check()
        return sp.And(*(block.conditions() for _, block in self.parts if isinstance(block, SymbolicBlock)))


def _are_apart(products: Sequence[set[sp.Expr]]) -> bool:
    """Whether the blocks share no parameter, and hold no power or function of one. Their shapes then say it all."""
    symbols = [symbol for own in products for symbol in sp.Tuple(*own).free_symbols]
    factors = (factor for own in products for product in own for factor in sp.Mul.make_args(product))
    return len(symbols) == len(set(symbols)) and all(factor.is_Symbol for factor in factors)


def _shape(system: System, assumptions: Sequence[sp.Basic]) -> Shape:
    Shape.check_size(len(system.allowed))
    return Shape(system, sp.symbols(f"q:{len(system.allowed)}", cls=sp.Dummy), assumptions)


def _by_cases(system: System, origin: int, principle: Principle) -> FiniteLaw | None:
    """By convexity, the optimum without a statement satisfies it, or gives way to that at the end which it breaks."""
    others = [row for row in system.rows[1:] if row.origin != origin]
    ends = [row for row in system.rows[1:] if row.origin == origin]
    laws: list[tuple[Row | None, FiniteLaw]] = []
    for end in (*ends, None):
        blocks = SymbolicBlocks(system.with_rows(others + ([] if end is None else [end.tightened()])), ())
        try:
            blocks.check()
            if any(
                isinstance(part, SymbolicBlock) and part.divides_by_parameters for _, part in blocks.parts
            ):
                return None
            laws += [(end, blocks.law(principle))] if blocks.is_possible() else []
        except Contradiction:
            continue
    if not laws or any(
        law.is_implicit or any(expression(cell).has(Waiting) for cell in law.cells.flat) for _, law in laws
    ):
        return None
    free = laws[-1][1]
    cases = [True if end is None else _breaks(free.total(end.table), end) for end, _ in laws]
    columns = zip(*(entrywise(expression, law.cells).flat for _, law in laws))
    return Table(objects(sp.Piecewise(*zip(column, cases)) for column in columns).reshape(system.shape))


def _where_attained(
    law: FiniteLaw, system: System, closure: System, principle: Principle
) -> FiniteLaw | None:
    """The closure's optimum keeps to a strict inequality where that without it does. Elsewhere there is none."""
    clear = sp.true
    for row, closed in zip(system.rows, closure.rows):
        if row.strict:
            rest = SymbolicBlocks(closure.with_rows(r for r in closure.rows[1:] if r is not closed), ())
            mean = rest.law(principle).total(row.table)
            if mean.has(Waiting):
                return None
            clear &= _breaks(mean, replace(row, sense=-row.sense))
    if clear is sp.true or clear is sp.false:
        return law if clear else None
    return Table(entrywise(lambda cell: sp.Piecewise((expression(cell), clear)), law.cells))


def _breaks(mean: sp.Expr, end: Row) -> sp.Basic:
    if isinstance(mean, sp.Piecewise):
        return functools.reduce(
            lambda rest, case: sp.ITE(case.cond, _breaks(case.expr, end), rest), mean.args[::-1], sp.false
        ).to_nnf()
    if (
        mean.has(sp.nan, sp.zoo) or tidy(mean - expression(end.target)) == 0
    ):  # 0/0 is in a piece that never holds
        return sp.false
    return (sp.Lt if end.sense > 0 else sp.Gt)(mean, expression(end.target)).canonical
