"""How a table of looks is read: what is kept, dropped, noted and refused."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import naive
import neurovalue as nv
from neurovalue.search._look_table import ROLES, check_looks
from neurovalue.search._trials import describe
from neurovalue.tables import Sheet, bind

HEADER = "session,trial,offer,value,accepted"
WHOLE = "1,1,a,2,0 1,1,b,5,1 "


def checked(rows, header=HEADER):
    table = pd.read_csv(io.StringIO("\n".join([header, *rows.split()])))
    return check_looks(bind([Sheet.of(table)], ROLES))


@given(seed=st.integers(0, 10_000), numbered=st.booleans())
def test_each_trials_facts_match_a_plain_loop(seed, numbered):
    rng, rows = np.random.default_rng(seed), [(9, 0, 0, 0, -1, 1)]
    for trial in rng.permutation(20):
        values, offers = rng.integers(0, 4, 5), rng.integers(0, 5, rng.integers(1, 9))
        taken = rng.integers(len(offers))
        rows += [(trial % 3, trial // 3, k, o, values[o], k == taken) for k, o in enumerate(offers)]
    looks = pd.DataFrame(rows, columns=["session", "trial", "look", "offer", "value", "accepted"])
    given_as = looks.sample(frac=1, random_state=seed) if numbered else looks.drop(columns="look")
    trials = describe(check_looks(bind([Sheet.of(given_as)], ROLES)))
    for name, expected in naive.trial_facts(looks).drop(columns="session").items():
        np.testing.assert_allclose(getattr(trials, name), expected, err_msg=name)


@pytest.mark.parametrize(
    ("rows", "reason", "count"),
    [
        ("1,2,a,3,0 1,2,b,4,0", "no accepted look", 2),
        ("1,2,a,,0 1,2,b,4,1", "value is missing in their trial", 2),
        ("1,2,,3,0 1,2,b,4,1", "offer is missing in their trial", 2),
        ("1,2,a,3, 1,2,b,4,1", "accepted is missing in their trial", 2),
        ("I,2,a,9,0 1,2,b,4,1", "disagree on its subject or session", 2),
        ("1,2,a,3,1 1,,b,9,0 1,3,c,4,1", "next to a row whose trial is unknown", 2),
    ],
)
def test_a_trial_that_is_not_whole_is_left_out_and_counted(rows, reason, count):
    table = checked(WHOLE + rows)
    assert table.numbers["value"].tolist() == [2, 5]
    assert (reason in table.dropped[-1].reason, table.dropped[-1].rows) == (True, count)


@pytest.mark.parametrize(
    ("rows", "extra", "cause"),
    [
        ("1,1,a,2,1 1,1,b,5,1", "", "row 0 .* more than one accepted look .*row 1"),
        ("1,1,b,5,0 1,1,a,2,0 1,1,b,5,1 1,1,b,5,1", "", "Remove the row if it is a copy"),
        (WHOLE + "1,2,a,3,1 " + WHOLE, "", "row 3 .* also has rows in another place"),
        ("1,1,a,1,0 1,1,a,2,0 1,1,a,3,1", "", "another value before"),
        ("1,1,a,2,0 1,2,b,5,0", "", "no rows are left .* no accepted look"),
        ("1,1,a,2,0 1,1,b,2,1", "", "every offer has the value 2"),
        ("1,1,a,2,0,1 1,1,b,5,1,1", ",look", "another row for the same look"),
        ("1,1,a,2,0,1 1,1,b,5,1,1", ",menu_size", "below the number of its offers"),
        ("1,1,a,2,0,4 1,1,b,5,1,7", ",menu_size", "another menu_size"),
    ],
)
def test_contradictions_are_refused_with_their_rows(rows, extra, cause):
    with pytest.raises(nv.InputError, match=cause):
        checked(rows, HEADER + extra)


def test_one_changed_value_is_noted_and_the_first_is_used():
    table = checked("1,1,a,7,0 1,1,b,5,0 1,1,a,-10,1")
    assert table.numbers["value"].tolist() == [7, 5, 7]
    assert "7 for -10 in row 2" in table.notes[0]


def test_a_chosen_offer_that_is_marked_throughout_is_accepted_at_its_last_look():
    table = checked("1,1,a,7,1 1,1,b,5,0 1,1,a,7,1")
    assert table.numbers["accepted"].tolist() == [0, 0, 1]
    assert "last of them" in table.notes[0]


def test_empty_cells_are_rejections_if_none_is_written_out():
    table = checked("1,1,a,7, 1,1,b,5,1")
    assert (table.numbers["accepted"].tolist(), table.dropped) == ([0, 1], ())
    assert "empty counts as no" in table.notes[0]


def test_numbered_copies_are_dropped():
    table = checked("1,1,a,2,0,1 1,1,b,5,1,2 1,1,a,2,0,1", HEADER + ",look")
    assert (len(table), table.dropped[0].reason) == (2, "duplicates an earlier row")


def test_sessions_of_different_subjects_are_different():
    rows = "1,1,a,2,1,T 1,1,a,3,1,J 2,1,a,4,0,J 2,1,b,5,1,"
    trials = describe(checked(rows, HEADER + ",subject"))
    assert trials.sessions == (("J", "1"), ("J", "2"), ("T", "1"))
    assert trials.chosen.tolist() == [3, 5, 2]


def test_files_that_reuse_trial_numbers_are_not_merged(tmp_path):
    for name, rows in (("a.csv", "1,1,a,2,1"), ("b.csv", "1,1,b,3,0")):
        (tmp_path / name).write_text(f"{HEADER}\n{rows}\n")
    with pytest.raises(nv.InputError, match=r"b.csv, line 2: .*a.csv, line 2"):
        nv.studies.search(sorted(tmp_path.iterdir()))
