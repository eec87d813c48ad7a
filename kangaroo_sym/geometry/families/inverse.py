"""The way back from the values of some formulas to their symbols: by elimination, or as a proved root."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial

import numpy as np
from flint import arb, arb_mat
from sympy.functions.elementary.hyperbolic import HyperbolicFunction

from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.domains.charts import Coordinates
from kangaroo_sym.domains.line.fitting.inversion import eliminated
from kangaroo_sym.domains.line.supports.samples import admissible, balls
from kangaroo_sym.domains.line.supports.vanishing import vanishes
from kangaroo_sym.errors import PrecisionError, UnsupportedError
from kangaroo_sym.exact.forms.generators import real_derivative
from kangaroo_sym.exact.forms.presentation import presented
from kangaroo_sym.exact.forms.shortening import factored
from kangaroo_sym.exact.linear.scalars import entrywise, objects, scalar
from kangaroo_sym.exact.linear.systems import row_reduce
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber, trusted
from kangaroo_sym.exact.numbers.balls import ball, sp, value_at
from kangaroo_sym.exact.numbers.derived import as_one_number
from kangaroo_sym.exact.numbers.identity import fingerprint
from kangaroo_sym.exact.parameters.conditions import NOTHING, Conditions
from kangaroo_sym.exact.parameters.signs import NULL, Condition, ParameterValues
from kangaroo_sym.numeric.newton import krawczyk
from kangaroo_sym.numeric.precision import precision
from kangaroo_sym.numeric.refinable import Refinable

_INVERSES = {
    sp.log: sp.exp,
    sp.exp: sp.log,
    sp.tanh: sp.atanh,
    sp.atanh: sp.tanh,
    sp.sinh: sp.asinh,
    sp.asinh: sp.sinh,
}
_BITS, _STEPS = 128, 200


class Map(Lazy):
    """`images` are formulas in the `symbols`, where `known` holds. They may be more than the symbols."""

    def __init__(self, images: Coordinates, symbols: Coordinates, known: Conditions) -> None:
        self.images, self.symbols, self.known = images, symbols, known

    def preimage(self, values: Coordinates, near: Coordinates | None = None) -> Coordinates | None:
        """A point with these values: the nearest to `near`, or else to where the symbols are positive.

        None if elimination shows that there is none.
        """
        if values == self.images:
            return self.symbols
        given = dict(zip(self._names, values))
        if sp.Tuple(*values).free_symbols or sp.Tuple(*self.images).free_symbols - set(self.symbols):
            return self._formulas(given, near)
        found = (tuple(x.xreplace(given) for x in branch) for branch in self._branches)
        points = [
            tuple(trusted(as_one_number(x)) for x in point)
            for point in found
            if not sp.Tuple(*point).has(sp.I, sp.zoo, sp.nan)
        ]
        if not self._branches:
            points = [self._root(values, near)]
        with precision(_BITS):
            points = [point for point in points if self._gives(point, values)]
            centre = list(map(ball, near or [self._samples[0][x] for x in self.symbols]))
            return min(
                points, key=lambda p: float(sum(abs(ball(x) - c) for x, c in zip(p, centre))), default=None
            )

    @cached
    def _names(self) -> Coordinates:
        return tuple(sp.Dummy() for _ in self.images)

    @cached
    def _jacobian(self) -> np.ndarray:
        return np.frompyfunc(real_derivative, 2, 1).outer(objects(self.images), objects(self.symbols))

    @cached
    def _rows(self) -> list[int]:
        """Just enough of the images to determine the symbols."""
        if len(self.images) == len(self.symbols):
            return list(range(len(self.images)))
        order = sorted(range(len(self.images)), key=lambda k: sp.count_ops(self.images[k]))
        return [order[k] for k in row_reduce(entrywise(scalar, self._jacobian[order].T))[0]]

    @cached
    def _branches(self) -> list[Coordinates]:
        """Formulas in `_names`, among whose values is each point that has those."""
        unknowns = [sp.Dummy() for _ in self.symbols]
        moved = (self.images[k].xreplace(dict(zip(self.symbols, unknowns))) for k in self._rows)
        equations = [_peeled(image, self._names[k], unknowns) for image, k in zip(moved, self._rows)]
        if any(
            not isinstance(part, sp.exp | HyperbolicFunction) and part.has(*unknowns)
            for part in sp.Tuple(*equations).atoms(sp.Function)
        ):
            return []
        equations = [equation.rewrite(HyperbolicFunction, sp.exp) for equation in equations]
        return [tuple(values[u] for u in unknowns) for values, _, _ in eliminated(equations, unknowns, ())]

    @cached
    def _samples(self) -> list[ParameterValues]:
        if not (points := admissible(self.known, sp.Tuple(*self.images).free_symbols)):
            raise UnsupportedError(f"no point was found at which {self.known.truth}.")
        return points

    def _gives(self, point: Coordinates, values: Coordinates, others: ParameterValues | None = None) -> bool:
        """Whether balls cannot tell a point's images from some values. It tells a true branch from the others."""
        known = balls(others or {})
        at = known | {x: value_at(value, known) for x, value in zip(self.symbols, point)}
        gaps = [
            value_at(image, dict(at)) - value_at(value, known) for image, value in zip(self.images, values)
        ]
        return all(gap.is_finite() and gap.contains(0) for gap in gaps) and self._allows(at)

    def _allows(self, at: dict[sp.Expr, arb]) -> bool:
        own = [Condition(x, NOTHING.signs(x)) for x in self.symbols]
        values = ((value_at(formula, dict(at)), signs) for formula, signs in (*own, *self.known.parts))
        return all(value.is_finite() and (value > 0) - (value < 0) in signs | NULL for value, signs in values)

    def _formulas(self, given: ParameterValues, near: Coordinates | None) -> Coordinates | None:
        """The branch through `near`, or else through a point at which as many symbols as may be are positive."""
        sample = self._samples[0]
        if near and not sp.Tuple(*near).free_symbols:
            sample = sample | dict(zip(self.symbols, near))
        with precision(_BITS):
            at = balls(sample)
            at |= {name: value_at(image, dict(at)) for name, image in zip(self._names, self.images)}
            for branch in self._branches:
                if all(
                    value_at(x - symbol, dict(at)).contains(0) and value_at(x, dict(at)).is_finite()
                    for x, symbol in zip(branch, self.symbols)
                ):
                    point = tuple(presented(_denested(factored(x.xreplace(given)))) for x in branch)
                    rest = [k for k in range(len(self.images)) if k not in self._rows]
                    gaps = (
                        self.images[k].xreplace(dict(zip(self.symbols, point))) - given[self._names[k]]
                        for k in rest
                    )
                    return point if all(map(vanishes, gaps)) else None
        raise UnsupportedError(
            f"{self.images} cannot be solved for {self.symbols} in closed form. Give numbers."
        )

    def _root(self, values: Coordinates, near: Coordinates | None) -> Coordinates:
        """From several starts, until one leads to positive coordinates."""
        equations = [self.images[k] - values[k] for k in self._rows]
        scaled = itertools.product(self._samples, itertools.product((1, 3), repeat=min(len(self.symbols), 3)))
        starts = [
            tuple(sample[x] * f for x, f in zip(self.symbols, itertools.cycle(factors)))
            for sample, factors in scaled
        ]
        found = []
        for start in [near, *starts] if near else starts:
            root = _Root(self, equations, start)
            with suppress(PrecisionError):
                found.append(([root.component(k, 64) > 0 for k in range(len(start))], root))
                if near or all(found[-1][0]):
                    break
        if not found:
            raise PrecisionError(
                f"no point was found at which {self.images} are {values}. There may be none."
            )
        _, root = max(found, key=lambda pair: pair[0])
        name = fingerprint("root", equations, self.symbols, root.start)
        return tuple(
            ImplicitNumber(fingerprint(name, k), partial(root.component, k)) for k in range(len(self.symbols))
        )


class _Root:
    """By damped Newton steps from `start`, and Krawczyk's test."""

    def __init__(self, owner: Map, equations: Sequence[sp.Expr], start: Coordinates) -> None:
        self.owner, self.equations, self.start, self._box = (
            owner,
            equations,
            start,
            Refinable[list[arb]](step=64),
        )

    def component(self, k: int, bits: int) -> arb:
        return self._box.at(bits, self._enclose)[k]

    def _at(self, formulas: Iterable[sp.Expr], point: list[arb]) -> arb_mat:
        known = dict(zip(self.owner.symbols, point))
        values = [
            value_at(formula, known) if self.owner._allows(known) else arb("nan") for formula in formulas
        ]
        return arb_mat(len(point), len(values) // len(point), values)

    def _enclose(self, bits: int) -> list[arb]:
        slopes = list(self.owner._jacobian[self.owner._rows].flat)
        with precision(2 * bits + 64):
            point = arb_mat(
                [[x.mid()] for x in (self._box.held[1] if self._box.held else map(ball, self.start))]
            )
            for _ in range(_STEPS):
                inverse = self._at(slopes, point.entries()).mid().inv(nonstop=True).mid()
                step = inverse * self._at(self.equations, point.entries())
                if not (size := _size(step)).is_finite():
                    break
                if size < arb(2) ** -bits:
                    box = [x + arb(0, 2 * size + arb(2) ** (-2 * bits)) for x in point.entries()]
                    if found := krawczyk(point, step, inverse, box, self._at(slopes, box)):
                        return found
                    break
                reach = min(arb(1), (1 + _size(point) / 2) / size, key=arb.mid)
                for halvings in range(40):
                    trial = (point - step * reach * arb(2) ** -halvings).mid()
                    if _size(inverse * self._at(self.equations, trial.entries())) < size:
                        break
                else:
                    break
                point = trial
        raise PrecisionError("the digits of this point could not be proved.")


def _size(vector: arb_mat) -> arb:
    return sum((abs(entry) for entry in vector.entries()), arb(0)).upper()


def _peeled(image: sp.Expr, value: sp.Expr, unknowns: Sequence[sp.Symbol]) -> sp.Expr:
    """An equation that follows from `image = value`, with the outer functions taken off."""
    if image.is_Add or image.is_Mul:
        constant, rest = image.as_independent(*unknowns, as_Add=image.is_Add)
        if rest != image:
            return _peeled(rest, value - constant if image.is_Add else value / constant, unknowns)
        if image.is_Add and isinstance(joined := sp.logcombine(image, force=True), sp.log):
            return _peeled(joined, value, unknowns)
    elif image.func in _INVERSES:
        return _peeled(image.args[0], _INVERSES[image.func](value), unknowns)
    elif image.is_Pow and not image.exp.is_Integer and not image.exp.has(*unknowns):
        return _peeled(image.base, value ** (1 / image.exp), unknowns)
    return image - value


def _denested(formula: sp.Expr) -> sp.Expr:
    """A root of a reciprocal is real only where that is positive."""
    return formula.replace(
        lambda p: p.is_Pow and p.base.is_Pow and p.base.exp == -1, lambda p: p.base.base**-p.exp
    )
