"""The integrals of Bose, Fermi and the relativistic gas, against mpmath's quadrature."""

import mpmath
import pytest
import sympy as sp
from sympy import Rational as R
from sympy import exp, sqrt
from sympy.codegen.rewriting import expm1_opt, optimize

from kangaroo_sym import Family, InputError, NoMaximumError, Problem, Space

x, a = sp.symbols("x a")
WEIGHTS = [
    *(x**s / (exp(x / a) + side) for s in (R(1, 2), 1, 3) for side in (1, -1)),
    *(x**s / (exp(x - a) + 1) for s in (R(-1, 2), 2)),
    sqrt(x) / (exp(x) / a - 1),
    x**4 * exp(x) / (exp(x) - 1) ** 2,
    x**2 * exp(a * x) / (exp(x) + 1) ** 3,
    x**3 / (exp(x**2) - 1),
    x**3 * exp(-3 * x) / (1 - a * exp(-x)),
    x**2 / sp.sinh(x),
    x**2 / sp.cosh(x) ** 2,
    *(x**n * exp(-2 * sqrt(x**2 + a**2)) for n in (0, 1, 2, 4)),
    x**2 * exp(-sqrt(x**2 + 4) / a) / sqrt(x**2 + 4),
]


def quadrature(formula, low=0):
    with mpmath.workdps(40):
        function = sp.lambdify(x, optimize(formula.subs(a, R(2, 5)), [expm1_opt]), "mpmath")
        return mpmath.quad(lambda u: 2 * u * function(low + u * u), [1e-18, 0.5, 1, 2, 4, 8, 16])


@pytest.mark.parametrize("weight", WEIGHTS, ids=str)
def test_totals_and_means(weight):
    p = Problem(Space(x=sp.Interval(0, sp.oo)), prior=weight).solve()
    total, mean = weight / p.density, p.mean("x^2")
    assert not sp.Tuple(total, mean).has(sp.Integral) and "..." not in str(total)
    assert abs(total.subs({a: R(2, 5), x: 1}).evalf(20) / quadrature(weight) - 1) < 1e-15
    assert abs(mean.subs(a, R(2, 5)).evalf(20) * quadrature(weight) / quadrature(x**2 * weight) - 1) < 1e-15


def test_the_relativistic_gas_in_its_energy():
    z = Family(Space(x=sp.Interval(2, sp.oo)), "x", prior="x*sqrt(x^2 - 4)").partition_function
    assert z.has(sp.besselk)
    assert abs(z.subs("lambda_1", -1).evalf(20) / quadrature(x * sqrt(x**2 - 4) * exp(-x), 2) - 1) < 1e-15


@pytest.mark.parametrize(
    "weight", [1 / (exp(x) - 1), x * exp(x) / (exp(x) - 1) ** 2, x**2 * exp(x) / (exp(x) + 1)], ids=str
)
def test_those_that_diverge(weight):
    with pytest.raises((NoMaximumError, InputError)):
        Problem(Space(x=sp.Interval(0, sp.oo)), prior=weight).solve()


def test_plancks_law_needs_only_a_positive_temperature():
    assert Problem(Space(x=sp.Interval(0, sp.oo)), prior=x**3 / (exp(x / a) - 1)).conditions == (a > 0)
    wien = 1 / (x**5 * (exp(a / x) - 1))
    assert Problem(Space(x=sp.Interval(0, sp.oo)), prior=wien).solve().density == 15 * a**4 / sp.pi**4 * wien
