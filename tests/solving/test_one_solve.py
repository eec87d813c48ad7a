"""What the one solve does for tables, it does for densities and series."""

import random

import numpy as np
import pytest
import sympy as sp
from scipy.optimize import minimize
from scipy.special import logsumexp

from kangaroo_sym import InfeasibleError, NoMaximumError, Problem, UnsupportedError, to_wolfram

R = sp.Rational
a, b, m, s, x = sp.symbols("a b m s x")
# Each with the nodes and weights of a rule that is exact enough for it.
MIDPOINTS = (np.arange(120_000) + 0.5) / 10_000
SPACES = {
    "x: 0..11": (np.arange(12.0), 1.0),
    "x: [0, 12]": (MIDPOINTS, 1e-4),
    "x: 0..oo; E(x) <= 7": (np.arange(600.0), 1.0),
    "x: [0, oo); E(x) <= 7": ((np.arange(150_000) + 0.5) / 500, 2e-3),
}


def problem(text):
    return Problem.parse(text.replace(";", "\n"))


@pytest.mark.parametrize("space", SPACES)
@pytest.mark.parametrize("seed", range(2))
def test_many_inequalities_against_a_bounded_dual_in_floats(space, seed):
    chance, (nodes, weight) = random.Random(seed), SPACES[space]
    shares = np.cumsum([chance.uniform(1, 4) for _ in range(12)])
    rows = [
        (f"P(x < {k})", nodes < k, shares[k - 1] / shares[-1], chance.choice([1, -1])) for k in range(1, 12)
    ]
    rows = [(name, values, round(share - side * 0.01, 3), side) for name, values, share, side in rows]
    text = "; ".join(f"{name} {'>=' if side > 0 else '<='} {target}" for name, _, target, side in rows)
    rows = [("", nodes, 7, -1), *rows] if "E(x)" in space else rows
    _, features, targets, sides = map(np.array, zip(*rows))

    def dual(y):
        total = logsumexp(scores := y @ features)
        return total + np.log(weight) - y @ targets, features @ np.exp(scores - total) - targets

    bounds = [(0, None) if side > 0 else (None, 0) for side in sides]
    options = {"ftol": 1e-16, "gtol": 1e-10}
    expected = minimize(dual, sides * 0.1, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    assert list(map(float, problem(f"{space}; {text}").multipliers())) == pytest.approx(expected, abs=2e-5)


@pytest.mark.parametrize("space", ["x: 0..11", "x: [0, 12]", "x: 0..oo"])
def test_a_conflict_among_many_inequalities(space):
    bins = [f"P({k} <= x < {k + 1}) >= {0.45 if k in (2, 5, 9) else 0.001}" for k in range(12)]
    with pytest.raises(InfeasibleError) as error:
        problem("; ".join([space, *bins])).solve()
    assert error.value.conflict == (bins[2], bins[5], bins[9])


def test_many_inequalities_that_hold_no_mass_in():
    with pytest.raises(NoMaximumError):
        problem("x: [0, oo); " + "; ".join(f"P({k} < x < {k + 1}) >= 0.05" for k in range(10))).solve()


def test_inequalities_that_depend_on_parameters_wait_for_values():
    waiting = problem("x: (-oo, oo); E(x) >= m; E(x^2) <= s")
    # The normal density with the mean max(m, 0).
    assert [y.subs({m: 1, s: 3}) for y in waiting.multipliers()] == [R(1, 2), -R(1, 4)]
    assert waiting.solve().density.subs({m: -1, s: 2}) == sp.exp(-(x**2) / 4) / (2 * sp.sqrt(sp.pi))
    assert waiting.solve().subs(m=1, s=2).variance("x") == 1
    assert waiting.conditions.subs({m: 1, s: 2}) and not waiting.conditions.subs({m: 2, s: 2})
    with pytest.raises(UnsupportedError, match="inequalities"):
        to_wolfram(waiting.multipliers()[0])


@pytest.mark.parametrize(
    ("low", "high", "share"), [("2/3", "3/4", "2/3"), ("1/5", "1/4", "1/4"), ("0", "1", "1/2")]
)
def test_a_conditional_range_with_parameters(low, high, share):
    density = (
        problem("x: [0, 1]; a <= P(x < 1/4 | x < 1/2) <= b").solve().density.subs({a: R(low), b: R(high)})
    )
    first, second = (float(density.subs(x, R(k, 8))) for k in (1, 3))
    assert first / (first + second) == pytest.approx(float(R(share)))


def test_a_waiting_multiplier_of_a_density_has_a_slope_and_an_inverse():
    (multiplier,) = problem("x: [0, 1]; E(x) = m").multipliers()
    (mean,) = sp.solve(multiplier - 1, m)
    assert float(mean) == pytest.approx(1 / (np.e - 1))
    variance = 1 - np.e / (np.e - 1) ** 2  # of exp(x) on [0, 1]
    assert float(multiplier.diff(m).subs(m, R(58197670687, 10**11))) == pytest.approx(1 / variance)


def test_a_block_with_a_formula_does_not_wait_for_another():
    assert problem("x: [0, oo); y: [0, 1]; E(x) = m; E(y) = s").multipliers()[0] == -1 / m


def test_a_supremum_is_that_of_all_blocks():
    with pytest.raises(NoMaximumError) as error:
        problem("x: [0, oo); y: [0, 2]; E(x) = 1; E(x^2) = 3").solve()
    assert error.value.supremum == 1 + sp.log(2)


@pytest.mark.parametrize("space", ["x: 0..3", "x: [0, 4]", "x: 0..oo; E(x) = 2"])
def test_events_that_cover_every_case(space):
    with pytest.raises(InfeasibleError, match="their total is 101/100"):
        problem(f"{space}; P(x < 2) = 0.4; P(x >= 2) = 0.61").solve()


def test_a_formula_is_right_where_a_pivot_cancelled():
    scaled = problem("A: true, false; a*P(A) = a*b")
    assert [scaled.solve()[0].subs({a: value, b: R(1, 5)}) for value in (0, 2)] == [R(1, 2), R(1, 5)]


def test_what_cannot_be_decided_is_not_called_impossible():
    """It holds at b = 0."""
    text = "R: true, false; B: true, false; prior: 0, 1, 1, 2; P(R or B) = b; P(B | R) <= b; P(R | B) = 1"
    assert problem(text.replace("b;", "0;")).solve().probabilities == (0, 0, 0, 1)
    with pytest.raises(UnsupportedError):
        _ = problem(text).conditions


@pytest.mark.parametrize("trait", ["x: [0, oo)", "x: (-oo, oo)", "x: 0..oo"])
@pytest.mark.parametrize(
    "statements",
    [["P(abs(x) > 3) <= 0"], ["P(abs(x) < 2) >= 1/4", "P(2 <= abs(x) < 5) >= 3/4"], ["P(abs(x) < 2) >= 1"]],
)
def test_inequalities_that_empty_a_tail_are_equations(trait, statements):
    equations = [statement.replace(") <=", ") =").replace(") >=", ") =") for statement in statements]
    found, expected = (Problem.parse("\n".join([trait, *lines])).solve() for lines in (statements, equations))
    assert found.density == expected.density
    assert found.probability("abs(x) > 5") == 0


@pytest.mark.parametrize("trait", ["x: [0, oo)", "x: (-oo, oo)", "x: 0..oo", "x: 0..9", "x: [0, 9]"])
@pytest.mark.parametrize(
    "statements",
    [
        ["E(x) < 2", "E(x) > 2"],
        ["E(x) = 2", "E(x) > 2"],
        ["P(abs(x) < 2) = 1", "P(x > 3) > 0"],
        ["P(x < 2) = 1/2", "P(x >= 2) > 1/2"],
        ["E(x) = 2", "E(x^2) = 5", "Var(x) < 1"],
    ],
)
def test_a_strict_inequality_that_others_make_an_equation_is_impossible(trait, statements):
    with pytest.raises(InfeasibleError):
        Problem.parse("\n".join([trait, *statements])).solve()


def test_conditions_give_the_supremum_of_all_traits():
    """Two exponentials, of entropies 1 and 1 + log 2."""
    with pytest.raises(NoMaximumError) as caught:
        _ = Problem.parse("x: [0, oo)\ny: [0, oo)\nE(x) = 1\nE(x^2) = 3\nE(y) = 2").conditions
    assert caught.value.supremum == 2 + sp.log(2)
