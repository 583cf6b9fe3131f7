"""The rows of a Parquet file that `table_writing` made, a batch at a time."""

import array
import base64
import contextlib
import io
import math
import os
from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import pairwise
from typing import IO, Any

import numpy as np

from twodelta import integers
from twodelta._formats.parquet import MAGIC
from twodelta._formats.parquet.reading import has_plans
from twodelta._frames import memory
from twodelta._io import PathOrFile, name_of
from twodelta._io.parquet import arrow_errors_as_damage, record_in
from twodelta._kernels.crc32c import crc32c
from twodelta._model.columns import split_district_column
from twodelta._model.weights import as_weights
from twodelta._runtime.extras import needing
from twodelta._runtime.warn import warn
from twodelta.errors import FormatError, TooLargeError
from twodelta.scores._engine.formulas import Values
from twodelta.scores._engine.scorer import as_score_values
from twodelta.scores._results.data import ScoreData, ScoreRows
from twodelta.scores._results.layout import ScoreLayout
from twodelta.scores._results.migrating import counted_within_runs, with_units_noted
from twodelta.scores._results.passes.scan import Batches, Scan, rows_per_batch
from twodelta.scores._results.provenance import Provenance
from twodelta.scores._results.table_writing import (
    FORMAT_VERSION,
    MAX_RUNS,
    METADATA_KEY,
    checksum_of,
)

_TYPES = {"bool": np.bool_, "int64": np.int64, "float64": np.float64}


def is_table(path: str) -> bool:
    if path.endswith((".ben", ".xben", ".bendl", ".tda")) or not os.path.isfile(path):
        return False  # and a run is spared an opening
    with open(path, "rb") as file:
        return file.read(len(MAGIC)) == MAGIC and not has_plans(file, path)


def scan_of_table(source: PathOrFile, is_needed: Callable[[str], bool] = bool) -> Scan:
    """With the scores whose names are needed. A column is checked once it has all been read."""
    name = name_of(source)
    if isinstance(source, str | os.PathLike):
        source = os.path.abspath(source)
    elif not source.seekable():
        source = io.BytesIO(source.read())
    with _reading(source, name) as reader:
        description = reader.description
        if description is None:
            data = _from_columns_alone(reader)
            return Scan.of(data.only(list(filter(is_needed, data.values))), {})
        reader.require_columns(["sample", "run"] if description["runs"] > 1 else ["sample"])
        blank = _blank(description)
        references = {
            key: _reference(each, blank) for key, each in description["references"].items()
        }
        first_samples = None
        if description["format"] == 1:
            blank = counted_within_runs(blank)
            first_samples = blank.provenance.start_of_run or None
            references = {
                key: with_units_noted(key, each, blank) for key, each in references.items()
            }
    needed = list(filter(is_needed, blank.values))
    blank = blank.only(needed)
    return Scan(
        blank=blank,
        references={key: each.only(needed) for key, each in references.items()},
        most_rows=reader.n_rows,
        batches=partial(_batches, source, name, reader.record_checksum, blank, first_samples),
    )


@contextlib.contextmanager
def _reading(source: PathOrFile, name: str) -> Iterator["_ParquetReader"]:
    with contextlib.ExitStack() as stack:
        if isinstance(source, str | os.PathLike):
            source = stack.enter_context(open(source, "rb"))
        remedy = None
        if name.lower().endswith(".csv"):
            remedy = "A CSV cannot be loaded again as a table. Save the scores as .parquet."
        with arrow_errors_as_damage(name, "table of scores", remedy):
            yield _ParquetReader(source, name)


class _ParquetReader:
    def __init__(self, file: IO[bytes], name: str) -> None:
        with needing("tables", "Parquet"):
            from pyarrow import parquet

        self.name = name
        self._file = parquet.ParquetFile(file, pre_buffer=False)
        self.n_rows: int = self._file.metadata.num_rows
        self.columns: Collection[str] = dict.fromkeys(self._file.schema_arrow.names)
        # None if another program, or the first release, wrote the file.
        self.description = record_in(self._file, METADATA_KEY, FORMAT_VERSION, name)
        if self.description is None and has_plans(file, name):
            raise FormatError(f"{name} holds plans, not a table of scores.")
        if self.description is not None and self.description["rows"] != self.n_rows:
            raise self._changed("number of rows")
        metadata = self._file.metadata.metadata or {}
        self.record_checksum = crc32c(metadata.get(METADATA_KEY.encode(), b""))

    def require_room(self, n_bytes_a_row: int) -> None:
        if not memory.fits(self.n_rows * n_bytes_a_row):
            raise TooLargeError(
                f"The {self.n_rows:,} rows of {self.name} take more than fits in memory."
            )

    def _changed(self, what: str) -> FormatError:
        return FormatError(
            f"The {what} of {self.name} is not as it was saved: the file is damaged, or another "
            "program has changed it.",
            remedy="To change a table, load it and use where or assign.",
        )

    def require_columns(self, names: Collection[str]) -> None:
        for name in names:
            if name not in self.columns:
                raise FormatError(f"{self.name} has no column {name!r}, which its table needs.")

    def batches(self, names: Collection[str], size: int) -> Iterator[dict[str, Values]]:
        self.require_columns(names)
        checksums, n_rows = dict.fromkeys(names, 0), 0
        for batch in self._file.iter_batches(size, columns=list(names), use_threads=False):
            columns = dict(zip(batch.schema.names, batch.columns, strict=True))
            found = {name: columns[name].to_numpy(zero_copy_only=False) for name in names}
            n_rows += batch.num_rows
            for name, values in found.items():
                if values.dtype.kind not in "biuf" or n_rows > self.n_rows:
                    problem = f"The column {name!r} of {self.name} is not a number for each row."
                    raise FormatError(problem)
                checksums[name] = checksum_of(values, checksums[name])
            if n_rows == self.n_rows:  # so a small table gives no row that has not been checked
                self._require_checksums(checksums)
            yield {name: as_score_values(name, values) for name, values in found.items()}
        if n_rows != self.n_rows:
            raise self._changed("number of rows")

    def _require_checksums(self, found: dict[str, int]) -> None:
        for name, checksum in found.items():
            if self.description and checksum != self.description["checksums"][name]:
                raise self._changed(f"column {name!r}")

    def whole_columns(self) -> dict[str, Values]:
        self.require_room(16 * (len(self.columns) + 4))
        parts = list(self.batches(dict.fromkeys(["sample", *self.columns]), self.n_rows + 1))
        if not parts:
            empty = self._file.schema_arrow.empty_table()
            parts = [{name: as_score_values(name, empty[name].to_numpy()) for name in self.columns}]
        return {name: np.concatenate([each[name] for each in parts]) for name in self.columns}

    def numbering(self, columns: dict[str, Values], name: str) -> Values:
        values = columns[name]
        if values.dtype != np.int64 or (values < 0).any():
            raise FormatError(f"The column {name!r} of {self.name} is not whole numbers from 0.")
        return values

    def require_order(self, runs: Values, n_runs: int, before: int = 0) -> None:
        is_rising = (np.diff(runs, prepend=before) >= 0).all()
        if not is_rising or not runs.max(initial=0) < n_runs <= MAX_RUNS:
            raise FormatError(
                f"The rows of {self.name} are not in order of run, of which there may be 2^20."
            )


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
        if len(score["columns"]) != math.prod(shape):
            raise ValueError("a score has the wrong number of columns")
        values[name] = np.empty((0, *shape), _TYPES[score["type"]])
    return ScoreData(
        values,
        np.empty((0, len(layout.districts)), bool),
        layout,
        [range(0)] * n_runs,
        None if description["weights"] is None else np.empty(0),
        _provenance(description["provenance"]),
    )


def _batches(
    source: PathOrFile,
    name: str,
    record_checksum: int,
    blank: ScoreData,
    first_samples: list[int] | None,
) -> Batches:
    """In the first format, each run's samples count from one of `first_samples`."""
    with _reading(source, name) as reader:
        if reader.record_checksum != record_checksum:
            raise FormatError(f"{name} has changed since it was first read.")
        description, n_runs = reader.description, len(blank.wanted)
        of_scores = {score: description["scores"][score]["columns"] for score in blank.values}
        weight = description["weights"]
        names = ["sample", *["run"] * (n_runs > 1), *[weight] * (weight is not None)]
        names += [column for each in of_scores.values() for column in each]
        presence = _ComingsAndGoings(description["presence_changes"], len(blank.layout.districts))
        run = n_done = 0
        for columns in reader.batches(dict.fromkeys(names), rows_per_batch(blank)):
            samples = reader.numbering(columns, "sample")
            runs = reader.numbering(columns, "run") if n_runs > 1 else np.zeros_like(samples)
            reader.require_order(runs, n_runs, run)
            if first_samples is not None:
                samples = samples - np.take(first_samples, runs)
            values = {
                score: _stacked([columns[each] for each in of_scores[score]], model, len(runs))
                for score, model in blank.values.items()
            }
            weights = None if weight is None else as_weights(columns[weight], n_done)
            yield ScoreRows(runs, samples, values, presence.of_next(len(runs)), weights)
            run, n_done = runs.max(initial=run), n_done + len(runs)
        presence.require_end()


def _stacked(columns: list[Values], model: Values, n_rows: int) -> Values:
    out = np.empty((len(columns), n_rows), model.dtype)
    for row, column in zip(out, columns, strict=True):
        np.copyto(row, column, "safe")
    return out.T.reshape(n_rows, *model.shape[1:])


class _ComingsAndGoings:
    """Follows the comings and goings of districts."""

    def __init__(self, encoded_changes: str, n_districts: int) -> None:
        self._changes = np.sort(integers.decode(base64.b64decode(encoded_changes)))
        self._now, self._n_cells = np.ones(n_districts, bool), 0

    def of_next(self, n_rows: int) -> Values:
        shape, start = (n_rows, len(self._now)), self._n_cells
        self._n_cells += math.prod(shape)
        own, self._changes = np.split(self._changes, [self._changes.searchsorted(self._n_cells)])
        if not len(own):
            return np.tile(self._now, (n_rows, 1))
        has_changed = np.zeros(shape, bool)
        has_changed.flat[own - start] = True
        is_present = self._now ^ np.logical_xor.accumulate(has_changed, axis=0)
        self._now = is_present[-1].copy()
        return np.asarray(is_present)

    def require_end(self) -> None:
        if len(self._changes):
            raise ValueError("a district comes or goes after the last row")


def _provenance(recorded: Any) -> Provenance:
    provenance = Provenance(**recorded)
    by_run = provenance.source_of_run, provenance.start_of_run
    for listed in provenance.sources, provenance.selection, *by_run:
        _require(list, listed, "its provenance")
    for named in provenance.options, provenance.scores, *provenance.sources:
        _require(dict, named, "its provenance")
    for source in provenance.sources:
        _require(int, source["samples"], "its provenance")
    _require(dict, provenance.graph, "its provenance")
    if not 0 < provenance.mean_weight < math.inf:
        raise ValueError("its mean weight is no positive number")
    return provenance.without_folders()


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


def _from_columns_alone(reader: _ParquetReader) -> ScoreData:
    found = reader.whole_columns()
    samples = reader.numbering(found, "sample")
    if "weight" in reader.columns:
        raise FormatError(
            f"{reader.name} has no record of a table, to say whether its column 'weight' is a "
            "score or the samples' weights.",
            remedy="Load the file as it was first saved, and change it with where or assign. If "
            "that column is a score, rename it.",
        )
    runs = reader.numbering(found, "run") if "run" in reader.columns else np.zeros_like(samples)
    by_score: dict[str, dict[int, str]] = {}
    for column in reader.columns:
        score, label = split_district_column(column)
        if label is not None and label < memory.N_LABELS and score not in reader.columns:
            by_score.setdefault(score, {})[label] = column
        elif column not in ("run", "sample"):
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
