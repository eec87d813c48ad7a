"""Means, covariances, marginals and conditioning, for every kind of cell."""

import numpy as np
import pytest
import sympy as sp
from sympy import Rational as R
from sympy import sqrt

from kangaroo_sym import Distribution, InputError, Space, geodesic, mutual_information

ROOS = Space(hand=["right", "left"], eyes=["blue", "green"])
X, Q = sp.symbols("x Q_1")
CUBIC = sp.CRootOf(576 * X**3 - 504 * X**2 + 98 * X - 3, 1)


def kangaroos(q):
    return Distribution([q, R(3, 4) - q, R(1, 3) - q, q - R(1, 12)], ROOS)


def test_a_fair_die():
    die = Distribution.from_counts([1] * 6, Space(face=range(1, 7)))
    assert (die.mean("face"), die.variance("face")) == (R(7, 2), R(35, 12))
    assert die.mean("face | face > 2") == R(9, 2)
    assert die.probability("face in {2, 4, 6} | face >= 4") == R(2, 3)
    assert die.mean(sp.Symbol("face") ** 2) == die.mean([1, 4, 9, 16, 25, 36]) == R(91, 6)
    assert die.covariance("face", "(face - 7/2)^2") == 0


def test_typed_floats_are_exact():
    p = Distribution([[0.1, 0.2], [0.3, 0.4]])
    assert p.marginal("x1").probabilities == (R(3, 10), R(7, 10))
    assert p.marginal("x2").probabilities == (R(2, 5), R(3, 5))
    assert p.marginal("x2", "x1").probabilities == (R(1, 10), R(3, 10), R(1, 5), R(2, 5))


@pytest.mark.parametrize("q", [R(7, 24), R(1, 12), R(1, 4) + R(1, 10**60), sqrt(2) / 6, CUBIC, Q])
def test_what_the_margins_fix_is_exact_for_any_kind_of_cell(q):
    p = kangaroos(q)
    assert p.marginal("hand").probabilities == (R(3, 4), R(1, 4))
    assert (p.variance("right"), p.variance("blue")) == (R(3, 16), R(2, 9))
    assert p.covariance("right", "blue") == p[0] - R(1, 4)
    assert p.probability("blue | right") == p.given("right")[0] == 4 * p[0] / 3
    assert p.correlation("right", "left") == -1
    assert sum(p.given("right")) == 1


@pytest.mark.parametrize("q", [R(7, 24), sqrt(2) / 6, CUBIC])
def test_a_linear_function_has_correlation_one(q):
    p = Distribution(kangaroos(q).probabilities)
    assert (p.correlation("x", "2*x + 1"), p.correlation("x", "1 - 3*x")) == (1, -1)


@pytest.mark.parametrize("exponent", [2, 15, 60, 200])
def test_a_tiny_correlation_keeps_its_digits(exponent):
    rho = kangaroos(R(1, 4) - R(1, 10**exponent)).correlation("right", "blue")
    assert rho == -2 * sqrt(6) / 10**exponent


def test_conditioning_an_implicit_table():
    p = geodesic(kangaroos(R(1, 4)), kangaroos(R(7, 24)))("1/3")
    given = p.given("right")
    assert (given.probability("right"), given.variance("right"), mutual_information(given)) == (1, 0, 0)
    assert float(given[0]) == pytest.approx(float(p[0]) / float(p[0] + p[1]))


@pytest.mark.parametrize("seed", range(6))
def test_against_numpy_and_the_law_of_total_variance(seed):
    chance = np.random.default_rng(seed)
    counts, features = chance.integers(1, 9, (2, 3, 2)), chance.integers(-5, 6, (3, 12))
    p = Distribution.from_counts(counts)
    expected = np.cov(features, fweights=counts.ravel(), ddof=0)
    assert np.array(p.covariance_matrix(*features), dtype=float) == pytest.approx(expected)
    rho = expected[0, 1] / np.sqrt(expected[0, 0] * expected[1, 1])
    assert float(p.correlation(*features[:2])) == pytest.approx(rho)
    assert np.asarray(p.marginal("x3", "x1")) == pytest.approx(counts.sum(1).T / counts.sum())

    f = features[0]
    parts = [(p.probability(f"x2 = {k}"), p.given(f"x2 = {k}")) for k in (1, 2, 3)]
    assert p.mean(f) == sum(weight * part.mean(f) for weight, part in parts)
    assert p.variance(f) == sum(w * (part.variance(f) + (part.mean(f) - p.mean(f)) ** 2) for w, part in parts)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: p.given("right & left"), "impossible"),
        (lambda p: p.given("left & green"), "impossible"),
        (lambda p: p.probability("blue | left & green"), "impossible"),
        (lambda p: p.correlation("right", "left & green"), "variance is 0"),
        (lambda p: p.marginal("hnad"), "Did you mean 'hand'"),
        (lambda p: p.mean("rihgt"), "Did you mean 'right'"),
        (lambda p: p.mean([1, 2, 3]), "4"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call(kangaroos(R(1, 12)))
