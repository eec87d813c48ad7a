"""Characters outside ASCII, spelt so that pdflatex sets them with no package beyond amsmath and amssymb."""

from __future__ import annotations

import re
import unicodedata

_AS_THEY_ARE = (
    "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝßàáâãäåæçèéêëìíîïñòóôõöøùúûüýÿıŁłŒœ¡¿£–—‘’“”…¢¥€₩§¶©®™°ªº¹²³¼½¾µ‰℃№†‡•"
)
_IN_T1 = "ÐðÞþĐđŊŋ«»‹›‚„"
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c", "`'^~=u.\"rHv"))
_BELOW = dict(zip("\u0323\u0326\u0327\u0328\u0331", "dcckb"))
_NAMED = """
    αalpha βbeta γgamma δdelta εvarepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu νnu ξxi πpi ρrho
    ςvarsigma σsigma τtau υupsilon φvarphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma
    ΥUpsilon ΦPhi ΨPsi ΩOmega ≤le ≥ge ≠ne ≈approx ±pm ×times ÷div ·cdot ∞infty →to ←leftarrow ↑uparrow
    ↓downarrow ∈in ¬neg ∧wedge ∨vee ∩cap ∪cup √surd ✓checkmark ∂partial ∅emptyset ≡equiv ∝propto ★bigstar
    ♥heartsuit ♦diamondsuit ♣clubsuit ♠spadesuit
"""
_MATH = {
    **{entry[0]: "\\" + entry[1:] for entry in _NAMED.split()},
    **{c: rf"\mathrm{{{latin}}}" for c, latin in zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧ", "ABEZHIKMNOPTX")},
    **{c: f"^{k}" for k, c in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
    **{c: f"_{k}" for k, c in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    **{"ο": "o", "−": "-", "′": "'"},
}
# Places in the AMS's Cyrillic font, which every TeX with amssymb has.
_PLACES = "ABVGDE\x13\x11ZI\x12KLMNOPRSTUFHCQXW_Y^\3\x10\x17\5\4J\1\0\7\6\2"
_CYRILLIC = dict(zip("АБВГДЕЁЖЗИЙКЛМНОПРСТУФХЦЧШЩЪЫЬЭЮЯЄІЈЉЊЋЂЏ", map(ord, _PLACES)))
_CYRILLIC |= {capital.lower(): place + (32 if place > 32 else 8) for capital, place in _CYRILLIC.items()}
_FOREIGN = re.compile(r"[^\n -~]")


def portable(latex: str) -> str:
    """`latex` with its text spelt for pdflatex. A character that has no glyph shows as its code point."""
    return _FOREIGN.sub(lambda found: _spelt(found[0]), unicodedata.normalize("NFC", latex))


def _spelt(character: str) -> str:
    if character in _AS_THEY_ARE:
        return character
    if character in _IN_T1:
        return _in_t1(character)
    if character in _MATH:
        return rf"\ensuremath{{{{{_MATH[character]}}}}}"
    if character in _CYRILLIC:
        return rf"{{\font\cyrillic=wncyr10 \cyrillic\char{_CYRILLIC[character]}}}"
    base, *marks = list(unicodedata.normalize("NFD", character))
    if not marks or base in _CYRILLIC or not all(mark in _ACCENTS or mark in _BELOW for mark in marks):
        return f"{{[U+{ord(character):04X}]}}"
    text = r"\i" if base == "i" and marks[-1] in _ACCENTS else portable(base)
    for mark in sorted(marks, key=_BELOW.__contains__):
        text = f"\\{_ACCENTS.get(mark) or _BELOW[mark]}{{{text}}}"
    return _in_t1(text) if "\u0328" in marks else text


def _in_t1(text: str) -> str:
    return rf"{{\fontencoding{{T1}}\selectfont {text}}}"
