"""Values of a parameter at which a piece is empty or a term is absent, and means whose parts are infinite."""

import mpmath
import pytest
import sympy as sp
from sympy import Interval, Rational, S, oo

from kangaroo_sym import (
    Distribution,
    Family,
    InfeasibleError,
    InputError,
    Problem,
    Space,
    UnsupportedError,
    entropy,
    jensen_shannon,
    kl_divergence,
)

a, b = sp.symbols("a b")
UNIT, HALF, LINE = Space(x=Interval(0, 1)), Space(x=Interval(0, oo)), Space(x=S.Reals)
COUNTS, QUADRANT = Space(k=S.Naturals0), Space(x=Interval(0, oo), y=Interval(0, oo))
GRID = [Rational(n, 2) for n in range(-5, 6)]


@pytest.mark.parametrize(
    ("space", "statements", "prior", "holds"),
    [
        (HALF, ["E(x) = a", "E(x) < 1"], None, lambda a: 0 < a < 1),
        (HALF, ["E(x) = a", "E(2*x) >= 2"], None, lambda a: a >= 1),
        (HALF, ["E(x) <= a", "E(x) >= 1"], None, lambda a: a >= 1),
        (QUADRANT, ["E(x) = a", "E(y) = 1", "E(x + y) <= 3"], None, lambda a: 0 < a <= 2),
        (HALF, ["P(x < a) = 1"], None, lambda a: a > 0),
        (LINE, ["P(x < a) = 0", "E(x) = 1"], None, lambda a: a < 1),
        (LINE, ["E(x^2) = -a^2 - 1"], None, lambda a: False),
        (HALF, ["E(x) = -a^2"], None, lambda a: False),
        (UNIT, ["E(x) = 1/2", "E(x^2) = 1/4 + a/7"], None, lambda a: 0 < a < Rational(7, 4)),
        (UNIT, [], "1 + (x < a)/x", lambda a: a <= 0),
        (UNIT, [], "1 - 2*(x < a)", lambda a: a <= 0),
        (UNIT, [], "max(a - x, 0)", lambda a: a > 0),
        (UNIT, [], "a*x + a^2", lambda a: a > 0 or a <= -1),
        (HALF, [], "a + exp(-x)", lambda a: a == 0),
        (HALF, [], "(a + x)^(-2)", lambda a: a > 0),
        (HALF, [], "exp(-x) - exp(-a*x)", lambda a: a > 1),
        (LINE, [], "1/cosh(a*x)", lambda a: a != 0),
    ],
)
def test_conditions_are_where_there_is_a_solution(space, statements, prior, holds):
    conditions = Problem(space, *statements, prior=prior).conditions
    assert [bool(conditions.subs(a, value)) for value in GRID] == [bool(holds(value)) for value in GRID]


@pytest.mark.parametrize(
    ("space", "prior", "feature", "means"),
    [
        (HALF, "exp(-x)", "(x < a)/x", {-1: 0, 0: 0, 1: oo}),
        (UNIT, "1 + a*x", "1/(1 - x)", {-1: 2, 0: oo, 1: oo}),
        (HALF, "a*exp(-x/2) + exp(-2*x)", "exp(x)", {0: 2, 1: oo}),
        (HALF, "exp(-x)", "exp(a*x^2)", {0: 1, 1: oo}),
        (Space(x=Interval(1, oo)), "x^(-3)", "exp(a*x)", {0: 1, 1: oo}),
        (COUNTS, "2^(-k)", "a^k*sqrt(k)", {0: 0, 2: oo, 3: oo}),
        (COUNTS, "(k - a)^2/2^k", "k < 3", {0: Rational(1, 4), 1: Rational(5, 16), 2: Rational(3, 4)}),
    ],
)
def test_a_mean_where_a_term_or_a_piece_is_absent(space, prior, feature, means):
    mean = Problem(space, prior=prior).solve().mean(feature)
    assert {value: mean.subs(a, value) for value in means} == means


def test_a_family_has_a_domain_for_each_sign():
    first, second = sp.symbols("lambda_1 lambda_2")
    domain = Family(HALF, "x^a", "log(x)").domain  # the gamma and the inverse gamma
    assert [domain.subs({a: s, first: -1, second: t}) for s in (1, -1) for t in (0, -2)] == [
        True,
        False,
        False,
        True,
    ]
    domain = Family(UNIT, "(x < a)*log(x)").domain
    assert [domain.subs({a: s, first: t}) for s in (-1, 1) for t in (0, -2)] == [True, True, True, False]


def test_the_edge_of_a_family_gives_a_number_or_an_error():
    assert Family(Space(x=Interval(1, oo)), "x", "log(x)").dual_potential((0, -2)) == -2
    with pytest.raises(InputError, match="moments are infinite"):
        Family(HALF, "x", prior="1/(1 + x)^3").metric((0,))


@pytest.mark.parametrize(
    ("feature", "value"),
    [
        ("max((-1)^k, 0)", lambda k: max((-1) ** k, 0)),
        ("min((-1)^k, 0)", lambda k: min((-1) ** k, 0)),
        ("max((-1/2)^k, 0)", lambda k: max((-0.5) ** k, 0)),
        ("abs((-1)^k)", lambda k: 1),
    ],
)
def test_switches_of_alternating_terms(feature, value):
    mean = Problem(COUNTS, "E(k) = 1").solve().mean(feature)
    assert float(mean) == pytest.approx(sum(value(k) / 2 ** (k + 1) for k in range(60)))


def test_products_with_an_infinite_factor():
    p = Problem(QUADRANT, "E(x) = 1", "E(y) = 1").solve()
    assert (p.mean("(x < 0)/y"), p.mean("(x - 1)^2/y")) == (0, oo)
    for ask in (lambda: p.mean("(x - 1/2)/y"), lambda: p.mean("log(x)/y"), lambda: p.covariance("x", "1/y")):
        with pytest.raises(InputError, match="does not exist"):
            ask()
    with pytest.raises(UnsupportedError):
        Problem(Space(x=S.Reals, y=S.Reals), prior="1/(1 + x^2)/(1 + y^2)").solve().mean("(x - y)^2")


def test_a_statement_says_nothing_where_others_empty_its_condition():
    space = Space(x=Interval(0, 5))
    assert Problem(space, "P(x > 2) = 0", "P(x > 3 | x > 2) = 1/2").solve().mean("x") == 1
    with pytest.raises(InfeasibleError):
        Problem(space, "P(x > 3 | x > 2) = 1/3", "P(x > 3 | x > 2) = 1/2").solve()


def test_single_zeros_of_a_series_count_in_divergences():
    p, q = (Problem(COUNTS, prior=prior).solve() for prior in ("k/2^k", "(k - 1)^2/2^k"))
    assert kl_divergence(Problem(COUNTS, "E(k) = 1").solve(), p) == oo
    pairs = [(k / 2 ** (k + 1), (k - 1) ** 2 / 2 ** (k + 2)) for k in range(90)]
    expected = sum(u * mpmath.log(2 * u / sum(pair)) / 2 for pair in pairs for u in pair if u)
    assert float(jensen_shannon(p, q)) == pytest.approx(float(expected))


def test_a_divergence_is_finite_where_the_uncovered_cells_are_empty():
    divergence = kl_divergence(Distribution([a, 1 - a]), [0, 1])
    assert [divergence.subs(a, value) for value in (0, S.Half)] == [0, oo]


def test_a_standing_sum_gets_proved_digits():
    masses = [(k + 2) / mpmath.mpf(2) ** k / 6 for k in range(90)]
    found = entropy(Problem(COUNTS, prior="(k + a)/2^k").solve()).subs(a, 2)
    assert float(found) == pytest.approx(float(-sum(p * mpmath.log(p) for p in masses)), rel=1e-13)


def test_far_and_narrow_events():
    assert float(Problem(LINE, prior="1/(1 + x^2)").solve().probability("x > 1e30")) == pytest.approx(
        float(1e-30 / mpmath.pi), rel=1e-14, abs=0
    )
    tail = Problem(HALF, prior="x^(401/2)*exp(-x)").solve().probability("x > 200")
    assert float(tail) == pytest.approx(float(mpmath.gammainc(201.5, 200, regularized=True)))


def test_a_mean_is_finite_where_a_factor_vanishes_at_the_pole():
    mean = Problem(UNIT).solve().mean("(1 - x)^a*log(x)")
    assert float(mean.subs(a, Rational(-3, 2))) == pytest.approx(float(-4 * mpmath.log(2)))
    mean = Problem(UNIT).solve().mean("(1 - x)^a*(1 - x^2)")
    assert [float(mean.subs(a, value)) for value in (Rational(-3, 2), -2)] == pytest.approx(
        [10 / 3, mpmath.inf]
    )


def test_a_standing_sum_is_shown_and_takes_floats_and_the_name_of_its_variable():
    assert "Sum(exp(-a*k**2)" in str(Problem(COUNTS, prior="exp(-a*k^2)").solve())
    poisson, k = entropy(Problem(COUNTS, "E(k) = a", prior="1/k!").solve()), sp.Symbol("k")
    masses = [mpmath.exp(-2.5) * 2.5**n / mpmath.factorial(n) for n in range(60)]
    expected = float(-sum(p * mpmath.log(p) for p in masses))
    assert float(poisson.subs(a, 2.5)) == pytest.approx(expected)
    assert float(poisson.subs(a, k).subs(k, Rational(5, 2))) == pytest.approx(expected)


def test_what_holds_at_special_values_is_solved_there():
    a, b = sp.symbols("a b")
    flat = Problem(UNIT, "E(a*x) = 0")
    assert flat.conditions == sp.Eq(a, 0) and flat.solve().density == 1
    halves = Problem(UNIT, "P(x < 1/4 | x < 1/2) = a", "P(x > 1/4 | x < 1/2) = b")
    third, half = sp.Rational(1, 3), sp.S.Half
    assert halves.conditions.subs({a: third, b: 2 * third}) and not halves.conditions.subs(
        {a: third, b: half}
    )
    assert halves.solve().subs(a=half, b=half).probability("x < 1/2") == half
    with pytest.raises(InfeasibleError):
        halves.solve().subs(a=third, b=half)


def test_a_mixture_whose_parts_fall_at_very_different_rates():
    def weight(x):
        return mpmath.erfc(x) + 3 * mpmath.rgamma(1 + x)

    (multiplier,) = Problem(HALF, "E(sqrt(1 + x^2)) = 2", prior="erfc(x) + 3/gamma(1 + x)").multipliers()
    tilt, stops = float(multiplier), [0, 1, 3, 10, 60]
    gap = mpmath.quad(
        lambda x: (mpmath.hypot(1, x) - 2) * weight(x) * mpmath.exp(tilt * mpmath.hypot(1, x)), stops
    )
    assert abs(gap) < 1e-12
