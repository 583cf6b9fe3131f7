from collections.abc import Callable
from typing import Self, final

from twodelta._containers.archive.edges import EdgeGraph
from twodelta._containers.archive.layout import StoredBlock
from twodelta._core import Frames

@final
class StepDecoder:
    def __new__(
        cls,
        edges: EdgeGraph,
        block: StoredBlock,
        coded: bytes,
        start: int,
        make_error: Callable[[str, int, int], Exception],
    ) -> Self: ...
    @property
    def snapshots_left(self) -> int: ...
    @property
    def n_bytes(self) -> int: ...
    def batch_with(self, sample: int) -> Frames: ...
    def __iter__(self) -> Self: ...
    def __next__(self) -> Frames: ...
