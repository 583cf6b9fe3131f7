from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from twodelta.scores._engine.limbs import Limbs
from twodelta.scores._engine.measures import Measure, Sums

@disjoint_base
class Regions(Measure):
    def __init__(
        self, n_nodes: int, n_districts: int, codes: NDArray[np.uint32], n_regions: int
    ) -> None: ...

class PiecesByRegion(Regions): ...

@disjoint_base
class RegionComponents(Regions):
    def __init__(
        self,
        n_nodes: int,
        n_districts: int,
        codes: NDArray[np.uint32],
        n_regions: int,
        adjacent: tuple[NDArray[Any], ...],
    ) -> None: ...

@disjoint_base
class RegionTallies(Sums):
    def __init__(
        self,
        n_nodes: int,
        n_districts: int,
        codes: NDArray[np.uint32],
        n_regions: int,
        limbs: Limbs,
    ) -> None: ...

class Cores(RegionTallies): ...
