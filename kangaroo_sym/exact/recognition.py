"""Guesses at algebraic numbers from their digits, by lattice reduction. The caller must prove them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from flint import arb, fmpq, fmpz, fmpz_mat, fmpz_poly

from kangaroo_sym.exact.algebraic import Algebraic, NumberField
from kangaroo_sym.exact.balls import ends
from kangaroo_sym.exact.reading import simplest_between
from kangaroo_sym.numeric.precision import precision
from kangaroo_sym.progress import progress

Balls = Callable[[int], Sequence[arb]]  # positive numbers, to a given number of bits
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
    for generator in (lambda bits: values(bits)[0], lambda bits: _combination(values(bits), bits)):
        polynomial = _minimal_polynomial(generator, degree, effort)
        if polynomial is None:
            return
        field = NumberField.around(polynomial, generator)
        elements = []
        for index in progress(range(len(values(64))), "Placing numbers in the field"):
            element = _element(field, lambda bits, index=index: values(bits)[index])  # type: ignore[misc]
            if element is None:
                break
            elements.append(element)
        else:
            yield elements


def _combination(balls: Sequence[arb], bits: int) -> arb:
    with precision(bits + 16):
        return sum((value * (k + 1) for k, value in enumerate(balls)), arb(0))


class _Relation:
    """A search for small integers `c` with `sum(c * v) = 0`, which takes the digits a few at a time.

    Reducing a lattice that is nearly reduced is cheap, and the search can stop as soon as the relation shows.
    """

    def __init__(self, vector: Balls, size: int) -> None:
        self.vector, self.size, self.bits = vector, size, 0
        self.basis = [[fmpz(i == j) for j in range(size)] for i in range(size)]

    def advance(self, limit: int) -> list[fmpz] | None:
        while self.bits < limit:
            self.bits += max(150, min(self.bits // 2, 30 * self.size))
            working = 1 << (self.bits + 2 * _CHECK_BITS + 16 * self.size).bit_length()
            balls = self.vector(working)
            with precision(working):
                unit = arb(2) ** self.bits / max(value.abs_upper() for value in balls)
                column = fmpz_mat([[(value * unit).mid().floor().unique_fmpz()] for value in balls])
                sums = (fmpz_mat(self.basis) * column).entries()
                reduced = fmpz_mat([[*row, total] for row, total in zip(self.basis, sums)]).lll(delta=0.75)
                self.basis = [row[:-1] for row in reduced.tolist()]
                if (
                    abs(sum((value * c for value, c in zip(balls, self.basis[0])), arb(0)) * unit)
                    < 2.0**-_CHECK_BITS
                ):
                    return self.basis[0]
        return None


def _powers(number: Callable[[int], arb], count: int) -> Balls:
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


def _element(field: NumberField, number: Callable[[int], arb]) -> Algebraic | None:
    """Times the derivative of the modulus, an element has small coefficients."""
    slope = Algebraic(field, field.modulus.derivative())
    powers = _powers(field.generator, field.degree)

    def vector(bits: int) -> list[arb]:
        with precision(bits):
            return [number(bits) * slope.ball(bits), *powers(bits)]

    height = field.modulus.numer().height_bits()
    relation = _Relation(vector, field.degree + 1).advance((field.degree + 1) * (8 * height + 200))
    return Algebraic(field, relation[1:]) / slope / -relation[0] if relation and relation[0] else None
