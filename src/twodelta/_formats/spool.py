"""Plans put in a temporary file, to be counted, taken in another order, or turned."""

import io
import itertools
import pickle
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from twodelta._formats.ensemble import Ensemble
from twodelta._frames.batches import PlanBatch, expanded
from twodelta._frames.memory import Labels, empty_plans, rows_per_batch
from twodelta._io.location import Location
from twodelta._store.opening import scratch_writer
from twodelta._store.store import Store

_IN_MEMORY_BYTES = 1 << 24
_BAND_LABELS = 1 << 23
_TILE = 256


class Spool:
    """Each batch is a small stream of its own, in a private temporary file."""

    def __init__(self, batches: Iterable[PlanBatch]) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._offsets: list[int] = []
        self.n_samples = 0
        for batch in batches:
            encoded = io.BytesIO()
            with scratch_writer(encoded) as writer:
                writer.write_batch(PlanBatch.of(batch.rows))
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


def in_any_order(batches: Iterable[PlanBatch], order: NDArray[np.int64]) -> Iterator[PlanBatch]:
    """The samples of these numbers. Each is kept as it is, so that any one is a single read."""
    with tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES) as file:
        lengths = []
        for batch in batches:
            for rows in batch.samples():
                file.write(rows.tobytes())
                lengths.append(np.full(len(rows), rows.shape[1]))
        n_nodes = np.concatenate(lengths)
        offsets = 2 * (n_nodes.cumsum() - n_nodes)

        def plan(sample: int) -> NDArray[np.uint16]:
            file.seek(offsets[sample])
            return np.frombuffer(file.read(2 * n_nodes[sample]), np.uint16)

        for length, samples in itertools.groupby(order, key=n_nodes.__getitem__):
            while some := list(itertools.islice(samples, rows_per_batch(int(length)))):
                yield PlanBatch.of(np.array([plan(sample) for sample in some]))


def complete(plans: Ensemble) -> tuple[Ensemble, int]:
    """The same plans with all their annotations in the header, and their number.

    That may take reading them into a temporary file.
    """
    count = plans.count()
    if count is not None:
        return replace(plans, header=plans.finish()), count
    spool = Spool(expanded(plans.batches))
    return replace(plans, header=plans.finish(), batches=iter(spool)), spool.n_samples


class Transposed:
    """Takes rows, and gives their columns as rows, a few at a time.

    Each band of rows is stored turned, so that any range of its columns is one read.
    """

    def __init__(self, arrays: Iterable[Labels]) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._heights: list[int] = []
        self.n_columns = 0
        band, size = [], 0
        for rows in arrays:
            self.n_columns = rows.shape[1]
            band.append(rows)
            size += rows.size
            if size >= _BAND_LABELS:
                self._store(np.concatenate(band))
                band, size = [], 0
        if band:
            self._store(np.concatenate(band))
        self.n_rows = sum(self._heights)

    def _store(self, band: Labels) -> None:
        turned = np.empty(band.shape[::-1], np.uint16)
        step = max(_TILE, _TILE * _TILE // band.shape[1])  # so that a strip stays in the cache
        for start in range(0, len(band), step):
            turned[:, start : start + step] = band[start : start + step].T
        self._file.write(turned.data)
        self._heights.append(len(band))

    def __iter__(self) -> Iterator[Labels]:
        size = max(1, _BAND_LABELS // max(1, self.n_rows))
        batch_size = rows_per_batch(self.n_rows)
        for first in range(0, self.n_columns, size):
            out = empty_plans(min(size, self.n_columns - first), self.n_rows)
            top = 0
            for height in self._heights:
                self._file.seek(2 * (top * self.n_columns + first * height))
                part = np.frombuffer(self._file.read(2 * len(out) * height), np.uint16)
                out[:, top : top + height] = part.reshape(len(out), height)
                top += height
            for start in range(0, len(out), batch_size):
                yield out[start : start + batch_size]
