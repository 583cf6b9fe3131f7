from typing import Any

import numpy as np
from numpy.typing import NDArray

def to_labels(
    values: object, ndim: int = 1, first_row: int = 0, nodes: Any = None
) -> NDArray[np.uint16]: ...
def plain_labels(values: list[Any]) -> NDArray[np.uint16] | None: ...
