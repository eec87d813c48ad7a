"""Every numbered result of "Kangaroos in Cambridge" (doi:10.3390/psf2022005022), in the paper's order.

Decimals in quotes are as printed there. Where the paper has a misprint, the test asserts the right value.
"""

import itertools
import re
from decimal import Decimal
from pathlib import Path

import pytest
import sympy as sp
from sympy import Matrix, Symbol, exp, log, oo, pi, sqrt
from sympy import Rational as R

from kangaroo_sym import (
    Comparison,
    Curve,
    Distribution,
    Family,
    Problem,
    Space,
    bhattacharyya_angle,
    cross_entropy,
    enclose,
    entropy,
    fisher_distance,
    geodesic,
    kl_divergence,
    kl_expansion,
    square_root_embedding,
)

ROOS = Space(hand=["right", "left"], eyes=["blue", "green"])
FEATURES = "right", "blue", "right & blue"
NAMES = "entropy", "least_squares", "logarithms", "square_roots"
Q1, Q2, Q3, Q4 = ROOS.symbols
UNIFORM = Distribution([R(1, 4)] * 4, ROOS)
CERTAIN = Distribution([0, 0, 1, 0], ROOS)
DISTANCE = "0.2190344647598940058316770835248440678531"
CELLS = ["0.25 0.50 0.08 0.17", "0.29 0.46 0.04 0.21", "0.23 0.52 0.11 0.14", "0.24 0.51 0.10 0.15"]
TABLE_15 = dict(zip(itertools.combinations(NAMES, 2), ["12.5", "6.3", "3.7", "18.8", "16.3", "2.5"]))


@pytest.fixture(scope="module")
def problem():
    return Problem(ROOS, "P(right) = 3/4", "P(blue) = 1/3")


@pytest.fixture(scope="module")
def unsolved(problem):
    return problem.reduce().distribution


@pytest.fixture(scope="module")
def models(problem):
    return Comparison(problem)


@pytest.fixture(scope="module")
def family():
    return Family(ROOS, *FEATURES)


def rounds_to(values, printed):
    values = values if isinstance(values, tuple | list) else [values]
    wanted = [Decimal(text) for text in printed.split()]
    assert len(values) == len(wanted)
    errors = [abs(R(str(value.evalf(50))) - R(str(text))) for value, text in zip(values, wanted)]
    return all(error <= R(10) ** text.as_tuple().exponent / 2 for error, text in zip(errors, wanted))


def same(a, b):
    return all(sp.cancel(sp.expand(x - y)) == 0 for x, y in zip(Matrix(a), Matrix(b), strict=True))


def test_eq_1_to_3_and_tables_1_to_4(problem, unsolved):
    assert unsolved.probabilities == (Q1, R(3, 4) - Q1, R(1, 3) - Q1, Q1 - R(1, 12))
    assert unsolved.marginal("hand").probabilities == (R(3, 4), R(1, 4))
    assert unsolved.marginal("eyes").probabilities == (R(1, 3), R(2, 3))
    assert problem.dimension == 1
    assert problem.bounds("P(right & blue)") == sp.Interval(R(1, 12), R(1, 3))
    region = problem.reduce().as_relational()
    for q, is_inside in [(R(1, 13), False), (R(1, 12), True), (R(1, 3), True), (R(2, 5), False)]:
        assert region.subs({s: cell.subs(Q1, q) for s, cell in zip(ROOS.symbols, unsolved)}) == is_inside
    assert problem.solve() == Distribution([[R(1, 4), R(1, 2)], [R(1, 12), R(1, 6)]], ROOS)


def test_table_5_and_eq_4_and_7(problem, unsolved):
    for name, term in zip(NAMES, [lambda q: -q * log(q), lambda q: q**2, log, sqrt]):
        assert sp.expand(problem.objective(name) - sum(map(term, unsolved))) == 0
    assert sp.expand(problem.objective("least_squares")) == 4 * Q1**2 - R(7, 3) * Q1 + R(49, 72)


def test_eq_5_6_8_and_9(problem):
    assert problem.solve("least_squares").probabilities == (R(7, 24), R(11, 24), R(1, 24), R(5, 24))
    assert problem.solve("entropy").probabilities == (R(1, 4), R(1, 2), R(1, 12), R(1, 6))


def test_table_6(models):
    table = models.probabilities()
    assert table.rows == NAMES
    assert all(rounds_to(table[name, "Q"], cells) for name, cells in zip(NAMES, CELLS))


def test_the_solutions_that_section_2_calls_numerical_are_algebraic(models):
    logarithms, roots = models["logarithms"][0], models["square_roots"][0]
    assert logarithms.poly.all_coeffs() == [576, -504, 98, -3]
    assert (roots.poly.degree(), roots.poly.LC()) == (10, 2484338688)
    assert rounds_to(logarithms, "0.2273086420925967908656348319381682337591")
    assert rounds_to(roots, "0.2365776818814400610366296838456950144150")


def test_eq_10_to_13_and_tables_7_to_10():
    assert ROOS.cells == (("right", "blue"), ("right", "green"), ("left", "blue"), ("left", "green"))
    assert (ROOS.vector("right"), ROOS.vector("left")) == ((1, 1, 0, 0), (0, 0, 1, 1))
    assert (ROOS.vector("blue"), ROOS.vector("green")) == ((1, 0, 1, 0), (0, 1, 0, 1))
    assert ROOS.vector("1") == (1, 1, 1, 1)


def test_eq_14_17_18_21_and_22_for_any_quantities(unsolved):
    v, w = sp.symbols("v1:5"), sp.symbols("w1:5")
    mean_v, mean_w = (sum(x * q for x, q in zip(values, unsolved)) for values in (v, w))
    variance = sum((x - mean_v) ** 2 * q for x, q in zip(v, unsolved))
    covariance = sum(x * y * q for x, y, q in zip(v, w, unsolved)) - mean_v * mean_w
    found = [unsolved.mean(v), unsolved.variance(v), unsolved.covariance(v, w)]
    assert same(found, [mean_v, variance, covariance])


def test_eq_15_to_26(unsolved):
    assert (unsolved.mean("right"), unsolved.mean("blue")) == (R(3, 4), R(1, 3))
    assert (unsolved.variance("right"), unsolved.variance("blue")) == (R(3, 16), R(2, 9))
    c = Q1 - R(1, 4)
    assert unsolved.covariance("right", "blue") == c
    assert unsolved.covariance_matrix("right", "blue") == Matrix([[R(3, 16), c], [c, R(2, 9)]])
    assert unsolved.correlation("right", "blue") == 2 * sqrt(6) * c


def test_table_11(models):
    table = models.statistics("right", "blue", base=2)
    assert rounds_to([table[name, "correlation"] for name in NAMES], "0.00 0.20 -0.11 -0.07")
    assert rounds_to([table[name, "entropy"] for name in NAMES], "1.730 1.697 1.721 1.727")
    assert (table["entropy", "correlation"], table["least_squares", "correlation"]) == (0, sqrt(6) / 12)


def test_eq_27_to_31(unsolved):
    assert sp.expand(entropy(unsolved) + sum(q * log(q) for q in unsolved)) == 0
    assert entropy(UNIFORM) == 2 * log(2)
    assert entropy(UNIFORM, base=2) == 2
    assert entropy(CERTAIN) == 0


def test_eq_32_to_34(models):
    two, eyes = entropy([R(3, 4), R(1, 4)], base=2), entropy([R(1, 3), R(2, 3)], base=2)
    three, four = entropy([R(1, 4), R(1, 2), R(1, 4)], base=2), entropy(models["entropy"], base=2)
    assert three == two + R(3, 4) * eyes == R(3, 2)
    assert four == three + eyes / 4
    assert rounds_to([two, R(3, 4) * eyes, eyes / 4, four], "0.81 0.69 0.23 1.73")


def test_eq_35_to_39_and_table_12(family, unsolved):
    assert ROOS.vector("right & blue") == (1, 0, 0, 0)
    assert family.constraint_matrix == Matrix([[1, 1, 0, 0], [1, 0, 1, 0], [1, 0, 0, 0]])
    assert Family(ROOS, "right", "blue").with_interactions().constraint_matrix == family.constraint_matrix
    assert tuple(map(unsolved.mean, FEATURES)) == (R(3, 4), R(1, 3), Q1)


def test_eq_40_to_47_and_64(family):
    a, b, c = family.parameters
    assert list(Matrix([[a, b, c]]) * family.constraint_matrix) == [a + b + c, a, b, 0]
    z = exp(a + b + c) + exp(a) + exp(b) + 1
    cells = [exp(a + b + c) / z, exp(a) / z, exp(b) / z, 1 / z]
    assert family.partition_function == z
    assert same(family.distribution().probabilities, cells)
    assert same(family.means(), [cells[0] + cells[1], cells[0] + cells[2], cells[0]])


def test_table_13(models, family, problem):
    table = models.coordinates(family)
    means = ["0.75 0.33 0.25", "0.75 0.33 0.29", "0.75 0.33 0.23", "0.75 0.33 0.24"]
    multipliers = ["1.10 -0.69 0.00", "0.79 -1.61 1.16", "1.29 -0.31 -0.53", "1.21 -0.46 -0.31"]
    for column, printed in [("means", means), ("multipliers", multipliers), ("Q", CELLS)]:
        assert all(rounds_to(table[name, column], row) for name, row in zip(NAMES, printed))
    assert all(table[name, "Q"] == models[name].probabilities for name in NAMES)
    assert table["entropy", "multipliers"] == (*problem.multipliers(), 0) == (log(3), -log(2), 0)
    assert [exp(m) for m in table["least_squares", "multipliers"]] == [R(11, 5), R(1, 5), R(35, 11)]


def test_eq_48_to_55(family, models):
    assert sp.expand_log(family.theta(UNIFORM)[0] - 1 + log(4)) == 0
    assert family.theta(UNIFORM)[1:] == (0, 0, 0)
    assert family.eta(UNIFORM) == (1, R(1, 2), R(1, 2), R(1, 4))
    assert family.theta() == (1 - log(family.partition_function), *family.parameters)
    assert all(sum(p) == 1 and sum(q**2 for q in p) < 1 for p in models.values())


def test_eq_56_to_59(family, models):
    p = models["least_squares"]
    tangent = family.tangent_space(p)
    assert Matrix([[6, 6, -18, -18], [16, -8, 16, -8], [17, -7, -7, -7]]) == 24 * tangent.basis.T
    degrees = tangent.angles() * 180 / pi
    assert rounds_to([degrees[0, 1], degrees[0, 2], degrees[1, 2]], "98.1 56.161 59.0")  # printed: 56.1
    assert rounds_to(list(tangent.lengths()), "1.12 1.05 0.87")
    assert Matrix([p.probabilities]) * tangent.basis == sp.zeros(1, 3)


def test_eq_60_to_63(family, models):
    p, metric = models["least_squares"], family.metric()
    assert family.metric(p) == p.covariance_matrix(*FEATURES)
    assert same(Matrix(family.means()).jacobian(family.parameters), metric)
    assert same(sp.hessian(log(family.partition_function), family.parameters), metric)
    inverse = Matrix(family.multipliers()).jacobian(family.mean_parameters)
    assert inverse.subs(zip(family.mean_parameters, family.means(p))) == family.inverse_metric(p)
    assert family.inverse_metric(p) * family.metric(p) == sp.eye(3)


def test_eq_65(family):
    x, y, z = map(exp, family.parameters)
    printed = [
        [x * (y + 1) * (y * z + 1), x * y * (z - 1), x * y * z * (y + 1)],
        [x * y * (z - 1), y * (x + 1) * (x * z + 1), x * y * z * (x + 1)],
        [x * y * z * (y + 1), x * y * z * (x + 1), x * y * z * (x + y + 1)],
    ]
    assert same(family.metric(), Matrix(printed) / family.partition_function**2)
    assert sp.latex(family.metric()).count("Z^{2}") == 1


def test_eq_66_and_67(family, models):
    least_squares = [
        [R(3, 16), R(1, 24), R(7, 96)],
        [R(1, 24), R(2, 9), R(7, 36)],
        [R(7, 96), R(7, 36), R(119, 576)],
    ]
    best = [[R(3, 16), 0, R(1, 16)], [0, R(2, 9), R(1, 6)], [R(1, 16), R(1, 6), R(3, 16)]]
    assert family.metric(models["least_squares"]) == Matrix(least_squares)
    assert family.metric(models["entropy"]) == family.metric([log(3), -log(2), 0]) == Matrix(best)


def test_eq_68_to_71(models):
    assert kl_divergence(CERTAIN, UNIFORM) == 2 * log(2)
    assert kl_divergence(UNIFORM, CERTAIN) == oo
    p, q = models["least_squares"], models["entropy"]
    assert kl_divergence(p, q) == cross_entropy(p, q) - entropy(p)


def test_table_14(models):
    table = models.divergences(base=2)
    printed = [
        "0 0.0368 0.0085 0.0030",
        "0.0327 0 0.0729 0.0547",
        "0.0087 0.0834 0 0.0014",
        "0.0031 0.0623 0.0014 0",
    ]
    for name, row in zip(NAMES, printed):
        assert rounds_to([table[name, column] for column in NAMES], row)
        assert table[name, name] == 0


def test_eq_72_to_74_78_and_79():
    a, b, x, y = sp.symbols("a b x y")
    p, dp = Matrix([a, b, 1 - a - b]), Matrix([x, y, -x - y])
    assert same([2 * kl_expansion(p, p + dp)], dp.T * sp.diag(*(1 / cell for cell in p)) * dp)


def test_eq_75_76_82_and_83_agree_for_close_points(family, unsolved):
    p, q = unsolved.subs(Q1, R(7, 24)), unsolved.subs(Q1, R(7, 24) + R(1, 10**30))
    step = Matrix([value.evalf(80) for value in family.multipliers(q)]) - Matrix(family.multipliers(p)).evalf(
        80
    )
    chord = square_root_embedding(q).evalf(80) - square_root_embedding(p).evalf(80)
    forms = [
        sqrt(2 * kl_divergence(p, q)),
        sqrt(2 * kl_divergence(q, p)),
        sqrt(2 * kl_expansion(p, q)),
        sqrt(step.dot(family.metric(p) * step)),
        2 * chord.norm(),
    ]
    assert all(abs(form.evalf(40) / fisher_distance(p, q).evalf(40) - 1) < 1e-28 for form in forms)


def test_eq_80_81_and_84(models, unsolved):
    psi = square_root_embedding(models["entropy"])
    assert list(psi) == [R(1, 2), sqrt(2) / 2, sqrt(3) / 6, sqrt(6) / 6]
    assert psi.dot(psi) == 1
    tangent = square_root_embedding(unsolved).diff(Q1)
    assert same([4 * tangent.dot(tangent)], [sum(1 / q for q in unsolved)])


def test_eq_85_and_86(models):
    p, q = models["entropy"], models["least_squares"]
    assert bhattacharyya_angle(p, q) == sp.acos(sum(sqrt(a * b) for a, b in zip(p, q)))
    assert fisher_distance(p, q) == 2 * bhattacharyya_angle(p, q)
    assert rounds_to(fisher_distance(p, q), DISTANCE)
    assert fisher_distance(CERTAIN, [R(1, 2), R(1, 2), 0, 0]) == pi


def test_table_15(models):
    table = models.distances(degrees=True)
    assert all(rounds_to(table[pair], printed) for pair, printed in TABLE_15.items())


def bounds(p, q):
    low, high = sorted([kl_divergence(p, q), kl_divergence(q, p)])
    return sqrt(2 * low), sqrt(2 * high)


def test_eq_87_and_88_hold_for_table_15(models):
    for p, q in itertools.combinations(models.values(), 2):
        low, high = bounds(p, q)
        assert low < fisher_distance(p, q) < high


def test_the_lower_bound_of_eq_88_is_false_in_general(unsolved):
    p, q = unsolved.subs(Q1, R(1, 8)), unsolved.subs(Q1, R(7, 24))
    assert rounds_to([fisher_distance(p, q), bounds(p, q)[0]], "0.84289536 0.8440074")
    assert fisher_distance(p, q) < bounds(p, q)[0]


def test_eq_89_to_92(models):
    p, q = models["least_squares"], models["entropy"]
    v1, v2 = square_root_embedding(p).evalf(50), square_root_embedding(q).evalf(50)
    w = v2 - v2.dot(v1) * v1
    for share in (0, R(1, 7), R(1, 2), 1):
        tau = share * sp.acos(v1.dot(v2))
        alpha = sp.cos(tau) * v1 + sp.sin(tau) * w / w.norm()
        assert all(abs(a**2 - cell) < 1e-45 for a, cell in zip(alpha, geodesic(p, q)(share).evalf(50)))


def test_eq_93_the_geodesic_leaves_the_feasible_tables(models, unsolved):
    path = geodesic(models["least_squares"], models["entropy"])
    assert (path(0), path(1)) == (models["least_squares"], models["entropy"])
    assert path("1/2").mean("right") > R(3, 4)
    assert path("1/2").mean("blue") < R(1, 3)
    assert rounds_to(Curve(unsolved, "1/4", "7/24").length(), "0.21931229156115900939307476289283")


def test_eq_77_and_94_equal_eq_86_to_40_digits(models):
    path = geodesic(models["entropy"], models["least_squares"])
    assert str(Curve(path).length().evalf(40)) == DISTANCE
    low, high = enclose(Curve(path(Symbol("t"))).length(), 14)
    assert low < R(DISTANCE) < high


def test_eq_95(models, family):
    sums = {
        pair: Curve(geodesic(*map(models.get, pair))).segment_sum(family, 128) * 180 / pi for pair in TABLE_15
    }
    exact = models.distances(degrees=True)
    assert all(0 < abs(float(sums[pair]) - float(exact[pair])) < 0.015 for pair in TABLE_15)
    # The paper says that the sums confirm Table 15. The first one rounds to 12.6, and the table has 12.5.
    assert rounds_to([sums[NAMES[:2]], exact[NAMES[:2]]], "12.558495235 12.5497503986")


def test_every_call_in_the_manual_runs():
    """The tables of docs/paper.md, after that page's own first example. Figures have their own tests."""
    page = (Path(__file__).parent.parent / "docs" / "paper.md").read_text(encoding="utf-8")
    names = {}
    exec("\n".join(re.findall(r"^>>> (.*)", page, re.MULTILINE)), names)
    calls = re.findall(r"^\| [^|]+ \| `(?!plot)([^`]+)` \|", page, re.MULTILINE)
    assert len(calls) > 50
    assert all(str(eval(call, names)) for call in calls)
