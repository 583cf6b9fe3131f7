"""The attributes of a graph's nodes or edges: a list of dicts, or columns read when asked for."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from twodelta._forks import cached_property

Record: TypeAlias = dict[str, Any]  # the attributes of a node, an edge or the graph, by name
# Gives records as the JSON that they were read from, with record i merged into `targets[i]`.
Speller: TypeAlias = Callable[[NDArray[np.intp]], list[bytes]]


class Attribute(NamedTuple):
    """The records at the positions `at` have these values, and the others lack it."""

    at: Sequence[int]
    values: list[Any]


class ColumnRecords(Sequence[Record]):
    """`read(i)` gives the attribute `names[i]`. Taking a record reads them all."""

    def __init__(
        self,
        n_records: int,
        names: Sequence[str],
        read: Callable[[int], Attribute],
        spell: Speller | None = None,
    ) -> None:
        self.spell = spell
        self._n_records, self.names, self._read = n_records, tuple(names), read
        self._places = {name: i for i, name in enumerate(self.names)}
        self._asked_for: dict[str, Attribute] = {}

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
        named = self.attributes().items()
        for are_full, group in itertools.groupby(named, lambda each: self._is_full(each[1])):
            attributes = dict(group)
            if are_full:  # record by record, which is kinder to the processor's cache
                rows = zip(*(each.values for each in attributes.values()), strict=True)
                for record, row in zip(records, rows, strict=True):
                    record.update(zip(attributes, row))  # noqa: B905  (strict= is slow to pass)
                continue
            for name, (at, values) in attributes.items():
                for position, value in zip(at, values, strict=True):
                    records[position][name] = value
        return records

    def _is_full(self, attribute: Attribute) -> bool:
        return len(attribute.values) == self._n_records

    def attributes(self) -> dict[str, Attribute]:
        return {name: self._read(i) for i, name in enumerate(self.names)}

    def values(self, name: str) -> list[Any]:
        if name not in self._asked_for:
            self._asked_for[name] = self._read(self._places[name])
        attribute = self._asked_for[name]
        if self._is_full(attribute):
            return list(attribute.values)
        values = [None] * self._n_records
        for position, value in zip(*attribute, strict=True):
            values[position] = value
        return values

    def merged(self, targets: NDArray[np.intp], n_targets: int) -> "ColumnRecords":
        """Record i becomes part of `targets[i]`. Where several have a value, the first counts."""

        def read(index: int) -> Attribute:
            attribute = self._read(index)
            own_targets = targets if self._is_full(attribute) else targets[list(attribute.at)]
            at, firsts = np.unique(own_targets, return_index=True)
            return Attribute(at.tolist(), [attribute.values[i] for i in firsts.tolist()])

        def spell(further: NDArray[np.intp]) -> list[bytes]:
            assert self.spell is not None
            return self.spell(further[targets])

        return ColumnRecords(n_targets, self.names, read, spell if self.spell else None)


def can_be_spelt(records: Sequence[Record]) -> bool:
    return isinstance(records, ColumnRecords) and records.spell is not None


def spelt(records: Sequence[Record]) -> list[bytes]:
    """Each one's keys and values as JSON, each pair with a comma."""
    assert isinstance(records, ColumnRecords)
    assert records.spell is not None
    return records.spell(np.arange(len(records)))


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


def first_records(records: Sequence[Record], n: int) -> list[Record]:
    """Without making all the others."""
    if not isinstance(records, ColumnRecords):
        return list(records[:n])
    found: list[Record] = [{} for _ in range(min(n, len(records)))]
    for name, (at, values) in records.attributes().items():
        for position, value in zip(at[:n], values[:n], strict=True):
            if position < n:
                found[position][name] = value
    return found


def attributes_in(records: Sequence[Record], names: Sequence[str]) -> dict[str, Attribute]:
    """Of `names_in(records)`, in time for the values that there are, however few share a name."""
    if isinstance(records, ColumnRecords):
        return records.attributes()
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
