"""Draw the people of a risky-choice study, and play their sessions."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from neurovalue._results import Floats
from neurovalue.choice._adaptive import Menu
from neurovalue.choice._adaptive_sessions import CONTROL, play_adaptive
from neurovalue.choice._choice_table import PAIR
from neurovalue.choice._observers import SHOWINGS, ObserverPopulation
from neurovalue.choice._pairs import (
    amounts,
    better,
    ev_ratio,
    first_is_likelier,
    swapped,
    trade_offs,
)
from neurovalue.choice._value import (
    GAMMA,
    PARAMETERS,
    SENSITIVITY,
    as_row,
    log_odds,
)
from neurovalue.resampling import Resampler
from neurovalue.tables._codes import Codes, occurrence

_VISIT_SD = 0.1


class SimulatedStudy:
    """`truth` has the checked options."""

    def __init__(
        self,
        truth: Mapping[str, Any],
        population: ObserverPopulation,
        design: Floats,
        resampler: Resampler,
    ) -> None:
        self._truth = truth
        self._population = replace(population, lapse=0)
        self._design = design
        self._resampler = resampler
        self._draws = resampler.generator("observers")
        people = truth["people"]
        patients = truth["patients"]
        self._n = people + patients
        self._is_patient = np.arange(self._n) >= people
        self._version = 1 + np.r_[np.arange(people), np.arange(patients)] % truth["versions"]
        self._lapses = np.full(self._n, truth["lapse"])
        if truth["patient_lapse"] is not None:
            self._lapses[self._is_patient] = truth["patient_lapse"]

    def run(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The trials, and each person's parameters."""
        labels = self._labels()
        is_probit = self._truth["observer"] == "probit"
        parameters, by_visit = self._probit_people() if is_probit else self._prospect_people()
        sessions = []
        for visit, attentive in enumerate(by_visit, 1):
            rng = self._resampler.generator(
                "choices" if visit == 1 else f"choices at visit {visit}"
            )
            lapses = self._lapses[:, None]
            person, trials = self._play(lapses / 2 + (1 - lapses) * attentive, rng)
            owners = labels.iloc[person].reset_index(drop=True)
            if len(by_visit) > 1:
                owners["visit"] = visit
            sessions.append(pd.concat([owners, trials], axis=1))
        return pd.concat(sessions, ignore_index=True), labels.assign(**parameters)

    def _labels(self) -> pd.DataFrame:
        digits = len(str(self._n))
        labels = pd.DataFrame({"subject": [f"sim{k:0{digits}}" for k in range(1, self._n + 1)]})
        if self._is_patient.any():
            labels["cohort"] = np.where(self._is_patient, "patient", "control")
        return labels.assign(version=self._version)

    def _probit_people(self) -> tuple[dict[str, Floats], list[Floats]]:
        """Their parameters, and at each visit their chances of the likelier prospect."""
        truth = self._truth
        shift = truth["patient_shift"] * self._is_patient + truth["version_shift"] * (
            self._version == 2
        )
        factor = truth["patient_factor"] ** self._is_patient
        point, threshold = self._population.draw(self._n, shift, factor, self._draws).T
        ratio = ev_ratio(trade_offs(self._design))
        by_visit = []
        for earlier in range(truth["visits"]):
            today = point + earlier * truth["patient_change"] * self._is_patient
            if truth["visits"] > 1:
                today = today + self._draws.normal(0, _VISIT_SD, self._n)
            by_visit.append(self._population.chances(np.column_stack([today, threshold]), ratio))
        return {"point_of_equivalence": point, "threshold": threshold}, by_visit

    def _prospect_people(self) -> tuple[dict[str, Floats], list[Floats]]:
        truth = self._truth
        names = PARAMETERS[: GAMMA + 1]
        rows = np.tile(as_row({name: truth[name] for name in names}), (self._n, 1))
        rows[:, : len(names)] += truth["spread"] * self._draws.standard_normal(
            (self._n, len(names))
        )
        rows[:, SENSITIVITY] -= np.log(truth["patient_factor"]) * self._is_patient
        parameters = dict(zip(names, np.exp(rows.T), strict=False))
        if truth["weighting"] == "linear":
            del parameters["gamma"]
        offers = trade_offs(self._design)
        likelier = special.expit(log_odds(offers, amounts(offers).max(), rows, truth["weighting"]))
        return parameters, [likelier] * truth["visits"]

    def _play(self, likelier: Floats, rng: np.random.Generator) -> tuple[Codes, pd.DataFrame]:
        if self._truth["adaptive"]:
            return _play_adaptive(Menu.of(self._design), likelier, self._lapses, rng)
        return _play_blocks(self._design, likelier, self._lapses, self._truth["blocks"], rng)


def _play_adaptive(
    menu: Menu, likelier: Floats, lapses: Floats, rng: np.random.Generator
) -> tuple[Codes, pd.DataFrame]:
    """Each trial's person, and the trials."""
    played = play_adaptive(menu, likelier, lapses, rng)
    n = len(played.pair)
    is_control = (played.pair == CONTROL)[:, None]
    pairs = np.where(is_control, rng.choice(menu.controls, n), menu.trade_offs[played.pair])
    mirrored = rng.random(n) < 0.5
    trials = {
        "trial": 1 + occurrence(played.person),
        **dict(zip(PAIR, swapped(pairs, mirrored).T, strict=True)),
        "choice": np.where(played.took_first != mirrored, 1, 2),
    }
    return played.person, pd.DataFrame(trials)


def _play_blocks(
    design: Floats, likelier: Floats, lapses: Floats, blocks: int, rng: np.random.Generator
) -> tuple[Codes, pd.DataFrame]:
    """Each trial's person, and the trials. `likelier` is (people, trade-offs)."""
    plain = better(design)
    n = len(likelier)
    shown = SHOWINGS * len(design)
    trade = np.isnan(plain)
    first = 0.5 + plain * (1 - lapses[:, None]) / 2
    first[:, trade] = np.where(first_is_likelier(design)[trade], likelier, 1 - likelier)
    order = rng.permuted(np.tile(np.arange(shown), (n * blocks, 1)), axis=1).ravel()
    pair = order // SHOWINGS
    mirrored = order % SHOWINGS == 1
    person, trial = np.divmod(np.arange(len(order)), blocks * shown)
    chose_first = rng.random(len(order)) < first[person, pair]
    columns = dict(zip(PAIR, swapped(design[pair], mirrored).T, strict=True))
    return person, pd.DataFrame(
        {
            "trial": 1 + trial,
            "block": 1 + trial // shown,
            **columns,
            "choice": np.where(chose_first != mirrored, 1, 2),
        }
    )
