"""Floats, arrays, long numbers and files, as users give them."""

import io
import random

import numpy as np
import pandas as pd
import pytest
import sympy as sp

from kangaroo_sym import (
    Distribution,
    InfeasibleError,
    InputError,
    KangarooError,
    LimitError,
    Mean,
    Metric,
    P,
    Problem,
    Space,
    UnsupportedError,
    read_table,
)
from kangaroo_sym.exact.numbers.reading import read_number

R = sp.Rational
PAIR = Distribution([0.25, 0.75], Space(c=["a", "b"]))


def test_a_float_beside_a_short_decimal_is_that_decimal():
    rng = random.Random(1)
    for _ in range(500):
        a, b = (rng.randint(1, 9999) for _ in range(2))
        x, y = a / 1000, b / 100
        assert read_number(x * y) == R(a * b, 10**5) and read_number(-x - y) == -R(a + 10 * b, 1000)
        assert read_number(sp.Float(x**2) * sp.pi) == R(a, 1000) ** 2 * sp.pi


def test_a_fraction_beside_a_decimal_stays_a_fraction():
    near = [
        (k, n)
        for n in range(9901, 9931)
        for k in range(1, n, 7)
        if 0 < abs(float(f"{k / n:.11e}") * n / k - 1) < 1e-15
    ]
    assert near and all(read_number(k / n) == R(k, n) for k, n in near)


def test_kerr_with_a_float_is_a_vacuum():
    t, r, u, phi = sp.symbols("t r u phi")  # u is the cosine of the polar angle
    a = 0.7
    sigma, delta, sine = r**2 + a**2 * u**2, r**2 - 2 * r + a**2, 1 - u**2
    g = sp.diag(
        2 * r / sigma - 1, sigma / delta, sigma / sine, (r**2 + a**2 + 2 * r * a**2 * sine / sigma) * sine
    )
    g[0, 3] = g[3, 0] = -2 * r * a * sine / sigma
    assert not any(sp.flatten(Metric(g, [t, r, u, phi]).ricci().tolist()))


def test_floats_that_sum_to_one_within_rounding():
    assert Distribution([1e-17, 1 - 1e-17]).probabilities == (R(1, 10**17), 1 - R(1, 10**17))
    assert Distribution([0.99999, 1 - 0.99999]).probabilities == (R(99999, 10**5), R(1, 10**5))
    rng = np.random.default_rng(1)
    for scores in [np.array([0.0, -40]), *(rng.normal(size=rng.integers(2, 9)) * 40 for _ in range(200))]:
        for kind in (np.float64, np.float32):
            weights = np.exp(scores - scores.max()).astype(kind)
            shares = weights / weights.sum()
            p = Distribution(shares)
            assert sum(p) == 1 and np.allclose(np.asarray(p), shares, rtol=1e-3, atol=1e-40)


@pytest.mark.parametrize("cells", [[0.5, 0.5, 1e-13], [1, R(1, 10**17)], ["1", "1e-17"], [0.333] * 3])
def test_a_larger_or_exact_excess_is_refused(cells):
    with pytest.raises(InputError, match="sum to"):
        Distribution(cells)


def test_a_huge_range_is_refused_before_it_is_listed():
    assert Space(x=sp.Range(10, 0, -3)).traits[0].values == (10, 7, 4, 1)
    with pytest.raises(LimitError):
        Space(x=sp.Range(10**12))
    with pytest.raises(UnsupportedError):
        Space(x=sp.Range(0, sp.Symbol("n", integer=True), 2))


@pytest.mark.parametrize("kind", [pd.Series, pd.Index, pd.array, pd.Categorical, sp.Array])
def test_an_array_of_any_kind_is_one_value_per_cell(kind):
    assert PAIR.mean(kind([1, 2])) == R(7, 4) and PAIR.variance(kind([1, 2])) == R(3, 16)


def test_a_series_goes_by_its_labels():
    assert PAIR.mean(pd.Series({"b": 1, "a": 2})) == R(5, 4)
    assert PAIR.probability(pd.Series([True, False])) == R(1, 4)
    assert Problem(PAIR.space, sp.Eq(Mean(pd.Series([1, 2])), 1.75)).solve() == PAIR


@pytest.mark.parametrize(
    "value",
    [pd.Series([1, None]), pd.Series({"a": 1, "z": 2}), pd.DataFrame([[1, 2]]), pd.NA, np.array(3), {1, 2}],
)
def test_other_containers_give_our_error(value):
    with pytest.raises(KangarooError):
        PAIR.mean(value)


def test_numbers_of_thousands_of_digits():
    third = R(10**5000 + 1, 3 * 10**5000)
    assert Problem(PAIR.space, sp.Eq(P("a"), third)).solve()[0] == third
    with pytest.raises(InfeasibleError):
        Problem(PAIR.space, sp.Eq(P("a"), 5 * third)).solve()
    with pytest.raises(InputError, match="not an event"):
        Problem(PAIR.space, sp.Eq(P("z"), third))
    for cells in ([third, third], [-third, 1 + third]):
        with pytest.raises(InputError):
            Distribution(cells)


@pytest.mark.parametrize("space", ["x: 1..3", "x: [0, 3]"])
@pytest.mark.parametrize(
    ("feature", "hint"), [("2x + 1", r"2\*x"), ("3log(x)", r"3\*log"), ("2.5x", r"Write \*")]
)
def test_a_product_without_its_sign_gets_a_hint(space, feature, hint):
    with pytest.raises(InputError, match=hint):
        Problem.parse(f"{space}\nE[{feature}] = 2")


def test_a_carriage_return_in_a_label_is_read_back(tmp_path):
    p = Distribution([0.25, 0.75], Space({"the\rname": ["a\rb", "a b"]}))
    p.to_csv(tmp_path / "p.csv")
    assert read_table(tmp_path / "p.csv") == read_table(io.StringIO(p.to_csv())) == p


@pytest.mark.parametrize(("last", "cells"), [("50.3", 3), ("49.9", 3), ("49.8", 2), ("49.7", 2), ("49.6", 2)])
def test_a_total_may_miss_by_the_rounding_of_its_digits(last, cells):
    text = f"answer,weight\nFew,20.2\nMost,29.5\nAll of them,{last}\n"
    assert read_table(io.StringIO(text)).space.shape == (cells,)


def test_floats_that_were_summed_one_after_another():
    weights = np.random.default_rng(0).exponential(size=100_000)
    shares = weights / np.cumsum(weights)[-1] * (1 + 1.1e-14)
    assert np.allclose(np.asarray(Distribution(shares)), shares, rtol=1e-11, atol=0)
