"""Conditions on parameters that hold together, kept in their simplest form as more are added."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Any

import sympy as sp

from kangaroo_sym.exact.numbers.digits import sign
from kangaroo_sym.exact.numbers.identity import Identity, fingerprint
from kangaroo_sym.exact.parameters.line import on_the_line
from kangaroo_sym.exact.parameters.signs import (
    NEGATIVE,
    NONNEGATIVE,
    NONZERO,
    NULL,
    POSITIVE,
    RELATIONS,
    Condition,
    Facts,
    Signs,
    as_extreme,
    as_product,
    is_linear,
    is_rational_function,
    real_where,
    times,
    with_the_same_sign,
)


@dataclass(frozen=True)
class Conditions(Facts):
    """Conditions that hold together, none of which follows from the rest as far as can be shown.

    `others` are truth values that no sign is read from.
    """

    others: tuple[sp.Basic, ...] = ()

    def __iter__(self) -> Iterator[Condition | sp.Basic]:
        return iter((*self.parts, *self.others))

    def __bool__(self) -> bool:
        return bool(self.parts or self.others)

    def __and__(self, more: Iterable[Condition | sp.Basic]) -> Conditions:
        """With more conditions. A bare formula is to be positive."""
        return reduce(_with, more, self)

    @property
    def is_impossible(self) -> bool:
        return self == IMPOSSIBLE

    @property
    def identity(self) -> Identity:
        return fingerprint([(formula, sorted(signs)) for formula, signs in self.parts], self.others)

    @property
    def truth(self) -> sp.Basic:
        """As a SymPy truth value."""
        return sp.And(*(part.relation for part in self.parts), *self.others)

    def beyond(self, more: Iterable[Condition | sp.Basic]) -> Conditions:
        """What more conditions add to these. It is empty if they are proved."""
        both = self & more
        parts = tuple(part for part in both.parts if not self.signs(part.formula) <= part.signs)
        return Conditions(parts, tuple(other for other in both.others if other not in self.others))

    def at(self, put: Callable[[Any], Any]) -> Conditions:
        """The conditions once `put` has given parameters values. The simplest go first: they keep others real."""
        found = NOTHING
        for formula, signs in sorted(self.parts, key=lambda part: sp.count_ops(part.formula)):
            if not found.is_impossible:
                found &= [Condition(put(formula), signs)]
        return found if found.is_impossible else found & map(put, self.others)

    def resolved(self, formula: sp.Expr) -> sp.Expr:
        """A formula without the roots of squares, maxima and absolute values that the conditions settle."""
        if not self.parts:
            return formula
        sides = {s: self.sign(s) for s in formula.free_symbols if s.is_positive is None}
        signed = {s: side * sp.Dummy(positive=True) for s, side in sides.items() if side}
        formula = self.chosen(formula).xreplace(signed)
        return formula.xreplace({sides[s] * value: sides[s] * s for s, value in signed.items()})


NOTHING = Conditions()
IMPOSSIBLE = Conditions((), (sp.false,))


@lru_cache(maxsize=4096)
def _with(known: Conditions, new: Condition | sp.Basic) -> Conditions:
    if known.is_impossible or new is sp.true or new in known.parts or new in known.others:
        return known
    if new is sp.false:
        return IMPOSSIBLE
    if isinstance(new, sp.And):
        return known & sp.ordered(new.args)
    if isinstance(new, sp.Or):
        options = [option for option in new.args if not _with(known, option).is_impossible]
        if any(not known.beyond([option]) for option in options):
            return known
        if len(options) < len(new.args):
            return _with(known, sp.Or(*options))
    if not isinstance(new, Condition):
        if isinstance(new, sp.Expr):
            new = Condition(new)
        elif type(new) in RELATIONS and not new.has(sp.oo, sp.Integral, sp.Sum):
            new = Condition.of(new)
        else:
            return Conditions(known.parts, (*known.others, new))
    if new.formula.has(sp.nan, sp.zoo, sp.I):
        return IMPOSSIBLE
    known &= real_where(new.formula)
    if known.is_impossible or (added := _reduced(known, new)) is None:
        return IMPOSSIBLE
    parts = [*known.parts, *added]
    for part in list(parts) if added and len(parts) > 1 else ():
        index = parts.index(part)
        if (shorter := _reduced(Facts((*parts[:index], *parts[index + 1 :])), part)) is None:
            return IMPOSSIBLE
        parts[index : index + 1] = shorter
    return Conditions(tuple(parts), known.others)


def _reduced(known: Facts, condition: Condition) -> list[Condition] | None:
    """The simplest conditions that say the same where `known` holds. None if it cannot hold there."""
    formula, allowed = condition
    possible = known.signs(formula := known.chosen(formula))
    if possible <= allowed:
        return []
    if not possible & allowed:
        return None
    if len(possible & allowed) == 1:
        allowed = possible & allowed
    if allowed == NULL and len(possible) == 2 and formula.has(sp.Max, sp.Min):  # `max(a, 0) = 0` is a bound
        allowed = times(possible, NEGATIVE)
    if -1 in allowed and 1 not in allowed:
        formula, allowed = -formula, times(allowed, NEGATIVE)
    parts = _in_parts(known, formula, allowed)
    if parts is None:
        return [Condition(formula.as_content_primitive()[1] if formula.is_Add else formula, allowed)]
    found = [_reduced(known, part) for part in parts]
    return None if None in found else list(dict.fromkeys(itertools.chain(*filter(None, found))))


def _in_parts(known: Facts, formula: sp.Expr, allowed: Signs) -> list[Condition] | None:
    """Simpler conditions that say the same together, if there are any."""
    if isinstance(formula, sp.Abs) and 0 not in allowed:
        return [Condition(formula.args[0], NONZERO)]
    if not formula.is_Pow and allowed in (POSITIVE, NONNEGATIVE) and (extreme := as_extreme(formula)):
        options = [Condition(option, allowed) for option in extreme[1]]
        left = [option for option in options if known.signs(option.formula) & allowed]
        if extreme[0] is min or len(left) == 1:
            return options if extreme[0] is min else left
    if (simpler := with_the_same_sign(formula)) != formula:
        return [Condition(simpler, allowed)]
    scale, product = as_product(formula).as_independent(*formula.free_symbols, as_Add=False)
    if not (product.is_Mul or product.is_Pow):
        is_plain = product.is_Add or scale in (1, -1)
        return _as_bounds(formula, allowed) if is_plain else [Condition(sign(scale) * product, allowed)]
    kept, nonzero = [], []
    for factor in sp.Mul.make_args(product):
        base, power = factor.args if factor.is_Pow else (factor, sp.S.One)
        signs = known.signs(factor) if 0 in allowed else known.signs(factor) - NULL
        if len(signs) == 1 or allowed == NONZERO:
            kept.append(min(signs))
            nonzero.append(Condition(base, NONZERO))
        else:
            kept.append(with_the_same_sign(base) if power.is_odd or allowed == NULL else factor)
            nonzero += [Condition(base, NONZERO)] if power.is_negative else []
    if sp.Mul(*kept) == product:
        return _as_bounds(formula, allowed)
    return nonzero if allowed == NONZERO else [*nonzero, Condition(sign(scale) * sp.Mul(*kept), allowed)]


def _as_bounds(formula: sp.Expr, allowed: Signs) -> list[Condition] | None:
    """A condition on a curved function of one symbol as bounds on the symbol, if it describes an interval."""
    if len(formula.free_symbols) > 1 or not is_rational_function(formula) or is_linear(formula):
        return None
    clauses = on_the_line([(Condition(formula, allowed).relation,)], *formula.free_symbols)
    if any(len(clause) != 1 or clause[0].has(sp.CRootOf) for clause in clauses):
        return None
    return [Condition.of(relation) for (relation,) in clauses]
