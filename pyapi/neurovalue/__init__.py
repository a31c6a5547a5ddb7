"""Fast, calibrated analyses for labs that study value-based choice.

The public names are those in `__all__` here, and in `__all__` of the subpackages named here.
Subpackages load on first use.
"""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from neurovalue._errors import InputError
from neurovalue._version import __version__

__all__ = [
    "InputError",
    "__version__",
    "choice",
    "fmri",
    "games",
    "io",
    "neural",
    "plot",
    "report",
    "rig",
    "simulate",
    "stats",
    "studies",
    "tasks",
]

if TYPE_CHECKING:
    from neurovalue import (
        choice,
        fmri,
        games,
        io,
        neural,
        plot,
        report,
        rig,
        simulate,
        stats,
        studies,
        tasks,
    )
else:

    def __getattr__(name: str) -> ModuleType:
        if name in __all__:
            return import_module(f"neurovalue.{name}")
        raise AttributeError(f"module 'neurovalue' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
