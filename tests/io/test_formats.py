"""Workbooks and Parquet, labels from file names, duplicates, and the limits on size."""

import datetime
import gzip
import io
import re
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import neurovalue as nv
from neurovalue.choice import _choice_table
from neurovalue.io import _limits as limits
from neurovalue.io import _text_table
from neurovalue.io._folder import csv_text
from neurovalue.io._sheets import read_sheets
from neurovalue.neural import _spike_table
from neurovalue.search import _look_table as look_table
from neurovalue.social import _trials as trials
from neurovalue.studies._read import read_table
from places import SAMPLES

HEADER = ["neuron", "value", "count"]
ROWS = [["007", 0.7, 3], ["007", 1.25, 0], ["b", 2, 12]]
FRAME = pd.DataFrame(ROWS, columns=HEADER)


def read(paths, where=None, **columns):
    return read_table(paths, _spike_table.ROLES, columns, where or {})[0]


def labels(table, role):
    return [table.labels[role].names[code] for code in table.labels[role].codes]


def rows(table):
    columns = labels(table, "neuron"), table.numbers["value"], table.numbers["count"]
    return list(map(list, zip(*columns, strict=True)))


def refused(message, *arguments, **options):
    with pytest.raises(nv.InputError, match=message):
        read(*arguments, **options)


@pytest.fixture
def workbook(tmp_path):
    def workbook(change=None, xml=(), **sheets):
        """`change` edits the last sheet, and `xml` is a pattern and its replacement."""
        book, path = openpyxl.Workbook(), tmp_path / "book.xlsx"
        for name, lines in (sheets or {"Data": [HEADER, *ROWS]}).items():
            sheet = book.create_sheet(name)
            for line in lines:
                sheet.append(line)
        if change:
            change(sheet)
        book.save(saved := io.BytesIO())
        with zipfile.ZipFile(saved) as old, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
            for name in old.namelist():
                new.writestr(name, re.sub(*xml, old.read(name)) if xml else old.read(name))
        return path

    return workbook


def test_a_workbook_as_people_keep_it_gives_the_clean_table(workbook):
    def dress(sheet):
        sheet.merge_cells("B1:D1")
        sheet.merge_cells("B4:B5")
        sheet["B4"].number_format, sheet["C4"].number_format = "000", "0%"
        sheet["C5"].number_format = "0.0"
        sheet.row_dimensions[5].hidden = True
        sheet["XFD900"].number_format = "0.0"

    lines = [
        ["Day 1"],
        [],
        [" Neuron", "VALUE", "count"],
        [7, 0.7, 3],
        [None, 1.25, "0"],
        [],
        HEADER,
    ]
    data = [[None, *line] for line in (*lines, ROWS[2])]
    wrong_size = rb'<dimension ref="[^"]*"', b'<dimension ref="A1:B2"'
    table = read(workbook(dress, wrong_size, Notes=[["neuron", "count"], ["b", 9]], Data=data))
    assert rows(table) == ROWS
    assert table.place(2).endswith("book.xlsx#Data, row 8")
    assert "1 hidden row" in table.notes[0]


def test_a_sheet_is_named_in_the_path_if_several_have_the_columns(workbook):
    path = workbook(**{"Day 1": [HEADER, *ROWS[:2]], "Day #2": [HEADER, ROWS[2]]})
    refused("sheets 'Day 1', 'Day #2'.*book.xlsx#Day 1", path)
    refused("no sheet 'x'.*'Day 1'", f"{path}#x")
    refused("is a copy", [f"{path}#day 1", f"{path}#Day 1"])
    table = read([f"{path}#day 1", f"{path}#Day #2"], session="@sheet:Day {}")
    assert (rows(table), labels(table, "session")) == (ROWS, ["1", "1", "#2"])
    refused(
        "#Data has no column for count.*'n'.*columns=", workbook(Data=[[*HEADER[:2], "n"], [1]])
    )


@pytest.mark.parametrize(
    ("row", "xml", "message"),
    [
        (["c", "=1+1", 1], (), "'value'.*formula that was saved without its result"),
        (["=A2", 1, 1], (rb"<v ?/>|<v></v>", b"<v>0</v>"), "'neuron'.*without its result"),
        (["#REF!", 1, 1], (), "'neuron': '#REF!' is a spreadsheet's error"),
        (["c", datetime.datetime(2024, 5, 1), 1], (), "'value': '2024-05-01' is a date"),
    ],
)
def test_a_cell_that_excel_spoilt_is_refused_by_its_row(row, xml, message, workbook):
    refused(f"#Data, row 5, column {message}", workbook(xml=xml, Data=[HEADER, *ROWS, row]))


def test_a_formulas_result_is_read_and_other_columns_may_hold_anything(workbook):
    lines = [[*HEADER, "mean"], [*ROWS[0], "=B2/0"], [*ROWS[1], "#DIV/0!"], ["b", "=1+1", 12]]
    calculated = rb"(?<=1\+1</f>)(<v ?/>|<v></v>)", b"<v>2</v>"
    assert rows(read(workbook(xml=calculated, Data=lines))) == ROWS


@pytest.mark.parametrize("index", [None, "neuron"])
def test_parquet_gives_the_same_table(index, tmp_path):
    data = (FRAME.set_index(index) if index else FRAME).assign(trace=[[1], [2], []]).to_parquet()
    (path := tmp_path / "a.parquet").write_bytes(data)
    (zipped := tmp_path / "a.parquet.gz").write_bytes(gzip.compress(data))
    assert rows(read(path)) == rows(read(zipped)) == ROWS
    refused("row 0.*holds a list", path, value="trace")
    path.write_bytes(data[:-20])
    refused("a.parquet cannot be read as Parquet.*cut short", path)


def test_a_missing_extra_is_named(workbook, tmp_path, monkeypatch):
    book = workbook()
    FRAME.to_parquet(tmp_path / "a.parquet")
    for module, path in (("python_calamine", book), ("pyarrow", tmp_path / "a.parquet")):
        monkeypatch.setitem(sys.modules, module, None)
        refused("pip install.*formats", path)


def test_labels_come_from_file_names_when_asked(tmp_path):
    paths = [tmp_path / "mon" / "sub-007_run-1.csv.gz", tmp_path / "tue" / "sub-8_run-1.csv"]
    for path, part in zip(paths, (FRAME[:2], FRAME[2:]), strict=True):
        path.parent.mkdir()
        part.to_csv(path, index=False)
    for asked, expected in {
        "@file": ["sub-007_run-1", "sub-8_run-1"],
        "@file:sub-{}_*": ["007", "8"],
        "@file:*_run-{}.csv*": ["1", "1"],
        "@folder": ["mon", "tue"],
    }.items():
        assert labels(read(paths, session=asked), "session")[1:] == expected
    assert len(read(paths, {"session": "tue"}, session="@folder")) == 1
    refused("does not fit the pattern", paths, session="@file:ses-{}")
    refused("needs one {}", paths, session="@file:sub")
    refused("no file name in the table", FRAME, session="@file")
    FRAME.to_csv(namesake := tmp_path / paths[1].name)
    refused("Tell them apart with @folder", [paths[1], namesake], session="@file")


def test_every_study_counts_its_duplicates():
    def checked(roles, check, **columns):
        frame = pd.DataFrame(columns)
        table = check(read_table(frame.iloc[[0, *frame.index]], roles, {}, {})[0])
        return [(d.reason, d.rows) for d in table.dropped], " ".join(table.notes)

    spikes = _spike_table.ROLES, lambda table: _spike_table.arrange(table).table
    looks = look_table.ROLES, look_table.check_looks
    choices = _choice_table.ROLES, lambda table: _choice_table.check_choices(table, ("1", "2"))
    games = trials.ROLES, lambda table: trials.check_trials(table, everyone=True).table
    look = {"session": 1, "trial": 1, "offer": [1, 2, 1], "value": [5, 3, 5], "accepted": [0, 0, 1]}
    choice = {"subject": 1, "p1": 0.7, "m1": [1, 2, 3], "p2": 0.3, "m2": 5, "choice": 1}
    points = dict.fromkeys(["subject", "score", "other1", "other2", "subtracted"], 1)
    left_out = [("duplicates an earlier row", 1)]
    assert checked(*games, **points, trial=[1, 2], skill=[0, 1])[0] == left_out
    for study, columns, number in (
        (spikes, FRAME, "trial"),
        (looks, look, "look"),
        (choices, choice, "trial"),
    ):
        assert checked(*study, **columns, **{number: [1, 2, 3]})[0] == left_out
        dropped, notes = checked(*study, **columns)
        assert (dropped, "Possible duplicates: 1 row," in notes) == ([], True)


def test_other_columns_settle_or_expose_an_ambiguous_mark(tmp_path):
    (path := tmp_path / "a.csv").write_text("neuron;value;rate\na;1,500;0,25\n")
    assert read(path).numbers["value"].tolist() == [1.5]
    path.write_text("neuron;value;rate\na;1.500;0,25\n")
    refused("'1.500' could have a thousands separator", path)


def test_joined_tables_of_other_widths_are_not_taken_for_a_title(tmp_path):
    (path := tmp_path / "a.csv").write_text(
        FRAME.to_csv(index=False) + FRAME.assign(trial=1).to_csv(index=False)
    )
    refused("line 5: the row has 4 cells", path)


CELLS = st.lists(st.sampled_from(["a", "007", " ", ",", '"', "\n", "é"]), max_size=3).map("".join)


@given(st.lists(st.none() | st.tuples(CELLS, CELLS), max_size=8), st.sampled_from([2, 100]))
def test_any_cells_that_csv_wrote_are_read_back_on_their_lines(tmp_path_factory, records, sample):
    text, expected = "neuron,value,count\n", []
    for record in records:
        if record:
            expected.append([text.count("\n") + 1, "x", *(cell.strip() for cell in record)])
        text += csv_text([("x", *record)]) if record else "\n"
    (path := tmp_path_factory.getbasetemp() / "cells.csv").write_bytes(text.encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_text_table, "_SAMPLE_ROWS", sample)
        (sheet,) = read_sheets(path, HEADER)
    cells = [[cell.strip() for cell in row] for row in sheet.frame.to_numpy()]
    assert [[line, *row] for line, row in zip(sheet.lines, cells, strict=True)] == expected


def test_a_long_file_with_late_surprises_is_read_whole(tmp_path):
    n = 30_000
    frame = pd.DataFrame({"neuron": "007", "value": np.arange(n) / 8, "count": 1})
    text = frame.to_csv(index=False)
    (path := tmp_path / "a.csv").write_text(f"{text}\n{text}b,NA,2\n")
    table = read(path)
    np.testing.assert_equal(table.numbers["value"], [*frame.value, *frame.value, np.nan])
    assert (table.labels["neuron"].names, table.place(2 * n)[-5:]) == (("007", "b"), "60004")


def test_what_exceeds_a_limit_is_refused_before_it_is_unpacked(workbook, tmp_path, monkeypatch):
    with (path := tmp_path / "a.csv").open("wb") as file:
        file.truncate(limits.MOST_BYTES + 1)
    refused("over 4 GB", path)
    path.write_text("neuron,value,count" + "," * limits.MOST_COLUMNS)
    refused("20,003 columns", path)
    refused("row 1,000,000 and column 702", workbook(lambda sheet: sheet.cell(10**6, 702, 1)))
    monkeypatch.setattr(limits, "ANY_EXPANSION_BYTES", 10**6)
    path.write_bytes(gzip.compress(bytes(10**7)) * 1000)
    refused("over 200 times its size", path)
    refused("over 200 times", workbook(xml=(b"<sheetData>", b"<sheetData>" + b" " * 2 * 10**6)))
    monkeypatch.setattr(limits, "MOST_ROWS", 2)
    FRAME.to_parquet(path)
    refused("3 rows, and the limit is 2", path)


def test_exported_text_is_no_formula_and_a_negative_label_keeps_its_spelling():
    assert csv_text([["=1", " @a", "-1+A1", "-007", -1.5]]) == "'=1,' @a,'-1+A1,-007,-1.5\n"
    assert csv_text([["a\r=1"]]) == '"a\n=1"\n'


def test_an_old_workbook_is_read_with_a_note():
    table = read(SAMPLES / "table.xls")
    assert rows(table) == ROWS
    assert table.place(2).endswith("table.xls#Data, row 5")
    assert "In an .xls workbook" in table.notes[0]


def test_a_long_number_keeps_every_digit(workbook):
    long_label = rb"<v>5</v>", b"<v>20240501123045001</v>"
    table = read(workbook(xml=long_label, Data=[HEADER, [5, 1, 1]]))
    assert labels(table, "neuron") == ["20240501123045001"]


def test_a_stray_cell_in_another_sheet_costs_only_that_sheet(workbook):
    path = workbook(lambda sheet: sheet.cell(10**6, 702, 1), Data=[HEADER, *ROWS], Notes=[["a"]])
    table = read(path)
    assert rows(table) == ROWS
    assert "'Notes' was not read" in table.notes[0]
