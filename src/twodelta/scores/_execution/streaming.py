"""A job's rows a batch at a time, so that memory stays flat."""

import contextlib
from collections.abc import Generator

import numpy as np

from twodelta._model.samples import indices
from twodelta.scores._engine.scorer import ScoreBatch
from twodelta.scores._execution.chosen import OnProgress
from twodelta.scores._execution.job import ScoringJob
from twodelta.scores._results.data import ScoreRows


def stream(job: ScoringJob, on_progress: OnProgress) -> Generator[ScoreRows, None, None]:
    """At least one batch, if only of no rows. The job's scores are the built-in ones."""
    samples = job.samples
    samples.survey()  # the columns cannot change once a row is out
    first_rows = np.array([run.first_row for run in samples.runs])
    starts = np.array(samples.start_of_run())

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
            on_progress(first_row + len(batch.samples), samples.n_rows)
    if samples.n_rows == 0:
        yield rows_of(0, job.empty_batch())
