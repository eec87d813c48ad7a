"""Coupled traits under unknown multipliers: the mass over each value of the last trait, and its derivatives."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple, cast

import sympy as sp
from flint import arb, arb_mat

from kangaroo_sym.domains.line.growth.charts import stretches_of
from kangaroo_sym.domains.line.growth.ends import divergence
from kangaroo_sym.domains.line.growth.entire import Entire
from kangaroo_sym.domains.line.integrals.elimination import Goal, Part, attempt, is_product, reduced
from kangaroo_sym.domains.line.supports.pieces import Formulas, Piece, Plane, Polytope, Support
from kangaroo_sym.domains.line.supports.polytopes import is_below
from kangaroo_sym.domains.line.supports.system import MomentSystem, TermSpan, blocks_of, vector_of
from kangaroo_sym.domains.line.supports.terms import ONE, combined, formula_of, terms_of
from kangaroo_sym.domains.line.supports.vanishing import vanishes
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber
from kangaroo_sym.exact.numbers.balls import ball, value_at
from kangaroo_sym.exact.numbers.identity import fingerprint
from kangaroo_sym.exact.parameters.conditions import NOTHING
from kangaroo_sym.numeric.quadrature import Integrator

_SETTING_UP = 150  # the cost of the formulas for one value of the multipliers, in panels
_WITH_ENDS = 3  # times as much, if they must be expanded towards infinity


class Profile(NamedTuple):
    """Over a value of one trait, `exp(log)` times each of `moments` is the integral of a product of two features.

    The features start with 1, so the first is the mass.
    """

    piece: Piece
    log: sp.Expr
    moments: Formulas


class Profiles(NamedTuple):
    """Those of a polytope. They hold where all of `positive` and `assumed` are, as for `Reduced`."""

    thetas: tuple[sp.Symbol, ...]
    parts: list[Profile]
    positive: Formulas
    assumed: Formulas

    @property
    def signs(self) -> dict[int, int]:
        """The multipliers whose sign the inner integrals take for granted, with that sign."""
        needs = (need.as_coeff_Mul() for need in self.assumed)
        return {self.thetas.index(rest): int(sp.sign(c)) for c, rest in needs if rest in self.thetas}


@lru_cache(maxsize=256)
def profiles_of(region: Polytope, formulas: Formulas, rising: tuple[int, ...] = ()) -> Profiles:
    """For the logarithm of a prior, and some features. Those that are `rising` have positive multipliers.

    Quadrature is left out if Z is a plain product.
    """
    thetas = tuple(sp.Dummy("theta", positive=j in rising or None) for j in range(len(formulas) - 1))
    whole = _tilted(region, formulas, thetas)

    def is_smooth(part: Part) -> bool:
        return not any(_slope(part, theta)[2].has(sp.meijerg, sp.Derivative, sp.Subs) for theta in thetas)

    found = attempt(whole, Goal(0, accepts=lambda part: is_product(part) and is_smooth(part)))
    if found is None or found.assumed:
        found = reduced(whole, Goal(1, for_quadrature=True, accepts=is_smooth))
    parts = []
    for mass in found.parts:
        firsts = [_slope(mass, theta) for theta in thetas]
        seconds = (_slope(firsts[i], thetas[j]) for i, j in _pairs(len(thetas)))
        moments = tuple(part[2] for part in (mass, *firsts, *seconds))
        parts.append(Profile(cast(Piece, mass[0]), formula_of(mass[1]), moments))
    return Profiles(thetas, parts, found.positive, found.assumed)


def _tilted(region: Support, formulas: Formulas, thetas: Sequence[sp.Expr]) -> Part:
    return region, combined(zip((ONE, *thetas), (terms_of(formula, region) for formula in formulas))), ONE


def _slope(part: Part, theta: sp.Symbol) -> Part:
    region, log, factor = part
    return region, log, factor.diff(theta) + factor * formula_of(log).diff(theta)


def all_profiles(system: MomentSystem) -> list[Profiles]:
    regions = enumerate(system.regions)
    return [profiles_of(region, system.formulas(k)) for k, region in regions if isinstance(region, Polytope)]


def _pairs(count: int) -> Iterator[tuple[int, int]]:
    return itertools.combinations_with_replacement(range(count), 2)


class Coupled:
    """A polytope, by quadrature over its last trait."""

    def __init__(self, region: Polytope, formulas: Formulas) -> None:
        self.region, self.formulas, self.profiles = region, formulas, profiles_of(region, formulas)
        self.work = 0

    def moments(self, thetas: Sequence[arb], bits: int) -> arb_mat | None:
        """As `Integrator.moments` gives those of degree 2. None if the integral may diverge."""
        profiles = self.profiles
        if self.region.is_bounded and (
            rising := tuple(j for j, side in profiles.signs.items() if side < 0 and thetas[j] > 0)
        ):
            profiles = profiles_of(self.region, self.formulas, rising)
        symbols, parts, *needs = profiles
        if not all(value_at(need, dict(zip(symbols, thetas))) > 0 for need in itertools.chain(*needs)):
            return None
        self.work += _SETTING_UP * (1 if all(part.piece.is_bounded for part in parts) else _WITH_ENDS)
        count, charts = len(symbols), []
        row = [arb(0)] * len(list(_pairs(count + 1)))
        for piece, log, factors in parts:
            if piece.is_point:
                known: dict[sp.Expr, arb] = {piece.x: ball(piece.low), **dict(zip(symbols, thetas))}
                if not sp.Tuple(*factors).has(Entire):
                    row = [a + value_at(log, known).exp() * value_at(f, known) for a, f in zip(row, factors)]
                    continue
            formulas = tuple(sp.Tuple(log, *factors).xreplace(dict(zip(symbols, map(_as_number, thetas)))))
            if sp.Tuple(*formulas).has(sp.nan, sp.zoo, sp.oo, -sp.oo, sp.I):
                return None
            if any(end.is_infinite for end in divergence(piece, *formulas[:2])):
                return None
            charts += stretches_of(piece, formulas)
        integrator = Integrator(charts)
        try:
            _, *totals = integrator.moments([arb(1), *[arb(0)] * len(row)], 1, bits).entries()
        finally:
            self.work += integrator.work
        row = list(map(operator.add, row, totals))
        if not all(value.is_finite() for value in row):
            return None
        moments = arb_mat(count + 1, count + 1)
        for (i, j), value in zip(_pairs(count + 1), row):
            moments[i, j] = moments[j, i] = value
        return moments

    def is_below(self, thetas: Sequence[arb], level: arb) -> bool:
        return is_below(self.region, self.formulas[1:], thetas, level)


def _as_number(value: arb) -> sp.Expr:
    """A ball as a number that SymPy leaves alone. Whatever is proved of it holds all over the ball."""
    if value.is_zero():
        return sp.S.Zero
    key = [int(n) for part in (value.mid(), value.rad()) for n in part.man_exp()]
    return ImplicitNumber(fingerprint("ball", key), lambda bits: value)


def are_implied(system: MomentSystem, exact: Sequence[sp.Expr | None]) -> bool:
    """Whether, at some exact multipliers, their features have their targets as soon as the others do.

    That is so if, given the last trait or the cell, the mean of each is a combination of those of the others.
    """
    first, thetas = system.regions[0], sp.symbols(f"theta:{len(exact)}", cls=sp.Dummy)
    if len(system.blocks) > 1 or not (first.cell or isinstance(first, Polytope)):
        return False
    values = {theta: value for theta, value in zip(thetas, exact) if value is not None}
    pieces, means = [], []
    for k, region in enumerate(system.regions):
        goal = Goal(1, for_quadrature=True) if isinstance(region, Polytope) else Goal(0)
        if isinstance(region, Plane) or not (
            found := attempt(_tilted(region, system.formulas(k), thetas), goal)
        ):
            return False
        if NOTHING.beyond(need.xreplace(values) for need in found.assumed):
            return False
        for part in found.parts:
            pieces.append(part[0])
            means.append(
                [sp.expand_mul(_slope(part, theta)[2] / part[2]).xreplace(values) for theta in thetas]
            )
    whole = sp.Tuple(*itertools.chain(*means))
    if len(blocks_of(pieces)) > 1 or whole.has(sp.nan, sp.zoo, sp.Derivative, sp.meijerg, sp.Subs):
        return False
    vectors = [vector_of(map(terms_of, column, pieces)) for column in zip(*means)]
    free = [j for j, value in enumerate(exact) if value is None]
    span = TermSpan(pieces, [vectors[j] for j in free], [system.targets[j] for j in free])
    rest = ((span.mean(vectors[j]), system.targets[j]) for j in range(len(exact)) if j not in free)
    return not span.pivots and all(mean is not None and vanishes(mean - target) for mean, target in rest)
