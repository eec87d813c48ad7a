"""Distances and geodesics inside families, and of metrics written by hand."""

import random
from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import pytest
import sympy as sp
from matplotlib.figure import Figure
from sympy import Rational as R
from sympy import log, pi, sqrt

from kangaroo_sym import (
    Curve,
    Distribution,
    Family,
    InputError,
    LimitError,
    Metric,
    PrecisionError,
    Space,
    enclose,
    fisher_distance,
    plot,
)

ROOS = Space(hand=["right", "left"], eyes=["blue", "green"])
FACES = Space(face=range(1, 7))
DIE = Family(FACES, "face", "face^2")
LINE, HALF_LINE, COUNTS = Space(x=sp.S.Reals), Space(x=sp.Interval(0, sp.oo)), Space(k=sp.S.Naturals0)
REFERENCE = "0.61987350875932268332246620221875"
x, y = sp.symbols("x y")
SPHERE = Metric(sp.diag(1, sp.sin(x) ** 2), (x, y))


def close(a, b, digits=28):
    return abs(sp.N(a, digits + 4) - sp.N(b, digits + 4)) < R(1, 10**digits)


def test_the_die():
    assert str(DIE.distance((0, 0), (2, "-1/4")).evalf(32)) == REFERENCE


def test_closed_forms():
    flat = Family(ROOS, "right", "blue").distance((0, 0), (log(3), -log(2)))
    assert close(flat, R("0.6242153497274532830439648343102")) and enclose(flat)
    full, p, q = Family(ROOS, "right", "blue", "right & blue"), Distribution([0, 0, 1, 0]), (0, 0, 0)
    assert full.distance(p, q) == 2 * pi / 3
    assert Family(COUNTS, "k", prior="1/k!").distance([log(2)], [log(5)]) == 2 * (sqrt(5) - sqrt(2))
    assert Family(HALF_LINE, "x").distance(-1, -3) == log(3)
    binomial = Family(Space(k=range(11)), "k", prior=[sp.binomial(10, k) / 1024 for k in range(11)])
    assert close(
        distance := binomial.distance(-log(3), log(2)), R("2.73042337783345098080389261205")
    ) and enclose(distance)
    assert binomial.distance(-sp.oo, sp.oo) == sqrt(10) * pi


@pytest.mark.parametrize(
    "family, a, b",
    [
        (Family(LINE, "x", "x^2"), (0, "-1/2"), ("1/4", "-1/8")),
        (Family(LINE, "x^2 + x", "3*x"), ("-1/2", "1/6"), ("-1/8", "1/8")),
        (Family(HALF_LINE, "log(x)", "log(x)^2"), (-1, "-1/2"), ("-3/4", "-1/8")),
    ],
)
def test_normal_families_in_disguise(family, a, b):
    distance = family.distance(a, b)
    assert close(distance, R("1.18938093140641182758795887041")) and enclose(distance)
    assert close(family.distance(a, family.geodesic(a, b).coordinates("1/2")), distance / 2)


def test_closed_forms_agree_with_the_solver():
    """The same families, written as metrics whose structure is not recognised."""
    for family, a, b in [
        (Family(LINE, "x", "x^2"), (0, "-1/2"), (1, -2)),
        (Family(Space(k=range(3)), "k", "k^2"), (0, 0), (1, -1)),
    ]:
        metric = Metric(family.metric(), family.parameters)
        assert close(metric.distance(a, b), family.distance(a, b))
        assert all(map(close, metric.logarithm_map(a, b), family.logarithm_map(a, b)))
        pairs = zip(metric.geodesic(a, b)("1/3"), family.geodesic(a, b).coordinates("1/3"))
        assert all(close(*pair, 15) for pair in pairs)


def test_one_parameter_against_quadrature():
    ctx = mpmath.mp.clone()
    ctx.dps = 30

    def speed(t):
        weights = [ctx.exp(-t * k) for k in range(6)]
        mean, square = (ctx.fdot(weights, [k**n for k in range(6)]) / ctx.fsum(weights) for n in (1, 2))
        return ctx.sqrt(square - mean**2)

    family = Family(FACES, "face")
    assert close(family.distance(0, 1), R(str(ctx.quad(speed, [0, 1]))), 25)
    assert close(family.distance(1, sp.oo), R(str(ctx.quad(speed, [1, 3, 10, 30, 100, 200]))), 25)


def test_a_narrow_peak_on_a_long_way():
    bump = Metric([[(1 + sp.exp(-(x**2))) ** 2]], x)
    assert close(bump.distance(-1000, 3333), 4333 + sqrt(pi), 12)
    family = Family(Space(k=range(4)), [0, 1e-7, 1, 1.0000001])
    a, b = -(10**5), 333_333
    assert close(family.distance(a, b), family.distance(a, 0) + family.distance(0, b), 12)
    assert family.distance(a, b) > 3


def test_densities_without_a_closed_form():
    """A change of scale is an isometry, and the speed is measured again with proved moments."""
    quartic = Family(LINE, "x^2", "x^4")
    distance = quartic.distance((1, -1), (-1, -2))
    assert close(distance, quartic.distance((4, -16), (-4, -32)), 12)
    speed = sp.Matrix(quartic.logarithm_map((1, -1), (-1, -2))).evalf()
    assert close((speed.T * quartic.metric((1, -1)).evalf() * speed)[0], distance**2, 12)


def test_a_series_agrees_with_its_first_terms():
    endless, cut = (Family(space, "k", "log(k!)") for space in (COUNTS, Space(k=range(40))))
    assert close(endless.distance((0, -1), (1, -2)), cut.distance((0, -1), (1, -2)), 15)


def test_a_series_with_a_heavy_tail():
    ctx = mpmath.mp.clone()

    def speed(s):
        z, first, second = (ctx.zeta(s, derivative=n) for n in range(3))
        return ctx.sqrt(second / z - (first / z) ** 2)

    zipf = Family(Space(k=sp.S.Naturals), "log(k)")
    assert float(zipf.metric(-2)[0]) == pytest.approx(float(speed(2)) ** 2, rel=1e-13)
    assert float(zipf.distance(-2, -3)) == pytest.approx(float(ctx.quad(speed, [2, 3])), rel=1e-13)


@pytest.mark.parametrize("seed", range(3))
def test_laws(seed):
    rng = random.Random(seed)
    size = 2 + seed % 2
    family = Family(Space(k=range(7)), *(rng.sample(range(-4, 5), 7) for _ in range(size)))
    a, b, c = ([R(rng.randint(-40, 40), 100) for _ in range(size)] for _ in range(3))
    path = family.geodesic(a, b)
    distance = path.length().evalf(20)
    assert distance > fisher_distance(path(0), path(1))
    assert distance < family.distance(a, c) + family.distance(c, b)
    assert close(family.geodesic(b, a).coordinates("2/3")[0], path.coordinates("1/3")[0], 15)
    middle = [value.evalf(20) for value in path.coordinates("1/3")]
    assert close(family.distance(a, middle), distance / 3, 15)  # constant speed
    vector = sp.Matrix(family.logarithm_map(a, b)).evalf(20)
    assert close((vector.T * family.metric(a).evalf(20) * vector)[0], distance**2, 15)
    assert all(close(*pair, 15) for pair in zip(family.exponential_map(a, vector), b))
    assert family.distance(b, a) == path.length()


def test_near_points_and_the_edge():
    step = R(1, 10**60)
    assert close(DIE.distance((0, 0), (step, 0)) / step, sqrt(R(35, 12)))
    assert DIE.distance((log(6), 0), (log(2) + log(3), 0)) == 0
    far = DIE.distance((0, 0), (-10, 0))
    assert (
        fisher_distance(DIE.distribution((0, 0)), DIE.distribution((-10, 0)))
        < far
        < Family(FACES, "face").distance(0, -10)
    )


def test_the_sphere():
    expected = sp.acos(sp.cos(1) * sp.cos(2) + sp.sin(1) * sp.sin(2) * sp.cos(2))
    assert close(SPHERE.distance((1, 0), (2, 2)), expected)
    assert all(map(close, SPHERE.exponential_map((pi / 2, 1), (0, 5)), (pi / 2, 6)))


def test_a_straight_geodesic_that_is_not_the_shortest():
    """Over the top of a hill is a geodesic by symmetry. Around it is shorter."""
    height = 1 + 5 / (1 + x**2 + y**2) ** 2
    over = sp.integrate(height.subs(y, 0), (x, -2, 2))
    hill = Metric(sp.eye(2) * height**2, (x, y))
    assert hill.distance((-2, 0), (2, 0)) < over - 3


def test_metrics_with_closed_forms():
    assert Metric([[2, 1], [1, 2]], (x, y)).distance((0, 0), (1, 1)) == sqrt(6)
    plane = Metric([["1/y^2", 0], [0, "1/y^2"]], ["x", "y"])
    assert close(plane.distance((0, 1), (2, 1)), sp.acosh(3))
    assert all(map(close, plane.geodesic((0, 1), (2, 1))("1/2"), (1, sqrt(2))))
    assert Metric(sp.diag(1 / x, 1 / y**2), (x, y)).distance((1, 1), (4, sp.E)) == sqrt(5)


def test_no_proof_is_claimed():
    path = DIE.geodesic((0, 0), (1, 0))
    for value in (path.length(), path("1/2")[0], path("1/2").mean("face"), DIE.metric(path("1/2"))[0, 0]):
        with pytest.raises(PrecisionError, match="not proved"):
            enclose(value)


@pytest.mark.parametrize(
    "call, kind, message",
    [
        (lambda: DIE.exponential_map((0, 0), (30, 0)), PrecisionError, "edge"),
        (lambda: DIE.distance((0, 0), (-1000, 0)), PrecisionError, "edge"),
        (lambda: DIE.distance((0, 0), (sp.oo, 0)), InputError, "no cell may be 0"),
        (lambda: DIE.distance((0, 0), (x, 0)), InputError, "x has no value"),
        (lambda: DIE.distance((0, 0), (1, 0)).evalf(5000), LimitError, "digits"),
        (lambda: DIE.geodesic((0, 0), (1, 0), alpha=2), InputError, "alpha"),
        (lambda: Metric(sp.diag(1, -1), (x, y)).distance((0, 0), (1, 0)), InputError, "positive definite"),
        (lambda: Metric(sp.eye(2) / y**2, (x, y)).distance((0, 1), (0, -1)), InputError, "infinite"),
        (lambda: Metric([[1 / x**2]], x).distance(-1, 1), InputError, "infinite"),
        (lambda: Metric([[sp.sin(x)]], x).distance(1, 4), InputError, "must be positive"),
        (lambda: Metric([[sp.Function("f")(x)]], x).distance(1, 4), InputError, "could not be proved"),
        (lambda: plot.family(Family(FACES, "face")), InputError, "two features"),
    ],
)
def test_refusals(call, kind, message):
    with pytest.raises(kind, match=message):
        call()


def test_threads():
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(lambda n: DIE.distance((0, 0), (2, "-1/4")).evalf(n), [10, 32, 20]))
    assert list(map(str, found)) == [str(R(REFERENCE).evalf(n)) for n in (10, 32, 20)]


def test_the_figure():
    ax = plot.family(
        DIE, DIE.geodesic((0, 0), (1, "-1/8")), window=((-1, 1), (-0.2, 0.2)), ax=Figure().subplots()
    )
    colours = ax.collections[0].get_array()
    assert colours[len(colours) // 2, len(colours) // 2] == pytest.approx(248 / 1225)
    assert colours[0, -1] == pytest.approx(float(DIE.scalar_curvature((1, -0.2))))
    assert np.allclose(ax.lines[0].get_xydata()[[0, -1]], [[0, 0], [1, -0.125]])


@pytest.mark.parametrize("kink", [abs, lambda u: sqrt(sp.expand(u**2)), lambda u: sp.Max(u, -u)])
def test_a_kink_before_the_first_node_is_not_missed(kink):
    x, y = sp.symbols("x y")
    entry = 1 + kink(x - R(1, 1000))
    expected = R(2, 3) * (R(1001, 1000) ** R(3, 2) + R(1999, 1000) ** R(3, 2) - 2)
    assert abs(Metric([[entry]], [x]).distance(0, 1).evalf(20) - expected) < 1e-19
    with pytest.raises(PrecisionError, match="not smooth"):
        Metric([[entry]], [x]).exponential_map(0, 1)
    with pytest.raises(PrecisionError, match="not smooth"):
        Metric(sp.diag(entry, 1 + x**2), [x, y]).distance((0, 0), (1, 0))


def test_a_root_that_touches_zero_is_a_kink():
    x = sp.Symbol("x")
    with pytest.raises(PrecisionError, match="not smooth"):
        Metric([[1 + sqrt(1 - sp.cos(x))]], [x]).exponential_map(-0.001, 1)


def test_floats_that_become_exponents():
    rate, shape = 2.0409191213851825, 3.5556650313141818
    gamma = Family(HALF_LINE, "x", "log(x)")
    assert float(gamma.means((-rate, shape - 1))[0]) == pytest.approx(shape / rate, rel=1e-14)
    x, y = sp.symbols("x y")
    curvature = Metric(sp.diag(1, x**shape), (x, y)).scalar_curvature((rate, 0))
    assert float(curvature) == pytest.approx(shape * (1 - shape / 2) / rate**2, rel=1e-14)
    ends = [log(R(11, 12)), 0], [log(R(5, 18)), 0]
    path = DIE.geodesic(*ends, alpha=1)
    weights = np.exp(np.vander(np.arange(1, 7), 3, True)[:, 1:] @ np.array(path.coordinates(1 / rate), float))
    assert np.asarray(path(1 / rate)) == pytest.approx(weights / weights.sum(), rel=1e-12)


def test_hyperbolic_results_are_short():
    x, y, a = sp.symbols("x y a")
    plane = Metric(a * sp.eye(2) / y**2, (x, y)).subs(a=4)
    assert plane.distance({x: 0, "y": 3}, (0, 1)) == 2 * log(3)
    assert plane.geodesic((-3, 4), (3, 4))(0.5) == (0, 5)
    with pytest.raises(InputError, match="y is a coordinate"):
        plane.subs(y, 1)


def test_a_product_path_shows_its_multipliers_by_name():
    t = sp.Symbol("t")
    shown = str(Family(ROOS, "right", "blue").geodesic((0, 0), (1, 2))(t))
    assert "exp(lambda_1)/Z" in shown
    assert "lambda_2 = log(" in shown


def test_curves_that_are_straight_in_the_multipliers():
    t = sp.Symbol("t")
    family = Family(Space(k=range(12)), "k")
    length = Curve(family.distribution(), 0, 1).length()
    assert length.proved
    assert float(length) == pytest.approx(float(family.distance(0, 1)), rel=1e-14)
    shapes = Curve(Family(HALF_LINE, "x", "log(x)").distribution((-1, t))).length()
    expected = mpmath.quad(lambda k: mpmath.psi(1, k) ** 0.5, [1, 2], method="gauss-legendre")
    assert float(shapes) == pytest.approx(float(expected), rel=1e-13)


@pytest.mark.parametrize("seed", range(4))
def test_a_length_in_one_dimension_is_proved(seed):
    chance = random.Random(seed)
    values, weights = chance.sample(range(-40, 400), 5), [chance.randint(1, 10**seed) for _ in range(5)]
    distance = Family(Space(k=values), "k/100", prior=weights).distance(-1, 2)

    def speed(t):
        masses = [w * mpmath.exp(t * v / 100) for v, w in zip(values, weights)]
        mean = mpmath.fdot(masses, values) / sum(masses)
        return mpmath.sqrt(mpmath.fdot(masses, [(v - mean) ** 2 for v in values]) / sum(masses)) / 100

    assert distance.proved and float(distance) == pytest.approx(
        float(mpmath.quad(speed, [-1, 0, 1, 2])), rel=1e-13
    )


@pytest.mark.parametrize(
    ("old", "point"),
    [
        ((x, sqrt(y)), lambda m, s: (m, s**2)),
        ((x, 1 / sqrt(y)), lambda m, s: (m, R(1, s**2))),
        ((x, sqrt(y - x**2)), lambda m, s: (m, m**2 + s**2)),
        ((-x / (2 * y), sqrt(-1 / (2 * y))), lambda m, s: (R(m, s**2), -R(1, 2 * s**2))),
    ],
)
def test_a_metric_knows_the_normal_family_in_other_coordinates(old, point):
    m, s = sp.symbols("m s")
    metric = Metric(sp.diag(1, 2) / s**2, (m, s)).change_coordinates(old, (x, y))
    a, b = point(1, 2), point(4, 3)
    distance = metric.distance(a, b)
    assert distance.has(sp.asinh, sp.log) and close(distance, sqrt(2) * sp.acosh(1 + R(11, 24)))
    assert close(metric.distance(a, metric.geodesic(a, b)("1/3")), distance / 3)


def test_a_metric_knows_the_simplex():
    metric = Metric(7 * Metric.fisher([x / 2, y, 1 - x / 2 - y], (x, y)).matrix, (x, y))
    a, b = (R(1, 2), R(1, 4)), (R(1, 8), R(9, 16))
    distance = metric.distance(a, b)
    assert distance.has(sp.acos) and close(distance, 2 * sqrt(7) * sp.acos(R(1, 2) + sqrt(3) / 4))
    assert close(metric.distance(a, metric.geodesic(a, b)("1/2")), distance / 2)


def test_a_family_knows_flat_and_hyperbolic_spaces():
    plane = Space(x=sp.S.Reals, y=sp.S.Reals)
    assert Family(plane, "x", "y", prior="exp(-x^2 - x*y - y^2)").distance((0, 0), (1, 1)) == sqrt(6) / 3
    # Round normal densities have the metric (dm1^2 + dm2^2 + 4 ds^2) / s^2.
    distance = Family(plane, "x", "y", "x^2 + y^2").distance((0, 0, "-1/2"), (1, 2, "-1/2"))
    assert distance.has(sp.asinh, sp.log) and close(distance, 2 * sp.acosh(R(13, 8)))
