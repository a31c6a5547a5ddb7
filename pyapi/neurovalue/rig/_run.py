"""`run`: check the task and the rig before anything starts."""

import datetime
import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from neurovalue._checks import real_number
from neurovalue._errors import InputError
from neurovalue.io._folder import check_writable
from neurovalue.resampling import Resampler, Rng
from neurovalue.rig import _log
from neurovalue.statemachine._builder import checked_name
from neurovalue.tasks import Task

_MOST_SIMULATED_MINUTES = 480  # a task may have no last trial, and a virtual hour takes seconds


def run(
    task: Task,
    *,
    rig: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    subject: str | None = None,
    session: str | None = None,
    mouse: bool = False,
    simulate: bool = False,
    real_time: bool = False,
    minutes: float | None = None,
    rng: Rng = None,
    tell: Callable[[str], None] | None = None,
) -> _log.Summary:
    """Run a task to its end, or until it is stopped, and write the log and the table into `out`.

    Gaze comes from the `rig` file's tracker. Without one, or with `mouse`, it is the mouse.
    `simulate` plays a simulated subject on a virtual clock, and opens no device or window, unless
    `real_time` asks for the screens and the valve. `tell` is called with each notice.
    """
    # These need POSIX, which reading a log does not.
    from neurovalue.rig._config import read_rig
    from neurovalue.rig._devices import calibration_of
    from neurovalue.rig._script import rehearse
    from neurovalue.rig._session import Plan, Sitting

    if not isinstance(task, Task):
        raise InputError(f"run takes a Task, not {type(task).__name__}. Call the task's function.")
    if (mouse and simulate) or (real_time and not simulate):
        raise InputError("Choose the mouse, a simulation, or a simulation in real time.")
    wiring = read_rig(rig)
    virtual = simulate and not real_time
    if mouse or simulate:
        wiring = replace(wiring, tracker=None, valve=None if virtual else wiring.valve)
    gaze = "simulated" if simulate else "tracker" if wiring.tracker else "mouse"
    if subject is None and gaze == "tracker":
        raise InputError("Say who is in the rig, with --subject.")
    subject = checked_name("subject", gaze if subject is None else subject)
    now = datetime.datetime.now().astimezone()
    session = checked_name("session", f"{now:%Y-%m-%d_%H-%M-%S}" if session is None else session)
    name = re.sub(r"[^\w-]+", "-", f"{task.name}_{subject}_{session}")
    folder = Path("results", "rig", name) if out is None else Path(out)
    check_writable(folder)
    for taken in (folder / _log.NAME, folder / task.table):
        if os.path.lexists(taken):
            raise InputError(f"{taken} exists, and is never overwritten. Choose another --out.")
    if minutes is not None or virtual:
        given = _MOST_SIMULATED_MINUTES if minutes is None else minutes
        minutes = real_number("minutes", given, 0, strict=True)
    seed = Resampler.create(rng, 1).seed
    calibration = calibration_of(wiring)
    plan = Plan(
        task=task,
        rig=wiring,
        calibration=calibration,
        rehearsal=rehearse(task, wiring, calibration, seed),
        folder=folder,
        labels=(subject, session, gaze),
        started=now,
        virtual=virtual,
        minutes=minutes,
        seed=seed,
    )
    return Sitting(plan, tell).run()
