"""An optimum with no formula is a SymPy function of its parameters. The oracle solves the same problem in mpmath."""

import itertools
import pickle
import random
import re

import mpmath
import numpy as np
import pytest
import sympy as sp

from kangaroo_sym import (
    Distribution,
    InfeasibleError,
    Problem,
    Space,
    entropy,
    kl_divergence,
    to_json,
    to_latex,
    to_wolfram,
)

R = sp.Rational
m, s, y = sp.symbols("m s y")
MP = mpmath.mp.clone()
MP.dps = 40


def problem(text):
    return Problem.parse(text.replace(";", "\n"))


DIE = problem("k: 1..6; E(k) = m")
# Each with the total of a function against the prior, its feature, and multipliers at which Z is finite.
ONE_MEAN = {
    "k: 1..6; E(k) = m": (lambda f: MP.fsum(map(f, range(1, 7))), lambda k: k, [-9, -0.3, 1e-4, 2]),
    "k: 0..7; E(k^2) = m; prior: 1 + k": (
        lambda f: MP.fsum((1 + k) * f(k) for k in range(8)),
        lambda k: k * k,
        [-2, -0.01, 0.4],
    ),
    "x: [0, 1]; E(x) = m": (lambda f: MP.quad(f, [0, 0.5, 1]), lambda x: x, [-40, -1, 0.01, 7]),
    "x: [-1, 2]; E(x^3) = m": (lambda f: MP.quad(f, [-1, 0, 1, 2]), lambda x: x**3, [-3, 0.5]),
    "k: 0..oo; E(k^2) = m": (lambda f: MP.fsum(map(f, range(300))), lambda k: k * k, [-3, -0.01]),
    "x: (-oo, oo); E(x^4) = m; prior: exp(-x^2)": (
        lambda f: MP.quad(lambda x: MP.exp(-x * x) * f(x), [-12, -3, 0, 3, 12]),
        lambda x: x**4,
        [-2, -0.1],
    ),
}


def mean_at(text, multiplier):
    total, feature, _ = ONE_MEAN[text]
    weight = lambda x: MP.exp(multiplier * feature(x))  # noqa: E731
    return total(lambda x: feature(x) * weight(x)) / total(weight)


@pytest.mark.parametrize("text", ONE_MEAN)
def test_lambdify_inverts_the_mean(text):
    means = [float(mean_at(text, MP.mpf(value))) for value in ONE_MEAN[text][2]]
    found = sp.lambdify(m, problem(text).multipliers()[0])(np.array([*means, -2, np.nan]))
    assert np.isnan(found[-2:]).all()
    for mean, value in zip(means, found):
        assert (
            abs(value / MP.findroot(lambda t, mean=mean: mean_at(text, t) - mean, (value, value * 1.001)) - 1)
            < 1e-12
        )


@pytest.mark.parametrize("text", ONE_MEAN)
def test_solve_and_diff_agree_with_the_mean(text):
    multiplier, value = problem(text).multipliers()[0], R(-1, 2)
    (found,) = sp.solve(sp.Eq(multiplier, value), m)
    assert abs(found.evalf(25) - mean_at(text, MP.mpf(-0.5))) < 1e-22
    slope = sp.lambdify(m, multiplier.diff(m))(float(found))
    assert slope * MP.diff(lambda t: mean_at(text, t), -0.5) == pytest.approx(1, rel=1e-10)


@pytest.mark.parametrize(
    ("text", "value", "expected"),
    [
        ("x: [0, 1]; E(x) = m", 0, R(1, 2)),
        ("x: [0, 1]; E(x^2) = 2*m", 0, R(1, 6)),
        ("x: [0, oo); E(x) = m; E(x^2) = 2", -1, 1),
        ("k: 1..oo; E(log(k)) = m", -2, -MP.zeta(2, derivative=1) / MP.zeta(2)),
    ],
)
def test_solve_at_special_multipliers(text, value, expected):
    (found,) = sp.solve(sp.Eq(problem(text).multipliers()[0], value), m)
    assert abs(found.evalf(20) - expected) < 1e-18


def test_the_series_of_the_die():
    d = sp.Symbol("d")
    multiplier, h = (f.subs(m, d + R(7, 2)) for f in (DIE.multipliers()[0], entropy(DIE.solve())))
    assert sp.series(multiplier, d, 0, 5).removeO() == 12 * d / 35 + 5328 * d**3 / 214375
    assert sp.series(h, d, 0, 6).removeO() == sp.log(6) - 6 * d**2 / 35 - 1332 * d**4 / 214375
    assert entropy(DIE.solve()).diff(m) == -DIE.multipliers()[0]


def test_the_series_of_the_inverse_langevin_function():
    multiplier = problem("x: [-1, 1]; E(x) = m").multipliers()[0]
    assert (
        sp.series(multiplier, m, 0, 8).removeO()
        == 3 * m + 9 * m**3 / 5 + 297 * m**5 / 175 + 1539 * m**7 / 875
    )


@pytest.mark.parametrize(
    ("text", "end", "way", "multiplier", "h"),
    [
        ("k: 1..6; E(k) = m", 1, "+", -sp.oo, 0),
        ("k: 1..6; E(k) = m", 6, "-", sp.oo, 0),
        ("k: -2..3; E(k^2) = m", 0, "+", -sp.oo, 0),
        ("k: -3..3; E(k^2) = m", 9, "-", sp.oo, sp.log(2)),
        ("x: [0, 1]; E(x) = m", 1, "-", sp.oo, -sp.oo),
        ("x: [-1, 2]; E(x^2) = m", 0, "+", -sp.oo, -sp.oo),
        ("k: 1..oo; E(log(k)) = m", sp.oo, "-", -1, sp.oo),
        ("k: 0..oo; E(k^2) = m", sp.oo, "-", 0, sp.oo),
    ],
)
def test_limits_at_the_ends(text, end, way, multiplier, h):
    assert sp.limit(problem(text).multipliers()[0], m, end, way) == multiplier
    assert sp.limit(entropy(problem(text).solve()), m, end, way) == h


def test_no_limit_is_made_up():
    """The product tends to 0, though its factors tend to 0 and oo."""
    product = sp.limit(DIE.multipliers()[0] * (6 - m), m, 6, "-")
    assert product == 0 or isinstance(product, sp.Limit)


STATEMENTS = [
    "E(k) = m; E(k^2) = 16",
    "E(k) >= m; P(k = 2) <= 1/10",
    "E(k) = 4; P(k < 3 | k < 5) = m/10",
    "E(k) = 3; prior: 1 + m*k",
    "E(k^(m/4)) = 4",
    "m - 1/5 <= E(k) <= m; P(k = 1) = 0",
]
q = sp.Symbol("q")


@pytest.mark.parametrize(
    ("statements", "principle"),
    [
        *itertools.product(STATEMENTS, ["entropy", "logarithms", sp.Lambda(q, q**3)]),
        *itertools.product(STATEMENTS[:2], [sp.Lambda(q, sp.exp(q))]),
    ],
    ids=str,
)
def test_values_and_slopes_are_those_of_problems_without_parameters(statements, principle):
    point, step = R(random.Random(statements).randrange(370, 390), 100), R(1, 10**9)
    cell = problem(f"k: 1..6; {statements}").solve(principle)[2]
    low, high = (
        problem("k: 1..6;" + statements.replace("m", f"({point + side * step})"))
        .solve(principle)[2]
        .evalf(30)
        for side in (-1, 1)
    )
    assert abs(sp.lambdify(m, cell)(float(point)) / ((low + high) / 2) - 1) < 1e-12
    assert abs(cell.diff(m).subs(m, point).evalf(20) - (high - low) / (2 * step)) < 1e-13


def test_nsolve_and_plot():
    h = entropy(DIE.solve())
    root = sp.nsolve(h - 1, m, 5.2, prec=30)
    assert abs(entropy(problem(f"k: 1..6; E(k) = {root}").solve()).evalf(30) - 1) < 1e-27
    means, heights = sp.plot(h, (m, 0, 7), n=15, show=False)[0].get_points()
    assert np.isnan(heights[(means < 1) | (means > 6)]).all()
    assert heights[7] == pytest.approx(np.log(6), rel=1e-12)


def test_arrays_broadcast():
    cell = problem("k: 1..6; E(k) = m; E(k^2) = s").solve()[0]
    table = sp.lambdify((m, s), cell)(np.array([[3.5], [3.0]]), [91 / 6, 5, 12])
    assert table.shape == (2, 3) and np.isnan(table[:, 1]).all()
    assert table[0, 0] == pytest.approx(1 / 6, rel=1e-12)


def test_divergences_follow_from_the_legendre_identity():
    p, other = DIE.solve(), problem("k: 1..6; E(k) = s").solve()
    for second in (other, Distribution.from_counts([1, 2, 3, 4, 5, 6], Space(k=range(1, 7)))):
        found = kl_divergence(p, second)
        assert sp.count_ops(found) < 12
        expected = kl_divergence(p.subs(m=4), second.subs(s=2) if second is other else second)
        assert abs(found.subs({m: 4, s: 2}).evalf(20) - expected.evalf(20)) < 1e-18


def test_every_format_defines_its_names():
    h = entropy(DIE.solve())
    assert repr(h) == "-m*lambda_1(m) + log(Z(m))"
    for text in (str(h), str(DIE.solve()), to_latex(h), to_latex(2 * h), to_latex([h, DIE.solve()])):
        assert text.count("solves") == 1 and re.search("where.{1,2}Z = ", text)
    assert sp.latex(h) == to_latex(h)
    assert r"- \left(" in sp.latex(1 - h)
    assert "NSolve" in to_wolfram(h) and "Eq(Z" in to_json(h)
    assert pickle.loads(pickle.dumps(h)) == h


def test_limits_that_need_more_than_values():
    (multiplier,), p = DIE.multipliers(), DIE.solve()
    for top in (sp.log(6), sp.log(2) + sp.log(3)):
        assert sp.limit((entropy(p) - top) / (m - R(7, 2)) ** 2, m, R(7, 2)) == R(-6, 35)
    for formula in (p[0] ** (1 / multiplier), 1 / entropy(p)):
        with pytest.raises(NotImplementedError):
            sp.limit(formula, m, 6, "-")


def test_solve_beside_an_inequality_and_among_spurious_roots():
    capped = problem("k: 1..6; E(k) = m; P(k = 6) <= 1/4").multipliers()[0]
    expected = 1.5 + 0.75 * np.average(range(1, 6), weights=np.exp(np.arange(1, 6)))
    assert [float(root) for root in sp.solve(capped - 1, m)] == [pytest.approx(expected, rel=1e-14)]
    assert sp.solve(sp.exp(2 * DIE.multipliers()[0]) - 4, m) == [R(sum(k * 2**k for k in range(1, 7)), 126)]
    assert sp.solve(problem("k: 0..oo; E(k^2) = m").multipliers()[0] - 1, m) == []


def test_nsolve_finds_its_way_back_into_the_range():
    (multiplier,) = DIE.multipliers()
    assert abs(sp.nsolve(multiplier - 1, m, 4) - mean_at("k: 1..6; E(k) = m", 1)) < 1e-13
    with pytest.raises((InfeasibleError, ValueError)):
        sp.nsolve(entropy(DIE.solve()) + 1, m, 5)


def test_a_variance_does_not_cancel():
    """Near 1 the density is that of an exponential, whose variance is its mean's square."""
    variance = sp.lambdify(m, problem("x: [0, 1]; E(x) = m").solve().variance("x"))
    assert variance(1 - 2.0**-20) == pytest.approx(2.0**-40, rel=1e-12, abs=0)


def test_the_entropy_where_cells_are_empty():
    principle = sp.Lambda(q, sp.exp(q))
    known = problem("k: 1..6; E(k) = 19/4").solve(principle)
    found = entropy(DIE.solve(principle))
    assert known[0] == 0 and abs(found.subs(m, R(19, 4)) - entropy(known)) < 1e-30
    assert sp.lambdify(m, found)(4.75) == pytest.approx(float(entropy(known)), rel=1e-12)
