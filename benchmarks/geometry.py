"""Metrics, curvature and geodesics of exponential families.

geomstats needs an older NumPy, and so an environment of its own. Name its interpreter in GEOMSTATS_PYTHON:

    python -m venv ~/geomstats && ~/geomstats/bin/pip install geomstats==2.8.0 "numpy<2.4" autograd
    GEOMSTATS_PYTHON=~/geomstats/bin/python python benchmarks/run.py geometry
"""

import itertools
import math
import os
import shutil
import subprocess

import numpy as np
import sympy as sp
from harness import Case, Peer, Unavailable, timed

from kangaroo_sym import Family, Metric, Space

GEOMSTATS = """
import os, time
os.environ["GEOMSTATS_BACKEND"] = "autograd"
import geomstats.backend as gs
from geomstats.geometry.euclidean import Euclidean
from geomstats.geometry.riemannian_metric import RiemannianMetric
from geomstats.numerics.geodesic import ExpODESolver, LogShootingSolver
from geomstats.numerics.ivp import GSIVPIntegrator

# The same family with its features centred and scaled, without which the shooting leaves it.
FEATURES = gs.array([[(k - 3.5) / 4, (k - 3.5) ** 2 / 4] for k in range(1, 7)])

class Fisher(RiemannianMetric):
    def metric_matrix(self, base_point):
        weights = gs.exp(gs.dot(FEATURES, base_point))
        p = weights / gs.sum(weights)
        centred = FEATURES - gs.einsum("i,ij->j", p, FEATURES)
        return gs.einsum("i,ij,ik->jk", p, centred, centred)

space = Euclidean(2, equip=False).equip_with_metric(Fisher)
space.metric.exp_solver = ExpODESolver(space, GSIVPIntegrator(n_steps=30, step_type="rk4"))
space.metric.log_solver = LogShootingSolver(space)
start = time.process_time()
distance = space.metric.dist(gs.array([0.0, 0.0]), gs.array([1.0, -1.0]))
print(time.process_time() - start, distance)
"""


def scopes(n):
    return [scope for size in (1, 2) for scope in itertools.combinations(range(n), size)]


def pairwise(n):
    space = Space({f"t{k}": [True, False] for k in range(n)})
    return Family(space, *(" & ".join(f"t{k}" for k in scope) for scope in scopes(n)))


def pairwise_rows(n):
    return [[int(all(cell[k] for k in scope)) for scope in scopes(n)] for cell in np.ndindex((2,) * n)]


def die():
    return Family(Space(face=range(1, 7)), "face", "face^2")


def point(size):
    """Where formulas are compared."""
    return [sp.Rational((-1) ** k, k + 3) for k in range(size)]


def agrees(ours, theirs):
    """A formula in the multipliers, against a peer's values of it at `point`."""
    symbols = sorted(ours.free_symbols, key=lambda symbol: int(symbol.name.split("_")[1]))
    values = sp.Matrix([ours]).xreplace(dict(zip(symbols, map(sp.Float, point(len(symbols))))))
    return np.allclose(list(map(float, values)), theirs, rtol=1e-8, atol=1e-12)


def sympy_metric(n):
    rows, symbols = pairwise_rows(n), sp.symbols(f"l1:{len(scopes(n)) + 1}")

    def run():
        potential = sp.log(sum(sp.exp(sum(v * x for v, x in zip(row, symbols))) for row in rows))
        pairs = itertools.combinations_with_replacement(symbols, 2)
        return {frozenset(pair): sp.factor(potential.diff(*pair)) for pair in pairs}

    seconds, entries = timed(run, repeats=1)
    at = dict(zip(symbols, map(sp.Float, point(len(symbols)))))
    return seconds, [float(entries[frozenset((a, b))].xreplace(at)) for a in symbols for b in symbols]


def maxima(rows, work):
    """Times `work`, which may use the Hessian `g` of log Z and the list `v`, and sets the list `result`."""
    if not shutil.which("maxima"):
        raise Unavailable("Maxima")
    names = [f"l{k + 1}" for k in range(len(rows[0]))]
    z = "+".join("exp(" + "+".join(f"{v}*{x}" for v, x in zip(row, names)) + ")" for row in rows)
    at = ",".join(f"{x}={float(value)}" for x, value in zip(names, point(len(names))))
    script = (
        f"display2d:false$ load(ctensor)$ hessian(x, [x])$ v:[{','.join(names)}]$ t:elapsed_run_time()$"
        f"g:hessian(log({z}), v)$ {work} t:elapsed_run_time()-t$"
        f'for x in cons(t, result) do print("value", float(subst([{at}], ratdisrep(x))))$'
    )
    command = ["maxima", "--very-quiet", "--batch-string", script]
    lines = subprocess.run(
        command, capture_output=True, text=True, check=True, timeout=600
    ).stdout.splitlines()
    seconds, *values = (float(line.split()[1]) for line in lines if line.startswith("value"))
    return seconds, values


def maxima_metric(n):
    return maxima(pairwise_rows(n), "result:list_matrix_entries(factor(g))$")


def maxima_curvature():
    work = "ratfac:true$ dim:2$ ct_coords:v$ lg:factor(g)$ cmetric()$ ricci(false)$ result:[scurvature()]$"
    return maxima([[k, k * k] for k in range(1, 7)], work)


def geomstats():
    if not (python := os.environ.get("GEOMSTATS_PYTHON")):
        raise Unavailable("geomstats")
    output = subprocess.run(
        [python, "-c", GEOMSTATS], capture_output=True, text=True, check=True, timeout=600
    )
    return tuple(map(float, output.stdout.split()))


def schwarzschild():
    t, r, theta, phi, m = sp.symbols("t r theta phi m")
    matrix = sp.diag(2 * m / r - 1, 1 / (1 - 2 * m / r), r**2, r**2 * sp.sin(theta) ** 2)
    return Metric(matrix, (t, r, theta, phi))


def densities(support, *features):
    return Family(Space(x=support), *features)


CASES = [
    Case(
        "Factored metric, 4 traits pairwise",
        lambda: pairwise(4).metric(),
        peers=[
            Peer("SymPy `factor`", lambda: sympy_metric(4), agrees, 100),
            Peer("Maxima", lambda: maxima_metric(4), agrees, 3),
        ],
    ),
    Case(
        "Factored metric, 5 traits pairwise",
        lambda: pairwise(5).metric(),
        peers=[Peer("Maxima", lambda: maxima_metric(5), agrees, 3)],
    ),
    Case(
        "Scalar curvature of the die with two moments",
        lambda: die().scalar_curvature(),
        peers=[Peer("Maxima ctensor", maxima_curvature, agrees, 50)],
    ),
    Case(
        "Distance inside a family, 30 digits",
        lambda: die().distance((0, 0), (2, "-1/4")).evalf(30),
        seconds=0.5,
        peers=[Peer("geomstats, 7 digits", geomstats, lambda a, b: math.isclose(a, b, rel_tol=1e-5), 10)],
    ),
    Case("Distance inside a family, 200 digits", lambda: die().distance((0, 0), (2, "-1/4")).evalf(200)),
    Case(
        "Distance with 21 multipliers, 15 digits", lambda: pairwise(6).distance([0] * 21, point(21)).evalf()
    ),
    Case(
        "Distance between gamma densities, 30 digits",
        lambda: densities(sp.Interval(0, sp.oo), "x", "log(x)").distance((-1, 1), (-3, 4)).evalf(30),
    ),
    Case(
        "Distance between quartic densities, 20 digits",
        lambda: densities(sp.S.Reals, "x^2", "x^4").distance((1, -1), (-1, -2)).evalf(20),
    ),
    Case("LaTeX of the factored metric, 5 traits pairwise", lambda: sp.latex(pairwise(5).metric())),
    Case(
        "Scalar curvature at a point, 55 multipliers",
        lambda: pairwise(10).scalar_curvature(point(55)).evalf(),
    ),
    Case("Riemann tensor of the Schwarzschild metric, printed", lambda: str(schwarzschild().riemann())),
]
