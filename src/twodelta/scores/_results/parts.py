"""The runs that saved tables have between them. Several may each have a part of one run.

A source is known by its name, its number of samples and its checksum. Parts are put in the order of
their samples, and have to follow one another.
"""

import os
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from twodelta._io import PathOrFile, name_of
from twodelta._model.samples import ENDLESS
from twodelta._runtime.forks import cached_property
from twodelta.errors import FormatError
from twodelta.scores._results.passes.scan import Scan


class RowsOfRun(NamedTuple):
    """Of the samples of one run that a table has."""

    first: int
    last: int
    n_rows: int


class SavedTable:
    def __init__(self, file: PathOrFile, scan: Scan) -> None:
        self.name, self.scan, self.record = name_of(file), scan, scan.blank.provenance
        self.n_runs = len(scan.blank.wanted)
        self._identity = os.path.realpath(file) if isinstance(file, str | os.PathLike) else id(file)

    @cached_property
    def extents(self) -> list[RowsOfRun]:
        """By run. They take a pass."""
        firsts = np.full(self.n_runs, ENDLESS, np.int64)
        lasts, sizes = np.zeros((2, self.n_runs), np.int64)
        for rows in self.scan.batches():
            np.minimum.at(firsts, rows.runs, rows.samples)
            np.maximum.at(lasts, rows.runs, rows.samples)
            np.add.at(sizes, rows.runs, 1)
        return list(map(RowsOfRun, firsts.tolist(), lasts.tolist(), sizes.tolist()))

    def keys_of_sources(self) -> Iterator[Hashable]:
        """Equal for the same file. A file that one call was given twice stays two sources."""
        times: Counter[Hashable] = Counter()
        for source in self.record.sources:
            key: Hashable = self._identity
            if source["checksum"] is not None and source["samples"]:
                column = str(self.record.options.get("district_column"))
                key = str(source["name"]), source["samples"], str(source["checksum"]), column
            times[key] += 1
            yield key, times[key]


class Part(NamedTuple):
    table: SavedTable
    run: int  # as that table numbers them

    @property
    def extent(self) -> RowsOfRun:
        return self.table.extents[self.run]


class SharedRuns(NamedTuple):
    """The first three are as in a `Provenance`."""

    sources: list[dict[str, Any]]
    source_of_run: list[int]
    start_of_run: list[int]
    parts_of_run: list[list[Part]]


def runs_of(tables: Sequence[SavedTable]) -> SharedRuns:
    if len(tables) == 1:  # which may have no record
        [table], record = tables, tables[0].record
        whole = [[Part(table, run)] for run in range(table.n_runs)]
        return SharedRuns(record.sources, record.source_of_run, record.start_of_run, whole)
    numbers: dict[Hashable, int] = {}
    sources: list[dict[str, Any]] = []
    found: dict[tuple[int, int], list[Part]] = {}
    for table in tables:
        record, keys = table.record, list(table.keys_of_sources())
        for key, source in zip(keys, record.sources, strict=True):
            if numbers.setdefault(key, len(sources)) == len(sources):
                sources.append(source)
        for run, source_index in enumerate(record.source_of_run):
            place = numbers[keys[source_index]], record.start_of_run[run]
            found.setdefault(place, []).append(Part(table, run))
    _refuse_possible_parts(tables, found)
    places = sorted(found)
    return SharedRuns(
        sources,
        [source for source, _ in places],
        [start for _, start in places],
        [_in_order(found[place], sources[place[0]]["name"]) for place in places],
    )


def _in_order(parts: list[Part], source: str) -> list[Part]:
    """Those with no rows come last."""
    if len(parts) == 1:
        return parts
    parts = sorted(parts, key=lambda part: part.extent)
    for before, part in pairwise(parts):
        if part.extent.first <= before.extent.last:
            raise FormatError(
                f"{before.table.name} and {part.table.name} have scores of the same run of "
                f"{source}, and overlap from sample {part.extent.first:,} on.",
                remedy="Leave one out, or score the run in stretches that follow one another.",
            )
    return parts


def _refuse_possible_parts(
    tables: Sequence[SavedTable], runs: dict[tuple[int, int], list[Part]]
) -> None:
    """Plans in memory have no checksum, a file has another once it has grown or is converted, and
    a copy may have another name.

    So a selection that is joined to no other is in doubt beside another source of its name or
    checksum, unless the same was selected of both.
    """
    namesakes: dict[Hashable, dict[tuple[str, ...], list[SavedTable]]] = {}
    for table in tables:
        for sign in {sign for source in table.record.sources for sign in _signs_of(source)}:
            namesakes.setdefault(sign, {}).setdefault(table.record.selects(), []).append(table)
    for table in dict.fromkeys(parts[0].table for parts in runs.values() if len(parts) == 1):
        if not (own := table.record.selects()):
            continue
        for source in table.record.sources:
            may_differ = source["checksum"] is None and not table.record.spells_out_selects()
            others = (
                other
                for sign in _signs_of(source)
                for theirs, alike in namesakes[sign].items()
                if theirs != own or may_differ
                for other in alike
                if other is not table
            )
            if other := next(others, None):
                raise FormatError(
                    f"{table.name} has a selection of {source['name']}, and nothing tells "
                    f"whether {other.name} has more of that run or another run.",
                    remedy="Score all the parts of a run from one finished file, and separate runs "
                    "in one call.",
                )


def _signs_of(source: dict[str, Any]) -> Iterator[Hashable]:
    yield os.path.splitext(str(source["name"]))[0]
    if source["checksum"] is not None:
        yield source["samples"], str(source["checksum"])
