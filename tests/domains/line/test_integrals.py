"""Each entry of the table of integrals against quadrature, and quadrature against known values."""

import pytest
import sympy as sp
from flint import arb
from sympy import Rational, S, cos, exp, factorial, gamma, log, oo, pi, sin, sqrt

from kangaroo_sym.domains.line.growth.charts import stretches_of
from kangaroo_sym.domains.line.integrals.substitutions import closed_integral
from kangaroo_sym.domains.line.supports.pieces import Piece
from kangaroo_sym.domains.line.supports.terms import log_terms
from kangaroo_sym.exact.numbers.balls import ball
from kangaroo_sym.exact.parameters.conditions import NOTHING
from kangaroo_sym.numeric.precision import precision
from kangaroo_sym.numeric.quadrature import Integrator

x = sp.Symbol("x")
THIRD = Rational(1, 3)


def piece(low, high, discrete=False):
    return Piece(x, S(low), S(high), discrete)


def quadrature(region, exponent, factor, bits=64):
    with precision(2 * bits):
        return Integrator(stretches_of(region, (exponent, S(factor)))).moments([arb(1), arb(0)], 1, bits)[
            0, 1
        ]


TABLE = [
    (piece(-1, 2), exp(x / 3), x**2),
    (piece(-oo, 2), exp(x / 3), x),
    (piece(-oo, oo), exp(x - 2 * x**2), x**3),
    (piece(1, oo), exp(x - 2 * x**2), x),
    (piece(-oo, 1), exp(x - 2 * x**2), 1),
    (piece(-1, 2), exp(x - 2 * x**2), x),
    (piece(-1, 2), exp(x + x**2), x),
    (piece(0, 2 * pi), exp(cos(2 * x) - sin(2 * x) / 2), cos(2 * x)),
    (piece(1, 3), (x - 1) ** -THIRD, log(x - 1)),
    (piece(2, oo), x ** Rational(-7, 2), x),
    (piece(1, 3), x**2, x**-3),
    (piece(-oo, 1), (1 - x) ** THIRD * exp(2 * x), log(1 - x) ** 2),
    (piece(0, 2), x**THIRD * exp(-(x**2)), x),
    (piece(1, 2), x**THIRD * exp(-sqrt(x)), 1),
    (piece(0, oo), x**-3 * exp(-2 / x), x),
    (piece(0, 1), x**2 * exp(-1 / x), x),
    (piece(-oo, oo), exp(-((x - 1) ** 4)), x**2),
    (piece(0, oo), x**THIRD * exp(-(log(x) ** 2)), x * log(x)),
    (piece(1, 3), (x - 1) ** -THIRD * (3 - x) ** THIRD, log(3 - x)),
    (piece(0, 1), x * (1 - x) ** 2, log(x)),
    (piece(0, THIRD), x**THIRD * (1 - x) ** 2, 1),
    (piece(-oo, oo), (3 + (x - 1) ** 2) ** Rational(-7, 3), x**2),
    (piece(1, 5), 1 / (3 + x**2), 1),
    (piece(0, oo), x**THIRD * exp(-x - 2 / x), x),
    (piece(0, oo), x ** Rational(-3, 2) * exp(-x - 2 / x), x**3),
    (piece(-oo, oo), exp(-2 * x - exp(-x / 2)), x),
    (piece(-oo, oo), exp(x) / (1 + exp(x)) ** 3, x**2),
    (piece(2, oo, True), exp(-x / 3), x**2),
    (piece(-oo, -2, True), exp(x / 3), x),
    (piece(2, 900, True), exp(-x / 300), x),
    (piece(1, oo, True), x**2 * exp(-x / 3), x),
    (piece(3, oo, True), 3**x / factorial(x), x**2),
    (piece(0, oo, True), gamma(x + THIRD) / factorial(x) / 2**x, x),
    (piece(1, oo, True), 1 / (x * 2**x), 1),
    (piece(2, oo, True), (x + THIRD) ** Rational(-5, 2), 1),
    (piece(1, 30, True), sqrt(x), x),
]


@pytest.mark.parametrize(("region", "weight", "factor"), TABLE, ids=str)
def test_the_table_agrees_with_quadrature(region, weight, factor):
    closed = closed_integral(region, log_terms(weight, region), S(factor))
    assert not NOTHING & [*closed.positive, *closed.provided, *closed.assumed]
    exponent = sp.Add(*(c * term for term, c in log_terms(weight, region).items()))
    found = quadrature(region, exponent, factor)
    with precision(200):
        assert ball(exp(exponent).subs(x, region.inside)).overlaps(ball(weight.subs(x, region.inside)))
        assert found.rel_accuracy_bits() > 50
        assert found.overlaps(ball(closed.value))


@pytest.mark.parametrize(
    ("region", "weight"),
    [
        (piece(0, oo), exp(x)),
        (piece(0, 1), 1 / x),
        (piece(0, oo), exp(-x) / x),
        (piece(-oo, oo), exp(x**2)),
        (piece(-oo, oo), 1 / sqrt(1 + x**2)),
        (piece(1, oo, True), 1 / x),
        (piece(0, oo, True), 2**x),
    ],
    ids=str,
)
def test_the_table_knows_what_diverges(region, weight):
    assert (NOTHING & closed_integral(region, log_terms(weight, region)).positive).is_impossible


@pytest.mark.parametrize(
    ("region", "exponent", "expected"),
    [
        (piece(-oo, oo), -((x - 100) ** 2), sqrt(pi)),
        (piece(-oo, oo), -200 - x**2, sqrt(pi) * exp(-200)),
        (piece(0, 1), -(10**20) * (x - THIRD) ** 2, sqrt(pi) / 10**10),
        (piece(0, 1), -Rational(999, 1000) * log(x), S(1000)),
        (piece(0, pi), -log(sin(x)) / 2, gamma(S(1) / 4) ** 2 / sqrt(2 * pi)),
        (piece(0, oo), 3 * log(x) - x - log(1 - exp(-x)), pi**4 / 15),
        (piece(1, oo, True), -Rational(3, 2) * log(x), sp.zeta(Rational(3, 2))),
        (piece(0, oo, True), -x / 10**12, 1 / (1 - exp(-Rational(1, 10**12)))),
    ],
    ids=str,
)
def test_quadrature_where_ordinary_rules_fail(region, exponent, expected):
    found = quadrature(region, exponent, 1, 110)
    with precision(400):
        assert found.rel_accuracy_bits() > 95
        assert found.overlaps(ball(expected))
