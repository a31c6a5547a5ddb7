"""Files in and out. The readers load on first use, to keep the command line quick."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["Recording", "read_asc"]

if TYPE_CHECKING:
    from neurovalue.io._asc import Recording, read_asc
else:

    def __getattr__(name: str) -> object:
        if name in __all__:
            return getattr(import_module("neurovalue.io._asc"), name)
        raise AttributeError(f"module 'neurovalue.io' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
