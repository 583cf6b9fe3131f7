from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from twodelta._frames.memory import Labels
from twodelta.scores._engine.measures import Measure

@disjoint_base
class Engine:
    def __init__(
        self, n_nodes: int, districts: Labels, measured: list[Measure], has_unassigned: bool
    ) -> None: ...
    @property
    def row_bytes(self) -> int: ...
    @property
    def has_unassigned(self) -> bool: ...
    def start(self, pieces: Iterable[bytes], sample: int) -> None: ...
    def cancel(self) -> None: ...
    def take(self, samples: NDArray[np.int64]) -> list[NDArray[Any]]: ...
