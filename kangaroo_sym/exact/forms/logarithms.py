"""Sums of logarithms of rationals in a canonical form, so that equal sums are the same expression.

Logarithms of pairwise coprime integers are linearly independent over the rationals. Numbers are split into
primes where that is quick, which makes the form the same from one call to the next.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import sympy as sp
from flint import fmpq, fmpz

from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.forms.primes import FACTORED_BITS, log_of, prime_powers
from kangaroo_sym.exact.numbers.digits import sign
from kangaroo_sym.exact.numbers.reading import rational, read_number


def log_sum(terms: Iterable[Sequence[Any]], base: Any = None) -> sp.Expr:
    """The sum of `weight * log(value)` over `(weight, value)`, each a FLINT rational or a SymPy expression."""
    weights: dict[fmpz, Any] = defaultdict(fmpq)
    rest = []
    for weight, value in terms:
        if not isinstance(value, fmpq):
            value, parts = _split(value)
            rest += [_spread(weight * power, sp.log(part)) for part, power in parts]
        for part, direction in ((value.p, 1), (value.q, -1)):
            for factor, power in prime_powers(part):
                weights[factor] += weight * (direction * power)
    unit, exponents = _unit(base)
    _make_coprime(weights)
    total = []
    if exponents:  # trade the largest prime of the base for the base's own logarithm, which divides out
        largest = max(exponents)
        share = weights.pop(largest, fmpq(0)) / exponents.pop(largest)
        total.append(read_number(share))
        for factor, power in exponents.items():
            weights[factor] -= share * power
    rest += [_spread(weight, log_of(int(factor))) for factor, weight in weights.items() if weight != 0]
    return sp.Add(*total, *(term / unit for part in rest for term in sp.Add.make_args(part)))


def one_nat(base: Any) -> sp.Expr:
    """In the unit of `base`."""
    return log_sum([(fmpq(1), sp.E)], base)


def infinite_nats(base: Any) -> sp.Expr:
    """`oo` nats, which is `-oo` in a base below 1."""
    return sp.oo * log_sum([(fmpq(1), fmpq(2))], base)


def power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    """`base ** exponent`. SymPy raises a rational's primes to the exponent's numerator, which may never end."""
    if not (base.is_Rational and base.p > 0 and exponent.is_Rational and exponent.q > 64):
        return base**exponent
    primes = [
        *prime_powers(fmpz(base.p)),
        *((factor, -times) for factor, times in prime_powers(fmpz(base.q))),
    ]
    return sp.Mul(*(sp.Integer(int(factor)) ** (times * exponent) for factor, times in primes))


def _spread(weight: Any, log: sp.Expr) -> sp.Expr:
    if isinstance(weight, fmpq):
        return rational(weight) * log
    if isinstance(weight, sp.CRootOf) and sign(weight) < 0:  # or r*log(r) and (-r)*log(r) would not cancel
        return sp.Mul(-1, -weight, log)
    return sp.Add(*(term * log for term in sp.Add.make_args(weight))) if weight.is_number else weight * log


def _split(value: sp.Expr) -> tuple[fmpq, list[tuple[sp.Expr, sp.Expr]]]:
    """A positive `value` as a rational times powers of parts. A product of numbers splits; one of symbols cannot."""
    coefficient, rest = value.as_coeff_Mul(rational=True)
    if rest == 1:
        return fmpq(value.p, value.q), []
    powers = [factor.as_base_exp() for factor in sp.Mul.make_args(rest)]
    if coefficient < 0 or not value.is_number or any(sign(part) < 0 for part, _ in powers):
        return fmpq(1), [(value, sp.S.One)]
    return fmpq(coefficient.p, coefficient.q), powers


def _make_coprime(weights: dict[fmpz, Any]) -> None:
    """Split the cofactors that were too large to factor along their common divisors."""
    pending = [factor for factor in weights if factor.bit_length() > FACTORED_BITS]
    while pending:
        factor = pending.pop()
        if factor not in weights:
            continue
        other = next((other for other in weights if other != factor and factor.gcd(other) != 1), None)
        if other is not None:
            common = factor.gcd(other)
            for whole, weight in [(whole, weights.pop(whole)) for whole in (factor, other)]:
                for part in (common, whole // common):
                    if part != 1:
                        weights[part] += weight
                        pending.append(part)


def _unit(base: Any) -> tuple[sp.Expr, dict[fmpz, int]]:
    """The logarithm of the base, and the base's prime exponents if it is rational."""
    if base is None:
        return sp.S.One, {}
    base = sp.E if isinstance(base, float | str) and base in (math.e, "e") else read_number(base)
    if base.is_number and (sign(base) <= 0 or sign(base - 1) == 0):
        raise InputError(f"the base of a logarithm must be positive and not 1, but it is {base}.")
    if not base.is_Rational:
        return sp.log(base), {}
    exponents = dict(prime_powers(fmpz(base.p))) | {
        factor: -power for factor, power in prime_powers(fmpz(base.q))
    }
    common = sp.igcd(0, *exponents.values())
    return common * sp.log(base ** sp.Rational(1, common)), exponents
