import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

MAX_NODES: int
MAX_EDGES: int

@disjoint_base
class EdgeGraph:
    @staticmethod
    def pack(n_nodes: int, ends: NDArray[np.uint32]) -> bytes: ...
    @staticmethod
    def unpack(stored: bytes) -> EdgeGraph: ...
    @property
    def n_nodes(self) -> int: ...
    def ends(self) -> NDArray[np.int64]: ...
