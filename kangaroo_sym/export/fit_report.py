"""The reports of `kangaroo-sym fit`: a log-linear model of a table, or a sample raked to known margins."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import sympy as sp

from kangaroo_sym.errors import InputError
from kangaroo_sym.export.cell_table import CellTable
from kangaroo_sym.export.report import Named, Report, decimals
from kangaroo_sym.inference.problem import Problem
from kangaroo_sym.language.suggestions import suggestion
from kangaroo_sym.probability.distribution import Distribution
from kangaroo_sym.probability.measures import kl_divergence
from kangaroo_sym.probability.space import Space
from kangaroo_sym.probability.traits import Trait, label

_SAME_TOTAL = sp.Rational(1, 10**12)  # weighted counts that were written as floats differ by less
_NO_NAMES = ("row", "column", "value", "Row Labels", "Column Labels", "Var1", "Var2")


def fit_report(data: Distribution, margins: int | Sequence[Sequence[str]], digits: int) -> Report:
    """The table of greatest entropy with these margins of `data`, and how well it fits."""
    if not isinstance(margins, int):
        margins = [[_trait_name(data.space, name) for name in group] for group in margins]
    problem = Problem(data.space, *data.margins(margins))
    fit = _with_total(problem.solve(), data.total)
    report = Report("", digits, fit)
    named = f"all of {margins} traits" if isinstance(margins, int) else " ".join(map(":".join, margins))
    report.add("margins", "Margins", margins, named)
    _add_table(report, "Fitted table", data, fit)
    deviance = kl_divergence(data, fit) * data.total * 2
    shown = Named(sp.Symbol("G") ** 2, decimals(deviance, digits), None, "=" if deviance == 0 else "~")
    report.add("G2", "Likelihood-ratio statistic", deviance, shown)
    report.add("degrees_of_freedom", "Degrees of freedom", int(problem.dimension))
    return report


def rake_report(sample: Distribution, margins: Mapping[str, Distribution], digits: int) -> Report:
    """The table nearest to `sample` that has the known `margins`, each under the name of its file."""
    # Shares have the total 1, and go with any total of counts.
    totals: dict[str, Any] = {name: margin.total for name, margin in margins.items() if margin.total != 1}
    total = next(iter(totals.values()), sample.total)
    if any(abs(other - total) > total * _SAME_TOTAL for other in totals.values()):
        listed = ", ".join(f"{name} sums to {_short(total)}" for name, total in totals.items())
        raise InputError(f"the margins' totals disagree: {listed}. Give them the same total.")
    statements = [
        s for name, m in margins.items() for s in _aligned(m, sample.space, name).margins(len(m.space.names))
    ]
    problem = Problem(sample.space, *statements, prior=sample)
    raked = _with_total(problem.solve(), total)
    report = Report("", digits, raked)
    report.add("margins", "Margins", list(margins), *margins)
    _add_table(report, "Raked table", sample, raked)
    divergence = kl_divergence(raked, sample)
    shown = Named("KL", decimals(divergence, digits), None, "=" if divergence == 0 else "~")
    report.add("kl_divergence", "Divergence from the sample, in nats", divergence, shown)
    return report


def _add_table(report: Report, title: str, data: Distribution, fit: Distribution) -> None:
    report.add("traits", "Traits", data.space)
    report.add("total", "Total", fit.total, _short(fit.total))
    report.add("counts", title, CellTable(fit, report.digits, data))


def _with_total(p: Distribution, total: Any) -> Distribution:
    result = Distribution.of(p.law, p.space)
    result.total = total
    return result


def _short(total: sp.Expr) -> sp.Expr | str:
    return total if total.is_Integer else f"{float(total):.15g}"


def _trait_name(space: Space, name: str) -> str:
    """The trait that `name` means, in whichever letter case."""
    alike = [known for known in space.names if known.casefold() == name.strip().casefold()]
    return alike[0] if len(alike) == 1 else space.names[space.axis(name)]


def _own_trait(space: Space, trait: Trait) -> Trait:
    """The sample's trait of that name or, if the margin gave it no name, the only one with those values."""
    alike = [own for own in space.traits if set(own.values) == set(trait.values)]
    if trait.name in _NO_NAMES and len(alike) == 1:
        return alike[0]
    return space.traits[space.axis(_trait_name(space, trait.name))]


def _aligned(margin: Distribution, space: Space, file: str) -> Distribution:
    """`margin` under the sample's names for its traits. It must have the sample's values, and no others."""
    traits = {}
    for trait in margin.space.traits:
        try:
            own = _own_trait(space, trait)
        except InputError as error:
            raise InputError(f"{file}: {error}") from None
        if foreign := [value for value in trait.values if value not in own.positions]:
            known = (str(label(known)) for known in own.values)
            raise InputError(
                f"{file}: the sample has no {own.name} {foreign[0]!r}. {suggestion(str(foreign[0]), known)}"
            )
        if absent := [value for value in own.values if value not in trait.positions]:
            raise InputError(
                f"{file} gives no count for the {own.name} {absent[0]!r}. Write 0 if there are none."
            )
        if own.name in traits:
            raise InputError(f"{file} gives the trait {own.name!r} twice.")
        traits[own.name] = trait.values
    return Distribution.of(margin.law, Space(traits))
