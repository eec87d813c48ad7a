"""The values of a syntax tree on a finite space.

A table has one axis per trait, of length 1 for each trait that it does not read. An event's table is boolean;
any other holds scalars.
"""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
import sympy as sp
from flint import fmpq

from kangaroo_sym.errors import InputError, UnsupportedError
from kangaroo_sym.exact.linear.scalars import (
    Scalar,
    entrywise,
    exactly,
    expression,
    objects,
    parameters_in,
    scalar,
)
from kangaroo_sym.exact.numbers.balls import COMPARISONS
from kangaroo_sym.language.grammar import CONSTANTS
from kangaroo_sym.language.nodes import (
    Call,
    Known,
    Moment,
    Name,
    Node,
    Number,
    Operation,
    Relation,
    Values,
    Word,
    is_a,
)
from kangaroo_sym.language.suggestions import suggestion
from kangaroo_sym.language.writing import write
from kangaroo_sym.numeric.precision import quietly
from kangaroo_sym.probability.arithmetic import (
    LARGEST_POWER,
    bounded,
    call,
    check_power,
    reciprocal,
    small_power,
)
from kangaroo_sym.probability.traits import Trait, Traits, label


def constant(tree: Node, space: Traits) -> Scalar:
    """The value of a tree that reads no trait."""
    return _values(tree, space, False)


@quietly
def table(tree: Node, space: Traits) -> np.ndarray:
    """The table of a feature."""
    return _array(_values(tree, space, True), space)


@quietly
def event(tree: Node, space: Traits) -> np.ndarray:
    """The boolean table of an event."""
    parts = tree.parts
    match tree:
        case Relation(signs):
            return reduce(operator.and_, (_compare(*one, space) for one in zip(signs, parts, parts[1:])))
        case Operation("and" | "or" as kind):
            return reduce(
                operator.and_ if kind == "and" else operator.or_, (event(part, space) for part in parts)
            )
        case Operation("not"):
            return ~event(parts[0], space)
        case Operation("->"):
            return ~event(parts[0], space) | event(parts[1], space)
        case Operation("in"):
            return reduce(operator.or_, (_compare("=", parts[0], value, space) for value in parts[1:]))
        case Word() | Number() | Operation("neg", parts=(Number(),)):
            return _bare_value(tree, space)
        case Operation("+") if all(
            isinstance(part.parts[0] if is_a(part, "neg") else part, Name) for part in parts
        ):
            raise InputError(f"{write(tree)} is not an event. Put a label with a hyphen in quotes.")
    values = table(tree, space)
    if not (isinstance(tree, Values | Known) or is_a(tree, "vector")) or not set(values.flat) <= {0, 1}:
        raise InputError(f"{write(tree):.80} is not an event: it is not true or false in each cell.")
    return values.astype(bool)


def _values(tree: Node, space: Traits, in_cells: bool) -> Scalar | np.ndarray:
    """A scalar, or a table where the tree reads traits."""
    parts = tree.parts
    match tree:
        case Number(value):
            if isinstance(value, sp.Basic) and value.has(sp.oo, -sp.oo, sp.nan):
                raise InputError(f"{value} is not a finite number.")
            return scalar(value)
        case Name(text) if text not in space.names and text not in space.labels:
            return _parameter(text, space)
        case Moment() | Operation("±"):
            raise InputError(f"{write(tree)} cannot stand here.")
        case Call() | Operation("+" | "*" | "neg" | "inv" | "^"):
            operands = [_values(part, space, in_cells) for part in parts]
            if is_a(tree, "^") and not in_cells:  # a target is factored and solved for
                check_power(sp.Pow(*map(expression, operands), evaluate=False), LARGEST_POWER)
            return _arithmetic(tree, [exactly(o) if isinstance(o, np.ndarray) else o for o in operands])
        case _ if not in_cells:
            raise InputError(f"{write(tree)} depends on the cell, so it must stand inside P(...) or E(...).")
        case Known(feature):
            return feature.table
        case Operation("if"):
            return np.where(event(parts[0], space), *(exactly(table(part, space)) for part in parts[1:]))
        case Values(cells):
            return _by_cell(cells, space)
        case Operation("vector"):
            return _by_cell(objects(constant(part, space) for part in parts), space)
        case Word(text) if text in space.names and space.traits[axis := space.axis(text)].is_numeric:
            return _along(space.traits[axis].numbers, axis, space)
    return event(tree, space)


def _arithmetic(tree: Call | Operation, operands: list[Scalar]) -> Scalar | np.ndarray:
    kind = tree.kind if isinstance(tree, Operation) else None
    if kind == "+":
        return sum(operands[1:], operands[0])
    if kind == "*":
        return reduce(lambda a, b: bounded(a * b), operands)
    if kind == "neg":
        return -operands[0]
    function: Callable[..., Scalar] = partial(call, tree.function if isinstance(tree, Call) else sp.Pow)
    function = reciprocal if kind == "inv" else function
    if not any(isinstance(operand, np.ndarray) for operand in operands):
        return function(*operands)
    if kind == "^" and (power := small_power(*operands)) is not None:
        return operands[0] ** power
    done: dict[tuple[Any, ...], Scalar] = {}
    cells = np.broadcast(*(o if isinstance(o, np.ndarray) else objects([o]) for o in operands))
    return objects(done[c] if c in done else done.setdefault(c, function(*c)) for c in cells).reshape(
        cells.shape
    )


def _parameter(name: str, space: Traits) -> Scalar:
    if name == "oo":
        raise InputError("oo is not a finite number.")
    check_parameter(name)
    return scalar(CONSTANTS.get(name) or space.symbol(name))


def check_parameter(name: str) -> None:
    """Refuse a name that is surely a slip, and no parameter."""
    if name.lower() in ("nan", "inf", "infinity", "none", "null", "true", "false") or name == "NA":
        raise InputError(f"{name} is not a finite number.")
    refuse_bare_product(name)


def refuse_bare_product(name: str) -> None:
    """Refuse an unknown name such as `2x`."""
    if name[0].isdigit():
        found = re.fullmatch(r"([\d.]+)([^\W\d]\w*)", name)
        example = f"{found[1]}*{found[2]}" if found else "2*x"
        raise InputError(f"{name!r} is no number, trait or value. Write * for a product, as in {example}.")


def _array(values: Any, space: Traits) -> np.ndarray:
    return values if isinstance(values, np.ndarray) else objects([values]).reshape((1,) * len(space.traits))


def _along(values: np.ndarray, axis: int, space: Traits) -> np.ndarray:
    return values.reshape((1,) * axis + (-1,) + (1,) * (len(space.traits) - axis - 1))


def _by_cell(values: np.ndarray, space: Traits) -> np.ndarray:
    """One value per cell, with the axes that it does not depend on cut to length 1."""
    if values.shape not in (space.shape, (math.prod(space.shape),)):
        found = " x ".join(map(str, values.shape))
        raise InputError(f"{found} values were given, but the space has {math.prod(space.shape)} cells.")
    values = values.reshape(space.shape)
    for axis in range(values.ndim):
        first = values.take([0], axis)
        if values.flat[0] == values.take([-1], axis).flat[0] and (values == first).all():
            values = first
    return values


def _indicator(axis: int, position: int, space: Traits) -> np.ndarray:
    values = np.zeros(len(space.traits[axis].values), dtype=bool)
    values[position] = True
    return _along(values, axis, space)


def _position(trait: Trait, tree: Node, space: Traits) -> int | None:
    """Which of the trait's values `tree` names, if any."""
    match tree:
        case _ if trait.has_symbols and not any(
            isinstance(p, Word) and p.text in space.names for p in tree.walk()
        ):
            amount = expression(constant(tree, space))
            return next((k for k, value in enumerate(trait.values) if sp.expand(value - amount) == 0), None)
        case Word(text):
            truth = {"true": True, "false": False}.get(text.lower()) if trait.is_boolean else None
            return trait.positions.get(text if truth is None else truth)
        case Number(_, typed) if typed in trait.positions:
            return trait.positions[typed]
        case Number() | Operation("neg", parts=(Number(),)):
            return trait.positions.get(expression(constant(tree, space)))
    return None


def _bare_value(tree: Node, space: Traits) -> np.ndarray:
    """An event that is a boolean trait, or a value that only one trait has."""
    name = tree.text if isinstance(tree, Word) else write(tree)
    if name in space.names and space.traits[axis := space.axis(name)].is_boolean:
        return _along(np.array(space.traits[axis].values), axis, space)
    owners = [
        (a, k)
        for a, trait in enumerate(space.traits)
        if not trait.has_symbols and (k := _position(trait, tree, space)) is not None
    ]
    if len(owners) == 1:
        return _indicator(*owners[0], space)
    if owners:
        names = [space.names[axis] for axis, _ in owners]
        raise InputError(
            f"{name!r} is a value of {' and '.join(names)}. Say which, as in {names[0]} = {write(tree)}."
        )
    if name in space.names:
        example = f"{name} = {label(space.traits[space.axis(name)].values[0])}"
        raise InputError(f"{name!r} is a trait, not an event or a number. Give it a value, as in {example}.")
    if name.endswith("'"):
        raise InputError(f"{name!r} is not an event in this space. For a complement, write ~{name[:-1]}.")
    raise InputError(
        f"{name!r} is not an event in this space. {suggestion(name, [*space.labels, *space.names])}"
    )


def _compare(sign: str, left: Node, right: Node, space: Traits) -> np.ndarray:
    for one, other in ((left, right), (right, left)) if sign in ("=", "!=") else ():
        if isinstance(one, Word) and one.text in space.names:
            equal = _trait_equals(space.axis(one.text), other, space)
            if equal is not None:
                return equal if sign == "=" else ~equal
    difference = exactly(table(left, space)) - exactly(table(right, space))
    if parameters_in(difference):
        difference = entrywise(partial(_sign_of, space=space, is_equation=sign in ("=", "!=")), difference)
    if sign in ("=", "!="):
        return difference.astype(bool) ^ (sign == "=")
    return entrywise(lambda value: COMPARISONS[sign](value, fmpq(0)), difference).astype(bool)


def _sign_of(gap: Scalar, space: Traits, is_equation: bool) -> fmpq:
    """Only the parameters in a trait's values may stand in an event."""
    own = {s for trait in space.traits if trait.has_symbols for s in sp.Tuple(*trait.values).free_symbols}
    for unknown in map(str, expression(gap).free_symbols - own):
        raise InputError(f"{unknown!r} in an event is no trait or value. {suggestion(unknown, space.names)}")
    signs = space.assumed.signs(expression(gap))
    if len(signs) > 1 and not (is_equation and 0 not in signs):
        raise UnsupportedError(
            f"this event depends on the sign of {expression(gap)}. State it, as in {expression(gap)} > 0."
        )
    return fmpq(max(signs))


def _trait_equals(axis: int, value: Node, space: Traits) -> np.ndarray | None:
    """Where a trait equals a value or another trait. None leaves it to a comparison of numbers."""
    trait = space.traits[axis]
    position = _position(trait, value, space)
    if position is not None:
        return _indicator(axis, position, space)
    if isinstance(value, Word) and value.text in space.names:
        other = space.axis(value.text)
        first, second = (
            _along(objects(space.traits[k].amounts or space.traits[k].values), k, space)
            for k in (axis, other)
        )
        return first == second
    if (trait.is_numeric or trait.is_boolean) and not isinstance(value, Word | Number):
        return None
    name = value.text if isinstance(value, Word) else write(value)
    known = [str(label(known)) for known in trait.values[:2000]]
    raise InputError(f"{trait.name} has no value {name!r}. {suggestion(name, known)}")
