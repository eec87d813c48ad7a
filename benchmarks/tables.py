"""Reading tables, exporting results, and the commands as whole processes."""

import atexit
import itertools
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import Case, Peer, Unavailable, timed

from kangaroo_sym import Family, Problem, Space, read_table, to_json, to_latex, to_wolfram

ROOT = Path(__file__).parents[1]
FOLDER = Path(tempfile.mkdtemp())
atexit.register(shutil.rmtree, FOLDER)
SIZES = (2, 3, 4, 5, 2)


def observations(rows, weighted=False):
    """A seeded file of five traits with a row for each observation. It is written when first asked for."""
    path = FOLDER / f"{rows}-{weighted}.csv"
    if not path.exists():
        rng = np.random.default_rng(1)
        cells = [",".join(f"level{k}" for k in cell) for cell in itertools.product(*map(range, SIZES))]
        lines = np.array(cells, dtype=object)[rng.integers(len(cells), size=rows)]
        if weighted:
            lines = (f"{line},{weight:.6f}" for line, weight in zip(lines, 3 * rng.random(rows)))
        path.write_text("\n".join(["a,b,c,d,e" + ",weight" * weighted, *lines]))
    return path


def read_and_fit(rows, weighted=False):
    data = read_table(observations(rows, weighted))
    return np.asarray(Problem(data.space, *data.margins(2)).solve()) * float(data.total)


def loglin(rows):
    if not shutil.which("Rscript"):
        raise Unavailable
    script = f"""
        seconds <- system.time(fit <- loglin(table(read.csv("{observations(rows).as_posix()}")),
            combn(5, 2, simplify = FALSE), fit = TRUE, eps = 1e-9, print = FALSE)$fit)[["elapsed"]]
        cat(seconds, format(sort(fit), digits = 15))"""
    seconds, *cells = map(float, output("Rscript", "-e", script).split())
    return seconds, cells


def output(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, encoding="utf-8", check=True).stdout


def command(*arguments):
    return lambda: output(sys.executable, "-c", "from kangaroo_sym.cli import main; exit(main())", *arguments)


def pairwise_file(traits):
    lines = [f"t{k}: true, false" for k in range(traits)] + [f"P(t{k}) = 0.{500 + k}" for k in range(traits)]
    lines += [f"P(t{i} & t{j}) = {25 + (i * j) % 3}%" for i, j in itertools.combinations(range(traits), 2)]
    path = FOLDER / f"pairwise-{traits}.txt"
    path.write_text("\n".join(lines))
    return path


def metric():
    space = Space({name: [True, False] for name in "abcd"})
    return Family(space, *"abcd", *map(" & ".join, itertools.combinations("abcd", 2))).metric()


same_cells = lambda ours, theirs: np.allclose(np.sort(ours, axis=None), theirs, rtol=1e-8)  # noqa: E731
importing_sympy = Peer(
    "importing SymPy",
    lambda: timed(lambda: output(sys.executable, "-c", "import sympy")),
    lambda *_: True,
    0.5,
)

CASES = [
    Case("Read and fit 100,000 observations", lambda: read_and_fit(10**5)),
    Case(
        "Read and fit a million observations",
        lambda: read_and_fit(10**6),
        5,
        [Peer("R read.csv and loglin", lambda: loglin(10**6), same_cells)],
    ),
    Case("Read and fit a million weighted observations", lambda: read_and_fit(10**6, True), 5),
    Case("`kangaroo-sym demo`, whole process", command("demo"), peers=[importing_sympy]),
    Case("`kangaroo-sym solve`, Wolf's die", command("solve", ROOT / "docs/examples/wolf-die.txt")),
    Case("`kangaroo-sym solve`, 10 traits pairwise", command("solve", pairwise_file(10))),
    Case("`kangaroo-sym solve`, 16 traits pairwise", command("solve", pairwise_file(16))),
    Case("`kangaroo-sym fit`, Titanic", command("fit", ROOT / "tests/data/Titanic.csv", "--margins", 2)),
    Case("Metric of 10 multipliers as a LaTeX document", lambda: to_latex(metric(), document=True)),
    Case("Metric of 10 multipliers as Wolfram code", lambda: to_wolfram(metric())),
    Case(
        "1,024 implicit cells as JSON", lambda: to_json(Problem.parse(pairwise_file(10).read_text()).solve())
    ),
]
