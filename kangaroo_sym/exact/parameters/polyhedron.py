"""Linear relations among parameters and further unknowns, as a polyhedron.

Each distinct product of parameters is an unknown of its own, ahead of the others. Eliminating those then leaves the
conditions on the parameters, and bounds with the fewest terms.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import sympy as sp
from flint import fmpq

from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.exact.linear.polyhedra import CONSTANT, Inequality, Polyhedron
from kangaroo_sym.exact.linear.scalars import Scalar, expression, scalar
from kangaroo_sym.exact.parameters.signs import monomials

Form = dict[int, Scalar]
Requirement = tuple[
    Form, int, bool
]  # a form is 0 (sense 0), not below it (1) or not above (-1), perhaps strictly
Bounds = list[tuple[sp.Expr, bool]]  # each with whether it is strict


class Unknowns(Lazy):
    """The products of parameters in `assumptions` and `scalars`, and after them the `others`."""

    def __init__(
        self, assumptions: Sequence[sp.Basic], scalars: Iterable[Scalar] = (), others: Sequence[sp.Expr] = ()
    ) -> None:
        parts = [part for whole in assumptions for part in sp.And.make_args(whole) if part is not sp.true]
        self._gaps = {part: scalar(part.lhs - part.rhs) for part in parts}
        self.unused = [part for part in parts if isinstance(part, sp.Ne)]
        products = {product for value in [*self._gaps.values(), *scalars] for product in monomials(value)} - {
            1
        }
        self.products = sorted(products, key=lambda product: (not product.is_Symbol, str(product)))
        self.names = [*self.products, *others]

    def requirements(self) -> list[Requirement]:
        return [
            (self.form(gap), {"<": -1, ">": 1}.get(part.rel_op[0], 0), part.rel_op in "<>")
            for part, gap in self._gaps.items()
            if part not in self.unused
        ]

    @cached
    def polyhedron(self) -> Polyhedron:
        forms = self.requirements()
        sided = (({k: c * sense for k, c in form.items()}, strict) for form, sense, strict in forms if sense)
        equations = [form for form, sense, _ in forms if not sense]
        return Polyhedron(len(self.names), equations, [Inequality(*pair) for pair in sided])

    def form(self, value: Scalar) -> Form:
        return {CONSTANT if p == 1 else self.products.index(p): c for p, c in monomials(value).items()}

    def expression(self, form: Form) -> sp.Expr:
        return sp.Add(*(expression(c) * (1 if k == CONSTANT else self.names[k]) for k, c in form.items()))

    def value(self, unknown: int) -> sp.Expr:
        """An unknown in terms of the free ones."""
        return self.expression(self._shortest(self.polyhedron.value(unknown)))

    def bounds(self, unknown: int, inequalities: Sequence[Inequality] | None = None) -> tuple[Bounds, Bounds]:
        """Those below and above an unknown that `inequalities` set; by default, those of the polyhedron's chain."""
        lower, upper = Bounds(), Bounds()
        for inequality in self.polyhedron.chain[unknown] if inequalities is None else inequalities:
            if own := inequality.form.get(unknown):
                bound = {k: c * fmpq(-1) / own for k, c in inequality.form.items() if k != unknown}
                (lower if own > 0 else upper).append(
                    (self.expression(self._shortest(bound)), inequality.strict)
                )
        return lower, upper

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
