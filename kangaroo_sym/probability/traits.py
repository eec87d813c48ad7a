"""The traits that a distribution is over, and the cells that they make."""

from __future__ import annotations

import copy
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, Self, cast

import numpy as np
import sympy as sp
from flint import fmpq

from kangaroo_sym import limits
from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.display.style import Shown, Style
from kangaroo_sym.errors import InputError, UnsupportedError
from kangaroo_sym.exact.linear.scalars import objects, scalar
from kangaroo_sym.exact.numbers.reading import read_number
from kangaroo_sym.exact.parameters.conditions import NOTHING, Conditions
from kangaroo_sym.language.suggestions import suggestion


@dataclass(frozen=True)
class Trait(Lazy):
    """A name with its `values` (text, truth values or exact numbers) or, if those cannot be listed, its `support`.

    `amounts` are what the values stand for, once their parameters have been given values.
    """

    name: str
    values: tuple[Any, ...] = ()
    support: sp.Set | None = None
    amounts: tuple[sp.Expr, ...] | None = field(default=None, compare=False, repr=False)

    @cached
    def is_boolean(self) -> bool:
        return bool(self.values) and all(isinstance(value, bool) for value in self.values)

    @cached
    def is_numeric(self) -> bool:
        return not any(isinstance(value, str | bool) for value in self.values)

    @cached
    def positions(self) -> dict[Any, int]:
        return {value: position for position, value in enumerate(self.values)}

    @cached
    def numbers(self) -> np.ndarray:
        """The values of a numeric trait, as scalars."""
        return objects(
            fmpq(value) if type(value) is int else scalar(value) for value in self.amounts or self.values
        )

    @cached
    def has_symbols(self) -> bool:
        return any(isinstance(value, sp.Basic) and value.free_symbols for value in self.values)

    @property
    def ends(self) -> tuple[sp.Expr, sp.Expr]:
        """Those of the support."""
        support = cast(sp.Set, self.support)
        if self.is_counted:
            return (
                (support.start, support.stop - 1) if support.step > 0 else (support.stop + 1, support.start)
            )
        return support.inf, support.sup

    @property
    def is_counted(self) -> bool:
        """Whether it is a range with a symbol at an end."""
        return isinstance(self.support, sp.Range) and bool(self.support.free_symbols)


class Traits(Lazy, Shown):
    """Some traits and their cells: all of a `Space` that features are read against."""

    assumed: Conditions = NOTHING  # of the parameters in the values

    def __init__(self, mapping: Mapping[Any, Any] | None = None, /, **traits: Any) -> None:
        if mapping is not None and not isinstance(mapping, Mapping):
            raise InputError("give a Space its traits by name, as in Space(face=range(1, 7)).")
        given = [*(mapping or {}).items(), *traits.items()]
        if not given:
            raise InputError("a Space needs at least one trait.")
        limits.check(len(given), limits.LINKED_TRAITS, "traits")
        read, count = list[Trait](), 0
        for name, values in given:
            read.append(_trait(name, values))
            limits.check(count := count + len(read[-1].values), 2 * limits.CELLS, "or more values of traits")
        self.traits = tuple(read)
        _refuse_repeats(self.names, "the traits' names")
        if not self.is_finite:
            self._require_few()
        self.is_anonymous = False
        self._known = {name.name: name for name, _ in given if isinstance(name, sp.Symbol)}
        self._known |= {
            s.name: s for t in self.traits if t.support is not None for s in t.support.free_symbols
        }
        self._known |= {
            s.name: s
            for t in self.traits
            if t.has_symbols
            for s in sp.Tuple(*filter(_is_symbolic, t.values)).free_symbols
        }
        for trait in (trait for trait in self.traits if trait.support is not None or trait.has_symbols):
            for name in set(
                map(
                    str,
                    sp.Tuple(
                        () if trait.support is None else trait.support, *filter(_is_symbolic, trait.values)
                    ).free_symbols,
                )
            ) & {*self.names}:
                raise UnsupportedError(f"the values of {trait.name} cannot depend on the trait {name}.")

    @classmethod
    def anonymous(cls, shape: Sequence[int]) -> Self:
        """The space of bare values: traits `x` or `x1, x2, ...`, numbered from 1. It matches any of its size."""
        names = ["x"] if len(shape) == 1 else [f"x{axis + 1}" for axis in range(len(shape))]
        space = cls({name: range(1, size + 1) for name, size in zip(names, shape)})
        space.is_anonymous = True
        return space

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Traits) and self.traits == other.traits

    def __hash__(self) -> int:
        return hash(self.names)

    @cached
    def shape(self) -> tuple[int, ...]:
        """The number of values of each trait."""
        self.require_finite("a list of cells")
        return self.sizes

    @cached
    def sizes(self) -> tuple[int, ...]:
        """The same, also where the cells are too many to list. It is 1 for an endless trait."""
        return tuple(len(trait.values) or 1 for trait in self.traits)

    @cached
    def positions(self) -> dict[str, int]:
        return {name: axis for axis, name in enumerate(self.names)}

    @cached
    def cells(self) -> tuple[tuple[Any, ...], ...]:
        """Each cell's values, with the last trait changing fastest."""
        self.require_finite("a list of cells")
        return tuple(itertools.product(*(trait.values for trait in self.traits)))

    @cached
    def symbols(self) -> tuple[sp.Symbol, ...]:
        """`Q_1` to `Q_n`, the probabilities of the cells."""
        return tuple(sp.Symbol(f"Q_{cell + 1}") for cell in range(math.prod(self.shape)))

    @cached
    def labels(self) -> dict[str, list[int]]:
        """For each text value, the axes of the traits that have it."""
        found: dict[str, list[int]] = {}
        for axis, trait in enumerate(self.traits):
            for value in trait.values:
                if isinstance(value, str):
                    found.setdefault(value, []).append(axis)
        return found

    def axis(self, trait: Any) -> int:
        """The position of a trait that is given by name, as a symbol, or by position."""
        if isinstance(trait, int) and -len(self.names) <= trait < len(self.names):
            return trait % len(self.names)
        name = trait.name if isinstance(trait, Trait | sp.Symbol) else str(trait)
        if name not in self.positions:
            raise InputError(f"there is no trait {name!r}. {suggestion(name, self.names)}")
        return self.positions[name]

    def axes(self, traits: Any) -> tuple[int, ...]:
        """The positions of one trait or of a list of distinct traits."""
        axes = tuple(map(self.axis, traits if isinstance(traits, list | tuple) else [traits]))
        _refuse_repeats([self.names[axis] for axis in axes], "the traits asked for")
        return axes

    def symbol(self, name: str) -> sp.Symbol:
        """The symbol of a trait or parameter: the user's own if they passed one, else a plain one."""
        return self._known.get(name) or sp.Symbol(name)

    def knowing(self, symbols: Iterable[sp.Symbol]) -> Self:
        """An equal space in which text that names one of `symbols` means that very symbol."""
        known = self._known | {symbol.name: symbol for symbol in symbols}
        if known == self._known:
            return self
        space = copy.copy(self)
        space._known = known
        return space

    def subspace(self, axes: Sequence[int]) -> Self:
        """The space of some of the traits, in the given order."""
        return self.with_traits(self.traits[axis] for axis in axes)

    def with_traits(self, traits: Iterable[Trait]) -> Self:
        space = type(self).__new__(type(self))
        space.traits = tuple(traits)
        space.is_anonymous, space._known, space.assumed = self.is_anonymous, self._known, self.assumed
        return space

    @cached
    def names(self) -> tuple[str, ...]:
        return tuple(trait.name for trait in self.traits)

    @cached
    def size(self) -> float:
        """The number of cells, which may be infinite."""
        return math.prod(self.sizes) if all(trait.values for trait in self.traits) else math.inf

    @property
    def is_finite(self) -> bool:
        return self.size < math.inf

    @cached
    def is_large(self) -> bool:
        """Whether the cells are finitely many, and too many to list."""
        return self.is_finite and not is_listed(self.sizes)

    def _require_few(self, remedy: str = "") -> None:
        limits.check(math.prod(self.sizes), limits.CELLS, "cells", remedy)
        limits.check(len(self.traits), limits.TRAITS, "traits", remedy)

    def require_finite(self, what: str) -> None:
        """Refuse `what` by name unless the cells can be listed."""
        if self.is_large:
            self._require_few(f"It takes them all for {what}.")
        for trait in self.traits:
            if trait.support is not None:
                count = "a symbolic number of" if trait.is_counted else "infinitely many"
                raise UnsupportedError(f"{what} is not supported here: {trait.name} takes {count} values.")

    def layout(self, style: Style) -> str:
        def values(trait: Trait) -> str:
            if trait.is_counted and not sp.Tuple(*trait.ends).has(sp.oo, -sp.oo):
                return style.pick("..", r", \ldots, ").join(map(style, trait.ends))
            if trait.support is not None:
                return style(trait.support)
            shown = style.shown(len(trait.values), 12)
            return ", ".join(style("..." if k is None else label(trait.values[k])) for k in shown)

        return style.lines(
            [
                style("...")
                if k is None
                else style(self.names[k]) + style.pick(": ", r"\colon ") + values(self.traits[k])
                for k in style.shown(len(self.traits), limits.TRAITS)
            ]
        )


def label(value: Any) -> Any:
    """A trait's value as it is displayed."""
    return str(value).lower() if isinstance(value, bool) else value


def _trait(name: Any, values: Any) -> Trait:
    if not isinstance(name, str | sp.Symbol) or not str(name).strip():
        raise InputError(f"a trait's name must be text, not {name!r}.")
    name = str(name)
    if isinstance(values, sp.Interval):
        return Trait(
            name,
            support=sp.Interval(_end(values.start), _end(values.end), values.left_open, values.right_open),
        )
    if isinstance(values, type(sp.S.Naturals)) or (
        isinstance(values, sp.Range) and not values.free_symbols and values.is_finite_set is False
    ):
        return Trait(name, support=values)
    if values is sp.S.Integers:
        return Trait(name, support=values)
    if isinstance(values, sp.Range) and values.free_symbols:
        if abs(values.step) != 1:
            raise UnsupportedError(f"a range of {name} with symbols needs the step 1.")
        return Trait(name, support=values)
    if isinstance(values, str | bytes | Set | Mapping) or not isinstance(values, Iterable):
        raise InputError(
            f"trait {name!r} needs an ordered list of values, a range or an interval, not {values!r:.60}."
        )
    if isinstance(values, sp.Range):
        values = range(int(values.start), int(values.stop), int(values.step))
    if isinstance(values, range):
        limits.check((values.stop - values.start) // values.step, limits.CELLS, f"values of {name}")
        listed = tuple(values)
    else:
        given = list(itertools.islice(values, limits.CELLS + 1))
        limits.check(len(given), limits.CELLS, f"or more values of {name}")
        listed = tuple(map(_value, given))
        _refuse_repeats(listed, f"the values of {name}")
    if not listed:
        raise InputError(f"trait {name!r} has no values.")
    return Trait(name, listed)


def _end(end: sp.Expr) -> sp.Expr:
    return end if end.is_infinite else read_number(end)


def _value(value: Any) -> Any:
    if isinstance(value, str):
        return str(value)
    if isinstance(value, bool | np.bool_) or value is sp.true or value is sp.false:
        return bool(value)
    number = read_number(value)
    return int(number) if number.is_Integer else number


def _refuse_repeats(values: Sequence[Any], where: str) -> None:
    if len(set(values)) < len(values):
        raise InputError(f"{Counter(values).most_common(1)[0][0]!r} appears twice among {where}.")


def _is_symbolic(value: object) -> bool:
    return isinstance(value, sp.Basic)


def is_listed(sizes: Sequence[int]) -> bool:
    return len(sizes) <= limits.TRAITS and math.prod(sizes) <= limits.CELLS
