from collections.abc import Iterable
from typing import Any

from numpy.typing import NDArray
from typing_extensions import disjoint_base

from twodelta._frames.memory import Labels
from twodelta.scores._engine.measures import Measure

@disjoint_base
class Engine:
    def __init__(self, n_nodes: int, districts: Labels, measured: list[Measure]) -> None: ...
    @property
    def row_bytes(self) -> int: ...
    def start(self, pieces: Iterable[bytes], sample: int) -> None: ...
    def cancel(self) -> None: ...
    def take(self, samples: range) -> list[NDArray[Any]]: ...
