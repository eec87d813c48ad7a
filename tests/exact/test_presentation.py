"""A short form is the same function, and what is identically 0 is 0."""

import random

import pytest
import sympy as sp
from sympy import Max, Min, besseli, besselk, cos, cosh, exp, gamma, log, polygamma, sin, sinh, sqrt, tanh

from kangaroo_sym import Family, Metric, Space, to_latex
from kangaroo_sym.exact.forms.presentation import presented

a, b, c = sp.symbols("a b c")
R = sp.Rational
KINDS = [
    [a, b, 1 - a, a - b],
    [exp(a), exp(-a), exp(a / 2), a, exp(b - a)],
    [sqrt(1 + a**2), sqrt(1 + exp(-b)), a, exp(b), sqrt(2)],
    [sin(a), cos(a), sp.tan(a), sin(2 * a), b],
    [sinh(a), cosh(a), tanh(a / 2), exp(a), sqrt(sinh(a) ** 2 + b**2)],
    [log(a**2), log(1 + b**2), log((1 + b**2) * exp(a) / 2), log(a * b), log(a / b), a],
    [gamma(a + 3), gamma(a + 4), polygamma(1, a + 3), polygamma(1, a + 5), a],
    [Max(a, b), Min(a, b), sp.Abs(a - b), exp(Max(a, b) - a), a, b],
    [besseli(0, a), besseli(2, a), besseli(3, a), besselk(1, a**2), besselk(3, a**2), besselk(4, a**2)],
]


def formula(chance, parts, depth):
    if not depth:
        return chance.choice([*parts, *parts, R(chance.randint(1, 4), chance.randint(1, 2))])
    left, right = (formula(chance, parts, depth - chance.randint(1, depth)) for _ in range(2))
    return chance.choice([left + right, left - right, left * right, left / (right or 1), (left + right) ** 2])


@pytest.mark.parametrize("kind", range(len(KINDS)))
def test_a_short_form_is_the_same_function(kind, count=12):
    for seed in range(count):
        given = formula(random.Random(seed), KINDS[kind], 3)
        given = sp.expand(given, log=False) if seed % 2 else given
        short = presented(given)
        for point in ((R(3, 7), R(9, 5)), (R(-5, 4), R(-2, 3)), (R(8, 3), R(1, 9)), (R(-1, 3), R(-7, 4))):
            first, second = (form.subs(dict(zip((a, b), point))).evalf(40) for form in (given, short))
            if first.is_finite and abs(first) < 1e30:
                assert abs(first - second) < 1e-25 * (1 + abs(first)), (given, short)


@pytest.mark.parametrize(
    "zero",
    [
        1 / (sqrt(1 + exp(-a)) + 1) - exp(a) * (sqrt(1 + exp(-a)) - 1),
        (cosh(a) + 1) / sinh(a) - sinh(a) / (cosh(a) - 1),
        tanh(a / 2) - (exp(a) - 1) / (exp(a) + 1),
        sin(2 * a) / (1 + cos(2 * a)) - sp.tan(a),
        polygamma(1, a + 2) - polygamma(1, a) + 1 / a**2 + 1 / (a + 1) ** 2,
        gamma(a + 2) / gamma(a) - a**2 - a,
        besselk(3, a) - besselk(1, a) - 4 * besselk(2, a) / a,
        (a ** R(1, 3) + (1 + b) ** R(1, 3))
        * (a ** R(2, 3) - a ** R(1, 3) * (1 + b) ** R(1, 3) + (1 + b) ** R(2, 3))
        - a
        - b
        - 1,
        Max(a, b) + Min(a, b) - a - b,
    ],
)
def test_identities(zero):
    assert presented(zero) == 0


def test_a_long_formula_is_returned_as_it_is():
    long = sp.expand((a + b + c + 1) ** 12)
    assert presented(long) is long


def test_matrices_stay_short():
    metric = Family(Space(s=[-1, 0, 1]), "s", "s^2").metric()
    first, second = metric.free_symbols
    plain = sp.Matrix(metric).subs({first: R(1, 3), second: R(2, 5)}).evalf(30)
    for ours, known in ((sp.Matrix([metric.det()]), sp.Matrix([plain.det()])), (metric.inv(), plain.inv())):
        assert sp.count_ops(ours) < 45
        assert (ours.subs({first: R(1, 3), second: R(2, 5)}).evalf(30) - known).norm() < 1e-25
    assert Family(Space(s=[-1, 1]), "s").metric().subs("lambda_1", log(2))[0] == R(16, 25)
    assert Metric([[0, a], [a, b]], (a, b)).matrix.det() == -(a**2)
    with pytest.raises(ValueError, match="not invertible"):
        Metric([[1, sin(a)], [sin(a), 1 - cos(a) ** 2]], (a, b)).matrix.inv()


@pytest.mark.parametrize(
    "name",
    ["hbar", "ell", "varepsilon", "p00_1", "theta^1", "Omega_m", "x__2", "xbar", "thetahat_1", "k_B", "x'"],
)
def test_names_are_set_as_sympy_sets_them(name):
    assert to_latex(sp.Symbol(name)) == sp.latex(sp.Symbol(name))


@pytest.mark.parametrize("name", ["clinical", "50%", r"\input", "a_b_c d", "x^{", "x_}", "arm"])
def test_other_names_stay_text(name):
    assert to_latex(sp.Symbol(name)).startswith((r"\text", r"\mathit", r"\backslash"))


def test_latex_as_a_journal_sets_it():
    assert (
        to_latex(polygamma(1, a) ** 2 - polygamma(3, a))
        == r"\psi'\left(a\right)^{2} - \psi^{(3)}\left(a\right)"
    )
    assert to_latex(1 - a - b) == "1 - a - b"
    theta, phi = sp.symbols("theta phi")
    sphere = Metric(sp.diag(1, sin(theta) ** 2), (theta, phi))
    assert r"\Gamma^{\theta}{}_{\phi \phi}" in to_latex(sphere.christoffel())
    assert to_latex(Metric.fisher([a, 1 - a], [a]).matrix) == r"\frac{1}{a \left(1 - a\right)}"
    metric = Family(Space(k=range(4)), "k", "k^2").metric()
    for result in (sphere.christoffel(), sphere.inverse_metric(), metric, metric.inv(), sphere):
        assert sp.latex(result) == to_latex(result)
        assert "matrix}" not in to_latex(result)
