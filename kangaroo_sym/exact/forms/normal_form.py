"""A form of a formula in which a true zero is nearly always the literal 0, found with bounded work."""

from __future__ import annotations

import math

import sympy as sp

from kangaroo_sym.errors import LimitError
from kangaroo_sym.exact.forms.primes import canonical_logs
from kangaroo_sym.exact.forms.quotients import Quotient, power_terms, variables_of
from kangaroo_sym.exact.numbers.balls import Wrapper, bare

MOST_TERMS = 10_000  # that are written out, besides those that were given
_FEW_RADICALS = 3  # each one that is cleared from a denominator doubles the numerator


def normal(value: sp.Expr) -> sp.Expr:
    """`value` multiplied out, over one denominator. One that would grow too long is left as it is."""
    if value.is_Atom and not isinstance(value, Wrapper):
        return value
    value = canonical_logs(bare(value))
    powers = value.atoms(sp.Pow)
    denominators = [p.base for p in powers if p.exp.is_negative and p.base.is_Add]
    if not denominators:
        return _expanded(value)
    if _is_plain(value, powers):
        return _lowest_terms(value)
    if is_easy_divisor(*denominators):
        return _expanded(sp.radsimp(_expanded(value)))
    inside = {v: sp.expand(v) for v in variables_of(value) if v.args and _terms(v) <= MOST_TERMS}
    # Writing a quotient out combines radicals and exponentials, after which more may cancel.
    value = _lowest_terms(_lowest_terms(value.xreplace(inside)))
    denominator = sp.denom(value)
    return _expanded(sp.radsimp(value)) if denominator.is_Add and is_easy_divisor(denominator) else value


def is_easy_divisor(*divisors: sp.Expr, most: int = _FEW_RADICALS) -> bool:
    """Whether these are made of so few square roots of numbers that a denominator can be cleared of them."""
    parts = set().union(*map(variables_of, divisors))
    radicals = {power for part in parts for power in part.atoms(sp.Pow) if not power.exp.is_Integer}
    return len(radicals) <= most and all(
        part.is_Pow
        and part.is_number
        and abs(part.exp) == sp.S.Half
        and not part.has(sp.Function, sp.NumberSymbol)
        for part in parts
    )


def _is_plain(value: sp.Expr, powers: set[sp.Pow]) -> bool:
    """Whether no products of the parts of `value` combine, as radicals, roots and exponentials do."""
    logs_of_numbers = all(f.func is sp.log and f.args[0].is_Integer for f in value.atoms(sp.Function))
    return (
        logs_of_numbers
        and all(p.exp.is_Integer for p in powers)
        and not value.has(sp.CRootOf, sp.E, sp.Float)
    )


def _lowest_terms(value: sp.Expr) -> sp.Expr:
    try:
        quotient = Quotient.of(value)
    except ZeroDivisionError:
        return sp.nan
    except LimitError:
        return value
    return quotient.expression() if quotient.size <= MOST_TERMS + len(value.args) else value


def _expanded(value: sp.Expr) -> sp.Expr:
    if _terms(value) > MOST_TERMS + 16 * len(value.args):
        return _lowest_terms(value)  # FLINT collects like terms as it goes
    return sp.expand(value, log=False, power_base=False, power_exp=False)


def _terms(value: sp.Basic) -> int:
    """A bound on the terms that `expand` makes, inside functions too."""
    if value.is_Mul:
        return math.prod(map(_terms, value.args))
    if value.is_Add:
        return sum(map(_terms, value.args))
    if value.is_Pow and value.exp.is_Rational:
        return power_terms(_terms(value.base), max(abs(value.exp.p) // value.exp.q, 1))
    inside = max(map(_terms, value.args), default=1)
    return inside if inside > MOST_TERMS else 1
