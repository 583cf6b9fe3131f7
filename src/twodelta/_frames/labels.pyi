from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._core import Frames

def to_labels(
    values: object, ndim: int = 1, first_row: int = 0, nodes: Any = None
) -> NDArray[np.uint16]: ...
def labels_in_frames(batches: Iterable[Frames]) -> set[int]: ...
def plain_labels(values: list[Any]) -> NDArray[np.uint16] | None: ...
