import numpy as np
from numpy.typing import NDArray

def add_terms(
    sums: NDArray[np.int64], groups: NDArray[np.int64], terms: NDArray[np.float64]
) -> None: ...
def add_sums(
    sums: NDArray[np.int64], groups: NDArray[np.int64], others: NDArray[np.int64]
) -> None: ...
def add_moments(
    sums: NDArray[np.int64],
    values: NDArray[np.float64],
    weights: NDArray[np.float64] | None,
    scale: float,
    pivot: float,
) -> tuple[int, float, float]: ...
