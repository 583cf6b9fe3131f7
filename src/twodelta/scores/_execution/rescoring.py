"""A saved table's plans scored again, to see whether every value agrees."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from twodelta._ensemble.runs import Runs
from twodelta._formats.options import ReadOptions
from twodelta._io.parquet import arrow_errors_as_damage
from twodelta.errors import FormatError
from twodelta.scores._execution.chosen import Choice, ChosenSamples, runs_to_score
from twodelta.scores._execution.job import Scoring, ScoringJob, prepare
from twodelta.scores._execution.recorded import RecordedCall
from twodelta.scores._execution.scanning import scan_of
from twodelta.scores._results.layout import ScoreLayout
from twodelta.scores._results.table_reading import columns_beyond_record, scan_of_table
from twodelta.scores._results.verdict import Verdict


def rescored(
    table: str,
    sources: Sequence[Any],
    scoring: Scoring,
    reading: Mapping[str, Any],
    *,
    workers: int,
    references: bool,
) -> Verdict:
    """`scoring` and `reading` have the options that the caller gives, which go before the record's.

    The sources are the runs that were scored, apart or joined, or just the plans of its rows.
    """
    saved = scan_of_table(table)
    if not saved.blank.provenance.sources:
        raise FormatError(f"{table} has no record of how it was scored, so it cannot be checked.")
    left_out = [] if references else list(saved.references)
    verdict = Verdict(saved if references else replace(saved, references={}))
    verdict.unchecked += [f"the reference {name!r}" for name in left_out]
    verdict.unchecked += [
        f"the column {name!r}: it was added later" for name in columns_beyond_record(table)
    ]
    with arrow_errors_as_damage(table, "table of scores"):
        call = RecordedCall(table, verdict)
        sources, reading, scoring = call.options_for(sources, reading, scoring)
    options = replace(ReadOptions.parse(**reading, crs=scoring.crs), threads=workers)
    choice = Choice.parse(weights=call.uses_stored_weights, workers=workers)
    needs = "references", "labels", "columns"
    with runs_to_score(sources, options, choice, needs, streams=True) as (opened, _):
        runs = opened.at_rest()
        scoring = call.scoring_for(runs, scoring)
        choice, is_whole = call.choice_among(runs, choice)
        prepared = prepare(runs.header, scoring, runs.options, runs)
        samples = _samples_for(saved.blank.layout, runs, choice)
        again = scan_of(ScoringJob(samples, prepared, None, scoring, options))
        if verdict.saved.references.keys() - again.references.keys():
            stored = ScoringJob(samples, prepared, None, replace(scoring, references=None), options)
            again = replace(again, references={**stored.references(), **again.references})
        verdict.compare_with(again, is_whole=is_whole)
    return verdict


def _samples_for(layout: ScoreLayout, runs: Runs, choice: Choice) -> ChosenSamples:
    """With any districts that only the table has, since a list of seats counts those."""
    samples = ChosenSamples(runs, choice)
    samples.survey()
    own = samples.labels()
    if own.names == layout.label_names and set(own.districts) < set(layout.districts):
        return ChosenSamples(runs, choice, layout.districts)
    return samples
