"""A graph's columns for arithmetic and grouping: complete, or filled as the user says."""

import contextlib
import math
import numbers
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from twodelta._graph.dual import DualGraph
from twodelta._matching.labels import is_plain_numeral, plain_name, refuse_lookalikes
from twodelta.errors import FormatError, OptionError

Numeric: TypeAlias = str | Sequence[str]  # a column of numbers, or several to be added up

_BOUNDARY_FLAG = "boundary_node"  # GerryChain gives other nodes no boundary length
_POPULATION = re.compile(r"pop|^P00?100?01$", re.IGNORECASE)  # the latter as the Census heads it
_ALL_PEOPLE = re.compile(
    r"(tot(al)?_?)?pop(ulation)?(_?tot(al)?)?_?[0-9]*|P00?100?01", re.IGNORECASE
)
_GAP_WORDS = {"", "na", "n/a", "nan", "null", "none"}
_MAX_TOTAL = 2.0**60  # edges count twice, and sums are added to one another


class GraphColumns:
    """`used` has the values that have been given out, by "nodes", "edges" or "regions" and name."""

    def __init__(self, graph: DualGraph, fill: Mapping[str, object]) -> None:
        self.graph, self._fill = graph, fill
        self.used: dict[tuple[str, str], NDArray[Any]] = {}
        self._is_edge = graph.edges[:, 0] != graph.edges[:, 1]  # a loop is never cut
        self.edges = graph.edges[self._is_edge]
        for name in fill:
            if name not in graph.columns + graph.edge_columns:
                raise KeyError(f"fill names {name!r}, which no node or edge of the graph has.")

    def _node(self, position: int) -> str:
        return f"node {self.graph.ids[position]!r:.60}"

    def _edge(self, position: int) -> str:
        one_end, other_end = self.edges[position]
        return f"the edge from {self._node(one_end)} to {self._node(other_end)}"

    def numbers(self, given: Numeric) -> NDArray[Any]:
        """int64 or finite float64: a row for each of the columns, with a value for each node."""
        return _terms(given, self.graph.columns, self._node_numbers)

    def edge_numbers(self, given: Numeric) -> NDArray[Any]:
        return _terms(given, self.graph.edge_columns, self._edge_numbers)

    def boundary_lengths(self, given: Numeric) -> NDArray[Any]:
        return _terms(given, self.graph.columns, self._boundary_lengths)

    def require_counts(self, given: Numeric) -> None:
        values = self.numbers(given).sum(axis=0)
        is_bad = (values < 0) | (values % 1 != 0) | (values >= 2**32)
        if is_bad.any():
            at = int(is_bad.argmax())
            raise FormatError(
                f"The column {given!r} should be a count, but {self._node(at)} has {values[at]}."
            )

    def amounts(self, given: Numeric) -> NDArray[np.float64]:
        """A value for each node, such as its population, which cannot be negative."""
        values: NDArray[np.float64] = self.numbers(given).sum(axis=0).astype(np.float64)
        if (values < 0).any():
            at = int((values < 0).argmax())
            raise FormatError(f"The column {given!r} is negative at {self._node(at)}.")
        return values

    def _node_numbers(self, name: str) -> NDArray[Any]:
        return self._numbers(name, self.graph.column(name), "nodes", self._node)

    def _edge_numbers(self, name: str) -> NDArray[Any]:
        if not len(self.edges):
            return np.empty(0, np.int64)
        return self._numbers(name, self.graph.edge_column(name)[self._is_edge], "edges", self._edge)

    def _boundary_lengths(self, name: str) -> NDArray[Any]:
        values = _text_as_numbers(self.graph.column(name))
        if values.dtype.kind == "f" and _BOUNDARY_FLAG in self.graph.columns:
            is_inside = np.equal(self.graph.column(_BOUNDARY_FLAG), False)
            values[np.isnan(values) & is_inside] = 0
        return self._numbers(name, values, "nodes", self._node)

    def _numbers(
        self, name: str, values: NDArray[Any], kind: str, describe: Callable[[int], str]
    ) -> NDArray[Any]:
        values = _text_as_numbers(values)
        if values.dtype.kind not in "bif":
            given = values.tolist()
            at = next(
                (i for i, each in enumerate(given) if not _is_number_or_gap(_spelt_number(each))), 0
            )
            raise FormatError(
                f"The column {name!r} is not all numbers of up to 64 bits: "
                f"{describe(at)} has {given[at]!r:.60}.",
                remedy="Convert it in the graph.",
            )
        if values.dtype.kind == "f":
            gaps = np.flatnonzero(np.isnan(values))
            if len(gaps):
                where = f"{len(gaps):,} of {len(values):,} {kind}, such as {describe(gaps[0])}"
                values[gaps] = self._number_for(name, where)
            if np.isinf(values).any():
                at = int(np.isinf(values).argmax())
                raise FormatError(f"The column {name!r} is infinite at {describe(at)}.")
        else:
            values = values.astype(np.int64)
        self.used[kind, name] = values
        return values

    def _number_for(self, name: str, where: str) -> float:
        if name not in self._fill:
            raise FormatError(
                f"The column {name!r} has no value for {where}.",
                remedy=f"To count them as 0, give `fill={{{name!r}: 0}}`.",
            )
        value = self._fill[name]
        with contextlib.suppress(OverflowError):  # from a huge integer
            if isinstance(value, numbers.Real) and math.isfinite(value):
                return float(value)
        raise OptionError(f"The fill for {name!r} must be a finite number, not {value!r:.60}.")

    def groups(
        self, name: str, chosen: Collection[object] | None = None
    ) -> tuple[NDArray[np.uint32], list[Any]]:
        """Each node's place among the column's sorted values, or those chosen; and those values.

        Any other node, such as one that is filled with None, has the place past the last.
        """
        if isinstance(name, list | tuple):
            raise TypeError(f"One column names each node's region, not {name!r:.60}.")
        values = self.graph.column(name).tolist()
        try:
            distinct = dict.fromkeys(values)
        except TypeError:
            raise FormatError(f"The column {name!r} holds lists, which name no region.") from None
        gaps = [each for each in distinct if _is_gap(each)]
        if gaps and name not in self._fill:
            at = [i for i, each in enumerate(values) if _is_gap(each)]
            raise FormatError(
                f"The column {name!r} has no value for {len(at):,} of {len(values):,} nodes, such "
                f"as {self._node(at[0])}.",
                remedy=f"To put them in no region, give `fill={{{name!r}: None}}`, "
                "or give the value that they should have.",
            )
        filler = self._fill.get(name) if gaps else None
        spellings = sorted((each for each in distinct if not _is_gap(each)), key=_sort_key)
        plain = {each: plain_name(each) for each in spellings}
        if filler is not None:
            plain.setdefault(filler, plain_name(filler))
        shown = {text: each for each, text in reversed(plain.items())}  # as each is first spelt
        refuse_lookalikes(sorted(shown), {}, f"the column {name!r}")
        regions = sorted(shown.values(), key=_sort_key)
        if chosen is not None:
            regions = _among(regions, chosen, name)
        place_of = {plain[each]: place for place, each in enumerate(regions)}
        places = {each: place_of.get(text, len(regions)) for each, text in plain.items()}
        places |= dict.fromkeys(gaps, places.get(filler, len(regions)))
        codes = np.fromiter(map(places.__getitem__, values), np.uint32, len(values))
        self.used["regions" if chosen is None else f"regions {regions}", name] = codes
        return codes, regions


def populations(graph: DualGraph, fill: Mapping[str, object]) -> dict[str, NDArray[np.float64]]:
    """The columns that are named for people and have some, with NaN for what is no number."""
    found = {}
    for name in graph.columns:
        if _POPULATION.search(str(name)):
            values = _text_as_numbers(graph.column(name))
            if values.dtype.kind not in "bif":
                values = np.array([x if _is_number_or_gap(x) else None for x in values], float)
            filler = fill[name] if isinstance(fill.get(name), numbers.Real) else None
            values = np.where(np.isfinite(values), values, np.array(filler, float)).clip(min=0)
            if (values > 0).any():
                found[name] = values
    return found


def require_same_people(
    graph: DualGraph, name: str, people: NDArray[np.float64], order: NDArray[np.int64]
) -> None:
    """A graph with a total population must have some column that the plans were drawn for.

    `order` says where among `people` each of its nodes is.
    """
    stated = graph.attributes.get("pop_col")
    named = [each for each in graph.columns if each == stated or _ALL_PEOPLE.fullmatch(str(each))]
    if not named or (order < 0).any():
        return
    people, first = people[order], None
    for column in sorted(graph.columns, key=lambda each: (each != stated, each not in named)):
        values = _text_as_numbers(graph.column(column))
        if values.dtype.kind in "if":
            differs = ~np.isclose(np.nan_to_num(values), np.nan_to_num(people))
            if not differs.any():
                return
            first = first or (column in named and (column, values, np.flatnonzero(differs)))
    if first:
        column, values, nodes = first
        raise FormatError(
            f"The plans of {name} were drawn for other people than the graph's column {column!r} "
            f"has, at {len(nodes):,} of its {len(graph):,} nodes: {people[nodes[0]]:,.10g} and not "
            f"{values[nodes[0]]:,.10g} at node {graph.ids[nodes[0]]!r:.60}.",
            remedy="Give the map that they were drawn on, with its rows in that order. If this one "
            "has those rows and just counts other people, say so with `node_order='file'`.",
        )


def names_in(given: Numeric) -> tuple[str, ...]:
    if isinstance(given, str) or not isinstance(given, Collection):
        return (given,)
    if not len(given):
        raise OptionError("A list of columns to add up is empty.")
    return tuple(given)


def _terms(
    given: Numeric, known: tuple[str, ...], read: Callable[[str], NDArray[Any]]
) -> NDArray[Any]:
    names: list[str] = []
    for name in names_in(given):
        if isinstance(name, str) and name not in known:  # the command line writes a list as A+B
            names += [part.strip() for part in re.split(r"(?<=.)\+(?=[^+])", name)]
        else:
            names.append(name)
    terms = np.stack([read(name) for name in names])
    if terms.dtype.kind == "i" and np.abs(terms.astype(np.float64)).sum() >= _MAX_TOTAL:
        raise FormatError(f"The integers of the column {given!r} total over the limit of 2^60.")
    return terms


def _sort_key(region: object) -> tuple[numbers.Real | float, str]:
    """Numbers come before text."""
    return region if isinstance(region, numbers.Real) else math.inf, str(region)


def _among(regions: list[Any], chosen: Collection[object], column: str) -> list[Any]:
    by_text = {plain_name(region): region for region in regions}
    texts = dict.fromkeys(map(plain_name, chosen))
    for text in texts:
        if text not in by_text:
            raise KeyError(
                f"The column {column!r} has no region {text!r:.60}. It has {list(by_text)[:10]}"
                + (" and more." if len(by_text) > 10 else ".")
            )
    return [by_text[text] for text in texts]


def _is_gap(value: object) -> bool:
    return value is None or value != value or (isinstance(value, str) and not value.strip())


def _text_as_numbers(values: NDArray[Any]) -> NDArray[Any]:
    """Shapefiles often hold numbers as text. A column with any other text comes back as it is."""
    if values.dtype.kind in "bif":
        return values
    converted = list(map(_spelt_number, values.tolist()))
    if not all(map(_is_number_or_gap, converted)):
        return values
    return np.array(converted, np.int64 if set(map(type, converted)) == {int} else np.float64)


def _spelt_number(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = value.strip()
    if text.lower() in _GAP_WORDS:
        return None
    if not is_plain_numeral(text):
        return value
    return int(text) if text.lstrip("+-").isdigit() else float(text)


def _is_number_or_gap(value: object) -> bool:
    return value is None or isinstance(value, float) or (type(value) is int and abs(value) < 2**63)
