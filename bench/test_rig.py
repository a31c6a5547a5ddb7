"""The rig's loop: the targets of `rig timing`."""

import pytest

import neurovalue as nv


@pytest.mark.benchmark(group="rig timing, wall time")
@pytest.mark.parametrize("rate_hz", [1000, 2000])
def test_the_loop_meets_its_targets(benchmark, tmp_path, rate_hz):
    (tmp_path / "rig.toml").write_text(f"[loop]\nrate_hz = {rate_hz}")
    result = benchmark.pedantic(nv.studies.timing, kwargs={"rig": tmp_path / "rig.toml"})
    assert min(run.min_us for run in result.runs().values()) >= 0
    assert [f"{t.aim}: {t.found}" for t in result.targets if not t.met] == []
