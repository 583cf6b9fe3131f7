from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from twodelta.scores._engine.limbs import Limbs
from twodelta.scores._engine.measures import Tallies

def hull_arrays(
    starts: NDArray[np.int64], points: NDArray[np.float64]
) -> tuple[NDArray[Any], ...]: ...

@disjoint_base
class OfShapes(Tallies):
    def __init__(
        self, n_nodes: int, n_districts: int, limbs: Limbs, hulls: tuple[NDArray[Any], ...]
    ) -> None: ...

class SideRatios(OfShapes): ...
class SharesOfBox(OfShapes): ...
class SharesOfCircle(OfShapes): ...

@disjoint_base
class SharesOfHull(OfShapes): ...

@disjoint_base
class SharesOfSum(SharesOfHull):
    def __init__(
        self,
        n_nodes: int,
        n_districts: int,
        limbs: Limbs,
        hulls: tuple[NDArray[Any], ...],
        rings: tuple[NDArray[Any], ...],
        values: NDArray[np.float64],
    ) -> None: ...

class SharesOfLand(SharesOfSum): ...
class SharesOfPeople(SharesOfSum): ...
