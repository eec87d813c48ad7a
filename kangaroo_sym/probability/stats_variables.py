"""A `sympy.stats` variable as a formula on a space. Only its density is read: SymPy integrates nothing here."""

from __future__ import annotations

from typing import Any

import sympy as sp

from kangaroo_sym.errors import InputError, UnsupportedError
from kangaroo_sym.probability.space import Space


def is_variable(value: object) -> bool:
    """Whether something holds a random variable. `sympy.stats` is slow to import, and is not asked."""
    return isinstance(value, sp.Expr) and any(
        type(part).__module__.startswith("sympy.stats") for part in sp.preorder_traversal(value)
    )


def own_space(variable: Any, like: Space | None = None) -> Space:
    """The variable's values, with the traits' names of another space if that has as many."""
    distribution = _distribution(variable)
    if _is_counted(distribution):
        sets = [sp.Range(distribution.low, distribution.high + 1)]
    elif hasattr(distribution, "dict"):
        sets = [list(sp.ordered(_masses(distribution)))]
    else:
        support = distribution.set
        sets = list(support.args if isinstance(support, sp.ProductSet) else [support])
    stem = variable.symbol.name
    names = [stem] if len(sets) == 1 else [f"{stem}_{k + 1}" for k in range(len(sets))]
    return Space(dict(zip(like.names if like and len(like.names) == len(sets) else names, sets)))


def shared_space(first: Any, second: Any) -> Space:
    """All the values of two finite variables, or else those of the first that is not finite."""
    own = own_space(first)
    other = own_space(second, own)
    if own.is_finite and other.is_finite:
        return Space(
            {own.names[0]: list(sp.ordered({*map(sp.S, own.traits[0].values + other.traits[0].values)}))}
        )
    return other if own.is_finite else own


def formula_on(variable: Any, space: Space | None) -> tuple[Any, Space]:
    """Its cells or its density. A density keeps its own support, and takes only the names of `space`."""
    distribution, own = _distribution(variable), own_space(variable, space)
    if clash := {s.name for s in sp.Tuple(*distribution.args).free_symbols} & set(own.names):
        raise InputError(f"{min(clash)} is both a trait and a parameter of {variable}. Rename one.")
    if space and _is_discrete(space) != _is_discrete(own):
        raise InputError(f"one of {variable} and the space is continuous, and the other is not.")
    if _is_counted(distribution):
        masses = distribution.pmf(own.symbol(own.names[0]))
        return (masses.args[0].expr if masses.is_Piecewise else masses), own
    if not own.is_finite:
        density = distribution.pdf(*map(own.symbol, own.names))
        return density.rewrite([sp.beta, sp.catalan], sp.gamma), own
    masses, space = _masses(distribution), space or own
    if not space.is_finite:
        x = space.symbol(space.names[0])
        return sp.Piecewise(*((mass, sp.Eq(x, value)) for value, mass in masses.items()), (0, True)), space
    values = list(map(sp.S, space.traits[0].values)) if space.traits[0].is_numeric else []
    if len(space.names) > 1 or not masses.keys() <= set(values):
        raise InputError(f"{variable} has values that the space has not.")
    return [masses.get(value, 0) for value in values], space


def weights_on(variable: Any, space: Space) -> Any:
    """As a prior, which may reach past the space or cover only a part of it."""
    formula, own = formula_on(variable, space)
    if own.is_finite or own == space:
        return formula
    sides = [
        side * own.symbol(trait.name) >= side * end
        for trait in own.traits
        for side, end in zip((1, -1), trait.ends)
        if not end.is_infinite
    ]
    weight = sp.Piecewise((formula, sp.And(*sides)), (0, True))
    if not space.is_finite:
        return weight
    values = space.traits[0].values
    if len(space.names) > 1 or not all(isinstance(value, int | sp.Integer) for value in values):
        raise InputError(f"{variable} takes whole numbers, and the space has other values.")
    return [weight.subs(own.symbol(own.names[0]), value) for value in values]


def _is_discrete(space: Space) -> bool:
    return space.is_finite or not any(isinstance(trait.support, sp.Interval) for trait in space.traits)


def _distribution(variable: Any) -> Any:
    if not hasattr(variable, "pspace") or not hasattr(variable.pspace, "distribution"):
        raise UnsupportedError(
            f"{variable} is no single sympy.stats variable. Give its density as a formula."
        )
    return variable.pspace.distribution


def _masses(distribution: Any) -> dict[sp.Expr, sp.Expr]:
    if distribution.is_symbolic:
        raise UnsupportedError("a variable whose number of values is a symbol is not supported.")
    return {sp.S(value): mass for value, mass in distribution.dict.items()}


def _is_counted(distribution: Any) -> bool:
    """Whether its number of values is a symbol, as it may be for a binomial or a die."""
    return hasattr(distribution, "high") and bool(distribution.is_symbolic)
