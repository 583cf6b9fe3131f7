from collections.abc import Mapping, Sequence
from typing import Any, Self, SupportsIndex, TypeAlias, final

from numpy.typing import ArrayLike
from typing_extensions import disjoint_base

from twodelta._containers.container import ContentsWriter
from twodelta._containers.encoding import EncodingOptions, Variant
from twodelta._containers.stream import StreamEnd
from twodelta._frames.batches import Batch
from twodelta._frames.memory import Labels
from twodelta._io.destination import Destination
from twodelta._model.annotations import Annotations
from twodelta._model.runs import Run
from twodelta._store.writer_columns import WriterColumns
from twodelta._store.writer_labels import WriterLabels

_Columns: TypeAlias = Mapping[str, ArrayLike] | None
_Weights: TypeAlias = ArrayLike | None

class ClosedInsideError(ValueError, RuntimeError): ...

@final
class StoreWriter:
    name: str
    variant: Variant
    is_disowned: bool
    closes_if_dropped: bool
    n_samples: int
    n_snapshots: int
    n_nodes: int
    closed: bool
    def __init__(
        self,
        destination: Destination,
        contents: ContentsWriter,
        encoding: EncodingOptions,
        labels: WriterLabels,
        columns: WriterColumns,
        expected_length: tuple[int, str],
    ) -> None: ...
    def resume(self, end: StreamEnd, last_plan: Labels | None, runs: list[Run] | None) -> None: ...
    def write(
        self,
        plan: object,
        columns: _Columns = None,
        weight: _Weights = None,
        labels: WriterLabels | None = None,
    ) -> None: ...
    def write_sequence(
        self, given: Sequence[Any], columns: _Columns = None, weights: _Weights = None
    ) -> None: ...
    def write_rows(
        self, rows: ArrayLike, columns: _Columns = None, weights: _Weights = None
    ) -> None: ...
    def write_steps(
        self,
        nodes: ArrayLike,
        new_labels: ArrayLike,
        ends: ArrayLike | None,
        counts: ArrayLike | None,
        columns: _Columns,
        weights: _Weights,
    ) -> None: ...
    def write_batch(self, batch: Batch) -> None: ...
    def store_on_closing(self, annotations: Annotations) -> None: ...
    def expect_checkpoints(self) -> None: ...
    def checkpoint(self, state: object) -> None: ...
    def flush(self) -> None: ...
    def note_error(self, error_type: type[BaseException]) -> None: ...
    def close(self) -> None: ...
    def close_after(self, error_type: type[BaseException]) -> None: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, error_type: object, *_: object) -> None: ...
    def close_at_exit(self) -> None: ...
    def __del__(self) -> None: ...
    def disown(self) -> None: ...

@disjoint_base
class WriterCalls:
    def __init__(self, store: StoreWriter) -> None: ...
    def __len__(self) -> int: ...
    def write(self, plan: object, *, columns: _Columns = None, weight: _Weights = None) -> None: ...
    def write_moves(
        self,
        nodes: ArrayLike,
        labels: ArrayLike,
        *,
        columns: _Columns = None,
        weight: _Weights = None,
    ) -> None: ...
    def repeat(
        self, times: SupportsIndex = 1, *, columns: _Columns = None, weight: _Weights = None
    ) -> None: ...
    def close(self) -> None: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, *error: object) -> None: ...
