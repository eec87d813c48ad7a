"""Closed forms come as a textbook prints them: the same function, in at most a quarter more operations."""

import mpmath
import pytest
import sympy as sp
from textbook import MORE, RESULTS, K, h, m, pairs, problem, solved, value

from kangaroo_sym import entropy, to_latex, to_wolfram

ALL = RESULTS | MORE


@pytest.mark.parametrize("name", ALL)
def test_result(name):
    call, expected = ALL[name]
    for found, known in pairs(call(), expected):
        assert abs(value(found) - value(known)) < 1e-20
        assert sp.count_ops(found) <= 1.25 * sp.count_ops(known)


def test_the_ising_chain_keeps_its_digits_in_floats():
    curvature = sp.lambdify((K, h), ALL["Ising chain"][0]())
    assert curvature(2, 0.01) == pytest.approx(48.92306735042177926972709, rel=1e-14)


def test_the_brandeis_die():
    p = solved("k: 1..6; E(k) = 4.5")
    lines = str(p).splitlines()
    assert [line.split()[1] for line in lines[1:7]] == ["x/Z", *(f"x**{k}/Z" for k in range(2, 7))]
    assert lines[7:] == [
        "where x = Root(1.44925399536, 3*x**5 + x**4 - x**3 - 3*x**2 - 5*x - 7)",
        "      Z = x**6 + x**5 + x**4 + x**3 + x**2 + x",
    ]
    assert to_latex(p).count("Root") == to_wolfram(p).count("Root") == 1
    x = mpmath.findroot(lambda x: mpmath.polyval([3, 1, -1, -3, -5, -7], x), 1.4)
    expected = mpmath.log(sum(x**k for k in range(1, 7))) - 4.5 * mpmath.log(x)
    assert float(entropy(p)) == pytest.approx(float(expected), rel=1e-14)
    assert len(entropy(p).atoms(sp.log)) == 2


def test_the_die_in_its_mean():
    die = problem("k: 1..6; E(k) = m")
    (multiplier,), p = die.multipliers(), die.solve()
    z = 1 / p[0].formula * sp.exp(multiplier)
    assert [cell.formula for cell in p] == [sp.exp(k * multiplier) / z for k in range(1, 7)]
    assert entropy(p).formula == sp.log(z) - m * multiplier
    assert (
        abs(z.subs(m, 4) - sum(sp.exp(k * multiplier.subs(m, 4)) for k in range(1, 7))).evalf(30, chop=True)
        < 1e-25
    )


def test_they_compile(pdflatex):
    assert pdflatex(to_latex({name: call() for name, (call, _) in RESULTS.items()}, document=True)).exists()
