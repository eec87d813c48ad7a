"""Integers as powers of primes, or of cofactors that are too large to factor quickly."""

from __future__ import annotations

from functools import lru_cache

import sympy as sp
from flint import fmpz

FACTORED_BITS = 100  # larger cofactors are left whole


@lru_cache(maxsize=4096)
def prime_powers(number: fmpz) -> tuple[tuple[fmpz, int], ...]:
    if number.bit_length() <= FACTORED_BITS:
        return tuple(number.factor())
    found = []
    for factor, power in number.factor_smooth(15, 0):
        parts = factor.factor() if factor.bit_length() <= FACTORED_BITS else [(factor, 1)]
        found += [(part, power * times) for part, times in parts]
    return tuple(found)


def log_of(number: int) -> sp.Expr:
    return sp.log(sp.Integer(number), evaluate=False)


def canonical_logs(value: sp.Expr) -> sp.Expr:
    """`value` with each logarithm of a rational split over primes."""
    split = {}
    for log in value.atoms(sp.log):
        if (number := log.args[0]).is_Rational and number.p > 0:
            parts = (number.p, 1), (number.q, -1)
            terms = [side * n * log_of(int(p)) for part, side in parts for p, n in prime_powers(fmpz(part))]
            split[log] = sp.Add(*terms)
    split = {log: terms for log, terms in split.items() if log != terms}
    return value.xreplace(split) if split else value
