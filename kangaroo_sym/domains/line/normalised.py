"""The law that is proportional to a weight: its total, its conditions and its means."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Protocol

import sympy as sp

from kangaroo_sym.caching import cached
from kangaroo_sym.domains.line.factors import Factor, existing
from kangaroo_sym.domains.line.joined import factor_of
from kangaroo_sym.domains.line.supports.checks import confirm_equal
from kangaroo_sym.domains.line.supports.pieces import Piece
from kangaroo_sym.domains.line.supports.system import (
    Decomposition,
    Equation,
    implied_mean,
    rename,
    support_of,
)
from kangaroo_sym.domains.line.supports.terms import ONE, logarithm
from kangaroo_sym.domains.line.writing import density_formula, rounded_off
from kangaroo_sym.domains.waiting.function import Waiting
from kangaroo_sym.domains.waiting.subjects import MeanOf, Partition, Subject
from kangaroo_sym.errors import InputError, KangarooError, UnsupportedError
from kangaroo_sym.exact.forms.presentation import presented
from kangaroo_sym.exact.forms.shortening import shortened, with_powers_joined
from kangaroo_sym.exact.numbers.derived import as_one_number
from kangaroo_sym.exact.numbers.identity import Identity, fingerprint
from kangaroo_sym.exact.parameters.conditions import NOTHING, Conditions
from kangaroo_sym.probability.codes import with_labels
from kangaroo_sym.probability.features import Feature
from kangaroo_sym.probability.law import Law
from kangaroo_sym.probability.space import Space


class Optimum(Protocol):
    """A density with no formula in its parameters."""

    variables: tuple[sp.Symbol, ...]
    symbols: list[sp.Symbol]

    @property
    def law(self) -> Normalised: ...

    @property
    def log_prior(self) -> sp.Expr: ...

    def number(self, subject: Subject) -> sp.Expr: ...

    def covariance(self, f: sp.Expr, g: sp.Expr) -> sp.Expr: ...


class Normalised(Law):
    """The density that is proportional to `weight`.

    It has the means in `facts`. `known` is what holds of its parameters before the weight is integrated. On the
    traits of each of `waiting` it is that optimum.
    """

    def __init__(
        self,
        space: Space,
        weight: sp.Expr,
        facts: Sequence[Equation] = (),
        known: Conditions = NOTHING,
        waiting: Sequence[Optimum] = (),
    ) -> None:
        self.waiting = waiting
        self.space, self.weight, self.facts, self.known = space, weight, tuple(facts), known
        self.variables = tuple(map(space.symbol, space.names))

    @cached
    def blocks(self) -> list[Factor]:
        layout = Decomposition(self.space, [], self.weight, self.known)
        supports = (replace(support, known=layout.conditions) for support in layout.supports)
        blocks = list(map(factor_of, supports, layout.priors))
        for block, optimum in itertools.product(blocks, self.waiting):
            if set(block.variables) == set(optimum.variables):
                steps = {step: sp.Dummy() for step in block.weight.atoms(sp.Piecewise)}
                scale = sp.powsimp(block.weight.xreplace(steps) / optimum.law.weight.xreplace(steps))
                if not scale.has(*block.variables, *steps.values()):
                    block.total = scale * optimum.number(Partition())
        return blocks

    @cached
    def conditions(self) -> Conditions:
        """Where this is a density."""
        found = self.known & (condition for block in self.blocks for condition in block.conditions)
        if self.waiting or not any(other.has(sp.Integral) for other in found.others):
            return found
        # The conditions for convergence may settle a sign of the weight that was in doubt without them.
        parts = tuple(part for part in found.parts if part.formula.is_rational_function())
        with suppress(KangarooError):
            blocks = Normalised(self.space, self.weight, (), Conditions(parts)).blocks
            plain = Conditions(parts) & (condition for block in blocks for condition in block.conditions)
            if not plain.others and all(_is_about_a_sign(other) for other in self.known.others):
                return plain & self.known.parts
        return found

    @property
    def proved(self) -> bool:
        return self.identity.proved

    @property
    def valid_where(self) -> sp.Basic:
        """The conditions, without those that a multiplier meets by existing."""
        parts = tuple(part for part in self.conditions.parts if not part.formula.has(Waiting))
        return replace(self.conditions, parts=parts).truth

    @cached
    def total(self) -> sp.Expr:
        """The integral of the weight."""
        return self._confirmed(sp.Mul(*(block.total for block in self.blocks)))

    @cached
    def density(self) -> sp.Expr:
        density = with_powers_joined(
            self.conditions.resolved(rounded_off(sp.Mul(*map(density_formula, self.blocks))))
        )
        density = presented(density, self.conditions)
        sides = (getattr(block.support, "pieces", [block.support]) for block in self.blocks)
        whole = {piece.x: sp.floor(piece.x) for own in sides for piece in own if piece.discrete}
        plain = self.weight / sp.Mul(*(block.total for block in self.blocks))
        for cell in self._some_cells() if not sp.Tuple(plain, density).has(sp.Sum) else ():
            confirm_equal(plain.xreplace(whole | cell), density.xreplace(whole | cell), self._inside)
        return with_labels(density, self.space)

    def _some_cells(self) -> list[dict[sp.Symbol, sp.Expr]]:
        """Values of the finite traits, among which are all the cells of each block."""
        cells = [list(dict.fromkeys(part[0].cell for part in block.parts)) for block in self.blocks]
        return [{x: v for own in cells for x, v in own[k % len(own)]} for k in range(max(map(len, cells)))]

    @property
    def _inside(self) -> Conditions:
        """The conditions, and that the traits lie in their supports."""
        pieces = (Piece.of(self.space, axis) for axis in range(len(self.variables)))
        ends = ((p.x, end, side) for p in pieces for end, side in ((p.low, 1), (p.high, -1)))
        return self.conditions & (side * (x - end) for x, end, side in ends if not end.is_infinite)

    @property
    def parameters(self) -> set[sp.Symbol]:
        ends = [trait.support.free_symbols for trait in self.space.traits if trait.support is not None]
        means = [mean.free_symbols for _, mean in self.facts]
        return set(self.weight.free_symbols).union(*ends, *means, self.known.truth.free_symbols) - set(
            self.variables
        )

    def _confirmed(self, value: sp.Expr) -> sp.Expr:
        short = value
        if not value.has(sp.Integral, sp.Sum, sp.Piecewise):
            short = value.replace(
                sp.log, lambda inner: sp.log(inner) if inner.is_number else logarithm(inner)
            )
        short = shortened(self.conditions.resolved(short))
        confirm_equal(value, short, self.conditions)
        return as_one_number(short)

    def finish(self, value: sp.Expr) -> sp.Expr:
        if value is sp.nan:
            raise InputError("this value does not exist: the means that it is made of are infinite.")
        return as_one_number(value) if value.is_number else rounded_off(value)

    def mean(self, feature: Feature) -> sp.Expr:
        return self.expect(feature.expression)

    def covariance(self, f: Feature, g: Feature) -> sp.Expr:
        pair = sp.Tuple(*(rename(one.expression, self.space) for one in (f, g)))
        for optimum in self.waiting:
            if pair.free_symbols <= {*optimum.symbols, *optimum.variables}:
                return optimum.covariance(*pair)
        return super().covariance(f, g)

    def expect(self, formula: sp.Expr) -> sp.Expr:
        """The mean of a formula in the traits."""
        formula = formula.xreplace(
            {s: x for s in formula.free_symbols for x in self.variables if s.name == x.name}
        )
        if (fixed := self._fixed(formula)) is not None:
            return self._confirmed(fixed)
        return self._confirmed(self.integral(formula))

    def integral(self, formula: sp.Expr) -> sp.Expr:
        """The mean as the integrals give it."""
        if len(self._read(formula)) <= 1:
            return existing(self._term(formula))
        opened = formula.replace(
            lambda part: isinstance(part, sp.Piecewise) and len(self._read(part)) > 1, _as_sum
        )
        terms = sp.Add.make_args(sp.expand(opened, log=False))
        mean = sp.Add(*(self._term(t) if (m := self._fixed(t)) is None else m for t in terms))
        if mean is sp.nan and any(
            len(self._read(term)) > 1 for term in terms
        ):  # their sum may still have one
            if any(len(self._read(factor)) > 1 for factor in sp.Mul.make_args(formula)):
                raise UnsupportedError(
                    f"the mean of {formula} is not supported: its terms have no finite means."
                )
            mean = self._term(formula)
        return existing(mean)

    def _fixed(self, formula: sp.Expr) -> sp.Expr | None:
        """The mean, if it follows from the facts."""
        if self.facts:
            with suppress(UnsupportedError):
                mean, needed = implied_mean(self.space, self.zeros, self.facts, formula, self.conditions)
                return None if self.conditions.beyond(needed) else mean
        return None

    @cached
    def zeros(self) -> sp.Expr:
        """A weight that is 0 where this one is, and 1 elsewhere."""
        return sp.Mul(*(block.indicator for block in self.blocks))

    def _read(self, formula: sp.Basic) -> list[Factor]:
        return [block for block in self.blocks if formula.has(*block.variables)]

    def _expect_on(self, block: Factor, formula: sp.Expr) -> sp.Expr:
        """Under an optimum that waits, a mean is a function of the same parameters."""
        optimum = next((one for one in self.waiting if set(one.variables) == set(block.variables)), None)
        if optimum is None:
            return block.expect(formula)
        terms = []
        for term in sp.Add.make_args(sp.expand_mul(formula) if formula.has(Waiting) else formula):
            front, rest = term.as_independent(*block.variables, as_Add=False)
            if (mean := rest if rest == 1 else self._fixed(rest)) is None:
                is_own = rest.free_symbols <= {*optimum.symbols, *block.variables} and not rest.has(Waiting)
                mean = optimum.number(MeanOf(rest)) if is_own else block.expect(rest)
            terms.append(front * mean)
        return sp.Add(*terms)

    def _term(self, term: sp.Expr) -> sp.Expr:
        read = self._read(term)
        if len(read) <= 1:
            return self._expect_on(read[0], term) if read else term
        if all(len(self._read(factor)) <= 1 for factor in sp.Mul.make_args(term)):
            factors = {block: term.as_independent(*block.variables, as_Add=False)[1] for block in read}
            shares = [self._expect_on(block, factor) for block, factor in factors.items()]
            if any(share in (sp.oo, -sp.oo, sp.nan) for share in shares):
                sides = [_sides(block, factor) for block, factor in factors.items()]
                if not all(sides):
                    return sp.S.Zero
                if any(len(own) > 1 for own in sides):
                    return sp.nan
            return sp.Mul(term.as_independent(*self.variables, as_Add=False)[0], *shares)
        return self._joined(read).expect(term)

    def _joined(self, blocks: Sequence[Factor]) -> Factor:
        """Independent blocks as one."""
        axes = sorted(self.variables.index(x) for block in blocks for x in block.variables)
        weight = sp.Mul(*(block.weight for block in blocks))
        return factor_of(support_of(self.space, axes, self.conditions, (weight,)), weight)

    @cached
    def log_weight(self) -> sp.Expr:
        """The logarithm of the weight, where that is not 0."""
        return sp.Add(*(block.log_weight for block in self.blocks))

    @cached
    def identity(self) -> Identity:
        return fingerprint(self.weight, self.space.traits)

    @property
    def has_total(self) -> bool:
        return not any(block.total in (sp.oo, sp.nan) for block in self.blocks)


def _is_about_a_sign(condition: sp.Basic) -> bool:
    """Whether it says that the negative part of a weight has no mass."""
    return isinstance(condition, sp.Eq) and isinstance(condition.lhs, sp.Integral) and condition.rhs == 0


def _sides(block: Factor, formula: sp.Expr) -> list[int]:
    """The signs that a formula takes with a positive probability."""
    chances = {side: block.expect(sp.Piecewise((1, side * formula > 0), (0, True))) for side in (-1, 1)}
    if any(block.conditions.sign(chance) is None for chance in chances.values()):
        raise UnsupportedError(f"the sign of {formula} depends on parameters. Give them values.")
    return [side for side, chance in chances.items() if chance != 0]


def _as_sum(piecewise: sp.Piecewise) -> sp.Expr:
    """A piecewise formula as a polynomial in the indicators of single comparisons."""

    def indicator(event: sp.Basic) -> sp.Expr:
        if isinstance(event, sp.And):
            return sp.Mul(*map(indicator, event.args))
        if isinstance(event, sp.Or):
            return 1 - sp.Mul(*(1 - indicator(part) for part in event.args))
        if event.is_Relational or not event.args:
            return sp.Piecewise((1, event), (0, True))
        return indicator(event.to_nnf(simplify=False))

    total, rest = sp.S.Zero, ONE
    for value, event in piecewise.args:
        total, rest = total + rest * indicator(event) * value, rest * (1 - indicator(event))
    return total
