"""Where the nodes that a caller names are: by id if there is a graph, and by position if not."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from twodelta._graph.dual import DualGraph
from twodelta._graph.ids import as_text
from twodelta._matching.nodes import Nodes, match_nodes
from twodelta.errors import OptionError


def parse_nodes(nodes: Iterable[Hashable]) -> tuple[Hashable, ...]:
    if isinstance(nodes, str | bytes) or not isinstance(nodes, Iterable):
        raise TypeError(f"nodes is a list, such as [{nodes!r:.60}].")
    return tuple(each.item() if isinstance(each, np.generic) else each for each in nodes)


def checked_positions(given: Sequence[Hashable], n_nodes: int) -> NDArray[np.int64]:
    for node in given:
        if isinstance(node, bool) or not isinstance(node, int) or not 0 <= node < n_nodes:
            raise OptionError(
                f"Without a graph, nodes are positions below {n_nodes:,}, not {node!r:.60}."
            )
    return np.array(given, np.int64)


def positions_of_ids(
    given: Sequence[Hashable], graph: DualGraph, key: tuple[str, ...]
) -> NDArray[np.int64]:
    # A few values could be found by chance in another column, so none is tried.
    nodes = Nodes(graph, ("id",) if graph.renumbering is None else key)
    texts = list(map(as_text, given))
    distinct = list(dict.fromkeys(texts))
    order = match_nodes(nodes, "nodes=", distinct, may_lack=True)
    position_of = {distinct[order[at]]: at for at in np.flatnonzero(order >= 0)}
    return np.array([position_of[text] for text in texts], np.int64)
