"""Distributions and their statistics."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, ClassVar

import numpy as np
import sympy as sp

from kangaroo_sym import limits
from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.display.style import Shown, Style
from kangaroo_sym.errors import InputError
from kangaroo_sym.exact.forms.presentation import presented, settled_by
from kangaroo_sym.exact.forms.shortening import tidied, tidy
from kangaroo_sym.exact.linear.scalars import entrywise, expression
from kangaroo_sym.exact.numbers.ball_numbers import decimal, trusted
from kangaroo_sym.exact.numbers.digits import sign
from kangaroo_sym.exact.numbers.reading import read_number
from kangaroo_sym.exact.parameters.conditions import Conditions
from kangaroo_sym.exact.parameters.signs import ParameterValues
from kangaroo_sym.language.grammar import Parser
from kangaroo_sym.language.suggestions import suggestion
from kangaroo_sym.probability import cells as reading
from kangaroo_sym.probability.cell_columns import to_csv, to_dataframe
from kangaroo_sym.probability.features import Feature
from kangaroo_sym.probability.finite_laws import FiniteLaw, Table
from kangaroo_sym.probability.labels import has_labels
from kangaroo_sym.probability.law import Law
from kangaroo_sym.probability.matrices import ShortMatrix
from kangaroo_sym.probability.networks import Network
from kangaroo_sym.probability.operators import P, Written, cell_event, symbols_in
from kangaroo_sym.probability.space import Space
from kangaroo_sym.probability.stats_variables import formula_on, is_variable, shared_space

USUAL_DEGREE = 24
Origin = Callable[[ParameterValues], "Distribution"]
_Change = Callable[
    ["Distribution", ParameterValues], "Distribution"
]  # from one distribution to another, once it has values


class Distribution(Lazy, Shown):
    """A probability distribution on a space. The values may be flat or nested, a NumPy array, a formula in the
    traits, or a `sympy.stats` variable.

    >>> p = Distribution([[0.1, 0.2], [0.3, 0.4]], Space(hand=["right", "left"], eyes=["blue", "green"]))
    >>> p.probability("blue | left"), p.marginal("hand").probabilities
    (3/7, (3/10, 7/10))
    """

    law: Law
    space: Space
    digits: int | None = None  # set by evalf: every number that comes out is rounded to these
    total: sp.Expr | None = None  # set by from_counts: the sum of the counts

    assumptions: tuple[sp.Basic, ...] = ()  # what its problem states of the parameters alone
    law_of_density: ClassVar[Callable[[Space, sp.Expr], Law]]  # set by the layer that can integrate
    origin: Origin | None = None  # solves again for `subs`
    origin_parameters: frozenset[sp.Symbol] = frozenset()

    def __init__(self, values: Any, space: Space | None = None) -> None:
        if is_variable(values):
            values, space = formula_on(values, space)
        elif isinstance(values, Distribution):
            if values.space.is_large:
                values.space.require_finite("a copy")
            values, space = next(iter(values.contents.values())), space or values.space
        if _is_formula(values):
            if not isinstance(space, Space):
                raise InputError(
                    "a formula needs its space, as in Distribution('exp(-x)', Space(x=Interval(0, oo)))."
                )
            space = space.knowing(symbols_in(values))
            feature = Feature.read(space, values)
            if not space.is_finite:
                self.law, self.space = Distribution.law_of_density(space, feature.expression), space
                return
            values = feature.vector
        cells, errors, self.space = reading.read_cells(values, space)
        self.law = Table(reading.probabilities(cells, errors))

    @classmethod
    def from_counts(cls, counts: Any, space: Space | None = None) -> Distribution:
        """Relative frequencies. The sum of the counts is kept as `total`."""
        cells, _, space = reading.read_cells(counts, space)
        total = reading.total(cells)
        result = cls.of(Table(reading.rescaled(cells, total)), space)
        result.total = expression(total)
        return result

    @classmethod
    def of(cls, law: Law, space: Space, digits: int | None = None) -> Distribution:
        """The distribution with a law that the package computed."""
        result = cls.__new__(cls)
        result.law, result.space, result.digits = law, space, digits
        return result

    @cached
    def probabilities(self) -> tuple[sp.Expr, ...]:
        """One SymPy number per cell, with the last trait changing fastest."""
        return tuple(
            self.finish(expression(cell)) for cell in self.finite_law("a list of probabilities").cells.flat
        )

    @property
    def density(self) -> sp.Expr:
        """The density, or a series' probability, as an expression in the traits' symbols."""
        return self.finish(self.law.density)

    @property
    def contents(self) -> dict[str, Any]:
        """The `probabilities`, the `factors` or the `density`, by name."""
        if isinstance(self.law, Network):
            factors = self.law.named_factors(self.space.names).items()
            return {"factors": {name: entrywise(self.finish, table).tolist() for name, table in factors}}
        return (
            {"probabilities": self.probabilities}
            if isinstance(self.law, FiniteLaw)
            else {"density": self.density}
        )

    @property
    def free_symbols(self) -> set[sp.Symbol]:
        """The parameters."""
        return self.law.parameters | self.origin_parameters

    @property
    def known(self) -> Conditions:
        """What is known of the parameters."""
        return self.law.conditions & self.assumptions

    @property
    def proved(self) -> bool:
        """False if the cells or the density rest on a number whose digits are only confirmed."""
        return self.law.proved

    def probability(self, event: Any) -> sp.Expr:
        """The probability of an event. Text may have a condition, as in `"blue | left"`."""
        return self._mean(event, is_event=True)

    def mean(self, feature: Any) -> sp.Expr:
        """The mean of a feature. Text may have a condition, as in `"face | face > 2"`."""
        return self._mean(feature, is_event=False)

    def variance(self, feature: Any) -> sp.Expr:
        return self.covariance(feature, feature)

    def covariance(self, first: Any, second: Any) -> sp.Expr:
        return self._statistic(self._covariance(self._feature(first), self._feature(second)))

    def covariance_matrix(self, *features: Any) -> sp.ImmutableMatrix:
        read = [self._feature(feature) for feature in features]
        pairs = itertools.combinations_with_replacement(range(len(read)), 2)
        entries = {(i, j): self._statistic(self._covariance(read[i], read[j])) for i, j in pairs}
        return ShortMatrix(len(read), len(read), lambda i, j: entries[min(i, j), max(i, j)])

    def correlation(self, first: Any, second: Any) -> sp.Expr:
        f, g = self._feature(first), self._feature(second)
        variances = [self._covariance(feature, feature) for feature in (f, g)]
        if 0 in variances:
            raise InputError(f"there is no correlation with {(f, g)[variances.index(0)]}: its variance is 0.")
        if (slope := self.law.slope(f, g)) is not None:
            return self.finish(sp.Integer(slope))
        covariance, product = self._covariance(f, g), tidied(variances[0] * variances[1])
        if variances[0] == variances[1]:
            return self._statistic(tidied(covariance / variances[0]))
        if tidy(covariance**2 - product) == 0 and (ratio := tidied(covariance / variances[0])).is_number:
            return self.finish(sp.Integer(sign(ratio)))
        return self._statistic(covariance / sp.sqrt(product))

    def marginal(self, *traits: Any) -> Distribution:
        """The distribution of some traits, in the given order."""
        axes = self.space.axes(traits[0] if len(traits) == 1 else traits)
        if not axes:
            raise InputError("name at least one trait to keep.")
        result = self._derived(self.law.marginal(axes), self.space.subspace(axes), partial(_marginal, axes))
        result.total = self.total
        return result

    def given(self, event: Any) -> Distribution:
        """The conditional distribution, on the same space."""
        feature = self._feature(event, True)
        return self._derived(self.law.given(feature), self.space, partial(_given, feature))

    def margins(self, which: int | Iterable[Any]) -> tuple[sp.Eq, ...]:
        """Statements that fix all margins of `which` traits, or those of each list of traits in `which`."""
        law, space = self.finite_law("fixing margins"), self.space
        if isinstance(which, int):
            if not 0 <= which <= len(space.traits):
                raise InputError(f"there are no {which}-way margins of {len(space.traits)} traits.")
            limits.check(math.comb(len(space.traits), which), limits.STATEMENTS, "margins")
            groups = list(itertools.combinations(range(len(space.traits)), which))
        else:
            groups = [space.axes(group) for group in ([which] if isinstance(which, str) else which)]
        groups = [axes for axes in groups if axes]
        count = sum(math.prod(space.shape[axis] for axis in axes) for axes in groups)
        limits.check(count, limits.STATEMENTS, "statements")
        statements = []
        for axes in groups:
            traits = [space.traits[axis] for axis in axes]
            for values, cell in zip(
                itertools.product(*(t.values for t in traits)), law.marginal(axes).cells.flat
            ):
                event = P(Written(cell_event(traits, values)))
                statements.append(sp.Eq(event, expression(cell), evaluate=False))
        return tuple(statements)

    def evalf(self, digits: int = 15) -> Distribution:
        """The same distribution, giving every number as a float of `digits` proved digits."""
        result = self._derived(self.law, self.space, partial(_rounded, digits))
        result.total, result.digits = self.total, limits.check_digits(digits)
        return result

    n = evalf

    def _sympy_(self) -> Distribution:
        return self  # or `sympy.N` would take it apart as a sequence, and lose the space

    def _eval_simplify(self, **options: Any) -> Distribution:
        return self

    def subs(self, *arguments: Any, **by_name: Any) -> Distribution:
        """Give parameters values, as in SymPy's `subs`. They match by name."""
        values = substitutions(self.free_symbols | self.space.parameters, arguments, by_name)
        if not values:
            return self
        if self.origin is None:
            law = self.law.subs(values)
            return Distribution.of(law, self.space.at(values), self.digits)
        if (special := self.law.specialised(values)) is None:
            return self.origin(values)
        result = Distribution.of(special, self.space.at(values), self.digits)
        result.origin = partial(_after, self.origin, values)
        result.origin_parameters = frozenset(sp.Tuple(*self.origin_parameters).xreplace(values).free_symbols)
        return result

    def closed_form(self, degree: int = USUAL_DEGREE) -> Distribution:
        """Implicit cells as proved algebraic numbers, if their degree is at most `degree`."""
        if not isinstance(degree, int) or degree < 1:
            raise InputError(f"degree must be a positive whole number, not {degree!r}.")
        limits.check(degree, limits.DEGREE, "is the degree asked for")
        return Distribution.of(self.law.closed_form(degree), self.space)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.finite_law("an array").floats(), dtype=dtype or float)

    def to_dataframe(self) -> Any:
        """A pandas table with one row per cell."""
        return to_dataframe(self)

    def to_csv(self, path: Any = None) -> str | None:
        """One row per cell, written to `path` or else returned as text."""
        return to_csv(self, path)

    def random_variable(self, name: str | None = None) -> sp.Expr:
        """A `sympy.stats` variable with this distribution."""
        return self.law.random_variable(self.space, name or self.space.names[0])

    def __iter__(self) -> Iterator[sp.Expr]:
        return iter(self.probabilities)

    def __getitem__(self, cell: int) -> sp.Expr:
        law = self.finite_law("a list of probabilities")
        if isinstance(cell, tuple | str):
            raise InputError("cells are numbered from 0 in one row. For an event, use probability(...).")
        if isinstance(cell, slice):
            return self.probabilities[cell]
        index = np.unravel_index(range(math.prod(law.shape))[cell], law.shape)
        return self.finish(expression(law.cell(tuple(map(int, index)))))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Distribution) and self.space == other.space and self.contents == other.contents
        )

    def __hash__(self) -> int:
        return hash(self.space)

    def layout(self, style: Style) -> str:
        shown = self.law.layout(self.space, style, self.finish)
        return shown if self.digits is None or self.proved else style.lines([shown, style("(unproved)")])

    def finish(self, value: sp.Expr) -> sp.Expr:
        """A computed value as it is handed out: safe to evaluate, and rounded if `evalf` asked for that."""
        value = self.law.finish(settled_by(self.known, value) if self.assumptions else value)
        return trusted(value) if self.digits is None else decimal(value, self.digits)

    def _statistic(self, value: sp.Expr) -> sp.Expr:
        """`finish`, for a value that may have a shorter form."""
        return self.finish(presented(value, self.known))

    def finite_law(self, what: str) -> FiniteLaw:
        """The law, for a job that needs finitely many cells."""
        self.space.require_finite(what)
        assert isinstance(self.law, FiniteLaw)
        return self.law

    def _derived(self, law: Law, space: Space, step: _Change) -> Distribution:
        result = Distribution.of(law, space, self.digits)
        result.assumptions = self.assumptions
        if self.origin:
            result.origin = partial(_then, self.origin, step)
            result.origin_parameters = self.origin_parameters
        return result

    def _feature(self, source: Any, is_event: bool = False) -> Feature:
        return Feature.read(self.space.knowing(self.law.parameters), source, is_event)

    def _mean(self, source: Any, is_event: bool) -> sp.Expr:
        source, *conditions = (
            map(Written, Parser(source).conditional("")) if isinstance(source, str) else [source]
        )
        feature = self._feature(source, is_event)
        if not conditions:
            return self._statistic(self.law.mean(feature))
        given = self._feature(conditions[0], True)
        chance = self.law.mean(given)
        if chance == 0:
            raise InputError(f"the condition {given} is impossible: its probability is 0.")
        fixed = self.law.conditional_mean(feature, given)
        return self._statistic(tidied(self.law.mean(feature * given) / chance) if fixed is None else fixed)

    def _covariance(self, f: Feature, g: Feature) -> sp.Expr:
        if self.law.separates(f.axes, g.axes):
            return sp.S.Zero if self.law.has_mean(f) and self.law.has_mean(g) else sp.nan
        return self.law.covariance(f, g)


def as_distribution(value: Any, space: Space | None = None) -> Distribution:
    """A distribution, or plain values read as one. With `space`, it must be on that space or on none."""
    result = value
    if not isinstance(value, Distribution):
        result = Distribution(value, space if _needs_a_space(value) else None)
    if space is None or result.space == space:
        return result
    if space.size == result.space.size == math.inf and result.space.names == space.names:
        return result  # densities may differ in their supports
    if result.space.is_anonymous and space.size == result.space.size and _same_cells(result.space, space):
        return Distribution.of(Table(result.finite_law("").cells.reshape(space.shape)), space, result.digits)
    described = ["; ".join(str(one).splitlines()) for one in (result.space, space)]
    if result.space.is_anonymous or space.is_anonymous:
        described = [
            " x ".join(map(str, s.shape)) + " cells" if s.size < math.inf else str(s)
            for s in (result.space, space)
        ]
    raise InputError(f"the distributions are on different spaces: ({described[1]}) and ({described[0]}).")


def as_pair(p: Any, q: Any) -> tuple[Distribution, Distribution]:
    """Two distributions on one space. Plain values take the space of the other."""
    if is_variable(p) and is_variable(q):
        p = Distribution(p, shared_space(p, q))
    elif is_variable(q) and not isinstance(p, Distribution) and _needs_a_space(p):
        q = Distribution(q)
    p = as_distribution(p, q.space if isinstance(q, Distribution) and _needs_a_space(p) else None)
    q = as_distribution(q, p.space if _needs_a_space(q) else None)
    if p.space.is_anonymous and (not q.space.is_anonymous or len(p.space.shape) == 1):
        return as_distribution(p, q.space), q
    return p, as_distribution(q, p.space)


def substitutions(
    parameters: set[sp.Symbol], arguments: tuple[Any, ...], by_name: dict[str, Any]
) -> dict[Any, Any]:
    """The arguments of a `subs` call as exact values for `parameters`. Text is a name or a number, never code."""
    if len(arguments) == 2:
        pairs = [arguments]
    elif len(arguments) == 1 and isinstance(arguments[0], Iterable) and not isinstance(arguments[0], str):
        pairs = list(arguments[0].items() if isinstance(arguments[0], Mapping) else arguments[0])
    elif arguments:
        raise InputError("subs takes a parameter and its value, or a dictionary of them.")
    else:
        pairs = []
    known = {symbol.name: symbol for symbol in parameters}
    values = {str(name): read_number(value) for name, value in [*pairs, *by_name.items()]}
    if known and values and not values.keys() & known.keys():
        name = next(iter(values))
        raise InputError(f"there is no parameter {name!r}. {suggestion(name, sorted(known))}")
    return {known[name]: value for name, value in values.items() if name in known}


def _then(origin: Origin, step: _Change, values: ParameterValues) -> Distribution:
    return step(origin(values), values)


def _after(origin: Origin, first: ParameterValues, later: ParameterValues) -> Distribution:
    return origin(later | {symbol: value.subs(later, simultaneous=True) for symbol, value in first.items()})


def _marginal(axes: tuple[int, ...], p: Distribution, values: ParameterValues) -> Distribution:
    return p.marginal(*axes)


def _rounded(digits: int, p: Distribution, values: ParameterValues) -> Distribution:
    return p.evalf(digits)


def _given(event: Feature, p: Distribution, values: ParameterValues) -> Distribution:
    tree = event.at(values).tree
    return p.given(Feature(event.space if event.space.is_finite else p.space, tree, is_event=True))


def _is_formula(value: object) -> bool:
    return isinstance(value, str | sp.Expr) and not isinstance(value, sp.MatrixBase)


def _needs_a_space(value: object) -> bool:
    """Whether it is read against a space, and not by position."""
    return has_labels(value) or _is_formula(value)


def _same_cells(bare: Space, space: Space) -> bool:
    return bare.shape in (space.shape, (math.prod(space.shape),))
