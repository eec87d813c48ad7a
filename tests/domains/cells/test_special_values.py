"""Statements that hold only where their parameters make them dependent, and cells that are 0 on whole pieces."""

import itertools

import pytest
import sympy as sp
from sympy import Rational as R

from kangaroo_sym import InfeasibleError, Problem, Space, entropy, kl_divergence, mutual_information

a, b = sp.symbols("a b")
ROOS = Space(hand=["right", "left"], eyes=["blue", "green"])
VALUES = [0, R(1, 3), R(1, 2), R(2, 3), 1, 2]


@pytest.mark.parametrize(
    ("statements", "prior"),
    [
        (["P(blue | right) = {a}", "P(green | right) = {b}"], None),
        (["P(right) = 1", "P(right | blue) = {b}"], None),
        (["P(blue | right) = {a}"], [0, 1, 1, 2]),
        (["P(blue | right) = {a}", "P(blue | left) = 1/2", "P(blue) = 1/2"], None),
        (["P(blue | right) = {a}", "P(blue | left) = {b}", "P(blue) = {a}"], None),
    ],
)
def test_the_answer_is_that_of_substituting_first(statements, prior):
    problem = Problem(ROOS, *(s.format(a="a", b="b") for s in statements), prior=prior)
    solution, solved = problem.solve(), 0
    for s, t in itertools.product(VALUES, repeat=2):
        try:
            expected = Problem(ROOS, *(text.format(a=s, b=t) for text in statements), prior=prior).solve()
        except InfeasibleError:
            continue
        cells = [cell.subs({a: s, b: t}) for cell in solution]
        if sp.nan not in cells:
            assert list(map(float, cells)) == pytest.approx(list(map(float, expected)))
            solved += 1
    assert solved


def test_conditions_name_the_special_values():
    assert Problem(ROOS, "P(right) = 1", "P(right | blue) = b").conditions == sp.Eq(b, 1)
    three = Space(x=[0, 1, 2])
    assert Problem(three, "a*P(x = 0) = 0", "E(x) = 1/2").conditions == sp.Eq(a, 0)
    with pytest.raises(InfeasibleError):
        Problem(three, "P(x = 0) = a*P(x = 1)", "E(x) = 3").solve()


def test_measures_of_a_piecewise_solution():
    p, point = Problem(ROOS, "P(right) = a", "P(blue) = b").solve("least_squares"), {a: R(9, 10), b: R(4, 5)}
    table = p.subs(point)
    assert 0 in table.probabilities
    for measure in (entropy, mutual_information):
        assert float(measure(p).subs(point)) == pytest.approx(float(measure(table)))
    assert kl_divergence([R(1, 4)] * 4, p).subs(point) == sp.oo


def test_a_cell_is_right_at_a_value_that_makes_others_infinite():
    """At b = 0 both statements say that P(x = 1) = 0. Elsewhere the second, less the first, makes it 1."""
    p = Problem.parse("x: -1, 0, 1\nP(x = 1 | x >= 0) = b\nP(x = 1) - b*P(x = 0) = b").solve()
    assert [p[2].subs("b", value) for value in (0, 1)] == [0, 1]


def test_a_conditional_probability_may_be_certain():
    """One cell of four is empty, and the others are equal."""
    p = Problem.parse("a: 0, 1\nb: 0, 1\nP(a = 1 | b = 1) = c").solve()
    assert [cell.subs("c", 1) for cell in p] == [sp.Rational(1, 3), 0, sp.Rational(1, 3), sp.Rational(1, 3)]
