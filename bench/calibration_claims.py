"""Can the rest of what `geometry` claims be believed: tuning, intervals, and groups that differ?

Prints three tables of docs/calibration.md. Exits with 1 if a false-positive rate is above 7%, or if
an interval covers less than 90% of the time.

    python bench/calibration_claims.py [--runs 1000] [--data FOLDER] [--only WORDS]
"""

import sys
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import neurovalue as nv
from calibration import RESAMPLES, apart, blocks, untidy
from designs import RealCounts, Simulate
from neurovalue.neural._accidents.screen import screen
from neurovalue.neural._comparison import compare_groups
from neurovalue.neural._design import HeldEqual
from neurovalue.neural._spike_table import ROLES, arrange
from neurovalue.neural._tuning import Bins, tuning
from neurovalue.resampling import Resampler
from neurovalue.simulate._spikes import true_sizes
from neurovalue.simulate._untidy import UntidyModel
from neurovalue.tables import Sheet, bind
from neurovalue.tables._further import further_labels
from repeats import ALPHA, MOST_FALSE, Study, cell, print_row

LEAST_COVERAGE = 0.9
FEW = {"slope": 0, "neurons": 5}
SESSIONS_FOR_TRUTH = 200


def tuned_shares(simulate: Simulate, held: HeldEqual, rng: np.random.Generator) -> list[float]:
    screened = screen(arrange(bind([Sheet.of(simulate(rng))], ROLES), held=held))
    resampler = Resampler.create(rng, 1)
    found, _ = tuning(screened.recording, screened.design, Bins(3), resampler, RESAMPLES)
    return [found.tuned / found.tested, found.tuned_by_shuffles / len(found.neurons)]


def tuning_rows(study: Study) -> bool:
    speed = HeldEqual(("speed",))
    rows = [
        ("untuned", "Random order", untidy(**FEW), None),
        ("untuned", "3 levels", untidy(**FEW, levels=3), None),
        ("untuned", "0.2 spikes a trial", apart(tuning=0, neurons=5, median_count=0.2), None),
        ("untuned", "An additive covariate", untidy(**FEW, speed_effect=0.4), speed),
        ("untuned", "Blocks, drift as a walk", blocks(**FEW, drift="walk"), None),
        ("untuned", "Blocks, drift in steps", blocks(**FEW, drift="steps"), None),
        ("untuned", "Blocks, drift in gain", blocks(**FEW, own_gain="walk"), None),
        (
            "untuned",
            "Wandering values, AR drift",
            untidy(**FEW, order="wandering", drift="AR"),
            None,
        ),
        ("tuned", "Random order", untidy(neurons=5, slope=0.1), None),
        ("tuned", "Blocks", blocks(neurons=5, slope=0.1), None),
    ]
    if (ofc := study.data / "spikes" / "ofc.csv.gz").exists():
        rows.insert(
            8, ("untuned", "OFC counts, blocks of values", RealCounts(ofc, "blocks", 5), None)
        )
    missed = False
    print_row("Truth", "Neurons", "Tuned", "As published", words=2)
    for truth, name, simulate, held in rows:
        if study.only in (purpose := f"tuning: {truth}: {name}"):
            run = partial(tuned_shares, simulate, held or HeldEqual())
            ours, published = study.in_processes(run, purpose).mean(axis=0)
            print_row(truth, name, cell(ours), cell(published))
            missed |= truth == "untuned" and ours > MOST_FALSE
    return missed


def covers(model: UntidyModel, truth: float, rng: np.random.Generator) -> list[float]:
    bend = nv.neural.curvature_test(model.simulate(rng), n_resamples=1, rng=rng, workers=1).bend
    return [bend.effect, bend.interval[0] <= truth <= bend.interval[1]]


def interval_rows(study: Study) -> bool:
    rows = {
        "Over neurons: 50": UntidyModel(bend=0.2),
        "Over neurons: 15": UntidyModel(bend=0.2, neurons=15),
        "Over neurons: 50, a slight bend": UntidyModel(bend=0.08),
        "Over neurons: 50, shared gain": UntidyModel(bend=0.2, shared_gain="fast"),
        "Over neurons: 50, blocks": UntidyModel(bend=0.2, order="blocks"),
        "Over sessions: 8 of 6 neurons": UntidyModel(bend=0.2, sessions=8, neurons=6),
    }
    missed = False
    print_row("Interval", "True bend", "Estimated", "Coverage", words=1)
    for name, model in rows.items():
        if study.only in (purpose := f"interval: {name}"):
            everyone = replace(model, sessions=SESSIONS_FOR_TRUTH, neurons=50)
            truth, _ = true_sizes(everyone.simulate(study.resampler.generator(purpose)))
            estimate, coverage = study.in_processes(partial(covers, model, truth), purpose).mean(0)
            print_row(name, cell(truth), cell(estimate), cell(coverage))
            missed |= coverage < LEAST_COVERAGE
    return missed


def two_areas(first: dict[str, Any], second: dict[str, Any], rng: np.random.Generator) -> Any:
    one = UntidyModel(**first).simulate(rng).assign(group="A")
    other = UntidyModel(**second).simulate(rng).assign(group="B")
    return pd.concat([one, other.assign(session=other.session + first["sessions"])])


def two_conditions(settings: dict[str, Any], rng: np.random.Generator) -> pd.DataFrame:
    return UntidyModel(**settings).simulate(rng).eval("group = trial % 2")


def groups_differ(simulate: Simulate, rng: np.random.Generator) -> list[float]:
    arranged = arrange(bind([Sheet.of(simulate(rng))], ROLES))
    given = arranged.recording, arranged.design, "group", further_labels(arranged.table, "group")
    (contrast,) = compare_groups(*given, Resampler.create(rng, 1), 1).contrasts
    return [contrast.bend.pvalue <= ALPHA, bool(contrast.bend.reason)]


def group_rows(study: Study) -> bool:
    area = {"sessions": 8, "neurons": 6, "trials": 200, "bend": 0.2}
    rows = {
        ("same", "Two areas of 8 sessions"): partial(two_areas, area, area),
        ("same", "4 sessions against 12, which fire half as much"): partial(
            two_areas, area | {"sessions": 4}, area | {"sessions": 12, "median_count": 4}
        ),
        ("same", "Two conditions in the same 8 sessions"): partial(two_conditions, area),
        ("differ", "Two areas of 8 sessions"): partial(two_areas, area, area | {"bend": 0.05}),
    }
    missed = False
    print_row("Truth", "Groups", "Bends differ", "Not compared", words=2)
    for (truth, name), simulate in rows.items():
        if study.only in (purpose := f"groups: {truth}: {name}"):
            found, withheld = study.in_processes(partial(groups_differ, simulate), purpose).mean(0)
            print_row(truth, name, cell(found), cell(withheld))
            missed |= truth == "same" and found > MOST_FALSE
    return missed


def main() -> int:
    study = Study.from_arguments(__doc__)
    missed = False
    for rows in (tuning_rows, interval_rows, group_rows):
        missed |= rows(study)
        print()
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
