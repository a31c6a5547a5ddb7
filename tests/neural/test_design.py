"""What the tests hold equal, and how they learn the order of the trials."""

import math

import numpy as np
import pandas as pd
import pytest

import naive
from geometry_support import bends_found, curvature, geometry, numbers_of, two_juices
from neurovalue import InputError
from neurovalue.neural._curvature import UNKNOWN_ORDER

JUICES = two_juices(1, neurons=8)
SPEEDS = naive.untidy(1, neurons=8, speed_effect=0.3)
BLOCKS = naive.untidy(1, neurons=8, order="blocks", drift="walk")


def assert_alike(one, other):
    assert numbers_of(one) == pytest.approx(numbers_of(other), abs=1e-4)


def test_a_covariate_that_goes_with_value_is_a_bend_until_it_is_held_equal():
    tables = [naive.untidy(seed, speed_effect=0.3) for seed in range(15)]
    assert bends_found(tables[:4]) == 4
    assert bends_found(tables, covariates="speed") <= 2


def test_a_bend_outlives_a_covariate():
    tables = (naive.untidy(seed, speed_effect=0.3, bend=0.4) for seed in range(3))
    assert bends_found(tables, covariates="speed") == 3


def with_own_baseline(seed):
    table = naive.untidy(seed)
    baseline = np.random.default_rng([seed, 1]).poisson(2 + 4 * table.value**2)
    return table.assign(baseline=baseline, count=table["count"] + baseline)


def test_a_covariate_may_differ_from_neuron_to_neuron():
    tables = [with_own_baseline(seed) for seed in range(10)]
    assert bends_found(tables[:3]) == 3
    assert bends_found(tables, covariates="baseline") <= 2


def test_a_covariates_unit_and_spelling_do_not_matter():
    other = SPEEDS.assign(speed=(1e6 - 300 * SPEEDS.speed).map(repr))
    found = curvature(other, covariates=[" Speed", "speed"])
    assert_alike(found, curvature(SPEEDS, covariates="speed"))


def test_text_and_categories_enter_as_levels_and_numbers_as_a_slope():
    kind = np.digitize(SPEEDS.speed, [0.1, 0.5])
    indicators = SPEEDS.assign(second=kind == 1, third=kind == 2)
    levels = curvature(indicators, covariates=["second", "third"])
    for cells in (np.array(["slow", "fair", "fast"])[kind], pd.Categorical(kind)):
        assert_alike(curvature(SPEEDS.assign(kind=cells), covariates="kind"), levels)
    slope = curvature(SPEEDS.assign(kind=kind), covariates="kind")
    assert slope.bend.statistic != pytest.approx(levels.bend.statistic, abs=0.01)


def test_a_constant_covariate_changes_nothing():
    constant = SPEEDS.assign(depth=0.1 * SPEEDS.neuron, animal="G")
    assert_alike(curvature(constant, covariates=["depth", "animal"]), curvature(SPEEDS))


def test_the_levels_of_within_may_be_numbers_or_differ_in_case():
    expected = curvature(JUICES, within="juice")
    numbered = JUICES.juice.map({"A": 1.5, "B": 7})
    in_two_cases = JUICES.juice.mask(JUICES.trial < 50, JUICES.juice.str.lower())
    for cells in (numbered, in_two_cases):
        assert_alike(curvature(JUICES.assign(juice=cells), within="juice"), expected)


def test_each_level_of_within_has_its_own_mean_and_slope():
    is_a = JUICES.juice == "A"
    rates = JUICES.rename(columns={"count": "rate"})
    shifted = rates.assign(rate=rates.rate + is_a * (5 - rates.neuron * rates.value))
    one, other = (curvature(table, within="juice").nonlinearity for table in (rates, shifted))
    assert (other.pvalue, other.statistic) == pytest.approx((one.pvalue, one.statistic), abs=1e-4)


@pytest.mark.parametrize(
    ("table", "name", "option"), [(SPEEDS, "speed", "covariates"), (JUICES, "juice", "within")]
)
def test_rows_that_lack_a_held_column_are_dropped_and_counted(table, name, option):
    is_lost = table.trial % 10 == 3
    found = curvature(table.assign(**{name: table[name].mask(is_lost)}), **{option: name})
    assert [(each.reason, each.rows) for each in found.dropped] == [(f"{name} is missing", 160)]
    assert_alike(found, curvature(table[~is_lost], **{option: name}))


def test_levels_that_leave_no_departure_give_a_reason_and_no_pvalue():
    table = naive.untidy(1, neurons=4, levels=4).eval("half = value > 0")
    found = curvature(table, within="half")
    for test in (found.nonlinearity, found.bend):
        assert math.isnan(test.pvalue)
        assert "leave no departure from a line" in test.reason
    assert (found.neurons, len(found.excluded)) == (0, 4)


def test_too_many_covariates_for_the_trials_give_a_reason():
    table = naive.untidy(1, neurons=3, trials=12)
    found = curvature(table.assign(kind=pd.Categorical(table.trial % 9)), covariates="kind")
    assert "enough trials for the columns" in found.bend.reason


ODD = JUICES.assign(
    label="x" + JUICES.trial.astype(str),
    slip=JUICES.trial.astype(object).mask(JUICES.index == 4, "n/k"),
    empty=np.nan,
)
REFUSALS = {
    "covariates must name columns of the table, not 3": {"covariates": 3},
    r"covariates must name columns of the table, not \['juice', ''\]": {
        "covariates": ["juice", ""]
    },
    r"within must name one column of the table, not \['juice'\]": {"within": ["juice"]},
    "has no column 'speed'. The columns are 'neuron'": {"covariates": "speed"},
    "has no column 'area'": {"within": "area"},
    "at most 64 covariates, not 65": {"covariates": [f"x{k}" for k in range(65)]},
    "'juice' is both a covariate and": {"covariates": "Juice", "within": "juice"},
    "'value' is the value itself": {"within": "value"},
    "'count' is the count itself": {"covariates": "count"},
    "'slip' is the value itself": {"covariates": "slip", "columns": {"value": "slip"}},
    "'trial' has 200 levels, and within takes at most 12": {"within": "trial"},
    "'label' is text with 200 levels, such as 'x0'": {"covariates": "label"},
    "row 4 .* column 'slip': 'n/k' is not a number": {"covariates": "slip"},
    "no rows are left .* empty is missing": {"covariates": "empty"},
}


@pytest.mark.parametrize("words", REFUSALS)
def test_a_column_that_cannot_be_held_equal_is_refused(words):
    table = ODD.drop(index=4) if "columns" in REFUSALS[words] else ODD
    with pytest.raises(InputError, match=words):
        curvature(table, **REFUSALS[words])


def test_a_covariate_is_read_from_each_file(tmp_path):
    paths = [tmp_path / "first.csv", tmp_path / "second.csv"]
    SPEEDS[SPEEDS.neuron < 3].to_csv(paths[0], index=False)
    SPEEDS[SPEEDS.neuron >= 3].iloc[:, ::-1].to_csv(paths[1], index=False)
    found = geometry(paths, covariates="speed")
    assert_alike(found.curvature, curvature(SPEEDS, covariates="speed"))
    assert found.verdict.explanation.endswith("The tests hold speed equal.")
    SPEEDS[SPEEDS.neuron >= 3].drop(columns="speed").to_csv(paths[1], index=False)
    with pytest.raises(InputError, match=r"second\.csv has no column 'speed'"):
        geometry(paths, covariates="speed")


def with_random_identifiers(table):
    rng = np.random.default_rng(1)
    identifiers = np.array([rng.bytes(8).hex() for _ in range(table.trial.max() + 1)])
    return table.assign(trial=identifiers[table.trial])


@pytest.mark.parametrize("table", [BLOCKS.drop(columns="trial"), with_random_identifiers(BLOCKS)])
def test_without_an_order_drift_is_said_to_be_unchecked(table):
    found = geometry(table)
    assert not found.curvature.noise.order_known
    assert (found.curvature.noise.filtered, found.curvature.noise.slow_values) == (0, 0)
    assert UNKNOWN_ORDER in found.curvature.notes
    assert "drift could not be checked" in found.verdict.noise
    assert "as in a blocked design" in found.verdict.cautions[-1]


def test_rows_sorted_by_value_without_trials_are_not_taken_for_blocks():
    table = naive.untidy(2, bend=0.3).drop(columns="trial").sort_values(["neuron", "value"])
    found = curvature(table)
    assert (found.bend.pvalue, found.noise.slow_values, found.cautions) == (0.01, 0, ())


def test_trial_numbers_that_restart_keep_the_order_of_the_rows():
    assert_alike(curvature(BLOCKS.assign(trial=BLOCKS.trial % 50)), curvature(BLOCKS))


def test_repeats_of_a_trial_that_follow_each_other_are_its_looks():
    table = BLOCKS.assign(trial=BLOCKS.trial // 4)
    assert_alike(curvature(table), curvature(table.assign(look=BLOCKS.trial % 4)))
