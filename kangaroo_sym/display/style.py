"""Plain text and LaTeX for results. A result lays itself out once, against a `Style`, and gets both."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import sympy as sp

from kangaroo_sym.display.glyphs import portable
from kangaroo_sym.display.printers import JournalPrinter, TextPrinter, latex_text
from kangaroo_sym.exact.numbers.algebraic import Root

if TYPE_CHECKING:  # SymPy has no types, and a class with an untyped base is allowed every attribute
    Printable = object
else:
    from sympy.printing.defaults import Printable

SCREEN_ROWS = 40
TALL = r"\rule{0pt}{1.9em}"  # room below a rule for a fraction of formulas
_FORMULA_FRACTION = re.compile(r"\\frac(?!\{\d+\}\{\d+\})")
_BEGIN, _END = "\\begin{aligned}\n", "\n\\end{aligned}"
RULE = r"\hline \rule{0pt}{1.2em}"  # with room below it for a fraction


def _rows_of(line: str) -> str:
    """Lines that are set one below the other already join the others."""
    is_stacked = line.startswith(_BEGIN) and line.endswith(_END) and line.count(_BEGIN) == 1
    return line[len(_BEGIN) : -len(_END)] if is_stacked else "&" + line


class Style:
    """How to write the pieces of a display: as text or as LaTeX math, whole or abridged for a screen."""

    def __init__(self, latex: bool, screen: bool = False) -> None:
        self.latex, self.screen = latex, screen
        self._printer = JournalPrinter({"mat_delim": "("}) if latex else TextPrinter({"full_prec": True})
        self.known_as: dict[sp.Expr, sp.Symbol] = {}  # numbers that have been given names
        self._owners: dict[sp.Symbol, Hashable] = {}
        self._blocks: dict[Hashable, Callable[[], list[str]] | None] = {}  # None once written

    def __call__(self, value: Any) -> str:
        """A `str` is text; anything else is mathematics."""
        if isinstance(value, str):
            return latex_text(value) if self.latex else value
        if isinstance(value, Shown):
            return value.layout(self)
        if isinstance(value, sp.Basic) and (named := value.atoms(Abbreviated)):
            value = value.xreplace({part: part.in_names(self) for part in sp.ordered(named)})
        if isinstance(value, sp.Expr) and value.args and (roots := value.atoms(Root)):
            value = value.xreplace({root: self._root_name(root, value) for root in sp.ordered(roots)})
        return str(self._printer.doprint(value))

    def _root_name(self, root: Root, formula: sp.Expr) -> sp.Symbol:
        """Inside a formula a root goes by a name."""
        if root not in self.known_as:
            taken = {*self._owners, *formula.free_symbols}
            name = next(r for k in itertools.count(1) if (r := sp.Symbol(f"r_{k}")) not in taken)
            self.known_as[root] = self.name(name, root)
            self.define(root, lambda: [self.equation(name, root)])
        return self.known_as[root]

    def name(self, symbol: sp.Symbol, owner: Hashable) -> sp.Symbol:
        """The name under which something is shown: `symbol`, with primes if another has that name."""
        while self._owners.setdefault(symbol, owner) != owner:
            symbol = sp.Symbol(symbol.name + "'")
        return symbol

    def define(self, owner: Hashable, lines: Callable[[], list[str]]) -> None:
        """Have `whole` end with these definitions, unless it has given them before."""
        self._blocks.setdefault(owner, lines)

    def whole(self, value: object) -> str:
        """A value, and below it one block that defines the names which it brings in."""
        return self.defined(self(value))

    def defined(self, text: str) -> str:
        """`whole`, for what has been written already."""
        lines: list[str] = []
        while pending := {owner: block for owner, block in self._blocks.items() if block}:
            self._blocks |= dict.fromkeys(pending)
            lines += [line for block in pending.values() for line in block()]
        if not lines:
            return text
        leads = self.pick("where ", r"\text{where }"), self.pick("      ", r"\phantom{\text{where }}")
        return self.lines([text, leads[0] + lines[0], *(leads[1] + line for line in lines[1:])])

    def equation(self, left: object, right: object) -> str:
        return self(left) + self.relation("=") + self(right)

    def related(self, relation: sp.Basic) -> str:
        return self(relation.lhs) + self.relation(relation.rel_op.replace("==", "=")) + self(relation.rhs)

    def listed(self, values: Iterable[object]) -> str:
        return self.pick(", ", r",\ ").join(map(self, values))

    def words(self, text: str) -> str:
        """The package's own words, between two formulas."""
        return self.pick(f" {text} ", rf"\text{{ {text} }}")

    def pick(self, plain: str, latex: str) -> str:
        """One of two spellings that the package itself wrote."""
        return latex if self.latex else plain

    def relation(self, operator: str) -> str:
        """`=`, `<=` and so on, with their spaces."""
        names = {"<=": r"\le", ">=": r"\ge", "!=": r"\ne", "~": r"\approx", "in": r"\in"}
        return f" {names.get(operator, operator) if self.latex else operator} "

    def shown(self, count: int, most: int = SCREEN_ROWS) -> list[int | None]:
        """Which of `count` rows to show. None stands for those that a screen leaves out."""
        if not self.screen or count <= most:
            return list(range(count))
        return [*range(most // 2), None, *range(count - most // 4, count)]

    def lines(self, lines: Sequence[str]) -> str:
        """Written pieces, one below the other."""
        if not self.latex or len(lines) == 1:
            return "\n".join(lines)
        rows = (_rows_of(line) for line in lines)
        return _BEGIN + " \\\\\n".join(rows) + _END

    def grid(self, rows: Sequence[Sequence[str]], labels: int = 1, margins: bool = False) -> str:
        """A table of written pieces: a header row, `labels` columns of labels, and perhaps margins last."""
        width = len(rows[0])
        if not self.latex:
            sizes = [max(len(row[k]) for row in rows) for k in range(width)]
            return "\n".join("  ".join(map(str.ljust, row, sizes)).rstrip() for row in rows)
        columns = "l" * labels + "|" + "c" * (width - labels - margins) + "|c" * margins
        ruled = {1, len(rows) - 1} if margins else {1}
        gap, room = " \\\\[3pt]\n", ""
        if any(_FORMULA_FRACTION.search(cell) for row in rows for cell in row):
            rows = [[rf"\displaystyle {cell}" if r"\frac" in cell else cell for cell in row] for row in rows]
            gap, room = " \\\\[10pt]\n", TALL
        # After the end of a line, TeX would take a bracket or a star for an option.
        lines = (("" if row[0].startswith("-") else "{}") + " & ".join(row) for row in rows)
        body = [(RULE + room if k in ruled else "") + line for k, line in enumerate(lines)]
        return f"\\begin{{array}}{{{columns}}}\n" + gap.join(body) + "\n\\end{array}"


class Abbreviated(sp.Expr):
    """An expression that is shown in names of its own."""

    __slots__ = ()

    def in_names(self, style: Style) -> sp.Expr:
        """What to print in its place. The style is told how to define the names."""
        raise NotImplementedError


class Shown(Printable):
    """A result that `print`, `sympy.latex` and Jupyter can show, also inside lists."""

    __slots__ = ()

    def layout(self, style: Style) -> str:
        raise NotImplementedError

    def _sympystr(self, printer: Any) -> str:
        return Style(latex=False, screen=True).whole(self)

    def _latex(self, printer: Any) -> str:
        return portable(Style(latex=True).whole(self))

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {Style(latex=True, screen=True).whole(self)}$"
