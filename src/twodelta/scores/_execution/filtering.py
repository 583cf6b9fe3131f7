"""The samples that meet some conditions: as rows of scores, or as a selection of the plans."""

import contextlib
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import IO, NamedTuple

import numpy as np

from twodelta._ensemble.door import open_runs
from twodelta._formats.options import ReadOptions
from twodelta._matching.selection import Selection
from twodelta._model.samples import indices
from twodelta._runtime.warn import held_back
from twodelta.errors import FormatError
from twodelta.scores._engine.formulas import Score, Values
from twodelta.scores._execution.chosen import Choice, ChosenSamples, runs_to_score
from twodelta.scores._execution.job import Scoring, ScoringJob, prepare, scoring_job
from twodelta.scores._execution.naming import scores_meant
from twodelta.scores._execution.score import stream, table_of
from twodelta.scores._execution.stored_columns import ChosenColumns, computed_among
from twodelta.scores._results import same_plans, table_writing
from twodelta.scores._results.comparing import PercentileCounter
from twodelta.scores._results.conditions import Conditions, Spelling
from twodelta.scores._results.data import ScoreData, ScoreRows, by_rank
from twodelta.scores._results.layout import ScoreLayout
from twodelta.scores._results.saving import ColumnSaver
from twodelta.scores._results.summary import short, short_percentile
from twodelta.scores._results.table import Table, data_of, references_of
from twodelta.scores._results.table_reading import read_table


class FilteredJob(NamedTuple):
    """The job may have more scores than are `shown`, for the sake of the conditions."""

    job: ScoringJob
    shown: list[str]
    conditions: Conditions

    def saver(self, *, overwrite: bool) -> ColumnSaver:
        """Refuses, before any sample is scored, a source that cannot keep its scores."""
        return ColumnSaver(self.job.origin, self.job.provenance().scores, overwrite=overwrite)

    def table(self, saver: ColumnSaver | None = None) -> Table:
        table = table_of(self.job)
        if saver:
            saver.add(data_of(table).layout.columns(table))
        return self.conditions.table_of(data_of(table), references_of(table), self.shown)

    def write_rows(
        self, file: IO[bytes] | None, form: str, saver: ColumnSaver | None, *, by_name: bool
    ) -> dict[tuple[str, str], str | None]:
        """A batch at a time. Returns where each reference falls, by its name and the score's; or
        None for a score of regions, which has too many percentiles for a line."""
        job, shown, conditions = self
        layout, provenance, all_weights = job.layout(), job.provenance(), job.samples.weights
        if conditions.each:
            provenance = provenance.with_selection(conditions.for_the_record())
        references = {name: each.only(shown) for name, each in job.references().items()}
        n_runs = len(job.samples.chosen.runs)
        header = table_writing.TableHeader(layout, n_runs, provenance, references)
        counters = {
            (key, name): PercentileCounter(reference, name, all_weights)
            for key, reference in references.items()
            for name in shown
        }
        with contextlib.ExitStack() as stack:
            if file:
                writing = table_writing.writing(file, form, header, by_name=by_name)
                write = stack.enter_context(writing)
            for rows in stack.enter_context(contextlib.closing(stream(job))):
                if conditions.each:
                    rows = rows.take(conditions.mask_of(rows, layout))
                    rows = rows._replace(values={name: rows.values[name] for name in shown})
                if saver:
                    saver.add(layout.columns(rows.values))
                if file:
                    write(rows)
                for (_, name), counter in counters.items():
                    values = rows.values[name]
                    ranked = by_rank(values, rows.is_present) if counter.is_by_rank else values
                    counter.add(ranked, rows.is_present, rows.weights)
        return {
            (key, name): None if name in layout.regions else _describe(counter)
            for (key, name), counter in counters.items()
        }


def _describe(counter: PercentileCounter) -> str:
    pairs = zip(counter.value.ravel().tolist(), counter.percentile.ravel().tolist(), strict=True)
    text = ", ".join(
        short(value) + ("" if math.isnan(rank) else f" (percentile {short_percentile(rank)})")
        for value, rank in pairs
    )
    if counter.is_by_rank:
        text = f"from the lowest district up, {text}"
    return "; ".join([text, *filter(None, np.unique(counter.notes).tolist())])


@contextlib.contextmanager
def filtered_job(
    source: object,
    shown: Mapping[str, Score | Spelling],
    conditions: Conditions,
    scoring: Scoring,
    choice: Choice,
    reading: ReadOptions,
) -> Iterator[FilteredJob]:
    """Its first pass has been made. The scores get the options of `scoring`."""
    scores_for = partial(scores_meant, shown, conditions, uses_saved=False)
    with scoring_job(source, scoring, choice, reading, surveys=True, scores_for=scores_for) as job:
        yield FilteredJob(job, list(shown), conditions)


def samples_meeting(
    source: object, scoring: Scoring, conditions: Conditions, choice: Choice, reading: ReadOptions
) -> Values:
    """A selection for `convert`, among the samples that the choice's thinning leaves.

    The conditions name stored columns, or else spell out scores, which get the options of
    `scoring`. There are no warnings, since whoever reads the plans will give the same.
    """
    thinned = replace(choice, selection=None)
    with held_back(), runs_to_score(source, reading, thinned) as (runs, _):
        scoring = replace(scoring, scores=scores_meant({}, conditions, runs, uses_saved=True))
        # The scores are checked before a long text file is read to its end.
        needs_plans = bool(computed_among(scoring.scores))
        prepared = prepare(runs.header, scoring, reading, runs) if needs_plans else None
        samples = ChosenSamples(runs, thinned)
        batches: Iterable[ScoreRows]
        if prepared is not None:
            job = ScoringJob(samples, prepared, None, scoring, reading)
            samples.survey()
            layout, batches = job.layout(), stream(job)
        else:
            layout, nothing = ScoreLayout(np.empty(0, np.uint16)), np.empty((samples.n_rows, 0))
            values = ChosenColumns(scoring.scores, samples).beside({}, 0, samples.n_rows)
            data = ScoreData(values, nothing, layout, samples.within_runs(), samples.weights)
            batches = [data.rows()]
        is_kept = np.concatenate([conditions.mask_of(rows, layout) for rows in batches])
    return _kept_among(is_kept, choice.selection)


def samples_in_table(
    sources: list[str],
    table: str,
    conditions: Conditions,
    choice: Choice,
    reading: ReadOptions,
) -> Values:
    """A selection for `convert`, among all the samples of the sources that it was scored from.

    The choice is among the table's rows, as it would be for a report on it.
    """
    data = read_table(table)[0].thinned(choice.thinning)
    recorded = data.provenance.require_sources()
    if len(recorded) != len(sources):
        names = ", ".join(each["name"] for each in recorded)
        raise FormatError(f"{table} has the scores of other sources: {names:.300}.")
    with held_back(), open_runs(sources, reading) as runs:
        runs.count_samples()
    for then, source in zip(recorded, runs.sources, strict=True):
        if not same_plans.names_a_file(then):
            raise FormatError(
                f"{table} was scored from plans in memory, a pipe or a file that changed "
                f"meanwhile, so {source.name} cannot be known to have them.",
                remedy="Score this file by its path, and use that table.",
            )
        if not same_plans.is_recorded_in(then, source):
            raise FormatError(
                f"{source.name} is not the {then['name']} of {then['samples']:,} samples that "
                f"{table} was scored from.",
                remedy="Give the same files in the same order, or score these.",
            )
    is_kept = conditions.mask_of(data.rows(), data.layout)
    return data.places()[_kept_among(is_kept, choice.selection)]


def _kept_among(is_kept: Values, selection: Selection | None) -> Values:
    """A mask or indices."""
    if selection is None:
        return is_kept
    selected = indices(selection.resolve(len(is_kept), "The ensemble"))
    return selected[is_kept[selected]]
