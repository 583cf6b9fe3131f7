"""twodelta.score, and a job's rows as a table."""

import contextlib
import math
import threading
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from twodelta._formats.options import ReadOptions
from twodelta._frames import memory
from twodelta._io.progress import follow, progress_bar
from twodelta._matching.selection import Select
from twodelta._model.samples import indices
from twodelta._runtime.options import advising_own_options
from twodelta.errors import TooLargeError
from twodelta.scores._engine.changes import UnexpectedPlanError
from twodelta.scores._engine.formulas import Score, Values
from twodelta.scores._engine.scorer import ScoreBatch, check_scores
from twodelta.scores._execution.chosen import Choice, ChosenSamples
from twodelta.scores._execution.job import Scoring, ScoringJob, scoring_job
from twodelta.scores._execution.lone_plans import LonePlan
from twodelta.scores._results.data import ScoreData
from twodelta.scores._results.table import Table, data_of


@advising_own_options
def score(
    source: object,
    scores: Mapping[str, Score],
    *,
    workers: int = 1,
    districts: Iterable[int] | None = None,
    references: Mapping[str, object] | None = None,
    fill: Mapping[str, object] | None = None,
    select: Select = None,
    client: object = None,
    burn_in: int | None = None,
    thin: int | None = None,
    weights: bool | ArrayLike | None = True,
    shapes: object = None,
    crs: object = None,
    format: str | None = None,
    graph: object = None,
    node_order: str | None = None,
    key: str | Sequence[str] | None = None,
    id_column: str | None = None,
    district_column: str | None = None,
    unassigned: int | None = None,
    recover: bool = False,
    progress: bool = False,
) -> Table:
    """Score every sample of a file in any format, an array or iterable of plans, or a list of runs.

    Options:
        graph: the dual graph; by default that of the first source, if it has one.
        workers: threads. The results are the same bits for any number.
        districts: the labels that get a column; by default all that occur.
        references: plans to compare, by name: a graph column, a file of one plan, a plan, or a
            `Reference` on other units. By default, those that the sources store.
        shapes: a GeoDataFrame or a file of shapes, joined to the graph on id; by default those
            that the first source stores.
        crs: the projection to measure them in; or the system that they are in, if they name none.
        fill: by column name, the value for nodes or edges that have none.
        burn_in, thin: drop each run's first samples, and keep every so many of the rest.
        select: among those left, as in NumPy, through all the runs. Over several runs a slice or
            one index is refused, since it could be meant within each.
        weights: True or None for any that the sources store, scaled to a mean of 1 in each of
            several runs; False to count each sample once; or an array, used as it is, with one for
            each sample of the sources or else for each that is selected.
        client: a Dask client, whose workers read and score the files.
        unassigned: the label that is no district in any score; by default the sources' own.
        progress: True for a bar on standard error.
        format, node_order, key, id_column, district_column, recover: as for `twodelta.load`.
    """
    check_scores(scores)
    scoring = Scoring.parse(scores, districts, references, fill, shapes, crs)
    choice = Choice.parse(burn_in, thin, select, weights, workers, client)
    reading = ReadOptions.parse(
        format, graph, node_order, key, id_column, district_column, unassigned, recover, crs=crs
    )
    lone = LonePlan(source, scoring, choice, reading)
    if (data := lone.scored_as_before()) is not None:
        return Table(data)
    with (
        progress_bar(progress),
        scoring_job(source, scoring, choice, reading, surveys=False) as job,
    ):
        table = table_of(job)
        lone.note(job, data_of(table))
        return table


def table_of(job: ScoringJob) -> Table:
    # Most chains keep their first plan's labels, and then need no first pass.
    try:
        return _table_of(job)
    except UnexpectedPlanError:
        if not job.samples.survey():
            raise
    return _table_of(job)


def _table_of(job: ScoringJob) -> Table:
    arrays = _ResultArrays(job.samples)
    if job.samples.n_rows != 1:  # to refuse too many before references take any pass
        arrays.reserve(job.empty_batch())
    references = job.references()
    inputs = [each.file.opened.path for each in job.samples.sources if each.file.opened]
    return Table(_score_all(job, arrays), references, job.origin, inputs)


def _score_all(job: ScoringJob, arrays: "_ResultArrays") -> ScoreData:
    samples, n_done = job.samples, 0
    follow(" samples", lambda: (n_done, samples.n_rows))
    with contextlib.closing(job.results(arrays.put, arrays.room)) as sizes:
        for size in sizes:
            n_done += size
    rows = slice(None) if samples.chosen.order is None else indices(samples.chosen.order)
    values = {name: each[rows] for name, each in arrays.values.items()}
    wanted, layout = samples.within_runs(), job.layout()
    return ScoreData(
        values, arrays.is_present[rows], layout, wanted, samples.weights, job.provenance()
    )


class _ResultArrays:
    """Room for all the rows, which threads fill.

    The scores of districts are most of a table, so the scorer writes them straight to `room`. Only
    the first batch shows what a user's function gives.
    """

    def __init__(self, samples: ChosenSamples) -> None:
        self._samples, self._lock = samples, threading.Lock()
        self._n_stored = sum(len(run.wanted) for run in samples.chosen.runs)
        self.values: dict[str, Values] = {}
        self.room: dict[str, Values] = {}
        self._has_begun = False

    def reserve(self, model: ScoreBatch) -> None:
        """Ahead of the first batch. `model` is a batch of none."""
        self._make_room(model)
        self.room = {name: each for name, each in self.values.items() if each.ndim > 1}

    def _make_room(self, model: ScoreBatch) -> None:
        samples, arrays = self._samples, [model.is_present, *model.values.values()]
        # Rows that are chosen in another order are scored as they are stored, and then copied.
        n_rows = self._n_stored + (0 if samples.chosen.order is None else samples.n_rows)
        size = n_rows * sum(each.itemsize * math.prod(each.shape[1:]) for each in arrays)
        if memory.fits(size):
            with contextlib.suppress(MemoryError):
                self.is_present = self._empty_like(model.is_present)
                for name, each in model.values.items():
                    if name not in self.values or self.values[name].ndim == 1:
                        self.values[name] = self._empty_like(each)
                return
        remedy = "Use scores.summarize, which holds no rows and can save them to a file"
        if samples.chosen.order is not None:
            remedy += ", with the samples in rising order and once each"
        raise TooLargeError(
            f"These scores of {samples.n_rows:,} samples take {size / 1e9:,.1f} GB, more than fits "
            "in memory.",
            remedy=f"{remedy}; or keep fewer samples with `thin=`.",
        )

    def _empty_like(self, model: Values) -> Values:
        return np.empty((self._n_stored, *model.shape[1:]), model.dtype)

    def put(self, first_row: int, batch: ScoreBatch) -> int:
        """Returns the number of rows."""
        with self._lock:
            if not self._has_begun:
                self._make_room(batch)
                self._has_begun = True
        rows = slice(first_row, first_row + len(batch.samples))
        self.is_present[rows] = batch.is_present
        for name, values in batch.values.items():
            require_same_type(name, self.values[name], values)
            self.values[name][rows] = values  # NumPy copies nothing onto itself
        return len(batch.samples)


def require_same_type(name: str, first: Values, values: Values) -> None:
    """A user's function may change its mind, and a cast would then change its values."""
    if (values.dtype, values.ndim) != (first.dtype, first.ndim):
        raise TypeError(
            f"The score {name!r} gave {first.ndim}-D {first.dtype} for one batch and "
            f"{values.ndim}-D {values.dtype} for another. Have it give one type, such as "
            "with .astype(float)."
        )
