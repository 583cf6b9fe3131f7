from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from twodelta.scores._engine.measures import Measure
from twodelta.scores._engine.scorer import ScoredLabels

@disjoint_base
class Engine:
    def __init__(self, n_nodes: int, labels: ScoredLabels, measured: list[Measure]) -> None: ...
    @property
    def row_bytes(self) -> int: ...
    @property
    def labels(self) -> ScoredLabels: ...
    def start(self, pieces: Iterable[bytes], sample: int) -> None: ...
    def cancel(self) -> None: ...
    def take(self, samples: NDArray[np.int64]) -> list[NDArray[Any]]: ...
