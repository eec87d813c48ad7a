"""Seeded inputs, as the text that a user would write."""

import itertools
from functools import cache

import numpy as np

from kangaroo_sym import Problem, Space


@cache
def counts(shape, sparse=False):
    """A table with interactions between all pairs of traits. A sparse one is mostly empty."""
    chance, grid = np.random.default_rng(len(shape)), np.indices(shape, sparse=True)
    pairs = itertools.combinations(range(len(shape)), 2)
    score = sum(chance.normal(0, 0.3, (shape[i], shape[j]))[grid[i], grid[j]] for i, j in pairs)
    rate = np.exp(score - score.mean())
    return chance.poisson(rate / rate.mean() * 0.15) if sparse else 1 + chance.poisson(10 * rate)


def scopes(n):
    return [(i,) for i in range(n)] + list(itertools.combinations(range(n), 2))


@cache
def pairwise_counts(n):
    """How often all the traits of each scope are true, and the total."""
    table = counts((2,) * n)
    found = [table[tuple(0 if i in scope else slice(None) for i in range(n))].sum() for scope in scopes(n)]
    return [int(count) for count in found], int(table.sum())


@cache
def pairwise_text(n):
    found, total = pairwise_counts(n)
    return [
        f"P({' & '.join(f'x{i}' for i in scope)}) = {count}/{total}" for scope, count in zip(scopes(n), found)
    ]


def binary_space(n):
    return Space({f"x{i}": [True, False] for i in range(n)})


def pairwise(n, suffix=""):
    """Binary traits with all one- and two-way probabilities given."""
    return Problem(binary_space(n), *(statement + suffix for statement in pairwise_text(n)))


def pairwise_matrix(n):
    true = np.indices((2,) * n).reshape(n, -1) == 0
    return np.array([true[list(scope)].all(axis=0) for scope in scopes(n)], dtype=int)
