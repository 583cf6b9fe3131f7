from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Districts: TypeAlias = NDArray[np.uint32]
_Integers: TypeAlias = NDArray[np.int64]
_Floats: TypeAlias = NDArray[np.float64]

def fill_rows(
    districts: _Districts,
    ends: _Integers,
    counts: _Integers,
    values: NDArray[Any],
    rows: NDArray[Any],
) -> None: ...
def add_integers(
    districts: _Districts, ends: _Integers, values: NDArray[Any], k: int
) -> _Integers: ...
def find_largest(districts: _Districts, ends: _Integers, values: _Floats, k: int) -> _Floats: ...
