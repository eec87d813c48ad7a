"""Maximum entropy under equations for means: compile, find what is forced to 0, maximise, and map back."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import sympy as sp

from kangaroo_sym.domains.line.fitting.feasibility import forced_support
from kangaroo_sym.domains.line.fitting.maximum import Minimum, escaped, maximise, mean_under, supremum
from kangaroo_sym.domains.line.integrals.checks import confirm_means
from kangaroo_sym.domains.line.law import Density
from kangaroo_sym.domains.line.supports.checks import confirm_equal
from kangaroo_sym.domains.line.supports.pieces import Polytope
from kangaroo_sym.domains.line.supports.system import (
    Decomposition,
    Equation,
    MomentSystem,
    TermSpan,
    traits_in,
)
from kangaroo_sym.domains.line.supports.vanishing import vanishes
from kangaroo_sym.domains.line.weights import weight_of
from kangaroo_sym.domains.protocol import Contradiction
from kangaroo_sym.errors import InfeasibleError, NoMaximumError
from kangaroo_sym.exact.forms.shortening import shortened
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber, trusted
from kangaroo_sym.exact.numbers.derived import as_one_number
from kangaroo_sym.exact.parameters.conditions import Conditions
from kangaroo_sym.exact.parameters.signs import (
    NONZERO,
    NULL,
    Condition,
    decided,
    real_where,
    vanishing_factors,
)
from kangaroo_sym.probability.space import Space


@dataclass(frozen=True)
class Solution:
    """The law at the dual's minimum. With a `failure`, it is only a limit that misses some of the means."""

    law: Density
    multipliers: tuple[sp.Expr, ...]
    failure: NoMaximumError | None = None


def is_sure(equation: Equation, space: Space) -> bool:
    """Whether it gives an event of several traits the probability 0 or 1."""
    formula, mean = equation
    is_event = isinstance(formula, sp.Piecewise) and [value for value, _ in formula.args] == [1, 0]
    return is_event and mean in (0, 1) and len(traits_in(formula, space)) > 1


def allowed_by(equations: Iterable[Equation], space: Space) -> sp.Basic:
    """The event that the sure ones among some equations leave."""
    sure = (equation for equation in equations if is_sure(equation, space))
    return sp.And(*(f.args[0].cond if mean else ~f.args[0].cond for f, mean in sure))


class Equations:
    """Equations on the part of the support that they do not force to 0. `known` is about parameters.

    `runaway` are the infinite multipliers that drive the rest to 0. Raises Contradiction, without its origins.
    """

    def __init__(
        self, space: Space, prior: sp.Expr, equations: Sequence[Equation], known: Conditions
    ) -> None:
        self.space, self.equations, self.runaway = space, equations, dict[int, sp.Expr]()
        self.means = [equation.mean for equation in equations]
        self.known, self.pivots = known & real_where(sp.Tuple(*self.means)), list[sp.Expr]()
        if any(sure := [is_sure(equation, space) for equation in equations]):
            nothing = Equation(
                sp.S.Zero, sp.S.Zero
            )  # the other features need be real only inside those events
            self._restrict(prior, [e if is_own else nothing for e, is_own in zip(equations, sure)])
            prior = self.prior
        self._restrict(prior, equations)
        self.system = self.layout.system.fixing(self.layout.vectors, self.means)

    def _restrict(self, prior: sp.Expr, equations: Sequence[Equation]) -> None:
        formulas, means = [e.formula for e in equations], [e.mean for e in equations]
        while True:
            with self._refuting():
                layout = Decomposition(self.space, formulas, prior, self.known)
                span, self.known = (
                    TermSpan(layout.system.regions, layout.vectors, means),
                    layout.conditions,
                )
                self.pivots += [pivot for pivot in span.pivots if 0 in self.known.signs(pivot)]
                clashes = [
                    Condition(gap, NULL) for gap in span.clashes.values() if not vanishes(gap, self.known)
                ]
                if (self.known & clashes).is_impossible:
                    raise InfeasibleError("They give one mean two values.")
                if not (forced := forced_support(layout.system, span, layout.vectors)):
                    break
            for index, weight in enumerate(span.coordinates(forced[0])):
                if side := decided(weight):
                    self.runaway.setdefault(index, -side * sp.oo)
            prior *= sp.Piecewise((1, forced[1]), (0, True))
        self.prior, self.layout, self.span, self.known = prior, layout, span, self.known & clashes

    @contextmanager
    def _refuting(self) -> Iterator[None]:
        """What follows from a span is no proof for values at which one of its pivots is 0."""
        try:
            yield
        except InfeasibleError as error:
            factors = set().union(*map(vanishing_factors, self.pivots))
            raise Contradiction((), str(error), list(sp.ordered(factors))) from None

    def solve(self) -> Solution:
        """Raises NoFormula, or NoMaximumError if the entropy has no bound."""
        layout = self.layout
        with self._refuting():
            fit = maximise(self.system)
            known = self.known & fit.conditions & (Condition(pivot, NONZERO) for pivot in self.pivots)
            if known.is_impossible:
                raise InfeasibleError("No values of the parameters allow them.")
        finite = [shortened(known.resolved(value)) for value in self.span.coordinates(fit.tilt)]
        if not sp.Tuple(*finite).has(ImplicitNumber):
            stated = replace(layout.system, features=tuple(layout.vectors), targets=tuple(self.means))
            _confirm(stated, finite, fit, known)
        law = Density(self.space, weight_of(layout, finite), () if fit.escapes else self.equations, known)
        multipliers = tuple(
            self.runaway.get(index, as_one_number(value)) for index, value in enumerate(finite)
        )
        if not fit.escapes:
            return Solution(law.normalised(), multipliers)
        value = trusted(supremum(self.system, fit))
        ends = " and ".join(dict.fromkeys(f"{edge.x} = {edge.place}" for edge, _ in fit.escapes))
        message = (
            f"there is no maximum: the entropy has the supremum {value}, which no density reaches. Densities "
            f"near it tend to {law.density}, and meet the remaining targets with ever less mass ever nearer to "
            f"{ends}. Bound the support, or state the mean of a feature that grows faster there."
        )
        return Solution(law, multipliers, NoMaximumError(message, value))


def _confirm(stated: MomentSystem, multipliers: Sequence[sp.Expr], fit: Minimum, known: Conditions) -> None:
    """That exact multipliers give the stated means, once the mass that escapes is counted."""
    means = [(f, t - escaped(stated, fit, f)) for f, t in zip(stated.features, stated.targets)]
    means = [(feature, mean) for feature, mean in means if not mean.has(sp.nan)]
    if means:
        features, targets = zip(*means)
        tilt = stated.tilt(multipliers)
        if any(isinstance(region, Polytope) for region in stated.regions):
            inside = replace(stated, regions=tuple(replace(region, known=known) for region in stated.regions))
            for feature, target in means:  # by integrals that are confirmed trait by trait
                confirm_equal(mean_under(inside, tilt, feature), target, known)
        else:
            confirm_means(replace(stated, features=features, targets=targets), tilt, known)
