"""Every figure of a report, as a function `NAME(result, ax=None)` that follows your own style.

The names are those of the files in a result's `figures` folder.
"""

from typing import TYPE_CHECKING

from neurovalue.plot._functions import Plot, plot_functions

_FUNCTIONS = plot_functions()
globals().update(_FUNCTIONS)
__all__ = sorted(_FUNCTIONS)

if TYPE_CHECKING:

    def __getattr__(name: str) -> Plot: ...
