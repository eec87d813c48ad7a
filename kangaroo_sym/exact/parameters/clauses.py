"""Conditions on real parameters: proofs that some cannot hold together, and a form with no redundant part.

Linear relations are decided by their polyhedron, and rational ones in a single parameter by their real roots.
Among other products of parameters a redundant part may go unnoticed.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import sympy as sp
from sympy.core.relational import Relational

from kangaroo_sym.exact.forms.shortening import factored
from kangaroo_sym.exact.linear.scalars import scalar
from kangaroo_sym.exact.parameters.line import Clause, on_the_line
from kangaroo_sym.exact.parameters.polyhedron import Unknowns
from kangaroo_sym.exact.parameters.signs import Condition, Facts, is_linear, is_rational_function
from kangaroo_sym.numeric.graphs import connected

_MOST_PARAMETERS = 10  # in one polyhedron, whose vertices can double with each
_MOST_CHOICES = 8  # clauses that are compared with each other, pair by pair


def is_impossible(relations: Iterable[sp.Basic]) -> bool:
    """Whether it is proved that no real values satisfy all the relations. False claims nothing."""
    clauses = _clauses(_apart(sp.And(*relations))[0])
    return () in clauses or any(_is_empty(_units(group)) for group in _groups(clauses))


def simplified(condition: sp.Basic) -> sp.Basic:
    """An equivalent condition, without the parts that are proved to follow from the others."""
    plain, others = _apart(condition)
    clauses = _clauses(plain)
    return sp.false if () in clauses else sp.And(*map(_shortened, _groups(clauses)), *others)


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
            if len(symbols) == 1 and all(is_rational_function(_gap(one)) for one in clause):
                alone.setdefault(symbols.pop(), []).append(clause)
            else:
                clauses.append(clause)
    for symbol, own in alone.items():
        is_plain = all(len(clause) == 1 and _is_linear(clause[0]) for clause in own)
        clauses += own if is_plain else on_the_line(own, symbol)
    return clauses


def _truth(relation: sp.Basic) -> bool | None:
    if not relation.is_Relational:
        return bool(relation)
    formula, wanted = Condition.of(relation)
    possible = Facts().signs(formula)
    return True if possible <= wanted else None if possible & wanted else False


def _apart(condition: sp.Basic) -> tuple[sp.Basic, list[sp.Basic]]:
    """The part that compares finite formulas, and the parts that no sign is read from."""

    def is_plain(part: sp.Basic) -> bool:
        if isinstance(part, sp.And | sp.Or | sp.Not):
            return all(map(is_plain, part.args))
        return not part.args or (part.is_Relational and not part.has(sp.oo, sp.Integral, sp.Sum))

    plain, others = sp.sift(sp.And.make_args(condition), is_plain, binary=True)
    return sp.And(*plain), others


def _is_too_wide(relations: Sequence[sp.Basic]) -> bool:
    return len(sp.Tuple(*relations).free_symbols) > _MOST_PARAMETERS


def _facts(relations: Iterable[Relational]) -> Facts:
    return Facts(tuple(map(Condition.of, relations)))


def _is_linear(relation: Relational) -> bool:
    return is_linear(_gap(relation))


def _is_empty(relations: Sequence[Relational]) -> bool:
    return not _is_too_wide(relations) and _facts(relations).is_empty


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
        pending = (
            [tuple(widest(clause, known)) for clause in pending] if len(pending) <= _MOST_CHOICES else pending
        )
        if () in pending:
            return sp.false
        if all(one.rel_op == "!=" for one in _units(pending)) and (known == before or not pending):
            break
    curved = list(dict.fromkeys(one for one in known if not _is_linear(one)))
    flat = Unknowns(
        [*(one for one in known if one not in curved), *(_shadow(known) if curved else ())]
    ).conditions()
    if flat is sp.false:
        return sp.false
    facets = [*(one for one in sp.ordered(sp.And.make_args(flat)) if one is not sp.true), *curved]
    facets = _needed(facets) if curved else facets
    return sp.And(*facets, *(sp.Or(*clause) for clause in _distinct(pending, known)))


def _shadow(relations: Sequence[Relational]) -> list[Relational]:
    """The linear bounds that follow from relations with products. They may make the longer ones redundant."""
    shape = Unknowns(relations)
    bounds = shape.polyhedron.projected_bounds(sum(product.is_Symbol for product in shape.products))
    found = (shape.relation(one.form, ">" if one.strict else ">=") for one in bounds)
    return [one for one in found if one.is_Relational]


def _plain(relation: Relational, known: Sequence[Relational]) -> Relational:
    """Without the factors whose strict sign is known, and with an equation's repeated factors once."""
    if _is_linear(relation):
        return relation
    kept, side = [], 1
    for factor in sp.Mul.make_args(factored(_gap(relation))):
        signs = _facts(known).signs(factor)
        if signs in ({1}, {-1}):
            side *= min(signs)
        else:
            is_repeated = relation.rel_op in ("==", "!=") and factor.is_Pow and factor.exp.is_positive
            kept.append(factor.base if is_repeated else factor)
    shorter = sp.Rel(side * sp.Mul(*kept), 0, relation.rel_op, evaluate=False)
    return _written(shorter) if shorter.free_symbols and _is_linear(shorter) else relation


def _written(relation: Relational) -> Relational:
    """A linear relation as a person would write it."""
    shape, is_below = Unknowns([relation]), relation.rel_op[0] == "<"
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


def widest(options: Iterable[sp.Basic], known: Sequence[Relational] = ()) -> list[sp.Basic]:
    """Alternatives, without those that can hold only where another does."""
    kept = list(sp.ordered(set(options)))
    for one in list(kept):
        if len(kept) > 1 and is_impossible([*known, one, *(~other for other in kept if other != one)]):
            kept.remove(one)
    return kept
