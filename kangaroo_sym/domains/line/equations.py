"""Maximum entropy under equations for means: compile, find what is forced to 0, maximise, and map back."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cmp_to_key, partial
from typing import NamedTuple

import sympy as sp

from kangaroo_sym.domains.line.fitting.feasibility import forced_support
from kangaroo_sym.domains.line.fitting.maximum import Fit, NoFormula, escaped, maximise, supremum
from kangaroo_sym.domains.line.growth.charts import ends_of
from kangaroo_sym.domains.line.integrals.checks import confirm_means
from kangaroo_sym.domains.line.integrals.table import substituted
from kangaroo_sym.domains.line.law import Density
from kangaroo_sym.domains.line.supports.pieces import Piece
from kangaroo_sym.domains.line.supports.requirements import extreme_values
from kangaroo_sym.domains.line.supports.shortening import neat, vanishes
from kangaroo_sym.domains.line.supports.system import Decomposition, MomentSystem, TermSpan, blocks_of
from kangaroo_sym.domains.line.supports.terms import combined
from kangaroo_sym.domains.line.supports.zeros import order
from kangaroo_sym.domains.line.waiting import Solvable, Unsolved
from kangaroo_sym.domains.line.weights import weight_of
from kangaroo_sym.errors import InfeasibleError, NoMaximumError, UnsupportedError
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber, trusted
from kangaroo_sym.exact.numbers.derived import as_one_number
from kangaroo_sym.exact.parameters.conditions import NOTHING, Conditions
from kangaroo_sym.exact.parameters.signs import NONZERO, NULL, Condition, Signs, decided, real_where
from kangaroo_sym.probability.space import Space


class Equation(NamedTuple):
    formula: sp.Expr
    mean: sp.Expr

    def at(self, values: dict[sp.Symbol, sp.Expr]) -> Equation:
        """The equation at values of its parameters."""
        put = partial(substituted, values)
        formula, mean = map(put, self)
        if formula.has(sp.nan, sp.zoo, sp.I) or (NOTHING & real_where(self.mean)).at(put).is_impossible:
            raise InfeasibleError("A feature or a target is not a real number there.")
        return Equation(formula, mean)


@dataclass(frozen=True)
class Solution:
    """The law at the dual's minimum. With a `failure`, it is only a limit that misses some of the means."""

    law: Density
    multipliers: tuple[sp.Expr, ...]
    failure: NoMaximumError | None = None

    def attained(self) -> Solution:
        if self.failure:
            raise NoMaximumError(str(self.failure), self.failure.supremum)
        return self


def solve_equations(
    space: Space, prior: sp.Expr, equations: Sequence[Equation], known: Conditions = NOTHING
) -> Solution:
    """Raises InfeasibleError, or NoMaximumError if the entropy has no bound. `known` is about parameters."""
    formulas, means = [e.formula for e in equations], [e.mean for e in equations]
    known &= real_where(sp.Tuple(*means))
    runaway: dict[int, sp.Expr] = {}
    while True:
        layout = Decomposition(space, formulas, prior, known)
        span, known = TermSpan(layout.system.regions, layout.vectors, means), layout.conditions
        clashes = [Condition(excess, NULL) for excess in span.clashes.values() if not vanishes(excess, known)]
        with _for_generic_values(span, known):
            if (known & clashes).is_impossible:
                raise InfeasibleError("They give one mean two values.")
            if not (forced := forced_support(layout.system, span, layout.vectors)):
                break
        for index, weight in enumerate(span.coordinates(forced[0])):
            if side := decided(weight):
                runaway.setdefault(index, -side * sp.oo)
        prior *= sp.Piecewise((1, forced[1]), (0, True))

    system = layout.system.fixing(layout.vectors, means)
    known &= clashes
    try:
        with _for_generic_values(span, known):
            fit = maximise(system)
    except NoFormula:
        finite = Unsolved(layout, prior, equations, span.clashes, solve_at).multipliers()
        fit = Fit(combined(zip(finite, layout.vectors)), _solvable_where(system, finite))
        known &= fit.conditions
    else:
        known = known & fit.conditions & (Condition(pivot, NONZERO) for pivot in span.pivots)
        finite = [neat(known.resolved(value)) for value in span.coordinates(fit.tilt)]
        if not known.is_impossible and not sp.Tuple(*finite).has(ImplicitNumber):
            _confirm(
                replace(layout.system, features=tuple(layout.vectors), targets=tuple(means)),
                finite,
                fit,
                known,
            )
    if known.is_impossible:
        raise InfeasibleError("No values of the parameters allow them.")
    law = Density(space, weight_of(layout, finite), () if fit.escapes else equations, known)
    multipliers = tuple(runaway.get(index, as_one_number(value)) for index, value in enumerate(finite))
    if not fit.escapes:
        return Solution(law.normalised(), multipliers)
    value = trusted(supremum(system, fit))
    ends = " and ".join(dict.fromkeys(f"{edge.x} = {edge.place}" for edge, _ in fit.escapes))
    message = (
        f"there is no maximum: the entropy has the supremum {value}, which no density reaches. Densities "
        f"near it tend to {law.density}, and meet the remaining targets with ever less mass ever nearer to "
        f"{ends}. Bound the support, or state the mean of a feature that grows faster there."
    )
    return Solution(law, multipliers, NoMaximumError(message, value))


@contextmanager
def _for_generic_values(span: TermSpan, known: Conditions) -> Iterator[None]:
    """What follows from a span is no proof for values at which one of its pivots is 0."""
    try:
        yield
    except InfeasibleError:
        if special := [pivot for pivot in span.pivots if 0 in known.signs(pivot)]:
            where = " or ".join(f"{sp.numer(pivot)} = 0" for pivot in special)
            raise UnsupportedError(
                f"these statements can hold only where {where}, if at all. Give the parameters values."
            ) from None
        raise


def _confirm(stated: MomentSystem, multipliers: Sequence[sp.Expr], fit: Fit, known: Conditions) -> None:
    """That exact multipliers give the stated means, once the mass that escapes is counted."""
    means = [(f, t - escaped(stated, fit, f)) for f, t in zip(stated.features, stated.targets)]
    means = [(feature, mean) for feature, mean in means if not mean.has(sp.nan)]
    if means:
        features, targets = zip(*means)
        confirm_means(replace(stated, features=features, targets=targets), stated.tilt(multipliers), known)


def _solvable_where(system: MomentSystem, multipliers: Sequence[sp.Expr]) -> Conditions:
    """Where multipliers with no formula exist. For one bounded feature, that is inside its range."""
    pieces = [(r, system.formulas(k)) for k, r in enumerate(system.regions) if isinstance(r, Piece)]
    is_single = len(system.features) == len(blocks_of(system.regions)) == 1 and not system.has_symbolic_terms
    if is_single and pieces and not any(piece.discrete or ends_of(piece, own) for piece, own in pieces):
        with suppress(UnsupportedError):
            values = [value for piece, (_, f) in pieces for value, _ in extreme_values(f, piece)]
            low, *_, high = sorted(values, key=cmp_to_key(partial(order, pieces[0][0])))
            return NOTHING & [system.targets[0] - low, high - system.targets[0]]
    known = NOTHING
    for j, target in enumerate(system.targets) if len(pieces) == len(system.regions) else ():
        signs = Signs().union(*(piece.signs_of(own[j + 1]) for piece, own in pieces))
        if sum(signs):  # a mean has the sign of its feature
            known &= [Condition(target, signs)]
    return known & [Solvable(m) for m in multipliers if m != 0][:1]


def solve_at(
    space: Space, prior: sp.Expr, equations: Sequence[Equation], values: dict[sp.Symbol, sp.Expr]
) -> Solution:
    """The solution at values of the parameters, on a space that has them already."""
    return solve_equations(space, substituted(values, prior), [e.at(values) for e in equations]).attained()
