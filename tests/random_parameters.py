"""Seeded finite problems with parameters. Giving them values after solving must agree with doing so before.

`python tests/random_parameters.py 1000` checks that many. The values have both signs, and often lie on a boundary.
"""

import collections
import random
import sys

import sympy as sp

from kangaroo_sym import InfeasibleError, InputError, LimitError, NoMaximumError, Problem, UnsupportedError

A, B = sp.symbols("a b")
VALUES = [sp.Rational(k, 4) for k in (-4, -2, -1, 0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 4, 4, 6, 8)]
VALUES += [sp.Rational(k, 10) for k in (1, 2, 3, 4, 6, 7)]
TARGETS = (
    ["{a}"] * 5
    + ["{b}"] * 5
    + ["1 - {a}", "{a} + {b}", "{a}*{b}", "{a}^2", "-{b}", "{a}/2", "1/2", "1/4", "0"]
)
RELATIONS = ["=", "=", "=", "=", "<=", ">=", "<", ">"]
SPACES = {
    "A: true, false\nB: true, false": (
        ["P(A)", "P(B)", "P(A & B)", "P(A or B)", "P(A) - P(B)", "P(B | A)", "P(A | not B)", "{a}*P(A)"],
        ["{a}, 1, 1, 2", "{a}, 1 - {a}, {b}, 1", "1, 2, 3, 0", "{a}^2, {a}, {a}, 1"],
    ),
    "x: -1, 0, 1": (
        [
            "E(x)",
            "E(x^2)",
            "P(x = 0)",
            "P(x = 1)",
            "P(x = 1) - {b}*P(x = 0)",
            "E({a}*x)",
            "E(({a}*{b} - 1/4)*x)",
            "({a}^2 + {b}^2 - 1)*P(x = 1)",
            "P(x = 1 | x >= 0)",
        ],
        ["1 + {a}*x", "{a}^2, 2*{a}*(1 - {a}), (1 - {a})^2", "x + 2", "{a}, {b}, 1"],
    ),
    "x: 0..3": (["E(x)/3", "P(x >= 2)", "P(x = 0)", "E(x | x > 0)/3"], ["{b}^x", "1, 3, 3, 1", "1 + {a}*x"]),
}


def generate(chance):
    """The text of a problem, with `{a}` and `{b}` in it, a quantity to bound, and a principle."""
    traits = chance.choice(list(SPACES))
    quantities, priors = SPACES[traits]
    lines = [traits]
    for _ in range(chance.choice([1, 2, 2, 3])):
        lines.append(" ".join(map(chance.choice, (quantities, RELATIONS, TARGETS))))
    if chance.random() < 0.2:
        lines.append(chance.choice(["{a} > 0", "{a} < {b}", "{b} <= 1/2", "{a} + {b} = 1"]))
    if chance.random() < 0.25:
        lines.append("prior: " + chance.choice(priors))
    principle = chance.choice(["entropy", "entropy", "entropy", "least_squares"])
    return "\n".join(lines), chance.choice(quantities[:4]), principle


def outcome(work, *arguments):
    try:
        return work(*arguments)
    except (InfeasibleError, InputError, LimitError, NoMaximumError) as error:
        return error


def at(formula, values):
    """The formula's value, or None where it is 0/0 or the like, as it may be on a boundary."""
    try:
        value = formula.subs(values)
    except (TypeError, ValueError):  # SymPy's refusal to compare such a value
        return None
    return None if value.has(sp.nan, sp.zoo) else value


def close(first, second):
    return first == second or abs(complex(sp.N(first, 20)) - complex(sp.N(second, 20))) < 1e-12


def check(seed, points=6):
    """How often each kind of comparison was made. A disagreement is an AssertionError."""
    chance, tally = random.Random(seed), collections.Counter()
    text, quantity, principle = generate(chance)
    general = outcome(Problem.parse, text.format(a="a", b="b"))
    if isinstance(general, Exception):
        return tally
    conditions = outcome(lambda: general.conditions)
    solution, multipliers = outcome(general.solve, principle), outcome(general.multipliers)
    bounds = outcome(general.bounds, quantity)
    tally["refused"] = sum(isinstance(one, UnsupportedError) for one in (conditions, solution, bounds))
    for _ in range(points):
        values = {A: chance.choice(VALUES), B: chance.choice(VALUES)}
        where = f"seed {seed}: {text!r} at {values}"
        special = outcome(Problem.parse, text.format(a=f"({values[A]})", b=f"({values[B]})"))
        if isinstance(special, Exception) and "prior" not in str(special):
            continue  # a statement such as 0*P(A) = 0 says nothing of the distribution
        is_possible = not isinstance(special, Exception) and bool(special.conditions)
        if not isinstance(conditions, Exception):
            claimed = at(conditions, values) is sp.true
            assert claimed == is_possible, f"{where}: conditions {conditions}"
            tally["conditions"] += 1
        if not is_possible:
            continue
        assert not isinstance(solution, InfeasibleError), f"{where}: {solution}"
        if not isinstance(bounds, Exception) and (found := at(bounds, values)) is not None:
            right = outcome(
                special.bounds, quantity
            )  # an error if the quantity's condition is impossible here
            assert found == right or isinstance(right, InputError), f"{where}: {quantity} in {bounds}"
            tally["bounds"] += 1
        if isinstance(solution, Exception):
            continue
        right, cells = (
            outcome(special.solve, principle),
            outcome(lambda v=values: [at(c, v) for c in solution]),
        )
        if isinstance(right, NoMaximumError):
            assert isinstance(cells, NoMaximumError) or None in cells or not solution.free_symbols, where
            continue
        is_inside = all(cell != 0 for cell in right)
        assert not isinstance(cells, Exception), f"{where}: {cells}"
        assert all(cell is None or close(cell, q) for cell, q in zip(cells, right)), f"{where}: {cells}"
        assert None not in cells or not is_inside, f"{where}: no value"
        assert all(map(close, solution.subs(values) if solution.free_symbols else solution, right)), where
        tally["solutions"] += 1
        if principle == "entropy" and is_inside:
            for formula, value in zip(multipliers, special.multipliers()):
                assert (found := at(formula, values)) is None or close(found, value), (
                    f"{where}: multiplier {formula}"
                )
            tally["multipliers"] += 1
    return tally


if __name__ == "__main__":
    print(dict(sum(map(check, range(int(sys.argv[1]))), collections.Counter())))
