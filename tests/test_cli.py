"""The program and the examples, run as a user runs them."""

import json
from pathlib import Path

import pytest

import naive
import neurovalue as nv
from program import python, run

EXAMPLES = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))


def test_the_demo_finds_its_planted_bend_and_prints_the_report(tmp_path):
    done = run("demo", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert "The code for value is curved." in done.stdout
    assert Path(done.stdout.split("Report: ")[1].strip()).is_file()


def test_options_reach_the_study_and_a_terminal_gets_progress_bars(tmp_path):
    table = naive.spikes(1).rename(columns={"neuron": "Unit"}).eval("Hz = 2 * count")
    table.drop(columns="count").to_csv(tmp_path / "t.tsv", sep="\t", index=False)
    options = "--column neuron=unit --column rate=Hz --window-ms 500 --where look=1 --where look=2"
    options += " --bins 5 --pseudotrials 9 --zscore --decoy-ridge 3"
    options += " --tracked --seed 4 --resamples 49 --workers 2"
    done = run("geometry", "t.tsv", *options.split(), cwd=tmp_path, FORCE_COLOR="1", TERM="xterm")
    assert done.returncode == 0
    assert "label shuffles" in done.stderr
    assert f"Left out {(table.look > 2).sum()} rows" in done.stdout
    saved = json.loads((tmp_path / "results/geometry/result.json").read_text(encoding="utf-8"))
    assert saved["settings"] == {
        "seed": 4,
        "resamples": 49,
        "most_bins": 5,
        "pseudotrials": 9,
        "zscore": True,
        "decoy_ridge": 3,
        "tracked": True,
        "window_ms": 500,
        "columns": {"neuron": "unit", "rate": "Hz"},
        "where": {"look": ["1", "2"]},
    }


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.csv", "absent.csv cannot be read"),
        ("t.csv", "t.csv, line 3, column 'value': 'high' is not a number"),
        ("t.csv --where juice", "--where takes NAME=VALUE"),
        ("t.csv --column value=a --column value=b", "more than one column"),
        ("t.csv --resamples 0", "resamples must be"),
        ("t.csv --out t.csv/results", "t.csv is not a folder"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(arguments, cause, tmp_path):
    (tmp_path / "t.csv").write_text("neuron,value,count\na,1,2\na,high,3\n")
    done = run("geometry", *arguments.split(), cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]


def test_the_options_of_search_reach_its_study(tmp_path):
    looks = nv.simulate.menu_search(sessions=3, trials=100, neurons=1, rng=1).looks
    looks.rename(columns={"offer": "item"}).to_csv(tmp_path / "t.csv", sep=";", index=False)
    options = "--column offer=item --where menu_size=7 --distinct-offers --look-ms 300"
    options += " --overhead-ms 2000 --seed 4 --resamples 49"
    done = run("search", "t.csv", *options.split(), cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert f"Left out {(looks.menu_size == 4).sum()} rows" in done.stdout
    assert vars(nv.studies.load(tmp_path / "results/search").settings) == {
        "seed": 4,
        "resamples": 49,
        "distinct_offers": True,
        "look_ms": 300,
        "overhead_ms": 2000,
        "columns": {"offer": "item"},
        "where": {"menu_size": ("7",)},
    }


@pytest.mark.parametrize("command", ["geometry", "search", "power", "simulate menu-search"])
def test_help_imports_nothing_heavy(command, tmp_path):
    done = python("-X", "importtime", "-m", "neurovalue", *command.split(), "--help", cwd=tmp_path)
    assert "--seed" in done.stdout
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert not imported & {"numpy", "pandas", "numba", "matplotlib"}


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_examples_run(example, tmp_path):
    done = python(example, cwd=tmp_path, CFLAGS="-O0 -g0")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout
