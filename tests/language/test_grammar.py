"""The grammar of statements and problem files."""

import pytest
from sympy import Interval, Rational, S, oo

from kangaroo_sym import InputError, LimitError, Space
from kangaroo_sym.inference.problem_file import read_problem
from kangaroo_sym.language.grammar import parse
from kangaroo_sym.language.writing import write

LOGIC = Space(a=[True, False], b=[True, False], c=[True, False])
DIE = Space(x=range(1, 7))


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("~a & b", lambda a, b, c: not a and b),
        ("not a and b or c", lambda a, b, c: (not a and b) or c),
        ("a or b, c", lambda a, b, c: a or (b and c)),
        ("a -> b or c", lambda a, b, c: not a or b or c),
        ("a -> b -> c", lambda a, b, c: not a or not b or c),
        ("¬(a ∨ b) ∧ c", lambda a, b, c: not (a or b) and c),
        ("a = b & c != true", lambda a, b, c: a == b and not c),
    ],
)
def test_events_bind_as_documented(text, meaning):
    assert LOGIC.vector(text) == tuple(int(meaning(*cell)) for cell in LOGIC.cells)


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("-x^2", lambda x: -(x**2)),
        ("2^x^0 + 2^-x", lambda x: 2 + Rational(1, 2**x)),
        ("x - 1 - 2", lambda x: x - 3),
        ("12/x/2*3", lambda x: Rational(18, x)),
        ("x!/2^2", lambda x: Rational([1, 2, 6, 24, 120, 720][x - 1], 4)),
        ("0.1*x + 50% + 1e-2", lambda x: Rational(10 * x + 51, 100)),
        ("2 × (x − 1)² ÷ 4", lambda x: Rational((x - 1) ** 2, 2)),
        ("¾*x + 5×10⁻¹", lambda x: Rational(3 * x + 2, 4)),
        ("2 ≤ x < 5", lambda x: int(2 <= x < 5)),
        ("x ∈ {2, 4, 6} & x ≥ 4", lambda x: int(x in (4, 6))),
    ],
)
def test_arithmetic_is_exact_and_survives_being_written(text, meaning):
    assert DIE.vector(text) == DIE.vector(write(parse(text))) == tuple(map(meaning, range(1, 7)))


@pytest.mark.parametrize("quoted", ['"R&D #1"', "'R&D #1'", "“R&D #1”", "‘R&D #1’"])
def test_any_quotes_make_a_label(quoted):
    read = read_problem(f"unit: {quoted}, other  # a comment\nP({quoted}) = 1/3 # another")
    assert read.space == Space(unit=["R&D #1", "other"])
    assert read.statements == [(2, f"P({quoted}) = 1/3")]
    assert read.space.vector(quoted) == (1, 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x +", "column 4, but found the end"),
        ("2 x", "Write \\* for a product"),
        ("(x", "expected '\\)'"),
        ("lgo(x)", "Did you mean 'log'"),
        ("x + 1½", "column 6"),
        ("__import__('os')", "is no function"),
    ],
)
def test_syntax_errors_say_where(text, message):
    with pytest.raises(InputError, match=message):
        DIE.vector(text)


@pytest.mark.parametrize(
    "text",
    [
        "x*9^9^9",
        "(" * 50_000 + "x" + ")" * 50_000,
        "-" * 50_000 + "x",
        "x" + "!" * 50_000,
        "x*1e999999999",
        "x*" + "9" * 5000,
    ],
    ids=["tower", "brackets", "signs", "factorials", "exponent", "digits"],
)
def test_absurd_sizes_are_refused(text):
    with pytest.raises(LimitError):
        DIE.vector(text)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1..6", range(1, 7)),
        ("−1..1", [-1, 0, 1]),
        ("TRUE, False", [True, False]),
        ("0.5, 1/3,", [Rational(1, 2), Rational(1, 3)]),
        ('{"50%", it\'s, New York}', ["50%", "it's", "New York"]),
        ("cafe\u0301, tea", ["café", "tea"]),
        ("[0, oo)", Interval(0, oo)),
        ("(-∞, ∞)", S.Reals),
        ("0..oo", S.Naturals0),
    ],
)
def test_traits(text, values):
    assert read_problem(f"\ufeff\r\n x : {text} \r\n").space == Space(x=values)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("x: 1..3", "declared twice"),
        ("y: a; b", "commas"),
        ("y: 1,5, 2,5", "point"),
        ("y: a, a", "twice"),
        ("y: [2, 1]", "lower end first"),
        ('y: "a, b', "quote is not closed"),
        ("Title: a loaded die", "only value"),
        ("y: caf\udce9, tea", "not UTF-8"),
        ("prior: 1, 2", "2 values"),
    ],
)
def test_a_wrong_line_is_named(line, message):
    with pytest.raises(InputError, match=f"line 3.*{message}"):
        read_problem(f"x: 1..6\n\n{line}\n")


def test_too_long_a_range_is_refused_at_its_line():
    with pytest.raises(LimitError, match=r"line 2: .* cells"):
        read_problem("a: true, false\nk: 1..1000000000000\n")
