"""Information measures, in nats unless a `base` is given. Plain sequences are accepted for distributions.

Sums of logarithms of fractions come back in a canonical form, so that equal values are equal expressions.
"""

from __future__ import annotations

from typing import Any

import sympy as sp
from flint import fmpq

from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.forms.logarithms import infinite_nats, log_sum
from kangaroo_sym.exact.forms.presentation import presented
from kangaroo_sym.exact.forms.shortening import as_cell
from kangaroo_sym.exact.numbers.ball_numbers import trusted
from kangaroo_sym.exact.numbers.digits import sign
from kangaroo_sym.exact.numbers.reading import read_number
from kangaroo_sym.probability.distribution import Distribution, as_distribution, as_pair


def information_content(probability: Any, *, base: Any = None) -> sp.Expr:
    """`log(1 / probability)`.

    >>> information_content("1/8", base=2)
    3
    """
    probability = read_number(probability)
    if probability.is_number and (sign(probability) < 0 or sign(probability - 1) > 0):
        raise InputError(f"{probability} is not a probability: it must lie between 0 and 1.")
    if probability == 0:
        return infinite_nats(base)
    return trusted(log_sum([(fmpq(-1), as_cell(probability))], base))


def entropy(p: Any, *traits: Any, given: Any = (), base: Any = None) -> sp.Expr:
    """The entropy of `p`, or the joint entropy of some of its `traits`, perhaps conditional on those `given`.

    >>> entropy([0.25, 0.25, 0.25, 0.25], base=2)
    2
    """
    p = as_distribution(p)
    named, known = p.space.axes(traits[0] if len(traits) == 1 else traits), p.space.axes(given)
    if _is_continuous(p, set(named) & set(known)):
        return -infinite_nats(base)
    named = named or tuple(range(len(p.space.traits)))
    return _finish(p, p, _entropy(p, named + known, base) - _entropy(p, known, base))


def cross_entropy(p: Any, q: Any, *, base: Any = None) -> sp.Expr:
    """The mean under `p` of `log(1 / q)`."""
    p, q = as_pair(p, q)
    return _finish(p, q, p.law.mean_log(None, q.law, base))


def kl_divergence(p: Any, q: Any, *, base: Any = None) -> sp.Expr:
    """The Kullback-Leibler divergence: the mean under `p` of `log(p / q)`."""
    p, q = as_pair(p, q)
    return _finish(p, q, p.law.mean_log(p.law, q.law, base))


def jensen_shannon(p: Any, q: Any, *, base: Any = None) -> sp.Expr:
    """The Jensen-Shannon divergence, not its square root."""
    p, q = as_pair(p, q)
    middle = p.law.mixed(q.law)
    return _finish(p, q, (p.law.mean_log(p.law, middle, base) + q.law.mean_log(q.law, middle, base)) / 2)


def mutual_information(
    p: Any, first: Any = None, second: Any = None, *, given: Any = (), base: Any = None
) -> sp.Expr:
    """The mutual information of two traits or lists of traits. A table of two traits needs no names."""
    p = as_distribution(p)
    if first is None and second is None and len(p.space.traits) == 2:
        first, second = 0, 1
    if first is None or second is None:
        raise InputError(f"name two traits, or two lists of traits, from: {', '.join(p.space.names)}.")
    a, b, known = map(p.space.axes, (first, second, given))
    if _is_continuous(p, set(a) & set(b) - set(known)):
        return infinite_nats(base)
    if p.law.screens(a, b, known):
        return log_sum([], base)
    apart = _entropy(p, a + known, base) + _entropy(p, b + known, base)
    return _finish(p, p, apart - _entropy(p, a + b + known, base) - _entropy(p, known, base))


def _is_continuous(p: Distribution, axes: set[int]) -> bool:
    """Whether any of some traits has a density, so that knowing it is knowing infinitely many digits."""
    return any(isinstance(p.space.traits[axis].support, sp.Interval) for axis in axes)


def _entropy(p: Distribution, axes: tuple[int, ...], base: Any) -> sp.Expr:
    if not axes:
        return sp.S.Zero
    return p.law.marginal(tuple(sorted(set(axes)))).entropy(base)


def _finish(p: Distribution, q: Distribution, value: sp.Expr) -> sp.Expr:
    """Without parameters a sum of logarithms stays in its canonical form, whatever the base."""
    if p.law.parameters or q.law.parameters:
        value = presented(value, p.known & q.known)
    return (p if p.digits else q).finish(value)
