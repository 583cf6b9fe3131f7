from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

BIN: np.dtype[Any]

@disjoint_base
class BinTable:
    @property
    def n_known(self) -> int: ...
    @property
    def lightest(self) -> float: ...
    @property
    def heaviest(self) -> float: ...
    def __init__(
        self,
        n_bins: int,
        shift: int,
        lows: NDArray[np.float64],
        highs: NDArray[np.float64],
        has_weights: bool,
    ) -> None: ...
    def fill(self, values: NDArray[np.float64], weights: NDArray[np.float64] | None) -> int: ...
    def found(self) -> tuple[NDArray[Any], NDArray[np.int64] | None]: ...
