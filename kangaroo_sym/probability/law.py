"""What stands behind a `Distribution`: something that integrates.

Means, statistics and information measures are written once against `Law`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

import sympy as sp
from flint import arb, fmpq

from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.display.style import Style
from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.forms.shortening import tidied
from kangaroo_sym.exact.numbers.identity import Identity
from kangaroo_sym.exact.parameters.conditions import NOTHING, Conditions
from kangaroo_sym.probability.features import Feature
from kangaroo_sym.probability.space import Space

Axes = tuple[int, ...]


class Law(Lazy):
    """A probability measure on a space. Axes are positions of traits."""

    @property
    def proved(self) -> bool:
        raise NotImplementedError

    @cached
    def conditions(self) -> Conditions:
        """What is known of the parameters."""
        return NOTHING

    @property
    def valid_where(self) -> sp.Basic:
        """The conditions on its parameters that the law carries along."""
        return sp.true

    def mean(self, feature: Feature) -> sp.Expr:
        raise NotImplementedError

    def covariance(self, f: Feature, g: Feature) -> sp.Expr:
        return tidied(self.mean(f * g) - self.mean(f) * self.mean(g))

    def has_mean(self, feature: Feature) -> bool:
        return not self.mean(feature).is_infinite

    def slope(self, f: Feature, g: Feature) -> int | None:
        """The sign of the slope, if two features are seen to lie on a line wherever the law is positive."""
        return None

    @property
    def density(self) -> sp.Expr:
        raise InputError("a distribution on finitely many cells has probabilities, not a density.")

    def conditional_mean(self, feature: Feature, given: Feature) -> sp.Expr | None:
        """The conditional mean, where the law knows it more exactly than as a ratio of two means."""
        return None

    def mean_log(self, top: Self | None, bottom: Self, base: Any) -> sp.Expr:
        """The mean of `log(top / bottom)`, for laws on the same space. `top` is this law, or None for 1."""
        raise NotImplementedError

    @cached
    def identity(self) -> Identity:
        raise NotImplementedError

    def log_overlap(self, other: Self | None, order: sp.Expr, between: bool = False) -> sp.Expr:
        """The logarithm of the mean of `(other / self)**(1 - order)`, where None stands for 1.

        A symbolic order may be known to lie `between` 0 and 1.
        """
        raise NotImplementedError

    def log_overlap_ball(self, other: Self, order: fmpq, bits: int) -> arb:
        """The same, over the places where both are positive."""
        raise NotImplementedError

    def log_greatest_ratio(self, other: Self | None) -> sp.Expr:
        """The supremum of `log(self / other)`."""
        raise NotImplementedError

    def entropy(self, base: Any) -> sp.Expr:
        return self.mean_log(None, self, base)

    def marginal(self, axes: Axes) -> Law:
        """The law of some traits, in the given order."""
        raise NotImplementedError

    def given(self, event: Feature) -> Law:
        raise NotImplementedError

    def separates(self, first: Axes, second: Axes) -> bool:
        """Whether the law's structure makes two sets of traits independent."""
        return False

    def screens(self, first: Axes, second: Axes, known: Axes) -> bool:
        """Whether the law's structure makes two sets of traits independent once others are known."""
        return self.separates(first + known, second) or self.separates(first, second + known)

    def mixed(self, other: Self) -> Law:
        """The even mixture with another law."""
        raise NotImplementedError

    def subs(self, values: dict[sp.Symbol, sp.Expr]) -> Law:
        raise NotImplementedError

    def specialised(self, values: dict[sp.Symbol, sp.Expr]) -> Law | None:
        """A solution at values at which its formula is shown to hold. Elsewhere its problem is solved again."""
        return None

    def finish(self, value: sp.Expr) -> sp.Expr:
        """A result in the form in which it is handed out."""
        return value

    def random_variable(self, space: Space, name: str) -> sp.Expr:
        raise NotImplementedError

    def closed_form(self, degree: int) -> Law:
        return self

    @property
    def parameters(self) -> set[sp.Symbol]:
        return set()

    def layout(self, space: Space, style: Style, finish: Callable[[sp.Expr], sp.Expr]) -> str:
        """The display, with `finish` applied to each number."""
        raise NotImplementedError
