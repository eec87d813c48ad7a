"""The commands, from files to reports, against published and independently computed values."""

import csv
import json
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import pytest

from kangaroo_sym import Problem, kl_divergence, read_table
from kangaroo_sym.cli import main

DATA = Path(__file__).parent / "data"
EXAMPLES = Path(__file__).parents[1] / "docs" / "examples"
KANGAROOS = EXAMPLES / "kangaroos.txt"
# The table, its column of fitted counts, the margins, G^2, the degrees of freedom and the number of zeros.
FITS = [
    ("UCBAdmissions", "AD_GD", "Admit:Dept Gender:Dept", "21.7355067781328453227569201105", 6, 0),
    ("UCBAdmissions", "no3way", "2", "20.2042753272414888788835766655", 5, 0),
    ("Titanic", "all2way", "2", "116.588033007156657880001106679", 10, 4),
    (
        "Titanic",
        "CSA_CSV_CAV",
        "Class:Sex:Age Class:Sex:Survived Class:Age:Survived",
        "1.68539730224043563793642337045",
        1,
        8,
    ),
]


@pytest.fixture
def run(capsys):
    def command(*arguments):
        assert main(list(map(str, arguments))) == 0, capsys.readouterr().err
        return capsys.readouterr().out

    return command


@pytest.fixture
def report(run):
    return lambda *arguments: json.loads(run(*arguments, "--format", "json", "--digits", 35))


@pytest.fixture
def refusal(capsys):
    def command(*arguments):
        assert main(list(map(str, arguments))) == 1
        output = capsys.readouterr()
        assert not output.out
        return output.err

    return command


@pytest.fixture
def file(tmp_path):
    def write(text, name="input.txt"):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / name

    return write


def agrees(number, reference):
    found = Fraction(number["decimal"] if isinstance(number, dict) else str(number.evalf(35)))
    return abs(found - Fraction(reference)) <= abs(found) / 10**28


def reference_counts(table, column, space):
    with open(DATA / f"{table}_fits_30digits.csv") as rows:
        counts = {tuple(row[name] for name in space.names): row[column] for row in csv.DictReader(rows)}
    return [counts[cell] for cell in space.cells]


@pytest.mark.parametrize(("table", "column", "margins", "deviance", "freedom", "zeros"), FITS)
def test_reference_fits(report, table, column, margins, deviance, freedom, zeros):
    data = read_table(DATA / f"{table}.csv")
    expected = reference_counts(table, column, data.space)
    problem = Problem(
        data.space, *data.margins(2 if margins == "2" else [m.split(":") for m in margins.split()])
    )
    fit = problem.solve()
    assert all(agrees(p * data.total, count) for p, count in zip(fit, expected, strict=True))
    assert agrees(2 * data.total * kl_divergence(data, fit), deviance)
    assert (problem.dimension, fit.probabilities.count(0)) == (freedom, zeros)

    written = report("fit", DATA / f"{table}.csv", "--margins", *margins.split())
    fitted = written["counts"]["fitted"]
    assert all(agrees(*pair) for pair in zip(fitted, expected, strict=True)) and agrees(
        written["G2"], deviance
    )
    assert (written["degrees_of_freedom"], [count["exact"] for count in fitted].count("0")) == (
        freedom,
        zeros,
    )


def test_a_fit_shows_its_fractions(run):
    text = run("fit", DATA / "UCBAdmissions.csv", "--margins", "admit:dept", "Gender:Dept")
    assert "512       531.430868167203  165275/311" in text and "G^2 ~ 21.7355067781328" in text


def test_raking(report, refusal, file):
    sample = file("age/sex,f,m\nyoung,40,10\nold,20,20\n")
    age, sex = file("Age,n\nold,500\nyoung,500\n", "age.csv"), file("sex,n\nf,500\nm,500\n", "sex.csv")
    fitted = report("fit", sample, "--rake", age, sex)["counts"]["fitted"]
    assert [count["exact"] for count in fitted] == [
        "1000/3",
        "500/3",
        "500/3",
        "1000/3",
    ]  # the odds ratio stays 4
    message = refusal("fit", sample, "--rake", age, file("sex,n\nf,500\nm,490\n", "sex.csv"))
    assert "age.csv sums to 1000" in message and "sex.csv sums to 990" in message
    assert "no sex 'F'" in refusal("fit", sample, "--rake", file("sex,n\nF,5\nm,4\n", "sex.csv"))


@pytest.mark.parametrize(
    ("age", "total"),
    [
        ("age,proportion\nyoung,0.33333333\nold,0.66666666\n", 90),
        ('"","Var1","Freq"\n"1","young",0.33333333\n"2","old",0.66666666\n', 90),
        ("age,percent\nyoung,33.33333\nold,66.66666\nTotal,100\n", 90),
        ("age,Population (%)\nyoung,33.33333\nold,66.66666\n", 90),
        ("age,Population\nyoung,300\nold,600\n", 900),
        ("Row Labels,Count of id\nold,600\nyoung,300\nGrand Total,900\n", 900),
    ],
)
def test_margins_as_people_save_them(report, file, age, total):
    sample = file("age/sex,f,m\nyoung,20,20\nold,25,25\n")
    sex = file("sex,proportion\nf,0.52\nm,0.48\n", "sex.csv")
    fitted = report("fit", sample, "--rake", file(age, "age.csv"), sex)["counts"]["fitted"]
    expected = [total * Fraction(a, 3) * Fraction(s, 100) for a in (1, 2) for s in (52, 48)]
    assert [Fraction(count["exact"]) for count in fitted] == expected


@pytest.mark.parametrize(
    ("age", "cause"),
    [
        ("age,proportion\nyoung,0.5\nold,0.399\n", "sums to 0.899"),
        ("age,Freq\nyoung,0.5\nold,0.399\n", "sums to 0.899"),
        ("age,n,weight\nyoung,1,2\nold,3,4\n", "could each hold the counts"),
    ],
)
def test_a_bad_margin_suggests_no_option_of_the_sample(refusal, file, age, cause):
    message = refusal("fit", file("age/sex,f,m\nyoung,20,20\nold,25,25\n"), "--rake", file(age, "age.csv"))
    assert "age.csv: " in message and cause in message and "(--" not in message


def test_ways_of_writing_margins(report, refusal):
    table = DATA / "UCBAdmissions.csv"
    for margins in (["Admit*Dept", "Gender"], ["~ Admit * Dept + Gender"], ["Admit:Dept", "+", "Gender"]):
        assert report("fit", table, "--margins", *margins)["margins"] == [["Admit", "Dept"], ["Gender"]]
    assert "as in Admit:Dept" in refusal("fit", table, "--margins", "Admit,Dept")


def test_bounds_without_a_maximum(run, refusal, file):
    arguments = ["solve", file("face: 1..6\nE(face) > 3.5"), "--bounds", "P(6)"]
    assert "--bounds-only" in refusal(*arguments)
    assert "P(6) in [0, 1]" in run(*arguments, "--bounds-only")
    assert "gives none" in refusal(*arguments, "--bounds-only", "--format", "csv")


def test_an_entropy_without_a_formula_is_short(run, file):
    assert "H = log(Z) - lambda_1*m" in run("solve", file("face: 1..6\nE(face) = m"))


@pytest.mark.parametrize("name", ["x.pdf", "x.XLSX", "x.csv.gz"])
def test_formats_that_are_not_written(refusal, tmp_path, name):
    assert "cannot write a ." in refusal("solve", KANGAROOS, "-o", tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_the_kangaroos(report):
    written = report("solve", KANGAROOS, "--bounds", "P(blue | right)")
    assert [p["exact"] for p in written["solution"]["probabilities"]] == ["1/4", "1/2", "1/12", "1/6"]
    assert [value["exact"] for value in written["multipliers"]] == ["log(3)", "-log(2)"]
    assert written["bounds"]["P(blue | right)"]["exact"] == "Interval(1/9, 4/9)"
    first = report("solve", KANGAROOS, "--principle", "square-roots")["solution"]["probabilities"][0]
    assert agrees(first, "0.2365776818814400610366296838456950144150")


def test_the_brandeis_die(report):
    written = report("solve", EXAMPLES / "brandeis-die.txt")
    assert agrees(written["multipliers"][0], "0.37104893808103333816561026538358132073")
    assert agrees(written["solution"]["probabilities"][0], "0.0543531678264915180690808579248")
    assert agrees(written["entropy"], "1.61358109815382904114158000037")


def test_wolfs_die(report):
    written = report("solve", EXAMPLES / "wolf-die.txt")
    assert agrees(written["multipliers"][0], "0.0317244395637674785994528256796")
    assert agrees(written["multipliers"][1], "0.0717764094899188737239708084937")
    assert agrees(written["entropy"], "1.78522475105678644267284923609")


def test_the_vitamin_a_trial(run):
    text = run("solve", EXAMPLES / "vitamin-a.txt", "--bounds", "P(y1) - P(y0)")
    assert "P(y1) - P(y0) in [-3409434/17518159, 188975/35036318]" in text


def test_symbols_and_densities(report, file):
    assert report("solve", file("a: true, false\nb: true, false\nP(a) = p\nP(b) = q"))["solution"][
        "probabilities"
    ][0] == {"exact": "p*q", "decimal": None}
    assert report("solve", file("x: [0, oo)\nE(x) = mu"))["solution"]["density"]["exact"] == "exp(-x/mu)/mu"
    assert agrees(
        report("solve", file("x: [0, 1]\nE(x) = 1/4"))["entropy"], "-0.408638820402771158213842869641"
    )


def test_a_large_problem_is_abridged_only_on_the_screen(run, file, tmp_path):
    problem = file("".join(f"t{k}: true, false\n" for k in range(13)) + "P(t0) = 1/4")
    text = run("solve", problem)
    assert len(text.splitlines()) < 100 and "abridged" in text and "3/16384" in text
    run("solve", problem, "-o", tmp_path / "whole.txt")
    assert (tmp_path / "whole.txt").read_text().count("3/16384") == 4096


def test_a_file_as_windows_saves_it_and_people_type_it(run, file):
    typed = "\ufeff hand : right , left \r\n\r\neyes:\tblue, green\r\nP(“right”) = ¾\r\n3 × P(blue) − 1 = 0"
    assert (
        run("solve", file(typed))
        .partition("Maximum")[2]
        .startswith(run("solve", KANGAROOS).partition("Maximum")[2][:250])
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "hand: right, left\n\nP(Right) = 1/2",
            "input.txt: line 3: in P(Right) = 1/2: 'Right' is not an event",
        ),
        ("hand: right, left\nP(right) = 0,5", "line 2"),
        ("Kangaroos\nhand: right, left", "line 1"),
        ("hand: right, gauché".encode("cp1252"), "line 1 is not UTF-8"),
        ("hand: right, left\nP(right) = 1/2\nP(left) = 1/3", "cannot hold together"),
        ("x: 1..6\nE(x) = 9^9^9", "line 2"),
        ("", "declares no trait"),
    ],
)
def test_errors_name_their_cause(refusal, file, text, message):
    assert message in refusal("solve", file(text))


def test_bad_arguments(refusal, tmp_path):
    assert "cannot read" in refusal("solve", tmp_path / "absent.txt")
    assert "cannot write" in refusal("solve", KANGAROOS, "-o", tmp_path / "absent" / "report.txt")
    assert "limit" in refusal("demo", "--digits", 10**6)
    assert "Did you mean 'Gender'" in refusal("fit", DATA / "UCBAdmissions.csv", "--margins", "Admit:Gendre")


def test_output_is_all_or_nothing(run, refusal, file, tmp_path, monkeypatch):
    old = file("old", "report.json")
    refusal("solve", file("nonsense"), "-o", old)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", lambda *_: (tmp_path / "absent").stat())
        refusal("solve", KANGAROOS, "-o", old)
    assert old.read_text() == "old" and len(list(tmp_path.iterdir())) == 2
    assert run("solve", KANGAROOS, "-o", old) == ""
    assert json.loads(old.read_text())["principle"] == "entropy"


def test_other_formats(run, tmp_path):
    assert '"probabilities" -> {1/4, 1/2, 1/12, 1/6}' in run("solve", KANGAROOS, "--format", "wolfram")
    run("fit", DATA / "Titanic.csv", "--margins", "Class:Sex:Age:Survived", "-o", tmp_path / "fit.csv")
    assert read_table(tmp_path / "fit.csv") == read_table(DATA / "Titanic.csv")


@pytest.mark.parametrize(
    "arguments",
    [
        ["demo"],
        ["solve", EXAMPLES / "wolf-die.txt", "--steps", "--digits", 200],
        ["fit", DATA / "Titanic.csv", "--margins", 2],
    ],
    ids=["demo", "solve", "fit"],
)
def test_latex_reports_compile_and_fit(run, pdflatex, arguments):
    log = pdflatex(run(*arguments, "--format", "latex")).with_suffix(".log")
    assert "Overfull" not in log.read_text(errors="replace")


def test_the_demo(run):
    text = run("demo")
    for expected in [
        "1/12 <= Q_1 <= 1/3",
        "7/24",
        "576*x**3 - 504*x**2 + 98*x - 3",
        "log(3)",
        "1/Z**2",
        "3/16",
    ]:
        assert expected in text


def test_standard_input_in_a_process_of_its_own():
    command = [
        sys.executable,
        "-c",
        "import sys; from kangaroo_sym.cli import main; sys.exit(main())",
        "solve",
        "-",
    ]
    done = subprocess.run(command, input="drink: café, thé\nP(café) = 1/3".encode(), capture_output=True)
    assert (
        (done.returncode, done.stderr) == (0, b"") and "thé" in done.stdout.decode() and b"2/3" in done.stdout
    )
