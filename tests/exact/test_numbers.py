"""Returned numbers in the user's hands: one more step, decimals, exports and other SymPy code."""

import io
import json
import pickle
import random
from decimal import ROUND_HALF_UP, Context, Decimal

import mpmath
import pytest
import sympy as sp
from flint import arb

from kangaroo_sym import (
    Curve,
    Distribution,
    LimitError,
    Mean,
    PrecisionError,
    Problem,
    Space,
    enclose,
    entropy,
    fisher_distance,
    kl_divergence,
    read_table,
    to_json,
    to_latex,
    to_wolfram,
)
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber, decimal, trusted
from kangaroo_sym.exact.numbers.identity import fingerprint
from kangaroo_sym.export.problem_report import solve_report

R, X, Z = sp.Rational, sp.Symbol("x"), sp.Symbol("z")
MP = mpmath.MPContext()
MP.dps = 320


def solved(text):
    return Problem.parse(text.replace(";", "\n")).solve()


def die(mean, faces=20):
    return Problem(Space(face=range(1, faces + 1)), sp.Eq(Mean("face"), mean)).solve()


def reference_die(mean, faces=20):
    """The cells are a geometric sequence, whose ratio is the positive root of a polynomial."""
    mean = MP.mpf(mean.p) / mean.q if isinstance(mean, R) else mean
    ratio = MP.mpf(2)
    for _ in range(200):  # Newton's method, from above the root
        value = slope = 0
        for face in range(faces, 0, -1):
            value, slope = value * ratio + face - mean, slope * ratio + value
        ratio -= value / slope
    total = MP.fsum(ratio**k for k in range(faces))
    return [ratio**k / total for k in range(faces)]


def reference_entropy(cells):
    return -MP.fsum(cell * MP.log(cell) for cell in cells)


def agrees(found, expected, tolerance=1e-13):
    return abs(MP.mpf(str(found)) / expected - 1) < tolerance


def near_half(places):
    step = MP.mpf(10) ** -places
    return [R(1, 2) + R(1, 10**places), R(1, 2) - R(1, 10**places)], [0.5 + step, 0.5 - step]


def returned_numbers():
    normal, poisson = "x: (-oo, oo); E(x) = 0; E(x^2) = 1", "k: 0..oo; prior: 1/k!; E(k) = 1"
    for cut in (1, 3, 5, 10, 25):
        yield f"normal {cut}", lambda c=cut: (solved(normal).probability(f"x < {c}"), MP.ncdf(c))
    for cut in (2, 8, 20, 30):
        tail = MP.gammainc(cut + 1, 0, 1, regularized=True)
        yield f"poisson above {cut}", lambda c=cut, t=tail: (solved(poisson).probability(f"k > {c}"), t)
        yield f"poisson to {cut}", lambda c=cut, t=tail: (solved(poisson).probability(f"k <= {c}"), 1 - t)
    for places in (1, 2, 3, 4, 5, 9, 40):
        p, cells = near_half(places)
        kl, angle = MP.log(2) - reference_entropy(cells), MP.asin(cells[0] - cells[1])
        yield f"kl {places}", lambda p=p, v=kl: (kl_divergence(p, [0.5, 0.5]), v)
        yield f"distance {places}", lambda p=p, v=angle: (fisher_distance(p, [0.5, 0.5]), v)
        yield f"bits {places}", lambda p=p, c=cells: (entropy(p, base=2), reference_entropy(c) / MP.log(2))
    for places in (2, 4, 30):
        mean = 1 + R(1, 10**places)
        yield f"cell {places}", lambda m=mean: (die(m)[0], reference_die(m)[0])
        yield f"root {places}", lambda m=mean: (die(m, 4).closed_form()[0], reference_die(m, 4)[0])
    zipf = MP.zeta(30, 101) / MP.zeta(30)
    yield "zipf", lambda: (solved("k: 1..oo; prior: k^(-30)").probability("k > 100"), zipf)
    yield "hurwitz", lambda: (trusted(sp.zeta(30, 101)), MP.zeta(30, 101))
    yield "erf", lambda: (trusted((1 + sp.erf(7)) / 2), (1 + MP.erf(7)) / 2)
    yield "overflow", lambda: (trusted(10**390 * sp.exp(-900)), 10**390 * MP.exp(-900))


@pytest.mark.parametrize("make", [pytest.param(make, id=name) for name, make in returned_numbers()])
def test_a_returned_number_survives_one_step(make):
    x, value = make()
    assert agrees(sp.N(x, 40), value, 1e-38) and agrees(float(x), value)
    assert agrees(sp.log(x).evalf(), MP.log(value))
    assert agrees((1 - x).evalf(), 1 - value)
    assert agrees(sp.acos(x).evalf(), MP.acos(value), 1e-11)
    assert agrees(sp.N(2.5 * x), 2.5 * value, 1e-10)
    assert agrees(sp.N((Z * x).subs(Z, 0.5)), value / 2, 1e-10)
    assert agrees(sp.lambdify(Z, Z * x, "mpmath")(3), 3 * value, 1e-10)
    assert agrees(sp.simplify(x * 180 / sp.pi).evalf(), value * 180 / MP.pi)
    assert agrees(sp.simplify(x * Z + x).subs(Z, 1).evalf(), 2 * value)
    assert x > 0 and x < 1 and agrees(float(pickle.loads(pickle.dumps(x))), value)


def test_a_guard_stays_until_the_user_takes_it_off():
    k = kl_divergence(near_half(5)[0], [0.5, 0.5])
    assert not k.is_Add and k.doit().is_Add and (k * Z).doit().has(sp.log)
    assert k == k.doit() and k - k.doit() == 0 and str(k * Z) == f"z*({k.doit()})"
    assert agrees(sp.simplify(sp.log(k) * Z).subs(Z, 1).evalf(), MP.log(2.0000000001333333e-10))
    assert sp.sympify(json.loads(to_json(Z / k))["exact"]) == Z / k.doit()


def test_a_constant_in_a_formula_is_guarded():
    assert agrees(sp.lambdify(X, trusted(X / (1 - sp.erf(7))), "math")(1), 1 / MP.erfc(7))


@pytest.mark.parametrize("places", [20, 200, 900])
def test_the_difference_of_close_implicit_numbers(places):
    """The slope of the entropy in the mean is minus the multiplier."""
    first, second = reference_die(R(4))[:2]
    a, b = entropy(die(4)), entropy(die(4 + R(1, 10**places)))
    expected = MP.log(second / first) * MP.mpf(10) ** -places
    assert agrees((a - b).evalf(), expected) and agrees((3 * a / 7 - 3 * b / 7).evalf(), 3 * expected / 7)
    assert a - b < 0 and a < b


def test_equal_numbers_are_within_any_tolerance():
    p = die(4)
    assert abs(sum(p) - 1) < 1e-40 and float(sum(p) - 1) == 0
    with pytest.raises(sp.PrecisionExhausted):
        (sum(p) - 1).evalf(strict=True)
    undecided = trusted(sp.erf(1) + sp.erfc(1) - 1)
    assert abs(undecided) < 1e-40 and undecided.evalf(chop=True) == 0
    with pytest.raises(PrecisionError):
        undecided.evalf()


def test_a_logarithm_that_is_out_of_reach_is_no_zero():
    one = ImplicitNumber(fingerprint("one"), lambda bits: arb(1, arb(2) ** -bits))
    assert (2 * one).evalf() == 2.0 and "log(1.0" in str(sp.log(one) + Z)
    with pytest.raises(PrecisionError):
        sp.log(one).evalf()


def test_close_implicit_numbers_are_different_targets():
    means = R(4), 4 + R(1, 10**15)
    (a, b), (first, second) = (die(m)[0] for m in means), (reference_die(m)[0] for m in means)
    for side in (10**16, -(10**16)):
        assert agrees(die(3 + side * (a - b), 6)[0].evalf(), reference_die(3 + side * (first - second), 6)[0])


@pytest.mark.parametrize("factor", [2, Z])
def test_too_many_digits_are_refused_inside_a_formula(factor):
    with pytest.raises(LimitError):
        sp.N(factor * die(4)[0], 200_000)


def nearest(value, digits):
    return Context(digits, ROUND_HALF_UP).create_decimal(MP.nstr(value, 200))


def test_decimals_are_rounded_once():
    rng = random.Random(1)
    for _ in range(400):
        digits, scale = rng.choice([1, 2, 3, 12, 15, 30]), rng.randint(-40, 40)
        whole = rng.choice([rng.randrange(10 ** (digits - 1), 10**digits), 10**digits - 1])
        half = rng.choice([1, -1]) * R(2 * whole + 1, 2) * R(10) ** scale
        off = R(rng.randint(-9, 9), 10 ** (digits + rng.choice([0, 1, 2, 3, 40])) * 10)
        size, shift = MP.mpf(half.p) / half.q, MP.mpf(off.p) / off.q
        for value, expected in [(1 + off, 1 + shift), (sp.exp(off), MP.exp(shift))]:
            assert Decimal(str(decimal(half * value, digits))) == nearest(size * expected, digits)


@pytest.mark.parametrize("mean", [R(18, 5), R(1001, 1000), R(29, 4)])
def test_every_export_has_the_nearest_decimals(mean):
    p, cells = die(mean), reference_die(mean)
    rows, parts = p.to_csv().splitlines()[1:], json.loads(to_json(p))["probabilities"]
    for x, cell, row, part in zip(p, cells, rows, parts):
        assert Decimal(part["decimal"]) == Decimal(str(x.evalf())) == nearest(cell, 15)
        assert Decimal(to_wolfram(x).strip("()").replace("`15", "").replace("*^", "e")) == nearest(cell, 15)
        assert Decimal(row.split(",")[1]) == Decimal(str(x).replace("...", "")) == nearest(cell, 12)


def test_csv_rounds_the_cell_and_not_its_float():
    cells = [R("0.1234567890125") - R(1, 10**30), R("0.1234567890125") + R(1, 10**30), R(1, 10**400)]
    rows = Distribution([*cells, 1 - sum(cells)]).to_csv().splitlines()[1:4]
    assert [row.split(",")[1] for row in rows] == ["0.123456789012", "0.123456789013", "1e-400"]


@pytest.fixture(scope="module")
def unproved():
    return Curve(lambda t: [t, 1 - t], "1/5", "2/5").length()


def test_an_unproved_number_says_so_everywhere(unproved):
    assert agrees(unproved.evalf(), 2 * (MP.asin(MP.sqrt("0.4")) - MP.asin(MP.sqrt("0.2"))))
    p = Distribution([unproved, 1 - unproved])
    for result in (unproved, 2 * unproved + Z, p):
        for write in (str, sp.latex, to_latex, to_wolfram, lambda r: r._repr_latex_()):
            assert "unproved" in write(result)
        assert '"proved": false' in to_json(result)
    assert json.loads(to_json(p.evalf(5)))["proved"] is False
    assert p.to_csv().splitlines()[:2] == ["x,probability,proved", "1,0.442143188003,false"]
    assert (
        read_table(io.StringIO(p.to_csv())).space.names == read_table(p.to_dataframe()).space.names == ("x",)
    )
    assert "proved" not in str(die(4)) + to_json(die(4)) + to_wolfram(die(4)) + die(4).to_csv()


@pytest.mark.parametrize("role", ["target", "prior", "feature", "density"])
def test_what_rests_on_an_unproved_number_is_unproved(unproved, role):
    faces = Space(x=range(5))
    problem = {
        "target": lambda: Problem(faces, sp.Eq(Mean(X), 1 + unproved)),
        "prior": lambda: Problem(faces, "E(x) = 3/2", prior=unproved + X),
        "feature": lambda: Problem(faces, sp.Eq(Mean(X + unproved * X**2), 3)),
        "density": lambda: Problem(Space(x=sp.Interval(0, 1)), sp.Eq(Mean(X), unproved)),
    }[role]()
    for number in (problem.multipliers()[0], problem.solve().probability("x < 1/2")):
        assert "unproved" in str(number)
        with pytest.raises(PrecisionError, match="not proved"):
            enclose(number)
    assert "lambda_1 ~ unproved(" in solve_report(problem, "entropy", 6, {}, False).text()


def test_our_roots_stay_out_of_the_users_formulas():
    ours = Problem.parse("hand: right, left\neyes: blue, green\nP(right) = 3/4\nP(blue) = 1/3").solve(
        "logarithms"
    )[0]
    theirs = sp.CRootOf(576 * X**3 - 504 * X**2 + 98 * X - 3, 1)
    for make in (lambda r: sp.exp(r + Z), lambda r: (r * Z + 1) ** 2, lambda r: sp.sin(Z / r).diff(Z)):
        for root in (ours, theirs):
            assert {type(atom) for atom in make(root).atoms(sp.CRootOf)} == {type(root)}
    assert ours == theirs and theirs == ours and ours - theirs == 0 and ours / theirs == 1
    assert sp.minimal_polynomial(ours, X) == theirs.poly.as_expr(X)
