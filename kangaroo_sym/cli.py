"""The command line: arguments in, report out. Each command imports only what it needs, to start quickly."""

from __future__ import annotations

import argparse
import atexit
import gc
import io
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from kangaroo_sym import limits
from kangaroo_sym.errors import InputError, KangarooError, LimitError

if TYPE_CHECKING:
    from kangaroo_sym.export.report import Report

PRINCIPLES = ("entropy", "least_squares", "logarithms", "square_roots")
FORMATS = ("text", "latex", "wolfram", "json", "csv")
SUFFIXES = {".tex": "latex", ".wl": "wolfram", ".m": "wolfram", ".json": "json", ".csv": "csv"}
BINARY_SUFFIXES = re.compile(
    r"\.(pdf|ps|eps|dvi|docx?|rtf|xls[xmb]?|pptx?|od[tsp]|png|jpe?g|gif|tiff?|svg|zip|gz|bz2|xz"
    r"|parquet|feather|rds|rda|rdata|mat|mx|np[yz]|pkl|pickle|h5|sav|dta|sqlite)"
)
PRINTED_CELLS = 4_096  # past which text on standard output is abridged


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    arguments = _parser().parse_args(argv)
    atexit.register(gc.freeze)  # or Python collects SymPy's objects on the way out, for longer than we work
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        limits.check_digits(arguments.digits)
        form = _format(arguments)
        text = _written(arguments.command(arguments), form, arguments)
        if arguments.output == "-":
            print(text, end="", flush=True)
        else:
            from kangaroo_sym.probability.cell_columns import write_file

            write_file(arguments.output, text)
    except KangarooError as error:
        print(f"kangaroo-sym: {error}", file=sys.stderr)
        return 1
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (OSError, MemoryError) as error:
        print(f"kangaroo-sym: {str(error) or 'out of memory'}.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="kangaroo-sym",
        description="Maximum entropy and information geometry, exact or with proved digits.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(required=True, metavar="{demo,solve,fit}")

    def command(name: str, run: Any, summary: str) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=summary, description=summary.capitalize() + ".")
        own.set_defaults(command=run)
        output = own.add_argument_group("output")
        output.add_argument("--digits", type=int, default=15, metavar="N", help="proved digits (default: 15)")
        output.add_argument("--format", choices=FORMATS, help="default: by the suffix of FILE, or else text")
        output.add_argument(
            "-o", "--output", default="-", metavar="FILE", help="write to FILE, all or nothing"
        )
        return own

    command("demo", _demo, "work the kangaroo problem, from the feasible interval to the metric tensor")

    solve = command("solve", _solve, "solve a problem file")
    solve.add_argument("file", metavar="FILE", help="traits and statements, one a line; - for standard input")
    solve.add_argument(
        "--principle", type=lambda name: name.replace("-", "_"), choices=PRINCIPLES, default="entropy"
    )
    solve.add_argument(
        "--bounds", action="append", default=[], metavar="QUANTITY", help="also the range of, say, 'P(a | b)'"
    )
    extent = solve.add_mutually_exclusive_group()
    extent.add_argument("--steps", action="store_true", help="also the derivation")
    extent.add_argument("--bounds-only", action="store_true", help="give the --bounds without solving")

    fit = command("fit", _fit, "fit a log-linear model to a table, or rake a sample to known margins")
    fit.add_argument("table", metavar="TABLE", help="a CSV or TSV file; - for standard input")
    model = fit.add_mutually_exclusive_group(required=True)
    many: dict[str, Any] = {"nargs": "+", "action": "extend"}
    model.add_argument(
        "--margins", **many, metavar="A:B", help="the margins to keep, or 2 for all two-way ones"
    )
    model.add_argument("--rake", **many, metavar="FILE", help="tables of known margins")
    reading = fit.add_argument_group("reading the table")
    reading.add_argument("--count", metavar="COLUMN", help="the column of counts")
    reading.add_argument("--traits", **many, metavar="COLUMN", help="the columns to use (default: all)")
    reading.add_argument("--form", choices=("counts", "observations", "crosstab"), help="if it is ambiguous")
    reading.add_argument("--missing", choices=("drop", "keep"), help="for rows with an empty or NA label")
    return parser


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print("kangaroo-sym", version("kangaroo-sym"))
        parser.exit()


def _demo(arguments: argparse.Namespace) -> Report:
    from kangaroo_sym.export.problem_report import demo_report

    return demo_report(arguments.digits)


def _solve(arguments: argparse.Namespace) -> Report:
    from kangaroo_sym.export.problem_report import bounds_report, solve_report
    from kangaroo_sym.inference.problem import Problem

    with _reading(arguments.file) as file:
        problem = Problem.parse(file.read(limits.TEXT + 1))
    if arguments.bounds_only and not arguments.bounds:
        raise InputError("--bounds-only needs a quantity: add --bounds QUANTITY.")
    ranges = {quantity: problem.bounds(quantity) for quantity in arguments.bounds}
    if arguments.bounds_only:
        return bounds_report(problem, arguments.digits, ranges)
    try:
        return solve_report(problem, arguments.principle, arguments.digits, ranges, arguments.steps)
    except KangarooError as error:
        if ranges:
            raise KangarooError(f"{error}\nThe bounds exist: add --bounds-only to get them alone.") from None
        raise


def _fit(arguments: argparse.Namespace) -> Report:
    from kangaroo_sym.export.fit_report import fit_report, rake_report
    from kangaroo_sym.tables.reading import read_margin, read_table

    options = {name: getattr(arguments, name) for name in ("count", "traits", "form", "missing")}
    with _reading(arguments.table) as file:
        data = read_table(file, **options)
    if arguments.rake:
        margins = {}
        for path in arguments.rake:
            with _reading(path) as file:
                margins[path] = read_margin(file, data.space.names)
        return rake_report(data, margins, arguments.digits)
    first, *others = arguments.margins
    if not others and first in map(str, range(limits.TRAITS + 1)) and first not in data.space.names:
        return fit_report(data, int(first), arguments.digits)
    groups = [group for text in arguments.margins for group in _margins(text, data.space.names)]
    if not groups:
        raise InputError("--margins names no trait. Write, say, --margins A:B C.")
    return fit_report(data, groups, arguments.digits)


def _margins(text: str, names: Sequence[str]) -> list[list[str]]:
    """The margins in `A:B`, or in R's `~ A*B + C`. A trait's own name may hold any of these signs."""
    known = {name.casefold() for name in names}
    for group in ([text], text.split(":")):
        if all(name.strip().casefold() in known for name in group):
            return [group]
    groups = [re.split(r"\s*[:*]\s*", term.strip()) for term in text.lstrip("~").split("+") if term.strip()]
    for name in (name for group in groups for name in group if name.casefold() not in known):
        parts = re.split(r"[,;&/\s]+", name.strip(",;"))
        if all(part.casefold() in known for part in parts):
            raise InputError(
                f"{name!r} is no trait. Join the traits of one margin with colons, as in "
                f"{':'.join(parts)}, and give each margin as an argument of its own."
            )
    return groups


@contextmanager
def _reading(path: str) -> Iterator[TextIO]:
    """An open file, whose name goes in front of any refusal. The readers name a line that is not UTF-8."""
    try:
        with open(
            0 if path == "-" else path, encoding="utf-8", errors="surrogateescape", closefd=path != "-"
        ) as file:
            yield file
    except OSError as error:
        raise InputError(f"cannot read {path!r}: {error.strerror}.") from None
    except (InputError, LimitError) as error:
        raise type(error)(f"{'standard input' if path == '-' else path}: {error}") from None


def _format(arguments: argparse.Namespace) -> str:
    suffix = Path(arguments.output).suffix.lower()
    if BINARY_SUFFIXES.fullmatch(suffix):
        raise InputError(
            f"cannot write a {suffix} file. Use .txt, .tex (for pdflatex), .csv (for a spreadsheet), .json or .wl."
        )
    return arguments.format or SUFFIXES.get(suffix, "text")


def _written(report: Report, form: str, arguments: argparse.Namespace) -> str:
    if form == "text":
        return report.text(PRINTED_CELLS if arguments.output == "-" else None) + "\n"
    if form == "csv":
        if report.table is None:
            raise InputError("CSV holds a solution's table, and --bounds-only gives none. Use --format json.")
        return str(report.table.evalf(arguments.digits).to_csv())
    if form == "latex":
        from kangaroo_sym.export.latex import to_latex

        return to_latex(report, document=True)
    from kangaroo_sym.export.json import to_json
    from kangaroo_sym.export.wolfram import to_wolfram

    return (to_json if form == "json" else to_wolfram)(report, digits=arguments.digits) + "\n"
