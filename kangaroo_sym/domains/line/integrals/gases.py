"""The integrals of ideal gases: Bose's, Fermi's, and the relativistic one. They are entries as in `table`."""

from __future__ import annotations

import sympy as sp

from kangaroo_sym.domains.line.integrals.table import ZERO, Closed, Y, raised, settled
from kangaroo_sym.domains.line.supports.pieces import Piece
from kangaroo_sym.domains.line.supports.terms import ONE, Terms, terms_of
from kangaroo_sym.exact.forms.normal_form import normal

_HIGHEST = 8  # power of the denominator, and number of terms that a polylogarithm may lack


def bose_fermi(exponent: Terms, piece: Piece) -> Closed | None:
    """With `u = y^p`: `y^(s-1) exp(-a u) / (1 - z exp(-b u))^n`, term by term in `z`."""
    logs = [term for term in exponent if isinstance(term, sp.log) and term != sp.log(Y)]
    if len(logs) != 1 or piece.low != 0 or piece.is_bounded:
        return None
    inner, power = logs[0].args[0].args if logs[0].args[0].is_Pow else (logs[0].args[0], ONE)
    n, pair = -power * exponent[logs[0]], terms_of(inner, piece)
    if (
        n not in range(1, _HIGHEST + 1)
        or len(pair) != 2
        or not all(t == 1 or isinstance(t, sp.exp) for t in pair)
    ):
        return None
    rates = [(ZERO if term == 1 else term.exp).as_independent(Y, as_Add=False) for term in pair]
    u = next(shape for rate, shape in rates if rate != 0)
    (base, p), gap = u.as_base_exp(), rates[0][0] - rates[1][0]
    side = piece.known.sign(gap) or (-1 if gap.could_extract_minus_sign() else 1)
    if base != Y or not piece.known.sign(p) or any(rate != 0 and own != u for rate, own in rates):
        return None
    if not exponent.keys() <= {logs[0], sp.log(Y), u}:
        return None
    ((fast, _), leading), ((slow, _), other) = list(zip(rates, pair.values()))[::side]
    z, b, a = -other / leading, fast - slow, n * fast - exponent.get(u, ZERO)
    s = (exponent.get(sp.log(Y), ZERO) + 1) / p
    k, v = sp.Dummy(), normal(a / b)
    # The number of ways to share k quanta among n factors, in powers of k + v.
    counts = sp.Poly(sp.rf(k - v + 1, n - 1) / sp.factorial(n - 1), k).all_coeffs()[::-1]
    sums = [_lerch(z, s - j, v) for j in range(n)]
    if None in sums:
        return None
    value = (
        sp.gamma(s)
        * raised(b, -s)
        / (piece.known.sign(p) * p * leading**n)
        * sp.Add(*(c * own for c, own in zip(counts, sums)))
    )
    return Closed(value, (a, s - n if z == 1 else s), (), (b,) if z == 1 else (b, 1 - z))


def _lerch(z: sp.Expr, s: sp.Expr, v: sp.Expr) -> sp.Expr | None:
    """The sum of `z^k / (k + v)^s` from `k = 0`, where zeta or a polylogarithm gives it."""
    if v in range(1, _HIGHEST + 1):
        return (_polylog(s, z) - sp.Add(*(z**k * sp.Integer(k) ** -s for k in range(1, v)))) / z**v
    if z == 1 and 2 * v == 1:
        return (2**s - 1) * sp.zeta(s)
    if z == 1:
        return sp.zeta(s, v, evaluate=False)
    if z == -1 and s == 1:
        return (sp.digamma((v + 1) / 2) - sp.digamma(v / 2)) / 2
    if z == -1 and settled(s).is_number and settled(s) != 1:
        return 2**-s * (sp.zeta(s, v / 2, evaluate=False) - sp.zeta(s, (v + 1) / 2, evaluate=False))
    return None


def _polylog(s: sp.Expr, z: sp.Expr) -> sp.Expr:
    if s == 1:
        return -sp.log(1 - z)
    if z == -1:  # SymPy's is Dirichlet's eta, which has no balls
        return (2 ** (1 - s) - 1) * sp.zeta(s)
    if z == 1:
        return sp.zeta(s)
    value = sp.polylog(s, z, evaluate=False)
    return sp.expand_func(value) if s.is_Integer and s <= 0 else value


def relativistic(exponent: Terms, piece: Piece) -> Closed | None:
    """With `E^2 = p^2 + m^2`: `p^(2 nu) exp(-beta E)` over `p`, also with `1/E`, and the same written in `E`."""
    exponent = _with_square_whole(exponent, piece.low)
    others = exponent.keys() - {sp.log(Y), Y}
    insides = {
        term.args[0] for term in others if isinstance(term, sp.log) or (term.is_Pow and term.exp is sp.S.Half)
    }
    if piece.is_bounded or len(insides) != 1 or (square := normal((inside := insides.pop()) - Y**2)).has(Y):
        return None
    if not others <= {sp.log(inside), sp.sqrt(inside)}:
        return None
    power = exponent.get(sp.log(inside), ZERO)
    if (
        piece.low == 0
        and exponent.keys() & {sp.sqrt(inside), Y} == {sp.sqrt(inside)}
        and power in (0, -ONE / 2)
    ):
        beta, nu, energies = -exponent[sp.sqrt(inside)], exponent.get(sp.log(Y), ZERO) / 2, 1 + 2 * power
    elif normal(piece.low**2 + square) == 0 and exponent.keys() & {sp.sqrt(inside), Y} == {Y}:
        beta, nu, energies, square = -exponent[Y], power + ONE / 2, exponent.get(sp.log(Y), ZERO), -square
    else:
        return None
    if energies not in (0, 1) or square == 0 or settled(beta) == 0:
        return None
    m = sp.sqrt(square)
    scale = sp.gamma(nu + ONE / 2) / sp.sqrt(sp.pi) * raised(2 / beta, nu) * m ** (nu + energies)
    return Closed(scale * sp.besselk(nu + energies, beta * m), (beta, nu + ONE / 2), (), (square,))


def _with_square_whole(exponent: Terms, m: sp.Expr) -> Terms:
    """Equal powers of `y - m` and `y + m` as one of `y^2 - m^2`."""
    pair = sp.log(Y - m), sp.log(Y + m)
    if m == 0 or pair[0] not in exponent or exponent[pair[0]] != exponent.get(pair[1]):
        return exponent
    return {term: c for term, c in exponent.items() if term not in pair} | {
        sp.log(Y**2 - m**2): exponent[pair[0]]
    }


GASES = (bose_fermi, relativistic)
