"""Polyhedra as triangular chains of bounds, by double description and Fourier-Motzkin elimination.

Both steps combine a pair from either side of a hyperplane, and both need only the pairs that are adjacent, which
their incidences decide. So no redundant inequality is ever made, and no linear program is needed to remove one.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from flint import fmpq

from kangaroo_sym import limits
from kangaroo_sym.caching import Lazy, cached
from kangaroo_sym.exact.linear.scalars import Scalar
from kangaroo_sym.exact.linear.systems import Echelon
from kangaroo_sym.progress import progress

Vector = tuple[Scalar, ...]
Incident = tuple[Vector, int]  # a ray or a facet, and a bit for each facet or ray that it touches
CONSTANT = -1
_REMEDY = "Ask for bounds() on the quantities that matter."


@dataclass(frozen=True)
class Inequality:
    """`sum(form[k] * x[k]) + form[CONSTANT] >= 0`, or `> 0` if strict."""

    form: dict[int, Scalar]
    strict: bool = False


class Polyhedron(Lazy):
    """Unknowns `0..count-1` under linear forms that are 0 and inequalities. The earliest unknowns stay free."""

    def __init__(
        self, count: int, equations: Sequence[dict[int, Scalar]], inequalities: Sequence[Inequality]
    ) -> None:
        self.count, self.inequalities, self.echelon = count, inequalities, Echelon()
        self.rays: list[dict[int, Scalar]] = []  # in the free unknowns; a point has CONSTANT > 0
        self.lines: list[dict[int, Scalar]] = []
        self.masks: list[int] = []
        self.is_empty = any(self.echelon.add(*_split(form)) for form in equations)
        if self.is_empty:
            return
        axes = [CONSTANT, *self.free]
        rays, lines = _generators([self._vector(form) for form in self._forms], len(axes))
        self.rays, self.lines = (
            [dict(zip(axes, v)) for v in found] for found in ([v for v, _ in rays], lines)
        )
        self.masks = [
            sum((mask >> i & 1) << r for r, (_, mask) in enumerate(rays)) for i in range(len(self._forms))
        ]
        self.everything = (1 << len(rays)) - 1
        for i, (form, mask) in enumerate(zip(self._forms, self.masks)):
            if mask == self.everything:
                self.is_empty |= i == 0 or inequalities[i - 1].strict
                self.echelon.add(*_split(form))

    @property
    def _forms(self) -> list[dict[int, Scalar]]:
        return [{CONSTANT: 1}, *(inequality.form for inequality in self.inequalities)]

    @property
    def free(self) -> list[int]:
        return [k for k in range(self.count) if k not in self.echelon.solved]

    def value(self, unknown: int) -> dict[int, Scalar]:
        """An unknown as a form in the free ones."""
        return self.reduced({unknown: 1})

    def reduced(self, form: dict[int, Scalar]) -> dict[int, Scalar]:
        row, target = self.echelon.reduce(*_split(form))
        return row | {CONSTANT: -target}

    def _vector(self, form: dict[int, Scalar]) -> Vector:
        reduced = self.reduced(form)
        return _primitive([reduced.get(k, 0) for k in (CONSTANT, *self.free)])

    def point(self, ray: dict[int, Scalar]) -> list[Scalar]:
        """All the unknowns at a ray that is a point."""
        return [
            sum(c * ray[k] for k, c in self.value(j).items()) * fmpq(1) / ray[CONSTANT]
            for j in range(self.count)
        ]

    @cached
    def _facets(self) -> list[Incident]:
        proper = {mask: form for form, mask in zip(self._forms, self.masks) if mask != self.everything}
        maximal = [mask for mask in proper if not any(mask != other == other | mask for other in proper)]
        return [(self._vector(proper[mask]), mask) for mask in maximal]

    @cached
    def _projections(self) -> list[list[Incident]]:
        """The facets of the projection onto the first 0, 1, 2, ... free unknowns."""
        projections = [self._facets]
        for position in progress(range(len(self.free), 0, -1), "Eliminating cells"):
            facets = projections[0]
            values = [vector[position] for vector, _ in facets]
            kept = [facet for facet, value in zip(facets, values) if not value]
            projections.insert(0, kept + list(_adjacent_sums(facets, values, position - 1 - len(self.lines))))
        return projections

    def _form(self, vector: Vector) -> dict[int, Scalar]:
        return {k: c for k, c in zip((CONSTANT, *self.free), vector) if c}

    def projected_facets(self, count: int) -> list[dict[int, Scalar]]:
        """The facets of the projection onto the unknowns before `count`."""
        facets = self._projections[sum(k < count for k in self.free)]
        return [self._form(vector) for vector, _ in facets if any(vector[1:])]

    def projected_bounds(self, count: int) -> list[Inequality]:
        """The projection onto the unknowns before `count`, exactly and with nothing redundant.

        These are its facets, and a strict inequality for each lesser face that the strict inequalities take away.
        """
        facets = [(v, mask) for v, mask in self._projections[sum(k < count for k in self.free)] if any(v[1:])]
        missing = self._missing_faces([mask for _, mask in facets])
        found = [Inequality(self._form(vector), mask in missing) for vector, mask in facets]
        for face in missing:
            around = [vector for vector, mask in facets if face | mask == mask]
            if len(around) > 1:  # their sum is 0 on that face alone
                found.append(Inequality(self._form(tuple(map(sum, zip(*around)))), True))
        return found

    def _missing_faces(self, facets: list[int]) -> list[int]:
        """The largest intersections of `facets` on all of which some strict inequality is an equation."""
        at_infinity, found = self.masks[0], set()
        for touched in (mask for mask, one in zip(self.masks[1:], self.inequalities) if one.strict):
            pending, seen = [self.everything], set()
            while pending:
                face = pending.pop()
                if face in seen or face | at_infinity == at_infinity:
                    continue
                seen.add(face)
                limits.check(len(seen), limits.REGION_SIZE, "faces meet a strict inequality", _REMEDY)
                if outside := face & ~touched:  # some facet must leave out the first of these rays
                    pending += [face & facet for facet in facets if not facet & outside & -outside]
                else:
                    found.add(face)
        return sorted(face for face in found if not any(face != other == other | face for other in found))

    @cached
    def chain(self) -> dict[int, list[Inequality]]:
        """For each free unknown, its bounds in terms of the earlier ones. Each is a facet of a projection."""
        strict = [mask for mask, one in zip(self.masks[1:], self.inequalities) if one.strict]
        return {
            unknown: [
                Inequality(self._form(vector), any(mask | other == other for other in strict))
                for vector, mask in self._projections[position]
                if vector[position]
            ]
            for position, unknown in enumerate(self.free, 1)
        }

    @property
    def leftovers(self) -> list[Inequality]:
        """Strict inequalities that take away only a corner, and so are no facet."""
        facets, at_infinity = {mask for _, mask in self._facets}, self.masks[0]
        return [
            Inequality(self.reduced(one.form), True)
            for mask, one in zip(self.masks[1:], self.inequalities)
            if one.strict and mask not in facets and mask | at_infinity != at_infinity
        ]


def _split(form: dict[int, Scalar]) -> tuple[dict[int, Scalar], Scalar]:
    return {k: c for k, c in form.items() if k != CONSTANT and c}, -form.get(CONSTANT, fmpq(0))


def _generators(inequalities: list[Vector], size: int) -> tuple[list[Incident], list[Vector]]:
    """The extreme rays and the lines of a cone, with its inequalities added one at a time."""
    lines: list[Vector] = [tuple(int(i == j) for j in range(size)) for i in range(size)]
    rays: list[Incident] = []
    for i, normal in progress(enumerate(inequalities), "Finding the vertices"):
        terms, bit = [(k, c) for k, c in enumerate(normal) if c], 1 << i
        values = [sum(c * ray[k] for k, c in terms) for ray, _ in rays]
        slopes = [sum(c * line[k] for k, c in terms) for line in lines]
        crossing = next((k for k, slope in enumerate(slopes) if slope), None)
        if crossing is not None:
            line, slope = lines.pop(crossing), slopes.pop(crossing)
            line, slope = (line, slope) if slope > 0 else (tuple(-c for c in line), -slope)
            lines = [_mix(other, slope, line, -s) for other, s in zip(lines, slopes)]
            rays = [(_mix(ray, slope, line, -value), mask | bit) for (ray, mask), value in zip(rays, values)]
            rays.append((line, bit - 1))
        else:
            fresh = [(ray, mask | bit) for ray, mask in _adjacent_sums(rays, values, size - len(lines) - 2)]
            rays = fresh + [
                (ray, mask if v else mask | bit) for (ray, mask), v in zip(rays, values) if not v < 0
            ]
        limits.check(len(rays), limits.REGION_SIZE, "vertices are in this region", _REMEDY)
    return rays, lines


def _adjacent_sums(items: list[Incident], values: list[Scalar], shared: int) -> Iterator[Incident]:
    """For each adjacent pair with values of opposite sign, the combination whose value is 0.

    Two are adjacent if no third touches all that they both touch, which must be at least `shared` things.
    """
    masks = [mask for _, mask in items]
    above, below = [k for k, v in enumerate(values) if v > 0], [k for k, v in enumerate(values) if v < 0]
    touching: dict[int, int] = {}  # for each thing, a bit for each item that touches it
    count = 0
    for p in above:
        for n in [n for n in below if (masks[p] & masks[n]).bit_count() >= shared]:
            common = rest = masks[p] & masks[n]
            others = ((1 << len(items)) - 1) ^ (1 << p) ^ (1 << n)
            while rest and others:
                bit = rest & -rest
                if bit not in touching:
                    touching[bit] = sum(1 << k for k, mask in enumerate(masks) if mask & bit)
                others, rest = others & touching[bit], rest ^ bit
            if not others:
                count += 1
                limits.check(
                    count, limits.REGION_SIZE, "or more vertices or bounds describe this region", _REMEDY
                )
                yield _mix(items[n][0], values[p], items[p][0], -values[n]), common


def _mix(first: Vector, a: Scalar, second: Vector, b: Scalar) -> Vector:
    return _primitive([a * x + b * y for x, y in zip(first, second)]) if b else first


def _primitive(vector: list[Scalar]) -> Vector:
    """A positive multiple with small entries: coprime integers if they are rational."""
    if all(type(c) is int for c in vector):
        common = math.gcd(*vector) or 1
        return tuple(c // common for c in vector)
    if all(isinstance(c, int | fmpq) for c in vector):
        scale = math.lcm(*(int(c.denominator) for c in vector))
        return _primitive([int((c * scale).numerator) for c in vector])
    unit = abs(next((c for c in reversed(vector) if c), 1))
    return tuple(c * fmpq(1) / unit if c else 0 for c in vector)
