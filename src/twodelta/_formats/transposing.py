"""A table of labels turned on its side, by way of a temporary file."""

import tempfile
import weakref
from collections.abc import Iterable, Iterator

import numpy as np

from twodelta._formats.spool import IN_MEMORY_BYTES
from twodelta._frames.memory import Labels, empty_plans, rows_per_batch

_BAND_LABELS = 1 << 23
_TILE = 256


class Transposed:
    """Takes rows, and gives their columns as rows, a few at a time.

    Each band of rows is stored turned, so that any range of its columns is one read.
    """

    def __init__(self, arrays: Iterable[Labels]) -> None:
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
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
