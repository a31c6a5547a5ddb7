"""Fast, calibrated analyses for labs that study value-based choice.

The public names are those in `__all__` here, and in `__all__` of the subpackages named here.
Subpackages load on first use.
"""

from typing import TYPE_CHECKING

import lazy_loader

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
    __getattr__, __dir__, _ = lazy_loader.attach(__name__, submodules=__all__)
