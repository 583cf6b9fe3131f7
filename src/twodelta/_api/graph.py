"""The public Graph."""

import copy
import difflib
import io
import numbers
import os
from collections.abc import Hashable, Mapping
from functools import cached_property
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from twodelta._codecs import bundle
from twodelta._extras import needing
from twodelta._io import name_of
from twodelta._io.compression import as_file, expand
from twodelta._io.location import Location
from twodelta._model import assets
from twodelta._model import graph as parts
from twodelta._model import graph_json as storing
from twodelta._model.assets import Asset
from twodelta._model.graph import Attributes, Parts
from twodelta.errors import FormatError, TooLargeError


class Graph:
    """A dual graph, which does not change. Make one with `Graph.load`.

    Node i is position i of a plan. `graph[name]` is a node column as an array.
    """

    def __init__(self, _parts: Parts) -> None:
        if not isinstance(_parts, Parts):
            raise TypeError("Make a Graph with Graph.load(source).")
        self._parts = _parts

    @classmethod
    def load(cls, source: object) -> "Graph":
        """Take a NetworkX or GerryChain graph, or NetworkX JSON in either layout.

        JSON may be a path or binary file (plain, gzip, bzip2 or xz), or parsed already. A bundle's
        path gives its graph.
        """
        if isinstance(source, Graph):
            return source
        if isinstance(source, str | os.PathLike):
            with open(source, "rb") as file:
                return cls._read(file, os.fspath(source))
        if isinstance(source, io.BufferedIOBase | io.RawIOBase):
            buffered = io.BufferedReader(source)
            try:
                return cls._read(buffered, name_of(source))  # type: ignore[arg-type]
            finally:
                buffered.detach()
        if isinstance(source, Mapping):
            return cls(parts.from_json(copy.deepcopy(dict(source)), "The mapping"))
        return cls(parts.from_live(source))

    @classmethod
    def _read(cls, file: "io.BufferedReader[Any]", name: str) -> "Graph":
        if file.peek(len(bundle.MAGIC)).startswith(bundle.MAGIC):
            graph = cls._of_bundle(bundle.Bundle(Location(file, name)))
            if graph is None:
                raise FormatError(f"{name} is a bundle without a graph.")
            return graph
        with as_file(expand(iter(lambda: file.read(1 << 19), b""), name)) as content:
            return cls._parse(_read_all(content, name), name)

    @classmethod
    def _parse(cls, content: bytes, name: str) -> "Graph":
        return cls(parts.from_json(assets.parse_json(content, name), name))

    @classmethod
    def _of_bundle(cls, found: bundle.Bundle) -> "Graph | None":
        has_one = assets.GRAPH in found.entries
        return cls._of_asset(found.asset(assets.GRAPH), found.name) if has_one else None

    @classmethod
    def _of_asset(cls, asset: Asset, bundle_name: str) -> "Graph":
        graph = cls._parse(asset.content(bundle_name), f"The graph of {bundle_name}")
        graph._asset = asset
        return graph

    @cached_property
    def _asset(self) -> Asset:
        return Asset.of(assets.GRAPH, storing.to_json(self._parts))

    def _is_in(self, found: bundle.Bundle) -> bool:
        """Whether it is known to be stored as the very bytes that this bundle holds."""
        is_known = "_asset" in vars(self) and assets.GRAPH in found.entries
        return is_known and found.asset(assets.GRAPH) == self._asset

    def _same_shape(self, other: "Graph") -> bool:
        """Whether both have the same ids in the same order, and the same edges."""
        return self.ids == other.ids and self._has_edges(other.edges)

    def _has_edges(self, edges: NDArray[np.int64]) -> bool:
        """Whether these are just its edges, in any order and either way round."""
        ours, theirs = (np.sort(np.sort(each) @ [1 << 32, 1]) for each in (self.edges, edges))
        return np.array_equal(ours, theirs)

    def __len__(self) -> int:
        return len(self._parts.ids)

    __iter__ = None  # or Python would iterate by asking for the columns 0, 1, ...

    def __repr__(self) -> str:
        return f"<twodelta.Graph: {len(self):,} nodes, {len(self.edges):,} edges>"

    @property
    def n_nodes(self) -> int:
        return len(self)

    @property
    def ids(self) -> tuple[Hashable, ...]:
        """Each node's id, as given. A JSON list comes back as a tuple."""
        return self._parts.ids

    @property
    def edges(self) -> NDArray[np.int64]:
        """Positions, not ids: shape (edges, 2), each edge once, the lower position first."""
        return self._parts.edges

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The names of the attributes that any node has."""
        return _names(self._parts.nodes)

    @cached_property
    def edge_columns(self) -> tuple[str, ...]:
        return _names(self._parts.edge_data)

    def __contains__(self, column: object) -> bool:
        return column in self.columns

    def __getitem__(self, column: str) -> NDArray[Any]:
        """int64, bool or text where every node has one; float64, with NaN for a gap, for other
        numbers; otherwise objects, with None for a gap."""
        return _column(self._parts.nodes, column, self.columns, "column")

    def edge_column(self, column: str) -> NDArray[Any]:
        """An attribute of `edges`, typed as node columns are."""
        return _column(self._parts.edge_data, column, self.edge_columns, "edge column")

    def to_networkx(self) -> Any:
        """A new networkx.Graph with the same ids, order and attributes."""
        with needing("gerrychain", "to_networkx"):
            import networkx

        graph, ids = networkx.Graph(), self.ids
        graph.graph.update(self._parts.attributes)
        graph.add_nodes_from(zip(ids, self._parts.nodes, strict=True))
        pairs = zip(self.edges.tolist(), self._parts.edge_data, strict=True)
        graph.add_edges_from((ids[u], ids[v], data) for (u, v), data in pairs)
        return graph


def _read_all(file: IO[bytes], name: str) -> bytes:
    out = io.BytesIO()
    try:
        while piece := file.read(1 << 22):
            if not out.tell() and b"{" not in piece:
                raise FormatError(f"{name} is not JSON of a graph: it starts with {piece[:20]!r}.")
            if out.tell() + len(piece) > assets.MAX_BYTES:
                raise FormatError(f"{name} is over the limit of 1 GiB of JSON for a graph.")
            out.write(piece)
    except MemoryError:
        raise TooLargeError(f"{name} does not fit in memory.") from None
    return out.getvalue()


def _names(records: list[Attributes]) -> tuple[str, ...]:
    layouts = dict.fromkeys(map(tuple, records))
    return tuple(dict.fromkeys(name for layout in layouts for name in layout))


def _column(
    records: list[Attributes], name: str, names: tuple[str, ...], kind: str
) -> NDArray[Any]:
    if name not in names:
        by_lower = {str(known).lower(): known for known in names}
        close = [by_lower[each] for each in difflib.get_close_matches(str(name).lower(), by_lower)]
        hint = f"Did you mean {close[0]!r}?" if close else f"It has {list(names[:30])}."
        raise KeyError(f"The graph has no {kind} {name!r}. {hint}")
    values = [record.get(name) for record in records]
    types = set(map(type, values))
    try:
        if types <= {bool, np.bool_} or all(issubclass(each, str) for each in types):
            return np.array(values)
        if all(issubclass(each, numbers.Integral) for each in types):
            return np.array(values, np.int64)
        if all(issubclass(each, numbers.Real | np.bool_ | None) for each in types):
            return np.array(values, np.float64)
    except OverflowError:
        pass
    return np.fromiter(values, object, len(values))
