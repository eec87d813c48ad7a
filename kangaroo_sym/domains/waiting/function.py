"""A number with no formula in the parameters, as a SymPy function of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import ClassVar, Protocol
from weakref import WeakValueDictionary

import mpmath
import numpy as np
import sympy as sp
from numpy.typing import ArrayLike
from sympy.core.basic import Atom
from sympy.core.function import PoleError
from sympy.printing.latex import LatexPrinter
from sympy.printing.precedence import PRECEDENCE, precedence
from sympy.printing.pretty.stringpict import prettyForm
from sympy.printing.printer import Printer
from sympy.printing.str import StrPrinter

from kangaroo_sym.display.glyphs import portable
from kangaroo_sym.display.style import Abbreviated, Style
from kangaroo_sym.domains.waiting.subjects import Multiplier, Subject
from kangaroo_sym.domains.waiting.taylor import Taylor
from kangaroo_sym.exact.numbers.ball_numbers import decimal
from kangaroo_sym.exact.numbers.hazards import is_hidden_zero
from kangaroo_sym.exact.numbers.identity import Identity, Implicit, fingerprint
from kangaroo_sym.exact.numbers.reading import read_number
from kangaroo_sym.exact.sympy_private import is_finding_a_root, is_outermost, limit_in_progress

Values = tuple[sp.Expr, ...]  # one for each parameter
_LEADING_ORDERS = 8  # among which a leading term is sought


class Source(Protocol):
    """An optimum with parameters. See `Unsolved`."""

    symbols: list[sp.Symbol]
    identity: Identity

    @property
    def equations(self) -> tuple[sp.Basic, ...]: ...

    def name(self, subject: Subject) -> sp.Expr: ...

    def formula(self, subject: Subject) -> sp.Expr: ...

    def written(self, subject: Subject, values: Values, style: Style) -> sp.Expr: ...

    def answer(self, subject: Subject, values: Values) -> sp.Expr: ...

    def value_or_nan(self, subject: Subject, values: Values) -> sp.Expr: ...

    def value_nearby(self, subject: Subject, values: Values) -> sp.Expr: ...

    def floats(self, subject: Subject, values: Sequence[np.ndarray]) -> np.ndarray: ...

    def derivative(self, subject: Subject, parameter: sp.Symbol) -> sp.Expr: ...

    def inverse(self, subject: Subject) -> Callable[[sp.Expr], sp.Expr] | None: ...

    def is_continuous(self, subject: Subject, moving: Sequence[sp.Symbol]) -> bool: ...


class Question(Atom):
    """Which number of which optimum is meant."""

    __slots__ = ("identity", "source", "subject")
    source: Source
    subject: Subject
    identity: Identity

    def __new__(cls, source: Source, subject: Subject) -> Question:
        question = Atom.__new__(cls)
        question.source, question.subject = source, subject
        question.identity = fingerprint(source.identity, subject)
        return question

    def __getnewargs__(self) -> tuple[Source, Subject]:
        return self.source, self.subject

    def _hashable_content(self) -> tuple[str]:
        return (self.identity.digest,)

    def _sympystr(self, printer: Printer) -> str:
        return self.identity.digest

    def in_code(self, *values: ArrayLike) -> object:
        """What `lambdify` calls: with floats or arrays, or with mpmath's numbers, which get all their digits."""
        if not any(isinstance(value, mpmath.mpf | mpmath.mpc) for value in values):
            points = (np.where(np.imag(value) == 0, np.real(value), np.nan) for value in values)
            return self.source.floats(self.subject, [point.astype(float) for point in points])[()]
        given = [mpmath.mpc(value) for value in values]
        if any(value.imag or not mpmath.isfinite(value) for value in given):
            return mpmath.nan
        exact = tuple(sp.Rational(sp.Float(value.real, precision=mpmath.mp.prec)) for value in given)
        value = (self.source.value_nearby if is_finding_a_root() else self.source.value_or_nan)(
            self.subject, exact
        )
        return mpmath.mpmathify(decimal(value, mpmath.mp.dps + 3) if value.is_finite else float(value))


def applied(question: Question, *values: object) -> sp.Expr:
    """The answer to a question at these values of its parameters."""
    name = f"Implicit_{question.identity.digest}"
    body = {"question": question, "identity": question.identity, "_imp_": staticmethod(question.in_code)}
    function = _FUNCTIONS.get(name) or _FUNCTIONS.setdefault(name, sp.FunctionClass(name, (Waiting,), body))
    return function(*values)


class Waiting(sp.Function, Implicit, Abbreviated):
    """It becomes a number when its arguments all are. Each question has a subclass, as each `Function("f")` has."""

    question: ClassVar[Question]
    is_commutative = True
    is_number = False

    def __new__(cls, *values: object) -> sp.Expr:
        if any(isinstance(value, sp.Expr) and value.has(sp.I, sp.nan, sp.zoo) for value in values):
            return sp.nan  # as for the complex candidates that `solve` tries
        exact = tuple(value if value is sp.oo or value is -sp.oo else read_number(value) for value in values)
        if all(value.is_number for value in exact):
            return cls.question.source.answer(cls.question.subject, exact)
        number = sp.Expr.__new__(cls, *exact)
        number.nargs = sp.FiniteSet(len(exact))
        return number

    def __reduce_ex__(self, protocol: object) -> tuple[object, ...]:
        return applied, (self.question, *self.args)

    @property
    def _at(self) -> dict[sp.Symbol, sp.Expr]:
        return dict(zip(self.question.source.symbols, self.args))

    @property
    def equations(self) -> tuple[sp.Basic, ...]:
        """The equations that define the number."""
        return tuple(with_values(equation, self._at) for equation in self.question.source.equations)

    @property
    def subject(self) -> sp.Expr:
        """What the number is, in the unknowns of its equations."""
        return self.question.source.name(self.question.subject).xreplace(self._at)

    @property
    def formula(self) -> sp.Expr:
        """The number as it is printed: in terms of Z and the multipliers, or of the cells."""
        return self.question.source.formula(self.question.subject).xreplace(self._at)

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        source = self.question.source
        return source.derivative(self.question.subject, source.symbols[argindex - 1]).xreplace(self._at)

    def inverse(self, argindex: int = 1) -> Callable[[sp.Expr], sp.Expr] | None:
        return self.question.source.inverse(self.question.subject)

    def _eval_nseries(self, x: sp.Symbol, n: int, logx: sp.Expr | None, cdir: int = 0) -> sp.Expr:
        coefficients = self._coefficients(Taylor(x), max(int(sp.ceiling(n)), 2))
        return sp.Add(*(c * x**k for k, c in enumerate(coefficients))) + sp.Order(x**n, x)

    def _eval_as_leading_term(self, x: sp.Symbol, logx: sp.Expr | None = None, cdir: int = 0) -> sp.Expr:
        taylor = Taylor(x)
        for count in range(2, _LEADING_ORDERS):
            for k, coefficient in enumerate(self._coefficients(taylor, count)):
                if coefficient != 0:
                    return coefficient * x**k
        raise NotImplementedError(f"the leading term of {self.formula} here is not known.")

    def _coefficients(self, taylor: Taylor, count: int) -> list[sp.Expr]:
        """At an end of its range there are none. After a PoleError, `limit` goes by the values of the parts there."""
        try:
            return list(map(_as_constant, taylor(self, count)))
        except PoleError:
            formula, moving = limit_in_progress(), [s for s, value in self._at.items() if value.has(taylor.x)]
            if formula is None or (
                _is_termwise(formula) and self.question.source.is_continuous(self.question.subject, moving)
            ):
                raise
        raise NotImplementedError(f"the limit of this formula in {self.formula} is not known.")

    def _eval_evalf(self, prec: int) -> None:
        return None

    @classmethod
    def class_key(cls) -> tuple[int, int, str]:
        return 5, 0, cls.__name__  # after SymPy's own functions, in a printed product

    def in_names(self, style: Style) -> sp.Expr:
        return self.question.source.written(self.question.subject, self.args, style)

    def __str__(self) -> str:
        """Unlike `repr`, with the definitions. A multiplier is just its name."""
        is_named = isinstance(self.question.subject, Multiplier)
        return repr(self) if is_named else Style(latex=False, screen=True).whole(self)

    @property
    def _shown(self) -> sp.Expr:
        """For SymPy's own printers."""
        formula = self.formula
        return sp.Function(self.subject.name)(*self.args) if formula == self else formula

    @property
    def precedence(self) -> int:
        """A sum brings its own brackets: SymPy's printers leave them out after a minus sign."""
        return int(PRECEDENCE["Atom"] if (own := precedence(self._shown)) <= PRECEDENCE["Add"] else own)

    def _sympystr(self, printer: StrPrinter) -> str:
        return str(printer.parenthesize(self._shown, 0 if is_outermost(printer) else PRECEDENCE["Add"]))

    def _latex(self, printer: LatexPrinter, exp: str | None = None) -> str:
        if is_outermost(printer):
            return portable(Style(latex=True).whole(self))
        text = printer.parenthesize(self._shown, PRECEDENCE["Add" if exp is None else "Pow"])
        return str(text if exp is None else f"{{{text}}}^{{{exp}}}")

    def _pretty(self, printer: Printer) -> object:
        form = printer._print(self._shown)
        is_sum = precedence(self._shown) <= PRECEDENCE["Add"] and not is_outermost(printer)
        return prettyForm(*form.parens()) if is_sum else form

    def _code(self, printer: Printer) -> str:
        return f"{type(self).__name__}({', '.join(map(printer._print, self.args))})"

    _pythoncode = _numpycode = _mpmathcode = _lambdacode = _code


_FUNCTIONS: WeakValueDictionary[str, type[Waiting]] = WeakValueDictionary()


def _as_constant(value: sp.Expr) -> sp.Expr:
    """`log(6)` and not `log(2) + log(3)`. In a limit it is spelt as in the formula, so that it cancels."""
    if not value.is_number or value.is_Rational:
        return value
    formula = limit_in_progress() or sp.S.Zero
    sums = (sp.Add(*(term for term in part.args if term.is_number)) for part in formula.atoms(sp.Add))
    for constant in (*sums, *(part for part in formula.atoms(sp.Function) if part.is_number)):
        for spelt in (constant, -constant):
            if spelt.is_finite and is_hidden_zero(value - spelt):
                return spelt
    is_sum = all(isinstance(term, sp.log) and term.args[0].is_Integer for term in sp.Add.make_args(value))
    return sp.logcombine(value) if is_sum else value


def _is_termwise(formula: sp.Expr) -> bool:
    """Whether a limit follows from those of the implicit functions in it, or else is left standing."""
    if isinstance(formula, Waiting) or not formula.has(Waiting):
        return True
    is_polynomial = (
        formula.is_Add or formula.is_Mul or (formula.is_Pow and formula.exp.is_Integer and formula.exp > 0)
    )
    return bool(is_polynomial) and all(map(_is_termwise, formula.args))


def with_values(relation: sp.Basic, values: dict[sp.Symbol, sp.Expr]) -> sp.Basic:
    return relation.func(*(side.xreplace(values) for side in relation.args), evaluate=False)
