"""Files in and out. The readers load on first use, to keep the command line quick."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["Recording", "SpikeCounts", "read_asc", "spike_counts"]

if TYPE_CHECKING:
    from neurovalue.io._asc import Recording, read_asc
    from neurovalue.io._counts.pipeline import SpikeCounts, spike_counts
else:

    def __getattr__(name: str) -> object:
        if name in __all__:
            module = "_asc" if name in ("Recording", "read_asc") else "_counts.pipeline"
            return getattr(import_module(f"neurovalue.io.{module}"), name)
        raise AttributeError(f"module 'neurovalue.io' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
