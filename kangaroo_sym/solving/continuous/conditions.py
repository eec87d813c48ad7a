"""What is known of parameters, and the signs that follow from it.

A formula's sign is a set: those of -1, 0 and 1 that have not been ruled out. So a test that cannot decide says
nothing, and only a set of one sign is a proof.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Any, NamedTuple

import sympy as sp

from kangaroo_sym.exact.balls import sign
from kangaroo_sym.exact.formulas import factored
from kangaroo_sym.exact.identity import Identity, fingerprint
from kangaroo_sym.exact.normal_form import normal
from kangaroo_sym.exact.polyhedra import CONSTANT, Inequality, Polyhedron
from kangaroo_sym.exact.scalars import Scalar
from kangaroo_sym.solving.shape import monomials

Signs = frozenset[int]
POSITIVE, NEGATIVE, NULL = Signs({1}), Signs({-1}), Signs({0})
NONNEGATIVE, NONZERO, ANY = Signs({0, 1}), Signs({-1, 1}), Signs({-1, 0, 1})
_RELATIONS = {sp.Gt: POSITIVE, sp.Ge: NONNEGATIVE, sp.Ne: NONZERO, sp.Eq: NULL}
_RELATIONS |= {sp.Lt: NEGATIVE, sp.Le: Signs({-1, 0})}
_ODD = (sp.sinh, sp.tanh, sp.asinh, sp.atanh, sp.atan, sp.asin, sp.erf, sp.erfi, sp.sign)
_OPERATIONS = 300  # in a formula that is multiplied out or factored for its sign


class Condition(NamedTuple):
    """That a formula has one of some signs."""

    formula: sp.Expr
    signs: Signs = POSITIVE

    @property
    def relation(self) -> sp.Basic:
        """As a SymPy relation that takes any real values: other conditions keep its roots and logarithms real."""
        formula = self.formula.replace(
            lambda part: _needs_a_sign(part) and not NOTHING.signs(part.args[0]) <= NONNEGATIVE,
            lambda part: part.func(sp.Abs(part.args[0]), *part.args[1:]),
        )
        constant, rest = formula.as_independent(*formula.free_symbols, as_Add=True)
        side = -1 if rest.could_extract_minus_sign() else 1
        kind = next(kind for kind, signs in _RELATIONS.items() if signs == _times(self.signs, Signs({side})))
        return kind(side * rest, -side * constant, evaluate=False)


@dataclass(frozen=True)
class Conditions:
    """Conditions that hold together, none of which follows from the rest as far as can be shown.

    `others` are truth values that no sign is read from.
    """

    parts: tuple[Condition, ...] = ()
    others: tuple[sp.Basic, ...] = ()

    def __iter__(self) -> Iterator[Condition | sp.Basic]:
        return iter((*self.parts, *self.others))

    def __bool__(self) -> bool:
        return bool(self.parts or self.others)

    def __and__(self, more: Iterable[Condition | sp.Basic]) -> Conditions:
        """With more conditions. A bare formula is to be positive."""
        return reduce(_with, more, self)

    @property
    def is_impossible(self) -> bool:
        return self == IMPOSSIBLE

    @property
    def identity(self) -> Identity:
        return fingerprint([(formula, sorted(signs)) for formula, signs in self.parts], self.others)

    @property
    def truth(self) -> sp.Basic:
        """As a SymPy truth value."""
        return sp.And(*(part.relation for part in self.parts), *self.others)

    def signs(self, formula: sp.Expr) -> Signs:
        """The signs that a formula may have where it is real and these conditions hold."""
        return Signs({sign(formula)}) if formula.is_number else _signs(self._about(formula), formula)

    def sign(self, formula: sp.Expr) -> int | None:
        """The one sign of a formula, if that is proved."""
        signs = self.signs(formula)
        return min(signs) if len(signs) == 1 else None

    def beyond(self, more: Iterable[Condition | sp.Basic]) -> Conditions:
        """What more conditions add to these. It is empty if they are proved."""
        both = self & more
        parts = tuple(part for part in both.parts if not self.signs(part.formula) <= part.signs)
        return Conditions(parts, tuple(other for other in both.others if other not in self.others))

    def at(self, put: Callable[[Any], Any]) -> Conditions:
        """The conditions once `put` has given parameters values. The simplest go first: they keep others real."""
        found = NOTHING
        for formula, signs in sorted(self.parts, key=lambda part: sp.count_ops(part.formula)):
            if not found.is_impossible:
                found &= [Condition(put(formula), signs)]
        return found if found.is_impossible else found & map(put, self.others)

    def resolved(self, formula: sp.Expr) -> sp.Expr:
        """A formula without the roots of squares, maxima and absolute values that the conditions settle."""
        if not self.parts:
            return formula
        sides = {s: self.sign(s) for s in formula.free_symbols if s.is_positive is None}
        signed = {s: side * sp.Dummy(positive=True) for s, side in sides.items() if side}
        formula = self._chosen(formula).xreplace(signed)
        return formula.xreplace({sides[s] * value: sides[s] * s for s, value in signed.items()})

    def _chosen(self, formula: sp.Expr) -> sp.Expr:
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

    def _about(self, formula: sp.Expr) -> Conditions:
        """The conditions that are linked to a formula's symbols."""
        symbols, linked = formula.free_symbols, list[Condition]()
        while new := [p for p in self.parts if p not in linked and p.formula.free_symbols & symbols]:
            linked += new
            symbols = symbols.union(*(part.formula.free_symbols for part in new))
        return Conditions(tuple(part for part in self.parts if part in linked))


NOTHING = Conditions()
IMPOSSIBLE = Conditions((), (sp.false,))


def decided(value: sp.Expr) -> int | None:
    """The sign of a number, or of a formula that has one sign for all real values of its parameters."""
    return NOTHING.sign(value)


def hiding(algebra: Callable[[sp.Expr], Any], value: sp.Expr) -> Any:
    """`algebra(value)`, with functions and roots as plain symbols.

    SymPy's polynomials would take `exp(p/q)` for a power `p` of `exp(1/q)`, and stall on a long decimal.
    """
    parts = (p for p in value.atoms(sp.Function, sp.Pow) if not (p.is_Pow and p.exp.is_Integer))
    hidden = {
        p: sp.Dummy() for p in sp.ordered(parts) if p.free_symbols or not (p.is_Pow and p.exp is sp.S.Half)
    }
    return algebra(value.xreplace(hidden)).xreplace({symbol: part for part, symbol in hidden.items()})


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


def _as_extreme(formula: sp.Expr) -> tuple[Callable[..., int], list[sp.Expr]] | None:
    """A sum with a switch among its terms, as the `max` or the `min` of sums without it."""
    for term in sp.Add.make_args(formula):
        scale, switch = term.as_independent(*term.free_symbols, as_Add=False)
        if options := _options(switch):
            is_largest = isinstance(switch, sp.Min) == (sign(scale) < 0)
            return (max if is_largest else min), [formula - term + scale * option for option in options]
    return None


def _times(first: Signs, second: Signs) -> Signs:
    return Signs(a * b for a in first for b in second)


def _plus(first: Signs, second: Signs) -> Signs:
    return Signs(itertools.chain(*(ANY if a * b < 0 else [a or b] for a in first for b in second)))


@lru_cache(maxsize=1024)
def _product(formula: sp.Expr) -> sp.Expr:
    return (
        hiding(factored, formula) if formula.has(sp.Add) and sp.count_ops(formula) < _OPERATIONS else formula
    )


@lru_cache(maxsize=8192)
def _signs(known: Conditions, formula: sp.Expr) -> Signs:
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
        if extreme := _as_extreme(formula):
            choose, options = extreme
            found &= Signs(map(choose, itertools.product(*map(known.signs, options))))
        product = _product(formula)
        if (simpler := _with_the_same_sign(formula)) != formula:
            found &= known.signs(simpler)
        elif product.is_Mul and len([factor for factor in product.args if factor.free_symbols]) == 1:
            scale, rest = product.as_independent(*product.free_symbols, as_Add=False)
            found &= _times(known.signs(scale), _by_form(known, rest))
        else:
            found &= _by_form(known, product)
            found &= _by_odd_factors(known, product) if product.is_Mul and known.parts else ANY
    return found


def _by_odd_factors(known: Conditions, product: sp.Expr) -> Signs:
    """`a / b` and `a^3 b c^2` have the sign of `a b`, which a condition may give."""
    powers = [factor.args if factor.is_Pow else (factor, sp.S.One) for factor in product.args]
    odd = [base for base, power in powers if power.is_odd and known.sign(base) is None]
    rest = [known.signs(base**power) for base, power in powers if base not in odd]
    return ANY if len(odd) < 2 else reduce(_times, rest, _by_inequalities(known, sp.Mul(*odd)))


def _by_form(known: Conditions, formula: sp.Expr) -> Signs:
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
        return reduce(_times, map(known.signs, formula.args))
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
    if isinstance(formula, sp.factorial):
        return POSITIVE if known.sign(formula.args[0] + 1) == 1 else ANY
    return ANY if (simpler := _with_the_same_sign(formula)) == formula else known.signs(simpler)


def _real_roots(formula: sp.Expr) -> list[sp.Expr] | None:
    """Those of a curved polynomial with rational coefficients in one symbol."""
    if (
        len(formula.free_symbols) > 1
        or not (formula.is_Mul or formula.has(sp.Pow))
        or not formula.is_polynomial()
    ):
        return None
    if not all(atom.is_Rational or atom.is_Symbol for atom in formula.atoms()) or formula.has(sp.Function):
        return None
    polynomial = sp.Poly(formula, *formula.free_symbols)
    is_usable = 1 < polynomial.degree() <= 8 and all(c.is_Rational for c in polynomial.coeffs())
    return list(dict.fromkeys(polynomial.real_roots())) if is_usable else None


def _without_roots(formula: sp.Expr) -> Signs:
    if _real_roots(formula) != []:
        return ANY
    return Signs({sign(formula.xreplace(dict.fromkeys(formula.free_symbols, sp.S.Zero)))})


def _with_the_same_sign(formula: sp.Expr) -> sp.Expr:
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


def _by_inequalities(known: Conditions, formula: sp.Expr) -> Signs:
    """The signs that linear algebra allows, with each product of parameters as an unknown of its own."""
    linear = Conditions(tuple(p for p in known.parts if all(m.is_Atom for m in monomials(p.formula))))
    sums = [(monomials(part.formula), part.signs) for part in known.parts]
    strict = (part.formula for part in known.parts if part.formula.is_Mul and 0 not in part.signs)
    factors = [monomials(factor) for product in strict for factor in product.args if factor.free_symbols]
    goal = monomials(formula)
    products = list(sp.ordered({m for terms in (goal, *(terms for terms, _ in sums)) for m in terms} - {1}))
    for product in products:
        is_own = linear == known and not product.is_Atom and list(goal) == [product]
        if (signs := _by_form(linear, product) if not is_own else ANY) != ANY:
            sums.append(({product: 1}, signs))

    def form(terms: Mapping[sp.Expr, Scalar], side: int) -> dict[int, Scalar]:
        return {CONSTANT if m == 1 else products.index(m): c * side for m, c in terms.items() if c}

    def allows(*more: tuple[Mapping[sp.Expr, Scalar], Signs]) -> bool:
        convex = [(terms, signs) for terms, signs in (*sums, *more) if signs != NONZERO]
        equations = [form(terms, 1) for terms, signs in convex if signs == NULL]
        bounds = [Inequality(form(terms, sum(s)), 0 not in s) for terms, s in convex if s != NULL]
        return not Polyhedron(len(products), equations, bounds).is_empty

    found = Signs(side for side in NONZERO if allows((goal, Signs({side}))))
    holes = [terms for terms, signs in sums if signs == NONZERO]
    holes += [terms for terms in factors if terms.keys() - {1} <= set(products)]
    may_vanish = allows((goal, NULL)) and all(
        any(allows((goal, NULL), (hole, side)) for side in (POSITIVE, NEGATIVE)) for hole in holes
    )
    return found | NULL if may_vanish else found


@lru_cache(maxsize=4096)
def _with(known: Conditions, new: Condition | sp.Basic) -> Conditions:
    if known.is_impossible or new is sp.true or new in known.parts or new in known.others:
        return known
    if new is sp.false:
        return IMPOSSIBLE
    if isinstance(new, sp.And):
        return known & sp.ordered(new.args)
    if isinstance(new, sp.Or):
        options = [option for option in new.args if not _with(known, option).is_impossible]
        if any(not known.beyond([option]) for option in options):
            return known
        if len(options) < len(new.args):
            return _with(known, sp.Or(*options))
    if not isinstance(new, Condition):
        if isinstance(new, sp.Expr):
            new = Condition(new)
        elif type(new) in _RELATIONS and not new.has(sp.oo, sp.Integral, sp.Sum):
            new = Condition(new.lhs - new.rhs, _RELATIONS[type(new)])
        else:
            return Conditions(known.parts, (*known.others, new))
    if new.formula.has(sp.nan, sp.zoo, sp.I):
        return IMPOSSIBLE
    known &= real_where(new.formula)
    if known.is_impossible or (added := _reduced(known, new)) is None:
        return IMPOSSIBLE
    parts = [*known.parts, *added]
    for part in list(parts) if added and len(parts) > 1 else ():
        index = parts.index(part)
        if (shorter := _reduced(Conditions((*parts[:index], *parts[index + 1 :])), part)) is None:
            return IMPOSSIBLE
        parts[index : index + 1] = shorter
    return Conditions(tuple(parts), known.others)


def _reduced(known: Conditions, condition: Condition) -> list[Condition] | None:
    """The simplest conditions that say the same where `known` holds. None if it cannot hold there."""
    formula, allowed = condition
    possible = known.signs(formula := known._chosen(formula))
    if possible <= allowed:
        return []
    if not possible & allowed:
        return None
    if len(possible & allowed) == 1:
        allowed = possible & allowed
    if -1 in allowed and 1 not in allowed:
        formula, allowed = -formula, _times(allowed, NEGATIVE)
    parts = _in_parts(known, formula, allowed)
    if parts is None:
        return [Condition(formula.as_content_primitive()[1] if formula.is_Add else formula, allowed)]
    found = [_reduced(known, part) for part in parts]
    return None if None in found else list(dict.fromkeys(itertools.chain(*filter(None, found))))


def _in_parts(known: Conditions, formula: sp.Expr, allowed: Signs) -> list[Condition] | None:
    """Simpler conditions that say the same together, if there are any."""
    if isinstance(formula, sp.Abs) and 0 not in allowed:
        return [Condition(formula.args[0], NONZERO)]
    if not formula.is_Pow and allowed in (POSITIVE, NONNEGATIVE) and (extreme := _as_extreme(formula)):
        options = [Condition(option, allowed) for option in extreme[1]]
        left = [option for option in options if known.signs(option.formula) & allowed]
        if extreme[0] is min or len(left) == 1:
            return options if extreme[0] is min else left
    if (simpler := _with_the_same_sign(formula)) != formula:
        return [Condition(simpler, allowed)]
    scale, product = _product(formula).as_independent(*formula.free_symbols, as_Add=False)
    if not (product.is_Mul or product.is_Pow):
        is_plain = product.is_Add or scale in (1, -1)
        return _as_bounds(formula, allowed) if is_plain else [Condition(sign(scale) * product, allowed)]
    kept, nonzero = [], []
    for factor in sp.Mul.make_args(product):
        base, power = factor.args if factor.is_Pow else (factor, sp.S.One)
        signs = known.signs(factor) if 0 in allowed else known.signs(factor) - NULL
        if len(signs) == 1 or allowed == NONZERO:
            kept.append(min(signs))
            nonzero.append(Condition(base, NONZERO))
        else:
            kept.append(_with_the_same_sign(base) if power.is_odd or allowed == NULL else factor)
            nonzero += [Condition(base, NONZERO)] if power.is_negative else []
    if sp.Mul(*kept) == product:
        return _as_bounds(formula, allowed)
    return nonzero if allowed == NONZERO else [*nonzero, Condition(sign(scale) * sp.Mul(*kept), allowed)]


def _as_bounds(formula: sp.Expr, allowed: Signs) -> list[Condition] | None:
    """A condition on a curved polynomial in one symbol as bounds on the symbol, if it describes an interval."""
    roots = _real_roots(formula)
    if not roots or allowed == NULL or any(root.has(sp.CRootOf) for root in roots):
        return None
    (symbol,) = formula.free_symbols
    between = [roots[0] - 1, *((a + b) / 2 for a, b in itertools.pairwise(roots)), roots[-1] + 1]
    inside = [k for k, point in enumerate(between) if sign(formula.xreplace({symbol: point})) > 0]
    if len(inside) != 1:
        return None
    ends = roots[max(inside[0] - 1, 0) : inside[0] + 1]
    if 0 in allowed and len(ends) < len(roots):
        return None
    return [Condition(sign(between[inside[0]] - end) * (symbol - end), allowed) for end in ends]
