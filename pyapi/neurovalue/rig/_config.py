"""The rig file: what is wired to this computer. docs/rig.md lists the keys."""

import dataclasses
import difflib
import ipaddress
import math
import os
import tomllib
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from neurovalue._checks import real_number, whole_number
from neurovalue._errors import InputError
from neurovalue.io._text import as_utf8, read_bytes
from neurovalue_hw.port import LONGEST_PULSE_MS

_Section = TypeVar("_Section")
_Check = Callable[[str, Any], Any]
_REQUIRED: Any = dataclasses.MISSING
_CORNERS = ("bottom-left", "bottom-right", "top-left", "top-right", "none")


def _key(check: _Check, default: Any = _REQUIRED) -> Any:
    return dataclasses.field(default=default, metadata={"check": check})


def _whole(least: int, most: int) -> _Check:
    return partial(whole_number, least=least, most=most)


def _real(least: float, most: float) -> _Check:
    return lambda name, x: real_number(name, str(x) if isinstance(x, bool) else x, least, most)


def _among(*choices: object) -> _Check:
    def check(name: str, given: object) -> object:
        if not any(type(given) is type(choice) and given == choice for choice in choices):
            listed = ", ".join(str(c).lower() if isinstance(c, bool) else repr(c) for c in choices)
            raise InputError(f"{name} must be one of {listed}, not {given!r}.")
        return given

    return check


def _text(name: str, given: object) -> str:
    if not isinstance(given, str) or not given.strip() or not given.isprintable():
        raise InputError(f"{name} must be text in quotes, not {given!r}.")
    return given.strip()


def _address(name: str, given: object) -> str:
    try:
        return str(ipaddress.IPv4Address(_text(name, given)))
    except ValueError:
        raise InputError(f"{name} must be an IPv4 address in quotes, not {given!r}.") from None


@dataclass(frozen=True, kw_only=True)
class Screen:
    width_px: int = _key(_whole(200, 16384))
    height_px: int = _key(_whole(200, 16384))
    width_cm: float = _key(_real(3, 1000))
    height_cm: float = _key(_real(3, 1000))
    distance_cm: float = _key(_real(5, 1000))
    refresh_hz: float = _key(_real(20, 1000), 60.0)
    monitor: int = _key(_whole(0, 15), 0)
    fullscreen: bool = _key(_among(True, False), True)
    lag_ms: float = _key(_real(0, 100), 0.0)
    photodiode: str = _key(_among(*_CORNERS), _CORNERS[0])
    photodiode_px: int = _key(_whole(1, 1000), 40)

    def __post_init__(self) -> None:
        if not 0.9 < self.tangent_per_px[0] / self.tangent_per_px[1] < 1.1:
            raise InputError(
                f"[screen] has {self.width_px} by {self.height_px} pixels on {self.width_cm:g} by "
                f"{self.height_cm:g} cm, so its pixels would not be square. Measure the picture."
            )

    @property
    def size_px(self) -> tuple[int, int]:
        return self.width_px, self.height_px

    @property
    def tangent_per_px(self) -> tuple[float, float]:
        across = self.width_cm / self.width_px
        up = self.height_cm / self.height_px
        return across / self.distance_cm, up / self.distance_cm

    @property
    def size_deg(self) -> tuple[float, float]:
        left, top = self.degrees(0, 0)
        return -2 * left, 2 * top

    def pixels(self, x_deg: float, y_deg: float) -> tuple[float, float]:
        """From the picture's top left corner. Each axis has its own angle from the centre."""
        x, y = (math.tan(math.radians(min(max(deg, -89), 89))) for deg in (x_deg, y_deg))
        across, up = self.tangent_per_px
        return self.width_px / 2 + x / across, self.height_px / 2 - y / up

    def degrees(self, x_px: float, y_px: float) -> tuple[float, float]:
        across, up = self.tangent_per_px
        x = (x_px - self.width_px / 2) * across
        y = (self.height_px / 2 - y_px) * up
        return math.degrees(math.atan(x)), math.degrees(math.atan(y))


@dataclass(frozen=True, kw_only=True)
class TrackerConfig:
    address: str = _key(_address)
    rate_hz: int = _key(_among(250, 500, 1000, 2000), 1000)
    eye: str = _key(_among("either", "left", "right"), "either")
    calibration: str = _key(_among("H3", "HV3", "HV5", "HV9", "HV13"), "HV9")
    calibrate_first: bool = _key(_among(True, False), True)
    filter: int = _key(_among(0, 1, 2), 1)
    silence_ms: float = _key(_real(20, 10_000), 250.0)


@dataclass(frozen=True, kw_only=True)
class Valve:
    port: str = _key(_text)
    limit_ml: float = _key(_real(0, 10_000))
    calibration: str = _key(_text, "valve.json")
    longest_ms: float = _key(_real(1, LONGEST_PULSE_MS), 500.0)
    manual_ul: float = _key(_real(0.01, 10_000), 20.0)
    silence_ms: float = _key(_real(50, 10_000), 500.0)


@dataclass(frozen=True, kw_only=True)
class TimingConfig:
    rate_hz: int = _key(_among(1000, 2000), 1000)
    spin_us: int = _key(_whole(0, 400), 200)
    priority: int = _key(_whole(0, 99), 0)
    core: int = _key(_whole(-1, 1023), -1)
    lock_memory: bool = _key(_among(True, False), False)


@dataclass(frozen=True, kw_only=True)
class Rig:
    """Without a file, it is the risk paper's screen, in a window."""

    screen: Screen = Screen(
        width_px=1024,
        height_px=768,
        width_cm=40.4,
        height_cm=30.5,
        distance_cm=57,
        fullscreen=False,
    )
    tracker: TrackerConfig | None = None
    valve: Valve | None = None
    loop: TimingConfig = TimingConfig()


_SECTIONS: dict[str, type] = {
    "screen": Screen,
    "tracker": TrackerConfig,
    "valve": Valve,
    "loop": TimingConfig,
}


def read_rig(path: str | os.PathLike[str] | None) -> Rig:
    if path is None:
        return Rig()
    file = Path(path)
    try:
        data = tomllib.loads(as_utf8(file, read_bytes(file)).decode())
    except tomllib.TOMLDecodeError as cause:
        raise InputError(f"{file} is not valid TOML: {cause}.") from None
    try:
        refuse_unknown(data, _SECTIONS, "There is no section")
        if not data:
            raise InputError("It has no section. Begin with [screen].")
        if "tracker" in data and "screen" not in data:
            raise InputError("[tracker] needs [screen], to turn its pixels into degrees.")
        rig = Rig(**{name: _section(_SECTIONS[name], name, keys) for name, keys in data.items()})
    except InputError as cause:
        raise InputError(f"{file}: {cause}") from None
    if rig.valve is None:
        return rig
    beside = str(file.absolute().parent / Path(rig.valve.calibration).expanduser())
    return dataclasses.replace(rig, valve=dataclasses.replace(rig.valve, calibration=beside))


def _section(kind: type[_Section], name: str, keys: object) -> _Section:
    if not isinstance(keys, dict):
        raise InputError(f"{name} must be a section: [{name}] on a line, and its keys below.")
    fields = {field.name: field for field in dataclasses.fields(kind)}  # type: ignore[arg-type]
    refuse_unknown(keys, fields, f"[{name}] has no key")
    if absent := [key for key, f in fields.items() if f.default is _REQUIRED and key not in keys]:
        raise InputError(f"[{name}] needs {' and '.join(absent)}. There is no default.")
    return kind(**{k: fields[k].metadata["check"](f"{k} in [{name}]", v) for k, v in keys.items()})


def refuse_unknown(given: Collection[str], known: Collection[str], opening: str) -> None:
    for name in given:
        if name not in known:
            near = difflib.get_close_matches(name.lower(), known, 1)
            listed = f"The choices: {', '.join(known) or 'none'}."
            raise InputError(
                f"{opening} {name!r}. {f'Did you mean {near[0]}?' if near else listed}"
            )
