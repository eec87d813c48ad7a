"""Optima and multipliers of finite problems, against published values."""

import itertools

import numpy as np
import pandas as pd
import pytest
import sympy as sp
from known import DIE, FOUR_CYCLE, PRINCIPLES, ROOS, agrees, chsh, events, fit, kangaroos
from sympy import Rational as R
from sympy import log, oo, sqrt

from kangaroo_sym import (
    Distribution,
    InfeasibleError,
    InputError,
    LimitError,
    Mean,
    NoMaximumError,
    P,
    Problem,
    Space,
    enclose,
    entropy,
    kl_divergence,
    mutual_information,
)

q = sp.Symbol("q")


def test_kangaroos_under_the_four_principles():
    problem = kangaroos()
    assert problem.solve().probabilities == (R(1, 4), R(1, 2), R(1, 12), R(1, 6))
    assert problem.solve("least_squares").probabilities == (R(7, 24), R(11, 24), R(1, 24), R(5, 24))
    assert problem.multipliers() == (log(3), -log(2))
    logs, roots = problem.solve("logarithms"), problem.solve("square_roots")
    assert sp.minimal_polynomial(logs[0], q) == 576 * q**3 - 504 * q**2 + 98 * q - 3
    assert agrees(logs[0], "0.2273086420925967908656348319381682337591")
    assert sp.Poly(sp.minimal_polynomial(roots[0], q)).all_coeffs() == [
        *(2484338688, -5526061056, 4830990336, -2187620352, 601403904, -115759104),
        *(16634512, -1610592, 88344, -2808, 81),
    ]
    assert agrees(roots[0], "0.2365776818814400610366296838456950144150")
    assert sum(roots) == 1 and roots[1] == R(3, 4) - roots[0] and roots.probability("blue") == R(1, 3)


def test_brandeis_die():
    problem = Problem(DIE, "E(face) = 4.5")
    (multiplier,), p = problem.multipliers(), problem.solve()
    assert agrees(multiplier, "0.37104893808103333816561026538358132073352322825554")
    assert sp.minimal_polynomial(sp.exp(multiplier), q) == 3 * q**5 + q**4 - q**3 - 3 * q**2 - 5 * q - 7
    assert agrees(p[0], "0.0543531678264915180690808579248")
    assert agrees(entropy(p), "1.61358109815382904114158000037")
    assert p[0] * p[2] == p[1] ** 2


def test_wolfs_die():
    problem = Problem(DIE, "E(face - 7/2) = 983/10000", "E([1, 1, -2, -2, 1, 1]) = 1393/10000")
    first, second = problem.multipliers()
    assert agrees(first, "0.0317244395637674785994528256796")
    assert agrees(second, "0.0717764094899188737239708084937")
    assert agrees(entropy(problem.solve()), "1.78522475105678644267284923609")
    assert problem.solve().mean("face") == R(35983, 10000)


def test_square_roots_where_the_degree_is_two():
    prices = Problem(Space(price=[1, 2, 3]), "E(price) = 7/4").solve()
    assert prices.probabilities == ((19 - sqrt(61)) / 24, (sqrt(61) - 4) / 12, (13 - sqrt(61)) / 24)
    redundant = Problem(Space(x=[0, 1, 2]), "E(x) = 1/2", "E(2*x + 1) = 2")
    assert redundant.solve().probabilities == ((11 - sqrt(13)) / 12, (sqrt(13) - 2) / 6, (5 - sqrt(13)) / 12)
    assert redundant.multipliers()[1] == 0


def test_least_squares_honours_non_negativity():
    p = Problem(DIE, "E(face) = 11/2").solve("least_squares")
    assert p.probabilities == (0, 0, 0, R(1, 12), R(1, 3), R(7, 12))


@pytest.mark.parametrize("principle", PRINCIPLES)
def test_zeros_that_no_single_statement_shows(principle):
    pairs = [f"P({a} & {b}) = 1/6" for a, b in itertools.combinations("abc", 2)]
    problem = Problem(events(*"abc"), "P(a) = 1/2", "P(b) = 1/2", "P(c) = 1/2", *pairs)
    assert problem.solve(principle).probabilities == (0, *[R(1, 6)] * 6, 0)
    assert problem.multipliers() == (oo, oo, oo, -oo, -oo, -oo)


def test_at_and_near_the_boundary():
    at = Problem(DIE, "E(face) = 6")
    assert at.solve().probabilities == (0, 0, 0, 0, 0, 1) and at.multipliers() == (oo,)
    with pytest.raises(InfeasibleError, match=r"lies in \[1, 6\]"):
        Problem(DIE, "E(face) = 6 + 1e-9").solve()
    # With t = exp(-multiplier), the mean's deficit is t + t**2 + O(t**3).
    (multiplier,) = Problem(DIE, "E(face) = 6 - 1e-30").multipliers()
    low, high = enclose(multiplier - 30 * log(10), 20)
    assert abs(low * 10**30 - 1) < 1e-19 and abs(high * 10**30 - 1) < 1e-19


def test_a_conflict_is_minimal_and_comes_with_the_possible_range():
    with pytest.raises(InfeasibleError) as caught:
        kangaroos("P(right & blue) = 1/2").solve()
    assert caught.value.conflict == ("P(blue) = 1/3", "P(right & blue) = 1/2")
    assert "P(right & blue) lies in [1/12, 1/3]" in str(caught.value)
    with pytest.raises(InfeasibleError, match=r"999/1000.*±"):
        Problem(Space(x=[1, 2, 3]), "P(1) = 33.3%", "P(2) = 33.3%", "P(3) = 33.3%").solve()


@pytest.mark.parametrize("e", ["500001/1000000", "1/sqrt(2)"])
def test_chsh(e):
    assert chsh("1/2").solve().mean("A*B") == R(1, 2)
    with pytest.raises(InfeasibleError) as caught:
        chsh(e).solve()
    assert len(caught.value.conflict) == 4


def test_a_condition_may_not_be_emptied_to_satisfy_its_statements():
    for statements in (["P(blue | right) = 1.5"], ["P(blue | right) = 0.3", "P(blue | right) = 0.4"]):
        with pytest.raises(InfeasibleError, match=r"P\(right\) = 0"):
            Problem(ROOS, *statements).solve()
    known_empty = Problem(ROOS, "P(right) = 0", "P(blue | right) = 0.4")
    assert known_empty.solve().probabilities == (0, 0, R(1, 2), R(1, 2))


def test_inequalities_ranges_and_margins_of_error():
    problem = Problem(ROOS, "P(right) >= 3/4", "P(blue) = 0.33 ± 0.005", "1/5 <= P(right & blue) <= 1/2")
    assert problem.solve().probabilities[0] == R(3, 4) * R(335, 1000)
    assert problem.multipliers() == (log(3), log(R(335, 665)), 0)
    assert kangaroos("P(right & blue) <= 1/4").multipliers() == (log(3), -log(2), 0)
    assert Problem(ROOS, "P(right) >= 1/4", "P(right) <= 1/4").multipliers() == (0, -log(3))


def test_strict_inequalities():
    assert Problem(DIE, "E(face) > 3").solve().probabilities == (R(1, 6),) * 6
    with pytest.raises(NoMaximumError) as caught:
        Problem(ROOS, "P(right) > 3/4").solve()
    assert caught.value.supremum == entropy([R(3, 8), R(3, 8), R(1, 8), R(1, 8)])
    with pytest.raises(InfeasibleError):
        Problem(DIE, "E(face) > 6").solve()


def test_priors():
    judy = Problem(Space(x=[1, 2, 3]), "P(x = 2 | x <= 2) = 3/4", prior=[0.25, 0.25, 0.5]).solve()
    r = 3 ** R(3, 4)
    assert all(
        abs((cell - share / (4 + 2 * r)).evalf(60)) < 1e-55 for cell, share in zip(judy, (1, 3, 2 * r))
    )
    with pytest.raises(InfeasibleError, match="prior"):
        kangaroos(prior=[[0.5, 0], [0, 0.5]]).solve()
    forced = Problem(ROOS, "P(right) = 1/3", "P(blue) = 1/3", prior=[[0.5, 0.25], [0, 0.25]])
    assert forced.solve().probabilities == (R(1, 3), 0, 0, R(2, 3))


def test_irrational_targets_and_features():
    p = Problem(ROOS, "P(right) = 1/sqrt(2)", "P(blue) = 1/pi").solve()
    assert p[0] == 1 / (sqrt(2) * sp.pi)
    # Zipf's law with exponent 1 on six ranks has this mean logarithm.
    harmonic = sp.harmonic(6)
    zipf = Problem(DIE, sp.Eq(Mean("log(face)"), sum(log(k) / k for k in range(1, 7)) / harmonic))
    assert abs(zipf.multipliers()[0].evalf(40) + 1) < 1e-38
    assert Problem(DIE, "E(log(face)) = log(6)").multipliers() == (oo,)


def test_floats_that_agree_up_to_rounding():
    assert Problem(ROOS, sp.Eq(P("right"), 0.1 + 0.2), sp.Eq(P("left"), 0.7)).solve()[0] == R(3, 20)
    assert Problem(ROOS, sp.Eq(P("right"), 0.3), sp.Eq(P("right & blue"), 0.1 + 0.2)).solve()[1] == 0
    table = np.random.default_rng(0).dirichlet(np.ones(12)).reshape(3, 4)
    rows = [sp.Eq(P(f"a = {i}"), value) for i, value in enumerate(table.sum(axis=1))]
    columns = [sp.Eq(P(f"b = {j}"), value) for j, value in enumerate(table.sum(axis=0))]
    fitted = np.asarray(Problem(Space(a=range(3), b=range(4)), *rows, *columns).solve())
    assert np.allclose(fitted, np.outer(table.sum(axis=1), table.sum(axis=0)), rtol=1e-13, atol=0)
    with pytest.raises(InfeasibleError):
        Problem(ROOS, sp.Eq(P("right"), 0.300000000001), sp.Eq(P("left"), 0.7)).solve()


@pytest.mark.parametrize(
    "term",
    [q**3, q ** R(3, 2), 1 / q, sp.exp(q), sp.cos(q), q * log(q) + q**2, -q * log(q) - (1 - q) * log(1 - q)],
    ids=str,
)
def test_own_principle_meets_the_optimality_conditions(term):
    cells = Problem(DIE, "E(face) = 5.5").solve(sp.Lambda(q, term)).evalf(40).probabilities
    assert abs(sum(cells) - 1) < 1e-38 and abs(sum(k * p for k, p in enumerate(cells, 1)) - 5.5) < 1e-38
    slope = term.diff(q) * sp.sign(term.diff(q, 2).subs(q, R(1, 2)))
    line = [
        slope.subs(q, cells[5]) + (k - 5) * (slope.subs(q, cells[5]) - slope.subs(q, cells[4]))
        for k in range(6)
    ]
    for cell, score in zip(cells, line):
        assert abs(slope.subs(q, cell) - score) < 1e-30 if cell != 0 else score <= slope.subs(q, 0)


def test_own_principle_recovers_the_named_ones_and_refuses_others():
    assert kangaroos().solve(sp.Lambda(q, q - q**2))[0] == R(7, 24)
    assert kangaroos().solve(sp.Lambda(q, q * log(q) - q))[0] == R(1, 4)
    reasons = {
        2 * q: "linear",
        sp.sin(9 * q): "neither",
        abs(q - 0.5): "smooth",
        q ** sp.Symbol("a"): "parameter",
    }
    for term, reason in reasons.items():
        with pytest.raises(InputError, match=reason):
            kangaroos().solve(sp.Lambda(q, term))
    with pytest.raises(InputError, match="least_squares"):
        kangaroos().solve("least squares")


def test_closed_forms_of_fitted_tables():
    t = fit([12, 7, 5, 9, 3, 11, 8, 4], (2, 2, 2), 2).solve().closed_form()[0] * 59 - 12
    assert 59 * t**3 + 464 * t**2 + 4289 * t + 9084 == 0
    assert (
        fit([12, 7, 5, 9, 3, 11, 8, 4, 6, 13, 2, 10], (2, 2, 3), 2).solve().closed_form()[0].poly.degree()
        == 7
    )
    implicit = fit(FOUR_CYCLE, (2, 2, 2, 2), [["A", "B"], ["B", "C"], ["C", "D"], ["A", "D"]]).solve()
    exact = implicit.closed_form()
    assert exact[0].poly.degree() == 13 and sum(exact) == 1
    assert exact[0] * exact[10] == exact[2] * exact[8]  # A and C are independent given B and D
    assert all(agrees(p[0], "0.050613717698925635358378231853426") for p in (implicit, exact))
    assert implicit.probability("A = 0") == exact.probability("A = 0") == R(37, 93)
    with pytest.raises(LimitError, match="degree 12"):
        implicit.closed_form(12)


def test_decomposable_margins_give_their_formula():
    counts = np.random.default_rng(1).integers(0, 4, (7, 8, 9))
    problem = fit(counts, counts.shape, [["A", "B"], ["B", "C"]])
    ab, bc, b = counts.sum(2), counts.sum(0), counts.sum((0, 2))
    expected = [R(ab[i, j] * bc[j, k], b[j] * counts.sum()) for i, j, k in np.ndindex(counts.shape)]
    assert list(problem.solve()) == expected
    typed = Problem(
        events(*"abc"), "P(c | b) = 1/5", "P(c | ~b) = 1/7", "P(a) = 1/3", "P(b | a) = 1/4", "P(b) = 1/2"
    )
    assert typed.solve()[0] == R(1, 60)


def test_independent_blocks_stay_exactly_independent():
    space = Space(face=range(1, 30), other=range(1, 40))
    p = Problem(space, "E(face) = 4.5", "E(other^2) = 100").solve()
    assert mutual_information(p) == 0 and p.covariance("face", "other") == 0 and p.mean("face") == R(9, 2)


def test_multipliers_that_vanish_by_symmetry_are_exactly_zero():
    space = Space(x=range(-20, 21))
    assert Problem(space, "E(x) = 0", "E(x^2) = 7").multipliers()[0] == 0


def test_a_large_problem_recovers_the_multipliers_that_made_it():
    chance, n = np.random.default_rng(2), 11
    scopes = [(i,) for i in range(n)] + list(itertools.combinations(range(n), 2))
    odds = chance.integers(95, 110, len(scopes)).tolist()
    bits = 1 - np.indices((2,) * n)
    inside = [bits[list(scope)].all(axis=0) for scope in scopes]
    weights = np.prod([np.where(cells, top, 1009).astype(object) for cells, top in zip(inside, odds)], axis=0)
    statements = [
        f"P({' & '.join(f'x{i}' for i in scope)}) = {weights[cells].sum()}/{weights.sum()}"
        for scope, cells in zip(scopes, inside)
    ]
    problem = Problem(events(*(f"x{i}" for i in range(n))), *statements)
    assert all(
        abs(y.evalf(60) - log(R(top, 1009)).evalf(60)) < 1e-57 for y, top in zip(problem.multipliers(), odds)
    )
    assert np.allclose(
        np.asarray(problem.solve()), (weights / weights.sum()).astype(float), rtol=1e-12, atol=0
    )


@pytest.mark.parametrize(
    ("statement", "complaint"),
    [
        ("P(rihgt) = 1/2", "Did you mean 'right'"),
        ("P(right) * P(blue) = 1/4", "not linear"),
        ("P(blue | right) = P(blue)", "not linear"),
        ("Var(right) = 1/8", "fixed too"),
        (sp.Eq(P("right"), sp.nan, evaluate=False), "nan"),
        (P("right") == 0.5, "Eq"),
    ],
    ids=str,
)
def test_bad_statements_are_named(statement, complaint):
    with pytest.raises(InputError, match=complaint):
        Problem(ROOS, statement)


def test_bad_distributions_are_named():
    for values, complaint in [([0.1, 0.3], "2/5"), ([0.5, float("nan")], "nan"), ([1.5, -0.5], "negative")]:
        with pytest.raises(InputError, match=complaint):
            Distribution(values)


def test_steps_are_true_of_the_solution(pdflatex):
    problem = kangaroos("P(right & blue) <= 1/5")
    derivation = problem.steps()
    assert [step.title for step in derivation.steps] == [
        *("Equations", "Feasible region", "Lagrangian", "Stationarity"),
        *("Partition function", "Multipliers", "Solution"),
    ]
    cells = (R(1, 5), R(11, 20), R(2, 15), R(7, 60))
    values = dict(zip(ROOS.symbols, cells)) | dict(zip(sp.symbols("lambda_1:4"), problem.multipliers()))
    values |= {sp.Symbol("Z"): 1 / cells[3], sp.Symbol("lambda_0"): 1 + log(cells[3])}
    lines = [line for step in derivation.steps[3:6] for line in step.lines if isinstance(line, sp.Eq)]
    assert len(lines) == 16 and all(abs((e.lhs - e.rhs).subs(values).evalf(30)) < 1e-25 for e in lines)
    pdflatex(
        rf"\documentclass{{article}}\usepackage{{amsmath}}\begin{{document}}${sp.latex(derivation)}$\end{{document}}"
    )


def test_structure_gives_exact_statistics_of_an_implicit_solution():
    p = Problem(Space(a=range(3), b=range(4), c=range(3)), "E(a*b) = 2", "E(b*c) = 1.1", "E(b^2) = 4").solve()
    assert mutual_information(p, "a", "c", given="b") == 0
    assert mutual_information(p, "a", "c") > 0
    assert p.correlation("a", "1 - 2*a") == -1


def test_implicit_numbers_that_agree_to_200_digits_compare():
    # Below the uniform mean, the entropy rises with the mean.
    low, high = (entropy(Problem(Space(k=range(50)), f"E(k) = {m}").solve()) for m in ("10", "10 + 1e-200"))
    assert low < high


def test_a_root_survives_sympy_functions():
    root, x = kangaroos().solve("square_roots")[0], sp.Symbol("x")
    assert sp.simplify(x * root + x).xreplace({x: 1}) - root == 1
    assert sp.factor(x * root - x).subs(x, 1) + 1 == root
    assert root == sp.CRootOf(sp.minimal_polynomial(root, x), root.index)


@pytest.mark.parametrize("statement", ["0.2 <= P(blue | left) <= 0.3", "0.7 <= P(blue | left) <= 0.8"])
def test_steps_use_the_tight_end_of_a_range(statement):
    problem = Problem(ROOS, statement)
    values = {sp.Symbol("lambda_1"): problem.multipliers()[0], sp.Symbol("Z"): 1 / problem.solve()[0]}
    equation = problem.steps().steps[5].lines[1]
    assert (
        values[sp.Symbol("lambda_1")] != 0
        and abs((equation.lhs - equation.rhs).subs(values).evalf(30)) < 1e-25
    )


def test_statements_about_cells():
    assert kangaroos("Q_1 >= 3/10").solve()[0] == R(3, 10)
    assert kangaroos(sp.Eq(ROOS.symbols[3], R(5, 24))).solve()[0] == R(7, 24)
    assert kangaroos().bounds("Q_1 - Q_2") == sp.Interval(R(-7, 12), R(-1, 12))
    for statement in ("P(right) = Q_1", "Q_5 = 0"):
        with pytest.raises(InputError, match="cell"):
            Problem(ROOS, statement)


def test_pandas_objects_are_matched_by_label():
    first, second = (pd.Series(list(text)).value_counts(normalize=True) for text in ("aaab", "abbb"))
    assert kl_divergence(first, second) == log(3) / 2
    table = pd.DataFrame({"left": [1, 2], "right": [3, 4]}, index=["green", "blue"])
    named = table.rename_axis(index="eyes", columns="hand")
    assert Distribution.from_counts(named, ROOS) == Distribution.from_counts([4, 3, 2, 1], ROOS)
    with pytest.raises(InputError, match="labels"):
        Distribution.from_counts(table, ROOS)


def test_guesses_of_a_sympy_user():
    assert sp.N(Problem(Space(x=[10, 20, 30]), "E(x) = 15").solve()).mean("x") == 15.0
    assert Problem(Space(x=np.linspace(0, 1, 11))).solve().probability("x <= 0.3") == R(4, 11)
    binomial = Problem(Space(k=range(6)), "E(k) = 1", prior="1/(k!*(5 - k)!)").solve()
    assert binomial[0] == R(4, 5) ** 5


def test_symmetry_and_additive_features_are_seen_in_implicit_solutions():
    p = Problem(Space(x=range(-20, 21)), "E(x^2) = 9").solve()
    assert p[0] == p[40] and sorted(p)[-1] == p[20]
    dice = Problem(Space(a=range(1, 21), b=range(1, 21)), "E(a + b) = 9").solve()
    assert mutual_information(dice) == 0 and dice.covariance("a", "b") == 0
