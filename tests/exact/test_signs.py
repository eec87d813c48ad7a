"""Signs and conditions of formulas in parameters, against their values at many points."""

import itertools
import random

import pytest
import sympy as sp

from kangaroo_sym.exact.parameters.conditions import NOTHING
from kangaroo_sym.exact.parameters.signs import ANY, Condition

a, b = sp.symbols("a b")
ATOMS = [
    a,
    b,
    a,
    b,
    a * b,
    a**2,
    a / b,
    1 / a,
    sp.exp(a),
    sp.Abs(b),
    sp.Max(a, 0),
    sp.Min(a, b),
    sp.sqrt(a**2),
]
ATOMS += [
    sp.log(a),
    sp.sqrt(b),
    sp.tanh(a - 1),
    sp.log(b**2),
    a**3 * b,
    sp.exp(-b),
    (a - 1) * (b + 2),
    a * (1 - a),
]
GRID = [sp.Rational(n, 4) for n in (-13, -8, -4, -1, 0, 2, 4, 5, 12)]
POINTS = [{a: u, b: v} for u, v in itertools.product(GRID, repeat=2)]


def formula(chance):
    count = chance.choice([1, 1, 2])
    terms = [chance.choice([1, -1, 2, -sp.S.Half]) * chance.choice(ATOMS) for _ in range(count)]
    return sp.Add(*terms, chance.choice([0, 0, 1, -1, -2]))


def sign_at(value, point):
    """None where any part of the formula is not real."""
    if not all(part.xreplace(point).is_real for part in value.atoms(sp.log, sp.Pow)):
        return None
    number = value.xreplace(point).evalf(30, chop=1e-25)
    return int(sp.sign(number))


@pytest.mark.parametrize("seed", range(30))
def test_conditions_say_what_they_were_given_and_no_sign_is_lost(seed):
    chance = random.Random(seed)
    kinds = [{1}, {1}, {-1}, {0, 1}, {-1, 0}, {-1, 1}]
    given = [
        Condition(formula(chance), frozenset(chance.choice(kinds))) for _ in range(chance.choice([1, 2, 3]))
    ]
    known = NOTHING & given
    asked = [
        (value, ANY if known.is_impossible else known.signs(value))
        for value in (formula(chance) for _ in range(4))
    ]
    for point in chance.sample(POINTS, 25):
        holds = all(sign_at(value, point) in signs for value, signs in given)
        assert (not known.at(lambda value, point=point: value.xreplace(point)).is_impossible) == holds, (
            given,
            point,
        )
        if holds:
            assert known.truth.subs(point)
            assert all(sign_at(value, point) in {None, *signs} for value, signs in asked), (
                given,
                asked,
                point,
            )


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([a, b - a, b], (a > 0) & (a - b < 0)),
        ([a * b, a], (a > 0) & (b > 0)),
        ([1 / a - 1], (a > 0) & (a < 1)),
        ([1 - a**2, a + 3], (a > -1) & (a < 1)),
        ([a**2], sp.Ne(a, 0)),
        ([sp.Min(sp.Max(a, 0), 2), 2 - sp.Min(sp.Max(a, 0), 2)], (a > 0) & (a < 2)),
        ([-sp.log(a / (1 + a))], a > 0),
        ([a**2 + a + 1, sp.exp(b)], sp.true),
        ([a - b, b - 1, 1 - a], sp.false),
    ],
)
def test_nothing_is_redundant(given, expected):
    assert (NOTHING & given).truth == expected
