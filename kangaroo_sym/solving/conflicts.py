"""From a contradiction to an error that names a minimal conflicting set, and what would have been possible."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

import sympy as sp
from flint import fmpq

from kangaroo_sym.display.style import Style
from kangaroo_sym.domains.blocks import Blocks
from kangaroo_sym.domains.protocol import Contradiction, NoValues, V, parameters_of
from kangaroo_sym.errors import InfeasibleError, KangarooError
from kangaroo_sym.exact.linear.scalars import Scalar, expression, symbols_of
from kangaroo_sym.exact.numbers.ball_numbers import decimal
from kangaroo_sym.exact.parameters.clauses import is_impossible
from kangaroo_sym.probability.features import Feature
from kangaroo_sym.probability.statements import Statement
from kangaroo_sym.progress import while_any
from kangaroo_sym.solving.feasibility import EmptyCondition, Feasibility

_PLAIN = Style(latex=False)
Refute = Callable[[Iterable[int]], set[int] | None]  # statements among some that cannot hold together


def minimal(candidates: set[int], refute: Refute) -> list[int]:
    """A subset that is refuted, and is not once any member is left out. Earlier statements are kept by choice.

    Runs of statements are left out at once while that works, and each refutation narrows the candidates further.
    """
    pending, needed, run = sorted(candidates), list[int](), max(1, len(candidates) // 4)
    for _ in while_any(pending, "Narrowing the conflict"):
        smaller = refute(pending[:-run] + needed)
        if smaller is not None:
            pending[:] = [k for k in pending[:-run] if k in smaller]
        elif run > 1:
            run //= 2
        else:
            needed.insert(0, pending.pop())
    return needed


def infeasible(problem: Feasibility[V], contradiction: Contradiction) -> InfeasibleError:
    found = [contradiction]

    def refute(origins: Iterable[int]) -> set[int] | None:
        """Statements among these that are refuted as the whole was."""
        chosen = set(origins)
        try:
            if not isinstance(contradiction, EmptyCondition):
                problem.only(chosen).check()
                return (
                    set(chosen)
                    if is_impossible(a for k, a in problem.assumed.items() if k in chosen)
                    else None
                )
            event, own = contradiction.event, contradiction.own
            is_emptied = (
                chosen & own and not problem.allows(chosen, event) and problem.allows(chosen - own, event)
            )
            return chosen if is_emptied else None
        except Contradiction as smaller:
            found.append(smaller)
            return (
                None
                if smaller.unless and not contradiction.unless
                else smaller.origins | (chosen & problem.assumed.keys())
            )
        except KangarooError:
            return None

    suspects = {k for k in contradiction.origins | problem.assumed.keys() if k >= 0}
    conflict = (
        minimal(_on_few_traits(problem, suspects, refute), refute) if len(suspects) > 1 else [*suspects]
    )
    statements, advice = (
        [problem.statements[k] for k in conflict],
        [found[-1].reason] if found[-1].reason else [],
    )
    if isinstance(found[-1], NoValues):
        return conflict_error("these statements cannot hold for any values of the parameters", statements, [])
    opening = "these statements cannot hold together" if len(conflict) > 1 else "this statement cannot hold"
    if not isinstance(contradiction, EmptyCondition):
        with suppress(Contradiction, KangarooError):
            if plain := problem.domain.without_zeros():
                Blocks(plain, problem.only(conflict).rows).check()
                opening += " where the prior is not 0"
        with suppress(KangarooError):
            advice = _total(problem, conflict) or advice
            advice += _possible_range(problem, conflict)
    return conflict_error(opening, statements, advice)


def _on_few_traits(problem: Feasibility[V], origins: set[int], refute: Refute) -> set[int]:
    """A refuted subset that reads few traits. Each trait that goes makes every later test cheaper."""
    domain = problem.domain
    for axis in reversed(range(len(domain.space.traits) if len(origins) > 12 else 0)):
        reading = {row.origin for row in problem.blocks.rows if axis in domain.reads(row.feature)}
        if origins & reading:
            origins = refute(origins - reading) or origins
    return origins


def _total(problem: Feasibility[V], conflict: list[int]) -> list[str]:
    """If the conflict is a set of exclusive and exhaustive events, what they add up to."""
    rows, domain = problem.only(conflict).rows, problem.domain
    events = [c.feature for k in conflict for c in problem.statements[k].constraints]
    if len(rows) < 2 or any(row.sense or not event.is_event for row, event in zip(rows, events)):
        return []
    if domain.fixed_mean([], domain.compile(Feature.sum(events))) != 1:
        return []
    total = sum(row.target for row in rows)
    advice = f"These events cover every case once, but their total is {_number(total)} and not 1."
    if not symbols_of(total) and abs(total - 1) < fmpq(1, 20):
        advice += " If the figures are rounded, give each a margin with ±, as in 33.3% ± 0.05%."
    return [advice]


def _possible_range(problem: Feasibility[V], conflict: list[int]) -> list[str]:
    domain, last = problem.domain, problem.statements[conflict[-1]]
    if domain.parameters or not last.sides:
        return []
    left, _, right = last.sides[0]
    quantity = right if not left.terms else left + right * -1 if right.terms else left
    feature, given = domain.compile(quantity.feature), quantity.conditions[0]
    if symbols_of(quantity.offset) or domain.parameters_in(feature):
        return []
    numeric = {row.origin for row in problem.blocks.rows if not parameters_of(domain, [row])}
    for origins, preface in (
        (numeric - {conflict[-1]}, "Given all the problem's other statements, "),
        (numeric & set(conflict[:-1]), "Given the others here, "),
    ):
        with suppress(Contradiction):
            others = problem.only(origins)
            if ends := domain.extremes(
                others.rows, feature, None if given is None else domain.compile(given)
            ):
                others.check()
                low, high = (_number(end.value + quantity.offset) for end in ends)
                name = textwrap.shorten(_PLAIN(quantity.expression()), 200, placeholder=" ...")
                span = f"must be {low}" if low == high else f"lies in [{low}, {high}]"
                return [f"{preface if origins else ''}{name} {span}."]
    return []


def conflict_error(opening: str, statements: Sequence[Statement], advice: Sequence[str]) -> InfeasibleError:
    shown = Style(latex=False, screen=True).shown(len(statements), 24)
    lines = [
        f"... ({len(statements)} in all)"
        if k is None
        else textwrap.shorten(str(statements[k]), 300, placeholder=" ...")
        for k in shown
    ]
    return InfeasibleError(
        "\n".join([opening + ":", *("  " + line for line in lines), *advice]),
        tuple(s.source for s in statements),
    )


def _number(value: Scalar) -> str:
    """Exactly, with the decimal beside it if that is long or ends."""
    number = expression(value)
    text = _PLAIN(number)
    is_decimal = number.is_Rational and number.q >= 100 and 10**12 % number.q == 0
    rounded = sp.sstr(decimal(number, 12), full_prec=False)
    return f"about {rounded}" if len(text) > 80 else f"{text} = {rounded}" if is_decimal else text
