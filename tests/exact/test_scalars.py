"""Exact arithmetic on irrational constants, which must not grow without bound."""

import itertools
import random

import mpmath
import numpy as np
import pytest
import sympy as sp

from kangaroo_sym import Family, Problem, Space
from kangaroo_sym.exact.forms.normal_form import normal
from kangaroo_sym.exact.linear.scalars import expression, scalar
from kangaroo_sym.exact.numbers.digits import sign

R = sp.Rational


def vertices(columns, targets):
    """Of the distributions with these means, by trying every basis in floats."""
    matrix, right = np.array([np.ones(len(columns[0])), *columns]), np.array([1, *targets])
    for basis in map(list, itertools.combinations(range(matrix.shape[1]), len(right))):
        cells = np.zeros(matrix.shape[1])
        cells[basis] = np.linalg.solve(matrix[:, basis], right)
        if cells.min() >= 0:
            yield cells


@pytest.mark.parametrize(
    ("size", "statements", "functions", "targets"),
    [
        (30, "E(log(x)) = 2\nE(sqrt(x)) = 3", [np.log, np.sqrt], [2, 3]),
        (9, "E(exp(x/7.123457)) = 2\nE(x^(1/3)) = 1.6", [lambda x: np.exp(x / 7.123457), np.cbrt], [2, 1.6]),
        (8, "E(sin(x)) = 0.1\nE(cos(x)) = 0.2", [np.sin, np.cos], [0.1, 0.2]),
    ],
)
def test_bounds_with_irrational_features(size, statements, functions, targets):
    x = np.arange(1.0, size + 1)
    means = [cells @ x for cells in vertices([f(x) for f in functions], targets)]
    bounds = Problem.parse(f"x: 1..{size}\n{statements}").bounds("E(x)")
    assert [float(bounds.start), float(bounds.end)] == pytest.approx([min(means), max(means)], rel=1e-9)


def test_a_region_with_irrational_features():
    x = np.arange(1.0, 9)
    region = Problem.parse("x: 1..8\nE(sin(x)) = 0.1\nE(cos(x)) = 0.2").reduce()
    first = [cells[0] for cells in vertices([np.sin(x), np.cos(x)], [0.1, 0.2])]
    assert float(region.chain[0].relations()[-1].gts) == pytest.approx(max(first), rel=1e-9)


def test_means_that_are_long_formulas_lead_back_to_their_multipliers():
    family = Family(Space(x=sp.Interval(0, 1)), "x", "x^2")
    assert list(map(float, family.multipliers(family.means(("-1/2", "-7/5"))))) == pytest.approx([-0.5, -1.4])


def test_arithmetic_agrees_with_mpmath_and_finds_its_zeros():
    rng = random.Random(1)
    atoms = [
        sp.sqrt(2),
        sp.sqrt(6),
        sp.log(6),
        sp.log(2),
        sp.pi,
        sp.sin(1),
        sp.exp(R("-1.234567")),
        sp.cbrt(4),
    ]
    with mpmath.workdps(60):
        for _ in range(40):
            sums = [
                rng.randint(1, 9) + rng.randint(-3, 3) * rng.choice(atoms) + rng.choice(atoms)
                for _ in range(4)
            ]
            a, b, c, d = map(scalar, sums)
            p, q, r, s = (mpmath.mpf(str(value.evalf(60))) for value in sums)
            found, expected = (a / b - c) / (d + a * c), (p / q - r) / (s + p * r)
            assert abs(mpmath.mpf(str(expression(found).evalf(40))) / expected - 1) < 1e-35
            assert (found > a / b) == (expected > p / q)
            assert (found * (d + a * c) + c) * b / a == 1
            assert scalar(expression(a * b)) / a - b == 0


def test_zeros_that_need_an_addition_theorem():
    assert sign(sp.sin(3) - sp.sin(1) * sp.cos(2) - sp.cos(1) * sp.sin(2)) == 0


def test_a_formula_that_would_multiply_out_too_far_is_left_as_it_is():
    symbols = sp.symbols("a:z")
    for value in (sp.Add(*symbols) ** 30, sp.Mul(*(1 + s for s in symbols)) / (1 + sp.exp(symbols[0]))):
        assert normal(value) == value
