"""The samples that the convert command keeps for --where and --table."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import click
import numpy as np

from twodelta._api.reader import Reader
from twodelta._cli import terminal
from twodelta._cli.where import Conditions
from twodelta._formats.options import ReadingOptions, read_settings
from twodelta._model.samples import indices
from twodelta._model.selection import Selection
from twodelta._warn import held_back
from twodelta.errors import FormatError
from twodelta.scores._engine.formulas import Values
from twodelta.scores._execution.chosen import Choice, ChosenSamples
from twodelta.scores._execution.job import ScoringJob
from twodelta.scores._execution.sources import Wanted, scored_sources
from twodelta.scores._execution.streaming import stream
from twodelta.scores._results.data import ScoreData
from twodelta.scores._results.layout import ScoreLayout
from twodelta.scores._results.saving import Origin
from twodelta.scores._results.table_reading import read_table


def selection_of(
    sources: Sequence[str],
    where: Sequence[str],
    table: str | None,
    fill: Mapping[str, object],
    options: Mapping[str, Any],
) -> Values:
    """What to select among the samples that burn-in and thinning leave, given convert's options."""
    for source in sources:
        if source == "-" or (os.path.exists(source) and not os.path.isfile(source)):
            raise click.UsageError("--where and --table read the sources twice, so not a pipe.")
    conditions = Conditions(where)
    # The conversion gives the same warnings, as it reads the same files.
    with held_back():
        if table is None:
            is_kept = _from_plans(list(sources), conditions, fill, options)
        else:
            is_kept = _from_table(table, _samples_of(list(sources), options), conditions)
    if options["select"] is None:
        return is_kept
    selected = indices(Selection.parse(options["select"]).resolve(len(is_kept), "The ensemble"))
    return selected[is_kept[selected]]


def _samples_of(sources: list[str], options: Mapping[str, Any]) -> ChosenSamples:
    scored, _ = scored_sources(sources, read_settings(options), Wanted(weights=True))
    return ChosenSamples(scored, Choice(options["burn_in"], options["thin"], None, True))


def _from_table(path: str, samples: ChosenSamples, conditions: Conditions) -> Values:
    data, _ = read_table(path)
    recorded = data.provenance.require_sources()
    if len(recorded) != len(samples.sources):
        names = ", ".join(each["name"] for each in recorded)
        raise FormatError(f"{path} has the scores of other sources: {names:.300}.")
    for then, source in zip(recorded, samples.sources, strict=True):
        if any(then[key] != source.record[key] for key in ("samples", "checksum")):
            raise FormatError(
                f"{source.name} is not the {then['name']} of {then['samples']:,} samples that "
                f"{path} was scored from.",
                remedy="Give the same files in the same order, or score these.",
            )
    return conditions.applied_to(data).mask()[samples.places()]


def _from_plans(
    sources: list[str],
    conditions: Conditions,
    fill: Mapping[str, object],
    options: Mapping[str, Any],
) -> Values:
    stored = _stored_columns(sources, [each.column for each in conditions.each], options["recover"])
    needed = conditions.scores_beyond(stored)
    if not needed:
        samples = _samples_of(sources, options)
        columns = {name: values[samples.places()] for name, values in stored.items()}
        layout, wanted = ScoreLayout(np.empty(0, np.uint16)), [run.wanted for run in samples.runs]
        data = ScoreData(
            columns, np.empty((samples.n_rows, 0), bool), layout, wanted, samples.weights
        )
        return conditions.mask_of(data.rows(), layout)

    passed_on = {
        name: options[name] for name in ("burn_in", "thin", *ReadingOptions.__annotations__)
    }
    job = ScoringJob(sources, needed, references={}, fill=fill, **passed_on)
    job.samples.survey()
    columns = {name: values[job.samples.places()] for name, values in stored.items()}
    layout, is_kept, start = job.layout(), np.empty(job.samples.n_rows, bool), 0
    with terminal.progress(" samples") as on_progress:
        for rows in stream(job, on_progress):
            here = slice(start, start + len(rows.samples))
            values = {**rows.values, **{name: each[here] for name, each in columns.items()}}
            is_kept[here] = conditions.mask_of(rows._replace(values=values), layout)
            start = here.stop
    return is_kept


def _stored_columns(sources: list[str], names: list[str], recover: bool) -> dict[str, Values]:
    """Those of these columns that any source stores, through all the sources."""
    found: dict[str, list[Values]] = {name: [] for name in names}
    for source in sources:
        if Origin.of(source) is None:  # which has no place for columns
            continue
        with Reader(source, recover=recover) as plans:
            for name in found.keys() & plans.columns.keys():
                found[name].append(plans.columns[name])
                if len(found[name][-1]) < len(plans):
                    raise FormatError(f"The column {name!r} of {source} stops short of its end.")
    for name, parts in found.items():
        if 0 < len(parts) < len(sources):
            raise FormatError(f"Only some of the sources have the column {name!r}.")
    return {name: np.concatenate(parts) for name, parts in found.items() if parts}
