"""EyeLink's ASC files. Remote mode and the converter's options are tried on made-up files."""

import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import neurovalue as nv

TABLES = ("samples", "fixations", "saccades", "blinks", "messages")
OPENING = """** DATE: today
MSG\t90 !CAL gains
   1.5  2.5
START\t100 \t{eyes}\tSAMPLES\tEVENTS
PRESCALER\t1
EVENTS\tGAZE\t{eyes}\tRATE\t{rate}\tTRACKING\tCR
SAMPLES\tGAZE\t{eyes}\t{more}RATE\t{rate}\tTRACKING\tCR
"""
BODY = """100\t 1.5\t 2.5\t 900.0\t...
SBLINK L 101
101\t   .\t   .\t   0.0\tI..
EBLINK L 101\t101\t1
MSG\t102 -14 target on
MSG\t102 17
EFIX L   90\t100\t11\t 1.5\t 2.5\t 900
ESACC L  101\t102\t2\t 1.5\t 2.5\t   .\t   .\t 0.00\t 0
SFIX L 103
BUTTON\t103\t5\t1
END\t104 \tSAMPLES\tEVENTS
"""


def asc(body=BODY, eyes="LEFT", rate="1000.00", more=""):
    return OPENING.format(eyes=eyes, rate=rate, more=more) + body


def read(folder, content):
    (folder / "r.asc").write_bytes(content.encode() if isinstance(content, str) else content)
    return nv.io.read_asc(folder / "r.asc")


@pytest.mark.parametrize("name", ["mono1000", "mono2000", "bino500", "bino1000_excerpt"])
def test_real_recordings_agree_with_a_plain_reading(real_data, name):
    file = real_data(f"eyelink/{name}.asc")
    r, lines = nv.io.read_asc(file), file.read_text().splitlines()
    for table, word in zip(TABLES[1:], ("EFIX", "ESACC", "EBLINK", "MSG"), strict=True):
        assert len(getattr(r, table)) == sum(line.startswith(word) for line in lines)
    cells = [line.split()[1:-1] for line in lines if line[:1].isdigit()]
    plain = [[np.nan if cell == "." else float(cell) for cell in row] for row in cells]
    read_as = r.samples.iloc[:, 2:-1].fillna({c: 0 for c in r.samples if "pupil" in c})
    np.testing.assert_array_equal(read_as, plain)
    assert set(r.samples.groupby("block").time_ms.diff().dropna()) == {1000 / r.blocks.rate_hz[0]}
    assert not any("unknown" in note for note in r.notes)


def test_each_kind_of_line(tmp_path):
    r = read(tmp_path, asc())
    np.testing.assert_array_equal(
        r.samples.iloc[:, :5], [[100, 1, 1.5, 2.5, 900], [101, 1, *[np.nan] * 3]]
    )
    assert r.samples["flags"].tolist() == ["...", "I.."]
    assert r.messages.to_numpy().tolist() == [
        [90, "!CAL gains\n1.5  2.5", 90, 0, 0],
        [116, "target on", 102, -14, 1],
        [102, "17", 102, 0, 1],
    ]
    assert r.fixations.to_numpy().tolist() == [["left", 90, 100, 11, 1.5, 2.5, 900, 1]]
    assert r.saccades.end_x.isna().all()
    assert (r.buttons.button[0], r.header) == (5, ("DATE: today",))
    assert r.notes == ("Left out: 1 event that began and never ended.",)


@pytest.mark.parametrize(
    ("more", "cells", "expected"),
    [
        ("HTARGET\t", "... \t4717.0\t3908.0\t 611.2 .............", {"target_distance_mm": 611.2}),
        ("HTARGET\t", "...\t  .\t  .\t  . M............", {"target_flags": "M............"}),
        ("HTARGET\t", "...", {"flags": "..."}),
        ("VEL\tRES\tINPUT\t", "4\t5\t6\t7\t127.0\t...", {"right_y_velocity": 5, "input": 127}),
        ("", "127.0\t...", {"unnamed_1": 127}),
        ("", "", {}),
    ],
)
def test_remote_mode_and_further_columns(tmp_path, more, cells, expected):
    row = read(tmp_path, asc(f"100\t1\t2\t3\t{cells}\nEND 101\n", "RIGHT", more=more)).samples.iloc[
        0
    ]
    expected |= {"right_x": 1, "right_y": 2, "right_pupil": 3}
    assert {name: row[name] for name in expected} == expected


def test_eyes_may_change_between_blocks(tmp_path):
    later = asc("200 1 2 3 4 5 6 .....\n201 . . 0.0 ...\nEND 202\n", "LEFT\tRIGHT")
    samples = read(tmp_path, asc() + later).samples
    assert samples.block.tolist() == [1, 1, 2, 2]
    np.testing.assert_array_equal(samples.right_x, [np.nan, np.nan, 4, np.nan])


@pytest.mark.parametrize("times", ["100 101 101 102", "100.5 101.0 101.5 102.0"])
def test_2000_hz_gets_its_half_milliseconds(tmp_path, times):
    body = "".join(f"{time} 1 2 3 ...\n" for time in times.split())
    assert read(tmp_path, asc(body, rate="2000.00")).samples.time_ms.tolist() == [
        100.5,
        101,
        101.5,
        102,
    ]


def test_events_only(tmp_path):
    lines = [line for line in asc().splitlines() if not line.startswith(("10", "SAMPLES"))]
    r = read(tmp_path, "\n".join(lines))
    assert [len(getattr(r, table)) for table in TABLES] == [0, 1, 1, 1, 3]
    assert (r.blocks.rate_hz[0], list(r.samples)) == (1000, ["time_ms", "block"])


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
        lambda text: text.replace("\t", "  "),
        lambda text: text.replace("\t 1.5", "\t 1,5"),
    ],
)
def test_however_it_was_saved(tmp_path, save):
    clean, saved = read(tmp_path, asc()), read(tmp_path, save(asc()))
    for table in TABLES:
        pd.testing.assert_frame_equal(getattr(clean, table), getattr(saved, table))


def test_a_file_cut_within_a_number_does_not_invent_one(tmp_path):
    r = read(tmp_path, asc("100 1 2 1138.0\n101 1 2 11"))
    assert r.samples.left_pupil.tolist() == [1138]
    assert "ends within line 9" in r.notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "not an ASC file"),
        (b"SR_RESEARCH_1000FILE\n\0", "is an EDF file"),
        ("100 1 2 3\n", "line 1: a sample has no START"),
        ("MSG 1 TRIALID 1\n100\t1.0\t2.0\t3.0\t...\n", "line 2: a sample has no START"),
        (asc() + "MSG 200 go\nSAMPLES GAZE LEFT\n", "line 20: SAMPLES has no START"),
        (asc("100 1 2 3 ...\n101 9 1 2 3 ...\n"), "line 9: it has more columns"),
        (asc("100 1 2 3 ...\n\0\0"), "line 9: it has a zero byte"),
        (asc("100 1 2 3 ...\n101 1 x 3 ...\n"), "line 9: 'x' is not a number"),
        (asc("100 1 2 3 ...\n99 1 2 3 ...\n"), "line 9: its time is before"),
        (asc("100 1 2 3 ...\n", "LEFT\tRIGHT"), "line 8: the sample has too few columns"),
        (asc("EFIX L 1 2 3 4\n"), "line 8: it should have 6 numbers"),
    ],
)
def test_damage_names_its_line(tmp_path, content, message):
    with pytest.raises(nv.InputError, match=message):
        read(tmp_path, content)


def test_a_form_feed_among_the_samples_is_a_space(tmp_path):
    samples = read(tmp_path, asc("100 1 2 3 ...\n101 4 5\f6 ... \f\n")).samples
    assert samples.left_pupil.tolist() == [3, 6]


@given(
    st.lists(
        st.tuples(st.integers(0, len(asc())), st.sampled_from(b"\n \t.,-09eLS\xff")), max_size=6
    )
)
def test_any_damage_is_read_or_refused(tmp_path_factory, changes):
    data = bytearray(asc().encode())
    for at, byte in changes:
        data[at : at + 1] = [byte]
    try:
        found = read(tmp_path_factory.getbasetemp(), bytes(data)).samples.time_ms.notna().all()
    except nv.InputError as refusal:
        found = "r.asc" in str(refusal)
    assert found
