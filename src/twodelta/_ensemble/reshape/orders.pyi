import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

def breadth_first(
    starts: NDArray[np.int64], neighbours: NDArray[np.int32]
) -> NDArray[np.int32]: ...
def sketch(n_nodes: int, edges: NDArray[np.int64], n_partitions: int) -> NDArray[np.uint8]: ...

@disjoint_base
class Paths:
    def __init__(self, colours: NDArray[np.uint8]) -> None: ...
    def pair_up(self, pairs: NDArray[np.int64]) -> NDArray[np.int64]: ...
    def walk(self) -> NDArray[np.int32]: ...

def shorten(
    order: NDArray[np.int32],
    colours: NDArray[np.uint8],
    starts: NDArray[np.int64],
    neighbours: NDArray[np.int32],
) -> None: ...
