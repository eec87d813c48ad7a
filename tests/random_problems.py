"""Seeded random problems, and a check of their answers that shares no code with the package.

The check lists the vertices of the feasible region by brute force in fractions. Those decide feasibility, forced
zeros, dimension and bounds. A feasible table is optimal exactly if the objective improves towards no vertex.

`python tests/random_problems.py 10000` runs that many; the tests run the first few hundred.
"""

import itertools
import random
import sys
import time
from dataclasses import dataclass
from fractions import Fraction

import mpmath
import numpy as np
import sympy as sp

from kangaroo_sym import InfeasibleError, Problem, Space

KINDS = ["interior", "boundary", "near", "redundant", "infeasible", "scaled", "inequalities", "prior"]
MP = mpmath.mp.clone()
MP.dps = 160
# Each principle, and the derivative of the convex function that it minimises.
PRINCIPLES = [
    ("entropy", MP.log),
    ("entropy", MP.log),
    ("least_squares", lambda x: x),
    ("logarithms", lambda x: -1 / x),
    ("square_roots", lambda x: -1 / MP.sqrt(x)),
]


@dataclass
class Case:
    shape: tuple
    rows: list  # (values, relation, target)
    prior: list | None

    @property
    def size(self):
        return int(np.prod(self.shape))

    @property
    def texts(self):
        return [f"E([{', '.join(map(str, values))}]) {sign} {target}" for values, sign, target in self.rows]

    def problem(self):
        space = Space({f"t{axis}": range(size) for axis, size in enumerate(self.shape)})
        return Problem(space, *self.texts, prior=self.prior)


def dot(a, b):
    return sum(x * y for x, y in zip(a, b))


def random_case(seed):
    chance, kind = random.Random(seed), KINDS[seed % len(KINDS)]
    shape = chance.choice([(3,), (4,), (5,), (6,), (2, 2), (2, 3), (2, 2, 2)])
    size = int(np.prod(shape))
    weights = [Fraction(chance.randint(1, 9)) for _ in range(size)]
    if kind in ("boundary", "near", "infeasible") or chance.random() < 0.2:
        tiny = Fraction(1, 10 ** chance.choice([6, 12, 30]))
        small = {"near": tiny, "infeasible": -chance.choice([tiny, Fraction(1, 2 * size)])}.get(kind, 0)
        for cell in chance.sample(range(size), chance.randint(1, size - 1)):
            weights[cell] = small
    table = [Fraction(weight) / sum(weights) for weight in weights]
    rows = []
    for _ in range(chance.randint(1, min(4, size - 1))):
        read = [n if chance.random() < 0.7 else 1 for n in shape]
        choices = chance.choice([(0, 1), (0, 1), range(-3, 4)])
        values = np.reshape([chance.choice(choices) for _ in range(int(np.prod(read)))], read)
        values = [Fraction(int(value)) for value in np.broadcast_to(values, shape).flat]
        if kind == "scaled":
            scale, shift = Fraction(10) ** chance.randint(-20, 20), chance.choice([0, 10**4, 10**12])
            values = [(value + shift) * scale for value in values]
        sign, target = "=", dot(values, table)
        if kind == "inequalities" or chance.random() < 0.1:
            sign = chance.choice(["<=", ">=", "="])
            target += chance.choice([0, 0, Fraction(chance.randint(-3, 3), 20)])
        rows.append((values, sign, target))
    if kind == "redundant" or chance.random() < 0.1:
        factors = [chance.randint(-2, 2) for _ in rows]
        values = [dot(factors, column) + 1 for column in zip(*(row[0] for row in rows))]
        rows.insert(
            chance.randint(0, len(rows)), (values, chance.choice(["=", "=", "<="]), dot(values, table))
        )
    prior = None
    if kind == "prior" or chance.random() < 0.1:
        counts = [1, *(chance.choice([0, 1, 2, 3, 5, 8]) for _ in range(size - 1))]
        prior = [Fraction(count, sum(counts)) for count in counts]
    return Case(shape, rows, prior)


def reduced(matrix):
    """The non-zero rows of the reduced row echelon form."""
    done, rest = [], [list(row) for row in matrix]
    for column in range(len(matrix[0]) if matrix else 0):
        pivot = next((row for row in rest if row[column]), None)
        if pivot is not None:
            rest.remove(pivot)
            pivot = [Fraction(value) / pivot[column] for value in pivot]
            done, rest = (
                [[a - r[column] * b for a, b in zip(r, pivot)] for r in part] for part in (done, rest)
            )
            done.append(pivot)
    return done


def vertices(case, rows=None):
    """All basic feasible solutions, with a slack for each inequality."""
    rows = case.rows if rows is None else rows
    slacks = [k for k, row in enumerate(rows) if row[1] != "="]
    matrix = [[1] * case.size + [0] * len(slacks) + [1]]
    for k, (values, sign, target) in enumerate(rows):
        matrix.append([*values, *((1 if sign == "<=" else -1) * (k == j) for j in slacks), target])
    width = case.size + len(slacks)
    matrix += [[int(j == i) for j in range(width + 1)] for i, w in enumerate(case.prior or []) if not w]
    matrix, found = reduced(matrix), set()
    for basis in itertools.combinations(range(width), len(matrix)):
        solved = reduced([[row[j] for j in (*basis, -1)] for row in matrix])
        if len(solved) == len(basis) and all(row[k] == 1 and row[-1] >= 0 for k, row in enumerate(solved)):
            point = dict(zip(basis, (row[-1] for row in solved)))
            found.add(tuple(point.get(cell, 0) for cell in range(case.size)))
    return sorted(found)


def real(value, digits=150):
    if isinstance(value, Fraction | int):
        return MP.mpf(value.numerator) / value.denominator
    return MP.mpf(str(value.evalf(digits)))


def check_conflict(case, error):
    rows = [case.rows[case.texts.index(text)] for text in error.conflict]
    assert not vertices(case, rows), "the conflict is not one"
    assert all(vertices(case, rows[:k] + rows[k + 1 :]) for k in range(len(rows))), (
        "the conflict is not minimal"
    )


def check_optimum(case, corners, solution, slope):
    weights = [real(w) for w in case.prior or [1] * case.size]
    cells, possible = [real(q) for q in solution.probabilities], [any(column) for column in zip(*corners)]
    assert all(q == 0 for q, allowed in zip(solution.probabilities, possible) if not allowed)
    assert min(cells) >= 0 and abs(sum(cells) - 1) < 1e-140
    for values, sign, target in case.rows:
        gap = (dot(map(real, values), cells) - real(target)) / real(max(map(abs, values)) or 1)
        assert (sign == "<=" or gap > -1e-140) and (sign == ">=" or gap < 1e-140)
    gradient = [slope(q / w) if allowed else 0 for q, w, allowed in zip(cells, weights, possible)]
    for corner in corners:
        change = dot(gradient, [real(v) - q for v, q in zip(corner, cells)])
        assert change > -1e-135 * (1 + max(map(abs, gradient))), "the objective improves towards a vertex"
    assert np.allclose(np.asarray(solution).ravel(), [float(q) for q in cells], rtol=1e-12, atol=1e-300)
    return [q / w if w else 0 for q, w in zip(cells, weights)]


def check_multipliers(case, multipliers, densities):
    expected = [bool(w) for w in case.prior or [1] * case.size]
    has_zeros = any(allowed and not density for allowed, density in zip(expected, densities))
    assert has_zeros == any(y.is_infinite for y in multipliers)
    assert all(
        y == 0 or sign == "=" or (y > 0) == (sign == ">=") for y, (_, sign, _) in zip(multipliers, case.rows)
    )
    if not has_zeros:
        columns = zip(*([real(y) * real(v) for v in row[0]] for y, row in zip(multipliers, case.rows)))
        constants = [MP.log(density) - sum(column) for density, column in zip(densities, columns) if density]
        assert max(constants) - min(constants) < 1e-100


def check(seed):
    case = random_case(seed)
    problem, corners, chance = case.problem(), vertices(case), random.Random(-seed)
    principle, slope = chance.choice(PRINCIPLES)
    try:
        solution = problem.solve(principle)
    except InfeasibleError as error:
        assert not corners, "a feasible problem was refused"
        return check_conflict(case, error)
    assert corners, "an infeasible problem was solved"
    densities = check_optimum(case, corners, solution, slope)
    if principle == "entropy":
        check_multipliers(case, problem.multipliers(), densities)
    assert problem.dimension == len(reduced([list(corner) for corner in corners])) - 1
    assert [v.probabilities for v in problem.reduce().vertices()] == [
        tuple(map(sp.Rational, v)) for v in corners
    ]
    values = [chance.randint(-5, 5) for _ in range(case.size)]
    ends = problem.bounds(f"E({values})")
    assert (ends.inf, ends.sup) == tuple(
        sp.Rational(end(dot(values, v) for v in corners)) for end in (min, max)
    )
    assert [table.mean(values) for table in problem.extremes(f"E({values})")] == [ends.inf, ends.sup]


if __name__ == "__main__":
    failures, slowest = 0, 0.0
    for seed in range(*map(int, sys.argv[1:])):
        start = time.process_time()
        try:
            check(seed)
        except Exception as error:
            failures += 1
            print(f"seed {seed}: {error!r}", flush=True)
        slowest = max(slowest, time.process_time() - start)
    print(f"{failures} failures; the slowest problem took {slowest:.1f} s with its check")
    sys.exit(bool(failures))
