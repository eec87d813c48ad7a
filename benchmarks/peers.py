"""Other tools on the pairwise problems. Each returns its time and its answer; set-up is not timed."""

import importlib
import itertools
import shutil
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import mpmath
import numpy as np
import sympy as sp
from harness import Unavailable, timed
from inputs import counts, pairwise_counts, pairwise_matrix, scopes

LOGLIN = """
arguments <- commandArgs(TRUE); n <- as.integer(arguments[1])
data <- array(scan(arguments[2], quiet = TRUE), rep(2, n)); margins <- combn(n, 2, simplify = FALSE)
data <- data / sum(data)
seconds <- Inf
for (k in 1:3) seconds <- min(seconds, system.time(
  fit <- loglin(data, margins, fit = TRUE, eps = 1e-13, iter = 10000, print = FALSE)$fit)[["elapsed"]])
cat(sprintf("%.17g", c(seconds, fit)), sep = "\\n")
"""


def _module(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        raise Unavailable(name) from None


def loglin(n):
    if not shutil.which("Rscript"):
        raise Unavailable("R")
    with tempfile.TemporaryDirectory() as folder:
        script, table = Path(folder, "fit.R"), Path(folder, "table")
        script.write_text(LOGLIN)
        np.savetxt(table, counts((2,) * n).ravel(), fmt="%d")
        output = subprocess.run(
            ["Rscript", script, str(n), table], capture_output=True, text=True, check=True
        )
    seconds, *cells = map(float, output.stdout.split())
    return seconds, np.array(cells)


def findroot(n, digits=50):
    """Newton's method as one would write it by hand, with the Jacobian given."""
    columns = [np.flatnonzero(column).tolist() for column in pairwise_matrix(n).T]
    found, total = pairwise_counts(n)
    ctx = mpmath.mp.clone()
    ctx.dps = digits + 5

    def cells(y):
        weights = [ctx.exp(ctx.fsum(y[j] for j in column)) for column in columns]
        z = ctx.fsum(weights)
        return [weight / z for weight in weights]

    def means(p):
        result = [ctx.zero] * len(found)
        for cell, column in zip(p, columns):
            for j in column:
                result[j] += cell
        return result

    def jacobian(*y):
        p = cells(y)
        mean = means(p)
        result = [[-a * b for a in mean] for b in mean]
        for cell, column in zip(p, columns):
            for j, k in itertools.product(column, repeat=2):
                result[j][k] += cell
        return ctx.matrix(result)

    def gaps(*y):
        return [mean - ctx.mpf(count) / total for mean, count in zip(means(cells(y)), found)]

    return timed(lambda: list(ctx.findroot(gaps, [0] * len(found), J=jacobian, maxsteps=50)), repeats=1)


def _margins(n):
    table = counts((2,) * n) / counts((2,) * n).sum()
    pairs = [list(scope) for scope in scopes(n)[n:]]
    return table, pairs, [table.sum(axis=tuple(set(range(n)) - set(pair))) for pair in pairs]


def ipfn(n):
    fitter, (table, pairs, margins) = _module("ipfn.ipfn").ipfn, _margins(n)
    options = {"convergence_rate": 1e-12, "rate_tolerance": 0, "max_iteration": 1000}
    return timed(lambda: fitter(np.ones(table.shape), margins, pairs, **options).iteration().ravel())


def dit(n):
    module, (table, pairs, _) = _module("dit"), _margins(n)
    outcomes = ["".join(map(str, index)) for index in np.ndindex(table.shape)]
    data = module.Distribution(outcomes, table.ravel())
    with warnings.catch_warnings(action="ignore"):
        seconds, fitted = timed(lambda: _module("dit.algorithms").maxent_dist(data, pairs), repeats=2)
    return seconds, np.array([fitted[outcome] for outcome in outcomes])


def cvxpy(n):
    cp, matrix, (found, total) = _module("cvxpy"), pairwise_matrix(n), pairwise_counts(n)

    def run():
        p = cp.Variable(2**n)
        cp.Problem(
            cp.Maximize(cp.sum(cp.entr(p))), [matrix @ p == np.array(found) / total, cp.sum(p) == 1]
        ).solve()
        return p.value

    with warnings.catch_warnings(action="ignore"):
        return timed(run, repeats=2)


def _program(n):
    """The equations, and the indicator of the first three traits all being true."""
    found, total = pairwise_counts(n)
    matrix = np.vstack([np.ones(2**n, dtype=int), pairwise_matrix(n)])
    return matrix, [total, *found], total, matrix[1] * matrix[2] * matrix[3]


def sympy_linprog(n):
    from sympy.solvers.simplex import linprog

    matrix, found, total, cost = _program(n)
    a, b = sp.Matrix(matrix.tolist()), sp.Matrix(found) / total
    both, limits = sp.Matrix.vstack(a, -a), sp.Matrix.vstack(b, -b)
    return timed(
        lambda: [s * linprog(sp.Matrix([(s * cost).tolist()]), both, limits)[0] for s in (1, -1)], repeats=2
    )


def highs(n):
    import highspy

    matrix, found, total, cost = _program(n)
    columns, rows = np.nonzero(matrix.T)
    starts, targets, none = (
        np.searchsorted(columns, np.arange(2**n)),
        np.array(found) / total,
        np.zeros(0, int),
    )
    seconds, ends = 0.0, []
    for sign in (1, -1):
        solver = highspy.Highs()
        solver.setOptionValue("output_flag", False)
        solver.addRows(len(targets), targets, targets, 0, none, none, np.zeros(0))
        solver.addCols(
            2**n, sign * cost, np.zeros(2**n), np.full(2**n, np.inf), len(rows), starts, rows, rows * 0 + 1.0
        )
        start = time.perf_counter()
        solver.run()
        seconds += time.perf_counter() - start
        ends.append(sign * solver.getObjectiveValue())
    return seconds, ends
