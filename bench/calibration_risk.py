"""Do the intervals and p-values of `neurovalue risk` hold, on simulated people with a known truth?

Prints its tables in docs/calibration.md. Exits with 1 if a person's interval covers outside 93% to
97%, if a calibrated test gives over 7% false positives, or if a plan for 80% gives less than 70%.
Rows that are marked as outside the model are shown and not held to that.

    python bench/calibration_risk.py [--runs 1000] [--only WORDS]
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy import special

import neurovalue as nv
from neurovalue import choice
from neurovalue.choice._choice_table import PAIR, ROLES, check_choices
from neurovalue.choice._grid import likelihoods
from neurovalue.choice._groups import summarise
from neurovalue.choice._observers import ObserverPopulation
from neurovalue.choice._pairs import ev_ratio
from neurovalue.choice._population import fit_population
from neurovalue.choice._power import measure
from neurovalue.choice._probit import MISFIT_ALPHA, Lapse, fit_person, scores
from neurovalue.choice._published import Frequencies, published
from neurovalue.choice._reconstruction import EXPERIMENTAL
from neurovalue.choice._reliability import reliability
from neurovalue.choice._sessions import Sessions
from neurovalue.choice._trials import describe
from neurovalue.choice._value import as_row, log_odds
from neurovalue.resampling import Resampler
from neurovalue.stats._influence import Regressors
from neurovalue.stats._ranks import spearman
from neurovalue.tables import Sheet, bind
from repeats import ALPHA, MOST_FALSE, Study, cell, print_row

Rng = np.random.Generator
PAIRS = np.array(EXPERIMENTAL, np.float64)
RATIO, REPEATS = ev_ratio(PAIRS), 10
USUAL, SLIPPING = ObserverPopulation(), ObserverPopulation(lapse=0.04)
NEUTRAL, LEAST_POWER = replace(USUAL, bias=0), 0.7


def one(bias: float, threshold: float, lapse: float = 0) -> ObserverPopulation:
    return ObserverPopulation(
        bias=bias, bias_sd=0, threshold=threshold, threshold_sd=0, lapse=lapse
    )


# Who chooses (None for prospect theory), the analysis's lapse, and whether the model holds.
PEOPLE: dict[str, tuple[ObserverPopulation | None, Lapse, bool]] = {
    "Point −0.38, threshold 0.43 (the paper's means)": (one(-0.38, 0.43), 0, True),
    "Point −0.25, threshold 0.36 (its group curve)": (one(-0.25, 0.36), 0, True),
    "Point 0, threshold 0.2": (one(0, 0.2), 0, True),
    "Point −0.5, threshold 0.17": (one(-0.5, 0.17), 0, True),
    "Point −0.38, threshold 0.1": (one(-0.38, 0.1), 0, True),
    "Point −0.38, threshold 1": (one(-0.38, 1), 0, True),
    "Point −1.1, beyond the pairs, threshold 0.4": (one(-1.1, 0.4), 0, True),
    "The simulator's people": (USUAL, 0, True),
    "Those, 4% lapses, `--lapse 0.04`": (replace(USUAL, lapse=0.04), 0.04, True),
    "Those, 4% lapses, `--lapse fit`": (replace(USUAL, lapse=0.04), "fit", True),
    "Those, 10% lapses, `--lapse fit`": (replace(USUAL, lapse=0.1), "fit", True),
    "Those, no lapses, `--lapse fit`": (USUAL, "fit", True),
    "Those, 4% lapses, ignored": (replace(USUAL, lapse=0.04), 0, False),
    "Prospect theory's choosers": (None, 0, False),
}


def covers(interval: tuple[float, float], truth: float) -> bool:
    """An end without a limit is NaN."""
    return not (truth < interval[0] or truth > interval[1])


def person(people: ObserverPopulation | None, lapse: Lapse, rng: Rng) -> list[float]:
    if people:
        truth = people.draw(1, 0, 1, rng)
        chances = people.chances(truth, RATIO)
    else:  # The truth is the probit curve that endless trials would give.
        row = as_row({"sensitivity": 15, "exponent": 0.6, "gamma": 0.75})
        row[:3] += 0.25 * rng.standard_normal(3)
        chances = special.expit(log_odds(PAIRS, 5, row[None], "prelec"))
        truth = scores(RATIO, np.ones_like(chances), chances)
    chose = rng.random(len(RATIO) * REPEATS) < chances[0].repeat(REPEATS)
    n = 99 if lapse else 999
    fit = choice.fit_probit(
        RATIO.repeat(REPEATS), chose, lapse=lapse, n_resamples=n, rng=rng, workers=1
    )
    intervals = fit.point_of_equivalence_interval, fit.threshold_interval
    refused = any("clearly less" in flag for flag in fit.flags)
    ends = np.sort(fit.distribution, axis=0)[[24, -25]].T if len(fit.distribution) == 999 else None
    return [
        *(covers(*both) and not refused for both in zip(intervals, truth[0], strict=True)),
        *(np.nan if lapse else ends is not None and covers(ends[k], truth[0, k]) for k in (0, 1)),
        fit.fit_pvalue <= MISFIT_ALPHA,
    ]


def people_table(study: Study) -> Iterator[bool]:
    columns = "Runs", "Point", "Threshold", "Bootstrap: point", "Bootstrap: threshold", "Poor fit"
    print_row("Person", *columns, words=1)
    for name, (people, lapse, held) in PEOPLE.items():
        if study.only in f"person: {name}":
            longer = replace(study, runs=study.runs * (4 if lapse else 10))
            shares = longer.means(partial(person, people, lapse), 5, name)
            print_row(
                name + " (outside the model)" * (not held), f"{longer.runs:,}", *map(cell, shares)
            )
            yield not held or all(0.93 <= share <= 0.97 for share in shares[:2])


# The two groups' people and sizes, and the second's true shift and factor.
GROUPS = {
    "20 and 20, no bias": (NEUTRAL, 20, NEUTRAL, 20, 0, 1),
    "10 and 9": (USUAL, 10, USUAL, 9, 0, 1),
    "5 and 5": (USUAL, 5, USUAL, 5, 0, 1),
    "50 and 50, 4% lapses": (SLIPPING, 50, SLIPPING, 50, 0, 1),
    "40, and 10 who vary twice as much": (
        USUAL,
        40,
        replace(USUAL, bias_sd=0.8, threshold_sd=1),
        10,
        0,
        1,
    ),
    "30 and 30, shift 0.3": (USUAL, 30, USUAL, 30, 0.3, 1),
    "30 and 30, shift −0.5": (USUAL, 30, USUAL, 30, -0.5, 1),
    "30 and 30, shift −0.5, 4% lapses": (SLIPPING, 30, SLIPPING, 30, -0.5, 1),
    "30 and 30, shift −1, 4% lapses": (SLIPPING, 30, SLIPPING, 30, -1, 1),
    "30 and 30, thresholds × 1.5": (USUAL, 30, USUAL, 30, 0, 1.5),
    "30 and 30, thresholds × 3": (USUAL, 30, USUAL, 30, 0, 3),
}


def groups(
    first: ObserverPopulation,
    n: int,
    second: ObserverPopulation,
    m: int,
    shift: float,
    factor: float,
    rng: Rng,
) -> list[float]:
    chances = np.concatenate(
        [
            first.chances(first.draw(n, 0, 1, rng), RATIO),
            second.chances(second.draw(m, shift, factor, rng), RATIO),
        ]
    )
    trials, other = np.full(chances.shape, REPEATS), np.arange(n + m) >= n
    yes, both = rng.binomial(trials, chances), {"first": ~other, "second": other}
    paper = published(Frequencies(RATIO, trials, yes / trials), other | True, both, {})
    curves, crossed = paper.version_differences[0], paper.anova.interaction
    pvalues = (
        *(curves.estimates[name].pvalue for name in ("point_of_equivalence", "slope")),
        *(curves.published_slope_pvalue, crossed.pvalue, crossed.corrected_pvalue),
    )
    return [p <= ALPHA for p in pvalues]


def groups_table(study: Study) -> Iterator[bool]:
    """The paper's tests, which are shown and not held to anything. See calibration_cohorts.py."""
    tests = "Curves: point", "Curves: slope", "Parallel lines", "ANOVA", "Corrected"
    print_row("People in the two groups", *tests, words=1)
    for name, design in GROUPS.items():
        if study.only in f"groups: {name}":
            print_row(name, *map(cell, study.means(partial(groups, *design), len(tests), name)))
    yield from ()


BIASES = {
    "19 without bias": (NEUTRAL, 19),
    "100 without bias": (NEUTRAL, 100),
    "100 without bias, all alike and sharp": (one(0, 0.1), 100),
    "19 with a bias of −0.38": (USUAL, 19),
    "100 with a bias of −0.38": (USUAL, 100),
}


def one_group(people: ObserverPopulation, n: int, rng: Rng) -> list[float]:
    truth, trials = people.draw(n, 0, 1, rng), np.full((n, len(RATIO)), REPEATS)
    yes = rng.binomial(trials, people.chances(truth, RATIO))
    group = summarise(found := scores(RATIO, trials, yes))
    paper = published(Frequencies(RATIO, trials, yes / trials), np.ones(n, np.bool_), {}, {})
    halves = reliability(RATIO, trials, yes, 0, Resampler.create(rng, 1))
    again = measure(people, truth, RATIO, REPEATS // 2, rng)
    return [
        group.point_of_equivalence.pvalue <= ALPHA,
        covers(group.point_of_equivalence.interval, people.bias),
        covers(group.threshold.interval, people.threshold),
        paper.mean_point_of_equivalence.pvalue <= ALPHA,
        covers(paper.mean_point_of_equivalence.interval, people.bias),
        *(halves.point_of_equivalence.reliability, spearman(found[:, 0], again[:, 0])[0]),
        *(halves.threshold.reliability, spearman(found[:, 1], again[:, 1])[0]),
    ]


def bias_table(study: Study) -> Iterator[bool]:
    columns = "Sign test", "Coverage", "Published test", "Its coverage"
    print_row("People", *columns, "Reliability: point", "Reliability: threshold", words=1)
    for name, (people, n) in BIASES.items():
        if study.only in f"bias: {name}":
            m = study.means(partial(one_group, people, n), 9, name)
            rates = cell(m[0]), f"{cell(m[1])} / {cell(m[2])}", cell(m[3]), cell(m[4])
            print_row(name, *rates, f"{m[5]:.2f} ({m[6]:.2f})", f"{m[7]:.2f} ({m[8]:.2f})")
            yield bool(people.bias) or m[0] <= MOST_FALSE


# Sure amounts below and above what a chance of 100 is worth to the typical chooser.
WIDE = [
    (1, round(100 * np.exp(-((-np.log(p)) ** 0.75) / 0.6 * k), 1), p, 100)
    for p in (0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95)
    for k in (0.7, 1.4)
]
THEORIES = {
    "All alike": {"spread": 0},
    "Differing": {},
    "Differing, with linear weights": {"weighting": "linear"},
    "Differing, on probabilities of 0.05 to 1": {"pairs": WIDE},
    "All maximise expected value": {"spread": 0, "exponent": 1, "gamma": 1},
}


def theory(options: dict[str, object], rng: Rng) -> list[float]:
    options = options | {"pairs": pd.DataFrame(options.get("pairs", PAIRS), columns=PAIR)}
    made = nv.simulate.risky_choice(observer="prospect", rng=rng, **options)
    fit = choice.prospect_theory(made.trials, weighting=made.truth["weighting"], rng=rng)
    truth, found = made.observers.set_index("subject"), []
    names = truth.columns.intersection(["exponent", "gamma"])
    pooled = [covers(fit.pooled.intervals[k], made.truth[k]) for k in names]
    for fits in (fit.subjects, fit.shrunk):
        ends = [(f.intervals[k], truth.loc[s, k]) for s, f in fits.items() for k in names]
        given = [covers(*both) for both in ends if not np.isnan(both[0][0])]
        errors = [np.log(getattr(f, k) / truth.loc[s, k]) for s, f in fits.items() for k in names]
        found += [sum(given) / len(ends), len(given) / len(ends), np.median(np.abs(errors))]
    gain = fit.held_out[-2].theory_advantage
    return [np.mean(pooled), *found, gain.mean > 0 and gain.pvalue <= ALPHA, fit.typical.exponent]


def theory_table(study: Study) -> Iterator[bool]:
    columns = "Runs", "Pooled", "By person", "Given", "Shrunk", "Error by person", "Error shrunk"
    print_row("20 choosers", *columns, "Typical exponent", "Beats expected value", words=1)
    for name, options in THEORIES.items():
        if study.only in f"theory: {name}":
            shorter = replace(study, runs=max(study.runs // 4, 1))
            m = shorter.means(partial(theory, options), 9, name)
            coverage = map(cell, (m[0], m[1] / (m[2] or np.nan), m[2], m[4] / m[5]))
            numbers = (f"{m[k]:.2f}" for k in (3, 6, 8))
            print_row(name, f"{shorter.runs:,}", *coverage, *numbers, cell(m[7]))
            yield options.get("exponent") != 1 or m[7] <= MOST_FALSE


def finds(test: str, n: int, adaptive: bool, rng: Rng) -> list[bool]:
    """From the simulator's table of trials, as `risk` would read it."""
    effect = {"shift": {"patient_shift": 0.3}, "factor": {"patient_factor": 1.5}}.get(test, {})
    patients = n if effect else 0
    made = nv.simulate.risky_choice(
        people=n, patients=patients, adaptive=adaptive, rng=rng, **effect
    )
    trials = describe(check_choices(bind([Sheet.of(made.trials)], ROLES), ("1", "2")))
    tallies = trials.tallies(Sessions.by_person(trials.table))
    if not effect:
        own = scores(tallies.ratio, tallies.trials, tallies.yes)
        return [summarise(own).point_of_equivalence.pvalue <= ALPHA]
    fit = fit_population(likelihoods(tallies), Regressors.of(np.repeat([0, 1], n)))
    return [(fit.point if test == "shift" else fit.log_threshold).estimate(1, 0).pvalue <= ALPHA]


def power_table(study: Study) -> Iterator[bool]:
    print_row("Effect", "Test", "People planned", "Power", words=2)
    if study.only in "planned power":
        plan = nv.studies.risk_power(blocks=5, adaptive=True, rng=study.resampler.seed, workers=1)
        shorter = replace(study, runs=max(study.runs // 4, 1))
        for test, needed in plan.people_needed.items():
            for adaptive, n in zip((False, True), needed, strict=True):
                run = partial(finds, test, int(n), adaptive)
                power = shorter.in_processes(run, f"{test} {adaptive}").mean()
                effect = f"`--{test} {getattr(plan.settings, test)}`"
                print_row(effect, "adaptive" if adaptive else "fixed", f"{n:.0f}", cell(power))
                yield power >= LEAST_POWER


def adaptive_table(study: Study) -> Iterator[bool]:
    """A person's own intervals, from `risk`'s fit to a test that stopped by its rule."""
    print_row("Adaptive test", "Trade-offs", "Point", "Threshold", words=1)
    rows = {
        "Free pairs": (None, 0),
        "Free pairs, 4% lapses, `--lapse 0.04`": (None, 0.04),
        "The 14 pairs": (pd.DataFrame(PAIRS, columns=PAIR), 0),
    }
    for name, (pairs, lapse) in rows.items():
        if study.only in f"adaptive: {name}":
            options = {"pairs": pairs, "lapse": lapse, "rng": study.resampler.seed}
            made = nv.simulate.risky_choice(people=4 * study.runs, adaptive=True, **options)
            trials = describe(check_choices(bind([Sheet.of(made.trials)], ROLES), ("1", "2")))
            covered = []
            for k, truth in enumerate(made.observers.itertuples()):
                own = trials.subject == k
                fit = fit_person(trials.ratio[own], trials.likelier[own], lapse, study.resampler, 0)
                point = covers(fit.point_of_equivalence_interval, truth.point_of_equivalence)
                covered.append([point, covers(fit.threshold_interval, truth.threshold)])
            shares = np.mean(covered, axis=0)
            print_row(name, f"{len(trials.ratio) / len(covered):.0f}", *map(cell, shares))
            yield all(0.93 <= share <= 0.97 for share in shares)


def main() -> int:
    study, met = Study.from_arguments(__doc__), []
    for table in (
        people_table,
        adaptive_table,
        bias_table,
        groups_table,
        theory_table,
        power_table,
    ):
        met += table(study)
        print()
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
