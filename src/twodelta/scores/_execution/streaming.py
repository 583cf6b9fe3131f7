"""A job's rows passed on a batch at a time, so that memory stays flat."""

import contextlib

import numpy as np

from twodelta._model.samples import indices
from twodelta.scores._engine.scorer import ScoreBatch
from twodelta.scores._execution.job import OnProgress, ScoringJob
from twodelta.scores._results.export import Write
from twodelta.scores._results.flat import flatten
from twodelta.scores._results.percentiles import PercentileCounter, comparable
from twodelta.scores._results.saving import ColumnSaver


def stream(
    job: ScoringJob, write: Write | None, saver: ColumnSaver | None, on_progress: OnProgress
) -> dict[tuple[str, str], PercentileCounter]:
    """Returns where each (reference, score) stands. The job's scores are the built-in ones."""
    job.survey()  # the columns cannot change once a row is out
    districts, runs = job.districts(), job.runs()
    first_rows = np.array([run.first_row for run in runs])
    n_rows = sum(len(run.wanted) for run in runs)
    counters = {
        (reference, name): PercentileCounter(comparable(values, batch.is_present)[0, ...])
        for reference, (_, batch) in job.references().items()
        for name, values in batch.values.items()
    }

    def pass_on(first_row: int, batch: ScoreBatch) -> None:
        rows = np.arange(first_row, first_row + len(batch.samples))
        if saver:
            saver.add(batch.values, districts)
        if write:
            leading = {}
            if len(runs) > 1:
                leading["run"] = first_rows.searchsorted(rows, "right") - 1
            leading["sample"] = indices(batch.samples)
            write(flatten(batch.values, districts, leading))
        for (_, name), counter in counters.items():
            counter.add(comparable(batch.values[name], batch.is_present))
        on_progress(first_row + len(rows), n_rows)

    # Workers finish out of order, so they only hand their batches back.
    with contextlib.closing(job.results(lambda row, batch: (row, batch))) as results:
        for first_row, batch in results:
            pass_on(first_row, batch)
    if n_rows == 0:
        pass_on(0, job.empty_batch())  # for the header
    return counters
