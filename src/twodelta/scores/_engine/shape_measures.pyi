from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from twodelta.scores._engine.measures import Measure

def hull_arrays(
    starts: NDArray[np.int64], points: NDArray[np.float64]
) -> tuple[NDArray[Any], ...]: ...

@disjoint_base
class OfShapes(Measure):
    def __init__(self, n_nodes: int, n_districts: int, hulls: tuple[NDArray[Any], ...]) -> None: ...

class Widths(OfShapes): ...
class Heights(OfShapes): ...
class CircleAreas(OfShapes): ...

@disjoint_base
class HullAreas(OfShapes): ...

@disjoint_base
class SumsInHull(HullAreas):
    def __init__(
        self,
        n_nodes: int,
        n_districts: int,
        hulls: tuple[NDArray[Any], ...],
        rings: tuple[NDArray[Any], ...],
        values: NDArray[np.float64],
    ) -> None: ...

class LandInHull(SumsInHull): ...
class PeopleInHull(SumsInHull): ...
