"""Node orders that make runs longer, and the record that goes with one.

In an `order`, new position i holds old node `order[i]`.
"""

import numbers

import numpy as np
from numpy.typing import NDArray

from twodelta._ensemble.reshape.adjacency import Adjacency
from twodelta._ensemble.reshape.clustering import cluster_order
from twodelta._ensemble.reshape.orders import breadth_first
from twodelta._formats.ensemble import Ensemble, of_length
from twodelta._frames.batches import PlanBatch, expanded
from twodelta._graph.dual import DualGraph, inverse_of
from twodelta._io.json_text import parse_json
from twodelta._model import assets
from twodelta._model.assets import Asset
from twodelta._model.permutation import MAP_KEY, RENUMBERED, positions_in
from twodelta.errors import FormatError, OptionError

_METHOD_NAMES = {"cluster": "multi-level-cluster", "rcm": "reverse-cuthill-mckee"}


def reordered(plans: Ensemble, how: str) -> Ensemble:
    """With the nodes sorted, and a record of where each one went."""
    graph, earlier = plans.header.graph, plans.header.assets.get(assets.PERMUTATION)
    if graph is None:
        raise OptionError(f"reorder needs a graph, and {plans.name} has none. Give one.")
    order = order_of(graph, how)
    previous = None if earlier is None else earlier.content(plans.name)
    record = permutation_asset(order, how, previous, is_renumbered=graph.renumbering is not None)
    moved = graph.reordered(order)
    batches = (
        PlanBatch(batch.rows.take(order, axis=1, mode="clip"), batch.counts)
        for batch in expanded(of_length(len(graph), plans.batches, plans.name))
    )
    return plans.changed(
        lambda own: own.permute(order, moved, None).with_assets({record.name: record}), batches
    )


def order_of(graph: DualGraph, how: str) -> NDArray[np.int64]:
    """`how` is "cluster", "rcm", a node column, or "id" for the nodes' ids."""
    if how == "cluster":
        return cluster_order(len(graph), graph.edges)
    if how == "rcm":
        return _reverse_cuthill_mckee(len(graph), graph.edges)
    return _by_column(graph, how)


def _reverse_cuthill_mckee(n_nodes: int, edges: NDArray[np.int64]) -> NDArray[np.int64]:
    # With the nodes numbered by degree, a plain sweep takes neighbours in order of degree.
    by_degree = np.argsort(np.bincount(edges.ravel(), minlength=n_nodes), kind="stable")
    adjacency = Adjacency.of(n_nodes, inverse_of(by_degree)[edges])
    sweep = breadth_first(adjacency.starts, adjacency.neighbours)
    return by_degree[sweep[::-1]]


def _by_column(graph: DualGraph, name: str) -> NDArray[np.int64]:
    """Ascending, with gaps last; equal nodes keep their order."""
    try:
        values = graph.ids if name == "id" else graph.column(name).tolist()
    except KeyError as error:
        raise OptionError(
            f"reorder must be 'cluster', 'rcm' or a node column. {error.args[0]}"
        ) from None
    keys = [_sort_key(value) for value in values]
    try:
        return np.array(sorted(range(len(keys)), key=lambda node: keys[node]), np.int64)
    except TypeError as error:
        raise OptionError(f"The nodes cannot be sorted by {name!r}: {error}.") from None


def _sort_key(value: object) -> tuple[int, object]:
    """Numbers, then anything else, then gaps."""
    if value is None or value != value:
        return 2, 0
    return (0 if isinstance(value, numbers.Real) else 1), value


def permutation_asset(
    order: NDArray[np.int64], how: str, previous: object, *, is_renumbered: bool = False
) -> Asset:
    """The map from the first positions that the nodes ever had to their new ones.

    `previous` is the source's own map, as parsed JSON or its bytes, or None if it has none. Ids
    that another program made up no longer count in order, and so have to be marked as such.
    """
    positions = inverse_of(order)
    if previous is not None:
        positions = positions[_positions_in(previous, len(order))]
    record = {
        "key": None if how in _METHOD_NAMES else how,
        MAP_KEY: dict(enumerate(positions.tolist())),
        "ordering_method": _METHOD_NAMES.get(how),
    }
    return Asset.of_json(assets.PERMUTATION, record | ({RENUMBERED: True} if is_renumbered else {}))


def _positions_in(record: object, n_nodes: int) -> NDArray[np.int64]:
    if isinstance(record, bytes):
        record = parse_json(record, assets.PERMUTATION)
    positions = np.arange(n_nodes) if record == {RENUMBERED: True} else positions_in(record)
    if positions is not None and len(positions) == n_nodes:
        return positions
    raise FormatError(
        f"The source's {assets.PERMUTATION} is not a permutation of its {n_nodes:,} nodes, so a "
        "new order cannot be added to it.",
        remedy="Take it out first with: twodelta bundle remove",
    )
