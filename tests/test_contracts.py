"""The manual's promises, each over a table, a series and a density."""

import json
import pickle

import mpmath
import pytest
import sympy as sp
from sympy import Interval, Rational, S

from kangaroo_sym import (
    Family,
    InfeasibleError,
    InputError,
    Mean,
    NoMaximumError,
    PrecisionError,
    Problem,
    Space,
    cross_entropy,
    enclose,
    entropy,
    jensen_shannon,
    kl_divergence,
    mutual_information,
    to_json,
    to_latex,
    to_wolfram,
)

SUPPORTS = {"table": range(15), "series": S.Naturals0, "density": Interval(0, sp.oo)}
CLOSED, IMPLICIT = ["E(x) = 2"], ["E(x) = 2", "E(sqrt(1 + x)) = 1.65"]
m = sp.Symbol("m")


@pytest.fixture(params=SUPPORTS)
def space(request):
    return Space(x=SUPPORTS[request.param])


@pytest.fixture(params=[CLOSED, IMPLICIT], ids=["one mean", "two means"])
def problem(request, space):
    return Problem(space, *request.param)


def close(a, b):
    return abs(float(a) - float(b)) < 1e-12 * max(1, abs(float(b)))


def total(space, function):
    if isinstance(space.traits[0].support, Interval):
        return mpmath.quad(function, [0, 2, 10, 50, 400])
    return mpmath.fsum(map(function, space.traits[0].values or range(400)))


def test_the_solution_is_the_exponential_of_its_multipliers(space, problem):
    first, second = [*map(float, problem.multipliers()), 0][:2]

    def weight(t):
        return mpmath.exp(first * t + second * mpmath.sqrt(1 + t))

    z, p = total(space, weight), problem.solve()
    assert close(total(space, lambda t: t * weight(t)) / z, 2)
    assert close(p.mean("x^2"), total(space, lambda t: t * t * weight(t)) / z)
    assert close(entropy(p), -total(space, lambda t: weight(t) / z * mpmath.log(weight(t) / z)))


def test_what_the_statements_fix_is_exact(problem):
    p = problem.solve()
    assert (p.mean("x"), p.mean("3*x - 1"), p.probability("x >= 0"), p.probability("x < 0")) == (2, 5, 1, 0)


def test_digits_are_enclosed_and_survive_a_pickle(problem):
    value = entropy(problem.solve())
    low, high = enclose(value, 30)
    assert 0 <= high - low < 1e-29 and abs(Rational(value.evalf(32)) - low) < 1e-29
    assert pickle.loads(pickle.dumps(value)).evalf(25) == value.evalf(25)


def test_measures_keep_their_identities(space, problem):
    p, q = problem.solve(), Problem(space, "E(x) = 3").solve()
    assert kl_divergence(p, p) == 0 < kl_divergence(p, q)
    assert close(cross_entropy(p, q), entropy(p) + kl_divergence(p, q))
    assert close(entropy(p, base=2) * sp.log(2), entropy(p))
    assert 0 < jensen_shannon(p, q) < sp.log(2)


def test_conditioning_is_a_ratio(problem):
    p = problem.solve()
    assert close(p.mean("x | x > 3"), p.mean("x*(x > 3)") / p.probability("x > 3"))
    assert close(p.given("x > 3").mean("x"), p.mean("x | x > 3"))
    with pytest.raises(InputError, match="impossible"):
        p.given("x < 0")


def test_a_statement_that_follows_and_a_slack_inequality_have_the_multiplier_zero(space):
    alone = Problem(space, *CLOSED).multipliers()
    assert Problem(space, *CLOSED, "E(2*x + 1) = 5", "P(x > 3) <= 0.9").multipliers() == (*alone, 0, 0)
    assert Problem(space, "E(x) <= 2").multipliers() == alone


def test_a_strict_inequality_that_binds_leaves_no_maximum(space):
    with pytest.raises(NoMaximumError) as caught:
        Problem(space, "E(x) < 2").solve()
    assert close(caught.value.supremum, entropy(Problem(space, *CLOSED).solve()))


def test_a_conflict_is_minimal(space):
    impossible = Problem(space, "E(x) = 1", "P(x > 9) = 0.01", "P(x > 4) = 1/2")
    with pytest.raises(InfeasibleError) as caught:
        impossible.solve()
    assert caught.value.conflict == ("E(x) = 1", "P(x > 4) = 1/2")
    assert impossible.conditions is sp.false


def test_forced_zeros_have_an_infinite_multiplier(space):
    problem = Problem(space, "P(x > 3) = 0")
    assert (problem.multipliers(), problem.solve().probability("x > 5")) == ((-sp.oo,), 0)


def test_substituting_gives_what_solving_with_the_number_gives(space):
    general = Problem(space, sp.Eq(Mean("x"), m))
    assert close(general.solve().subs(m=2).variance("x"), Problem(space, *CLOSED).solve().variance("x"))
    assert general.conditions.subs(m, 2) and not general.conditions.subs(m, -1)
    with pytest.raises(InfeasibleError):
        general.solve().subs(m=-1)


def test_the_scale_of_a_prior_changes_z_and_no_solution(space):
    small, large = (Problem(space, *CLOSED, prior=f"{scale}*(1 + x)") for scale in (1, 7))
    assert close(small.multipliers()[0], large.multipliers()[0])
    totals = [Family(space, "x", prior=f"{scale}*(1 + x)").potential([-1]) for scale in (1, 7)]
    assert close(totals[1], mpmath.log(total(space, lambda t: 7 * (1 + t) * mpmath.exp(-t))))
    assert close(totals[1] - totals[0], sp.log(7))


def test_a_negative_prior_is_refused(space):
    with pytest.raises(InputError, match=r"positive|negative"):
        Problem(space, *CLOSED, prior="(x - 2)*(x - 4) + 1/2").solve()


def test_the_metric_is_the_covariance_of_the_features(problem):
    p = problem.solve()
    assert close(problem.family.metric(p)[0, 0], p.variance("x"))
    assert all(map(close, problem.family.multipliers(p), problem.multipliers()))


def test_traits_that_no_statement_links_are_independent(space):
    support = space.traits[0].support or space.traits[0].values
    p = Problem(Space(x=support, y=support), "E(x) = 2", "E(y) = 3").solve()
    assert (mutual_information(p), p.covariance("x", "y")) == (0, 0)


def test_every_result_exports(problem):
    for result in (
        problem,
        problem.solve(),
        problem.steps(),
        problem.multipliers(),
        entropy(problem.solve()),
    ):
        assert to_latex(result) and to_wolfram(result) and json.loads(to_json(result))


def test_whatever_rests_on_a_confirmed_number_is_not_proved(space):
    die = Family(Space(face=range(1, 7)), "face", "face^2")
    confirmed = die.distance((0, 0), (Rational(1, 5), Rational(-1, 50)))
    assert not confirmed.proved
    value = Problem(space, sp.Eq(Mean("x"), 2 + confirmed)).solve().variance("x")
    assert "unproved" in str(value)
    with pytest.raises(PrecisionError, match="not proved"):
        enclose(value)
