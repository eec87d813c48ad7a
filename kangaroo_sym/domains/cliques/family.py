"""Exponential families on a junction tree."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from functools import cache, partial, reduce
from typing import Any, cast

import numpy as np
from flint import arb, fmpq, fmpq_mpoly_ctx, fmpq_poly

from kangaroo_sym import limits
from kangaroo_sym.caching import cached
from kangaroo_sym.domains.charts import Chart, Coordinates
from kangaroo_sym.domains.cliques.block import CliqueBlock
from kangaroo_sym.domains.members import Derivatives, Members, Tilting, as_given
from kangaroo_sym.errors import UnsupportedError
from kangaroo_sym.exact.forms.assembly import Assembler
from kangaroo_sym.exact.forms.fraction import REMEDY
from kangaroo_sym.exact.linear.scalars import entrywise, expression, is_rational, objects, scalar, scalar_ball
from kangaroo_sym.exact.numbers.balls import sp
from kangaroo_sym.exact.numbers.derived import as_one_number
from kangaroo_sym.exact.numbers.identity import Identity, fingerprint
from kangaroo_sym.numeric.junction import Factor
from kangaroo_sym.numeric.precision import precision, quietly
from kangaroo_sym.numeric.tilting import Partition
from kangaroo_sym.probability.evaluation import arrays_at, for_exp
from kangaroo_sym.probability.law import Law
from kangaroo_sym.probability.networks import Network, require_no_parameters
from kangaroo_sym.probability.splitting import Split


class _Member(Network):
    """It knows its multipliers."""

    def __init__(self, law: Network, family: Identity, multipliers: Coordinates) -> None:
        super().__init__(law.sizes, law.scopes, law.tables, law.name)
        self.family, self.multipliers, self.is_even = family, multipliers, law.is_even


class CliqueMembers(Members[Split]):
    """`block` has a tree that holds the features, and `weights` are the factors of the prior."""

    is_closed = False

    def __init__(
        self, domain: Tilting[Split], features: Sequence[Split], block: CliqueBlock, weights: Sequence[Factor]
    ) -> None:
        super().__init__(domain, features)
        self.tree, self.weights = block.tree, weights

    @cached
    def identity(self) -> Identity:
        return fingerprint(self.domain.identity, [feature.identity for feature in self.features])

    @cached
    @quietly
    def partition(self) -> sp.Expr:
        """A polynomial in one root of each `exp(λ)`, times a power of it."""
        tables = [table for feature in self.features for _, table in feature.tables]
        if not all(map(is_rational, [*tables, *(table for _, table in self.weights)])):
            raise UnsupportedError(
                "on a space that is too large to list, a formula for Z needs rational features and weights."
            )
        ring = fmpq_mpoly_ctx.get(("x", max(self.dimension, 1)), "lex")
        generators, one = (
            ([fmpq_poly([0, 1])], fmpq_poly([1])) if self.dimension == 1 else (ring.gens(), ring.constant(1))
        )
        factors, scales, terms = list(self.weights), [], 1
        for feature, x in zip(self.features, generators):
            steps = [(scope, table - table.min()) for scope, table in feature.tables]
            unit = reduce(
                fmpq.gcd, (fmpq(v) for _, table in steps for v in np.ravel(table)), fmpq(0)
            ) or fmpq(1)
            terms *= 1 + sum(int(np.max(table) / unit) for _, table in steps)
            limits.check(terms, limits.FORMULA_TERMS, "terms may be in the partition function", REMEDY)
            factors += [
                (scope, entrywise(partial(_power, x, unit), np.asarray(table, dtype=object)))
                for scope, table in steps
            ]
            scales.append((expression(sum(table.min() for _, table in feature.tables)), expression(unit)))
        z = self.tree.total(self.tree.gathered(factors, objects([one])))
        monomials = (((k,), c) for k, c in enumerate(z.coeffs()) if c) if self.dimension == 1 else z.terms()
        build = Assembler()

        def term(powers: Sequence[int], coefficient: fmpq) -> sp.Expr:
            exponent = [
                (least + unit * int(k)) * y
                for k, (least, unit), y in zip(powers, scales, self.parameters)
                if least + unit * int(k)
            ]
            return build.product(expression(coefficient), [build.exp(exponent)] if exponent else [])

        return build.sum(list(itertools.starmap(term, monomials)))

    def _factors(self, multipliers: Sequence[sp.Expr]) -> list[Factor]:
        require_no_parameters(*map(Split.constant, map(scalar, multipliers)))
        factors = list(self.weights)
        for y, feature in zip(map(for_exp, multipliers), self.features):
            power = cache(lambda value, y=y: scalar(sp.exp(y * expression(value))))
            factors += [(scope, entrywise(power, table)) for scope, table in feature.tables]
        return factors

    def law(self, multipliers: Sequence[sp.Expr]) -> Network:
        return _Member(
            Network.of(self.tree.sizes, self._factors(multipliers)), self.identity, tuple(multipliers)
        )

    def locate(self, law: Law, match: Callable[[], tuple[Law, Coordinates]]) -> Coordinates | None:
        if isinstance(law, _Member) and law.family == self.identity:
            return law.multipliers
        found, multipliers = match()
        if found.identity != law.identity and law.mean_log(law, found, None) != 0:
            raise UnsupportedError(
                "this distribution could not be shown to be in the family. Give its multipliers."
            )
        return multipliers

    def log_partition(self, multipliers: Coordinates, law: Law) -> sp.Expr:
        member = self.law(multipliers)
        return as_one_number(sp.log(member.numbers("Z", partial(_total_weight, member))[0]))

    def derivatives(self, multipliers: Coordinates, law: Callable[[], Law], order: int) -> Derivatives:
        if not order:
            return as_given, [self.law(multipliers).covariances(self.features)]
        values = dict(zip(self.parameters, multipliers))
        return as_given, [cast(np.ndarray, arrays_at(formulas, values)) for formulas in self.formulas]

    def chart(self, start: Coordinates, end: Coordinates) -> Chart | None:
        return None

    def partition_ball(self) -> Partition:
        return self._partition_ball

    @quietly
    def _partition_ball(self, multiplier: arb, bits: int) -> arb:
        with precision(bits + 48):
            factors = [(scope, entrywise(scalar_ball, table)) for scope, table in self.weights]
            factors += [
                (scope, entrywise(lambda v: (multiplier * scalar_ball(v)).exp(), table))
                for scope, table in self.features[0].tables
            ]
            return self.tree.total(self.tree.gathered(factors, objects([arb(1)])))


def _total_weight(law: Network, bits: int | None) -> np.ndarray:
    return objects([law.tree.total(law.tree.gathered(law.weights(bits), objects([fmpq(1)])))])


def _power(base: Any, unit: fmpq, value: fmpq) -> Any:
    return base ** int(value / unit)
