"""The laws that meet some rows on a junction tree: their face, and their optimum."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import cast

import numpy as np
from flint import fmpq

from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.domains.active_sets import Active, Misfit, Search, central_path, with_signs
from kangaroo_sym.domains.cliques.dual import TreeDual
from kangaroo_sym.domains.cliques.frame import Frame, Span
from kangaroo_sym.domains.cliques.optimum import Optimum
from kangaroo_sym.domains.cliques.programs import Program, of_marginals
from kangaroo_sym.domains.principles import Principle
from kangaroo_sym.domains.protocol import Contradiction, Direction, Fit, Row, Where, by_origin
from kangaroo_sym.exact.linear.scalars import exactly, expression, objects
from kangaroo_sym.exact.numbers.balls import sp
from kangaroo_sym.exact.numbers.digits import sign
from kangaroo_sym.exact.parameters.signs import Signs
from kangaroo_sym.numeric.junction import Factor, Scope, Tree
from kangaroo_sym.numeric.precision import quietly
from kangaroo_sym.probability.networks import Network
from kangaroo_sym.probability.splitting import Split


@dataclass
class Face:
    """`optimum` is under the rows that hold with equality, and `loose` are the others.

    `runaway` has the side to which a row's multiplier runs off, and `inside` is a law with room in the loose rows.
    """

    optimum: Optimum
    loose: list[int]
    runaway: dict[int, int]
    inside: Network | None
    level: list[Direction]  # combinations that showed inequalities to be tight, and took away no cell


class CliqueBlock(Lazy):
    """`prior` is a product of tables. The tree also holds `scopes`."""

    def __init__(
        self,
        sizes: Sequence[int],
        prior: Sequence[Factor],
        rows: Sequence[Row[Split]],
        scopes: Sequence[Scope] = (),
    ) -> None:
        self.rows = rows
        factors = [*prior, *(factor for row in rows for factor in row.feature.tables)]
        self.tree = Tree(sizes, [*scopes, *(scope for scope, _ in factors)])
        tables = self.tree.gathered(prior, objects([fmpq(1)]))
        self.prior = [np.broadcast_to(table, shape) for table, shape in zip(tables, self.tree.shapes)]

    @cached
    def frame(self) -> Frame:
        """Without the prior's zeros."""
        return Frame(self.tree, [table.astype(bool) for table in self.prior])

    @cached
    @quietly
    def face(self) -> Face:
        """Raises Contradiction. A linear program is solved only where no quicker proof shows that no cell is 0."""
        frame, runaway = self._settled()
        tight, level, blamed = set[int](), list[Direction](), {self.rows[j].origin for j in runaway}
        while True:
            rows = [row.tightened() if j in tight else row for j, row in enumerate(self.rows)]
            if frame.is_empty or any(self.rows[j].strict for j in (*tight, *runaway)):
                raise Contradiction(blamed)
            span = Span(frame, {j: row for j, row in enumerate(rows) if not row.sense})
            for j, (combination, gap) in span.dependencies().items() if any(span.gaps.values()) else ():
                if gap:
                    raise Contradiction(blamed | {rows[k].origin for k in (j, *combination)})
            optimum, loose = Optimum(span, self.prior), [j for j, row in enumerate(rows) if row.sense]
            if not loose and optimum.is_interior:
                return Face(optimum, loose, runaway, None, level)
            program = Program(frame, rows)
            try:
                room, vertex = program.clearance()
            except Contradiction as contradiction:
                raise Contradiction(blamed | contradiction.origins) from None
            if room > 0:
                return Face(
                    optimum,
                    loose,
                    runaway,
                    program.law({k: vertex.x.get(k, 0) + room for k in range(program.mass)}),
                    level,
                )
            blamed |= set(program.origins(vertex.y))
            if room < 0:
                raise Contradiction(blamed)
            allowed = np.zeros(frame.starts[-1], dtype=bool)
            allowed[program.cells] = vertex.unpriced[: len(program.cells)]
            tight |= {
                j for j, is_free in zip(program.slacks, vertex.unpriced[len(program.cells) :]) if not is_free
            }
            if allowed.sum() < len(program.cells):
                runaway = {j: 1 if y > 0 else -1 for j, y in enumerate(vertex.y[: len(rows)]) if y} | runaway
            else:
                level.append({j: y for j, y in enumerate(vertex.y[: len(rows)]) if y})
            frame = Frame(self.tree, frame.tables(allowed))

    def _settled(self) -> tuple[Frame, dict[int, int]]:
        """Without the cells that a single table at its least or greatest value rules out."""
        allowed, runaway = list(self.frame.support), {}
        for j, row in enumerate(self.rows):
            (scope, table), *others = row.feature.tables
            k = cast(int, self.tree.home(scope))
            if others:
                continue
            gaps = np.broadcast_to(self.tree.lifted(scope, table, k), allowed[k].shape) - row.target
            present = gaps[allowed[k]]
            for side in (1, -1):
                if any(present) and row.sense in (0, side) and not any(side * gap > 0 for gap in present):
                    allowed[k], runaway[j] = allowed[k] & ~gaps.astype(bool), side
                    break
        return Frame(self.tree, allowed) if runaway else self.frame, runaway

    def check(self) -> None:
        _ = self.face

    def allows(self, event: Split) -> bool:
        return bool(self._uniform.total(event) != 0)

    @cached
    def _uniform(self) -> Network:
        """A law on the support, whose fractions are short."""
        return of_marginals(
            self.tree, [exactly(table) * fmpq(1) for table in self.face.optimum.frame.support]
        )

    def where(self, event: Split | None = None) -> Where:
        self.check()
        return Where(sp.true if event is None or self.allows(event) else sp.false)

    def necessary(self) -> sp.Basic:
        return sp.true

    def fit(self, principle: Principle) -> Fit:
        optimum, touched = self._optimum
        return Fit(optimum.law, partial(self._multipliers, optimum), touched)

    @cached
    @quietly
    def _optimum(self) -> tuple[Optimum, list[int]]:
        face = self.face
        if not face.loose:
            return face.optimum, []
        span = face.optimum.span
        used = [*span.independent, *face.loose]
        dual = TreeDual(span.frame, self.prior, [self.rows[j] for j in used])
        senses = np.array([self.rows[j].sense * (j in face.loose) for j in used])
        y, threshold = central_path(dual.local, np.zeros(len(used)), senses, dual.sizes + 1e-300)
        guess = Active(
            j for j, push in zip(used, (y * dual.sizes) ** 2) if j in face.loose and push > threshold
        )
        candidate, _, touched = Search({j: self.rows[j] for j in face.loose}, self._attempt).run(guess)
        return candidate.optimum, touched

    def _attempt(self, active: Active) -> _Candidate:
        span = self.face.optimum.span
        tighter = Span(span.frame, {**span.rows, **{j: self.rows[j].tightened() for j in sorted(active)}})
        optimum = Optimum(tighter, self.prior)
        if active and (any(tighter.gaps.values()) or not optimum.is_interior):
            raise Misfit(sorted(active))
        return _Candidate(optimum, self.rows)

    def _multipliers(self, optimum: Optimum) -> dict[int, sp.Expr]:
        found = by_origin(with_signs(optimum.multipliers, self.face.level, self.rows), self.rows)
        return found | {self.rows[j].origin: side * sp.oo for j, side in self.face.runaway.items()}


@dataclass
class _Candidate:
    optimum: Optimum
    rows: Sequence[Row[Split]]

    def push(self, row: int) -> Signs:
        return Signs({sign(self.optimum.multipliers.get(row, sp.S.Zero))})

    def gaps(self, rows: list[int]) -> dict[int, Signs]:
        law = self.optimum.law
        return {
            j: Signs({sign(law.total(self.rows[j].feature) - expression(self.rows[j].target))}) for j in rows
        }
