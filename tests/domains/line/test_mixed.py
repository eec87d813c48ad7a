"""Finite traits beside endless ones."""

import pickle
import random

import mpmath
import pytest
from sympy import Interval, Rational, S, Symbol, exp, log, oo, pi, sqrt, symbols

from kangaroo_sym import (
    Distribution,
    Family,
    InfeasibleError,
    InputError,
    Metric,
    NoMaximumError,
    Problem,
    Space,
    UnsupportedError,
    entropy,
    kl_divergence,
    mutual_information,
    plot,
)

HALF, UNIT = Interval(0, oo), Interval(0, 1)
COLOURS = Space(colour=["red", "blue"], big=[True, False], x=HALF)
c, x = symbols("c x")


def test_two_normals_share_the_variance_that_is_left():
    stated = "P(c = 1) = 1/3", "E(x | c = 1) = 2", "E(x | c = 0) = 0", "E(x^2) = 3"
    p, variance = Problem(Space(c=[0, 1], x=S.Reals), *stated).solve(), Rational(5, 3)
    for value, share, mean in [(0, Rational(2, 3), 0), (1, Rational(1, 3), 2)]:
        bell = share * exp(-((x - mean) ** 2) / (2 * variance)) / sqrt(2 * pi * variance)
        assert (p.density.subs(c, value) - bell).expand() == 0
        assert p.given(f"c = {value}").variance("x") == variance
    assert p.marginal("c") == Distribution(["2/3", "1/3"], Space(c=[0, 1]))

    def bell(t, mean):
        return mpmath.npdf(t, mean, mpmath.sqrt(mpmath.mpf(5) / 3))

    def mixture(t):
        return (2 * bell(t, 0) + bell(t, 2)) / 3

    whole = -mpmath.quad(lambda t: mixture(t) * mpmath.log(mixture(t)), [-14, -3, 1, 5, 16])
    within = mpmath.log(2 * mpmath.pi * mpmath.e * 5 / 3) / 2
    assert float(mutual_information(p)) == pytest.approx(float(whole - within), rel=1e-10)


def test_classes_with_their_own_variances_are_weighed_by_their_spreads():
    stated = "Var(x | a) = 1", "E(x | a) = 0", "2*E(x | b) = 6", "Var(x | b) = 4"
    p = Problem(Space(c=["a", "b"], x=S.Reals), *stated).solve()
    assert (p.probability("a"), p.given("b").mean("x^2")) == (Rational(1, 3), 13)
    with pytest.raises(UnsupportedError, match=r"unless E\(x \| b\) is fixed"):
        Problem(p.space, "E(x | a) = 0", "Var(x | b) = 4")


def test_a_mean_that_may_diverge_is_not_written_as_a_finite_formula():
    mean = Problem(Space(c=["u", "v"], x=HALF), "E(x | u) = a", "E(x | v) = b").solve().mean("exp(x)")
    assert "Integral" in str(mean)
    assert mean.subs({"a": 2, "b": 3}) == oo


def test_labels_and_truth_values():
    p = Problem(COLOURS, "E(x | red) = 1", "E(x | colour = blue) = 2", "P(big) = 1/4").solve()
    # The mass of exp(1 - x / m) is proportional to m.
    assert p.marginal("colour", "big").probabilities == tuple(Rational(k, 12) for k in (1, 3, 2, 6))
    assert p.density.subs({Symbol("colour"): Symbol("blue"), Symbol("big"): True}) == exp(-x / 2) / 12
    assert pickle.loads(pickle.dumps(p.density)) == p.density
    assert p.marginal("x").density.equals((exp(-x) + exp(-x / 2)) / 3)
    assert p.probability("red | x > 2").equals(1 / (1 + 2 * exp(1)))
    assert entropy(p, "x", given="colour") == 1 + 2 * log(2) / 3
    assert kl_divergence(p.given("red"), p) == log(3)
    assert kl_divergence(p, p.given("red")) == oo
    assert kl_divergence(p, Distribution(p.density, COLOURS)) == 0


def test_targets_may_be_symbols():
    a, m = symbols("a m")
    stated = "P(c = 1) = a", "E(k | c = 1) = m", "E(k | c = 0) = 5"
    p = Problem(Space(c=[0, 1], k=S.Naturals0), *stated, prior="1/k!").solve()
    assert p.probability("k = 0").equals(a * exp(-m) + (1 - a) * exp(-5))
    assert p.subs(a="1/2", m=1).mean("k") == 3


def test_classes_of_normals_pool_their_covariance():
    stated = [
        "P(c = 1) = 1/2",
        "E(x | c = 1) = 2",
        "E(y | c = 1) = 2",
        "E(x | c = 0) = 0",
        "E(y | c = 0) = 0",
    ]
    space = Space(c=[0, 1], x=S.Reals, y=S.Reals)
    p = Problem(space, *stated, "E(x^2) = 3", "E(y^2) = 4", "E(x*y) = 5/2").solve()
    for event in ("c = 0", "c = 1"):
        assert list(p.given(event).covariance_matrix("x", "y")) == [1, S.Half, S.Half, 2]


def test_a_family_and_its_metric():
    family = Family(Space(c=["a", "b"], x=HALF), "a", "x")
    s, t = family.parameters
    assert family.partition_function.equals(-(1 + exp(s)) / t)
    assert family.metric(at=[0, -2]).tolist() == [[Rational(1, 4), 0], [0, Rational(1, 4)]]
    assert Metric.fisher("exp(-(x - m*c)^2/2)", ["m"], Space(c=[0, 1], x=S.Reals)).matrix[0, 0] == S.Half


def test_cells_are_forced_to_zero_and_conflicts_are_found():
    p = Problem(COLOURS, "P(red) = 1/2", "P(big) = 1/3", "P(red & big) = 1/3", "E(x) = 1").solve()
    assert p.probability("blue & big") == 0
    with pytest.raises(InfeasibleError):
        Problem(COLOURS, "P(red) = 1/2", "E(x | red) = 3", "E(x) = 1").solve()
    with pytest.raises(NoMaximumError) as error:
        Problem(COLOURS, "E(x | red) = 1").solve()
    assert error.value.supremum == oo


def test_refusals():
    with pytest.raises(InputError, match="not an event or a number"):
        Problem(COLOURS, "E(colour*x) = 1")
    with pytest.raises(InputError, match="no value"):
        Problem(COLOURS, "P(colour = green) = 1/2")
    with pytest.raises(UnsupportedError, match="hold parameters"):
        Problem(Space(c=[0, Symbol("eps")], x=UNIT), "E(c*x) = 1").solve()


def test_a_figure_has_a_curve_for_each_cell():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    p = Problem(Space(c=["a", "b"], x=UNIT), "P(a) = 1/4").solve()
    lines = plot.density(p, ax=figure.subplots()).lines
    assert {line.get_label(): line.get_ydata()[0] for line in lines} == {"c = a": 0.25, "c = b": 0.75}


@pytest.mark.parametrize("seed", range(3))
def test_multipliers_are_recovered_from_their_means(seed):
    """The means of a member of the family have that member for their maximum."""
    chance = random.Random(seed)
    values = sorted(chance.sample(range(-3, 5), 3))
    features = {
        "c": lambda c, x: c,
        "c*x": lambda c, x: c * x,
        "x^2": lambda c, x: x * x,
        f"(c = {values[1]})*x": lambda c, x: (c == values[1]) * x,
        f"c > {values[0]} & x > 1/2": lambda c, x: int(c > values[0] and x > 0.5),
    }
    chosen = {text: chance.uniform(-1, 1) for text in chance.sample(sorted(features), 3)}

    def total(f):
        def weight(c, x):
            return f(c, x) * mpmath.exp(sum(y * features[text](c, x) for text, y in chosen.items()))

        return sum(mpmath.quad(lambda x, c=c: weight(c, x), [0, 0.5, 1]) for c in values)

    stated = [f"E({text}) = {float(total(features[text]) / total(lambda c, x: 1)):.13f}" for text in chosen]
    found = Problem(Space(c=values, x=UNIT), *stated).multipliers()
    assert list(map(float, found)) == pytest.approx(list(chosen.values()), abs=1e-8)
