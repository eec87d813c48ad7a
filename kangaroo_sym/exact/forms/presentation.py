"""A result in the form that a person would print. The work is bounded, and `simplify` is never called."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache

import sympy as sp
from sympy.functions.elementary.hyperbolic import HyperbolicFunction

from kangaroo_sym.errors import LimitError
from kangaroo_sym.exact.forms.field import Field
from kangaroo_sym.exact.forms.primes import canonical_logs
from kangaroo_sym.exact.forms.shapes import Shapes, size
from kangaroo_sym.exact.forms.shortening import factored, with_powers_joined
from kangaroo_sym.exact.numbers.balls import Enclosed
from kangaroo_sym.exact.numbers.identity import Implicit
from kangaroo_sym.exact.parameters.conditions import NOTHING, Conditions
from kangaroo_sym.exact.parameters.signs import NONNEGATIVE, Condition, Facts, is_rational_function

PRESENTED_OPERATIONS = 1_000  # past which a formula is returned as it is
_GAIN = 0.9  # a formula keeps the form that its derivation gave it, unless another is this much shorter
_TERMS = 2_000  # in any step
_SWITCHES = 2  # between whose cases a formula is compared
_LOGARITHMS = 24  # that are taken apart
_OPAQUE = (sp.Integral, sp.Sum, sp.Derivative, sp.Float, Implicit, Enclosed)


def presented(value: sp.Expr, known: Conditions = NOTHING) -> sp.Expr:
    """The shortest of a few forms that equal `value` wherever it is real and `known` holds. A number stays."""
    if value.is_Atom or value.is_number or size(value) > PRESENTED_OPERATIONS or value.has(*_OPAQUE):
        return value
    value = settled_by(known, value)
    return _presented(value, known) if size(value) > 2 and not value.is_number else value


def settled_by(known: Conditions, value: sp.Expr) -> sp.Expr:
    """Without the options of `Max`, `Min` and `Piecewise` that some conditions rule out."""
    if not known or not value.has(sp.Max, sp.Min, sp.Abs, sp.Piecewise):
        return value

    def piecewise(*pieces: sp.Tuple) -> sp.Expr:
        return sp.Piecewise(*((piece, _given(known, case)) for piece, case in pieces))

    def extreme(part: sp.Expr) -> sp.Expr:
        side, kept = (1 if isinstance(part, sp.Max) else -1), list(part.args)
        for option in part.args:
            if any(known.signs(side * (other - option)) <= NONNEGATIVE for other in kept if other != option):
                kept.remove(option)
        return part if len(kept) == len(part.args) else part.func(*kept)

    value = value.replace(lambda part: isinstance(part, sp.Max | sp.Min), extreme)
    return known.chosen(value).replace(sp.Piecewise, piecewise)


def _given(known: Conditions, case: sp.Basic) -> sp.Basic:
    if isinstance(case, sp.And | sp.Or):
        return case.func(*(_given(known, part) for part in case.args))
    if not case.is_Relational or not case.free_symbols <= known.truth.free_symbols:
        return case
    return sp.false if (known & [case]).is_impossible else case if known.beyond([case]) else sp.true


@lru_cache(maxsize=512)
def _presented(value: sp.Expr, known: Conditions) -> sp.Expr:
    if isinstance(value, sp.Piecewise):
        return sp.Piecewise(*((presented(piece, known), case) for piece, case in value.args))
    if value.has(sp.Piecewise, sp.oo, -sp.oo, sp.nan, sp.zoo):
        return value
    if (merged := _by_cases(value, known)) is not None:
        return merged
    inner = _inside(value, known)
    forms = [inner]
    if inner.has(sp.log):
        forms = list(dict.fromkeys([_taken_apart(inner, known), inner]))
    if (apart := _powers_apart(inner, known)) != inner:
        forms.append(apart)
    found = [_with_logs_joined(short) for form in forms for short in _in_the_field(form)]
    best = _shortest(*found)
    is_usual = isinstance(value, sp.log) or (
        best.has(HyperbolicFunction) and not value.has(HyperbolicFunction)
    )
    return best if size(best) <= size(value) * (1 if is_usual else _GAIN) else value


def _shortest(*forms: sp.Expr) -> sp.Expr:
    return min(forms, key=size)


def _in_the_field(value: sp.Expr) -> Iterator[sp.Expr]:
    if value.has(sp.Add):
        with suppress(LimitError, ZeroDivisionError):
            field = Field([value], terms=_TERMS)
            shapes = Shapes(field)
            if value.has(sp.log):
                yield shapes.by_logarithms(field(value))
            short = shapes(field(value))
            has_powers = any(not power.exp.is_Rational for power in short.atoms(sp.Pow))
            yield sp.Add(*map(with_powers_joined, sp.Add.make_args(short))) if has_powers else short
    yield value


def _powers_apart(value: sp.Expr, known: Conditions) -> sp.Expr:
    """With a power of a product of positive factors as the product of their powers, which may then be joined."""

    def apart(power: sp.Expr) -> sp.Expr:
        factors = [factor.as_base_exp() for factor in sp.Mul.make_args(power.base)]
        is_positive = all(known.sign(base) == 1 for base, _ in factors)
        return sp.Mul(*(base ** (n * power.exp) for base, n in factors)) if is_positive else power

    split = value.replace(
        lambda p: p.is_Pow and bool(p.exp.free_symbols) and (p.base.is_Mul or p.base.is_Pow), apart
    )
    return value if split == value else sp.Add(*map(with_powers_joined, sp.Add.make_args(split)))


def _inside(value: sp.Expr, known: Conditions) -> sp.Expr:
    """With the arguments of functions and roots shortened."""
    if value.is_Atom or value.is_number:
        return value
    is_rational = value.is_Add or value.is_Mul or (value.is_Pow and value.exp.is_Integer)
    parts = [
        (_inside if is_rational else presented)(part, known) if isinstance(part, sp.Expr) else part
        for part in value.args
    ]
    return value if tuple(parts) == value.args else value.func(*parts)


def _by_cases(value: sp.Expr, known: Conditions) -> sp.Expr | None:
    """A formula with `Max`, `Min` or `Abs` without them, if it is the same on both sides or a mirror image."""
    switches = {gap if gap.is_Symbol else _primitive(gap) for gap in _gaps(value)}
    if not 0 < len(switches) <= _SWITCHES:
        return None
    gap, distance = min(switches, key=sp.default_sort_key), sp.Dummy(positive=True)
    symbol = next((s for s in sp.ordered(gap.free_symbols) if gap.diff(s).is_Rational), None)
    if symbol is None:
        return None

    def case(side: int) -> sp.Expr:
        placed = {symbol: sp.expand_mul(symbol + (side * distance - gap) / gap.diff(symbol))}
        return value.xreplace(placed).replace(lambda part: isinstance(part, sp.Max | sp.Min), _chosen)

    above, below = case(1), case(-1)
    if len({_primitive(own) for own in _gaps(sp.Tuple(above, below))}) >= len(switches):
        return None
    above, below = presented(above), presented(below)
    if factored(above - below.xreplace({distance: -distance})) == 0:
        return _shortest(back := above.xreplace({distance: gap}), presented(back, known))
    if factored(above - below) == 0:
        even = {
            power: gap**power.exp
            for power in above.atoms(sp.Pow)
            if power.base == distance and power.exp.is_even
        }
        mirrored = above.xreplace(even | {distance: sp.Abs(gap, evaluate=False)})
        return mirrored if size(mirrored) < _GAIN * size(value) else None
    return None


def _gaps(value: sp.Basic) -> Iterator[sp.Expr]:
    """The formulas on whose signs `value` depends."""
    for part in value.atoms(sp.Max, sp.Min, sp.Abs, sp.sign, sp.Pow):
        if not part.is_Pow:
            yield part.args[0] - (part.args[1] if isinstance(part, sp.Max | sp.Min) else 0)
        elif (
            not part.exp.is_Integer and part.base.is_Pow and part.base.exp.is_even and part.base.free_symbols
        ):
            yield part.base.base


def _primitive(gap: sp.Expr) -> sp.Expr:
    gap = gap.as_content_primitive()[1]
    return -gap if gap.could_extract_minus_sign() else gap


def _chosen(extreme: sp.Expr) -> sp.Expr:
    first, second, *others = extreme.args
    if (gap := first - second).is_positive or gap.is_negative:
        return extreme.func(first if gap.is_positive == isinstance(extreme, sp.Max) else second, *others)
    return extreme


def _taken_apart(value: sp.Expr, known: Conditions) -> sp.Expr:
    """Each logarithm as a sum over the factors whose signs are known. Its own argument is known to be positive."""
    logs = [log for log in sp.ordered(value.atoms(sp.log)) if log.free_symbols]
    if len(logs) > _LOGARITHMS:
        return value
    products = {log: factored(log.args[0]) for log in logs}

    @lru_cache
    def facts() -> Facts:
        """The prover is quick only on rational functions."""
        conditions = [*known.parts, *map(Condition, products.values())]
        return NOTHING & (one for one in conditions if is_rational_function(one.formula))

    def apart(product: sp.Expr) -> sp.Expr:
        terms, rest = [], sp.S.One
        factors = sp.Mul.make_args(product)
        is_alone = sum(not factor.is_number and not isinstance(factor, sp.exp) for factor in factors) == 1
        for factor in factors:
            base, power = factor.args if factor.is_Pow else (factor, sp.S.One)
            if isinstance(factor, sp.exp):
                terms.append(factor.exp)
            elif factor.is_number or not power.is_Integer:
                terms.append(power * sp.log(abs(base) if factor.is_number else base))
                rest *= sp.sign(factor) if factor.is_number else 1
            elif (
                not (is_alone and power.is_odd)
                and is_rational_function(base)
                and len(signs := facts().signs(base) - {0}) == 1
            ):
                (side,) = signs
                terms.append(power * sp.log(side * base))
                rest *= side**power
            elif power.is_even:
                terms.append(power / 2 * sp.log(base**2))
            else:
                rest *= factor
        coefficient, product = rest.as_coeff_Mul()
        if product.is_Pow:
            return sp.Add(*terms, product.exp * sp.log(coefficient * product.base))
        return sp.Add(*terms, sp.log(rest))

    return canonical_logs(value.xreplace({log: apart(product) for log, product in products.items()}))


def _with_logs_joined(value: sp.Expr) -> sp.Expr:
    if (
        not value.has(sp.log)
        or value.is_number
        or not (value.is_Add or value.is_Mul or isinstance(value, sp.log))
    ):
        return value
    if isinstance(value, sp.log):
        return _shortest(value, _as_atanh(value))
    parts = list(map(_with_logs_joined, value.args))
    if value.is_Mul:
        return _with_log_turned(value if tuple(parts) == value.args else sp.Mul(*parts))
    groups: dict[sp.Expr, list[tuple[sp.Expr, sp.Expr]]] = {}
    others = []
    for term in value.args:
        logs = [factor for factor in sp.Mul.make_args(term) if isinstance(factor, sp.log)]
        if len(logs) == 1:
            multiple, weight = (term / logs[0]).as_coeff_Mul(rational=True)
            side = _orientation(weight, [log.args[0] for log in value.atoms(sp.log)])
            groups.setdefault(side * weight, []).append((side * multiple, logs[0].args[0]))
        else:
            others.append(_with_logs_joined(term))
    joined = sp.Add(*others, *(_joined(weight, own) for weight, own in groups.items()))
    return joined if size(joined) <= size(apart := sp.Add(*parts)) + 1 else apart


def _orientation(weight: sp.Expr, arguments: Sequence[sp.Expr]) -> int:
    """The sign with which the weight of a logarithm is written: as in `p log p`, or else as in `1 - p`."""
    bare = weight.as_content_primitive()[1]
    for side in (1, -1):
        if any(argument.as_content_primitive()[1] == side * bare for argument in arguments):
            return side
    constant = weight.as_coeff_Add()[0] if weight.is_Add else sp.S.Zero
    return -1 if constant < 0 or (constant == 0 and weight.could_extract_minus_sign()) else 1


def _with_log_turned(product: sp.Expr) -> sp.Expr:
    """`log(b/a)` and not `-log(a/b)`."""
    for factor in sp.Mul.make_args(product) if product.as_coeff_Mul()[0].is_negative else ():
        if isinstance(factor, sp.log) and sp.denom(factor.args[0]).free_symbols:
            return _shortest(-product / factor * sp.log(1 / factor.args[0]), product)
    return product


def _joined(weight: sp.Expr, logs: list[tuple[sp.Expr, sp.Expr]]) -> sp.Expr:
    """A combination of logarithms of positive formulas, in as few as is short."""

    def one(some: list[tuple[sp.Expr, sp.Expr]]) -> sp.Expr:
        unit = abs(sp.gcd([multiple for multiple, _ in some])) * (-1 if all(m < 0 for m, _ in some) else 1)
        if any(abs(multiple / unit) > 12 for multiple, _ in some):
            return sp.Add(*(sp.Mul(multiple, weight, sp.log(inner)) for multiple, inner in some))
        product = sp.Mul(*(inner ** (multiple / unit) for multiple, inner in some))
        numbers, rest = product.as_independent(*product.free_symbols, as_Add=False)
        log = sp.log(
            _shortest(
                product,
                presented(product),
                sp.Mul(numbers, rest, evaluate=False) if numbers != 1 and rest.is_Add else product,
            )
        )
        return _shortest(sp.Mul(unit, weight, log), sp.Mul(unit, weight, _as_atanh(log)))

    if not any(inner.free_symbols for _, inner in logs):
        return sp.Add(*(sp.Mul(multiple, weight, sp.log(inner)) for multiple, inner in logs))
    by_size = sp.sift(logs, lambda pair: abs(pair[0]))
    return _shortest(sp.Add(*map(one, by_size.values())), one(logs))


def _as_atanh(log: sp.Expr) -> sp.Expr:
    """`log((1 + t)/(1 - t))` is `2 atanh(t)`."""
    top, bottom = sp.fraction(log.args[0]) if isinstance(log, sp.log) else (log, sp.S.One)
    if bottom.is_Add and top.is_Add and (total := top + bottom).is_number and total != 0:
        return 2 * sp.atanh((top - bottom) / total)
    return log
