"""The independent factors of a density: one trait with any weight, or several that are jointly normal."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import sympy as sp
from sympy.core.relational import Relational

from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.numbers import ImplicitNumber
from kangaroo_sym.solving.continuous.forms import as_condition, neat, open_conditions
from kangaroo_sym.solving.continuous.integration import integrate, quotient
from kangaroo_sym.solving.continuous.pieces import Piece, Plane, Region
from kangaroo_sym.solving.continuous.quadratic import ZERO, inverse, quadratic_form, short
from kangaroo_sym.solving.continuous.symmetry import symmetrised
from kangaroo_sym.solving.continuous.system import on, vector_of, weighted_pieces
from kangaroo_sym.solving.continuous.terms import ONE, Terms, formula_of, log_terms, terms_of


class Block(Lazy):
    """The density `weight / total` on a support. `positive` are formulas that are known to be."""

    def __init__(self, support: Region, weight: sp.Expr, positive: Sequence[sp.Expr]) -> None:
        self.support, self.weight, self.positive = support, weight, tuple(positive)
        self.variables = support.variables

    @cached
    def parts(self) -> list[tuple[Region, dict[sp.Expr, sp.Expr], sp.Expr]]:
        return [
            (region, exponent, ONE) for region, exponent, _ in weighted_pieces(self.support, self.weight, [])
        ]

    @property
    def pieces(self) -> list[tuple[Piece, Terms]]:
        """The pieces of one trait on which the weight is not 0, each with its logarithm."""
        return [(region, exponent) for region, exponent, _ in self.parts if isinstance(region, Piece)]

    @cached
    def normaliser(self) -> tuple[sp.Expr, tuple[sp.Expr, ...]]:
        """The integral of the weight, and all that is positive if it is finite."""
        closed = integrate(self.parts, self.positive)
        return quotient(closed.value, ONE), self.positive + closed.positive

    @property
    def total(self) -> sp.Expr:
        return self.normaliser[0]

    def expect(self, formula: sp.Expr) -> sp.Expr:
        raise NotImplementedError

    def marginal(self, kept: Sequence[sp.Symbol]) -> sp.Expr:
        """The weight of some of the traits."""
        return self.weight


class Single(Block):
    """One trait."""

    def expect(self, formula: sp.Expr) -> sp.Expr:
        found = weighted_pieces(self.support, self.weight, [formula])
        regions, exponent = [part[0] for part in found], vector_of(part[1] for part in found)
        factor = vector_of(terms_of(branch, region) for region, _, (branch,) in found)
        result = self._integrate(regions, exponent, factor)
        if result.has(ImplicitNumber) and (even := symmetrised(regions, exponent, factor)) != factor:
            return self._integrate(regions, exponent, even)
        return result

    def _integrate(self, regions: Sequence[Region], exponent: dict, factor: dict) -> sp.Expr:
        factors = [formula_of(on(factor, index)) for index in range(len(regions))]
        if len(set(factors)) == 1 and not factors[0].has(*self.variables):
            return factors[0]
        parts = [(r, on(exponent, i), f) for i, (r, f) in enumerate(zip(regions, factors)) if f != 0]
        closed = integrate(parts, self.normaliser[1])
        if closed.value is sp.nan:
            raise InputError(
                "this mean does not exist: its integral runs to oo at one end and to -oo at another."
            )
        if closed.value.is_infinite:
            return closed.value
        value = quotient(closed.value, self.total)
        return (
            sp.Piecewise((value, as_condition(open_conditions(closed.positive))), (sp.nan, True))
            if closed.positive
            else value
        )


class Normal(Block):
    """Several traits, whose weight is the exponential of a quadratic."""

    @cached
    def moments(self) -> tuple[sp.Matrix, sp.Matrix]:
        """The means and the covariance matrix."""
        matrix, vector = quadratic_form(self.support, log_terms(self.weight, self.support))
        covariance = inverse(matrix)
        return (covariance * vector).applyfunc(short), covariance

    def marginal(self, kept: Sequence[sp.Symbol]) -> sp.Expr:
        if len(kept) == len(self.variables):
            return self.weight
        rows = [self.variables.index(x) for x in kept]
        offsets = sp.Matrix(kept) - self.moments[0].extract(rows, [0])
        matrix = inverse(self.moments[1].extract(rows, rows))
        pairs = [(i, j) for i in range(len(rows)) for j in range(i + 1)]
        return sp.exp(sp.Add(*(-matrix[i, j] / (1 + (i == j)) * (offsets[i] * offsets[j]) for i, j in pairs)))

    def expect(self, formula: sp.Expr) -> sp.Expr:
        xs, (means, covariance) = self.variables, self.moments
        if not formula.is_polynomial(*xs):
            return self._along_a_line(formula)

        @cache
        def moment(powers: tuple[int, ...]) -> sp.Expr:
            """By Stein's lemma: E(x_i f) = m_i E(f) + sum of C_ij E(df / dx_j)."""
            if not any(powers):
                return ONE
            i = next(k for k, n in enumerate(powers) if n)
            rest = _lowered(powers, i)
            slopes = (n * covariance[i, j] * moment(_lowered(rest, j)) for j, n in enumerate(rest) if n)
            return sp.expand(sp.Add(means[i] * moment(rest), *slopes))

        return quotient(sp.Add(*(c * moment(powers) for powers, c in sp.Poly(formula, *xs).terms())), ONE)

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
                mean, variance = slopes.dot(self.moments[0]), short((slopes.T * self.moments[1] * slopes)[0])
                weight = sp.exp(-((z - short(mean)) ** 2) / (2 * variance))
                return neat(Single(Piece(z, -sp.oo, sp.oo), weight, self.normaliser[1]).expect(changed))
        raise InputError(
            f"the mean of {formula} is not supported: over joined traits it must be a polynomial, "
            "or a function of one linear combination."
        )


def _lowered(powers: tuple[int, ...], index: int) -> tuple[int, ...]:
    return tuple(n - (k == index) for k, n in enumerate(powers))


def block_of(support: Region, weight: sp.Expr, positive: Sequence[sp.Expr]) -> Block:
    return (Normal if isinstance(support, Plane) else Single)(support, weight, positive)
