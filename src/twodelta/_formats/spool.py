"""Plans put in a temporary file, for work that needs to know their number or to go backwards."""

import io
import pickle
import tempfile
import weakref
from collections.abc import Iterable, Iterator

from twodelta._formats.ensemble import Ensemble, Stage
from twodelta._frames.batches import PlanBatch, expanded
from twodelta._frames.memory import empty_plans
from twodelta._io.location import Location
from twodelta._store.opening import scratch_writer
from twodelta._store.store import Store

IN_MEMORY_BYTES = 1 << 24


class Spool:
    """Each batch is a small stream of its own, in a private temporary file."""

    def __init__(self, batches: Iterable[PlanBatch]) -> None:
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._offsets: list[int] = []
        self.n_samples = 0
        for batch in batches:
            encoded = io.BytesIO()
            with scratch_writer(encoded) as writer:
                writer.encoder.write_rows(batch.rows)
            self._offsets.append(self._file.tell())
            pickle.dump((encoded.getvalue(), batch.rows.shape, batch.counts), self._file)
            self.n_samples += batch.n_samples

    def _batch_at(self, offset: int) -> PlanBatch:
        self._file.seek(offset)
        encoded, shape, counts = pickle.load(self._file)
        rows = empty_plans(*shape)
        Store(Location(io.BytesIO(encoded))).cursor().read(rows)
        return PlanBatch(rows, counts)

    def __iter__(self) -> Iterator[PlanBatch]:
        return map(self._batch_at, self._offsets)

    def __reversed__(self) -> Iterator[PlanBatch]:
        return map(self._batch_at, reversed(self._offsets))


class _Spooled(Stage):
    def __init__(self, source: Ensemble) -> None:
        self._spool = Spool(expanded(source.batches()))
        super().__init__(source, iter(self._spool))

    def count(self) -> int:
        return self._spool.n_samples


def counted(plans: Ensemble) -> tuple[Ensemble, int]:
    """The same plans and their number, which may take reading them into a temporary file."""
    count = plans.count()
    if count is not None:
        return plans, count
    spooled = _Spooled(plans)
    return spooled, spooled.count()
