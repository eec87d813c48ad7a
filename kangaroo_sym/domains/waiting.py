"""Answers with no explicit formula in the parameters. They show their equations, and solve them after `subs`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar, Generic
from weakref import WeakValueDictionary

import sympy as sp
from sympy.core.basic import Atom
from sympy.printing.printer import Printer

from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.display.style import Style
from kangaroo_sym.domains.blocks import Blocks
from kangaroo_sym.domains.principles import ENTROPY, Principle
from kangaroo_sym.domains.protocol import Contradiction, Domain, Row, V, own_symbol, parameters_of
from kangaroo_sym.errors import InfeasibleError, NoMaximumError, UnsupportedError
from kangaroo_sym.exact.linear.scalars import (
    expression,
    symbols_of,
)
from kangaroo_sym.exact.numbers.ball_numbers import trusted
from kangaroo_sym.exact.numbers.identity import Identity, fingerprint
from kangaroo_sym.exact.numbers.reading import read_number
from kangaroo_sym.probability.law import Law


class Unsolved(Lazy, Generic[V]):
    """Rows whose optimum has no formula. A subject is a feature, for its mean, or a statement, for its multiplier.

    A domain gives the law, in terms of `Waiting` numbers, and says how those are written.
    """

    def __init__(self, domain: Domain[V], rows: Sequence[Row[V]], principle: Principle) -> None:
        self.domain, self.rows, self.principle = domain, rows, principle
        self.symbols = sorted(domain.parameters | parameters_of(domain, rows), key=str)
        stated = [(row.feature, row.target, row.sense, row.strict, row.origin) for row in rows]
        self.identity = fingerprint(domain.identity, stated, principle.derivative)

    @property
    def law(self) -> Law:
        raise NotImplementedError

    @property
    def independent(self) -> Sequence[Row[V]]:
        """The equations that do not follow from earlier ones."""
        raise NotImplementedError

    @property
    def equations(self) -> tuple[sp.Basic, ...]:
        """With inequalities these are the statements alone, since which of them are active depends on the values."""
        raise NotImplementedError

    def name(self, subject: V | int) -> sp.Expr:
        """What a subject is, in the unknowns of the equations."""
        assert isinstance(subject, int)
        return own_symbol(f"lambda_{subject + 1}", self.symbols)

    def written(self, number: Waiting, style: Style) -> str:
        return style(sp.Function(number.subject.name)(*number.values))

    def number(self, subject: V | int) -> sp.Expr:
        return Waiting(Question(self, subject), *self.symbols)

    @cached
    def _latest(self) -> dict[tuple[sp.Expr, ...], Blocks[V]]:
        return {}

    def answer(self, subject: V | int, values: tuple[sp.Expr, ...]) -> sp.Expr:
        given = dict(zip(self.symbols, values))
        blocks = self._latest.get(values) or Blocks(*self.domain.at(given, self.rows))
        self._latest.clear()
        self._latest[values] = blocks
        try:
            fit = blocks.fit(self.principle)
        except Contradiction as contradiction:
            reason = f"the statements cannot hold at {given}. {contradiction.reason}"
            raise InfeasibleError(reason.strip()) from None
        except NoMaximumError:  # its supremum is that of one block
            raise NoMaximumError(f"at {given} there is no maximum. Distribution.subs says why.") from None
        if fit.touched:
            raise NoMaximumError(f"at {given} the optimum would turn a strict inequality into an equation.")
        if isinstance(subject, int):
            return trusted(fit.multipliers().get(subject, sp.S.Zero))
        return trusted(blocks.domain.mean(fit.law, subject))

    @cached
    def _moves_by_targets(self) -> bool:
        """Whether this is the entropy under equations, with parameters in their targets alone."""
        is_fixed = not any(row.sense or self.domain.parameters_in(row.feature) for row in self.rows)
        return is_fixed and self.principle is ENTROPY and not self.domain.parameters

    def derivative(self, subject: V | int, parameter: sp.Symbol) -> sp.Expr:
        """Targets move the multipliers by the inverse covariance, and those move a mean by its covariance."""
        if not self._moves_by_targets:
            raise UnsupportedError(
                "an implicit number has a derivative only under the entropy and equations with parameters as targets."
            )
        rows, mean = self.independent, partial(self.domain.mean, self.law)

        def covariance(f: V, g: V) -> sp.Expr:
            return mean(f * g) - mean(f) * mean(g)

        metric = sp.Matrix([[covariance(a.feature, b.feature) for a in rows] for b in rows])
        moves = sp.Matrix([expression(row.target).diff(parameter) for row in rows])
        slopes = zip(rows, metric.LUsolve(moves, iszerofunc=lambda entry: entry == 0))
        if isinstance(subject, int):
            return sp.Add(*(slope for row, slope in slopes if row.origin == subject))
        return sp.Add(*(covariance(subject, row.feature) * slope for row, slope in slopes))

    def inverse(self, subject: V | int) -> Callable[[sp.Expr], sp.Expr] | None:
        """The value of the only parameter at which a multiplier has a given value, if there is just one.

        That is so if the parameter is in that statement's target alone, and linearly: a mean rises with its multiplier.
        """
        if not isinstance(subject, int) or len(self.symbols) != 1 or not self._moves_by_targets:
            return None
        row, *others = (row for row in self.rows if symbols_of(row.target))
        is_linear = expression(row.target).diff(self.symbols[0]).is_Rational
        if (
            others
            or not is_linear
            or row.origin != subject
            or all(r.origin != subject for r in self.independent)
        ):
            return None
        return partial(self._parameter_at, row)

    def _parameter_at(self, moving: Row[V], multiplier: sp.Expr) -> sp.Expr:
        """With its multiplier given, a statement only tilts the prior under which the others are solved."""
        tilted = self.domain.tilted(moving.feature, read_number(multiplier))
        law = Blocks(tilted, [row for row in self.rows if row is not moving]).fit(ENTROPY).law
        target, (parameter,) = expression(moving.target), self.symbols
        return trusted(
            (tilted.mean(law, moving.feature) - target.subs(parameter, 0)) / target.diff(parameter)
        )


def relation_layout(relation: sp.Basic, style: Style) -> str:
    return style(relation.lhs) + style.relation(relation.rel_op.replace("==", "=")) + style(relation.rhs)


class Question(Atom):
    """Which number of an `Unsolved` is meant."""

    __slots__ = ("identity", "subject", "unsolved")
    unsolved: Unsolved
    subject: object
    identity: Identity

    def __new__(cls, unsolved: Unsolved[V], subject: V | int) -> Question:
        question = Atom.__new__(cls)
        question.unsolved, question.subject = unsolved, subject
        question.identity = fingerprint(unsolved.identity, subject)
        return question

    def __getnewargs__(self) -> tuple[Unsolved, object]:
        return self.unsolved, self.subject

    def _hashable_content(self) -> tuple[str]:
        return (self.identity.digest,)

    def _sympystr(self, printer: Printer) -> str:
        return self.identity.digest


class Waiting(sp.Function):
    """An implicit number whose equations hold parameters. It becomes a number when they all have values.

    As a SymPy function it is one that `solve` either inverts or says that it cannot.
    """

    is_commutative = True
    is_number = False

    def __new__(cls, question: Question, *values: Any) -> sp.Expr:
        if not isinstance(question, Question):  # SymPy's solvers try a symbol in a function's first place
            raise NotImplementedError("an implicit number is a function of its parameters alone")
        exact = tuple(map(read_number, values))
        if all(value.is_number for value in exact):
            return question.unsolved.answer(question.subject, exact)
        if cls is Waiting and question.identity.proved and question.unsolved.inverse(question.subject):
            return _applied(_Invertible.of(question), exact)
        return _applied(cls, (question, *exact))

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return type(self), self.args

    @property
    def question(self) -> Question:
        return self.args[0]

    @property
    def values(self) -> tuple[sp.Expr, ...]:
        """What stands for each parameter."""
        return self.args[1:]

    @property
    def equations(self) -> tuple[sp.Basic, ...]:
        """The equations that define the number."""
        unsolved = self.question.unsolved
        given = dict(zip(unsolved.symbols, self.values))
        return tuple(
            e.func(*(side.xreplace(given) for side in e.args), evaluate=False) for e in unsolved.equations
        )

    @property
    def subject(self) -> sp.Expr:
        """What the number is, in terms of the cells or the multipliers."""
        return self.question.unsolved.name(self.question.subject)

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        question = self.question
        at = dict(zip(question.unsolved.symbols, self.values))
        moving = [(parameter, slope) for parameter, value in at.items() if (slope := value.diff(symbol)) != 0]
        return sp.Add(
            *(question.unsolved.derivative(question.subject, p).xreplace(at) * slope for p, slope in moving)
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

    def _refuse_code(self, printer: Printer) -> str:
        raise UnsupportedError(
            "an implicit number with parameters has no code. Use lambda m: float(number.subs('m', m))."
        )

    _pythoncode = _numpycode = _mpmathcode = _lambdacode = _refuse_code

    def _written(self, style: Style) -> str:
        return self.question.unsolved.written(self, style)

    def _sympystr(self, printer: Printer) -> str:
        return self._written(Style(latex=False))

    def _pretty(self, printer: Printer) -> Any:
        return printer.emptyPrinter(self)

    def _latex(self, printer: Printer, exp: str | None = None) -> str:
        return self._written(Style(latex=True)) + (f"^{{{exp}}}" if exp else "")


class _Invertible(Waiting):
    """SymPy inverts only functions of one argument, so each question gets a class, as `Function("f")` does."""

    _asked: Question
    _classes: ClassVar[WeakValueDictionary[str, type[_Invertible]]] = WeakValueDictionary()

    @classmethod
    def of(cls, question: Question) -> type[_Invertible]:
        name = f"Implicit_{question.identity.digest}"
        return cls._classes.get(name) or cls._classes.setdefault(
            name, sp.FunctionClass(name, (cls,), {"_asked": question})
        )

    def __new__(cls, value: Any) -> sp.Expr:
        return Waiting(cls._asked, value)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return Waiting, (self._asked, *self.args)

    @property
    def question(self) -> Question:
        return self._asked

    @property
    def values(self) -> tuple[sp.Expr, ...]:
        return self.args

    def inverse(self, argindex: int = 1) -> Callable[[sp.Expr], sp.Expr] | None:
        return self._asked.unsolved.inverse(self._asked.subject)


def _applied(function: type[Waiting], arguments: tuple[sp.Basic, ...]) -> Waiting:
    number = sp.Expr.__new__(function, *arguments)
    number.nargs = sp.FiniteSet(len(arguments))
    return number
