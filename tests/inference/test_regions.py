"""`reduce`, `bounds` and `dimension`."""

import random

import numpy as np
import pytest
import sympy as sp
from known import DIE, ROOS, events, fit, kangaroos, trial, vitamin_a
from random_problems import random_case, vertices
from scipy.optimize import linprog
from sympy import Rational as R

from kangaroo_sym import InputError, LimitError, Problem, Space


def test_the_kangaroo_region():
    region = kangaroos().reduce()
    assert str(region) == "1/12 <= Q_1 <= 1/3\nQ_2 = 3/4 - Q_1\nQ_3 = 1/3 - Q_1\nQ_4 = Q_1 - 1/12"
    assert [v[0] for v in region.vertices()] == [R(1, 12), R(1, 3)]
    assert kangaroos().dimension == 1


def test_bounds_and_the_tables_that_attain_them():
    problem = kangaroos()
    assert problem.bounds("P(blue | right)") == sp.Interval(R(1, 9), R(4, 9))
    assert [p.probability("blue | right") for p in problem.extremes("P(blue | right)")] == [R(1, 9), R(4, 9)]
    assert problem.bounds("P(blue | right) - P(blue | left)") == sp.Interval(R(-8, 9), R(4, 9))
    assert problem.bounds("2*P(right) + 1") == sp.FiniteSet(R(5, 2))
    assert trial(vitamin_a).bounds("P(y1) - P(y0)") == sp.Interval(R(-3409434, 17518159), R(188975, 35036318))


def test_a_condition_of_unknown_probability():
    # Markov: of the mass on 5 and 6, anything from none to all can be on 6.
    assert Problem(DIE, "E(face) = 2").bounds("E(face | face >= 5)") == sp.Interval(5, 6)
    assert Problem(ROOS, "P(right & blue) = 1/5").bounds("P(blue | right)") == sp.Interval(R(1, 5), 1)
    with pytest.raises(InputError, match="impossible"):
        Problem(ROOS, "P(right) = 0").bounds("P(blue | right)")
    with pytest.raises(InputError, match="not linear"):
        Problem(ROOS).bounds("P(blue | right) - P(blue | left)")


def test_strict_inequalities_leave_ends_open():
    problem = Problem(ROOS, "P(right) > 1/2")
    assert problem.bounds("P(right)") == sp.Interval.Lopen(R(1, 2), 1)
    assert problem.bounds("P(blue)") == sp.Interval(0, 1)
    corner = Problem(DIE, "E(face) > 1").reduce().as_relational()
    assert not corner.subs(dict(zip(DIE.symbols, (1, 0, 0, 0, 0, 0))))
    assert corner.subs(dict(zip(DIE.symbols, (0, 1, 0, 0, 0, 0))))


@pytest.mark.parametrize("seed", [s for s in range(60) if s % 8 in (0, 1, 3, 6)])
def test_the_chain_is_the_region_and_has_no_redundant_bound(seed):
    case, chance = random_case(seed), random.Random(seed)
    corners = vertices(case)
    if not corners:
        return
    problem = case.problem()
    region, symbols = problem.reduce(), problem.space.symbols
    for _ in range(6):
        weights = [R(chance.randint(-1, 4)) for _ in corners]
        weights[0] += 1 - sum(weights) if sum(weights) <= 0 else 0
        point = [sum(w * R(v) for w, v in zip(weights, column)) / sum(weights) for column in zip(*corners)]
        gaps = [(sum(R(a) * p for a, p in zip(values, point)) - R(b), sign) for values, sign, b in case.rows]
        inside = min(point) >= 0 and all(
            sp.Rel(gap, 0, sign.replace("=", "==", sign == "=")) for gap, sign in gaps
        )
        assert region.as_relational().subs(dict(zip(symbols, point))) == bool(inside)
    forms = []
    for count, bounded in enumerate(region.chain, 1):
        own = [bounded.subject - b for b, _ in bounded.lower] + [
            b - bounded.subject for b, _ in bounded.upper
        ]
        forms += own
        a, b = (np.array(m, dtype=float) for m in sp.linear_eq_to_matrix(forms, region.free[:count]))
        for k in range(len(forms) - len(own), len(forms)):
            others = np.arange(len(forms)) != k
            without = linprog(a[k], -a[others], -b[others, 0], bounds=(-9, 9))
            assert without.fun < b[k, 0] - 1e-9


def test_birkhoff_polytope():
    statements = [f"P({trait} = {k}) = 1/4" for trait in "ab" for k in range(4)]
    problem = Problem(Space(a=range(4), b=range(4)), *statements)
    assert problem.dimension == 9 and len(problem.reduce().vertices()) == 24


def test_large_bounds_agree_with_a_float_solver():
    counts = np.random.default_rng(3).integers(0, 9, (3, 3, 3, 3, 3, 3))
    ends = fit(counts, counts.shape, 2).bounds("E(A*B*C - D*E*F)")
    grid = np.indices(counts.shape).reshape(6, -1)
    rows = np.array(
        [(grid[i] == a) & (grid[j] == b) for i in range(6) for j in range(i) for a, b in np.ndindex(3, 3)]
    )
    cost, targets = grid[:3].prod(0) - grid[3:].prod(0), rows @ counts.ravel() / counts.sum()
    for end, sign in ((ends.inf, 1), (ends.sup, -1)):
        assert float(end) == pytest.approx(sign * linprog(sign * cost, A_eq=rows, b_eq=targets).fun, abs=1e-8)


def test_a_region_past_the_limit_is_refused():
    with pytest.raises(LimitError, match="bounds"):
        Problem(events(*"abcdefghij"), "P(a) = 1/2").reduce()
