import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from twodelta.scores._engine.updates import Updates

@disjoint_base
class Order:
    def __init__(self, updates: Updates, values: NDArray[np.float64]) -> None: ...
    def asymmetry(self, origins: NDArray[np.float64], tie: float) -> NDArray[np.float64]: ...
    def median_and_ranks(
        self, bounds: NDArray[np.float64], tie: float
    ) -> tuple[NDArray[np.float64], NDArray[np.int64]]: ...
