"""Closed-form distances of close points keep their digits, and extreme curves and families give answers."""

import mpmath
import pytest
import sympy as sp

from kangaroo_sym import (
    Curve,
    Distribution,
    Family,
    InputError,
    Metric,
    PrecisionError,
    Space,
    fisher_distance,
    geodesic,
)

R, HALF = sp.Rational, sp.S.Half
x, y, t = sp.symbols("x y t")
STEP = sp.Symbol("step", positive=True)
TINY = R(1, 2**70)
HALF_PLANE = Metric([[1 / y**2, 0], [0, 1 / y**2]], (x, y))


def test_the_fisher_distance_survives_subs_and_simplify():
    general = fisher_distance([x, 1 - x], [0.5, 0.5])
    assert float(general.subs(x, HALF + R(1, 10**10))) == pytest.approx(2e-10, rel=1e-14, abs=0)
    assert sp.lambdify(x, general)(0.5 + 2.0**-40) == pytest.approx(2.0**-39, rel=1e-14, abs=0)
    degrees = sp.simplify(fisher_distance(["0.501", "0.499"], [0.5, 0.5]) * 180 / sp.pi)
    assert float(degrees) == pytest.approx(0.114591635420675, rel=1e-14)


def test_a_short_geodesic_has_its_points():
    """On two cells, the angle asin(2p - 1) grows evenly."""
    cell = geodesic([0.5, 0.5], [0.51, 0.49])(R(1, 3))[0]
    assert float(cell) == pytest.approx((1 + mpmath.sin(mpmath.asin(0.02) / 3)) / 2, rel=1e-14)


@pytest.mark.parametrize(
    ("distance", "speed"),
    [
        (lambda h: fisher_distance([HALF + h, HALF - h], [HALF, HALF]), 2),
        (lambda h: HALF_PLANE.distance((0, 1), (0, 1 + h)), 1),
        (lambda h: HALF_PLANE.distance((0, 2), (h, 2)), HALF),
        (lambda h: Metric([[1 / x**2]], [x]).distance(1, 1 + h), 1),
        (lambda h: Metric([[1 / x]], [x]).distance(4, 4 + h), HALF),
        (lambda h: Metric([[1 / (1 + x**2) ** 2]], [x]).distance(1, 1 + h), HALF),
        (lambda h: Family(Space(k=range(3)), "k = 1", "k = 2").distance((0, 0), (3 * h, 0)), sp.sqrt(2)),
        (lambda h: Metric(sp.diag(1 / y, 1 / y**2), (x, y)).distance((0, 1), (0, 1 + h)), 1),
        (lambda h: Family(Space(k=[0, 1]), "k").distance(0, h), HALF),
        (lambda h: Family(Space(k=range(5)), "k", prior=[1, 4, 6, 4, 1]).distance(0, h), 1),
        (lambda h: Family(Space(k=sp.S.Naturals0), "k", prior="1/k!").distance(0, h), 1),
    ],
)
def test_a_short_distance_is_the_step_times_the_speed(distance, speed):
    special, general = distance(TINY), distance(STEP)
    values = [
        special,
        sp.simplify(special * 3) / 3,
        sp.lambdify([], special, "math")(),
        general.subs(STEP, TINY),
    ]
    for value in [*values, sp.lambdify(STEP, general)(float(TINY))]:
        assert float(value) == pytest.approx(float(speed * TINY), rel=1e-13, abs=0)


def bump(t):
    return [HALF + sp.exp(-(t**2)) / 4, HALF - sp.exp(-(t**2)) / 4]


def test_a_narrow_peak_on_a_long_curve():
    """The cell goes from 1/2 to 3/4 and back, each time through the angle pi/6."""
    length = Curve(bump(t), -1000, 2000).length()
    assert length.proved and abs(length.evalf(17) - sp.pi / 3) < 1e-16
    with pytest.raises(PrecisionError, match="narrow peak"):
        Curve(bump, -1000, 2000).length()


def test_the_curvature_of_a_family_with_decimal_values():
    """Against Amari's determinant for a plane family, in mpmath."""
    values = [R("1.234"), R("2.567"), R("3.891"), R("7.001")]
    family = Family(Space(x=values), "x", "x^2")
    with mpmath.workdps(40):

        def cumulant(*orders):
            def potential(a, b):
                return mpmath.log(sum(mpmath.exp(a * v.p / v.q + b * v.p**2 / v.q**2) for v in values))

            return mpmath.diff(potential, (0.25, -0.0625), orders)

        rows = [[cumulant(2 - k + i, k + j) for k in range(3)] for i, j in ((0, 0), (1, 0), (0, 1))]
        right = -mpmath.det(rows) / (2 * (rows[0][0] * rows[0][2] - rows[0][1] ** 2) ** 2)
    found = family.scalar_curvature().xreplace(dict(zip(family.parameters, (R(1, 4), R(-1, 16)))))
    assert float(found) == pytest.approx(float(right), rel=1e-13)


def test_the_fisher_metric_of_a_long_binomial():
    cells = [sp.binomial(100, k) * x**k * (1 - x) ** (100 - k) for k in range(101)]
    assert Metric.fisher(cells, [x]).matrix[0] == 100 / (x * (1 - x))


def test_special_functions_in_a_metric():
    right = mpmath.quad(lambda s: mpmath.sqrt(1 + mpmath.zeta(s + 1) ** 2), [1, 2])
    assert float(Metric([[1 + sp.zeta(x + 1) ** 2]], [x]).distance(1, 2)) == pytest.approx(right, rel=1e-13)
    with pytest.raises(PrecisionError, match="cannot be proved"):
        Metric([[1 + sp.Function("f")(x) ** 2]], [x]).distance(1, 2)


def test_a_table_a_hair_off_the_family_is_not_in_it():
    family, root, hair = Family(Space(k=range(3)), "k"), sp.sqrt(2), R(1, 10**150)
    assert family.multipliers(Distribution.from_counts([1, root, 2], family.space)) == (sp.log(root),)
    with pytest.raises(InputError, match="not in the family"):
        family.multipliers(Distribution.from_counts([1, root, 2 + hair], family.space))
