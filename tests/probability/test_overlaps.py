"""Rényi's and Chernoff's measures, against textbook forms and against SciPy's sums, integrals and minima."""

import math
import random
from itertools import pairwise

import numpy as np
import pytest
import scipy.optimize
import scipy.stats
import sympy as sp
from sympy import Rational as R
from sympy import log, oo, stats

from kangaroo_sym import (
    Distribution,
    InputError,
    Space,
    UnsupportedError,
    bhattacharyya_angle,
    chernoff_information,
    renyi_divergence,
    renyi_entropy,
)

ALPHA, D = sp.symbols("alpha d")


def test_unit_normals():
    p, q = stats.Normal("X", 0, 1), stats.Normal("Y", D, 1)
    assert renyi_divergence(p, q, ALPHA) == ALPHA * D**2 / 2
    assert chernoff_information(p, q) == D**2 / 8
    assert bhattacharyya_angle(p, q) == sp.acos(sp.exp(-(D**2) / 8))


def test_exponentials():
    p, q, r = stats.Exponential("X", 1), stats.Exponential("Y", 3), log(3) / 2
    assert sp.expand_log(chernoff_information(p, q) - (r - 1 - log(r))) == 0
    assert [renyi_divergence(p, q, order) for order in (0, R(3, 2), oo)] == [0, oo, oo]
    assert renyi_divergence(q, p, oo) == log(3)


def least(overlap):
    found = scipy.optimize.minimize_scalar(overlap, bounds=(0, 1), method="bounded", options={"xatol": 1e-10})
    return -math.log(min(found.fun, overlap(0), overlap(1)))


@pytest.mark.parametrize("seed", range(25))
def test_tables(seed):
    rng = random.Random(seed)
    size = rng.choice([2, 3, 5, 40])
    counts = [[rng.randint(1, 9)] + [rng.randint(0, 7) for _ in range(size - 1)] for _ in range(2)]
    (p, q), (u, v) = map(Distribution.from_counts, counts), (np.array(c) / sum(c) for c in counts)
    both = (u > 0) & (v > 0)
    is_covered = (both == (u > 0)).all()

    def overlap(a):
        return (u[both] ** a * v[both] ** (1 - a)).sum()

    for a in (0, 0.5, 0.37, 2, 3.5):
        expected = math.log(overlap(a)) / (a - 1) if a < 1 or is_covered else math.inf
        assert float(renyi_divergence(p, q, a)) == pytest.approx(expected, abs=1e-12)
        assert float(renyi_entropy(p, a, base=2)) == pytest.approx(math.log2((u[u > 0] ** a).sum()) / (1 - a))
    greatest = math.log((u[both] / v[both]).max()) if is_covered else math.inf
    assert float(renyi_divergence(p, q, oo)) == pytest.approx(greatest, abs=1e-12)
    assert float(renyi_entropy(p, oo)) == pytest.approx(-math.log(u.max()))
    assert float(chernoff_information(p, q)) == pytest.approx(least(overlap), abs=1e-7)


def drawn(rng, kind):
    a, b = rng.randint(2, 5), rng.randint(1, 4)
    return {
        "normal": lambda: (stats.Normal("X", a, b), scipy.stats.norm(a, b)),
        "laplace": lambda: (stats.Laplace("X", a, b), scipy.stats.laplace(a, b)),
        "gamma": lambda: (stats.Gamma("X", a, b), scipy.stats.gamma(a, scale=b)),
        "uniform": lambda: (stats.Uniform("X", b, a + 4), scipy.stats.uniform(b, a + 4 - b)),
        "poisson": lambda: (stats.Poisson("X", R(a, b)), scipy.stats.poisson(a / b)),
        "geometric": lambda: (stats.Geometric("X", R(1, a)), scipy.stats.geom(1 / a)),
    }[kind]()


def check_pair(seed):
    rng = random.Random(seed)
    is_series = seed % 3 == 0
    kinds = ["poisson", "geometric"] if is_series else ["normal", "laplace", "gamma", "uniform"]
    (p, u), (q, v) = drawn(rng, rng.choice(kinds)), drawn(rng, rng.choice(kinds))
    low, high = max(u.support()[0], v.support()[0], -400), min(u.support()[1], v.support()[1], 400)
    ends = [low, *(k for k in (-20, 0, 2, 3, 4, 5, 20) if low < k < high), high]
    x, w = np.polynomial.legendre.leggauss(400)
    x = np.concatenate([(a + b + (b - a) * x) / 2 for a, b in pairwise(ends)])
    w = np.concatenate([(b - a) * w / 2 for a, b in pairwise(ends)])
    if is_series:
        x, w = np.arange(low, high), 1
    first, second = (law.logpmf(x) if is_series else law.logpdf(x) for law in (u, v))

    def overlap(a):
        return (w * np.exp(a * first + (1 - a) * second)).sum()

    assert float(renyi_divergence(p, q, 0.25)) == pytest.approx(math.log(overlap(0.25)) / -0.75, abs=1e-5)
    assert math.cos(bhattacharyya_angle(p, q)) == pytest.approx(overlap(0.5), abs=1e-5)
    assert float(chernoff_information(p, q)) == pytest.approx(least(overlap), abs=1e-5)
    peak = u.logpmf(np.arange(50)).max() if is_series else u.logpdf(np.arange(0, 30, 0.5)).max()
    assert float(renyi_entropy(p, oo)) == pytest.approx(-peak, abs=1e-12)


@pytest.mark.parametrize("seed", [*range(8), 112])
def test_densities_and_series(seed):
    check_pair(seed)


def test_a_peak_that_may_lie_outside_the_support_is_not_guessed():
    space = Space(x=sp.Interval(0, oo))
    p = Distribution("2*exp(-(x - d)^2)/(sqrt(pi)*(1 + erf(d)))", space)
    with pytest.raises(UnsupportedError, match="turning points"):
        renyi_entropy(p, oo)


def test_an_overlap_that_is_the_same_at_every_order():
    assert float(chernoff_information([0.5, 0.5, 0], [0, 0.5, 0.5])) == pytest.approx(math.log(2))


def test_tables_that_share_nothing_or_everything():
    assert chernoff_information([1, 0], [0, 1]) == renyi_divergence([1, 0], [0, 1], 0.5) == oo
    assert chernoff_information([0.3, 0.7], [0.3, 0.7]) == 0
    with pytest.raises(InputError, match="must not be negative"):
        renyi_entropy([0.5, 0.5], -1)
