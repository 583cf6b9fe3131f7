"""Annotations as assets, which is how a container that has a place for them stores them.

The graph is NetworkX JSON, and label names and runs are JSON lists. A column is a series of pieces:
a little-endian u32 length, then that many bytes of `twodelta.integers`. Floats, such as
the weights, are stored as their bits.
"""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from twodelta._containers.stored_references import (
    read_reference_names,
    read_references,
    references_asset,
)
from twodelta._containers.stored_shapes import shapes_asset, shapes_in
from twodelta._graph import json_writing
from twodelta._graph.dual import DualGraph
from twodelta._graph.json_reading import graph_in
from twodelta._io import xz
from twodelta._model import weights
from twodelta._model.annotations import AnnotationParts, Annotations
from twodelta._model.assets import (
    GRAPH,
    IS_XZ,
    LABEL_NAMES,
    REFERENCES,
    RUNS,
    SHAPES,
    UNASSIGNED,
    WEIGHTS,
    Asset,
)
from twodelta._model.columns import Column
from twodelta._model.lazy import Lazy
from twodelta._model.permutation import renumbering_of
from twodelta._model.runs import Run, are_runs
from twodelta.errors import FormatError

_COLUMN_PREFIX = "twodelta/columns/"
_FLOAT_COLUMN_PREFIX = "twodelta/float_columns/"  # apart, or the first release would show the bits

_PLAIN_GRAPH = "plain"  # among a graph's stored forms, until it has been compressed
_QUICK_TO_COMPRESS_BYTES = 1 << 18


def annotations_in(
    assets: Mapping[str, Asset],
    file_name: str,
    n_samples: int | None = None,
    read_graph: Callable[[], DualGraph] | None = None,
) -> Annotations:
    """No asset is read until its annotation is asked for. `n_samples` is what the file states.

    `read_graph` is for a container that stores the graph in its own way.
    """
    parts = AnnotationParts()
    columns: dict[str, Column] = {}
    others: dict[str, Lazy[Asset]] = {}
    for name in assets:
        if name == GRAPH:
            graph_reader = read_graph or partial(_read_graph, assets, file_name)
            parts["graph"] = Lazy(functools.cache(graph_reader))
        elif name == LABEL_NAMES:
            parts["label_names"] = Lazy(partial(_read_label_names, assets, file_name))
        elif name == RUNS:
            parts["runs"] = Lazy(partial(_read_runs, assets, file_name))
        elif name == UNASSIGNED:
            parts["unassigned"] = Lazy(partial(_read_unassigned, assets, file_name))
        elif name == WEIGHTS:
            read_weights = functools.cache(partial(_read_weights, assets, file_name, n_samples))
            parts["weights"] = Column(read_weights, _weights_of(file_name), is_float=True)
        elif name.startswith(_COLUMN_PREFIX):
            column = name.removeprefix(_COLUMN_PREFIX)
            read = partial(_read_column, assets, name, file_name)
            columns[column] = Column(read, f"The column {column!r} of {file_name}")
        elif name.startswith(_FLOAT_COLUMN_PREFIX):
            column = name.removeprefix(_FLOAT_COLUMN_PREFIX)
            what = f"The column {column!r} of {file_name}"
            read_floats = partial(_read_floats, assets, name, file_name, n_samples)
            columns[column] = Column(read_floats, what, is_float=True)
        elif name not in (REFERENCES, SHAPES):
            others[name] = Lazy(partial(assets.__getitem__, name))
    found = Annotations(file_name, **parts).replace(columns=columns, assets=others)
    if SHAPES in assets:
        found = found.replace(shapes=shapes_in(assets, found, file_name))
    if REFERENCES not in assets:
        return found
    references = functools.cache(lambda: read_references(assets[REFERENCES], found, file_name))
    names = Lazy(lambda: read_reference_names(assets[REFERENCES], file_name))
    return found.replace(references=Lazy(references), reference_names=names)


def assets_of(annotations: Annotations, *, quickly: bool = False) -> dict[str, Asset]:
    """The inverse of `annotations_in`. `quickly` leaves a large graph uncompressed."""
    graph = annotations.graph
    found = {} if graph is None else {GRAPH: graph_asset(graph, quickly=quickly)}
    return found | assets_but_graph(annotations)


def asset_names(annotations: Annotations) -> list[str]:
    """Those of `assets_of`, without the work of making the graph's."""
    return [*([] if annotations.graph is None else [GRAPH]), *assets_but_graph(annotations)]


def assets_but_graph(annotations: Annotations) -> dict[str, Asset]:
    found = list(annotations.assets.values())
    if annotations.unassigned is not None:
        found.append(Asset.of_json(UNASSIGNED, annotations.unassigned))
    if annotations.references:
        found.append(references_asset(annotations))
    if annotations.shapes is not None:
        found.append(shapes_asset(annotations))
    for name, column in annotations.columns.items():
        found.append(_column_asset(asset_name_of(name, column), column))
    if annotations.weights is not None:
        found.append(_column_asset(WEIGHTS, annotations.weights))
    if annotations.runs:
        found.append(Asset.of_json(RUNS, annotations.runs))
    if annotations.label_names is not None:
        found.append(Asset.of_json(LABEL_NAMES, annotations.label_names))
    return {asset.name: asset for asset in found}


def asset_name_of(name: str, column: Column) -> str:
    return (_FLOAT_COLUMN_PREFIX if column.is_float else _COLUMN_PREFIX) + name


def graph_asset(graph: DualGraph, *, quickly: bool = False) -> Asset:
    forms = graph.stored_forms
    asset: Asset = forms.get(GRAPH) or _plain_graph_asset(graph)
    if GRAPH not in forms and not (quickly and is_slow_to_compress(asset)):
        asset = asset.compressed()
        remember_graph_asset(graph, asset)
    return asset


def _plain_graph_asset(graph: DualGraph) -> Asset:
    forms = graph.stored_forms
    if _PLAIN_GRAPH not in forms:
        forms[_PLAIN_GRAPH] = Asset.of(GRAPH, json_writing.to_json(graph), compress=False)
    asset: Asset = forms[_PLAIN_GRAPH]
    return asset


def is_slow_to_compress(asset: Asset) -> bool:
    return not asset.flags & IS_XZ and len(asset.stored) > _QUICK_TO_COMPRESS_BYTES


def remember_graph_asset(graph: DualGraph, compressed: Asset) -> None:
    graph.stored_forms[GRAPH] = compressed
    graph.stored_forms.pop(_PLAIN_GRAPH, None)


def is_stored_as(graph: DualGraph, stored: Asset, *, may_dump: bool) -> bool:
    """Whether the graph is known to give that very JSON, which then needs no reading.

    Making a file's graph into JSON and checking that takes half as long as decompressing alone.
    """
    if graph.stored_forms.get(GRAPH) == stored:
        return True
    if not may_dump:
        return False
    try:
        own = _plain_graph_asset(graph).stored
    except FormatError:
        return False
    if not stored.flags & IS_XZ:
        return own == stored.stored
    is_alike = xz.is_known_to_hold(stored.stored, own)
    if is_alike:
        remember_graph_asset(graph, stored)
    return is_alike


def _read_graph(assets: Mapping[str, Asset], file_name: str) -> DualGraph:
    asset, what = assets[GRAPH], f"The graph of {file_name}"
    content = asset.content(file_name)
    graph = graph_in(content, what)
    graph = dataclasses.replace(graph, renumbering=renumbering_of(graph, assets, file_name))
    if b":NaN" not in content:  # or else it is written anew, with null for its gaps
        graph.stored_forms[GRAPH] = asset
    return graph


def _read_label_names(assets: Mapping[str, Asset], file_name: str) -> list[Any]:
    names = assets[LABEL_NAMES].json(file_name)
    if not isinstance(names, list):
        raise FormatError(f"The asset {LABEL_NAMES!r} of {file_name} is not a list.")
    return names


def _read_runs(assets: Mapping[str, Asset], file_name: str) -> list[Run]:
    runs: list[Run] = assets[RUNS].json(file_name) or []
    if not are_runs(runs):
        raise FormatError(f"The runs of {file_name} are not a list with starts.")
    return runs


def _read_unassigned(assets: Mapping[str, Asset], file_name: str) -> int:
    label = assets[UNASSIGNED].json(file_name)
    if type(label) is not int or not 0 <= label <= 65535:
        raise FormatError(f"The asset {UNASSIGNED!r} of {file_name} is not a label.")
    return label


def _weights_of(file_name: str) -> str:
    return f"The column of weights of {file_name}"


def _read_weights(
    assets: Mapping[str, Asset], file_name: str, n_samples: int | None
) -> list[memoryview]:
    """They are counted, since a program that selects samples may copy them as any other asset."""
    pieces = list(_read_column(assets, WEIGHTS, file_name))
    n_weights = len(Column(lambda: pieces, _weights_of(file_name)))
    if n_samples is not None and n_weights != n_samples:
        raise weights.miscounted(file_name, n_weights, n_samples)
    return pieces


def _read_floats(
    assets: Mapping[str, Asset], name: str, file_name: str, n_samples: int | None
) -> list[memoryview]:
    """They are counted, as the weights are."""
    pieces = list(_read_column(assets, name, file_name))
    what = f"The asset {name!r} of {file_name}"
    n_values = len(Column(lambda: pieces, what))
    if n_samples is not None and n_values > n_samples:
        raise FormatError(
            f"{what} has {n_values:,} values for {n_samples:,} samples, as when a program that "
            "does not know such columns has changed its plans.",
            remedy="Save the score again, or drop it with twodelta bundle remove.",
        )
    return pieces


def _read_column(assets: Mapping[str, Asset], name: str, file_name: str) -> Iterator[memoryview]:
    rest = memoryview(assets[name].content(file_name))
    while rest:
        length = int.from_bytes(rest[:4], "little")
        yield rest[4 : 4 + length]
        rest = rest[4 + length :]


def _column_asset(name: str, column: Column) -> Asset:
    content = b"".join(len(piece).to_bytes(4, "little") + piece for piece in column.encoded())
    return Asset.of(name, content, compress=False)
