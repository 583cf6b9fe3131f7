import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

@disjoint_base
class Majorities:
    def __init__(
        self,
        units: NDArray[np.int64],
        n_units: int,
        people: NDArray[np.float64],
        unassigned: int | None,
    ) -> None: ...
    def of(
        self, rows: NDArray[np.uint16]
    ) -> tuple[NDArray[np.uint16], NDArray[np.int64], NDArray[np.float64], NDArray[np.int64]]: ...
