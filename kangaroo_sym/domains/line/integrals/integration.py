"""Integrals against a weight: from the table where it has them, else as numbers with proved digits."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple, cast

import sympy as sp

from kangaroo_sym.domains.gaussian.quadratic import polynomial_mean
from kangaroo_sym.domains.line.growth.ends import divergence, domain
from kangaroo_sym.domains.line.integrals.checks import confirm_integral
from kangaroo_sym.domains.line.integrals.elimination import (
    Goal,
    Part,
    Reduced,
    closed_over,
    is_product,
    reduced,
)
from kangaroo_sym.domains.line.integrals.proved import ProvedIntegral
from kangaroo_sym.domains.line.integrals.substitutions import closed_integral
from kangaroo_sym.domains.line.integrals.table import Closed
from kangaroo_sym.domains.line.supports.cutting import alternating, by_parity
from kangaroo_sym.domains.line.supports.pieces import Piece, Plane, Polytope, Support
from kangaroo_sym.domains.line.supports.system import MomentSystem, TermVector, vector_of, weighted_pieces
from kangaroo_sym.domains.line.supports.terms import ONE, Terms, formula_of, power_form, terms_of
from kangaroo_sym.domains.line.supports.zeros import signs
from kangaroo_sym.errors import UnsupportedError
from kangaroo_sym.exact.forms.generators import real_derivative
from kangaroo_sym.exact.forms.shortening import factored, shortened
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber, trusted
from kangaroo_sym.exact.numbers.derived import as_one_number, derived
from kangaroo_sym.exact.numbers.identity import fingerprint
from kangaroo_sym.exact.numbers.reading import read_number
from kangaroo_sym.exact.parameters.conditions import NOTHING, Conditions
from kangaroo_sym.exact.parameters.signs import NULL, POSITIVE

_FIRST_BITS = 80
_WRITTEN_OUT = 2_000  # terms of a sum whose size is given a value


class Total(NamedTuple):
    """An integral, which may be oo, -oo or nan, and the conditions that it adds to those that were known.

    Where they fail it is `otherwise`.
    """

    value: sp.Expr
    conditions: Conditions = NOTHING
    otherwise: sp.Expr = sp.nan


def closed_total(parts: Sequence[Part]) -> Closed | None:
    """The sum of the parts' integrals, if the table has them all."""
    total = Closed.sum([(ONE, _closed(*part)) for part in parts])
    return total if total and not parts[0][0].known.beyond(total.provided) else None


def _closed(region: Support, exponent: Terms, factor: sp.Expr) -> Closed | None:
    """A piece that may be empty asks nothing where it is, like a term whose coefficient may be 0."""
    if isinstance(region, Polytope):
        return closed_over((region, exponent, factor), Goal(0))
    closed = closed_integral(region, exponent, factor)
    if closed and closed.positive and isinstance(region, Piece) and region.may_be_empty:
        weights = {
            c: tuple(region.length * w for w in closed.weights.get(c, (ONE,))) for c in closed.positive
        }
        return replace(closed, weights=weights)
    return closed


def integrate(parts: Sequence[Part], known: Conditions = NOTHING, assuming: bool = False) -> Total:
    """The sum of the parts' integrals. If `assuming`, a formula may ask more than that it converges."""
    known &= (condition for region, _, _ in parts for condition in region.known)
    values: list[sp.Expr] = []
    undecided: list[Callable[[], int | None]] = []  # the signs of the parts that are left standing
    conditions, limited = known, []
    numerical: dict[sp.Expr, list[tuple[Piece, sp.Expr, sp.Expr]]] = {}  # by the parameters in front
    for region, exponent, factor in (part for part in parts if part[2] != 0):
        if isinstance(region, Polytope):
            _require_absolute(region, exponent, factor, known)
        if closed := _from_the_table(region, exponent, factor, known, assuming):
            values.append(closed.value)
            conditions &= closed.conditions
            limited += [closed.otherwise] if known.beyond(closed.conditions) else []
        elif isinstance(region, Plane):
            mass = integrate([(region, exponent, ONE)], known, assuming) if factor != 1 else None
            if mass is None or not factor.is_polynomial(*region.variables):
                raise UnsupportedError(f"the mean of {factor} over several joined traits is not supported.")
            values.append(mass.value * polynomial_mean(region, exponent, factor))
            conditions &= mass.conditions
        elif not isinstance(region, Piece):
            inner = _but_one((region, exponent, factor), known, assuming)
            if (known & inner.positive).is_impossible and not known.beyond(inner.assumed):
                if not (side := _one_sign(factor, region)):
                    raise UnsupportedError(
                        "this mean is not finite, but whether it is oo, -oo or neither is not known."
                    )
                values.append(side * sp.oo)
                continue
            conditions &= inner.positive + inner.assumed
            for piece, log, rest in cast(list[tuple[Piece, Terms, sp.Expr]], inner.parts):
                if _parameters(region, formula_of(exponent), factor):
                    values.append(unevaluated(piece, log, rest))
                    undecided.append(partial(_one_sign, factor, region))
                else:
                    numerical.setdefault(ONE, []).append((piece, formula_of(log), rest))
        elif _parameters(region, formula_of(exponent), *terms_of(factor, region)):
            values.append(unevaluated(region, exponent, factor))
            undecided.append(partial(_one_sign, factor, region))
        else:
            terms = terms_of(factor, region)
            fronts = {term: ONE if c.is_number else c for term, c in terms.items()}
            for front in dict.fromkeys(fronts.values()):
                own = formula_of({term: c / front for term, c in terms.items() if fronts[term] == front})
                numerical.setdefault(front, []).append((region, formula_of(exponent), own))
    ends = [front * end for front, own in numerical.items() for part in own for end in divergence(*part)]
    if infinite := [
        value for value in values + ends if value.has(sp.oo, -sp.oo) and not value.has(sp.Integral, sp.Sum)
    ]:
        ends += [sp.S(side() or sp.nan) for side in undecided]
        return Total(_infinity(infinite, ends, known), known.beyond(conditions))
    for front, own in numerical.items():
        integral = ProvedIntegral(own)
        integral(_FIRST_BITS)  # so that a failure is raised here, and not when the number is printed
        source = sp.Tuple(*(formula for part in own for formula in part[1:]))
        values.append(front * derived(fingerprint("integral", own), integral, source))
    if conditions.is_impossible:  # at any values, one part or another diverges
        sides = {_one_sign(factor, region) for region, _, factor in parts if factor != 0}
        if sides not in ({1}, {-1}):
            raise UnsupportedError("this mean is finite for no values of the parameters. Give them values.")
        return Total(sides.pop() * sp.oo)
    return Total(sp.Add(*values), known.beyond(conditions), limited[0] if len(limited) == 1 else sp.nan)


def _require_absolute(region: Polytope, exponent: Terms, factor: sp.Expr, known: Conditions) -> None:
    """Fubini's theorem needs each term of a factor to keep its sign, be bounded, or have a square with an integral."""
    for term in terms_of(factor, region):
        size = sp.Mul(*(f for f in sp.Mul.make_args(term) if not _is_bounded(f, region)))
        if size != 1 and not _one_sign(term, region) and not _converges((region, exponent, size**2), known):
            raise UnsupportedError(
                f"whether the mean of {factor} exists is not known: its square has no finite mean that was found."
            )


def _is_bounded(factor: sp.Expr, region: Polytope) -> bool:
    base, power = factor.as_base_exp()
    is_plain = base in region.variables and region.side(base).is_bounded
    return bool(power.is_positive) and (is_plain or isinstance(base, sp.sin | sp.cos))


def _converges(part: Part, known: Conditions) -> bool:
    """Whether an integral over a polytope is proved to be finite."""
    region, exponent, factor = part
    if _parameters(region, formula_of(exponent), factor):
        closed = closed_over(part, Goal(0))
        return closed is not None and not known.beyond(closed.positive + closed.assumed)
    inner = reduced(part, Goal(1, for_quadrature=True))
    ends = (divergence(cast(Piece, piece), formula_of(log), rest) for piece, log, rest in inner.parts)
    return not known.beyond(inner.positive + inner.assumed) and all(end == 0 for own in ends for end in own)


def _but_one(part: Part, known: Conditions, assuming: bool) -> Reduced:
    """An integral over a polytope, as integrals over its last trait."""
    region, exponent, factor = part
    is_numeric = not _parameters(region, formula_of(exponent), factor)
    inner = reduced(part, Goal(1, for_quadrature=is_numeric, is_confirmed=True))
    if (known & inner.assumed).is_impossible or (known.beyond(inner.assumed) and not assuming):
        raise UnsupportedError(
            f"whether the mean of {factor} exists is not known. Give any parameters values."
        )
    return inner


def _from_the_table(
    region: Support, exponent: Terms, factor: sp.Expr, known: Conditions, assuming: bool
) -> Total | None:
    # SymPy asks for the signs of a function's arguments, and an implicit number may be 0 unprovably.
    is_implicit = isinstance(region, Piece) and formula_of(exponent).has(ImplicitNumber)
    if is_implicit and not _parameters(region, formula_of(exponent), factor):
        return None
    if isinstance(region, Polytope):
        goal = Goal(0, is_confirmed=True)
        is_implicit = formula_of(exponent).has(ImplicitNumber)
        closed = closed_over(
            (region, exponent, factor), replace(goal, accepts=is_product) if is_implicit else goal
        )
    else:
        closed = closed_integral(region, exponent, factor)
    if not closed or known.beyond(closed.provided + (() if assuming else closed.assumed)):
        return None
    if (assumed := known & closed.assumed).is_impossible:
        return None
    otherwise = sp.nan
    if (conditions := assumed & closed.positive).is_impossible:
        side = None if known.beyond(assumed) else _one_sign(factor, region)
        if isinstance(region, Piece) and replace(region, known=known).may_be_empty:
            return Total(sp.S.Zero, known & [region.emptiness], (side or sp.nan) * sp.oo)
        if (conditions := closed.converging(assumed)).is_impossible:
            return Total(side * sp.oo) if side else None
        if side and all(part.signs == NULL for part in known.beyond(conditions).parts):
            otherwise = side * sp.oo
    if not isinstance(region, Polytope):  # that was confirmed trait by trait
        confirm_integral(region, exponent, factor, closed.value, conditions)
    return Total(closed.value, conditions, otherwise)


def _infinity(infinite: Sequence[sp.Expr], ends: Sequence[sp.Expr], known: Conditions) -> sp.Expr:
    """The value of an integral with infinite parts. No end that is undecided may be able to cancel them."""
    sides = {known.sign(value) for value in infinite}
    if {1, -1} <= sides:
        return sp.nan
    others = {None if end is sp.nan else known.sign(end) for end in ends} - {0}
    if None in sides or not others <= sides:
        raise UnsupportedError("this mean is not finite, but whether it is oo, -oo or neither is not known.")
    return sides.pop() * sp.oo


def finite_where(parts: Sequence[Part], total: sp.Expr) -> sp.Basic:
    """The condition under which the integral of a weight is finite, where it has no closed form."""
    exponent = vector_of(terms for _, terms, _ in parts)
    moving = {key: c for key, c in exponent.items() if c.free_symbols and key[1] != 1}
    base = {key: c for key, c in exponent.items() if not c.free_symbols}
    system = MomentSystem(tuple(region for region, _, _ in parts), base, tuple({key: ONE} for key in moving))
    found = domain(system, list(moving.values()))
    return sp.Lt(total, sp.oo, evaluate=False) if found is None else found


class _Standing(sp.Expr):
    """It is computed here once its parameters have values. SymPy's own digits are not always right."""

    def __new__(cls, function: sp.Expr, *limits: Sequence[sp.Expr], **options: bool) -> sp.Expr:
        standing = super().__new__(cls, function, *limits, **options)
        if not isinstance(standing, cls) or standing.free_symbols or list(map(len, standing.limits)) != [3]:
            return standing
        exact = {number: read_number(number) for number in standing.atoms(sp.Float)}
        ((x, low, high),) = standing.limits
        piece = Piece(x, low.xreplace(exact), high.xreplace(exact), isinstance(standing, sp.Sum))
        if piece.discrete and piece.is_bounded and not piece.low.is_Integer:
            return cls(function.xreplace({x: x + piece.low}), (x, 0, piece.high - piece.low))
        if piece.low == piece.high and not piece.discrete:
            return sp.S.Zero
        function = function.xreplace(exact).replace(
            lambda part: part.is_Pow and part.base == 0,
            lambda power: sp.Piecewise((0, power.exp > 0), (1, sp.Eq(power.exp, 0))),
        )
        is_alternating = piece.discrete and alternating(function, piece)
        halves = by_parity(piece, function) if is_alternating else [(piece, [function])]
        return trusted(integrate([part for half, (own,) in halves for part in _parts(half, own)]).value)

    def _eval_subs(self, old: sp.Expr, new: sp.Expr) -> sp.Expr:
        """A parameter may be given the name of the variable, which then needs another."""
        if old in self.free_symbols and (taken := new.free_symbols & set(self.variables)):
            return self.xreplace({x: sp.Dummy(x.name) for x in taken}).subs(old, new)
        if (
            isinstance(self, sp.Sum)
            and old in self.free_symbols
            and (ends := sp.Tuple(*self.limits[0][1:])).has(old)
        ):
            (x,), (low, high) = self.variables, ends.subs(old, new)
            if (high - low).is_number and not (high - low).is_integer and not (high - low).is_infinite:
                return sp.nan
            if (high - low).is_Integer and -1 <= high - low < _WRITTEN_OUT:
                term = self.function.subs(old, new)
                return sp.Add(*(term.xreplace({x: low + k}) for k in range(high - low + 1)))
        return super()._eval_subs(old, new)

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        """Exponentials stay a factor, and so the weight that the rest is integrated against."""
        if sp.Tuple(*self.limits).has(symbol):
            return super()._eval_derivative(symbol)
        weight = sp.Mul(
            *(
                f
                for f in sp.Mul.make_args(self.function)
                if isinstance(f, sp.exp | sp.factorial) or (f.has(sp.factorial) and not f.has(sp.Add))
            )
        )
        rest = self.function / weight
        slope = rest * real_derivative(weight, symbol) / weight + real_derivative(rest, symbol)
        if slope.has(sp.DiracDelta):
            raise UnsupportedError("an integral is not differentiated in a parameter that moves a kink.")
        return self.func(weight * slope, *self.limits)


def _parts(piece: Piece, integrand: sp.Expr) -> list[Part]:
    """Rising powers stay out of the weight, whose own integral must converge."""
    factors = (
        f
        for f in sp.Mul.make_args(integrand)
        if f.as_base_exp()[1].has(piece.x) or f.has(sp.factorial, sp.gamma)
    )
    weight = sp.Mul(*(f for f in factors if f.has(piece.x) and piece.signs_of(f) == POSITIVE))
    if weight == 1 and not piece.is_bounded:
        falling = (f for f in sp.Mul.make_args(sp.together(integrand)) if f.is_Pow and f.exp.is_negative)
        weight = sp.Mul(*(f for f in falling if f.has(piece.x) and piece.signs_of(f) == POSITIVE))
        integrand = integrand if weight == 1 else sp.together(integrand)
    rest = integrand / weight
    if any(
        power.exp.is_negative and power.base.is_Add and power.base.has(sp.exp) for power in rest.atoms(sp.Pow)
    ):
        top, bottom = sp.fraction(
            factored(rest)
        )  # of a mixture, whose powers would be bounded once for each term
        if piece.signs_of(bottom) == POSITIVE:
            weight, rest = weight / bottom, top
    return [(part, log, formula_of(terms)) for part, log, (terms,) in weighted_pieces(piece, weight, [rest])]


class Integral(_Standing, sp.Integral):
    pass


class Sum(_Standing, sp.Sum):
    pass


def unevaluated(region: Support, exponent: Terms, factor: sp.Expr) -> sp.Expr:
    if isinstance(region, Polytope):
        return sp.Add(*(unevaluated(*part) for part in reduced((region, exponent, factor), Goal(1)).parts))
    if region.is_point and region.cell:
        return factor * power_form(exponent, region)
    ends = (region.low, region.high) if isinstance(region, Piece) else (-sp.oo, sp.oo)
    kind = sp.Integral if isinstance(region, Plane) else Sum if region.discrete else Integral
    return kind(factor * power_form(exponent, region), *((x, *ends) for x in region.variables))


def mean_equations(system: MomentSystem, thetas: Sequence[sp.Expr]) -> tuple[sp.Basic, ...]:
    """That the features have their targets at these multipliers, with the integrals left standing."""

    def totals(factor: TermVector | None) -> list[sp.Expr]:
        blocks = system.parts(system.tilt(thetas), factor)
        return [sp.Add(*(unevaluated(*part) for part in parts if part[2] != 0)) for parts in blocks]

    means = [sp.Add(*(a / b for a, b in zip(totals(f), totals(None)))) for f in system.features]
    return tuple(sp.Eq(mean, target, evaluate=False) for mean, target in zip(means, system.targets))


def _parameters(piece: Support, *formulas: sp.Expr) -> set[sp.Symbol]:
    return piece.parameters | sp.Tuple(*formulas).free_symbols - set(piece.variables)


def _one_sign(factor: sp.Expr, region: Support) -> int | None:
    """The sign of a single term that keeps one, and whose divergence so cannot cancel."""
    if not factor.has(*region.variables):
        return region.known.sign(factor)
    if isinstance(region, Polytope) and len(found := region.interior.signs(factor) - NULL) == 1:
        return min(found)
    if isinstance(region, Piece) and len(terms_of(factor, region)) == 1:
        with suppress(UnsupportedError):
            sides = {side for _, side in signs(factor, region)} - {0}
            return sides.pop() if len(sides) == 1 else None
    return None


def quotient(top: sp.Expr, bottom: sp.Expr) -> sp.Expr:
    """`top / bottom` in a short form, or as one implicit number if it holds any."""
    if top.has(ImplicitNumber) or bottom.has(ImplicitNumber):
        terms = (term.as_independent(*term.free_symbols, as_Add=False) for term in sp.Add.make_args(top))
        if top.is_number or not bottom.is_number:
            return as_one_number(top / bottom)
        return sp.Add(*(as_one_number(number / bottom) * rest for number, rest in terms))
    return shortened(sp.Add(*(term / bottom for term in sp.Add.make_args(top))))
