"""A BEN stream's plans into a writer, with no repeat expanded."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from twodelta._api.writer import Writer
from twodelta._codecs.stream import Stream
from twodelta._frames.cursor import Cursor
from twodelta._frames.memory import Labels, empty_plans, rows_per_batch


def copy_plans(stream: Stream, writer: Writer) -> Iterator[None]:
    """Yields now and then, for progress. The writer must have no columns to keep up."""
    if not stream.variant.has_deltas and not writer._settings.variant.has_deltas:
        for batch in stream.batches():
            writer._write_snapshots(batch)
            yield
        return
    for rows, counts in distinct_plans(Cursor(stream.batches())):
        writer._write_rows(rows, counts)
        yield


def distinct_plans(
    cursor: Cursor, max_rows: int = 1 << 14
) -> Iterator[tuple[Labels, NDArray[np.int64]]]:
    """New arrays of plans of one length, and how many samples each lasts."""
    while n_nodes := cursor.peek():
        size = min(rows_per_batch(n_nodes), max_rows)
        rows, counts = empty_plans(size, n_nodes), np.empty(size, np.int64)
        if n := cursor.read(rows, counts):
            yield rows[:n], counts[:n]
