"""The samples that meet some conditions, as a selection of the plans."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from twodelta._ensemble.door import open_runs
from twodelta._formats.options import ReadOptions
from twodelta._io import PathOrFile, is_pipe_or_device
from twodelta._matching.selection import Selection
from twodelta._model.samples import indices
from twodelta._runtime.warn import held_back
from twodelta.errors import FormatError, OptionError
from twodelta.scores._engine.formulas import Values
from twodelta.scores._execution.chosen import Choice, ChosenSamples, runs_to_score
from twodelta.scores._execution.job import Scoring, ScoringJob, prepare
from twodelta.scores._execution.naming import scores_meant
from twodelta.scores._execution.scanning import scan_of
from twodelta.scores._execution.stored_columns import ChosenColumns, computed_among
from twodelta.scores._results import same_plans
from twodelta.scores._results.conditions import Conditions
from twodelta.scores._results.data import ScoreData, ScoreRows
from twodelta.scores._results.joining import scan_of_tables
from twodelta.scores._results.layout import ScoreLayout
from twodelta.scores._results.passes.scan import Scan


def options_keeping(
    sources: Sequence[PathOrFile],
    conditions: Conditions,
    table: str | None,
    fill: Mapping[str, object],
    reading: ReadOptions,
    options: Mapping[str, Any],
) -> dict[str, Any]:
    """The `options` of `convert`, changed to keep just the samples that meet the conditions and
    have a row in any table."""
    if any(not isinstance(each, str | os.PathLike) or is_pipe_or_device(each) for each in sources):
        raise OptionError("To be filtered, a source is read twice, so give a file and not a pipe.")
    choice = Choice.parse(options["burn_in"], options["thin"], options["select"], weights=True)
    if table is not None:
        select = _samples_in_table(sources, table, conditions, choice, reading)
        return {**options, "select": select, "burn_in": None, "thin": None}
    # With onto= these are of the target's units, and not the sources'.
    own = () if options["onto"] else ("references", "shapes", "crs")
    given = {name: options[name] for name in own if options[name] is not None}
    scoring = Scoring(scores={}, fill=fill, **given)
    return {**options, "select": _samples_meeting(sources, scoring, conditions, choice, reading)}


def _samples_meeting(
    source: object, scoring: Scoring, conditions: Conditions, choice: Choice, reading: ReadOptions
) -> Values:
    """A selection for `convert`, among the samples that the choice's thinning leaves.

    The conditions name stored columns, or else spell out scores, which get the options of
    `scoring`. There are no warnings, since whoever reads the plans will give the same.
    """
    thinned = replace(choice, selection=None)
    with held_back(), runs_to_score(source, reading, thinned) as (runs, _):
        scoring = replace(scoring, scores=scores_meant({}, conditions, runs))
        # The scores are checked before a long text file is read to its end.
        needs_plans = bool(computed_among(scoring.scores))
        prepared = prepare(runs.header, scoring, reading, runs) if needs_plans else None
        samples = ChosenSamples(runs, thinned)
        if prepared is not None:
            job = ScoringJob(samples, prepared, None, scoring, reading)
            samples.survey()
            scan = scan_of(job)
        else:
            layout, nothing = ScoreLayout(np.empty(0, np.uint16)), np.empty((samples.n_rows, 0))
            values = ChosenColumns(scoring.scores, samples).beside({}, 0, samples.n_rows)
            data = ScoreData(values, nothing, layout, samples.within_runs(), samples.weights)
            scan = Scan.of(data, {})
        masks = [conditions.mask_of(rows, scan.blank.layout) for rows in _batches_of(scan)]
    return _kept_among(np.concatenate(masks), choice.selection)


def _samples_in_table(
    sources: Sequence[PathOrFile],
    table: str,
    conditions: Conditions,
    choice: Choice,
    reading: ReadOptions,
) -> Values:
    """A selection for `convert`, among all the samples of the sources that it was scored from.

    The choice is among the table's rows, as it would be for a report on it.
    """
    scan = scan_of_tables([table], conditions.may_need, choice.thinning, references=False)
    recorded = scan.blank.provenance.require_sources()
    if len(recorded) != len(sources):
        names = ", ".join(each["name"] for each in recorded)
        raise FormatError(f"{table} has the scores of other sources: {names:.300}.")
    with held_back(), open_runs(list(sources), reading) as runs:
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
    first_samples = scan.blank.provenance.first_samples()
    masks, places = [], []
    for rows in _batches_of(scan):
        masks.append(conditions.mask_of(rows, scan.blank.layout))
        places.append(first_samples[rows.runs] + rows.samples)
    return np.asarray(np.concatenate(places)[_kept_among(np.concatenate(masks), choice.selection)])


def _batches_of(scan: Scan) -> Iterator[ScoreRows]:
    """At least one."""
    yield scan.blank.rows()
    yield from scan.batches()


def _kept_among(is_kept: Values, selection: Selection | None) -> Values:
    """A mask or indices."""
    if selection is None:
        return is_kept
    selected = indices(selection.resolve(len(is_kept), "The ensemble"))
    return selected[is_kept[selected]]
