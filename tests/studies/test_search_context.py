"""`search` on choosers who value things in their own way, and on tables as people keep them."""

import numpy as np
import pandas as pd
import pytest

import neurovalue as nv
import threeway
from neurovalue._results import to_json

P_AND_M = {"attributes": ["p", "m"]}
SMALL = threeway.classic(people=2, trials=90)


def search(table, **options):
    return nv.studies.search(table, n_resamples=19, rng=1, workers=1, **options)


@pytest.mark.parametrize("effect", threeway.THIRDS)
def test_each_context_effect_is_found_and_no_other(effect):
    found = search(threeway.classic(trials=300, **{effect: 1}), **P_AND_M)
    assert [name for name in threeway.THIRDS if name in found.verdict.headline] == [effect]
    own = getattr(found.context, effect)
    assert own.interval[0] < 0.23 < own.interval[1]
    assert np.mean([each.mean for each in own.people.values()]) == pytest.approx(own.mean, abs=0.02)


def test_a_cost_is_known_by_the_fit_and_value_is_not_needed(tmp_path):
    table = threeway.classic(attraction=1).eval("risk = 1 - p").drop(columns=["p", "value"])
    found = search(table, attributes=["risk", "m"])
    assert found.weights[0].group.interval[1] < 0 < found.weights[1].group.interval[0]
    assert found.context.attraction.interval[0] > 0.1
    report = nv.report.write(found, tmp_path).read_text("utf-8")
    assert ("What is valued" in report, "Returns" in report) == (True, False)
    assert (tmp_path / "figures" / "context.svg").exists()
    assert to_json(nv.studies.load(tmp_path)) == to_json(found)


def test_kinds_have_a_worth_for_each_animal():
    rng = np.random.default_rng(1)
    person, (juice, drops) = (
        np.arange(2).repeat(700),
        rng.integers([[[0]], [[1]]], [[[2]], [[9]]], (2, 1400, 3)),
    )
    utility = 0.6 * drops + 2 * (juice == person[:, None])
    names = np.array(["apple", "water"])[juice]
    table = threeway.long_table(person, utility, rng, juice=names, drops=drops)
    found = search(table, attributes=["juice", "drops"])
    assert found.weights[1].term == "juice: water against apple"
    assert list(found.weights[1].people.values()) == pytest.approx([-2, 2], abs=0.4)
    assert found.verdict.finding == "none"


@pytest.mark.parametrize("third_shown", [True, False])
def test_what_value_misses_is_not_told_as_a_decoy_effect(third_shown):
    table = threeway.confounded(third_shown=third_shown)
    by_value = search(table)
    assert by_value.decoy.chose_best.pooled[3] > 0
    assert by_value.verdict.finding == "untested"
    assert "p" in by_value.value_check.swaying
    alone = search(table.drop(columns=["p", "m"]))
    assert (alone.verdict.finding, alone.value_check.pairs_fit) == ("untested", False)
    fitted = search(table, **P_AND_M)
    assert fitted.verdict.finding == "none"
    assert fitted.data.never_chosen == (() if third_shown else ("C",))


def test_a_habit_or_a_record_of_the_choice_does_not_withhold_a_true_effect():
    table = threeway.uniform(lambda v: v * np.exp(3 * v.min(axis=1, keepdims=True)) + [0.1, 0, 0])
    rewarded = table.accepted * (np.random.default_rng(1).random(len(table)) < table.value)
    found = search(table.assign(rewarded=rewarded))
    assert found.value_check.columns == ("offer",)
    assert found.verdict.finding == "helps"


def test_an_offer_that_cannot_be_chosen_is_a_decoy_and_never_the_best():
    table = threeway.uniform(lambda value: value * [1, 1, 0] - [0, 0, 99], trials=900)
    found = search(table.assign(available=table.offer != "C"))
    pair = table[table.offer != "C"]
    assert found.chose_best_rate == pair.accepted[pair.groupby("trial").value.idxmax()].mean()
    assert (found.decoy.chose_best.adjusted.trials, found.decoy.chose_best.trials) == (900, 900)
    assert not found.data.never_chosen


@pytest.mark.parametrize("cells", [3, SMALL.trial % 4, "left,right", 1 - SMALL.accepted])
def test_a_column_named_available_that_means_something_else_is_ignored(cells):
    found = search(SMALL.assign(available=cells))
    assert found.trials == 180
    assert "was ignored" in found.data.notes[0]


def test_files_of_trials_without_numbers_or_a_subject_are_counted_on(tmp_path):
    table = wide("{}{}").drop(columns=["subject", "trial"])
    table[:90].to_csv(tmp_path / "a.csv", index=False)
    table[90:].to_csv(tmp_path / "b.csv", index=False)
    assert search(sorted(tmp_path.iterdir())).trials == 180


def wide(pattern, names="ABC"):
    table = SMALL.assign(offer=SMALL.offer.map(dict(zip("ABC", names, strict=True))))
    spread = table.pivot(index=["subject", "trial"], columns="offer", values=["p", "m", "value"])
    spread = spread.reindex(columns=list(names), level=1)
    spread.columns = [pattern.format(*column) for column in spread.columns]
    return spread.reset_index().assign(choice=table.offer[table.accepted == 1].to_numpy())


def essence(result):
    weights = [weight.group.mean for weight in result.weights]
    return [result.trials, result.chose_best_rate, *result.decoy.chose_best.pooled, *weights]


@pytest.fixture(scope="module")
def expected():
    return pytest.approx(essence(search(SMALL, **P_AND_M)), rel=1e-4)


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (wide("{}{}", "123").assign(value_chosen=1).drop(columns="trial"), {}),
        (wide("{1}_{0}").rename(columns={"choice": "key"}), {"columns": {"accepted": "key"}}),
        (wide("{} {}", ["left", "up", "none"]), {}),
        (wide("{}.{}").assign(choice=lambda t: t.choice.map("ABC".index) + 1).iloc[:, ::-1], {}),
        (wide("{}_{}").rename(columns=lambda c: c.removeprefix("value_")), {"offers": list("ABC")}),
        (pd.concat([wide("{}{}"), wide("{}{}")[:3]]), {}),
    ],
)
def test_a_row_for_each_trial_gives_the_same(table, options, expected, tmp_path):
    table.to_csv(tmp_path / "t.csv", index=False, sep=";", decimal=",")
    found = search(tmp_path / "t.csv", **P_AND_M, **options)
    assert essence(found) == expected
    assert not found.data.has_looks
    assert np.isnan(found.geometric.threshold)


def test_an_empty_offer_was_not_shown_and_an_empty_choice_is_counted():
    table = wide("{}_{}")
    two_way = (table.choice != "C") & (table.trial < 50)
    table.loc[two_way, ["p_C", "m_C", "value_C"]] = np.nan
    found = search(table.assign(choice=table.choice.mask(table.trial == 99)))
    assert (found.trials, found.decoy.eligible) == (179, 179 - two_way.sum())
    assert found.data.dropped[0].reason == "their trial has no accepted look"


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        (wide("{}{}", "123").assign(choice=0), {}, "row 0 .* is none of the offers 1, 2 and 3"),
        (wide("{}{}").drop(columns="choice"), {}, "no column that names the chosen offer"),
        (wide("{}{}").drop(columns="mB"), P_AND_M, "the m of the offer 'B'"),
        (wide("{}_{}", ["left", "up", "right"]).assign(value_sum=1), {}, "'sum' is never chosen"),
        (
            wide("{}{}").astype({"valueB": object}).replace({"valueB": {SMALL.value[7]: "x"}}),
            {},
            "row 2 ",
        ),
        (SMALL.drop(columns=["offer", "value"]), {}, "name each of its offers"),
        (wide("{}_{}", "LMR").assign(value_c=1), {}, "'c' is never chosen"),
        (wide("{}_{}", ["A", "B", "decoy"]), {}, "'value_decoy' may be a third"),
        (SMALL.assign(p=SMALL.p.map("{:.0%}".format)), P_AND_M, "numbers with a unit"),
        (SMALL, {"attributes": "delay"}, "no column 'delay'"),
        (SMALL, {"attributes": "accepted"}, "not an attribute"),
        (SMALL.assign(delay=1), {"attributes": ["p", "delay"]}, "the same 'delay'"),
        (SMALL.assign(block=SMALL.trial), {"attributes": "block"}, "nothing shows what is valued"),
        (SMALL, {"attributes": list("abcdefghi")}, "at most 8"),
        (SMALL, {"geometry": 3}, "takes the result of geometry"),
    ],
)
def test_bad_input_names_its_cause(table, options, cause):
    with pytest.raises(nv.InputError, match=cause):
        search(table, **options)
