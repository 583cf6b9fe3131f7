"""A job's rows a batch at a time, so that memory stays flat."""

import contextlib
from collections.abc import Generator

import numpy as np

from twodelta._io import progress
from twodelta._model.samples import indices
from twodelta.scores._engine.scorer import ScoreBatch
from twodelta.scores._execution.job import ScoringJob
from twodelta.scores._results.data import ScoreRows


def stream(job: ScoringJob) -> Generator[ScoreRows, None, None]:
    """At least one batch, if only of no rows. The job has surveyed, so its columns are final."""
    samples, n_done = job.samples, 0
    progress.follow(" samples", lambda: (n_done, samples.n_rows))
    first_rows = np.cumsum([0, *map(len, samples.within_runs())])[:-1]
    starts = np.array([run.extent.start for run in samples.chosen.runs])

    def rows_of(first_row: int, batch: ScoreBatch) -> ScoreRows:
        rows = np.arange(first_row, first_row + len(batch.samples))
        runs = first_rows.searchsorted(rows, "right") - 1
        weights = None if samples.weights is None else samples.weights[rows]
        within_run = indices(batch.samples) - starts[runs]
        return ScoreRows(runs, within_run, batch.values, batch.is_present, weights)

    # Workers finish out of order, so they only hand their batches back.
    with contextlib.closing(job.results(lambda row, batch: (row, batch))) as results:
        for first_row, batch in results:
            yield rows_of(first_row, batch)
            n_done = first_row + len(batch.samples)
    if samples.n_rows == 0:
        yield rows_of(0, job.empty_batch())
