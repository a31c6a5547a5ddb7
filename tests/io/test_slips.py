"""Slips and regional habits that must not change a result unnoticed."""

import os
import sys

import pandas as pd
import pytest

import neurovalue as nv
from neurovalue import cli
from neurovalue.io import _sheets
from neurovalue.io._text import damage_refused
from neurovalue.resampling import Resampler
from neurovalue.search._look_table import ROLES as LOOK_ROLES
from neurovalue.search._look_table import check_looks
from neurovalue.studies._read import read_table
from neurovalue.tables import Role, Sheet, bind

ROLES = Role("name", "label"), Role("amount", "number")


@pytest.fixture
def read(tmp_path):
    def read(text, roles=ROLES, name="table.csv", **columns):
        (tmp_path / name).write_text(text, encoding="utf-8")
        table, _ = read_table(tmp_path / name, roles, columns, {})
        return table

    return read


def labelled(*names, **options):
    return bind([Sheet.of(pd.DataFrame({"name": names, "amount": 1}))], ROLES, **options)


@pytest.mark.parametrize(
    "text",
    [
        "name;amount\n1.1;1.000\n",
        "name;amount\na;1.000\nb;20\n",
        "name;amount\na;1.250\n",
        "name\tamount\na\t1.000\nb\t500\n",
    ],
)
def test_a_point_that_may_separate_thousands_is_refused(text, read):
    with pytest.raises(nv.InputError, match=r"line 2.*decimal point or a thousands separator"):
        read(text)


@pytest.mark.parametrize(
    ("text", "amounts"),
    [
        ("name;amount\na;1.000\nb;0.500\n", [1, 0.5]),
        ("name;amount;p\na;1.000;0.5\nb;20;1\n", [1, 20]),
        ("name\tamount\na\t1.000\nb\t500.000\n", [1, 500]),
        ("name,amount\na,1.125\nb,500\n", [1.125, 500]),
    ],
)
def test_a_point_that_the_file_shows_to_be_decimal_is_read(text, amounts, read):
    assert read(text).numbers["amount"].tolist() == amounts


@pytest.mark.parametrize("other", ["Jane\u00a0B", "\uff2aane B", "jane\u3000b"])
def test_another_form_of_a_space_or_letter_makes_no_further_label(other):
    table = labelled("Jane B", other, "Jane B", "Tom")
    assert table.labels["name"].names == ("Jane B", "Tom")
    assert table.labels["name"].codes.tolist() == [0, 0, 0, 1]
    assert "count as one" in table.notes[0]
    assert len(labelled("Jane B", other, "Tom", where={"name": "Jane B"})) == 2


@pytest.mark.parametrize("twin", ["Jane.", "Ja ne", "Jane\u200b", "'Jane'"])
def test_near_twins_stay_apart_and_are_noted(twin):
    table = labelled("Jane", twin)
    assert len(table.labels["name"].names) == 2
    assert "If one is a slip" in table.notes[0]


def test_signs_and_inner_points_make_no_twins():
    assert labelled("1.1", "11", "-11", ".11", "A+", "A-", "1_11", "11_1").notes == ()


def test_a_slip_in_a_level_of_within_is_noted():
    table = nv.simulate.menu_search(sessions=1, trials=40, neurons=3, rng=1).counts
    table = table.assign(juice=["apple."] + ["apple"] * (len(table) - 1))
    found = nv.neural.curvature_test(table, within="juice", n_resamples=9, rng=1)
    assert any("'apple' and 'apple.'" in note for note in found.notes)


def test_a_row_of_units_costs_no_trial(read):
    text = "session,trial,offer,value,accepted,time\n-,-,-,-,-,ms\n1,1,1,2,1,90\n1,2,1,3,1,80\n"
    table = check_looks(read(text, LOOK_ROLES))
    assert table.numbers["value"].tolist() == [2, 3]
    assert [entry.rows for entry in table.dropped] == [1]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_file_name_that_is_not_utf_8_gives_a_label(tmp_path):
    file = tmp_path / os.fsdecode(b"Jos\xe9.csv")
    file.write_text("amount\n1\n", encoding="utf-8")
    table, _ = read_table(file, ROLES, {"name": "@file"}, {})
    assert table.labels["name"].names == ("Jos\\xe9",)


def run_out_of_memory(*_):
    raise MemoryError


@pytest.mark.parametrize(
    ("owner", "function", "words", "advises_resamples"),
    [
        (_sheets, "read_bytes", ["risk", "trials.csv"], False),
        (Resampler, "_run", ["power", "risky-choice"], True),
    ],
)
def test_only_resampling_that_runs_out_of_memory_advises_fewer_resamples(
    owner, function, words, advises_resamples, tmp_path, monkeypatch
):
    monkeypatch.setattr(owner, function, run_out_of_memory)
    with pytest.raises(MemoryError) as raised:
        cli.app([*words, "--out", str(tmp_path)])
    assert ("--resamples" in cli._remedy_for(raised.value)) == advises_resamples


def test_a_file_that_fills_the_memory_is_not_called_damaged(tmp_path):
    with pytest.raises(MemoryError), damage_refused(tmp_path, "a workbook"):
        run_out_of_memory()
