"""An order in which nodes that districts seldom part lie side by side.

Random partitions of the graph stand in for plans: two nodes are as far apart as the number of them
that part the two. Neighbouring clusters are paired level by level, each cluster a path, and the one
path that results is then shortened.
"""

import numpy as np
from numpy.typing import NDArray

from twodelta._ensemble.reshape.adjacency import Adjacency
from twodelta._ensemble.reshape.orders import Paths, shorten, sketch

# More partitions give a better order, but each is a pass over the edges.
_MIN_PARTITIONS, _MAX_PARTITIONS = 32, 224
_EDGE_VISITS = 1 << 26


def cluster_order(n_nodes: int, edges: NDArray[np.int64]) -> NDArray[np.int64]:
    affordable = _EDGE_VISITS // (len(edges) + 1) // _MIN_PARTITIONS * _MIN_PARTITIONS
    pairs, borders = _merged(edges, np.ones(len(edges)))
    colours = sketch(n_nodes, pairs, min(max(affordable, _MIN_PARTITIONS), _MAX_PARTITIONS))
    paths, sizes = Paths(colours), np.ones(n_nodes)
    while len(pairs):
        density = borders / (sizes[pairs[:, 0]] * sizes[pairs[:, 1]])
        parents = paths.pair_up(pairs[np.argsort(-density, kind="stable")])
        sizes = np.bincount(parents, sizes).astype(np.float64)
        pairs, borders = _merged(parents[pairs], borders)
    order = paths.walk()
    shorten(order, colours, *Adjacency.of(n_nodes, edges))
    return order.astype(np.int64)


def _merged(
    pairs: NDArray[np.int64], borders: NDArray[np.float64]
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Each pair of two clusters once, in ascending order, with the number of edges between them."""
    a, b = pairs.T
    apart = a != b
    keys, which = np.unique((np.minimum(a, b) << 32 | np.maximum(a, b))[apart], return_inverse=True)
    totals = np.bincount(which, borders[apart]).astype(np.float64)
    return np.stack([keys >> 32, keys & 0xFFFFFFFF], axis=1), totals
