"""How a result shows itself, in a terminal and in a notebook."""

import dataclasses
import html
from collections.abc import Mapping
from typing import Any

import numpy as np

from neurovalue._wording import printable

_WIDTH = 88
_MOST_ITEMS = 12
_WARNINGS = ("notes", "flags", "cautions", "dropped", "missing")


def parts(item: Any) -> dict[str, Any] | None:
    """A result's public fields, or a mapping's entries."""
    if dataclasses.is_dataclass(item):
        names = [field.name for field in dataclasses.fields(item)]
        names[2:2] = getattr(item, "_ALSO_SHOWN", ())
        return {name: getattr(item, name) for name in names if not name.startswith("_")}
    return {str(key): entry for key, entry in item.items()} if isinstance(item, Mapping) else None


def _is_small(item: Any) -> bool:
    """Whether it is an array or a pandas object of a few numbers."""
    return bool(getattr(item, "ndim", 0)) and max(item.shape) <= _MOST_ITEMS and item.size <= 48


def brief(item: Any, width: int = _WIDTH) -> str:
    """One line, with as many parts as fit."""
    if isinstance(item, float):
        return f"{item:.4g}"
    if _is_small(item):
        item = item.tolist() if isinstance(item, np.ndarray) else _by_label(item)
    if getattr(item, "ndim", 0):
        return f"{type(item).__name__} of shape {item.shape}"
    if isinstance(item, tuple | list):
        name = ""
        whole = len(item)
        shown = [brief(each, width) for each in item[:_MOST_ITEMS]]
    elif (inner := parts(item)) is not None:
        name = "" if isinstance(item, Mapping) else type(item).__name__
        whole = len(inner)
        some = list(inner.items())[:_MOST_ITEMS]
        shown = [f"{printable(key)}={brief(each, width // 2)}" for key, each in some]
    else:
        return repr(item) if len(repr(item)) <= width else f"{repr(item)[: width - 3]}..."
    while len(", ".join(shown)) > width and (len(shown) > 1 or name):
        shown.pop()
    if len(shown) < whole:
        shown.append("..." if name else f"... {whole:,} in all")
    return f"{name}({', '.join(shown)})"


def _by_label(item: Any) -> dict[str, Any]:
    """A Series's numbers, or a DataFrame's rows."""
    return dict(zip(map(str, item.index), item.to_numpy().tolist(), strict=True))


def _headline(item: Any) -> str:
    return str(getattr(getattr(item, "verdict", None), "headline", ""))


def as_text(item: Any) -> str:
    title = type(item).__name__
    if headline := _headline(item):
        title += f": {printable(headline)}"
    lines = [title]
    for name, part in (parts(item) or {}).items():
        if name in _WARNINGS and isinstance(part, tuple) and part:
            texts = (
                printable(x) if isinstance(x, str) else brief(x, 999) for x in part[:_MOST_ITEMS]
            )
            lines += [f"  {name}:", *(f"    {text}" for text in texts)]
            if len(part) > _MOST_ITEMS:
                lines.append(f"    ... {len(part):,} in all")
        else:
            lines.append(f"  {name}: {brief(part, 3 * _WIDTH if _is_small(part) else _WIDTH)}")
    return "\n".join(lines)


def _cell(item: Any, depth: int) -> str:
    if isinstance(item, str):
        return html.escape(item)
    if _is_small(item) and not isinstance(item, np.ndarray):
        return _table(_by_label(item), depth)
    inner = parts(item)
    if isinstance(item, tuple) and item and (isinstance(item[0], str) or parts(item[0])):
        inner = {str(k): entry for k, entry in enumerate(item)}
    if not inner or not depth:
        return html.escape(brief(item))
    summary = f"<summary>{html.escape(brief(item))}</summary>"
    return f"<details>{summary}{_table(inner, depth - 1)}</details>"


def _table(inner: Mapping[str, Any], depth: int) -> str:
    left = ' style="text-align:left;vertical-align:top"'
    shown = list(inner.items())[: 4 * _MOST_ITEMS]
    rows = (
        f"<tr><th{left}>{html.escape(k)}</th><td{left}>{_cell(v, depth)}</td></tr>"
        for k, v in shown
    )
    table = f"<table>{''.join(rows)}</table>"
    if len(inner) > len(shown):
        table += "<p>...</p>"
    return table


def as_html(item: Any) -> str:
    title = html.escape(_headline(item) or type(item).__name__)
    return f"<div><p><b>{title}</b></p>{_table(parts(item) or {}, 2)}</div>"
