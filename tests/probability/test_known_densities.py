"""Formulas and `sympy.stats` variables as distributions. The oracle is SciPy's own list of distributions."""

import pytest
import scipy.stats
import sympy as sp
from sympy import Rational as R
from sympy import stats

from kangaroo_sym import Distribution, InputError, Metric, Problem, Space, entropy, kl_divergence

HALF_LINE, LINE = Space(x=sp.Interval(0, sp.oo)), Space(x=sp.S.Reals)
A, X = sp.symbols("a x")


@pytest.mark.parametrize(
    ("variable", "peer"),
    [
        (stats.Normal("X", 0.1, 1.5), scipy.stats.norm(0.1, 1.5)),
        (stats.Gamma("X", 3, 2), scipy.stats.gamma(3, scale=2)),
        (stats.Beta("X", R(1, 2), R(3, 2)), scipy.stats.beta(0.5, 1.5)),
        (stats.StudentT("X", 3), scipy.stats.t(3)),
        (stats.Weibull("X", 2, 3), scipy.stats.weibull_min(3, scale=2)),
        (stats.Pareto("X", 1, 3), scipy.stats.pareto(3)),
        (stats.Triangular("X", 0, 4, 1), scipy.stats.triang(0.25, scale=4)),
        (stats.FDistribution("X", 3, 4), scipy.stats.f(3, 4)),
        (stats.Poisson("X", 2), scipy.stats.poisson(2)),
        (stats.Geometric("X", R(1, 3)), scipy.stats.geom(1 / 3)),
        (stats.Binomial("X", 5, R(1, 3)), scipy.stats.binom(5, 1 / 3)),
    ],
)
def test_a_variable_has_its_entropy_and_mean(variable, peer):
    assert float(entropy(variable)) == pytest.approx(peer.entropy(), rel=1e-7)
    assert float(Distribution(variable).mean("X")) == pytest.approx(peer.mean(), abs=1e-12)


def test_a_formula_serves_on_every_kind_of_space():
    assert Distribution("binomial(3, k)/8", Space(k=range(4))).probabilities == (
        R(1, 8),
        R(3, 8),
        R(3, 8),
        R(1, 8),
    )
    assert Distribution("2^(-k)", Space(k=sp.S.Naturals)).mean("k") == 2
    assert Distribution(A * sp.exp(-A * X), HALF_LINE).subs(a=4).variance("x") == R(1, 16)
    arcsine = Distribution("sqrt((1 - x)/x)/beta(1/2, 3/2)", Space(x=sp.Interval(0, 1)))
    assert float(arcsine.mean("x")) == pytest.approx(0.25)


@pytest.mark.parametrize(
    ("formula", "mass"),
    [("exp(-2*x)", "1/2"), ("a*exp(-x)", "a"), ("1/(1 + x)", "oo"), ("exp(-x^2)", r"sqrt\(pi\)/2")],
)
def test_any_other_mass_is_named(formula, mass):
    with pytest.raises(InputError, match=f"mass of this formula is {mass}, not 1"):
        Distribution(formula, HALF_LINE)


def test_variables_with_other_supports_are_compared():
    two, three = stats.Binomial("X", 2, R(1, 2)), stats.Binomial("Y", 3, R(1, 2))
    cells = [0.25, 0.5, 0.25, 0]
    assert float(kl_divergence(two, three)) == pytest.approx(scipy.stats.entropy(cells, [1, 3, 3, 1]))
    assert kl_divergence(three, two) == sp.oo
    assert kl_divergence(two, stats.Poisson("Y", 1)) == 1 - 5 * sp.log(2) / 4
    assert kl_divergence(stats.Normal("X", 0, 1), stats.Exponential("Y", 1)) == sp.oo


def test_a_variable_is_a_prior_on_a_larger_or_a_smaller_space():
    assert Problem(LINE, "E(x) = 2", prior=stats.Exponential("X", 1)).solve().variance("x") == 4
    cut = Problem(Space(k=[-1, 0, 1, 2]), prior=stats.Poisson("X", 2)).solve()
    assert cut.probabilities == (0, R(1, 5), R(2, 5), R(2, 5))


def test_a_variable_has_a_fisher_metric():
    m, s = sp.Symbol("m"), sp.Symbol("s", positive=True)
    assert Metric.fisher(stats.Normal("X", m, s), [m, s]).metric() == sp.diag(1, 2) / s**2


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: entropy(2 * stats.Normal("X", 0, 1)), "no single sympy.stats variable"),
        (lambda: entropy("exp(-x)"), "needs its space"),
        (lambda: Distribution("3*x - 1/2", Space(x=sp.Interval(0, 1))), "must be positive"),
        (lambda: Distribution(stats.Normal("Y", X, 1), LINE), "both a trait and a parameter"),
        (lambda: kl_divergence(stats.Die("X"), stats.Exponential("Y", 1)), "continuous"),
        (lambda: Problem(HALF_LINE, prior=stats.Poisson("X", 1)).solve(), "continuous"),
        (lambda: Problem(Space(k=[0.5, 1]), prior=stats.Poisson("X", 1)).solve(), "whole numbers"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
