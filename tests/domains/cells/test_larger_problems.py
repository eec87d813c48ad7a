"""Random tables of hundreds of cells, against SciPy's linear programs and the optimality conditions."""

import itertools

import numpy as np
import pytest
from scipy.optimize import linprog

from kangaroo_sym import Distribution, InfeasibleError, Problem, Space

SLOPES = {"entropy": np.log, "least_squares": lambda x: x, "logarithms": lambda x: -1 / x}
SLOPES["square_roots"] = lambda x: -(x**-0.5)


def random_problem(chance):
    """The problem; its rows, signs and targets in counts; its prior; and the total count."""
    shape = tuple(chance.integers(2, 6, chance.integers(4, 6)).tolist())
    counts = chance.poisson(chance.choice([0.08, 0.3, 5]), shape)
    counts.flat[0] += 1
    grid, total, statements = np.indices(shape), int(counts.sum()), []
    scopes = [scope for size in (1, 2, 3) for scope in itertools.combinations(range(len(shape)), size)]
    for k in chance.choice(len(scopes), chance.integers(2, 7), replace=False):
        for values in np.ndindex(*(shape[axis] for axis in scopes[k])):
            pairs = list(zip(scopes[k], values))
            event = " & ".join(f"t{axis} = {value}" for axis, value in pairs)
            statements.append((f"P({event})", np.all([grid[axis] == value for axis, value in pairs], axis=0)))
    statements.append(("E(t0*t1 - t2)", grid[0] * grid[1] - grid[2]))
    statements.append(("E((t0 + t1 + t2 + t3)^2)", grid[:4].sum(axis=0) ** 2))
    statements = [one for one in statements if chance.random() < 0.9]
    rows = np.array([np.ones(counts.size), *(row.ravel() for _, row in statements)], dtype=int)
    signs = np.append(
        0, chance.choice([0, 1, -1], len(statements), p=[[1, 0, 0], [0.8, 0.1, 0.1]][chance.integers(2)])
    )
    targets = rows @ counts.ravel()
    targets[1:] += chance.integers(-2, 3, len(statements)) * (
        chance.random(len(statements)) < chance.choice([0, 0.03])
    )
    space = Space({f"t{axis}": range(size) for axis, size in enumerate(shape)})
    prior = chance.integers(0, 4, counts.size) + (counts.ravel() > 0) if chance.random() < 0.3 else None
    relations = np.array(["=", ">=", "<="])[signs]
    texts = [
        f"{name} {sign} {target}/{total}"
        for (name, _), sign, target in zip(statements, relations[1:], targets[1:])
    ]
    problem = Problem(space, *texts, prior=None if prior is None else Distribution.from_counts(prior, space))
    return (
        problem,
        rows,
        signs,
        targets,
        np.ones(counts.size) if prior is None else prior / prior.sum(),
        total,
    )


def program(cost, rows, signs, targets, allowed):
    upper = (
        {"A_ub": -(signs * rows.T).T[signs != 0], "b_ub": -(signs * targets)[signs != 0]}
        if signs.any()
        else {}
    )
    bounds = [(0, None if cell else 0) for cell in allowed]
    return linprog(cost, A_eq=rows[signs == 0], b_eq=targets[signs == 0], bounds=bounds, **upper)


def check(seed):
    chance = np.random.default_rng(seed)
    problem, rows, signs, targets, weights, total = random_problem(chance)
    principle = chance.choice(list(SLOPES))
    try:
        cells = np.asarray(problem.solve(str(principle))).ravel()
    except InfeasibleError as error:
        chosen = [0, *(problem.statements.index(statement) + 1 for statement in error.conflict)]
        for kept in [chosen] + [[j for j in chosen if j != left_out] for left_out in chosen[1:4]]:
            status = program(0 * weights, rows[kept], signs[kept], targets[kept], weights > 0).status
            assert status == (2 if kept is chosen else 0)
        return
    gaps = rows @ cells - targets / total
    assert np.abs(gaps[signs == 0]).max() < 1e-10 and (gaps * signs).min() > -1e-10
    if principle != "least_squares":  # then no feasible table has mass where this one has none
        assert program(-1.0 * (cells == 0), rows, signs, targets, weights > 0).fun > -1e-7
    free = weights > 0 if principle == "least_squares" else cells > 0
    gradient = np.zeros(len(cells))
    gradient[free] = SLOPES[principle](cells[free] / weights[free])
    gradient /= np.abs(gradient).max() or 1
    assert program(gradient, rows, signs, targets, free).fun / total > gradient @ cells - 1e-7


@pytest.mark.parametrize("seed", range(24))
def test_the_objective_improves_towards_no_feasible_table(seed):
    check(seed)
