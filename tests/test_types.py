"""A user's type checker finds mistakes in the use of the package, and none in a right program."""

import re
from pathlib import Path

from mypy import api

ROOT = Path(__file__).parents[1]
RIGHT = """\
from kangaroo_sym import *
space = Space(hand=["right", "left"])
problem = Problem(space, "P(right) = 3/4")
p = problem.solve()
family = Family(space, "right")
text: str = to_latex(p.marginal("hand"))
count: int = problem.dimension + family.dimension
"""
WRONG = """\
problem.no_such()
p.probabilty("right")
space.no_such
family.metrik()
Problem("hand: right, left")
Problem.parse(3)
problem.solve().mean()
problem.multipliers(1)
problem.dimension.upper()
problem.reduce().no_such
geodesic(p, p).no_such
Metric([[1]], ["x"]).no_such
number: int = to_json(p)
"""


def test_mypy_finds_each_planted_error(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    (program := tmp_path / "program.py").write_text(RIGHT + WRONG)
    report, _, _ = api.run([str(program)])
    found = {int(line) for line in re.findall(r"program.py:(\d+): error", report)}
    first = RIGHT.count("\n") + 1
    assert found == set(range(first, first + WRONG.count("\n"))), report
