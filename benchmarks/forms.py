"""Short closed forms, and implicit functions on arrays."""

import math
import sys
import time
from pathlib import Path

import numpy as np
import sympy as sp
from harness import Case, Peer

from kangaroo_sym import Problem, entropy

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from textbook import RESULTS

M = sp.Symbol("m")
FACES = np.arange(1.0, 7.0)


def die_mean(multiplier):
    weights = np.exp(multiplier * FACES)
    return weights @ FACES / weights.sum()


def unit_mean(multiplier):
    return -1 / math.expm1(-multiplier) - 1 / multiplier


def on_arrays(name, text, means, mean_at, goal):
    """Neither time includes making the function."""
    function = sp.lambdify(M, Problem.parse(text).multipliers()[0])

    def loop():
        from scipy.optimize import brentq

        began = time.perf_counter()
        found = [brentq(lambda y, m=m: mean_at(y) - m, -110, 111, xtol=1e-14) for m in means]
        return time.perf_counter() - began, found

    peer = Peer("a loop over `brentq`", loop, lambda a, b: np.allclose(a, b, rtol=1e-9, atol=1e-10), goal)
    return Case(f"`lambdify` of {name}, 1,000 means", lambda: function(means), peers=[peer])


CASES = [
    on_arrays("the die's multiplier", "k: 1..6\nE(k) = m", np.linspace(1.01, 5.99, 1000), die_mean, 20),
    on_arrays(
        "the multiplier on [0, 1]", "x: [0, 1]\nE(x) = m", np.linspace(0.01, 0.99, 1000), unit_mean, 20
    ),
    Case(
        "Series of the die's entropy, to order 10",
        lambda: sp.series(entropy(Problem.parse("k: 1..6\nE(k) = m").solve()), M, sp.Rational(7, 2), 10),
        1,
    ),
    *(
        Case(f"Short form: {name}", RESULTS[name][0], 1)
        for name in ("Ising chain", "Two Laplaces", "Kangaroos by logarithms")
    ),
]
