"""Endless traits that are coupled, by features or by linear events."""

import math
import random

import mpmath
import numpy as np
import pytest
from sympy import Interval, Rational, S, Symbol, exp, gamma, log, oo, pi, symbols

from kangaroo_sym import (
    Distribution,
    Family,
    InfeasibleError,
    InputError,
    NoMaximumError,
    Problem,
    Space,
    UnsupportedError,
    entropy,
    renyi_entropy,
)

HALF, UNIT = Interval(0, oo), Interval(0, 1)
SQUARE, QUADRANT = Space(x=UNIT, y=UNIT), Space(x=HALF, y=HALF)
x, y = symbols("x y")


def on_a_grid(top=np.ones_like):
    """Gauss's nodes and weights for `0 < x < 1` and `0 < y < top(x)`."""
    nodes, weights = np.polynomial.legendre.leggauss(40)
    nodes, weights = (nodes + 1) / 2, weights / 2
    across = nodes[:, None] * np.ones(len(nodes))
    return across, top(across) * nodes, top(across) * np.outer(weights, weights)


def test_hartes_ecology():
    problem = Problem(Space(n=range(1, 401), w=Interval(1, oo)), "E(n) = 25", "E(n*w) = 250")
    first, second = problem.multipliers()
    assert (str(first.evalf(30)), second) == ("-0.00344357852678338801417624162682", Rational(-1, 225))
    series = [math.exp(float(first + second) * n) / n for n in range(1, 401)]  # Fisher's
    assert float(problem.solve().probability("n = 2")) == pytest.approx(series[1] / sum(series), rel=1e-12)


def test_a_product_on_the_unit_square():
    problem = Problem(SQUARE, "E(x*y) = 3/10")
    (multiplier,), p = problem.multipliers(), problem.solve()
    assert str(multiplier.evalf(30)) == "0.935104003168715108961355748796"
    a, b, weights = on_a_grid()
    total = (weights * np.exp(float(multiplier) * a * b)).sum()
    assert p.mean("x - y") == 0
    squares = (weights * np.exp(2 * float(multiplier) * a * b)).sum()
    assert float(renyi_entropy(p, 2)) == pytest.approx(-math.log(squares / total**2), rel=1e-10)
    assert float(entropy(p)) == pytest.approx(math.log(total) - 0.3 * float(multiplier), rel=1e-10)
    half = float(multiplier) / 2
    assert float(p.marginal("x").density.subs(x, S.Half)) == pytest.approx(math.expm1(half) / half / total)
    a, b, weights = on_a_grid(lambda a: 1 - a)
    masses = weights * np.exp(float(multiplier) * a * b)
    assert float(p.given("x + y < 1").mean("x")) == pytest.approx((masses * a).sum() / masses.sum())


def test_dirichlets_density():
    means = [f"E(log({u})) = digamma({k}) - digamma(9)" for u, k in [("x", 2), ("y", 3), ("1 - x - y", 4)]]
    p = Problem(SQUARE, "P(x + y <= 1) = 1", *means).solve()
    scale = gamma(9) / (gamma(2) * gamma(3) * gamma(4))
    assert p.density.args[0].expr.equals(scale * x * y**2 * (1 - x - y) ** 3)
    assert p.density.subs({x: S.Half, y: 1}) == 0
    assert p.covariance("x", "y") == -Rational(2 * 3, 9**2 * 10)
    assert p.marginal("x").density.equals(x * (1 - x) ** 6 * gamma(9) / gamma(7))


def test_dirichlets_family():
    family = Family(SQUARE, "log(x)", "log(y)", "log(1 - x - y)", prior="x + y < 1")
    shapes = [parameter + 1 for parameter in family.parameters]
    assert family.partition_function == math.prod(map(gamma, shapes)) / gamma(sum(shapes))


def test_a_normal_trait_with_a_gamma_precision():
    stated = "E(t) = 2", "E(log(t)) = 0.4", "E(t*x) = 2", "E(t*x^2) = 3"
    p = Problem(Space(x=S.Reals, t=HALF), *stated).solve()
    shape = mpmath.findroot(lambda k: mpmath.digamma(k) - mpmath.log(k / 2) - 0.4, 2)
    assert float(p.mean("t^2")) == pytest.approx(float(4 + 4 / shape))
    family = Family(p.space, "t", "log(t)", "t*x^2")
    at = dict(zip(family.parameters, (-1, S.Half, -1)))
    assert family.partition_function.subs(at) ** 2 == pi


def test_order_statistics():
    p = Problem(Space(x=UNIT, y=UNIT, z=UNIT), "P(x < y < z) = 1").solve()
    assert [p.mean(name) for name in "xyz"] == [Rational(k, 4) for k in (1, 2, 3)]
    assert p.marginal("y").density.equals(6 * y * (1 - y))
    assert entropy(p) == -log(2) - log(3)


def test_events_of_independent_traits():
    p = Problem(QUADRANT, "E(x) = 1", "E(y) = 2").solve()
    assert (p.probability("x < y"), p.mean("min(x, y)")) == (Rational(2, 3), Rational(2, 3))
    q = Problem(Space(j=S.Naturals0, k=S.Naturals0), "E(j) = 1", "E(k) = 2").solve()
    same = Rational(1, 6) / (1 - Rational(1, 3))
    assert [q.probability(f"j {sign} k") for sign in ("=", "<", "<=")] == [same, 2 * same, 3 * same]
    normal = Problem(Space(x=S.Reals, y=S.Reals), "E(x^2) = 1", "E(y^2) = 1", "E(x*y) = 1/2").solve()
    assert float(normal.probability("x > 0 & y > 0")) == pytest.approx(
        1 / 4 + math.asin(1 / 2) / (2 * math.pi)
    )


def test_two_series_are_compared_either_way():
    p = Problem(Space(j=S.Naturals0, k=S.Naturals0), "E(j) = 1", "E(k) = 1").solve()
    cells = [(j, k, 2.0 ** -(j + k + 2)) for j in range(60) for k in range(60)]
    for text in ("j > k", "j >= k", "j != k", "j + k <= 3", "max(j, k)", "abs(j - k)"):
        assert float(p.mean(text)) == pytest.approx(
            sum(eval(text, {"j": j, "k": k}) * q for j, k, q in cells)
        )
    with pytest.raises(UnsupportedError, match="s > 0"):
        p.mean("s^(j*k)")
    with pytest.raises(UnsupportedError, match="zeros of a feature"):
        Problem(p.space, "E(j) = 1", "E(k) = 1", "E(j*k) = 0").solve()


def test_a_gamma_mixture_of_poisson_series():
    p = Distribution("x^k*exp(-2*x)/k!", Space(k=S.Naturals0, x=HALF))
    assert p.marginal("k").density.equals(2 ** -(Symbol("k") + 1))
    assert (p.marginal("x").density, p.covariance("k", "x")) == (exp(-x), 1)


def test_a_mean_that_does_not_exist_is_not_given():
    """Cauchy's density is a mixture of normal ones, each of which has the mean 0."""
    p = Distribution("exp(-t*(1 + x^2)/2)/(2*pi)", Space(x=S.Reals, t=HALF))
    assert p.marginal("x").density.equals(1 / (pi * (1 + x**2)))
    assert p.mean("x^2") == oo
    with pytest.raises(InputError, match="exist"):
        p.mean("x")
    student = Problem(p.space, prior="t^a*exp(-t*(1 + x^2))").solve()
    with pytest.raises(InputError, match="exist"):
        student.mean("x")


def test_a_copula_with_a_parameter():
    """Farlie, Gumbel and Morgenstern's has the correlation a/3."""
    p, a = Distribution("1 + a*(1 - 2*x)*(1 - 2*y)", SQUARE), Symbol("a")
    assert (p.correlation("x", "y"), p.marginal("x").density) == (a / 3, 1)
    with pytest.raises(InputError, match="must be positive"):
        p.subs(a=2)


def test_an_exchange_of_traits_gives_equal_multipliers():
    _, first, second = Problem(SQUARE, "P(x + y <= 1) = 1", "E(x) = 1/4", "E(y) = 1/4").multipliers()
    a, b, weights = on_a_grid(lambda a: 1 - a)
    masses = weights * np.exp(float(first) * (a + b))
    assert first == second
    assert (masses * a).sum() / masses.sum() == pytest.approx(1 / 4)


def test_uncorrelated_targets_leave_the_traits_independent():
    assert Problem(QUADRANT, "E(x) = 1", "E(y) = 2", "E(x*y) = 2").multipliers() == (-1, -S.Half, 0)


def test_angles_on_a_torus():
    circle = Interval(0, 2 * pi)
    (kappa,) = map(float, Problem(Space(x=circle, y=circle), "E(cos(x - y)) = 1/2").multipliers())
    assert float(mpmath.besseli(1, kappa) / mpmath.besseli(0, kappa)) == pytest.approx(1 / 2)


@pytest.mark.parametrize(
    ("space", "stated", "error", "words"),
    [
        (SQUARE, ["E(x*y) = 2"], InfeasibleError, "range"),
        (SQUARE, ["P(x + y <= 1) = 1", "E(x) = 0.6", "E(y) = 0.5"], InfeasibleError, "together"),
        (QUADRANT, ["E(x*y) = 1"], NoMaximumError, "no bound"),
        (Space(x=UNIT, y=UNIT, z=UNIT), ["E(x*y*z) = 1/5"], UnsupportedError, "x, y, z stay coupled"),
        (QUADRANT, ["E(x) = 1", "E(y) = 1", "E(x*y) = 2"], UnsupportedError, "may be no maximum"),
        (SQUARE, ["P(x^2 + y^2 < 1) = 1"], UnsupportedError, "linear"),
        (SQUARE, ["E(log(1 - x - y)) = -1"], InputError, "must be positive"),
    ],
)
def test_refusals(space, stated, error, words):
    with pytest.raises(error, match=words):
        Problem(space, *stated).solve()


@pytest.mark.parametrize("seed", range(2))
def test_multipliers_are_recovered_from_their_means(seed):
    """The means of a member of the family have that member for their maximum."""
    chance = random.Random(seed)
    slope = Rational(chance.randint(0, 4), 4)
    a, b, weights = on_a_grid(lambda a: 1 - float(slope) * a)
    features = {"x": a, "y": b, "x*y": a * b, "x^2": a * a, "x^2*y": a * a * b}
    chosen = {text: chance.uniform(-3, 3) for text in ["x*y", *chance.sample(["x", "y", "x^2", "x^2*y"], 2)]}
    masses = weights * np.exp(sum(value * features[text] for text, value in chosen.items()))
    stated = [f"E({text}) = {(masses * features[text]).sum() / masses.sum():.14f}" for text in chosen]
    found = Problem(SQUARE, *stated, prior=f"y + {slope}*x <= 1").multipliers()
    assert list(map(float, found)) == pytest.approx(list(chosen.values()), abs=1e-8)
