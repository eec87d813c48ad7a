"""The Fisher information of a distribution with parameters: the covariance of its scores."""

from __future__ import annotations

import itertools
import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import sympy as sp
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from kangaroo_sym.domains.charts import Coordinates
from kangaroo_sym.domains.line.factors import Normal
from kangaroo_sym.domains.line.integrals.integration import Integral, Sum
from kangaroo_sym.domains.line.law import Density
from kangaroo_sym.domains.line.supports.pieces import Piece
from kangaroo_sym.domains.line.supports.system import rename
from kangaroo_sym.domains.line.supports.terms import over_a_kernel
from kangaroo_sym.domains.waiting.function import Waiting
from kangaroo_sym.errors import InputError, UnsupportedError
from kangaroo_sym.exact.forms.field import Field
from kangaroo_sym.exact.forms.fraction import fraction_sum
from kangaroo_sym.exact.forms.generators import kinks, real_derivative
from kangaroo_sym.exact.forms.presentation import presented
from kangaroo_sym.exact.forms.shortening import factored, with_cases_outermost
from kangaroo_sym.exact.linear.contraction import contract
from kangaroo_sym.exact.linear.scalars import objects
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber
from kangaroo_sym.exact.parameters.conditions import NOTHING, Conditions
from kangaroo_sym.geometry.region import Region
from kangaroo_sym.geometry.statistics import Statistics
from kangaroo_sym.geometry.tensors.arrays import symmetric, symmetric_array
from kangaroo_sym.geometry.tensors.manifold import listed, read_formulas
from kangaroo_sym.language.suggestions import suggestion
from kangaroo_sym.probability.cumulants import central
from kangaroo_sym.probability.distribution import Distribution
from kangaroo_sym.probability.evaluation import Components, as_components
from kangaroo_sym.probability.formulas import formula
from kangaroo_sym.probability.operators import tree_of
from kangaroo_sym.probability.space import Space
from kangaroo_sym.probability.stats_variables import is_variable

_HALF_LINE = sp.Interval(0, sp.oo)
Entries = dict[tuple[int, ...], sp.Expr]


class Information(NamedTuple):
    """`covariance` is that of jointly normal traits."""

    matrix: sp.ImmutableMatrix
    statistics: Statistics
    covariance: sp.MatrixBase | None = None


def fisher_information(
    source: Any, coordinates: Any, space: Space | None, assuming: list[Any]
) -> Information:
    source = Distribution(source, space) if is_variable(source) else source
    if isinstance(source, Distribution):
        space = source.space
    elif space is not None and not isinstance(space, Space):
        raise InputError(f"space must be a Space, not {space!r:.60}.")
    if space is not None and space.size == math.inf:
        return _of_density(source, coordinates, space, assuming)
    if isinstance(source, str | sp.Expr) and not isinstance(source, sp.MatrixBase):
        if space is None:
            raise InputError("a density needs its support, as in space=Space(x=S.Reals).")
        source = space.vector(source)
    return _of_cells(np.array(listed(source), dtype=object).ravel().tolist(), coordinates, assuming)


def _of_cells(given: list[Any], coordinates: Any, assuming: list[Any]) -> Information:
    symbols, cells = read_formulas(coordinates, given)
    _require_parameters(symbols, sp.Tuple(*cells).free_symbols)
    if sp.Tuple(*cells).has(sp.Piecewise, Waiting):
        raise UnsupportedError(
            "a Fisher metric needs one explicit formula for each cell. Use the problem's family."
        )
    field = Field(cells, symbols, order=1)
    if excess := fraction_sum([*map(field, cells), field(sp.S.NegativeOne)]):
        raise InputError(f"the probabilities sum to {field.expression(excess + 1)}, not 1.")
    region = Region(_assumed(assuming, sp.Tuple(*cells).free_symbols), tuple(cells))
    matrix = sp.ImmutableMatrix(_moments_of_cells(cells, symbols, 2))
    return Information(matrix, Statistics(symbols, partial(_moments_of_cells, cells, symbols, 3), region))


def _moments_of_cells(cells: list[sp.Expr], symbols: tuple[sp.Symbol, ...], order: int) -> np.ndarray:
    field = Field(cells, symbols, order=1)
    fractions = objects(fraction for fraction in map(field, cells) if fraction)
    slopes = objects(cell.diff(k) for k in range(len(symbols)) for cell in fractions).reshape(
        len(symbols), -1
    )
    scores = slopes / fractions
    products = scores if order == 2 else scores[:, None] * scores
    return symmetric_array(len(symbols), order, as_components(contract(products, slopes.T)))


def _assumed(assuming: list[Any], parameters: set[sp.Symbol]) -> Conditions:
    by_name, known = {s.name: s for s in parameters}, NOTHING
    for given in assuming:
        truth = formula(tree_of(given), None) if isinstance(given, str) else given
        if isinstance(truth, sp.Piecewise) and truth.args[0].expr == 1:
            truth = truth.args[0].cond
        if not isinstance(truth, Boolean) or truth.is_Symbol:
            raise InputError(f"assuming takes conditions such as 'nu > 0', not {given!r:.60}.")
        _require_parameters(tuple(by_name.get(s.name, s) for s in truth.free_symbols), parameters)
        known &= [truth.xreplace({s: by_name[s.name] for s in truth.free_symbols})]
    if known.is_impossible:
        raise InputError("the conditions in `assuming` cannot hold.")
    return known


def _of_density(source: Any, coordinates: Any, space: Space, assuming: list[Any]) -> Information:
    """A constant factor changes no covariance, so the density need not be normalised."""
    law: Any = source.law if isinstance(source, Distribution) else None
    symbols, (weight,) = read_formulas(coordinates, [source if law is None else law.weight])
    if law is None or weight != law.weight:
        space = space.knowing(weight.free_symbols)
        law = Density(space, rename(weight, space)).normalised()
    if assuming:
        known = law.known & _assumed(assuming, law.parameters)
        if (known & law.conditions).is_impossible:
            raise InputError("there is no density where the conditions in `assuming` hold.")
        law = Density(law.space, law.weight, law.facts, known, law.waiting)
    for trait in space.traits:
        if moving := set(map(str, getattr(trait.support, "free_symbols", ()))) & set(map(str, symbols)):
            raise InputError(
                f"there is no Fisher metric in {min(moving)}: the support of {trait.name} moves with it."
            )
    steps = weight.atoms(sp.sign, sp.Heaviside, sp.floor, sp.ceiling, Relational)
    if law.zeros.has(*symbols) or any(step.has(*symbols) and step.has(*law.variables) for step in steps):
        raise UnsupportedError(
            "a Fisher metric is not supported in a parameter that moves the places where the density "
            "is 0, jumps or changes its piece."
        )
    _require_parameters(symbols, law.parameters)
    if any(step.has(*symbols) for step in weight.atoms(sp.floor, sp.ceiling, sp.frac, sp.Mod)):
        raise UnsupportedError("a Fisher metric is not supported in a parameter that is rounded.")
    matrix = symmetric(len(symbols), _moments(law, symbols, 2))
    statistics = Statistics(symbols, partial(_skewness_of_density, law, symbols), Region(law.conditions))
    joined = (block.moments[1] for block in law.blocks if isinstance(block, Normal))
    return Information(matrix, statistics, next(joined, None))


def _skewness_of_density(law: Density, symbols: Coordinates) -> np.ndarray:
    return symmetric_array(len(symbols), 3, _moments(law, symbols, 3))


def _moments(law: Density, symbols: Coordinates, order: int) -> Components:
    scores = [real_derivative(law.log_weight, symbol) for symbol in symbols]
    # Without `Abs` or roots, a shift and a scale of either sign come out in the same way, and that is quicker.
    is_smooth = not kinks(law.weight) and law.space.traits[0].support == sp.S.Reals
    entries = (is_smooth and _standardised(law, scores, order)) or _central(law, scores, order)
    if not is_smooth and sp.Tuple(*entries.values()).has(sp.Integral):
        entries = _standardised(law, scores, order) or entries
    if sp.Tuple(*entries.values()).has(sp.Integral, sp.Sum) and len(law.variables) == 1:
        entries |= _standing(
            law, symbols, [index for index, entry in entries.items() if entry.has(sp.Integral, sp.Sum)]
        )
    if any(entry in (sp.oo, -sp.oo, sp.nan) for entry in entries.values()):
        name = "Fisher information" if order == 2 else "Amari-Chentsov tensor"
        raise InputError(f"the {name} of this density is infinite.")

    def component(index: tuple[int, ...]) -> sp.Expr:
        """An entry that is finite for only some parameters has no piece for the others."""
        if (entry := entries[index]).is_Piecewise:
            return sp.Piecewise(*(piece for piece in entry.args if piece.expr is not sp.nan))
        return presented(factored(law.conditions.resolved(entry)))

    return component


def _central(law: Density, scores: list[sp.Expr], order: int) -> Entries:
    """The central moments of order 2 or 3, by ascending indices."""

    def moment(index: tuple[int, ...]) -> sp.Expr:
        return law.expect(sp.Mul(*(scores[k] for k in index)))

    size = len(scores)
    entries = central([symmetric_array(size, count, moment) for count in range(1, order + 1)])[-1]
    indices = itertools.combinations_with_replacement(range(size), order)
    return {index: with_cases_outermost(entries[index]) for index in indices}


def _standing(law: Density, symbols: Coordinates, indices: list[tuple[int, ...]]) -> Entries:
    """Each entry as one integral, if the total has a closed form. No part of it is then 0 by cancellation."""
    if law.total.has(sp.Integral, sp.Sum, ImplicitNumber) or law.weight.has(sp.Piecewise):
        return {}
    piece, kernel, mixture = Piece.of(law.space, 0), 1 / law.total, sp.S.One
    for factor in sp.Mul.make_args(law.weight):
        first, rest = over_a_kernel(factor, piece.x) if factor.is_Add else (factor, sp.S.One)
        kernel, mixture = kernel * first, mixture * rest
    growths = [factored(real_derivative(kernel, symbol) / kernel) for symbol in symbols]
    slopes = [growth * mixture + real_derivative(mixture, symbol) for growth, symbol in zip(growths, symbols)]
    found = {}
    for index in indices:
        integrand = kernel * sp.Mul(*(slopes[k] for k in index)) / mixture ** (len(index) - 1)
        front, rest = integrand.as_independent(piece.x, as_Add=False)
        found[index] = front * (Sum if piece.discrete else Integral)(rest, (piece.x, piece.low, piece.high))
    return found


def _standardised(law: Density, scores: list[sp.Expr], order: int) -> Entries | None:
    """The moments after a change of variable that takes location, scale and power out of them."""
    support, x = law.space.traits[0].support, law.variables[0]
    on_line = support == sp.S.Reals
    if (
        len(law.variables) > 1
        or not isinstance(support, sp.Interval)
        or not (on_line or support.closure == _HALF_LINE)
    ):
        return None
    z, names = sp.Dummy(real=True, positive=not on_line or None), list(sp.ordered(law.parameters))
    for scale, other in itertools.product([*names, None], repeat=2):
        if scale == other:
            continue
        s, a = sp.Dummy(positive=True), sp.Dummy(real=True, positive=not on_line or None)
        own = {name: dummy for name, dummy in ((scale, s), (other, a)) if name is not None}
        s, a = own.get(scale, 1), own.get(other, 0 if on_line else 1)
        own[x] = a + s * z if on_line else s * z ** (sp.S.One / a)
        standard = {name: 0 if on_line and name == other else 1 for name in own if name != x}
        weight, moved = law.weight.xreplace(standard), law.weight.xreplace(own) * own[x].diff(z)
        if (
            weight.has(sp.nan, sp.zoo)
            or weight == 0
            or factored(
                real_derivative(moved, z) / moved
                - real_derivative(weight, x).xreplace({x: z}) / weight.xreplace({x: z})
            )
        ):
            continue
        back = {dummy: name for name, dummy in own.items() if name != x} | {z: x}
        parts = [factored(sp.expand_log(score.xreplace(own))).xreplace(back) for score in scores]
        return _by_terms(Density(law.space, weight), parts, order)
    return None


def _by_terms(law: Density, scores: list[sp.Expr], order: int) -> Entries:
    """Central moments in which the parameters stay outside of the integrals."""
    columns: dict[sp.Expr, list[sp.Expr]] = {}
    for k, score in enumerate(scores):
        top, bottom = sp.fraction(score)
        outside, inside = bottom.as_independent(*law.variables, as_Add=False)
        for term in sp.Add.make_args(sp.expand(top / outside, log=False)):
            factor, part = term.as_independent(*law.variables, as_Add=False)
            number, symbol = factor.as_coeff_Mul()
            columns.setdefault(symbol, [sp.S.Zero] * len(scores))[k] += number * part / inside
    terms = [
        (k, symbol, part) for symbol, parts in columns.items() for k, part in enumerate(parts) if part != 0
    ]
    found = _central(law, [part for _, _, part in terms], order)
    entries = dict.fromkeys(itertools.product(range(len(scores)), repeat=order), sp.S.Zero)
    for places in itertools.product(range(len(terms)), repeat=order):
        index, factors, _ = zip(*(terms[n] for n in places))
        entries[index] += sp.Mul(*factors) * found[tuple(sorted(places))]
    return entries


def _require_parameters(symbols: tuple[sp.Symbol, ...], parameters: set[sp.Symbol]) -> None:
    for symbol in symbols:
        if symbol not in parameters:
            raise InputError(
                f"the distribution does not depend on {symbol}. "
                + suggestion(symbol.name, sorted(map(str, parameters)))
            )
