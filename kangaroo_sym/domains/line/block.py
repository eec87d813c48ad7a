"""The densities that meet some rows. That there are any is known only once one has been fitted."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import cast

import sympy as sp
from sympy.core.relational import Relational

from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.domains.active_sets import Active, Misfit, Search
from kangaroo_sym.domains.line.equations import Equations, Solution, allowed_by, is_sure
from kangaroo_sym.domains.line.fitting.guesses import guess_active
from kangaroo_sym.domains.line.fitting.maximum import check_convergence
from kangaroo_sym.domains.line.law import Density
from kangaroo_sym.domains.line.supports.system import Decomposition, Equation, TermSpan, blocks_of
from kangaroo_sym.domains.line.supports.terms import combined
from kangaroo_sym.domains.line.supports.vanishing import vanishing
from kangaroo_sym.domains.line.waiting import UnsolvedDensity
from kangaroo_sym.domains.principles import ENTROPY, Principle
from kangaroo_sym.domains.protocol import Contradiction, Domain, Fit, NoFormula, Row, Where
from kangaroo_sym.errors import InfeasibleError, NoMaximumError, PrecisionError, UnsupportedError
from kangaroo_sym.exact.linear.scalars import expression, symbols_of
from kangaroo_sym.exact.numbers.balls import value_at
from kangaroo_sym.exact.parameters.clauses import is_impossible
from kangaroo_sym.exact.parameters.conditions import Conditions
from kangaroo_sym.exact.parameters.signs import NEGATIVE, NONNEGATIVE, NULL, POSITIVE, Condition, Signs
from kangaroo_sym.numeric.precision import precision
from kangaroo_sym.probability.space import Space

FormulaRow = Row[sp.Expr]


def equation_of(row: FormulaRow) -> Equation:
    return Equation(row.feature, expression(row.target))


def confined(rows: Sequence[FormulaRow], space: Space) -> list[sp.Expr]:
    """The features, as 0 wherever other rows rule out the traits. They need not be real there."""
    equations = [equation_of(row) for row in rows]
    allowed = allowed_by((equation for equation, row in zip(equations, rows) if not row.sense), space)
    return [
        e.formula if is_sure(e, space) else sp.Piecewise((e.formula, allowed), (0, True)) for e in equations
    ]


class DensityBlock(Lazy):
    """`weight` is the domain's prior, and `known` is about the parameters."""

    known_fit: Fit | None = None  # the prior itself, if that is known to meet the rows

    def __init__(
        self, domain: Domain[sp.Expr], weight: sp.Expr, rows: Sequence[FormulaRow], known: Conditions
    ) -> None:
        self.domain, self.space, self.weight, self.rows, self.known = (
            domain,
            domain.space,
            weight,
            rows,
            known,
        )

    def check(self) -> None:
        _ = self._outcome

    def fit(self, principle: Principle) -> Fit:
        if isinstance(self._outcome, NoMaximumError):
            raise NoMaximumError(str(self._outcome), self._outcome.supremum)
        return self._outcome

    def allows(self, event: sp.Expr) -> bool:
        is_solved = isinstance(self._outcome, Fit)
        law = self.fit(ENTROPY).law if is_solved else self._tame()._search()[0].solution.law
        return bool(self.domain.mean(law, event) != 0)

    def where(self, event: sp.Expr | None = None) -> Where:
        if event is None:
            return Where(cast(Density, self.fit(ENTROPY).law).valid_where)
        edges = (part.lhs - part.rhs for part in self.necessary().atoms(Relational))
        return Where(sp.sympify(self.allows(event)), [edge for edge in edges if not edge.has(sp.oo)])

    def necessary(self) -> sp.Basic:
        return self.where().holds if isinstance(self._outcome, Fit) else sp.true

    @cached
    def _outcome(self) -> Fit | NoMaximumError:
        try:
            return self.known_fit or self._optimum()
        except NoMaximumError as error:
            return error.with_traceback(None)
        except InfeasibleError as error:
            raise Contradiction((row.origin for row in self.rows), str(error)) from None
        except Contradiction as contradiction:
            contradiction.origins = {row.origin for row in self.rows}
            contradiction.reason = contradiction.reason or "No density meets all the inequalities."
            raise

    def _optimum(self) -> Fit:
        try:
            candidate, touched = self._search()
        except NoFormula:
            rows, known = self._loose
            unsolved = UnsolvedDensity(self.domain, rows, self._equations(rows, known))
            return Fit(unsolved.law, unsolved.multipliers)
        except NoMaximumError:
            if any(row.sense for row in self.rows):
                self._check_strict(self._widest)
            raise
        if touched or candidate.solution.failure:
            self._check_strict(candidate.law)
        if candidate.solution.failure:
            raise candidate.solution.failure
        multipliers = {candidate.rows[j].origin: value for j, value in candidate.multipliers.items()}
        return Fit(candidate.law, partial(dict, multipliers), touched)

    def _check_strict(self, widest: Density | None) -> None:
        """A small change moves the means of a density in any way that their linear relations on its support allow."""
        if not any(row.strict for row in self.rows):
            return
        weight = self.weight * (widest.zeros if widest else 1)
        layout = Decomposition(self.space, confined(self.rows, self.space), weight, self.known)
        means = sp.symbols(f"mean:{len(self.rows)}", cls=sp.Dummy)
        gaps = sp.Tuple(*TermSpan(layout.system.regions, layout.vectors, means).clashes.values())
        stated = [row.relation(mean) for row, mean in zip(self.rows, means) if gaps.has(mean)]
        if is_impossible([*stated, *(sp.Eq(gap, 0) for gap in gaps)]):
            raise Contradiction((), "No density meets a strict inequality.")

    @cached
    def _widest(self) -> Density | None:
        """A density that is positive wherever any can be, if one is found. Raises Contradiction if there is none."""
        with suppress(NoFormula, NoMaximumError):
            return self._tame()._search()[0].solution.law
        return None

    def _tame(self) -> DensityBlock:
        """Under a prior with the same zeros that has a finite integral, and every moment of a normal density."""
        prior = Density(self.space, self.weight)
        bell = sp.exp(-sp.Add(*(x**2 for x, t in zip(prior.variables, self.space.traits) if not t.values)))
        return DensityBlock(self.domain, prior.zeros * bell, self.rows, self.known)

    def _search(self) -> tuple[_Candidate, list[int]]:
        rows, known = self._loose
        attempt = partial(self._attempt, rows, known)
        if not (loose := {j: row for j, row in enumerate(rows) if row.sense}):
            return attempt(Active()), []
        layout = Decomposition(self.space, confined(rows, self.space), self.weight, known)
        targets = tuple(expression(row.target) for row in rows)
        system = replace(layout.system, features=tuple(layout.vectors), targets=targets)
        guess = guess_active(system, [row.sense for row in rows])
        try:
            if len(blocks_of(system.regions)) == 1:
                check_convergence(system)
        except NoMaximumError:  # unless the inequalities empty the part on which Z diverges
            with suppress(PrecisionError, UnsupportedError):
                if self._widest and self._widest.zeros == Density(self.space, self.weight).zeros:
                    raise
        candidate, _, touched = Search(loose, attempt).run(guess)
        return candidate, touched

    def _equations(self, rows: Iterable[FormulaRow], known: Conditions) -> Equations:
        return Equations(self.space, self.weight, [equation_of(row) for row in rows if not row.sense], known)

    def _attempt(self, rows: Sequence[FormulaRow], known: Conditions, active: Active) -> _Candidate:
        used = [j for j, row in enumerate(rows) if j in active or not row.sense]
        solution = self._equations((rows[j].tightened() for j in used), known).solve()
        if solution.failure and {rows[j].origin for j in used} != {row.origin for row in rows}:
            raise UnsupportedError("these inequalities are not supported: some of them lead to no maximum.")
        if any(rows[j].strict and value.is_infinite for j, value in zip(used, solution.multipliers)):
            raise Contradiction((), "No density meets a strict inequality.")
        if active and any(part.signs == NULL for part in self._base.beyond(solution.law.conditions).parts):
            raise Misfit(sorted(active))  # these are active together only where one set gives way to another
        return _Candidate(solution, rows, dict(zip(used, solution.multipliers)))

    @cached
    def _base(self) -> Conditions:
        return self._equations(*self._loose).known

    @cached
    def _loose(self) -> tuple[Sequence[FormulaRow], Conditions]:
        """The rows without inequalities on means that the equations fix. Those are about the parameters."""
        rows, known = self.rows, self.known
        unequal = [k for k, row in enumerate(rows) if row.sense]
        if not unequal or not any(symbols_of(row.target) for row in rows):
            return rows, known
        layout = Decomposition(self.space, confined(rows, self.space), self.weight, known)
        equal, settled = [k for k in range(len(rows)) if k not in unequal], set()
        means = [expression(row.target) for row in rows]
        span = TermSpan(layout.system.regions, [layout.vectors[k] for k in equal], [means[k] for k in equal])
        for group in [*zip(unequal), *itertools.combinations(unequal, 2)]:
            senses = {k: sp.Integer(rows[k].sense) for k in group}
            mean = span.mean(combined((sense, layout.vectors[k]) for k, sense in senses.items()))
            if mean is not None:
                gap = mean - sp.Add(*(sense * means[k] for k, sense in senses.items()))
                known &= [Condition(gap, POSITIVE if any(rows[k].strict for k in group) else NONNEGATIVE)]
                settled |= set(group) if len(group) == 1 else set()
        if known.is_impossible:
            raise Contradiction(())
        return [row for k, row in enumerate(rows) if k not in settled], known


class _Candidate:
    """`law` has the conditions under which the signs that were asked for hold."""

    def __init__(
        self, solution: Solution, rows: Sequence[FormulaRow], multipliers: dict[int, sp.Expr]
    ) -> None:
        self.solution, self.rows, self.multipliers, self.law = solution, rows, multipliers, solution.law

    def push(self, row: int) -> Signs:
        return self._signs(self.multipliers[row])

    def gaps(self, rows: list[int]) -> dict[int, Signs]:
        return {j: self._gap(*equation_of(self.rows[j])) for j in rows}

    def _gap(self, formula: sp.Expr, target: sp.Expr) -> Signs:
        """What the equations fix takes long to find, and is needed only where the gap may be 0."""
        law = self.solution.law
        if not law.parameters and target.is_number and formula.free_symbols <= set(law.variables):
            with precision(64):
                if (gap := value_at(law.integral(formula) - target, {})).is_finite() and not gap.contains(0):
                    return POSITIVE if gap > 0 else NEGATIVE
        return self._signs(law.expect(formula) - target)

    def _signs(self, value: sp.Expr) -> Signs:
        law = self.law
        level = None if value.is_infinite or value.has(sp.Piecewise) else vanishing(value, law.conditions)
        if level is None:
            return law.conditions.signs(value)
        if level != law.conditions:
            self.law = Density(law.space, law.weight, law.facts, level)
        return NULL
