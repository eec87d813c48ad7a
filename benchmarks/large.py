"""Spaces that are too large to list, and a long margin."""

import shutil
import subprocess

import numpy as np
import sympy as sp
from harness import Case, Peer, Unavailable, timed

from kangaroo_sym import Distribution, Family, Problem, Space

# The transfer matrix is applied one site at a time, to a vector of polynomials in canonical rational form.
LATTICE = """display2d:false$ linel:10000$ n:10$ t:elapsed_real_time()$ v:make_array(any, 2^n)$ w:make_array(any, 2^n)$
bit(s, j):=mod(quotient(s, 2^j), 2)$ y:rat(x)$
for s:0 thru 2^n - 1 do v[s]:y^sum(abs(bit(s, j) - bit(s, j + 1)), j, 0, n - 2)$
for i:2 thru n do for j:0 thru n - 1 do (
  for s:0 thru 2^n - 1 do (b:bit(s, j), w[s]:v[s] + y*v[s + (1 - 2*b)*2^j],
    if j > 0 and b # bit(s, j - 1) then w[s]:y*w[s]),
  [v, w]:[w, v])$
z:0$ for s:0 thru 2^n - 1 do z:z + v[s]$ print("RESULT", elapsed_real_time() - t, ratcoef(z, x, 90))$"""


def lattice():
    sites = [(i, j) for i in range(10) for j in range(10)]
    bonds = [
        f"(s{i}_{j} != s{k}_{m})" for i, j in sites for k, m in [(i + 1, j), (i, j + 1)] if max(k, m) < 10
    ]
    family = Family(Space({f"s{i}_{j}": [0, 1] for i, j in sites}), " + ".join(bonds))
    return family.partition_function.coeff(sp.exp(90 * family.parameters[0]))


def lattice_by_maxima():
    if not shutil.which("maxima"):
        raise Unavailable("Maxima")
    run = subprocess.run(
        ["maxima", "--very-quiet"], input=LATTICE, capture_output=True, text=True, check=True
    )
    seconds, count = run.stdout.rpartition("RESULT")[2].split()[:2]
    return float(seconds), int(count)


def ring(n):
    bonds, spins = " + ".join(f"s{k}*s{(k + 1) % n}" for k in range(n)), " + ".join(f"s{k}" for k in range(n))
    problem = Problem(
        Space({f"s{k}": [-1, 1] for k in range(n)}), f"E({bonds}) = {n}/2", f"E({spins}) = {n}/5"
    )
    return [y.evalf(30) for y in problem.multipliers()]


def events(n, *statements):
    return Problem(Space({f"a{k}": [True, False] for k in range(n)}), *statements)


def chain(n):
    halves, links = [f"P(a{k}) = 1/2" for k in range(n)], [f"P(a{k + 1} | a{k}) = 0.9" for k in range(n - 1)]
    return events(n, *halves, *links).solve().probability(f"a{n - 1} | a0")


def implications(n):
    return events(n, "P(a0) = 1", *(f"P(a{k} -> a{k + 1}) = 0.9999" for k in range(n - 1))).bounds(
        f"P(a{n - 1})"
    )


def logistic():
    """Of the size of R's `birthwt`."""
    counts, rows = (
        np.zeros((2, 24, 75, 2), dtype=int),
        np.random.default_rng(1).integers(0, [2, 24, 75, 2], (189, 4)),
    )
    np.add.at(counts, tuple(rows.T), 1)
    data = Distribution.from_counts(
        counts, Space(low=[0, 1], age=range(14, 38), lwt=range(80, 230, 2), smoke=[0, 1])
    )
    means = [f"E({f}) = {data.mean(f)}" for f in ("low", "low*age", "low*lwt", "low*smoke")]
    problem = Problem(data.space, *data.margins([["age", "lwt", "smoke"]]), *means)
    return [y.evalf(30) for y in problem.multipliers()[-4:]]


CASES = [
    Case("Ring of 20 spins, 30 digits", lambda: ring(20)),
    Case("Ring of 100 spins, 30 digits", lambda: ring(100), 1),
    Case("Ring of 1,000 spins, 30 digits", lambda: ring(1000)),
    Case(
        "Z of the 10 x 10 lattice",
        lattice,
        2,
        [Peer("Maxima, transfer matrix", lattice_by_maxima, lambda a, b: a == b, 2)],
    ),
    Case(
        "Chain of 1,000 events",
        lambda: chain(1000),
        peers=[Peer("Our own 100 events", lambda: timed(lambda: chain(100)), lambda a, b: a < b, 1 / 15)],
    ),
    Case("Bounds along 100 implications", lambda: implications(100)),
    Case("Bounds along 1,000 implications", lambda: implications(1000)),
    Case("Logistic regression as a margin, 189 rows in 7,200 cells", logistic, 1),
]
