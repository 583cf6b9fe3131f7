"""A Parquet file that `table_writing` made, as a scan."""

import array
import io
import math
import os
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from twodelta._frames import memory
from twodelta._io import PathOrFile, name_of
from twodelta._model.columns import split_district_column
from twodelta._runtime.warn import warn
from twodelta.errors import FormatError
from twodelta.scores._engine.formulas import Values
from twodelta.scores._results.data import ScoreData
from twodelta.scores._results.forms import LongForm, form_of
from twodelta.scores._results.layout import (
    DISTRICT,
    REFERENCE,
    RUN,
    SAMPLE,
    WEIGHT,
    ScoreLayout,
    counter_columns,
)
from twodelta.scores._results.migrating import counted_within_runs, with_units_noted
from twodelta.scores._results.passes.scan import Scan
from twodelta.scores._results.pooling import Pooling
from twodelta.scores._results.provenance import Provenance
from twodelta.scores._results.table_file import TableFile, opened_table
from twodelta.scores._results.table_rows import checked_rows, long_rows, wide_rows
from twodelta.scores._results.table_writing import MAX_RUNS

_TYPES = {"bool": np.bool_, "int64": np.int64, "float64": np.float64}


def scan_of_table(source: PathOrFile, is_needed: Callable[[str], bool] = bool) -> Scan:
    """With the scores whose names are needed. A column is checked once it has all been read."""
    name = name_of(source)
    if isinstance(source, str | os.PathLike):
        source = os.path.abspath(source)
    elif not source.seekable():
        source = io.BytesIO(source.read())
    with opened_table(source, name) as reader:
        description = reader.description
        if description is None:
            data = _from_columns_alone(reader)
            return Scan.of(data.only(list(filter(is_needed, data.values))), {})
        reader.require_columns(counter_columns(description["runs"]))
        blank = _blank(description)
        references = {
            key: _reference(each, blank) for key, each in description["references"].items()
        }
        first_samples = None
        if description["format"] > 1:
            _require_own_headings(description, blank)
        else:
            blank = counted_within_runs(blank)
            first_samples = blank.provenance.start_of_run or None
            references = {
                key: with_units_noted(key, each, blank) for key, each in references.items()
            }
    needed = list(filter(is_needed, blank.values))
    blank = blank.only(needed)
    references = {key: each.only(needed) for key, each in references.items()}
    if reader.is_long:
        read = partial(long_rows, LongForm(blank, references, bool(description.get("by_name"))))
    else:
        read = partial(wide_rows, blank, first_samples)
    return Scan(
        blank=blank,
        references=references,
        most_rows=reader.n_samples,
        batches=partial(checked_rows, source, name, reader.record_checksum, read),
    )


def columns_beyond_record(source: str) -> list[str]:
    """Those of a table with a record that another program has added, and that we pass over."""
    with opened_table(source, source) as reader:
        record = reader.description
        own = [*counter_columns(record["runs"]), record["weights"]]
        own += [REFERENCE, DISTRICT] * reader.is_long
        own += [heading for score in record["scores"].values() for heading in score["columns"]]
        return list(Counter(reader.headings) - Counter(own))


def _blank(description: Any) -> ScoreData:
    scores, n_runs = description["scores"], description["runs"]
    if not 0 < n_runs <= MAX_RUNS:
        raise ValueError(f"it has {n_runs!r:.30} runs, and there may be from 1 to 2^20")
    regions = {
        name: each["regions"] for name, each in scores.items() if each["regions"] is not None
    }
    layout = _layout(description, regions)
    values: dict[str, Values] = {}
    for name, score in scores.items():
        shape = _shape_of(layout, name, by_district=score["by_district"])
        if not description.get("long") and len(score["columns"]) != math.prod(shape):
            raise ValueError("a score has the wrong number of columns")
        values[name] = np.empty((0, *shape), _TYPES[score["type"]])
    return ScoreData(
        values,
        np.empty((0, len(layout.districts)), bool),
        layout,
        [range(0)] * n_runs,
        None if description["weights"] is None else np.empty(0),
        _provenance(description["provenance"], n_runs),
    )


def _require_own_headings(description: Any, blank: ScoreData) -> None:
    """Or other programs would show a score under another's name."""
    long = bool(description.get("long"))
    headings = {name: score["columns"] for name, score in description["scores"].items()}
    forms = (form_of(blank, {}, long=long, by_name=by_name) for by_name in (False, True))
    if all((each.headings, each.weight) != (headings, description["weights"]) for each in forms):
        raise ValueError("its scores are not in the columns of their names")


def _provenance(recorded: Any, n_runs: int) -> Provenance:
    _require(dict, recorded, "its provenance")
    # Some tables of format 2 have that in place of "pooling", and can be read only alone.
    provenance = Provenance(**{key: each for key, each in recorded.items() if key != "mean_weight"})
    by_run = provenance.source_of_run, provenance.start_of_run
    for listed in provenance.sources, provenance.selection, *by_run:
        _require(list, listed, "its provenance")
    for named in provenance.options, provenance.scores, *provenance.sources:
        _require(dict, named, "its provenance")
    for source in provenance.sources:
        _require(int, source["samples"], "its provenance")
    for number in *provenance.source_of_run, *provenance.start_of_run:
        _require(int, number, "its provenance")
    for named in provenance.graph, provenance.pooling, *provenance.selection:
        _require(dict, named, "its provenance")
    if not all(each in range(len(provenance.sources)) for each in provenance.source_of_run):
        raise ValueError("a run has no source")
    if provenance.pooling and not _tells_of_runs(provenance, n_runs):
        raise ValueError("its provenance does not fit its runs")
    return provenance.without_folders()


def _tells_of_runs(record: Provenance, n_runs: int) -> bool:
    """All that a join goes by."""
    return (
        Pooling(**record.pooling).is_sound(n_runs)
        and len(record.source_of_run) == len(record.start_of_run) == n_runs
        and all("checksum" in each for each in record.sources)
    )


def _require(kind: type, value: object, where: str) -> None:
    """For what would otherwise fail only when the table is used."""
    if not isinstance(value, kind):
        raise ValueError(f"{value!r:.60} is out of place in {where}")


def _layout(description: Any, regions: Any) -> ScoreLayout:
    districts = np.array(array.array("H", description["districts"]))  # NumPy 1 would wrap a label
    label_names = description["label_names"]
    if label_names is not None:
        _require(list, label_names, "its districts' names")
    for listed in regions.values():
        _require(list, listed, "its regions")
    return ScoreLayout(districts, label_names, regions)


def _shape_of(layout: ScoreLayout, name: str, *, by_district: bool) -> tuple[int, ...]:
    """Of one sample's values."""
    shape = (len(layout.regions[name]),) if name in layout.regions else ()
    return (*shape, len(layout.districts)) if by_district else shape


def _reference(description: Any, ensemble: ScoreData) -> ScoreData:
    layout = _layout(description, ensemble.layout.regions)
    values: dict[str, Values] = {}
    for name in ensemble.values:
        score = description["scores"][name]
        shape = _shape_of(layout, name, by_district=ensemble.has_districts(name))
        values[name] = np.array(score["value"], _TYPES[score["type"]]).reshape(1, *shape)
    is_present = np.array(description["is_present"], bool).reshape(1, len(layout.districts))
    unlike = description.get("unlike", {})
    for reason in unlike.values():
        _require(str, reason, "its references")
    return ScoreData(values, is_present, layout, unlike=unlike)


def _from_columns_alone(reader: TableFile) -> ScoreData:
    if {REFERENCE, DISTRICT} <= set(reader.columns):
        raise FormatError(
            f"{reader.name} is a table in the long form, without the record that it had.",
            remedy="Load the file as it was first saved.",
        )
    found = reader.whole_columns()
    samples = reader.numbering(found[SAMPLE], SAMPLE)
    if WEIGHT in reader.columns:
        raise FormatError(
            f"{reader.name} has no record of a table, to say whether its column 'weight' is a "
            "score or the samples' weights.",
            remedy="Load the file as it was first saved, and change it with where or assign. If "
            "that column is a score, rename it.",
        )
    runs = reader.numbering(found.get(RUN, np.zeros_like(samples)), RUN)
    by_score: dict[str, dict[int, str]] = {}
    for column in reader.columns:
        score, label = split_district_column(column)
        if label is not None and label < memory.N_LABELS and score not in reader.columns:
            by_score.setdefault(score, {})[label] = column
        elif column not in (RUN, SAMPLE):
            by_score[column] = {}
    districts = sorted({label for columns in by_score.values() for label in columns})
    stacked = {
        score: np.column_stack([found[columns[label]] for label in districts])
        for score, columns in by_score.items()
        if len(columns) == len(districts) > 0
    }
    # An absent district has only 0 and NaN. If one may be, ranking the districts could be wrong.
    is_blank = [(each == 0) | np.isnan(each) for each in stacked.values()]
    if np.all(is_blank, axis=0).any():
        stacked = {}
    values: dict[str, Values] = {}
    for score, columns in by_score.items():
        if score in stacked:
            values[score] = stacked[score]
        else:
            values |= {column: found[column] for column in columns.values() or [score]}
    n_runs = int(runs.max(initial=0)) + 1
    reader.require_order(runs, n_runs)
    wanted = [samples[a:b] for a, b in pairwise(runs.searchsorted(np.arange(n_runs + 1)))]
    warn(
        f"{reader.name} has columns but no record of a table, so it has no references or weights. "
        "Table.save and twodelta score -o keep those."
    )
    reader.require_room(len(districts))
    is_present = np.ones((reader.n_rows, len(districts)), bool)
    return ScoreData(values, is_present, ScoreLayout(np.array(districts, np.uint16)), wanted)
