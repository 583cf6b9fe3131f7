"""A graph from whatever a caller has."""

import contextlib
import copy
import itertools
import os
from collections.abc import Mapping
from functools import partial
from typing import IO, Any

from twodelta._formats.content import Content, ZipMember, is_zip
from twodelta._graph import assembling
from twodelta._graph.assembling import graph_in
from twodelta._graph.dual import DualGraph, HasGraph, graph_of
from twodelta._graph.fingerprints import GraphFile
from twodelta._io import compression
from twodelta._io.location import Location
from twodelta._matching.foreign import is_partition
from twodelta._model import assets
from twodelta._store import containers
from twodelta._store.store import Store
from twodelta.errors import FormatError, TooLargeError

_READ_BYTES = 1 << 18


def load_graph(source: Any) -> DualGraph:
    """From whatever `Graph.load` takes."""
    if isinstance(source, DualGraph):
        return source
    if isinstance(source, HasGraph):
        return graph_of(source)
    if is_partition(source):  # which takes any attribute for an updater
        raise TypeError("A Partition is a plan, and no graph. Give its .graph.")
    if isinstance(source, str | os.PathLike) or hasattr(source, "read"):
        with contextlib.closing(Location(source)) as location:
            content = Content(location)
            return _read_zipped(content) if is_zip(content) else _read(location)
    if isinstance(source, Mapping):
        return assembling.from_json(copy.deepcopy(dict(source)), "The mapping")
    return assembling.from_live(source)


def _read_zipped(content: Content) -> DualGraph:
    member = ZipMember(content, "a graph")
    with contextlib.closing(member.content.location) as location:
        graph = _read(location)
    member.verify_rest()
    return graph


def _read(location: Location) -> DualGraph:
    name, container = location.name, containers.by_content(location)
    if "graph" not in container.holds:
        file = compression.as_file(compression.expand(location.chunks(0, location.size), name))
        head = file.peek()
        if head[:1].isalpha():  # as R's files start, and a graph's JSON does not
            from twodelta._formats.r import r_data, r_map

            if r_data.recognises(head):
                return r_map.from_r(r_data.read_objects(iter(file.read1, b""), name), name)
        return _from_json([_read_text(file, name)], name)
    graph = Store(location).annotations.graph
    if graph is None:
        raise FormatError(f"{name} is {container.title} without a graph.")
    return graph


def _from_json(held: list[bytes], name: str) -> DualGraph:
    """The text is taken out of its list, so that the parser can let go of it."""
    file = GraphFile.of(held[0])
    graph = graph_in(held.pop(), name)
    file.note_in(graph)
    return graph


def _read_text(file: IO[bytes], name: str) -> bytes:
    pieces = iter(partial(file.read, _READ_BYTES), b"")
    first = next(pieces, None)
    if first is None:
        raise FormatError(f"{name} is empty.")
    if b"{" not in first:
        raise FormatError(f"{name} is not JSON of a graph: it starts with {first[:20]!r}.")
    too_large = FormatError(f"{name} is over the limit of 1 GiB of JSON for a graph.")
    try:
        return compression.gathered(itertools.chain([first], pieces), assets.MAX_BYTES, too_large)
    except MemoryError:
        raise TooLargeError(f"{name} does not fit in memory.") from None
