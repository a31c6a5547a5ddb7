"""`risk` on patient studies: lapses, covariates, visits, participants and response times."""

import numpy as np
import pandas as pd
import pytest

import neurovalue as nv
from neurovalue._results import to_json

QUICK = {"n_resamples": 9, "rng": 1, "exponent": 0.6, "gamma": 0.75}
SIZES = {
    "people": 14,
    "patients": 14,
    "blocks": 3,
    "versions": 1,
    "bias_sd": 0.15,
    "threshold_sd": 0.2,
}


def risk(table, **options):
    return nv.studies.risk(table, **QUICK, **options)


def within(test, truth):
    return test.interval[0] < truth < test.interval[1]


@pytest.fixture(scope="module")
def small():
    return nv.simulate.risky_choice(people=6, patients=6, blocks=1, versions=1, rng=1).trials


@pytest.fixture(scope="module")
def twice():
    made = nv.simulate.risky_choice(visits=2, patient_change=0.4, rng=1, **SIZES)
    table = made.trials.query("visit == 1 or subject not in ['sim01', 'sim28']")
    return table.assign(visit=table.visit.map({1: "pre", 2: "after"}))


def test_lapses_are_a_finding_of_their_own_and_not_a_threshold():
    made = nv.simulate.risky_choice(lapse=0.02, patient_lapse=0.2, rng=1, **SIZES)
    found = risk(made.trials)
    (contrast,) = found.cohorts.contrasts
    own = [group.threshold.estimate for group in found.cohorts.groups.values()]
    assert own[1] > 1.4 * own[0]
    assert within(contrast.threshold_ratio, 1)
    assert within(contrast.lapse, 0.18)
    assert found.verdict.headline.startswith("Cohort patient is more prone to lapses than")
    pooled = [s.pooled.threshold for s in found.subjects if s.cohort == "patient"]
    assert np.median(pooled) == pytest.approx(0.3, rel=0.25)


def test_pooling_keeps_a_difference_between_cohorts():
    made = nv.simulate.risky_choice(patient_shift=0.5, rng=2, **SIZES | {"blocks": 1})
    points = np.reshape(
        [s.pooled.point_of_equivalence for s in risk(made.trials).subjects], (2, -1)
    )
    truth = made.observers.point_of_equivalence.to_numpy().reshape(2, -1)
    assert np.diff(points.mean(axis=1)) == pytest.approx(np.diff(truth.mean(axis=1)), abs=0.07)


def test_age_from_a_table_of_participants_is_held_equal(tmp_path):
    made = nv.simulate.risky_choice(people=40, blocks=3, versions=1, rng=3)
    people = made.observers.assign(age=lambda p: (45 - 40 * p.point_of_equivalence).round())
    chance = (people.age.rank() / 41).to_numpy()
    people["group"] = np.where(np.random.default_rng(1).random(40) < chance, "patient", "control")
    people["participant_id"] = "sub-" + people.subject
    people[["participant_id", "group", "age"]].to_csv(
        path := tmp_path / "p.tsv", sep="\t", index=False
    )
    plain = risk(made.trials, participants=path)
    assert "more risk-averse" in plain.verdict.headline
    assert any("also differ in age" in flag for flag in plain.flags)
    held = risk(made.trials, participants=path, covariates="age")
    assert held.verdict.headline == "At equal age, the cohorts do not clearly differ."
    assert within(held.covariates[0].point_of_equivalence, -1 / 40)
    assert str(path) in held.provenance.inputs


def test_visits_give_each_cohorts_change_and_the_difference(twice, tmp_path):
    found = risk(twice)
    visits = found.visits
    controls, patients = visits.changes
    (difference,) = visits.by_cohort
    assert visits.names == ("pre", "after")
    assert within(controls.point_of_equivalence, 0)
    assert within(patients.point_of_equivalence, 0.4)
    assert within(difference.point_of_equivalence, 0.4)
    assert (difference.point_of_equivalence.n, len(visits.subjects), len(found.subjects)) == (
        26,
        54,
        28,
    )
    assert within(found.cohorts.contrasts[0].point_of_equivalence, 0)
    assert (
        "From visit pre to after, cohort patient became less risk-averse" in found.verdict.headline
    )
    assert any("1 of 14 in control, 1 of 14 in patient" in flag for flag in found.flags)
    nv.report.write(found, tmp_path)
    assert to_json(nv.studies.load(tmp_path)) == to_json(found)
    effects = pd.read_csv(tmp_path / "tables" / "effects.csv")
    assert effects.query("kind == 'difference in change'").estimate.iloc[0] == pytest.approx(
        difference.point_of_equivalence.estimate
    )


def test_the_baseline_can_be_named_and_one_person_gets_each_visit(twice):
    found = risk(twice.query("subject == 'sim20'"), baseline="AFTER")
    assert [said.split(",")[0] for said in found.verdict.comparisons] == [
        "At visit after",
        "At visit pre",
    ]


def test_swapped_labels_without_controls_give_no_verdict():
    table = nv.simulate.risky_choice(people=10, patients=10, blocks=2, rng=1).trials
    table = table.query("(p1 - p2) * (m1 - m2) < 0")
    of_one_cohort = table.assign(
        choice=table.choice.where(table.cohort == "control", 3 - table.choice)
    )
    for found in (risk(table, choice_labels=(2, 1)), risk(of_one_cohort)):
        assert (found.verdict.finding, found.verdict.comparisons) == ("untested", ())
        assert "choice labels" in found.verdict.headline


def test_what_the_user_names_is_never_missing(small, tmp_path):
    spelt = small.assign(
        choice=small.choice.map({1: ".", 2: "?"}), cohort=small.cohort.replace("control", "none")
    )
    spelt.to_csv(path := tmp_path / "t.csv", index=False)
    found = risk(path, choice_labels=(".", "?"), reference="none")
    assert (found.data.dropped, found.cohorts.contrasts[0].reference) == ((), "none")
    assert to_json(found.group) == to_json(risk(small).group)


def test_response_times_by_difficulty_and_cohort_with_anticipations():
    made = nv.simulate.risky_choice(rng=4, **SIZES)
    t = made.trials
    first, second = t.p1 * t.m1, t.p2 * t.m2
    ratio = np.sign(t.p1 - t.p2) * 2 * (first - second) / (first + second)
    seconds = np.exp(-np.abs(ratio + 0.38) + np.random.default_rng(1).normal(0, 0.1, len(t)))
    seconds *= np.where(t.cohort == "patient", 3, 2)
    found = risk(t.assign(rt=seconds.mask((t.subject == "sim01") & (t.trial <= 20), 0.05)))
    assert within(found.cohorts.contrasts[0].response_time_ratio, 1.5)
    assert all(g.hard_over_easy.interval[0] > 1.5 for g in found.response_times.groups)
    first_person = found.subjects[0]
    assert first_person.flags[-1].startswith("Anticipations: 20 answers")
    assert first_person.pooled.flags == first_person.flags
    assert first_person.flags[-1] in found.prospect.shrunk["sim01"].flags


@pytest.mark.parametrize(
    ("rt", "note"), [("fast", "holds no times"), (60, "could be in seconds or")]
)
def test_times_that_cannot_be_read_cost_only_a_note(rt, note, small):
    found = risk(small.assign(rt=rt))
    assert found.response_times is None
    assert note in found.data.notes[-1]


PEOPLE = pd.DataFrame({"subject": [f"sim{k:02}" for k in range(1, 13)], "age": np.arange(12) % 5})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"covariates": "height"}, "no column 'height'"),
        ({"covariates": "trial"}, "'trial' changes within the trials of subject sim01"),
        ({"covariates": "version"}, "the same for everyone"),
        ({"covariates": "cohort"}, "tells the cohorts apart"),
        ({"covariates": "subject"}, "11 terms, and only 12 people"),
        ({"baseline": "pre"}, "which is no visit"),
        ({"participants": PEOPLE[["age"]]}, "needs a column participant_id"),
        ({"participants": PEOPLE.assign(subject=range(12))}, "No subject is in the participants"),
        ({"participants": pd.concat([PEOPLE, PEOPLE])}, "row 12.*has a row already"),
        ({"participants": PEOPLE.assign(cohort="control")}, "'patient' in the column 'cohort'"),
        (
            {"participants": PEOPLE.astype(str).replace("4", "old"), "covariates": "age"},
            "the participants, row 4.*'old' is not a number",
        ),
    ],
)
def test_bad_input_is_named(options, cause, small):
    with pytest.raises(nv.InputError, match=cause):
        risk(small, **options)


def test_people_without_a_covariate_are_named(small):
    found = risk(small, participants=PEOPLE[1:], covariates=["age"])
    assert found.cohorts.contrasts[0].point_of_equivalence.n == 11
    assert "Left out of the comparisons for lacking a covariate: sim01." in " ".join(found.flags)
