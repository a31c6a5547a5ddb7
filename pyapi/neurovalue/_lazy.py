"""Names that a package imports on first use, so that a command loads only what it needs."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any


def load_on_use(package: dict[str, Any], homes: Mapping[str, str]) -> None:
    """Give a package's globals the names in `homes`, each from that module of the package."""

    def find(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {package['__name__']!r} has no attribute {name!r}")
        package[name] = getattr(import_module(f"{package['__name__']}.{homes[name]}"), name)
        return package[name]

    package.update(__getattr__=find, __dir__=lambda: list(homes))
