"""The signs that formulas in parameters can have, given what is known of those.

A formula's sign is a set: those of -1, 0 and 1 that have not been ruled out. So a test that cannot decide says
nothing, and only a set of one sign is a proof.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import NamedTuple

import sympy as sp
from sympy.core.relational import Relational

from kangaroo_sym import limits
from kangaroo_sym.exact.forms.normal_form import normal
from kangaroo_sym.exact.forms.shortening import factored
from kangaroo_sym.exact.linear.polyhedra import CONSTANT, Inequality, Polyhedron
from kangaroo_sym.exact.linear.scalars import Scalar, expression, scalar
from kangaroo_sym.exact.numbers.digits import sign

ParameterValues = dict[sp.Symbol, sp.Expr]
Signs = frozenset[int]
POSITIVE, NEGATIVE, NULL = Signs({1}), Signs({-1}), Signs({0})
NONNEGATIVE, NONZERO, ANY = Signs({0, 1}), Signs({-1, 1}), Signs({-1, 0, 1})
RELATIONS = {sp.Gt: POSITIVE, sp.Ge: NONNEGATIVE, sp.Ne: NONZERO, sp.Eq: NULL}
RELATIONS |= {sp.Lt: NEGATIVE, sp.Le: Signs({-1, 0})}
_ODD = (sp.sinh, sp.tanh, sp.asinh, sp.atanh, sp.atan, sp.asin, sp.erf, sp.erfi, sp.sign)
_OPERATIONS = 300  # in a formula that is multiplied out or factored for its sign


_BOUNDED = {sp.sin: NONNEGATIVE, sp.cos: NONNEGATIVE, sp.tanh: POSITIVE, sp.erf: POSITIVE}  # 1 - |f| is so


class Condition(NamedTuple):
    """That a formula has one of some signs."""

    formula: sp.Expr
    signs: Signs = POSITIVE

    @classmethod
    def of(cls, relation: Relational) -> Condition:
        return cls(relation.lhs - relation.rhs, RELATIONS[type(relation)])

    @property
    def relation(self) -> sp.Basic:
        """As a SymPy relation that takes any real values: other conditions keep its roots and logarithms real."""
        formula = self.formula.replace(
            lambda part: _needs_a_sign(part) and not Facts().signs(part.args[0]) <= NONNEGATIVE,
            lambda part: part.func(sp.Abs(part.args[0]), *part.args[1:]),
        )
        constant, rest = formula.as_independent(*formula.free_symbols, as_Add=True)
        side = -1 if rest.could_extract_minus_sign() else 1
        kind = next(kind for kind, signs in RELATIONS.items() if signs == times(self.signs, Signs({side})))
        return kind(side * rest, -side * constant, evaluate=False)


@dataclass(frozen=True)
class Facts:
    """Conditions that hold together."""

    parts: tuple[Condition, ...] = ()

    @property
    def is_empty(self) -> bool:
        """Whether it is proved that no values meet them all."""
        for part in self.parts:
            if not is_linear(part.formula) and not _by_form(_linear(self), part.formula) & part.signs:
                return True
        return bool(self.parts) and not _Relaxation(self, sp.S.One).allows(POSITIVE)

    def signs(self, formula: sp.Expr) -> Signs:
        """The signs that a formula may have where it is real and these conditions hold."""
        return Signs({sign(formula)}) if formula.is_number else _signs(self._about(formula), formula)

    def sign(self, formula: sp.Expr) -> int | None:
        """The one sign of a formula, if that is proved."""
        signs = self.signs(formula)
        return min(signs) if len(signs) == 1 else None

    def chosen(self, formula: sp.Expr) -> sp.Expr:
        def branch(switch: sp.Expr) -> sp.Expr:
            options = _options(switch)
            for option in options:
                direction = -1 if isinstance(switch, sp.Min) else 1
                if all(self.signs(direction * (option - other)) <= NONNEGATIVE for other in options):
                    return option
            return switch

        return (
            formula.replace(_options, branch) if formula.has(sp.Max, sp.Min, sp.Abs, sp.S.Half) else formula
        )

    def _about(self, formula: sp.Expr) -> Facts:
        """The conditions that are linked to a formula's symbols."""
        symbols, linked = formula.free_symbols, list[Condition]()
        while new := [p for p in self.parts if p not in linked and p.formula.free_symbols & symbols]:
            linked += new
            symbols = symbols.union(*(part.formula.free_symbols for part in new))
        return Facts(tuple(part for part in self.parts if part in linked))


def monomials(value: Scalar) -> dict[sp.Expr, Scalar]:
    """A scalar as a sum of constants times products of parameters. The constant term has the key 1."""
    value, found = expression(value), dict[sp.Expr, Scalar]()
    for term in sp.Add.make_args(value if value.is_number else sp.expand_mul(value)):
        coefficient, product = (
            term.as_independent(*value.free_symbols, as_Add=False) if term.free_symbols else (term, sp.S.One)
        )
        found[product] = found.get(product, 0) + scalar(coefficient)
    return found


def decided(value: sp.Expr) -> int | None:
    """The sign of a number, or of a formula that has one sign for all real values of its parameters."""
    return Facts().sign(value)


def real_where(formula: sp.Basic, variables: Iterable[sp.Symbol] = ()) -> Iterator[Condition]:
    """What the parts of a formula that do not read `variables` need in order to be real and finite."""
    if isinstance(formula, sp.Piecewise | sp.Integral | sp.Sum) or not formula.free_symbols - set(variables):
        return
    for argument in formula.args:
        yield from real_where(argument, variables)
    for need in needs_of(formula):
        if need.formula.free_symbols and not need.formula.has(*variables):
            yield need


def needs_of(part: sp.Basic) -> list[Condition]:
    """What a power or a function needs of its arguments in order to be real and finite."""
    if part.is_Pow and part.exp.is_Integer:
        return [Condition(part.base, NONZERO)] if part.exp < 0 else []
    if part.is_Pow:
        return [Condition(part.base, NONNEGATIVE if part.exp.is_positive else POSITIVE)]
    if isinstance(part, sp.log | sp.loggamma):
        return [Condition(part.args[0])]
    if isinstance(part, sp.polylog):
        return [Condition(1 - part.args[1], NONNEGATIVE)]
    if isinstance(part, sp.asin | sp.acos | sp.atanh):
        signs = POSITIVE if isinstance(part, sp.atanh) else NONNEGATIVE
        return [Condition(1 + side * part.args[0], signs) for side in (1, -1)]
    return [Condition(part.args[0] - 1, NONNEGATIVE)] if isinstance(part, sp.acosh) else []


def _needs_a_sign(part: sp.Basic) -> bool:
    return bool(isinstance(part, sp.log) or (part.is_Pow and not part.exp.is_Integer))


def _options(part: sp.Basic) -> tuple[sp.Expr, ...]:
    """The values of which a formula is the largest or, if it is a `Min`, the least."""
    if isinstance(part, sp.Max | sp.Min):
        return part.args
    if part.is_Pow and part.exp is sp.S.Half and part.base.is_Pow and part.base.exp == 2:
        return part.base.base, -part.base.base
    return (part.args[0], -part.args[0]) if isinstance(part, sp.Abs) else ()


def as_extreme(formula: sp.Expr) -> tuple[Callable[..., int], list[sp.Expr]] | None:
    """A sum with a switch among its terms, as the `max` or the `min` of sums without it."""
    for term in sp.Add.make_args(formula):
        scale, switch = term.as_independent(*term.free_symbols, as_Add=False)
        if options := _options(switch):
            is_largest = isinstance(switch, sp.Min) == (sign(scale) < 0)
            return (max if is_largest else min), [formula - term + scale * option for option in options]
    return None


def times(first: Signs, second: Signs) -> Signs:
    return Signs(a * b for a in first for b in second)


def _plus(first: Signs, second: Signs) -> Signs:
    return Signs(itertools.chain(*(ANY if a * b < 0 else [a or b] for a in first for b in second)))


@lru_cache(maxsize=1024)
def as_product(formula: sp.Expr) -> sp.Expr:
    return factored(formula) if sp.count_ops(formula) < _OPERATIONS else formula


@lru_cache(maxsize=8192)
def _signs(known: Facts, formula: sp.Expr) -> Signs:
    found = _by_form(known, formula)
    if len(found) == 1 or sp.count_ops(formula) > _OPERATIONS:
        return found
    if known.parts:
        found &= _by_inequalities(known, formula)
    if len(found) > 1 and formula.is_Mul and known.parts:
        found &= _by_odd_factors(known, formula)
    if len(found) > 1 and formula.is_Add:
        if (collected := normal(formula)).is_number:
            return known.signs(collected)
        if extreme := as_extreme(formula):
            choose, options = extreme
            found &= Signs(map(choose, itertools.product(*map(known.signs, options))))
        product = as_product(formula)
        if (simpler := with_the_same_sign(formula)) != formula:
            found &= known.signs(simpler)
        elif product.is_Mul and len([factor for factor in product.args if factor.free_symbols]) == 1:
            scale, rest = product.as_independent(*product.free_symbols, as_Add=False)
            found &= times(known.signs(scale), _by_form(known, rest))
        else:
            found &= _by_form(known, product)
            found &= _by_odd_factors(known, product) if product.is_Mul and known.parts else ANY
    return found


def _by_odd_factors(known: Facts, product: sp.Expr) -> Signs:
    """`a / b` and `a^3 b c^2` have the sign of `a b`, which a condition may give."""
    powers = [factor.args if factor.is_Pow else (factor, sp.S.One) for factor in product.args]
    odd = [base for base, power in powers if power.is_odd and known.sign(base) is None]
    rest = [known.signs(base**power) for base, power in powers if base not in odd]
    return ANY if len(odd) < 2 else reduce(times, rest, _by_inequalities(known, sp.Mul(*odd)))


def _by_form(known: Facts, formula: sp.Expr) -> Signs:
    """The signs that follow from those of a formula's parts."""
    if formula.is_number:
        return known.signs(formula)
    if formula.is_Symbol:
        ruled_out = {1: formula.is_nonpositive, 0: formula.is_nonzero, -1: formula.is_nonnegative}
        return Signs(side for side in ANY if not ruled_out[side])
    if formula.is_Add:
        if infinite := [term for term in formula.args if term in (sp.oo, -sp.oo)]:
            return known.signs(infinite[0])
        return reduce(_plus, map(known.signs, formula.args)) & _without_roots(formula)
    if formula.is_Mul:
        return reduce(times, map(known.signs, formula.args))
    if formula.is_Pow:
        signs = known.signs(formula.base)
        signs = signs if formula.exp.is_odd else Signs(map(abs, signs))
        is_root = formula.exp.is_number and formula.exp.is_positive
        return signs if is_root else signs - NULL or ANY
    if isinstance(formula, sp.exp | sp.cosh | sp.erfc):
        return POSITIVE
    if isinstance(formula, sp.Max | sp.Min):
        choose = max if isinstance(formula, sp.Max) else min
        return Signs(map(choose, itertools.product(*map(known.signs, formula.args))))
    if isinstance(formula, sp.Abs):
        return Signs(map(abs, known.signs(formula.args[0])))
    if isinstance(formula, sp.besseli) and formula.args[0] == 0:
        return POSITIVE
    if isinstance(formula, sp.gamma | sp.besseli | sp.besselk | sp.lowergamma | sp.uppergamma):
        return POSITIVE if all(known.sign(argument) == 1 for argument in formula.args) else ANY
    if isinstance(formula, sp.binomial):
        n, k = formula.args
        return POSITIVE if all(known.sign(part + 1) == 1 for part in (n, k, n - k)) else ANY
    if isinstance(formula, sp.factorial):
        return POSITIVE if known.sign(formula.args[0] + 1) == 1 else ANY
    return ANY if (simpler := with_the_same_sign(formula)) == formula else known.signs(simpler)


def with_the_same_sign(formula: sp.Expr) -> sp.Expr:
    """A formula with an increasing function taken off, where that leaves its sign as it is."""
    if isinstance(formula, _ODD):
        return formula.args[0]
    terms = [term.as_coeff_Mul() for term in sp.Add.make_args(formula)]
    logs = [(c, part.args[0]) for c, part in terms if isinstance(part, sp.log)]
    rest = sp.Add(*(c * part for c, part in terms if not isinstance(part, sp.log)))
    if any(inner.free_symbols for _, inner in logs) and not rest.has(sp.log, sp.exp):
        unit = 1 / abs(sp.gcd([c for c, _ in logs]))
        if all(abs(c * unit) <= 8 for c, _ in logs):
            above, below = ([inner ** abs(c * unit) for c, inner in logs if c * s > 0] for s in (1, -1))
            return sp.Mul(*above) - sp.Mul(*below) * sp.exp(-rest * unit)
    if len(terms) == 2 and terms[0][0] == -terms[1][0]:
        (side, first), (_, second) = terms
        if all(part == 1 or isinstance(part, sp.exp) for part in (first, second)):
            return side * sp.Add(*(s * part.exp for s, part in ((1, first), (-1, second)) if part != 1))
    return formula


@lru_cache(maxsize=4096)
def is_linear(formula: sp.Expr) -> bool:
    return all(product.is_Atom for product in monomials(formula))


def _linear(known: Facts) -> Facts:
    return Facts(tuple(part for part in known.parts if is_linear(part.formula)))


class _Relaxation:
    """Some facts and one formula as linear forms, with each product of parameters as an unknown of its own.

    A product is bounded by the signs of its factors, and by products of pairs of linear facts (McCormick).
    """

    def __init__(self, known: Facts, formula: sp.Expr) -> None:
        linear, self.goal = _linear(known), monomials(formula)
        self.sums = [(monomials(part.formula), part.signs) for part in known.parts]
        products = {product for terms, _ in self.sums for product in terms} | self.goal.keys()
        products |= {
            sp.S.One,
            *(key for p in products if isinstance(p, sp.floor | sp.ceiling) for key in monomials(p.args[0])),
        }
        self.products = list(sp.ordered(products - {1}))
        for product in self.products:
            if (signs := _by_form(linear, product)) != ANY:
                self.sums.append(({product: 1}, signs))
            if isinstance(product, sp.floor | sp.ceiling):
                side = 1 if isinstance(product, sp.floor) else -1
                below = {key: c * side for key, c in monomials(product.args[0]).items()} | {product: -side}
                self.sums += [
                    (below, NONNEGATIVE),
                    (below | {sp.S.One: below.get(sp.S.One, 0) - 1}, NEGATIVE),
                ]
            if product.func in _BOUNDED:
                self.sums += [({sp.S.One: 1, product: side}, _BOUNDED[product.func]) for side in (1, -1)]
        implied = [
            Condition(factor, NONZERO)
            for formula, signs in known.parts
            if formula.is_Mul and 0 not in signs
            for factor in formula.args
        ]
        if not all(product.is_Atom for product in products):
            bounds = [part for part in linear.parts if sum(part.signs)]
            pairs = itertools.combinations_with_replacement(bounds, 2)
            implied += [Condition(a.formula * b.formula, times(a.signs, b.signs)) for a, b in pairs]
        for formula, signs in implied:
            if (terms := monomials(formula)).keys() <= products | {sp.S.One}:
                self.sums.append((terms, signs))

    def _form(self, terms: Mapping[sp.Expr, Scalar], side: int = 1) -> dict[int, Scalar]:
        return {CONSTANT if m == 1 else self.products.index(m): c * side for m, c in terms.items() if c}

    def allows(self, signs: Signs) -> bool:
        """Whether the formula may have these signs. A convex set that hyperplanes cover lies in one of them."""
        sums = [*self.sums, (self.goal, signs)]
        equations = [self._form(terms) for terms, own in sums if own == NULL]
        bounds = [Inequality(self._form(terms, sum(own)), 0 not in own) for terms, own in sums if sum(own)]
        polyhedron = Polyhedron(len(self.products), equations, bounds)
        holes = (polyhedron.reduced(self._form(terms)) for terms, own in sums if own == NONZERO)
        return not polyhedron.is_empty and all(any(hole.values()) for hole in holes)


def _by_inequalities(known: Facts, formula: sp.Expr) -> Signs:
    relaxation = _Relaxation(known, formula)
    return Signs(side for side in ANY if relaxation.allows(Signs({side})))


def _without_roots(formula: sp.Expr) -> Signs:
    if len(formula.free_symbols) > 1 or not is_rational_function(formula) or is_linear(formula):
        return ANY
    (symbol,) = formula.free_symbols
    if not formula.is_polynomial(symbol) or sp.Poly(formula, symbol).count_roots():
        return ANY
    return Signs({sign(formula.xreplace({symbol: sp.S.Zero}))})


def is_rational_function(formula: sp.Expr) -> bool:
    """Whether it is a quotient of polynomials with rational coefficients and a modest degree."""
    return all(
        part.is_Add
        or part.is_Mul
        or part.is_Symbol
        or part.is_Rational
        or (part.is_Pow and part.exp.is_Integer and abs(part.exp) <= limits.DEGREE)
        for part in sp.preorder_traversal(formula)
    )


def roots_of(formula: sp.Expr) -> Iterator[dict[sp.Symbol, sp.Expr]]:
    """For each factor that is linear in a parameter, the value of that parameter at which it is 0."""
    for factor in sp.Mul.make_args(formula):
        for symbol in sp.ordered(factor.free_symbols):
            if factor.is_polynomial(symbol) and (slope := factor.diff(symbol)).is_number:
                yield {symbol: -factor.xreplace({symbol: sp.S.Zero}) / slope}
                break


def vanishing_factors(formula: sp.Expr) -> set[sp.Expr]:
    """The factors of a formula that some values of its parameters may make 0."""
    powers = (factor.as_base_exp() for factor in sp.Mul.make_args(factored(formula)))
    return {base for base, exponent in powers if base.free_symbols and not exponent.is_negative}
