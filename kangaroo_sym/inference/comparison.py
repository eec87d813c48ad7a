"""Several distributions side by side: their cells, statistics, coordinates, divergences and distances."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import sympy as sp

from kangaroo_sym import limits
from kangaroo_sym.domains.principles import NAMED, Q
from kangaroo_sym.errors import InputError
from kangaroo_sym.geometry.family import Family
from kangaroo_sym.geometry.simplex import Geodesic
from kangaroo_sym.inference.problem import Problem
from kangaroo_sym.inference.result_table import PairTable, ResultColumn, ResultTable
from kangaroo_sym.probability.distribution import Distribution, as_distribution
from kangaroo_sym.probability.measures import entropy, kl_divergence
from kangaroo_sym.progress import progress

COMPARED = 200


class Comparison(Mapping[str, Distribution]):
    """Named distributions on one space: a dictionary of them, or a `Problem` solved by each principle.

    >>> print(Comparison({"fair": [0.5, 0.5], "loaded": [0.9, 0.1]}).divergences(base=2))
    KL (bits)  fair    loaded
    fair       0       0.7370
    loaded     0.5310  0
    """

    def __init__(self, models: Mapping[str, Any] | Problem) -> None:
        self._functions: dict[str, sp.Expr] = {}
        if isinstance(models, Problem):
            self._functions = {name: _function(name) for name in NAMED} if models.prior is None else {}
            models = {name: models.solve(name) for name in NAMED}
        if not isinstance(models, Mapping) or not models or not all(isinstance(n, str) for n in models):
            raise InputError("give a Problem, or a dictionary from names to distributions.")
        limits.check(len(models), COMPARED, "distributions to compare")
        read = {name: _read(name, values) for name, values in models.items()}
        # Plain values take the space of a distribution that has one.
        self.space = min((p.space for p in read.values()), key=lambda s: (s.is_anonymous, -len(s.names)))
        self._models = {name: _read(name, p, self.space) for name, p in read.items()}

    def __getitem__(self, name: str) -> Distribution:
        return self._models[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._models)

    def __len__(self) -> int:
        return len(self._models)

    def __repr__(self) -> str:
        return f"Comparison of {', '.join(self)}"

    def probabilities(self) -> ResultTable:
        """The cells of each distribution, in column `"Q"`."""
        return ResultTable(self._described())

    def statistics(self, first: Any = None, second: Any = None, *, base: Any = None) -> ResultTable:
        """The cells, the `"correlation"` of two features if they are given, and the `"entropy"`."""
        if (first is None) != (second is None):
            raise InputError("a correlation needs two features.")
        columns = self._described()
        if first is not None:
            columns["correlation"] = self._column("correlation", lambda p: p.correlation(first, second))
        columns["entropy"] = self._column("entropy" + _unit(base), lambda p: entropy(p, base=base))
        return ResultTable(columns)

    def coordinates(self, family: Family) -> ResultTable:
        """The `"means"` of the family's features, the `"multipliers"` for them, and their cells."""
        if not isinstance(family, Family):
            raise InputError(f"coordinates are those of a Family, not of {family!r:.60}.")
        models = {name: _read(name, p, family.space) for name, p in self.items()}
        means = {name: tuple(p.mean(feature) for feature in family.features) for name, p in models.items()}
        multipliers = {name: tuple(family.multipliers(values)) for name, values in means.items()}
        cells = {name: _cells(family.distribution(values)) for name, values in multipliers.items()}
        return ResultTable(
            {
                "means": ResultColumn("means", means),
                "multipliers": ResultColumn("multipliers", multipliers),
                "Q": ResultColumn(sp.Symbol("Q"), cells),
            }
        )

    def divergences(self, *, base: Any = None) -> ResultTable:
        """`kl_divergence(row, column)` for every pair."""
        columns = {
            name: ResultColumn(name, {row: kl_divergence(p, q, base=base) for row, p in self.items()})
            for name, q in progress(self.items(), "Divergences")
        }
        return ResultTable(columns, corner="KL" + _unit(base))

    def distances(self, *, degrees: bool = False) -> ResultTable:
        """`fisher_distance(row, column)` for every pair, in radians or in degrees."""
        unit = 180 / sp.pi if degrees else sp.S.One
        values: dict[str, dict[str, Any]] = {name: dict.fromkeys(self, sp.S.Zero) for name in self}
        for a, b in progress(itertools.combinations(self, 2), "Distances"):
            path = Geodesic(self[a], self[b], "a table of Fisher distances")
            values[a][b] = values[b][a] = path.finish(2 * path.angle * unit)
        columns = {name: ResultColumn(name, column) for name, column in values.items()}
        return PairTable(columns, corner=f"distance ({'degrees' if degrees else 'radians'})")

    def _column(self, heading: Any, compute: Callable[[Distribution], Any]) -> ResultColumn:
        return ResultColumn(heading, {name: compute(p) for name, p in self.items()})

    def _described(self) -> dict[str, ResultColumn]:
        columns = {"function": ResultColumn("function", self._functions)} if self._functions else {}
        return columns | {"Q": self._column(sp.Symbol("Q"), _cells)}


def _read(name: str, values: Any, space: Any = None) -> Distribution:
    try:
        p = as_distribution(values, space)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    return Distribution.of(p.law, p.space)  # exact again after evalf: a table does its own rounding


def _cells(p: Distribution) -> Any:
    return next(iter(p.contents.values()))


def _function(principle: str) -> sp.Expr:
    i, n = sp.symbols("i n")
    return sp.Sum(NAMED[principle].term.xreplace({Q: sp.IndexedBase("Q")[i]}), (i, 1, n))


def _unit(base: Any) -> str:
    return " (nats)" if base is None else " (bits)" if base == 2 else f" (base {base})"
