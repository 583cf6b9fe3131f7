from collections.abc import Iterable

from typing_extensions import disjoint_base

from twodelta._core import Frames
from twodelta._frames.memory import Labels
from twodelta.errors import FormatError

class UnexpectedPlanError(FormatError): ...

def snapshot_of(plan: Labels) -> Frames: ...

@disjoint_base
class ChangeTracker:
    def __init__(
        self, batches: Iterable[Frames], sample: int, n_nodes: int, districts: Labels
    ) -> None: ...
    @property
    def sample(self) -> int: ...
    def piece(self, stop: int) -> bytes: ...
    def restart(self) -> bytes: ...
