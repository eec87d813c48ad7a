"""Rényi's entropy and divergence, and Chernoff's information. All come from the total of `p^α q^(1-α)`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import sympy as sp
from flint import arb, fmpq

from kangaroo_sym.errors import InputError, PrecisionError, UnsupportedError
from kangaroo_sym.exact.forms.logarithms import one_nat
from kangaroo_sym.exact.forms.presentation import presented
from kangaroo_sym.exact.forms.shortening import factored, tidied, with_cases_outermost
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber
from kangaroo_sym.exact.numbers.derived import as_one_number
from kangaroo_sym.exact.numbers.digits import sign
from kangaroo_sym.exact.numbers.identity import fingerprint
from kangaroo_sym.exact.numbers.reading import read_number
from kangaroo_sym.numeric.precision import precision
from kangaroo_sym.numeric.refinable import Refinable
from kangaroo_sym.probability.distribution import Distribution, as_distribution, as_pair
from kangaroo_sym.probability.law import Law
from kangaroo_sym.probability.measures import entropy, kl_divergence

_STEPS = 60  # of Newton's method
_CLOSED_OPERATIONS = 120
_WRITTEN_OPERATIONS = 40  # past which a number reads better as its digits


def renyi_entropy(p: Any, order: Any, *, base: Any = None) -> sp.Expr:
    """The logarithm of the total of `p**order`, over `1 - order`. The orders 0, 1 and `oo` are the limits.

    >>> renyi_entropy([0.5, 0.25, 0.25], 2)
    -log(3) + 3*log(2)
    """
    p, order = as_distribution(p), _order(order)
    return entropy(p, base=base) if order == 1 else _finished(-_divergence(p.law, None, order), p, p, base)


def renyi_divergence(p: Any, q: Any, order: Any, *, base: Any = None) -> sp.Expr:
    """The logarithm of the total of `p**order * q**(1 - order)`, over `order - 1`."""
    (p, q), order = as_pair(p, q), _order(order)
    return (
        kl_divergence(p, q, base=base)
        if order == 1
        else _finished(_divergence(p.law, q.law, order), p, q, base)
    )


def chernoff_information(p: Any, q: Any, *, base: Any = None) -> sp.Expr:
    """Minus the least logarithm of the total of `p**a * q**(1 - a)`, for `a` in [0, 1]."""
    p, q = as_pair(p, q)
    if p == q or (p.law.log_overlap(q.law, sp.S.Half)) is -sp.oo:
        return _finished(sp.S.Zero if p == q else sp.oo, p, q, base)
    if (least := _closed_minimum(p.law, q.law)) is None:
        if p.law.parameters or q.law.parameters:
            raise UnsupportedError(
                "Chernoff's information has no closed form here. Give the parameters values."
            )
        compute = partial(_minimum, partial(p.law.log_overlap_ball, q.law))
        name = fingerprint("Chernoff", p.law.identity, q.law.identity)
        return _finished(ImplicitNumber(name, partial(Refinable[arb]().at, compute=compute)), p, q, base)
    return _finished(-least, p, q, base)


def _order(order: Any) -> sp.Expr:
    if order is sp.oo or (isinstance(order, float | str) and str(order) in ("inf", "oo")):
        return sp.oo
    if (order := read_number(order)).is_number and sign(order) < 0:
        raise InputError(f"the order must not be negative, but it is {order}.")
    return order


def _divergence(p: Law, q: Law | None, order: sp.Expr) -> sp.Expr:
    if order is sp.oo:
        return p.log_greatest_ratio(q)
    return _by_pieces(
        lambda log: log / (order - 1) if log.is_finite is not False else _infinite(log, order, q),
        p.log_overlap(q, order),
    )


def _infinite(log: sp.Expr, order: sp.Expr, q: Law | None) -> sp.Expr:
    """No divergence is negative. An entropy, whose `q` is 1, can be infinite in either direction."""
    return sp.oo if q else log * (sign(order - 1) if order.is_number else sp.sign(order - 1))


def _by_pieces(change: Callable[[sp.Expr], sp.Expr], value: sp.Expr) -> sp.Expr:
    if isinstance(value, sp.Piecewise):
        return sp.Piecewise(*((change(piece), case) for piece, case in value.args))
    return change(value)


def _finished(nats: sp.Expr, p: Distribution, q: Distribution, base: Any) -> sp.Expr:
    unit, known = one_nat(base), p.known & q.known

    def short(value: sp.Expr) -> sp.Expr:
        value = (
            presented(value, known) if value.free_symbols else value if value.is_infinite else tidied(value)
        )
        return sp.Add(*(term * unit for term in sp.Add.make_args(value)))

    return (p if p.digits else q).finish(as_one_number(_by_pieces(short, with_cases_outermost(nats))))


def _closed_minimum(p: Law, q: Law) -> sp.Expr | None:
    """With equal supports the function is convex and 0 at both ends, so its minimum is its one level point between."""
    if not p.identity.proved or any(not _covers(one, other) for one, other in ((p, q), (q, p))):
        return None
    a = sp.Dummy("a", positive=True)
    try:
        function = p.log_overlap(q, a, between=True)
    except UnsupportedError:
        return None
    if (
        function.has(sp.Piecewise, sp.Integral, sp.Sum, ImplicitNumber)
        or sp.count_ops(function) > _CLOSED_OPERATIONS
    ):
        return None
    slope = sp.numer(factored(function.diff(a)))
    if tidied(sp.expand_log(slope.subs(a, sp.S.Half), force=True)) == 0:
        return p.log_overlap(q, sp.S.Half)
    roots = list(_roots(slope.as_independent(a, as_Add=False)[1], a))
    inside = [
        root for root in roots if len(roots) == 1 or (root.is_number and sign(root) > 0 < sign(1 - root))
    ]
    if len(inside) != 1:
        return None
    least = _at(function, a, inside[0])
    return least if least.free_symbols or sp.count_ops(tidied(least)) <= _WRITTEN_OPERATIONS else None


def _covers(p: Law, q: Law) -> bool:
    log = p.log_overlap(q, sp.S.Zero)
    return (presented(log, p.conditions & q.conditions) if log.free_symbols else log) == 0


def _roots(slope: sp.Expr, a: sp.Symbol) -> Iterator[sp.Expr]:
    """Of a polynomial of degree 1 or 2, or of a sum of two exponentials."""
    groups: dict[sp.Expr, sp.Expr] = {}
    for term in sp.Add.make_args(sp.expand(slope, log=False)):
        coefficient, rest = term.as_independent(a, as_Add=False)
        groups[rest] = groups.get(rest, 0) + coefficient
    if groups.keys() <= {1, a, a**2} and groups.keys() != {1}:
        c, b, square = (groups.get(key, sp.S.Zero) for key in (sp.S.One, a, a**2))
        spread = sp.sqrt(b * b - 4 * square * c)
        yield from [(side * spread - b) / (2 * square) for side in (1, -1)] if square != 0 else [-c / b]
    elif len(groups) == 2:
        (first, weight), (second, other) = groups.items()
        if not (rate := sp.expand_log(sp.log(first / second), force=True).diff(a)).has(a):
            yield sp.log(factored(-other / weight)) / rate


def _at(function: sp.Expr, a: sp.Symbol, root: sp.Expr) -> sp.Expr:
    """Powers are exponentials first, in which the root's logarithms can cancel."""
    powers = {
        p: sp.exp(factored(p.exp.subs(a, root) * sp.log(p.base)))
        for p in function.atoms(sp.Pow)
        if p.exp.has(a)
    }
    value = function.xreplace(powers).subs(a, root)
    return value.replace(sp.log, lambda inside: sp.log(factored(inside)))


def _minimum(function: Callable[[fmpq, int], arb], bits: int) -> arb:
    """Minus the least value on [0, 1] of a convex function. Three values near it bound it on both sides."""
    place = fmpq(1, 2)
    # The first size settles a constant function, and the last a minimum at an end.
    for size in (1, 12, bits // 2 + 8, bits + 8):
        step, working = fmpq(1, 2**size), max(bits, 2 * size) + size // 2 + 24
        for _ in range(_STEPS):
            place = max(step, min(1 - step, place))
            with precision(working):
                low, middle, high = (function(place + k * step, working) for k in (-1, 0, 1))
                is_past = (low > middle or place == step, high > middle or place == 1 - step)
                if all(is_past):
                    least = low.min(middle).min(high).union(middle - (low - middle).max(high - middle))
                    break
                bend = low + high - 2 * middle
                move = (low - high) / (2 * bend) if bend > 0 else (low - high).sgn() / step
                move = move.mid().max(arb(-0.4) / step).min(arb(0.4) / step).mid()
                place += step * ((move + 0.5).floor().unique_fmpz() or (1 if move > 0 else -1))
        else:
            raise PrecisionError("the minimum for Chernoff's information could not be proved.")
        if least.rel_accuracy_bits() >= bits:
            break
    with precision(working):
        return -least
