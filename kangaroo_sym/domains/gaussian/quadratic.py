"""Quadratic forms in several traits, and the matrix algebra of normal densities."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache, lru_cache

import sympy as sp

from kangaroo_sym.domains.line.supports.pieces import Support
from kangaroo_sym.domains.line.supports.terms import ONE, Terms
from kangaroo_sym.errors import InfeasibleError
from kangaroo_sym.exact.forms.shortening import tidied
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber
from kangaroo_sym.exact.parameters.signs import decided
from kangaroo_sym.probability.evaluation import inverse_of, minors_of

ZERO = sp.S.Zero


def is_quadratic(region: Support, exponent: Terms) -> bool:
    xs = (ONE, *region.variables)
    return exponent.keys() <= {a * b for a in xs for b in xs}


def quadratic_form(region: Support, exponent: Terms) -> tuple[sp.Matrix, sp.Matrix]:
    """`A` and `b` of an exponent `b.x - x.A.x / 2 + c`."""
    xs = region.variables
    square = [[-exponent.get(a * b, ZERO) * (2 if a == b else 1) for b in xs] for a in xs]
    return sp.Matrix(square), sp.Matrix([exponent.get(x, ZERO) for x in xs])


def normal_moments(region: Support, exponent: Terms) -> tuple[sp.Matrix, sp.Matrix]:
    """The means and the covariance matrix of the density with a quadratic exponent."""
    return _moments(*map(sp.ImmutableMatrix, quadratic_form(region, exponent)))


@lru_cache(maxsize=32)
def _moments(matrix: sp.ImmutableMatrix, vector: sp.ImmutableMatrix) -> tuple[sp.Matrix, sp.Matrix]:
    covariance = inverse_of(matrix)
    return (covariance * vector).applyfunc(tidied), covariance


def polynomial_mean(region: Support, exponent: Terms, polynomial: sp.Expr) -> sp.Expr:
    """By Stein's lemma: E(x_i f) = m_i E(f) + sum of C_ij E(df / dx_j)."""
    means, covariance = normal_moments(region, exponent)

    @cache
    def moment(powers: tuple[int, ...]) -> sp.Expr:
        if not any(powers):
            return ONE
        i = next(k for k, n in enumerate(powers) if n)
        rest = _lowered(powers, i)
        slopes = (n * covariance[i, j] * moment(_lowered(rest, j)) for j, n in enumerate(rest) if n)
        return sp.expand(sp.Add(means[i] * moment(rest), *slopes))

    return sp.Add(*(c * moment(powers) for powers, c in sp.Poly(polynomial, *region.variables).terms()))


def _lowered(powers: tuple[int, ...], index: int) -> tuple[int, ...]:
    return tuple(n - (k == index) for k, n in enumerate(powers))


def is_degenerate(region: Support, exponents: Sequence[Terms]) -> bool:
    """Whether some quadratics are all flat along one line, so that no combination of them falls both ways."""
    stacked = sp.Matrix.vstack(*(quadratic_form(region, terms)[0] for terms in exponents))
    lacks_square = any(all(x**2 not in terms for terms in exponents) for x in region.variables)
    return lacks_square or bool(stacked.to_DM().to_field().rank() < stacked.cols)


def completed_square(region: Support, exponent: Terms) -> sp.Expr | None:
    """A quadratic exponent written about its peak, without the constant."""
    matrix, vector = quadratic_form(region, exponent)
    if (
        not is_quadratic(region, exponent)
        or sp.Tuple(*matrix, *vector).has(ImplicitNumber)
        or 0 in minors_of(matrix)
    ):
        return None
    offsets = [x - tidied(mean) for x, mean in zip(region.variables, inverse_of(matrix) * vector)]
    pairs = [(i, j) for i in range(matrix.rows) for j in range(i + 1)]
    return sp.Add(*(sp.Mul(tidied(-matrix[i, j] / (1 + (i == j))), offsets[i], offsets[j]) for i, j in pairs))


def precision_matrix(
    size: int, covariances: Mapping[tuple[int, int], sp.Expr]
) -> tuple[sp.Matrix, list[sp.Expr]] | None:
    """The inverse of the completion with the largest determinant, and what must be positive for it to exist.

    It has a closed form if the known entries make a chordal graph: take out
    one vertex at a time whose neighbours are all joined, and regress it on those.
    """
    matrix, left = sp.zeros(size), list(range(size))
    variances: list[sp.Expr] = []
    while left:
        for vertex in reversed(left):
            others = [k for k in left if k != vertex and (vertex, k) in covariances]
            if all((i, j) in covariances for i in [vertex, *others] for j in [vertex, *others]):
                break
        else:
            return None
        left.remove(vertex)
        block = sp.Matrix([[covariances[i, j] for j in [*others, vertex]] for i in [*others, vertex]])
        minors = minors_of(block)
        if any(decided(minor) in (-1, 0) for minor in minors):
            raise InfeasibleError("Their covariance matrix is not positive definite.")
        variances = minors + variances
        last = inverse_of(block)[-1, :]
        for i, a in zip([*others, vertex], last):
            for j, b in zip([*others, vertex], last):
                matrix[i, j] += a * b / last[-1]
    return matrix.applyfunc(tidied), variances
