"""Distances, geodesics and curves in the simplex."""

import itertools
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sympy as sp
from sympy import Rational as R
from sympy import pi, sqrt

from kangaroo_sym import (
    Curve,
    Distribution,
    Family,
    InputError,
    LimitError,
    Mean,
    PrecisionError,
    Problem,
    Space,
    bhattacharyya_angle,
    enclose,
    fisher_distance,
    geodesic,
    kl_divergence,
    kl_expansion,
    square_root_embedding,
)

HALF, TINY = R(1, 2), R(1, 10**60)
T, A, B = sp.symbols("t a b")
ROOS = Space(hand=["right", "left"], eyes=["blue", "green"])
DIE = Space(face=range(1, 7))
CUBIC = sp.CRootOf(576 * T**3 - 504 * T**2 + 98 * T - 3, 1)


def kangaroos(q):
    return Distribution([q, R(3, 4) - q, R(1, 3) - q, q - R(1, 12)], ROOS)


def close(a, b, digits=30):
    a, b = (sp.S(value).evalf(digits + 3) for value in (a, b))
    return abs(a - b) <= abs(b) / 10**digits


def test_exact_distances():
    assert (
        fisher_distance([0, 0, 1, 0], [0.25] * 4) == fisher_distance([0.25] * 4, [0, 0, 1, 0]) == 2 * pi / 3
    )
    assert fisher_distance([1, 0], [0, 1]) == pi
    assert fisher_distance(kangaroos(CUBIC), kangaroos(CUBIC)) == 0
    angle = bhattacharyya_angle([A, 1 - A], [B, 1 - B]).subs({A: sp.Rational(1, 4), B: sp.Rational(3, 4)})
    assert abs(angle.evalf(30) - (sp.pi / 6).evalf(30)) < 1e-29
    assert fisher_distance([1] + [0] * 4095, [R(1, 4096)] * 4096) == 2 * sp.acos(R(1, 64))


def test_distance_between_implicit_distributions():
    p, q = (Problem(Space(k=range(40)), f"E(k) = {mean}", "E(sqrt(k)) = 3").solve() for mean in (11, 12))
    assert fisher_distance(p, p) == 0
    expected = 2 * np.arccos(np.sqrt(np.asarray(p) * np.asarray(q)).sum())
    assert float(fisher_distance(p, q)) == pytest.approx(expected, rel=1e-9)


def test_large_tables():
    counts = np.random.default_rng(0).integers(0, 100, (2, 3000))
    p, q = map(Distribution.from_counts, counts)
    a, b = np.asarray(p), np.asarray(q)
    assert float(fisher_distance(p, q)) == pytest.approx(2 * np.arccos(np.sqrt(a * b).sum()))
    middle = (np.sqrt(a) + np.sqrt(b)) ** 2
    assert np.asarray(geodesic(p, q)(0.5)) == pytest.approx(middle / middle.sum())
    assert float(kl_expansion(p, q)) == pytest.approx(
        ((b - a)[a > 0] ** 2 / a[a > 0]).sum() / 2 + b[a == 0].sum()
    )


ENDS = [
    (kangaroos(R(1, 4)), kangaroos(R(7, 24))),
    (kangaroos(R(1, 4)), kangaroos(R(1, 4) + TINY)),
    (kangaroos(R(1, 12)), kangaroos(R(1, 3))),
    (kangaroos(CUBIC), kangaroos(sqrt(2) / 6)),
    ([HALF, HALF, 0, 0], [0, 0, 1, 0]),
]


@pytest.mark.parametrize(("p", "q"), ENDS)
def test_a_geodesic_has_constant_speed_and_the_length_of_the_distance(p, q):
    path, distance = geodesic(p, q), fisher_distance(p, q)
    assert (path(0).probabilities, path(1).probabilities) == (tuple(p), tuple(q))
    for s, t in itertools.pairwise([0, R(1, 7), HALF, 1]):
        assert close(fisher_distance(path(s), path(t)), (t - s) * distance)
        assert close(sum(path(t).evalf(40)), 1)
    assert close(Curve(path).length(), distance)


def test_points_are_exact_where_they_can_be():
    assert geodesic([1, 0], [0, 1])(R(1, 3)).probabilities == (R(3, 4), R(1, 4))
    assert geodesic([0, 0, 1, 0], [0.25] * 4)(0.5).probabilities == (R(1, 12), R(1, 12), R(3, 4), R(1, 12))
    assert geodesic([1, 0], [0, 1])(T)[1] == sp.sin(pi * T / 2) ** 2
    assert geodesic([0.2, 0.8], [0.2, 0.8])(0.3).probabilities == (R(1, 5), R(4, 5))


def test_symbolic_ends_may_come_to_coincide():
    point = geodesic([A, 1 - A], [B, 1 - B])(R(1, 3))
    assert point.subs(a=0.2, b=0.2).probabilities == (R(1, 5), R(4, 5))
    assert point.subs(a=1, b=0).probabilities == (R(3, 4), R(1, 4))


@pytest.mark.parametrize("order", [1, 2, 3, 5])
def test_the_expansion_is_the_taylor_polynomial_of_kl(order):
    p, q = [R(1, 3), R(2, 3), 0], [R(1, 3) + T, R(2, 3) - 3 * T, 2 * T]
    taylor = sum(
        kl_divergence(p, q).diff(T, k).subs(T, 0) * T**k / sp.factorial(k) for k in range(1, order + 1)
    )
    assert sp.expand(kl_expansion(p, q, order) - taylor) == 0


def test_embedding():
    assert list(square_root_embedding([0, R(1, 4), R(3, 4)])) == [0, HALF, sqrt(3) / 2]
    assert [root**2 for root in square_root_embedding(kangaroos(CUBIC))] == list(kangaroos(CUBIC))


@pytest.mark.parametrize(
    ("curve", "expected"),
    [
        (Curve([T, 1 - T]), pi),
        (Curve([T, 1 - T], TINY, 0), 2 * sp.asin(sqrt(TINY))),
        (Curve([sp.sin(T) ** 2, sp.cos(T) ** 2], 0, pi / 2), pi),
        (Curve([sp.Abs(T), 1 - sp.Abs(T)], -1, HALF), 3 * pi / 2),
        (Curve([T**2, 1 - T**2], -1, 1, corners=[0]), 2 * pi),
        (Curve([HALF + T**2 / 4, HALF - T**2 / 4], -1, 1), pi / 3),
        (Curve([T**2, 2 * T * (1 - T), (1 - T) ** 2], "1/4", "3/4"), sqrt(2) * pi / 3),
    ],
)
def test_the_length_of_a_formula_is_proved(curve, expected):
    low, high = enclose(curve.length(), 14)
    assert low <= expected.evalf(100) <= high


@pytest.mark.parametrize(
    ("curve", "expected"),
    [
        (Curve(lambda t: [t, 1 - t]), pi),
        (Curve(lambda t: [min(t, HALF), 1 - min(t, HALF)], corners=[HALF]), pi / 2),
        (Curve([sqrt(T), 1 - sqrt(T)]), pi),
    ],
)
def test_any_other_length_is_confirmed_and_says_so(curve, expected):
    length = curve.length()
    assert float(length) == pytest.approx(float(expected), rel=1e-15)
    with pytest.raises(PrecisionError, match="not proved"):
        enclose(length)


def test_curves_of_densities():
    exponential = Problem(Space(x=sp.Interval(0, sp.oo)), "E(x) = mu").solve()
    assert close(Curve(exponential, 1, 5).length(), sp.log(5))
    with pytest.raises(InputError, match="support of x moves"):
        Curve(Problem(Space(x=sp.Interval(0, T))).solve(), 1, 2).length()
    assert close(fisher_distance(exponential.subs(mu=1), exponential.subs(mu=5)), 2 * sp.acos(sp.sqrt(5) / 3))


def test_a_curve_that_stays_put():
    assert Curve([HALF, HALF]).length() == Curve([T, 1 - T], HALF, HALF).length() == 0
    assert Curve([0.25] * 4).segment_sum(Family(ROOS, "right"), 4) == 0


@pytest.mark.parametrize("features", [("right", "blue", "right & blue"), ("right", "blue"), ([1, 2, 4, 7],)])
def test_the_segment_sum_is_that_of_the_multipliers_and_the_metric(features):
    family = Family(ROOS, *features)
    curve = Curve([T / 2, (1 - T) / 3, T / 2, 2 * (1 - T) / 3], "1/5", "4/5")
    points = [Distribution(curve(R(k, 5)).probabilities, ROOS) for k in range(1, 5)]
    found = [family.multipliers([point.mean(f) for f in features]) for point in points]
    expected = 0
    for here, there in itertools.pairwise(found):
        step = np.array(there, dtype=float) - np.array(here, dtype=float)
        expected += math.sqrt(step @ np.array(family.metric(here), dtype=float) @ step)
    assert float(curve.segment_sum(family, 3)) == pytest.approx(expected, rel=1e-12)


def test_a_segment_sum_between_close_points():
    p, q = ENDS[1]
    family = Family(ROOS, "right", "blue", "right & blue")
    assert close(Curve(geodesic(p, q)).segment_sum(family, 5), fisher_distance(p, q))


def test_results_pickle_and_threads_agree():
    path = geodesic(*ENDS[0])
    values = [path(0.3).mean("right"), Curve(path).length(), Curve(kangaroos(T), 0.1, 0.2).length()]
    copies = pickle.loads(pickle.dumps(values))
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda value: value.evalf(25), copies)) == [value.evalf(25) for value in values]


STEP = sp.Piecewise((T / 2, T < HALF), (T, True))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: fisher_distance([1, 0], [1, 0, 0]), InputError, "different spaces"),
        (lambda: geodesic([1.5, -0.5], [1, 0]), InputError, "negative"),
        (lambda: geodesic([1, 0], [0, 1])(2), InputError, "from 0 to 1"),
        (lambda: kl_expansion([1, 0], [1, 0], 0), InputError, "order"),
        (lambda: Curve([A, B, 1 - A - B]), InputError, "one parameter"),
        (lambda: Curve([T, 1 - T], 0, A), InputError, "must be numbers"),
        (lambda: Curve([T, 1 - T], 0, HALF)(1), InputError, "no point at 1"),
        (lambda: Curve([T, 1 - T], -TINY, 1).length(), InputError, "negative"),
        (lambda: Curve([STEP, 1 - STEP]).length(), InputError, "jumps"),
        (lambda: Curve(lambda t: [math.sin(t), 1 - math.sin(t)], 0.2, 1).length(), PrecisionError, "floats"),
        (lambda: Curve([T, 1 - T], 0.2, 0.4).length().evalf(1000), LimitError, "digits"),
        (lambda: Curve([T, 1 - T]).segment_sum(Family(Space(x=[0, 1]), "x")), InputError, "infinite"),
        (lambda: Curve([T, 1 - T]).segment_sum(Family(DIE, "face")), InputError, "different spaces"),
        (lambda: Curve([T, 1 - T]).segment_sum(Family(DIE, "face"), 10**9), LimitError, "segments"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize(
    "step",
    [sp.atan(1 / T), sp.acot(T), sp.atan(sp.tan(T + sp.pi / 2)), sp.floor(T), sp.frac(T), sp.tanh(1 / T)],
)
def test_a_jump_is_found_however_it_is_spelt(step):
    cells = [HALF + step / 4, HALF - step / 4]
    density = Problem(Space(x=sp.S.Reals), sp.Eq(Mean("x"), step), "Var(x) = 1").solve()
    for points in (cells, density):
        with pytest.raises(InputError, match="jumps"):
            Curve(points, -HALF, HALF).length()


def test_a_curve_may_be_zero_over_zero_at_a_point():
    """On two cells the length is the change in 2 asin(sqrt(p)), here there and back."""
    length = Curve([sp.sin(T) / T, 1 - sp.sin(T) / T], -1, 1).length()
    assert float(length) == pytest.approx(float(4 * sp.acos(sp.sqrt(sp.sin(1)))), rel=1e-14)
