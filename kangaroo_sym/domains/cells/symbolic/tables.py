"""The tables that meet a system with parameters, and the values at which there are any."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import sympy as sp
from flint import fmpq

from kangaroo_sym import limits
from kangaroo_sym.caching import cached
from kangaroo_sym.domains.cells.blocks import CellBlock
from kangaroo_sym.domains.cells.lumps import Lumps
from kangaroo_sym.domains.cells.margins import Decomposable, decomposable
from kangaroo_sym.domains.cells.optima.optimum import AlgebraicOptimum
from kangaroo_sym.domains.cells.shape import Shape, conditions_of_one_row, linearised
from kangaroo_sym.domains.cells.symbolic.formulas import explicit_densities
from kangaroo_sym.domains.cells.symbolic.piecewise import least_squares_densities
from kangaroo_sym.domains.cells.system import Span, System, is_symbolic
from kangaroo_sym.domains.principles import ENTROPY, Power, Principle
from kangaroo_sym.domains.protocol import Contradiction, Where
from kangaroo_sym.errors import LimitError, UnsupportedError
from kangaroo_sym.exact.forms.shortening import tidied, tidy
from kangaroo_sym.exact.linear.scalars import (
    entrywise,
    exactly,
    expression,
    is_rational,
    parameters_in,
)
from kangaroo_sym.exact.linear.systems import Echelon, solve
from kangaroo_sym.exact.parameters.clauses import is_impossible, simplified
from kangaroo_sym.exact.parameters.signs import real_where, roots_of, vanishing_factors
from kangaroo_sym.probability.finite_laws import FiniteLaw, Table

FORMULA_LUMPS = 16  # beyond the number of equations
CHECKED_CELLS = 32  # up to which it is checked at once that some values of the parameters are feasible
VANISHING_CASES = 256  # ways in which the weights of a symbolic prior can be 0


class SymbolicTables(CellBlock):
    """What is said of the support and the rank holds for generic feasible values."""

    @cached
    def numeric(self) -> CellBlock:
        """The rows without parameters. The cells that they force to 0 are 0 for all values."""
        rows = [row for row in self.system.rows[1:] if not is_symbolic(row)]
        return CellBlock(System(self.system.shape, rows, None, self.system.allowed))

    @cached
    def margins(self) -> Decomposable | None:
        """The linear form divides by no parameter."""
        return decomposable(linearised(self.system) or self.system)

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

    def formula(self, principle: Principle) -> FiniteLaw | None:
        """The optimum under equations, if it has a formula."""
        system = self.system
        if self.margins and (principle is ENTROPY or len(self.margins.cliques) == 1):
            return self.margins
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
        cells = span.design.padded(lumps.cells(densities), fmpq(0)).reshape(system.shape)
        return AlgebraicOptimum(cells, span) if principle is ENTROPY else Table(cells)

    @cached
    def pivots(self) -> list[sp.Expr]:
        """The factors by which the equations are divided, where parameters multiply unknown cells."""
        if linearised(self.system) is not None:
            return []
        system, echelon, found = self.system, Echelon(), set[sp.Expr]()
        for row in (row for row in system.rows if not row.sense):
            values = np.broadcast_to(exactly(row.feature), system.shape).ravel()[self._support]
            rest, target = echelon.reduce({k: value for k, value in enumerate(values) if value}, row.target)
            found |= vanishing_factors(expression(rest[max(rest)])) if rest else set()
            echelon.add(rest, target)
        return list(sp.ordered(found))

    @cached
    def feasible(self) -> Where:
        """Where the rows can hold, if no weight of the prior becomes 0."""
        try:
            if not self.system.allowed.any():
                return Where(sp.false)
            is_open = linearised(self.system) is None and (
                self._determined is None or not all(any(roots_of(pivot)) for pivot in self.pivots)
            )
            if is_open and (exact := conditions_of_one_row(self.system)) is not None:
                return Where(exact)
            return Where(self._conditions(), self.pivots)
        except Contradiction:
            return Where(sp.false)

    def _conditions(self) -> sp.Basic:
        system = self.system
        if self.shape is not None:
            return self.shape.conditions()
        self.numeric.check()
        if not any(map(is_symbolic, system.rows)):
            return sp.true
        is_linear = linearised(system) is not None
        if self.margins and is_linear:
            cells = {tidied(cell) for clique in self.margins.cliques for cell in clique.flat}
            return sp.And(
                *(cell >= 0 for cell in cells), *(sp.Eq(expression(gap), 0) for gap in self.margins.gaps)
            )
        if is_linear or self._determined is None:
            return _shape(system, ()).conditions()
        columns, totals = self._determined
        means = [tidy(mean - row.target) for mean, row in zip(columns @ totals, system.rows)]
        relations = [
            replace(row, target=0).relation(expression(mean)) for row, mean in zip(system.rows, means)
        ]
        return sp.And(*relations, *(tidied(total) >= 0 for total in totals))

    @cached
    def _determined(self) -> tuple[np.ndarray, np.ndarray] | None:
        """If the equations fix each lump's total: the lumps' columns, and those totals."""
        system, span = self.system, self.span
        lumps = Lumps.of(system.design(range(len(system.rows)), self._support), None, span.design.size)
        if lumps is None:
            return None
        columns = exactly(lumps.matrix)
        return columns, solve(columns[span.independent], span.targets)


def _shape(system: System, assumptions: Sequence[sp.Basic]) -> Shape:
    Shape.check_size(len(system.allowed))
    return Shape(system, sp.symbols(f"q:{len(system.allowed)}", cls=sp.Dummy), assumptions)


def admissible(system: System) -> sp.Basic:
    """That the numbers in the statements are real, and that no weight of the prior is negative."""
    tables = [system.targets(range(len(system.rows))), *(row.feature for row in system.rows)]
    weights = set() if system.prior is None else set(map(expression, system.prior))
    formulas = {expression(value) for table in tables if not is_rational(table) for value in table.flat}
    real = (need.relation for need in real_where(sp.Tuple(*(formulas | weights))))
    return sp.And(*real, *(w >= 0 for w in weights if w.free_symbols))


def prior_zeros(system: System, assumptions: Sequence[sp.Basic]) -> Iterator[tuple[list[sp.Expr], System]]:
    """Each set of factors of a symbolic prior that may be 0 at once, smallest first, and the system there."""
    if system.prior is None or not parameters_in(system.prior):
        return
    factors = entrywise(lambda weight: vanishing_factors(expression(weight)), system.prior)
    known = simplified(sp.And(*assumptions, admissible(system)))
    candidates = list(sp.ordered(set().union(*factors)))
    cases: list[list[int]] = [[]]
    for case in cases:  # which grows
        for k in range(case[-1] + 1 if case else 0, len(candidates)):
            zeros = [candidates[i] for i in (*case, k)]
            if not is_impossible([known, *(sp.Eq(zero, 0) for zero in zeros)]):
                limits.check(
                    len(cases), VANISHING_CASES, "or more sets of the prior's cells can be 0 together"
                )
                cases.append([*case, k])
                allowed = system.allowed & [own.isdisjoint(zeros) for own in factors]
                yield zeros, system.with_rows(system.rows[1:], allowed)
