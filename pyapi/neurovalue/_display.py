"""How a result shows itself, in a terminal and in a notebook."""

import dataclasses
import html
from collections.abc import Mapping
from typing import Any

import numpy as np

from neurovalue.wording import printable

_WIDTH, _MOST_ITEMS = 88, 12


def parts(item: Any) -> dict[str, Any] | None:
    """A result's public fields, or a mapping's entries."""
    if dataclasses.is_dataclass(item):
        names = (field.name for field in dataclasses.fields(item))
        return {name: getattr(item, name) for name in names if not name.startswith("_")}
    return {str(key): entry for key, entry in item.items()} if isinstance(item, Mapping) else None


def brief(item: Any) -> str:
    """One short line."""
    if isinstance(item, float):
        return f"{item:.4g}"
    if isinstance(item, np.ndarray) and item.ndim == 1 and len(item) <= _MOST_ITEMS:
        item = item.tolist()
    if getattr(item, "shape", ()):
        return f"{type(item).__name__} of shape {item.shape}"
    if isinstance(item, tuple | list):
        text = f"({', '.join(map(brief, item[:_MOST_ITEMS]))})"
        return text if len(item) <= _MOST_ITEMS and len(text) <= _WIDTH else f"{len(item):,} items"
    if (inner := parts(item)) is None:
        return repr(item) if len(repr(item)) <= _WIDTH else f"{repr(item)[: _WIDTH - 3]}..."
    name = "" if isinstance(item, Mapping) else type(item).__name__
    keys = [key if key.isidentifier() else repr(key) for key in list(inner)[:_MOST_ITEMS]]
    whole = ", ".join(f"{k}={brief(v)}" for k, v in zip(keys, inner.values(), strict=False))
    text = whole if len(whole) <= _WIDTH else ", ".join(keys)
    return f"{name}({text}{', ...' * (len(inner) > _MOST_ITEMS)})"


def _headline(item: Any) -> str:
    return str(getattr(getattr(item, "verdict", None), "headline", ""))


def as_text(item: Any) -> str:
    title = type(item).__name__ + f": {printable(_headline(item))}" * bool(_headline(item))
    return "\n".join([title, *(f"  {k}: {brief(v)}" for k, v in (parts(item) or {}).items())])


def _cell(item: Any, depth: int) -> str:
    if isinstance(item, str):
        return html.escape(item)
    if hasattr(item, "to_frame") and hasattr(item, "index") and len(item) <= 4 * _MOST_ITEMS:
        return _table({str(key): entry for key, entry in item.items()}, depth)  # a pandas Series
    inner = parts(item)
    if isinstance(item, tuple) and item and (isinstance(item[0], str) or parts(item[0])):
        inner = {str(k): entry for k, entry in enumerate(item)}
    if not inner or not depth:
        return html.escape(brief(item))
    summary = f"<summary>{html.escape(brief(item))}</summary>"
    return f"<details>{summary}{_table(inner, depth - 1)}</details>"


def _table(inner: Mapping[str, Any], depth: int) -> str:
    left, shown = (
        ' style="text-align:left;vertical-align:top"',
        list(inner.items())[: 4 * _MOST_ITEMS],
    )
    rows = (
        f"<tr><th{left}>{html.escape(k)}</th><td{left}>{_cell(v, depth)}</td></tr>"
        for k, v in shown
    )
    return f"<table>{''.join(rows)}</table>" + "<p>...</p>" * (len(inner) > len(shown))


def as_html(item: Any) -> str:
    title = html.escape(_headline(item) or type(item).__name__)
    return f"<div><p><b>{title}</b></p>{_table(parts(item) or {}, 2)}</div>"
