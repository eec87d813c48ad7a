"""One pipeline for a system without parameters: split it, find its face, solve, and map the multipliers back."""

from __future__ import annotations

import numpy as np
import sympy as sp

from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.domains.cells.face import Face, find_face
from kangaroo_sym.domains.cells.inequalities import ActiveOptimum, solve_on
from kangaroo_sym.domains.cells.linear_programs import clearance
from kangaroo_sym.domains.cells.margins import Decomposable, decomposable
from kangaroo_sym.domains.cells.multipliers import multipliers_of
from kangaroo_sym.domains.cells.system import Direction, System
from kangaroo_sym.domains.principles import ENTROPY, Principle
from kangaroo_sym.errors import PrecisionError
from kangaroo_sym.exact.linear.scalars import expression
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber
from kangaroo_sym.exact.numbers.digits import nearest_float, sign
from kangaroo_sym.probability.laws import Axes, FiniteLaw, Product


class Block(Lazy):
    """A system that is solved as one. Each method raises Contradiction if it has no feasible table."""

    def __init__(self, system: System) -> None:
        self.system = system

    @cached
    def margins(self) -> Decomposable | None:
        return decomposable(self.system)

    @cached
    def face(self) -> Face:
        return find_face(self.system)

    @cached
    def _solutions(self) -> dict[Principle, ActiveOptimum]:
        return {}

    def solution(self, principle: Principle) -> ActiveOptimum:
        if principle not in self._solutions:
            self._solutions[principle] = solve_on(self.face, principle)
        return self._solutions[principle]

    @property
    def support(self) -> np.ndarray:
        """The cells that some feasible table makes positive."""
        return self.margins.support if self.margins else self.face.span.support.reshape(self.system.shape)

    @property
    def rank(self) -> int:
        """The number of independent equations on the support."""
        return self.margins.rank if self.margins else self.face.span.design.size

    def law(self, principle: Principle) -> FiniteLaw:
        if self.margins and (principle is ENTROPY or len(self.margins.cliques) == 1):
            return self.margins
        return self.solution(principle).optimum.law

    def interior_point(self) -> np.ndarray:
        """Exact cells that satisfy every row, with room to spare where any table has it."""
        span, rows = self.face.span, self.system.rows
        senses = [0] * len(span.independent) + [rows[j].sense for j in self.face.loose]
        return clearance(self.system, span.independent + self.face.loose, senses, span.support).cells

    def touched(self, principle: Principle) -> list[int]:
        """The statements whose strict inequality the optimum would turn into an equation."""
        rows = self.system.rows
        return (
            [rows[j].origin for j in self.solution(principle).touched] if any(r.strict for r in rows) else []
        )

    def multipliers(self) -> dict[int, sp.Expr]:
        """The entropy's multiplier for each statement whose multiplier is not 0."""
        if self.margins:
            finite = multipliers_of(self.face.span, ENTROPY, self.margins)
        else:
            solution = self.solution(ENTROPY)
            finite = {solution.rows[j]: y for j, y in solution.optimum.multipliers.items()}
            finite |= dict.fromkeys(self._proved_zeros(finite), sp.S.Zero)
        return self.by_statement(finite)

    def _proved_zeros(self, multipliers: dict[int, sp.Expr]) -> list[int]:
        """Implicit multipliers are 0 if the optimum without their rows is proved to satisfy those rows."""
        rows = self.system.rows
        tiny = [
            j
            for j, y in multipliers.items()
            if j and isinstance(y, ImplicitNumber) and y.compute(80).contains(0)
        ]
        if not tiny:
            return []
        rest = [rows[j].tightened() for j in multipliers if j and j not in tiny]
        law = Blocks(self.system.with_rows(rest, self.face.span.support)).law(ENTROPY)
        try:
            return (
                [] if any(sign(law.total(rows[j].table) - expression(rows[j].target)) for j in tiny) else tiny
            )
        except PrecisionError:
            return []

    def by_statement(self, finite: dict[int, sp.Expr]) -> dict[int, sp.Expr]:
        """The multipliers of rows as those of statements, infinite along the directions that expose the face."""
        system, face = self.system, self.face
        found = self._summed(self._with_signs(finite, len(face.directions)))
        runaway = [k for k in range(len(face.directions)) if k not in face.level]
        nulls = system.equations().nulls if runaway else {}
        for k in reversed(runaway):
            direction = self._with_signs({j: expression(y) for j, y in face.directions[k].items()}, k)
            for j in (
                direction.keys() & nulls.keys()
            ):  # rewritten without the rows that follow from earlier ones
                direction = _shifted(direction, nulls[j], -direction[j])
            found |= {origin: sp.oo * sign(y) for origin, y in self._summed(direction).items() if sign(y)}
        return found

    def _with_signs(self, y: dict[int, sp.Expr], before: int) -> dict[int, sp.Expr]:
        """Where inequalities force each other tight, moves the weight to those that push the right way."""
        for direction in (self.face.directions[k] for k in reversed(self.face.level) if k < before):
            needs = [-y.get(j, 0) / expression(d) for j, d in direction.items() if self.system.rows[j].sense]
            y = _shifted(y, direction, max([sp.S.Zero, *needs], key=nearest_float))
        return y

    def _summed(self, y: dict[int, sp.Expr]) -> dict[int, sp.Expr]:
        found: dict[int, sp.Expr] = {}
        for j in y.keys() - {0}:
            found[self.system.rows[j].origin] = found.get(self.system.rows[j].origin, 0) + y[j]
        return found


def _shifted(y: dict[int, sp.Expr], direction: Direction, length: sp.Expr) -> dict[int, sp.Expr]:
    return y | {j: y.get(j, 0) + length * expression(d) for j, d in direction.items()}


class Blocks(Lazy):
    """A system and its independent blocks. The entropy is the only principle under which they stay independent."""

    def __init__(self, system: System) -> None:
        self.system = system
        self.parts: list[tuple[Axes, Block]] = [(axes, self.block(part)) for axes, part in system.blocks()]
        self.whole = self.parts[0][1] if len(self.parts) == 1 else self.block(system)

    @staticmethod
    def block(system: System) -> Block:
        return Block(system)

    def check(self) -> None:
        for _, block in self.parts:
            _ = block.rank

    @property
    def support(self) -> np.ndarray:
        support = np.ones(self.system.shape, dtype=bool)
        for axes, block in self.parts:
            support &= np.expand_dims(block.support, [a for a in range(support.ndim) if a not in axes])
        return support

    @property
    def dimension(self) -> int:
        return int(np.count_nonzero(self.support)) - 1 - int(sum(block.rank - 1 for _, block in self.parts))

    def law(self, principle: Principle) -> FiniteLaw:
        if principle is ENTROPY:
            return Product.of([(axes, block.law(principle)) for axes, block in self.parts])
        return self.whole.law(principle)

    def touched(self, principle: Principle) -> list[int]:
        blocks = [block for _, block in self.parts] if principle is ENTROPY else [self.whole]
        return [origin for block in blocks for origin in block.touched(principle)]

    def multipliers(self) -> dict[int, sp.Expr]:
        return {origin: value for _, block in self.parts for origin, value in block.multipliers().items()}
