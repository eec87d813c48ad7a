"""What the optimum under one mean tends to as that mean nears an end of its feature's range."""

from __future__ import annotations

import sympy as sp

from kangaroo_sym.domains.line.growth.ends import domain
from kangaroo_sym.domains.line.integrals.integration import integrate
from kangaroo_sym.domains.line.supports.extremes import extremes_on
from kangaroo_sym.domains.line.supports.pieces import Piece
from kangaroo_sym.domains.line.supports.system import MomentSystem, blocks_of
from kangaroo_sym.domains.line.supports.terms import logarithm
from kangaroo_sym.domains.waiting.subjects import MeanOf, Multiplier, Objective, Subject, features_of
from kangaroo_sym.exact.numbers.digits import sign


def limit_at(subject: Subject, system: MomentSystem, target: sp.Expr) -> sp.Expr | None:
    """None unless `target`, which no density has, is such an end and the limit is known."""
    pieces = [(r, system.formulas(k)[1]) for k, r in enumerate(system.regions) if isinstance(r, Piece)]
    if len(pieces) < len(system.regions) or len(blocks_of(system.regions)) > 1 or target is sp.nan:
        return None
    extremes = [pair for piece, feature in pieces for pair in extremes_on(feature, piece)]
    if not all(value.is_infinite or value.is_finite for _, value in extremes):
        return None
    sides = [_side(target, value) for _, value in extremes]
    if 0 not in sides or len(set(sides)) != 2:
        return None
    side, places = (
        sign(sp.Integer(sum(sides))),
        {place for (place, _), own in zip(extremes, sides) if not own},
    )
    if target.is_infinite:
        return _far_out(subject, system, side)
    if isinstance(subject, Multiplier):
        return side * sp.oo
    if any(piece.discrete for piece, _ in pieces) or any(place.is_infinite for place in places):
        return None
    if isinstance(subject, Objective):  # the mass gathers on ever less room
        return -sp.oo
    x, is_bounded = pieces[0][0].x, all(piece.is_bounded for piece, _ in pieces)
    features = features_of(subject)
    if pieces[0][0].cell:
        return None
    if features and is_bounded and len(places) == 1 and all(feature.is_polynomial(x) for feature in features):
        return features[0].subs(x, places.pop()) if isinstance(subject, MeanOf) else sp.S.Zero
    return None


def _far_out(subject: Subject, system: MomentSystem, side: int) -> sp.Expr | None:
    """The multiplier nears the last value at which Z is finite, and the entropy's slope is minus that."""
    theta = sp.Dummy(real=True)
    if (finite := domain(system, [theta])) is None:
        return None
    last = finite.as_set().sup if side > 0 else finite.as_set().inf
    if not isinstance(subject, Objective):
        return last if isinstance(subject, Multiplier) else None
    if last != 0:
        return -side * sp.sign(last) * sp.oo
    return logarithm(integrate(system.parts({})[0]).value)


def _side(target: sp.Expr, value: sp.Expr) -> int:
    if target.is_infinite or value.is_infinite:
        return 0 if target == value else int(sp.sign(target - value))
    return sign(target - value)
