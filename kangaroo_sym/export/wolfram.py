"""Any result as Wolfram Language code that means the same there.

SymPy's own printer passes on what it does not know, so that `Q_1` becomes a pattern and `E` a constant.
This one translates from a fixed table, and refuses the rest.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

import sympy as sp
from mpmath.libmp import prec_to_dps
from sympy.core.function import AppliedUndef
from sympy.printing.precedence import PRECEDENCE

from kangaroo_sym import limits
from kangaroo_sym.domains.waiting.function import Waiting
from kangaroo_sym.domains.waiting.solvable import Solvable
from kangaroo_sym.errors import UnsupportedError
from kangaroo_sym.exact.numbers.ball_numbers import BallFormula, ImplicitNumber
from kangaroo_sym.exact.numbers.functions import function_of
from kangaroo_sym.exact.numbers.printing import PlainPrinter
from kangaroo_sym.export.contents import Cells, as_result, contents
from kangaroo_sym.export.report import ZERO_PLACES, proved_decimal
from kangaroo_sym.inference.ranges import VaryingInterval
from kangaroo_sym.probability.codes import Label
from kangaroo_sym.probability.operators import Mean, P

# Heads that are no real functions, and take the same arguments in the same order.
_HEADS = {head: head.__name__ for head in (sp.And, sp.Or, sp.Not, sp.Xor, sp.Implies, sp.Equivalent)}
_HEADS |= {sp.KroneckerDelta: "KroneckerDelta", sp.ITE: "If", sp.Tuple: "List", sp.FiniteSet: "List"}
_CONSTANTS = {
    **{sp.pi: "Pi", sp.E: "E", sp.I: "I", sp.EulerGamma: "EulerGamma", sp.Catalan: "Catalan"},
    **{sp.GoldenRatio: "GoldenRatio", sp.oo: "Infinity", -sp.oo: "-Infinity", sp.zoo: "ComplexInfinity"},
    **{sp.nan: "Indeterminate", sp.true: "True", sp.false: "False", sp.S.EmptySet: "{}"},
    **{sp.S.Integers: "Integers", sp.S.Naturals: "PositiveIntegers", sp.S.Naturals0: "NonNegativeIntegers"},
}
# Every built-in name starts with a capital. None is a capital and digits, and these capitals alone are free.
_FREE_NAME = re.compile(r"[a-z][A-Za-z0-9]*|[A-Z][0-9]+|[ABFGHJLMP-Z]")


def to_wolfram(result: Any, *, digits: int = 15) -> str:
    """One Wolfram Language expression. A number that has no closed form is written to `digits` proved digits.

    >>> print(to_wolfram(sp.exp(sp.Symbol("lambda_1")) / sp.Symbol("E")))
    Exp[lambda1]/vE
    """
    tree = contents(result)
    return _Wolfram(_names(set(_symbols(tree))), limits.check_digits(digits)).tree(tree)


def _symbols(tree: Any) -> Iterator[str]:
    if isinstance(tree, Cells) and tree.naming:
        yield from _symbols([list(tree.naming.cells.flat), tree.naming.definitions])
    elif isinstance(tree, dict | list | tuple):
        for part in tree.items() if isinstance(tree, dict) else tree:
            yield from _symbols(part)
    elif isinstance(tree, sp.Basic) and not tree.is_Number:
        yield from (part.name for part in tree.atoms(sp.Symbol, AppliedUndef))
        yield from _symbols([(number.subject, number.equations) for number in tree.atoms(Waiting)])


def _names(ours: set[str]) -> dict[str, str]:
    """A legal name for each of `ours`, that is not built in and not that of another. Legal names stay."""
    names: dict[str, str] = {}
    taken = set()
    for name in sorted(ours, key=lambda name: (not _FREE_NAME.fullmatch(name), name)):
        legal = re.sub(r"[^A-Za-z0-9]", lambda c: "" if c[0] in "_ " else f"u{ord(c[0]):x}", name)
        legal = legal if _FREE_NAME.fullmatch(legal) else "v" + legal
        while legal in taken:
            legal += "x" if _FREE_NAME.fullmatch(legal + "x") else "$v"
        taken.add(names.setdefault(name, legal))
    return names


def _string(text: str) -> str:
    def escaped(found: re.Match[str]) -> str:
        code = ord(found[0])
        return "\\" + (found[0] if found[0] in '"\\' else f":{code:04x}" if code < 2**16 else f"|{code:06x}")

    return '"' + re.sub(r'["\\]|[^ -~]', escaped, text) + '"'


class _Wolfram(PlainPrinter):
    """Sums, products and fractions are written as SymPy writes them, and all else by `_translated`."""

    def __init__(self, names: dict[str, str], digits: int) -> None:
        super().__init__({"full_prec": True})
        self.names, self.digits = names, digits

    def tree(self, value: Any, indent: str = "\n") -> str:
        if isinstance(value, dict):
            inner = indent + "  "
            rules = [f"{inner}{self.tree(as_result(k))} -> {self.tree(v, inner)}" for k, v in value.items()]
            return "<|" + ",".join(rules) + indent + "|>"
        if isinstance(value, Cells) and value.naming:
            text = self.tree(list(value.naming.cells.flat))
            for name, meaning in reversed(value.naming.definitions.items()):
                text = f"With[{{{self._print(name)} = {self._print(meaning)}}}, {text}]"
            return text
        if isinstance(value, list | tuple | sp.Expr) and (held := self._held(value)):
            return held
        if isinstance(value, list | tuple):
            return "{" + ", ".join(self.tree(part, indent) for part in value) + "}"
        if isinstance(value, str):
            return _string(value)
        return "Null" if value is None else self._print(sp.S(value))

    def _print(self, value: Any, **options: Any) -> str:
        if isinstance(value, sp.Add | sp.Mul | sp.Rational):
            return str(super()._print(value, **options))
        if isinstance(value, BallFormula):
            return self._print(value.formula)
        if isinstance(value, ImplicitNumber):
            digits = proved_decimal(value, self.digits)
            text = f"0``{ZERO_PLACES}" if digits is None else f"({self._print(digits)})"
            return text if value.proved else f"{text} (* unproved *)"
        if isinstance(value, sp.polygamma) and value.args[0].is_number and not value.args[0].is_Integer:
            raise UnsupportedError(
                "polygamma of a fractional order means something else in the Wolfram Language."
            )
        function = function_of(type(value))
        if name := function.wolfram if function else _HEADS.get(value.func):
            return self._call(name, *value.args)
        return _CONSTANTS.get(value) or self._translated(value)

    def _call(self, name: str, *arguments: Any) -> str:
        return f"{name}[{self.tree(arguments)[1:-1]}]" if name != "List" else self.tree(arguments)

    def _translated(self, value: sp.Basic) -> str:
        match value:
            case Label():
                return _string(value.name)
            case sp.Symbol():
                return self.names[value.name]
            case sp.Float():
                digits, e, exponent = str(value).partition("e")
                return f"{digits}`{prec_to_dps(value._prec)}" + (e and f"*^{int(exponent)}")
            case sp.Pow(exp=sp.S.Half):
                return self._call("Sqrt", value.base)
            case sp.Pow():
                return "^".join(self.parenthesize(part, PRECEDENCE["Pow"]) for part in value.args)
            case sp.CRootOf(is_real=True):  # both count real roots upwards, but Wolfram from 1
                slot = _Wolfram({value.poly.gen.name: "#1"}, self.digits)
                return f"Root[{slot._print(value.expr)} &, {value.index + 1}]"
            case sp.Rel():
                sides = (self.parenthesize(side, PRECEDENCE["Relational"]) for side in value.args)
                return f" {value.rel_op} ".join(sides)
            case sp.Piecewise():
                *pieces, (last, condition) = value.args
                if condition is not sp.true:
                    pieces, last = value.args, sp.nan
                return self._call("Piecewise", [piece.args for piece in pieces], last)
            case sp.Interval():  # Wolfram's Interval is closed, so a finite open end needs inequalities
                ends = zip(value.args, value.args[2:])
                if not any(is_open and not end.is_infinite for end, is_open in ends):
                    return self._call("Interval", value.args[:2])
                return self._region(value)
            case sp.Range() if value.free_symbols and not value.has(sp.oo, -sp.oo):
                return self._call("Range", value.start, value.stop - value.step, value.step)
            case Solvable():
                return self._call("Solvable", *value.args[1:])
            case sp.Contains(args=(member, sp.S.Integers)):
                return self._call("Element", member, sp.S.Integers)
            case sp.Union() | sp.Range() | VaryingInterval():
                return self._region(value)
            case sp.Contains():
                return self._print(value.args[1].as_relational(value.args[0]))
            case sp.Sum() | sp.Integral() | sp.Product():
                name = "Integrate" if isinstance(value, sp.Integral) else type(value).__name__
                ranges = [limit.args if len(limit) > 1 else limit[0] for limit in reversed(value.limits)]
                return self._call(name, value.function, *ranges)
            case sp.Derivative():
                return self._call("D", value.expr, *(pair.args for pair in value.variable_count))
            case AppliedUndef():
                return self._call(self.names[value.name], *value.args)
            case sp.Indexed():
                return self._call(self.names[value.base.name], *value.indices)
            case sp.zeta():
                return self._call("HurwitzZeta" if len(value.args) > 1 else "Zeta", *value.args)
            case sp.lowergamma():
                return self._call("Gamma", value.args[0], 0, value.args[1])
            case sp.log() | sp.atan2() | sp.LambertW():  # two arguments come in the other order
                name = {sp.log: "Log", sp.atan2: "ArcTan", sp.LambertW: "ProductLog"}[value.func]
                return self._call(name, *value.args[::-1])
            case sp.Heaviside():  # HeavisideTheta has no value at 0
                return self._print(value.rewrite(sp.Piecewise))
            case sp.frac():  # FractionalPart is negative below 0
                return self._call("Mod", value.args[0], 1)
            case sp.Subs():
                rules = ", ".join(f"{self._print(v)} -> {self._print(x)}" for v, x in zip(*value.args[1:]))
                return f"ReplaceAll[{self._print(value.expr)}, {{{rules}}}]"
            case sp.hyper():
                return self._call("HypergeometricPFQ", tuple(value.ap), tuple(value.bq), value.argument)
            case sp.MatrixBase() | sp.NDimArray():
                return self.tree(value.tolist())
            case Waiting():
                return self._held(value) or ""
            case P() | Mean():
                return self._call("probability" if isinstance(value, P) else "mean", *map(str, value.args))
        raise UnsupportedError(f"{type(value).__name__} has no translation into the Wolfram Language.")

    def _held(self, value: sp.Expr | Sequence[object]) -> str | None:
        """Formulas in the numbers of one optimum, with its equations once. They wait for values of the parameters."""
        parts: Sequence[Any] = [value] if isinstance(value, sp.Expr) else value
        if not all(isinstance(part, sp.Expr) for part in parts):
            return None
        numbers = {number for part in parts if not part.is_Atom for number in part.atoms(Waiting)}
        if len({(number.question.source.identity, number.args) for number in numbers}) != 1:
            return None
        number, subjects = next(iter(numbers)), {number: number.subject for number in numbers}
        written = [part.xreplace(subjects) for part in parts]
        unknowns = sorted(sp.Tuple(*number.equations).free_symbols - number.free_symbols, key=str)
        if any(part.has_free(*unknowns) for part in parts):
            return None  # they have symbols of the same names
        cells = [unknown for unknown in unknowns if unknown.name.startswith("Q_")]
        # The statements alone, of which NSolve would give just any solution.
        if cells == unknowns or not all(isinstance(equation, sp.Eq) for equation in number.equations):
            raise UnsupportedError(
                "which inequalities hold with equality at this optimum depends on the parameters, so it has no "
                "equations in the Wolfram Language. Give the parameters values first."
            )
        # The equations have other real solutions, with negative cells.
        system = [*number.equations, *(sp.Ge(cell, 0, evaluate=False) for cell in cells)]
        solution = f"NSolve[{self.tree(system)}, {self.tree(unknowns)}, Reals]"
        return (
            f"Hold[{self.tree(written[0] if isinstance(value, sp.Expr) else written)} /. First[{solution}]]"
        )

    def _region(self, points: sp.Set) -> str:
        point = sp.Symbol("the point")
        name = _names({*self.names.values(), point.name})[point.name]
        condition = _Wolfram(self.names | {point.name: name}, self.digits)._print(points.as_relational(point))
        return f"ImplicitRegion[{condition}, {{{name}}}]"
