"""Connections and curvature, of families and of metrics written by hand."""

import itertools
import random

import numpy as np
import pytest
import sympy as sp
from sympy import Rational as R
from sympy import cos, log, sin

from kangaroo_sym import Distribution, Family, InputError, Metric, Problem, Space

ROOS = Space(hand=["right", "left"], eyes=["blue", "green"])
FULL = Family(ROOS, "right", "blue", "right & blue")
DIE = Family(Space(face=range(1, 7)), "face", "face^2")
LINE, HALF_LINE = Space(x=sp.S.Reals), Space(x=sp.Interval(0, sp.oo))
x, y, z, r, theta, phi, alpha = sp.symbols("x y z r theta phi alpha")


def array(tensor):
    return np.array(tensor.tolist(), dtype=object)


def random_family(seed):
    """Three features on six cells, and a point at which the cells are fractions."""
    rng = random.Random(seed)
    features = [[k**power + rng.randint(0, 1) * (k == power) for k in range(-2, 4)] for power in (1, 2, 3)]
    prior = Distribution.from_counts([rng.randint(1, 9) for _ in range(6)])
    return Family(Space(k=range(6)), *features, prior=prior), [log(R(rng.randint(2, 6), 4)) for _ in range(3)]


def by_definition(christoffel, coordinates):
    """R^i_jkl from the derivatives of the connection."""
    c, n = christoffel, range(len(coordinates))

    def half(i, j, k, m):
        return c[i, m, j].diff(coordinates[k]) + sum(c[i, k, s] * c[s, m, j] for s in n)

    return [half(i, j, k, m) - half(i, j, m, k) for i, j, k, m in itertools.product(n, repeat=4)]


def test_reference_values():
    assert FULL.scalar_curvature() == Metric(FULL.metric(), FULL.parameters).scalar_curvature() == R(3, 2)
    assert sp.expand(FULL.scalar_curvature(alpha=alpha) - 3 * (1 - alpha**2) / 2) == 0
    assert FULL.ricci() == FULL.metric() / 2
    assert Family(ROOS, "right", "blue").scalar_curvature() == 0
    assert DIE.scalar_curvature((0, 0)) == R(248, 1225) == 2 * DIE.sectional_curvature(at=(0, 0))
    assert DIE.scalar_curvature().xreplace(dict.fromkeys(DIE.parameters, 0)) == R(248, 1225)


def test_densities():
    assert Family(LINE, "x", "x^2").scalar_curvature() == -1
    gamma = Family(HALF_LINE, "x", "log(x)")
    assert str(gamma.scalar_curvature((-1, 1)).evalf(30)) == "-0.971713139187799825092560511614"
    k = gamma.parameters[1] + 1
    first, second = sp.polygamma(1, k), sp.polygamma(2, k)
    assert sp.cancel(gamma.scalar_curvature() - (first + k * second) / (2 * (k * first - 1) ** 2)) == 0
    # Normal distributions in n dimensions have -n (n + 1)^2 / 4.
    plane = Space(x=sp.S.Reals, y=sp.S.Reals)
    assert Family(plane, "x", "y", "x^2", "x*y", "y^2").scalar_curvature((1, 0, -1, 1, -2)) == R(-9, 2)
    assert Family(plane, "x", "x^2", "y", "y^2").scalar_curvature() == -2


def test_densities_without_a_formula_at_the_point():
    assert Family(Space(x=sp.Interval(0, 1)), "x").metric([0]) == sp.Matrix([[R(1, 12)]])
    quartic = Family(LINE, "x^2", "x^4")
    moment = [sp.gamma(R(2 * n + 1, 4)) / sp.gamma(R(1, 4)) for n in range(4)]
    assert abs(quartic.metric((0, -1))[0, 1] - (moment[3] - moment[1] * moment[2])).evalf(5, chop=1e-25) == 0
    with pytest.raises(InputError, match="no finite integral"):
        quartic.metric((0, 1))


def test_a_density_as_a_point():
    gamma = Family(HALF_LINE, "x", "log(x)")
    assert gamma.multipliers(Problem(HALF_LINE, "E(x) = 2").solve()) == (R(-1, 2), 0)
    with pytest.raises(InputError, match="not in the family"):
        Family(HALF_LINE, "x").metric(gamma.distribution((-1, 1)))
    with pytest.raises(InputError, match="follows linearly from x, x"):
        Family(LINE, "x", "x^2", "(x - 1)^2").ricci()


@pytest.mark.parametrize("coordinates", ["theta", "eta"])
def test_alpha_curvature_is_that_of_the_alpha_connection(coordinates):
    normal = Family(LINE, "x", "x^2")
    symbols = normal.parameters if coordinates == "theta" else normal.mean_parameters
    expected = by_definition(normal.christoffel(alpha=alpha, coordinates=coordinates), symbols)
    found = sp.flatten(normal.riemann(alpha=alpha, coordinates=coordinates))
    at = dict(zip([*symbols, alpha], (R(1, 3), -2 if coordinates == "theta" else 2, R(2, 7))))
    assert [value.xreplace(at) for value in found] == [value.xreplace(at) for value in expected]
    assert not normal.christoffel(
        alpha=1 if coordinates == "theta" else -1, coordinates=coordinates
    ).components()


@pytest.mark.parametrize("seed", range(3))
def test_identities_at_a_point(seed):
    family, at = random_family(seed)
    g, mixed, low = (
        array(t) for t in (family.metric(at), family.riemann(at), family.riemann(at, lowered=True))
    )
    assert (np.tensordot(g, mixed, 1) == low).all()
    assert (low == -low.transpose(1, 0, 2, 3)).all() and (low == low.transpose(2, 3, 0, 1)).all()
    assert (mixed + mixed.transpose(0, 2, 3, 1) + mixed.transpose(0, 3, 1, 2) == 0).all()  # Bianchi
    assert (np.trace(mixed, axis1=0, axis2=2) == array(family.ricci(at))).all()
    assert family.scalar_curvature(at) == family.scalar_curvature(at, coordinates="eta") != 0
    assert family.sectional_curvature(0, 2, at) == low[0, 2, 0, 2] / (g[0, 0] * g[2, 2] - g[0, 2] ** 2)
    u, v = sp.Matrix([1, 2, 0]), sp.Matrix([0, 1, -3])
    lowered = [family.metric(at) * w for w in (u, v)]
    assert family.sectional_curvature(u, v, at) == family.sectional_curvature(*lowered, at, coordinates="eta")
    p, means = family.distribution(at), family.means(at)
    centred = family.constraint_matrix.T - sp.ones(6, 1) * sp.Matrix([means])
    assert family.amari_chentsov(at)[0, 1, 2] == sum(p[k] * sp.prod(centred[k, :]) for k in range(6))
    dual = array(family.amari_chentsov(at, coordinates="eta"))
    assert (np.einsum("abc,ai,bj,ck->ijk", dual, g, g, g) == array(family.amari_chentsov(at))).all()


def test_formula_and_point_agree_where_digits_are_needed():
    at = (R(1234, 10000), R(-567, 10000))
    formula = DIE.scalar_curvature().xreplace(dict(zip(DIE.parameters, at)))
    assert abs(DIE.scalar_curvature(at).evalf(40) - formula.evalf(40)) < 1e-38


def test_a_product_has_exact_zeros_and_the_sum_of_the_curvatures():
    family = Family(Space(a=range(1, 7), b=range(5)), "a", "b", "a^2")
    at = (0.123, 0.456, -0.01)
    assert family.metric(at)[0, 1] == family.ricci(at)[1, 1] == family.sectional_curvature(0, 1, at) == 0
    assert family.scalar_curvature(at).evalf(20) == DIE.scalar_curvature(at[::2]).evalf(20)
    assert family.scalar_curvature().free_symbols == set(family.parameters[::2])
    tied = Family(ROOS, "right", "blue", prior=[0.4, 0.1, 0.1, 0.4])
    assert tied.metric((0, 0))[0, 1] == R(3, 20)


def test_the_sphere():
    sphere = Metric(sp.diag(1, sin(theta) ** 2), (theta, phi))
    assert sphere.scalar_curvature() == sphere.scalar_curvature((1, 0)) == 2
    assert sphere.christoffel().components() == {
        (0, 1, 1): -sin(theta) * cos(theta),
        (1, 0, 1): sp.cot(theta),
    }
    assert str(sphere.riemann(lowered=True)) == "R_1212 = sin(theta)**2"
    assert sphere.ricci() == sphere.matrix
    with pytest.raises(InputError, match="singular"):
        sphere.ricci((0, 0))


def test_change_of_coordinates():
    space, big = Metric(sp.eye(3), (x, y, z)), sp.Symbol("R")
    polar = [r * sin(theta) * cos(phi), r * sin(theta) * sin(phi), r * cos(theta)]
    spherical = space.change_coordinates(polar, (r, theta, phi))
    assert spherical.matrix == sp.diag(1, r**2, r**2 * sin(theta) ** 2)
    assert not spherical.riemann().components()
    ring = big + r * cos(theta)
    torus = space.change_coordinates(
        {x: ring * cos(phi), y: ring * sin(phi), z: r * sin(theta)}, (theta, phi)
    )
    assert torus.scalar_curvature() == 2 * cos(theta) / (r * ring)


def test_schwarzschild_is_ricci_flat_but_curved():
    t, m = sp.symbols("t m")
    metric = Metric(
        sp.diag(2 * m / r - 1, 1 / (1 - 2 * m / r), r**2, (r * sin(theta)) ** 2), (t, r, theta, phi)
    )
    assert metric.ricci().is_zero_matrix
    assert metric.riemann()[2, 3, 2, 3] == 2 * m * sin(theta) ** 2 / r


def test_a_general_metric_against_the_definitions():
    g = sp.Matrix([[2 + x**2, y, 0], [y, 3 + sp.exp(z), sp.sqrt(1 + x)], [0, sp.sqrt(1 + x), 4 + sp.tanh(y)]])
    metric, symbols, at = Metric(g, (x, y, z)), (x, y, z), {x: R(1, 2), y: R(1, 3), z: R(1, 5)}
    for k, i, j in itertools.product(range(3), repeat=3):
        twice = g[k, i].diff(symbols[j]) + g[k, j].diff(symbols[i]) - g[i, j].diff(symbols[k])
        assert float((metric.christoffel(lowered=True)[k, i, j] - twice / 2).xreplace(at)) == pytest.approx(0)
    floats = {symbol: float(value) for symbol, value in at.items()}
    expected = [float(value.xreplace(floats)) for value in by_definition(metric.christoffel(), symbols)]
    found = [float(value) for value in sp.flatten(metric.riemann(list(at.values())))]
    assert found == pytest.approx(expected)


def test_an_unknown_function():
    f = sp.Function("f")(r)
    assert Metric(sp.diag(1, f**2), (r, phi)).scalar_curvature() == -2 * f.diff(r, 2) / f


def test_fisher_metrics():
    m, s, k = sp.symbols("m s k")
    normal = Problem(LINE, "E(x) = m", "E((x - m)^2) = s^2").solve()
    assert Metric.fisher(normal, (m, s)).matrix == sp.diag(1, 2) / s**2
    cauchy = Metric.fisher("s/(pi*(s^2 + (x - m)^2))", ["m", "s"], LINE)
    assert (cauchy.matrix, cauchy.scalar_curvature()) == (sp.eye(2) / (2 * s**2), -4)
    assert Metric.fisher("x^(k - 1)*exp(-(x/s)^k)", (s, k), HALF_LINE).scalar_curvature() == -12 / sp.pi**2
    assert Metric.fisher(["s^2", "2*s*(1 - s)", "(1 - s)^2"], s).distance(0, 1) == sp.sqrt(2) * sp.pi


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: Metric([[1, x], [y, 1]], (x, y)), "symmetric"),
        (lambda: Metric([[1]], (x, y)), "2 x 2"),
        (lambda: Metric(sp.eye(2), (x, x)), "twice"),
        (lambda: Metric([[1]], [x + 1]), "symbol"),
        (lambda: Metric([[1, x], [x, x**2]], (x, y)).ricci(), "singular"),
        (lambda: Metric([[1 / x]], x).metric([0]), "finite"),
        (lambda: Metric.fisher([x, x], x), "sum to 2"),
        (lambda: Metric.fisher([x, 1 - x], y), "does not depend on y"),
        (lambda: Metric.fisher("1/y", y, Space(x=sp.Interval(0, y))), "support"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize("value", [2, sp.sqrt(2), z])
def test_the_connection_of_a_saturated_family_is_the_general_one(value):
    family = Family(Space(k=range(3)), (value, 1, 0), (0, 3, 1))
    at = (0, log(2))
    expected = np.tensordot(array(family.inverse_metric(at)), array(family.christoffel(at, lowered=True)), 1)
    assert all(sp.cancel(gap, extension=True) == 0 for gap in (array(family.christoffel(at)) - expected).flat)


def test_tensors_round_and_keep_exact_zeros():
    tensor = FULL.christoffel({"lambda_1": 0.123, "lambda_2": 0.4567, "lambda_3": 1})
    assert tensor[0, 1, 1] == 0
    assert sp.N(tensor, 20)[0, 0, 0] == tensor[0, 0, 0].evalf(20)


def test_metrics_with_kinks():
    folded = Metric(sp.diag(1, 1 + abs(x)), (x, y))
    assert folded.scalar_curvature((-1, 0)) == Metric(sp.diag(1, 1 - x), (x, y)).scalar_curvature((-1, 0))
    with pytest.raises(InputError, match="not smooth"):
        folded.christoffel((0, 0))
    capped = Metric(sp.diag(1, sp.Piecewise((1, x < 0), (cos(x) ** 2, True))), (x, y))
    assert capped.scalar_curvature().subs(x, -1) == 0
    assert capped.scalar_curvature((sp.pi / 3, 0)) == 2


@pytest.mark.parametrize("density", [sp.exp(y - x) * sp.Heaviside(x - y), sp.exp(sp.sign(x - y) - x**2)])
def test_no_fisher_metric_where_a_jump_moves(density):
    with pytest.raises(InputError, match="jumps"):
        Metric.fisher(density, [y], LINE)
