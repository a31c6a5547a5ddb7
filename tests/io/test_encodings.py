"""Labels keep their letters, or a note says which encoding was taken."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import neurovalue as nv
from neurovalue.cli import app
from neurovalue.io._text import decode

PATH = Path("a.csv")
POLISH = "subject,choice\nŁukasz,1\n"
LABELS = st.sampled_from(["né", "°C", "€5", "ÄÖÜ", "Ã", "ÿ", "µs", "½", "a", "007"])
USUAL = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


@given(st.lists(LABELS, min_size=1, max_size=9), st.sampled_from(",;\t"))
def test_the_usual_encodings_need_no_option(labels, separator):
    text = "".join(f"{label}{separator}0.5\n" for label in ("neuron", *labels))
    for encoding in USUAL:
        decoded = decode(PATH, text.encode(encoding))
        assert decoded.utf8.decode() == text, encoding
        assert bool(decoded.notes) == (encoding == "cp1252" and not text.isascii())


def test_a_guess_is_named_with_a_letter_to_check():
    (note,) = decode(PATH, POLISH.encode("cp1250")).notes
    assert "Windows-1252" in note
    assert "'£'" in note


def test_a_wrong_or_unknown_encoding_is_refused():
    with pytest.raises(nv.InputError, match="is not text in utf-8"):
        decode(PATH, POLISH.encode("cp1250"), "utf-8")
    for name in ("polish", "hex", "a\0"):
        with pytest.raises(nv.InputError, match="no encoding of text"):
            decode(PATH, b"a", name)


def test_a_stray_zero_byte_does_not_make_it_utf_16():
    for padding in (b"", b" "):
        with pytest.raises(nv.InputError, match="is not text"):
            decode(PATH, b"subject,choice\na\0b,1\n" + padding)


def test_the_option_gives_the_right_letters(tmp_path):
    trials = nv.simulate.risky_choice(people=1, rng=1).trials.assign(subject="Łukasz")
    trials.to_csv(path := tmp_path / "a.csv", encoding="cp1250")
    options = ["--encoding", "cp1250", "--resamples", "9", "--out", str(tmp_path)]
    CliRunner().invoke(app, ["risk", str(path), *options], catch_exceptions=False)
    result = json.loads((tmp_path / "result.json").read_bytes())
    assert result["subjects"][0]["subject"] == "Łukasz"
    assert "The text was read as cp1250." in result["data"]["notes"]
