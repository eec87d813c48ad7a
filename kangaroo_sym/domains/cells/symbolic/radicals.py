"""Optima that need at most a square root, found by elimination.

The cells are rational in a few unknowns, which satisfy polynomial equations. Inside the convex set of feasible targets
the optimum is analytic. So if a product of polynomials vanishes on it, one factor vanishes throughout, and a single
solved sample shows which. The same sample shows the branch of a square root: a radicand without square factors that is
never negative is 0 only on a set too thin to cut the inside in two.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp
from flint import arb, fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from kangaroo_sym.caching import cached
from kangaroo_sym.domains.cells.optima.dual import Dual
from kangaroo_sym.domains.cells.system import System
from kangaroo_sym.domains.principles import ENTROPY, Power, Principle
from kangaroo_sym.domains.protocol import Contradiction, Row
from kangaroo_sym.errors import LimitError, PrecisionError
from kangaroo_sym.exact.forms.field import Field
from kangaroo_sym.exact.forms.shapes import Shapes
from kangaroo_sym.exact.linear.scalars import (
    Scalar,
    cleared,
    entrywise,
    exactly,
    expression,
    is_rational,
    objects,
    scalar_ball,
)
from kangaroo_sym.exact.linear.systems import row_reduce, solve
from kangaroo_sym.exact.numbers.algebraic import square_root
from kangaroo_sym.exact.parameters.signs import monomials
from kangaroo_sym.numeric.precision import precision

UNKNOWNS = 3
SOLUTIONS = 64  # the product of the equations' degrees
_TERMS = 2_000  # of a polynomial
_BITS = 256


class _NoRadical(Exception):
    """No formula was found."""


@dataclass
class _Form:
    """`equations` and `densities`, which need not be normalised, take the unknowns and the targets."""

    count: int
    degrees: int
    equations: Callable[[np.ndarray, np.ndarray], Sequence[Any]]
    densities: Callable[[np.ndarray, np.ndarray], np.ndarray]
    at_sample: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]  # multipliers, totals, targets


def radical_densities(
    matrix: np.ndarray, weights: np.ndarray, targets: np.ndarray, principle: Principle
) -> np.ndarray | None:
    """`Q / w` on each lump. The first row of the matrix is that of the total, and the rows are independent."""
    if principle.is_clipped or not is_rational(matrix) or not is_rational(weights):
        return None
    problem = _Elimination(entrywise(fmpq, exactly(matrix)), weights, targets, principle)
    forms = [form for form in (problem.primal(), problem.dual()) if form]
    for form in sorted(forms, key=lambda form: (form.count, form.degrees)):
        if form.count <= UNKNOWNS and form.degrees <= SOLUTIONS:
            with suppress(_NoRadical, LimitError, PrecisionError, Contradiction, ZeroDivisionError):
                return problem.densities(form)
    return None


class _Elimination:
    """The targets are `slopes` times 1 and the `parts`, each of which counts as a parameter of its own."""

    def __init__(
        self, matrix: np.ndarray, weights: np.ndarray, targets: np.ndarray, principle: Principle
    ) -> None:
        self.matrix, self.weights, self.principle = matrix, weights, principle
        split = [monomials(target) for target in targets]
        self.parts = list(sp.ordered({part for own in split for part in own} - {sp.S.One}))
        self.slopes = np.array(
            [[own.get(part, fmpq(0)) for part in (sp.S.One, *self.parts)] for own in split]
        )

    def primal(self) -> _Form | None:
        """The unknowns are the totals of some lumps. In each direction that those can move, the objective is level."""
        principle, (rank, size), weights = self.principle, self.matrix.shape, self.weights
        if principle is not ENTROPY and not (isinstance(principle, Power) and principle.exponent.q == 1):
            return None
        pivots, combinations = row_reduce(self.matrix)
        spare = [k for k in range(size) if k not in pivots]
        directions = np.full((len(spare), size), fmpq(0), dtype=object)
        directions[:, pivots], directions[range(len(spare)), spare] = (
            -exactly(combinations[:, spare]).T,
            fmpq(1),
        )
        steps = [[int(u) for u in cleared(direction)[0]] for direction in directions]
        inverse = solve(self.matrix[:, pivots], np.eye(rank, dtype=int))
        power = 0 if not isinstance(principle, Power) else -int(principle.exponent.p)

        def densities(unknowns: np.ndarray, targets: np.ndarray) -> np.ndarray:
            totals = unknowns @ directions
            totals[pivots] += inverse @ targets
            return totals / weights

        def equations(unknowns: np.ndarray, targets: np.ndarray) -> Sequence[Any]:
            d = densities(unknowns, targets)
            if power:
                return [_cleared_sum([(u, x**power) for u, x in zip(step, d) if u]) for step in steps]
            sides = [
                [math.prod(x ** (side * u) for u, x in zip(step, d) if side * u > 0) for side in (1, -1)]
                for step in steps
            ]
            return [above - below for above, below in sides]

        degrees = math.prod(
            power * (sum(map(bool, s)) - 1) if power else sum(map(abs, s)) // 2 for s in steps
        )
        return _Form(len(spare), degrees, equations, densities, lambda y, totals, targets: totals[spare])

    def dual(self) -> _Form | None:
        """The unknowns are the multipliers' exponentials or, for a power, their ratios to the mean score."""
        features, weights = self.matrix[1:], self.weights
        if self.principle is ENTROPY:
            scaled = [cleared(row - row.min()) for row in features]
            common = [math.gcd(*map(int, row)) for row, _ in scaled]
            steps = [[int(k) // own for k in row] for (row, _), own in zip(scaled, common)]
            units = objects(fmpq(own) / unit for (_, unit), own in zip(scaled, common))

            def powers(unknowns: np.ndarray, targets: np.ndarray) -> np.ndarray:
                return objects(math.prod(t**k for t, k in zip(unknowns, column)) for column in zip(*steps))

            return _Form(
                len(features),
                max(map(sum, zip(*steps))) ** len(features),
                lambda unknowns, b: list((features - b[1:, None]) @ (weights * powers(unknowns, b))),
                powers,
                lambda y, totals, targets: np.exp(y[1:] * units),
            )
        if not isinstance(self.principle, Power) or (k := -1 / self.principle.exponent).q != 1:
            return None

        def scores(unknowns: np.ndarray, targets: np.ndarray) -> np.ndarray:
            return (1 + unknowns @ (features - targets[1:, None])) ** int(k.p)

        return _Form(
            len(features),
            (int(k.p) * (len(weights) - 1)) ** len(features),
            lambda u, b: [
                _cleared_sum(list(zip(weights * gaps, scores(u, b)))) for gaps in features - b[1:, None]
            ],
            lambda unknowns, targets: 1 / scores(unknowns, targets),
            lambda y, totals, targets: y[1:] / (y @ targets),
        )

    def _solved(
        self, matrix: np.ndarray, targets: np.ndarray, weights: np.ndarray, principle: Principle
    ) -> Dual:
        system = System((len(weights),), map(Row, matrix[1:], targets[1:]), weights)
        return Dual.of(system.equations(), principle)

    @cached
    def _sample(self) -> np.ndarray:
        """1 and generic values of the parts, from a positive table that meets what the targets say without them."""
        pivots, combinations = row_reduce(self.slopes[:, 1:].T)
        fixed = [j for j in range(len(self.matrix)) if j not in pivots]
        shares = exactly(combinations)[:, fixed].T
        rows, constants = (own[fixed] - shares @ own[pivots] for own in (self.matrix, self.slopes[:, 0]))
        generic = objects(fmpq(7 + k * k % 11, 13) for k in range(len(self.weights)))
        totals = self._solved(rows, constants, generic, ENTROPY).float_cells()
        means = entrywise(
            lambda mean: fmpq(round(mean * 1000003), 1000003), self.matrix[pivots].astype(float) @ totals
        )
        used = row_reduce(self.slopes[pivots, 1:])[0]
        sample = objects([fmpq(1), *[fmpq(0)] * len(self.parts)])
        sample[1:][used] = solve(self.slopes[pivots, 1:][:, used], means - self.slopes[pivots, 0])
        return sample

    def _point(self, form: _Form) -> list[arb]:
        """The unknowns and the parts, at the sample."""
        targets = self.slopes @ self._sample
        multipliers, totals = self._solved(self.matrix, targets, self.weights, self.principle).enclosure(
            _BITS
        )
        with precision(_BITS):
            return [*form.at_sample(multipliers, totals, targets), *map(scalar_ball, self._sample[1:])]

    def densities(self, form: _Form) -> np.ndarray:
        if not is_rational(self.slopes) or not self.parts:
            raise _NoRadical
        generators = objects(fmpq_mpoly_ctx.get(("x", form.count + len(self.parts)), "lex").gens())
        equations = form.equations(
            generators[: form.count], self.slopes @ objects([1, *generators[form.count :]])
        )
        if form.count == 1 and not any(
            0 < f.degrees()[0] <= 2 and any(f.degrees()[1:]) for f, _ in equations[0].factor()[1]
        ):
            raise _NoRadical
        point, symbols = self._point(form), [sp.Dummy() for _ in self.parts]
        with precision(_BITS):
            unknowns = [
                _root(_eliminated(equations, k, form.count, point), k, point, symbols)
                for k in range(form.count)
            ]
        field = Field([*unknowns, *symbols])
        densities = form.densities(
            objects(map(field, unknowns)), self.slopes @ objects(map(field, [sp.S.One, *symbols]))
        )
        shapes, scale, back = (
            Shapes(field),
            1 / (densities @ self.weights).cancelled(),
            dict(zip(symbols, self.parts)),
        )
        return objects(shapes(density * scale).xreplace(back) for density in densities)


def _cleared_sum(fractions: Sequence[tuple[Scalar, fmpq_mpoly]]) -> fmpq_mpoly:
    """The numerator of a sum of quotients."""
    bottoms = [bottom for _, bottom in fractions]
    terms = (top * math.prod(bottoms[:k] + bottoms[k + 1 :]) for k, (top, _) in enumerate(fractions))
    return sum(terms, 0 * bottoms[0])


def _value(polynomial: fmpq_mpoly, point: Sequence[arb]) -> arb:
    terms = (
        math.prod((x for x, k in zip(point, powers) for _ in range(k)), start=arb(c))
        for powers, c in polynomial.terms()
    )
    return sum(terms, arb(0))


def _vanishing(polynomial: fmpq_mpoly, point: Sequence[arb]) -> fmpq_mpoly:
    """The one factor that can be 0 at the sample."""
    if len(polynomial) > _TERMS:
        raise _NoRadical
    factors = [factor for factor, _ in polynomial.factor()[1] if _value(factor, point).contains(0)]
    if len(factors) != 1:
        raise _NoRadical
    return factors[0]


def _eliminated(equations: Sequence[fmpq_mpoly], kept: int, count: int, point: Sequence[arb]) -> fmpq_mpoly:
    """An irreducible equation in one unknown, by resultants."""
    left = [_vanishing(equation, point) for equation in equations]
    for k in (k for k in range(count) if k != kept):
        having = sorted((e for e in left if e.degrees()[k]), key=lambda e: (e.degrees()[k], len(e)))
        left = [e for e in left if not e.degrees()[k]]
        for other in having[1:]:
            if len(having[0]) * len(other) > _TERMS:
                raise _NoRadical
            left.append(_vanishing(having[0].resultant(other, k), point))
    for equation in left:
        if 0 < equation.degrees()[kept] <= 2:
            return equation
    raise _NoRadical


def _root(equation: fmpq_mpoly, k: int, point: Sequence[arb], symbols: Sequence[sp.Symbol]) -> sp.Expr:
    def written(polynomial: fmpq_mpoly) -> sp.Expr:
        terms = polynomial.terms()
        return sp.Add(
            *(sp.Mul(expression(c), *map(pow, symbols, map(int, n[-len(symbols) :]))) for n, c in terms)
        )

    slope = equation.derivative(k)
    a, b, c = slope.derivative(k) / 2, slope.subs({k: 0}), equation.subs({k: 0})
    if a.is_zero():
        return -written(c) / written(b)
    scale, factors = (b * b - 4 * a * c).factor_squarefree()
    outside = math.prod((f ** (n // 2) for f, n in factors), start=a**0)
    inside = math.prod((f for f, n in factors if n % 2), start=a**0 * (1 if scale > 0 else -1))
    if (branch := _value(slope * outside, point)).contains(0):
        raise _NoRadical
    surd = square_root(abs(scale))
    number, rest = surd.as_coeff_Mul()
    root = number * written(outside) * sp.sqrt(sp.expand(rest**2 * written(inside)))
    return ((root if branch > 0 else -root) - written(b)) / (2 * written(a))
