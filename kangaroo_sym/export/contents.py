"""What each kind of result holds, as dictionaries and lists of SymPy objects and text.

JSON and Wolfram code are both written from this, so they have the same keys.
"""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from functools import singledispatch
from typing import Any

import numpy as np
import sympy as sp

from kangaroo_sym.caching import cached
from kangaroo_sym.display.style import Shown, Style
from kangaroo_sym.errors import InputError, UnsupportedError
from kangaroo_sym.exact.numbers.reading import read_number
from kangaroo_sym.export.cell_table import CellTable
from kangaroo_sym.export.report import Report
from kangaroo_sym.geometry.curves import Curve
from kangaroo_sym.geometry.family import Family
from kangaroo_sym.geometry.geodesics.paths import Path
from kangaroo_sym.geometry.metric import Metric
from kangaroo_sym.geometry.simplex import Geodesic
from kangaroo_sym.geometry.tensors.tangent import TangentSpace
from kangaroo_sym.inference.derivation import Derivation
from kangaroo_sym.inference.problem import Problem
from kangaroo_sym.inference.region import Bounded, Region
from kangaroo_sym.inference.result_table import ResultTable
from kangaroo_sym.probability.distribution import Distribution
from kangaroo_sym.probability.naming import Naming
from kangaroo_sym.probability.space import Space


class Cells(list[sp.Expr]):
    """A distribution's probabilities, for a format that may give them in names."""

    def __init__(self, p: Distribution) -> None:
        super().__init__(p.probabilities)
        self.p = p

    @cached
    def naming(self) -> Naming | None:
        law = self.p.finite_law("a table")
        return None if self.p.digits else law.naming(law.names_in(self.p.space))


def as_result(value: Any) -> Any:
    """`value`, with floats and fractions as SymPy's and arrays as lists. What is no result is refused."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return sp.Float(value)
    if isinstance(value, Fraction):
        return read_number(value)
    if isinstance(value, set | frozenset | range):
        return sorted(value, key=str) if not isinstance(value, range) else list(value)
    kinds = (
        Report | Shown | sp.Basic | sp.MatrixBase | sp.NDimArray | Mapping | list | tuple | str | int | None
    )
    if not isinstance(value, kinds):
        raise InputError(
            f"a {type(value).__name__} cannot be exported. Pass a result, or a list or dictionary of them."
        )
    return value


def contents(result: Any) -> Any:
    """`result` as nested dictionaries and lists, with SymPy objects, text, integers and None as leaves."""
    value = _parts(as_result(result))
    if isinstance(value, Mapping):
        return {key: contents(part) for key, part in value.items()}
    if isinstance(value, list | tuple | sp.Tuple) and not isinstance(value, Cells):
        return [contents(part) for part in value]
    return value


@singledispatch
def _parts(result: Any) -> Any:
    if isinstance(result, sp.MatrixBase | sp.NDimArray):
        return result.tolist()
    if isinstance(result, Shown) and not isinstance(result, sp.Basic):
        return Style(latex=False).whole(result)
    return result


@_parts.register
def _space(space: Space) -> Any:
    return {trait.name: trait.values or trait.support for trait in space.traits}


@_parts.register
def _distribution(p: Distribution) -> Any:
    parts: dict[str, Any] = {"traits": p.space, **p.contents}
    if "probabilities" in parts:
        parts["probabilities"] = Cells(p)
    if p.total is not None:
        parts["total"] = p.total
    if not p.proved:
        parts["proved"] = False
    return parts


@_parts.register
def _table(table: ResultTable) -> Any:
    return {row: {column: table[row, column] for column in table.columns} for row in table.rows}


@_parts.register
def _cells(table: CellTable) -> Any:
    tables = {"observed": table.observed, "fitted": table.p}
    return {name: [table.value(p, i) for i in np.ndindex(p.space.shape)] for name, p in tables.items() if p}


@_parts.register
def _problem(problem: Problem) -> Any:
    return {"traits": problem.space, "statements": list(map(str, problem.statements)), "prior": problem.prior}


@_parts.register
def _region(region: Region) -> Any:
    return region.as_relational()


@_parts.register
def _bounded(bounded: Bounded) -> Any:
    return sp.And(*bounded.relations(), evaluate=False)


@_parts.register
def _derivation(derivation: Derivation) -> Any:
    return [{"title": step.title, "lines": list(step.lines)} for step in derivation.steps]


@_parts.register
def _family(family: Family) -> Any:
    if not family._model.has_laws:
        return _attributes(family, "parameters") | {"potential": family.potential()}
    parts = {"traits": family.space} | _attributes(
        family, "features", "prior", "parameters", "partition_function"
    )
    multipliers = family._model.natural(family.parameters)
    return parts if multipliers == family.parameters else parts | {"multipliers": multipliers}


@_parts.register
def _metric(metric: Metric) -> Any:
    return _attributes(metric, "coordinates", "matrix")


@_parts.register
def _tangent_space(tangent: TangentSpace) -> Any:
    return _attributes(tangent, "basis")


@_parts.register
def _geodesic(path: Geodesic) -> Any:
    return _attributes(path, "start", "end") | {"length": path.length()}


@_parts.register
def _path(path: Path) -> Any:
    return _attributes(path.route, "start", "end") | {"length": path.length()}


@_parts.register
def _curve(curve: Curve) -> Any:
    if callable(curve.points):
        raise UnsupportedError(
            "a curve that a Python function gives cannot be exported. Export points on it."
        )
    return _attributes(curve, "points", "parameter", "start", "end")


def _attributes(result: Any, *names: str) -> dict[str, Any]:
    return {name: getattr(result, name) for name in names}


@_parts.register
def _report(report: Report) -> Any:
    return {section.key: section.value for section in report.sections if section.key}
