"""Guesses at algebraic numbers from their digits, by lattice reduction. The caller must prove them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any

from flint import arb, fmpq, fmpz, fmpz_mat, fmpz_poly

from kangaroo_sym.exact.numbers.algebraic import Algebraic, NumberField
from kangaroo_sym.exact.numbers.balls import ends
from kangaroo_sym.exact.numbers.reading import simplest_between
from kangaroo_sym.numeric.precision import precision
from kangaroo_sym.progress import progress

Balls = Callable[[int], Any]  # positive numbers, to a given number of bits
_CHECK_BITS = 100  # a relation must hold to this many more bits than were spent on finding it


def fractions(values: Balls, bits: int) -> list[fmpq] | None:
    """The numbers as fractions whose numerator and denominator together have fewer than `bits` bits."""
    found = []
    for value in values(bits + _CHECK_BITS):
        with precision(bits + 32):
            low, high = ends(value * arb(1, arb(2) ** -bits))
        if low <= 0:
            return None
        guess = simplest_between(low, high)
        with precision(bits + 2 * _CHECK_BITS):
            if not value.overlaps(arb(guess)):
                return None
        found.append(guess)
    return found


def algebraic_numbers(values: Balls, degree: int, effort: float) -> Iterator[list[Algebraic]]:
    """Guesses at the numbers as elements of one field, of at most `degree`. `effort` bounds each lattice's work."""
    # One irrational number nearly always generates the field, and has a smaller height than a sum of them all.
    first = next((k for k in range(len(values(64))) if fractions(partial(_only, values, k), 400) is None), 0)
    for generator in (lambda bits: values(bits)[first], lambda bits: _combination(values(bits), bits)):
        polynomial = _minimal_polynomial(generator, degree, effort)
        if polynomial is None:
            return
        field = NumberField.around(polynomial, generator)
        if (elements := _elements(field, values)) is not None:
            yield elements


def _only(values: Balls, index: int, bits: int) -> list[arb]:
    return [values(bits)[index]]


def _combination(balls: Sequence[arb], bits: int) -> arb:
    with precision(bits + 16):
        return sum((value * (k + 1) for k, value in enumerate(balls)), arb(0))


class _Relation:
    """A search for small integers `c` with `sum(c * v) = 0`, which takes the digits a few at a time.

    Reducing a lattice that is nearly reduced is cheap, and the search can stop as soon as the relation shows.
    """

    def __init__(self, vector: Balls, size: int) -> None:
        self.vector, self.size, self.bits = vector, size, 0
        with precision(64):
            sizes = [value.abs_upper() for value in vector(128)]
            self.spread = int(
                float((max(sizes) / min(sizes)).log()) * 1.5
            )  # bits between the largest and the least
        self.basis = [[fmpz(i == j) for j in range(size)] for i in range(size)]

    def advance(self, limit: int) -> list[fmpz] | None:
        while self.bits < limit:
            self.bits += max(150, min(self.bits // 2, 30 * self.size))
            working = (
                1 << (self.bits + 2 * self.bits // self.size + 2 * _CHECK_BITS + self.spread).bit_length()
            )
            balls = self.vector(working)
            with precision(working):
                unit = arb(2) ** self.bits / max(value.abs_upper() for value in balls[:-1] or balls)
                column = fmpz_mat([[(value * unit).mid().floor().unique_fmpz()] for value in balls])
                sums = (fmpz_mat(self.basis) * column).entries()
                reduced = fmpz_mat([[*row, total] for row, total in zip(self.basis, sums)]).lll(delta=0.75)  # type: ignore[call-overload]
                self.basis = [row[:-1] for row in reduced.tolist()]
                if sum((value * c for value, c in zip(balls, self.basis[0])), arb(0)).contains(0):
                    return self.basis[0]
        return None


def _powers(number: Callable[[int], arb], count: int) -> Balls:
    @cache
    def powers(bits: int) -> list[arb]:
        value = number(bits)
        with precision(bits):
            return [value**k for k in range(count)]

    return powers


def _minimal_polynomial(number: Callable[[int], arb], degree: int, effort: float) -> fmpz_poly | None:
    """Neither degree nor height is known, so lattices of several sizes take turns with like shares of work."""
    sizes = sorted({n + 1 for n in (1, 2, 4, 7, 10, 16, 24, 32, 42, 52) if n < degree} | {degree + 1})
    searches = [_Relation(_powers(number, size), size) for size in sizes]
    turns = [(search, effort / 2**k) for k in range(12, -1, -1) for search in searches]
    for search, work in progress(turns, "Looking for the minimal polynomial"):
        bits = min(int((work / search.size**2.5) ** 0.8), 1500 * search.size)
        relation = search.advance(bits) if bits >= 150 else None
        if relation is not None:
            value = number(search.bits + _CHECK_BITS)
            with precision(search.bits + _CHECK_BITS):
                factors = [factor for factor, _ in fmpz_poly(relation).factor()[1]]
                return min(factors, key=lambda factor: factor(value).abs_upper(), default=None)
    return None


def _elements(field: NumberField, values: Balls) -> list[Algebraic] | None:
    """Times the derivative of the modulus, an element has small coefficients in the powers of the generator.

    Most of the work is on the lattice of those powers alone, so it is done once for all the numbers.
    """
    slope, powers = Algebraic(field, field.modulus.derivative()), _powers(field.generator, field.degree)
    height, size, elements = field.modulus.numer().height_bits(), field.degree + 1, []
    shared = _Relation(powers, field.degree)
    for index in progress(range(len(values(64))), "Placing numbers in the field"):

        @cache
        def vector(bits: int, index: int = index) -> list[arb]:
            with precision(bits):
                return [*powers(bits), values(bits)[index] * slope.ball(bits)]

        search = _Relation(vector, size)
        search.basis[:-1], search.bits = [[*row, fmpz(0)] for row in shared.basis], max(0, shared.bits - 1)
        relation = search.advance(size * (8 * height + 200))
        if not relation or not relation[-1]:
            return None
        elements.append(Algebraic(field, relation[:-1]) * field.inverse_slope * fmpq(-1, relation[-1]))
        if not index and field.degree > 4:
            shared.advance(search.bits)
    return elements
