"""SymPy sums and products of parts that are known not to combine.

`Add` and `Mul` spend their time looking for like terms and comparing arguments in pairs. A polynomial's terms
are distinct, so sorting them by a key gives the very same expression far sooner.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import sympy as sp
from sympy.core.basic import ordering_of_classes

from kangaroo_sym.exact.sympy_private import ordered_product, ordered_sum

_RANKS = {name: rank for rank, name in enumerate(ordering_of_classes)}


class Assembler:
    """Builds expressions, and remembers the sort keys of their parts."""

    def __init__(self) -> None:
        self._keys: dict[sp.Basic, tuple[Any, ...]] = {}

    def sum(self, terms: Iterable[sp.Expr]) -> sp.Expr:
        """The sum of terms of which no two differ by a rational factor alone."""
        return ordered_sum(sorted(terms, key=self._key))

    def product(self, coefficient: sp.Rational, factors: Iterable[sp.Expr]) -> sp.Expr:
        """The product of a rational and of powers with distinct bases."""
        ordered = sorted(factors, key=self._key)
        return ordered_product(ordered if coefficient is sp.S.One else [coefficient, *ordered])

    def exp(self, terms: list[sp.Expr]) -> sp.Expr:
        """The exponential of a sum of terms that each hold a symbol."""
        return sp.Expr.__new__(sp.exp, self.sum(terms)) if terms else sp.S.One

    def _key(self, part: Any) -> Any:
        """Orders as `Basic.compare` does."""
        if not isinstance(part, sp.Basic):
            return part
        if (key := self._keys.get(part)) is None:
            name, content = type(part).__name__, part._hashable_content()
            key = self._keys[part] = (
                _RANKS.get(name, len(_RANKS)),
                name,
                len(content),
                *map(self._key, content),
            )
        return key
