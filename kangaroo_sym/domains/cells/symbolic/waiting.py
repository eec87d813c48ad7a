"""Answers with no explicit formula in the parameters. They show their equations, and solve them after `subs`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar
from weakref import WeakValueDictionary

import numpy as np
import sympy as sp
from flint import fmpq
from sympy.core.basic import Atom

from kangaroo_sym.caching import cached
from kangaroo_sym.display.style import Style
from kangaroo_sym.domains.cells.blocks import Blocks
from kangaroo_sym.domains.cells.multipliers import defining_equations
from kangaroo_sym.domains.cells.shape import linear_equations
from kangaroo_sym.domains.cells.system import Contradiction, Span, System
from kangaroo_sym.domains.principles import ENTROPY, Principle
from kangaroo_sym.errors import InfeasibleError, LimitError, NoMaximumError, UnsupportedError
from kangaroo_sym.exact.forms.shortening import as_cell
from kangaroo_sym.exact.linear.scalars import entrywise, exactly, expression, parameters_in, scalar
from kangaroo_sym.exact.numbers.ball_numbers import trusted
from kangaroo_sym.exact.numbers.identity import Identity, fingerprint
from kangaroo_sym.exact.numbers.reading import read_number
from kangaroo_sym.probability.laws import Axes, FiniteLaw, Table, indicator
from kangaroo_sym.probability.space import Space


class WaitingLaw(FiniteLaw):
    """The optimum of a system with parameters. `span` holds its equations on the cells that may be positive."""

    def __init__(self, span: Span, principle: Principle) -> None:
        self.span, self.system, self.principle = span, span.system, principle
        self.shape, self.support = self.system.shape, span.support.reshape(self.system.shape)
        self.identity = fingerprint(self.system.identity, principle.derivative)
        self.symbols = sorted(self.system.parameters, key=str)

    @property
    def parameters(self) -> set[sp.Symbol]:
        return set(self.symbols)

    @cached
    def equations(self) -> tuple[sp.Basic, ...]:
        """With inequalities these are the statements alone, since which of them are active depends on the values."""
        rows = self.system.rows
        if not any(row.sense for row in rows) and not self.principle.is_clipped:
            return defining_equations(self.span, self.principle)
        return tuple(row.relation(self._sum(row.table)) for row in rows)

    def _sum(self, table: np.ndarray) -> sp.Expr:
        values = np.broadcast_to(exactly(table), self.shape).flat
        return sp.Add(
            *(expression(value) * sp.Symbol(f"Q_{i + 1}") for i, value in enumerate(values) if value)
        )

    def cell(self, index: Axes) -> Any:
        if not self.support[index]:
            return fmpq(0)
        return as_cell(self.total(indicator(self.shape, tuple(range(len(self.shape))), index)))

    @cached
    def _linear(self) -> Span:
        return linear_equations(self.system, self.span.support) if self._has_symbolic_tables else self.span

    @cached
    def _has_symbolic_tables(self) -> bool:
        return any(parameters_in(row.table) for row in self.system.rows)

    def total(self, table: np.ndarray) -> sp.Expr:
        fixed = self._linear.fixed([table])[0]
        if fixed is not None:
            return expression(fixed)
        if parameters_in(table):
            return super().total(table)
        return Waiting(_Question(self, table), *self.symbols)

    def ratio(self, table: np.ndarray, event: np.ndarray) -> sp.Expr | None:
        value = self.span.fixed_ratio(table, event)
        return None if value is None else expression(value)

    def marginal(self, axes: Axes) -> FiniteLaw:
        if axes == tuple(range(len(self.shape))):
            return self
        cells = np.empty([self.shape[axis] for axis in axes], dtype=object)
        for index in np.ndindex(cells.shape):
            cells[index] = self.total(indicator(self.shape, axes, index))
        return Table(cells)

    def layout(self, space: Space, style: Style, finish: Callable[[sp.Expr], sp.Expr]) -> str:
        """The cells by name, and their equations once."""
        lines = [
            super().layout(
                space, style, lambda cell: cell.xreplace({n: n.subject for n in cell.atoms(Waiting)})
            )
        ]
        lines.append(style("at the optimum under" if self.equations[0].lhs.has(*space.symbols) else "where"))
        return style.lines(
            lines
            + [
                style("...") if k is None else _relation(self.equations[k], style)
                for k in style.shown(len(self.equations))
            ]
        )

    def multiplier(self, origin: int) -> sp.Expr:
        return Waiting(_Question(self, origin), *self.symbols)

    def derivative(self, subject: Any, parameter: sp.Symbol) -> sp.Expr:
        """Targets move the multipliers by the inverse covariance, and those move a mean by its covariance."""
        rows = [self.system.rows[j] for j in self.span.independent[1:]]
        tables = [exactly(row.table) for row in rows]
        prior = [] if self.system.prior is None else [self.system.prior]
        if (
            self.principle is not ENTROPY
            or any(row.sense for row in self.system.rows)
            or any(map(parameters_in, tables + prior))
        ):
            raise UnsupportedError(
                "an implicit number has a derivative only under the entropy and equations with parameters as targets."
            )

        def covariance(f: np.ndarray, g: np.ndarray) -> sp.Expr:
            return self.total(f * g) - self.total(f) * self.total(g)

        metric = sp.Matrix([[covariance(f, g) for f in tables] for g in tables])
        moves = sp.Matrix([expression(row.target).diff(parameter) for row in rows])
        slopes = metric.LUsolve(moves, iszerofunc=lambda entry: entry == 0)
        if isinstance(subject, int):
            return sp.Add(*(slope for row, slope in zip(rows, slopes) if row.origin == subject))
        return sp.Add(*(covariance(exactly(subject), table) * slope for table, slope in zip(tables, slopes)))

    def inverse(self, subject: Any) -> Callable[[sp.Expr], sp.Expr] | None:
        """The value of the only parameter at which a multiplier has a given value, if there is just one.

        That is so if the parameter is in that statement's target alone, and linearly: a mean rises with its multiplier.
        """
        system = self.system
        moving = [j for j, row in enumerate(system.rows) if row.is_symbolic]
        if len(self.symbols) != 1 or len(moving) != 1 or not isinstance(subject, int):
            return None
        row = system.rows[moving[0]]
        slope = expression(row.target).diff(self.symbols[0])
        if row.origin != subject or moving[0] not in self.span.independent or not slope.is_Rational:
            return None
        if (
            self._has_symbolic_tables
            or any(row.sense for row in system.rows)
            or parameters_in(system.weights())
        ):
            return None
        return partial(self._parameter_at, moving[0], slope)

    def _parameter_at(self, moving: int, slope: sp.Expr, multiplier: sp.Expr) -> sp.Expr:
        """With its multiplier given, a statement only tilts the prior under which the others are solved."""
        system, multiplier = self.system, read_number(multiplier)
        row, others = system.rows[moving], [row for row in system.rows[1:] if not row.is_symbolic]
        tilts = entrywise(lambda value: sp.exp(multiplier * expression(value)), exactly(row.table))
        prior = np.broadcast_to(tilts, self.shape).ravel() * entrywise(expression, system.weights())
        if others:
            tilted = System(self.shape, others, entrywise(scalar, prior), system.allowed)
            with np.errstate(all="ignore"):
                law = (
                    WaitingLaw(tilted.equations(self.span.support), ENTROPY)
                    if tilted.parameters
                    else Blocks(tilted).law(ENTROPY)
                )
                mean = law.total(row.table)
        else:
            values = entrywise(expression, np.broadcast_to(exactly(row.table), self.shape).ravel())
            mean = sp.Add(*(values * prior)) / sp.Add(*prior)
        return trusted((mean - expression(row.target).subs(self.symbols[0], 0)) / slope)

    def closed_form(self, degree: int) -> FiniteLaw:
        raise LimitError("there is no explicit formula in the parameters. Give them values with subs first.")

    @cached
    def _latest(self) -> dict[tuple[sp.Expr, ...], Blocks]:
        return {}

    def answer(self, subject: Any, values: tuple[sp.Expr, ...]) -> sp.Expr:
        """The mean of a table, or the multiplier of a statement, at `values`."""
        given = dict(zip(self.symbols, values))
        blocks = self._latest.get(values) or Blocks(self.system.subs(given))
        self._latest.clear()
        self._latest[values] = blocks
        try:
            with np.errstate(all="ignore"):
                if blocks.touched(self.principle):
                    raise NoMaximumError(
                        f"at {given} the optimum would turn a strict inequality into an equation."
                    )
                if isinstance(subject, int):
                    return trusted(blocks.multipliers().get(subject, sp.S.Zero))
                return trusted(blocks.law(self.principle).total(subject))
        except Contradiction:
            raise InfeasibleError(f"the statements cannot hold at {given}.") from None


def _relation(relation: sp.Basic, style: Style) -> str:
    return style(relation.lhs) + style.relation(relation.rel_op.replace("==", "=")) + style(relation.rhs)


class _Question(Atom):
    """Which number of a `WaitingLaw` is meant."""

    __slots__ = ("identity", "law", "subject")
    law: WaitingLaw
    subject: Any
    identity: Identity

    def __new__(cls, law: WaitingLaw, subject: Any) -> _Question:
        question = Atom.__new__(cls)
        question.law, question.subject = law, subject
        question.identity = fingerprint(law.identity, subject)
        return question

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.law, self.subject

    def _hashable_content(self) -> tuple[str]:
        return (self.identity.digest,)

    def _sympystr(self, printer: Any) -> str:
        return self.identity.digest


class Waiting(sp.Function):
    """An implicit number whose equations hold parameters. It becomes a number when they all have values.

    As a SymPy function it is one that `solve` either inverts or says that it cannot.
    """

    is_commutative = True
    is_number = False

    def __new__(cls, question: _Question, *values: Any) -> sp.Expr:
        if not isinstance(question, _Question):  # SymPy's solvers try a symbol in a function's first place
            raise NotImplementedError("an implicit number is a function of its parameters alone")
        exact = tuple(map(read_number, values))
        if all(value.is_number for value in exact):
            return question.law.answer(question.subject, exact)
        if cls is Waiting and question.identity.proved and question.law.inverse(question.subject):
            return _applied(_Invertible.of(question), exact)
        return _applied(cls, (question, *exact))

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return type(self), self.args

    @property
    def question(self) -> _Question:
        return self.args[0]

    @property
    def values(self) -> tuple[sp.Expr, ...]:
        """What stands for each parameter."""
        return self.args[1:]

    @property
    def equations(self) -> tuple[sp.Basic, ...]:
        """The equations that define the number."""
        law = self.question.law
        given = dict(zip(law.symbols, self.values))
        return tuple(
            e.func(*(side.xreplace(given) for side in e.args), evaluate=False) for e in law.equations
        )

    @property
    def subject(self) -> sp.Expr:
        """What the number is, in terms of the cells or the multipliers."""
        question = self.question
        if isinstance(question.subject, int):
            return question.law.system.symbol(f"lambda_{question.subject + 1}")
        return question.law._sum(question.subject)

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        question = self.question
        at = dict(zip(question.law.symbols, self.values))
        moving = [(parameter, slope) for parameter, value in at.items() if (slope := value.diff(symbol)) != 0]
        return sp.Add(
            *(question.law.derivative(question.subject, p).xreplace(at) * slope for p, slope in moving)
        )

    @classmethod
    def class_key(cls) -> tuple[int, int, str]:
        return 5, 0, "Waiting"  # after SymPy's own functions, in a printed product

    def _eval_evalf(self, prec: int) -> None:
        return None

    def _refuse_series(self, *arguments: Any, **options: Any) -> sp.Expr:
        raise UnsupportedError(
            "an implicit number with parameters has no series or limit here. Use subs or diff."
        )

    _eval_as_leading_term = _eval_nseries = _refuse_series

    def _refuse_code(self, printer: Any) -> str:
        raise UnsupportedError(
            "an implicit number with parameters has no code. Use lambda m: float(number.subs('m', m))."
        )

    _pythoncode = _numpycode = _mpmathcode = _lambdacode = _refuse_code

    def _written(self, style: Style) -> str:
        """A short system is shown with the number: for the entropy, that of the multipliers alone."""
        law, subject = self.question.law, self.subject
        if len(law.span.independent) * law.support.size > 64:
            at = ", ".join(map(style, self.values))
            return style.pick(
                f"Implicit({style(subject)} at {at})", rf"\left[{style(subject)}\right]_{{{at}}}"
            )
        equations, cells = self.equations, {}
        if law.principle is ENTROPY and law.system.symbol("Z") in (e.lhs for e in equations):
            count = len(law.span.independent) - 1
            z = {equations[count].lhs: equations[count].rhs}
            cells = {e.lhs: e.rhs.xreplace(z) for e in equations[count + 1 :]}
            equations = tuple(sp.Eq(e.lhs.xreplace(z), e.rhs, evaluate=False) for e in equations[:count])
        written = (_relation(equation, style) for equation in equations)
        where, value = style.pick(", ", r",\ ").join(written), style(subject.xreplace(cells))
        return style.pick(f"Implicit({value} where {where})", rf"\left[{value} \;\middle|\; {where}\right]")

    def _sympystr(self, printer: Any) -> str:
        return self._written(Style(latex=False))

    def _pretty(self, printer: Any) -> Any:
        return printer.emptyPrinter(self)

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        return self._written(Style(latex=True)) + (f"^{{{exp}}}" if exp else "")


class _Invertible(Waiting):
    """SymPy inverts only functions of one argument, so each question gets a class, as `Function("f")` does."""

    _asked: _Question
    _classes: ClassVar[WeakValueDictionary[str, type[_Invertible]]] = WeakValueDictionary()

    @classmethod
    def of(cls, question: _Question) -> type[_Invertible]:
        name = f"Implicit_{question.identity.digest}"
        return cls._classes.get(name) or cls._classes.setdefault(
            name, sp.FunctionClass(name, (cls,), {"_asked": question})
        )

    def __new__(cls, value: Any) -> sp.Expr:
        return Waiting(cls._asked, value)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return Waiting, (self._asked, *self.args)

    @property
    def question(self) -> _Question:
        return self._asked

    @property
    def values(self) -> tuple[sp.Expr, ...]:
        return self.args

    def inverse(self, argindex: int = 1) -> Callable[[sp.Expr], sp.Expr] | None:
        return self._asked.law.inverse(self._asked.subject)


def _applied(function: type[Waiting], arguments: tuple[sp.Basic, ...]) -> Waiting:
    number = sp.Expr.__new__(function, *arguments)
    number.nargs = sp.FiniteSet(len(arguments))
    return number
