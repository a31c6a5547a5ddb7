"""The checks that try to break a finding, and the headline that names them."""

import numpy as np
import pandas as pd
import pytest

import naive
from geometry_support import curvature, geometry, two_juices
from neurovalue.neural import _robustness
from neurovalue.neural._robustness import holding_half

BENT = naive.untidy(1, sessions=3, neurons=8, trials=150, levels=7, bend=0.4)
STRAIGHT = naive.untidy(1, sessions=3, neurons=8, trials=150, levels=7)


def by_trial(table, seed=1):
    """Normal noise that the neurons of a trial share."""
    moment = table.groupby(["session", "trial"]).ngroup()
    return pd.Series(np.random.default_rng(seed).normal(size=moment.max() + 1)[moment], table.index)


def check_of(result, kind, subject=None):
    checks = result.robustness.checks
    (check,) = [each for each in checks if each.kind == kind and subject in (None, each.subject)]
    return check


@pytest.fixture(scope="module")
def sound():
    return geometry(BENT.assign(pupil=by_trial(BENT)))


def test_a_sound_bend_holds_in_every_check(sound):
    kinds = [check.kind for check in sound.robustness.checks]
    assert kinds == ["column", "lowest", "highest", "neurons", "session"]
    assert sound.robustness.test == "bend"
    assert list(sound.robustness.without_session) == ["0", "1", "2"]
    assert sound.verdict.headline == "The code for value is curved."
    assert sound.verdict.removed_by == sound.verdict.cautions == ()
    assert sound.verdict.holds.startswith("The bend holds in every check that could be made (5).")


def test_each_check_is_the_test_that_the_user_would_have_run(sound):
    neurons = check_of(sound, "neurons").subject.split(", ")
    session = int(check_of(sound, "session").subject)
    by_hand = {
        "column": curvature(BENT.assign(pupil=by_trial(BENT)), covariates="pupil"),
        "lowest": curvature(BENT[BENT.value > -1]),
        "highest": curvature(BENT[BENT.value < 1]),
        "neurons": curvature(BENT[~BENT.neuron.astype(str).isin(neurons)]),
        "session": curvature(BENT[BENT.session != session]),
    }
    for kind, expected in by_hand.items():
        check = check_of(sound, kind)
        assert check.effect == pytest.approx(expected.bend.effect)
        assert check.neurons == expected.neurons


def test_a_juice_that_makes_the_bend_is_named_in_the_headline():
    table = two_juices(1)
    found = geometry(table)
    assert found.verdict.headline == (
        "The code for value looks curved, but not within each level of juice."
    )
    assert found.verdict.removed_by == ("within each level of juice",)
    assert found.verdict.cautions[0].endswith("give --within juice.")
    assert check_of(found, "column").pvalue == curvature(table, within="juice").bend.pvalue


def test_a_juice_that_is_coded_as_a_number_gets_its_own_paths_too():
    table = two_juices(1)
    found = geometry(table.assign(juice=table.juice.map({"A": 1, "B": 2})))
    assert found.verdict.removed_by == ("within each level of juice",)


def test_a_quantity_that_makes_the_bend_is_named_in_the_headline():
    table = naive.untidy(1, speed_effect=0.3)
    found = geometry(table)
    assert "but not after allowing for speed" in found.verdict.headline
    assert found.verdict.cautions[0].endswith("give --covariate speed.")
    assert check_of(found, "column").pvalue == curvature(table, covariates="speed").bend.pvalue
    assert found.verdict.holds == "The bend holds in 3 of 4 checks."


def with_more_spikes(table, mean):
    return table.assign(count=table["count"] + np.random.default_rng(2).poisson(mean))


@pytest.mark.parametrize(("end", "value", "shown"), [("lowest", -1, "−1"), ("highest", 1, "1")])
def test_an_end_that_carries_the_bend_is_named(end, value, shown):
    found = geometry(with_more_spikes(STRAIGHT, 4 * (STRAIGHT.value == value)))
    assert found.verdict.removed_by == (f"without the {end} value ({shown})",)


def test_an_end_of_continuous_values_is_a_twentieth_of_the_rows():
    table = naive.untidy(1, bend=0.4)
    check = check_of(geometry(table), "highest")
    rest = table[table.value < np.sort(table.value.unique())[-10]]
    assert check.change.startswith("without the highest values (down to 0.")
    assert check.effect == pytest.approx(curvature(rest).bend.effect)


def test_a_neuron_and_its_session_that_carry_the_bend_are_named():
    found = geometry(with_more_spikes(STRAIGHT, 30 * STRAIGHT.value**2 * (STRAIGHT.neuron == 11)))
    assert found.verdict.headline == (
        "The code for value looks curved, but not without the most influential neuron (11) or "
        "without session 1."
    )
    without = found.robustness.without_session
    assert max(without["0"], without["2"]) <= 0.05 < without["1"]


def test_without_a_finding_no_check_reaches_the_verdict():
    found = geometry(STRAIGHT)
    assert found.verdict.finding == "none"
    assert all(check.pvalue > 0.05 for check in found.robustness.checks)
    assert (found.verdict.removed_by, found.verdict.holds, found.verdict.cautions) == ((), "", ())


def test_the_nonlinearity_is_checked_where_it_alone_is_found():
    found = geometry(naive.untidy(1, uneven=True))
    assert (found.verdict.finding, found.robustness.test) == ("nonlinear", "nonlinearity")
    assert found.verdict.holds.startswith("The nonlinearity holds")


def test_checks_that_leave_nothing_to_test_say_so_and_do_not_count():
    found = geometry(naive.untidy(1, levels=3, bend=0.4))
    for end in ("lowest", "highest"):
        assert check_of(found, end).reason == "under 3 values are left"
        assert np.isnan(check_of(found, end).pvalue)
    assert found.verdict.headline == "The code for value is curved."
    assert "could be made (1)" in found.verdict.holds


COLUMNS = {
    "depth": (BENT.neuron * 0.1, "the same in all trials of a neuron"),
    "hertz": (BENT["count"] / 0.5, "another measure of the firing"),
    "drops": (np.exp(BENT.value), "another measure of value"),
    "offer": ("worth " + BENT.value.astype(str), "leave no departure from a line"),
    "stamp": ("at " + BENT.trial.astype(str), "text with 150 levels"),
    "slip": (BENT.trial.astype(object).mask(BENT.trial == 4, "n/k"), "not numbers or labels"),
    "gappy": (by_trial(BENT).mask(BENT.trial % 3 == 0), None),
    "rare": (by_trial(BENT).where(BENT.trial < 3), None),
    "hand": (pd.Series(np.where(BENT.trial % 2, "left", None)).mask(BENT.trial < 9, "both"), None),
}


@pytest.fixture(scope="module")
def with_columns():
    return geometry(BENT.assign(**{name: cells for name, (cells, _) in COLUMNS.items()}))


@pytest.mark.parametrize("name", [name for name in COLUMNS if COLUMNS[name][1]])
def test_a_column_that_cannot_be_allowed_for_says_why(with_columns, name):
    check = check_of(with_columns, "column", name)
    assert COLUMNS[name][1] in check.reason
    assert np.isnan(check.pvalue)


@pytest.mark.parametrize("name", [name for name in COLUMNS if not COLUMNS[name][1]])
def test_an_idle_column_with_empty_cells_leaves_the_bend_as_it_was(with_columns, name):
    check = check_of(with_columns, "column", name)
    assert (check.change, check.pvalue) == (f"after allowing for {name}", 0.01)
    assert check.effect == pytest.approx(with_columns.curvature.bend.effect, abs=0.02)


def test_columns_that_are_held_equal_are_not_tried_again():
    table = BENT.assign(pupil=by_trial(BENT), hand=BENT.trial % 2, lick=by_trial(BENT, 2))
    checks = geometry(table, covariates="Pupil", within="hand").robustness.checks
    assert [check.subject for check in checks if check.kind == "column"] == ["lick"]


def test_a_column_is_tried_where_each_neuron_saw_one_level_of_within():
    table = BENT.assign(animal=BENT.session % 2, pupil=by_trial(BENT))
    assert check_of(geometry(table, within="animal"), "column").pvalue == 0.01


def test_only_so_many_columns_are_tried(monkeypatch):
    monkeypatch.setattr(_robustness, "MOST_COLUMNS", 1)
    found = geometry(BENT.assign(constant=1, first=by_trial(BENT), second=by_trial(BENT, 2)))
    assert check_of(found, "column", "first").pvalue == 0.01
    assert "columns are tried" in check_of(found, "column", "second").reason


@pytest.mark.parametrize(
    ("parts", "places"), [([1, 5, 2, 4], [1, 3]), ([1, 9, -2], [1]), ([-3, -1, -2], [1])]
)
def test_the_fewest_neurons_that_hold_half(parts, places):
    assert holding_half(np.array(parts, float)).tolist() == places
