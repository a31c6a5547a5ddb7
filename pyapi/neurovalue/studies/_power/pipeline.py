"""The order of the `power` study's steps."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from neurovalue._checks import real_number, whole_number
from neurovalue._errors import InputError
from neurovalue._results import Floats
from neurovalue.io._sheets import Paths
from neurovalue.neural._accidents.screen import screen
from neurovalue.neural._design import HeldEqual
from neurovalue.neural._pilot import measure_pilot
from neurovalue.neural._power import BENT, NONLINEAR, PowerJob
from neurovalue.neural._spike_table import ROLES, arrange
from neurovalue.resampling import Checkpoint, Progress, Resampler, Rng, Scheduler, check_resamples
from neurovalue.studies._planning import size_needed, sizes
from neurovalue.studies._power.result import PilotData, PowerResult, PowerSettings
from neurovalue.studies._power.verdict import verdict
from neurovalue.studies._provenance import Run
from neurovalue.studies._read import read_table
from neurovalue.tables import Where, normal_columns, normal_where

NEURONS = (10, 20, 50, 100, 200, 500, 1000)
TRIALS = (50, 100, 200, 500, 1000, 2000, 5000)
DEFAULTS = {"bend": 0.2, "explained": 0.01, "together": 1, "correlation": 0.0}
_CURVE_TRIALS = [round(float(f"{10 ** (k / 10):.2g}")) for k in range(13, 51)]  # 20 to 100,000
_PILOT_RESAMPLES = 1000
_MOST_SHARE = 0.99
_MOST_BEND = 0.5  # of a quadratic bend. One of several degrees can be larger
_NEAR_IDEAL = 0.1  # ideal designs measure an efficiency this near to 1


def power(
    pilot: pd.DataFrame | Paths | None = None,
    *,
    bend: float | None = None,
    explained: float | None = None,
    together: int | None = None,
    correlation: float | None = None,
    neurons: int | Iterable[int] = NEURONS,
    trials: int | Iterable[int] = TRIALS,
    target: float = 0.8,
    columns: Mapping[str, str] | None = None,
    where: Where | None = None,
    tracked: bool = False,
    covariates: str | Sequence[str] | None = None,
    within: str | None = None,
    n_resamples: int = 1000,
    rng: Rng = None,
    workers: int | None = None,
    scheduler: Scheduler = None,
    checkpoint: Checkpoint = None,
    progress: Progress | None = None,
) -> PowerResult:
    """How many neurons and trials give `geometry` the `target` chance of finding a bend.

    `bend` is the share of the value-related variance off the best line, as in the verdict, and
    `explained` the share of a neuron's variance that is value-related. Neurons are recorded
    `together` in sessions, with that noise `correlation`. Any of the four that is None comes from
    the `pilot`, a table for `geometry`, or else is 0.2, 0.01, 1 and 0. `n_resamples` studies are
    simulated for each number of `neurons` and of `trials`. The pilot is read and tested as
    `geometry` would, with `columns`, `where`, `tracked`, `covariates` and `within`.
    """
    run = Run()
    resampler = Resampler.create(rng, workers, progress, scheduler=scheduler, checkpoint=checkpoint)
    rows = sizes("neurons", neurons, 2, 100_000)
    shown = sizes("trials", trials, 20, 10**7)
    target = real_number("target", target, 0.1, 0.999)
    n_resamples = check_resamples(n_resamples)
    columns = normal_columns(columns, ROLES)
    where = normal_where(where)
    held = HeldEqual.of(covariates, within)
    arranged = None
    measured = None
    inputs = dict[str, str]()
    if pilot is not None:
        table, inputs = read_table(pilot, ROLES, columns, where)
        arranged = arrange(table, tracked=bool(tracked), held=held)
        screened = screen(arranged)
        # Not saved: it is short, and what it shows may well change the options.
        found = measure_pilot(screened, replace(resampler, batch=None), _PILOT_RESAMPLES)
        measured = PilotData(**vars(found), dropped=screened.dropped, notes=screened.notes)
    elif columns or where or tracked or held.names:
        raise InputError(
            "--column, --where, --tracked, --covariate and --within describe a pilot. Give one "
            "with --pilot."
        )
    stated = {
        "bend": bend,
        "explained": explained,
        "together": together,
        "correlation": correlation,
    }
    if measured and correlation is None and math.isnan(measured.correlation):
        if together not in (None, 1):
            raise InputError(
                "The pilot has no neurons that were recorded together, so it cannot give their "
                "noise correlation. State it with --correlation."
            )
        stated["correlation"] = 0.0
    open_ones = tuple(name for name, given in stated.items() if given is None)
    stated |= {n: _from_pilot(measured, n) if measured else DEFAULTS[n] for n in open_ones}
    settings = PowerSettings(
        seed=resampler.seed,
        resamples=n_resamples,
        bend=real_number("bend, a share,", stated["bend"], 0, _MOST_BEND, strict=True),
        explained=real_number(
            "explained, a share,", stated["explained"], 0, _MOST_SHARE, strict=True
        ),
        together=whole_number("together", stated["together"], 1, 100_000),
        correlation=real_number("correlation", stated["correlation"], 0, _MOST_SHARE),
        from_pilot=open_ones if measured else (),
        efficiency=_efficiency(measured),
        target=target,
        table_trials=shown,
        tracked=bool(tracked),
        columns=columns,
        where=where,
        covariates=held.covariates,
        within=held.within,
        paths=arranged.design.paths if arranged else 1,
    )
    if correlation and settings.together == 1:
        raise InputError("A correlation needs neurons that are recorded together. Give --together.")
    grid = np.union1d(shown, _CURVE_TRIALS)
    job = PowerJob(
        np.array(rows),
        grid,
        settings.bend,
        settings.explained,
        settings.together,
        settings.correlation,
        settings.efficiency,
        settings.paths,
    )
    given = {name: value for name, value in stated.items() if name not in settings.from_pilot}
    options = given | {"covariates": held.covariates or None, "within": held.within}
    recording = arranged.recording.identity if arranged else None
    with resampler.opened("power", recording, defaults=None, **options, neurons=rows, trials=shown):
        driver = resampler.given(*vars(job).values())  # the pilot's other columns can change these
        outcomes = driver.run(job, n_resamples, "simulated studies")
    both, nonlinear, bent = (_share(outcomes, k) for k in (NONLINEAR + BENT, NONLINEAR, BENT))
    needed = np.array([size_needed(grid.astype(np.float64), curve, target) for curve in both])
    return PowerResult(
        verdict=verdict(settings, measured, rows, needed, int(grid[-1])),
        settings=settings,
        pilot=measured,
        neurons=rows,
        trials=tuple(grid.tolist()),
        power=both,
        nonlinearity_power=nonlinear,
        bend_power=bent,
        trials_needed=needed,
        provenance=run.provenance(inputs, resampler),
    )


def _share(outcomes: NDArray[np.uint8], found: int) -> Floats:
    """Of the studies, by neurons and trials. A row at a time, so as not to copy them all."""
    return np.array([np.mean(row & found == found, axis=0) for row in outcomes.swapaxes(0, 1)])


def _efficiency(pilot: PilotData | None) -> float:
    return pilot.efficiency if pilot and abs(pilot.efficiency - 1) > _NEAR_IDEAL else 1.0


def _from_pilot(pilot: PilotData, name: str) -> float:
    estimate: float = getattr(pilot, name)
    if name in ("bend", "explained") and not estimate > 0:
        lacking = "bend" if name == "bend" and pilot.explained > 0 else "tuning for value"
        raise InputError(
            f"The pilot shows no {lacking} to plan for. State the smallest that would matter, "
            f"with --{name}."
        )
    most = _MOST_BEND if name == "bend" else _MOST_SHARE
    return estimate if name == "together" else min(max(estimate, 0.0), most)
