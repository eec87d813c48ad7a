"""The reports of `kangaroo-sym solve` and `kangaroo-sym demo`."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import sympy as sp

from kangaroo_sym.errors import KangarooError
from kangaroo_sym.exact.numbers import ImplicitNumber
from kangaroo_sym.exact.typeset import Shown
from kangaroo_sym.export.cell_table import CellTable
from kangaroo_sym.export.report import Named, Report
from kangaroo_sym.inference.problem import Problem
from kangaroo_sym.probability.distribution import Distribution
from kangaroo_sym.probability.measures import entropy

TITLES = {
    "entropy": "Maximum entropy",
    "least_squares": "Least squares",
    "logarithms": "Maximum sum of logarithms",
    "square_roots": "Maximum sum of square roots",
}
REGION_CELLS, REGION_DIMENSION = 16, 4  # past either, a region is too long to read and slow to find
KANGAROOS = """
hand: right, left
eyes: blue, green
P(right) = 3/4
P(blue) = 1/3
"""


def solve_report(
    problem: Problem, principle: str, digits: int, bounds: Sequence[str] = (), steps: bool = False
) -> Report:
    """The solution and what was asked for, with the region, multipliers and entropy where they can be had."""
    ranges = {quantity: problem.bounds(quantity) for quantity in bounds}
    solution = problem.solve(principle)
    report = Report("", digits, solution)
    report.add("problem", "Problem", problem)
    if problem.space.is_finite and math.prod(problem.space.shape) <= REGION_CELLS:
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
        report.add("entropy", "Entropy, in nats", value, Named(sp.Symbol("H"), value, digits))
    if ranges:
        report.add("bounds", "Bounds", ranges, *(Named(q, r, digits, "in") for q, r in ranges.items()))
    if steps:
        report.add("steps", "Derivation", problem.steps(principle))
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


def _shown(p: Distribution, digits: int) -> Shown:
    if p.space.is_finite and not p.free_symbols:
        return CellTable(p, digits)
    return p.evalf(digits) if not p.space.is_finite and p.density.has(ImplicitNumber) else p
