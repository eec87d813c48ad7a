"""Finite problems: against peers, on the textbook problems, and across sizes and shapes."""

import itertools
from functools import partial

import numpy as np
import peers
import sympy as sp
from harness import Case, Peer, timed
from inputs import binary_space, counts, pairwise, pairwise_text

from kangaroo_sym import Distribution, InfeasibleError, Mean, Problem, Space, entropy, kl_divergence

PRINCIPLES = ["entropy", "least_squares", "logarithms", "square_roots"]


def floats(n, principle="entropy"):
    return np.asarray(pairwise(n).solve(principle)).ravel()


def digits(n, count=50):
    problem = pairwise(n)
    return problem, [y.evalf(count) for y in problem.multipliers()]


def ends(n):
    return pairwise(n).bounds("P(x0 & x1 & x2)").args[:2]


def near(tolerance):
    return lambda ours, theirs: (
        np.abs(np.array(ours, dtype=float) - np.array(theirs, dtype=float)).max() < tolerance
    )


def same_multipliers(ours, theirs):
    return all(abs(a - sp.Float(str(b), 55)) < 1e-47 for a, b in zip(ours[1], theirs))


def same_table(ours, theirs):
    return near(1e-11)(np.asarray(ours[0].solve()).ravel(), theirs)


def kangaroos():
    return Problem(Space(hand=["right", "left"], eyes=["blue", "green"]), "P(right) = 3/4", "P(blue) = 1/3")


def textbook(problem, quantity):
    """Every principle, the multipliers, the region and a bound, printed."""
    answers = [
        *map(problem.solve, PRINCIPLES),
        problem.multipliers(),
        problem.reduce(),
        problem.bounds(quantity),
    ]
    return str(answers), sp.latex(answers)


def fit(table, margins):
    data = Distribution.from_counts(table)
    return Problem(data.space, *data.margins(margins))


def fitted(shape, margins, sparse=False):
    problem = fit(counts(shape, sparse), margins)
    return np.asarray(problem.solve()), problem.dimension


def cycle(n, degree):
    table = np.random.default_rng(1).integers(1, 14, (2,) * n)
    return fit(table, [[i, (i + 1) % n] for i in range(n)]).solve().closed_form(degree)


def dense(cells, features):
    values = np.random.default_rng(0).normal(size=(features, cells)).round(6).tolist()
    problem = Problem(Space(k=range(cells)), *(sp.Eq(Mean(row), 0.1) for row in values))
    return [y.evalf(30) for y in problem.multipliers()]


def infeasible(n):
    halves = [f"P(x{i}) = 1/2" for i in range(n)]
    try:
        Problem(
            binary_space(n),
            *halves,
            *(f"P(x{i} & x{j}) = 0.22" for i, j in itertools.combinations(range(n), 2)),
        ).solve()
    except InfeasibleError as error:
        return error.conflict
    raise AssertionError("this has no solution")


def balke_pearl():
    statements = [
        f"P({'~' * (1 - x)}x{z} & {'~' * (1 - y)}y{x}) = p{y}{x}_{z}"
        for z, x, y in itertools.product((0, 1), repeat=3)
    ]
    return Problem(Space({name: [True, False] for name in ("x0", "x1", "y0", "y1")}), *statements).bounds(
        "P(y1) - P(y0)"
    )


def measures(n):
    p, data = pairwise(n).solve(), Distribution.from_counts(counts((2,) * n), binary_space(n))
    return entropy(p).evalf(30), kl_divergence(data, p).evalf(30), p.probability("x0 & x1 & x2").evalf(30)


for size in (6, 10, 12, 16, 20):
    pairwise_text(size)

CASES = [
    Case(
        "Multipliers to 50 proved digits, 10 traits pairwise",
        partial(digits, 10),
        0.1,
        [Peer("mpmath findroot", partial(peers.findroot, 10), same_multipliers, 100)],
    ),
    Case(
        "Float table, 12 traits pairwise",
        partial(floats, 12),
        peers=[
            Peer("R loglin", partial(peers.loglin, 12), near(1e-11), 2),
            Peer("dit", partial(peers.dit, 12), near(1e-4), 5),
            Peer("cvxpy", partial(peers.cvxpy, 12), near(1e-4), 5),
            Peer("ipfn", partial(peers.ipfn, 12), near(1e-9), 5),
        ],
    ),
    Case(
        "Float table, 16 traits pairwise",
        partial(floats, 16),
        peers=[Peer("R loglin", partial(peers.loglin, 16), near(1e-11), 10)],
    ),
    Case(
        "Multipliers to 50 proved digits, 16 traits pairwise",
        partial(digits, 16),
        peers=[Peer("R loglin, 13 digits", partial(peers.loglin, 16), same_table, 2)],
    ),
    Case(
        "Float table, 20 traits pairwise",
        partial(floats, 20),
        peers=[
            Peer(
                "Our own 16 traits",
                lambda: timed(partial(floats, 16)),
                lambda ours, _: abs(ours.sum() - 1) < 1e-12,
                1 / 25,
            )
        ],
    ),
    Case(
        "Exact bounds, 64 cells",
        partial(ends, 6),
        peers=[Peer("SymPy linprog", partial(peers.sympy_linprog, 6), near(1e-15), 50)],
    ),
    Case(
        "Exact bounds, 4,096 cells",
        partial(ends, 12),
        peers=[Peer("HiGHS in floats", partial(peers.highs, 12), near(1e-8), 1 / 3)],
    ),
    Case("Exact bounds, 65,536 cells", partial(ends, 16)),
    Case(
        "Kangaroos: seven calls, printed and typeset", lambda: textbook(kangaroos(), "P(blue | right)"), 0.2
    ),
    Case(
        "A die: seven calls, printed and typeset",
        lambda: textbook(Problem(Space(face=range(1, 7)), "E(face) = 4.5"), "P(6)"),
        0.2,
    ),
    Case("Closed form of the binary 4-cycle (degree 13)", partial(cycle, 4, 24), 2),
    Case("Closed form of the binary 5-cycle (degree 41)", partial(cycle, 5, 41), 60),
    Case("Symbolic Balke-Pearl bounds", balke_pearl, 2),
    Case("Multipliers to 1,000 proved digits, 10 traits pairwise", partial(digits, 10, 1000)),
    *(Case(f"Float table by {name}, 14 traits pairwise", partial(floats, 14, name)) for name in PRINCIPLES),
    Case("55 ranges (± 0.001), 10 traits", lambda: np.asarray(pairwise(10, " ± 0.001").solve())),
    Case("Two-way margins of a 3^8 table", partial(fitted, (3,) * 8, 2)),
    Case("Two-way margins of a 50 x 10 x 10 table", partial(fitted, (50, 10, 10), 2)),
    Case("Three-way margins of a 4^6 table", partial(fitted, (4,) * 6, 3)),
    Case("Decomposable margins of a 50^3 table", partial(fitted, (50,) * 3, [[0, 1], [1, 2]])),
    Case("Two-way margins of a sparse 5^4 table", partial(fitted, (5,) * 4, 2, True)),
    Case("Three-way margins of a sparse 4^5 table", partial(fitted, (4,) * 5, 3, True)),
    Case("20 dense real features on 2,000 cells, 30 digits", partial(dense, 2000, 20)),
    Case(
        "Two moments on 100,000 values, 30 digits",
        lambda: Problem(Space(k=range(10**5)), "E(k) = 30000", "E(k^2) = 1e9").multipliers()[0].evalf(30),
    ),
    Case("Minimal conflict on 4,096 cells", partial(infeasible, 12)),
    Case("reduce() of a 4 x 4 table with its margins", lambda: str(fit(counts((4, 4)), 1).reduce())),
    Case("Entropy, KL and a probability to 30 digits, 65,536 cells", partial(measures, 16)),
    Case("Solve and show in Jupyter, 65,536 cells", lambda: pairwise(16).solve()._repr_latex_()),
    Case("Solve and export every cell as LaTeX, 4,096 cells", lambda: sp.latex(pairwise(12).solve())),
]
