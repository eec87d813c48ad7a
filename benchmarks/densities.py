"""Densities and series: closed forms, and numerical ones to 30 proved digits."""

import time

import mpmath
from harness import Case, Peer
from sympy import Interval, S, Symbol, oo, stats

from kangaroo_sym import Problem, Space, chernoff_information, entropy, renyi_divergence

HALF, UNIT = Interval(0, oo), Interval(0, 1)


def closed(support, *statements, prior=None):
    return lambda: Problem(Space(x=support), *statements, prior=prior).solve().density


def numerical(support, *statements):
    return lambda: [value.evalf(30) for value in Problem(Space(x=support), *statements).multipliers()]


def by_mpmath(points, powers, targets, start):
    """`findroot` around `quad`, from a start that is already near. It proves nothing."""

    def run():
        mp, began = mpmath.mp.clone(), time.perf_counter()
        mp.dps = 33

        def gaps(*multipliers):
            def moment(n):
                return mp.quad(lambda x: x**n * mp.exp(mp.fdot(multipliers, (x**k for k in powers))), points)

            total = moment(0)
            return [moment(n) / total - mp.mpf(target) for n, target in zip(powers, targets)]

        answer = list(mp.findroot(gaps, start))
        return time.perf_counter() - began, answer

    def agrees(ours, theirs):
        return all(abs(a / type(a)(str(b), 30) - 1) < 1e-24 for a, b in zip(ours, theirs))

    return Peer("mpmath by hand", run, agrees, 2)


def long_entropy():
    return entropy(Problem(Space(x=HALF), "E(x) = 1", "E(x^2) = 3/2").solve()).evalf(300)


def ring(size):
    names = [f"x{k}" for k in range(size)]
    statements = [f"E({a}^2) = 1" for a in names] + [
        f"E({a}*{b}) = 0.4" for a, b in zip(names, [*names[1:], "x0"])
    ]
    return lambda: entropy(Problem(Space(dict.fromkeys(names, S.Reals)), *statements).solve()).evalf(30)


CASES = [
    Case("Normal density, symbolic", closed(S.Reals, "E(x) = mu", "Var(x) = sigma^2"), 0.5),
    Case("Gamma density, symbolic", closed(HALF, "E(x) = k*t", "E(log(x)) = digamma(k) + log(t)"), 0.5),
    Case("Beta(2, 3) from its targets", closed(UNIT, "E(log(x)) = -13/12", "E(log(1 - x)) = -7/12"), 0.5),
    Case("Poisson series, symbolic", closed(S.Naturals0, "E(x) = mu", prior="1/x!"), 0.5),
    Case(
        "Truncated normal, 30 digits",
        numerical(HALF, "E(x) = 1", "E(x^2) = 3/2"),
        2,
        [by_mpmath([0, 2, 6, 20], (1, 2), ("1", "1.5"), (0.3, -0.4))],
    ),
    Case(
        "Quartic potential, 30 digits",
        numerical(S.Reals, "E(x^2) = 1", "E(x^4) = 2"),
        2,
        [by_mpmath([-7, -2, 2, 7], (2, 4), ("1", "2"), (0.25, -0.2))],
    ),
    Case("Zeta series with a cut-off, 30 digits", numerical(S.Naturals, "E(log(x)) = 1", "E(x) = 5"), 2),
    Case(
        "12 moments on [0, 1], 30 digits", numerical(UNIT, *(f"E(x^{k}) = 2/{k + 2}" for k in range(1, 13)))
    ),
    Case("Entropy of the truncated normal, 300 digits", long_entropy),
    Case("Ring of 12 normal traits, 30 digits", ring(12)),
]

SQUARE = Space(x=UNIT, y=UNIT)
TWO_NORMALS = "P(c = 1) = 1/3", "E(x | c = 1) = 2", "E(x | c = 0) = 0", "E(x^2) = 3"
DIRICHLET = "P(x + y <= 1) = 1", "E(log(x)) = -1.5", "E(log(y)) = -1.2", "E(log(1 - x - y)) = -1.1"


def joined(space, *statements):
    return lambda: Problem(space, *statements).solve().evalf(30).density


CASES += [
    Case("Two normals with one variance", joined(Space(c=[0, 1], x=S.Reals), *TWO_NORMALS), 2),
    Case(
        "Harte's ecology, 30 digits",
        joined(Space(n=range(1, 401), w=Interval(1, oo)), "E(n) = 25", "E(n*w) = 250"),
        2,
    ),
    Case("A product's mean on the unit square, 30 digits", joined(SQUARE, "E(x*y) = 3/10"), 2),
    Case("Dirichlet density from its targets, 30 digits", joined(SQUARE, *DIRICHLET), 2),
]

NORMALS = stats.Normal("X", 0, 1), stats.Normal("Y", Symbol("d"), 1)
CASES += [
    Case(
        "Rényi divergence of two normals, in symbols",
        lambda: renyi_divergence(*NORMALS, Symbol("alpha")),
        1,
    ),
    Case("Chernoff information of two normals, in symbols", lambda: chernoff_information(*NORMALS), 1),
    Case(
        "Chernoff information of a normal and a Laplace density, 20 digits",
        lambda: chernoff_information(NORMALS[0], stats.Laplace("Y", 0, 1)).evalf(20),
        1,
    ),
]
