"""Artefacts, trials that were entered twice, and neurons that were not really recorded apart."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import naive
from geometry_support import curvature, geometry, numbers_of, table_of
from neurovalue.neural._accidents.hashes import first_alike, hashed, of_runs
from neurovalue.neural._accidents.screen import screen

BENT = naive.untidy(1, bend=0.2)
TOGETHER = naive.untidy(2)
APART = naive.untidy(3, sessions=5, neurons=1)


def screened(table):
    return screen(naive.arranged(table))


def places(found):
    return [(each.kind, each.session, each.first, each.last) for each in found.accidents]


def with_count(table, rows, count):
    return table.assign(count=table["count"].mask(rows, count))


def test_an_artefact_trial_is_named_and_cannot_hide_a_bend():
    is_hit = BENT.trial == 17
    found = curvature(with_count(BENT, is_hit, 255))
    assert found.bend.pvalue == 0.01
    assert numbers_of(found) == pytest.approx(numbers_of(curvature(BENT[~is_hit])))
    assert places(found) == [("artefact", "0", "trial 17", "trial 17")]
    assert [each.rows for each in found.dropped] == [20]
    assert found.cautions[0].endswith("trial 17 of session 0 (20 neurons).")


def test_an_artefact_is_left_out_of_the_whole_study():
    found = geometry(with_count(BENT, BENT.trial == 17, 255))
    assert found.verdict.headline == "The code for value is curved."
    assert "as artefacts" in found.verdict.cautions[0]
    assert (found.data.rows_read, found.data.rows_used) == (4000, 3980)
    assert {neuron.curve.trials.sum() for neuron in found.tuning.neurons} == {199}


def test_one_neurons_artefact_costs_one_row():
    found = screened(with_count(BENT, (BENT.trial == 17) & (BENT.neuron == 2), 255))
    assert found.cautions == (
        "Left out 1 row as an artefact, with firing far beyond all the rest: trial 17 of session "
        "0 (neuron 2).",
    )


def test_without_trials_or_sessions_an_artefact_is_named_by_its_row():
    table = with_count(APART, APART.index == 407, 255).drop(columns=["trial", "session"])
    (accident,) = screened(table).accidents
    assert (accident.session, accident.first[:7], accident.neurons) == (None, "row 407", ("2",))


@pytest.mark.parametrize("gain", [0, 3])
def test_a_trial_that_is_wild_only_for_all_neurons_together_is_an_artefact(gain):
    table = with_count(TOGETHER, TOGETHER.trial == 7, gain * TOGETHER["count"])
    assert places(screened(table)) == [("artefact", "0", "trial 7", "trial 7")]
    assert not screened(table[table.neuron == 0]).accidents


def test_a_code_for_missing_among_rates_is_an_artefact():
    table = with_count(APART, APART.index == 7, -999).rename(columns={"count": "rate"})
    assert places(screened(table)) == [("artefact", "0", "trial 7", "trial 7")]


def test_a_burst_to_each_offer_of_a_rare_value_is_no_artefact():
    table = naive.untidy(4, levels=5)
    is_rare = table.trial % 70 == 0
    table = table.assign(value=table.value.mask(is_rare, 1.5))
    assert not screened(with_count(table, is_rare, table["count"] + 200)).accidents


def test_a_huge_value_does_not_hide_an_artefact():
    table = with_count(TOGETHER, TOGETHER.trial == 7, 0)
    assert len(screened(table.assign(value=1e50 * table.value)).accidents) == 1


def entered_again(table, rows):
    again = table[rows]
    return pd.concat([table, again.assign(trial=again.trial + 200)])


def test_half_of_the_trials_entered_again_give_the_verdict_of_the_original():
    found = curvature(entered_again(TOGETHER, TOGETHER.trial < 100))
    assert numbers_of(found) == pytest.approx(numbers_of(curvature(TOGETHER)))
    assert places(found) == [("copy", "0", "trial 200", "trial 299")]
    assert [each.rows for each in found.dropped] == [2000]
    assert "entered twice" in found.cautions[0]


def test_a_short_copy_is_found_where_many_neurons_repeat():
    table = entered_again(TOGETHER, TOGETHER.trial.between(20, 24))
    assert places(screened(table)) == [("copy", "0", "trial 220", "trial 224")]


@pytest.mark.parametrize("levels", [None, 3])
def test_copies_of_single_neurons_are_found_but_for_their_ends(levels):
    table = naive.untidy(3, sessions=5, neurons=1, levels=levels)
    found = screened(entered_again(table, table.trial < 100))
    assert [each.session for each in found.accidents] == list("01234")
    assert np.isin(np.arange(len(table)), found.recording.origin).all()
    assert len(found.recording.origin) <= len(table) + 10


def test_a_copy_that_was_saved_in_single_precision_is_found():
    again = APART[APART.trial < 100].eval("trial = trial + 200").astype({"value": np.float32})
    assert screened(pd.concat([APART, again])).dropped[0].rows > 400


def in_another_order(table):
    return table.assign(trial=np.random.default_rng(1).permutation(400)[table.trial])


FIVE_LEVELS = naive.untidy(5, neurons=10, levels=5)
SCATTERED = {
    "100 rows of neuron 0 repeat the value": entered_again(APART, APART.trial % 2 == 0),
    "trials repeat the value and every": entered_again(FIVE_LEVELS, FIVE_LEVELS.trial % 2 == 0),
    "neuron 0 has an exact twin": in_another_order(entered_again(APART, APART.trial >= 0)),
}


@pytest.mark.parametrize("words", SCATTERED)
def test_copies_that_form_no_run_get_a_caution(words):
    found = curvature(SCATTERED[words])
    (caution,) = found.cautions
    assert words in caution
    assert "entered twice" in caution
    assert not found.dropped


def test_copies_that_were_not_left_out_reach_the_headline():
    table = entered_again(APART, APART.trial % 2 == 0)
    assert "the cautions" in geometry(table).verdict.headline


@pytest.mark.parametrize("count", [0.05, 1, 30])
@pytest.mark.parametrize("neurons", [1, 12])
@pytest.mark.parametrize("levels", [3, 1000])
def test_a_list_of_values_that_is_offered_again_is_no_copy(levels, neurons, count):
    rng = np.random.default_rng(6)
    value = np.tile(rng.integers(levels, size=150) / levels, 2)
    gain = rng.lognormal(0, 0.3, len(value))
    firing = rng.poisson(count * gain * (0.1 + 2 * value), (neurons, len(value)))
    assert not screened(table_of(value, firing, "count")).cautions


def test_firing_that_value_fixes_is_no_copy():
    value = np.tile(np.arange(50.0), 4)
    assert not screened(table_of(value, np.outer([1, 2, 3], value))).cautions


@pytest.mark.parametrize(
    "model",
    [
        {"median_count": 0.05},
        {"shared_gain": "fast", "own_gain": "steps"},
        {"order": "blocks", "drift": "walk", "shape": "peaks", "bend": 3},
    ],
)
def test_untidy_but_honest_recordings_have_no_accidents(model):
    assert not any(screened(naive.untidy(seed, **model)).cautions for seed in range(5))


@pytest.mark.parametrize("missing", [0, 0.05])
def test_neurons_with_one_sequence_of_values_are_tested_as_recorded_together(missing):
    table = naive.untidy(7, shared_gain="fast", missing=missing)
    found = curvature(table.drop(columns="session"))
    assert numbers_of(found) == pytest.approx(numbers_of(curvature(table)), abs=1e-4)
    assert found.noise.whitened == 20
    (caution,) = found.cautions
    assert "same sequence of values (0, 1, 2, 3, 4, 5 and 14 more)" in caution
    assert caution.endswith("add a session column.")


def test_one_sequence_is_known_whatever_its_trials_are_called():
    table = naive.untidy(7, shared_gain="fast")
    found = curvature(table.eval("session = neuron\ntrial = trial + 1000 * neuron"))
    assert found.bend.statistic == pytest.approx(curvature(table).bend.statistic, abs=1e-4)
    assert found.cautions[0].endswith("give them one session label.")


def test_the_caution_says_which_sessions_share_a_sequence():
    table = naive.untidy(8, sessions=4, neurons=2, trials=40).eval("session = neuron")
    (caution,) = screened(table).cautions
    assert "(0 and 1; 2 and 3; 4 and 5; and 1 more such set)" in caution


def test_sessions_that_share_only_their_first_trials_stay_apart():
    table = naive.untidy(9, sessions=4, neurons=1, levels=3)
    warm_up = table.value.mask(table.trial < 30, table.value.to_numpy()[table.trial])
    design = screened(table.assign(value=warm_up)).design
    assert np.array_equal(design.clock, design.session.codes)


@given(st.lists(st.integers(0, 2), min_size=4, max_size=40), st.integers(1, 4))
def test_runs_have_one_fingerprint_exactly_if_they_are_equal(symbols, length):
    starts = np.arange(len(symbols) - length + 1)
    runs = [symbols[start : start + length] for start in starts]
    fingerprints = of_runs(hashed(np.array(symbols)), starts, starts + length)
    assert first_alike(fingerprints).tolist() == [runs.index(run) for run in runs]


def test_a_fingerprint_ignores_rounding_and_the_sign_of_zero():
    numbers = np.array([0.3, 0.1 + 0.2, 0.0, -0.0, 0.3001, -0.3])
    assert first_alike(hashed(numbers)).tolist() == [0, 0, 2, 2, 4, 5]
