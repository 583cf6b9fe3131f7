"""The attributes of a graph's nodes or edges, as columns that are read when asked for."""

import functools
import itertools
import json
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Record: TypeAlias = dict[str, Any]  # the attributes of a node, an edge or the graph, by name
Layout: TypeAlias = tuple[str, ...]  # the names in a record, in its order

_USUAL_VALUE_BYTES = 64


class Cells(NamedTuple):
    """The rows `at`, which rise, have these values. The others have none, not even None."""

    at: Sequence[int]
    values: list[Any]

    def spread(self, n_rows: int) -> list[Any]:
        """A value for each of the first rows, with None for a gap."""
        if len(self.at) >= n_rows > 0 and self.at[n_rows - 1] == n_rows - 1:
            return self.values[:n_rows]
        values = [None] * n_rows
        for row, value in zip(self.at[:n_rows], self.values[:n_rows], strict=True):
            if row < n_rows:
                values[row] = value
        return values

    def moved(self, new_rows: NDArray[np.intp]) -> "Cells":
        """Row i becomes `new_rows[i]`. Where several become one, the first value counts."""
        own = new_rows if len(self.at) == len(new_rows) else new_rows[list(self.at)]
        at, firsts = np.unique(own, return_index=True)
        return Cells(at.tolist(), [self.values[i] for i in firsts.tolist()])


class ColumnText(NamedTuple):
    """A column as it stood in a graph's JSON."""

    values: bytes  # between commas
    at: bytes  # the record of each as uint32; empty if they are the first records
    rows: bytes = b""  # the row of each record as intp; empty if each is a row of its own

    def parse(self) -> Cells:
        values = json.loads(b"[%s]" % self.values)
        at = np.frombuffer(self.at, np.uint32).tolist() if self.at else range(len(values))
        cells = Cells(at, values)
        return cells.moved(np.frombuffer(self.rows, np.intp)) if self.rows else cells

    def parse_start(self, n: int) -> Cells | None:
        """At least n values. None if they cannot be told from the start of the text alone."""
        end = self.values.find(b",", n * _USUAL_VALUE_BYTES)
        if end < 0 or self.rows:
            return None
        try:
            cells = ColumnText(self.values[:end], self.at[: 4 * n]).parse()
        except ValueError:  # that comma is inside a value
            return None
        return cells if len(cells.values) >= n else None


class LazyColumn:
    """`text` is what `read` parses, if it is known."""

    def __init__(self, read: Callable[[], Cells], text: ColumnText | None = None) -> None:
        self.text = text
        self._read = read
        self._kept: Cells | None = None

    @classmethod
    def of(cls, cells: Cells) -> "LazyColumn":
        return cls(partial(Cells, *cells))

    def cells(self) -> Cells:
        self._kept = self.cells_once()
        return self._kept

    def cells_once(self) -> Cells:
        """For a pass over all columns: as objects, they take many times the room of their text."""
        return self._kept or self._read()

    def first_values(self, n: int) -> list[Any]:
        start = self.text.parse_start(n) if self.text and not self._kept else None
        return (start or self.cells()).spread(n)

    def is_known_to_equal(self, other: "LazyColumn") -> bool:
        """Without reading either."""
        return self is other or (self.text is not None and self.text == other.text)


@dataclass(frozen=True, eq=False)
class AttributeTable:
    """A row for each node, or for each edge."""

    n_rows: int
    columns: Mapping[str, LazyColumn]
    # The last two let a graph be stored just as it was given.
    # If rows came as dicts that differ in their names or in the order of those: each one's.
    layouts: Sequence[Layout] | None = None
    # If the whole table is a file's: gives each row's keys and values in the file's own JSON,
    # each pair with a comma.
    spell: Callable[[], list[bytes]] | None = None

    @classmethod
    def of_records(cls, records: Sequence[Record]) -> "AttributeTable":
        # Most records have the same names, so this is far quicker than going through them all.
        distinct: dict[Layout, Layout] = {}
        layouts = [distinct.setdefault(layout, layout) for layout in map(tuple, records)]
        rows_by_layout, rows_by_name = defaultdict(list), defaultdict(list)
        for row, layout in enumerate(layouts):
            rows_by_layout[layout].append(row)
        for layout, rows in rows_by_layout.items():
            for name in layout:
                rows_by_name[name].append(rows)
        columns = {}
        for name, groups in rows_by_name.items():
            if len(groups) == len(distinct):
                cells = Cells(range(len(records)), [record[name] for record in records])
            else:
                at = sorted(itertools.chain(*groups))
                cells = Cells(at, [records[row][name] for row in at])
            columns[name] = LazyColumn.of(cells)
        return cls(len(records), columns, layouts if len(distinct) > 1 else None)

    def records(self) -> list[Record]:
        """New dicts, for JSON or NetworkX."""
        layouts = self.layouts or itertools.repeat((), self.n_rows)
        records: list[Record] = list(map(dict.fromkeys, layouts))
        named = ((name, column.cells_once()) for name, column in self.columns.items())
        for are_full, group in itertools.groupby(named, lambda each: self._is_full(each[1])):
            columns = dict(group)
            if are_full:  # record by record, which is kinder to the processor's cache
                rows = zip(*(cells.values for cells in columns.values()), strict=True)
                for record, values in zip(records, rows, strict=True):
                    record.update(zip(columns, values))  # noqa: B905  (strict= is slow to pass)
                continue
            for name, cells in columns.items():
                for row, value in zip(*cells, strict=True):
                    records[row][name] = value
        return records

    def _is_full(self, cells: Cells) -> bool:
        return len(cells.values) == self.n_rows

    def values(self, name: str) -> list[Any]:
        """A new list, with None for a gap."""
        return self.columns[name].cells().spread(self.n_rows)

    def with_columns(self, added: Mapping[str, Callable[[], list[Any]]]) -> "AttributeTable":
        new = {name: LazyColumn(partial(_full, self.n_rows, get)) for name, get in added.items()}
        return AttributeTable(self.n_rows, {**self.columns, **new}, self.layouts)

    def without_columns(self, names: Collection[str]) -> "AttributeTable":
        @functools.cache
        def kept(layout: Layout) -> Layout:
            return tuple(name for name in layout if name not in names)

        columns = {name: self.columns[name] for name in kept(tuple(self.columns))}
        return AttributeTable(self.n_rows, columns, self.layouts and list(map(kept, self.layouts)))

    def reordered(self, order: NDArray[np.int64]) -> "AttributeTable":
        """Row i is the one that was at `order[i]`."""
        new_rows = np.argsort(order)
        layouts = self.layouts and [self.layouts[row] for row in order.tolist()]
        names = dict.fromkeys(itertools.chain(*dict.fromkeys(layouts or ()), self.columns))
        columns = {
            name: LazyColumn(partial(_moved, self.columns[name], new_rows)) for name in names
        }
        return AttributeTable(self.n_rows, columns, layouts)


def _full(n_rows: int, get: Callable[[], list[Any]]) -> Cells:
    values = get()
    assert len(values) == n_rows
    return Cells(range(n_rows), values)


def _moved(column: LazyColumn, new_rows: NDArray[np.intp]) -> Cells:
    return column.cells_once().moved(new_rows)
