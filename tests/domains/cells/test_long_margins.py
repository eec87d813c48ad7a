"""One long margin beside a few other statements."""

import mpmath as mp
import numpy as np
import pytest
import sympy as sp

from kangaroo_sym import Distribution, Problem, Space


@pytest.mark.parametrize("seed", range(3))
def test_a_logistic_regression_solves_its_score_equations(seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(0, [2, 8, 9, 2], size=(60 if seed else 900, 4))
    counts = np.zeros((2, 8, 9, 2), dtype=int)
    np.add.at(counts, tuple(rows.T), 1)
    data = Distribution.from_counts(counts, Space(y=[0, 1], u=range(8), v=range(9), w=[0, 1]))
    means = [f"E({f}) = {data.mean(f)}" for f in ("y", "y*u", "y*v", "y*w", "y*(u + v) + u")]
    problem = Problem(data.space, *data.margins([["u", "v", "w"]]), *means)
    *slopes, redundant = problem.multipliers()[-5:]
    assert redundant == 0
    assert problem.dimension == np.count_nonzero(counts.sum(axis=0)) - 4
    with mp.workdps(30):
        beta, score = [mp.mpf(sp.N(slope, 30)) for slope in slopes], mp.zeros(4, 1)
        for y, *x in rows.tolist():
            score += mp.matrix([1, *x]) * (y - mp.sigmoid(mp.fdot(beta, [1, *x])))
        assert mp.norm(score) < 1e-24
