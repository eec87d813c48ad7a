"""Syntax trees as SymPy expressions and truth values."""

from __future__ import annotations

import itertools
import operator
from functools import partial

from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.linear.scalars import expression
from kangaroo_sym.exact.numbers.balls import sp
from kangaroo_sym.language.grammar import CONSTANTS
from kangaroo_sym.language.nodes import Call, Known, Name, Node, Number, Operation, Relation, Word, is_a
from kangaroo_sym.language.writing import write
from kangaroo_sym.probability import tabulation
from kangaroo_sym.probability.arithmetic import checked_call
from kangaroo_sym.probability.codes import listed_event
from kangaroo_sym.probability.traits import Traits

_RELATIONS = {"=": sp.Eq, "!=": sp.Ne, "<": sp.Lt, "<=": sp.Le, ">": sp.Gt, ">=": sp.Ge}
_ARITHMETIC = {
    "+": sp.Add,
    "*": sp.Mul,
    "neg": operator.neg,
    "inv": lambda a: 1 / a,
    "^": partial(checked_call, sp.Pow),
}
_LOGIC = {"not": sp.Not, "and": sp.And, "or": sp.Or, "->": sp.Implies}


def as_indicator(event: sp.Basic) -> sp.Expr:
    return sp.Piecewise((1, event), (0, True))


def formula(tree: Node, space: Traits | None) -> sp.Expr:
    """A tree as a SymPy expression."""
    match tree:
        case Number(value):
            return expression(value)
        case Word(text) if space and text in space.names and _is_a_number(text, space):
            return space.symbol(text)
        case Word(text) if space and not space.is_finite and (text in space.names or text in space.labels):
            return as_indicator(condition(tree, space))
        case Name(text) if text in CONSTANTS:
            return CONSTANTS[text]
        case Name(text):
            tabulation.check_parameter(text)
            return space.symbol(text) if space else sp.Symbol(text)
        case Known(feature):
            return feature.expression
        case Operation("if", parts=(test, first, second)):
            return sp.Piecewise(
                (formula(first, space), condition(test, space)), (formula(second, space), True)
            )
        case Relation() | Operation("not" | "and" | "or" | "->" | "in"):
            return as_indicator(condition(tree, space))
        case Call(function):
            result = checked_call(function, *(formula(part, space) for part in tree.parts))
        case Operation(kind) if kind in _ARITHMETIC:
            result = _ARITHMETIC[kind](*(formula(part, space) for part in tree.parts))
        case _:
            raise InputError(f"{write(tree):.80} cannot stand in a formula.")
    if result.has(sp.nan, sp.zoo, sp.I):
        raise InputError(f"{write(tree):.80} is not a real number.")
    return result


def _is_a_number(name: str, space: Traits) -> bool:
    return space.is_finite or space.traits[space.axis(name)].is_numeric


def condition(tree: Node, space: Traits | None) -> sp.Basic:
    """A tree as a SymPy truth value."""
    if isinstance(tree, Operation) and tree.kind in _LOGIC:
        return _LOGIC[tree.kind](*(condition(part, space) for part in tree.parts))
    if space and not space.is_finite and (event := listed_event(tree, space)) is not None:
        return event
    if not isinstance(tree, Relation) and not is_a(tree, "in"):
        raise InputError(f"{write(tree):.80} is not an event. Write a comparison, such as x > 1.")
    operands = [formula(part, space) for part in tree.parts]
    if not isinstance(tree, Relation):
        return sp.Or(*(sp.Eq(operands[0], value) for value in operands[1:]))
    try:
        return sp.And(
            *(_RELATIONS[sign](*pair) for sign, pair in zip(tree.signs, itertools.pairwise(operands)))
        )
    except TypeError as error:
        raise InputError(f"{write(tree):.80} compares numbers that are not real.") from error
