"""Every function of the table, through every interface, against mpmath."""

import mpmath
import pytest
import sympy as sp
from flint import acb, acb_series, arb

from kangaroo_sym import InputError, LimitError, Problem, Space, enclose, entropy, to_wolfram
from kangaroo_sym.exact.numbers.functions import DEFINITIONS, FUNCTIONS
from kangaroo_sym.exact.numbers.programs import Program
from kangaroo_sym.numeric.precision import precision

R, X = sp.Rational, sp.Symbol("x")
POINTS = [R(-19, 8), R(-1, 4), R(2, 7), R(9, 4)]
MPMATH = {
    "lowergamma": lambda s, x: mpmath.gammainc(s, 0, x),
    "uppergamma": mpmath.gammainc,
    "erfcinv": lambda x: mpmath.erfinv(1 - x),
    "airyaiprime": lambda x: mpmath.airyai(x, 1),
    "airybiprime": lambda x: mpmath.airybi(x, 1),
    "Heaviside": lambda x, zero=0: mpmath.mpf(x > 0),
    "polygamma": lambda n, x: mpmath.psi(int(n), x),
    "RisingFactorial": mpmath.rf,
    "FallingFactorial": mpmath.ff,
    "elliptic_k": mpmath.ellipk,
    "ceiling": mpmath.ceil,
    **{"Abs": abs, "Min": min, "Max": max, "Mod": lambda x, m: x % m},
}


def formulas():
    for function, entry in FUNCTIONS.items():
        if 1 in entry.counts:
            yield function(X)
        elif function is sp.polygamma:
            yield from (function(0, X), function(2, X))
        else:
            yield from (f for f in (function(R(4, 3), X), function(X, R(2, 5))) if type(f) is function)
    yield from (sp.zeta(R(5, 2), X), sp.zeta(X, R(5, 2)), sp.besselj(2, X), sp.binomial(X, 3))


def reference(formula, x):
    name = type(formula).__name__
    function = MPMATH.get(name) or getattr(mpmath, name.lower())
    return function(*(x if a == X else mpmath.mpf(a.p) / a.q for a in formula.args))


def real_values(formula):
    for point in POINTS:
        try:
            value = mpmath.mpmathify(reference(formula, mpmath.mpf(point.p) / point.q))
        except ValueError:
            continue
        if abs(value.imag) < 1e-25 and mpmath.isfinite(value):
            yield point, value.real


@pytest.mark.parametrize("formula", list(formulas()), ids=str)
def test_text_and_balls_agree_with_mpmath(formula):
    with mpmath.workdps(30):
        values = list(real_values(formula))
        assert values
        for point, value in values:
            p = Problem(Space(x=[point])).solve()
            for number in (formula.subs(X, point), p.mean(str(formula))):
                assert all(abs(end - value) <= 1e-18 * abs(value) for end in enclose(number, 20))
    assert "[" in to_wolfram(formula)


@pytest.mark.parametrize("formula", [f for f in formulas() if FUNCTIONS[type(f)].analytic], ids=str)
def test_programs_are_analytic_or_refuse(formula):
    """Just above and just below the real axis, a value is that of the real function's Taylor series."""
    answered = 0
    with mpmath.workdps(30), precision(100):
        program = Program([formula], [X])
        real = dict(real_values(formula))
        for point in POINTS:
            x = arb(point.p) / point.q
            for argument in (
                x,
                acb(x, 1e-20),
                acb(x, -1e-20),
                acb(x, arb(0, 1e-20)),
                acb_series([x, 1], prec=3),
            ):
                try:
                    value = program([argument])[0][0]
                except ValueError:
                    continue
                found = [value[k] for k in range(3)] if isinstance(value, acb_series) else [acb(value)]
                if found[0].is_finite() and (point in real or not isinstance(argument, arb)):
                    at = mpmath.mpf(point.p) / point.q
                    taylor = mpmath.taylor(lambda t: reference(formula, t), at, len(found) - 1)
                    assert [complex(c) for c in found] == pytest.approx(
                        [complex(c) for c in taylor], rel=1e-9
                    )
                    answered += isinstance(argument, acb)
    assert answered


@pytest.mark.parametrize("function", DEFINITIONS, ids=str)
def test_definitions_hold_on_the_real_domain(function):
    definition = DEFINITIONS[function](X)
    assert {type(f) for f in definition.atoms(sp.Function)} <= {
        sp.exp,
        sp.log,
        sp.sin,
        sp.cos,
        sp.atan,
        sp.tanh,
    }
    for point, value in real_values(function(X)):
        assert float(enclose(definition.subs(X, point))[0]) == pytest.approx(float(value), rel=1e-12)


def test_derivatives_of_zeta_and_fractional_polygamma():
    slope = sp.zeta(X + 1).diff(X, 2).subs(X, 1)
    assert float(enclose(slope)[0]) == pytest.approx(float(mpmath.zeta(2, derivative=2)), rel=1e-13)
    s, z = mpmath.mpf(7) / 3, mpmath.mpf(2) / 5  # Espinosa and Moll's formula
    value = (
        mpmath.zeta(s + 1, z, 1) + (mpmath.euler + mpmath.psi(0, -s)) * mpmath.zeta(s + 1, z)
    ) / mpmath.gamma(-s)
    assert float(enclose(sp.polygamma(R(7, 3), R(2, 5)))[0]) == pytest.approx(float(value), rel=1e-12)
    with pytest.raises(InputError):
        to_wolfram(sp.polygamma(R(7, 3), X))


def test_the_name_of_a_function_is_free_for_a_parameter_or_a_label():
    p = Problem.parse("kind: beta, zeta, sec\nP(beta) = cot\nP(zeta) = 1/4").solve()
    assert p.probability("beta") == sp.Symbol("cot")


@pytest.mark.parametrize("feature", ["zeta(1000, x + 1000)", "harmonic(1400, 400*x)", "loggamma(10^9*x)"])
def test_functions_that_sympy_would_write_out_are_bounded(feature):
    with pytest.raises(LimitError):
        Space(x=[1, 2, 3]).vector(feature)


def test_subclasses_are_found():
    assert "LogGamma" in to_wolfram(entropy(Problem.parse("k: 0..oo\nprior: 1/k!\nE(k) = m").solve()))
