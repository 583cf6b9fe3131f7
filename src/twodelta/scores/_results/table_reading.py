"""A table from the Parquet file that `table_writing` made."""

import array
import base64
import contextlib
import io
import math
import os
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import IO, Any

import numpy as np

from twodelta import integers
from twodelta._frames import memory
from twodelta._io import PathOrFile, name_of
from twodelta._io.json_text import parse_json
from twodelta._kernels.crc32c import crc32c
from twodelta._model.columns import split_district_column
from twodelta._model.samples import Numbers
from twodelta._model.weights import as_weights
from twodelta._runtime.extras import needing
from twodelta._runtime.warn import warn
from twodelta.errors import FormatError, TooLargeError, TwoDeltaError
from twodelta.scores._engine.formulas import Values
from twodelta.scores._engine.scorer import as_score_values
from twodelta.scores._results.data import ScoreData
from twodelta.scores._results.layout import ScoreLayout
from twodelta.scores._results.migrating import counted_within_runs, with_units_noted
from twodelta.scores._results.provenance import Provenance
from twodelta.scores._results.table_writing import (
    CHECKSUM_KEY,
    FORMAT_VERSION,
    MAX_RUNS,
    METADATA_KEY,
    checksum_of,
)

_MAGIC = b"PAR1"
_TYPES = {"bool": np.bool_, "int64": np.int64, "float64": np.float64}
_VALUES_AT_ONCE = 1 << 22


def is_table(path: str) -> bool:
    if path.endswith((".ben", ".xben", ".bendl", ".tda")) or not os.path.isfile(path):
        return False  # and a run is spared an opening
    with open(path, "rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


def read_table(source: PathOrFile) -> tuple[ScoreData, dict[str, ScoreData]]:
    """The table and its references."""
    name = name_of(source)
    with _opened(source) as file, _as_damage(name):
        reader = _ParquetReader(file, name)
        description = reader.description
        if description is None:
            return _from_columns_alone(reader), {}
        data = _described(reader, description)
        references = {
            key: _reference(each, data) for key, each in description["references"].items()
        }
        if description["format"] == 1:
            data = counted_within_runs(data)
            references = {
                key: with_units_noted(key, each, data) for key, each in references.items()
            }
        return data, references


@contextlib.contextmanager
def _opened(source: PathOrFile) -> Iterator[IO[bytes]]:
    if isinstance(source, str | os.PathLike):
        with open(source, "rb") as file:
            yield file
    else:
        yield source if source.seekable() else io.BytesIO(source.read())


@contextlib.contextmanager
def _as_damage(name: str) -> Iterator[None]:
    """Arrow raises several kinds of error, and so does JSON that has another shape than ours."""
    try:
        yield
    except TwoDeltaError:
        raise
    except (
        ValueError,
        OSError,
        LookupError,
        TypeError,
        AttributeError,
        OverflowError,
        NotImplementedError,
    ) as error:
        reason = f"{str(error).strip().rstrip('.'):.200}"
        problem = f"{name} is not a whole table of scores in Parquet: {reason}."
        remedy = None
        if name.lower().endswith(".csv"):
            remedy = "A CSV cannot be loaded again as a table. Save the scores as .parquet."
        raise FormatError(problem, remedy=remedy) from None


class _ParquetReader:
    def __init__(self, file: IO[bytes], name: str) -> None:
        with needing("tables", "Parquet"):
            from pyarrow import parquet

        self.name = name
        self._file = parquet.ParquetFile(file)
        self.n_rows: int = self._file.metadata.num_rows
        self.columns: Collection[str] = dict.fromkeys(self._file.schema_arrow.names)
        self.require_room(8 * (len(self.columns) + 4))
        self.description = self._read_description()

    def require_room(self, n_bytes_a_row: int) -> None:
        if not memory.fits(self.n_rows * n_bytes_a_row):
            raise TooLargeError(
                f"The {self.n_rows:,} rows of {self.name} take more than fits in memory."
            )

    def _read_description(self) -> Any:
        """None if another program, or the first release, wrote the file."""
        metadata = self._file.metadata.metadata or {}
        text, checksum = metadata.get(METADATA_KEY.encode()), metadata.get(CHECKSUM_KEY.encode())
        if text is None and checksum is None:
            return None
        if text is None or checksum != str(crc32c(text)).encode():
            raise FormatError(f"The record of the table in {self.name} fails its checksum.")
        description = parse_json(text, f"The record of the table in {self.name}")
        if description["format"] not in range(1, FORMAT_VERSION + 1):
            raise FormatError(
                f"{self.name} is a table of format {description['format']!r:.20}, and this "
                f"release reads up to {FORMAT_VERSION}.",
                remedy="Upgrade twodelta.",
            )
        if description["rows"] != self.n_rows:
            raise self._changed("number of rows")
        return description

    def _changed(self, what: str) -> FormatError:
        return FormatError(
            f"The {what} of {self.name} is not as it was saved: the file is damaged, or another "
            "program has changed it.",
            remedy="To change a table, load it and use where or assign.",
        )

    def column(self, name: str) -> Values:
        [values] = self._read([name])
        return values

    def _read(self, names: list[str]) -> list[Values]:
        for name in names:
            if name not in self.columns:
                raise FormatError(f"{self.name} has no column {name!r}, which its table needs.")
        table = self._file.read(names, use_threads=False)
        return [self._checked(name, table.column(name).to_numpy()) for name in names]

    def _checked(self, name: str, values: Values) -> Values:
        if values.dtype.kind not in "biuf" or len(values) != self.n_rows:
            raise FormatError(f"The column {name!r} of {self.name} is not a number for each row.")
        if self.description and checksum_of(values) != self.description["checksums"][name]:
            raise self._changed(f"column {name!r}")
        return as_score_values(name, values)

    def numbering(self, name: str) -> Values:
        values = self.column(name)
        if values.dtype != np.int64 or (values < 0).any():
            raise FormatError(f"The column {name!r} of {self.name} is not whole numbers from 0.")
        return values

    def stacked(self, columns: list[str], dtype: Any, shape: tuple[int, ...]) -> Values:
        self.require_room(8 * len(columns))
        if len(columns) != math.prod(shape):
            raise ValueError("a score has the wrong number of columns")
        out = np.empty((self.n_rows, len(columns)), dtype)
        step = max(1, _VALUES_AT_ONCE // max(1, self.n_rows))
        for start in range(0, len(columns), step):
            block = np.stack(self._read(columns[start : start + step]))
            np.copyto(out[:, start : start + step], block.T, "safe")
        return out.reshape(self.n_rows, *shape)


def _described(reader: _ParquetReader, description: Any) -> ScoreData:
    n_runs, samples = description["runs"], reader.numbering("sample")
    runs = reader.numbering("run") if n_runs > 1 else np.zeros(reader.n_rows, np.int64)
    scores = description["scores"]
    regions = {
        name: each["regions"] for name, each in scores.items() if each["regions"] is not None
    }
    layout = _layout(description, regions)
    values = {}
    for name, score in scores.items():
        shape = _shape_of(layout, name, by_district=score["by_district"])
        values[name] = reader.stacked(score["columns"], _TYPES[score["type"]], shape)
    weights = description["weights"]
    return ScoreData(
        values,
        _presence(reader, description["presence_changes"], len(layout.districts)),
        layout,
        _samples_by_run(reader, runs, samples, n_runs),
        None if weights is None else as_weights(reader.column(weights)),
        _provenance(description["provenance"]),
    )


def _provenance(recorded: Any) -> Provenance:
    provenance = Provenance(**recorded)
    by_run = provenance.source_of_run, provenance.start_of_run
    for listed in provenance.sources, provenance.selection, *by_run:
        _require(list, listed, "its provenance")
    for named in provenance.options, provenance.scores, *provenance.sources:
        _require(dict, named, "its provenance")
    for source in provenance.sources:
        _require(int, source["samples"], "its provenance")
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


def _presence(reader: _ParquetReader, encoded_changes: str, n_districts: int) -> Values:
    reader.require_room(2 * n_districts)
    has_changed = np.zeros((reader.n_rows, n_districts), bool)
    has_changed.flat[integers.decode(base64.b64decode(encoded_changes))] = True
    return ~np.logical_xor.accumulate(has_changed, axis=0)


def _samples_by_run(
    reader: _ParquetReader, runs: Values, samples: Values, n_runs: int
) -> list[Numbers]:
    if not runs.max(initial=0) < n_runs <= MAX_RUNS or (np.diff(runs) < 0).any():
        raise FormatError(
            f"The rows of {reader.name} are not in order of run, of which there may be 2^20."
        )
    starts = runs.searchsorted(np.arange(n_runs + 1))
    return [samples[start:stop] for start, stop in pairwise(starts)]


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
    samples = reader.numbering("sample")
    if "weight" in reader.columns:
        raise FormatError(
            f"{reader.name} has no record of a table, to say whether its column 'weight' is a "
            "score or the samples' weights.",
            remedy="Load the file as it was first saved, and change it with where or assign. If "
            "that column is a score, rename it.",
        )
    runs = reader.numbering("run") if "run" in reader.columns else np.zeros_like(samples)
    by_score: dict[str, dict[int, str]] = {}
    for column in reader.columns:
        score, label = split_district_column(column)
        if label is not None and label < memory.N_LABELS and score not in reader.columns:
            by_score.setdefault(score, {})[label] = column
        elif column not in ("run", "sample"):
            by_score[column] = {}
    districts = sorted({label for columns in by_score.values() for label in columns})
    stacked = {
        score: np.column_stack([reader.column(columns[label]) for label in districts])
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
            values |= {
                column: reader.column(column).copy() for column in columns.values() or [score]
            }
    wanted = _samples_by_run(reader, runs, samples, int(runs.max(initial=0)) + 1)
    warn(
        f"{reader.name} has columns but no record of a table, so it has no references or weights. "
        "Table.save and twodelta score -o keep those."
    )
    reader.require_room(len(districts))
    is_present = np.ones((reader.n_rows, len(districts)), bool)
    return ScoreData(values, is_present, ScoreLayout(np.array(districts, np.uint16)), wanted)
