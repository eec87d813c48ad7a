"""Each closed distance against the numerical geodesic at random points, and between symbols against between numbers."""

import random
from functools import partial

import mpmath
import numpy as np
import pytest
import sympy as sp
from scipy.linalg import eigvalsh
from sympy import Rational as R

from kangaroo_sym import Family, Metric, Space
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber
from kangaroo_sym.geometry.geodesics.routes import Solved

A, B, X, Y, Z = sp.symbols("a b x y z")
LINE, HALF_LINE, COUNTS = Space(x=sp.S.Reals), Space(x=sp.Interval(0, sp.oo)), Space(k=sp.S.Naturals0)
FAMILIES = {
    "Bernoulli": (["p", "1 - p"], "p", None),
    "binomial": ("binomial(7, k)*p^k*(1 - p)^(7 - k)", "p", Space(k=range(8))),
    "Poisson": ("m^k/k!", "m", COUNTS),
    "geometric": ("(1 - p)^k", "p", COUNTS),
    "negative binomial": ("gamma(k + 5/2)/k!*(1 - p)^k", "p", COUNTS),
    "exponential": ("exp(-x/s)", "s", HALF_LINE),
    "Rayleigh": ("x*exp(-x^2/(2*s^2))", "s", HALF_LINE),
    "Pareto": ("x^(-s - 1)", "s", Space(x=sp.Interval(2, sp.oo))),
    "categorical": (["p/2", "q/2", "1 - p/2 - q/2"], "p q", None),
    "broken stick": (["p", "(1 - p)*q", "(1 - p)*(1 - q)"], "p q", None),
    "normal by variance": ("exp(-(x - m)^2/(2*v))", "m v", LINE),
    "normal by log deviation": ("exp(-(x - m)^2*exp(-2*s)/2)", "m s", LINE),
    "lognormal by median": ("exp(-log(x/m)^2/(2*s^2))/x", "m s", HALF_LINE),
    "Laplace by rate": ("exp(-r*abs(x - m))", "m r", LINE),
    "logistic": ("1/cosh((x - m)/(2*s))^2", "m s", LINE),
    "Cauchy": ("1/(s^2 + (x - m)^2)", "m s", LINE),
    "Student": ("(1 + (x - m)^2/(5*s^2))^(-3)", "m s", LINE),
    "Gumbel": ("exp(-(x - m)/s - exp(-(x - m)/s))", "m s", LINE),
    "Fréchet": ("(x/s)^(-1 - k)*exp(-(x/s)^(-k))", "s k", HALF_LINE),
    "Weibull by rate": ("x^(k - 1)*exp(-r*x^k)", "r k", HALF_LINE),
    "Weibull": ("(x/s)^(k - 1)*exp(-(x/s)^k)", "s k", HALF_LINE),
}
METRICS = {
    "sphere": sp.diag(9, 9 * sp.sin(X) ** 2),
    "sphere by latitude": sp.diag(1, sp.cos(X) ** 2),
    "sphere by height": sp.diag(1 / (1 - X**2), 1 - X**2),
    "3-sphere": sp.diag(1, sp.sin(X) ** 2, sp.sin(X) ** 2 * sp.sin(Y) ** 2),
    "polar": sp.diag(1, X**2),
    "Mercator": sp.eye(2) / sp.cosh(X) ** 2,
    "hyperboloid": sp.diag(1 / (1 + X**2), X**2),
    "cone": sp.diag(2, X**2),
    "hyperbolic polar": sp.diag(1, sp.sinh(X) ** 2),
    "hyperbolic band": sp.diag(1, sp.cosh(X) ** 2),
    "horospheres": sp.diag(1, sp.exp(2 * X), 3 * sp.exp(2 * X)),
}


def metric_of(name):
    if name in METRICS:
        return Metric(METRICS[name], (X, Y, Z)[: METRICS[name].rows])
    density, names, space = FAMILIES[name]
    return Metric.fisher(density, names.split(), space)


def numerical(metric, a, b):
    written = metric._written
    return float(Solved(a, b, written.chart, written.identity).solutions[0].rough_length())


@pytest.mark.parametrize("name", [*FAMILIES, *METRICS])
def test_a_closed_distance(name):
    rng, metric = random.Random(name), metric_of(name)
    a, b = (tuple(R(rng.randint(low, low + 29), 100) for _ in metric.coordinates) for low in (30, 60))
    distance = metric.distance(a, b)
    assert not distance.has(ImplicitNumber)
    assert float(distance) == pytest.approx(numerical(metric, a, b), rel=1e-7)
    first, last = (sp.symbols(f"{letter}:{len(a)}") for letter in "ab")
    general = metric.distance(first, last).subs(zip(first + last, a + b))
    assert float(general) == pytest.approx(float(distance), rel=1e-12)


def test_the_textbook_forms():
    assert Metric.fisher(["p", "1 - p"], ["p"]).distance(A, B) == 2 * abs(
        sp.asin(sp.sqrt(A)) - sp.asin(sp.sqrt(B))
    )
    assert Family(COUNTS, "k + 1/2").distance(-A, -B) == abs(sp.log(sp.coth(B / 4) / sp.coth(A / 4)))
    weibull = metric_of("Weibull").distance((1, 2), (3, 5))
    assert abs(weibull - R("2.74830383781394380547385965171")).evalf(40) < 1e-28


def test_an_angle_goes_the_short_way_and_a_cone_through_its_apex():
    sphere = Metric(sp.diag(1, sp.sin(X) ** 2), (X, Y))
    assert sphere.distance((sp.pi / 2, 0), (sp.pi / 2, 3 * sp.pi / 2)) == sp.pi / 2
    assert float(sphere.geodesic((1, 0), (1, 5))(R(1, 2))[1]) == pytest.approx(2.5 - np.pi)
    cone = Metric(sp.diag(1, X**2 / 4), (X, Y))
    assert cone.distance((1, 0), (2, 9)) == 3 == cone.distance((A, 0), (2, B)).subs({A: 1, B: 9})


def test_symbols_on_either_side_of_a_pole_have_no_distance():
    general = Metric([[1 / X**4]], [X]).distance(A, B)
    assert general.subs({A: -1, B: -2}) == R(1, 2) and general.subs({A: -1, B: 2}) is sp.nan


@pytest.mark.parametrize(("size", "scale"), [(2, 1), (3, 1), (3, sp.sqrt(2)), (4, 1)])
def test_covariances(size, scale):
    rng, traits = np.random.default_rng(size), sp.symbols(f"x:{size}")
    pairs = [(i, j) for i in range(size) for j in range(i, size)]
    family = Family(Space(dict.fromkeys(traits, sp.S.Reals)), *(traits[i] * traits[j] for i, j in pairs))
    roots = rng.integers(-2, 3, size=(2, size, size))
    first, last = (
        sp.Matrix(root @ root.T) + scale * sp.eye(size) for root in roots
    )  # the precision matrices
    a, b = ([-matrix[i, j] / (1 + (i == j)) for i, j in pairs] for matrix in (first, last))
    right = np.sqrt((np.log(eigvalsh(np.array(first, float), np.array(last, float))) ** 2).sum() / 2)
    assert float(family.distance(a, b)) == pytest.approx(right, rel=1e-12)


def test_deviations_and_a_correlation():
    density = "exp(-(x^2/a^2 - 2*r*x*y/(a*b) + y^2/b^2)/(2*(1 - r^2)))"
    fisher = Metric.fisher(
        density, ["a", "b", "r"], Space(x=sp.S.Reals, y=sp.S.Reals), assuming=["a > 0", "b > 0"]
    )
    right = np.sqrt((np.log(eigvalsh([[4, 3], [3, 9]])) ** 2).sum() / 2)
    for metric in (fisher, Metric(fisher.matrix, fisher.coordinates)):
        distance = metric.distance((1, 1, 0), (2, 3, R(1, 2)))
        assert not distance.has(ImplicitNumber) and float(distance) == pytest.approx(right, rel=1e-13)


def test_a_mixture_has_digits_at_a_point_and_a_distance():
    metric = Metric.fisher("w*exp(-x^2/2) + (1 - w)*exp(-(x - 2)^2/2)", ["w"], LINE)

    def information(w):
        def term(x):
            first, last = mpmath.npdf(x), mpmath.npdf(x, 2)
            return (first - last) ** 2 / (w * first + (1 - w) * last)

        return mpmath.fp.quad(term, [-9, -2, 1, 4, 11])

    assert metric.domain == (sp.Symbol("w") >= 0) & (sp.Symbol("w") <= 1)
    assert metric.metric([R(1, 3)])[0].proved
    assert float(metric.metric([R(1, 3)])[0]) == pytest.approx(information(1 / 3), rel=1e-12)
    nodes, weights = np.polynomial.legendre.leggauss(6)
    right = sum(weight * information(0.45 + node / 20) ** 0.5 for node, weight in zip(nodes, weights)) / 20
    assert float(metric.distance(R(2, 5), R(1, 2))) == pytest.approx(right, rel=1e-11)


def test_the_curvature_of_a_mixture_of_series():
    """Against Gauss's equation for twice the roots of the cells, as a surface in Euclid's space."""
    weight = "(w*exp(-1) + (1 - w)*r^k*exp(-r))/k!"
    found = Metric.fisher(weight, ["w", "r"], COUNTS).scalar_curvature((R(1, 3), 2))

    def derivative(order):
        def root(k, w, r):
            return 2 * mpmath.sqrt((w / mpmath.e + (1 - w) * r**k * mpmath.exp(-r)) / mpmath.fac(k))

        return np.array([float(mpmath.diff(partial(root, k), (1 / 3, 2), order)) for k in range(30)])

    e, f, uu, uv, vv = map(derivative, [(1, 0), (0, 1), (2, 0), (1, 1), (0, 2)])
    tangents = np.array([e, f])
    across = np.eye(30) - tangents.T @ np.linalg.solve(tangents @ tangents.T, tangents)
    gauss = (uu @ across @ vv - uv @ across @ uv) / np.linalg.det(tangents @ tangents.T)
    assert float(found) == pytest.approx(2 * gauss, rel=1e-10)


@pytest.mark.parametrize(
    ("space", "feature", "partition", "ends"),
    [
        (Space(x=sp.Interval(0, 1)), "x", lambda t: mpmath.hyp1f1(1, 2, t), (-1, 30)),
        (Space(x=sp.Interval(0, 1)), "x^2", lambda t: mpmath.hyp1f1(0.5, 1.5, t), (1, 2)),
        (Space(x=sp.Interval(0, 2 * sp.pi)), "cos(x)", lambda t: mpmath.besseli(0, t), (0, 2)),
        (Space(k=sp.S.Naturals), "log(k)", lambda t: mpmath.zeta(-t), (-3, -1.5)),
    ],
)
def test_a_distance_on_a_line_is_proved(space, feature, partition, ends):
    distance = Family(space, feature).distance(*ends)
    nodes, weights = np.polynomial.legendre.leggauss(40)
    places = ends[0] + (ends[1] - ends[0]) * (nodes + 1) / 2
    speeds = [float(mpmath.diff(lambda t: mpmath.log(partition(t)), place, 2)) ** 0.5 for place in places]
    assert distance.proved and float(distance) == pytest.approx(
        weights @ speeds * (ends[1] - ends[0]) / 2, rel=1e-10
    )
