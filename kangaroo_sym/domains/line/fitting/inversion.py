"""Multipliers in closed form: the equations for the means, solved by elimination.

The dual is strictly convex, so any solution at which the integrals converge is the only one. Where an unknown
is locked inside a special function, values are proposed for it, and kept only if algebra confirms them.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import sympy as sp

from kangaroo_sym.domains.gaussian.quadratic import precision_matrix
from kangaroo_sym.domains.line.integrals.integration import closed_total, integrate
from kangaroo_sym.domains.line.integrals.table import Closed
from kangaroo_sym.domains.line.supports.pieces import Piece, Plane, Support
from kangaroo_sym.domains.line.supports.samples import admissible
from kangaroo_sym.domains.line.supports.system import MomentSystem, TermVector, blocks_of
from kangaroo_sym.domains.line.supports.terms import ONE, combined, logarithm
from kangaroo_sym.domains.line.supports.vanishing import vanishes, vanishing
from kangaroo_sym.exact.forms.normal_form import normal
from kangaroo_sym.exact.forms.primes import canonical_logs
from kangaroo_sym.exact.forms.quotients import Quotient
from kangaroo_sym.exact.forms.shortening import factored, shortened, tidied
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber
from kangaroo_sym.exact.parameters.conditions import NOTHING, Conditions
from kangaroo_sym.exact.parameters.signs import NONZERO, ParameterValues, decided, needs_of

Inverted = tuple[list[sp.Expr], Conditions]  # the multipliers, and where they are right
_UNKNOWNS = 6  # past which elimination is not tried
_OPERATIONS = 400  # in one equation
_WRITTEN = (
    40  # operations in a number. Nobody could read what follows from a longer one, so it stays implicit.
)
_SHAPES = [sp.Rational(n, 2) for n in range(1, 7)]
_DEGREE = 8  # of one power of the unknowns, which are the dummies in an equation


def partition_functions(
    system: MomentSystem, tilt: TermVector, factor: TermVector | None = None
) -> list[Closed] | None:
    """For each block of traits, the integral of `factor * exp(base + tilt)`, if the table has them all."""
    totals = [closed_total(parts) for parts in system.parts(tilt, factor)]
    return [total for total in totals if total] if all(totals) else None


def invert(system: MomentSystem, hints: Sequence[sp.Expr | None] = ()) -> Inverted | None:
    """Exact multipliers, if they can be found. `hints` are values to try for some of them."""
    unknowns = sp.symbols(f"theta:{len(system.features)}", cls=sp.Dummy)
    given = {u: hint for u, hint in zip(unknowns, hints) if hint is not None}
    is_joint = any(isinstance(region, Plane) for region in system.regions)
    if len(unknowns) - (0 if is_joint else len(given)) > _UNKNOWNS:
        return None
    equations = _equations(system, unknowns, given)
    if equations is None or any(equation.has(ImplicitNumber, sp.Max, sp.Min) for equation in equations):
        return None
    found: list[Inverted] = []
    longest = math.inf if system.is_symbolic else _WRITTEN
    free = [unknown for unknown in unknowns if unknown not in given]
    for values, positive, settled in eliminated(equations, free, system.targets, longest):
        thetas = [_root_form((given | values)[unknown]) for unknown in unknowns]
        if (conditions := _conditions(system, thetas, positive, settled)) is not None:
            found.append((thetas, conditions))
            if not system.known.beyond(conditions):
                return found[-1]
    possible = [solution for solution in found if _has_points(solution[1])] if len(found) > 1 else found
    return possible[0] if len({tuple(thetas) for thetas, _ in possible}) == 1 else None


def eliminated(
    equations: Sequence[sp.Expr],
    unknowns: Sequence[sp.Symbol],
    targets: Sequence[sp.Expr],
    longest: float = math.inf,
) -> Iterator[tuple[ParameterValues, list[sp.Expr], list[sp.Expr]]]:
    """Guesses at the roots of some equations, each with what must be positive and the equations that were left over."""
    changes = {unknown: _change(equations, unknown) for unknown in unknowns}
    changed = {unknown: value for unknown, (_, value) in changes.items()}
    moved = [sp.expand_power_exp(equation.xreplace(changed)) for equation in equations]
    for values, settled in itertools.islice(_solutions(moved, [w for w, _ in changes.values()], targets), 16):
        if max(map(sp.count_ops, values.values()), default=0) <= longest:
            values = {w: _root_form(value) for w, value in values.items()}
            positive = [value for w, value in values.items() if w.is_positive]
            yield {unknown: value.xreplace(values) for unknown, value in changed.items()}, positive, settled


def _equations(
    system: MomentSystem, unknowns: Sequence[sp.Symbol], given: ParameterValues
) -> list[sp.Expr] | None:
    if given and any(isinstance(region, Plane) for region in system.regions):
        general = _equations(system, unknowns, {})
        return general and [equation.xreplace(given) for equation in general]
    tilt = system.tilt(given.get(unknown, unknown) for unknown in unknowns)
    if (totals := partition_functions(system, tilt)) is None:
        return None
    if any(c.is_number and decided(c) != 1 for total in totals for c in total.positive + total.assumed):
        return None
    equations, shares = [], [share for _, share in system.blocks]
    for unknown, feature, target in zip(unknowns, system.features, system.targets):
        if unknown not in given:
            mean = sp.Add(*(p * log_derivative(total.value, unknown) for p, total in zip(shares, totals)))
        elif moments := partition_functions(system, tilt, feature):
            if any(c.is_number and decided(c) != 1 for m in moments for c in m.positive + m.assumed):
                return None
            blocks = zip(shares, moments, totals)
            mean = shortened(
                sp.Add(*(p * t / z.value for p, m, z in blocks for t in sp.Add.make_args(m.value)))
            )
        else:
            return None
        equations.append(canonical_logs(mean - target))
    return None if any(e.has(sp.Derivative, sp.Subs, sp.meijerg) for e in equations) else equations


def log_derivative(value: sp.Expr, symbol: sp.Symbol) -> sp.Expr:
    """The derivative of `log(value)`, factor by factor."""
    parts = []
    for base, power in (factor.as_base_exp() for factor in sp.Mul.make_args(value) if factor.has(symbol)):
        parts.append(power.diff(symbol) * sp.log(base) + power * base.diff(symbol) / base)
    return sp.Add(*parts)


def _conditions(
    system: MomentSystem, thetas: Sequence[sp.Expr], positive: list[sp.Expr], settled: Sequence[sp.Expr]
) -> Conditions | None:
    """Where these are real, Z is finite and the `settled` equations hold. None if that is nowhere."""
    if any(theta.has(sp.nan, sp.zoo, sp.I, sp.oo, -sp.oo) for theta in thetas):
        return None
    parts = (part for theta in thetas for part in sp.postorder_traversal(theta))
    inner = [need.formula for part in parts for need in needs_of(part) if need.signs != NONZERO]
    if (known := system.known & [*inner, *positive]).is_impossible:
        return None
    if not (totals := partition_functions(system, system.tilt(thetas))):
        return None
    found: Conditions | None = known & (
        shortened(c) for total in totals for c in total.assumed + total.positive
    )
    for equation in (equation for equation in settled if equation.free_symbols):
        found = found if found is None or found.is_impossible else vanishing(equation, found)
    return None if found is None or found.is_impossible else found


def _solutions(
    equations: list[sp.Expr], unknowns: list[sp.Symbol], targets: Sequence[sp.Expr]
) -> Iterator[tuple[ParameterValues, list[sp.Expr]]]:
    """Guesses, each with the equations that were left over. Those hold if the parameters are positive."""
    if any(equation.has(sp.nan, sp.zoo) for equation in equations):
        return
    settled = [equation for equation in equations if not equation.has(*unknowns)]
    if not all(vanishes(equation, NOTHING & sp.ordered(equation.free_symbols)) for equation in settled):
        return
    equations = sorted((e for e in equations if e not in settled), key=sp.count_ops)
    if not unknowns:
        yield {}, settled
    if not equations or sp.count_ops(equations[0]) > _OPERATIONS:
        return
    for values, left, rest in _steps(equations, unknowns, targets):
        for later, more in _solutions([equation.xreplace(values) for equation in left], rest, targets):
            yield (
                {unknown: value.xreplace(later) for unknown, value in values.items()} | later,
                settled + more,
            )


def _steps(
    equations: list[sp.Expr], unknowns: list[sp.Symbol], targets: Sequence[sp.Expr]
) -> Iterator[tuple[ParameterValues, list[sp.Expr], list[sp.Symbol]]]:
    """Ways to be rid of an unknown: its value, with the equations and unknowns that are left."""
    for most in (1, 2):
        for equation, unknown in itertools.product(equations, unknowns):
            if equation.has(unknown) and (roots := _roots(equation, unknown, most)) is not None:
                for root in roots:
                    left = [other for other in equations if other is not equation]
                    yield {unknown: root}, left, [other for other in unknowns if other != unknown]
                return
    for values in _proposals(equations, unknowns, targets):
        yield values, equations, [other for other in unknowns if other not in values]


def _change(equations: Sequence[sp.Expr], unknown: sp.Symbol) -> tuple[sp.Symbol, sp.Expr]:
    """A new unknown, and the old one in terms of it, such that its exponential or its root is rational."""
    w, whole = sp.Dummy("w", positive=True), sp.Tuple(*equations)
    rates = {e.args[0].diff(unknown) for e in whole.atoms(sp.exp) if e.has(unknown)}
    if rates and all(rate.is_Rational for rate in rates):
        return w, sp.log(w) / sp.gcd(list(rates))
    if any(p.base == -unknown and p.exp.is_Rational and p.exp.q == 2 for p in whole.atoms(sp.Pow)):
        return w, -(w**2)
    return unknown, unknown


def _root_form(value: sp.Expr) -> sp.Expr:
    value = shortened(
        value.replace(
            lambda p: isinstance(p, sp.log) and p.is_number and p.has(sp.exp), lambda p: logarithm(p.args[0])
        )
    )
    roots = {p for p in value.atoms(sp.Pow) if p.exp is sp.S.Half and p.base.free_symbols}
    if len({normal(root.base) for root in roots}) == 1 and value.has(sp.Add) and not value.atoms(sp.Function):
        return min(value, factored(sp.radsimp(normal(value))), key=sp.count_ops)
    return value


def _roots(equation: sp.Expr, unknown: sp.Symbol, most: int) -> list[sp.Expr] | None:
    """The solutions of a rational equation whose factors have at most the degree `most`."""
    powers = [abs(p.exp) for p in equation.atoms(sp.Pow) if p.has(sp.Dummy) and p.exp.is_Integer]
    if not equation.is_rational_function(unknown) or max(powers, default=1) > _DEGREE:
        return None
    opaque = [p for p in equation.atoms(sp.Function, sp.Pow) if not (p.is_Pow and p.exp.is_Integer)]
    hidden = {part: sp.Dummy() for part in opaque}
    top = Quotient.of(equation.xreplace(hidden)).numerator_expression()
    factors = [sp.Poly(f, unknown) for f, _ in sp.factor_list(top)[1] if f.has(unknown)]
    if any(factor.degree() > most for factor in factors):
        return None
    roots = []
    for factor in factors:
        *a, b, c = factor.all_coeffs()
        if a:
            content, parts = sp.factor_list(b * b - 4 * a[0] * c)
            odd = sp.expand(content * sp.Mul(*(part for part, n in parts if n % 2)))
            spread = sp.Mul(*(part ** (n // 2) for part, n in parts)) * sp.sqrt(sp.factor_terms(odd))
        roots += [(side * spread - b) / (2 * a[0]) for side in (1, -1)] if a else [factored(-c / b)]
    roots = [root.xreplace({dummy: part for part, dummy in hidden.items()}) for root in roots]
    return [root for root in roots if not (unknown.is_positive and root.is_nonpositive)]


def _proposals(
    equations: list[sp.Expr], unknowns: list[sp.Symbol], targets: Sequence[sp.Expr]
) -> Iterator[ParameterValues]:
    """Values that make the special functions in the equations the same as those in the targets."""
    inside = {
        kind: [f.args[-1] for t in targets for f in sp.ordered(t.atoms(kind))]
        for kind in (sp.polygamma, sp.besseli, sp.log)
    }
    if any(equation.has(sp.besseli) for equation in equations):
        for size in dict.fromkeys(inside[sp.besseli]):  # a von Mises density points along its mean
            length = sp.besseli(1, size) / sp.besseli(0, size)
            means = [-equation.as_independent(*unknowns, as_Add=True)[0] for equation in equations]
            for order in itertools.permutations(means) if len(means) == len(unknowns) <= 2 else ():
                yield {unknown: size * mean / length for unknown, mean in zip(unknowns, order)}
    whole = sp.Tuple(*equations)
    kind, usual = (sp.polygamma, _SHAPES) if whole.has(sp.polygamma) else (sp.log, [])
    for argument in sp.ordered({f.args[-1] for f in whole.atoms(kind)}, sp.count_ops):
        own = [unknown for unknown in unknowns if argument.has(unknown)]
        if len(own) == 1 and not (slope := argument.diff(own[0])).has(*own):
            for shape in dict.fromkeys([*inside[kind], *usual]):
                yield {own[0]: sp.expand((shape - argument.xreplace({own[0]: 0})) / slope)}
            return


def _has_points(conditions: Conditions) -> bool:
    return bool(admissible(conditions, conditions.truth.free_symbols))


def invert_normal(system: MomentSystem) -> Inverted | None:
    """The multipliers of several joined traits, where the statements fix means and covariances one by one."""
    plane, span = system.regions[0], system.span
    if len(system.regions) > 1 or not isinstance(plane, Plane) or any(term != 1 for _, term in system.base):
        return None
    xs = plane.variables
    means = [span.mean({(0, x): ONE}) for x in xs]
    products = {(i, j): span.mean({(0, a * b): ONE}) for i, a in enumerate(xs) for j, b in enumerate(xs)}
    known = [mean for mean in means if mean is not None]
    fixed = len(known) + sum(value is not None for (i, j), value in products.items() if i <= j)
    if 0 < len(known) < len(xs) or fixed < len(system.features):
        return None
    centre = sp.Matrix(known or [0] * len(xs))
    covariances = {
        (i, j): normal(v - centre[i] * centre[j]) for (i, j), v in products.items() if v is not None
    }
    if (found := precision_matrix(len(xs), covariances)) is None:
        return None
    matrix, minors = found
    tilt = {(0, xs[i] * xs[j]): -matrix[i, j] / (1 + (i == j)) for i, j in covariances}
    tilt |= {(0, x): tidied(value) for x, value in zip(xs, matrix * centre)}
    return span.coordinates(tilt), system.known & minors


def invert_steps(system: MomentSystem) -> tuple[TermVector, Conditions] | None:
    """The tilt and its conditions, if the statements fix the probability of each step of the features."""
    is_stepped = all(term == 1 for feature in system.features for _, term in feature)
    steps: dict[tuple[sp.Expr, ...], list[int]] = {}
    for index in range(len(system.regions)):
        steps.setdefault(tuple(feature.get((index, ONE), 0) for feature in system.features), []).append(index)
    if not is_stepped or len(blocks_of(system.regions)) > 1 or not 0 < len(system.features) == len(steps) - 1:
        return None
    (parts,), span = system.parts({}), system.span
    shares = [span.mean({(index, ONE): ONE for index in step}) for step in steps.values()]
    lone = [system.regions[step[0]] for step in steps.values() if len(step) == 1]
    lengths = [p.high - p.low for p in lone if isinstance(p, Piece) and p.is_bounded and not p.discrete]
    if (known := system.known & [*shares, *lengths]).is_impossible:
        return None
    masses = [
        integrate([(_settled(parts[index][0], known), parts[index][1], ONE) for index in step], assuming=True)
        for step in steps.values()
    ]
    known &= (condition for mass in masses for condition in mass.conditions)
    if any(mass.value.is_infinite for mass in masses):
        return None
    values = [shortened(mass.value) for mass in masses]
    known &= (
        value
        for value, step in zip(values, steps.values())
        if all(system.regions[k].may_be_empty for k in step) and len(step) > 1
    )
    if known.is_impossible:
        return None
    logs = [canonical_logs(logarithm(share) - logarithm(value)) for share, value in zip(shares, values)]
    return combined(
        (log, {(index, ONE): ONE for index in step}) for log, step in zip(logs, steps.values())
    ), known


def _settled(region: Support, known: Conditions) -> Support:
    """A piece whose ends no longer allow for its being empty."""
    if not isinstance(region, Piece):
        return region
    return replace(region, low=known.resolved(region.low), high=known.resolved(region.high), known=known)
