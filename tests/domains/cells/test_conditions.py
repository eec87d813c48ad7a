"""With parameters, conditions are exactly where an answer holds. SymPy's solvers never miss a solution silently."""

import pickle

import pytest
import sympy as sp
from random_parameters import check

from kangaroo_sym import InfeasibleError, NoMaximumError, Problem

R = sp.Rational
a, b, m, v = sp.symbols("a b m v")


def events(lines):
    return Problem.parse("A: true, false\nB: true, false\n" + lines.replace(";", "\n"))


def die(lines):
    return Problem.parse("face: 1..6\n" + lines.replace(";", "\n"))


@pytest.mark.parametrize("seed", [*range(40), 3419, 3458])
def test_substituting_after_solving_agrees_with_substituting_before(seed):
    check(seed, points=4)


@pytest.mark.parametrize(
    ("lines", "parts"),
    [
        ("P(A & B) = a; P(A & not B) = b", [a >= 0, b >= 0, a + b <= 1]),
        ("P(A) <= a; P(B) <= b; P(A or B) > 0", [a >= 0, b >= 0, a + b > 0]),
        ("P(A) = a; P(B) = 2*a; a > 0; a < 3", [a > 0, a <= R(1, 2)]),
        ("P(A) = a; a != 0", [a > 0, a <= 1]),
        ("P(A) = 1/a", [a >= 1]),
        ("P(A) = a^2", [a >= -1, a <= 1]),
        ("P(A) = a^2 - 1", [a >= -sp.sqrt(2), a <= sp.sqrt(2), (a <= -1) | (a >= 1)]),
        ("P(A) = a^2 + 2", [sp.false]),
        ("P(A) = exp(a)", [sp.exp(a) <= 1]),
        ("P(A) = sqrt(a)", [a >= 0, sp.sqrt(a) <= 1]),
        ("P(A) = a*b; a > 0; b > 0", [a > 0, b > 0, a * b <= 1]),
        ("P(A) = a; P(B) = b; P(A & B) = a*b", [a >= 0, a <= 1, b >= 0, b <= 1]),
        ("P(A) = b; P(A & B) = a^2", [b <= 1, b >= a**2]),
        ("P(A) = b/a; a > 0", [a > 0, b >= 0, a >= b]),
        ("P(B | A) = 1/2; P(A & B) = a", [a > 0, a <= R(1, 2)]),
        ("P(A) <= a; P(B | A) = 2", [sp.Eq(a, 0)]),
        ("a*P(A) = a*b", [sp.Eq(a, 0) | (b >= 0), sp.Eq(a, 0) | (b <= 1)]),
        ("prior: a, 1 - a, 1, 1", [a >= 0, a <= 1]),
        ("prior: a, a, a, a", [a > 0]),
        ("prior: a, b, 1, 1; P(A) = 1/2", [a >= 0, b >= 0, (a > 0) | (b > 0)]),
    ],
)
def test_conditions_are_exact_and_have_no_redundant_part(lines, parts):
    assert events(lines).conditions == sp.And(*parts)


def test_an_end_is_open_where_the_strict_bound_is_the_tightest():
    span = events("P(A) > a; P(A) >= b").bounds("P(A)")
    assert span.subs(a, R(1, 2)).subs(b, R(1, 4)) == sp.Interval.Lopen(R(1, 2), 1)
    assert span.subs({a: R(1, 2), b: R(1, 2)}) == sp.Interval.Lopen(R(1, 2), 1)
    assert span.subs({a: R(1, 4), b: R(1, 2)}) == sp.Interval(R(1, 2), 1)
    assert span.subs({a: -1, b: -1}) == sp.Interval(0, 1)
    assert span.contains(R(1, 2)).subs({a: R(1, 2), b: 0}) is sp.false
    assert pickle.loads(pickle.dumps(span)) == span


def test_an_end_is_open_where_a_strict_inequality_takes_only_a_corner():
    span = events("P(B) = b; P(A or B) > 0").bounds("P(A)")
    assert span.subs(b, 0) == sp.Interval.Lopen(0, 1)
    assert span.subs(b, R(1, 2)) == sp.Interval(0, 1)


def test_bounds_follow_a_prior_that_loses_a_cell():
    span = Problem.parse("x: 0..2\nprior: 1 + a*x\nE(x) = 1/2").bounds("P(x = 1)")
    assert span.subs(a, 0) == sp.Interval(0, R(1, 2))
    assert span.subs(a, -R(1, 2)) == sp.FiniteSet(R(1, 2))


def test_a_formula_has_no_value_where_there_is_no_maximum():
    cell = events("P(A) > a").solve()[0]
    assert (cell.subs(a, R(1, 4)), cell.subs(a, R(1, 2))) == (R(1, 4), sp.nan)
    with pytest.raises(NoMaximumError):
        die("E(face) > m").solve()[0].subs(m, 4)


def test_a_factor_may_be_negative():
    p = Problem.parse("x: 1..3\nP(x = 1) = a*P(x = 2)").solve()
    assert [cell.subs(a, -2) for cell in p] == [0, 0, 1]
    assert [cell.subs(a, 0) for cell in p] == [0, R(1, 2), R(1, 2)]


def test_no_real_value_is_infeasible():
    with pytest.raises(InfeasibleError, match="any values"):
        events("P(A) = a^2 + 2").solve()


def test_a_multiplier_is_inverted():
    multiplier = die("E(face) = m").multipliers()[0]
    (found,) = sp.solve(sp.Eq(multiplier, 1), m)
    assert abs(found - R("5.43293276307174108889445172337")).evalf(40) < 1e-28
    assert sp.solveset(multiplier, m, sp.S.Reals) == sp.FiniteSet(R(7, 2))
    assert pickle.loads(pickle.dumps(multiplier)) == multiplier
    # With P(face = 2) fixed, the other faces have the weights 2, 8, 16, 32 and 64.
    tilted = die("E(face) = 2*m + 1; P(face = 2) = 1/5").multipliers()[0]
    assert sp.solve(sp.exp(tilted) - 2, m) == [(R(2, 5) + R(4, 5) * R(634, 122) - 1) / 2]


@pytest.mark.parametrize(
    "number", [die("E(face) = m").solve()[2], die("E(face) = m; E(face^2) = v").multipliers()[0]]
)
def test_other_implicit_numbers_are_not_said_to_have_no_solution(number):
    with pytest.raises(NotImplementedError):
        sp.solve(number - R(1, 6), m)
    assert isinstance(sp.solveset(number - R(1, 6), m, sp.S.Reals), sp.ConditionSet)


@pytest.mark.parametrize("other", ["", "; P(B) = v"])
def test_conditions_are_exact_on_a_curve_where_a_statement_says_nothing(other):
    problem = events("(a*b - 1)*P(A) = m" + other + "; P(A & B) = 0; P(A or B) = 1")
    conditions = pickle.loads(pickle.dumps(problem.conditions))
    points = [(R(1, 2), 0), (R(1, 2), 1), (1, R(1, 2)), (1, 2)]
    found = [conditions.subs({a: 2, b: second, m: target, v: R(1, 2)}) for second, target in points]
    assert found == [True, False, True, False]


def test_a_formula_is_right_on_a_curve_where_its_divisor_has_cancelled():
    share = events("(a*b - 1)*P(A) = (a*b - 1)/4").solve().probability("A")
    assert [share.subs({a: 2, b: second}) for second in (1, R(1, 2))] == [R(1, 4), R(1, 2)]


def test_a_mean_of_symbolic_values_lies_between_them():
    assert die("E(a*face) = m").conditions == ((a >= m) | (6 * a >= m)) & ((m >= a) | (m >= 6 * a))
