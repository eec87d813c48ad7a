"""The feasible tables of a system as a polyhedron, jointly with the parameters.

Each distinct product of parameters in the targets is an unknown of its own, ahead of the cells. Eliminating the
cells then leaves the conditions on the parameters, and bounds on a quantity with the fewest terms.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import sympy as sp
from flint import fmpq

from kangaroo_sym import limits
from kangaroo_sym.caching import Lazy
from kangaroo_sym.display.style import Shown, Style
from kangaroo_sym.domains.cells.system import Row, Span, System
from kangaroo_sym.errors import UnsupportedError
from kangaroo_sym.exact.linear.polyhedra import CONSTANT, Inequality, Polyhedron
from kangaroo_sym.exact.linear.scalars import Scalar, entrywise, exactly, expression, parameters_in, scalar
from kangaroo_sym.exact.parameters.signs import monomials

Form = dict[int, Scalar]


def linearised(system: System) -> System | None:
    """An equivalent system with parameters in its targets only, if the other rows fix what they multiply.

    For instance `P(b | a) = c` becomes `P(a & b) = c * p` once `P(a) = p`.
    """
    result = _partly_linearised(system)
    return None if any(parameters_in(row.table) for row in result.rows) else result


def linear_equations(system: System, support: np.ndarray) -> Span:
    """The equations that can be written with parameters in their targets only. What they fix holds at all values."""
    return _plain_equations(_partly_linearised(system), support)


def _plain_equations(system: System, support: np.ndarray) -> Span:
    plain = [j for j, row in enumerate(system.rows) if not row.sense and not parameters_in(row.table)]
    return Span(system, plain, support)


def _partly_linearised(system: System) -> System:
    while pending := [j for j, row in enumerate(system.rows) if parameters_in(row.table)]:
        span = _plain_equations(system, system.allowed)
        changed = {j: row for j in pending if (row := _linear_row(system.rows[j], span)) is not None}
        if not changed:
            break
        system = system.with_rows(changed.get(j, row) for j, row in enumerate(system.rows[1:], 1))
    return system


def _linear_row(row: Row, span: Span) -> Row | None:
    split = entrywise(monomials, row.table)
    products = sorted({product for parts in split.flat for product in parts} - {1}, key=str)
    tables = [entrywise(lambda parts, p=product: parts.get(p, 0), split) for product in [sp.S.One, *products]]  # type: ignore[misc]
    means = span.fixed(tables[1:])
    if any(mean is None for mean in means):
        return None
    return replace(
        row, table=tables[0], target=row.target - sum(scalar(p) * m for p, m in zip(products, means))
    )


@dataclass(frozen=True)
class Bounded(Shown):
    """`lower <= subject <= upper`, where each side is a list of `(bound, strict)` and may be empty."""

    subject: sp.Expr
    lower: list[tuple[sp.Expr, bool]]
    upper: list[tuple[sp.Expr, bool]]

    def sides(self, is_lower: bool) -> list[tuple[sp.Expr, bool]]:
        """One `Max` or `Min` for the weak bounds and one for the strict ones."""
        found = []
        for strict in (False, True):
            terms = [bound for bound, flag in (self.lower if is_lower else self.upper) if flag == strict]
            if terms:
                found.append(((sp.Max if is_lower else sp.Min)(*terms, evaluate=False), strict))
        return found

    def relations(self) -> list[sp.Basic]:
        found = [
            (sp.Lt if strict else sp.Le)(bound, self.subject, evaluate=False)
            for bound, strict in self.sides(True)
        ]
        return found + [
            (sp.Lt if s else sp.Le)(self.subject, bound, evaluate=False) for bound, s in self.sides(False)
        ]

    def layout(self, style: Style) -> str:
        lower = [style(bound) + style.relation("<" if strict else "<=") for bound, strict in self.sides(True)]
        upper = [
            style.relation("<" if strict else "<=") + style(bound) for bound, strict in self.sides(False)
        ]
        count = max(len(lower), len(upper))
        lower, upper = (side + [""] * (count - len(side)) for side in (lower, upper))
        return style.pick(", ", r",\quad ").join(
            low + style(self.subject) + high for low, high in zip(lower, upper)
        )


class Unknowns(Lazy):
    """Numbers the products of parameters in some scalars, and after them any `others`."""

    def __init__(self, scalars: Iterable[Scalar], others: Sequence[sp.Expr] = ()) -> None:
        products = {product for value in scalars for product in monomials(value)} - {1}
        self.products = sorted(products, key=lambda product: (not product.is_Symbol, str(product)))
        self.names = [*self.products, *others]

    def form(self, value: Scalar) -> Form:
        return {CONSTANT if p == 1 else self.products.index(p): c for p, c in monomials(value).items()}

    def expression(self, form: Form) -> sp.Expr:
        return sp.Add(*(expression(c) * (1 if k == CONSTANT else self.names[k]) for k, c in form.items()))


class Shape(Unknowns):
    """Unknowns are the parameters, then the mean of `table` if one is given, then the cells, called `symbols`."""

    def __init__(
        self,
        system: System,
        symbols: Sequence[sp.Symbol],
        assumptions: Sequence[sp.Basic] = (),
        table: np.ndarray | None = None,
    ) -> None:
        self.check_size(len(symbols))
        linear = linearised(system)
        if linear is None:
            raise UnsupportedError(
                "a parameter multiplies a probability that no statement gives, which is not supported here. "
                "For P(b | a) = c, state P(a) too."
            )
        assumed = [part for whole in assumptions for part in sp.And.make_args(whole) if part is not sp.true]
        gaps = [scalar(part.lhs - part.rhs) for part in assumed]
        rows = list(linear.rows)
        super().__init__(
            [*gaps, *(row.target for row in rows)], [sp.Dummy()] * (table is not None) + list(symbols)
        )
        self.first_cell = len(self.names) - len(symbols)
        equations = [{self.first_cell + cell: 1} for cell in np.flatnonzero(~system.allowed).tolist()]
        inequalities = [
            Inequality({self.first_cell + cell: 1}) for cell in np.flatnonzero(system.allowed).tolist()
        ]
        forms = [
            (self._cells(row.table, system) | self.form(-row.target), row.sense, row.strict) for row in rows
        ]
        self.unused = [part for part in assumed if isinstance(part, sp.Ne)]
        for part, gap in zip(assumed, gaps):
            if part not in self.unused:
                forms.append((self.form(gap), {"<": -1, ">": 1}.get(part.rel_op[0], 0), part.rel_op in "<>"))
        if table is not None:
            forms.append((self._cells(table, system) | {self.first_cell - 1: -1}, 0, False))
        equations += [form for form, sense, _ in forms if not sense]
        inequalities += [
            Inequality({k: c * sense for k, c in f.items()}, strict) for f, sense, strict in forms if sense
        ]
        self.polyhedron = Polyhedron(len(self.names), equations, inequalities)

    @staticmethod
    def check_size(cells: int) -> None:
        limits.check(
            cells, limits.REGION_CELLS, "cells are in this region", "bounds() on numbers goes much further."
        )

    def _cells(self, table: np.ndarray, system: System) -> Form:
        values = np.broadcast_to(exactly(table), system.shape).ravel()
        return {self.first_cell + cell: value for cell, value in enumerate(values) if value}

    def value(self, unknown: int) -> sp.Expr:
        """An unknown in terms of the free ones."""
        return self.expression(self._shortest(self.polyhedron.value(unknown)))

    def bounded(self, unknown: int, inequalities: Sequence[Inequality] | None = None) -> Bounded:
        """The bounds that `inequalities` set on an unknown; by default, those of the polyhedron's chain."""
        sides: dict[bool, list[tuple[sp.Expr, bool]]] = {True: [], False: []}
        for inequality in self.polyhedron.chain[unknown] if inequalities is None else inequalities:
            if not (own := inequality.form.get(unknown)):
                continue
            bound = {k: c * fmpq(-1) / own for k, c in inequality.form.items() if k != unknown}
            sides[bool(own > 0)].append((self.expression(self._shortest(bound)), inequality.strict))
        return Bounded(self.names[unknown], sides[True], sides[False])

    def _identities(self) -> list[Form]:
        """The forms that vanish because the parameters are tied, as when they sum to 1."""
        solved = [k for k in range(len(self.products)) if k in self.polyhedron.echelon.solved]
        return [self.polyhedron.value(k) | {k: -1} for k in solved]

    def _shortest(self, form: Form) -> Form:
        """An equal form with few terms."""

        def size(candidate: Form) -> int:
            return sum(1 for k, c in candidate.items() if c and k != CONSTANT)

        for identity in self._identities():
            shifts = [form[k] * fmpq(1) / c for k, c in identity.items() if c and k in form]
            others = [
                {k: form.get(k, 0) - s * identity.get(k, 0) for k in {*form, *identity}} for s in shifts
            ]
            form = min([form, *others], key=size)
        return form

    def conditions(self) -> sp.Basic:
        """What the parameters must satisfy for the statements to be possible."""
        if self.polyhedron.is_empty:
            return sp.false
        bounds = self.polyhedron.projected_bounds(len(self.products))
        found = [self.relation(self._shortest(one.form), ">" if one.strict else ">=") for one in bounds]
        return sp.And(*found, *self.ties())

    def ties(self) -> list[sp.Basic]:
        """Those conditions on the parameters that are no bounds."""
        return [*(self.relation(identity, "==") for identity in self._identities()), *self.unused]

    def relation(self, form: Form, sign: str = ">=") -> sp.Basic:
        """`form` compared with 0, with positive terms on both sides and a lone number on the right."""
        scale = min((abs(c) for k, c in form.items() if c and k != CONSTANT), default=1) * fmpq(1)
        left, right = ({k: c * sign / scale for k, c in form.items() if c * sign > 0} for sign in (1, -1))
        if CONSTANT in left and not right:
            right[CONSTANT] = -left.pop(CONSTANT)
        elif CONSTANT in right and not left:
            left[CONSTANT] = -right.pop(CONSTANT)
        relation = sp.Rel(self.expression(left), self.expression(right), sign)
        return relation.reversed if relation.is_Relational and relation.lhs.is_number else relation
