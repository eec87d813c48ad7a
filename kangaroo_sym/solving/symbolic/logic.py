"""Conditions on real parameters: proofs that some cannot hold together, and a form with no redundant part.

Linear relations are decided by their polyhedron, and rational ones in a single parameter by their real roots.
Any other product of parameters is an unknown of its own, bounded by the signs of its factors and by products of
pairs of linear relations. There a redundant part may go unnoticed.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence

import sympy as sp
from sympy.core.relational import Relational

from kangaroo_sym import limits
from kangaroo_sym.exact.balls import sign
from kangaroo_sym.exact.scalars import scalar
from kangaroo_sym.numeric.graphs import connected
from kangaroo_sym.solving.shape import Shape, monomials
from kangaroo_sym.solving.system import System

Clause = tuple[Relational, ...]  # one of these must hold

_MOST_PARAMETERS = 10  # in one polyhedron, whose vertices can double with each
_MOST_CHOICES = 8  # clauses that are compared with each other, pair by pair
_SIGNS = {"<": {-1}, "<=": {-1, 0}, "==": {0}, "!=": {-1, 1}, ">=": {0, 1}, ">": {1}}


def is_impossible(relations: Iterable[sp.Basic]) -> bool:
    """Whether it is proved that no real values satisfy all the relations. False claims nothing."""
    clauses = _clauses(sp.And(*relations, evaluate=False))
    return () in clauses or any(_is_empty(_units(group)) for group in _groups(clauses))


def simplified(condition: sp.Basic) -> sp.Basic:
    """An equivalent condition, without the parts that are proved to follow from the others."""
    clauses = _clauses(condition)
    return sp.false if () in clauses else sp.And(*map(_shortened, _groups(clauses)))


def real_domain(formulas: Iterable[sp.Basic]) -> sp.Basic:
    """Where the roots, logarithms and quotients in some formulas have real values."""
    whole, needs = sp.Tuple(*formulas), []
    for power in whole.atoms(sp.Pow):
        if power.base.free_symbols and power.exp.is_number:
            needs += [] if power.exp.is_Integer else [power.base >= 0]
            needs += [sp.Ne(power.base, 0)] if power.exp.is_negative else []
    return sp.And(*needs, *(log.args[0] > 0 for log in whole.atoms(sp.log) if log.free_symbols))


@sp.cacheit
def _gap(relation: Relational) -> sp.Expr:
    return relation.lhs - relation.rhs


def _units(clauses: Sequence[Clause]) -> list[Relational]:
    return [clause[0] for clause in clauses if len(clause) == 1]


def _groups(clauses: Sequence[Clause]) -> list[list[Clause]]:
    """The clauses, in groups that share no parameter."""
    symbols = [sp.Tuple(*clause).free_symbols for clause in clauses]
    order = {symbol: k for k, symbol in enumerate(sp.ordered(set().union(*symbols)))}
    scopes = [{order[symbol] for symbol in own} for own in symbols]
    return [[c for c, scope in zip(clauses, scopes) if scope <= group] for group in connected(scopes)]


def _clauses(condition: sp.Basic) -> list[Clause]:
    """The condition as clauses that must all hold. What they say of one parameter alone is made linear."""
    alone: dict[sp.Symbol, list[Clause]] = {}
    clauses = []
    for part in sp.ordered(sp.And.make_args(sp.to_cnf(condition))):
        truths = {one: _truth(one) for one in sp.ordered(sp.Or.make_args(part))}
        if True not in truths.values():
            clause = tuple(one for one, truth in truths.items() if truth is None)
            symbols = sp.Tuple(*clause).free_symbols
            if len(symbols) == 1 and all(map(_is_rational, clause)):
                alone.setdefault(symbols.pop(), []).append(clause)
            else:
                clauses.append(clause)
    for symbol, own in alone.items():
        is_plain = all(len(clause) == 1 and _is_linear(clause[0]) for clause in own)
        clauses += own if is_plain else _on_the_line(own, symbol)
    return clauses


def _truth(relation: sp.Basic) -> bool | None:
    if not relation.is_Relational:
        return bool(relation)
    gap = _gap(relation)
    if gap.is_number:
        return sign(gap) in _SIGNS[relation.rel_op]
    possible = {-1, 0, 1} if _is_linear(relation) else _possible_signs(gap, [])
    return (
        True if possible <= _SIGNS[relation.rel_op] else None if possible & _SIGNS[relation.rel_op] else False
    )


def _possible_signs(formula: sp.Expr, known: Sequence[Relational]) -> set[int]:
    """Those that SymPy cannot rule out, for real parameters whose own signs the `known` relations may give."""
    signed = {}
    for symbol in formula.free_symbols:
        facts = {"real": True}
        for relation in known:
            own = relation.canonical
            if own.lhs == symbol and own.rhs.is_number and own.rel_op[0] in "<>":
                side = 1 if own.rel_op[0] == ">" else -1
                if (room := sign(own.rhs) * side) >= 0:
                    is_strict = room > 0 or own.rel_op in ("<", ">")
                    names = ("nonnegative", "positive") if side > 0 else ("nonpositive", "negative")
                    facts = {names[is_strict]: True}
        signed[symbol] = symbol if symbol.is_real and "real" in facts else sp.Dummy(**facts)
    value = formula.xreplace(signed)
    if not value.is_real:
        return {-1, 0, 1}
    answers = {-1: value.is_negative, 0: value.is_zero, 1: value.is_positive}
    return {side for side, answer in answers.items() if answer is not False}


@sp.cacheit
def _is_linear(relation: Relational) -> bool:
    return all(product == 1 or product.is_Symbol for product in monomials(_gap(relation)))


def _is_rational(relation: Relational) -> bool:
    """Whether it compares polynomials, or their quotients, with rational coefficients and a modest degree."""
    parts = list(sp.preorder_traversal(_gap(relation)))
    return all(
        part.is_Add
        or part.is_Mul
        or part.is_Symbol
        or part.is_Rational
        or (part.is_Pow and part.exp.is_Integer and abs(part.exp) <= limits.DEGREE)
        for part in parts
    )


def _on_the_line(clauses: Sequence[Clause], x: sp.Symbol) -> list[Clause]:
    """A clause for each stretch of the line on which `clauses` fail. No sign changes between adjacent roots."""
    quotients = {
        one: [sp.Poly(part, x) for part in sp.together(_gap(one)).as_numer_denom()]
        for clause in clauses
        for one in clause
    }
    factors = {f for pair in quotients.values() for part in pair for f, _ in part.factor_list()[1]}
    factor_of = {root: factor for factor in factors for root in factor.real_roots()}
    roots = sorted(factor_of, key=scalar)

    def holds_at(point: sp.Expr) -> bool:
        def side(part: sp.Poly) -> int:
            is_root = point in factor_of and part.rem(factor_of[point]).is_zero
            return 0 if is_root else sign(part.as_expr().xreplace({x: point}))

        signs = {one: (side(top), side(bottom)) for one, (top, bottom) in quotients.items()}
        return all(
            any(signs[one][1] and signs[one][0] * signs[one][1] in _SIGNS[one.rel_op] for one in clause)
            for clause in clauses
        )

    # The stretches are the roots and the gaps between them, each as its two ends.
    ends = [-sp.oo, *(root for root in roots for _ in range(2)), sp.oo]
    found: list[Clause] = []
    for holds, run in itertools.groupby(itertools.pairwise(ends), lambda pair: holds_at(_between(*pair))):
        stretches = list(run)
        (low, second), (last, high) = stretches[0], stretches[-1]
        if not holds and low == high:
            found.append((sp.Ne(x, low, evaluate=False),))
        elif not holds:
            below = [(sp.Lt if low == second else sp.Le)(x, low, evaluate=False)] if low.is_finite else []
            above = [(sp.Gt if last == high else sp.Ge)(x, high, evaluate=False)] if high.is_finite else []
            found.append((*below, *above))
    return found


def _between(low: sp.Expr, high: sp.Expr) -> sp.Expr:
    if low.is_finite and high.is_finite:
        return low if low == high else (low + high) / 2
    return low + 1 if low.is_finite else high - 1 if high.is_finite else sp.S.Zero


def _shape(relations: Sequence[Relational]) -> Shape:
    return Shape(System((1,), []), [sp.Dummy()], relations)


def _is_too_wide(relations: Sequence[sp.Basic]) -> bool:
    return len(sp.Tuple(*relations).free_symbols) > _MOST_PARAMETERS


def _has_wrong_sign(relations: Sequence[Relational]) -> bool:
    """Whether the signs of the parameters alone refute a relation that is not linear."""
    curved = (one for one in relations if not _is_linear(one))
    return any(not _possible_signs(_gap(one), relations) & _SIGNS[one.rel_op] for one in curved)


def _on_products(relations: Sequence[Relational]) -> list[Relational]:
    """What the linear relations imply for the products of parameters that the others hold (McCormick)."""
    products = {product for one in relations for product in monomials(_gap(one)) if not product.is_Atom}
    found = []
    for product in sp.ordered(products):
        signs = _possible_signs(product, relations)
        found += [
            sp.Rel(product, 0, op, evaluate=False) for op in (">", ">=", "<", "<=") if signs == _SIGNS[op]
        ]
    linear = [one for one in relations if products and _is_linear(one) and one.rel_op[0] in "<>"]
    for pair in itertools.combinations_with_replacement(linear, 2):
        both = sp.expand(sp.Mul(*(one.gts - one.lts for one in pair)))
        if all(product.is_Atom or product in products for product in monomials(both)):
            is_strict = all(0 not in _SIGNS[one.rel_op] for one in pair)
            found.append(sp.Rel(both, 0, ">" if is_strict else ">=", evaluate=False))
    return found


def _is_empty(relations: Sequence[Relational]) -> bool:
    if not relations or _is_too_wide(relations):
        return False
    if _has_wrong_sign(relations):
        return True
    shape = _shape([*relations, *_on_products(relations)])
    # A convex set that some hyperplanes cover lies in one of them.
    return shape.polyhedron.is_empty or any(
        not any(shape.polyhedron.reduced(shape.form(scalar(_gap(one)))).values()) for one in shape.unused
    )


def _shortened(clauses: Sequence[Clause]) -> sp.Basic:
    if _is_too_wide([one for clause in clauses for one in clause]):
        return sp.And(*(sp.Or(*clause) for clause in clauses))
    known: list[Relational] = []
    pending = list(clauses)
    while True:
        fresh = [one for one in _units(pending) if one.rel_op != "!="]
        pending = [clause for clause in pending if len(clause) > 1 or clause[0] not in fresh]
        before, known = known, known + fresh
        if _is_empty(known):
            return sp.false
        known = [
            _sharpened(_plain(one, [k for k in known if _is_linear(k)]), known, pending) for one in known
        ]
        pending = [_narrowed(clause, known) for clause in pending if not _follows(clause, known)]
        if () in pending:
            return sp.false
        if all(one.rel_op == "!=" for one in _units(pending)) and (known == before or not pending):
            break
    curved = list(dict.fromkeys(one for one in known if not _is_linear(one)))
    flat = _shape(
        [*(one for one in known if one not in curved), *(_shadow(known) if curved else ())]
    ).conditions()
    if flat is sp.false:
        return sp.false
    facets = [*(one for one in sp.ordered(sp.And.make_args(flat)) if one is not sp.true), *curved]
    facets = _needed(facets) if curved else facets
    return sp.And(*facets, *(sp.Or(*clause) for clause in _distinct(pending, known)))


def _shadow(relations: Sequence[Relational]) -> list[Relational]:
    """The linear bounds that follow from relations with products. They may make the longer ones redundant."""
    shape = _shape(relations)
    bounds = shape.polyhedron.projected_bounds(sum(product.is_Symbol for product in shape.products))
    found = (shape.relation(one.form, ">" if one.strict else ">=") for one in bounds)
    return [one for one in found if one.is_Relational]


def _plain(relation: Relational, known: Sequence[Relational]) -> Relational:
    """Without the factors whose strict sign is known, and with an equation's repeated factors once."""
    if _is_linear(relation):
        return relation
    kept, side = [], 1
    for factor in sp.Mul.make_args(sp.factor(_gap(relation))):
        signs = _possible_signs(factor, known) if factor.free_symbols else {sign(factor)}
        if signs in ({1}, {-1}):
            side *= min(signs)
        else:
            is_repeated = relation.rel_op in ("==", "!=") and factor.is_Pow and factor.exp.is_positive
            kept.append(factor.base if is_repeated else factor)
    shorter = sp.Rel(side * sp.Mul(*kept), 0, relation.rel_op, evaluate=False)
    return _written(shorter) if shorter.free_symbols and _is_linear(shorter) else relation


def _written(relation: Relational) -> Relational:
    """A linear relation as a person would write it."""
    shape, is_below = _shape([relation]), relation.rel_op[0] == "<"
    form = shape.form(scalar(-_gap(relation) if is_below else _gap(relation)))
    written = shape.relation(form, relation.rel_op.replace("<", ">"))
    return written if written.is_Relational else relation


def _sharpened(relation: Relational, known: Sequence[Relational], clauses: Sequence[Clause]) -> Relational:
    """A weak inequality as a strict one, if some clause fails wherever it is an equation."""
    if relation.rel_op not in ("<=", ">=") or len(clauses) > _MOST_CHOICES:
        return relation
    edge = [*known, sp.Eq(*relation.args, evaluate=False)]
    is_strict = any(all(_is_empty([*edge, one]) for one in clause) for clause in clauses)
    return sp.Rel(*relation.args, relation.rel_op[0], evaluate=False) if is_strict else relation


def _distinct(clauses: list[Clause], known: Sequence[Relational]) -> list[Clause]:
    """Without the clauses that another one implies."""

    def implies(first: Clause, second: Clause) -> bool:
        is_cheap = len(clauses) <= _MOST_CHOICES
        return all(one in second or (is_cheap and _follows(second, [*known, one])) for one in first)

    clauses = list(dict.fromkeys(clauses))
    for clause in sorted(clauses, key=len, reverse=True):
        if any(implies(other, clause) for other in clauses if other != clause):
            clauses.remove(clause)
    return clauses


def _needed(relations: list[Relational]) -> list[Relational]:
    """Relations with products of parameters, as they were written, without those that follow from the rest."""
    for one in relations[::-1]:
        others = [other for other in relations if other is not one]
        relations = others if _follows((one,), others) else relations
    return relations


def _follows(clause: Clause, known: Sequence[Relational]) -> bool:
    return _is_empty([*known, *(one.negated for one in clause)])


def _narrowed(clause: Clause, known: Sequence[Relational]) -> Clause:
    """Without the choices that `known` rules out."""
    kept = []
    for one in (_plain(choice, known) for choice in clause):
        sides = [sp.Rel(*one.args, op, evaluate=False) for op in "<>"] if one.rel_op == "!=" else [one]
        possible = [side for side in sides if not _is_empty([*known, side])]
        kept += [one] if len(possible) == 2 else possible
    return tuple(dict.fromkeys(_written(one) if _is_linear(one) else one for one in kept))
