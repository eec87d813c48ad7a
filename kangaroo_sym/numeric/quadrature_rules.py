"""Nodes and weights, as balls at the current precision."""

from __future__ import annotations

import math
from functools import lru_cache

from flint import arb, fmpq


@lru_cache(maxsize=128)
def gauss_legendre(count: int, bits: int) -> tuple[list[arb], list[arb]]:
    """The rule with an even `count` of nodes on [-1, 1]. `bits` is the current precision."""
    half = [arb.legendre_p_root(count, k, weight=True) for k in range(count // 2)]
    return [s * node for node, _ in half for s in (1, -1)], [weight for _, weight in half for _ in (1, -1)]


@lru_cache(maxsize=32)
def gregory(order: int) -> list[fmpq]:
    """The weights `c` of Gregory's formula, with `C(a) = sum(c[i] * f(a + i))`:

        f(a) + ... + f(b - 1) = integral(f, a, b) + C(a) - C(b) + R.

    Each unit step adds at most `max |f^(order + 1)|` over [a, b + order] to `|R|`: the formula integrates
    Newton's forward interpolation over each step, and the remainder's polynomial keeps its sign there.
    """
    series = [fmpq(1)]  # of z / log(1 + z)
    for n in range(1, order + 1):
        series.append(-sum((series[n - k] * fmpq((-1) ** k, k + 1) for k in range(1, n + 1)), fmpq(0)))
    return [
        sum((series[j + 1] * ((-1) ** (j - i) * math.comb(j, i)) for j in range(i, order)), fmpq(0))
        for i in range(order)
    ]
