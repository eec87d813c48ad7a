"""Tables that compare named distributions."""

import pickle
import subprocess

import numpy as np
import pytest
import sympy as sp
from sympy import Rational as R
from sympy import log, pi

from kangaroo_sym import Comparison, Distribution, Family, InputError, Problem, Space, to_latex

ROOS = Space(hand=["right", "left"], eyes=["blue", "green"])
HALF, TINY = R(1, 2), R(1, 10**60)
COINS = Comparison({"fair": [HALF, HALF], "sure": [1, 0], "near": [HALF + TINY, HALF - TINY]})


def words(table):
    return [line.split() for line in str(table).splitlines()]


def test_tables_hold_exact_values():
    assert COINS.divergences()["sure", "fair"] == log(2)
    assert COINS.divergences(base=2)["fair", "sure"] == sp.oo
    assert COINS.distances()["sure", "fair"] == COINS.distances().round(1)["fair", "sure"] == pi / 2
    assert COINS.distances(degrees=True)["fair", "sure"] == 90
    assert COINS.statistics(base=2)["fair", "entropy"] == 1


def test_tiny_and_infinite_values_show_as_they_are():
    assert words(COINS.divergences())[1] == ["fair", "0", "oo", "2.000e-120"]
    assert words(COINS.distances())[2] == ["fair", "near", "2.000e-60"]
    assert r"2.000 \cdot 10^{-120}" in sp.latex(COINS.divergences())


def test_rounding():
    table = Comparison({"p": [R(1, 8), R(7, 8)]}).statistics(base=2)
    assert words(table)[1] == ["p", "(0.1250,", "0.8750)", "0.5436"]
    assert words(table.round(2, entropy=3))[1] == ["p", "(0.13,", "0.88)", "0.544"]
    assert words(table.evalf(2))[1] == ["p", "(0.13,", "0.88)", "0.54"]
    assert words(table.exact())[1][:3] == ["p", "(1/8,", "7/8)"]
    assert words(COINS.distances().round(30))[1][2] == "1.570796326794896619231321691640"


def test_symbolic_cells_show_as_formulas():
    a = sp.Symbol("a")
    table = Comparison({"sure": [1, 0], "any": [a, 1 - a]}).divergences()
    assert words(table)[1] == ["sure", "0", "-log(a)"]


def test_coordinates_give_the_member_with_the_same_means():
    models = Comparison({"data": Distribution.from_counts([7, 11, 1, 5], ROOS), "flat": [0.25] * 4})
    table = models.coordinates(Family(ROOS, "right", "blue"))
    assert table["data", "means"] == (R(3, 4), R(1, 3))
    assert table["data", "multipliers"] == (log(3), -log(2))
    assert table["data", "Q"] == (R(1, 4), HALF, R(1, 12), R(1, 6))
    assert table["flat", "multipliers"] == (0, 0)


def test_coordinates_on_the_boundary():
    table = Comparison({"edge": [HALF, HALF, 0, 0]}).coordinates(Family(ROOS, "right", "blue"))
    assert table["edge", "multipliers"] == (sp.oo, 0)
    assert table["edge", "Q"] == (HALF, HALF, 0, 0)


def test_many_cells_get_a_row_each_and_only_a_screen_leaves_some_out():
    counts = np.random.default_rng(0).integers(1, 50, (2, 300))
    table = Comparison({"a": counts[0] / counts[0].sum(), "b": counts[1] / counts[1].sum()}).statistics()
    assert words(table)[0] == ["model", "a", "b"]
    assert len(words(table)) < 40
    assert sp.latex(table).count("Q_{") == 300


def test_densities():
    exponential = Problem(Space(x=sp.Interval(0, sp.oo)), "E(x) = mu").solve()
    models = Comparison({"one": exponential.subs(mu=1), "two": exponential.subs(mu=2)})
    assert models.divergences()["one", "two"] == log(2) - HALF
    assert models.statistics()["two", "entropy"] == 1 + log(2)
    with pytest.raises(InputError, match="not supported"):
        models.distances()


def test_pickling():
    assert str(pickle.loads(pickle.dumps(COINS.distances()))) == str(COINS.distances())


def test_every_table_compiles_with_its_names_as_typed(pdflatex):
    solved = Comparison(Problem(ROOS, "P(right) = 3/4", "P(blue) = 1/3"))
    models = Comparison({"50% & up": solved["entropy"], r"\relax_#1": solved["logarithms"]})
    tables = [
        solved.statistics("right", "blue", base=2),
        models.divergences(),
        models.distances(degrees=True),
    ]
    pdf = pdflatex(to_latex(tables, document=True))
    text = subprocess.run(["pdftotext", pdf, "-"], capture_output=True, text=True, check=True).stdout
    assert all(part in text.replace(" ", "") for part in ["50%&up", "relax", "1.730", "6.262"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Comparison({}), "dictionary"),
        (lambda: Comparison([[1, 0]]), "dictionary"),
        (lambda: Comparison({"a": [1, 0], "b": [1, 0, 0]}), "b: .*different spaces"),
        (lambda: Comparison({"a": [1, 0], "b": [2, -1]}), "b: cell 2 is negative"),
        (lambda: COINS.statistics("x"), "two features"),
        (lambda: COINS.distances()["fair", "shure"], "Did you mean 'sure'"),
        (lambda: COINS.distances().round(-1), "places"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()
