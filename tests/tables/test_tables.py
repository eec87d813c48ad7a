"""Tables as people save them give the clean table, or a message that names the line and the cause."""

import pickle
import random
import subprocess
import sys
from collections import Counter
from io import StringIO
from pathlib import Path

import pandas as pd
import pytest
from sympy import Rational, Symbol, sqrt

from kangaroo_sym import Distribution, InputError, LimitError, Space, read_table

DATA = Path(__file__).parents[1] / "data"
ROOS = Space(hand=["right", "left"], eyes=["blue", "green"])
CLEAN = Distribution.from_counts([30, 60, 10, 25], ROOS)
LONG = "hand,eyes,Freq\nright,blue,30\nright,green,60\nleft,blue,10\nleft,green,25\n"
CROSS = "hand \\ eyes,blue,green\nright,30,60\nleft,10,25\n"
ROWS = [f"{hand},{eyes}\n" for (hand, eyes), p in zip(ROOS.cells, CLEAN) for _ in range(p * 125)]
PIVOT = "Row Labels,Count of id\nold,3\nyoung,5\nGrand Total,8\n"
TWO_WAY = (
    "Count of id,Column Labels,,\nRow Labels,F,M,Grand Total\nold,3,4,7\nyoung,5,6,11\nGrand Total,8,10,18\n"
)
OBSERVED = "hand,eyes\n" + "".join(ROWS)


def read(text, **options):
    return read_table(StringIO(text, newline=""), **options)


def numbered(text, corner):
    header, *rows = text.splitlines()
    return "\n".join([corner + header, *(f'"{k}",{row}' for k, row in enumerate(rows, 1))])


def counts(table):
    return [p * table.total for p in table.probabilities]


WAYS_OF_SAVING = {
    "as it is": lambda text: text,
    "byte-order mark": lambda text: "\ufeff" + text,
    "Windows line ends": lambda text: text.replace("\n", "\r\n"),
    "old Mac line ends": lambda text: text.replace("\n", "\r"),
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": lambda text: text.replace(",", ";").replace("25", "25,0"),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces": lambda text: text.replace(",", " ,\u00a0").replace("\n", "  \n"),
    "quotes": lambda text: '"' + text.strip().replace(",", '", "').replace("\n", '"\n"') + '"',
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\n , \n"),
    "empty column": lambda text: text.replace("\n", ",\n"),
    "title": lambda text: "Kangaroos\n" + text,
    "title with commas": lambda text: "Kangaroos,,\n,,\n" + text,
    "title set apart": lambda text: "Kangaroos, seen in Cambridge, England, in 2022\n\n" + text,
    "comment": lambda text: "# hands, eyes, counts\n" + text,
    "separator line": lambda text: "sep=;\n" + text.replace(",", ";"),
}


@pytest.mark.parametrize("way", WAYS_OF_SAVING)
@pytest.mark.parametrize("text", [LONG, CROSS, OBSERVED], ids=["counts", "crosstab", "observations"])
def test_each_form_as_people_save_it(text, way, tmp_path):
    path = tmp_path / "table.csv"
    path.write_bytes(WAYS_OF_SAVING[way](text).encode())
    table = read_table(path)
    assert table == CLEAN and table.total == 125


@pytest.mark.parametrize(
    "text",
    [
        *(LONG.replace("Freq", name) for name in ["count", "N", "Weight"]),
        *(numbered(text, corner) for text in (LONG, OBSERVED) for corner in ['"",', "Unnamed: 0,", ""]),
        LONG + "Total,,125\n",
        LONG + ",,125\n",
        LONG + "Total seen,-,125\n",
        LONG + "right,Sum,90\nleft,Sum,35\nSum,blue,40\nSum,green,85\nSum,Sum,125\n",
        LONG.replace("right,blue,30", "right,blue,12\nright,blue,18"),
        "hand,eyes,n,percent\nright,blue,30,24\nright,green,60,48\nleft,blue,10,8\nleft,green,25,20\n",
        OBSERVED + "Total,\n",
        "hand/eyes,blue,green,Total\nright,30,60,90\nleft,10,25,35\nTotal,40,85,125\n",
        "hand \\ eyes,blue,green,All\nright,30,60,90\nleft,10,25,35\nAll,40,85,125\n",
        "hand \\ eyes,blue,green,\nright,30,60,90\nleft,10,25,35\n,40,85,\n",
        ",eyes,\nhand,blue,green\nright,30,60\nleft,10,25\n",
    ],
)
def test_indexes_totals_and_names(text):
    table = read(text)
    assert table == CLEAN and table.total == 125


def test_the_table_as_the_paper_prints_it():
    text = "Probability Table\n\tBlue eyes\tGreen eyes\n"
    text += "Right\t1/4\t1/2\t3/4\nLeft\t1/12\t1/6\t1/4\n\t1/3\t2/3\t1\n"
    table = read(text, traits=["hand", "eyes"])
    assert table.space == Space(hand=["Right", "Left"], eyes=["Blue eyes", "Green eyes"])
    assert table.probabilities == (Rational(1, 4), Rational(1, 2), Rational(1, 12), Rational(1, 6))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("hand,eyes,n\n", "no rows below"),
        *((LONG.replace("60", bad), "line 3, column 'Freq'") for bad in ["6O", "", "NaN", "#REF!", "-60"]),
        (CROSS.replace("25", "n/a"), "line 3, under 'green'"),
        (LONG.replace("Freq", "seen"), "count='seen'"),
        (LONG.replace("Freq", "seen").replace("60", "6O"), "count='seen'"),
        ("a,n,weight\nx,1,2\ny,3,4\n", "'n' and 'weight' could each"),
        (LONG + "Total,,126\n", "line 6: .* 126 and its parts add up to 125"),
        (CROSS + "Summe,40,85\n", "line 4: .*'Summe'"),
        (LONG.replace("left,green", "Left,green"), "'left' on line 4 and 'Left' on line 5"),
        (OBSERVED + "left,green.\n", "'green.' on line 127"),
        (OBSERVED + "left,NA\n", "line 127: 'eyes' is NA"),
        (OBSERVED.replace("eyes\n", "eyes\n(side),(colour)\n"), "line 2 shares no label"),
        (OBSERVED + OBSERVED, "again in line 127"),
        ("".join(ROWS), "needs one header"),
        (LONG.partition("\n")[2], "header|count="),
        (LONG + "Source: a survey\n", "line 6 has 1 field"),
        (LONG.replace("25", "25,5"), "line 5 has 4 fields"),
        (LONG.replace("left,blue", '"left,blue'), "line 4: a quote is not closed"),
        (LONG.replace("eyes", ""), "column 2 has no name"),
        (LONG.replace("eyes", "hand"), "two columns are called 'hand'"),
        (LONG.replace(",", ";").replace("60", "1.060"), "line 3.*decimals or thousands"),
        ("dose,lived,died\n1,30,4\n2,21,9\n", "form='crosstab'"),
        ("group,Y,N\na,30,4\nb,21,9\n", "form='crosstab'"),
        ("green,blue,hand\n60,30,right\n25,10,left\n", "may hold counts"),
        ("face\n" + "1\n2\n" * 5 + "about 3\n", "line 12: 'about 3' stands among the numbers"),
        ("a,n\nMale,3\nFemale,5\nmale,4\n", "'male' on line 4"),
        ("Black,5,20,68\nBrown,119,84,54\nRed,26,17,14\n", "line 1 may be a row of counts"),
        ("a,1,2\nb,7,3\n", "line 1 may be a row of counts"),
        ("Black,5\nBrown,119\n", "needs a header"),
        ("a,n\nx,1,5\ny,2,5\n", "line 2 has 3 fields"),
        (PIVOT.replace("young", "F,1\nM,2\nyoung"), "parts add up to 11"),
        ("a,n\nx,0\ny,0\n", "all 0"),
    ],
)
def test_refusals_name_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 4), ("utf-16", 1)])
def test_other_encodings_are_named(encoding, line, tmp_path):
    (tmp_path / "t.csv").write_bytes(LONG.replace("left", "gauché").encode(encoding))
    with pytest.raises(InputError, match=f"line {line} is not UTF-8"):
        read_table(tmp_path / "t.csv")


def test_options_settle_each_doubt():
    assert read(LONG.replace("Freq", "seen"), count="seen") == CLEAN
    assert read(LONG, traits=["eyes"]) == CLEAN.marginal("eyes")
    assert counts(read("dose,lived,died\n1,30,4\n2,21,9\n", form="crosstab")) == [30, 4, 21, 9]
    assert read("a,n\nx,1\ny,1\ny,2\n", form="observations").space == Space(a=["x", "y"], n=[1, 2])
    assert read(OBSERVED + "left,NA\n", missing="drop") == CLEAN
    assert read(OBSERVED + "left,NA\n", missing="keep").probability("NA") == Rational(1, 126)
    assert counts(read("gene\nAA\nAa\nAa\naa\n", traits=["gene"])) == [1, 2, 1]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (PIVOT, [3, 5]),
        (PIVOT.replace("Count", "Sum"), [3, 5]),
        ("sex,(All)\n,\n" + PIVOT.replace("Grand", "(blank),\nGrand"), [3, 5]),
        (TWO_WAY, [3, 4, 5, 6]),
        (TWO_WAY.replace("Row Labels", "age").replace("Column Labels", "sex"), [3, 4, 5, 6]),
        (TWO_WAY.replace("3,4,7", ",4,4").replace("8,10,18", "5,10,15"), [0, 4, 5, 6]),
        ('"Brown","Blue"\n"Black",68,20\n"Brown",119,84\n', [68, 20, 119, 84]),
        ('"3","4","5"\n"4",1,8,2\n"6",2,4,1\n', [1, 8, 2, 2, 4, 1]),
        ("Brown\tBlue\nBlack\t68\t20\nRed\t26\t17\n", [68, 20, 26, 17]),
        (",1,2\na,3,4\nb,5,6\n", [3, 4, 5, 6]),
        ("land,2019,2020\na,3,4\nb,5,6\n", [3, 4, 5, 6]),
    ],
)
def test_pivot_tables_and_other_corners(text, expected):
    assert counts(read(text)) == expected


@pytest.mark.parametrize(
    ("text", "trait"),
    [
        (PIVOT.replace("Count of", "Anzahl von"), "Row Labels"),
        ("age,id\nold,3\nyoung,5\n", "age"),
        (LONG.replace("Freq", "seen"), "eyes"),
        (LONG.replace("Freq", "seen").replace("right", "1").replace("left", "2"), "eyes"),
    ],
)
def test_naming_traits_does_not_lose_counts(text, trait):
    with pytest.raises(InputError, match="may hold counts"):
        read(text, traits=[trait])


def test_naming_traits_leaves_out_identifiers_and_measurements():
    text = "id,sex,age\n" + "".join(f"{100 + k},{'fm'[k % 2]},{20 + 7 * k % 31}\n" for k in range(40))
    assert counts(read(text, traits=["sex"])) == [20, 20]


@pytest.mark.parametrize("margins", [False, True])
def test_several_traits_down_the_rows(margins):
    rows = pd.read_csv(DATA / "UCBAdmissions.csv")
    cross = pd.crosstab([rows.Dept, rows.Gender], rows.Admit, rows.Freq, aggfunc="sum", margins=margins)
    with pytest.raises(InputError, match="form='crosstab'"):
        read(cross.to_csv())
    table = read(cross.to_csv(), form="crosstab")
    assert dict(zip(table.space.cells, counts(table))) == {
        (row.Dept, row.Gender, row.Admit): row.Freq for row in rows.itertuples()
    }


def shares(name, values):
    return f"a,{name}\n" + "".join(f"x{k},{value}\n" for k, value in enumerate(values))


@pytest.mark.parametrize("spec", [".2f", ".3g", ".15g", ".1%", ".2e"])
def test_rounded_shares_are_read(spec):
    rng = random.Random(3)
    for _ in range(30):
        weights = [rng.randrange(1, 200) for _ in range(rng.randrange(2, 9))]
        assert read(shares("proportion", (format(w / sum(weights), spec) for w in weights))).total == 1
    assert read(shares("percent", [13, 88])).total == 1


@pytest.mark.parametrize(
    ("name", "values", "total"),
    [
        ("proportion", "0.2 0.299 0.4", "0.899"),
        ("probability", "0.30 0.30 0.30", "0.9"),
        ("probability", "1/3 1/6", "0.5"),
        ("percent", "50 40", "90"),
        ("percent", "60 40 30 70", "200"),
    ],
)
def test_shares_that_rounding_does_not_explain(name, values, total):
    with pytest.raises(InputError, match=f"sums to {total},"):
        read(shares(name, values.split()))
    assert read(shares(name, values.split()), count=name).total == Rational(total)


def test_words_for_totals_and_counts_may_be_categories():
    assert counts(read("help,n\nnone,3\nsome,4\nall,9\n")) == [3, 4, 9]
    assert counts(read("hand,n\nright,3\nleft,2\nboth,5\n")) == [3, 2, 5]
    assert counts(read("hip\ntotal\npartial\ntotal\n")) == [2, 1]
    assert read("weight\nlight\nheavy\nlight\n").space == Space(weight=["light", "heavy"])


def test_values_keep_their_kind():
    table = read("face,wet,code\n" + "6,TRUE,01\n2,false,02\n2.0e+00,true,01\n" * 3)
    assert table.space == Space(face=[2, 6], wet=[True, False], code=["01", "02"])
    assert table.mean("face") == Rational(10, 3)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('a,n\nx,"1,234"\ny,2', 1234),
        ("a;n\nx;1.234\ny;0,5", 1234),
        ("a;n\nx;1 234\ny;2", 1234),
        ("a,n\nx,1.25e2\ny,2", 125),
    ],
)
def test_ways_of_writing_a_count(text, expected):
    assert counts(read(text))[0] == expected


def test_dataframes():
    rows = pd.read_csv(StringIO(OBSERVED)).astype(
        {trait.name: pd.CategoricalDtype(trait.values) for trait in ROOS.traits}
    )
    frames = [
        rows.sample(frac=1, random_state=1),
        pd.read_csv(StringIO(LONG)),
        pd.crosstab(rows.hand, rows.eyes, margins=True),
        rows.groupby(["hand", "eyes"], observed=True).size(),
        rows.value_counts(),
    ]
    assert [read_table(frame) for frame in frames] == [CLEAN] * len(frames)
    assert read_table(pd.DataFrame({"a": ["x", "y"], "weight": [1 / 3, 2 / 3]}))[0] == Rational(1, 3)
    with pytest.raises(InputError, match="row 2: 'a' is empty"):
        read_table(pd.DataFrame({"a": ["x", "x", None]}))


def test_random_observations_are_counted_like_a_counter():
    rng = random.Random(7)
    rows = [(rng.choice("abc"), rng.randrange(4), rng.choice(["p q", "r"])) for _ in range(9000)]
    table = read("u,v,w\n" + "".join("{},{},{}\n".format(*row) for row in rows))
    assert dict(zip(table.space.cells, counts(table))) == Counter(rows)


@pytest.mark.parametrize("middle", ["\n,\n", 'x,"two\nlines"\n', "\n" * 9000], ids=["empty", "quoted", "gap"])
def test_lines_are_named_far_down(middle):
    text = "a,b\n" + "x,u\ny,v\n" * 2500 + middle + "x,u\ny,v\n" * 2500
    assert read(text).total == 10_000 + middle.count("two")
    for last in ("x,NA", "x,u,1"):
        with pytest.raises(InputError, match=f"line {len(text.splitlines()) + 1}"):
            read(text + last)


def test_limits():
    rng = random.Random(1)
    with pytest.raises(LimitError, match=r"'id' has .* like an identifier"):
        read("id,a\n" + "".join(f"{k},{rng.choice('xy')}\n" for k in range(50)))
    for traits, message in [(40, "40 traits"), (30, "cells")]:
        rows = [[f"t{k}" for k in range(traits)], *(rng.choices("xy", k=traits) for _ in range(50))]
        with pytest.raises(LimitError, match=message):
            read("\n".join(map(",".join, rows)))
    with pytest.raises(LimitError, match=r"line 2.*digits"):
        read("a,n\nx,1e999999999\ny,1\n")


AWKWARD = Space({"=name": ["=1+1", "-x", "@y", "R&D, #1"], "k": [-1, Rational(1, 2)], "wet": [True, False]})


@pytest.mark.parametrize(
    "make", [Distribution.from_counts, lambda n, space: Distribution([Rational(k, 120) for k in n], space)]
)
def test_round_trips(make, tmp_path):
    p = make(range(16), AWKWARD)
    p.to_csv(tmp_path / "p.csv")
    for copy in (read_table(tmp_path / "p.csv"), read_table(p.to_dataframe())):
        assert copy == p and copy.total == (p.total or 1)
    assert pickle.loads(pickle.dumps(copy)) == p


def test_labels_stay_text_in_a_spreadsheet():
    lines = Distribution.from_counts(range(16), AWKWARD).to_csv().splitlines()
    assert [line.partition(",")[0] for line in lines[:13:4]] == ["'=name", "'=1+1", "'-x", "'@y"]


def test_irrational_and_symbolic_cells_go_out():
    p = Distribution([sqrt(2) / 2, 1 - sqrt(2) / 2])
    assert p.evalf(20).to_csv().splitlines()[1] == "1,0.70710678118654752440,sqrt(2)/2"
    a = Symbol("a")
    assert list(Distribution([a, 1 - a]).to_dataframe()["exact"]) == [a, 1 - a]


def test_pandas_is_optional():
    code = (
        "import sys, kangaroo_sym as k; k.read_table(sys.argv[1]).to_csv(); sys.exit('pandas' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code, DATA / "Titanic.csv"]).returncode == 0
