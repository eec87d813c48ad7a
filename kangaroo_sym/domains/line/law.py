"""The law of a density or a series."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any

import sympy as sp
from flint import arb, fmpq

from kangaroo_sym.display.style import Style
from kangaroo_sym.domains.line.factors import Factor
from kangaroo_sym.domains.line.integrals.integration import quotient
from kangaroo_sym.domains.line.integrals.table import substituted
from kangaroo_sym.domains.line.joined import by_cases
from kangaroo_sym.domains.line.normalised import Normalised
from kangaroo_sym.domains.line.overlaps import greatest, overlap_ball
from kangaroo_sym.domains.line.supports.cutting import smooth_pieces
from kangaroo_sym.domains.line.supports.pieces import Cell, Joint, Piece, Support, event_of
from kangaroo_sym.domains.line.supports.system import Equation, is_zero, rename, support_of
from kangaroo_sym.domains.line.supports.terms import ONE, formula_of, log_terms, logarithm
from kangaroo_sym.domains.line.writing import support_layout
from kangaroo_sym.domains.waiting.function import Waiting
from kangaroo_sym.domains.waiting.subjects import Objective
from kangaroo_sym.errors import InfeasibleError, InputError, UnsupportedError
from kangaroo_sym.exact.forms.logarithms import one_nat
from kangaroo_sym.exact.forms.primes import canonical_logs
from kangaroo_sym.exact.forms.shortening import as_cell, with_cases_outermost
from kangaroo_sym.exact.linear.scalars import objects
from kangaroo_sym.exact.numbers.balls import ball
from kangaroo_sym.exact.numbers.derived import as_one_number
from kangaroo_sym.exact.parameters.conditions import Conditions
from kangaroo_sym.exact.parameters.signs import NONNEGATIVE, Condition, ParameterValues
from kangaroo_sym.numeric.precision import precision
from kangaroo_sym.probability.codes import codes, with_labels
from kangaroo_sym.probability.features import Feature
from kangaroo_sym.probability.finite_laws import Table
from kangaroo_sym.probability.formulas import as_indicator
from kangaroo_sym.probability.law import Axes, Law
from kangaroo_sym.probability.operators import tree_of
from kangaroo_sym.probability.prior import as_prior
from kangaroo_sym.probability.space import Space


class Density(Normalised):
    """It is compared with other densities, changed and shown."""

    def entropy(self, base: Any) -> sp.Expr:
        if not self.waiting:
            return super().entropy(base)
        groups = [optimum.variables for optimum in self.waiting]
        rest = tuple(k for k, x in enumerate(self.variables) if not any(x in group for group in groups))
        nats = (one.number(Objective()) - self.expect(one.log_prior) for one in self.waiting)
        return sp.Add(*nats) * one_nat(base) + (self.marginal(rest).entropy(base) if rest else 0)

    def mean_log(self, top: Density | None, bottom: Density, base: Any) -> sp.Expr:
        unit = one_nat(base)
        bottom = bottom._on(self.space)
        known = self._with(bottom)
        covered = known if bottom is self else bottom._covering(self, known)
        if covered.is_impossible:
            return sp.oo * unit
        law = (
            Density(self.space, self.weight, self.facts, covered, self.waiting)
            if self.conditions.beyond(covered)
            else self
        )
        value = law._mean_log([(-ONE, bottom)] if top is None else [(ONE, top), (-ONE, bottom)], unit)
        needed = known.beyond(covered)
        return sp.Piecewise((value, needed.truth), (sp.oo * unit, True)) if needed else value

    def _mean_log(self, logs: Sequence[tuple[sp.Expr, Density]], unit: sp.Expr) -> sp.Expr:
        mean = self.expect(sp.Add(*(side * law.log_weight for side, law in logs)))
        if len(logs) > 1:  # the negative part of a divergence is always finite
            mean = mean.xreplace({sp.nan: sp.oo})
        totals = sp.Add(*(side * logarithm(law.total) for side, law in logs))
        if mean.has(sp.oo, -sp.oo, sp.Integral, sp.Sum, sp.Piecewise):
            return (mean if mean.is_infinite else mean - totals) * unit
        value = mean - totals
        value = self._confirmed(
            sp.expand_mul(canonical_logs(value)) if value.is_number else canonical_logs(value)
        )
        return sp.Add(*(term * unit for term in sp.Add.make_args(value)))

    def _beside(self, other: Density | None) -> tuple[sp.Expr, sp.Expr, sp.Expr]:
        """Where another density is positive, as 1 or 0, and the logarithms of its weight and its total."""
        if other is None:
            return ONE, sp.S.Zero, sp.S.Zero
        other = other._on(self.space)
        pieces = [[Piece.of(law.space, k) for k in range(len(self.variables))] for law in (self, other)]
        for own, theirs in zip(*pieces):
            _require_alike(own, theirs)
        inside = sp.And(*(theirs.event for own, theirs in zip(*pieces) if own.event != theirs.event))
        return sp.Piecewise((other.zeros, inside), (0, True)), other.log_weight, logarithm(other.total)

    def log_overlap(self, other: Density | None, order: sp.Expr, between: bool = False) -> sp.Expr:
        if other is not None and other.identity == self.identity:
            return sp.S.Zero
        known = self.conditions if other is None else self._with(other._on(self.space))
        known &= [order, 1 - order] if between else [Condition(order, NONNEGATIVE)]
        covered = known if other is None else other._on(self.space)._covering(self, known)
        may_be_high = 1 in known.signs(order - 1)
        if covered.is_impossible and known.sign(order - 1) == 1:
            return sp.oo
        inside, log_weight, log_total = self._beside(other)
        exponents = sp.Add.make_args(sp.expand_mul((1 - order) * (log_weight - self.log_weight)))
        ratio = sp.Mul(*map(sp.exp, exponents))
        ratio = ratio if inside == 1 else sp.Piecewise((ratio, with_cases_outermost(inside) > 0), (0, True))
        mean = with_cases_outermost(Density(self.space, self.weight, (), known).expect(ratio))

        def log_of(value: sp.Expr) -> sp.Expr:
            if value in (0, sp.oo, sp.nan):
                return -sp.oo if value == 0 else value
            return canonical_logs(logarithm(value) + (1 - order) * (logarithm(self.total) - log_total))

        log = sp.Piecewise(*((log_of(v), c) for v, c in mean.args)) if mean.is_Piecewise else log_of(mean)
        if not may_be_high or not (covered.is_impossible or known.beyond(covered)):
            return log
        return sp.Piecewise((log, (order < 1) | known.beyond(covered).truth), (sp.oo, True))

    def log_overlap_ball(self, other: Density, order: fmpq, bits: int) -> arb:
        if sum(trait.support is not None for trait in self.space.traits) > 1:
            raise UnsupportedError("Chernoff's information of several endless traits needs a closed form.")
        inside, log_weight, log_total = self._beside(other)
        total = overlap_ball(self._whole, inside, (self.log_weight, log_weight), order, bits)
        with precision(bits + 16):
            return total.log() - ball(logarithm(self.total)) * order - ball(log_total) * (1 - order)

    def log_greatest_ratio(self, other: Density | None) -> sp.Expr:
        if other is not None:
            known = self._with(other := other._on(self.space))
            if (covered := other._covering(self, known)).is_impossible:
                return sp.oo
            if known.beyond(covered):
                raise UnsupportedError(
                    "whether one density covers the other depends on parameters. Give them values."
                )
        _, log_weight, log_total = self._beside(other)
        terms = sp.Add.make_args(sp.expand_mul(self.log_weight - log_weight))
        blocks = [self._whole] if any(len(self._read(term)) > 1 for term in terms) else self.blocks
        shares = [greatest(b, sp.Add(*(term for term in terms if term.has(*b.variables)))) for b in blocks]
        constant = sp.Add(*(term for term in terms if not term.has(*self.variables)))
        return (
            sp.oo
            if sp.oo in shares
            else canonical_logs(sp.Add(*shares) + constant - logarithm(self.total) + log_total)
        )

    @property
    def _whole(self) -> Factor:
        """All the traits as one block."""
        return self.blocks[0] if len(self.blocks) == 1 else self._joined(self.blocks)

    def _with(self, other: Density) -> Conditions:
        """Where both are densities."""
        if (both := self.conditions & other.conditions).is_impossible:
            raise InputError("no values of the parameters make both of these densities.")
        return both

    def _on(self, space: Space) -> Density:
        """The same law in the symbols of another space."""
        for own_trait, trait in zip(self.space.traits, space.traits):
            if own_trait.values != trait.values:
                raise InputError(f"{trait.name} has other values in one distribution than in the other.")
        if self.variables == tuple(map(space.symbol, self.space.names)):
            return self
        own = self.space.knowing(map(space.symbol, self.space.names))
        facts = [Equation(rename(formula, own), mean) for formula, mean in self.facts]
        return Density(own, rename(self.weight, own), facts, self.known)

    def _covering(self, other: Density, known: Conditions) -> Conditions:
        """What is known, and that this density is positive wherever the other is."""
        if any(isinstance(block.support, Joint) for block in (*self.blocks, *other.blocks)):
            inside, _, _ = other._beside(self)
            outside = sp.S.Zero if inside == 1 else other.expect(1 - inside)
            if (side := known.sign(outside)) is None:
                raise UnsupportedError("whether one density covers the other depends on parameters.")
            return known & [sp.S(side == 0)]
        for block in self.blocks:
            if isinstance(own := block.support, Piece):
                theirs = other._marginal((other.variables.index(own.x),)).blocks[0]
                _require_alike(own, theirs.support)
                inside = sp.Piecewise((block.indicator, own.event), (0, True))
                support = replace(theirs.support, known=known)
                for piece, (mass, cover) in smooth_pieces(support, [theirs.indicator, inside]):
                    if isinstance(piece, Piece) and not is_zero(mass) and is_zero(cover):
                        has_room = piece.discrete or not piece.is_bounded
                        known &= [sp.false if has_room else piece.emptiness]
        return known

    def marginal(self, axes: Axes) -> Law:
        return self._table(axes) if self.space.subspace(axes).is_finite else self._marginal(axes)

    def _table(self, axes: Axes) -> Table:
        """The law of some finite traits."""
        space, kept = self.space.subspace(axes), [self.variables[axis] for axis in axes]
        blocks = [(block, own) for block in self.blocks if (own := [x for x in kept if x in block.variables])]
        chances = [self._chances(block, own) for block, own in blocks]
        cells = (dict(zip(kept, cell)) for cell in itertools.product(*map(codes, space.traits)))
        values = (as_one_number(sp.Mul(*(chance(cell) for chance in chances))) for cell in cells)
        return Table(objects(map(as_cell, values)).reshape(space.shape))

    def _chances(self, block: Factor, kept: Sequence[sp.Symbol]) -> Callable[[ParameterValues], sp.Expr]:
        """The probability of values of some of a block's traits. A long series has one formula for them all."""
        weight = sp.nan
        if not set(kept) <= dict(block.parts[0][0].cell).keys() and not self.waiting:
            with suppress(UnsupportedError):
                weight = block.marginal(kept)

        @cache
        def chance(cell: Cell) -> sp.Expr:
            if (own := weight.xreplace(dict(cell))).has(sp.nan, sp.zoo):
                return self.expect(as_indicator(event_of(cell)))
            return quotient(own, block.total)

        return lambda cell: chance(tuple((x, cell[x]) for x in kept))

    def _marginal(self, axes: Axes) -> Density:
        if axes == tuple(range(len(self.variables))):
            return self
        kept = [self.variables[axis] for axis in axes]
        weights = [b.marginal(own) for b in self.blocks if (own := [x for x in b.variables if x in kept])]
        facts = [fact for fact in self.facts if not fact[0].has(*(set(self.variables) - set(kept)))]
        waiting = [optimum for optimum in self.waiting if set(optimum.variables) <= set(kept)]
        return Density(self.space.subspace(axes), sp.Mul(*weights), facts, self.conditions, waiting)

    def given(self, event: Feature) -> Density:
        indicator = rename(event.expression, self.space)
        if self.expect(indicator) == 0:
            raise InputError(f"the condition {event} is impossible: its probability is 0.")
        if not isinstance(indicator, sp.Piecewise):
            return self
        parts = [sp.Piecewise((1, part), (0, True)) for part in sp.And.make_args(indicator.args[0].cond)]
        law = Density(self.space, sp.Mul(self.weight, *parts), (), self.conditions)
        return Density(self.space, law.weight, (), law.conditions)  # with parameters, the event needs room

    def separates(self, first: Axes, second: Axes) -> bool:
        a, b = ({self.variables[axis] for axis in axes} for axes in (first, second))
        return not any(a & set(block.variables) and b & set(block.variables) for block in self.blocks)

    def mixed(self, other: Density) -> Density:
        other = other._on(self.space)
        if self.density == other.density and self.space == other.space:
            return self
        if len(self.variables) > 1:
            return self._mixed_jointly(other)
        own, theirs = Piece.of(self.space, 0), Piece.of(other.space, 0)
        space, both = self.space, [self.weight * self.zeros, other.weight * other.zeros]
        known = self._with(other)
        if (own.low, own.high, own.discrete) != (theirs.low, theirs.high, theirs.discrete):
            _require_alike(own, theirs)
            space = Space({own.x.name: sp.S.Integers if own.discrete else sp.S.Reals}).knowing([own.x])
            both = [sp.Piecewise((w, piece.event), (0, True)) for w, piece in zip(both, (own, theirs))]
        return self._mixture(other, space, Piece.of(space, 0, known), both, known)

    def _mixture(
        self, other: Density, space: Space, support: Support, both: Sequence[sp.Expr], known: Conditions
    ) -> Density:
        """As p (1 + q / p), whose logarithm can be bounded however fast both fall."""
        pieces = []
        for region, (_, *weights) in smooth_pieces(support, [ONE, *both]):
            logs = [
                formula_of(log_terms(weight, region)) - logarithm(law.total)
                for weight, law in zip(weights, (self, other))
                if weight != 0
            ]
            total = (
                sp.exp(logs[0]) * (1 + sp.exp(logs[1] - logs[0]))
                if len(logs) > 1
                else sp.Add(*map(sp.exp, logs))
            )
            if isinstance(support, Piece) and isinstance(region, Piece):
                pieces.append((total, region.high.is_infinite or region.x <= region.high))
            else:
                pieces.append((total, region.event))
        weight = (
            sp.Piecewise(*pieces[:-1], (pieces[-1][0], True))
            if isinstance(support, Piece)
            else by_cases(pieces)
        )
        mixture = Density(space, weight, (), known)
        mixture.total = 2 * ONE
        return mixture

    def _mixed_jointly(self, other: Density) -> Density:
        if self.space != other.space or sum(trait.support is not None for trait in self.space.traits) > 1:
            raise UnsupportedError("a mixture of densities is supported only for one endless trait.")
        known, both = self._with(other), [self.weight * self.zeros, other.weight * other.zeros]
        support = support_of(self.space, range(len(self.variables)), known, ())
        return self._mixture(other, self.space, support, both, known)

    def subs(self, values: dict[sp.Symbol, sp.Expr]) -> Law:
        if (law := self.holding_at(values)) is None:
            raise InfeasibleError(f"at {values} this is no density: it needs {self.valid_where}.")
        return law

    def holding_at(self, values: dict[sp.Symbol, sp.Expr]) -> Law | None:
        put, space = partial(substituted, values), self.space.at(values)
        plain = tuple(other for other in self.known.others if not other.has(sp.Integral, sp.Sum))
        known = replace(self.known, others=plain).at(put)
        if known.is_impossible or (weight := put(self.weight)).has(sp.nan, sp.zoo):
            return None
        if space.is_finite:
            return as_prior(on_cells(weight, space).vector, space).law
        return Density(space, weight, [Equation(*map(put, fact)) for fact in self.facts], known).normalised()

    def specialised(self, values: dict[sp.Symbol, sp.Expr]) -> Law | None:
        return (
            None if self.weight.has(Waiting) or self.space.at(values).is_finite else self.holding_at(values)
        )

    def normalised(self) -> Density:
        """This law, once its weight is known to have a finite integral."""
        if not self.has_total:
            raise InputError(
                f"there is no density here: {self.weight} has no finite integral on the support."
            )
        return self

    def random_variable(self, space: Space, name: str) -> sp.Expr:
        from kangaroo_sym.domains.line.random_variables import variable

        if len(self.variables) > 1:
            raise InputError("a sympy.stats variable needs one numeric trait. Take a marginal first.")
        (x,), symbol = self.variables, sp.Symbol(name)
        return variable(symbol, self.density.xreplace({x: symbol}), space.traits[0].support, self.valid_where)

    def layout(self, space: Space, style: Style, finish: Callable[[sp.Expr], sp.Expr]) -> str:
        names = ", ".join(map(style, self.variables))
        lines = [f"p({names}){style.relation('=')}{style(finish(self.density))}"]
        within = style.pick(" in ", r" \in ")
        supports = [style(x) + within + support_layout(space, k, style) for k, x in enumerate(self.variables)]
        if (conditions := self.valid_where) is not sp.true:
            supports += (
                style(part.args[0]) + style.pick(" whole", r" \in \mathbb{Z}")
                if isinstance(part, sp.Contains)
                else style(part)
                for part in sp.ordered(sp.And.make_args(conditions))
            )
        gap = style.pick(" ", r"\ ")
        lines.append(style("for") + gap + ("," + gap).join(supports))
        return style.lines(lines)


def _require_alike(own: Piece, theirs: Support) -> None:
    if own.discrete != theirs.discrete:
        raise InputError(f"{own.x} takes whole numbers in one distribution and not in the other.")


def on_cells(formula: sp.Expr, space: Space) -> Feature:
    """A formula as a feature of cells, once the sizes are numbers."""
    return Feature(space.knowing(formula.free_symbols), tree_of(with_labels(formula, space)))
