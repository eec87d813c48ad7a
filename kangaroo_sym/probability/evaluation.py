"""One formula on exact inputs, in the cheapest arithmetic that keeps it exact or proves its digits."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any, cast

import numpy as np
import sympy as sp
from flint import arb

from kangaroo_sym.errors import LimitError
from kangaroo_sym.exact.forms.field import Field
from kangaroo_sym.exact.forms.fraction import Fraction
from kangaroo_sym.exact.forms.shapes import Shapes
from kangaroo_sym.exact.forms.shortening import as_cell, tidied
from kangaroo_sym.exact.linear.contraction import array_inverse, leading_minors
from kangaroo_sym.exact.linear.scalars import entrywise, exactly, expression, is_rational, scalar_ball
from kangaroo_sym.exact.numbers.algebraic import Algebraic, NumberField, Root
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber, trusted
from kangaroo_sym.exact.numbers.derived import derived
from kangaroo_sym.exact.numbers.digits import accurate
from kangaroo_sym.exact.numbers.identity import fingerprint
from kangaroo_sym.numeric.precision import precision, quietly
from kangaroo_sym.numeric.refinable import Refinable
from kangaroo_sym.probability.finite_laws import FiniteLaw

FIELD_TERMS = 120  # in any step, past which a number is implicit and not a formula
WRITTEN_INPUTS = 64
WRITTEN_OPERATIONS = 16
GUARD_BITS = 40
_ROOT_DEGREE = 1_000

Index = tuple[int, ...]
Components = Callable[[Index], sp.Expr]


@quietly
def evaluate(
    formula: Callable[..., np.ndarray], inputs: Sequence[np.ndarray | FiniteLaw], name: object
) -> Components:
    """The components of `formula(*inputs)`. A law stands for its cells; `name` identifies the formula."""
    if any(isinstance(given, FiniteLaw) and given.is_implicit and not given.parameters for given in inputs):
        return _Balls(formula, inputs, name).component
    arrays = [given.cells if isinstance(given, FiniteLaw) else given for given in inputs]
    arrays = [array if is_rational(array) else entrywise(as_cell, array) for array in arrays]
    if all(map(is_rational, arrays)):
        values = formula(*arrays)
        return lambda index: expression(values[index])
    parts = sp.Tuple(
        *{expression(value) for array in arrays if not is_rational(array) for value in array.flat}
    )
    if parts.free_symbols:
        return _in_field(formula, arrays, Field(parts))
    roots = [part for part in parts if not part.is_Rational]
    if len(parts) <= WRITTEN_INPUTS and all(isinstance(root, Root) for root in roots):
        if len({root.element.field.key for root in roots}) == 1:
            return _in_number_field(formula, arrays, roots[0].element.field)
    elif len(parts) <= WRITTEN_INPUTS and not parts.has(ImplicitNumber, Root):
        with suppress(LimitError):
            return _in_field(formula, arrays, Field(parts, terms=FIELD_TERMS))
    return _Balls(formula, inputs, name).component


def as_components(values: np.ndarray) -> Components:
    """The components of an array of `Fraction`s."""
    shapes = cache(Shapes)

    def component(index: Index) -> sp.Expr:
        value = values[index]
        if not isinstance(value, Fraction):
            return expression(value)
        field = cast(Field, value.field)
        if field.has_symbols:
            return shapes(field)(value)
        result = field.expression(value)
        is_algebraic = not result.has(sp.Function, sp.NumberSymbol) and len(field.keys) == 1
        return trusted(tidied(result) if is_algebraic else result)

    return component


def implicit_if_long(value: sp.Expr) -> sp.Expr:
    """A long number as an implicit one, on which later steps do no algebra."""
    return _implicit(value) if value.is_number and sp.count_ops(value) > WRITTEN_OPERATIONS else value


def for_powers(values: dict[sp.Symbol, sp.Expr], formula: sp.Basic) -> dict[sp.Symbol, sp.Expr]:
    """Values that are safe to put in `formula`. SymPy never finishes `(2/3)**x` if `x` came from a float."""
    hidden = set()
    for power in formula.atoms(sp.Pow):
        hidden |= {x for x in power.exp.free_symbols & values.keys() if _is_long(values[x])}
        hidden |= power.base.free_symbols if _is_long(power.exp) else set()
    return {
        x: _implicit(v) if x in hidden and v.is_Rational and v not in (0, 1) else v for x, v in values.items()
    }


def for_exp(value: sp.Expr) -> sp.Expr:
    """A value that is safe to put in `exp`, which turns a multiple of a logarithm into such a power."""
    multiples = (term.as_coeff_Mul()[0] for term in sp.Add.make_args(value) if term.has(sp.log))
    return _implicit(value) if value.is_number and any(map(_is_long, multiples)) else value


def _is_long(exponent: sp.Expr) -> bool:
    return bool(exponent.is_Rational and exponent.q > _ROOT_DEGREE)


def _implicit(value: sp.Expr) -> sp.Expr:
    return derived(fingerprint(value), partial(accurate, value), value)


def derivatives(tensor: np.ndarray, size: int, is_symmetric: bool) -> np.ndarray:
    """The derivatives of a tensor of `Fraction`s, along a new last axis.

    The first two indices commute, as do the later ones. If `is_symmetric`, as for a cumulant, they all do.
    """
    result = np.empty((*tensor.shape, size), dtype=object)
    for index in itertools.product(range(size), repeat=result.ndim):
        least = tuple(sorted(index) if is_symmetric else sorted(index[:2]) + sorted(index[2:]))
        result[index] = tensor[index[:-1]].diff(index[-1]) if index == least else result[least]
    return result


def _in_field(formula: Callable[..., np.ndarray], arrays: list[np.ndarray], field: Field) -> Components:
    def fraction(value: Any) -> Fraction:
        return field(expression(value))

    return as_components(
        formula(*(array if array.dtype != object else entrywise(fraction, array) for array in arrays))
    )


def _in_number_field(
    formula: Callable[..., np.ndarray], arrays: list[np.ndarray], field: NumberField
) -> Components:
    def element(value: Any) -> Algebraic:
        return value.element if isinstance(value, Root) else Algebraic(field, value)

    values = formula(*(array if array.dtype != object else entrywise(element, array) for array in arrays))
    return lambda index: values[index].expression()


class _Balls:
    """A formula's components as implicit numbers, which share one evaluation."""

    def __init__(
        self, formula: Callable[..., np.ndarray], inputs: Sequence[np.ndarray | FiniteLaw], name: object
    ) -> None:
        self.formula, self.inputs = formula, inputs
        self.identity, self._values = fingerprint(name, inputs), Refinable[np.ndarray](step=64)

    def component(self, index: Index) -> sp.Expr:
        if self.identity.proved and (first := self._ball(index, 64)).is_exact() and first.is_finite():
            return expression(first.fmpq())
        return ImplicitNumber(fingerprint(self.identity, index), partial(self._ball, index))

    def _ball(self, index: Index, bits: int) -> arb:
        return arb(self._values.at(bits + GUARD_BITS, self._compute)[index])

    def _compute(self, bits: int) -> np.ndarray:
        with precision(bits):
            return self.formula(*(_as_balls(given, bits) for given in self.inputs))


def _as_balls(given: np.ndarray | FiniteLaw, bits: int) -> np.ndarray:
    if isinstance(given, FiniteLaw):
        return given.balls(bits)
    return given if given.dtype != object else entrywise(scalar_ball, exactly(given))


def arrays_at(formulas: np.ndarray, values: dict[sp.Symbol, sp.Expr]) -> np.ndarray | None:
    """The formulas at a point, or None unless they are all real and finite there."""
    values = for_powers({x: for_exp(value) for x, value in values.items()}, sp.Tuple(*formulas.flat))
    found = {
        entry: entry.subs(values, simultaneous=True) if entry.has(sp.Derivative) else entry.xreplace(values)
        for entry in set(formulas.flat)
    }
    for part in sp.Tuple(*found).atoms(sp.polylog):  # SymPy continues a series that diverges
        if part.args[1].xreplace(values) == 1 and not (part.args[0].xreplace(values) - 1).is_positive:
            return None
    found = {
        entry: value.rewrite(sp.dirichlet_eta, sp.zeta) if value.has(sp.dirichlet_eta) else value
        for entry, value in found.items()
    }
    whole = sp.Tuple(*found.values())
    is_defined = not whole.has(sp.nan, sp.zoo, sp.oo, -sp.oo, sp.I) and not any(
        part.args[-1] == 0
        for part in whole.atoms(sp.expint)  # SymPy leaves their poles standing
    )
    return entrywise(found.__getitem__, formulas) if is_defined else None


def inverse_of(matrix: sp.MatrixBase) -> sp.Matrix:
    """Raises ZeroDivisionError if the matrix is singular."""
    entry = evaluate(array_inverse, [np.array(matrix.tolist(), dtype=object)], "inverse")
    return sp.Matrix(*matrix.shape, lambda i, j: entry((int(i), int(j))))


def minors_of(matrix: sp.MatrixBase) -> list[sp.Expr]:
    """Its `leading_minors`."""
    minor = evaluate(leading_minors, [np.array(matrix.tolist(), dtype=object)], "minors")
    return [minor((k,)) for k in range(matrix.rows)]
