"""The options for reading a source, all checked before it is opened."""

import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

from twodelta._api.graph import load_graph
from twodelta._model.graph import DualGraph
from twodelta._options import OptionError

NODE_ORDERS = "file", "sorted"


class ReadingOptions(TypedDict, total=False):
    """As a caller gives them. None stands for an option left out."""

    format: str | None
    graph: object
    node_order: str | None
    key: str | Sequence[str] | None
    unassigned: int | None
    recover: bool


@dataclass(frozen=True, kw_only=True)
class ReadSettings:
    """The same options, checked and with the graph loaded."""

    format: str | None = None
    graph: DualGraph | None = None
    graph_source: str | None = None  # the run that it was taken from, unless the caller gave it
    is_sorted: bool = False
    key: tuple[str, ...] = ()
    unassigned: int | None = None
    recover: bool = False


def read_settings(options: Mapping[str, Any]) -> ReadSettings:
    """From those of `options` that are ReadingOptions."""
    order = options.get("node_order") or "file"
    if order not in NODE_ORDERS:
        raise OptionError(f"node_order must be 'file' or 'sorted', not {order!r}.")
    label = options.get("unassigned")
    if label is not None and not (isinstance(label, numbers.Integral) and 0 <= int(label) <= 65535):
        raise OptionError(f"unassigned must be a label from 0 to 65535, not {label!r}.")
    key = options.get("key") or ()
    graph = None if options.get("graph") is None else load_graph(options["graph"])
    if graph is None and (key or order == "sorted"):
        name = "key" if key else "node_order"
        raise OptionError(f"{name} refers to a graph: give one with graph= or --graph.")
    return ReadSettings(
        format=options.get("format"),
        graph=graph,
        is_sorted=order == "sorted",
        key=(key,) if isinstance(key, str) else tuple(key),
        unassigned=None if label is None else int(label),
        recover=bool(options.get("recover")),
    )
