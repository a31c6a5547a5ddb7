"""Conditions with signs, and labels that are spelt like missing cells."""

import pandas as pd
import pytest

import neurovalue as nv
from neurovalue.presentation._options import conditions
from neurovalue.studies._read import read_table
from neurovalue.tables import Role

ROLES = (Role("name", "label"), Role("drug", "label", required=False))
TABLE = pd.DataFrame(
    {"name": list("abcd"), "age": ["9", "10", "", "11"], "drug": ["none", "x", "", "x"], "a<b": 1}
)


def kept(*given):
    table, _ = read_table(TABLE, ROLES, {}, conditions(list(given)))
    return "".join(table.labels["name"].names), table.labels.get("drug")


@pytest.mark.parametrize(
    ("given", "names"),
    [
        (["age<10"], "a"),
        (["age <= 10"], "ab"),
        (["age>9", "age<11"], "b"),
        (["age>=1e1"], "bd"),
        (["age!=9", "age!=11.0"], "bc"),
        (["age!=99"], "abcd"),
        (["age=NA"], "c"),
        (["age!=NA"], "abd"),
        (["drug=none"], "a"),
        (["drug!=none"], "bcd"),
        (["a<b=1"], "abcd"),
    ],
)
def test_a_condition_keeps_its_rows(given, names):
    assert kept(*given)[0] == names


def test_a_label_that_a_condition_names_is_not_missing():
    assert kept("drug=none", "drug=x")[1].names == ("none", "x")


@pytest.mark.parametrize(
    ("given", "cause"),
    [("age>old", "needs a number"), ("name>1", "'a' is not a number"), ("age", "takes NAME=VALUE")],
)
def test_a_bad_condition_is_named(given, cause):
    with pytest.raises(nv.InputError, match=cause):
        kept(given)


def test_a_files_name_and_a_named_session_are_never_missing(tmp_path):
    TABLE.to_csv(path := tmp_path / "NA.csv")
    assert read_table(path, ROLES, {"name": "@file"}, {})[0].labels["name"].names == ("NA",)
    counts = nv.io.spike_counts([0.5, 1.2, 3], {"time": [1.0], "value": [1]}, session="none").table
    table, _ = read_table(counts, [Role("session", "label")], {}, {"session": "none"})
    assert not table.missing("session").any()
