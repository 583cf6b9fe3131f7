from typing import Any

from numpy.typing import NDArray
from typing_extensions import disjoint_base

from twodelta.scores._engine.measures import Measure

def slopes(adjacent: tuple[NDArray[Any], ...]) -> tuple[NDArray[Any], ...]: ...

@disjoint_base
class ComponentCounts(Measure):
    def __init__(
        self,
        n_nodes: int,
        n_districts: int,
        slopes: tuple[NDArray[Any], ...],
        adjacent: tuple[NDArray[Any], ...],
    ) -> None: ...

class BrokenDistricts(ComponentCounts):
    def __init__(
        self,
        n_nodes: int,
        n_districts: int,
        slopes: tuple[NDArray[Any], ...],
        adjacent: tuple[NDArray[Any], ...],
    ) -> None: ...
