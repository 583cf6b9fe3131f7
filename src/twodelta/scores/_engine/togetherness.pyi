import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from twodelta.scores._engine.measures import Measure

@disjoint_base
class SharedDistrict(Measure):
    def __init__(self, n_nodes: int, n_districts: int, positions: NDArray[np.int64]) -> None: ...
