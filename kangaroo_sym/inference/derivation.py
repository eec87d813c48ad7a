"""A derivation: titled steps, each a few lines of mathematics or prose."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence

import sympy as sp

from kangaroo_sym.display.style import Shown, Style
from kangaroo_sym.solving.steps import Step

_PROSE_WIDTH = 85


class Derivation(Shown):
    def __init__(self, steps: Sequence[Step]) -> None:
        self.steps = list(steps)

    def layout(self, style: Style) -> str:
        written = []
        for number, step in enumerate(self.steps, 1):
            title = f"{number}. {step.title}"
            written.append(
                style.pick(
                    title if number == 1 else f"\n{title}", rf"\rule{{0pt}}{{1.6em}}\textbf{{{title}}}"
                )
            )
            for k in style.shown(len(step.lines)):
                for text in _line("..." if k is None else step.lines[k], style):
                    written.append(style.pick(textwrap.indent(text, "   "), r"\quad\displaystyle " + text))
        return style.lines(written)


def _line(line: object, style: Style) -> list[str]:
    if isinstance(line, str):
        return [style(part) for part in textwrap.wrap(line, _PROSE_WIDTH)]
    if isinstance(line, sp.Eq):
        return [style(line.lhs) + style.relation("=") + style(line.rhs)]
    return [style(line)]
