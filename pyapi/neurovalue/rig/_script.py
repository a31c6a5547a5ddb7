"""A task's generator, with each trial checked against the rig; and its rehearsal."""

import inspect
import math
import time
from dataclasses import dataclass

import numpy as np

from neurovalue._errors import InputError
from neurovalue.resampling import Resampler
from neurovalue.rig._calibration import Calibration
from neurovalue.rig._config import Rig
from neurovalue.statemachine._builder import INTERRUPTED, Trial
from neurovalue.statemachine._compiled import Tables, compile_trial
from neurovalue.statemachine._route import Route
from neurovalue.tasks._task import Cell, Outcome, Session, Task, Visit

_REHEARSED_TRIALS = 2000
_REHEARSAL_S = 5
_INTERRUPT_EVERY = 10


@dataclass(frozen=True)
class Ready:
    number: int
    trial: Trial
    tables: Tables


class Script:
    def __init__(
        self, task: Task, rig: Rig, calibration: Calibration | None, seed: int, *, rehearsal: bool
    ) -> None:
        self._rig = rig
        self._calibration = calibration
        self._number = 0
        self._name = f"the rehearsal of {task.name}" if rehearsal else task.name
        width, height = rig.screen.size_deg
        rng = Resampler(seed, 1).generator("task")
        self.session = Session(rng=rng, width_deg=width, height_deg=height, rehearsal=rehearsal)
        self._trials = task.trials(self.session)
        if not inspect.isgenerator(self._trials):
            raise InputError(f"The function of {task.name} must yield its trials, not return them.")

    def next(self, outcome: Outcome | None) -> Ready | None:
        """The trial after that outcome, or the first. None when there are no more."""
        self._number += 1
        try:
            trial = next(self._trials) if outcome is None else self._trials.send(outcome)
            tables = compile_trial(trial)
            self._check_fit(trial)
        except StopIteration:
            return None
        except InputError as cause:
            raise InputError(f"Trial {self._number} of {self._name}: {cause}") from None
        return Ready(self._number, trial, tables)

    def take_rows(self) -> list[dict[str, Cell]]:
        rows = self.session._rows
        self.session._rows = []
        return rows

    def _check_fit(self, trial: Trial) -> None:
        width = self.session.width_deg
        height = self.session.height_deg
        places = [(f"The window {name!r}", w.x_deg, w.y_deg) for name, w in trial._windows.items()]
        for name, state in trial._states.items():
            places += [(f"A shape in {name!r}", s.x_deg, s.y_deg) for s in state._show or ()]
            if state._pulse_ul:
                check_pulse(f"The state {name!r}", state._pulse_ul, self._rig, self._calibration)
        for what, x, y in places:
            if abs(x) > width / 2 or abs(y) > height / 2:
                raise InputError(
                    f"{what} is at ({x:g}°, {y:g}°), off a screen of {width:.1f}° by {height:.1f}°."
                )


def check_pulse(what: str, volume_ul: float, rig: Rig, calibration: Calibration | None) -> None:
    if rig.valve is None:
        return
    if calibration is None:
        raise InputError(
            f"{what} gives juice, but the valve has no calibration in {rig.valve.calibration}. "
            "Run `neurovalue rig calibrate-valve`."
        )
    if (open_ms := calibration.open_ms(volume_ul)) > rig.valve.longest_ms:
        raise InputError(
            f"{what} gives {volume_ul:g} µL, which takes {open_ms:.1f} ms, but longest_ms in "
            f"[valve] is {rig.valve.longest_ms:g}. Give less, or raise that cap."
        )


@dataclass(frozen=True)
class Rehearsal:
    trials: int
    keys: frozenset[str]
    gives_juice: bool


def rehearse(task: Task, rig: Rig, calibration: Calibration | None, seed: int) -> Rehearsal:
    """Walk through the trials without devices or a clock, so that a mistake shows beforehand."""
    script = Script(task, rig, calibration, seed, rehearsal=True)
    rng = np.random.default_rng(0)
    give_up = time.monotonic() + _REHEARSAL_S
    keys = set[str]()
    gives_juice = False
    done = 0
    if (ready := script.next(None)) is None:
        raise InputError(f"The task {task.name} yields no trial.")
    while ready and done < _REHEARSED_TRIALS and time.monotonic() < give_up:
        keys.update(ready.tables.key_names)
        gives_juice |= any(state[1] for state in ready.tables.states)
        done += 1
        outcome = _walk(ready.trial, rng, interrupt=done % _INTERRUPT_EVERY == 2)
        try:
            ready = script.next(outcome)
        except Exception as cause:
            cause.add_note(f"This was in the rehearsal, after the made-up outcome {outcome.end!r}.")
            raise
    return Rehearsal(done, frozenset(keys), gives_juice)


def _walk(trial: Trial, rng: np.random.Generator, *, interrupt: bool) -> Outcome:
    route = Route(trial, rng)
    name = next(iter(trial._states))
    now = 0.0
    visits: list[Visit] = []
    while True:
        guard = route.choose(name)
        onset = now if guard else math.nan
        visits.append(Visit(state=name, cause_ms=now, entered_ms=now, onset_ms=onset))
        if guard is None or interrupt:
            end = INTERRUPTED if guard else name
            return Outcome(end=end, visits=tuple(visits), states=tuple(trial._states))
        name = guard.target
        now = now + guard.wait_ms + 200
