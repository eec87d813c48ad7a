"""Maximum entropy under equations for means: compile, find what is forced to 0, maximise, and map back."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import sympy as sp

from kangaroo_sym.errors import InfeasibleError, NoMaximumError
from kangaroo_sym.exact.numbers import trusted
from kangaroo_sym.probability.space import Space
from kangaroo_sym.solving.continuous.feasibility import forced_support
from kangaroo_sym.solving.continuous.forms import neat, open_conditions, vanishes
from kangaroo_sym.solving.continuous.implicit import as_one_number
from kangaroo_sym.solving.continuous.inversion import partition_functions
from kangaroo_sym.solving.continuous.kernels import substituted
from kangaroo_sym.solving.continuous.law import Density
from kangaroo_sym.solving.continuous.maximum import Fit, NoFormula, maximise, supremum
from kangaroo_sym.solving.continuous.pieces import decided
from kangaroo_sym.solving.continuous.system import Layout, Span
from kangaroo_sym.solving.continuous.terms import combined
from kangaroo_sym.solving.continuous.waiting import Unsolved
from kangaroo_sym.solving.continuous.weights import weight_of


class Equation(NamedTuple):
    formula: sp.Expr
    mean: sp.Expr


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
    space: Space, prior: sp.Expr, equations: Sequence[Equation], assumed: Sequence[sp.Basic] = ()
) -> Solution:
    """Raises InfeasibleError, or NoMaximumError if the entropy has no bound. `assumed` are on parameters."""
    formulas, means = [e.formula for e in equations], [e.mean for e in equations]
    runaway: dict[int, sp.Expr] = {}
    while True:
        layout = Layout(space, formulas, prior)
        span = Span(layout.system.regions, layout.vectors, means)
        clashes = [excess for excess in span.clashes.values() if excess != 0 and not vanishes(excess)]
        if any(excess.is_number and decided(excess) for excess in clashes):
            raise InfeasibleError("They give one mean two values.")
        if not (forced := forced_support(layout.system, span, layout.vectors)):
            break
        for index, weight in enumerate(span.coordinates(forced[0])):
            if side := decided(weight):
                runaway.setdefault(index, -side * sp.oo)
        prior *= sp.Piecewise((1, forced[1]), (0, True))
    system = layout.system.fixing(layout.vectors, means)
    try:
        fit = maximise(system)
        finite = [neat(value) for value in span.coordinates(fit.tilt)]
    except NoFormula:
        finite = Unsolved(layout, prior, equations, span.clashes, solve_at).multipliers()
        tilt = combined(zip(finite, layout.vectors))
        fit = Fit(tilt, tuple(c for total in partition_functions(system, tilt) or () for c in total.positive))
    strict = [a for a in assumed if isinstance(a, sp.StrictGreaterThan | sp.StrictLessThan)]
    logged = [log.args[0] for log in sp.ordered(sp.Tuple(*means).atoms(sp.log)) if log.free_symbols]
    positive = open_conditions([*(a.gts - a.lts for a in strict), *fit.positive, *logged])
    if positive is None:
        raise InfeasibleError("No values of the parameters allow them.")
    others = sp.And(
        *(a for a in assumed if a not in strict), *(sp.Eq(e, 0) for e in clashes if e.free_symbols)
    )
    law = Density(space, weight_of(layout, finite), () if fit.escapes else equations, positive, others)
    multipliers = tuple(runaway.get(index, as_one_number(value)) for index, value in enumerate(finite))
    if not fit.escapes:
        return Solution(law.normalised(), multipliers)
    value = trusted(supremum(system, fit))
    ends = " and ".join(dict.fromkeys(f"{edge.x} = {edge.place}" for edge in fit.escapes))
    message = (
        f"there is no maximum: the entropy has the supremum {value}, which no density reaches. Densities "
        f"near it tend to {law.density}, and meet the remaining targets with ever less mass ever nearer to "
        f"{ends}. Bound the support, or state the mean of a feature that grows faster there."
    )
    return Solution(law, multipliers, NoMaximumError(message, value))


def solve_at(
    space: Space,
    prior: sp.Expr,
    equations: Sequence[Equation],
    values: dict[sp.Symbol, sp.Expr],
    assumed: Sequence[sp.Basic] = (),
) -> Solution:
    """The solution at values of the parameters, on a space that has them already."""
    put = partial(substituted, values)
    equations, assumed = [Equation(*map(put, equation)) for equation in equations], list(map(put, assumed))
    if sp.false in assumed or any(part.has(sp.nan, sp.zoo, sp.I) for pair in equations for part in pair):
        raise InfeasibleError("A target is not a real number there, or an assumption fails.")
    return solve_equations(space, put(prior), equations, assumed).attained()
