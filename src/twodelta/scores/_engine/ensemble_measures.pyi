import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from twodelta.scores._engine.measures import Measure

@disjoint_base
class Fingerprints(Measure):
    def __init__(self, n_nodes: int, n_districts: int) -> None: ...

@disjoint_base
class TimeTogether(Measure):
    def __init__(self, n_nodes: int, n_districts: int, chosen: NDArray[np.int64]) -> None: ...
    def set_clock(self, clock: NDArray[np.int64]) -> None: ...
    def finish(self, now: int) -> NDArray[np.int64]: ...
