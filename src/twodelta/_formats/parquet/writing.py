"""Plans to Parquet, a group of rows at a time."""

from collections.abc import Iterable, Iterator, Mapping
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from twodelta._formats.ensemble import Ensemble
from twodelta._formats.parquet import (
    FORMAT_VERSION,
    IDS,
    PLAN,
    REFERENCE,
    RUN,
    SAMPLE,
    WEIGHT,
)
from twodelta._formats.spool import complete
from twodelta._frames.memory import N_LABELS, Labels
from twodelta._graph.ids import as_text
from twodelta._io.json_text import dump_json
from twodelta._io.parquet import PLANS_KEY, with_checksum
from twodelta._matching.labels import names_as_text, references_in
from twodelta._model import weights
from twodelta._model.annotations import Annotations
from twodelta._model.headings import is_of_weights
from twodelta._model.runs import extents_of
from twodelta._model.taking import Taker
from twodelta._runtime.extras import needing
from twodelta.errors import PlanError

_GROUP_LABELS = 1 << 22
_GROUP_ROWS = 1 << 16


def write(file: IO[bytes], plans: Ensemble) -> None:
    with needing("tables", "Parquet"):
        from pyarrow import parquet

    plans, n_samples = complete(plans)
    table = _PlanTable(plans.header, plans.n_nodes, n_samples)
    with parquet.ParquetWriter(
        file,
        table.schema,
        store_schema=False,  # so that every reader sees plain lists of numbers or text
        compression="snappy",  # some builds of R's arrow lack zstd
        use_dictionary=[RUN, f"{PLAN}.list.element"],
        column_encoding={SAMPLE: "DELTA_BINARY_PACKED"},
        write_statistics=[name for name in table.schema.names if name not in (PLAN, IDS)],
        write_page_checksum=True,
    ) as writer:
        for group in table.groups(_in_groups(plans.rows())):
            writer.write_table(group)
        writer.add_key_value_metadata(with_checksum(PLANS_KEY, dump_json(table.record())))


def _in_groups(batches: Iterable[Labels]) -> Iterator[Labels]:
    held, n_rows = [], 0
    for rows in batches:
        held.append(rows)
        n_rows += len(rows)
        if n_rows >= _GROUP_ROWS or n_rows * rows.shape[1] >= _GROUP_LABELS:
            yield np.concatenate(held)
            held, n_rows = [], 0
    if held:
        yield np.concatenate(held)


def _headings_for(columns: Iterable[str]) -> dict[str, str]:
    """By name. SQL takes no notice of case, and in a copy no column may pass for the weights."""
    taken, headings = {REFERENCE, RUN, SAMPLE, WEIGHT, PLAN, IDS}, {}
    for name in columns:
        heading = name
        while heading.lower() in taken or is_of_weights(heading):
            heading = f"column_{heading}"
        headings[name] = heading
        taken.add(heading.lower())
    return headings


class _PlanTable:
    def __init__(self, own: Annotations, n_nodes: int, n_samples: int) -> None:
        import pyarrow

        self._arrow, self._own, self._n_samples = pyarrow, own, n_samples
        own.references_for([n_nodes])
        self._references, self._headings = references_in(own), _headings_for(own.columns)
        all_names = own.label_names, *(each.names for each in self._references.values())
        self._has_names = any(names is not None for names in all_names)
        district = pyarrow.uint16()
        if self._has_names:
            district = pyarrow.dictionary(pyarrow.int32(), pyarrow.string())
        types = {REFERENCE: pyarrow.string(), RUN: pyarrow.int64(), SAMPLE: pyarrow.int64()}
        if own.weights is not None:
            types[WEIGHT] = pyarrow.float64()
        for name, column in own.columns.items():
            types[self._headings[name]] = pyarrow.float64() if column.is_float else pyarrow.int64()
        types[PLAN] = pyarrow.list_(pyarrow.field("element", district, own.unassigned is not None))
        self._ids = None
        if (ids := own.meaningful_ids) is not None:
            are_numbers = all(type(each) is int and abs(each) < 1 << 63 for each in ids)
            self._ids = pyarrow.array([list(ids if are_numbers else map(as_text, ids))])
            types[IDS] = self._ids.type
        self.schema = pyarrow.schema(types)

    def record(self) -> dict[str, Any]:
        own = self._own
        return {
            "format": FORMAT_VERSION,
            "samples": self._n_samples,
            "runs": own.runs,
            "metadata": own.metadata,
            "unassigned": own.unassigned,
            "label_names": own.label_names,
            "reference_names": {key: each.names for key, each in self._references.items()},
            "columns": {heading: name for name, heading in self._headings.items()},
        }

    def groups(self, samples: Iterable[Labels]) -> Iterator[Any]:
        """Tables of Arrow's: one for each reference, and then those of the samples."""
        own, n_samples = self._own, self._n_samples
        for index, (name, (plan, names)) in enumerate(self._references.items()):
            cells = {REFERENCE: [name], WEIGHT: [0.0]}
            yield self._group(plan[np.newaxis], names, cells, has_ids=index == 0)
        values = {
            self._headings[name]: Taker(column.first_pieces(n_samples), np.int64)
            for name, column in own.columns.items()
        }
        if own.weights is not None:
            pieces = weights.pieces_of(own.weights, n_samples, own.source)
            values[WEIGHT] = Taker(pieces, np.float64)
        starts, n_done = np.array([run.start for run in extents_of(own.runs, n_samples)]), 0
        for rows in samples:
            places = np.arange(n_done, n_done + len(rows))
            runs = starts.searchsorted(places, "right") - 1
            columns = {RUN: runs, SAMPLE: places - starts[runs]}
            for heading, taker in values.items():
                dtype = self.schema.field(heading).type.to_pandas_dtype()
                columns[heading] = taker.take(len(rows)).view(dtype)
            yield self._group(rows, own.label_names, columns, has_ids=n_done == 0)
            n_done += len(rows)

    def _group(
        self, rows: Labels, names: list[Any] | None, cells: Mapping[str, Any], *, has_ids: bool
    ) -> Any:
        """A column is null wherever its cells do not reach."""
        arrow, (n_rows, n_nodes) = self._arrow, rows.shape
        offsets = np.arange(n_rows + 1, dtype=np.int32) * n_nodes
        districts = self._districts(rows.ravel(), names)
        given = {PLAN: arrow.ListArray.from_arrays(offsets, districts), **cells}
        if has_ids:
            given[IDS] = self._ids
        columns = []
        for field in self.schema:
            values = arrow.array(given.get(field.name, []), field.type)
            columns.append(
                arrow.chunked_array([values, arrow.nulls(n_rows - len(values), field.type)])
            )
        return arrow.table(columns, schema=self.schema)

    def _districts(self, labels: Labels, names: list[Any] | None) -> Any:
        """As their names, if any plan's have names; and null for a node with none."""
        arrow, unassigned = self._arrow, self._own.unassigned
        gaps = None if unassigned is None else labels == unassigned
        if not self._has_names:
            return arrow.array(labels, mask=gaps)
        used = [each for each in _labels_in(labels).tolist() if each != unassigned]
        texts = {label: str(label) for label in used} if names is None else names_as_text(names)
        if unnamed := set(used) - texts.keys():
            raise PlanError(
                f"The districts of {self._own.source} have names, but the label {min(unnamed)} "
                "has none.",
                remedy="To write just the labels, give `drop='names'`.",
            )
        places = np.zeros(N_LABELS, np.int32)
        places[used] = np.arange(len(used))
        dictionary = arrow.array([texts[label] for label in used], arrow.string())
        return arrow.DictionaryArray.from_arrays(places[labels], dictionary, mask=gaps)


def _labels_in(labels: Labels) -> NDArray[np.intp]:
    is_used = np.zeros(N_LABELS, bool)
    is_used[labels] = True
    return np.flatnonzero(is_used)
