from collections.abc import Iterable
from typing import Self

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from twodelta._core import Frames

@disjoint_base
class Cursor:
    def __new__(
        cls, batches: Iterable[Frames], sample: int = 0, plan: NDArray[np.uint16] | None = None
    ) -> Self: ...
    @property
    def sample(self) -> int: ...
    def __iter__(self) -> Self: ...
    def __next__(self) -> NDArray[np.uint16]: ...
    def plan(self) -> NDArray[np.uint16]: ...
    def peek(self) -> int: ...
    def skip(self, n_samples: int = ...) -> None: ...
    def read(self, rows: NDArray[np.uint16], counts: NDArray[np.int64] | None = None) -> int: ...
    def read_moves(
        self,
        counts: NDArray[np.int64],
        ends: NDArray[np.int64],
        nodes: NDArray[np.uint32],
        labels: NDArray[np.uint16],
        max_samples: int = ...,
    ) -> int: ...
