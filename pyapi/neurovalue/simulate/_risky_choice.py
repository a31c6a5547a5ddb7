"""A risky-choice experiment with known observers."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import special

from neurovalue._checks import real_number, whole_number
from neurovalue._errors import InputError
from neurovalue._results import Floats, result
from neurovalue._spelling import option
from neurovalue.choice._choice_table import DESIGN_ROLES, PAIR, check_pairs
from neurovalue.choice._observers import SHOWINGS, ObserverPopulation
from neurovalue.choice._pairs import (
    amounts,
    better,
    ev_ratio,
    first_is_likelier,
    swapped,
    trade_offs,
)
from neurovalue.choice._value import PARAMETERS, as_row, log_odds, normal_fixed, normal_weighting
from neurovalue.resampling import Resampler, Rng
from neurovalue.tables import Sheet, bind
from neurovalue.tasks._pairs import CONTROLS, EXPERIMENTAL

_MOST_TRIALS = 20_000_000


@result
class RiskyChoice:
    """A simulated study, from `risky_choice`.

    Attributes
    ----------
    trials : pandas.DataFrame
        The table for `risk`.
    observers : pandas.DataFrame
        Each person's true parameters.
    truth : mapping
        The options that apply to these observers, and the seed.

    Examples
    --------
    >>> import neurovalue as nv
    >>> len(nv.simulate.risky_choice(people=4, rng=1).observers)
    4
    """

    trials: pd.DataFrame
    observers: pd.DataFrame
    truth: Mapping[str, float | str]


def risky_choice(
    *,
    people: int = 20,
    patients: int = 0,
    blocks: int = 5,
    versions: int = 2,
    pairs: pd.DataFrame | None = None,
    observer: str = "probit",
    lapse: float = 0.0,
    patient_factor: float = 1.0,
    bias: float = ObserverPopulation.bias,
    bias_sd: float = ObserverPopulation.bias_sd,
    threshold: float = ObserverPopulation.threshold,
    threshold_sd: float = ObserverPopulation.threshold_sd,
    patient_shift: float = 0.0,
    version_shift: float = 0.0,
    weighting: str = "prelec",
    exponent: float = 0.6,
    gamma: float = 0.75,
    sensitivity: float = 15.0,
    spread: float = 0.25,
    rng: Rng = None,
) -> RiskyChoice:
    """Simulate people who choose between two prospects.

    An option that would have no effect on the chosen observers is refused.

    Parameters
    ----------
    people : int, default 20
        How many there are, besides any patients.
    patients : int, default 0
        The size of a second cohort.
    blocks : int, default 5
        Each shows every pair once each way round.
    versions : int, default 2
        Display versions, 1 or 2, which alternate within a cohort.
    pairs : pandas.DataFrame, optional
        With the columns p1, m1, p2 and m2. By default, the reconstructed 14 and their 3 controls.
    observer : str, default "probit"
        "probit" or "prospect".
    lapse : float, default 0.0
        The share of all trials that is answered at random. Controls are otherwise right.
    patient_factor : float, default 1.0
        Multiplies the patients' thresholds, or divides their sensitivity.
    bias : float, default -0.38
        The mean point of equivalence of probit observers.
    bias_sd : float, default 0.4
        Its standard deviation between people.
    threshold : float, default 0.3
        Their median threshold.
    threshold_sd : float, default 0.5
        The standard deviation of its logarithm.
    patient_shift : float, default 0.0
        Added to the patients' points of equivalence.
    version_shift : float, default 0.0
        Added to those of the people in version 2.
    weighting : str, default "prelec"
        That of prospect observers: "prelec", "tversky-kahneman" or "linear".
    exponent : float, default 0.6
        Their median power of utility.
    gamma : float, default 0.75
        Their median curvature of the probability weights.
    sensitivity : float, default 15.0
        Their median sensitivity to a difference in value.
    spread : float, default 0.25
        The standard deviation of the logarithm of each of those three.
    rng : int or numpy.random.Generator, optional
        A seed makes the result repeatable. By default, one is drawn.

    Returns
    -------
    RiskyChoice
        The table for `risk`, and each person's truth.

    Examples
    --------
    >>> import neurovalue as nv
    >>> len(nv.simulate.risky_choice(people=2, rng=1).trials)
    340
    """
    resampler = Resampler.create(rng, 1)
    people = whole_number("people", people, 1)
    patients = whole_number("patients", patients, 0)
    blocks = whole_number("blocks", blocks, 1)
    versions = whole_number("versions", versions, 1, 2)
    design = np.array([*EXPERIMENTAL, *CONTROLS], np.float64)
    if pairs is not None:
        design = check_pairs(bind([Sheet.of(pairs)], DESIGN_ROLES))
    if (people + patients) * blocks * SHOWINGS * len(design) > _MOST_TRIALS:
        raise InputError(f"There can be at most {_MOST_TRIALS:,} trials in all. Ask for fewer.")
    population = ObserverPopulation.checked(bias, bias_sd, threshold, threshold_sd, lapse)
    weighting = normal_weighting(weighting)
    factor = real_number("patient_factor", patient_factor, 0.01, 100)
    shifts = {"patient_shift": patient_shift, "version_shift": version_shift}
    shifts = {name: real_number(name, shift, -4, 4) for name, shift in shifts.items()}
    values = normal_fixed("prelec", sensitivity=sensitivity, exponent=exponent, gamma=gamma)
    options: dict[str, Mapping[str, float | str]] = {
        "probit": {k: v for k, v in vars(population).items() if k != "lapse"} | shifts,
        "prospect": {
            "weighting": weighting,
            **values,
            "spread": real_number("spread", spread, 0, 2),
        },
    }
    if observer not in options:
        raise InputError(f"observer must be probit or prospect, not {observer!r}.")
    for kind in options.keys() - {observer}:
        _refuse_changes(options[kind], f"is for {kind} observers. Add {option('observer', kind)}")
    if not patients:
        _refuse_changes(
            {"patient_shift": patient_shift, "patient_factor": factor},
            f"needs {option('patients')}",
        )
    if versions == 1:
        _refuse_changes({"version_shift": version_shift}, f"needs {option('versions', 2)}")

    n = people + patients
    draws = resampler.generator("observers")
    patient = np.arange(n) >= people
    version = 1 + np.r_[np.arange(people), np.arange(patients)] % versions
    observers = pd.DataFrame({"subject": [f"sim{k:0{len(str(n))}}" for k in range(1, n + 1)]})
    if patients:
        observers["cohort"] = np.where(patient, "patient", "control")
    observers["version"], labels = version, [*observers.columns, "version"]
    if observer == "probit":
        shift = patient_shift * patient + version_shift * (version == 2)
        drawn = population.draw(n, shift, factor**patient, draws)
        observers[["point_of_equivalence", "threshold"]] = drawn
        likelier = population.chances(drawn, ev_ratio(trade_offs(design)))
    else:
        rows = np.tile(as_row(values), (n, 1))
        rows[:, : len(values)] += spread * draws.standard_normal((n, len(values)))
        rows[:, 0] -= np.log(factor) * patient
        used = list(PARAMETERS[: len(values) - (weighting == "linear")])
        observers[used] = np.exp(rows[:, : len(used)])
        offers = trade_offs(design)
        likelier = special.expit(log_odds(offers, amounts(offers).max(), rows, weighting))
        likelier = lapse / 2 + (1 - lapse) * likelier
    trials = _play(design, likelier, lapse, blocks, resampler.generator("choices"))
    owners = observers[labels].loc[observers.index.repeat(len(trials) // n)]
    sizes = {"people": people, "patients": patients, "blocks": blocks, "versions": versions}
    shared = {"observer": observer, "lapse": population.lapse, "patient_factor": factor}
    return RiskyChoice(
        trials=pd.concat([owners.reset_index(drop=True), trials], axis=1),
        observers=observers,
        truth={"seed": resampler.seed, **sizes, **shared, **options[observer]},  # type: ignore[dict-item]
    )


def _refuse_changes(options: Mapping[str, float | str], need: str) -> None:
    for name, given in options.items():
        if given != (risky_choice.__kwdefaults__ or {})[name]:
            raise InputError(f"{option(name)} {need}, or leave it out.")


def _play(
    design: Floats, likelier: Floats, lapse: float, blocks: int, rng: np.random.Generator
) -> pd.DataFrame:
    """Everyone's trials, from their chances of the likelier prospect (people, trade-offs)."""
    plain = better(design)
    n = len(likelier)
    shown = SHOWINGS * len(design)
    trade = np.isnan(plain)
    first = np.tile(0.5 + plain * (1 - lapse) / 2, (n, 1))
    first[:, trade] = np.where(first_is_likelier(design)[trade], likelier, 1 - likelier)
    order = rng.permuted(np.tile(np.arange(shown), (n * blocks, 1)), axis=1).ravel()
    pair = order // SHOWINGS
    mirrored = order % SHOWINGS == 1
    person, trial = np.divmod(np.arange(len(order)), blocks * shown)
    chose_first = rng.random(len(order)) < first[person, pair]
    columns = dict(zip(PAIR, swapped(design[pair], mirrored).T, strict=True))
    return pd.DataFrame(
        {
            "trial": 1 + trial,
            "block": 1 + trial // shown,
            **columns,
            "choice": np.where(chose_first != mirrored, 1, 2),
        }
    )
