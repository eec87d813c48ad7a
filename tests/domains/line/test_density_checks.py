"""Each check on a density is handed a wrong guess, and must refuse it."""

from dataclasses import replace

import pytest
import sympy as sp
from flint import arb

from kangaroo_sym import PrecisionError, Problem
from kangaroo_sym.domains.line import normalised
from kangaroo_sym.domains.line.fitting import maximum, multipliers
from kangaroo_sym.domains.line.growth.ends import edges_of
from kangaroo_sym.domains.line.integrals import integration
from kangaroo_sym.domains.line.supports import zeros
from kangaroo_sym.domains.line.supports.pieces import Piece
from kangaroo_sym.domains.line.supports.system import MomentSystem
from kangaroo_sym.numeric.precision import precision

SLIGHTLY = sp.Rational(100_001, 100_000)
REFUSED = {"expected_exception": PrecisionError, "match": "failed the check"}


def solve(text):
    return Problem.parse(text.replace(";", "\n")).solve()


def spoil(monkeypatch, module, name, change):
    right = getattr(module, name)

    def wrong(*arguments):
        return (found := right(*arguments)) and change(found)

    monkeypatch.setattr(module, name, wrong)


@pytest.mark.parametrize("change", [lambda found: [v * SLIGHTLY for v in found], lambda found: []])
@pytest.mark.parametrize("event", ["0.5^x < 1/4", "log(x) > 1", "sin(x) > 1/2"])
def test_a_wrong_cut_point(monkeypatch, event, change):
    p = solve("x: [0, 4]")
    spoil(monkeypatch, zeros, "_preimages", change)
    with pytest.raises(**REFUSED):
        p.probability(event)


@pytest.mark.parametrize(
    ("text", "feature"),
    [
        ("x: [0, oo); E(x) = 2", "x^3"),
        ("x: [0, oo); E(x) = m", "log(x)"),
        ("x: (-oo, oo); E(x) = 10^6; Var(x) = 4", "x > 10^6 + 1"),
        ("x: [1, oo); prior: x^(-2.05)", "x"),
        ("x: 0..oo; prior: 1/x!; E(x) = 700", "x^2"),
    ],
)
def test_a_wrong_integral(monkeypatch, text, feature):
    p = solve(text)
    spoil(
        monkeypatch,
        integration,
        "closed_integral",
        lambda found: replace(found, value=found.value * SLIGHTLY),
    )
    with pytest.raises(**REFUSED):
        p.mean(feature)


def test_a_finite_value_for_an_integral_that_diverges(monkeypatch):
    p = solve("x: [1, oo); prior: x^(-2)")
    spoil(monkeypatch, integration, "closed_integral", lambda found: replace(found, positive=()))
    with pytest.raises(**REFUSED):
        p.mean("x^2")


@pytest.mark.parametrize(
    ("text", "method"),
    [
        ("x: [0, oo); E(x) = 2", "invert"),
        ("x: 0..oo; E(x) = m", "invert"),
        ("x: (-oo, oo); y: (-oo, oo); E(x^2) = 1; E(y^2) = 1; E(x*y) = r", "invert_normal"),
    ],
)
def test_wrong_exact_multipliers(monkeypatch, text, method):
    spoil(monkeypatch, maximum, method, lambda found: ([theta * SLIGHTLY for theta in found[0]], found[1]))
    with pytest.raises(**REFUSED):
        solve(text)


def test_a_formula_that_is_right_for_one_sign_only(monkeypatch):
    p, s = solve("x: (-oo, oo); E(x^2) = s^2"), sp.Symbol("s")
    spoil(monkeypatch, normalised, "shortened", lambda found: found * sp.sign(s))
    with pytest.raises(**REFUSED):
        p.mean("abs(x)")


def test_a_supremum_whose_escaping_mass_does_not_make_up_the_targets(monkeypatch):
    spoil(monkeypatch, maximum, "mean_under", lambda mean: mean / 2)
    with pytest.raises(**REFUSED):
        solve("x: [0, oo); E(x) = 1; E(x^2) = 3/2")


def test_krawczyks_test_encloses_no_multiplier_for_an_impossible_target():
    x = sp.Symbol("x")

    def enclosure(target, guess):
        system = MomentSystem((Piece(x, sp.S.Zero, sp.S.One),), {}, ({(0, x): sp.S.One},), (target,))
        with precision(200):
            try:
                return multipliers._enclose(
                    multipliers._Dual(system, edges_of(system), 100), [arb(guess)], 90, 16
                )
            except PrecisionError:
                return None

    assert enclosure(sp.Rational(11, 10), 3) is None
    (found,) = enclosure(
        sp.Rational(1, 4), -3
    )  # the guess is not kept, though it was said to have 90 good bits
    assert abs(found + 3.593511969447426) < 1e-12
