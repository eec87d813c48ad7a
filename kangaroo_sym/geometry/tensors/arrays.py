"""Tensors as SymPy arrays and matrices that know how to show themselves."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any, ClassVar

import sympy as sp

from kangaroo_sym.display.exponentials import Writer
from kangaroo_sym.display.style import Shown, Style
from kangaroo_sym.exact.sympy_private import plain_matrix
from kangaroo_sym.probability.evaluation import Components, Index


class TensorArray(sp.ImmutableDenseNDimArray):
    """A SymPy array that shows its distinct non-zero components, numbered from 1. It is indexed from 0."""

    letter: ClassVar[tuple[str, str]]  # as text and in LaTeX
    order: ClassVar[int]
    upper: ClassVar[int] = 0

    @staticmethod
    def representative(index: Index) -> tuple[Index, int]:
        """The component that this one equals by symmetry, and the sign between them."""
        raise NotImplementedError

    @classmethod
    def of(cls, size: int, component: Components) -> TensorArray:
        return cls(filled(size, cls.order, cls.representative, component), (size,) * cls.order)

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
        return self.applyfunc(values.__getitem__)

    n = evalf

    def _shown(self) -> Any:
        """Slices and products keep the class but not the symmetries, and show as plain arrays."""
        size = int(self.shape[0]) if self.shape else 0
        if self.shape == (size,) * self.order:
            values = dict(zip(itertools.product(range(size), repeat=self.order), self._array))
            if list(self._array) == filled(size, self.order, self.representative, values.__getitem__):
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


class _Components(Shown):
    def __init__(self, tensor: TensorArray) -> None:
        self.tensor = tensor

    def layout(self, style: Style) -> str:
        tensor, components = self.tensor, list(self.tensor.components().items())
        letter, comma = style.pick(*tensor.letter), "," if tensor.shape[0] > 9 else ""
        write = Writer(style, style.latex)

        def line(index: Index, value: sp.Expr) -> str:
            up, down = (
                comma.join(str(i + 1) for i in part)
                for part in (index[: tensor.upper], index[tensor.upper :])
            )
            name = (style.pick(f"^{up}", f"^{{{up}}}{{}}") if up else "") + style.pick(
                f"_{down}", f"_{{{down}}}"
            )
            return letter + name + style.relation("=") + style.pick("", r"\displaystyle ") + write(value)

        lines = [style("...") if k is None else line(*components[k]) for k in style.shown(len(components))]
        return style.lines(lines or [letter + style.relation("=") + "0"])


class FactoredMetric(sp.ImmutableDenseMatrix):
    """A SymPy matrix that shows `1/Z^2` once, in front. What is computed from it shows as usual."""

    partition: tuple[sp.Expr, sp.Expr] | None = None  # Z, and Z in the factors that the entries have

    @classmethod
    def over(cls, matrix: sp.MatrixBase, partition: tuple[sp.Expr, sp.Expr] | None) -> FactoredMetric:
        result = cls._fromrep(matrix._rep)
        result.partition = partition
        return result

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return FactoredMetric.over, (plain_matrix(self), self.partition)

    def __hash__(self) -> int:
        return hash(plain_matrix(self))

    def _numerators(self, write: Writer) -> list[list[str]]:
        assert self.partition is not None
        square = self.partition[1] ** 2
        texts = {entry: write(_times(entry, square)) for entry in set(self)}
        return [[texts[entry] for entry in row] for row in self.tolist()]

    def _latex(self, printer: Any) -> str:
        if self.partition is None:
            return str(printer._print(plain_matrix(self)))
        body = " \\\\\n".join(map(" & ".join, self._numerators(Writer(printer._print, True))))
        return rf"\frac{{1}}{{Z^{{2}}}} \left(\begin{{array}}{{{'c' * self.cols}}}{body}\end{{array}}\right)"

    def _sympystr(self, printer: Any) -> str:
        if self.partition is None:
            return str(printer._print(plain_matrix(self)))
        write = Writer(printer._print, False)
        body = ",\n".join(f"[{', '.join(row)}]" for row in self._numerators(write))
        return f"1/Z**2 * Matrix([\n{body}])\nwhere Z = {write(self.partition[0])}"

    def _repr_latex_(self) -> str:
        definition = rf", \qquad Z = {Writer(sp.latex, True)(self.partition[0])}" if self.partition else ""
        return rf"$\displaystyle {sp.latex(self)}{definition}$"

    def __str__(self) -> str:
        return str(sp.sstr(self) if self.partition else plain_matrix(self))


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
    return sp.ImmutableMatrix(size, size, filled(size, 2, AmariChentsov.representative, component))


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
