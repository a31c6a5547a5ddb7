"""Do the comparisons of cohorts and visits in `neurovalue risk` hold, where the truth is known?

Prints its tables in docs/calibration.md. Exits with 1 if an interval covers outside 93% to 97%,
which where there is no effect is 3% to 7% of false positives. Small studies, and the lapse rate,
which may be all zeros, are held to the lower limit alone.

    python bench/calibration_cohorts.py [--runs 1000] [--only WORDS]
"""

import functools
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from scipy import special

import neurovalue as nv
from neurovalue._results import Floats
from neurovalue.choice._adaptive import Menu, free_pairs
from neurovalue.choice._adaptive_sessions import CONTROL, play_adaptive
from neurovalue.choice._comparisons import GroupComparison, Source
from neurovalue.choice._covariates import Covariates, Term
from neurovalue.choice._grid import Tallies
from neurovalue.choice._logits import ANY_LAPSE, COMPARING_RIDGE
from neurovalue.choice._losses import Differences, fit_gambles, gamble_sources
from neurovalue.choice._pairs import ev_ratio
from neurovalue.choice._probit import Z75
from neurovalue.choice._reconstruction import EXPERIMENTAL
from neurovalue.choice._sessions import Sessions
from neurovalue.choice._study_model import StudyModel
from neurovalue.stats._ranks import Ranked
from repeats import ALPHA, Study, cell, print_row

Rng = np.random.Generator
UNEQUAL = (0.02, 0.15)
SMALL = 10


@dataclass(frozen=True)
class Design:
    """Of each pair of numbers, the first is the controls'."""

    sizes: tuple[int, int] = (30, 30)
    lapses: tuple[float, float] = (0.04, 0.04)
    lapses_vary: bool = False
    older_by: float = 0
    spread: float = 1
    """How many times as much the patients vary."""
    shift: float = 0
    factor: float = 1
    kind: str = "fixed"
    """Or "adaptive", "no controls" or "vancouver"."""
    missing: float | None = None
    """With two visits: the chance of missing the second. It is higher for the risk-averse."""


COHORTS = {
    "30 and 30, 4% lapses": Design(),
    "Lapses of 2% and 15%": Design(lapses=UNEQUAL),
    "Those, varying between people": Design(lapses=UNEQUAL, lapses_vary=True),
    "Those, without control trials": Design(lapses=UNEQUAL, kind="no controls"),
    "Those, in the adaptive test": Design(lapses=UNEQUAL, kind="adaptive"),
    "Those, 15 years older, with `--covariate`": Design(lapses=UNEQUAL, older_by=15),
    "Those, 40, and 10 who vary twice as much": Design((40, 10), UNEQUAL, spread=2),
    "Those, shift −0.5 and thresholds × 1.5": Design(lapses=UNEQUAL, shift=-0.5, factor=1.5),
    "40 and 10, 2% lapses": Design((40, 10), (0.02, 0.02)),
    "10 and 9": Design((10, 9)),
    "5 and 5": Design((5, 5)),
    "30 and 3": Design((30, 3)),
    "Vancouver, 50 and 50, lapses of 2% and 15%": Design((50, 50), UNEQUAL, kind="vancouver"),
    "Vancouver, 45 and 15, those lapses, older": Design(
        (45, 15), UNEQUAL, older_by=15, kind="vancouver"
    ),
    "Vancouver, 50 and 50, shift 0.3": Design((50, 50), shift=0.3, kind="vancouver"),
}
VISITS = {
    "Lapses of 2% and 15%, older": Design(lapses=UNEQUAL, older_by=15, missing=0),
    "40 and 20, a quarter missing": Design((40, 20), UNEQUAL, missing=0.25),
    "Those, with a change of 0.2": Design((40, 20), UNEQUAL, shift=0.2, missing=0.25),
    "Vancouver, a quarter missing": Design(lapses=UNEQUAL, kind="vancouver", missing=0.25),
}
LOSSES = {
    "Lapses of 2% and 15%": Design(lapses=UNEQUAL),
    "Those, 40 and 12, older": Design((40, 12), UNEQUAL, older_by=15),
    "Loss aversion × 1.3": Design(factor=1.3),
}


@functools.cache
def vancouver(data: Path) -> tuple[Floats, Floats]:
    """Its EV-ratios, and the point and threshold of each of its people who has both."""
    names = "subject_ID", "game2_HP_prob", "game2_HP_amount", "game2_LP_prob", "game2_LP_amount"
    columns = dict(zip(["subject", "p1", "m1", "p2", "m2"], names, strict=True))
    result = nv.studies.risk(
        sorted((data / "risk" / "vancouver").glob("*.csv")),
        columns=columns | {"choice": "game2_choice"},
        where={"exp_part": "exp"},
        choice_labels=("HP", "LP"),
        n_resamples=1,
        rng=1,
    )
    people = np.array([(s.point_of_equivalence, s.threshold) for s in result.subjects])
    return result.conditions.ev_ratio, people[~np.isnan(people).any(axis=1)]


class Sample:
    """The people of one simulated study, and their sessions."""

    def __init__(self, design: Design, data: Path, rng: Rng) -> None:
        self.design = design
        self.patient = np.repeat([0, 1], design.sizes)
        n = len(self.patient)
        spread = design.spread**self.patient
        self.ratio = ev_ratio(np.array(EXPERIMENTAL))
        self.point = rng.normal(-0.38, 0.4 * spread)
        self.threshold = rng.lognormal(np.log(0.3), 0.5 * spread)
        if design.kind == "vancouver":
            self.ratio, real = vancouver(data)
            self.point, self.threshold = rng.choice(real, n).T
        self.lapse = np.array(design.lapses)[self.patient]
        if design.lapses_vary:
            self.lapse = self.lapse * rng.gamma(2, 0.5, n).clip(max=5)
        self.age = rng.normal(design.older_by * (self.patient - 0.5), 10) * bool(design.older_by)
        self.point = self.point - 0.02 * self.age
        self.threshold = self.threshold * np.exp(0.01 * self.age)
        self.person = np.arange(n)
        self.visit = np.zeros(n, np.intp)
        if design.missing is not None:
            leaves = design.missing * np.where(self.point < np.median(self.point), 1.5, 0.5)
            back = np.flatnonzero(rng.random(n) >= leaves)
            self.person = np.append(self.person, back)
            self.visit = np.append(self.visit, np.ones_like(back))

    def play(self, rng: Rng) -> tuple[Tallies, Floats, Floats]:
        """The sessions' choices, and their true points and thresholds."""
        design = self.design
        affected = self.patient[self.person]
        point = self.point[self.person]
        if design.missing is not None:
            affected = affected * self.visit
            point = point + rng.normal(0, 0.1, len(point))
        point = point + design.shift * affected
        threshold = self.threshold[self.person] * design.factor**affected
        lapse = self.lapse[self.person]
        menu = Menu.of(free_pairs())
        ratio = menu.ratios if design.kind == "adaptive" else self.ratio
        attentive = special.ndtr(Z75 * (ratio - point[:, None]) / threshold[:, None])
        chances = lapse[:, None] / 2 + (1 - lapse[:, None]) * attentive
        if design.kind == "adaptive":
            return adaptive_tallies(menu, chances, lapse, rng), point, threshold
        repeats, controls = {"vancouver": (8, 24), "no controls": (10, 0)}.get(
            design.kind, (10, 30)
        )
        counts = (
            np.full(chances.shape, repeats),
            rng.binomial(repeats, chances),
            np.full(len(point), controls),
            rng.binomial(controls, lapse / 2),
        )
        return Tallies(ratio, *(each.astype(np.float64) for each in counts)), point, threshold

    def comparison(self, sources: list[Source]) -> GroupComparison:
        visits = ("1", "2") if self.visit.any() else ()
        names = tuple(map(str, range(len(self.patient))))
        sessions = Sessions(names, visits, self.person, self.visit, np.empty(0, np.intp))
        age = Term("age", "age", self.age[self.person] / 12, 12)
        covariates = Covariates((age,) if self.design.older_by else (), len(sessions))
        return GroupComparison(sessions, ("control", "patient"), self.patient, covariates, sources)


def adaptive_tallies(menu: Menu, chances: Floats, lapse: Floats, rng: Rng) -> Tallies:
    played = play_adaptive(menu, chances[:, menu.ratio], lapse, rng)
    cells = played.person, np.where(played.pair == CONTROL, -1, menu.ratio[played.pair])
    shown, first = np.zeros((2, len(lapse), len(menu.ratios) + 1))
    np.add.at(shown, cells, 1)
    np.add.at(first, cells, played.took_first)
    return Tallies(menu.ratios, shown[:, :-1], first[:, :-1], shown[:, -1], (shown - first)[:, -1])


def covers(interval: tuple[float, float], truth: float) -> bool:
    return not (truth < interval[0] or truth > interval[1])


def scored(test: Ranked | None, truth: float) -> list[float]:
    return [covers(test.interval, truth), test.pvalue <= ALPHA] if test else [np.nan, np.nan]


def compared(design: Design, data: Path, rng: Rng) -> list[float]:
    sample = Sample(design, data, rng)
    tallies, _, _ = sample.play(rng)
    comparison = sample.comparison(StudyModel(tallies, sample.person >= 0).sources())
    if design.missing is None:
        (found,), _ = comparison.between_groups()
        lapses = design.lapses[1] - design.lapses[0]
    else:
        _, (found,) = comparison.between_visits()
        lapses = 0
    return [
        *scored(found.point_of_equivalence, design.shift),
        *scored(found.threshold_ratio, design.factor),
        *scored(found.lapse, lapses),
    ]


def gambles(design: Design, data: Path, rng: Rng) -> list[float]:
    """The 256 gambles of Tom et al. (2007), and people like theirs."""
    sample = Sample(design, data, rng)
    gain, loss = (grid.ravel() for grid in np.meshgrid(np.arange(10.0, 41, 2), np.arange(5.0, 21)))
    differences = Differences(gain / 2, loss / 2, (gain + loss) / 2, is_offer=True)
    fits = []
    for patient, age, lapse in zip(sample.patient, sample.age, sample.lapse, strict=True):
        aversion = rng.lognormal(np.log(1.8) + 0.01 * age, 0.35) * design.factor**patient
        odds = rng.lognormal(np.log(0.45), 0.5) * (gain - aversion * loss + rng.normal(0, 2))
        accepted = rng.random(len(gain)) < lapse / 2 + (1 - lapse) * special.expit(odds)
        fits.append(
            fit_gambles(
                differences,
                accepted.astype(float),
                np.arange(len(gain)),
                ANY_LAPSE,
                COMPARING_RIDGE,
            )
        )
    sources = gamble_sources(fits, differences.measures, sample.person >= 0)
    (found,), _ = sample.comparison(sources).between_groups()
    return [
        *scored(found.loss_aversion_ratio, design.factor),
        *scored(found.sensitivity_ratio, 1),
        *scored(found.lapse, design.lapses[1] - design.lapses[0]),
    ]


def pooled(design: Design, data: Path, rng: Rng) -> list[float]:
    sample = Sample(design, data, rng)
    tallies, point, threshold = sample.play(rng)
    everyone = sample.person >= 0
    fits = list(StudyModel(tallies, everyone).pooled(everyone, sample.patient).values())
    found = np.array([fit.point_of_equivalence for fit in fits])
    is_patient = sample.patient == 1
    return [
        np.mean(
            [covers(f.point_of_equivalence_interval, x) for f, x in zip(fits, point, strict=True)]
        ),
        np.mean([covers(f.threshold_interval, x) for f, x in zip(fits, threshold, strict=True)]),
        found[is_patient].mean() - found[~is_patient].mean(),
    ]


def wanted(study: Study, table: str, designs: dict[str, Design]) -> Iterator[tuple[str, Design]]:
    for name, design in designs.items():
        has_data = design.kind != "vancouver" or (study.data / "risk" / "vancouver").exists()
        if has_data and study.only in f"{table}: {name}":
            yield name, design


def comparisons_table(study: Study, table: str, designs: dict[str, Design]) -> Iterator[bool]:
    is_losses = designs is LOSSES
    measures = (
        ("Loss aversion", "Sensitivity", "Lapses")
        if is_losses
        else ("Point", "Threshold", "Lapses")
    )
    print_row(table.capitalize(), *measures, words=1)
    for name, design in wanted(study, table, designs):
        if design.kind == "vancouver":
            vancouver(study.data)  # once, before the processes start
        run = partial(gambles if is_losses else compared, design, study.data)
        coverage, found = study.in_processes(run, f"{table}: {name}").mean(axis=0).reshape(3, 2).T
        print_row(name, *(f"{cell(a)} ({cell(b)})" for a, b in zip(coverage, found, strict=True)))
        yield not (coverage < 0.93).any()
        yield min(design.sizes) < SMALL or not (coverage[:2] > 0.97).any()


def pooled_table(study: Study) -> Iterator[bool]:
    designs = {
        "30 and 30, lapses of 2% and 15%": Design(lapses=UNEQUAL, shift=0.5),
        "10 and 10": Design((10, 10), shift=0.5),
        "Vancouver, 50 and 50": Design((50, 50), shift=0.5, kind="vancouver"),
    }
    print_row("Pooled estimates", "Point", "Threshold", "Mean difference", words=1)
    for name, design in wanted(study, "pooled", designs):
        shorter = Study(max(study.runs // 5, 1), study.data, study.only, study.resampler)
        point, threshold, gap = shorter.in_processes(
            partial(pooled, design, study.data), name
        ).mean(axis=0)
        print_row(name, cell(point), cell(threshold), f"{gap:.2f}")
        yield min(point, threshold) >= 0.93


def main() -> int:
    study = Study.from_arguments(__doc__)
    met = []
    for table, designs in {"cohorts": COHORTS, "visits": VISITS, "losses": LOSSES}.items():
        met += comparisons_table(study, table, designs)
        print()
    met += pooled_table(study)
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
