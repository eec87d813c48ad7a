"""The maximum of the entropy under equations on a junction tree, where it is positive on the frame's support."""

from __future__ import annotations

import fractions
from functools import partial, reduce
from typing import cast

import numpy as np
from flint import fmpq

from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.domains.cliques.dual import TreeDual
from kangaroo_sym.domains.cliques.frame import Span, Vector
from kangaroo_sym.domains.cliques.programs import of_marginals
from kangaroo_sym.errors import PrecisionError
from kangaroo_sym.exact.forms.products import log_of_product
from kangaroo_sym.exact.forms.shortening import tidied
from kangaroo_sym.exact.linear.scalars import Scalar, entrywise, expression, objects, scalar
from kangaroo_sym.exact.linear.systems import Echelon
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber
from kangaroo_sym.exact.numbers.balls import sp
from kangaroo_sym.exact.numbers.identity import Identity, fingerprint
from kangaroo_sym.numeric.junction import Factor, Tables, Tree, flat
from kangaroo_sym.numeric.precision import precision, quietly
from kangaroo_sym.probability.finite_laws import indicator
from kangaroo_sym.probability.networks import Network
from kangaroo_sym.probability.splitting import Split, is_mirrored

_HEIGHT = 10**6  # of a fraction that is tried as the exponential of a multiplier


class Fitted(Network):
    """A law that knows the equations which it meets."""

    def __init__(self, law: Network, span: Span, is_even: bool = False) -> None:
        super().__init__(law.sizes, law.scopes, law.tables, law.name)
        self.span, self.is_even = span, is_even

    @cached
    def tree(self) -> Tree:
        return self.span.frame.tree

    def fixed(self, feature: Split) -> Scalar | None:
        return self.span.fixed(feature.even if self.is_even else feature)

    def conditional_total(self, feature: Split, given: Split) -> sp.Expr | None:
        ratio = self.span.fixed_ratio(feature * given, given)
        return super().conditional_total(feature, given) if ratio is None else expression(ratio)

    @cached
    def factors(self) -> list[Factor]:
        """With the entries that the equations fix, where the cliques are small."""
        factors = list(zip(self.tree.cliques, self.conditionals))[::-1]
        if not (callable(self.tables) and self.tree.cells <= 8 * len(factors) <= 1_600):
            return factors
        for clique, table in factors:
            for index in np.ndindex(table.shape):
                cell = indicator(table.shape, tuple(range(table.ndim)), index)
                ratio = self.span.fixed_ratio(
                    Split.of(cell, clique), Split.of(np.asarray(cell.any(axis=0, keepdims=True)), clique)
                )
                table[index] = table[index] if ratio is None else expression(ratio)
        return factors


class Optimum(Lazy):
    """`prior` has a table for each clique."""

    def __init__(self, span: Span, prior: Tables) -> None:
        self.span, self.prior, self.frame, self.tree = span, prior, span.frame, span.frame.tree

    @cached
    def dual(self) -> TreeDual:
        return TreeDual(self.frame, self.prior, [self.span.rows[j] for j in self.span.independent])

    @property
    def is_interior(self) -> bool:
        """Whether it is proved that the equations force no other cell to 0."""
        if (marginals := self.span.marginals) is not None:
            return all(value > 0 for value in flat(marginals)[flat(self.frame.support)])
        return not self.span.independent or self.dual.certificate is not None

    @cached
    def identity(self) -> Identity:
        return fingerprint(
            self.tree.cliques,
            self.prior,
            self.frame.support,
            [(row.feature.identity, row.target) for row in self.dual.rows],
        )

    @cached
    def law(self) -> Fitted:
        if (marginals := self.span.marginals) is not None:
            return Fitted(of_marginals(self.tree, marginals), self.span)
        if not self.is_interior:
            raise PrecisionError("the multipliers could not be proved: the targets are too near an edge.")
        if self._exact is not None:
            return Fitted(self._exact[0], self.span)
        return Fitted(
            Network(self.tree.sizes, self.tree.cliques, self.dual.tables, self.identity),
            self.span,
            self._odd is not None,
        )

    @cached
    def _odd(self) -> set[int] | None:
        """If the problem is its own mirror image, so is its optimum. These rows change sign, and have no multiplier."""
        rows = {j: self.span.rows[j] for j in self.span.independent if not self.span.rows[j].feature.is_even}
        is_same = all(map(is_mirrored, [*self.prior, *self.frame.support]))
        return (
            set(rows)
            if is_same and all(row.feature.even.level == row.target for row in rows.values())
            else None
        )

    @cached
    @quietly
    def _exact(self) -> tuple[Network, list[sp.Expr]] | None:
        """The law and its multipliers, if those are multiples of logarithms of short fractions."""
        weights, multipliers = self.dual.prior.copy(), []
        for j, y in zip(self.span.independent, self.dual.multipliers(64) if self.span.independent else ()):
            vector = self.span.vectors[j][0]
            if not all(isinstance(value, fmpq | int) for value in vector.values()):
                return None
            unit = reduce(fmpq.gcd, map(fmpq, vector.values()), fmpq(0))
            with precision(128):
                base = (y * unit).exp()
                guess = (
                    fractions.Fraction(float(base)).limit_denominator(_HEIGHT) if abs(y * unit) < 20 else None
                )
                if (
                    guess is None
                    or not (base * guess.denominator).contains(guess.numerator)
                    or max(map(abs, vector.values())) > 64 * unit
                ):
                    return None
            for cell, value in vector.items():
                weights[cell] *= fmpq(guess.numerator, guess.denominator) ** int(value / unit)
            multipliers.append(log_of_product([(sp.Rational(guess), 1 / unit)]))
        law = Network.of(self.tree.sizes, list(zip(self.tree.cliques, self.frame.tables(weights))))
        is_right = not self.dual.rows or (
            law.name is None
            and all(law.total(row.feature) == expression(row.target) for row in self.dual.rows)
        )
        return (law, multipliers) if is_right else None

    @cached
    def multipliers(self) -> dict[int, sp.Expr]:
        """By the position of the row."""
        rows = self.span.independent
        if self.span.marginals is not None:
            return self._of_marginals()
        if self._exact is not None:
            return dict(zip(rows, self._exact[1]))
        return {
            j: ImplicitNumber(fingerprint(self.identity, j), partial(self.dual.multiplier, k))
            for k, j in enumerate(rows)
        } | dict.fromkeys(self._odd or (), sp.S.Zero)

    @quietly
    def _of_marginals(self) -> dict[int, sp.Expr]:
        """The logarithm of the law over the prior is a combination of the features, which is solved for."""
        logs = [
            (
                scope,
                entrywise(
                    lambda ratio: scalar(log_of_product([(expression(ratio), 1)])),
                    np.where(support, table / np.where(support, prior, 1), objects([fmpq(1)])),
                ),
            )
            for (scope, table), prior, support in zip(self.law.factors[::-1], self.prior, self.frame.support)
        ]
        goal, _ = cast(tuple[Vector, Scalar], self.frame.vector(logs))
        columns: dict[int, Vector] = {}
        for j in self.span.independent:
            for cell, value in self.span.vectors[j][0].items():
                columns.setdefault(cell, {})[j] = value
        echelon = Echelon()
        for cell in sorted(columns):
            echelon.add(columns[cell], goal.get(cell, fmpq(0)))
        return {j: tidied(value) for j, (_, value) in echelon.solved.items()}
