"""How a SymPy expression comes apart into the variables of a `Field`."""

from __future__ import annotations

import itertools
import math
from typing import Any

import sympy as sp
from flint import fmpq
from sympy.core.relational import Relational
from sympy.functions.elementary.hyperbolic import HyperbolicFunction

from kangaroo_sym.exact.numbers.ball_numbers import BallFormula

Generator = tuple[sp.Expr, sp.Expr]  # (base, exponent): a generator is a rational power of base**exponent

_STEPS = 16  # of a recurrence
_QUOTIENTS = {
    sp.tan: lambda x: sp.sin(x) / sp.cos(x),
    sp.cot: lambda x: sp.cos(x) / sp.sin(x),
    sp.sec: lambda x: 1 / sp.cos(x),
    sp.csc: lambda x: 1 / sp.sin(x),
    sp.tanh: lambda x: sp.sinh(x) / sp.cosh(x),
    sp.coth: lambda x: sp.cosh(x) / sp.sinh(x),
    sp.sech: lambda x: 1 / sp.cosh(x),
    sp.csch: lambda x: 1 / sp.sinh(x),
}


def is_compound(base: sp.Expr) -> bool:
    return bool(base.is_Add or base.is_Mul or base.is_Rational or base.is_Pow or isinstance(base, sp.exp))


def is_plain(base: sp.Expr, exponent: sp.Expr) -> bool:
    """Whether SymPy leaves the powers of a generator as they are."""
    if base is sp.E:
        return bool(exponent.is_Symbol or (exponent.free_symbols and not exponent.has(sp.log)))
    return bool(base.is_Symbol and exponent == 1)


def parts_of(expression: sp.Expr) -> list[tuple[Any, fmpq]]:
    """The terms of a sum, or else factors with their powers. A factor is an expression or a `Generator`."""
    one = fmpq(1)
    if isinstance(expression, BallFormula):
        return [(expression.formula, one)]
    if expression.is_Add or expression.is_Mul:
        return [(part, one) for part in expression.args]
    if expression.func in _QUOTIENTS:
        return [(_QUOTIENTS[expression.func](*expression.args), one)]
    if isinstance(expression, sp.sin | sp.cos | sp.sinh | sp.cosh) and expression.free_symbols:
        multiples = [term.as_coeff_Mul()[0] for term in sp.Add.make_args(expression.args[0])]
        if (
            math.prod(abs(k.p) + 1 for k in multiples) <= 16
            and (split := sp.expand_trig(expression)) != expression
        ):
            return [(split, one)]
    base, exponent = expression.as_base_exp()
    if base is expression:
        return [((base, sp.S.One), one)]
    if any(factor.is_Add for term in sp.Add.make_args(exponent) for factor in sp.Mul.make_args(term)):
        exponent = sp.expand_mul(exponent)
    parts: list[tuple[Any, fmpq]] = []
    for term in sp.Add.make_args(exponent):
        multiple, rest = term.as_coeff_Mul(rational=True)
        is_whole = term.is_Integer and base is not sp.E
        parts.append((base if is_whole else (base, rest), fmpq(multiple.p, multiple.q)))
    return parts


def logarithmic_derivative(base: sp.Expr, exponent: sp.Expr, x: sp.Symbol) -> sp.Expr:
    if not (base.has_free(x) or exponent.has_free(x)):
        return sp.S.Zero
    if exponent == x and base is sp.E:
        return sp.S.One
    slope = real_derivative(base, x)
    if isinstance(base, sp.Piecewise):  # SymPy would divide by each piece, also by one that is 0
        return exponent.diff(x) * sp.log(base) + sp.Mul(
            exponent * slope, sp.Pow(base, -1, evaluate=False), evaluate=False
        )
    return exponent.diff(x) * sp.log(base) + exponent * slope / base


def kinks(formula: sp.Basic) -> set[sp.Expr]:
    """Formulas at whose zeros `formula` may be finite and yet not smooth."""
    found = {part.args[0] for part in formula.atoms(sp.Abs, sp.sign, sp.Heaviside, sp.atan2)}
    found |= {sp.sin(sp.pi * step.args[0]) for step in formula.atoms(sp.floor, sp.ceiling)}
    found |= {relation.lhs - relation.rhs for relation in formula.atoms(Relational)}
    for extreme in formula.atoms(sp.Max, sp.Min):
        found |= {a - b for a, b in itertools.combinations(extreme.args, 2)}
    for base in {power.base for power in formula.atoms(sp.Pow) if not power.exp.is_Integer}:
        if base.free_symbols:  # the root of a square is an Abs
            found |= {
                factor.base if factor.is_Pow else factor for factor in sp.Mul.make_args(sp.factor(base))
            }
    return {part for part in found if part.free_symbols}


def real_derivative(formula: sp.Expr, x: sp.Symbol) -> sp.Expr:
    """The derivative with all symbols real, without which `Abs` has none."""
    symbols = formula.free_symbols if formula.has(sp.Abs, sp.sign) else ()
    real = {s: sp.Dummy(real=True) for s in symbols if not s.is_real}
    return formula.xreplace(real).diff(real.get(x, x)).xreplace({dummy: s for s, dummy in real.items()})


def recurrences(formula: sp.Basic) -> dict[sp.Expr, sp.Expr]:
    """Gamma and polygamma functions in terms of the one that is a few whole steps lower, if that occurs too."""
    found: dict[sp.Expr, sp.Expr] = {}
    lowest: dict[tuple[object, ...], sp.Expr] = {}
    for part in sorted(
        formula.atoms(sp.gamma, sp.polygamma), key=lambda part: part.args[-1].as_coeff_Add()[0]
    ):
        shift, rest = sp.expand_mul(part.args[-1]).as_coeff_Add()
        first = lowest.setdefault((part.func, *part.args[:-1], rest, shift % 1), part)
        z, n = first.args[-1], part.args[0]
        if first is not part and 0 <= (steps := sp.expand_mul(part.args[-1] - z)) <= _STEPS:
            if isinstance(part, sp.gamma):
                found[part] = first * sp.rf(z, steps)
            elif n.is_Integer and n >= 0:
                found[part] = first + (-1) ** n * sp.factorial(n) * sp.Add(
                    *((z + k) ** (-n - 1) for k in range(steps))
                )
    return found


def in_exponentials(formula: sp.Basic) -> dict[sp.Expr, sp.Expr]:
    """Hyperbolic functions that are related to an exponential or a logarithm, or to others of another argument."""
    waves = [wave for wave in formula.atoms(HyperbolicFunction) if wave.free_symbols or wave.has(sp.log)]
    if not waves:
        return {}
    arguments: dict[sp.Expr, set[sp.Expr | None]] = {}
    for part in (*waves, *formula.atoms(sp.exp)):
        for term in sp.Add.make_args(sp.expand_mul(part.args[0])):
            arguments.setdefault(term.as_coeff_Mul()[1], set()).add(
                None if isinstance(part, sp.exp) else part.args[0]
            )
    shared = {argument for own in arguments.values() if len(own) > 1 for argument in own}
    return {
        wave: wave.rewrite(sp.exp, deep=False) for wave in waves if wave.args[0] in shared or wave.has(sp.log)
    }


class BesselOrders:
    """Modified Bessel functions of one argument, in terms of two neighbouring orders that a formula has or needs."""

    def __init__(self, formula: sp.Basic) -> None:
        self._upper: dict[tuple[object, ...], sp.Expr] = {}
        for part in sorted(
            formula.atoms(sp.besseli, sp.besselk), key=lambda part: part.order.as_coeff_Add()[0]
        ):
            upper = self._upper.setdefault(self._kind(part), part.order if part.order != 0 else sp.S.One)
            if part.order == upper + 1 and not formula.has(part.func(upper - 1, part.argument)):
                self._upper[self._kind(part)] = part.order

    @staticmethod
    def _kind(part: sp.Expr) -> tuple[object, ...]:
        shift, rest = part.order.as_coeff_Add()
        return part.func, part.argument, rest, shift % 1

    def step(self, part: sp.Expr) -> sp.Expr | None:
        """The function in terms of the next two orders towards those, unless it is one of them."""
        order, z = part.args
        distance = order - self._upper.get(self._kind(part), order)
        if distance in (0, -1) or abs(distance) > _STEPS:
            return None
        way, sign = (1 if distance > 0 else -1), (1 if isinstance(part, sp.besselk) else -1)
        return part.func(order - 2 * way, z) + way * sign * 2 * (order - way) / z * part.func(order - way, z)
