"""Seeded random input to the grammar and the readers ends in a result or a `KangarooError`."""

import os
import random
from collections import Counter
from io import StringIO
from pathlib import Path

import pytest

from kangaroo_sym import KangarooError, Problem, Space, read_table

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "1"))
EXAMPLES = Path(__file__).parents[1] / "docs" / "examples"
NAMES = ["x", "x", "x", "a", "red", "hue", "mu", "pi", "oo", '"R&D"', "true", "E", "lambda", "é"]
NUMBERS = ["0", "1", "2", "3", "1/2", "0.25", "50%", "1e-30", "-1", "1000", "½"]
SIGNS = ["+", "-", "*", "/", "^", "=", "!=", "<", ">=", "&", ",", "or", "->", "±", "|"]
FUNCTIONS = ["log", "exp", "sqrt", "abs", "sin", "gamma", "floor", "acos", "P", "E", "Var", "-", "~", ""]
SCRAPS = [
    *"()[]{},;:\t\n\r\"'“”#%!\\ .²−≤\0\ufeff\udce9",
    "..",
    "Total",
    "NA",
    "n",
    "prior:",
    "9^9^9",
    "1e400",
    "\n\n",
]
TABLES = [
    "a,b,n\nx,u,1\nx,v,2.5\ny,u,0\ny,v,4\nTotal,,7.5\n",
    "Title\n\na \\ b;u;v;All\nx;1;2,5;3,5\ny;3;4;7\nAll;4;6,5;10,5\n",
    '"",a,b\n1,x,1\n2,x,2\n3,y,1\n4,y,1\n5,x,2\n6,x,1\n7,y,2\n8,x,1\n9,y,1\n',
    "a\tweight\nTRUE\t1/3\nFALSE\t50%\n",
]


def expression(rng, depth):
    choice = rng.random() if depth else 0
    if choice < 0.3:
        return rng.choice(rng.choice([NAMES, NUMBERS]))
    if choice < 0.7:
        return f"{expression(rng, depth - 1)} {rng.choice(SIGNS)} {expression(rng, depth - 1)}"
    form = rng.choice(
        ["{f}({0})"] * 6 + ["({0})!", "max({0}, {1})", "{0} in {{{1}}}", "[{0}, {1}]", "besseli({0}, {1})"]
    )
    return form.format(expression(rng, depth - 1), expression(rng, depth - 1), f=rng.choice(FUNCTIONS))


def statement(rng):
    target = expression(rng, rng.choice([0, 0, 2]))
    text = f"{rng.choice('PEE')}({expression(rng, 2)}) {rng.choice(['=', '<='])} {target}"
    return damaged(rng, text) if rng.random() < 0.2 else text


def damaged(rng, text):
    for _ in range(rng.choice([1, 1, 2, 4])):
        start, other = rng.randrange(len(text) + 1), rng.randrange(len(text) + 1)
        insert = rng.choice(
            ["", rng.choice(SCRAPS), rng.choice(SCRAPS), text[other : other + rng.randrange(12)]]
        )
        text = text[:start] + insert + text[start + rng.choice([0, 0, 1, 3, 20]) :]
    return text


def survives(read, inputs):
    outcomes = Counter()
    for text in inputs:
        try:
            read(text)
            outcomes["result"] += 1
        except KangarooError as error:
            assert str(error)
            outcomes["refusal"] += 1
        except Exception as error:
            error.add_note(f"input: {text!r}")
            raise
    assert min(outcomes["result"], outcomes["refusal"]) > outcomes.total() / 50, (
        "the inputs are too one-sided"
    )


@pytest.mark.parametrize("seed", range(ROUNDS))
@pytest.mark.parametrize("traits", ['x: 0..3\na: true, false\nhue: red, "R&D"', "x: [0, oo)"])
def test_statements(traits, seed):
    rng = random.Random(seed)
    survives(lambda text: str(Problem.parse(f"{traits}\n{text}")), (statement(rng) for _ in range(500)))


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_problem_files(seed):
    rng = random.Random(seed)
    files = [path.read_text() for path in sorted(EXAMPLES.glob("*.txt"))]
    files += ["x: (0, oo)\nprior: 1/x\nE(x) = 1", "k: 1..3\nprior: 1/2, 1/4, 1/4", "k: 0..oo\nprior: 1/k!"]
    survives(Problem.parse, (damaged(rng, rng.choice(files)) for _ in range(400)))


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_tables(seed):
    rng = random.Random(seed)
    options = [{}] * 6 + [{"form": form} for form in ("counts", "observations", "crosstab")]
    options += [
        {"missing": "drop"},
        {"missing": "keep"},
        {"count": "n"},
        {"traits": ["a"]},
        {"traits": ["b", "a"]},
    ]

    def read(case):
        table = read_table(StringIO(case[0], newline=""), **case[1])
        assert sum(table.probabilities) == 1 and isinstance(table.space, Space)

    survives(read, ((damaged(rng, rng.choice(TABLES)), rng.choice(options)) for _ in range(1500)))
