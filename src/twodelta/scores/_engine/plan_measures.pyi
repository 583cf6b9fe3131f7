import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from twodelta.scores._engine.limbs import Limbs
from twodelta.scores._engine.measures import Measure, Sums, Tallies

class AssignedTotal(Sums):
    def __init__(self, n_nodes: int, n_districts: int, limbs: Limbs) -> None: ...

@disjoint_base
class DistrictCount(Measure):
    def __init__(self, n_nodes: int, n_districts: int) -> None: ...

@disjoint_base
class SharedDistrict(Measure):
    def __init__(self, n_nodes: int, n_districts: int, positions: NDArray[np.int64]) -> None: ...

@disjoint_base
class Wins(Measure):
    def __init__(self, n_nodes: int, n_districts: int, ours: Limbs, theirs: Limbs) -> None: ...

@disjoint_base
class Extremes(Tallies): ...
