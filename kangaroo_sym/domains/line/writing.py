"""A density as it is shown and handed out: piece by piece, and safe to round and to evaluate in floats."""

from __future__ import annotations

import math

import sympy as sp

from kangaroo_sym.display.style import Style
from kangaroo_sym.domains.gaussian.quadratic import completed_square
from kangaroo_sym.domains.line.factors import Factor
from kangaroo_sym.domains.line.joined import by_cases, event_within
from kangaroo_sym.domains.line.supports.pieces import Joint, Piece, Support
from kangaroo_sym.domains.line.supports.terms import ONE, Terms, formula_of, mean_root, power_form, terms_of
from kangaroo_sym.exact.forms.shortening import shortened, with_powers_joined
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber, decimal
from kangaroo_sym.exact.numbers.balls import ball
from kangaroo_sym.exact.numbers.derived import as_one_number
from kangaroo_sym.exact.numbers.digits import nearest_float
from kangaroo_sym.numeric.precision import precision
from kangaroo_sym.probability.space import Space
from kangaroo_sym.probability.traits import label

_STEEP = 40  # a logarithm of a constant factor past which the exponent is written about the mass


def density_formula(block: Factor) -> sp.Expr:
    """The block's density."""
    piece, is_implicit = block.support, block.weight.has(ImplicitNumber)
    if isinstance(piece, Joint):
        cases = [
            (_case(block, region, terms), event_within(region, piece)) for region, terms, _ in block.parts
        ]
        return by_cases(cases if block.indicator == 1 else [*cases, (sp.S.Zero, sp.true)])
    if not isinstance(piece, Piece):
        return block.weight / block.total
    if block.weight.has(sp.Piecewise) and (
        piece.discrete or not any(region.parameters for region, _, _ in block.parts)
    ):
        cases = [(_case(block, region, terms), region.event) for region, terms in block.pieces]
        return sp.Piecewise(*cases, (0, True))
    if block.weight.has(sp.Piecewise) and block.indicator == 1 and not piece.discrete:
        ends = [block.conditions.chosen(region.high) for region, _ in block.pieces[:-1]]
        if not sp.Tuple(*ends).has(sp.Max, sp.Min):
            events = [*(piece.x < end for end in ends), True]
            return sp.Piecewise(*((_case(block, *own), event) for own, event in zip(block.pieces, events)))
    if (
        is_implicit
        and len(block.parts) == 1
        and block.total.is_number
        and not math.exp(-_STEEP) < nearest_float(block.total) < math.exp(_STEEP)
    ):
        return _about_the_mass(block, piece)
    return block.weight / block.total


def _case(block: Factor, piece: Support, exponent: Terms) -> sp.Expr:
    if piece.cell and (square := completed_square(piece, exponent)) is not None:
        gap = terms_of(formula_of(exponent) - square, piece).get(ONE, sp.S.Zero)
        return with_powers_joined(shortened(power_form({ONE: gap}, piece) / block.total) * sp.exp(square))
    constant = power_form({ONE: exponent.get(ONE, sp.S.Zero)}, piece)
    varying = power_form({term: shortened(c) for term, c in exponent.items() if term != 1}, piece)
    return with_powers_joined(shortened(constant / block.total) * varying)


def _about_the_mass(block: Factor, piece: Piece) -> sp.Expr:
    """The density as its value at a point near its mass, times a factor that is 1 there."""
    x, exponent = piece.x, block.parts[0][1]
    mean = block.expect(x)
    spread = block.expect((x - mean) ** 2) if mean.is_finite else sp.oo
    if not spread.is_finite:
        return block.weight / block.total
    digits = math.ceil(math.log10(min(nearest_float(mean**2 / spread), 1e300) + 1) / 2)
    if digits <= 1 and 1e-100 < nearest_float(block.total) < 1e100:
        return block.weight / block.total
    centre = sp.Rational(str(decimal(mean, digits + 2)))
    if exponent.keys() - {ONE} == {x, x**2}:
        peak = mean_root(exponent, x)
        if nearest_float(1 + (peak - centre) ** 2 / spread) < _STEEP:
            height = sp.exp(formula_of(exponent).xreplace({x: peak})) / block.total
            return height * sp.exp(exponent[x**2] * (x - peak) ** 2)
    polynomial = formula_of({term: c for term, c in exponent.items() if term.is_polynomial(x)})
    powers = terms_of(polynomial.xreplace({x: x + centre}), piece)
    with precision(256):
        is_balanced = any(ball(c).contains(0) for term, c in powers.items() if term != 1)
    if is_balanced:  # an all but symmetric density has coefficients too small to have provable digits
        centre += sp.Rational(str(decimal(sp.sqrt(spread), 1)))
        powers = terms_of(polynomial.xreplace({x: x + centre}), piece)
    parts = [c * term.xreplace({x: x - centre}) for term, c in powers.items() if term != 1]
    parts += [
        c * (term - term.xreplace({x: centre})) for term, c in exponent.items() if not term.is_polynomial(x)
    ]
    height = sp.exp(as_one_number(formula_of(exponent).xreplace({x: centre}))) / block.total
    return height * sp.exp(sp.Add(*parts))


def rounded_off(formula: sp.Expr) -> sp.Expr:
    """A formula in which each constant that holds implicit numbers is a single one."""
    if not formula.has(ImplicitNumber):
        return formula
    if formula.is_number:
        with precision(64):
            is_negative = ball(formula) < 0  # SymPy's printers see a minus sign only in a factor -1
        return -as_one_number(-formula) if is_negative else as_one_number(formula)
    if formula.is_Add or formula.is_Mul:
        constants, rest = sp.sift(formula.args, lambda part: part.is_number, binary=True)
        return formula.func(rounded_off(formula.func(*constants)), *map(rounded_off, rest))
    return formula.func(*map(rounded_off, formula.args))


def support_layout(space: Space, axis: int, style: Style) -> str:
    values = space.traits[axis].values
    if values:
        items = [style("..." if k is None else label(values[k])) for k in style.shown(len(values), 12)]
        return style.pick("{", r"\{") + ", ".join(items) + style.pick("}", r"\}")
    piece = Piece.of(space, axis)
    low, high = piece.low, piece.high
    if not piece.discrete:
        return (
            ("(" if low.is_infinite else "[")
            + f"{style(low)}, {style(high)}"
            + (")" if high.is_infinite else "]")
        )
    first = low if not low.is_infinite else high - 2 if not high.is_infinite else -ONE
    dots = style.pick("...", r"\ldots")
    before, after = ([dots] if end.is_infinite else [] for end in (low, high))
    items = (
        [style(low), dots, style(high)]
        if piece.is_bounded
        else [*before, *(style(first + k) for k in range(3)), *after]
    )
    return style.pick("{", r"\{") + ", ".join(items) + style.pick("}", r"\}")
