"""Exponential families on finitely many cells: formulas, coordinates and the dual picture."""

import pickle
import random

import pytest
import sympy as sp
from sympy import Rational as R
from sympy import exp, log

from kangaroo_sym import Distribution, Family, InputError, LimitError, Problem, Space, entropy, kl_divergence

ROOS = Space(hand=["right", "left"], eyes=["blue", "green"])
DIE = Space(face=range(1, 7))
FULL = Family(ROOS, "right", "blue", "right & blue")
INDEPENDENT = Family(ROOS, "right", "blue")
MAXENT = Distribution([R(1, 4), R(1, 2), R(1, 12), R(1, 6)], ROOS)
LEAST = Distribution([R(7, 24), R(11, 24), R(1, 24), R(5, 24)], ROOS)
L1, L2, L3 = FULL.parameters
Z = exp(L1 + L2 + L3) + exp(L1) + exp(L2) + 1


def close(a, b, digits=25):
    return abs(sp.N(a, digits + 10) - sp.N(b, digits + 10)) < R(1, 10**digits)


def test_matrix_partition_function_and_means():
    assert FULL.constraint_matrix.tolist() == [[1, 1, 0, 0], [1, 0, 1, 0], [1, 0, 0, 0]]
    assert INDEPENDENT.with_interactions().constraint_matrix == FULL.constraint_matrix
    assert FULL.with_interactions().dimension == 3
    assert FULL.partition_function == Z
    assert FULL.distribution().probabilities == (exp(L1 + L2 + L3) / Z, exp(L1) / Z, exp(L2) / Z, 1 / Z)
    assert FULL.means()[0] == exp(L1) * (exp(L2 + L3) + 1) / Z == FULL.distribution().probability("right")
    assert FULL.distribution().subs(dict(zip(FULL.parameters, (log(3), -log(2), 0)))) == MAXENT


def test_equation_65():
    upper = [
        [
            exp(L1) * (exp(L2) + 1) * (exp(L2 + L3) + 1),
            exp(L1 + L2) * (exp(L3) - 1),
            exp(L1 + L2 + L3) * (exp(L2) + 1),
        ],
        [0, exp(L2) * (exp(L1) + 1) * (exp(L1 + L3) + 1), exp(L1 + L2 + L3) * (exp(L1) + 1)],
        [0, 0, exp(L1 + L2 + L3) * (exp(L1) + exp(L2) + 1)],
    ]
    assert FULL.metric() == sp.Matrix(3, 3, lambda i, j: upper[min(i, j)][max(i, j)] / Z**2)
    text = sp.latex(FULL.metric())
    assert r"\frac{1}{Z^{2}}" in text and text.count("frac") == text.count("Z = ") == 1
    assert r"& e^{\lambda_{1} + \lambda_{2}} \left(e^{\lambda_{3}} - 1\right) &" in text
    assert "Z" not in sp.latex(FULL.metric().subs(L1, 0))


def test_displays_compile(pdflatex):
    wide = Family(Space(k=range(13)), *(f"k = {k}" for k in range(12)))
    labels = Family(Space(share=["50%", "R&D #1", "rest"]), '"50%"', prior=[0.2, 0.3, 0.5])
    shown = [FULL.metric(), wide.metric(), labels, labels.metric(), FULL.riemann(), FULL.distribution()]
    shown += [FULL.tangent_space(LEAST), FULL.geodesic(MAXENT, LEAST)]
    body = "".join(rf"\[{sp.latex(item)}\]" for item in shown)
    assert pdflatex(
        rf"\documentclass{{article}}\usepackage{{amsmath}}\begin{{document}}{body}\end{{document}}"
    ).exists()


@pytest.mark.parametrize(
    "features, prior",
    [
        (["x", "x^2"], None),
        (["x/3 - 1", [0, 1, 0, -2]], ["1/10", "2/10", "3/10", "4/10"]),
        (["sqrt(x + 1)", "x"], ["1/2", 0, "1/4", "1/4"]),
        (["log(x + 2)", "pi*x"], None),
        ([[0.123457, -1.5, 2.000001, 0]], None),
    ],
)
def test_the_metric_and_its_display_are_the_hessian_of_log_z(features, prior):
    space = Space(x=[-1, 0, 1, 4])
    family, weights = Family(space, *features, prior=prior), [R(w) for w in prior or [1] * 4]
    columns = zip(*map(space.vector, features))
    z = sum(w * exp(sum(x * v for x, v in zip(family.parameters, c))) for w, c in zip(weights, columns))
    at = dict(zip(family.parameters, (R(1, 3), R(-1, 5))))
    expected = sp.hessian(log(z), family.parameters).xreplace(at)
    printed, definition = f"{family.metric()}\nwhere Z = 1".split("\nwhere Z = ")[:2]
    for found in (
        family.metric().xreplace(at),
        family.metric(list(at.values())),
        sp.parse_expr(printed, {"Z": sp.parse_expr(definition)}).xreplace(at),
    ):
        assert all(map(close, found, expected))
    assert close(family.potential(list(at.values())), log(z).xreplace(at))


def test_formulas_are_in_sympys_own_canonical_form():
    family = Family(Space(x=[-1, 0, 1, 3]), "x/2", "sqrt(2)*x^2", prior=[0.1, 0.2, 0.3, 0.4])
    for formula in (family.partition_function, *family.metric(), *FULL.metric(coordinates="eta")):
        for part in sp.preorder_traversal(formula):
            assert not part.args or part.func(*part.args) == part


def test_equations_50_to_67():
    assert FULL.theta((0, 0, 0)) == (1 - log(4), 0, 0, 0)
    assert FULL.eta((0, 0, 0)) == (1, R(1, 2), R(1, 2), R(1, 4))
    multipliers = (log(R(11, 5)), -log(5), log(R(35, 11)))
    assert FULL.multipliers(["3/4", "1/3", "7/24"]) == FULL.multipliers(LEAST) == multipliers
    expected = sp.Matrix([[108, 24, 42], [24, 128, 112], [42, 112, 119]]) / 576
    assert FULL.metric(LEAST) == FULL.metric(multipliers) == expected
    assert FULL.metric(LEAST, coordinates="eta") == FULL.inverse_metric(LEAST) == expected.inv()
    tangent = FULL.tangent_space(LEAST)
    assert list(tangent.basis[:, 2]) == [R(17, 24), R(-7, 24), R(-7, 24), R(-7, 24)]
    assert [round(float(length), 2) for length in tangent.lengths()] == [1.12, 1.05, 0.87]
    assert round(float(tangent.angles()[0, 2] * 180 / sp.pi), 3) == 56.161
    assert sp.cos(tangent.angles(fisher=True)[0, 1]) == LEAST.correlation("right", "blue")


def test_the_coordinates_are_dual():
    eta, at = FULL.mean_parameters, dict(zip(FULL.mean_parameters, FULL.means(LEAST)))
    theta = sp.Matrix(FULL.multipliers())
    assert (theta.jacobian(eta) - FULL.metric(coordinates="eta")).applyfunc(sp.cancel).is_zero_matrix
    assert all(close(FULL.dual_potential().diff(x).subs(at), y.subs(at)) for x, y in zip(eta, theta))
    assert FULL.dual_potential(LEAST) == -entropy(LEAST)
    legendre = sum(a * b for a, b in zip(FULL.multipliers(LEAST), FULL.means(LEAST)))
    assert close(FULL.potential(LEAST) + FULL.dual_potential(LEAST), legendre)


def test_algebraic_points_stay_exact():
    p = Problem(ROOS, "P(right) = 3/4", "P(blue) = 1/3").solve("logarithms")
    assert FULL.distribution(FULL.multipliers(FULL.means(p))) == p
    assert FULL.metric(p)[0, 1] == p[0] - R(1, 4)
    assert FULL.ricci(p) == FULL.metric(p) / 2


@pytest.mark.parametrize("seed", range(5))
def test_means_and_multipliers_are_inverse(seed):
    rng = random.Random(seed)
    prior = Distribution.from_counts([rng.randint(1, 9) for _ in range(20)])
    family = Family(
        Space(k=range(20)), *([rng.randint(-5, 5) for _ in range(20)] for _ in "abc"), prior=prior
    )
    theta = [R(rng.randint(1, 99), 300) * rng.choice([1, -1]) for _ in range(3)]
    assert all(map(close, family.multipliers(family.means(theta)), theta))


def test_pythagoras_on_the_kangaroos():
    assert INDEPENDENT.m_projection(LEAST) == MAXENT
    member = INDEPENDENT.distribution((log(2), log(5)))
    assert INDEPENDENT.e_projection(member, INDEPENDENT.means(MAXENT)) == MAXENT
    assert kl_divergence(LEAST, member) == kl_divergence(LEAST, MAXENT) + kl_divergence(MAXENT, member)


def test_e_and_m_geodesics():
    assert FULL.geodesic(MAXENT, LEAST, alpha=-1)("1/3").probabilities == tuple(
        (2 * a + b) / 3 for a, b in zip(MAXENT, LEAST)
    )
    roots = [sp.sqrt(a * b) for a, b in zip(MAXENT, LEAST)]
    assert all(
        map(close, FULL.geodesic(MAXENT, LEAST, alpha=1)("1/2"), [root / sum(roots) for root in roots])
    )


def test_the_edge():
    family, six = Family(DIE, "face"), Distribution([0, 0, 0, 0, 0, 1], DIE)
    assert family.multipliers([6]) == family.multipliers(six) == (sp.oo,)
    assert family.distribution([sp.oo]) == six
    assert family.metric(six) == sp.Matrix([[0]])
    with pytest.raises(InputError, match="edge"):
        family.inverse_metric(six)


def test_dependent_features_are_named_where_they_matter():
    family = Family(ROOS, "right", "blue", "left")
    assert family.metric((0, 0, 0)).rank() == 2
    assert family.multipliers(MAXENT) == (log(3), -log(2), 0)
    for call in (family.scalar_curvature, family.christoffel, lambda: family.distance(MAXENT, (0, 0, 0))):
        with pytest.raises(InputError, match="left follows linearly from right"):
            call()


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: Family("right"), "Space"),
        (lambda: Family(ROOS, "rihgt"), "right"),
        (lambda: FULL.metric((0, 0)), "3 values"),
        (lambda: FULL.metric((0, 0, float("nan"))), "finite"),
        (lambda: FULL.metric(coordinates="mu"), "theta"),
        (lambda: INDEPENDENT.metric(LEAST), "not in the family"),
        (lambda: INDEPENDENT.metric(Distribution([0.5, 0, 0, 0.5])), "not in the family"),
        (lambda: FULL.metric(Distribution([0.5, 0.5])), "different spaces"),
        (lambda: Family(DIE, "lambda_1*face").metric(), "coordinate"),
        (lambda: FULL.sectional_curvature(0, (2, 0, 0)), "span"),
        (lambda: FULL.geodesic(MAXENT, LEAST)(2), "from 0 to 1"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_formula_too_large_points_to_a_point():
    names = [f"t{k}" for k in range(10)]
    family = Family(Space(dict.fromkeys(names, (True, False))), *names).with_interactions(2)
    with pytest.raises(LimitError, match="at a point"):
        family.scalar_curvature()
    assert family.metric([0] * 55)[0, 10] == R(1, 4) - R(1, 8)


def test_results_pickle():
    die = Family(DIE, "face", "face^2")
    results = [
        FULL.metric(),
        FULL.riemann(),
        die.ricci((0.123, 0)),
        die.distribution(),
        die.distance((0, 0), (1, 0)),
    ]
    copies = pickle.loads(pickle.dumps([*results, die]))
    assert copies[:-1] == results
    assert list(map(str, copies[:-1])) == list(map(str, results))
    assert copies[-1].scalar_curvature((0, 0)) == R(248, 1225)


def test_no_projection_of_a_density_that_lies_partly_outside():
    family = Family(Space(x=sp.Interval(0, sp.oo)), "x")
    assert family.m_projection(Problem.parse("x: [0, 1]").solve()).mean("x") == sp.S.Half
    with pytest.raises(InputError, match="outside the family's support"):
        family.m_projection(Problem.parse("x: [-1, 2]").solve())
