"""The independent factors of a density: one trait with any weight, or several that are jointly normal."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import sympy as sp
from sympy.core.relational import Relational

from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.domains.gaussian.quadratic import ZERO, normal_moments, polynomial_mean
from kangaroo_sym.domains.line.alternating import as_power_series
from kangaroo_sym.domains.line.fitting.symmetry import symmetrised
from kangaroo_sym.domains.line.integrals.elimination import Part
from kangaroo_sym.domains.line.integrals.integration import (
    Integral,
    Sum,
    Total,
    finite_where,
    integrate,
    quotient,
)
from kangaroo_sym.domains.line.integrals.table import substituted
from kangaroo_sym.domains.line.supports.cutting import alternating, by_parity
from kangaroo_sym.domains.line.supports.pieces import Joint, Piece, Polytope, Support
from kangaroo_sym.domains.line.supports.system import TermVector, on, vector_of, weighted_pieces
from kangaroo_sym.domains.line.supports.terms import ONE, Terms, formula_of, log_terms
from kangaroo_sym.domains.line.supports.vanishing import vanishes
from kangaroo_sym.domains.waiting.function import Waiting
from kangaroo_sym.errors import InputError, KangarooError, UnsupportedError
from kangaroo_sym.exact.forms.shortening import shortened, tidied
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber
from kangaroo_sym.exact.parameters.conditions import NOTHING, Conditions
from kangaroo_sym.exact.parameters.signs import ANY, NONZERO, NULL, Condition, ParameterValues, roots_of
from kangaroo_sym.probability.evaluation import inverse_of


class Factor(Lazy):
    """The density `weight / total` on a support."""

    def __init__(self, support: Support, weight: sp.Expr) -> None:
        self.support, self.weight, self.variables = support, weight, support.variables

    @cached
    def parts(self) -> list[Part]:
        return [
            (region, exponent, ONE) for region, exponent, _ in weighted_pieces(self.support, self.weight, [])
        ]

    @property
    def pieces(self) -> list[tuple[Piece, Terms]]:
        """The pieces of one trait on which the weight is not 0, each with its logarithm."""
        return [(region, exponent) for region, exponent, _ in self.parts if isinstance(region, Piece)]

    @property
    def indicator(self) -> sp.Expr:
        """1 where the weight is not 0."""
        runs: list[Piece] = []
        for piece, _ in self.pieces:
            if runs and runs[-1].high + int(piece.discrete) == piece.low:
                runs[-1] = replace(runs[-1], high=piece.high)
            else:
                runs.append(piece)
        if not runs or replace(runs[0], known=self.support.known) == self.support:
            return ONE
        return sp.Piecewise((1, sp.Or(*(run.event for run in runs))), (0, True))

    @cached
    def _normaliser(self) -> Total:
        value, conditions, _ = integrate(self.parts, assuming=True)
        if value.has(sp.Integral, sp.Sum) and not value.has(Waiting):
            conditions &= [finite_where(self.parts, value)]
        elif any(other.has(sp.Integral, sp.Sum) for other in self.support.known.others):
            conditions &= [] if value.is_infinite else [value]  # those allow a weight that is 0 throughout
        elif isinstance(self.support, Piece) and self.support.is_counted and value.is_polynomial():
            conditions &= [value]  # a few terms may all be 0
        return Total(sp.oo if conditions.is_impossible else quotient(value, ONE), conditions)

    @cached
    def total(self) -> sp.Expr:
        """The integral of the weight."""
        return self._normaliser.value

    @cached
    def conditions(self) -> Conditions:
        """All that holds of the parameters where this is a density."""
        return self.parts[0][0].known & self._normaliser.conditions

    def expect(self, formula: sp.Expr) -> sp.Expr:
        """The mean of a formula. It is NaN if there is none."""
        raise NotImplementedError

    def marginal(self, kept: Sequence[sp.Symbol]) -> sp.Expr:
        """The weight of some of the traits."""
        return self.weight

    @property
    def log_weight(self) -> sp.Expr:
        """The logarithm of the weight, where that is not 0."""
        pieces = [(formula_of(terms), piece.x <= piece.high) for piece, terms in self.pieces[:-1]]
        return sp.Piecewise(*pieces, (formula_of(self.parts[-1][1]), True))

    def _over(self, support: Joint, formula: sp.Expr) -> sp.Expr:
        """The mean of a formula of several traits."""
        for power in formula.atoms(sp.Pow):
            is_counted = any(piece.discrete and power.exp.has(piece.x) for piece in support.pieces)
            if is_counted and Polytope(support.pieces, (), support.known).interior.sign(power.base) != 1:
                raise UnsupportedError(
                    f"over joined traits, {power} is supported only if {power.base} > 0 is known."
                )
        total = self._share(support, self.weight, formula)
        needed = self.conditions.beyond(total.conditions)
        return sp.Piecewise((total.value, needed.truth), (total.otherwise, True)) if needed else total.value

    def _share(self, support: Support, weight: sp.Expr, formula: sp.Expr, is_whole: bool = True) -> Total:
        """The integral of `weight * formula` over the block's total. `is_whole` if that is the weight's."""
        found = weighted_pieces(support, weight, [formula])
        regions, exponent = [part[0] for part in found], vector_of(part[1] for part in found)

        def share(factor: TermVector) -> Total:
            factors = [formula_of(on(factor, index)) for index in range(len(regions))]
            if is_whole and len(set(factors)) == 1 and not factors[0].has(*support.variables):
                return Total(factors[0], regions[0].known)
            parts = [(region, on(exponent, i), factors[i]) for i, region in enumerate(regions)]
            value, conditions, otherwise = integrate(parts)
            value = value if value in (sp.oo, -sp.oo, sp.nan) else quotient(value, self.total)
            return Total(value, regions[0].known & conditions if regions else NOTHING, otherwise)

        factor = vector_of(terms for _, _, (terms,) in found)
        result = share(factor)
        if result.value.has(ImplicitNumber) and (even := symmetrised(regions, exponent, factor)) != factor:
            return share(even)
        return result


class Single(Factor):
    """One trait."""

    support: Piece

    def expect(self, formula: sp.Expr) -> sp.Expr:
        support = replace(self.support, known=self.conditions)
        if support.is_counted:
            total = self._counted(support, formula)
        elif support.discrete and (powers := alternating(formula, support)):
            total = self._alternating(support, formula, [power.base for power in powers])
        else:
            total = self._share(support, self.weight, formula)
        needed = self.conditions.beyond(total.conditions)
        if total.value is sp.nan or not needed:
            return total.value
        # Where a coefficient is 0 the integral is of another kind, and may converge though its neighbours do not.
        parts, edges, otherwise = list(needed.parts), [], total.otherwise
        for index, (edge, signs) in enumerate(needed.parts):
            for point in roots_of(edge) if 0 not in signs else ():
                if (value := self._at(point, formula)) is not None:
                    if signs != NONZERO:  # it may then converge beyond that value too
                        otherwise = self._standing(formula)
                    is_continued = not edge.is_Mul and vanishes(value - substituted(point, total.value))
                    if is_continued:
                        parts[index] = Condition(edge, signs | NULL)
                    else:
                        edges.append((value, sp.Eq(*next(iter(point.items())))))
        needed = replace(needed, parts=tuple(part for part in parts if part.signs != ANY))
        return sp.Piecewise((total.value, needed.truth), *edges, (otherwise, True))

    def _standing(self, formula: sp.Expr) -> sp.Expr:
        piece = self.support
        return (Sum if piece.discrete else Integral)(
            formula * self.weight, (piece.x, piece.low, piece.high)
        ) / self.total

    def _counted(self, support: Piece, formula: sp.Expr) -> Total:
        """A finite sum always has a value, which is left standing wherever it has no closed form."""
        try:
            total = self._share(support, self.weight, formula)
        except UnsupportedError:
            return Total(self._standing(formula))
        if (
            total.value.has(sp.Sum)
            and not self.total.has(sp.Sum)
            and (terms := sp.expand_mul(formula)).is_Add
        ):
            return Total(sp.Add(*map(self.expect, terms.args)))
        return total._replace(otherwise=self._standing(formula)) if support.is_bounded else total

    def _at(self, point: ParameterValues, formula: sp.Expr) -> sp.Expr | None:
        """A mean at one value of a parameter, if it is finite there."""
        put, support = partial(substituted, point), self.support
        known = self.conditions.at(put)
        if known.is_impossible or sp.Tuple(put(self.weight), put(formula)).has(sp.nan, sp.zoo):
            return None
        support = replace(support, low=put(support.low), high=put(support.high), known=known)
        with suppress(KangarooError):
            value = Single(support, put(self.weight)).expect(put(formula))
            return None if value in (sp.oo, -sp.oo, sp.nan) else value
        return None

    def _alternating(self, support: Piece, formula: sp.Expr, bases: Sequence[sp.Expr]) -> Total:
        x = support.x
        exponents = [power.exp for power in alternating(formula, support)]
        if not all(e.diff(x).is_Integer and e.xreplace({x: ZERO}).is_Integer for e in exponents):
            return self._share(support, self.weight, formula)  # which needs the bases to be positive
        if found := as_power_series(formula, bases, partial(self._share, support, self.weight)):
            return found
        if not all(base.is_number for base in bases):
            return Total(self._standing(formula))
        halves = [
            self._share(half, weight, own, is_whole=False)
            for half, (weight, own) in by_parity(support, self.weight, formula)
        ]
        return Total(
            sp.Add(*(half.value for half in halves)), NOTHING & (c for h in halves for c in h.conditions)
        )


class Normal(Factor):
    """Several traits, whose weight is the exponential of a quadratic."""

    @cached
    def moments(self) -> tuple[sp.Matrix, sp.Matrix]:
        """The means and the covariance matrix."""
        return normal_moments(self.support, self._exponent)

    @cached
    def _exponent(self) -> Terms:
        return log_terms(self.weight, self.support)

    def marginal(self, kept: Sequence[sp.Symbol]) -> sp.Expr:
        if len(kept) == len(self.variables):
            return self.weight
        rows = [self.variables.index(x) for x in kept]
        offsets = sp.Matrix(kept) - self.moments[0].extract(rows, [0])
        matrix = inverse_of(self.moments[1].extract(rows, rows))
        pairs = [(i, j) for i in range(len(rows)) for j in range(i + 1)]
        return sp.exp(sp.Add(*(-matrix[i, j] / (1 + (i == j)) * (offsets[i] * offsets[j]) for i, j in pairs)))

    def expect(self, formula: sp.Expr) -> sp.Expr:
        if not formula.is_polynomial(*self.variables):
            return self._along_a_line(formula)
        return quotient(polynomial_mean(self.support, self._exponent, formula), ONE)

    def _along_a_line(self, formula: sp.Expr) -> sp.Expr:
        """The mean of a function of one linear combination, which is normal itself."""
        xs, z = self.variables, sp.Dummy("z")
        inner = [r.lhs - r.rhs for r in formula.atoms(Relational)]
        inner += [
            part.args[0] for part in formula.atoms(sp.Function, sp.Pow) if isinstance(part.args[0], sp.Expr)
        ]
        for line in sp.ordered(inner):
            slopes = sp.Matrix([line.diff(x) for x in xs])
            if slopes.has(*xs) or not line.has(*xs):
                continue
            k, rest = next(i for i, slope in enumerate(slopes) if slope != 0), slopes.dot(xs)
            changed = formula.replace(
                lambda r: isinstance(r, Relational), lambda r: r.func(r.lhs - r.rhs, ZERO)
            )
            changed = sp.expand_mul(changed.xreplace({xs[k]: xs[k] + (z - rest) / slopes[k]}))
            if not changed.has(*xs):
                mean, variance = slopes.dot(self.moments[0]), tidied((slopes.T * self.moments[1] * slopes)[0])
                weight = sp.exp(-((z - tidied(mean)) ** 2) / (2 * variance))
                return shortened(
                    Single(Piece(z, -sp.oo, sp.oo, known=self.conditions), weight).expect(changed)
                )
        lines = Joint((), tuple(Piece(x, -sp.oo, sp.oo) for x in xs), self.conditions)
        return self._over(lines, formula)


def existing(mean: sp.Expr) -> sp.Expr:
    if mean is sp.nan:
        raise InputError(
            "this mean does not exist: its integral runs to oo at one end and to -oo at another."
        )
    return mean
