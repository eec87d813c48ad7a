"""One pipeline for a system without parameters: find its face, solve, and map the multipliers back."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import cast

import numpy as np
import sympy as sp

from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.domains.active_sets import shifted, with_signs
from kangaroo_sym.domains.cells.face import Face, find_face
from kangaroo_sym.domains.cells.inequalities import ActiveOptimum, solve_on
from kangaroo_sym.domains.cells.linear_programs import clearance
from kangaroo_sym.domains.cells.margins import Decomposable, decomposable
from kangaroo_sym.domains.cells.multipliers import multipliers_of
from kangaroo_sym.domains.cells.system import System, TableRow
from kangaroo_sym.domains.principles import ENTROPY, Principle
from kangaroo_sym.domains.protocol import Fit, Where, by_origin
from kangaroo_sym.errors import PrecisionError
from kangaroo_sym.exact.linear.scalars import expression
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber
from kangaroo_sym.exact.numbers.digits import sign
from kangaroo_sym.numeric.precision import quietly
from kangaroo_sym.probability.finite_laws import FiniteLaw
from kangaroo_sym.probability.products import Product


class CellBlock(Lazy):
    """The tables that meet a system without parameters."""

    def __init__(self, system: System) -> None:
        self.system = system
        self.rows: Sequence[TableRow] = system.rows[1:]

    @cached
    def margins(self) -> Decomposable | None:
        return decomposable(self.system)

    @cached
    def face(self) -> Face:
        return find_face(self.system)

    @property
    def support(self) -> np.ndarray:
        """The cells that some feasible table makes positive."""
        return self.margins.support if self.margins else self.face.span.support.reshape(self.system.shape)

    @property
    def rank(self) -> int:
        """The number of independent equations on the support."""
        return self.margins.rank if self.margins else self.face.span.design.size

    @quietly
    def check(self) -> None:
        _ = self.rank

    def allows(self, event: np.ndarray) -> bool:
        return bool((self.support & event).any())

    def where(self, event: np.ndarray | None = None) -> Where:
        self.check()
        return Where(sp.true if event is None or self.allows(event) else sp.false)

    def necessary(self) -> sp.Basic:
        return sp.true

    @cached
    def _fits(self) -> dict[Principle, Fit]:
        return {}

    @quietly
    def fit(self, principle: Principle) -> Fit:
        if principle not in self._fits:
            self._fits[principle] = self._fit(principle)
        return self._fits[principle]

    def _fit(self, principle: Principle) -> Fit:
        if (margins := self.margins) and (principle is ENTROPY or len(margins.cliques) == 1):
            return Fit(margins, partial(self._of_margins, margins))
        prior = self.system.prior
        if prior is not None and not principle.is_scale_free and prior.sum() != 1:
            return CellBlock(self.system.in_units_of(prior.sum())).fit(principle)
        solution, touched = solve_on(self.face, principle)
        return Fit(solution.optimum.law, partial(self._multipliers, solution), touched)

    def interior_point(self) -> np.ndarray:
        """Exact cells that satisfy every row, with room to spare where any table has it."""
        span, rows = self.face.span, self.system.rows
        senses = [0] * len(span.independent) + [rows[j].sense for j in self.face.loose]
        return clearance(self.system, span.independent + self.face.loose, senses, span.support).cells

    @quietly
    def _of_margins(self, margins: Decomposable) -> dict[int, sp.Expr]:
        return self.by_statement(multipliers_of(self.face.span, ENTROPY, margins))

    @quietly
    def _multipliers(self, solution: ActiveOptimum) -> dict[int, sp.Expr]:
        """The entropy's multiplier for each statement whose multiplier is not 0."""
        finite = {solution.rows[j]: y for j, y in solution.optimum.multipliers.items()}
        return self.by_statement(finite | dict.fromkeys(self._proved_zeros(finite), sp.S.Zero))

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
        parts = self.system.with_rows(rest, self.face.span.support).blocks()
        law = Product.of([(axes, cast(FiniteLaw, CellBlock(part).fit(ENTROPY).law)) for axes, part in parts])
        try:
            return (
                []
                if any(sign(law.total(rows[j].feature) - expression(rows[j].target)) for j in tiny)
                else tiny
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
                direction = shifted(direction, nulls[j], -direction[j])
            found |= {origin: sp.oo * sign(y) for origin, y in self._summed(direction).items() if sign(y)}
        return found

    def _with_signs(self, y: dict[int, sp.Expr], before: int) -> dict[int, sp.Expr]:
        directions = [self.face.directions[k] for k in self.face.level if k < before]
        return with_signs(y, directions, self.system.rows)

    def _summed(self, y: dict[int, sp.Expr]) -> dict[int, sp.Expr]:
        return by_origin({j: y[j] for j in y.keys() - {0}}, self.system.rows)
