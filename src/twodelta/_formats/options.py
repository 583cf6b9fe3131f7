"""The options for reading a source, all checked before it is opened."""

import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict, Unpack

from twodelta._api.graph import Graph
from twodelta._options import OptionError

NODE_ORDERS = "file", "sorted"


class ReadingOptions(TypedDict, total=False):
    """None stands for an option left out."""

    format: str | None
    graph: object
    node_order: str | None
    key: str | Sequence[str] | None
    unassigned: int | None
    recover: bool


@dataclass(frozen=True)
class Reading:
    format: str | None = None
    graph: Graph | None = None
    is_sorted: bool = False
    key: tuple[str, ...] = ()
    unassigned: int | None = None
    recover: bool = False


def settle(**options: Unpack[ReadingOptions]) -> Reading:
    if unknown := options.keys() - ReadingOptions.__annotations__.keys():
        raise TypeError(f"There is no option {min(unknown)!r}.")
    order, key = options.get("node_order") or "file", options.get("key") or ()
    if order not in NODE_ORDERS:
        raise OptionError(f"node_order must be 'file' or 'sorted', not {order!r}.")
    label = options.get("unassigned")
    if label is not None and not (isinstance(label, numbers.Integral) and 0 <= label <= 65535):
        raise OptionError(f"unassigned must be a label from 0 to 65535, not {label!r}.")
    graph = None if options.get("graph") is None else Graph.load(options["graph"])
    if graph is None and (key or order == "sorted"):
        name = "key" if key else "node_order"
        raise OptionError(f"{name} refers to a graph: give one with graph= or --graph.")
    columns = (key,) if isinstance(key, str) else tuple(key)
    recover = bool(options.get("recover"))
    return Reading(options.get("format"), graph, order == "sorted", columns, label, recover)
