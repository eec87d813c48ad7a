"""From a contradiction to an error that names a minimal conflicting set, and what would have been possible."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Sequence

import numpy as np
import sympy as sp
from flint import fmpq

from kangaroo_sym.display.style import Style
from kangaroo_sym.domains.cells.blocks import Blocks
from kangaroo_sym.domains.cells.linear_programs import mean_range
from kangaroo_sym.domains.cells.system import Contradiction, System
from kangaroo_sym.errors import InfeasibleError, LimitError
from kangaroo_sym.exact.linear.scalars import Scalar, exactly, expression
from kangaroo_sym.exact.numbers.ball_numbers import decimal
from kangaroo_sym.probability.statements import Statement
from kangaroo_sym.progress import while_any

_PLAIN = Style(latex=False)


def only(system: System, origins: Sequence[int] | set[int]) -> System:
    """The rows of some statements."""
    chosen = set(origins)
    return system.with_rows([row for row in system.rows[1:] if row.origin in chosen])


def refutation(system: System, origins: Sequence[int]) -> set[int] | None:
    """Statements among `origins` that cannot hold together, or None if all can."""
    try:
        Blocks(only(system, origins)).check()
    except Contradiction as contradiction:
        return contradiction.origins
    return None


def minimal(candidates: set[int], refute: Callable[[list[int]], set[int] | None]) -> list[int]:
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


def _on_few_traits(system: System, origins: set[int]) -> set[int]:
    """A refuted subset that reads few traits. Each trait that goes makes every later test cheaper."""
    for axis in reversed(range(len(system.shape) if len(origins) > 12 else 0)):
        reading = {row.origin for row in system.rows if row.table.shape[axis] > 1}
        if origins & reading:
            origins = refutation(system, sorted(origins - reading)) or origins
    return origins


def infeasible(
    system: System, statements: Sequence[Statement], contradiction: Contradiction
) -> InfeasibleError:
    conflict = minimal(
        _on_few_traits(system, contradiction.origins), lambda origins: refutation(system, origins)
    )
    opening = cannot_hold(conflict)
    if not system.allowed.all() and refutation(System(system.shape, system.rows[1:]), conflict) is None:
        opening += " where the prior is not 0"
    try:
        advice = _total(system, conflict) + _possible_range(system, statements, conflict)
    except LimitError:
        advice = []
    return conflict_error(opening, [statements[k] for k in conflict], advice)


def cannot_hold(conflict: Sequence[object]) -> str:
    return "these statements cannot hold together" if conflict[1:] else "this statement cannot hold"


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


def _total(system: System, conflict: list[int]) -> list[str]:
    """If the conflict is a set of exclusive and exhaustive events, what they add up to."""
    rows = only(system, conflict).rows[1:]
    if len(rows) < 2 or any(row.sense or row.table.dtype != bool for row in rows):
        return []
    if np.any(sum(row.table.astype(np.int64) for row in rows) != 1):
        return []
    total = sum(row.target for row in rows)
    advice = " If the figures are rounded, give each a margin with ±, as in 33.3% ± 0.05%." * (
        abs(total - 1) < fmpq(1, 20)
    )
    return [f"These events cover every case once, but their total is {_number(total)} and not 1.{advice}"]


def _possible_range(system: System, statements: Sequence[Statement], conflict: list[int]) -> list[str]:
    last = statements[conflict[-1]]
    left, _, right = last.sides[0]
    quantity = right if not left.terms else left + right * -1 if right.terms else left
    others = sorted({row.origin for row in system.rows[1:] if not row.is_symbolic} - {conflict[-1]})
    preface = "Given all the problem's other statements, " if others else ""
    if refutation(system, others) is not None:
        others, preface = conflict[:-1], "Given the others here, " if conflict[1:] else ""
    given, table = quantity.conditions[0], quantity.feature.table
    if any(expression(value).free_symbols for value in [quantity.offset, *exactly(table).flat]):
        return []
    ends = mean_range(only(system, others), table, None if given is None else given.table)
    if ends is None:
        return []
    low, high = (_number(end.value + quantity.offset) for end in ends)
    name = textwrap.shorten(_PLAIN(quantity.expression()), 200, placeholder=" ...")
    return [f"{preface}{name} " + (f"must be {low}." if low == high else f"lies in [{low}, {high}].")]


def _number(value: Scalar) -> str:
    """Exactly, with the decimal beside it if that is long or ends."""
    number = expression(value)
    text = _PLAIN(number)
    is_decimal = number.is_Rational and number.q >= 100 and 10**12 % number.q == 0
    rounded = sp.sstr(decimal(number, 12), full_prec=False)
    return f"about {rounded}" if len(text) > 80 else f"{text} = {rounded}" if is_decimal else text
