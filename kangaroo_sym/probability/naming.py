"""Cells in terms of names for what repeats in them, so that a solution shows as `x^k/Z`."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence
from operator import methodcaller
from typing import NamedTuple

import numpy as np
import sympy as sp

from kangaroo_sym.display.style import Style
from kangaroo_sym.exact.forms.shapes import size
from kangaroo_sym.exact.linear.scalars import entrywise, exactly, expression, objects

NAMED_CELLS = 4096
_WORTH_A_NAME = 5  # operations


class Tilt(NamedTuple):
    """The logarithm of each positive cell is `log(weight) + multipliers . features - log_partition`."""

    features: Sequence[np.ndarray]
    multipliers: Sequence[sp.Expr]
    log_partition: sp.Expr
    weights: np.ndarray | None


class Naming(NamedTuple):
    """Each definition may use the names before it."""

    cells: np.ndarray
    definitions: dict[sp.Symbol, sp.Expr]
    numbers: Sequence[tuple[sp.Expr, sp.Symbol]] = ()  # what some of the names come to

    def shown_by(self, style: Style) -> np.ndarray:
        """The cells, in names that the style is told to define."""
        key = tuple(self.definitions.items())
        names = {name: style.name(name, key) for name in self.definitions}
        style.known_as |= {number: names[name] for number, name in self.numbers}
        style.define(key, lambda: [style.equation(names[name], value.xreplace(names)) for name, value in key])
        return (
            self.cells
            if all(a == b for a, b in names.items())
            else entrywise(lambda c: c.xreplace(names), self.cells)
        )


def unused(letters: str, taken: Iterable[str]) -> str:
    """The first of some letters that starts no name that is taken, with primes if need be."""
    stems = {name.partition("_")[0] for name in taken}
    return next(
        name for k in itertools.count() for letter in letters if (name := letter + "'" * k) not in stems
    )


def as_powers(tilt: Tilt, support: np.ndarray, taken: set[str]) -> Naming:
    """For multipliers that are multiples of logarithms. Each base that is no fraction gets a name."""
    logs = [(y.as_coeff_Mul(), table) for y, table in zip(tilt.multipliers, tilt.features) if y != 0]
    bases = dict.fromkeys(sp.exp(log) for (_, log), _ in logs if not sp.exp(log).is_Rational)
    letter, z = unused("xztu", taken), sp.Symbol(unused("Z", taken))
    names = {
        base: sp.Symbol(letter if len(bases) == 1 else f"{letter}_{k + 1}") for k, base in enumerate(bases)
    }
    terms = entrywise(expression, exactly(support) * (1 if tilt.weights is None else tilt.weights))
    for (multiple, log), table in logs:
        base = names.get(sp.exp(log), sp.exp(log))
        terms = terms * np.power(objects([base]), entrywise(expression, exactly(table)) * multiple)
    definitions = {**{name: base for base, name in names.items()}, z: sp.Add(*terms.flat)}
    return Naming(terms * (1 / z), definitions, [*names.items(), (sp.exp(tilt.log_partition), z)])


def with_repeats_named(cells: np.ndarray, taken: set[str]) -> Naming | None:
    """A long sum that divides most cells is Z, and a long root that several hold is r."""
    formulas = entrywise(expression, cells)
    if sp.Tuple(*formulas.flat).has(sp.Piecewise):
        return None
    definitions: dict[sp.Symbol, sp.Expr] = {}
    roots = Counter(
        p.base for cell in formulas.flat for p in cell.atoms(sp.Pow) if p.exp is sp.S.Half and p.free_symbols
    )
    for base in sp.ordered(
        base for base, count in roots.items() if count > 2 and size(base) >= _WORTH_A_NAME
    ):
        name = sp.Symbol(unused("rst", taken | {name.name for name in definitions}))
        definitions[name] = sp.sqrt(base)
        formulas = entrywise(methodcaller("subs", sp.sqrt(base), name), formulas)
    below = Counter(
        f.base for cell in formulas.flat for f in sp.Mul.make_args(cell) if f.is_Pow and f.exp == -1
    )
    for total, count in below.most_common(1):
        if total.is_Add and count > max(1, int((cells != 0).sum()) // 2) and size(total) >= _WORTH_A_NAME:
            name = sp.Symbol(unused("Z", taken))
            definitions[name] = total
            formulas = entrywise(methodcaller("xreplace", {total: name}), formulas)
    return Naming(formulas, definitions) if definitions else None
