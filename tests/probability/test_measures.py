"""Information measures: known values, the laws that they obey, and digits at every separation."""

import math
import pickle
import random

import mpmath
import numpy as np
import pytest
import sympy as sp
from sympy import Rational as R
from sympy import log, oo, sqrt

from kangaroo_sym import (
    Distribution,
    InputError,
    Space,
    cross_entropy,
    enclose,
    entropy,
    fisher_distance,
    information_content,
    jensen_shannon,
    kl_divergence,
    mutual_information,
)

HALF = R(1, 2)
COIN = [HALF, HALF]
ROOS = Space(hand=["right", "left"], eyes=["blue", "green"])
X = sp.Symbol("x")
CUBIC = sp.CRootOf(576 * X**3 - 504 * X**2 + 98 * X - 3, 1)

wide = mpmath.MPContext()
wide.dps = 1200


def kangaroos(q):
    return Distribution([q, R(3, 4) - q, R(1, 3) - q, q - R(1, 12)], ROOS)


def draw(chance, shape, least=0):
    counts = np.array([chance.randint(least, 9) for _ in range(math.prod(shape))])
    counts[chance.randrange(counts.size)] += 1
    return Distribution.from_counts(counts.reshape(shape))


def test_information_content():
    assert information_content("1/8", base=2) == 3
    assert information_content(1) == 0
    assert information_content(0) == oo
    assert information_content(sp.exp(-2)) == 2
    both = information_content(R(1, 6) * R(2, 35), base=2)
    assert both == information_content(R(1, 6), base=2) + information_content(R(2, 35), base=2)


@pytest.mark.parametrize(
    ("cells", "base", "expected"),
    [(4, 2, 2), (4, 4, 1), (2, 4, HALF), (6, 6, 1), (6, 36, HALF), (10, 10, 1), (3, 2, log(3, 2))],
)
def test_entropy_of_a_uniform_distribution(cells, base, expected):
    assert entropy([1 / cells] * cells, base=base) == expected


@pytest.mark.parametrize("base", [None, sp.E, math.e])
def test_nats(base):
    assert entropy(COIN, base=base) == log(2)


@pytest.mark.parametrize("base", [None, 2, 10, sp.Symbol("b")])
def test_grouping_rule_cancels_by_itself(base):
    whole = entropy([HALF, R(1, 3), R(1, 6)], base=base)
    assert whole - entropy(COIN, base=base) - entropy([R(2, 3), R(1, 3)], base=base) / 2 == 0


def test_zero_cells():
    assert entropy([0, 0, 1, 0]) == 0
    assert kl_divergence([1, 0], COIN) == log(2)
    assert kl_divergence(COIN, [1, 0]) == cross_entropy(COIN, [1, 0], base=2) == oo
    assert jensen_shannon([HALF, HALF, 0], [0, HALF, HALF]) == log(2) / 2
    assert jensen_shannon([1, 0], [0, 1], base=2) == 1
    assert mutual_information([[HALF, 0], [0, HALF]], base=2) == 1


@pytest.mark.parametrize("zero", [(1 + sqrt(2)) ** 2 - 3 - 2 * sqrt(2), log(6) - log(2) - log(3)])
def test_a_zero_in_disguise_is_zero(zero):
    assert entropy([zero, 1]) == 0
    assert kl_divergence([zero, 1], [0, 1]) == 0


def test_one_distribution_written_two_ways():
    p, q = [1 / (1 + sqrt(2)), 2 - sqrt(2)], [sqrt(2) - 1, 2 - sqrt(2)]
    assert kl_divergence(p, q) == jensen_shannon(p, q) == fisher_distance(p, q) == 0


def test_independent_tables_have_no_mutual_information():
    a, b = sp.symbols("a b")
    assert mutual_information(kangaroos(R(1, 4))) == 0
    assert mutual_information([[a * b, a * (1 - b)], [(1 - a) * b, (1 - a) * (1 - b)]]) == 0
    rows, columns = np.random.default_rng(0).integers(1, 1000, (2, 60))
    assert mutual_information(Distribution.from_counts(np.outer(rows, columns))) == 0


def test_exclusive_or_is_independent_only_in_pairs():
    p = Distribution.from_counts([[[1, 0], [0, 1]], [[0, 1], [1, 0]]])
    assert mutual_information(p, "x1", "x2") == 0
    assert mutual_information(p, "x1", "x2", given="x3", base=2) == 1
    assert mutual_information(p, ["x1", "x2"], "x3", base=2) == 1
    assert entropy(p, "x3", given=["x1", "x2"]) == 0


@pytest.mark.parametrize("q", [R(7, 24), CUBIC, sqrt(2) / 6, sp.Symbol("Q_1")])
def test_kl_is_cross_entropy_less_entropy(q):
    p, best = kangaroos(q), kangaroos(R(1, 4))
    gap = kl_divergence(p, best) - cross_entropy(p, best) + entropy(p)
    assert sp.expand(sp.expand_log(gap.subs("Q_1", R(2, 7)), factor=True)) == 0


@pytest.mark.parametrize("seed", range(15))
def test_inequalities(seed):
    chance = random.Random(seed)
    size = chance.randint(2, 6)
    p, q, r = (draw(chance, (size,)) for _ in range(3))
    kl, variation = kl_divergence(p, q), sum(abs(a - b) for a, b in zip(p, q)) / 2
    assert kl > 0 if p != q else kl == 0  # Gibbs
    assert kl >= 2 * variation**2  # Pinsker
    assert 0 <= entropy(p) <= entropy([R(1, size)] * size)
    assert jensen_shannon(p, q) == jensen_shannon(q, p)
    assert 0 <= jensen_shannon(p, q, base=2) <= variation  # Lin
    for distance in (fisher_distance, lambda a, b: sqrt(jensen_shannon(a, b))):
        assert float(distance(p, r)) <= float(distance(p, q)) + float(distance(q, r)) + 1e-14


@pytest.mark.parametrize("seed", range(8))
def test_chain_rules(seed):
    chance = random.Random(seed)
    p, q = draw(chance, (2, 3, 2), least=1), draw(chance, (2, 3, 2), least=1)
    parts = [(p.probability(e), p.given(e), q.given(e)) for e in ("x1 = 1", "x1 = 2")]
    assert entropy(p) == entropy(p, "x1") + sum(weight * entropy(a) for weight, a, _ in parts)
    first = kl_divergence(p.marginal("x1"), q.marginal("x1"))
    assert kl_divergence(p, q) == first + sum(weight * kl_divergence(a, b) for weight, a, b in parts)
    whole = mutual_information(p, "x1", ["x2", "x3"])
    assert whole == mutual_information(p, "x1", "x2") + mutual_information(p, "x1", "x3", given="x2")
    product = np.outer(p.marginal("x1").probabilities, p.marginal("x2", "x3").probabilities)
    assert whole == kl_divergence(p, product.ravel())


def wide_kl(p, q):
    return wide.fsum(a * wide.log(a / b) for a, b in zip(p, q))


def assert_right(value, expected):
    assert abs(wide.mpf(str(value.evalf(30))) / expected - 1) < 1e-28
    assert float(value) == pytest.approx(float(expected), rel=1e-15, abs=1e-320)
    assert (value.is_positive, value.is_negative) == (expected > 0, expected < 0)
    assert bool(value > 0) == (expected > 0)


@pytest.mark.parametrize("exponent", range(1, 201))
def test_digits_and_sign_of_kl_at_every_separation(exponent):
    e, near = R(1, 10**exponent), wide.mpf(10) ** -exponent
    assert_right(kl_divergence([HALF + e, HALF - e], COIN), wide_kl([0.5 + near, 0.5 - near], [0.5, 0.5]))


@pytest.mark.parametrize("exponent", [2, 5, 8, 13, 17, 20, 30, 40, 60, 80, 130, 200])
def test_digits_and_signs_of_close_tables(exponent):
    e, near = R(1, 10**exponent), wide.mpf(10) ** -exponent
    p, q = kangaroos(R(1, 4)), kangaroos(R(1, 4) + e)
    a, b = ([wide.mpf(cell.p) / cell.q for cell in one] for one in (p, q))
    middle = [(x + y) / 2 for x, y in zip(a, b)]
    forth, back = wide_kl(a, b), wide_kl(b, a)
    assert_right(kl_divergence(p, q, base=2), forth / wide.log(2))
    assert_right(jensen_shannon(p, q), (wide_kl(a, middle) + wide_kl(b, middle)) / 2)
    assert_right(mutual_information(q), back)
    assert_right(information_content(1 - e), -wide.log(1 - near))
    assert_right(fisher_distance(p, q), 2 * wide.acos(wide.fsum(wide.sqrt(x * y) for x, y in zip(a, b))))
    assert_right(entropy(p) - entropy(q), back)
    assert_right(cross_entropy(p, q) - entropy(p), forth)
    assert_right(kl_divergence(p, q) - kl_divergence(q, p), forth - back)
    low, high = enclose(kl_divergence(p, q), 40)
    assert wide.mpf(low.p) / low.q <= forth <= wide.mpf(high.p) / high.q
    assert high - low < low / 10**40


def test_root_of_jensen_shannon_for_close_decimals():
    value = sqrt(jensen_shannon(["0.3", "0.7"], ["0.300000000001", "0.699999999999"]))
    assert float(value) == pytest.approx(7.71516749810092e-13, rel=1e-14, abs=0)


def test_a_tiny_value_formats_and_pickles():
    tiny = kl_divergence([HALF + R(1, 10**60), HALF - R(1, 10**60)], COIN)
    assert f"{tiny:.3e}" == "2.000e-120"
    assert pickle.loads(pickle.dumps(tiny)) == tiny


@pytest.mark.parametrize("side", [12, 50])
def test_tables_of_floats_agree_with_numpy(side):
    p = np.random.default_rng(side).random((side, side))
    p /= p.sum()
    middle = (p + p.T) / 2
    assert float(entropy(p)) == pytest.approx(-(p * np.log(p)).sum())
    assert float(jensen_shannon(p, p.T)) == pytest.approx((p * np.log(p / middle)).sum())
    assert float(mutual_information(p)) == pytest.approx((p * np.log(p / np.outer(p.sum(1), p.sum(0)))).sum())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: kl_divergence(COIN, [0.1, 0.3]), "sum to 2/5"),
        (lambda: kl_divergence(COIN, [1.5, -0.5]), "cell 2 is negative"),
        (lambda: kl_divergence(COIN, [1, 0, 0]), "different spaces"),
        (lambda: cross_entropy(kangaroos(R(1, 4)), Distribution([0.25] * 4, Space(k=range(4)))), "spaces"),
        (lambda: entropy([math.nan, 1]), "not a finite number"),
        (lambda: entropy([]), "at least one cell"),
        (lambda: entropy(COIN, base=1), "base"),
        (lambda: kl_divergence(COIN, COIN, base=0), "base"),
        (lambda: entropy(kangaroos(R(1, 4)), "hnad"), "Did you mean 'hand'"),
        (lambda: mutual_information(COIN), "two traits"),
        (lambda: information_content(2), "not a probability"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
