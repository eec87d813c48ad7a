"""Textbook results on families and statistical manifolds, each from its statement as text."""

import math

import numpy as np
import sympy as sp
from harness import Case, Peer, timed

from kangaroo_sym import Family, Metric, Problem, Space, entropy

LINE, HALF_LINE, COUNTS = Space(x=sp.S.Reals), Space(x=sp.Interval(0, sp.oo)), Space(n=sp.S.Naturals0)
ALPHA, A, B = sp.symbols("alpha a b")
BOSE = "(-a)^(-3/2)*polylog(5/2, exp(b))"
MIXTURE = "w*exp(-x^2/2) + (1 - w)*exp(-(x - m)^2/2)"
COVARIANCES = [[4, 1, 0], [1, 3, -1], [0, -1, 2]], [[2, 0, 1], [0, 5, 1], [1, 1, 3]]


def normal(*change):
    return Family(LINE, "x", "x^2").change_coordinates(*change)


def brillouin():
    spin = Family(Problem.parse("m: -J..J").space, "m")
    return spin.partition_function, spin.means()


def sympy_brillouin():
    """SymPy closes the sum only in a power of a symbol."""
    k, n, q = sp.Symbol("k", integer=True), sp.Symbol("n", integer=True, positive=True), sp.Symbol("q")
    size, rate = sp.symbols("J lambda_1")
    total = sp.summation(q**k, (k, 0, n)).args[-1].expr.subs({n: 2 * size}) / q**size
    z = sp.simplify(total.subs(q, sp.exp(rate)))
    return z, (sp.simplify(z.diff(rate) / z),)


def same_mean(ours, theirs):
    at = {"J": 1.5, "lambda_1": 0.3}
    return math.isclose(ours[1][0].subs(at), theirs[1][0].subs(at), rel_tol=1e-9)


def student():
    density = "(1 + (x - m)^2/(nu*s^2))^(-(nu + 1)/2)"
    return Metric.fisher(density, ["m", "s"], LINE, assuming=["nu > 0", "s > 0"])


def covariances():
    names, pairs = "xyz", [(i, j) for i in range(3) for j in range(i, 3)]
    family = Family(Space(dict.fromkeys(names, sp.S.Reals)), *(f"{names[i]}*{names[j]}" for i, j in pairs))
    ends = ([-sp.Matrix(matrix).inv()[i, j] / (1 + (i == j)) for i, j in pairs] for matrix in COVARIANCES)
    return family.distance(*ends).evalf(30)


def mixture():
    return Metric.fisher(MIXTURE, ["w", "m"], LINE)


def mixture_by_mpmath():
    import mpmath

    def entry(i, j):
        def term(x):
            first, last = mpmath.npdf(x), mpmath.npdf(x, 2)
            slopes = first - last, 2 * (x - 2) * last / 3
            return 3 * slopes[i] * slopes[j] / (first + 2 * last)

        return float(mpmath.quad(term, [-mpmath.inf, 0, 2, mpmath.inf]))

    return [entry(0, 0), entry(0, 1), entry(1, 1)]


CASES = [
    Case(
        "Z of a spin J, and Brillouin's function",
        brillouin,
        1,
        [Peer("SymPy `summation`", lambda: timed(sympy_brillouin), same_mean, 2)],
    ),
    Case(
        "The binomial of size n from its mean",
        lambda: Problem.parse("k: 0..n\nprior: binomial(n, k)\nE(k) = n*p").solve().density,
        1,
    ),
    Case("Entropy of n equal values", lambda: entropy(Problem.parse("k: 1..n").solve()), 1),
    Case(
        "Z of the rotor, 30 digits",
        lambda: sp.exp(Family(COUNTS, "n*(n + 1)", prior="2*n + 1").potential(["-1/2"])).evalf(30),
        1,
    ),
    Case(
        "α-connection of the normal in μ and σ",
        lambda: normal(["m/s^2", "-1/(2*s^2)"], ["m", "s"]).christoffel(alpha=ALPHA, lowered=True),
        1,
    ),
    Case(
        "The same from the density, by `Metric.fisher`",
        lambda: Metric.fisher("exp(-(x - m)^2/(2*s^2))", ["m", "s"], LINE).christoffel(
            alpha=ALPHA, lowered=True
        ),
        1,
    ),
    Case(
        "Efron's curvature of a normal with a fixed ratio",
        lambda: normal(["1/(c^2*t)", "-1/(2*c^2*t^2)"], ["t"]).statistical_curvature(),
        1,
    ),
    Case(
        "Curvature of the Bose gas, 30 digits",
        lambda: Family.from_potential(BOSE, ["a", "b"]).scalar_curvature((-1, -1)).evalf(30),
        1,
    ),
    Case("Fisher metric of Student's t, in symbols", student, 1),
    Case("The same with its α-curvature", lambda: student().scalar_curvature(alpha=ALPHA)),
    Case(
        "Jeffreys's prior of a coin", lambda: Metric.fisher(["p", "1 - p"], ["p"]).jeffreys_prior().density, 1
    ),
    Case("Distance of two coins, in symbols", lambda: Metric.fisher(["p", "1 - p"], ["p"]).distance(A, B), 1),
    Case("Length of the oscillator, in symbols", lambda: Family(COUNTS, "n + 1/2").distance(-A, -B), 1),
    Case(
        "Distance of two Weibull densities, 30 digits",
        lambda: (
            Metric.fisher("(x/s)^(k - 1)*exp(-(x/s)^k)", ["s", "k"], HALF_LINE)
            .distance((1, 2), (3, 5))
            .evalf(30)
        ),
        1,
    ),
    Case("Distance of two 3 x 3 covariances, 30 digits", covariances, 1),
    Case(
        "Fisher metric of a mixture of two normals at a point",
        lambda: mixture().metric(("1/3", 2)).evalf(),
        peers=[
            Peer(
                "mpmath by hand, unproved",
                lambda: timed(mixture_by_mpmath),
                lambda g, theirs: np.allclose([float(g[k]) for k in (0, 1, 3)], theirs),
                2,
            )
        ],
    ),
    Case("Its curvature at that point", lambda: mixture().scalar_curvature(("1/3", 2)).evalf()),
    Case("A distance in it, 8 digits", lambda: mixture().distance(("1/3", 2), ("1/2", 3)).evalf(8)),
]
