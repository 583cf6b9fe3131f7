"""A scan's rows, kept: in a temporary file for the next pass, or in memory as a table."""

import contextlib
import pickle
import tempfile
import threading
import weakref
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from twodelta._frames import memory
from twodelta._io import suppressing_failures
from twodelta._runtime.interrupts import is_failure
from twodelta.errors import TooLargeError
from twodelta.scores._engine.formulas import Values
from twodelta.scores._results.data import ScoreData, ScoreRows
from twodelta.scores._results.passes.scan import Batches, Scan, n_columns_of

MOST_SPOOLED_BYTES = 1 << 28
_IN_MEMORY_BYTES = 1 << 18


def _bytes_of(blank: ScoreData, n_rows: int) -> int:
    """At most, with their numbers and weights."""
    return n_rows * (8 * (n_columns_of(blank) + 3) + len(blank.layout.districts))


class SpooledRows:
    """Spares a modest ensemble the cost of being scored twice. It `is_whole` once it has all."""

    def __init__(self, scan: Scan) -> None:
        self._scan: Scan | None = scan
        self._fits = _bytes_of(scan.blank, scan.most_rows) <= MOST_SPOOLED_BYTES
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self._starts: list[int] = []
        self._lock = threading.Lock()
        weakref.finalize(self, _discard, self._file)

    @property
    def is_whole(self) -> bool:
        return self._scan is None

    def batches(self) -> Batches:
        if self._scan is None:
            yield from map(self._read, self._starts)
            return
        keeps, self._fits = self._fits, False  # only a first pass is kept
        with contextlib.closing(self._scan.batches()) as batches:
            for rows in batches:
                keeps = keeps and self._keep(rows)
                yield rows
        if keeps:
            self._scan = None

    def _keep(self, rows: ScoreRows) -> bool:
        try:
            self._starts.append(self._file.tell())
            pickle.dump(rows, self._file, pickle.HIGHEST_PROTOCOL)
            self._file.flush()
        except OSError as error:
            if not is_failure(error):
                raise
            _discard(self._file)  # the disk is full, and the rows can be made again
            return False
        return True

    def _read(self, start: int) -> ScoreRows:
        with self._lock:
            self._file.seek(start)
            rows: ScoreRows = pickle.load(self._file)
        return rows


def _discard(file: "tempfile.SpooledTemporaryFile[bytes]") -> None:
    with suppressing_failures():  # from what it had yet to write
        file.close()


def require_room(blank: ScoreData, n_rows: int, what: str, remedy: str) -> None:
    """`what` is whose rows they are."""
    if not memory.fits(size := _bytes_of(blank, n_rows)):
        raise TooLargeError(
            f"The {n_rows:,} rows of {what} take {size / 1e9:,.1f} GB, more than fits in memory.",
            remedy=remedy,
        )


def gathered(scan: Scan, n_rows: int) -> ScoreData:
    """Its rows, of which there are so many. First `require_room`."""
    blank = scan.blank

    def room_for(model: Values) -> Values:
        return np.empty((n_rows, *model.shape[1:]), model.dtype)

    values = {name: room_for(each) for name, each in blank.values.items()}
    is_present, samples = room_for(blank.is_present), room_for(blank.samples())
    weights = None if blank.weights is None else room_for(blank.weights)
    sizes, n_done = np.zeros(len(blank.wanted), np.int64), 0
    with contextlib.closing(scan.batches()) as batches:
        for rows in batches:
            at, n_done = slice(n_done, n_done + len(rows.samples)), n_done + len(rows.samples)
            is_present[at], samples[at] = rows.is_present, rows.samples
            for name, each in values.items():
                each[at] = rows.values[name]
            if weights is not None:
                weights[at] = rows.weights
            np.add.at(sizes, rows.runs, 1)
    wanted = [samples[a:b] for a, b in pairwise(accumulate(sizes.tolist(), initial=0))]
    return replace(blank, values=values, is_present=is_present, wanted=wanted, weights=weights)
