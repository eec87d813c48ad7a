"""The reports of `kangaroo-sym solve` and `kangaroo-sym demo`."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import sympy as sp

from kangaroo_sym.display.style import Shown
from kangaroo_sym.errors import KangarooError
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber
from kangaroo_sym.exact.numbers.identity import is_proved
from kangaroo_sym.export.cell_table import CellTable
from kangaroo_sym.export.report import Named, Report
from kangaroo_sym.inference.problem import Problem
from kangaroo_sym.probability.distribution import Distribution
from kangaroo_sym.probability.finite_laws import FiniteLaw
from kangaroo_sym.probability.measures import entropy

TITLES = {
    "entropy": "Maximum entropy",
    "least_squares": "Least squares",
    "logarithms": "Maximum sum of logarithms",
    "square_roots": "Maximum sum of square roots",
}
REGION_CELLS, REGION_DIMENSION = 16, 4  # past either, a region is too long to read and slow to find
_ENTROPY_TERMS = 16
KANGAROOS = """
hand: right, left
eyes: blue, green
P(right) = 3/4
P(blue) = 1/3
"""


def solve_report(
    problem: Problem, principle: str, digits: int, ranges: Mapping[str, sp.Set], steps: bool
) -> Report:
    """The solution and what was asked for, with the region, multipliers and entropy where they can be had."""
    solution = problem.solve(principle)
    report = Report("", digits, solution)
    report.add("problem", "Problem", problem)
    if problem.space.size <= REGION_CELLS:
        with _optional(report, "Feasible region"):
            if problem.dimension <= REGION_DIMENSION:
                report.add("region", "Feasible region", problem.reduce())
    with _optional(report, "Conditions on the parameters"):
        if solution.free_symbols and problem.conditions is not sp.true:
            report.add("conditions", "Conditions on the parameters", problem.conditions)
    report.add("principle", "", principle)
    report.add("solution", TITLES[principle], solution, _shown(solution, digits))
    if principle == "entropy":
        with _optional(report, "Multipliers"):
            _add_multipliers(report, problem)
    with _optional(report, "Entropy"):
        value = entropy(solution)
        report.add(
            "entropy", "Entropy, in nats", value, Named(sp.Symbol("H"), _brief(value, solution), digits)
        )
    if ranges:
        _add_bounds(report, ranges)
    if steps:
        report.add("steps", "Derivation", problem.steps(principle))
    return report


def bounds_report(problem: Problem, digits: int, ranges: Mapping[str, sp.Set]) -> Report:
    """The ranges of some quantities, which exist even where no distribution is the best."""
    report = Report("", digits, None)
    report.add("problem", "Problem", problem)
    _add_bounds(report, ranges)
    return report


def demo_report(digits: int) -> Report:
    """The kangaroo problem, from the feasible interval to the metric tensor."""
    from kangaroo_sym.geometry.family import Family

    problem = Problem.parse(KANGAROOS)
    report = Report("The kangaroo problem", digits, problem.solve())
    report.add("problem", "Problem", problem)
    report.add("region", "Feasible region", problem.reduce())
    quantity = "P(blue | right)"
    limits = problem.bounds(quantity)
    report.add("bounds", "Bounds", {quantity: limits}, Named(quantity, limits, None, "in"))
    for principle, title in TITLES.items():
        solution = problem.solve(principle)
        first = solution.probabilities[0]
        shown = solution if first.is_Rational else Named(problem.space.symbols[0], first, digits)
        report.add(principle, title, solution, shown)
    _add_multipliers(report, problem)
    family = Family(problem.space, "right", "blue", "right & blue")
    report.add("partition_function", "", family.partition_function)
    report.add("metric", "Metric tensor of the features right, blue and right & blue", family.metric())
    report.add("metric_at_maximum", "Metric tensor at maximum entropy", family.metric(problem.solve()))
    return report


@contextmanager
def _optional(report: Report, title: str) -> Iterator[None]:
    """A part that nobody asked for says why it is missing, and does not fail the report."""
    try:
        yield
    except KangarooError as error:
        report.add("", title, f"left out: {error}")


def _add_bounds(report: Report, ranges: Mapping[str, sp.Set]) -> None:
    report.add("bounds", "Bounds", ranges, *(Named(q, r, report.digits, "in") for q, r in ranges.items()))


def _add_multipliers(report: Report, problem: Problem) -> None:
    values = problem.multipliers()
    names = [sp.Symbol(f"lambda_{k}") for k in range(1, len(values) + 1)]
    if values:
        report.add(
            "multipliers",
            "Multipliers",
            values,
            *(Named(*pair, report.digits) for pair in zip(names, values)),
        )


def _brief(value: sp.Expr, p: Distribution) -> sp.Expr:
    """The entropy of `p`, as the sum over its cells if the formula in the parameters is too long to read."""
    is_long = bool(value.free_symbols) and len(value.args) > _ENTROPY_TERMS
    if not is_long or p.space.size == math.inf:
        return value
    cell = sp.Symbol("Q_i")
    return -sp.Sum(cell * sp.log(cell), (sp.Symbol("i"), 1, p.space.size))


def _shown(p: Distribution, digits: int) -> Shown:
    if isinstance(p.law, FiniteLaw):
        return p if p.free_symbols else CellTable(p, digits)
    if p.space.is_large:
        return p
    return p.evalf(digits) if p.density.has(ImplicitNumber) and is_proved(p.density) else p
