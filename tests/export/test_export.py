"""LaTeX that compiles and fits, Wolfram code that means the same, and JSON with exact and decimal values."""

import json
import re
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from flint import arb
from sympy import Rational, Symbol

from kangaroo_sym import (
    Comparison,
    Distribution,
    Family,
    InputError,
    Metric,
    Problem,
    Space,
    geodesic,
    kl_divergence,
    to_json,
    to_latex,
    to_wolfram,
)
from kangaroo_sym.exact.numbers.ball_numbers import ImplicitNumber
from kangaroo_sym.exact.numbers.identity import fingerprint
from kangaroo_sym.inference.derivation import Derivation
from kangaroo_sym.solving.steps import Step

x, y = sp.symbols("x y")
ROOS = Space(hand=["right", "left"], eyes=["blue", "green"])
PROBLEM = Problem(ROOS, "P(right) = 3/4", "P(blue) = 1/3")
QUARTIC = "x: [0, oo)\nE(x) = 1\nE(x^2) = 3/2"
LABELS = [
    "50%",
    "R&D #1",
    "a_b",
    "café",
    "=1+1",
    "\\input{x}",
    "$~^<|>",
    "[a]",
    'a--"b"',
    "λ ≤ µ",
    "Щи",
    "Việt",
    "袋鼠 🦘",
]


@pytest.fixture(scope="module")
def results():
    """One of every kind."""
    family = Family(ROOS, "right", "blue", "right & blue")
    sphere = Metric([[1, 0], [0, sp.sin(x) ** 2]], [x, y])
    comparison = Comparison(PROBLEM)
    density = Problem.parse(QUARTIC)
    return {
        "python": [1, 0.5, Fraction(1, 3), None, "text", np.eye(2), (True,)],
        "problem": PROBLEM,
        "relations": PROBLEM.relations,
        "region": PROBLEM.reduce(),
        "vertices": PROBLEM.reduce().vertices(),
        "bounds": [PROBLEM.bounds("P(blue | right)"), PROBLEM.bounds("P(blue)")],
        "roots": PROBLEM.solve("square_roots"),
        "rounded": PROBLEM.solve("logarithms").evalf(30),
        "steps": PROBLEM.steps(),
        "other steps": PROBLEM.steps("least_squares"),
        "density steps": density.steps(),
        "piecewise": Problem(ROOS, "P(right) = a", "P(blue) = b").solve("least_squares"),
        "waiting": Problem.parse("face: 1..6\nE(face) = m").multipliers(),
        "densities": [density.solve(), Problem.parse("k: 0..oo\nE(k) = mu").solve()],
        "guarded": kl_divergence(
            ["0.5", "0.5"], [Rational(1, 2) + sign * Rational(1, 10**40) for sign in (1, -1)]
        ),
        "family": family,
        "metric": family.metric(),
        "tangent": family.tangent_space(PROBLEM.solve()),
        "sphere": [sphere, sphere.christoffel(), sphere.riemann()],
        "path": geodesic(PROBLEM.solve(), PROBLEM.solve("least_squares")),
        "family path": Family(ROOS, "right", "blue").geodesic((0, 0), (1, 2)),
        "comparison": comparison,
        "tables": [comparison.statistics(), comparison.distances()],
        "labels": Distribution.from_counts(range(len(LABELS)), Space({"50% & more": LABELS})),
    }


def assert_fits(pdf):
    log = pdf.with_suffix(".log").read_text(errors="replace")
    assert not re.findall(r"Overfull.*|Missing character.*", log)


def test_every_kind_of_result_compiles_and_fits(results, pdflatex):
    assert_fits(pdflatex(to_latex(results, document=True)))


def test_every_kind_of_result_has_json_and_wolfram_code(results):
    assert list(json.loads(to_json(results))) == list(results)
    code = re.sub(r'"(\\.|[^"\\])*"', "", to_wolfram(results))
    assert code.isascii() and not re.search(r"_|\*\*|\.\.\.|\de[+-]", code)


def test_wide_and_long_things_fit_the_page(pdflatex):
    polynomial = sp.expand((x + 3 * y + 1) ** 9)
    large = [
        polynomial / (1 + x * polynomial) * sp.sqrt(polynomial) + sp.exp(polynomial),
        sp.Piecewise((polynomial, x > 0), (1, True)),
        sp.Matrix(40, 30, lambda i, j: Rational(1000 + i, 1 + j)),
        sp.Matrix([[polynomial, 1]]),
        Rational(3**9500, 7),
        Distribution.from_counts(
            range(128), Space({f"a long name, number {k}": ["yes", "no"] for k in range(7)})
        ),
        Distribution.from_counts(range(320), Space(a=range(40), b=range(8))).evalf(30),
        "word " * 200,
    ]
    document = to_latex(dict(enumerate(large)), document=True)
    assert all(rf"\frac{{{1000 + i}}}{{29}}" in document for i in range(40) if (1000 + i) % 29)
    assert_fits(pdflatex(document))


def test_no_page_ends_in_a_heading(pdflatex):
    steps = Derivation([Step("Heading", [sp.Matrix([0] * (1 + k * k % 7))]) for k in range(80)])
    trace = r"\showoutput\showboxdepth=9\begin{document}"
    log = pdflatex(to_latex(steps, document=True).replace(r"\begin{document}", trace)).with_suffix(".log")
    pages = log.read_text(errors="replace").split("Completed box being shipped out")[1:]
    assert len(pages) > 5 and all(page.rfind("/bx/n/10 H") < page.rfind("/m/n/10 0") for page in pages)


def test_an_indented_matrix_fits(pdflatex):
    wide = sp.Matrix([[sp.Integer(10**24)] * 4])
    assert_fits(pdflatex(to_latex({"a long name " * 4: wide}, document=True)))


def test_fragments_need_only_the_ams_packages(pdflatex):
    p = Distribution.from_counts(range(len(LABELS)), Space({"R&D": LABELS}))
    alphabets = "".join(map(chr, [*range(1, 0x104), *range(0x386, 0x460), 0x1EC7, 0x2028, 0xD800, 0x1F998]))
    fragments = [
        to_latex(p),
        sp.latex(p),
        to_latex(alphabets),
        *(to_latex(Symbol(name) ** 2) for name in LABELS),
    ]
    body = "\n\n".join(f"${fragment}$" for fragment in fragments)
    assert pdflatex(
        rf"\documentclass{{article}}\usepackage{{amsmath,amssymb}}\begin{{document}}{body}\end{{document}}"
    )


@pytest.mark.parametrize(
    ("label", "latex"),
    [
        ("R&D #1", r"\text{R}\&\text{D }\#\text{1}"),
        ("a_b", r"\text{a}\_\text{b}"),
        ("café", r"\text{café}"),
        ("a--b", r"\text{a-}\text{-b}"),
        ("袋", r"\text{{[U+888B]}}"),
    ],
)
def test_labels_print_as_typed(label, latex):
    assert to_latex(label) == latex


@pytest.mark.parametrize(
    ("value", "code"),
    [
        (sp.CRootOf(x**5 - x - 1, 0), "Root[#1^5 - #1 - 1 &, 1]"),
        (sp.Float("1e-20", 5), "1.0000`5*^-20"),
        (-(x**2), "-x^2"),
        ((-x) ** y / sp.sqrt(y), "(-x)^y/Sqrt[y]"),
        ((x**y) ** Rational(1, 3), "(x^y)^(1/3)"),
        (sp.atan2(y, x) + sp.lowergamma(x, y), "ArcTan[x, y] + Gamma[x, 0, y]"),
        (sp.Piecewise((1, x < 0), (x, True)), "Piecewise[{{1, x < 0}}, x]"),
        (sp.Interval(0, sp.oo), "Interval[{0, Infinity}]"),
        (sp.Interval.open(0, sp.oo), "ImplicitRegion[And[0 < thepoint, thepoint < Infinity], {thepoint}]"),
        (sp.Matrix([[sp.pi, sp.E]]), "{{Pi, E}}"),
        (
            [Symbol(name) for name in ["E", "N", "Gamma", "Q_1", "Q1", "50%"]],
            "{vE, vN, vGamma, Q1$v, Q1, v50u25}",
        ),
        ('é "\\', r'"\:00e9 \"\\"'),
    ],
)
def test_wolfram_code(value, code):
    assert to_wolfram(value) == code


def test_wolfram_roots_and_implicit_numbers():
    root = PROBLEM.solve("logarithms").probabilities[0]
    assert to_wolfram(root) == "Root[576*#1^3 - 504*#1^2 + 98*#1 - 3 &, 2]"  # the roots are 0.04, 0.23, 0.61
    implicit = Problem.parse(QUARTIC).multipliers()[1]
    assert to_wolfram(implicit, digits=25) == "(-0.4550103191870800740339984`25)"


def test_what_has_no_translation_is_refused():
    with pytest.raises(InputError, match="mathieus has no translation"):
        to_wolfram(sp.mathieus(x, y, 1))
    for export in (to_latex, to_wolfram, to_json):
        with pytest.raises(InputError, match="cannot be exported"):
            export([object()])


def test_json_has_exact_and_decimal_values():
    written = json.loads(to_json(PROBLEM.solve("logarithms"), digits=30))
    assert written["traits"] == {"hand": ["right", "left"], "eyes": ["blue", "green"]}
    assert written["probabilities"][0] == {
        "exact": "CRootOf(576*x**3 - 504*x**2 + 98*x - 3, 1)",
        "decimal": "0.227308642092596790865634831938",
    }
    bounds = json.loads(to_json(PROBLEM.bounds("P(blue | right)")))
    assert (bounds["lower"]["exact"], bounds["upper"]["exact"], bounds["lower_open"]) == ("1/9", "4/9", False)
    assert json.loads(to_json([Problem.parse(QUARTIC).multipliers()[0], -sp.oo, 2 * x], digits=10)) == [
        {"exact": None, "decimal": "0.3650309576"},
        {"exact": "-oo", "decimal": "-Infinity"},
        {"exact": "2*x", "decimal": None},
    ]


@pytest.mark.parametrize(
    "name", ["beta", "gamma", "N", "S", "E", "I", "lambda", "max", "50%", "it's", "µ", "a"]
)
def test_json_formulas_read_back(name):
    formula = Symbol(name) * (1 - x) + sp.gamma(Symbol(name)) * sp.E
    assert sp.sympify(json.loads(to_json(formula))["exact"]) == formula


def test_json_of_formulas_that_are_not_exact():
    density = json.loads(to_json(Problem.parse(QUARTIC).solve(), digits=20))["density"]
    assert density["exact"] is None
    assert float(
        sp.sympify(density["decimal"]).diff(x).subs(x, 0) / sp.sympify(density["decimal"]).subs(x, 0)
    ) == pytest.approx(0.36503095756124)
    cell = json.loads(to_json(Problem.parse("face: 1..6\nE(face) = m").solve()[0]))
    fair = {"lambda_1": 0, "Z": 6, "m": Rational(7, 2)} | {f"Q_{k}": Rational(1, 6) for k in range(1, 7)}
    assert (cell["exact"], cell["formula"]) == (None, "Q_1")
    assert {sp.sympify(equation).subs(fair) for equation in cell["equations"]} == {sp.true}


def test_wolfram_equations_single_out_the_optimum():
    assert "Q1 >= 0" in to_wolfram(Problem(ROOS, "P(right) = a", "P(blue) = b").solve("logarithms")[0])
    with pytest.raises(InputError, match="Give the parameters values"):
        to_wolfram(Problem.parse("face: 1..6\nE(face) >= m").solve())


def test_a_zero_that_cannot_be_proved_says_how_near_it_is():
    zero = ImplicitNumber(fingerprint("zero"), lambda bits: arb(0, arb(2) ** -bits))
    assert json.loads(to_json(zero)) == {"exact": None, "decimal": "0e-300"}
    assert to_wolfram(zero) == "0``300"


def test_closed_forms_work_with_lambdify():
    family = Family(ROOS, "right", "blue", "right & blue")
    metric = sp.lambdify(family.parameters, family.metric())(np.log(3), -np.log(2), 0)
    assert np.allclose(metric, [[3 / 16, 0, 1 / 16], [0, 2 / 9, 1 / 6], [1 / 16, 1 / 6, 3 / 16]])
    root = PROBLEM.solve("logarithms").probabilities[0]
    assert sp.lambdify(x, root * x)(2) == pytest.approx(2 * 0.2273086420925968)
