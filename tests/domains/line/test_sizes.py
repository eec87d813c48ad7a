"""Symbolic sizes and values. A size given afterwards must agree with sums that are written out."""

import json
import pickle
import random

import numpy as np
import pytest
import sympy as sp
from sympy import Rational as R
from sympy import stats

from kangaroo_sym import (
    Distribution,
    Family,
    InfeasibleError,
    InputError,
    Problem,
    Space,
    UnsupportedError,
    entropy,
    kl_divergence,
    to_json,
    to_wolfram,
)

N, J, P, Q, EPS, U, K, LAMBDA = sp.symbols("n J p q eps U k lambda_1")


def problem(text):
    return Problem.parse(text.replace(";", "\n"))


def test_brillouin():
    spin = Family(problem("m: -J..J").space, "m")
    assert spin.partition_function == sp.sinh(J * LAMBDA + LAMBDA / 2) / sp.sinh(LAMBDA / 2)
    half = sp.S.Half
    assert spin.means() == ((J + half) * sp.coth((J + half) * LAMBDA) - sp.coth(LAMBDA / 2) / 2,)
    assert spin.metric([0])[0] == J * (J + 1) / 3
    assert spin.domain.subs(J, R(3, 2)) and not spin.domain.subs(J, R(1, 3))
    assert spin.distribution([sp.log(4)]).subs(J=half).probabilities == (R(1, 5), R(4, 5))


def test_the_binomial():
    counts = Space(k=sp.Range(0, N + 1))
    assert Family(counts, "k", prior="binomial(n, k)").partition_function == (1 + sp.exp(LAMBDA)) ** N
    p = Problem(counts, "E(k) = n*p", prior="binomial(n, k)").solve()
    assert p.density == sp.binomial(N, K) * P**K * (1 - P) ** (N - K)
    assert p.subs(n=2, p=0).probabilities == (1, 0, 0)
    divergence = kl_divergence(p, Distribution("binomial(n, k)*q^k*(1 - q)^(n - k)", counts))
    assert float(divergence.subs({N: 5, P: 0.25, Q: 0.5})) == pytest.approx(
        5 * (np.log(0.5) + 3 * np.log(1.5)) / 4
    )
    assert Distribution(stats.Binomial("X", N, P)).variance("X") == N * P * (1 - P)


def test_no_statement_and_one_that_says_nothing_new():
    assert entropy(problem("k: 1..n").solve()) == sp.log(N)
    assert problem("k: 0..n; E(k) = n/2").solve().density == 1 / (N + 1)


def test_the_rotor():
    endless, cut = (problem(f"n: 0..{end}").space for end in ("oo", "top"))
    for space in (endless, cut):
        z = Family(space, "n*(n + 1)", prior="2*n + 1").partition_function.subs({"top": 59, LAMBDA: R(-1, 2)})
        assert abs(z - R("2.37033690475140317257069825758")).evalf(40) < 1e-28


WEIGHTS = {
    "1": lambda k, n: 1,
    "2^k": lambda k, n: 2**k,
    "binomial(n, k)": lambda k, n: sp.binomial(n, k),
    "k + 2": lambda k, n: k + 2,
}
FEATURES = {
    "k^2": lambda k, n: k**2,
    "k*(n - k)": lambda k, n: k * (n - k),
    "3^k": lambda k, n: 3**k,
    "(-1)^k": lambda k, n: (-1) ** k,
    "1/(k + 1)": lambda k, n: R(1, k + 1),
    "abs(k - 2)": lambda k, n: abs(k - 2),
    "k = 0": lambda k, n: k == 0,
    "k = 2": lambda k, n: k == 2,
    "k < n": lambda k, n: k < n,
    "2*k > n": lambda k, n: 2 * k > n,
    "1 <= k <= 3": lambda k, n: 1 <= k <= 3,
    "k*(k >= n - 1)": lambda k, n: k * (k >= n - 1),
}


@pytest.mark.parametrize("feature", FEATURES)
def test_a_mean_at_each_small_size(feature):
    for weight in random.Random(feature).sample(sorted(WEIGHTS), 2):
        mean = (
            Problem(Space(k=sp.Range(0, N + 1)), prior=None if weight == "1" else weight)
            .solve()
            .mean(feature)
        )
        for n in (0, 1, 2, 3, 6):
            weights = [sp.S(WEIGHTS[weight](k, n)) for k in range(n + 1)]
            right = sum(w * (FEATURES[feature](k, n) + 0) for k, w in enumerate(weights)) / sum(weights)
            assert mean.subs(N, n) == right, (weight, n)


def test_conditions_on_a_sum_that_is_left_standing():
    p = problem("k: 0..n").solve()
    assert [p.probability("k < n | k > 0").subs(N, n) for n in (1, 3)] == [0, R(2, 3)]
    assert p.mean("k | k <= 2").subs(N, 1) == R(1, 2) and p.given("k > 0").subs(n=1).probabilities == (0, 1)
    assert problem("k: 0..n; P(k = 0) = p; P(k = n) = q").solve().probability("k = 1").subs(
        {N: 3, P: R(1, 2), Q: R(1, 4)}
    ) == R(1, 8)


@pytest.mark.parametrize("text", ["k: 0..n; j: 0..k", "x: [0, 1]; y: [0, x]"])
def test_a_range_that_reads_a_trait_is_refused(text):
    with pytest.raises(UnsupportedError, match="depend on the trait"):
        problem(text)


def test_labels_beside_numbers():
    p = problem("a: 0, eps; b: 0, 1").solve()
    assert p.subs(eps=1).probability("a = b") == R(1, 2) and p.subs(eps=2).probability("a = b") == R(1, 4)


def test_steps_from_a_half():
    assert problem("m: -n/2..n/2").solve().variance("m") == N * (N + 2) / 12
    p = problem("m: -J..J").solve()
    for size, share in ((R(1, 2), R(1, 2)), (1, R(1, 3)), (R(5, 2), R(1, 2))):
        assert p.probability("m > 0").subs(J, size) == share
    assert p.mean("2^m/(m + 3)").subs(J, R(1, 2)) == sp.sqrt(2) * (R(1, 5) + R(2, 7)) / 2


def test_a_multiplier_waits_for_the_size():
    waiting = pickle.loads(pickle.dumps(problem("k: 0..n; E(k) = U")))
    assert waiting.multipliers()[0].subs({N: 2, U: R(10, 7)}) == sp.log(2)
    assert waiting.solve().subs(n=2, U=R(10, 7)).probabilities == (R(1, 7), R(2, 7), R(4, 7))
    assert waiting.solve().mean("k^2").subs({N: 2, U: R(10, 7)}) == R(18, 7)
    for values in ({"n": R(1, 2)}, {"n": -1}, {"n": 1, "U": 2}):
        with pytest.raises(InfeasibleError):
            waiting.solve().subs(values)


def test_a_size_in_exports():
    p = problem("m: -J..J").solve()
    assert "Range[-J, J, 1]" in to_wolfram(p) and sp.sympify(
        json.loads(to_json(p))["traits"]["m"]["exact"]
    ) == sp.Range(-J, J + 1)
    with pytest.raises(UnsupportedError, match="symbolic number of values"):
        p.to_csv()


@pytest.mark.parametrize("space", [problem("level: 0, eps, 2*eps").space, Space(level=[0, EPS, 2 * EPS])])
def test_symbolic_values(space):
    levels = Problem(space, "E(level) = 10*eps/7", "eps > 0")
    p = levels.solve()
    assert levels.bounds("P(level = 0)") == sp.Interval(0, R(2, 7))
    assert [p.probability(event) for event in ("level = 2*eps", "level > 0", "level <= eps")] == [
        R(4, 7),
        R(6, 7),
        R(3, 7),
    ]
    assert p.subs(eps=7).mean("level") == 10 and p.mean("level/eps") == R(10, 7)
    assert Problem(space).solve().subs(eps=0).mean("level") == 0
    with pytest.raises(UnsupportedError, match="sign of"):
        Problem(space, "P(level > 0) = 1/2")


def test_labels_keep_their_meaning():
    p = problem('level: 0, eps, 2*eps; E(eps) = 1/2; P("2*eps") = 1/8').solve()
    assert p.space.traits[0].values == ("0", "eps", "2*eps") and p.probabilities == (
        R(3, 8),
        R(1, 2),
        R(1, 8),
    )


@pytest.mark.parametrize("labels", ["red, green", "0-17, 18-64, more", "left-handed, 2", "1, 2, 3+"])
def test_other_labels_are_no_numbers(labels):
    with pytest.raises(InputError, match="is a trait"):
        problem(f"kind: {labels}; E(kind) = 1")
