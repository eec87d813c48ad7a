"""Spaces, as users make them."""

from __future__ import annotations

from typing import Any

import sympy as sp

from kangaroo_sym.probability.features import Feature
from kangaroo_sym.probability.traits import Traits


class Space(Traits):
    """The joint values of some traits.

    A trait is a list of values, a `range`, a SymPy `Interval`, `S.Reals` or `S.Naturals0`.

    >>> Space(hand=["right", "left"], eyes=["blue", "green"]).vector("right")
    (1, 1, 0, 0)
    """

    def vector(self, feature: Any) -> tuple[sp.Expr, ...]:
        """The value of `feature` in each cell."""
        return Feature.read(self, feature).vector
