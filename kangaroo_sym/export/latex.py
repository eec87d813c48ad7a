"""Any result as LaTeX."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from kangaroo_sym.display.glyphs import portable
from kangaroo_sym.display.printers import latex_text
from kangaroo_sym.display.style import Style
from kangaroo_sym.export.contents import as_result
from kangaroo_sym.export.page import PREAMBLE, fitted
from kangaroo_sym.export.report import Report


def to_latex(result: Any, *, document: bool = False) -> str:
    r"""Mathematics to paste between dollar signs or, as a `document`, a whole file that fits its pages.

    It needs amsmath and amssymb. For a plain formula, unlike `sympy.latex`, it sets any name as it was typed.

    >>> from sympy import Symbol
    >>> print(to_latex(Symbol("50%") / 2))
    \frac{\text{50}\%}{2}
    """
    style = Style(latex=True)
    if not document:
        return portable(style.defined(_math(result, style)))
    if isinstance(result, Report):
        blocks = [rf"\section*{{${latex_text(result.title)}$}}"] if result.title else []
        for section in (section for section in result.sections if section.title):
            blocks.append(rf"\subsection*{{${latex_text(section.title)}$}}")
            blocks += [fitted(style.defined(_math(part, style))) for part in section.shown]
    else:
        blocks = [fitted(style.defined(_math(result, style)))]
    return portable(
        "\n\n".join([PREAMBLE + "\\begin{document}\n\\raggedright", *blocks, "\\end{document}\n"])
    )


def _math(result: Any, style: Style) -> str:
    result = as_result(result)
    if isinstance(result, Mapping):
        lines = []
        for key, value in result.items():
            own = Style(latex=True)  # each entry defines its own names
            name, math = _math(key, own) + r"\colon\;", own.defined(_math(value, own))
            lines += [name, math] if math.startswith(r"\begin") else [name + math]
        return style.lines(lines or [r"\{\}"])
    if isinstance(result, list | tuple):
        left, right = "[]" if isinstance(result, list) else "()"
        return rf"\left{left}" + r",\ ".join(_math(part, style) for part in result) + rf"\right{right}"
    return style(result)
