"""Densities and series without closed forms, against mpmath's own rules and against theorems."""

import random

import mpmath
import pytest
import sympy as sp
from sympy import Interval, Rational, S, exp, log, oo, pi

from kangaroo_sym import (
    InfeasibleError,
    Mean,
    NoMaximumError,
    Problem,
    Space,
    enclose,
    entropy,
    jensen_shannon,
    kl_divergence,
)

x = sp.Symbol("x")
HALF, LINE, UNIT, COUNTS = Interval(0, oo), S.Reals, Interval(0, 1), S.Naturals0
mp = mpmath.mp.clone()
mp.dps = 30


def problem(support, *statements, prior=None):
    return Problem(Space(x=support), *statements, prior=prior)


def digits(values, count=30):
    return [str(value.evalf(count)) for value in values]


def function(formula):
    return sp.lambdify(
        x, formula, [{name: getattr(mp, name) for name in ("exp", "log", "cos", "sin", "mpf", "sqrt")}]
    )


@pytest.mark.parametrize(
    ("support", "statements", "multipliers", "expected"),
    [
        (UNIT, ["E(x) = 1/4"], ["-3.59351196944742608227216988456"], "-0.408638820402771158213842869641"),
        (
            HALF,
            ["E(x) = 1", "E(x^2) = 3/2"],
            ["0.365030957561240222101995272999", "-0.455010319187080074033998424333"],
            "0.924472940005749083283861419699",
        ),
    ],
)
def test_reference_values(support, statements, multipliers, expected):
    posed = problem(support, *statements)
    assert digits([*posed.multipliers(), entropy(posed.solve())]) == [*multipliers, expected]


# Features, a range for each one's multiplier, and mpmath's points of division or the terms of a series.
KINDS = {
    "interval": (Interval(-1, 2), [x, x**2, abs(x)], [(-3, 3)] * 3, [-1, 0, 2]),
    "singular ends": (UNIT, [log(x), log(1 - x), x], [(-0.2, 2), (-0.2, 2), (-3, 3)], [0, 0.5, 1]),
    "half-line": (HALF, [x, x**2, log(x)], [(-2, 2), (-2, -0.5), (0.1, 2)], [0, 1, 4, 16]),
    "left half-line": (Interval(-oo, 1), [x, x**3], [(0.1, 2), (0.3, 2)], [-8, -2, 1]),
    "line": (LINE, [x, x**2, x**3, x**4], [(-1, 1), (-1, 2), (-1, 1), (-2, -0.5)], [-6, -2, 0, 2, 6]),
    "heavy tails": (LINE, [log(1 + x**2), x / (1 + x**2)], [(-4, -2), (-1, 1)], [-mp.inf, -1, 1, mp.inf]),
    "circle": (Interval(0, 2 * pi), [sp.cos(x), sp.sin(2 * x)], [(-2, 2)] * 2, [0, mp.pi, 2 * mp.pi]),
    "naturals": (COUNTS, [x, x**2, log(x + 1)], [(-1, 1), (-0.3, -0.1), (-2, 2)], range(50)),
    "integers": (S.Integers, [x, x**2], [(-1, 1), (-0.9, -0.1)], range(-50, 50)),
}


@pytest.mark.parametrize("kind", KINDS)
def test_random_multipliers_are_recovered_from_their_moments(kind):
    support, features, ranges, points = KINDS[kind]
    rng = random.Random(kind)
    multipliers = [Rational(rng.uniform(*ends)) for ends in ranges]
    weight = function(exp(sum(sp.Float(m, 30) * feature for m, feature in zip(multipliers, features))))

    def total(factor):
        if isinstance(points, range):
            return mp.fsum(factor(mp.mpf(k)) * weight(mp.mpf(k)) for k in points)
        return mp.quad(lambda t: factor(t) * weight(t), points)

    z = total(lambda t: 1)
    means = [Rational(str(total(function(feature)) / z)) for feature in features]
    found = problem(support, *(sp.Eq(Mean(f), mean) for f, mean in zip(features, means))).multipliers()
    assert max(abs(value.evalf(30) - m) for value, m in zip(found, multipliers)) < 1e-17


@pytest.mark.parametrize(("shift", "scale"), [(10**7, 1), (0, Rational(1, 10**25)), (-5, -(10**25))])
def test_moving_and_scaling_the_trait_only_adds_the_logarithm_of_the_scale(shift, scale):
    def solved(z):
        return problem(LINE, *(sp.Eq(Mean(z**n), t) for n, t in enumerate([0, 1, Rational(3, 10), 2], 1)))

    plain, moved = solved(x), solved((x - shift) / scale)
    assert digits(moved.multipliers(), 20) == digits(plain.multipliers(), 20)
    assert digits([entropy(moved.solve()) - log(abs(scale))], 20) == digits([entropy(plain.solve())], 20)


def test_a_density_far_from_zero_survives_rounding():
    p = problem(HALF, "E(x) = 10^9", "Var(x) = 1").solve()
    assert sp.lambdify(x, p.evalf(15).density, "math")(1e9 + 1) == pytest.approx(0.24197072451914337)


def test_an_almost_divergent_end():
    """The gamma density of shape 1/100 has E(log x) = digamma(1/100), here cut to 25 digits."""
    target = mp.nstr(mp.digamma(mp.mpf(1) / 100), 25)
    found = problem(HALF, "E(x) = 1/100", f"E(log(x)) = {target}").multipliers()
    assert digits(found, 18) == digits([-S.One, Rational(-99, 100)], 18)


def test_a_mean_all_but_at_the_end():
    assert digits(problem(UNIT, "E(x) = 1 - 1e-30").multipliers()) == digits([S(10) ** 30])


def test_a_series_all_but_on_two_points():
    """x (x - 1) has the mean 1e-30, and is 2 at both neighbours."""
    p = problem(S.Integers, "E(x) = 0.3", "Var(x) = 0.21 + 1e-30").solve()
    assert float(p.probability("x = -1 or x = 2") * 10**30) == pytest.approx(0.5, rel=1e-14)


def test_a_moment_that_the_table_cannot_differentiate():
    """The derivative of K_s(z) in s is K_0(z) / z at s = 1."""
    p = problem(HALF, prior="exp(-x - 1/x)").solve()
    assert digits([p.mean("log(x)")]) == digits([sp.besselk(0, 2) / sp.besselk(1, 2) / 2])


def test_the_zeta_series():
    (power,) = problem(S.Naturals, "E(log(x)) = 2").multipliers()
    s = -mp.mpf(str(power.evalf(30)))
    assert abs(mp.zeta(s, derivative=1) / mp.zeta(s) + 2) < 1e-26


def test_a_wide_series_is_all_but_its_integral():
    """By Poisson's summation formula the difference is of the order of exp(-2 pi^2 10^12)."""
    p = problem(S.Integers, "E(x) = 10^9 + 0.3", "Var(x) = 10^12").solve()
    assert digits([entropy(p)]) == digits([log(2 * pi * sp.E * 10**12) / 2])


def test_a_kink_and_a_step():
    p = problem(HALF, "E(x) = 1/2", "P(x > 1) = 0.1", "E(max(x - 2, 0)) = 0.01").solve()
    density = sp.lambdify(x, p.evalf(20).density, "math")
    means = [
        mp.quad(lambda t, f=f: f(t) * density(float(t)), [0, 1, 2, 80], maxdegree=6)
        for f in (lambda t: t, lambda t: t > 1, lambda t: max(t - 2, 0))
    ]
    assert list(map(float, means)) == pytest.approx([0.5, 0.1, 0.01], rel=1e-10)


def test_what_symmetry_or_the_statements_fix_is_exact():
    posed = problem(LINE, "E(x) = 3", "Var(x) = 1", "E((x - 3)^4) = 2")
    p = posed.solve()
    assert posed.multipliers()[0] == p.mean("(x - 3)^5") == 0
    assert (p.probability("x > 3"), p.mean("x^2")) == (S.Half, 10)


def test_a_second_bell_far_out():
    """For a small skew s, mass at (3 + kurtosis) / s makes up the excess kurtosis."""
    p = problem(LINE, "E(x) = 0", "E(x^2) = 1", "E(x^3) = 1e-4", "E(x^4) = 4").solve()
    assert float(p.mean("x | x > 1000")) == pytest.approx(70_000, rel=1e-5)
    assert float(p.probability("x > 1000")) == pytest.approx(70_000.0**-4, rel=1e-4)


def test_two_statements_can_force_a_zero_together():
    assert problem(HALF, "E(x) = 3", "E(abs(x - 1)) = 2").solve().probability("x < 1") == 0


def test_digits_are_proved_to_any_length():
    (rate,) = problem(UNIT, "E(x) = 1/4").multipliers()
    low, high = (1 / (1 - exp(-end)) - 1 / end - Rational(1, 4) for end in enclose(rate, 120))
    assert low.evalf(5, maxn=400) < 0 < high.evalf(5, maxn=400)


def test_the_divergence_from_the_maximum_is_the_gap_in_entropy():
    p, normal = (problem(LINE, "E(x^2) = 1", *more).solve() for more in (["E(x^4) = 2"], []))
    assert digits([kl_divergence(p, normal)], 25) == digits([entropy(normal) - entropy(p)], 25)


def test_jensen_shannon():
    p, q = (problem(HALF, f"E(x) = {mean}").solve() for mean in (1, 2))

    def mixture(t):
        return (mp.exp(-t) + mp.exp(-t / 2) / 2) / 2

    expected = -mp.quad(lambda t: mixture(t) * mp.log(mixture(t)), [0, 5, 30, 200]) - 1 - mp.log(2) / 2
    assert float(jensen_shannon(p, q)) == pytest.approx(float(expected), rel=1e-14)


def test_a_prior_that_meets_the_statements_is_kept():
    prior = problem(HALF, "E(x) = 1", "E(x^2) = 3/2").solve()
    assert problem(HALF, "E(x) = 1", prior=prior).multipliers() == (0,)


@pytest.mark.parametrize(
    ("support", "statements", "supremum"),
    [
        (HALF, ["E(x) = 1", "E(x^2) = 3"], S.One),
        (HALF, ["E(x) = 1", "E(x^2) >= 3"], S.One),
        (LINE, ["E(x) = 0", "E(x^2) = 1", "E(x^3) = 1/2"], log(2 * pi * sp.E) / 2),
        (LINE, ["E(x^2) = 1", "E(x^4) = 3.000001"], log(2 * pi * sp.E) / 2),
        (LINE, ["E(sqrt(abs(x))) = 1", "E(x) = 1/5"], S(2)),
        (COUNTS, ["E(x) = 1", "E(x^2) = 4"], log(4)),
        (HALF, ["E(x) < 1"], S.One),
        (UNIT, ["E(x) < 1/2"], S.Zero),
        (LINE, ["E(x) = 0", "E(log(1 + x^2)) = log(4)"], log(4 * pi)),  # Cauchy's density has no mean
        (LINE, ["E(x) = 0"], oo),
        (HALF, [], oo),
        (HALF, ["E(log(x)) = 0"], oo),
        (HALF, ["P(x > 1) = 0.1"], oo),
        (HALF, ["E(x) >= 2"], oo),
    ],
)
def test_no_maximum(support, statements, supremum):
    with pytest.raises(NoMaximumError) as caught:
        problem(support, *statements).solve()
    assert digits([caught.value.supremum]) == digits([supremum])


@pytest.mark.parametrize(
    ("support", "conflict"),
    [
        (UNIT, ["E(x) = 1/2", "E(x^2) = 1/5"]),
        (UNIT, ["E(x) = 1/2", "E(x^2) = 3/5"]),
        (UNIT, ["E(x) = 1/2", "E(x^2) = 1/2"]),
        (UNIT, ["E(x) = 1"]),
        (HALF, ["E(x) = 1", "E(2*x) = 3"]),
        (HALF, ["E(x) = 1", "E(log(x)) = 0"]),
        (HALF, ["E(x) = 1", "P(x > 4) = 0.3"]),
        (HALF, ["E(x) <= -1"]),
        (LINE, ["E(x^2) = 1", "E(x^4) = 1"]),
        (LINE, ["E(sin(x)) = 2"]),
        (LINE, ["E(x) >= 2", "E(x^2) <= 2"]),
        (Interval(-pi, pi), ["E(cos(x)) = 0.7", "E(sin(x)) = 0.8"]),
        (S.Integers, ["E(x) = 0.3", "E(x^2) = 0.29"]),
    ],
)
def test_infeasible(support, conflict):
    with pytest.raises(InfeasibleError) as caught:
        problem(support, *conflict).solve()
    assert list(caught.value.conflict) == conflict


def test_the_conflict_leaves_out_innocent_statements():
    with pytest.raises(InfeasibleError) as caught:
        problem(UNIT, "E(x) = 1/2", "P(x < 1/2) = 1/2", "E(x^2) = 1/5").solve()
    assert caught.value.conflict == ("E(x) = 1/2", "E(x^2) = 1/5")


def test_inequalities():
    assert problem(UNIT, "E(x) = 0.2 ± 0.05").multipliers() == problem(UNIT, "E(x) = 1/4").multipliers()
    assert problem(UNIT, "0.2 <= E(x) <= 0.6").solve().density == 1
    assert problem(HALF, "E(x) = 1", "E(x^2) <= 3").multipliers() == (-1, 0)
    assert problem(LINE, "E(x) >= 1", "E(x^2) <= 2").multipliers() == (1, -S.Half)
    assert problem(HALF, "E(x) <= m").multipliers() == (-1 / sp.Symbol("m"),)


def test_a_feature_that_outgrows_every_power_has_a_proved_multiplier():
    (value,) = problem(HALF, "E(exp(x^2)) = 3").multipliers()
    theta, points = mp.mpf(str(value.evalf(30))), [0, 1, 2, 3]
    gap = mp.quad(lambda t: (mp.exp(t * t) - 3) * mp.exp(theta * mp.exp(t * t)), points)
    assert abs(gap) < 1e-26 and value.proved


def test_a_series_that_barely_converges():
    p = problem(S.Naturals, "E(log(x)) = 30")
    s = -mp.mpf(str(p.multipliers()[0].evalf(30)))
    assert abs(mp.zeta(s, 1, 1) / mp.zeta(s) + 30) < 1e-25
    assert "- -" not in sp.latex(p.solve())


def test_a_wave_that_the_other_statements_imply():
    assert problem(HALF, "E(x) = 1", "E(sin(x)) = 1/2").multipliers() == (-1, 0)
