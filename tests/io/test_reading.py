"""From a file's bytes to a checked table."""

import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neurovalue import InputError
from neurovalue.io._sheets import read_sheets
from neurovalue.neural._spike_table import ROLES
from neurovalue.tables import Role, Sheet, bind

HEADER = "neuron,value,count,accepted\n"
TEXT = HEADER + "007,0.5,3,1\n7,1.25,0,0\nné,2,12,1\n"
NAMES = [role.name for role in ROLES]


@pytest.fixture
def read(tmp_path):
    def read(*contents, **options):
        paths = [tmp_path / f"{i}.csv" for i in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return bind(read_sheets(paths, NAMES), ROLES, **options)

    return read


def rows(table):
    neurons = table.labels["neuron"]
    numbers = (table.numbers[role].tolist() for role in ("value", "count", "accepted"))
    return list(zip((neurons.names[code] for code in neurons.codes), *numbers, strict=True))


ORDINARY = {
    "plain": TEXT,
    "gzip": gzip.compress(TEXT.encode()),
    "tabs in UTF-16": TEXT.replace(",", "\t").encode("utf-16"),
    "UTF-16 without a mark": TEXT.encode("utf-16-le"),
    "Windows": TEXT.replace("\n", "\r\n").encode("cp1252"),
    "old Mac": TEXT.replace("\n", "\r"),
    "byte order mark": TEXT.encode("utf-8-sig"),
    "semicolons and decimal commas": TEXT.replace(",", ";").replace(".", ","),
    "quoted decimal commas": TEXT.replace("0.5", '"0,5"').replace("1.25", '"1,25"'),
    "aligned with spaces": TEXT.replace(",", "   "),
    "typed": TEXT.replace(HEADER, HEADER.upper()).replace(",", " , "),
    "title and empty rows": f"Count for each neuron, day 1\n\n{TEXT},,,\n\n",
    "repeated header": TEXT.replace("\n7,", f"\n\n{HEADER}7,"),
    "trailing separators": HEADER + TEXT.removeprefix(HEADER).replace("\n", ",\n"),
    "words for flags": TEXT.replace(",1\n", ",TRUE\n").replace(",0\n", ",no\n"),
    "counts as floats": TEXT.replace(",3,", ",3.0,").replace(",12,", ",1.2e1,"),
    "no last line feed": TEXT.rstrip(),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_an_ordinary_file_gives_the_clean_table(name, read):
    assert rows(read(ORDINARY[name])) == [("007", 0.5, 3, 1), ("7", 1.25, 0, 0), ("né", 2, 12, 1)]


BAD = {
    "empty": ("\n \n", "is empty"),
    "header only": (HEADER, "no rows"),
    "no column": (
        TEXT.replace("count", "spikes"),
        "no column for count or rate.*'spikes'.*columns=",
    ),
    "two columns": (TEXT.replace("accepted", "value"), "2 columns are named 'value'"),
    "word": (f"Title\n\n{TEXT}\na,high,1,1\n", "line 8, column 'value': 'high' is not a number"),
    "after a long cell": (f'{TEXT}"a\nb",1,1,1\nc,1,x,1\n', "line 7, column 'count'"),
    "negative": (f"{TEXT}a,1,-3,1\n", "line 5, column 'count': '-3' is negative"),
    "fraction": (f"{TEXT}a,1,2.5,1\n", "not a whole number.*rate"),
    "infinite": (f"{TEXT}a,1e999,2,1\n", "infinite"),
    "flag": (f"{TEXT}a,1,2,maybe\n", "'maybe' is neither yes nor no"),
    "short row": (f"{TEXT}a,1,2\n", "line 5: the row has 3 cells"),
    "short and long rows": (f"{TEXT}a,1,2,1,9\nb,1,2\n", "line 5: the row has 5 cells"),
    "open quote": (f'{TEXT}a,1,2,"1\nb,1,2,1\n', "line 5.*quote"),
    "mixed marks": (f'{TEXT}a,"1,5",2,1\n', "has a comma.*has a point"),
    "thousands": (f'{HEADER}a,"1,500",2,1\n', "decimal comma or a thousands separator"),
    "grouped": (f'{TEXT}a,"1,250.5",2,1\n', "has a thousands separator"),
    "cut gzip": (gzip.compress(TEXT.encode())[:-9], "cut short"),
    "workbook": (b"PK\x03\x04rest", "Excel.*cut short"),
    "old workbook": (b"\xd0\xcf\x11\xe0rest", "Excel.*cut short"),
    "spreadsheet error": (f"{TEXT}#REF!,1,2,1\n", "line 5, column 'neuron'.*error"),
    "binary": (bytes(range(1, 256)) + b"\0", "not text"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_is_refused_with_its_place_and_cause(name, read):
    content, cause = BAD[name]
    with pytest.raises(InputError, match=rf"0\.csv.*{cause}"):
        read(content)


@given(st.lists(st.tuples(st.integers(0, 70), st.sampled_from('",;\t \n\r\0x.-')), max_size=5))
def test_a_damaged_file_is_read_or_refused_and_never_crashes(tmp_path_factory, edits):
    text, path = list(TEXT), tmp_path_factory.mktemp("damaged") / "table.csv"
    for place, character in edits:
        text.insert(place, character)
    path.write_bytes("".join(text).encode())
    try:
        outcome = len(bind(read_sheets(path, NAMES), ROLES))
    except InputError as error:
        outcome = str(error)
    assert outcome in (1, 2, 3) or "table.csv" in outcome


def test_files_are_joined_by_column_name(read):
    table = read(TEXT, "count;Neuron;accepted;value\n4;b;0;3,5\n")
    assert rows(table)[3] == ("b", 3.5, 4, 0)
    assert table.place(3).endswith("1.csv, line 2")
    with pytest.raises(InputError, match="is a copy of"):
        read(TEXT, TEXT)
    with pytest.raises(InputError, match="has a column for accepted"):
        read(TEXT, "neuron,value,count\na,1,1\n")


def test_a_label_saved_as_a_float_in_one_file_is_the_same_label(read):
    assert read(TEXT, f"{HEADER}7.0,1,1,1\n8.0,1,1,1\n").labels["neuron"].names[1:3] == ("7", "8.0")


def test_columns_can_be_named(read):
    assert rows(read(TEXT.replace("count", "n"), columns={"count": "N"})) == rows(read(TEXT))
    assert set(read(TEXT, columns={"rate": "count"}).numbers) == {"value", "rate", "accepted"}
    for columns, cause in (
        ({"cell": "x"}, "not a role"),
        ({"value": "x"}, "no column 'x'"),
        ({"count": "value"}, "was named for count"),
    ):
        with pytest.raises(InputError, match=cause):
            read(TEXT, columns=columns)


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ({"neuron": "007"}, ["007"]),
        ({"neuron": 7}, ["7"]),
        ({"Neuron": ["NÉ", "7"]}, ["7", "né"]),
        ({"value": "2.0"}, ["né"]),
        ({"accepted": True}, ["007", "né"]),
        ({"accepted": "yes", "count": 3}, ["007"]),
    ],
)
def test_where_keeps_the_matching_rows_and_counts_the_rest(where, kept, read):
    table = read(TEXT, where=where)
    assert [row[0] for row in rows(table)] == kept
    assert table.dropped[0].rows == 3 - len(kept)


def test_where_comes_before_the_checks_and_names_what_it_cannot_find(read):
    assert len(read(f"{TEXT}bad,high,1,0\n", where={"accepted": 1})) == 2
    with pytest.raises(InputError, match=r"no row has 'x'.*holds '007', '7'"):
        read(TEXT, where={"neuron": "x"})
    with pytest.raises(InputError, match="no column 'area' for `where`"):
        read(TEXT, where={"area": "x"})


def test_dataframes_of_any_dtype_are_read_alike():
    frame = pd.DataFrame({"neuron": [1, 2, 10], "value": [0.5, None, 2], "count": [3, 0, 12]})
    frame["accepted"] = [True, False, True]
    others = [frame.convert_dtypes(), frame.astype("category"), frame.astype(str)]
    for other in (*others, frame.set_index("neuron"), frame.astype({"neuron": float})):
        table = bind([Sheet.of(other)], ROLES)
        assert table.labels["neuron"].names == ("1", "2", "10")
        np.testing.assert_equal(rows(table), rows(bind([Sheet.of(frame)], ROLES)))
    with pytest.raises(InputError, match=r"row 1 \(counted from 0\), column 'count'"):
        bind([Sheet.of(frame.assign(count=[1, -1, 1]))], ROLES)


def test_letter_case_and_our_own_guard_do_not_split_a_label():
    names, sides = ["sig1", "Sig1", "Sig1", "b", None], ["'+L", "+L", "+L", "+L", "'-R"]
    frame = pd.DataFrame({"unit": names, "Unit": 0, "side": sides})
    table = bind([Sheet.of(frame)], [Role("unit", "label")], where={"side": "+L"})
    assert (table.labels["unit"].names, table.labels["unit"].codes.tolist()) == (
        ("Sig1", "b"),
        [0, 0, 0, 1],
    )
    assert [note.split(",")[0] for note in table.notes] == ["Of the columns named alike", "In unit"]
