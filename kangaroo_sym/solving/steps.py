"""The derivation of a solution, as it would go on a blackboard."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic

import sympy as sp

from kangaroo_sym.domains.principles import ENTROPY, Principle, Q
from kangaroo_sym.domains.protocol import Row, V, own_symbol
from kangaroo_sym.exact.linear.scalars import expression
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber
from kangaroo_sym.exact.numbers.digits import sign
from kangaroo_sym.solving.solver import Solver


@dataclass(frozen=True)
class Step:
    """A line is a SymPy object, one of our results, or a `str` of prose."""

    title: str
    lines: Sequence[object]


class Blackboard(Generic[V]):
    """The problem's rows as SymPy expressions, and one method for each step. Row 0 is the normalisation."""

    def __init__(self, solver: Solver[V], principle: Principle) -> None:
        self.principle, self.solution, case = principle, solver.distribution(principle), solver.feasible
        self.domain, self.rows = case.domain, dict(enumerate(case.blocks.rows, 1))
        self.notation = notation = self.domain.notation(case.blocks, self.solution.law, principle)
        self.matrix = [[sp.S.One] * len(notation.unknowns), *notation.features]
        self.values = solver.multipliers() if principle is ENTROPY else None
        taken = {*solver.parameters, *sp.Tuple(*notation.unknowns).free_symbols}
        self.z, self.objective = own_symbol("Z", taken), own_symbol("L", taken)
        tight = {row.origin: j for j, row in self.rows.items() if self._is_tight(row)}
        # One row for each statement: of a range, the end that is tight.
        used = {row.origin: j for j, row in self.rows.items()} | tight
        self.active, self.used = (
            [0, *(j for origin, j in used.items() if origin in tight)],
            list(used.values()),
        )
        self.symbols = {j: own_symbol(f"lambda_{origin + 1}", taken) for origin, j in {-1: 0, **used}.items()}
        self.targets = [sp.S.One, *(expression(row.target) for row in self.rows.values())]

    def _is_tight(self, row: Row[V]) -> bool:
        if not row.sense or self.solution.free_symbols:
            return not row.sense or self.values is None or self.values[row.origin] != 0
        return not sign(self.domain.mean(self.solution.law, row.feature) - expression(row.target))

    def steps(self) -> list[Step]:
        steps = [self.equations(), self.lagrangian(), self.stationarity()]
        if self.principle is ENTROPY:
            features = [self.rows[j].feature for j in self.active[1:]]
            closed = self.domain.closed_partition(
                features, [self.symbols[j] for j in self.active[1:]], self.solution.law
            )
            steps += [self.partition_function(closed), self.multipliers(closed[2] if closed else [])]
        return [*steps, Step("Solution", [self.solution, *self.notation.epilogue])]

    def _mean(self, j: int, value: Callable[[int], sp.Expr], places: Iterable[int] | None = None) -> sp.Expr:
        return self.notation.total(self.matrix[j][i] * value(i) for i in places or self.notation.support)

    def _unknown(self, i: int) -> sp.Expr:
        return self.notation.unknowns[i]

    def equations(self) -> Step:
        places = range(len(self.notation.unknowns))
        lines = [row.relation(self._mean(j, self._unknown, places)) for j, row in self.rows.items()]
        return Step(
            "Equations",
            [
                self.notation.preface,
                *map(_as_written, lines),
                _equal(self._mean(0, self._unknown, places), 1),
            ],
        )

    def _term(self, i: int) -> sp.Expr:
        weight = self.notation.weights[i]
        return weight * self.principle.term.subs(Q, self._unknown(i) / weight)

    def lagrangian(self) -> Step:
        gaps = {j: self._mean(j, self._unknown) - self.targets[j] for j in self.active}
        terms = [sp.Mul(self.symbols[j], gap, evaluate=False) for j, gap in gaps.items() if gap != 0]
        goal = "maximised" if self.principle.is_maximised else "minimised"
        lines = [f"The objective is {goal}, with one multiplier for each equation."]
        lines += [
            f"Statement {self.rows[j].origin + 1} holds with room to spare, so its multiplier is 0."
            for j in self.used
            if j not in self.active
        ]
        if self.solution.free_symbols and any(self.rows[j].sense for j in self.active[1:]):
            lines.append(
                "Each inequality is written as an equation at one end. Which end holds depends on the parameters; "
                "where neither does, its multiplier is 0 and its equation falls away."
            )
        objective = self.notation.total(map(self._term, self.notation.support))
        return Step("Lagrangian", [*lines, _equal(self.objective, sp.Add(objective, *terms))])

    def _score(self, i: int, rows: list[int]) -> sp.Expr:
        return sp.Add(*(self.symbols[j] * self.matrix[j][i] for j in rows))

    def stationarity(self) -> Step:
        notation = self.notation
        positive, resting = sp.sift(notation.support, lambda i: notation.solution[i] != 0, binary=True)
        lines: list[object] = [f"The derivative of L by each positive {notation.noun} vanishes."]
        lines += [
            _equal(self._term(i).diff(self._unknown(i)) + self._score(i, self.active), 0) for i in positive
        ]
        if resting:
            lines += ["The other cells rest on their bound:", *(_equal(self._unknown(i), 0) for i in resting)]
        return Step("Stationarity", lines)

    def _unnormalised(self, i: int) -> sp.Expr:
        return self.notation.weights[i] * sp.exp(self._score(i, self.active[1:]))

    def partition_function(self, closed: tuple[sp.Expr, sp.Basic, list[sp.Expr]] | None) -> Step:
        z, notation = self.z, self.notation
        lines: list[object] = [f"So each {notation.noun} is an exponential, and Z makes them sum to 1."]
        lines += [_equal(self._unknown(i), self._unnormalised(i) / z) for i in notation.support]
        lines += [_equal(z, self._mean(0, self._unnormalised)), _equal(self.symbols[0], 1 - sp.log(z))]
        if closed:
            lines += [
                _equal(z, closed[0]),
                *(() if closed[1] is sp.true else ("It is finite where", closed[1])),
            ]
        return Step("Partition function", lines)

    def multipliers(self, slopes: list[sp.Expr]) -> Step:
        assert self.values is not None
        active = self.active[1:]
        opening = "Each mean is a derivative of log Z." if slopes else "The statements fix the multipliers."
        means = slopes or [self._mean(j, self._unnormalised) / self.z for j in active]
        lines: list[object] = [opening if active else "There are none."]
        lines += [_equal(mean, self.targets[j]) for j, mean in zip(active, means) if mean != 0]
        lines += [_equal(self.symbols[j], self.values[self.rows[j].origin]) for j in self.used]
        if numbers := sp.Tuple(*self.values).atoms(ImplicitNumber):
            how = "proved by ball arithmetic" if all(n.proved for n in numbers) else "confirmed, not proved"
            lines.append(f"No closed form was found. The digits are {how}.")
        if any(value.is_infinite for value in self.values):
            lines.append(
                "An infinite multiplier is what it takes to drive to 0 what the statements force to be 0."
            )
        return Step("Multipliers", lines)


class _Written(sp.Eq):
    """An equation that stays as written when it is unpickled. SymPy would try to decide it, and fail on a sum."""

    def __reduce_ex__(self, protocol: object) -> tuple[object, ...]:
        return _equal, self.args


def _equal(left: sp.Expr, right: sp.Expr) -> sp.Eq:
    return (_Written if sp.Tuple(left, right).has(sp.Sum) else sp.Eq)(left, right, evaluate=False)


def _as_written(relation: sp.Basic) -> sp.Basic:
    return _equal(*relation.args) if isinstance(relation, sp.Eq) else relation
