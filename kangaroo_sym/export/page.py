r"""LaTeX mathematics fitted to a page: long formulas break into lines, and large tables into panels.

Results write one piece of mathematics, for a screen that scrolls. This module takes that piece apart along
its own brackets, so it serves every kind of result. Sizes are estimated in characters; `\fit`, which shrinks
whatever is still too large, makes up for a wrong estimate.
"""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product
from textwrap import wrap

from kangaroo_sym.display.style import RULE, TALL, Style

LINE = 88  # characters across the page
SQUEEZED = 115  # characters that are still legible when shrunk to one line
ROWS = 32  # of a table on one page
_PIECE = 50  # characters, up to which a fraction, a root or a bracket is kept whole
_IN_FLOW = {",": r",\allowbreak ", r"\middle": r"\big", r"\quad": r"\allowbreak\quad "}
_GAP = 2  # between two columns

PREAMBLE = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage{lmodern,amsmath,amssymb,graphicx}
\usepackage[a4paper,margin=2.2cm]{geometry}
\setlength{\parindent}{0pt}
\setlength{\parskip}{6pt}
\setlength{\lineskiplimit}{3pt}
\setlength{\lineskip}{3pt}
\renewcommand{\arraystretch}{1.25}
\newsavebox{\fitted}
\newlength{\room}
\newcommand{\fit}[1]{\sbox{\fitted}{$\displaystyle #1$}%
  \setlength{\room}{\dimexpr\linewidth-\hangindent\relax}%
  \ifdim\wd\fitted>\room\sbox{\fitted}{\resizebox{\room}{!}{\usebox{\fitted}}}\fi
  \ifdim\dimexpr\ht\fitted+\dp\fitted>0.9\textheight
    \sbox{\fitted}{\resizebox*{!}{0.9\textheight}{\usebox{\fitted}}}\fi
  \usebox{\fitted}}
"""

_DELIMITER = r"\s*(?:\\[A-Za-z]+|\\.|[^\\])"
_TOKEN = re.compile(
    rf"(?P<open>\\begin\{{\w+\}}|\\left\b{_DELIMITER}|\{{)|(?P<close>\\end\{{\w+\}}|\\right\b{_DELIMITER}|\}})"
    r"|\\\\(?:\[\w+\])?|\\[A-Za-z]+|\\.|[^\\{}&,^_]+|."
)
_ENVIRONMENT = re.compile(r"\\begin\{(\w+)\}((?<=\{array\})\{[^}]*\}|)(.*)\\end\{\1\}", re.DOTALL)
_BRACKETED = re.compile(rf"\\left({_DELIMITER})(.*)\\right({_DELIMITER})", re.DOTALL)
_INDENT = re.compile(r"^(?:\s|\{\}|\\quad\b|\\displaystyle\b)+")
_HEADING = re.compile(r".*\\textbf\{.*|.*\\colon\\;\}|where .*", re.DOTALL)
_LONG_NUMBER = re.compile(r"\d{40,}")
_WORDS = re.compile(r"\\(?:log|exp|sin|cos|tan|max|min|[A-Za-z]*quad)\b")
_UNSEEN = re.compile(
    r"\\(?:text|math|operatorname|left|right|display|font|cyr|ensure|select)[A-Za-z]*|[{}^_]"
)


@dataclass
class _Grid:
    kind: str
    columns: str
    rows: list[list[str]]

    @property
    def widths(self) -> list[int]:
        count = max(map(len, self.rows))
        return [max(map(_width, {row[k] for row in self.rows if row[k:]})) + _GAP for k in range(count)]


def fitted(math: str) -> str:
    """Paragraphs that show `math` within the margins. No page ends in a heading."""
    paragraphs = list(_paragraphs(math))
    kept = [text + r"\par\nobreak" if _HEADING.fullmatch(text) else text for text in paragraphs[:-1]]
    return "\n\n".join(kept + paragraphs[-1:])


def _paragraphs(math: str) -> Iterator[str]:
    math = _INDENT.sub("", math).strip()
    grid = _grid(math) if len(_pieces(math)) == 1 else None
    if grid and grid.kind == "aligned":
        for row in grid.rows:
            yield from _paragraphs("".join(row))
    elif grid and "|" in grid.columns:
        yield from _table(grid)
    elif _is_small(math, SQUEEZED if "\\begin" in math else LINE):
        yield rf"\fit{{{math}}}"
    else:
        aside: list[str] = []
        yield rf"\hangindent=2em $\displaystyle {_flowing(math, aside)}$"
        yield from aside


def _pieces(math: str) -> list[str]:
    """The tokens of `math`, with each group, bracket and environment as one."""
    pieces, depth, start = [], 0, 0
    for token in _TOKEN.finditer(math):
        depth += (token.lastgroup == "open") - (token.lastgroup == "close")
        if not depth:
            pieces.append(math[start : token.end()])
            start = token.end()
    return pieces


def _grid(piece: str) -> _Grid | None:
    found = _ENVIRONMENT.fullmatch(piece)
    if not found:
        return None
    rows: list[list[list[str]]] = [[[]]]
    for part in _pieces(found[3].replace(RULE, "").replace(TALL, "")):
        if part.startswith("\\\\"):
            rows.append([[]])
        elif part == "&":
            rows[-1].append([])
        else:
            rows[-1][-1].append(part)
    cells = [["".join(cell).strip().removeprefix("{}") for cell in row] for row in rows]
    return _Grid(found[1], found[2][1:-1], cells)


def _width(math: str) -> int:
    """About how many digits wide `math` is."""
    if not re.search(r"\\frac|\\begin", math):
        shown = re.sub(r"\\[A-Za-z]+|\\.", "x", _UNSEEN.sub("", _WORDS.sub("xxx", math)))
        spaces = 0 if "\\text" in math else shown.count(" ")
        return len(shown) - spaces + sum(map(shown.count, "+-="))
    width, pieces = 0, iter(_pieces(math))
    for piece in pieces:
        if piece == r"\frac":
            width += 1 + max(_width(next(pieces)), _width(next(pieces)))
        elif grid := _grid(piece):
            width += sum(grid.widths)
        else:
            bracketed = _BRACKETED.fullmatch(piece)
            width += (
                2 + _width(bracketed[2]) if bracketed else _width(piece[1:-1] if piece[0] == "{" else piece)
            )
    return width


def _is_small(math: str, width: int) -> bool:
    return math.count("\\\\") < ROWS and len(math) < 400 * width and _width(math) <= width


def _flowing(math: str, aside: list[str]) -> str:
    """`math` in a form that TeX can break into lines. Large arrays get a name, and go `aside`."""
    parts, pieces = [], deque(_pieces(math))
    while pieces:
        piece = pieces.popleft()
        if piece in (r"\frac", r"\sqrt", r"\text", "^", "_") and pieces and pieces[0][0] == "{":
            groups = [pieces.popleft()[1:-1] for _ in range(2 if piece == r"\frac" else 1)]
            text = _command(piece, groups, aside)
            following = "".join(islice(pieces, 2)).lstrip()
            is_factor = (
                piece == r"\frac" and not text.startswith(piece) and following[:1] not in ("", *"+-=<>,")
            )
            parts.append(rf"\bigl({text}\bigr)" if is_factor else text)
        elif piece in _IN_FLOW:
            parts.append(_IN_FLOW[piece])
        elif _is_small(piece, _PIECE):
            parts.append(piece + r"\allowbreak " * _ends_factor(piece, pieces))
        elif "\\begin" in piece and _is_small(piece, SQUEEZED):
            parts.append(rf"\allowbreak\fit{{{piece}}}")
        elif grid := _grid(piece):
            parts.append(_named(grid, aside))
        elif bracketed := _BRACKETED.fullmatch(piece):
            inside = _flowing(bracketed[2], aside)
            parts.append(rf"\allowbreak\bigl{bracketed[1]} {inside}\bigr{bracketed[3]} ")
        elif piece[0] == "{":
            is_argument = not piece.startswith(r"{\left") and re.search(
                r"\\[A-Za-z]+$|\]$", "".join(parts[-1:])
            )
            parts.append(piece if is_argument else " " + _flowing(piece[1:-1], aside))
        else:
            parts.append(_LONG_NUMBER.sub(lambda digits: "\\allowbreak\n".join(wrap(digits[0], 10)), piece))
    return _short_lines(parts)


def _ends_factor(piece: str, rest: deque[str]) -> bool:
    return piece.startswith(r"\left") and bool(rest) and rest[0][0] not in "^_,"


def _command(name: str, groups: list[str], aside: list[str]) -> str:
    """A fraction, root, text or script, written along the line if it is long."""
    if all(_is_small(group, _PIECE) for group in groups) or name == "_":
        return name + "".join(f"{{{group}}}" for group in groups)
    if name == r"\text":
        words = re.findall(r"\S{1,40}\s*|\s+", groups[0]) if "{" not in groups[0] else groups
        return "\\allowbreak\n".join(rf"\text{{{word}}}" for word in words)
    flowing = [_flowing(group, aside) for group in groups]
    first, *second = (
        text if g.isdigit() or len(g) == 1 else rf"\bigl({text}\bigr)" for g, text in zip(groups, flowing)
    )
    if name == r"\frac":
        return rf"{first}\big/\allowbreak {second[0]}"
    return rf"\bigl({first}^{{1/2}}\bigr)" if name == r"\sqrt" else rf"\mathbin{{\hat{{\ }}}}{first}"


def _short_lines(parts: list[str]) -> str:
    """The parts joined, with line ends between them: TeX's buffer for one line of source is finite."""
    return "%\n".join("".join(parts[start : start + 40]) for start in range(0, len(parts), 40))


def _named(grid: _Grid, aside: list[str]) -> str:
    """The name of a large array, whose content is put `aside`."""
    name = rf"\mathcal{{A}}_{{{sum(text.startswith('where') for text in aside) + 1}}}"
    if grid.kind in ("cases", "aligned"):
        aside.append(f"where ${name}$ is")
        for row in grid.rows:
            aside.extend(_paragraphs(r"\quad ".join(row)))
        return name
    if "|" not in grid.columns:
        numbers = [str(k) for k in range(1, len(grid.rows[0]) + 1)]
        rows = [["", *numbers], *([str(k), *row] for k, row in enumerate(grid.rows, 1))]
        grid = _Grid("array", "l|" + "c" * len(numbers), rows)
    aside.append(f"where ${name}$ has these entries, by row and column:")
    aside.extend(_table(grid))
    return name


def _table(grid: _Grid) -> Iterator[str]:
    """Panels of some rows and columns, each with the header and the labels; or else a paragraph per cell."""
    labels, widths, (header, *body) = grid.columns.index("|"), grid.widths, grid.rows
    has_margins = grid.columns.count("|") > 1
    if max(widths) > LINE or sum(widths[:labels]) > 8 * LINE:
        for row in body:
            for k in range(labels, len(row)):
                place = ",\\ ".join(filter(None, [*row[:labels], header[k]]))
                yield from _paragraphs(rf"{place}\colon\ {row[k]}")
        return
    room = SQUEEZED if sum(widths) <= SQUEEZED else max(LINE, sum(widths[:labels]) + LINE // 3)
    panels: list[list[int]] = []
    for k in range(labels, len(widths)):
        if not panels or sum(widths[j] for j in panels[-1]) + widths[k] > room:
            panels.append(list(range(labels)))
        panels[-1].append(k)
    step = ROWS if len(body) > ROWS + 2 else ROWS + 2
    for panel, start in product(panels, range(0, len(body), step)):
        rows = [[row[k] for k in panel] for row in [header, *body[start : start + step]]]
        is_whole = len(panels) == 1 and len(body) <= step
        yield rf"\fit{{{Style(latex=True).grid(rows, labels, has_margins and is_whole)}}}"
