from collections.abc import Collection, Iterable
from typing import Any

from numpy.typing import NDArray
from typing_extensions import disjoint_base

from twodelta._model.samples import Numbers
from twodelta.scores._engine.measures import Measure
from twodelta.scores._engine.scorer import ScoredLabels
from twodelta.scores._engine.updates import Updates

@disjoint_base
class Engine:
    labels: ScoredLabels
    def __init__(
        self,
        n_nodes: int,
        labels: ScoredLabels,
        measured: list[Measure],
        of_districts: Collection[int] = (),
    ) -> None: ...
    @property
    def row_bytes(self) -> int: ...
    @property
    def n_nodes(self) -> int: ...
    def start(self, pieces: Iterable[bytes], sample: int) -> None: ...
    def stop(self) -> None: ...
    def cancel(self) -> None: ...
    def take(self, samples: Numbers, most_plans: int) -> tuple[Updates, list[NDArray[Any]]]: ...
