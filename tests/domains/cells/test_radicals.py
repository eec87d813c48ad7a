"""A formula with a square root is the optimum at every feasible value, whichever sample chose its branch."""

import random

import pytest
import sympy as sp

from kangaroo_sym import InfeasibleError, Problem

R = sp.Rational
q = sp.Symbol("q")
CUBES = sp.Lambda(q, q**3)


@pytest.mark.parametrize(
    ("text", "principle"),
    [
        ("k: 0..2; E(k) = 2*{a}", "logarithms"),
        ("k: 0, 1, 3; E(k) = 3*{a}*{b}; prior: 1 + k", "logarithms"),
        ("k: 0..2; E(k) = 2*{a}", CUBES),
        ("x: 0, 1; y: 0, 1; P(x = 1) = {a}; P(y = 1) = {b}", CUBES),
        ("x: 0, 1; y: 0, 1; P(x = 1) = {a}; P(y = 1) = {a}", "logarithms"),
        ("x: 0, 1; y: 0, 1; P(x = 1) = {a}; P(y = 1) = 1/2", "square_roots"),
        ("x: 0, 1; y: 0..2; P(x = 1) = {a}; P(y = 0) = 1/3; P(y = 1) = 1/3", "logarithms"),
        ("k: 0..4; E(k) = 4*{a}; prior: [1, 2, 3, 2, 1]", "entropy"),
        ("k: 0..6; E(({b} + 1)*k + 3) = 3 + 6*{a}; prior: binomial(6, k)", "entropy"),
        ("k: 0..2; E(k) = 2*{a}; prior: {b}^k", "entropy"),
        ("x: 0, 1; y: 0, 1; P(x = 1) = {a}; P(y = 1) = 1/3; prior: [3*{b}, 1, 1, 1]", "entropy"),
        ("k: 0..2; E(-({b} + 1)*k) = -2*{a}", "entropy"),
        ("x: 0, 1; y: 0, 1; P(x = 1) = {a}; P(y = 1) = {b}; prior: [2, 1, 1, 2]", "entropy"),
    ],
    ids=str,
)
def test_formula_against_solving_with_numbers(text, principle):
    text, chance = text.replace(";", "\n"), random.Random(text)
    cells = Problem.parse(text.format(a="a", b="b")).solve(principle).probabilities
    assert not any(hasattr(part, "equations") for cell in cells for part in cell.atoms(sp.Function))
    for _ in range(8):
        a, b = (R(chance.randint(1, 96), 97) for _ in range(2))
        try:
            expected = Problem.parse(text.format(a=f"({a})", b=f"({b})")).solve(principle)
        except InfeasibleError:
            continue
        for cell, known in zip(cells, expected):
            assert abs(cell.subs({"a": a, "b": b}).evalf(25) - known.evalf(25)) < 1e-20


def test_stated_conditions_settle_cases():
    text = "x: 0, 1\ny: 0, 1\nP(x = 1) = a\nP(y = 1) = b\na + b > 3/2\na < b"
    a, b = sp.symbols("a b")
    assert Problem.parse(text).bounds("P(x = 1 & y = 1)") == sp.Interval(a + b - 1, a)
    assert Problem.parse(text).solve("least_squares").probabilities == (0, 1 - a, 1 - b, a + b - 1)
    assert Problem.parse("x: [0, 2]\n0 < a < 2").solve().probability("x < a") == a / 2
