"""Results folders: their contents, their safety, and opening them again."""

import base64
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

import naive
import neurovalue as nv
from neurovalue.io.folder import publish
from neurovalue.report._geometry_figures import FIGURES
from neurovalue.report._geometry_tables import TABLES
from neurovalue.results import to_json
from neurovalue.studies._geometry.result import FORMAT_VERSION

SAMPLES = Path(__file__).parent / "samples"
NAMES = {1: "<b id=x>1</b>", 2: "=1+1", 3: "$\\bad{$", 4: "神経\x1b[31m"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    table = naive.spikes(1, neurons=5, sessions=2, looks=300, curvature=1)
    table.loc[table.neuron == 1, "count"] = 0
    table["neuron"] = table.neuron.map(lambda n: NAMES.get(n, n))
    out = tmp_path_factory.mktemp("results")
    nv.report.write(nv.studies.geometry(table, n_resamples=99, rng=1, bins=8), out)
    return out


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_the_folder_has_every_file_and_the_report_stands_alone(folder):
    figures, tables = {f"figures/{n}.svg" for n in FIGURES}, {f"tables/{n}.csv" for n in TABLES}
    assert contents(folder).keys() == {"report.html", "result.json"} | figures | tables
    report = (folder / "report.html").read_text(encoding="utf-8")
    links = re.findall(r'(?:src|href)="([^#][^"]*)"', report)
    embedded = {base64.b64decode(link.removeprefix("data:image/svg+xml;base64,")) for link in links}
    assert embedded == {contents(folder)[name] for name in figures}
    for svg in embedded:
        assert ElementTree.fromstring(svg).find(".//{*}image") is None, "figures are all vector"


def test_tables_agree_with_the_result(folder):
    result = nv.studies.load(folder)
    tables = {name: pd.read_csv(folder / "tables" / f"{name}.csv") for name in TABLES}
    assert all(len(table) for table in tables.values())
    assert tables["curvature"].effect[1] == pytest.approx(result.curvature.bend.effect)
    assert (tables["tuning"].pvalue <= 0.05).sum() == result.tuning.tuned
    assert tables["components"].groupby("offers")["observed"].sum().tolist() == pytest.approx(
        [1] * 3
    )


def test_names_stay_text(folder):
    report = (folder / "report.html").read_text(encoding="utf-8")
    assert "&lt;b id=x&gt;" in report
    assert "<b id=x>" not in report
    assert "'=1+1" in pd.read_csv(folder / "tables" / "tuning.csv").neuron.tolist()
    assert NAMES[3] in (folder / "figures" / "tuning_examples.svg").read_text(encoding="utf-8")


def test_a_loaded_result_writes_the_same_folder(folder, tmp_path):
    nv.report.write(nv.studies.load(folder), tmp_path)
    assert contents(tmp_path) == contents(folder)


def holds(stored, loaded):
    """Whether everything in `stored` is in `loaded`, which may have newer keys as well."""
    if isinstance(stored, dict):
        return all(holds(item, loaded[key]) for key, item in stored.items())
    if isinstance(stored, list):
        return all(holds(*pair) for pair in zip(stored, loaded, strict=True))
    return stored == loaded


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_every_stored_format_opens_whole(version, tmp_path):
    sample = SAMPLES / f"geometry-format-{version}.json"
    stored, result = json.loads(sample.read_text(encoding="utf-8")), nv.studies.load(sample)
    assert stored.pop("format_version") == version
    assert holds(stored, to_json(result))
    assert result.verdict.headline in nv.report.write(result, tmp_path).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[:-30], "damaged"),
        (lambda text: text.replace('"format_version": 1', '"format_version": 99'), "Upgrade"),
        (lambda text: text.replace('"tuned"', '"other"'), "no field 'other'"),
        (lambda text: text.replace('"read": 5', '"read": "5"'), "expected int"),
        (lambda text: "[]", "not a neurovalue result"),
    ],
)
def test_other_json_is_refused(change, cause, folder, tmp_path):
    text = (folder / "result.json").read_text(encoding="utf-8")
    (tmp_path / "result.json").write_text(change(text), encoding="utf-8")
    with pytest.raises(nv.InputError, match=cause):
        nv.studies.load(tmp_path)


def test_a_new_run_removes_our_stale_files_and_no_others(tmp_path):
    publish(tmp_path, {"a": "1", "figures/old": "1", "figures/mine": "1"}, ())
    publish(tmp_path, {"a": "2"}, ["figures/old"])
    assert contents(tmp_path) == {"a": b"2", "figures/mine": b"1"}


@pytest.mark.parametrize("method", ["write_bytes", "replace"])
@pytest.mark.parametrize("failing_call", [1, 2, 3])
def test_a_failure_leaves_earlier_results_whole(method, failing_call, tmp_path, monkeypatch):
    publish(tmp_path, {"a": "1", "stale": "1", "c": "1"}, ())
    before, real, calls = contents(tmp_path), getattr(Path, method), []

    def fail_once(*arguments):
        calls.append(arguments)
        if len(calls) == failing_call:
            raise OSError(28, "No space left on device")
        return real(*arguments)

    monkeypatch.setattr(Path, method, fail_once)
    with pytest.raises(nv.InputError, match="No space left"):
        publish(tmp_path, {"b": "2", "a": "2", "c": "2"}, ["stale"])
    assert contents(tmp_path) == before
