import json
import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import dataclass, field

import numpy as np
import pytest
from typer.testing import CliRunner

import neurovalue as nv
from batch_support import (
    CALLS,
    SAMPLE_POPULATION,
    STUDIES,
    Tally,
    numbers,
    plain,
    run_job,
    sample_recording,
)
from neurovalue.cli import app
from neurovalue.resampling import Resampler, _checkpoint, _identity, _threads
from neurovalue.studies._provenance import opened
from neurovalue_core import simd
from places import SAMPLES, TESTS


def contents(folder):
    files = [path for path in folder.iterdir() if path.name != _checkpoint.LOCK]
    return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def resume(folder, n=100, **options):
    """How many replicates were reused, once the whole is seen to be right."""
    out, batch = run_job(Tally(), n, checkpoint=folder, **options)
    assert np.array_equal(out, run_job(Tally(), n)[0])
    return batch.reused


@pytest.mark.parametrize("name", CALLS)
def test_every_function_extends_its_checkpoint(name, tmp_path):
    call = CALLS[name]
    call(n_resamples=30, rng=1, checkpoint=tmp_path)
    size = (tmp_path / "chunks.bin").stat().st_size
    longer = call(n_resamples=50, checkpoint=str(tmp_path))
    assert np.array_equal(longer, call(n_resamples=50, rng=1), equal_nan=True)
    assert size < (tmp_path / "chunks.bin").stat().st_size < 2 * size, "20 more, and not 50"


@pytest.mark.parametrize("name", STUDIES)
def test_every_study_extends_its_checkpoint_and_takes_its_seed(name, tmp_path):
    first = STUDIES[name](n_resamples=4, rng=1, checkpoint=tmp_path)
    longer = STUDIES[name](n_resamples=9, checkpoint=tmp_path)
    assert first.provenance.resamples_reused == 0
    assert longer.provenance.resamples_reused >= 4
    assert numbers(longer) == numbers(plain(name))


def test_a_shorter_run_takes_the_beginning_and_writes_nothing(tmp_path):
    assert resume(tmp_path, 100) == 0
    before = contents(tmp_path)
    assert resume(tmp_path, 35) == 35
    assert contents(tmp_path) == before


def test_ctrl_c_loses_no_finished_chunk(tmp_path):
    def interrupt(step, done, total):
        if done >= 40:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_job(Tally(), 100, progress=interrupt, workers=2, checkpoint=tmp_path)
    assert resume(tmp_path) == 40


KILLED = """
import sys, time
from batch_support import Tally, run_job
def wait(step, done, total):
    if done == 30:
        print(flush=True)
        time.sleep(60)
run_job(Tally(), 100, progress=wait, checkpoint=sys.argv[1])
"""


def test_a_running_job_locks_its_checkpoint_and_a_kill_frees_it(tmp_path):
    command = [sys.executable, "-c", KILLED, tmp_path]
    with subprocess.Popen(command, cwd=TESTS, stdout=subprocess.PIPE) as other:
        try:
            assert other.stdout.readline()
            with pytest.raises(nv.InputError, match=r"checkpoint .* in use by another run"):
                resume(tmp_path)
        finally:
            other.kill()
    assert resume(tmp_path) == 30


@pytest.mark.skipif(not hasattr(signal, "SIGXFSZ"), reason="no limit on file sizes here")
def test_a_full_disk_stops_the_run_and_keeps_what_was_saved(tmp_path):
    import resource

    resume(tmp_path / "whole")
    room = int(0.45 * (tmp_path / "whole/chunks.bin").stat().st_size)
    script = f"""
import resource, sys
from batch_support import Tally, run_job
resource.setrlimit({resource.RLIMIT_FSIZE}, ({room}, {room}))
run_job(Tally(), 100, checkpoint=sys.argv[1])
"""
    command = [sys.executable, "-c", script, tmp_path / "full"]
    done = subprocess.run(command, cwd=TESTS, capture_output=True, text=True)
    assert "InputError: The checkpoint" in done.stderr
    assert "cannot be written" in done.stderr
    assert resume(tmp_path / "full") == 40
    assert resume(tmp_path / "full") == 100, "chunks after the torn one count too"


def test_chunks_are_flushed_as_the_run_goes_and_a_failed_flush_is_told(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    resume(tmp_path, 10)
    monkeypatch.setattr(_checkpoint, "_SYNC_S", 0.001)
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(nv.InputError, match=r"checkpoint .* No space left"):
        run_job(Tally(), 5000, progress=lambda *_: time.sleep(0.01), checkpoint=tmp_path)
    monkeypatch.undo()
    assert resume(tmp_path, 5000) < 5000


def test_damage_anywhere_costs_only_the_chunk_that_it_touches(tmp_path):
    resume(tmp_path, 30)
    file = tmp_path / "chunks.bin"
    whole = file.read_bytes()
    for at in range(0, len(whole), 13):
        file.write_bytes(whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :])
        assert resume(tmp_path, 30) == 20
        file.write_bytes(whole[:at])
        assert resume(tmp_path, 30) == 10 * (3 * at // len(whole))
        assert resume(tmp_path, 30) == 30


def test_chunks_of_another_checkpoint_are_never_taken(tmp_path):
    nv.neural.poisson_resample([[1.0]], 3, rng=1, checkpoint=tmp_path / "a")
    drawn = nv.neural.poisson_resample([[9.0]], 3, rng=1, checkpoint=tmp_path / "b")
    shutil.copy(tmp_path / "a/chunks.bin", tmp_path / "b")
    assert np.array_equal(nv.neural.poisson_resample([[9.0]], 3, checkpoint=tmp_path / "b"), drawn)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"rng": 2}, "its seed is 1, not 2"),
        ({"zscore": True}, "its option zscore is False, not True"),
        ({"population": SAMPLE_POPULATION[::-1]}, "other data"),
    ],
)
def test_another_job_is_refused_and_changes_nothing(change, cause, tmp_path):
    job = {"population": SAMPLE_POPULATION, "n_resamples": 5, "rng": 1, "checkpoint": tmp_path}
    nv.neural.linearized_null(**job)
    before = contents(tmp_path)
    with pytest.raises(nv.InputError, match=f"checkpoint .* another job: .*{cause}"):
        nv.neural.linearized_null(**job | change)
    with pytest.raises(nv.InputError, match="of linearized_null, not poisson_resample"):
        CALLS["poisson_resample"](rng=1, checkpoint=tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"draws_version": 0, "neurovalue": "0.0.1"}, "neurovalue 0.0.1 made it"),
        ({"format_version": 99}, "Upgrade"),
        ({"seed": "1"}, "damaged"),
        ({"surplus": 1}, "damaged"),
        ({"neurovalue": "0.0.1"}, None),
    ],
)
def test_another_release_may_resume_only_if_it_draws_alike(change, cause, tmp_path):
    resume(tmp_path)
    file = tmp_path / "checkpoint.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    before = contents(tmp_path)
    if cause:
        with pytest.raises(nv.InputError, match=f"checkpoint .*{cause}"):
            resume(tmp_path)
    else:
        assert resume(tmp_path) == 100
    assert contents(tmp_path) == before


def test_draws_that_changed_without_a_new_version_are_noticed(tmp_path):
    resume(tmp_path)
    before = contents(tmp_path)
    with pytest.raises(nv.InputError, match=r"checkpoint .* come out otherwise"):
        run_job(Tally(offset=1), 200, checkpoint=tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.skipif(len(simd.AVAILABLE) < 2, reason="this processor has one level")
def test_a_run_resumes_with_other_vector_instructions_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setenv("NEUROVALUE_SIMD", "portable")
    STUDIES["search"](n_resamples=4, rng=1, checkpoint=tmp_path)
    monkeypatch.setenv("NEUROVALUE_SIMD", "avx2")
    mixed = STUDIES["search"](n_resamples=60, checkpoint=tmp_path)
    unmixed = STUDIES["search"](n_resamples=60, rng=1)
    assert mixed.provenance.vector_instructions == "portable, avx2"
    assert np.allclose(
        mixed.decoy.chose_best.interval, unmixed.decoy.chose_best.interval, atol=1e-4
    )


@pytest.mark.parametrize("name", ["notes.txt", "checkpoint.json", "chunks.bin"])
def test_a_foreign_folder_is_left_alone(name, tmp_path):
    (tmp_path / name).write_text('{"epoch": 3}')
    before = contents(tmp_path)
    for path in (tmp_path, tmp_path / name, tmp_path / name / "below", "", 7):
        with pytest.raises(nv.InputError, match="checkpoint"):
            resume(path)
    assert contents(tmp_path) == before


def test_a_run_that_saved_nothing_leaves_the_folder_free(tmp_path):
    with pytest.raises(nv.InputError, match="resamples"):
        run_job(Tally(), 0, rng=5, checkpoint=tmp_path)
    assert resume(tmp_path) == 0


def test_jobs_of_one_purpose_are_kept_apart(tmp_path):
    for reused in (0, 40):
        resampler = Resampler.create(1, 1, checkpoint=tmp_path)
        with resampler.opened("test"):
            first, second = (resampler.run(Tally(offset), 20, "x") for offset in (0, 1))
        assert np.array_equal(first + 1, second)
        assert resampler.batch.reused == reused


@pytest.mark.parametrize("version", range(1, _identity.FORMAT_VERSION + 1))
def test_every_stored_format_resumes(version, tmp_path, monkeypatch):
    """The sample has 12 replicates in three chunks, of which the second is damaged."""
    folder = shutil.copytree(SAMPLES / f"checkpoint-format-{version}", tmp_path / "saved")
    fresh, computed = nv.neural.linearized_null(SAMPLE_POPULATION, n_resamples=20, rng=1), []

    def on_threads(job, key, out, gaps, threads):
        computed.extend(gaps)
        return _threads.on_threads(job, key, out, gaps, threads)

    monkeypatch.setattr("neurovalue.resampling._batch.on_threads", on_threads)
    resumed = nv.neural.linearized_null(SAMPLE_POPULATION, n_resamples=20, checkpoint=folder)
    assert computed == [range(4, 8), range(12, 20)]
    for name, values in vars(fresh).items():
        assert np.allclose(getattr(resumed, name), values, rtol=1e-6)


def test_the_command_resumes_from_a_moved_file_and_refuses_other_rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = nv.simulate.risky_choice(people=1, blocks=2, rng=1).trials
    for name, rows in (("a.csv", table), ("b.csv", table), ("c.csv", table[1:])):
        rows.to_csv(name, index=False)
    first = nv.studies.risk("a.csv", n_resamples=20, checkpoint="saved")
    said = CliRunner().invoke(app, ["risk", "b.csv", "--checkpoint", "saved"]).stdout
    assert nv.studies.load("results/risk").settings.seed == first.settings.seed
    assert "resamples from the checkpoint" in said
    refusal = CliRunner().invoke(app, ["risk", "c.csv", "--checkpoint", "saved"]).exception
    assert isinstance(refusal, nv.InputError)
    assert "checkpoint saved belongs to another job: it is of other data" in str(refusal)


def test_every_command_that_resamples_has_both_options():
    import typer.main

    def commands(group):
        for command in getattr(group, "commands", {}).values():
            yield from (command, *commands(command))

    options = [{p.name for p in c.params} for c in commands(typer.main.get_command(app))]
    resampling = [names for names in options if "resamples" in names]
    assert len(resampling) >= 7
    assert all({"scheduler", "checkpoint"} <= names for names in resampling)


def test_the_error_of_a_sampled_pvalue_is_its_spread_over_seeds():
    value, count = np.random.default_rng(3).normal(size=(2, 200))
    tests = [
        nv.neural.mutual_information_test(value, count, n_resamples=200, rng=seed)
        for seed in range(400)
    ]
    spread = np.std([test.pvalue for test in tests])
    assert np.mean([test.pvalue_error for test in tests]) == pytest.approx(spread, rel=0.12)


def test_the_studies_give_each_sampled_pvalue_its_error():
    found = plain("geometry")
    tests = found.curvature.bend, found.published.pc1, found.decoding.in_sample.angle_deg
    pairs = [(t.pvalue, t.pvalue_error) for t in (*tests, *found.tuning.neurons)]
    people = plain("risk").subjects
    p, errors = np.array(pairs + [(s.fit_pvalue, s.fit_pvalue_error) for s in people]).T
    assert np.allclose(errors, np.sqrt(p * (1 - p) / 9))
    assert "Monte Carlo error" in found.verdict.published


def test_a_setting_that_a_checkpoint_lacks_counts_as_its_default(tmp_path):
    @dataclass
    class Released:
        ridge: float = 0.0

    @dataclass
    class Later(Released):
        degree: int = 4
        names: list = field(default_factory=list)

    def reused(settings):
        resampler = Resampler.create(1, 1, checkpoint=tmp_path)
        with opened(resampler, "test", settings):
            resampler.run(Tally(), 20, "test")
        return resampler.batch.reused

    assert (reused(Released()), reused(Later())) == (0, 20)
    with pytest.raises(nv.InputError, match="its option degree is 4, not 3"):
        reused(Later(degree=3))


def test_only_the_job_that_changed_is_computed_anew(tmp_path):
    class Revised(Tally):
        draws_version = 2

    def reused(job, *more):
        resampler = Resampler.create(1, 1, checkpoint=tmp_path)
        with resampler.opened("test"):
            resampler.run(Tally(), 20, "kept")
            driver = resampler.given(*more) if more else resampler
            assert driver.run(job, 7, "changed")[0, 0] == job.offset
        return resampler.batch.reused

    assert reused(Tally()) == 0
    assert [reused(Revised(1)), reused(Revised(1))] == [20, 27]
    assert [reused(Tally(2), "a"), reused(Tally(3), "b"), reused(Tally(2), "a")] == [20, 20, 27]


def test_an_object_cannot_identify_a_checkpoint_since_it_may_gain_fields():
    with pytest.raises(TypeError, match="Tally"):
        _identity.digest([Tally()])


def test_a_released_checkpoint_of_geometry_gives_back_every_unchanged_job(tmp_path):
    """It holds 20 tuning shuffles, 20 of both kinds of control, and 100 label shuffles."""
    folder = shutil.copytree(SAMPLES / "checkpoint-format-1-geometry", tmp_path / "saved")
    options = {"bins": 3, "pseudotrials": 4, "n_resamples": 20}
    resumed = nv.studies.geometry(sample_recording(), checkpoint=folder, **options)
    fresh = nv.studies.geometry(sample_recording(), rng=1, **options)
    assert resumed.provenance.resamples_reused == 160
    assert resumed.curvature.bend.pvalue == fresh.curvature.bend.pvalue
    assert resumed.published.pc1.control_mean == pytest.approx(fresh.published.pc1.control_mean)
