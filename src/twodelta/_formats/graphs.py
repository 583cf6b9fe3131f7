"""A graph from whatever a caller has."""

import contextlib
import copy
import io
import itertools
import os
import re
from collections.abc import Iterator, Mapping
from functools import partial
from typing import IO, Any, TypeAlias

from twodelta._formats.carried_shapes import with_shapes, with_shapes_of_live
from twodelta._formats.content import Content, ZipMember, is_zip, open_zip
from twodelta._graph import assembling
from twodelta._graph.assembling import graph_in
from twodelta._graph.dual import DualGraph, HasGraph, graph_of
from twodelta._graph.fingerprints import GraphFile
from twodelta._io import compression
from twodelta._io.location import Location
from twodelta._matching.foreign import is_partition
from twodelta._model import assets
from twodelta._model.shapes import PlainShapes
from twodelta._store import containers
from twodelta._store.store import Store
from twodelta.errors import FormatError, OptionError, TooLargeError

_Unread: TypeAlias = Any  # shapes, in a form that `read_shapes` takes

_READ_BYTES = 1 << 18
# A shapefile, GeoPackage, Parquet, Feather, FlatGeobuf, and XML such as KML.
_SHAPES_MAGICS = b"\0\0\x27\x0a", b"SQLite format 3", b"PAR1", b"ARROW1", b"fgb\3", b"<?xml"
_ZIPPED_SHAPES = ".shp", ".gpkg", ".geojson"
# Whichever comes first tells, since a graph may have GeoJSON among its data.
_TELLING_JSON = re.compile(
    rb'"(directed|graph|nodes|adjacency|links|edges)"\s*:'
    rb'|(?P<shapes>"type"\s*:\s*"(Feature|FeatureCollection|Topology)"|"features"\s*:\s*\[\s*\{)'
)


def load_graph(source: Any, crs: object = None, *, crs_of_call: object = None) -> DualGraph:
    """From whatever `Graph.load` takes. `crs_of_call` serves only shapes that name no system."""
    found = _graph_or_shapes(source)
    if not isinstance(found, DualGraph):
        return _from_shapes(found, crs, crs_of_call)
    if crs is not None:
        raise OptionError("crs is for a graph that is made from shapes.", remedy="Leave it out.")
    return found


def _graph_or_shapes(source: Any) -> DualGraph | _Unread:
    if isinstance(source, DualGraph) or hasattr(type(source), "to_crs"):  # or of GeoPandas
        return source
    if isinstance(source, HasGraph):
        return graph_of(source)
    if is_partition(source):  # which takes any attribute for an updater
        raise TypeError("A Partition is a plan, and no graph. Give its .graph.")
    if isinstance(source, str | os.PathLike) and os.path.isdir(source):
        return source
    if isinstance(source, str | os.PathLike) or hasattr(source, "read"):
        with contextlib.closing(Location(source)) as location:
            content = Content(location)
            return _read_zipped(content) if is_zip(content) else _read(location)
    if isinstance(source, Mapping):
        return assembling.from_json(copy.deepcopy(dict(source)), "The mapping")
    return with_shapes_of_live(assembling.from_live(source), source)


def _from_shapes(source: _Unread, crs: object, crs_of_call: object) -> DualGraph:
    from twodelta._shapes.files import read_shapes
    from twodelta._shapes.graph import graph_of_rows

    frame, name = read_shapes(source, unnamed="the GeoDataFrame")
    if crs is None and frame.crs is None:
        crs = crs_of_call
    graph, shapes = graph_of_rows(frame, name, crs)
    return with_shapes(graph, name, partial(PlainShapes, *PlainShapes.of(shapes.frame.geometry)))


def _read_zipped(content: Content) -> DualGraph | _Unread:
    location = content.location
    if any(name.lower().endswith(_ZIPPED_SHAPES) for name in open_zip(content).namelist()):
        return _as_shapes(location, location.chunks(0, location.size))
    member = ZipMember(content, "a graph")
    with contextlib.closing(member.content.location) as location:
        found = _read(location)
    member.verify_rest()
    return found


def _read(location: Location) -> DualGraph | _Unread:
    name, container = location.name, containers.by_content(location)
    if "graph" not in container.holds:
        file = compression.as_file(compression.expand(location.chunks(0, location.size), name))
        head = file.peek()
        if _is_of_shapes(head):
            return _as_shapes(location, iter(file.read1, b""))
        if head[:1].isalpha():  # as R's files start, and a graph's JSON does not
            from twodelta._formats.r import r_data, r_map

            if r_data.recognises(head):
                return r_map.from_r(r_data.read_objects(iter(file.read1, b""), name), name)
        return _from_json([_read_text(file, name)], name)
    graph = Store(location).annotations.graph
    if graph is None:
        raise FormatError(f"{name} is {container.title} without a graph.")
    return graph


def _is_of_shapes(head: bytes) -> bool:
    if head.startswith(_SHAPES_MAGICS):
        return True
    found = None if head[:1].isalpha() else _TELLING_JSON.search(head)  # R's data may hold JSON
    return found is not None and found["shapes"] is not None


def _as_shapes(location: Location, chunks: Iterator[bytes]) -> str | IO[bytes]:
    """Its path if it has one, since a shapefile's other parts lie beside it."""
    if location.path is not None:
        return location.name
    too_large = FormatError(
        f"{location.name} is over the limit of 1 GiB.", remedy="Give the path of a plain file."
    )
    file = io.BytesIO(compression.gathered(chunks, assets.MAX_BYTES, too_large))
    file.name = location.name
    return file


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
