"""A prior is a measure: solutions ignore its scale, and Z keeps it."""

import mpmath
import numpy as np
import pytest
import sympy as sp

from kangaroo_sym import Distribution, Family, InputError, NoMaximumError, Problem, Space, UnsupportedError
from kangaroo_sym.domains.cells.domain import system_of

R = sp.Rational
Q = sp.Symbol("q")
LEVELS = Space(n=[0, 1, 2])
FACES = Space(face=range(1, 4))


@pytest.mark.parametrize("prior", ["2*n + 1", [1, 3, 5], np.array([1.0, 3.0, 5.0]), 2 * sp.Symbol("n") + 1])
def test_z_keeps_the_scale(prior):
    family = Family(LEVELS, "n", prior=prior)
    x = sp.exp(family.parameters[0])
    assert family.partition_function == 1 + 3 * x + 5 * x**2
    assert family.with_interactions().partition_function == family.partition_function
    at = [sp.log(2)]  # where Z = 27 and the mean is 46/27
    assert family.potential(at) == sp.log(27)
    assert family.theta(at)[0] == 1 - sp.log(27)
    assert abs(family.dual_potential(at) - (R(46, 27) * sp.log(2) - sp.log(27))).evalf(30, chop=True) == 0


def test_a_file_takes_weights_and_its_derivation_keeps_them():
    problem = Problem.parse("n: 0..2\nprior: 1, 3, 5\nE(n) = 46/27")
    assert problem.solve().probabilities == (R(1, 27), R(6, 27), R(20, 27))
    assert problem.prior.probabilities == (R(1, 9), R(3, 9), R(5, 9))
    x = sp.exp(sp.Symbol("lambda_1"))
    assert f"Z = {5 * x**2 + 3 * x + 1}" in str(problem.steps())


def test_a_distribution_has_mass_1_whatever_counts_it_came_from():
    family = Family(LEVELS, "n", prior=Distribution.from_counts([1, 3, 5], LEVELS))
    assert family.potential([0]) == 0


def test_a_supremum_keeps_the_scale():
    with pytest.raises(NoMaximumError) as error:
        Problem(LEVELS, "E(n) > 13/9", prior=[1, 3, 5]).solve()
    assert sp.expand_log(error.value.supremum) == 2 * sp.log(3)  # log Z at the multiplier 0


@pytest.mark.parametrize("scale", [7, R(1, 10**200), sp.sqrt(2), sp.pi])
@pytest.mark.parametrize("principle", ["entropy", "least_squares", "logarithms", sp.Lambda(Q, sp.exp(Q))])
def test_no_solution_depends_on_the_scale(scale, principle):
    weights, space = [3, 1, 4, 1, 5], Space(x=[1, 2, 3, 5, 20])
    shares = Problem(space, "E(x) = 6", prior=Distribution.from_counts(weights, space))
    scaled = Problem(space, "E(x) = 6", prior=[scale * weight for weight in weights])
    assert scaled.solve(principle) == shares.solve(principle)
    assert scaled.multipliers() == shares.multipliers()


@pytest.mark.parametrize("prior", [[0, 0, 0], [1, -1, 1], "n - 1", [1, 2]])
def test_what_is_no_measure_is_refused(prior):
    with pytest.raises(InputError, match="in the prior"):
        Problem(LEVELS, prior=prior)


def test_a_long_prior_is_never_put_over_one_denominator():
    problem = Problem.parse("n: 1..20000\nprior: 1/n\nE(n) = 800")
    first, second, third = (float(problem.solve()[k]) * (k + 1) for k in range(3))
    assert first * third == pytest.approx(second**2, rel=1e-14)  # n Q_n is geometric
    assert max(weight.height_bits() for weight in system_of(problem._solver.blocks).prior) <= 15


@pytest.mark.parametrize(
    "term",
    [
        Q**2 + sp.sqrt(Q**2 - Q / 2 + R(1, 16)),
        Q**2 + (Q**2 - Q / 2 + R(1, 16)) ** R(3, 2),
        Q**2 + sp.Abs(Q - R(1, 4)),
        Q**2 + sp.asin(sp.sin(7 * Q)),
        Q**2 + sp.atan(1 / (Q - R(1, 7))) + sp.atan(Q - R(1, 7)),
        Q**2 + sp.frac(3 * Q),
        Q**2 + sp.acosh(sp.cosh(Q - R(1, 4))),
    ],
)
def test_a_principle_with_a_hidden_kink_or_jump_is_refused(term):
    with pytest.raises(UnsupportedError, match="smooth"):
        Problem(FACES, "E(face) = 5/2").solve(sp.Lambda(Q, term))


@pytest.mark.parametrize(
    "term",
    [sp.sqrt(1 + Q**2), Q * sp.log(Q) + (1 - Q) * sp.log(1 - Q), sp.log(1 + Q), 1 / (2 - Q), sp.cos(Q)],
)
def test_a_smooth_principle_is_solved(term):
    """The feasible tables are (t, 1/2 - 2t, 1/2 + t). The optimum is stationary, or else it is at t = 0."""
    slope = sp.lambdify(Q, term.diff(Q), "mpmath")
    t = float(Problem(FACES, "E(face) = 5/2").solve(sp.Lambda(Q, term))[0])
    change = slope(t) - 2 * slope(0.5 - 2 * t) + slope(0.5 + t)
    assert abs(change) < 1e-12 or (t == 0 and change * mpmath.diff(slope, 0.5) > 0)
