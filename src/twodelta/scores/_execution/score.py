"""twodelta.score."""

import contextlib
import threading
from collections.abc import Iterable, Mapping
from typing import Unpack

import numpy as np

from twodelta._formats import ReadingOptions
from twodelta._frames import memory as _memory
from twodelta.errors import TooLargeError
from twodelta.scores._engine.basis import Score, Values
from twodelta.scores._engine.changes import UnforeseenError
from twodelta.scores._engine.scorer import Block, require_alike
from twodelta.scores._execution.job import Job, Report, unreported
from twodelta.scores._results.table import Table


def score(
    source: object,
    scores: Mapping[str, Score],
    *,
    workers: int = 1,
    districts: Iterable[int] | None = None,
    references: Mapping[str, object] | None = None,
    fill: Mapping[str, object] | None = None,
    select: slice | None = None,
    client: object = None,
    **reading: Unpack[ReadingOptions],
) -> Table:
    """Score every sample of a file in any format, an array or iterable of plans, or a list of runs.

    Options:
        graph: the dual graph; by default that of the first source, if it is a bundle.
        workers: threads. The results are the same bits for any number.
        districts: the labels that get a column; by default all that occur.
        references: plans to compare, by name: a graph column, a file of one plan, or an array.
        fill: by column name, the value for nodes or edges that have none.
        select: a slice of each run's samples, for burn-in and thinning.
        client: a Dask client, whose workers read and score the files.
        format, node_order, key, unassigned, recover: as for `twodelta.load`.
    """
    job = Job(
        source,
        scores,
        workers=workers,
        districts=districts,
        references=references,
        fill=fill,
        select=select,
        client=client,
        report=unreported,
        **reading,
    )
    return table_of(job)


def table_of(job: Job, report: Report = unreported) -> Table:
    # Most chains keep their first plan's labels, and then need no first pass.
    try:
        return _gathered(job, report)
    except UnforeseenError:
        if not job.survey():
            raise
    return _gathered(job, report)


def references_of(job: Job) -> dict[str, Table]:
    return {
        name: Table(block.values, districts, block.is_present, [range(1)], {})
        for name, (districts, block) in job.references().items()
    }


def _gathered(job: Job, report: Report) -> Table:
    wanted = [part.wanted for part in job.parts()]
    references, arrays, done = references_of(job), _Arrays(sum(map(len, wanted))), 0
    if not arrays.n_rows:
        arrays.put(0, job.empty_block())
    with contextlib.closing(job.results(arrays.put)) as counts:
        for count in counts:
            report(done := done + count, arrays.n_rows)
    return Table(arrays.values, job.districts(), arrays.is_present, wanted, references, job.origin)


class _Arrays:
    """Room for all the rows, made when the first block shows their types. Threads fill it."""

    def __init__(self, n_rows: int) -> None:
        self.n_rows, self._lock = n_rows, threading.Lock()
        self.values: dict[str, Values] = {}

    def _make_room(self, block: Block) -> None:
        models = [block.is_present, *block.values.values()]
        size = self.n_rows * sum(each[:1].nbytes for each in models)
        if _memory.fits(size):
            with contextlib.suppress(MemoryError):
                rooms = [np.empty((self.n_rows, *each.shape[1:]), each.dtype) for each in models]
                self.is_present = rooms[0]
                self.values = dict(zip(block.values, rooms[1:], strict=True))
                return
        raise TooLargeError(
            f"These scores of {self.n_rows:,} samples take {size / 1e9:,.1f} GB, more than fits in "
            "memory. Stream them to a file with twodelta score, or select fewer."
        )

    def put(self, row: int, block: Block) -> int:
        with self._lock:
            if not self.values:
                self._make_room(block)
        require_alike(self.values, block)
        rows = slice(row, row + len(block.samples))
        self.is_present[rows] = block.is_present
        for name, values in block.values.items():
            self.values[name][rows] = values
        return len(block.samples)
