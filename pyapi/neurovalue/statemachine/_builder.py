"""The public builder of one trial."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from neurovalue._checks import real_number, whole_number
from neurovalue._errors import InputError
from neurovalue.statemachine._shapes import DRAWABLE, MOST_DEG, Shape

INTERRUPTED = "interrupted"
_MOST_MS = 86_400_000


@dataclass(frozen=True)
class Window:
    x_deg: float
    y_deg: float
    half_width_deg: float
    half_height_deg: float
    round: bool


@dataclass(frozen=True)
class Guard:
    kind: str
    subject: str
    """A window's name, a key's, or nothing."""
    wait_ms: float
    target: str


def checked_name(what: str, name: object) -> str:
    if not isinstance(name, str) or not name.strip() or not name.isprintable():
        raise InputError(f"{what} must be a name in printable characters, not {name!r}.")
    return name


class State:
    """From `Trial.state`. Each method adds a guard, which leads `to` another state.

    A state's clock starts at its onset: when its screen appears, or at once if it shows none. No
    guard fires before that. Of two guards that fire on one sample, the one added first wins.
    """

    def __init__(
        self, name: str, show: tuple[Shape, ...] | None, pulse_ul: float, mark: int
    ) -> None:
        self._name = name
        self._show = show
        self._pulse_ul = pulse_ul
        self._mark = mark
        self._guards: list[Guard] = []
        self._wait_ms: float | None = None  # of an end

    def _guard(self, kind: str, subject: str, wait_ms: float, to: str) -> Self:
        where = f"in a guard of the state {self._name!r}"
        if kind != "timeout":
            checked_name(f"The {'key' if kind == 'key' else 'window'} {where}", subject)
        wait_ms = real_number(f"The time {where}", wait_ms, 0, _MOST_MS)
        self._guards.append(Guard(kind, subject, wait_ms, checked_name(f"`to` {where}", to)))
        return self

    def enter(self, window: str, *, to: str) -> Self:
        """When gaze is in the window, even if it was there before."""
        return self._guard("enter", window, 0, to)

    def leave(self, window: str, *, to: str) -> Self:
        """When gaze is not in the window, once the trial's grace for blinks has run out."""
        return self._guard("leave", window, 0, to)

    def dwell(self, window: str, hold_ms: float, *, to: str, from_arrival: bool = False) -> Self:
        """When gaze has stayed in the window for this long since the onset.

        With `from_arrival`, time before the onset counts too: for a target that was there already.
        """
        return self._guard("stay" if from_arrival else "dwell", window, hold_ms, to)

    def timeout(self, after_ms: float, *, to: str) -> Self:
        """This long after the onset."""
        return self._guard("timeout", "", after_ms, to)

    def key(self, name: str, *, to: str) -> Self:
        """At a key, by pygame's name ("space", "left", "f"). An embedding loop may use any name."""
        return self._guard("key", name, 0, to)


class Trial:
    """Windows and states. It begins in the first state, and finishes on entering an end.

    A stay in a window outlasts up to `blink_ms` without an eye. The lid sweeps the reported gaze
    away before and after a blink, so it also outlasts up to `stray_ms` outside the window.
    """

    def __init__(self, *, blink_ms: float = 300, stray_ms: float = 50) -> None:
        self._blink_ms = real_number("blink_ms", blink_ms, 0, _MOST_MS)
        self._stray_ms = real_number("stray_ms", stray_ms, 0, _MOST_MS)
        self._windows: dict[str, Window] = {}
        self._states: dict[str, State] = {}
        self._plan: tuple[str, ...] = ()

    def window(
        self,
        name: str,
        *,
        x_deg: float = 0.0,
        y_deg: float = 0.0,
        radius_deg: float | None = None,
        width_deg: float | None = None,
        height_deg: float | None = None,
    ) -> None:
        """A circle or a rectangle about a place. Its edge belongs to it."""
        if checked_name("A window's name", name) in self._windows:
            raise InputError(f"Two windows are called {name!r}.")
        if (radius_deg is None) == (width_deg is None and height_deg is None):
            raise InputError(f"The window {name!r} needs radius_deg, or width_deg and height_deg.")

        def place(what: str, deg: float) -> float:
            return real_number(f"{what} of the window {name!r}", deg, -MOST_DEG, MOST_DEG)

        def size(what: str, deg: float | None) -> float:
            return real_number(f"{what} of the window {name!r}", deg, 0, 180, strict=True)

        if radius_deg is None:
            halves = size("width_deg", width_deg) / 2, size("height_deg", height_deg) / 2
        else:
            halves = size("radius_deg", radius_deg), float(radius_deg)
        centre = place("x_deg", x_deg), place("y_deg", y_deg)
        self._windows[name] = Window(*centre, *halves, radius_deg is not None)

    def state(
        self,
        name: str,
        *,
        show: Iterable[Shape] | None = None,
        pulse_ul: float = 0.0,
        mark: int | None = None,
    ) -> State:
        """`show` replaces the screen, and `[]` blanks it. `pulse_ul` of juice is given on entry.

        The event code `mark`, from 1 to 255, goes to the recording system at the onset.
        """
        if checked_name("A state's name", name) in self._states:
            raise InputError(f"Two states are called {name!r}.")
        if name == INTERRUPTED:
            raise InputError(f"No state may be called {name!r}: a pause ends a trial in that way.")
        shapes = tuple(show) if isinstance(show, Iterable) else None
        is_drawable = shapes is not None and all(isinstance(shape, DRAWABLE) for shape in shapes)
        if show is not None and not is_drawable:
            raise InputError(f"show of the state {name!r} must be a list of shapes, not {show!r}.")
        self._states[name] = State(
            name,
            shapes,
            real_number(f"pulse_ul of the state {name!r}", pulse_ul, 0, 1e6),
            0 if mark is None else whole_number(f"mark of the state {name!r}", mark, 1, 255),
        )
        return self._states[name]

    def end(
        self,
        name: str,
        *,
        show: Iterable[Shape] | None = None,
        pulse_ul: float = 0.0,
        mark: int | None = None,
        wait_ms: float = 0.0,
    ) -> None:
        """A state that finishes the trial. The next trial begins `wait_ms` after its onset."""
        wait_ms = real_number(f"wait_ms of the end {name!r}", wait_ms, 0, _MOST_MS)
        self.state(name, show=show, pulse_ul=pulse_ul, mark=mark)._wait_ms = wait_ms

    def plan(self, states: Iterable[str]) -> None:
        """The states that a simulated subject makes for, in order. Then it acts at random."""
        self._plan = tuple(states)
