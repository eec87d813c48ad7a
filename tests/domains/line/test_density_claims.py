"""Whatever is claimed of a density or a series has a proof: a value, a condition, "infinite", "no maximum"."""

import mpmath
import pytest
import random_densities
import sympy as sp
from sympy import Interval, Rational, S, log, oo

from kangaroo_sym import (
    Family,
    InfeasibleError,
    InputError,
    Mean,
    Metric,
    NoMaximumError,
    P,
    Problem,
    Space,
    UnsupportedError,
    cross_entropy,
    enclose,
    entropy,
    jensen_shannon,
    kl_divergence,
    mutual_information,
    to_wolfram,
)

x, a, b, m, s = sp.symbols("x a b m s")
HALF, LINE = "x: [0, oo)", "x: (-oo, oo)"


def problem(text):
    return Problem.parse(text.replace(";", "\n"))


def solve(text):
    return problem(text).solve()


def has_digits(value, digits):
    low, high = enclose(value, 35)
    return abs((low + high) / 2 / Rational(digits) - 1) < 1e-28


@pytest.mark.parametrize("seed", range(60))
def test_random_problems_against_quadrature(seed):
    assert random_densities.check(seed).partition(":")[0] in ("right", "refused", "undecided")


@pytest.mark.parametrize(
    ("text", "event", "expected"),
    [
        ("x: [0, 4]", "0.5^x < 1/4", S.Half),
        ("x: [0, 4]", "(1/3)^(x - 1) > 1/9", Rational(3, 4)),
        ("x: [0, pi]", "tan(x) > 1", Rational(1, 4)),
        ("x: 0..oo; E(x) = 1", "(-1)^x = 1", Rational(2, 3)),
        ("x: 0..oo; E(x) = 1", "(-2)^x > 3", Rational(1, 6)),
        ("x: 1..oo; prior: gamma(x)/gamma(x + 3)", "x = 1", Rational(2, 3)),
    ],
)
def test_probabilities(text, event, expected):
    assert solve(text).probability(event) == expected


@pytest.mark.parametrize(
    ("text", "digits"),
    [
        ("x: [0, 4]; E(max(0.5^x, 1/4)) = 0.5", "1.89108443964368532015688607844"),
        (f"{LINE}; prior: 1 - tanh(x)^2; E(x) = 1/2", "0.574165511429900401382689268841"),
    ],
)
def test_multipliers(text, digits):
    assert has_digits(problem(text).multipliers()[0], digits)


def test_a_sum_of_kernels():
    prior = "exp(-x^2) + exp(-(x-1)^2)"
    assert Family(Space(x=S.Reals), "x", prior=prior).domain is sp.true
    assert solve(f"{LINE}; prior: {prior}").mean("x") == S.Half


def test_a_series_that_the_table_does_not_cover_still_converges():
    assert has_digits(
        solve("k: 1..oo; prior: gamma(k)/gamma(k+3)/k").mean("k"), "1.26603411042823638834673962841"
    )
    assert Family(Space(k=S.Naturals), prior="gamma(k)/gamma(k+3)").partition_function == Rational(1, 4)


def test_a_slow_series_with_gamma_functions():
    found = solve("k: 0..oo; prior: gamma(k + 1/2)/gamma(k + 4)").mean("digamma(k + 1)")
    with mpmath.workdps(40):  # the sum of gamma(k + a) gamma(k + b) / (gamma(k + 4) k!) is Gauss's, at b = 1

        def total(b):
            return (
                mpmath.gamma(0.5)
                * mpmath.gamma(b)
                * mpmath.gamma(3.5 - b)
                / mpmath.gamma(3.5)
                / mpmath.gamma(4 - b)
            )

        assert has_digits(found, str(mpmath.diff(total, 1) / total(mpmath.mpf(1))))


def test_a_far_tail_of_a_series():
    tail = solve("k: 1..oo; prior: k^(-30)").probability("k > 100")
    assert float(tail) == pytest.approx(2.97323463603903490498746272514e-60, rel=1e-14, abs=0)


@pytest.mark.parametrize("feature", ["x^x", "exp(x^2/1000)", "gamma(x + 1)", "exp(exp(x/1000))"])
def test_features_that_outgrow_the_weight_far_out(feature):
    assert solve(f"{HALF}; E(x) = 1/200").mean(feature) == oo


@pytest.mark.parametrize(
    ("feature", "function"),
    [
        ("x^x", lambda t: t**t),
        ("exp(x^2/2)", lambda t: mpmath.exp(t**2 / 2)),
        ("gamma(x + 1)", lambda t: mpmath.gamma(t + 1)),
        ("digamma(x + 1)", lambda t: mpmath.digamma(t + 1)),
        ("log(erfc(x))", lambda t: mpmath.log(mpmath.erfc(t))),
        ("asinh(x)", mpmath.asinh),
        ("coth(x + 1)", lambda t: mpmath.coth(t + 1)),
    ],
)
def test_fast_features_have_proved_tails(feature, function):
    with mpmath.workdps(40):
        total = mpmath.quad(lambda t: function(t) * mpmath.exp(-t * t), [0, 1, 3, 8, 20])
        assert has_digits(
            solve(f"{HALF}; prior: exp(-x^2)").mean(feature), str(total * 2 / mpmath.sqrt(mpmath.pi))
        )


@pytest.mark.parametrize(
    ("feature", "expected"),
    [("cot(x)", log(sp.sin(1) / sp.sin(S.Half))), ("sec(x)", sp.atanh(sp.sin(1)) - sp.atanh(sp.sin(S.Half)))],
)
def test_derived_functions(feature, expected):
    assert has_digits(solve("x: [1/2, 1]").mean(feature), str((2 * expected).evalf(40)))


def test_a_tail_with_no_bound_is_refused():
    with pytest.raises(UnsupportedError, match="no bound is known towards x = oo"):
        solve(f"{HALF}; prior: exp(-x^2)").mean("besseli(0, x)")


def test_mass_that_escapes_at_both_ends():
    first = f"{HALF}; E(sqrt(x)) = 2; E(x + x^(-1/4)) = 6"
    with pytest.raises(NoMaximumError) as caught:
        solve(f"{first}; E(x^2 - x) = 994")
    assert float(caught.value.supremum) == pytest.approx(2.64306, abs=1e-5)


@pytest.mark.parametrize(("skew", "end"), [("1/2", "x = oo"), ("-1/2", "x = -oo")])
def test_the_end_that_mass_escapes_to(skew, end):
    with pytest.raises(NoMaximumError, match=f"nearer to {end}\\."):
        solve(f"{LINE}; E(x) = 0; E(x^2) = 1; E(x^3) = {skew}")


@pytest.mark.parametrize(
    "text",
    [
        "x: [0, 4]; prior: x^3 - pi*x + 1",
        "x: [0, 4]; prior: x^3 - pi*x + 2.143",
        "x: [0, 9]; prior: x + 3*cos(x)",
        "x: 0..oo; prior: ((x - 40)^3 + pi*x^2 - 4000)^2*0.5^x - 0.5^x*10^6",
    ],
)
def test_a_prior_that_goes_negative(text):
    with pytest.raises(InputError, match="must be positive"):
        solve(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x: [0, 2]; P(x < a) = 1/2", (a > 0) & (a < 2)),
        ("x: [0, 1]; prior: 1 + a*x", a >= -1),
        ("x: [-pi, pi]; prior: 1 + a*cos(x)", (a >= -1) & (a <= 1)),
        ("x: [a, b]", b > a),
        ("x: [a, 3]; prior: 1/x", (a > 0) & (a < 3)),
        ("x: [0, 1]; E(x) = m", (m > 0) & (m < 1)),
        ("x: [0, 3]; P(x < a) = 1/4; P(x < b) = 1/2; 0 < a; a < b; b < 3", (a > 0) & (b > a) & (b < 3)),
        (f"{HALF}; E(x) = m; m > -1", m > 0),
        (f"{HALF}; E(x) = m; m >= 2", m >= 2),
        (f"{HALF}; prior: exp(a*x^4 - x)", a <= 0),
        (f"{LINE}; E(x^2) = s^2", sp.Ne(s, 0)),
        (f"{LINE}; E(x^2) = s^2; E(abs(x)) <= s*sqrt(2/pi)", s > 0),
        (f"{HALF}; E(x) = -1", sp.false),
        (f"{HALF}; E(x) = m; m < 0", sp.false),
    ],
)
def test_conditions(text, expected):
    assert problem(text).conditions == expected


def test_a_parameter_is_not_taken_to_be_positive():
    p = solve(f"{LINE}; E(x^2) = s^2; E(abs(x)) <= s*sqrt(2/pi)")
    assert p.subs(s=2).variance("x") == 4
    with pytest.raises(InfeasibleError):
        p.subs(s=-1)


def test_cut_points_that_are_parameters():
    p = solve("x: [0, 3]; P(x < a) = 1/4; P(x < b) = 1/2; 0 < a; a < b; b < 3")
    heights = [p.density.subs({a: S.Half, b: 2, x: place}) for place in (Rational(1, 4), 1, Rational(5, 2))]
    assert heights == [S.Half, Rational(1, 6), S.Half]


def test_supports_that_cover_each_other_for_some_parameters():
    unit, narrow, any_width = solve("x: [0, 1]"), solve("x: [0, a]; a < 1"), solve("x: [0, a]")
    assert (kl_divergence(narrow, unit), cross_entropy(narrow, unit)) == (-log(a), 0)
    assert kl_divergence(unit, narrow) == oo
    assert [kl_divergence(any_width, unit).subs(a, v) for v in (S.Half, 1, 2)] == [log(2), 0, oo]
    for p, width in ((narrow, Rational(1, 4)), (any_width, Rational(1, 4)), (any_width, 4)):
        found = jensen_shannon(p, unit).subs(a, width)
        assert float(found) == pytest.approx(float(jensen_shannon([1, 0], ["1/4", "3/4"])))


def test_a_density_tells_infinitely_much_about_itself():
    p = Problem(Space(x=S.Reals, k=S.Naturals0), "E(x^2) = 1", "E(k) = 1").solve()
    assert (mutual_information(p, "x", "x"), mutual_information(p, ["k", "x"], "x")) == (oo, oo)
    assert (entropy(p, "x", given="x"), mutual_information(p, "x", "x", given="x")) == (-oo, 0)
    assert mutual_information(p, "k", "k") == entropy(p, "k") == 2 * log(2)


@pytest.mark.parametrize("features", [["x"], ["x^3"], ["x", "atan(x)"]])
def test_an_empty_family(features):
    with pytest.raises(InputError, match="empty"):
        Family(Space(x=S.Reals), *features).metric()


def test_the_fisher_metric_of_the_inverse_gaussian():
    weight = "x^(-3/2)*exp(-l*(x-mu)^2/(2*mu^2*x))"
    metric = Metric.fisher(weight, ["l", "mu"], Space(x=Interval(0, oo)))
    assert metric.metric([3, 2]) == sp.diag(Rational(1, 18), Rational(3, 8))


def test_a_generating_function_takes_negative_values():
    geometric, poisson = solve("x: 0..oo; E(x) = 1"), solve("x: 0..oo; prior: 1/x!; E(x) = m")
    assert [geometric.mean("a^x").subs(a, v) for v in (-S.Half, 0, -3, 3)] == [
        Rational(2, 5),
        S.Half,
        sp.nan,
        sp.nan,
    ]
    assert poisson.mean("a^x").subs({a: -2, m: 1}) == sp.exp(-3)


def test_tails_are_written_so_that_they_do_not_cancel():
    poisson, normal = solve("k: 0..oo; prior: 1/k!; E(k) = m"), solve(f"{LINE}; E(x^2) = 1")
    tail = pytest.approx(7.54262507720527847602e-21, rel=1e-12, abs=0)
    assert sp.lambdify(m, poisson.probability("k > 20"))(1.0) == tail
    assert sp.lambdify([], poisson.subs(m=1).probability("k > 20"))() == tail
    assert float(2.5 * poisson.subs(m=1).probability("k > 30")) == pytest.approx(1.1547e-34, rel=1e-3, abs=0)
    assert float(log(normal.probability("x < 10"))) == pytest.approx(-7.619853024160526e-24, rel=1e-12, abs=0)
    assert not normal.probability("10 < x < 11").has(sp.erf)
    assert "LogGamma" in to_wolfram(entropy(poisson))


def test_rounded_targets_are_consistent():
    third = 1 / 3 + 1e-3 / 7
    for low, high in ((0.1 + 0.2, 0.7), (third, 1 - third)):
        p = Problem(Space(x=Interval(0, 1)), sp.Eq(P("x < 1/2"), low), sp.Eq(P("x > 1/2"), high)).solve()
        assert float(p.probability("x < 1/2")) == pytest.approx(low, rel=1e-14)
    with pytest.raises(InfeasibleError):
        Problem(Space(x=Interval(0, 1)), sp.Eq(Mean(x), third), sp.Eq(Mean(2 * x), 2 * third + 1e-11)).solve()


def test_high_powers_in_a_prior():
    assert has_digits(entropy(solve("x: [0, 1]; prior: x^30*(1-x)^70")), "-1.677552346211374006529075617")


@pytest.mark.parametrize(
    "text",
    [
        f"{HALF}; E(x) = 9/4; P(x > 3) = 3/4",
        f"{LINE}; E(x^2) = 1; P(abs(x) > 2) = 1/4",
        f"{HALF}; E(x) = 1; P(x > 2) < 0",
    ],
)
def test_targets_on_the_edge_of_what_is_possible(text):
    with pytest.raises(InfeasibleError):
        solve(text)


def test_a_gumbel_density_far_from_zero():
    p = solve(f"{LINE}; E(-3*exp(-(x - 1000)/2)) = -3; E((x - 1000)/2000) = 1/1000")
    with mpmath.workdps(30):  # exp(-(x - 1000)/2) has a gamma density with the mean 1
        shape = mpmath.findroot(lambda k: mpmath.digamma(k) - mpmath.log(k) + 1, 0.6)
        assert float(p.variance("x")) == pytest.approx(float(4 * mpmath.psi(1, shape)), rel=1e-12)
