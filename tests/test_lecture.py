"""The results of "Introduction to Information Theory" (MCB111, 2023, week 1), in the lecture's order."""

import random

import pytest
import sympy as sp
from sympy import Interval, Rational, S, exp, log, oo, pi, sqrt

from kangaroo_sym import (
    Distribution,
    Family,
    NoMaximumError,
    Problem,
    Space,
    entropy,
    information_content,
    kl_divergence,
    mutual_information,
)

x, a, b, mu, sigma, rho, lambda_1 = sp.symbols("x a b mu sigma rho lambda_1")
FIRST_RACE, SECOND_RACE = Rational(4500, 4_700_000), Rational(6500, 4_700_000)


def same(first, second):
    """Whether two formulas agree for positive parameters."""
    difference = first - second
    positive = {symbol: sp.Dummy(positive=True) for symbol in difference.free_symbols}
    return sp.simplify(difference.xreplace(positive)) == 0


def tables(count, size):
    rng = random.Random(size)
    return [Distribution.from_counts([rng.randint(1, 30) for _ in range(size)]) for _ in range(count)]


def lines(problem):
    return [line for step in problem.steps().steps for line in step.lines]


@pytest.mark.parametrize(
    ("probability", "bits"),
    [
        ("0.1", "3.32"),
        ("0.9", "0.15"),
        (1, "0.0"),
        ("364/365", "0.004"),
        ("1/365", "8.5"),
        (FIRST_RACE, "10.0"),
        (Rational(925_000, 7_400_000_000), "13.0"),
        (Rational(25_000, 7_400_000_000), "18.2"),
    ],
)
def test_information_content_in_bits(probability, bits):
    places = len(bits.partition(".")[2])
    assert f"{float(information_content(probability, base=2)):.{places}f}" == bits


def test_both_half_marathons_are_13_5_nats_and_not_bits():
    both = FIRST_RACE * SECOND_RACE
    assert round(float(information_content(both)), 1) == 13.5
    assert round(float(information_content(both, base=2)), 3) == 19.527


def test_rarer_events_carry_more_information():
    contents = [information_content(Rational(1, n)) for n in range(1, 9)]
    assert contents == sorted(set(contents))


def test_information_adds_over_independent_events():
    apart = information_content(FIRST_RACE) + information_content(SECOND_RACE)
    assert information_content(FIRST_RACE * SECOND_RACE) == apart


@pytest.mark.parametrize("base", [2, 10, 7])
def test_change_of_base(base):
    assert same(information_content("1/365"), information_content("1/365", base=base) * log(base))


def test_entropy_is_the_mean_information_content():
    for p in tables(5, 4):
        assert sp.expand(sum(q * information_content(q) for q in p) - entropy(p)) == 0


def test_entropy_is_zero_only_for_a_certain_outcome():
    assert entropy([0, 1, 0]) == 0
    assert entropy(["1/2", 0, "1/2"]) == log(2)
    assert all(entropy(p) > 0 for p in tables(10, 3))


def test_shannons_grouping_rule():
    assert entropy(["1/2", "1/3", "1/6"]) == entropy(["1/2", "1/2"]) + entropy(["2/3", "1/3"]) / 2


def test_relative_entropy():
    p, q = tables(2, 5)
    assert same(kl_divergence(p, q), sum(u * log(u / v) for u, v in zip(p, q)))
    assert kl_divergence(p, q) > 0
    assert kl_divergence(p, p) == 0
    assert kl_divergence(p, q) != kl_divergence(q, p)


def test_mutual_information_is_the_divergence_from_independence():
    joint = Distribution([[0.1, 0.2], [0.3, 0.4]])
    product = [[u * v for v in joint.marginal(1)] for u in joint.marginal(0)]
    assert mutual_information(joint) == kl_divergence(joint, product)
    assert mutual_information(product) == 0


def test_mutual_information_of_a_joint_density():
    plane, unit = Space(x=S.Reals, y=S.Reals), ["E(x^2) = 1", "E(y^2) = 1"]
    joint, product = Problem(plane, *unit, "E(x*y) = rho").solve(), Problem(plane, *unit).solve()
    assert mutual_information(joint) == kl_divergence(joint, product) == -log(1 - rho**2) / 2


def test_sharing_the_cake():
    def fairness(*pieces):
        return entropy(Distribution.from_counts(pieces), base=2)

    assert fairness(2, 2, 2) == log(3) / log(2)
    assert round(float(fairness(2, 2, 2)), 5) == 1.58496  # printed as 1.59
    assert 0 == fairness(8, 0, 0) < fairness(4, 2, 2) < fairness(3, 3, 2) < fairness(2, 2, 2)


@pytest.mark.parametrize("statements", [["E(x) = 4.5"], ["E(x) = 4", "E(x^2) = 18"]])
def test_the_maximum_is_an_exponential_of_the_features(statements):
    problem = Problem(Space(x=range(1, 7)), *statements)
    multipliers = [value.evalf(40) for value in problem.multipliers()]  # the lecture's have the other sign
    weights = [exp(sum(m * k ** (n + 1) for n, m in enumerate(multipliers))) for k in range(1, 7)]
    for found, weight in zip(problem.solve().evalf(40), weights):
        assert found > 0
        assert abs(found - weight / sum(weights)) < 1e-35


def test_knowing_nothing_gives_the_uniform_distribution():
    assert Problem(Space(x=range(5))).solve().probabilities == (Rational(1, 5),) * 5
    p = Problem(Space(x=Interval(a, b))).solve()
    assert p.density == 1 / (b - a)
    assert sp.integrate(p.density, (x, a, b)).cancel() == 1


def test_knowing_the_mean_gives_the_exponential_density():
    problem = Problem(Space(x=Interval(0, oo)), "E(x) = mu")
    assert problem.solve().density == exp(-x / mu) / mu
    assert problem.multipliers() == (-1 / mu,)
    assert {sp.Eq(sp.Symbol("Z"), -1 / lambda_1), sp.Eq(-1 / lambda_1, mu)} <= set(lines(problem))


def test_a_mean_alone_needs_a_half_line():
    with pytest.raises(NoMaximumError):
        Problem(Space(x=S.Reals), "E(x) = mu").solve()


def test_knowing_the_variance_gives_the_normal_density():
    problem = Problem(Space(x=S.Reals), "E((x - mu)^2) = sigma^2")
    assert same(problem.solve().density, exp(-((x - mu) ** 2) / (2 * sigma**2)) / sqrt(2 * pi * sigma**2))
    assert problem.multipliers() == (-1 / (2 * sigma**2),)
    assert sp.Eq(-1 / (2 * lambda_1), sigma**2) in lines(problem)


@pytest.mark.parametrize(
    ("support", "feature", "total", "moment"),
    [
        (Interval(0, oo), "x", 1 / a, 1 / a**2),
        (S.Reals, "(x - mu)^2", sqrt(pi / a), sqrt(pi / a) / (2 * a)),
    ],
)
def test_the_four_integrals(support, feature, total, moment):
    family = Family(Space(x=support), feature)
    z = family.partition_function
    assert same(z.subs(lambda_1, -a), total)
    assert same((family.means()[0] * z).subs(lambda_1, -a), moment)
