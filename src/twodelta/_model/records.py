"""The attributes of a graph's nodes or edges: a list of dicts, or columns read when asked for."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias, overload

from twodelta._forks import cached_property

Record: TypeAlias = dict[str, Any]  # the attributes of a node, an edge or the graph, by name


class Attribute(NamedTuple):
    """The records at the positions `at` have these values, and the others lack it."""

    at: Sequence[int]
    values: list[Any]


class ColumnRecords(Sequence[Record]):
    """`read(i)` gives the attribute `names[i]`. Taking a record reads them all."""

    def __init__(
        self, n_records: int, names: Sequence[str], read: Callable[[int], Attribute]
    ) -> None:
        self._n_records, self.names, self._read = n_records, tuple(names), read

    def __len__(self) -> int:
        return self._n_records

    @overload
    def __getitem__(self, index: int) -> Record: ...
    @overload
    def __getitem__(self, index: slice) -> list[Record]: ...
    def __getitem__(self, index: int | slice) -> Record | list[Record]:
        return self._records[index]

    def __iter__(self) -> Iterator[Record]:
        return iter(self._records)

    def __reduce__(self) -> tuple[Any, ...]:
        """It is pickled as a list, so that a pickle does not depend on how columns are stored."""
        return list, (self._records,)

    @cached_property
    def _records(self) -> list[Record]:
        records: list[Record] = [{} for _ in range(self._n_records)]
        for i, name in enumerate(self.names):
            for position, value in zip(*self._read(i), strict=True):
                records[position][name] = value
        return records

    def values(self, name: str) -> list[Any]:
        at, present = self._read(self.names.index(name))
        if len(present) == self._n_records:
            return present
        values = [None] * self._n_records
        for position, value in zip(at, present, strict=True):
            values[position] = value
        return values


def names_in(records: Sequence[Record]) -> tuple[str, ...]:
    if isinstance(records, ColumnRecords):
        return records.names
    # Most records have the same names, so this is far quicker than going through them all.
    layouts = dict.fromkeys(map(tuple, records))
    return tuple(dict.fromkeys(name for layout in layouts for name in layout))


def values_in(records: Sequence[Record], name: str) -> list[Any]:
    """With None for a gap. The name is one of `names_in(records)`."""
    if isinstance(records, ColumnRecords):
        return records.values(name)
    return [record.get(name) for record in records]


def attributes_in(records: Sequence[Record], names: Sequence[str]) -> dict[str, Attribute]:
    """Of `names_in(records)`, in time for the values that there are, however few share a name."""
    if set(map(len, records)) == {len(names)}:
        everywhere = range(len(records))
        return {name: Attribute(everywhere, [each[name] for each in records]) for name in names}
    found: dict[str, tuple[list[int], list[Any]]] = {name: ([], []) for name in names}
    for position, record in enumerate(records):
        for name, value in record.items():
            at, values = found[name]
            at.append(position)
            values.append(value)
    return {name: Attribute(*lists) for name, lists in found.items()}
