"""Plans from Parquet, as we write it or as another program writes that table back."""

import contextlib
import os
from collections.abc import Container, Iterator, Sequence
from typing import IO, Any

import numpy as np

from twodelta._core import MAX_NODES
from twodelta._formats.content import Content
from twodelta._formats.findings import Findings
from twodelta._formats.parquet import (
    FORMAT_VERSION,
    IDS,
    PLAN,
    REFERENCE,
    RUN,
    SAMPLE,
)
from twodelta._formats.parquet.beside_plans import BesidePlans, are_numbers
from twodelta._frames.batches import PlanBatch
from twodelta._frames.labels import to_labels
from twodelta._frames.memory import Labels, rows_per_batch
from twodelta._io.parquet import MAGIC, PLANS_KEY, SCORES_KEY, arrow_errors_as_damage, record_in
from twodelta._matching.labels import LabelNames, parse_unassigned
from twodelta._model.runs import are_runs, extents_of
from twodelta._runtime.extras import needing
from twodelta._store import containers
from twodelta.errors import FormatError, PlanError

_ROWS_AT_ONCE = 1 << 14
_BUFFER_BYTES = 1 << 20


def recognises(content: Content) -> bool:
    return content.start(len(MAGIC)) == MAGIC


def has_plans(file: IO[bytes], name: str) -> bool:
    """Of a Parquet file. No table of scores has a list in a cell."""
    with needing("tables", "Parquet"):
        from pyarrow import parquet

    try:
        with arrow_errors_as_damage(name, "table"):
            metadata = parquet.read_metadata(file)
            return not _has_scores(metadata) and bool(_paths_of_lists(metadata))
    except FormatError:  # whoever reads it will say so
        return False


def is_table(path: str) -> bool:
    """Whether it is Parquet without plans, as a table of scores is."""
    if containers.by_suffix(path) or not os.path.isfile(path):
        return False  # and a run is spared an opening
    with open(path, "rb") as file:
        return file.read(len(MAGIC)) == MAGIC and not has_plans(file, path)


def read(content: Content, findings: Findings) -> Iterator[PlanBatch]:
    with arrow_errors_as_damage(content.name, "table of plans"), content.seekable() as file:
        table = _PlanFile(_opened(file), findings)
        table.read_all_but_samples()
        yield from table.samples()


def _opened(file: IO[bytes]) -> Any:
    with needing("tables", "Parquet"):
        from pyarrow import parquet

    metadata = parquet.read_metadata(file)
    return parquet.ParquetFile(
        file,
        metadata=metadata,
        read_dictionary=_paths_of_lists(metadata),
        page_checksum_verification=True,
        pre_buffer=False,
        buffer_size=_BUFFER_BYTES,
    )


def _has_scores(metadata: Any) -> bool:
    return SCORES_KEY.encode() in (metadata.metadata or {})


def _paths_of_lists(metadata: Any) -> list[str]:
    return [each.path for each in metadata.schema if each.max_repetition_level]


class _PlanFile:
    def __init__(self, file: Any, findings: Findings) -> None:
        self._file, self._findings, self._name = file, findings, findings.name
        record = record_in(file, PLANS_KEY, FORMAT_VERSION, self._name)
        self._record: dict[str, Any] = record or {}
        findings.has_checksum = record is not None
        self._own: dict[str, str] = {  # the headings of our own columns, in whatever case
            role: heading
            for heading in file.schema_arrow.names
            if (role := heading.lower()) in (REFERENCE, RUN, SAMPLE, PLAN, IDS)
        }
        self._own[PLAN] = self._heading_of_plans()
        self._n_nodes = self._count_nodes()
        self._size = min(rows_per_batch(self._n_nodes), _ROWS_AT_ONCE)  # of a batch with lists
        self._reference_rows: dict[int, str] = {}  # their names

    def _heading_of_plans(self) -> str:
        fields = (each for each in self._file.schema_arrow if each.name != self._own.get(IDS))
        lists: list[str] = [each.name for each in fields if hasattr(each.type, "value_field")]
        if b"geo" in (self._file.metadata.metadata or {}):
            raise FormatError(
                f"{self._name} holds shapes, not plans.", remedy="Shapes are given with `shapes=`."
            )
        if self._own.get(PLAN) in lists:
            return self._own[PLAN]
        if len(lists) == 1:
            return lists[0]
        if _has_scores(self._file.metadata):
            raise FormatError(f"{self._name} is a table of scores, not plans.")
        raise FormatError(
            f"{self._name} has no column {PLAN!r}, with a list of districts in each row.",
            remedy="If it has a column for each node, or a row for each, save it as CSV.",
        )

    def _count_nodes(self) -> int:
        """Of the first plan. Arrow aborts the process if it is asked about a damaged column."""
        first = next((batch for _, batch in self._batches([self._own[PLAN]], 1)), None)
        n_nodes = 0 if first is None else len(first.column(0).flatten())
        if first is not None and not 0 < n_nodes <= MAX_NODES:
            raise FormatError(f"The first plan of {self._name} does not have 1 to 2^27 nodes.")
        return n_nodes

    def _batches(
        self, headings: Sequence[str], size: int, rows: Sequence[int] | None = None
    ) -> Iterator[tuple[int, Any]]:
        """Each with the number of its first row. With `rows`, just the groups that have any."""
        start = 0
        for group in range(self._file.metadata.num_row_groups):
            at, start = start, start + self._file.metadata.row_group(group).num_rows
            if rows is None or any(at <= row < start for row in rows):
                for batch in self._file.iter_batches(size, [group], headings, use_threads=False):
                    yield at, batch
                    at += batch.num_rows
                if at != start:
                    raise ValueError("it has other rows than its footer says")

    def read_all_but_samples(self) -> None:
        findings, record = self._findings, self._record
        findings.unassigned = parse_unassigned(record.get("unassigned"))
        findings.labels = self._labels_for(self._name, record.get("label_names"))
        findings.metadata, findings.stated_nodes = record.get("metadata"), self._n_nodes
        self._read_ids()
        beside = BesidePlans(
            self._file.schema_arrow, self._own, record.get("columns", {}), findings
        )
        beside.read(self._batches(beside.headings, _ROWS_AT_ONCE))
        self._reference_rows = beside.references
        findings.stated_samples = findings.n_samples
        runs: Any = record.get("runs")
        # A program that drops rows may keep the record, whose history is then untrue.
        if are_runs(runs) and extents_of(runs, record["samples"]) == extents_of(
            findings.runs, findings.n_samples
        ):
            findings.runs = runs
        self._read_references(beside.told_by_name)

    def _labels_for(self, source: str, names: list[Any] | None) -> LabelNames:
        stated, given = self._findings.unassigned, self._findings.options.unassigned
        if not isinstance(names, list | None):
            raise ValueError("its record has no list of names")
        return LabelNames(source, given if stated is None else stated, names)

    def _read_ids(self) -> None:
        """Any rows may have them, but all the same ones."""
        if IDS not in self._own or not self._n_nodes:
            return
        heading, ids = self._own[IDS], None
        for _, batch in self._batches([heading], self._size):
            for cell in batch.column(0).drop_null():
                listed = cell.values.to_pylist()
                if ids not in (None, listed):
                    raise FormatError(
                        f"The rows of {self._name} have several lists of ids.",
                        remedy="Join the files that it was made of with twodelta convert.",
                    )
                ids = listed
        if ids is None:
            raise FormatError(
                f"No row of {self._name} has the nodes' ids in its column {heading!r}.",
                remedy="Keep a row that has them, such as the first.",
            )
        if len(ids) != self._n_nodes or len(set(ids) - {None}) != len(ids):
            raise FormatError(
                f"The column {heading!r} of {self._name} does not have an id of its own for each "
                f"of the {self._n_nodes:,} nodes."
            )
        self._findings.ids = ids

    def _read_references(self, told_by_name: Container[int]) -> None:
        all_names = self._record.get("reference_names", {})
        for start, plans in self._plans(list(self._reference_rows)):
            for row in sorted(self._reference_rows.keys() & range(start, start + len(plans))):
                name = self._reference_rows[row]
                labels = self._labels_for(f"the reference {name!r:.60}", all_names.get(name))
                [plan] = self._labelled(plans.slice(row - start, 1), labels, [row])
                self._findings.keep_reference(name, plan.copy(), labels.names)
                if row in told_by_name:
                    self._findings.limit_references(name)

    def _plans(self, rows: Sequence[int] | None = None) -> Iterator[tuple[int, Any]]:
        batches = self._batches([self._own[PLAN]], self._size, rows)
        return ((start, batch.column(0)) for start, batch in batches)

    def samples(self) -> Iterator[PlanBatch]:
        references = np.array(list(self._reference_rows), np.int64)
        for start, plans in self._plans():
            rows = np.arange(start, start + len(plans))
            if (is_reference := np.isin(rows, references)).any():
                rows, plans = rows[~is_reference], plans.filter(~is_reference)
            if len(rows):
                yield PlanBatch.of(self._labelled(plans, self._findings.labels, rows))

    def _labelled(self, plans: Any, labels: LabelNames, rows: Any) -> Labels:
        """`rows` are those that the plans have in the file."""
        n_nodes, districts = self._n_nodes, plans.flatten()
        if plans.null_count or (plans.value_lengths().to_numpy() != n_nodes).any():
            raise FormatError(f"The plans of {self._name} are not all lists of one length.")
        if labels.names is None and not districts.null_count and are_numbers(districts.type):
            with contextlib.suppress(PlanError):  # or the parser says what is wrong and where
                found = to_labels(districts.to_numpy().reshape(-1, n_nodes), 2)
                labels.note_numbers(found)
                return found
        coded = districts.dictionary_encode()
        values = [*coded.dictionary.to_pylist(), None]
        codes = coded.indices.cast("int32").fill_null(len(values) - 1).to_numpy()
        used = np.flatnonzero(np.bincount(codes))  # a dictionary may have other plans' too

        def where(index: int) -> str:
            row, node = divmod(int(np.argmax(codes == used[index])), n_nodes)
            return f"In row {rows[row] + 1:,} of {self._name}, node {node:,}"

        table = np.zeros(len(values), np.uint16)
        table[used] = labels.labels_of([values[code] for code in used], where)
        return np.asarray(table[codes]).reshape(-1, n_nodes)
