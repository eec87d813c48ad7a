"""The shortest of a few ways to write a fraction of a `Field`.

A candidate is a tree of `Term`s and `Sum`s, whose size is about SymPy's `count_ops`. Only the one that wins is built.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import sympy as sp
from flint import fmpq, fmpq_mpoly, fmpz

from kangaroo_sym.exact.forms.field import Field
from kangaroo_sym.exact.forms.fraction import Fraction
from kangaroo_sym.exact.forms.partial_fractions import centred, partial_fractions
from kangaroo_sym.exact.numbers.reading import rational
from kangaroo_sym.numeric.graphs import independent

SHAPED_TERMS = 100  # of a numerator, past which it is only factored
_REGROUPED_TERMS = 12  # past which no square is completed
_MIRRORS = 4  # exponentials, up to which each is tried alone for a symmetry
_RATIOS = {(sp.sinh, sp.cosh): (sp.tanh, sp.coth), (sp.sin, sp.cos): (sp.tan, sp.cot)}

Powers = tuple[int, ...]  # of the generators


class Call(NamedTuple):
    """A hyperbolic or circular function."""

    function: sp.FunctionClass
    argument: sp.Expr

    @property
    def size(self) -> int:
        return 1 + size(self.argument)


class Sum(NamedTuple):
    terms: tuple[Term, ...]
    size: int


class Term(NamedTuple):
    """Its size leaves out a minus sign, which is free in a sum."""

    coefficient: fmpq
    powers: Powers
    parts: tuple[tuple[Sum | Call, int], ...]
    size: int


Factors = list[tuple[fmpq_mpoly, int]]


@lru_cache(maxsize=4096)
def size(formula: sp.Basic) -> int:
    """The operations in a formula. It is close to SymPy's `count_ops`, and far quicker."""
    if formula.is_Add:
        sides = [term.as_coeff_Mul()[0].is_negative for term in formula.args]
        return sum(map(size, formula.args)) - sum(sides) + len(sides) - 1 + all(sides)
    if not (formula.is_Rational or formula.is_Mul or formula.is_Pow):
        return 1 + sum(map(size, formula.args)) if formula.args else 0
    coefficient, factors = formula.as_coeff_mul()
    powers = [factor.args if factor.is_Pow else (factor, sp.S.One) for factor in factors]
    parts = [(size(base) + _raising(power), power.as_coeff_Mul()[0].is_negative) for base, power in powers]
    return _product_size(coefficient.p, coefficient.q, parts) + (coefficient.p < 0)


def _raising(power: sp.Expr) -> int:
    return 0 if power in (1, -1) else 1 + size(power) - power.as_coeff_Mul()[0].is_negative


def _product_size(top: int | fmpz, bottom: int | fmpz, parts: Sequence[tuple[int, bool]]) -> int:
    """Each part has a size, and stands below the line or not."""
    below = sum(is_below for _, is_below in parts)
    above = len(parts) - below + (abs(top) != 1)
    return sum(own for own, _ in parts) + max(above, 1) - 1 + below + int(bottom != 1)


def _sum(terms: Sequence[Term]) -> Sum:
    is_negative = all(term.coefficient < 0 for term in terms)
    return Sum(tuple(terms), sum(term.size for term in terms) + len(terms) - 1 + is_negative)


def _negated(whole: Sum) -> Sum:
    return _sum([term._replace(coefficient=-term.coefficient) for term in whole.terms])


def _smallest(candidates: Sequence[Sum]) -> Sum:
    """The first of the smallest."""
    return min(candidates, key=lambda candidate: candidate.size)


class Shapes:
    def __init__(self, field: Field) -> None:
        self.field, count = field, field.ring.nvars()
        self._exponentials = [k for k, (base, _) in enumerate(field.keys) if base is sp.E]
        self._symbols = [k for k, (base, power) in enumerate(field.keys) if base.is_Symbol and power == 1]
        self._none = (0,) * count
        self._sums: dict[str, Sum] = {}
        self._monomials: dict[Powers, list[tuple[int, bool]]] = {}
        self._built: dict[int, tuple[Sum, sp.Expr]] = {}

    def __call__(self, fraction: Fraction) -> sp.Expr:
        fraction = fraction.cancelled()
        if fraction.top.is_zero() or not self._is_promising(fraction):
            return self.field.expression(fraction)
        forms = [fraction, *(form for form in fraction.standard_forms() if len(form.top) <= SHAPED_TERMS)]
        distinct = {(str(form.top), *form.bottom.items()): form for form in forms}
        return self._expression(
            _smallest([self._without_minus(self._best(form)) for form in distinct.values()])
        )

    def _is_promising(self, fraction: Fraction) -> bool:
        """In many exponentials and nothing else, the factors are the shortest form unless there is a symmetry."""
        field, top = self.field, fraction.top
        if len(top) > SHAPED_TERMS or not field.keys:
            return False
        if len(self._exponentials) < max(len(field.keys), 3):
            return True
        spans = [[a + b for a, b in zip(top.degrees(), top.term_content().degrees())]]
        for k, n in fraction.bottom.items():
            spans.append(
                [-n * degree * (2 if k < len(field.keys) else 1) for degree in field.factors[k].degrees()]
            )
        return any(any(own) and not sum(own) for own in zip(*spans)) and len(self._exponentials) <= _MIRRORS

    def by_logarithms(self, fraction: Fraction) -> sp.Expr:
        """With one term for each logarithm."""
        logs = [k for k, (base, _) in enumerate(self.field.keys) if isinstance(base, sp.log)]
        groups = _grouped(fraction.top, lambda powers: tuple(powers[k] for k in logs))
        parts = (Fraction(self.field, self.field.ring.from_dict(group), fraction.bottom) for group in groups)
        return sp.Add(*map(self, parts))

    def product(self, fraction: Fraction) -> sp.Expr:
        """The factors as they are written in a denominator."""
        if not self._is_promising(fraction):
            return self.field.expression(fraction)
        return self._built_term(min(self._products(fraction), key=lambda term: term.size))

    def _best(self, fraction: Fraction) -> Sum:
        candidates = [_sum([term]) for term in self._products(fraction)]
        if len(fraction.top) > 1 or candidates[0].size > 3:
            splits = self._splits(fraction)
            # On a tie, `a/b - 1` goes before `(a - b)/b`, and `1/a + 1/b` before `(a + b)/(a b)`.
            plain = [
                w for w in splits if any(map(_is_constant, w.terms)) or all(map(_is_reciprocal, w.terms))
            ]
            candidates = [*plain, *candidates, *splits] if fraction.bottom else [*candidates, *splits]
        return _smallest(candidates)

    # Sums.

    def _polynomial(self, polynomial: fmpq_mpoly) -> Sum:
        """As a sum of more than one term."""
        if (name := str(polynomial)) not in self._sums:
            plain = _sum([self._term(c, tuple(map(int, powers))) for powers, c in polynomial.terms()])
            is_long = len(polynomial) > SHAPED_TERMS
            splits = (
                [] if is_long else self._splits(Fraction(self.field, polynomial, {}), is_plain_known=True)
            )
            self._sums[name] = _smallest([plain, *splits])
        return self._sums[name]

    def _splits(self, fraction: Fraction, is_plain_known: bool = False) -> list[Sum]:
        ways = [
            [Fraction(self.field, group, fraction.bottom).lowest() for group in groups]
            for groups in self._groupings(fraction)
            if not is_plain_known or len(groups) < len(fraction.top)
        ]
        if len(fraction.bottom) > 1 and len(parts := partial_fractions(fraction)) > 1:
            ways += [parts, *centred(parts, self._exponentials)]
        found = [_sum([term for part in way for term in self._best(part).terms]) for way in ways]
        return found if fraction.bottom else found + list(self._squares(fraction.top))

    def _groupings(self, fraction: Fraction) -> Iterator[list[fmpq_mpoly]]:
        """The numerator's terms by their transcendental part, by their symbols, and in other ways that may help."""
        field, terms = self.field, list(fraction.top.terms())
        bound = [field.factors[k].degrees() for k in fraction.bottom if len(field.factors[k]) > 1]
        used = [k for k, degree in enumerate(fraction.top.degrees()) if degree]
        loose = [k for k in used if not any(degrees[k] for degrees in bound)]
        below = {k: n for k, n in fraction.bottom.items() if k in loose}
        keys: list[Callable[[Powers], Hashable]] = [
            lambda powers: tuple(powers[k] for k in loose if k not in self._symbols),
            lambda powers: tuple(powers[k] for k in loose if k in self._symbols),
            lambda powers: tuple(min(powers[k], n) for k, n in below.items()),
            lambda powers: all(powers[k] >= n for k, n in below.items()),
        ]
        if not bound and len(terms) > _REGROUPED_TERMS:
            keys.append(tuple)
        elif not bound:
            linked = _linked([powers for powers, _ in terms])
            is_parted = (
                len({linked(powers) for powers, _ in terms} - {None}) > 1
            )  # or else it is Horner's form
            keys += [tuple, linked] if is_parted and not set(used).isdisjoint(self._symbols) else [tuple]
        seen = set()
        for key in keys:
            groups = _grouped(fraction.top, key)
            if len(groups) > 1 and (name := frozenset(map(frozenset, groups))) not in seen:
                seen.add(name)
                yield [field.ring.from_dict(group) for group in groups]

    def _squares(self, polynomial: fmpq_mpoly) -> Iterator[Sum]:
        """`a x^2 + b x + c` as `a (x + b/2a)^2` and a rest that has fewer terms than `c`."""
        for k, degree in enumerate(polynomial.degrees() if 3 < len(polynomial) <= _REGROUPED_TERMS else ()):
            if degree == 2 and k not in self._exponentials:
                slope = polynomial.derivative(k)
                square, remainder = divmod(slope**2, 2 * slope.derivative(k))
                if remainder.is_zero() and 0 < len(rest := polynomial - square) <= len(polynomial) - 3:
                    whole = self._products(Fraction(self.field, square, {}))[0]
                    yield _sum([whole, *self._best(Fraction(self.field, rest, {})).terms])

    # Products.

    def _term(self, coefficient: fmpq, powers: Powers, parts: Sequence[tuple[Sum | Call, int]] = ()) -> Term:
        if powers not in self._monomials:
            sizes = [size(self.field.part(k, abs(n))) for k, n in enumerate(powers) if n]
            kinds = [(k in self._exponentials, n < 0) for k, n in enumerate(powers) if n]
            own = [(one, is_below) for one, (is_exp, is_below) in zip(sizes, kinds) if not is_exp]
            exponent = [one + 1 for one, (is_exp, _) in zip(sizes, kinds) if is_exp]
            is_negative = all(is_below for is_exp, is_below in kinds if is_exp)
            self._monomials[powers] = own + ([(sum(exponent) + is_negative, False)] if exponent else [])
        sizes_of = [*self._monomials[powers], *((part.size + (abs(n) != 1), n < 0) for part, n in parts)]
        return Term(coefficient, powers, tuple(parts), _product_size(coefficient.p, coefficient.q, sizes_of))

    def _products(self, fraction: Fraction) -> list[Term]:
        """The factors as they are, with the powers of radicals that they make up, and as hyperbolic functions."""
        field = self.field
        coefficient, above = field.factored(fraction.top)
        powers, factors = list(self._none), Factors()
        for factor, n in [*above, *((field.factors[k], -n) for k, n in fraction.bottom.items())]:
            if len(factor) == 1:
                powers[factor.degrees().index(1)] += int(n)
            else:
                factors.append((factor, int(n)))
        ways = [(coefficient, tuple(powers), factors)]
        if (absorbed := self._absorbed(*ways[0])) != ways[0]:
            ways.append(absorbed)
        terms = []
        for coefficient, monomial, factors in ways:
            factors = self._regrouped(factors)
            plain = self._product(coefficient, monomial, factors)
            terms += [plain, *self._reflected(coefficient, monomial, factors)]
            for term, is_natural in self._hyperbolic(coefficient, monomial, factors):
                terms.insert(0 if is_natural and term.size <= plain.size else len(terms), term)
        return terms

    def _product(self, coefficient: fmpq, powers: Powers, factors: Factors) -> Term:
        parts: list[tuple[Sum | Call, int]] = []
        for factor, n in factors:
            direction = self.field.direction(factor)
            coefficient *= fmpq(direction) ** n
            parts.append((self._polynomial(factor * direction), n))
        return self._with_ratios(coefficient, powers, parts)

    def _reflected(self, coefficient: fmpq, powers: Powers, factors: Factors) -> Iterator[Term]:
        """`1/(exp(-x) - 1)` for `exp(x)/(1 - exp(x))`."""
        for index, (factor, n) in enumerate(factors):
            shift = [int(d) if k in self._exponentials else 0 for k, d in enumerate(factor.degrees())]
            if (
                n < 0
                and len(factor) == 2
                and any(shift)
                and all(powers[k] == -n * d for k, d in enumerate(shift) if d)
            ):
                rest = tuple(power + n * d for power, d in zip(powers, shift))
                others = self._product(coefficient, rest, factors[:index] + factors[index + 1 :])
                terms = [
                    self._term(c, tuple(int(k) - d for k, d in zip(own, shift))) for own, c in factor.terms()
                ]
                whole = _sum(terms)
                side = -1 if terms[-1].coefficient < 0 else 1
                parts = [*others.parts, (whole if side > 0 else _negated(whole), n)]
                yield self._term(others.coefficient * side ** abs(n), others.powers, parts)

    def _with_ratios(self, coefficient: fmpq, powers: Powers, parts: list[tuple[Sum | Call, int]]) -> Term:
        """`sinh / cosh` is `tanh`, and so on."""
        calls = {part: n for part, n in parts if isinstance(part, Call)}
        left = list(powers)
        for k, n in enumerate(powers if self.field.rules else ()):
            base, power = self.field.keys[k]
            if (
                n
                and power == 1
                and self.field.generator(k) == base
                and any(base.func in pair for pair in _RATIOS)
            ):
                calls[Call(base.func, base.args[0])], left[k] = n, 0
        for (odd, even), (ratio, inverse) in _RATIOS.items() if len(calls) > 1 else ():
            for call, n in list(calls.items()):
                if call.function is odd and calls.get(Call(even, call.argument)) == -n:
                    del calls[call], calls[Call(even, call.argument)]
                    calls[Call(ratio if n > 0 else inverse, call.argument)] = abs(n)
        others = [(part, n) for part, n in parts if not isinstance(part, Call)]
        return self._term(coefficient, tuple(left), [*others, *calls.items()])

    def _absorbed(self, coefficient: fmpq, powers: Powers, factors: Factors) -> tuple[fmpq, Powers, Factors]:
        """Factors that make up what a generator's power equals give way to that power."""
        left, monomial = {str(factor): (factor, n) for factor, n in factors}, list(powers)
        for index, power, value in dict.fromkeys(rule for rules in self.field.rules for rule in rules):
            scale, above = self.field.factored(value.top)
            own = [*above, *((self.field.factors[k], -n) for k, n in value.bottom.items())]
            counts = [int(left.get(str(f), (f, 0))[1] / int(n)) for f, n in own if len(f) > 1]
            if counts and min(counts) * max(counts) > 0:
                times = min(counts, key=abs)
                coefficient, monomial[index] = coefficient / scale**times, monomial[index] + power * times
                for factor, n in own:
                    if len(factor) == 1:
                        monomial[factor.degrees().index(1)] -= int(n) * times
                    else:
                        left[str(factor)] = factor, left[str(factor)][1] - int(n) * times
        return coefficient, tuple(monomial), [(factor, n) for factor, n in left.values() if n]

    def _regrouped(self, factors: Factors) -> Factors:
        """Factors with the same power and the same generators stay together if their product is short."""
        groups: dict[tuple[int, ...], list[fmpq_mpoly]] = {}
        for factor, n in factors:
            groups.setdefault((n, *map(bool, factor.degrees())), []).append(factor)
        result = Factors()
        for (n, *used), group in groups.items():
            is_series = sum(used) == 1 and used.index(True) in self._exponentials
            while 1 < len(group) <= _REGROUPED_TERMS:
                choices = [*itertools.combinations(range(len(group)), 2), range(len(group))]
                products = [(self._multiplied([group[k] for k in some]), some) for some in choices]
                product, some = min(
                    products, key=lambda pair: len(pair[0]) - sum(len(group[k]) for k in pair[1])
                )
                if len(product) > max(len(group[k]) for k in some) and not (
                    is_series and min(product.coeffs()) > 0
                ):
                    break
                group = [product, *(factor for k, factor in enumerate(group) if k not in some)]
            result += [(factor, n) for factor in group]
        return result

    def _multiplied(self, factors: Sequence[fmpq_mpoly]) -> fmpq_mpoly:
        product = factors[0]
        for factor in factors[1:]:
            product = self.field.multiply(product, factor)
        return product

    def _hyperbolic(self, coefficient: fmpq, powers: Powers, factors: Factors) -> Iterator[tuple[Term, bool]]:
        """Where a change of sign of some exponents leaves each factor's terms as they are, up to their signs.

        The form is natural if it needs no half of an exponent.
        """
        spans = [[f.degrees()[k] * n for f, n in factors] for k in self._exponentials]
        balanced = [k for k, own in zip(self._exponentials, spans) if any(own) and sum(own) == -2 * powers[k]]
        singles = [[k] for k in balanced] if 1 < len(balanced) <= _MIRRORS else []
        for mirrored in [balanced, *singles] if balanced else ():
            sums = [self._in_waves(factor, mirrored) for factor, _ in factors]
            if None in sums:
                continue
            scale, parts = coefficient, list[tuple[Sum | Call, int]]()
            for whole, (_, n) in zip(filter(None, sums), factors):
                first, *others = whole.terms
                if others or any(first.powers):
                    content = _content(whole)
                    terms = (self._term(t.coefficient / content, t.powers, t.parts) for t in whole.terms)
                    scale, parts = scale * content**n, [*parts, (_sum(list(terms)), n)]
                else:
                    scale, parts = (
                        scale * first.coefficient**n,
                        [*parts, *((p, k * n) for p, k in first.parts)],
                    )
            rest = tuple(0 if k in mirrored else n for k, n in enumerate(powers))
            is_natural = all(f.degrees()[k] % 2 == 0 for f, _ in factors for k in mirrored)
            yield self._with_ratios(scale, rest, parts), is_natural

    def _in_waves(self, factor: fmpq_mpoly, mirrored: Sequence[int]) -> Sum | None:
        """A factor over the exponential at its centre, in cosh and sinh."""
        degrees, terms = factor.degrees(), factor.to_dict()
        waves: dict[Call | None, dict[Powers, fmpq]] = {}
        for powers, c in terms.items():
            offsets = [fmpq(2 * powers[k] - degrees[k], 2) for k in mirrored]
            other = terms.get(tuple(degrees[k] - n if k in mirrored else n for k, n in enumerate(powers)))
            if other not in (c, -c):
                return None
            if (side := next(filter(None, offsets), 0)) >= 0:
                argument = sp.Add(*(self.field.exponent(k, n) for k, n in zip(mirrored, offsets)))
                wave = Call(sp.cosh if other == c else sp.sinh, argument) if side else None
                rest = tuple(0 if k in mirrored else n for k, n in enumerate(powers))
                waves.setdefault(wave, {})[rest] = 2 * c if side else c
        found: list[Term] = []
        for wave, group in waves.items():
            multiple = Fraction(self.field, self.field.ring.from_dict(group), {})
            if wave is None:
                found += self._best(multiple).terms
            else:
                term = min(self._products(multiple), key=lambda term: term.size)
                found.append(self._term(term.coefficient, term.powers, [*term.parts, (wave, 1)]))
        return _sum(found)

    # The winner.

    def _without_minus(self, whole: Sum) -> Sum:
        """`(b - a)/c` and not `-(a - b)/c`. A sum above the line is turned before one below it."""
        term, *others = whole.terms
        places = sorted(range(len(term.parts)), key=lambda k: term.parts[k][1] < 0)
        for index in places if term.coefficient < 0 and not others else ():
            part, n = term.parts[index]
            if isinstance(part, Sum) and n % 2 and any(inner.coefficient < 0 for inner in part.terms):
                parts = (*term.parts[:index], (_negated(part), n), *term.parts[index + 1 :])
                return _sum([term._replace(coefficient=-term.coefficient, parts=parts)])
        return whole

    def _expression(self, part: Sum | Call) -> sp.Expr:
        if isinstance(part, Call):
            return part.function(part.argument)
        if id(part) not in self._built:
            self._built[id(part)] = (
                part,
                self.field.sum_of(list(map(self._built_term, part.terms)), _is_flat(part)),
            )
        return self._built[id(part)][1]

    def _built_term(self, term: Term) -> sp.Expr:
        parts = [(self._expression(part), n) for part, n in term.parts]
        is_plain = all(isinstance(part, Sum) and len(part.terms) > 1 for part, _ in term.parts)
        return self.field.product_of(rational(term.coefficient), term.powers, parts, is_plain)


def _grouped(polynomial: fmpq_mpoly, key: Callable[[Powers], Hashable]) -> list[dict[Powers, fmpq]]:
    groups: dict[Hashable, dict[Powers, fmpq]] = {}
    for powers, coefficient in polynomial.terms():
        groups.setdefault(key(powers), {})[powers] = coefficient
    return list(groups.values())


def _is_constant(term: Term) -> bool:
    return not term.parts and not any(term.powers)


def _is_reciprocal(term: Term) -> bool:
    return max(term.powers) <= 0 and all(n < 0 for _, n in term.parts)


def _is_flat(whole: Sum) -> bool:
    return not any(term.parts for term in whole.terms)


def _content(whole: Sum) -> fmpq:
    content = fmpq(0)
    for term in whole.terms:
        content = content.gcd(term.coefficient)
    return -content if 2 * sum(term.coefficient < 0 for term in whole.terms) > len(whole.terms) else content


def _linked(monomials: Sequence[Powers]) -> Callable[[Powers], Hashable]:
    """Which terms share generators, perhaps by way of others."""
    scopes = [[k for k, n in enumerate(powers) if n] for powers in monomials]
    groups = independent(len(monomials[0]), scopes)
    owners = {monomials[j]: axes for axes, members in groups for j in members if scopes[j]}
    return owners.get
