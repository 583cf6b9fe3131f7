from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from twodelta.scores._engine.limbs import Limbs

_Adjacent: TypeAlias = tuple[NDArray[np.int64], NDArray[np.uint32], NDArray[np.uint32]]

def adjacency(edges: NDArray[np.int64], n_nodes: int) -> _Adjacent: ...
def neighbour_masks(adjacent: _Adjacent) -> tuple[NDArray[Any], ...]: ...

@disjoint_base
class Measure:
    @property
    def row(self) -> NDArray[Any]: ...

class PlanLabels(Measure):
    def __init__(self, n_nodes: int, n_districts: int) -> None: ...

@disjoint_base
class Sums(Measure):
    def __init__(self, shape: int | tuple[int, ...], limbs: Limbs) -> None: ...

class Tallies(Sums):
    def __init__(self, n_nodes: int, n_districts: int, limbs: Limbs) -> None: ...

@disjoint_base
class Perimeters(Tallies):
    def __init__(
        self, n_nodes: int, n_districts: int, limbs: Limbs, adjacent: _Adjacent
    ) -> None: ...

@disjoint_base
class CutWeight(Sums):
    def __init__(
        self, n_nodes: int, n_districts: int, limbs: Limbs, adjacent: _Adjacent
    ) -> None: ...

@disjoint_base
class CutCount(Measure):
    def __init__(
        self,
        n_nodes: int,
        n_districts: int,
        masks: tuple[NDArray[Any], ...],
        adjacent: tuple[NDArray[Any], ...],
    ) -> None: ...
