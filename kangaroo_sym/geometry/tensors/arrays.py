"""Tensors as SymPy arrays and matrices that know how to show themselves."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
import sympy as sp

from kangaroo_sym.caching import cached
from kangaroo_sym.display.exponentials import Writer
from kangaroo_sym.display.printers import latex_matrix
from kangaroo_sym.display.style import Shown, Style
from kangaroo_sym.exact.forms.presentation import presented
from kangaroo_sym.exact.forms.shapes import size
from kangaroo_sym.exact.forms.shortening import factored
from kangaroo_sym.exact.linear.scalars import objects
from kangaroo_sym.exact.sympy_private import plain_matrix
from kangaroo_sym.probability.evaluation import Components, Index
from kangaroo_sym.probability.matrices import ShortMatrix
from kangaroo_sym.probability.naming import unused


class TensorArray(sp.ImmutableDenseNDimArray):
    """A SymPy array that shows its distinct non-zero components, numbered from 1. It is indexed from 0."""

    letter: ClassVar[tuple[str, str]]  # as text and in LaTeX
    order: ClassVar[int]
    upper: ClassVar[int] = 0
    coordinates: Sequence[sp.Symbol] = ()  # LaTeX has them for indices

    @staticmethod
    def representative(index: Index) -> tuple[Index, int]:
        """The component that this one equals by symmetry, and the sign between them."""
        raise NotImplementedError

    @classmethod
    def of(cls, coordinates: Sequence[sp.Symbol], component: Components) -> TensorArray:
        count = len(coordinates)
        tensor = cls(filled(count, cls.order, cls.representative, component), (count,) * cls.order)
        tensor.coordinates = coordinates
        return tensor

    def components(self) -> dict[Index, sp.Expr]:
        """The distinct non-zero components."""
        indices = itertools.product(*map(range, self.shape))
        return {
            i: value
            for i, value in zip(indices, self._array)
            if value != 0 and self.representative(i) == (i, 1)
        }

    def evalf(self, *arguments: Any, **options: Any) -> TensorArray:
        """Each component's `evalf`, which SymPy's matrices have and its arrays lack."""
        values = {value: value.evalf(*arguments, **options) for value in set(self._array)}
        rounded = self.applyfunc(values.__getitem__)
        rounded.coordinates = self.coordinates
        return rounded

    n = evalf

    def _shown(self) -> Any:
        """Slices and products keep the class but not the symmetries, and show as plain arrays."""
        count = int(self.shape[0]) if self.shape else 0
        if self.shape == (count,) * self.order:
            values = dict(zip(itertools.product(range(count), repeat=self.order), self._array))
            if list(self._array) == filled(count, self.order, self.representative, values.__getitem__):
                return _Components(self)
        return sp.ImmutableDenseNDimArray(self._array, self.shape)

    def _sympystr(self, printer: Any) -> str:
        return str(printer._print(self._shown()))

    _latex = _sympystr

    def _pretty(self, printer: Any) -> Any:
        return printer._print(self._shown())

    def _repr_latex_(self) -> str:
        return str(self._shown()._repr_latex_())

    def __str__(self) -> str:
        return str(sp.sstr(self))

    __repr__ = __str__


class Christoffel(TensorArray):
    letter, order, upper = ("Gamma", r"\Gamma"), 3, 1

    @staticmethod
    def representative(index: Index) -> tuple[Index, int]:
        return (index[0], *sorted(index[1:])), 1


class LoweredChristoffel(Christoffel):
    upper = 0


class AmariChentsov(TensorArray):
    letter, order = ("T", "T"), 3

    @staticmethod
    def representative(index: Index) -> tuple[Index, int]:
        return tuple(sorted(index)), 1


class Riemann(TensorArray):
    letter, order, upper = ("R", "R"), 4, 1

    @staticmethod
    def representative(index: Index) -> tuple[Index, int]:
        return (*index[:2], *sorted(index[2:])), _direction(*index[2:])


class LoweredRiemann(Riemann):
    upper = 0

    @staticmethod
    def representative(index: Index) -> tuple[Index, int]:
        first, second = sorted([sorted(index[:2]), sorted(index[2:])])
        return (*first, *second), _direction(*index[:2]) * _direction(*index[2:])


class LoweredSkewRiemann(Riemann):
    """That of an α-connection has no symmetry in its first two indices."""

    upper = 0


class _Components(Shown):
    def __init__(self, tensor: TensorArray) -> None:
        self.tensor = tensor

    def layout(self, style: Style) -> str:
        tensor, components = self.tensor, list(self.tensor.components().items())
        letter, comma = style.pick(*tensor.letter), "," if tensor.shape[0] > 9 else ""
        write, names = Writer(style, style.latex), [str(i + 1) for i in range(tensor.shape[0])]
        is_numbered = all(
            x.name.rstrip("0123456789") + k == x.name for x, k in zip(tensor.coordinates, names)
        )
        if style.latex and not is_numbered:
            names = list(map(style, tensor.coordinates))
            comma = r"\," if any("math" in name or "text" in name for name in names) else " "

        def line(index: Index, value: sp.Expr) -> str:
            up, down = (
                comma.join(names[i] for i in part) for part in (index[: tensor.upper], index[tensor.upper :])
            )
            name = (style.pick(f"^{up}", f"^{{{up}}}{{}}") if up else "") + style.pick(
                f"_{down}", f"_{{{down}}}"
            )
            return letter + name + style.relation("=") + style.pick("", r"\displaystyle ") + write(value)

        lines = [style("...") if k is None else line(*components[k]) for k in style.shown(len(components))]
        return style.lines(lines or [letter + style.relation("=") + "0"])


class FactoredMetric(ShortMatrix):
    """A matrix that shows `1/Z^2` once, in front, where that is shorter. What is computed from it shows as usual."""

    partition: tuple[sp.Expr, sp.Expr] | None = None  # Z, and Z in the factors that the entries have

    @classmethod
    def over(cls, matrix: sp.MatrixBase, partition: tuple[sp.Expr, sp.Expr] | None) -> FactoredMetric:
        result = cls._fromrep(matrix._rep)
        result.partition = partition
        return result

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return FactoredMetric.over, (plain_matrix(self), self.partition)

    @cached
    def _numerators(self) -> dict[sp.Expr, sp.Expr] | None:
        """Each entry times Z^2."""
        if self.partition is None:
            return None
        square, numerators = self.partition[1] ** 2, {}
        for entry in set(self):
            product = _times(entry, square)
            is_whole = not any(f.is_Pow and f.exp.is_negative for f in sp.Mul.make_args(product))
            numerators[entry] = (
                product if is_whole and not entry.is_Add else presented(factored(entry * square))
            )
        if len(numerators) > 3:
            return numerators
        sizes = [sum(map(size, own)) for own in (numerators, numerators.values())]
        return numerators if sizes[0] > sizes[1] + min(size(presented(self.partition[0])), 4) + 2 else None

    def layout(self, style: Style) -> str:
        if self.partition is None or (numerators := self._numerators) is None:
            return super().layout(style)
        write, total = Writer(style, style.latex), presented(self.partition[0])
        z = style.name(sp.Symbol(unused("Z", map(str, total.free_symbols))), total)
        style.define(total, lambda: [style(z) + style.relation("=") + write(total)])
        if style.latex and self.shape == (1, 1):
            return rf"\frac{{{write(numerators[self[0]])}}}{{{style(z**2)}}}"
        rows = [[write(numerators[entry]) for entry in row] for row in self.tolist()]
        if style.latex:
            return rf"\frac{{1}}{{{style(z**2)}}} {latex_matrix(rows)}"
        return f"1/{z}**2 * Matrix([\n" + ",\n".join(f"[{', '.join(row)}]" for row in rows) + "])"

    def _sympystr(self, printer: Any) -> str:
        return str(self) if self._numerators else super()._sympystr(printer)

    def __str__(self) -> str:
        return Style(latex=False).whole(self) if self._numerators else super().__str__()


def filled(
    size: int, order: int, representative: Callable[[Index], tuple[Index, int]], component: Components
) -> list[sp.Expr]:
    """All components in order. Only one of each set of equal or opposite ones is worked out."""
    values: dict[tuple[Index, int], sp.Expr] = {}

    def value(index: Index, sign: int) -> sp.Expr:
        if (index, sign) not in values:
            values[index, sign] = (
                sp.S.Zero if not sign else component(index) if sign > 0 else -value(index, 1)
            )
        return values[index, sign]

    return [value(*representative(index)) for index in itertools.product(range(size), repeat=order)]


def symmetric(size: int, component: Components) -> sp.ImmutableMatrix:
    return ShortMatrix(size, size, filled(size, 2, AmariChentsov.representative, component))


def symmetric_array(size: int, order: int, component: Components) -> np.ndarray:
    return objects(filled(size, order, AmariChentsov.representative, component)).reshape((size,) * order)


def _direction(i: int, j: int) -> int:
    return (i < j) - (i > j)


def _times(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    """A product of factored forms, with its exponentials gathered and nothing multiplied out."""
    coefficient, exponent, powers = sp.S.One, sp.S.Zero, dict[sp.Expr, sp.Expr]()
    for factor in (*sp.Mul.make_args(a), *sp.Mul.make_args(b)):
        base, power = factor.as_base_exp()
        if factor.is_Rational:
            coefficient *= factor
        elif base is sp.E:
            exponent += power
        else:
            powers[base] = powers.get(base, 0) + power
    parts = [coefficient, sp.exp(exponent), *(base**power for base, power in powers.items())]
    return sp.Mul(*(part for part in parts if part != 1), evaluate=False) if coefficient else coefficient
