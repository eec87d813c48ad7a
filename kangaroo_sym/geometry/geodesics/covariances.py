"""The distance between covariance matrices, which is that of normals with the same mean.

A symmetric matrix `M` of formulas is guessed. It is right if the metric is a multiple of `tr(M⁻¹ dM M⁻¹ dM) / 2`,
which is the same for a precision matrix.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from functools import partial
from operator import methodcaller

import numpy as np
from flint import acb_mat, arb

from kangaroo_sym.domains.charts import Coordinates
from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.forms.field import Field
from kangaroo_sym.exact.forms.shortening import factored
from kangaroo_sym.exact.linear.contraction import array_inverse, contract, determinant
from kangaroo_sym.exact.linear.scalars import entrywise, objects
from kangaroo_sym.exact.numbers.algebraic import adopt
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber
from kangaroo_sym.exact.numbers.balls import ball, sp
from kangaroo_sym.exact.numbers.identity import fingerprint
from kangaroo_sym.exact.numbers.reading import read_number
from kangaroo_sym.exact.parameters.signs import decided, vanishing_factors
from kangaroo_sym.geometry.geodesics.formula import Formula
from kangaroo_sym.numeric.precision import precision, quietly
from kangaroo_sym.probability.evaluation import evaluate, inverse_of


def covariance_distance(formula: Formula, a: Coordinates, b: Coordinates) -> sp.Expr | None:
    for matrix in covariance_guesses(formula):
        if (scale := _scale(formula, matrix)) is not None:
            first, last = (matrix.applyfunc(partial(formula.at, point=point)) for point in (a, b))
            _require_alike(first, last)
            return sp.sqrt(scale * _squared_logarithms(inverse_of(first) * last) / 2)
    return None


def covariance_guesses(formula: Formula) -> Iterator[sp.MatrixBase]:
    symbols, size = formula.symbols, math.isqrt(2 * len(formula.symbols))
    if size < 2 or size * (size + 1) != 2 * len(symbols):
        return
    if formula.covariance is not None and formula.covariance.rows == size:
        yield formula.covariance
    if not all(entry.is_rational_function(*symbols) for entry in formula.matrix.diagonal()):
        return
    poles = {
        f for entry in formula.matrix.diagonal() for f in vanishing_factors(1 / entry) if f.has(*symbols)
    }
    if len(poles) == 1 and (matrix := _with_determinant(poles.pop().as_poly(*symbols), size)):
        yield matrix
    for correlation in (x for x in symbols if size == 2 and {x - 1, 1 - x} & poles):
        for power in (1, sp.S.Half):  # deviations or variances
            scales = sp.diag(*(x**power for x in symbols if x != correlation))
            yield scales * sp.Matrix([[1, correlation], [correlation, 1]]) * scales


def _with_determinant(polynomial: sp.Poly, size: int) -> sp.MatrixBase | None:
    """A matrix with a multiple of one coordinate in each place."""
    diagonal = [x for x in polynomial.gens if polynomial.degree(x) == 1]
    if len(diagonal) != size or not (unit := polynomial.coeff_monomial(sp.Mul(*diagonal))):
        return None
    matrix, places = sp.diag(*diagonal), {}

    def coefficient(product: sp.Expr, *without: int) -> sp.Expr:
        return (
            polynomial.coeff_monomial(
                product * sp.Mul(*(x for k, x in enumerate(diagonal) if k not in without))
            )
            / unit
        )

    for (i, j), x in itertools.product(
        itertools.combinations(range(size), 2), set(polynomial.gens) - set(diagonal)
    ):
        if (square := -coefficient(x**2, i, j)).is_positive:
            places[i, j] = x
            is_opposite = (
                i > 0 and coefficient(x * places.get((0, i), 1) * places.get((0, j), 1), 0, i, j).is_negative
            )
            matrix[i, j] = matrix[j, i] = sp.sqrt(square) * (-x if is_opposite else x)
    return matrix


@quietly
def _scale(formula: Formula, matrix: sp.MatrixBase) -> sp.Expr | None:
    """The constant that the metric is times that of the matrix."""
    field, size = Field([*formula.matrix, *matrix], formula.symbols, order=1), len(formula.symbols)
    entries = objects(map(field, matrix)).reshape(matrix.shape)
    try:
        inverse = array_inverse(entries)
    except ZeroDivisionError:
        return None
    steps = np.array([contract(inverse, entrywise(methodcaller("diff", k), entries)) for k in range(size)])
    own = contract(steps.reshape(size, -1), steps.transpose(2, 1, 0).reshape(-1, size)).ravel()
    if not own[0]:
        return None
    ratio = (field(formula.matrix[0]) / own[0]).cancelled()
    is_multiple = not any(field(entry) - ratio * value for entry, value in zip(formula.matrix, own))
    return 2 * field.expression(ratio) if is_multiple and not any(map(ratio.diff, range(size))) else None


def _require_alike(first: sp.MatrixBase, last: sp.MatrixBase) -> None:
    if decided(first[0] * last[0]) == -1:
        raise InputError("no path joins these points: the metric is infinite between them.")


def _squared_logarithms(ratio: sp.MatrixBase) -> sp.Expr:
    """Their sum over the eigenvalues, which are positive."""
    x = sp.Dummy("mu")
    pencil = np.array((x * sp.eye(ratio.rows) - ratio).tolist(), dtype=object)
    total = sp.S.Zero
    for factor in sp.Mul.make_args(factored(evaluate(determinant, [pencil], "determinant")(()))):
        base, count = factor.as_base_exp()
        if not base.has(x):
            continue
        polynomial = sp.Poly(base, x)
        if polynomial.degree() <= 2:
            *higher, b, c = (factored(c / polynomial.LC()) for c in polynomial.all_coeffs())
            roots = (
                [(side * sp.sqrt(factored(b * b - 4 * c)) - b) / 2 for side in (1, -1)] if higher else [-c]
            )
        elif all(c.is_Rational for c in polynomial.coeffs()):
            roots = list(map(adopt, polynomial.real_roots()))
        else:
            return _SquaredLogarithms(sp.ImmutableMatrix(ratio))
        total += count * sp.Add(*(sp.log(root) ** 2 for root in roots))
    return total


class _SquaredLogarithms(sp.Function):
    """Of a matrix whose eigenvalues have no formula. It has proved digits once the entries are numbers."""

    @classmethod
    def eval(cls, ratio: sp.ImmutableMatrix) -> sp.Expr | None:
        if ratio.free_symbols:
            return None
        entries = list(map(read_number, ratio))
        return ImplicitNumber(fingerprint("squared logarithms", entries), partial(_as_a_ball, entries))


def _as_a_ball(entries: list[sp.Expr], bits: int) -> arb:
    size = math.isqrt(len(entries))
    with precision(size * bits + 32):
        values = acb_mat(size, size, list(map(ball, entries))).eig(multiple=True, nonstop=True)
        return sum((value.log() ** 2).real for value in values) + arb(0)
