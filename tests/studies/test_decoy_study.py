"""The decoy analyses within `geometry`, and the normalisation control."""

import numpy as np
import pytest

import naive
import neurovalue as nv
from neurovalue.neural._normalisation import shift, split_contexts
from neurovalue.simulate._spikes import SpikeModel

SMALL = {"n_resamples": 19, "rng": 1, "pseudotrials": 12}


def test_a_planted_bend_gives_a_held_out_effect_beyond_its_controls():
    model = SpikeModel(
        neurons=25, sessions=25, looks=4000, median_count=40, tuning=1.5, curvature=1
    )
    table = model.simulate(np.random.default_rng(1)).drop(columns=["accepted", "look"])
    result = nv.studies.geometry(table, bins=12, n_resamples=19, rng=1, decoy_ridge=500)
    found = result.decoy
    assert (found.pair, found.middle.pair) == ((11, 12), (6, 7))
    assert len(found.held_out.slopes) == len(found.middle.in_sample.control.slopes) == 50
    assert found.held_out.slope > found.held_out.control.slope + 0.1
    assert f"{found.held_out.slope:.3f}" in result.verdict.decoy
    assert found.simulated["curved"].ideal.slope == pytest.approx(0.16, abs=0.01)
    assert found.simulated["linear"].ideal.slope == pytest.approx(0, abs=0.01)


def test_a_folded_code_is_said_to_reverse_the_pair():
    table = naive.spikes(1, distinct_values=6, looks=300).drop(columns="accepted")
    means = np.array([2, 5, 8, 11, 14, 6])[(5 * table.value).round().astype(int)]
    folded = table.assign(count=np.random.default_rng(1).poisson(means))
    assert "reverse the pair" in nv.studies.geometry(folded, **SMALL).verdict.decoy


def test_the_ridge_leaves_the_published_slope_alone():
    table = naive.spikes(2).drop(columns="accepted")
    plain, ridged = (nv.studies.geometry(table, bins=5, decoy_ridge=r, **SMALL) for r in (0, 100))
    assert plain.decoy.in_sample.slope == ridged.decoy.in_sample.slope
    assert plain.decoy.held_out.slope != ridged.decoy.held_out.slope
    assert "decoy decoding of a middle pair" in [entry.analysis for entry in plain.skipped]


def test_rates_get_slopes_without_controls_and_three_bins_get_none():
    table = naive.spikes(3).drop(columns="accepted")
    rates = nv.studies.geometry(table.rename(columns={"count": "rate"}), bins=4, **SMALL).decoy
    assert np.isfinite(rates.held_out.slope)
    assert np.isnan(rates.held_out.control.slope)
    few = nv.studies.geometry(table, bins=3, **SMALL)
    assert np.isnan(few.decoy.held_out.slope)
    assert "decoy decoding" in [entry.analysis for entry in few.skipped]


def normalised(seed, pull):
    """After a high first offer, later ones are coded as if their value were higher by `pull`."""
    rng = np.random.default_rng(seed)
    table = naive.spikes(seed, neurons=30, sessions=3, looks=3000)
    first = table.groupby(["neuron", "trial"]).value.transform("first")
    coded = table.value + pull * ((table.look > 1) & (first > 0.5))
    slope = rng.uniform(-15, 15, 31)[table.neuron]
    return table.assign(count=rng.poisson(20 + slope * coded))


@pytest.mark.parametrize("pull", [0, 0.1])
def test_the_shift_recovers_a_planted_effect_of_the_first_offer(pull):
    contexts, excluded = split_contexts(naive.arranged(normalised(4, pull)).recording, 10)
    found = shift(contexts)
    assert not excluded
    assert contexts.split == pytest.approx(0.5, abs=0.03)
    assert not contexts.low.recording.is_first.any()
    gain = np.polyfit(range(10), found.decoded_bins[0], 1)[0]
    for half in (found.low_values_bins, found.high_values_bins):
        assert half.mean == pytest.approx(10 * pull * gain, abs=3 * half.standard_error)
        assert (half.pvalue < 0.01) == bool(pull)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda t: t.drop(columns="look"), "columns trial and look"),
        (lambda t: t.assign(look=t.look + 1), "counted from 0 or 1"),
        (lambda t: t[t.look == 1], "no trial has both"),
        (lambda t: t[t.trial < 12], "too few neurons"),
    ],
)
def test_the_control_says_why_it_cannot_run(change, reason):
    assert reason in split_contexts(naive.arranged(change(naive.spikes(5))).recording, 10)[0]


def test_a_first_look_that_was_filtered_out_is_not_mistaken():
    table = naive.spikes(6, looks=600).eval("look = look - 1").drop(columns="accepted")
    result = nv.studies.geometry(table, where={"look": [1, 2, 3]}, bins=4, **SMALL)
    assert result.decoy.normalisation is None
    assert any("no trial has both" in entry.reason for entry in result.skipped)
