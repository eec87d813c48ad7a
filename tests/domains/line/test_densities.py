"""Densities and series with closed forms, and the rest of the toolkit on them."""

import pickle

import pytest
import sympy as sp
from sympy import EulerGamma, Interval, Rational, S, exp, factorial, gamma, log, oo, pi, sqrt

from kangaroo_sym import (
    Family,
    InfeasibleError,
    InputError,
    Mean,
    Problem,
    Space,
    entropy,
    jensen_shannon,
    kl_divergence,
    mutual_information,
)
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber

x, y, a, b, k, m, s, t, r = sp.symbols("x y a b k m s t r")
HALF, LINE, UNIT, CIRCLE, COUNTS = Interval(0, oo), S.Reals, Interval(0, 1), Interval(-pi, pi), S.Naturals0
POINT = {x: Rational(5, 7), y: 2, a: Rational(1, 3), b: 4, k: Rational(7, 3), m: Rational(6, 5), s: 3, t: 2}
POINT[r] = Rational(-2, 5)


def solve(support, *statements, prior=None):
    return Problem(Space(x=support), *statements, prior=prior).solve()


def agree(found, expected):
    return (
        not found.has(ImplicitNumber, sp.Integral) and abs((found - expected).subs(POINT).evalf(40)) < 1e-30
    )


def normal(mean, variance):
    return exp(-((x - mean) ** 2) / (2 * variance)) / sqrt(2 * pi * variance)


BESSEL = "besseli(1, k)/besseli(0, k)"
TEXTBOOK = {
    "uniform": (Interval(a, b), [], 1 / (b - a)),
    "uniform, with its mean": (Interval(a, b), ["E(x) = (a + b)/2"], 1 / (b - a)),
    "piecewise uniform": (UNIT, ["P(x < 1/2) = a"], 2 * (1 - a)),
    "exponential": (HALF, ["E(x) = m"], exp(-x / m) / m),
    "shifted": (Interval(a, oo), ["E(2*x - 1) = 2*m - 1"], exp((a - x) / (m - a)) / (m - a)),
    "reflected": (Interval(-oo, b), ["E(x) = m"], exp((x - b) / (b - m)) / (b - m)),
    "normal": (LINE, ["E((x - m)^2) = s^2"], normal(m, s**2)),
    "normal, by variance": (LINE, ["Var(x) = s", "E(x) = m"], normal(m, s)),
    "normal, by moments": (LINE, ["E(x^2) = s", "3*E(x) = 3*m"], normal(m, s - m**2)),
    "normal, with its kurtosis": (LINE, ["E(x^2) = s", "E(x^4) = 3*s^2"], normal(0, s)),
    "half-normal": (HALF, ["E(x^2) = s"], 2 * normal(0, s)),
    "Laplace": (LINE, ["E(abs(x - m)) = b"], exp(-abs(x - m) / b) / (2 * b)),
    "asymmetric Laplace": (LINE, ["E(x) = 1/2", "E(abs(x)) = 5/6"], 2 * exp(-x) / 3),
    "generalised normal": (LINE, ["E(abs(x)^k) = s^k/k"], k * exp(-((x / s) ** k)) / (2 * s * gamma(1 / k))),
    "gamma": (
        HALF,
        ["E(x) = k*t", "E(log(x)) = digamma(k) + log(t)"],
        x ** (k - 1) * exp(-x / t) / t**k / gamma(k),
    ),
    "gamma, by numbers": (
        HALF,
        ["E(x) = 22/7", "E(log(x)) = digamma(22/7)"],
        x ** (S(15) / 7) * exp(-x) / gamma(S(22) / 7),
    ),
    "inverse gamma": (HALF, ["E(1/x) = 2", "E(log(x)) = -digamma(2)"], exp(-1 / x) / x**3),
    "chi": (
        HALF,
        ["E(x^2) = k", "E(log(x)) = (digamma(k/2) + log(2))/2"],
        x ** (k - 1) * exp(-(x**2) / 2) / 2 ** (k / 2 - 1) / gamma(k / 2),
    ),
    "Rayleigh": (
        HALF,
        ["E(x^2) = 2*s", "E(log(x)) = (log(2*s) + digamma(1))/2"],
        x * exp(-(x**2) / (2 * s)) / s,
    ),
    "Weibull": (
        HALF,
        ["E(x^k) = s^k", "E(log(x)) = log(s) + digamma(1)/k"],
        k / s * (x / s) ** (k - 1) * exp(-((x / s) ** k)),
    ),
    "beta": (
        UNIT,
        ["E(log(x)) = digamma(a) - digamma(a + b)", "E(log(1 - x)) = digamma(b) - digamma(a + b)"],
        x ** (a - 1) * (1 - x) ** (b - 1) / sp.beta(a, b),
    ),
    "lognormal": (HALF, ["E(log(x)) = m", "Var(log(x)) = s"], normal(m, s).subs(x, log(x)) / x),
    "Pareto": (Interval(a, oo), ["E(log(x)) = 1/k + log(a)"], k * a**k / x ** (k + 1)),
    "Lomax": (HALF, ["E(log(1 + x)) = 1/k"], k / (1 + x) ** (k + 1)),
    "Cauchy": (LINE, ["E(log(1 + ((x - m)/s)^2)) = log(4)"], s / pi / (s**2 + (x - m) ** 2)),
    "Student": (
        LINE,
        ["E(log(1 + x^2/k)) = digamma((k + 1)/2) - digamma(k/2)"],
        (1 + x**2 / k) ** (-(k + 1) / 2) / sqrt(k) / sp.beta(S.Half, k / 2),
    ),
    "logistic": (LINE, ["E(x) = 0", "E(log(exp(x/2) + exp(-x/2))) = 1"], exp(-x) / (1 + exp(-x)) ** 2),
    "Gumbel": (LINE, ["E(x) = -digamma(1)", "E(exp(-x)) = 1"], exp(-x - exp(-x))),
    "von Mises": (
        CIRCLE,
        [f"E(cos(x)) = {BESSEL}*cos(m)", f"E(sin(x)) = {BESSEL}*sin(m)"],
        exp(k * sp.cos(x - m)) / (2 * pi * sp.besseli(0, k)),
    ),
    "geometric": (COUNTS, ["E(x) = m"], (m / (1 + m)) ** x / (1 + m)),
    "geometric, from 1": (S.Naturals, ["E(x) = 1/a"], (1 - a) ** (x - 1) * a),
}
WITH_PRIORS = {
    "Poisson": (COUNTS, ["E(x) = m"], "1/x!", m**x * exp(-m) / factorial(x)),
    "negative binomial": (COUNTS, ["E(x) = 3"], "gamma(x + 3)/x!", (x + 1) * (x + 2) / 2 ** (x + 4)),
    "Maxwell": (HALF, ["E(x^2) = 3*s"], "x^2", 2 * x**2 * normal(0, s) / s),
    "inverse Gaussian": (
        HALF,
        ["E(x) = m", "E(1/x) = 1/m + 1/s"],
        "x^(-3/2)",
        sqrt(s / (2 * pi * x**3)) * exp(-s * (x - m) ** 2 / (2 * m**2 * x)),
    ),
    "shifted normal": (LINE, ["E(x) = m"], exp(-(x**2) / 2), normal(m, 1)),
}


@pytest.mark.parametrize("name", TEXTBOOK)
def test_textbook_densities(name):
    support, statements, expected = TEXTBOOK[name]
    assert agree(solve(support, *statements).density, expected)


@pytest.mark.parametrize("name", WITH_PRIORS)
def test_textbook_densities_with_a_base_measure(name):
    support, statements, prior, expected = WITH_PRIORS[name]
    assert agree(solve(support, *statements, prior=prior).density, expected)


@pytest.mark.parametrize(
    ("support", "statements", "expected"),
    [
        (Interval(a, b), [], log(b - a)),
        (HALF, ["E(x) = m"], 1 + log(m)),
        (LINE, ["E((x - m)^2) = s^2"], log(2 * pi * sp.E * s**2) / 2),
        (LINE, ["E(abs(x)) = b"], 1 + log(2 * b)),
        (HALF, ["E(x) = 6", "E(log(x)) = digamma(3) + log(2)"], "2.54072569092295634004748842308"),
        (UNIT, ["E(log(x)) = -13/12", "E(log(1 - x)) = -7/12"], "-0.234906649788000310229709479839"),
        (HALF, ["E(log(x)) = 1", "E(log(x)^2) = 5/4"], "1.72579135264472743236309761495"),
        (Interval(1, oo), ["E(log(x)) = 1/3"], "0.234721044665223641938088096411"),
        (
            CIRCLE,
            ["E(cos(x)) = besseli(1, 2)/besseli(0, 2)", "E(sin(x)) = 0"],
            "1.26632129196428580247841606925",
        ),
        (COUNTS, ["E(x) = 2"], "1.90954250488443845535127146785"),
        (UNIT, ["E(x) = 1/2"], 0),
        (HALF, ["E(x) = 1", "E(x^2) = 2"], 1),
    ],
)
def test_exact_entropies(support, statements, expected):
    found = entropy(solve(support, *statements))
    if isinstance(expected, str):
        assert not found.has(ImplicitNumber)
        assert str(found.evalf(30)) == expected
    else:
        assert agree(found, expected)


def test_statistics_of_the_exponential_density():
    p = solve(HALF, "E(x) = m")
    assert (p.variance("x"), p.mean("x^3"), p.mean("log(x)")) == (m**2, 6 * m**3, log(m) - EulerGamma)
    assert p.mean("x | x > 1") == p.given("x > 1").mean("x") == m + 1
    assert [p.probability("x > t").subs({m: 1, t: value}) for value in (-1, 2)] == [1, exp(-2)]
    assert p.probability("x = 1") == 0
    assert kl_divergence(p, p.subs(m=s)) == log(s / m) + m / s - 1


def test_statistics_of_series():
    poisson, geometric = solve(COUNTS, "E(x) = m", prior="1/x!"), solve(COUNTS, "E(x) = m")
    assert poisson.variance("x") == m
    assert agree(poisson.probability("x > 1"), 1 - (1 + m) * exp(-m))
    assert agree(geometric.probability("x >= 3"), (m / (1 + m)) ** 3)
    assert str(entropy(poisson.subs(m=2)).evalf(30)) == "1.70488264393298383837758664449"


def test_means_that_diverge():
    cauchy, pareto = solve(LINE, "E(log(1 + x^2)) = log(4)"), solve(Interval(1, oo), "E(log(x)) = 1/k")
    assert cauchy.mean("x^2") == kl_divergence(cauchy, solve(LINE, "E(x^2) = 1")) == oo
    with pytest.raises(InputError, match="does not exist"):
        cauchy.mean("x")
    assert pareto.variance("x").subs(k, 3) == Rational(3, 4)
    assert pareto.variance("x").subs(k, Rational(3, 2)) is sp.nan
    assert pareto.subs(k=1).mean("x") == oo


def test_divergence_between_supports():
    uniform, exponential = solve(Interval(0, 2)), solve(HALF, "E(x) = 1")
    assert kl_divergence(uniform, exponential) == 1 - log(2)
    assert kl_divergence(exponential, uniform) == oo


def test_parameters():
    problem = Problem(Space(x=COUNTS), "E(x) = m")
    assert problem.conditions == (m > 0)
    assert problem.solve().subs(m=0).probability("x = 0") == 1
    with pytest.raises(InfeasibleError, match="m > 0"):
        problem.solve().subs(m=-1)
    assert solve(Interval(a, b)).subs(a=1, b=3).space == Space(x=Interval(1, 3))
    assert solve(LINE, "E(x^2) = s^2", "s > 0").mean("abs(x)") == s * sqrt(2 / pi)


def test_the_users_symbols_come_back():
    z, mean = sp.symbols("z mean", positive=True)
    assert Problem(Space(z=HALF), sp.Eq(Mean(z), mean)).solve().density == exp(-z / mean) / mean


def test_a_symbol_that_is_declared_an_integer():
    n = sp.Symbol("n", integer=True, nonnegative=True)
    p = Problem(Space({n: COUNTS}), sp.Eq(Mean(n), 2), prior=1 / factorial(n)).solve()
    assert p.density == 2**n * exp(-2) / factorial(n)
    assert str(entropy(p).evalf(30)) == "1.70488264393298383837758664449"


def test_each_statement_has_its_multiplier():
    statements = ["E(2*x) = 2", "s > 0", "E(x + 1) = 2", "Var(x) = s"]
    assert Problem(Space(x=LINE), *statements).multipliers() == (0, 0, 0, -1 / (2 * s))
    assert Problem(Space(x=LINE), "E(2*x) = 2", "E(x^2) = 2").multipliers() == (S.Half, -S.Half)


def test_statements_can_force_zeros():
    problem = Problem(Space(x=HALF), "P(x > 2) = 0")
    assert (problem.multipliers(), entropy(problem.solve())) == ((-oo,), log(2))
    tight = solve(S.Integers, "E(x) = 0.3", "Var(x) = 0.21")
    assert [tight.density.subs(x, n) for n in range(-1, 3)] == [0, Rational(7, 10), Rational(3, 10), 0]


def test_the_normal_density_of_several_traits():
    plane = Space(x=LINE, y=LINE)
    p = Problem(
        plane, "E(x) = a", "E(y) = b", "Var(x) = s^2", "Var(y) = t^2", "E((x - a)*(y - b)) = r*s*t"
    ).solve()
    assert agree(p.marginal("x").density, normal(a, s**2))
    assert agree(mutual_information(p), -log(1 - r**2) / 2)
    assert agree(entropy(p), log(2 * pi * sp.E * s * t * sqrt(1 - r**2)))
    assert agree(p.mean("(x - a)^2 * (y - b)^2"), s**2 * t**2 * (1 + 2 * r**2))
    assert p.probability("x + y > a + b") == S.Half


def test_unstated_covariances_make_traits_conditionally_independent():
    units = [f"E({name}^2) = 1" for name in "wxyz"]
    chain = [*units, "E(w*x) = 1/2", "E(x*y) = 2/5", "E(y*z) = 3/10"]
    space = Space(dict.fromkeys("wxyz", LINE))
    assert Problem(space, *chain).solve().covariance("w", "z") == Rational(3, 50)
    cycle = Problem(space, *chain, "E(z*w) = 1/5").solve()
    matrix = cycle.evalf(40).covariance_matrix(*"wxyz").inv()
    assert max(abs(matrix[0, 2]), abs(matrix[1, 3])) < 1e-35 < abs(matrix[0, 3])


def test_traits_that_separate():
    p = Problem(Space(x=HALF, y=COUNTS), "E(x) = 2", "E(y) = 3").solve()
    assert (p.mean("x*y"), mutual_information(p)) == (6, 0)
    assert p.probability("x > 2 or y = 0") == 1 - (1 - exp(-1)) * Rational(3, 4)
    assert Problem(Space(x=HALF, y=HALF), "E(x + y) = 2").solve().density == exp(-x - y)


def test_families():
    first, second = Family(Space(x=HALF), "x", "log(x)").parameters
    gammas = Family(Space(x=HALF), "x", "log(x)")
    assert gammas.partition_function == gamma(second + 1) * (-first) ** (-second - 1)
    assert gammas.domain == (first < 0) & (second > -1)
    assert Family(Space(x=HALF), "x", "x^2").domain == (second < 0) | (sp.Eq(second, 0) & (first < 0))
    assert Family(Space(x=COUNTS), "x", prior="1/x!").metric([log(5)]) == sp.Matrix([[5]])
    with pytest.raises(InputError):
        gammas.distribution([1, 1])


def test_display(pdflatex):
    problem = Problem.parse("k: 0..oo\nprior: 1/k!\nE(k) = mu")
    assert str(problem.solve()) == "p(k) = mu**k*exp(-mu)/factorial(k)\nfor k in {0, 1, 2, ...}, mu > 0"
    numerical = Problem(Space(x=HALF), "E(x) = 1/2", "P(x > 1) = 0.1", "E(x^2) <= 9")
    shown = [problem.solve(), problem.steps(), numerical.solve(), numerical.steps()]
    body = "\n".join(f"\\[{sp.latex(part)}\\]" for part in shown)
    assert pdflatex(
        rf"\documentclass{{article}}\usepackage{{amsmath,amssymb}}\begin{{document}}{body}\end{{document}}"
    ).exists()


def test_random_variables():
    from sympy import stats

    assert stats.variance(solve(HALF, "E(x) = 2").random_variable()) == 4
    count, wait = solve(COUNTS, "E(x) = 2").random_variable("n"), solve(HALF, "E(x) = m").random_variable()
    assert (stats.P(count > 1), stats.E(count, count > 1)) == (Rational(4, 9), 4)  # it has no memory
    assert stats.E(count * wait) == 2 * sp.Symbol("m")
    assert stats.variance(solve(S.Reals, "E(x) = 1", "Var(x) = 4").random_variable()) == 4


def test_location_and_scale_may_be_symbols():
    b, p = sp.symbols("b p")
    gumbel = solve(S.Reals, "E(x) = m - b*digamma(1)", "E(exp(-(x - m)/b)) = 1", "b > 0")
    logistic = solve(S.Reals, "E(x) = m", "E(log(1 + exp(-(x - m)/b))) = 1", "b > 0")
    assert (entropy(gumbel), entropy(logistic)) == (sp.log(b) + sp.EulerGamma + 1, sp.log(b) + 2)
    assert (gumbel.variance("x"), logistic.variance("x")) == (sp.pi**2 * b**2 / 6, sp.pi**2 * b**2 / 3)
    series = Problem(Space(x=S.Naturals), "E(x) = -p/((1 - p)*log(1 - p))", prior="1/x").solve()
    assert series.probability("x = 1") == -p / sp.log(1 - p)


def test_a_target_with_no_closed_form_waits_for_its_value():
    p = pickle.loads(pickle.dumps(solve(UNIT, "E(x) = m")))
    mean = 1 / (sp.E - 1)  # of exp(x) / (e - 1)
    assert p.mean("2*x") == 2 * sp.Symbol("m") and "where" in str(p)
    assert float(p.density.subs({"m": mean, "x": 0})) == pytest.approx(float(mean), rel=1e-14)
    assert p.subs(m="1/2").density == 1
    with pytest.raises(InfeasibleError):
        p.subs(m=2)


def test_long_decimals_as_shapes():
    k, t = Rational("2.55566503131"), Rational("0.492")
    gamma = solve(HALF, "E(x) = k*t", "E(log(x)) = digamma(k) + log(t)").subs(k=k, t=t)
    assert gamma.variance("x") == k * t**2
    weibull = solve(HALF, "E(x^k) = t^k", "E(log(x)) = log(t) + digamma(1)/k").subs(k=k, t=t)
    assert float(weibull.mean("x")) == pytest.approx(float(t * sp.gamma(1 + 1 / k)), rel=1e-14)
    pareto = solve(Interval(Rational(6, 5), oo), "E(log(x)) = 1/a + log(1.2)")
    assert not pareto.density.has(sp.log) and pareto.subs(a=3).mean("x") == Rational(9, 5)


def test_jensen_shannon_across_supports():
    unit = solve(UNIT)
    assert jensen_shannon(unit, solve(Interval(3, 4))) == sp.log(2)
    assert jensen_shannon(unit, solve(Interval(0, 2))) == jensen_shannon([1, 0], ["1/2", "1/2"])


def test_results_pickle():
    problem = Problem(Space(x=UNIT), "E(x) = 1/4")
    value = entropy(problem.solve())
    assert entropy(pickle.loads(pickle.dumps(problem)).solve()) == value
    steps = Problem(Space(x=S.Naturals), "E(log(x)) = 1/20").steps()
    assert "Sum(p(x)*log(x), (x, 1, oo)) = 1/20" in str(pickle.loads(pickle.dumps(steps)))
    assert pickle.loads(pickle.dumps(value)).evalf(50) == value.evalf(50)
    assert pickle.loads(pickle.dumps(solve(COUNTS, "E(x) = m"))).subs(m=0).mean("x") == 0


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: Problem(Space(x=HALF), "E(x) = 1").reduce(), "reduce"),
        (lambda: Problem(Space(x=HALF), "E(x) = 1").solve("least_squares"), "least_squares"),
        (lambda: Problem(Space(x=UNIT, y=UNIT), "E(sin(x*y)) = 1/5").solve(), "x, y stay coupled"),
        (lambda: solve(Interval(-1, 1), "E(log(x)) = -2"), "must be positive"),
        (lambda: solve(HALF, "E(x) = 1", prior="x - 1"), "must be positive"),
        (lambda: solve(UNIT, prior="0"), "0 on the whole support"),
        (lambda: solve(UNIT, "P(x + cos(x) > 1.2) = 1/2"), "cannot be listed"),
    ],
)
def test_refusals(ask, message):
    with pytest.raises(InputError, match=message):
        ask()


def test_plot():
    import numpy as np
    from matplotlib.figure import Figure

    from kangaroo_sym.plot.density import density

    ax = Figure().subplots()
    assert density(solve(HALF, "E(x) = 10^6", "Var(x) = 4"), label="far", ax=ax) is ax
    xs, ys = (values[:-1] for values in ax.lines[0].get_data())
    assert np.allclose(ys, np.exp(-((np.array(xs) - 1e6) ** 2) / 8) / np.sqrt(8 * np.pi))
    assert 0.99 < np.trapezoid(ys, xs) < 1
    xs, ys = density(solve(COUNTS, "E(x) = 1"), (0, 3), ax=Figure().subplots()).lines[0].get_data()
    assert (list(xs[:4]), list(ys[:4])) == ([0, 1, 2, 3], [1 / 2, 1 / 4, 1 / 8, 1 / 16])
    with pytest.raises(InputError, match="subs"):
        density(solve(HALF, "E(x) = m"), ax=ax)
