"""Rows whose optimum has no formula in the parameters: its numbers, their values and their derivatives."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Generic

import numpy as np
import sympy as sp

from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.display.style import Style
from kangaroo_sym.domains.blocks import Blocks
from kangaroo_sym.domains.principles import ENTROPY, Principle
from kangaroo_sym.domains.protocol import Contradiction, Domain, Fit, Row, V, own_symbol, parameters_of
from kangaroo_sym.domains.waiting.floats import Grid, Points, estimated
from kangaroo_sym.domains.waiting.function import Question, Values, Waiting, applied, with_values
from kangaroo_sym.domains.waiting.subjects import (
    Activity,
    Covariance,
    MeanOf,
    Multiplier,
    Objective,
    Partition,
    Shannon,
    Subject,
)
from kangaroo_sym.errors import InfeasibleError, NoMaximumError, UnsupportedError
from kangaroo_sym.exact.forms.presentation import presented
from kangaroo_sym.exact.forms.shortening import tidied
from kangaroo_sym.exact.linear.scalars import expression, symbols_of
from kangaroo_sym.exact.numbers.ball_numbers import trusted
from kangaroo_sym.exact.numbers.derived import as_one_number
from kangaroo_sym.exact.numbers.digits import nearest_float, sign
from kangaroo_sym.exact.numbers.identity import Identity, fingerprint
from kangaroo_sym.probability.evaluation import for_exp
from kangaroo_sym.probability.law import Law

_RETREATS = 24


class Unsolved(Lazy, Generic[V]):
    """A domain gives the law in terms of `Waiting` numbers, the equations, and the nodes for floats.

    The rows force nothing to 0 that the domain allows, except at special values of the parameters.
    """

    inverts: Unsolved[V] | None = None  # the optimum of which this one has a multiplier for its parameter

    def __init__(self, domain: Domain[V], rows: Sequence[Row[V]], principle: Principle) -> None:
        self.domain, self.rows, self.principle = domain, rows, principle
        self.symbols = sorted(domain.parameters | parameters_of(domain, rows), key=str)
        stated = [(row.feature, row.target, row.sense, row.strict, row.origin) for row in rows]
        self.identity = fingerprint(domain.identity, stated, principle.derivative)

    @property
    def law(self) -> Law:
        raise NotImplementedError

    @property
    def independent(self) -> Sequence[Row[V]]:
        """The equations that do not follow from earlier ones."""
        raise NotImplementedError

    @cached
    def free(self) -> Sequence[Row[V]]:
        """The rows that may have a multiplier."""
        return [*self.independent, *(row for row in self.rows if row.sense)]

    @property
    def equations(self) -> tuple[sp.Basic, ...]:
        """With inequalities these are the statements alone, since which of them are active depends on the values."""
        raise NotImplementedError

    def number(self, subject: Subject) -> sp.Expr:
        return applied(Question(self, subject), *self.symbols)

    def mean(self, feature: V) -> sp.Expr:
        return self.domain.mean(self.law, feature)

    def covariance(self, f: V, g: V) -> sp.Expr:
        plain = self.mean(f * g) - self.mean(f) * self.mean(g)
        return self.number(Covariance(f, g)) if plain.has(Waiting) else plain

    @property
    def shannon(self) -> sp.Expr:
        """The entropy, in terms of other numbers."""
        raise NotImplementedError

    def _parts(self, subject: Covariance[V] | Shannon) -> sp.Expr:
        if isinstance(subject, Shannon):
            return self.shannon
        return self.mean(subject.first * subject.second) - self.mean(subject.first) * self.mean(
            subject.second
        )

    def shares(self, multiplier: Callable[[Multiplier], sp.Expr]) -> list[sp.Expr]:
        """Each free row's part of its statement's multiplier. The sign of that tells which end of a range is active."""
        shares = []
        for row in self.free:
            value = multiplier(Multiplier(row.origin))
            if other := next((r for r in self.free if r.origin == row.origin and r is not row), None):
                is_alike = fingerprint(other.feature) == fingerprint(row.feature)
                value = value * int(row.sense > 0) if is_alike else (value + row.sense * abs(value)) / 2
            shares.append(value)
        return shares

    # How the numbers are written.

    def name(self, subject: Subject) -> sp.Expr:
        """What a subject is, in the unknowns of the equations."""
        match subject:
            case Multiplier(origin):
                return own_symbol(f"lambda_{origin + 1}", self.symbols)
            case Activity(position):
                return own_symbol(f"active_{self.free[position].origin + 1}", self.symbols)
            case MeanOf(feature):
                return self.mean_in_unknowns(feature)
            case Covariance() | Shannon():
                parts = self._parts(subject).replace(sp.Piecewise, lambda first, *others: first.expr)
                return parts.xreplace({part: part.subject for part in parts.atoms(Waiting)})
            case Partition():
                return own_symbol("Z", self.symbols)
        terms = (self._pushed(row) * expression(row.target) for row in self.free)
        return sp.log(self.name(Partition())) - sp.Add(*terms)

    def _pushed(self, row: Row[V]) -> sp.Expr:
        multiplier = self.name(Multiplier(row.origin))
        is_range = sum(other.origin == row.origin for other in self.free) > 1
        return (sp.Max if row.sense > 0 else sp.Min)(multiplier, 0) if is_range else multiplier

    def mean_in_unknowns(self, feature: V) -> sp.Expr:
        raise NotImplementedError

    def unfolded(self, formula: sp.Expr) -> sp.Expr:
        """A formula in the unknowns of the equations, in those that `definitions` has."""
        return formula

    @cached
    def unknowns(self) -> dict[sp.Expr, Subject]:
        """The names that `definitions` has."""
        subjects: list[Subject] = [*(Multiplier(row.origin) for row in self.free), Partition()]
        return {self.name(subject): subject for subject in subjects}

    def definitions(self) -> tuple[sp.Expr | None, Sequence[sp.Basic]]:
        """Z, if there is one, and the relations for the other unknowns."""
        raise NotImplementedError

    def _in_names(self, subject: Subject) -> sp.Expr:
        """Without rows there is nothing to solve for, and Z is a formula."""
        formula = self.unfolded(self.name(subject))
        if self.free or self.principle is not ENTROPY:
            return formula
        return presented(formula.xreplace({self.name(Partition()): self.definitions()[0]}))

    def formula(self, subject: Subject) -> sp.Expr:
        """A subject in terms of the numbers that have names."""
        if isinstance(subject, Activity):
            return self.number(subject)
        formula = self._in_names(subject)
        named = formula.free_symbols & self.unknowns.keys()
        return formula.xreplace({name: self.number(self.unknowns[name]) for name in named})

    def written(self, subject: Subject, values: Values, style: Style) -> sp.Expr:
        """The same in plain names, which the style is to define."""
        key = self.identity, values
        names = {name: style.name(name, key) for name in self.unknowns} | dict(zip(self.symbols, values))
        if self.free or self.principle is not ENTROPY:
            style.define(key, partial(self._block, names, values, style))
        formula = self._in_names(subject).xreplace(names)
        return sp.Function(formula.name)(*values) if isinstance(subject, Multiplier | Activity) else formula

    def _block(self, names: dict[sp.Expr, sp.Expr], values: Values, style: Style) -> list[str]:
        z, relations = self.definitions()
        unknowns = [names[name] for name, subject in self.unknowns.items() if subject != Partition()]
        functions = (
            None if k is None else sp.Function(unknowns[k].name)(*values)
            for k in style.shown(len(unknowns), 8)
        )
        lines = [] if z is None else [style.equation(names[self.name(Partition())], z.xreplace(names))]
        is_plain = not any(row.sense for row in self.rows) and not self.principle.is_clipped
        verb = ("solve" if is_plain else "belong") + ("s" if len(unknowns) == 1 else "")
        lead = style.listed(f or "..." for f in functions) + style.words(
            verb if is_plain else f"{verb} to the optimum under"
        )
        shown = [
            style("...") if k is None else style.related(with_values(relations[k], names))
            for k in style.shown(len(relations))
        ]
        return lines + ([lead + shown[0]] if len(shown) == 1 else [lead.rstrip(), *shown] if shown else [])

    # Their values.

    @cached
    def _latest(self) -> dict[Values, tuple[Blocks[V], Fit]]:
        return {}

    def solved(self, values: Values) -> tuple[Blocks[V], Fit]:
        given = dict(zip(self.symbols, values))
        if found := self._latest.get(values):
            return found
        try:
            if any(value.is_infinite for value in values) and not self._has_finite_targets(given):
                raise Contradiction(())
            blocks = Blocks(*self.domain.at(given, self.rows))
            fit = blocks.fit(self.principle)
        except Contradiction as contradiction:
            raise InfeasibleError(
                f"the statements cannot hold at {given}. {contradiction.reason}".strip()
            ) from None
        except NoMaximumError:  # its supremum is that of one block
            raise NoMaximumError(f"at {given} there is no maximum. Distribution.subs says why.") from None
        if fit.touched:
            raise NoMaximumError(f"at {given} the optimum would turn a strict inequality into an equation.")
        self._latest.clear()
        self._latest[values] = blocks, fit
        return blocks, fit

    def _has_finite_targets(self, given: dict[sp.Symbol, sp.Expr]) -> bool:
        targets = (expression(row.target).xreplace(given) for row in self.rows)
        return self.moving_rows(self.symbols) is not None and all(target.is_finite for target in targets)

    def answer(self, subject: Subject, values: Values) -> sp.Expr:
        """At an end of the parameter's range that is not itself possible, the limit."""
        if isinstance(subject, Multiplier) and (known := self._inverted(subject, values)) is not None:
            return known
        try:
            value = trusted(self._value(subject, values))
        except (InfeasibleError, NoMaximumError):
            if self.inverts:  # no value of the parameter has this multiplier
                return sp.nan
            if (limit := self.at_an_end(subject, values)) is not None:
                return limit
            if any(value.is_infinite for value in values):
                raise UnsupportedError(
                    f"the limit of {self.formula(subject)} at infinity is not known."
                ) from None
            raise
        if self.inverts and isinstance(subject, MeanOf):
            self.inverts._tilts[fingerprint(subject.feature, value)] = values[0]
        return value

    @cached
    def _tilts(self) -> dict[Identity, sp.Expr]:
        """The multipliers that `inverse` was asked for, by the feature and the mean that they gave."""
        return {}

    def _inverted(self, subject: Multiplier, values: Values) -> sp.Expr | None:
        """SymPy's `solve` checks its answer, and digits could never show the multiplier to be what it asked for."""
        rows = [row for row in self.rows if row.origin == subject.origin and symbols_of(row.target)]
        if not self._tilts or not rows:
            return None
        return self._tilts.get(
            fingerprint(rows[0].feature, expression(rows[0].target).subs(self.symbols[0], values[0]))
        )

    def at_an_end(self, subject: Subject, values: Values) -> sp.Expr | None:
        return None

    def _value(self, subject: Subject, values: Values) -> sp.Expr:
        blocks, fit = self.solved(values)
        match subject:
            case Multiplier(origin):
                return fit.multipliers().get(origin, sp.S.Zero)
            case Shannon():
                return fit.law.entropy(None)
            case Covariance():
                return as_one_number(tidied(self._parts(subject).xreplace(dict(zip(self.symbols, values)))))
            case MeanOf(feature):
                if self.domain.parameters_in(feature) or type(blocks.domain) is not type(self.domain):
                    feature = self.domain.at(dict(zip(self.symbols, values)), [Row(feature, 0)])[1][0].feature
                return blocks.domain.mean(fit.law, feature)
            case Activity(position):
                return self._activity(blocks, fit, self.rows.index(self.free[position]))
            case Objective():
                return blocks.domain.objective(fit.law, ENTROPY)
        found = fit.multipliers()
        pushes = [(found.get(row.origin, sp.S.Zero), row) for row in blocks.rows]
        terms = (y * expression(row.target) for y, row in pushes if not row.sense or y * row.sense > 0)
        log = self._value(Objective(), values) + sp.Add(*terms)
        return log if log is sp.nan else as_one_number(sp.exp(for_exp(tidied(log))))

    def _activity(self, blocks: Blocks[V], fit: Fit, index: int) -> sp.Expr:
        """It is NaN at a kink, where the optimum without the inequality just meets it."""
        row = blocks.rows[index]

        def has_room(law: Law) -> bool:
            return bool(sign(blocks.domain.mean(law, row.feature) - expression(row.target)))

        if has_room(fit.law):
            return sp.S.Zero
        if self.principle is ENTROPY:
            return sp.nan if fit.multipliers().get(row.origin, 0) == 0 else sp.S.One
        others = Blocks(blocks.domain, [other for other in blocks.rows if other is not row])
        return sp.S.One if has_room(others.fit(self.principle).law) else sp.nan

    def value_nearby(self, subject: Subject, values: Values) -> sp.Expr:
        """Where there is no optimum, the value part of the way back to the last point that had one.

        That sends a search for a root back into the range, and is never a root that is not one.
        """
        last = next(iter(self._latest), values)
        for _ in range(_RETREATS):
            if (value := self.value_or_nan(subject, values)).is_finite:
                return value
            values = tuple((3 * a + b) / 4 for a, b in zip(values, last))
        raise InfeasibleError("the search for a root has left the values at which the statements can hold.")

    def value_or_nan(self, subject: Subject, values: Values) -> sp.Expr:
        try:
            return trusted(self._value(subject, values))
        except (InfeasibleError, NoMaximumError):
            return sp.nan

    def grids(self, subject: Subject) -> Iterator[Grid]:
        """Ever finer nodes, with the features of the free rows and then that of a mean."""
        raise NotImplementedError

    def is_ruled_out(self, points: Points) -> np.ndarray:
        """Where conditions that are known fail."""
        return np.zeros(1, dtype=bool)

    def floats(self, subject: Subject, values: Sequence[np.ndarray]) -> np.ndarray:
        arrays = np.broadcast_arrays(*values)
        points = {symbol: array.ravel() for symbol, array in zip(self.symbols, arrays)}
        result, is_open = estimated(self, subject, points, arrays[0].size)
        for k in np.flatnonzero(is_open):
            value = self.value_or_nan(subject, tuple(sp.Rational(point[k]) for point in points.values()))
            result[k] = nearest_float(value) if value.is_finite else float(value)
        return result.reshape(arrays[0].shape)

    # Their derivatives, by the implicit function theorem.

    def stiffness(self, feature: V | None) -> sp.Expr:
        """The total of a feature, or of 1, with each place weighted by the slope of its mass in its score."""
        return sp.S.One if feature is None else self.mean(feature)

    def scores(self, feature: V) -> sp.Expr:
        """For a principle without `Multiplier`s: the `_response` of a feature to the slope of its function."""
        raise NotImplementedError

    def _response(self, f: V, g: V) -> sp.Expr:
        """How the mean of `f` moves as `g` is added to the scores. Under the entropy it is their covariance."""
        if self.principle is ENTROPY:
            return self.covariance(f, g)
        return self.stiffness(f * g) - self.stiffness(f) * self.stiffness(g) / self.stiffness(None)

    @cached
    def _activities(self) -> list[sp.Expr]:
        return [self.number(Activity(k)) if row.sense else sp.S.One for k, row in enumerate(self.free)]

    def _moved_by(self, changes: Sequence[sp.Expr]) -> list[sp.Expr]:
        """The change in the multipliers that changes the means of the active rows by so much."""
        active, rows = self._activities, self.free
        matrix = sp.diag(*(1 - a for a in active)) if rows else sp.Matrix()
        for i, j in itertools.combinations_with_replacement(range(len(rows)), 2):
            matrix[i, j] += active[i] * active[j] * self._response(rows[i].feature, rows[j].feature)
            matrix[j, i] = matrix[i, j]
        right = sp.Matrix([a * change for a, change in zip(active, changes)])
        return list(matrix.LUsolve(right, iszerofunc=lambda entry: entry == 0)) if rows else []

    @cached
    def _multipliers(self) -> list[sp.Expr]:
        """One for each free row."""
        if self.principle is not ENTROPY:
            return self._moved_by([self.scores(row.feature) for row in self.free])
        return [a * self.number(Multiplier(row.origin)) for a, row in zip(self._activities, self.free)]

    def _slopes(self, parameter: sp.Symbol) -> Iterator[tuple[sp.Expr, V]]:
        """The multiplier and the derivative of each feature that holds a parameter."""
        for k, row in enumerate(self.free):
            if parameter in self.domain.parameters_in(row.feature):
                yield self._multipliers[k], self.domain.slope(row.feature, parameter)

    def _drift(self, feature: V, parameter: sp.Symbol) -> sp.Expr:
        """The derivative of a mean while the multipliers stay as they are."""
        terms = [y * self._response(feature, slope) for y, slope in self._slopes(parameter)]
        if parameter in self.domain.parameters_in(feature):
            terms.append(self.mean(self.domain.slope(feature, parameter)))
        if parameter in self.domain.parameters:
            growth = self.domain.prior_slope(parameter, self.principle)
            share = self.stiffness(feature) / self.stiffness(None)
            terms.append(self.mean(feature * growth) - self.mean(growth) * share)
        return sp.Add(*terms)

    @cached
    def _known_moves(self) -> dict[sp.Symbol, list[sp.Expr]]:
        return {}

    def _moves(self, parameter: sp.Symbol) -> list[sp.Expr]:
        """The derivative of each free row's multiplier."""
        if parameter not in self._known_moves:
            changes = [
                expression(r.target).diff(parameter) - self._drift(r.feature, parameter) for r in self.free
            ]
            self._known_moves[parameter] = self._moved_by(changes)
        return self._known_moves[parameter]

    def derivative(self, subject: Subject, parameter: sp.Symbol) -> sp.Expr:
        if isinstance(subject, Activity):
            return sp.S.Zero
        if isinstance(subject, Covariance | Shannon):
            return self._parts(subject).diff(parameter)
        if isinstance(subject, Objective):  # the envelope theorem
            pushes = (
                y * expression(row.target).diff(parameter) for y, row in zip(self._multipliers, self.free)
            )
            return self._growth(parameter) - sp.Add(*pushes)
        moves = list(zip(self.free, self._moves(parameter)))
        if isinstance(subject, Multiplier):
            return sp.Add(*(move for row, move in moves if row.origin == subject.origin))
        if isinstance(subject, MeanOf):
            shifts = (self._response(subject.feature, row.feature) * move for row, move in moves)
            return self._drift(subject.feature, parameter) + sp.Add(*shifts)
        shifts = (self.mean(row.feature) * move for row, move in moves)
        return self.number(subject) * (self._growth(parameter) + sp.Add(*shifts))

    def _growth(self, parameter: sp.Symbol) -> sp.Expr:
        """The derivative of log Z while the multipliers stay as they are."""
        is_in_prior = parameter in self.domain.parameters
        own = self.mean(self.domain.prior_slope(parameter, ENTROPY)) if is_in_prior else 0
        return own + sp.Add(*(y * self.mean(slope) for y, slope in self._slopes(parameter)))

    def moving_rows(self, parameters: Sequence[sp.Symbol]) -> list[Row[V]] | None:
        """The rows whose targets hold some parameters, if nothing else does."""
        if self.domain.parameters.union(*(self.domain.parameters_in(r.feature) for r in self.rows)) & {
            *parameters
        }:
            return None
        return [row for row in self.rows if symbols_of(row.target) & {*parameters}]

    def is_continuous(self, subject: Subject, moving: Sequence[sp.Symbol]) -> bool:
        """Whether a subject's value on the edge is its limit there. Other rows' multipliers depend on the way there."""
        rows = self.moving_rows(moving)
        if rows is not None and isinstance(subject, Multiplier):
            return [row.origin for row in rows] == [subject.origin]
        return rows is not None and isinstance(subject, MeanOf | Covariance | Shannon | Objective)

    def inverse(self, subject: Subject) -> Callable[[sp.Expr], sp.Expr] | None:
        """The value of the only parameter at which a multiplier has a given value, if there is just one.

        That is so if the parameter is in that statement's target alone, and linearly: a mean rises with its multiplier.
        """
        rows = self.moving_rows(self.symbols)
        if len(self.symbols) != 1 or not rows or len(rows) > 1 or subject != Multiplier(rows[0].origin):
            return None
        is_linear = expression(rows[0].target).diff(self.symbols[0]).is_number
        return partial(self._parameter_at, rows[0]) if is_linear and rows[0] in self.independent else None

    def _parameter_at(self, moving: Row[V], multiplier: sp.Expr) -> sp.Expr:
        """With its multiplier given, a statement only tilts the prior under which the others are solved."""
        others = [row for row in self.rows if row is not moving]
        tilt = sp.Dummy("lambda")
        tilted = self.of_another(self.domain.tilted(moving.feature, tilt), others)
        tilted.inverts = self
        mean = applied(Question(tilted, MeanOf(moving.feature)), multiplier)
        target, (parameter,) = expression(moving.target), self.symbols
        return trusted((mean - target.subs(parameter, 0)) / target.diff(parameter))

    def of_another(self, domain: Domain[V], rows: Sequence[Row[V]]) -> Unsolved[V]:
        """The entropy's optimum under some of the rows, for another prior with the same zeros."""
        raise NotImplementedError
