"""A job's rows as a scan, which scores the plans again at every pass."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from twodelta._formats.options import ReadOptions
from twodelta._io import progress
from twodelta._io.location import FileVersion
from twodelta._model.taking import Taker
from twodelta._model.weights import Weights
from twodelta.scores._engine.formulas import Values
from twodelta.scores._engine.scorer import ScoreBatch, ScoredLabels, Scorer
from twodelta.scores._execution.cluster import at_rest
from twodelta.scores._execution.job import ScoringJob
from twodelta.scores._execution.score import require_same_type, table_of
from twodelta.scores._execution.tracking import Portion, cut_up, score_portions
from twodelta.scores._results.data import Numbering, ScoreData, ScoreRows
from twodelta.scores._results.passes.scan import Batches, Scan, Split, in_shares
from twodelta.scores._results.table import data_of, references_of


def scan_of(job: ScoringJob) -> Scan:
    """Of a job that surveys."""
    samples = job.samples
    if samples.chosen.order is not None or samples.n_rows == 0:
        table = table_of(job)  # the caller's list of samples is as long
        return Scan.of(data_of(table), references_of(table))
    references, first, wanted = job.references(), job.first_batch(), samples.within_runs()
    blank = ScoreData(
        first.values,
        first.is_present,
        job.layout(),
        wanted,
        np.ones(1) if samples.has_weights else None,
        job.provenance(),
    ).blank()
    numbering = Numbering(wanted)
    return Scan(
        blank=blank,
        references=references,
        most_rows=samples.n_rows,
        batches=partial(_batches, job, blank, numbering),
        split=partial(_split, job, blank, numbering),
    )


def _numbered(
    batches: Iterable[ScoreBatch],
    blank: ScoreData,
    numbering: Numbering,
    weights: Iterable[Weights],
    columns: Mapping[str, Values],
) -> Batches:
    """`columns` are stored ones that the batches lack."""
    start, taker = 0, Taker(weights, float)
    for samples, values, is_present in batches:
        stop = start + len(samples)
        values = values | {name: each[start:stop] for name, each in columns.items()}
        for name, model in blank.values.items():
            require_same_type(name, model, values[name])
        own = numbering.between(start, stop)
        own_weights = None if blank.weights is None else taker.take(len(samples))
        yield ScoreRows(own.runs(), own.samples(), values, is_present, own_weights)
        start = stop


def _batches(job: ScoringJob, blank: ScoreData, numbering: Numbering) -> Batches:
    n_done = 0
    progress.follow(" samples", lambda: (n_done, job.samples.n_rows))
    with contextlib.closing(job.results(lambda _, batch: batch)) as batches:
        for rows in _numbered(batches, blank, numbering, job.samples.pieces_of_weights(), {}):
            yield rows
            n_done += len(rows.samples)


class _WorkersShare(NamedTuple):
    portions: list[Portion]
    numbering: Numbering
    weights: list[Weights]
    columns: dict[str, Values]


def _split(job: ScoringJob, blank: ScoreData, numbering: Numbering, n_rows: int) -> Split:
    def shares() -> Iterator[tuple[_WorkersShare, int]]:
        start, weights = 0, Taker(job.samples.pieces_of_weights(), float)
        portions = (
            (Portion(source.without_annotations(), parts), sum(map(len, parts)))
            for source, parts in cut_up(job.samples.portions(), n_rows)
        )
        for own, size in in_shares(portions, n_rows):
            own_weights = [] if blank.weights is None else [weights.take(size)]
            columns = job.columns.between(start, size)
            yield (
                _WorkersShare(own, numbering.between(start, start + size), own_weights, columns),
                size,
            )
            start += size

    assert job.cluster is not None
    options = job.cluster.options
    if not any(isinstance(source.plans, FileVersion) for source in job.samples.sources):
        options = replace(options, graph=None)  # no worker has a file to parse, and it is large
    read = partial(_read_share, options, job.scorer, job.samples.n_nodes, job.labels(), blank)
    return Split(read, shares())


def _read_share(
    options: ReadOptions,
    scorer: Scorer,
    n_nodes: int,
    labels: ScoredLabels,
    blank: ScoreData,
    share: _WorkersShare,
) -> Batches:
    def portions() -> Iterator[Portion]:
        for portion in share.portions:
            with at_rest(portion, options):
                yield portion

    batches = score_portions(scorer, n_nodes, portions(), labels)
    yield from _numbered(batches, blank, share.numbering, share.weights, share.columns)
