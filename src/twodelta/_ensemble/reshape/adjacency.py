"""A graph's edges as one list of neighbours after another, which is how kernels walk them."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray


class Adjacency(NamedTuple):
    """Node i's neighbours are `neighbours[starts[i] : starts[i + 1]]`, in ascending order."""

    starts: NDArray[np.int64]
    neighbours: NDArray[np.int32]

    @classmethod
    def of(cls, n_nodes: int, edges: NDArray[np.int64]) -> Self:
        u, v = edges[edges[:, 0] != edges[:, 1]].T
        # Sorting (node, neighbour) as one integer is far quicker than sorting pairs.
        keys = np.sort(np.concatenate([u << 32 | v, v << 32 | u]))
        starts = np.searchsorted(keys, np.arange(n_nodes + 1, dtype=np.int64) << 32)
        return cls(starts.astype(np.int64), (keys & 0xFFFFFFFF).astype(np.int32))
