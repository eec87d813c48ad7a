"""The command line: arguments in, report out. Each command imports only what it needs, to start quickly."""

from __future__ import annotations

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from kangaroo_sym import limits
from kangaroo_sym.errors import InputError, KangarooError, LimitError

if TYPE_CHECKING:
    from kangaroo_sym.export.report import Report
    from kangaroo_sym.probability.distribution import Distribution

PRINCIPLES = ("entropy", "least_squares", "logarithms", "square_roots")
FORMATS = ("text", "latex", "wolfram", "json", "csv")
SUFFIXES = {".tex": "latex", ".wl": "wolfram", ".m": "wolfram", ".json": "json", ".csv": "csv"}
PRINTED_CELLS = 4_096  # past which text on standard output is abridged


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    arguments = _parser().parse_args(argv)
    atexit.register(gc.freeze)  # or Python collects SymPy's objects on the way out, for longer than we work
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        limits.check_digits(arguments.digits)
        text = _written(arguments.command(arguments), arguments)
        if arguments.output == "-":
            print(text, end="", flush=True)
        else:
            from kangaroo_sym.probability.table_export import write_file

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
    solve.add_argument("--steps", action="store_true", help="also the derivation")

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
    from kangaroo_sym.export.problem_report import solve_report
    from kangaroo_sym.inference.problem import Problem

    with _reading(arguments.file) as file:
        problem = Problem.parse(file.read(limits.TEXT + 1))
    return solve_report(problem, arguments.principle, arguments.digits, arguments.bounds, arguments.steps)


def _fit(arguments: argparse.Namespace) -> Report:
    from kangaroo_sym.export.fit_report import fit_report, rake_report

    options = {name: getattr(arguments, name) for name in ("count", "traits", "form", "missing")}
    data = _table(arguments.table, **options)
    if arguments.rake:
        return rake_report(data, {path: _table(path) for path in arguments.rake}, arguments.digits)
    first, *others = arguments.margins
    if not others and first in map(str, range(limits.TRAITS + 1)) and first not in data.space.names:
        return fit_report(data, int(first), arguments.digits)
    groups = [[group] if group in data.space.names else group.split(":") for group in arguments.margins]
    return fit_report(data, groups, arguments.digits)


def _table(path: str, **options: Any) -> Distribution:
    from kangaroo_sym.probability.table_import import read_table

    with _reading(path) as file:
        return read_table(file, **options)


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


def _written(report: Report, arguments: argparse.Namespace) -> str:
    form = arguments.format or SUFFIXES.get(Path(arguments.output).suffix.lower(), "text")
    if form == "text":
        return report.text(PRINTED_CELLS if arguments.output == "-" else None) + "\n"
    if form == "csv":
        return str(report.table.evalf(arguments.digits).to_csv())
    if form == "latex":
        from kangaroo_sym.export.latex import to_latex

        return to_latex(report, document=True)
    from kangaroo_sym.export.json import to_json
    from kangaroo_sym.export.wolfram import to_wolfram

    return (to_json if form == "json" else to_wolfram)(report, digits=arguments.digits) + "\n"
