"""Simulated experiments with a known truth, as tables that the studies read unchanged."""

from neurovalue.simulate._menu_search import MenuSearch, menu_search

__all__ = ["MenuSearch", "menu_search"]
