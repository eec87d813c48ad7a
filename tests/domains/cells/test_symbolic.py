"""Problems with parameters."""

import random

import pytest
import sympy as sp
from known import DIE, ROOS, events, trial, vitamin_a
from sympy import Max, Min, log
from sympy import Rational as R

from kangaroo_sym import Distribution, InfeasibleError, Mean, Problem, Space

a, b, c, m = sp.symbols("a b c m")
MARGINALS = Problem(ROOS, "P(right) = a", "P(blue) = b")


def test_kangaroos_with_any_marginals():
    assert MARGINALS.solve()[0] == a * b
    assert MARGINALS.multipliers() == (log(a / (1 - a)), log(b / (1 - b)))
    assert MARGINALS.bounds("P(right & blue)").args[:2] == (Max(0, a + b - 1), Min(a, b))
    assert MARGINALS.conditions == (a >= 0) & (a <= 1) & (b >= 0) & (b <= 1)
    formula = MARGINALS.solve("least_squares")[0]
    for x, y in ((R(i, 10), R(j, 10)) for i in range(11) for j in range(11)):
        assert formula.subs({a: x, b: y}) == min(max(x / 2 + y / 2 - R(1, 4), 0, x + y - 1), x, y)


def test_values_outside_the_conditions_are_refused():
    with pytest.raises(InfeasibleError):
        MARGINALS.solve().subs({a: 2, b: R(1, 2)})
    with pytest.raises(InfeasibleError):
        Problem(DIE, "E(face) = m").solve().marginal("face").subs(m, 7)
    with pytest.raises(InfeasibleError):
        Problem(ROOS, "P(right) = a", "a < 1/2").solve().subs(a=0.75)
    with pytest.raises(InfeasibleError, match="any values"):
        Problem(ROOS, "P(right) = a", "P(blue) = a + 2").solve()


def test_modus_ponens():
    implication = Problem(events("A", "B"), "P(A) = a", "P(A -> B) = b")
    assert implication.bounds("P(B)").args[:2] == (a + b - 1, b)
    assert implication.solve().probability("B") == a / 2 + b - R(1, 2)
    conditional = Problem(events("A", "B"), "P(A) = a", "P(B | A) = c")
    assert conditional.bounds("P(B)").args[:2] == (a * c, a * c + 1 - a)


def test_balke_pearl_bounds():
    ends = trial(lambda z, x, y: f"p{y}{x}_{z}").bounds("P(y1) - P(y0)")
    assert len(ends.start.args) == len(ends.end.args) == 8
    values = {f"p{y}{x}_{z}": vitamin_a(z, x, y) for z in (0, 1) for x in (0, 1) for y in (0, 1)}
    assert ends.subs(values) == sp.Interval(R(-3409434, 17518159), R(188975, 35036318))


def test_an_implicit_number_shows_its_equation():
    cell = Problem(DIE, "E(face) = m").solve()[0]
    assert cell.free_symbols == {m} and "= m" in str(cell) and cell.equations[0].rhs == m
    assert cell.subs(m, R(7, 2)) == R(1, 6) and cell.subs(m, 1) == 1


def test_the_users_symbols_come_back():
    mine = sp.Symbol("a", positive=True)
    p = Problem(ROOS, sp.Eq(Mean((1, 1, 0, 0)), mine), "P(blue) = a").solve()
    assert p[0] == mine**2 and p.subs("a", R(1, 2))[0] == R(1, 4)


THREE = Space(x=[1, 2, 3])
CHAIN = ["P(A) = {P(A)}", "P(B) = {P(B)}", "P(A & B) = {P(A & B)}", "P(C) = {P(C)}", "P(B & C) = {P(B & C)}"]
# A space, statements whose targets are quantities of a random table, a prior, and a quantity to bound.
KINDS = {
    "blocks": (ROOS, ["P(right) = {P(right)}", "P(blue) = {P(blue)}"], None, "P(right or blue)"),
    "odds": (ROOS, ["P(right) = {P(right)}", "P(blue) = {P(blue)}"], [0.1, 0.2, 0.3, 0.4], "P(right & blue)"),
    "conditional": (ROOS, ["P(right) = {P(right)}", "P(blue | right) = {P(blue)}"], None, "P(blue)"),
    "lumps": (ROOS, ["P(right) = {P(right)}", "P(right -> blue) = {P(right -> blue)}"], None, "P(blue)"),
    "quadratic": (THREE, ["E(x) = {E(x)}"], None, "P(x = 2)"),
    "two-sided": (THREE, ["P(x = 2 | x <= 2) = {P(x = 2)}"], [0.25, 0.25, 0.5], None),
    "implicit": (DIE, ["E(face) = {E(face)}"], None, "E(face^2)"),
    "chain": (events(*"ABC"), CHAIN, None, "P(A & C)"),
    "range": (
        ROOS,
        ["P(right) = {P(right)} ± 1/10", "P(right & blue) <= {P(right & blue)}"],
        None,
        "P(blue)",
    ),
}


def close(first, second):
    return first == second or abs((first - second).evalf(40)) < 1e-30


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("principle", ["entropy", "least_squares", "logarithms"])
def test_substituting_gives_what_solving_with_the_numbers_gives(kind, principle):
    space, templates, prior, quantity = KINDS[kind]
    parts = [template.replace("}", "{").split("{") for template in templates]
    symbolic = Problem(
        space, *(f"{left}t{k}{right}" for k, (left, _, right) in enumerate(parts)), prior=prior
    )
    formula, chance = symbolic.solve(principle), random.Random(kind)
    for zeros in (0, 0, 1, 2, len(space.cells) - 1):
        counts = [0] * zeros + [chance.randint(1, 9) for _ in space.cells[zeros:]]
        table = Distribution.from_counts(chance.sample(counts, len(counts)), space)
        values = {sp.Symbol(f"t{k}"): table.mean(part[1][2:-1]) for k, part in enumerate(parts)}
        statements = (f"{left}{value}{right}" for (left, _, right), value in zip(parts, values.values()))
        numeric = Problem(space, *statements, prior=prior)
        expected = numeric.solve(principle)
        assert formula.subs(values) == expected
        for cell, number in zip(formula, expected):
            plugged = cell.xreplace(values)
            # A formula may be 0/0 on the boundary, but it is never another number.
            assert zeros if plugged is sp.nan else close(plugged, number)
        if principle == "entropy" and not zeros:
            assert all(
                close(y.subs(values), z) for y, z in zip(symbolic.multipliers(), numeric.multipliers())
            )
        if principle == "entropy" and quantity:
            assert symbolic.conditions.subs(values)
            assert symbolic.bounds(quantity).subs(values) == numeric.bounds(quantity)
            region = symbolic.reduce().as_relational().subs(values)
            assert all(region.subs(dict(zip(space.symbols, v))) for v in numeric.reduce().vertices())


def test_derivatives_of_implicit_numbers():
    problem = Problem(DIE, "E(face) = m")
    # At the uniform point the variance is 35/12, and the last face lies 5/2 above the mean.
    assert problem.multipliers()[0].diff(m).subs(m, R(7, 2)) == R(12, 35)
    assert problem.solve()[5].diff(m).subs(m, R(7, 2)) == R(1, 6) * R(5, 2) * R(12, 35)


def test_a_binomial_prior_gives_a_binomial():
    p = Problem(Space(k=range(5)), "E(k) = m", prior="1/(k!*(4 - k)!)").solve()
    assert all(
        sp.expand(p[k] - sp.binomial(4, k) * (m / 4) ** k * (1 - m / 4) ** (4 - k)) == 0 for k in range(5)
    )


def test_a_parameter_may_have_a_name_that_equations_use():
    equation = Problem(DIE, "E(face) = Z").solve()[0].equations[0]
    assert equation.rhs == sp.Symbol("Z") and equation.rhs not in equation.lhs.free_symbols
