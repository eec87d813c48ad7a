"""Quadratic forms in several traits, and the matrix algebra of normal densities."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

import sympy as sp
from flint import arb, arb_mat

from kangaroo_sym.domains.line.supports.pieces import Support
from kangaroo_sym.domains.line.supports.terms import ONE, Terms
from kangaroo_sym.errors import InfeasibleError
from kangaroo_sym.exact.forms.normal_form import normal
from kangaroo_sym.exact.forms.shortening import factored
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber
from kangaroo_sym.exact.numbers.balls import ball
from kangaroo_sym.exact.numbers.derived import as_one_number, derived
from kangaroo_sym.exact.numbers.identity import fingerprint
from kangaroo_sym.exact.parameters.signs import decided
from kangaroo_sym.numeric.precision import precision

ZERO = sp.S.Zero


def is_quadratic(region: Support, exponent: Terms) -> bool:
    xs = (ONE, *region.variables)
    return exponent.keys() <= {a * b for a in xs for b in xs}


def quadratic_form(region: Support, exponent: Terms) -> tuple[sp.Matrix, sp.Matrix]:
    """`A` and `b` of an exponent `b.x - x.A.x / 2 + c`."""
    xs = region.variables
    square = [[-exponent.get(a * b, ZERO) * (2 if a == b else 1) for b in xs] for a in xs]
    return sp.Matrix(square), sp.Matrix([exponent.get(x, ZERO) for x in xs])


def is_degenerate(region: Support, exponents: Sequence[Terms]) -> bool:
    """Whether some quadratics are all flat along one line, so that no combination of them falls both ways."""
    stacked = sp.Matrix.vstack(*(quadratic_form(region, terms)[0] for terms in exponents))
    lacks_square = any(all(x**2 not in terms for terms in exponents) for x in region.variables)
    return lacks_square or bool(stacked.to_DM().to_field().rank() < stacked.cols)


def short(value: sp.Expr) -> sp.Expr:
    """A rational function of parameters in factors, or a number in its normal form."""
    if value.has(ImplicitNumber):
        return as_one_number(value)
    return factored(value) if value.free_symbols else normal(value)


def determinant(matrix: sp.Matrix) -> sp.Expr:
    if matrix.rows > 1 and matrix.has(ImplicitNumber):
        return derived(
            fingerprint("determinant", list(matrix)), partial(_ball, matrix, None), sp.Tuple(*matrix)
        )
    entries = matrix.to_DM()
    return short(entries.domain.to_sympy(entries.det()))


def inverse(matrix: sp.Matrix) -> sp.Matrix:
    """The inverse of a symmetric matrix."""
    if not matrix.has(ImplicitNumber):
        return matrix.to_DM().to_field().inv().to_Matrix().applyfunc(short)
    name = fingerprint("inverse", list(matrix))
    return sp.Matrix(
        *matrix.shape,
        lambda i, j: derived(
            fingerprint(name, sorted((i, j))), partial(_ball, matrix, (int(i), int(j))), sp.Tuple(*matrix)
        ),
    )


def _ball(matrix: sp.Matrix, entry: tuple[int, int] | None, bits: int) -> arb:
    with precision(bits + 16):
        balls = arb_mat(matrix.shape[0], matrix.shape[1], [ball(value) for value in matrix])
        return balls.det() if entry is None else balls.inv(nonstop=True)[entry]


def completed_square(region: Support, exponent: Terms) -> sp.Expr | None:
    """A quadratic exponent written about its peak, without the constant."""
    matrix, vector = quadratic_form(region, exponent)
    if (
        not is_quadratic(region, exponent)
        or sp.Tuple(*matrix, *vector).has(ImplicitNumber)
        or determinant(matrix) == 0
    ):
        return None
    offsets = [x - short(mean) for x, mean in zip(region.variables, inverse(matrix) * vector)]
    pairs = [(i, j) for i in range(matrix.rows) for j in range(i + 1)]
    return sp.Add(*(sp.Mul(short(-matrix[i, j] / (1 + (i == j))), offsets[i], offsets[j]) for i, j in pairs))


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
        minors = [determinant(block[:n, :n]) for n in range(1, block.rows + 1)]
        if any(decided(minor) in (-1, 0) for minor in minors):
            raise InfeasibleError("Their covariance matrix is not positive definite.")
        variances = minors + variances
        last = inverse(block)[-1, :]
        for i, a in zip([*others, vertex], last):
            for j, b in zip([*others, vertex], last):
                matrix[i, j] += a * b / last[-1]
    return matrix.applyfunc(short), variances
