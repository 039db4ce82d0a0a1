import csv
import datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inference.datasets import read_cases
from inference.errors import ReelproofError
from inference.sheets import Style
from inference.sheets.answers import Cell, chosen
from inference.sheets.cells import options_in, spans_in
from inference.spans import write_spans
from tests.conftest import reelproof, reelproof_json

HEADER = ["Video", "Question", "Option A", "Option B", "Option C", "Correct answer", "Start (s)", "End (s)"]
ROWS = [
    ["film.mp4", "Who, if anyone, left?", "Zoë", "Bob", "Nobody", "B", "1:02:03", "3730.5"],
    ["film", "How many are there?", "2", "3", "", "a", "5", "0:07"],
]
READ = [(("Zoë", "Bob", "Nobody"), 1, ((3723, 3730.5),)), (("2", "3"), 0, ((5, 7),))]


def write_csv(path, rows, encoding="utf-8", **dialect):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def read(path, style=None):
    return [(case.options, case.answer, case.evidence) for case in read_cases(path, style).all_or_fail().values()]


@pytest.mark.parametrize(("encoding", "separator"), [("utf-8-sig", ","), ("cp1252", ";"), ("utf-16", "\t")])
def test_a_sheet_reads_the_same_however_it_is_saved(tmp_path, encoding, separator):
    rows = [[cell.replace(".5", ",5") if separator == ";" else f" {cell} " for cell in row] for row in ROWS]
    untidy = [["Our questions"], [], [each.upper() for each in HEADER], rows[0], [""] * 8, rows[1], rows[0]]
    path = write_csv(tmp_path / "Sheet.CSV", untidy, encoding, delimiter=separator)
    assert read(path) == READ
    assert read_cases(path).by_id == read_cases(write_csv(tmp_path / "clean.csv", [HEADER, *ROWS])).by_id


def test_a_workbook_is_read_as_excel_shows_it(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes for the team"])
    sheet = book.create_sheet("Cases")
    for row in (["Round 1"], HEADER, [*ROWS[0][:6], datetime.time(1, 2, 3), 3730.5]):
        sheet.append(row)
    sheet.append([None, "What share?", 2, 0.5, True, "50%", datetime.time(1, 5), datetime.timedelta(seconds=70)])
    sheet.append([None, "When?", "x", "y", None, "x", datetime.datetime(2026, 10, 20)])
    sheet.append([None, "How late?", "x", "y", None, "x", datetime.timedelta(hours=25, minutes=10)])
    sheet["D4"].number_format, sheet["G4"].number_format, sheet["Z900000"].number_format = "0%", "h:mm", "0%"
    sheet.merge_cells("A3:A6")
    book.save(tmp_path / "team.xlsx")
    records = read_cases(tmp_path / "team.xlsx")
    cases = [(case.options, case.answer, case.evidence) for case in records.by_id.values()]
    assert cases == [READ[0], (("2", "50%", "True"), 1, ((65, 70),))]
    assert "sheet Cases, row 5: the spreadsheet made the date" in records.problems[0]
    assert "row 6: '25:10:00' is over 12 hours" in records.problems[1]
    (tmp_path / "fake.xlsx").write_text("video,question")
    with pytest.raises(ReelproofError, match="no Excel workbook"):
        read_cases(tmp_path / "fake.xlsx")


def column(answers, options=("red", "green", "blue", "grey")):
    return [Cell(f"line {at}", text, options) for at, text in enumerate(answers.split("|"), 2)]


@pytest.mark.parametrize(
    ("cells", "keys"),
    [
        (column("B|(c)|Option D|a.|B) green|Blue|GREY."), [1, 2, 3, 0, 1, 2, 3]),
        (column("B. blue|A, C|E|pink|A|4"), [None, None, None, None, 0, None]),
        (column("1|0|3"), [1, 0, 3]),
        (column("1|4.0|3|9"), [0, 3, 2, None]),
        (column("red|blue") + column("2", ("1", "3", "2")), [0, 2, 2]),
        (column("C") + column("A", ("B", "AB", "A")), [2, 0]),
        (column("12|2", ("2", "4", "12")), [2, 0]),
    ],
)
def test_answers_are_read_in_the_way_that_the_column_proves(cells, keys):
    assert chosen(cells, None) == keys


@pytest.mark.parametrize(
    "cells", [column("1|2|3"), column("0|4"), column("A|B", ("B", "A")), column("2|3", ("3", "2", "1", "0"))]
)
def test_an_ambiguous_column_is_refused(cells):
    with pytest.raises(ReelproofError, match=r"ambiguous: .*line 2.*--answers-as"):
        chosen(cells, None)


@given(st.sampled_from(Style), st.lists(st.tuples(st.permutations("0123AB"), st.integers(0, 3)), min_size=1))
def test_a_column_is_read_right_or_refused(style, rows):
    def written(options, key):
        return {"letter": "ABCD"[key], "text": options[key], "from-0": str(key), "from-1": str(key + 1)}[style]

    cells = [Cell("line", written(options, key), options[:4]) for options, key in rows]
    assert chosen(cells, style) == [key for _, key in rows]
    try:
        assert chosen(cells, None) == [key for _, key in rows]
    except ReelproofError as error:
        assert "ambiguous" in str(error)


@pytest.mark.parametrize(
    ("cell", "spans"),
    [
        ("1:02:03 – 1:02:10; 75 to 80 s", [(3723, 3730), (75, 80)]),
        ("10-20,30-40", [(10, 20), (30, 40)]),
        ("[[1,2], [8.5, 9]]", [(1, 2), (8.5, 9)]),
        ("['12s', '40s~55s']", [(12, 12), (40, 55)]),
        ("00:01:02,500 --> 00:01:04,000", [(62.5, 64)]),
        ("2m10s-1h 2min\n7", [(130, 3720), (7, 7)]),
    ],
)
def test_times_are_read_as_people_type_them(cell, spans):
    assert spans_in(cell, decimal_commas=False) == spans


def test_a_comma_that_could_be_either_is_refused_unless_the_sheet_settles_it():
    assert spans_in("12,5-20,5", decimal_commas=True) == [(12.5, 20.5)]
    with pytest.raises(ReelproofError, match="decimal comma"):
        spans_in("12,5-20,5", decimal_commas=False)


@given(st.lists(st.lists(st.integers(0, 4 * 10**7), min_size=2, max_size=2), min_size=1), st.booleans())
def test_spans_that_we_write_are_read_back(milliseconds, decimal_commas):
    spans = [(min(pair) / 1000, max(pair) / 1000) for pair in milliseconds]
    assert spans_in(write_spans(spans), decimal_commas) == spans


@pytest.mark.parametrize(
    "cell", ["['Yes, he does', 'No']", "A. Yes, he does B. No", "Yes, he does | No", "Yes, he does\nNo"]
)
def test_options_can_share_a_cell(cell):
    assert options_in(cell) == ["Yes, he does", "No"]


def test_import_lists_bad_rows_by_line_and_adds_nothing_twice(film, tmp_path):
    header = ["video", "question", "a0", "a1", "a2", "answer", "annotator"]
    rows = [["film", "Why?", *"xyz", "1", "Ann"], ["film", "", *"xyz", "2"], ["film", "How?", "x", "", "z", "1"]]
    path = write_csv(tmp_path / "team.csv", [header, *rows])
    assert "numbers from 0 or numbers from 1" in reelproof("import", path, ok=False).stderr
    first, again = (reelproof_json("import", path, "--answers-as", "from-0", "--videos", ".") for _ in range(2))
    assert (first["added"], first["flagged"], again["added"], again["known"]) == (1, {}, 0, 1)
    assert [each.split(", ")[1] for each in first["problems"]] == [
        "line 3: question: is missing",
        "line 4: option B is empty",
    ]
    assert first["notes"][0].endswith("not read: annotator")


def test_rows_that_would_be_misread_are_named(tmp_path):
    (path := tmp_path / "odd.csv").write_text(
        "video,question,A,B,answer,key,time,reason\n"
        'f,One?,x,y,A,,,"He says hi\nf,Two?,x,y,B,,,a 12" record\n'
        'f,Three?,x,y,A,x,,"Two lines,\nwell quoted"\n'
        "f,Four?,x,y,A,B\nf,Five?,x,y,A,,0:75\n"
    )
    records = read_cases(path)
    assert [case.question for case in records.by_id.values()] == ["Three?"]
    faults = [
        "line 2: has a quote that is not closed, so it runs on to line 3",
        "line 6: two columns",
        "line 7: '0:75'",
    ]
    assert [fault in problem for fault, problem in zip(faults, records.problems, strict=True)] == [True] * 3
    with pytest.raises(ReelproofError, match="never sets an order"):
        read_cases(write_csv(path, [["video", "question", "answer", "Wrong 1", "Wrong 2"], [*"fqxyz"]]))


def test_money_and_hours_keep_their_look_and_a_formula_needs_its_value(tmp_path):
    sheet = (book := openpyxl.Workbook()).active
    for row in (["video", "question", *"ABC"], ["f", "Which?", 1000.5, 5, datetime.time(15)]):
        sheet.append(row)
    for cell, form in zip(sheet[2][2:], ('"$"#,##0.00', "0\\ [$€-407]", "h:mm\\ AM/PM"), strict=True):
        cell.number_format = form
    book.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx")[0][0] == ("$1,000.50", "5 €", "3:00 PM")
    sheet["E2"] = "=1+2"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(ReelproofError, match="formula in E2 has no value"):
        read_cases(tmp_path / "a.xlsx")
