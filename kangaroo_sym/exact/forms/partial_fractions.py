"""Partial fractions in several variables, where the residues are simple."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from flint import fmpq_mpoly

from kangaroo_sym.exact.forms.fraction import Fraction, fraction_sum

_FACTORS = 24  # in a denominator that is taken apart


def partial_fractions(fraction: Fraction) -> list[Fraction]:
    """Fractions with one factor below, besides generators, and whatever is left.

    The remainder by one polynomial is a normal form. So if `top = c * others` modulo a factor, then taking off
    `c / factor**n` lowers that factor's power.
    """
    field, parts, rest = fraction.field, list[Fraction](), fraction
    for index in list(fraction.bottom) if len(fraction.bottom) <= _FACTORS else ():
        factor = field.factors[index]
        while (power := rest.bottom.get(index)) and len(rest.bottom) > 1:
            others = field.ring.constant(1)
            for k, n in rest.bottom.items():
                others = (
                    others
                    if k == index
                    else field.multiply(others, (field.factors[k] % factor) ** n) % factor
                )
            if (residue := _quotient(fraction, rest.top % factor, others)) is None:
                break
            part = residue * Fraction(field, field.ring.constant(1), {index: power})
            if (left := (rest - part).lowest()).bottom.get(index, 0) >= power or not _is_within(
                part, fraction
            ):
                break
            parts, rest = [*parts, part], left
    return parts if rest.top.is_zero() else [*parts, rest]


def _quotient(like: Fraction, top: fmpq_mpoly, bottom: fmpq_mpoly) -> Fraction | None:
    """`top / bottom`, if at most a monomial stays below."""
    if top.is_zero() or bottom.is_zero() or len(top) < len(bottom):
        return None
    content = bottom.term_content()
    quotient, remainder = divmod(top, bottom / content)
    below = {k: int(n) for k, n in enumerate(content.degrees()) if n}
    return (
        Fraction(like.field, quotient / content.leading_coefficient(), below).lowest()
        if remainder.is_zero()
        else None
    )


def _is_within(part: Fraction, whole: Fraction) -> bool:
    """No part may have a pole that the whole has not."""
    return all(n <= whole.bottom.get(k, 0) for k, n in part.bottom.items())


def centred(parts: Sequence[Fraction], exponentials: Sequence[int]) -> Iterator[list[Fraction]]:
    """The parts over each factor together, less the mean of their values at 0 and oo: `tanh/2` for `x/(x + 1)`."""
    field, groups = parts[0].field, dict[tuple[int, ...], list[Fraction]]()
    for part in parts:
        groups.setdefault(tuple(part.bottom), []).append(part)
    found, constant, is_shifted = [], parts[0] * 0, False
    for whole in map(fraction_sum, groups.values()):
        below = field.times_factors(field.ring.constant(1), whole.bottom.items())
        used = [k for k, degrees in enumerate(zip(whole.top.degrees(), below.degrees())) if max(degrees) > 0]
        if len(used) == 1 and used[0] in exponentials and len(below) > 1:
            ends = (below.monomial(0), below.monomial(len(below) - 1))
            middle = sum(whole.top[powers] / below[powers] for powers in ends) / 2
            whole, constant, is_shifted = (whole - middle).lowest(), constant + middle, True
        found.append(whole)
    if is_shifted and len(found) > 1:
        yield [part for part in (*found, constant) if not part.top.is_zero()]
