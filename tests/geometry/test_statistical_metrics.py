"""α-connections of `Metric.fisher`, against their definition by the scores, and Jeffreys's prior."""

import itertools
import random

import pytest
import sympy as sp
from sympy import Rational as R

from kangaroo_sym import Family, InputError, Metric, Space, UnsupportedError

ALPHA, M, S, NU, P, T, U, V = sp.symbols("alpha m s nu p t u v")
LINE, HALF_LINE = Space(x=sp.S.Reals), Space(x=sp.Interval(0, sp.oo))
NORMAL = "exp(-(x - m)^2/(2*s^2))/s"


def test_the_normal_connections():
    normal = Metric.fisher(NORMAL, ["m", "s"], LINE)
    gamma = normal.christoffel(alpha=ALPHA, lowered=True)
    expected = {(1, 0, 0): 1 - ALPHA, (0, 0, 1): -1 - ALPHA, (1, 1, 1): -2 - 4 * ALPHA}
    assert all(sp.expand(gamma[index] * S**3 - value) == 0 for index, value in expected.items())
    assert normal.domain == (S > 0)


def test_students_t():
    density = "(1 + (x - m)^2/(nu*s^2))^(-(nu + 1)/2)"
    student = Metric.fisher(density, ["m", "s"], LINE, assuming=["nu > 0", "s > 0"])
    assert sp.simplify(student.matrix - sp.diag(NU + 1, 2 * NU) / ((NU + 3) * S**2)).is_zero_matrix
    curvature = (NU + 3) / (2 * NU) * (ALPHA**2 * ((NU - 1) / (NU + 5)) ** 2 - 1)
    assert sp.cancel(student.sectional_curvature(alpha=ALPHA) - curvature) == 0
    assert student.subs(nu=3).sectional_curvature(alpha=1) == curvature.subs({NU: 3, ALPHA: 1})
    with pytest.raises(InputError, match="outside the domain"):
        student.subs(nu=-2)


def connection(cells, alpha):
    """Amari's definition, lowered and raised."""
    x, size = (U, V), range(2)
    g = sp.Matrix(2, 2, lambda i, j: sum(c.diff(x[i]) * c.diff(x[j]) / c for c in cells))
    down = {
        (k, i, j): sum(
            (c.diff(x[i], x[j]) - (1 + alpha) / 2 * c.diff(x[i]) * c.diff(x[j]) / c) * c.diff(x[k]) / c
            for c in cells
        )
        for k, i, j in itertools.product(size, repeat=3)
    }
    inverse = g.adjugate() / (g[0, 0] * g[1, 1] - g[0, 1] ** 2)
    return {(k, i, j): sum(inverse[k, m] * down[m, i, j] for m in size) for k, i, j in down}


@pytest.mark.parametrize("seed", range(3))
def test_curved_tables_follow_the_definition(seed):
    rng = random.Random(seed)
    terms = [U, V, U * V + rng.randint(1, 3) * U**2 - rng.randint(1, 3) * V**2]
    cells = [R(1, 4) + term / 9 for term in terms]
    cells.append(1 - sum(cells))
    alpha, point = R(rng.randint(1, 5), 3), (R(rng.randint(1, 4), 9), R(rng.randint(1, 4), 11))
    at, up, x = dict(zip((U, V), point)), connection(cells, alpha), (U, V)
    metric = Metric.fisher(cells, x)
    gamma, riemann = metric.christoffel(point, alpha=alpha), metric.riemann(point, alpha=alpha)
    value = {index: entry.xreplace(at) for index, entry in up.items()}
    assert all(gamma[index] == entry for index, entry in value.items())
    for i, j in itertools.product(range(2), repeat=2):
        slope = (up[i, 1, j].diff(U) - up[i, 0, j].diff(V)).xreplace(at)
        square = sum(value[i, 0, m] * value[m, 1, j] - value[i, 1, m] * value[m, 0, j] for m in range(2))
        assert riemann[i, j, 0, 1] == slope + square
    ricci = sp.Matrix(2, 2, lambda i, j: sum(riemann[k, i, k, j] for k in range(2)))
    assert metric.ricci(point, alpha=alpha) == ricci
    assert metric.scalar_curvature(point, alpha=alpha) == 2 * metric.sectional_curvature(
        at=point, alpha=alpha
    )


def test_natural_and_mean_coordinates_are_affine():
    rate = Metric.fisher("exp(-t*x)", ["t"], HALF_LINE)
    mean = rate.change_coordinates(["1/m"], ["m"])
    assert rate.christoffel(alpha=1)[0, 0, 0] == mean.christoffel(alpha=-1)[0, 0, 0] == 0
    assert (mean.domain, mean.amari_chentsov([2])[0, 0, 0]) == (M > 0, R(1, 4))


def test_a_cell_that_a_value_empties_is_no_condition():
    metric = Metric.fisher([T * P, (1 - T) * P, 1 - P], [P]).subs(t=1)
    assert metric.domain == (P > 0) & (P < 1)
    assert metric.amari_chentsov([R(1, 3)])[0, 0, 0] == 9 - R(9, 4)


def test_jeffreys_prior_is_the_same_in_any_coordinates():
    arcsine = Metric.fisher([P, 1 - P], [P]).jeffreys_prior()
    assert sp.simplify(arcsine.density.subs("p", R(1, 5)) - 5 / (2 * sp.pi)) == 0
    coins = Family(Space(a=[0, 1], b=[0, 1]), "a", "b").jeffreys_prior()
    assert float(coins.probability("lambda_1 < log(1/3)")) == pytest.approx(1 / 3)
    assert float(arcsine.probability("p < 1/4")) == pytest.approx(1 / 3)
    assert Metric.fisher("exp(-t*x)", ["t"], HALF_LINE, assuming="1 < t < 2").jeffreys_prior().mean(
        "t"
    ) == 1 / sp.log(2)


def test_a_prior_that_cannot_be_had_is_named():
    with pytest.raises(InputError, match=r"improper.*sqrt\(2\)/s\*\*2"):
        Metric.fisher(NORMAL, ["m", "s"], LINE).jeffreys_prior()
    with pytest.raises(UnsupportedError, match="to be a box"):
        Metric.fisher([U, V, 1 - U - V], [U, V]).jeffreys_prior()


@pytest.mark.parametrize(
    ("assuming", "cause"),
    [("t", "takes conditions"), ("t < 0", "no density"), ("r > 0", "does not depend on r")],
)
def test_bad_assumptions_are_named(assuming, cause):
    with pytest.raises(InputError, match=cause):
        Metric.fisher("exp(-t*x)", ["t"], HALF_LINE, assuming=assuming)


def test_a_point_at_which_the_formula_is_0_over_0():
    assert Metric.fisher("exp(t*x)", ["t"], Space(x=sp.Interval(0, 1))).metric([0])[0] == R(1, 12)


def test_a_rational_density_whose_entries_are_integrals():
    metric = Metric.fisher("(1 + (x - m)^2/(3*v))^(-2)", ["m", "v"], LINE)
    assert metric.metric((0, 1)) == sp.diag(R(2, 3), R(1, 4))
