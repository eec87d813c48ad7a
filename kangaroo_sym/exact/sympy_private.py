"""All that the package needs of SymPy's private interface. Look here first when a new SymPy breaks something."""

from __future__ import annotations

import importlib
import inspect
from collections.abc import Callable
from types import FrameType
from typing import Any

import sympy as sp
from sympy.core.relational import _eval_is_ge
from sympy.printing.printer import Printer

# Registers a function that decides `left >= right` for two classes, or returns None.
on_comparison = _eval_is_ge.register


def exact_float(mpf: tuple[int, int, int, int], bits: int) -> sp.Float:
    """A Float with just this value, in mpmath's raw form, and this precision."""
    return sp.Float._new(mpf, bits)


def ordered_sum(terms: list[sp.Expr]) -> sp.Expr:
    """The sum of commuting terms that are in SymPy's order already."""
    return sp.Add._from_args(terms, True)


def ordered_product(factors: list[sp.Expr]) -> sp.Expr:
    """The product of commuting factors that are in SymPy's order already."""
    return sp.Mul._from_args(factors, True)


def plain_matrix(matrix: sp.ImmutableDenseMatrix) -> sp.ImmutableDenseMatrix:
    """A matrix of a subclass as a plain one, with no entry rebuilt."""
    return sp.ImmutableDenseMatrix._fromrep(matrix._rep)


def on_evalf(kind: type, evaluate: Callable[[sp.Expr, int, dict[str, Any]], tuple[Any, ...]]) -> None:
    """Have `evalf` call `evaluate` for the numbers of this class, wherever in a formula they stand."""
    module = importlib.import_module("sympy.core.evalf")
    if not module.evalf_table:
        module._create_evalf_table()
    module.evalf_table[kind] = evaluate


def on_arithmetic(kind: type, rewrite: Callable[[sp.Expr], sp.Expr]) -> None:
    """Have `rewrite` applied to each sum and product that holds a number of this class."""

    def apply(value: sp.Expr) -> sp.Expr:
        # SymPy calls this under `evaluate=False` too, where it goes on to read the arguments that it gave.
        constructor = inspect.currentframe().f_back.f_back  # type: ignore[union-attr]
        is_literal = constructor and constructor.f_locals.get("evaluate") is False
        return value if is_literal else rewrite(value)

    sp.Basic._constructor_postprocessor_mapping[kind] = {"Add": [apply], "Mul": [apply]}


def is_sympys_own_doit() -> bool:
    """`simplify` ends by calling `doit`, just as a user does. Only the caller tells the two apart."""
    module, _ = caller("is_sympys_own_doit", "doit", "<listcomp>", "<genexpr>")
    return module.startswith(("sympy.simplify", "sympy.solvers"))


def caller(*passed: str) -> tuple[str, str]:
    """The module and the name of the nearest calling function that is not among those `passed`."""
    frame = inspect.currentframe()
    while frame and frame.f_code.co_name in ("caller", *passed):
        frame = frame.f_back
    return (frame.f_globals.get("__name__", ""), frame.f_code.co_name) if frame else ("", "")


def is_outermost(printer: Printer) -> bool:
    """Whether what is being printed is the whole, and no part of something else."""
    return bool(printer._print_level == 1)


def _frame_of(module: str, function: str) -> FrameType | None:
    """The outermost call of a function that is running."""
    frame, found = inspect.currentframe(), None
    while frame:
        found = (
            frame if (frame.f_globals.get("__name__"), frame.f_code.co_name) == (module, function) else found
        )
        frame = frame.f_back
    return found


def limit_in_progress() -> sp.Expr | None:
    """The formula whose limit SymPy is seeking, if it is."""
    frame = _frame_of("sympy.series.limits", "doit")
    return frame.f_locals["self"].args[0] if frame else None


def is_finding_a_root() -> bool:
    """Whether the caller runs under mpmath's `findroot`, as it does in `nsolve`."""
    return _frame_of("mpmath.calculus.optimization", "findroot") is not None
