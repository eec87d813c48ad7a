"""Families in the user's coordinates, curved families, and families that are given by their potential."""

import pickle
import random

import mpmath
import numpy as np
import pytest
import sympy as sp
from sympy import Rational as R

from kangaroo_sym import Family, InfeasibleError, InputError, Metric, Space, UnsupportedError, to_json

ALPHA, BETA, H, J, MU, SIGMA, C, T, U, V = sp.symbols("alpha beta h J mu sigma c t u v")
NORMAL = Family(Space(x=sp.S.Reals), "x", "x^2")
USUAL = NORMAL.change_coordinates([MU / SIGMA**2, -1 / (2 * SIGMA**2)], [MU, SIGMA])


def test_heat_capacity_and_susceptibility_of_a_spin():
    spin = Family(Space(s=[-1, 1]), "s").change_coordinates([BETA * H], [BETA, H])
    assert spin.partition_function == 2 * sp.cosh(BETA * H)
    assert BETA**2 * spin.metric()[0, 0] == (BETA * H) ** 2 / sp.cosh(BETA * H) ** 2
    assert spin.metric()[1, 1] / BETA == BETA / sp.cosh(BETA * H) ** 2
    with pytest.raises(InputError, match="singular"):
        spin.inverse_metric()


def test_the_metric_keeps_its_layout():
    pair = Family(Space(s=[-1, 1], r=[-1, 1]), "s*r", "s + r").change_coordinates(
        [BETA * J, BETA * H], [BETA, H]
    )
    assert str(pair.metric()).startswith("1/Z**2 * ")
    assert pair.scalar_curvature() == R(1, 2)  # three lumps: a sphere of radius 2


def test_the_normal_in_its_usual_parameters():
    gamma = USUAL.christoffel(alpha=ALPHA, lowered=True)
    expected = {(1, 0, 0): 1 - ALPHA, (0, 0, 1): -1 - ALPHA, (1, 1, 1): -2 - 4 * ALPHA}
    assert all(sp.expand(gamma[index] * SIGMA**3 - value) == 0 for index, value in expected.items())
    assert USUAL.means() == (MU, MU**2 + SIGMA**2) and USUAL.multipliers([1, 5]) == (1, 2)
    assert USUAL.multipliers("exp(-x^2/8)/sqrt(8*pi)") == (0, 2)
    assert USUAL.geodesic((0, 1), (0, 4)).coordinates(R(1, 2)) == (0, 2)
    assert USUAL.geodesic((0, -1), (0, -4)).coordinates(R(1, 2)) == (0, -2)
    end = USUAL.exponential_map((0, 1), USUAL.logarithm_map((0, 1), (1, 2)))
    assert list(map(float, end)) == pytest.approx([1, 2], rel=1e-13)
    assert pickle.loads(pickle.dumps(USUAL)).metric() == sp.diag(1, 2) / SIGMA**2


def test_efrons_curvature():
    assert USUAL.change_coordinates([T, C * T], [T]).statistical_curvature() == 2 * C**4 / (1 + 2 * C**2) ** 3
    assert USUAL.statistical_curvature() == 0
    # Fisher's circle: a unit normal whose mean goes round a circle of radius 3.
    plane = Family(Space(x=sp.S.Reals, y=sp.S.Reals), "x", "y", prior="exp(-x^2/2 - y^2/2)")
    circle = plane.change_coordinates([3 * sp.cos(T), 3 * sp.sin(T)], [T])
    assert circle.statistical_curvature() == R(1, 9) and circle.distance(0, 1) == 3


@pytest.mark.parametrize("seed", range(3))
def test_a_curved_family_is_the_fisher_metric_of_its_cells(seed):
    """That road differentiates the cells, and takes third derivatives where this one takes none."""
    rng = random.Random(seed)
    odds = [1 + U, 1 + V, 1 + rng.randint(1, 3) * U * V + V**2]
    family = Family(Space(k=range(4)), "k = 1", "k = 2", "k = 3").change_coordinates(
        map(sp.log, odds), [U, V]
    )
    metric = Metric.fisher([weight / (1 + sum(odds)) for weight in (1, *odds)], [U, V])
    at, alpha = (R(rng.randint(1, 9), 4), R(rng.randint(1, 9), 5)), R(rng.randint(-4, 4), 3)
    assert family.amari_chentsov(at) == metric.amari_chentsov(at)
    for name in ("christoffel", "riemann", "ricci", "scalar_curvature"):
        assert getattr(family, name)(at, alpha=alpha) == getattr(metric, name)(at, alpha=alpha)
    assert family.sectional_curvature(at=at, alpha=alpha) == metric.sectional_curvature(at=at, alpha=alpha)
    assert family.multipliers(family.distribution(at)) == at


def test_the_nearest_member_of_a_linear_subfamily():
    die = Family(Space(k=range(3)), "k", "k^2").change_coordinates([T, sp.log(2)], [T])
    cells = np.asarray(die.m_projection([0.5, 0.25, 0.25]))
    assert cells @ [0, 1, 2] == pytest.approx(0.75) and cells[0] * cells[2] / cells[1] ** 2 == pytest.approx(
        4
    )
    with pytest.raises(UnsupportedError, match="nearest"):
        Family(Space(k=range(3)), "k", "k^2").change_coordinates([T, T**2], [T]).m_projection(
            [0.5, 0.25, 0.25]
        )


def test_the_edge_and_the_outside_of_a_chart():
    coin = Family(Space(k=[0, 1]), "k").change_coordinates(["log(p/(1 - p))"], ["p"])
    assert coin.distance(0, 1) == sp.pi and coin.means([R(1, 3)]) == (R(1, 3),)
    with pytest.raises(InputError, match="outside the domain"):
        coin.metric(2)
    with pytest.raises(InputError, match="do not depend on u"):
        coin.change_coordinates([T], [T, U])


BOSE = Family.from_potential("(-a)^(-3/2)*polylog(5/2, exp(b))", ["a", "b"])


def test_the_bose_gas():
    assert abs(BOSE.scalar_curvature((-1, -1)) - R("0.249546087655828918405439897832")).evalf(40) < 1e-29
    a, b = map(float, BOSE.multipliers([R(1, 2), R(1, 4)]))
    energy, number = (float(mpmath.polylog(order, mpmath.exp(b)).real) for order in (2.5, 1.5))
    assert [1.5 * energy / (-a) ** 2.5, number / (-a) ** 1.5] == pytest.approx([0.5, 0.25], rel=1e-12)
    with pytest.raises(InputError, match="outside the domain"):
        BOSE.metric((-1, 1))


def test_gases_at_the_fugacity_1():
    assert BOSE.means((-1, 0))[1] == sp.zeta(R(3, 2))
    with pytest.raises(InputError, match="finite"):
        BOSE.metric((-1, 0))
    fermi = Family.from_potential("-polylog(5/2, -exp(b))", ["b"])
    assert float(fermi.means([0])[0]) == pytest.approx(float(mpmath.altzeta(1.5)))


def test_the_ising_chain_and_kerr():
    root = sp.sqrt(sp.sinh(H) ** 2 + sp.exp(-4 * J))
    chain = Family.from_potential(J + sp.log(sp.cosh(H) + root), [J, H])
    assert abs(chain.scalar_curvature((2, R(1, 100))) - R("48.92306735042177926972709")).evalf(40) < 1e-22
    kerr = Family.from_potential(-2 * U**2 - 2 * sp.sqrt(U**4 - J**2), [U, J])
    assert kerr.scalar_curvature() == 1 / (4 * U**2) - 1 / (2 * sp.sqrt(U**4 - J**2))
    with pytest.raises(InputError, match="positive definite"):
        kerr.distance((1, 0), (2, 1))


def test_a_potential_gives_what_its_family_does():
    bare, at = Family.from_potential(NORMAL.potential(), NORMAL.parameters), (1, R(-1, 3))
    assert bare.multipliers(NORMAL.means(at)) == at
    assert bare.riemann(at, alpha=R(1, 3), coordinates="eta") == NORMAL.riemann(
        at, alpha=R(1, 3), coordinates="eta"
    )
    assert float(bare.dual_potential(at)) == pytest.approx(float(NORMAL.dual_potential(at)))
    assert float(bare.distance(at, (0, -1))) == pytest.approx(float(NORMAL.distance(at, (0, -1))))
    assert '"potential"' in to_json(bare)
    with pytest.raises(InfeasibleError):
        bare.multipliers([1, 0])
    with pytest.raises(InputError, match="no space"):
        bare.distribution(at)
