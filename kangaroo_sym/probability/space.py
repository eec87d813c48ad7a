"""Spaces, as users make them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import sympy as sp

from kangaroo_sym import limits
from kangaroo_sym.errors import InfeasibleError, InputError, UnsupportedError
from kangaroo_sym.exact.parameters.signs import ParameterValues
from kangaroo_sym.probability.amounts import amounts_of
from kangaroo_sym.probability.features import Feature
from kangaroo_sym.probability.traits import Trait, Traits


class Space(Traits):
    """The joint values of some traits.

    A trait is a list of values, a `range`, a SymPy `Interval`, `S.Reals` or `S.Naturals0`.

    >>> Space(hand=["right", "left"], eyes=["blue", "green"]).vector("right")
    (1, 1, 0, 0)
    """

    def vector(self, feature: Any) -> tuple[sp.Expr, ...]:
        """The value of `feature` in each cell."""
        return Feature.read(self, feature).vector

    @property
    def parameters(self) -> set[sp.Symbol]:
        """The symbols in the traits' supports and values."""
        parts = (sp.Tuple(*(amounts_of(t) or ())) if t.support is None else t.support for t in self.traits)
        return {self.symbol(s.name) for part in parts for s in part.free_symbols}

    def at(self, values: ParameterValues) -> Space:
        """With values for parameters, which match by name. A range of numbers is a finite trait."""
        by_name = {symbol.name: value for symbol, value in values.items()}
        if not any(symbol.name in by_name for symbol in self.parameters):
            return self

        def put(formula: sp.Expr) -> sp.Expr:
            return formula.subs(
                {s: by_name[s.name] for s in formula.free_symbols if s.name in by_name}, simultaneous=True
            )

        space = self.with_traits(_trait_at(trait, put, values) for trait in self.traits)
        space.assumed = self.assumed.at(put)
        if not self.is_large:
            space._require_few()
        return space.knowing(sp.Tuple(*values.values()).free_symbols - set(map(self.symbol, self.names)))


def _trait_at(trait: Trait, put: Callable[[sp.Expr], sp.Expr], values: ParameterValues) -> Trait:
    if trait.support is None:
        if (amounts := amounts_of(trait)) is None:
            return trait
        amounts = tuple(map(put, amounts))
        is_distinct = len(set(amounts)) == len(amounts)
        return Space({trait.name: amounts}).traits[0] if is_distinct else replace(trait, amounts=amounts)
    if not trait.is_counted:
        if (support := put(trait.support)).is_finite_set:
            raise InfeasibleError(f"at {values} the support is empty or a single point.")
        return replace(trait, support=support)
    try:
        return Space({trait.name: counted(*map(put, trait.ends))}).traits[0]
    except InputError as error:
        raise InfeasibleError(f"at {values} {error}") from None


def counted(first: sp.Expr, last: sp.Expr) -> Iterable[object]:
    """The values from `first` to `last` in steps of 1."""
    steps = last - first
    if steps.is_number and not steps.is_infinite and not (steps.is_Integer and steps >= 0):
        raise InputError(
            f"the range {first}..{last} must have its lower end first, and a whole number of steps."
        )
    if first.is_number and steps.is_Integer:
        limits.check(int(steps), limits.CELLS, "values")
        return range(first, last + 1) if first.is_Integer else [first + k for k in range(steps + 1)]
    if (first.is_number and not (first.is_Integer or first is -sp.oo)) or (
        last.is_number and not (last.is_Integer or last is sp.oo)
    ):
        raise UnsupportedError(
            f"a range such as {first}..{last} needs a whole number or a formula at each end."
        )
    return sp.Range(first, last + 1)
