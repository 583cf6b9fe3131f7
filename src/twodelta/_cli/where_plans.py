"""The samples that the convert command keeps for --where and --table."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import click
import numpy as np

from twodelta._api.reader import Reader
from twodelta._cli.reading import reading_of
from twodelta._cli.where import Conditions, by_label
from twodelta._ensemble.door import open_runs
from twodelta._matching.selection import Selection, Thinning
from twodelta._model.samples import indices
from twodelta._runtime.warn import held_back, warn
from twodelta.errors import FormatError
from twodelta.scores._engine.formulas import Values
from twodelta.scores._execution.chosen import Choice, ChosenSamples, runs_to_score
from twodelta.scores._execution.job import Scoring, scoring_job
from twodelta.scores._execution.score import stream
from twodelta.scores._results.data import ScoreData
from twodelta.scores._results.layout import ScoreLayout
from twodelta.scores._results.provenance import Provenance
from twodelta.scores._results.saving import has_place_for_columns
from twodelta.scores._results.table_reading import read_table


def with_conditions(
    sources: Sequence[str],
    where: Sequence[str],
    table: str | None,
    fill: Mapping[str, object],
    options: dict[str, Any],
) -> dict[str, Any]:
    """convert's options, with a selection of just the samples to keep."""
    for source in sources:
        if source == "-" or (os.path.exists(source) and not os.path.isfile(source)):
            raise click.UsageError("--where and --table read the sources twice, so not a pipe.")
    conditions = Conditions(where)
    if table is None:
        with held_back():  # the conversion gives the same warnings, as it reads the same files
            is_kept = _from_plans(list(sources), conditions, fill, options)
        return options | {"select": _kept_among(is_kept, options["select"])}
    # The table's rows are thinned, as the commands that report on it would thin them.
    data = read_table(table)[0].thinned(Thinning.of(options["burn_in"], options["thin"]))
    _check_sources(table, data.provenance, list(sources), options)
    rows = _kept_among(conditions.mask_of(data.rows(), data.layout), options["select"])
    return options | {"select": data.places()[rows], "burn_in": None, "thin": None}


def _kept_among(is_kept: Values, select: object) -> Values:
    """A mask or indices."""
    if select is None:
        return is_kept
    selected = indices(Selection.parse(select).resolve(len(is_kept), "The ensemble"))
    return selected[is_kept[selected]]


def _check_sources(
    table: str, provenance: Provenance, sources: list[str], options: Mapping[str, Any]
) -> None:
    recorded = provenance.require_sources()
    if len(recorded) != len(sources):
        names = ", ".join(each["name"] for each in recorded)
        raise FormatError(f"{table} has the scores of other sources: {names:.300}.")
    with held_back(), open_runs(list(sources), reading_of(options)) as runs:
        runs.count_samples()
    for then, path, source in zip(recorded, sources, runs.sources, strict=True):
        if then["checksum"] is not None:
            is_same = then["checksum"] == source.file.checksum
        elif then.get("ends") is not None:
            is_same = source.file.checksum is None and then["ends"] == source.file.ends
        else:
            warn(f"{table} was not scored from a file, so only the length of {path} is checked.")
            is_same = True
        if not is_same or then["samples"] != source.n_samples:
            raise FormatError(
                f"{path} is not the {then['name']} of {then['samples']:,} samples that "
                f"{table} was scored from.",
                remedy="Give the same files in the same order, or score these.",
            )


def _from_plans(
    sources: list[str],
    conditions: Conditions,
    fill: Mapping[str, object],
    options: Mapping[str, Any],
) -> Values:
    choice, reading = (
        Choice.parse(options["burn_in"], options["thin"], None, True),
        reading_of(options),
    )
    stored = _stored_columns(sources, [each.column for each in conditions.each], reading.recover)
    needed = conditions.scores_beyond(stored)
    if not needed:
        with runs_to_score(sources, reading, choice) as (runs, _):
            samples = ChosenSamples(runs, choice)
        columns = _at_rows(stored, samples)
        layout, wanted = ScoreLayout(np.empty(0, np.uint16)), samples.within_runs()
        data = ScoreData(
            columns, np.empty((samples.n_rows, 0), bool), layout, wanted, samples.weights
        )
        return conditions.mask_of(data.rows(), layout)
    scoring = Scoring(scores=needed, fill=fill)
    if options["onto"] is None:  # or else these are of the target's units, and not the sources'
        scoring = Scoring.parse(
            needed, None, options["references"], fill, options["shapes"], options["crs"]
        )
    with scoring_job(sources, scoring, choice, reading, surveys=True) as job:
        columns = _at_rows(stored, job.samples)
        layout, is_kept, start = job.layout(), np.empty(job.samples.n_rows, bool), 0
        for rows in stream(job):
            here = slice(start, start + len(rows.samples))
            values = {**rows.values, **{name: each[here] for name, each in columns.items()}}
            is_kept[here] = conditions.mask_of(rows._replace(values=values), layout)
            start = here.stop
    return is_kept


def _at_rows(columns: dict[str, Values], samples: ChosenSamples) -> dict[str, Values]:
    if not columns:
        return {}
    places = samples.places()
    return {name: values[places] for name, values in columns.items()}


def _stored_columns(sources: list[str], names: list[str], recover: bool) -> dict[str, Values]:
    """Those of these columns that any source stores, through all the sources."""
    found: dict[str, list[Values]] = {name: [] for name in names}
    for source in sources:
        if not has_place_for_columns(source):
            continue
        with Reader(source, recover=recover) as plans:
            for name in found:
                column = by_label(name, plans.label_names)
                if column not in plans.columns:
                    continue
                found[name].append(plans.columns[column])
                if len(found[name][-1]) < len(plans):
                    raise FormatError(f"The column {name!r} of {source} stops short of its end.")
    for name, parts in found.items():
        if 0 < len(parts) < len(sources):
            raise FormatError(f"Only some of the sources have the column {name!r}.")
    return {name: np.concatenate(parts) for name, parts in found.items() if parts}
