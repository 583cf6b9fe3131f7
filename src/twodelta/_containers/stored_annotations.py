"""Annotations as assets, which is how a container that has a place for them stores them.

The graph is NetworkX JSON, and label names and runs are JSON lists. A column is a series of pieces:
a little-endian u32 length, then that many bytes of `twodelta.integers`. Floats, such as
the weights, are stored as their bits.
"""

import copy
import dataclasses
import functools
from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._containers.references_json import ReferencesText, StoredReferences, read_references
from twodelta._frames.memory import Labels
from twodelta._graph import json_writing
from twodelta._graph.assembling import graph_in
from twodelta._graph.dual import DualGraph, inverse_of
from twodelta._graph.fingerprints import is_spelt_by_others
from twodelta._graph.ids import as_texts
from twodelta._io import xz
from twodelta._io.json_text import dump_json, shallow
from twodelta._kernels.crc32c import crc32c
from twodelta._matching.nodes import Nodes, is_unmoved
from twodelta._matching.shape_order import lacks_edges, refuse_stored_if_apart
from twodelta._model import weights
from twodelta._model.annotations import AnnotationParts, Annotations
from twodelta._model.assets import (
    CHECKPOINT,
    GRAPH,
    IDS,
    IS_NO_SCORE,
    IS_SCORE,
    IS_XZ,
    LABEL_NAMES,
    PERMUTATION,
    REFERENCES,
    RUNS,
    SHAPES,
    UNASSIGNED,
    WEIGHTS,
    Asset,
)
from twodelta._model.checkpoints import Checkpoints
from twodelta._model.columns import StoredColumn, split_district_column
from twodelta._model.lazy import Lazy
from twodelta._model.permutation import moved_positions, renumbering_of
from twodelta._model.runs import Run, are_runs
from twodelta._model.shapes import GeoDataFrame, NodeShapes
from twodelta._runtime.warn import warn
from twodelta.errors import FormatError

_COLUMN_PREFIX = "twodelta/columns/"
_FLOAT_COLUMN_PREFIX = "twodelta/float_columns/"  # apart, or the first release would show the bits

# Among a graph's stored forms:
_PLAIN_GRAPH = "plain"  # its asset, until that has been compressed
_SOURCE = "source"  # the asset that it was read from
_IDS_MARK = "mark of ids"

_QUICK_TO_COMPRESS_BYTES = 1 << 18


def annotations_in(
    assets: Mapping[str, Asset],
    file_name: str,
    n_samples: int | None = None,
    read_graph: Callable[[], DualGraph] | None = None,
) -> Annotations:
    """No asset is read until its annotation is asked for. `n_samples` is what the file states.

    `read_graph` is for a container, which may have the graph at hand or store it in its own way.
    """
    parts = AnnotationParts()
    columns: dict[str, StoredColumn] = {}
    others: dict[str, Lazy[Asset]] = {}
    for name in assets:
        if name == GRAPH:
            graph_reader = read_graph or partial(graph_from, assets, file_name)
            parts["graph"] = Lazy(functools.cache(graph_reader))
        elif name == IDS:
            if GRAPH not in assets:  # which has since been joined to them
                parts["ids"] = Lazy(functools.cache(partial(_read_ids, assets, file_name)))
        elif name == LABEL_NAMES:
            parts["label_names"] = Lazy(partial(_read_label_names, assets, file_name))
        elif name == RUNS:
            parts["runs"] = Lazy(partial(_read_runs, assets, file_name))
        elif name == UNASSIGNED:
            parts["unassigned"] = Lazy(partial(_read_unassigned, assets, file_name))
        elif name == CHECKPOINT:
            parts["checkpoints"] = Lazy(partial(_read_checkpoints, assets, file_name))
        elif name == WEIGHTS:
            what = f"The column of weights of {file_name}"
            read_weights = partial(_read_floats, assets, name, file_name, n_samples, what)
            parts["weights"] = StoredColumn(functools.cache(read_weights), what, is_float=True)
        elif name.startswith(_COLUMN_PREFIX):
            column = name.removeprefix(_COLUMN_PREFIX)
            read = partial(_read_column, assets, name, file_name)
            what = f"The column {column!r} of {file_name}"
            columns[column] = StoredColumn(
                read, what, is_score=Lazy(partial(_is_score, assets, name))
            )
        elif name.startswith(_FLOAT_COLUMN_PREFIX):
            column = name.removeprefix(_FLOAT_COLUMN_PREFIX)
            what = f"The column {column!r} of {file_name}"
            read_floats = partial(_read_floats, assets, name, file_name, n_samples, what)
            is_score = Lazy(partial(_is_score, assets, name))
            columns[column] = StoredColumn(read_floats, what, is_float=True, is_score=is_score)
        elif name not in (REFERENCES, SHAPES):
            others[name] = Lazy(partial(assets.__getitem__, name))
    found = Annotations(file_name, **parts).replace(columns=columns, assets=others)
    if SHAPES in assets:
        found = found.replace(shapes=shapes_in(assets, found, file_name))
    if REFERENCES not in assets:
        return found
    stored = functools.cache(lambda: read_references(assets[REFERENCES], file_name))
    references = functools.cache(lambda: _in_order_of_file(stored(), found))
    names = Lazy(lambda: copy.deepcopy(stored().names))
    return found.replace(references=Lazy(references), reference_names=names)


def assets_of(annotations: Annotations, *, quickly: bool = False) -> dict[str, Asset]:
    """The inverse of `annotations_in`. `quickly` leaves a large graph uncompressed."""
    graph = annotations.graph
    found = {} if graph is None else {GRAPH: graph_asset(graph, quickly=quickly)}
    return found | assets_but_graph(annotations)


def asset_names(annotations: Annotations) -> list[str]:
    """Those of `assets_of`, without the work of making the graph's or spelling the references."""

    def stand_in(annotations: Annotations) -> Asset:
        _references_text(annotations)  # which refuses any that cannot be stored
        return Asset.of(REFERENCES, b"")

    return [*([] if annotations.graph is None else [GRAPH]), *_assets_with(stand_in, annotations)]


def assets_but_graph(annotations: Annotations) -> dict[str, Asset]:
    return _assets_with(references_asset, annotations)


def _assets_with(
    asset_of_references: Callable[[Annotations], Asset], annotations: Annotations
) -> dict[str, Asset]:
    found = list(annotations.assets.values())
    if "graph" not in annotations.kinds() and annotations.ids:
        found.append(Asset.of_json(IDS, annotations.ids))
    if annotations.unassigned is not None:
        found.append(Asset.of_json(UNASSIGNED, annotations.unassigned))
    if annotations.references:
        found.append(asset_of_references(annotations))
    if "shapes" in annotations.kinds():
        found.append(shapes_asset(annotations))
    for name, column in annotations.columns.items():
        found.append(_column_asset(asset_name_of(name, column), column))
    if annotations.weights is not None:
        found.append(_column_asset(WEIGHTS, annotations.weights))
    if annotations.runs:
        found.append(Asset.of_json(RUNS, annotations.runs))
    if annotations.label_names is not None:
        found.append(Asset.of_json(LABEL_NAMES, annotations.label_names))
    if annotations.checkpoints is not None:
        found.append(annotations.checkpoints.asset())
    return {asset.name: asset for asset in found}


def asset_name_of(name: str, column: StoredColumn) -> str:
    return (_FLOAT_COLUMN_PREFIX if column.is_float else _COLUMN_PREFIX) + name


def is_of_samples(asset_name: str) -> bool:
    """Whether it has a value for each."""
    return asset_name == WEIGHTS or asset_name.startswith((_COLUMN_PREFIX, _FLOAT_COLUMN_PREFIX))


def saved_scores_in(assets: Mapping[str, Asset]) -> list[str]:
    """The names of those that hold one."""
    prefixes = _COLUMN_PREFIX, _FLOAT_COLUMN_PREFIX
    return [name for name in assets if name.startswith(prefixes) and _is_score(assets, name)]


def _is_score(assets: Mapping[str, Asset], name: str) -> bool:
    try:
        flags = assets[name].flags
    except FormatError:  # it is damaged, which whoever reads it is told
        flags = 0
    return bool(flags & IS_SCORE) or (not flags & IS_NO_SCORE and _passes_for_score(name))


def _passes_for_score(asset_name: str) -> bool:
    """With neither flag, as up to 1.1.0, a column does if it has floats or is a district's."""
    is_of_district = split_district_column(asset_name)[1] is not None
    return is_of_district or asset_name.startswith(_FLOAT_COLUMN_PREFIX)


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
        with json_writing.storing(graph):
            text = shallow(json_writing.to_json(graph))
        forms[_PLAIN_GRAPH] = Asset.of(GRAPH, text, compress=False)
    asset: Asset = forms[_PLAIN_GRAPH]
    return asset


def is_slow_to_compress(asset: Asset) -> bool:
    return not asset.flags & IS_XZ and asset.n_bytes > _QUICK_TO_COMPRESS_BYTES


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
    stated = xz.stated_fingerprint(stored.stored) if stored.flags & IS_XZ else None
    try:
        if stated is not None and is_spelt_by_others(graph, stated):
            return True
        own = _plain_graph_asset(graph).stored
    except FormatError:
        return False
    if not stored.flags & IS_XZ:
        return own == stored.stored
    is_alike = stated == xz.fingerprint_of(own)
    if is_alike:
        remember_graph_asset(graph, stored)
    return is_alike


def was_read_from(graph: DualGraph, stored: Asset) -> bool:
    return graph.stored_forms.get(_SOURCE) == stored


def graph_from(assets: Mapping[str, Asset], file_name: str) -> DualGraph:
    asset, what = assets[GRAPH], f"The graph of {file_name}"
    content = asset.content(file_name)
    graph = graph_in(content, what)
    if IDS in assets and PERMUTATION not in assets:
        _require_same_order(graph, _read_ids(assets, file_name), what)
    graph = dataclasses.replace(graph, renumbering=renumbering_of(graph, assets, file_name))
    graph.stored_forms[_SOURCE] = asset
    if b":NaN" not in content:  # or else it is written anew, with null for its gaps
        graph.stored_forms[GRAPH] = asset
    return graph


def _require_same_order(graph: DualGraph, ids: tuple[Hashable, ...], what: str) -> None:
    """A program that does not know the ids may have added a graph without joining it to them."""
    own, theirs = as_texts(ids), as_texts(graph.ids)
    if own != theirs and set(own) == set(theirs):
        raise FormatError(
            f"{what} has its nodes in another order than the plans, whose ids are in {IDS}.",
            remedy=f"Take it out with twodelta bundle remove FILE {GRAPH}, and add it again.",
        )


def _read_ids(assets: Mapping[str, Asset], file_name: str) -> tuple[Hashable, ...]:
    refusal = FormatError(f"The asset {IDS!r} of {file_name} is not a list of ids.")

    def as_id(value: Any) -> Hashable:
        if isinstance(value, dict):
            raise refusal
        return tuple(map(as_id, value)) if isinstance(value, list) else value

    ids = as_id(assets[IDS].json(file_name))
    if not isinstance(ids, tuple):
        raise refusal
    return ids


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


def _read_checkpoints(assets: Mapping[str, Asset], file_name: str) -> Checkpoints:
    return Checkpoints(assets[CHECKPOINT].content(file_name), file_name)


def _read_floats(
    assets: Mapping[str, Asset], name: str, file_name: str, n_samples: int | None, what: str
) -> list[memoryview]:
    """They are counted, since a program that selects samples may copy them as any other asset."""
    pieces = list(_read_column(assets, name, file_name))
    n_values = len(StoredColumn(lambda: pieces, what))
    if n_samples is not None and n_values != n_samples and name == WEIGHTS:
        raise weights.miscounted(file_name, n_values, n_samples)
    if n_samples is not None and n_values > n_samples:
        raise FormatError(
            f"The asset {name!r} of {file_name} has {n_values:,} values for {n_samples:,} samples, "
            "as when a program that does not know such columns has changed its plans.",
            remedy="Drop it with twodelta bundle remove. If it is a saved score, save that again.",
        )
    return pieces


def _read_column(assets: Mapping[str, Asset], name: str, file_name: str) -> Iterator[memoryview]:
    rest = memoryview(assets[name].content(file_name))
    while rest:
        length = int.from_bytes(rest[:4], "little")
        yield rest[4 : 4 + length]
        rest = rest[4 + length :]


def _column_asset(name: str, column: StoredColumn) -> Asset:
    parts = [part for each in column.encoded() for part in (len(each).to_bytes(4, "little"), each)]
    flag = IS_SCORE if column.is_score else IS_NO_SCORE if _passes_for_score(name) else 0
    return Asset.uncopied(name, parts, flag)


def _marks_of_order(annotations: Annotations, file_name: str = "") -> dict[str, int | None]:
    """What an asset with a value for each node notes of the graph and permutation map beside it.

    A program that reorders a bundle copies the assets that it does not know as they are, and these
    marks show that the nodes have been moved from under them. See docs/format.md.
    """
    try:
        graph = annotations.graph
    except FormatError:  # it is damaged, which whoever needs it is told
        graph = None
    positions = moved_positions(annotations.assets, file_name)
    return {
        "ids": None if graph is None else _mark_of_ids(graph),
        "permutation": None if positions is None else crc32c(dump_json(positions)),
    }


def _mark_of_ids(graph: DualGraph) -> int:
    if _IDS_MARK not in graph.stored_forms:
        graph.stored_forms[_IDS_MARK] = crc32c(dump_json(graph.ids))
    return int(graph.stored_forms[_IDS_MARK])


def _order_since(
    stored: Mapping[str, Any], n_nodes: int, others: Annotations, what: str, asset_name: str
) -> NDArray[np.int64]:
    """For values that were stored with these marks: where each node's is."""
    file_name = others.source
    marks = _marks_of_order(others, file_name)
    has_same_ids = None in (marks["ids"], stored.get("ids")) or marks["ids"] == stored["ids"]
    if has_same_ids and marks["permutation"] == stored.get("permutation"):
        return np.arange(n_nodes)
    positions = moved_positions(others.assets, file_name)
    was_in_first_order = stored.get("permutation") is None
    if was_in_first_order and positions is not None and len(positions) == n_nodes:
        return inverse_of(positions)
    raise FormatError(
        f"{what} were stored for nodes with other ids or in another order.",
        remedy=f"To do without them: twodelta bundle remove FILE {asset_name}",
    )


def references_asset(annotations: Annotations) -> Asset:
    """The annotations have the graph and the permutation map that are stored with them."""
    return _references_text(annotations).asset()


def _references_text(annotations: Annotations) -> ReferencesText:
    others: dict[str, Any] = _marks_of_order(annotations)
    if names := annotations.reference_names:
        others["names"] = dict(names)
    return ReferencesText(annotations.references, others)


def _in_order_of_file(stored: StoredReferences, others: Annotations) -> dict[str, Labels]:
    """The file's other annotations are given."""
    what = f"The references of {others.source}"
    lengths = {len(plan) for plan in stored.plans.values()}  # one, in a sound file
    orders = {n: _order_since(stored.marks, n, others, what, REFERENCES) for n in lengths}
    if all(map(is_unmoved, orders.values())):
        return dict(stored.plans)
    return {name: plan[orders[len(plan)]] for name, plan in stored.plans.items()}


def with_shapes_of_graph(annotations: Annotations) -> Annotations:
    """For a new file that is given no others. Nobody asked for them, so they stop nothing."""
    graph = annotations.graph
    if graph is None or graph.shapes is None or "shapes" in annotations.kinds():
        return annotations
    try:
        graph.shapes.require_length(len(graph))  # which reads them
    except (ImportError, FormatError) as error:
        warn(f"The graph is stored without its shapes. {error}")
        return annotations
    return annotations.replace(shapes=graph.shapes)


def shapes_asset(annotations: Annotations) -> Asset:
    """Copying it from file to file needs no extra, unless the nodes move."""
    shapes, marks = annotations.shapes, _marks_of_order(annotations)
    assert shapes is not None
    if shapes.stored is None or shapes.stored[1] != marks:
        from twodelta._shapes import files

        content = files.encode(shapes.with_ids(annotations.ids), marks)
        shapes.stored = Asset.of(SHAPES, content, compress=False), marks
    return shapes.stored[0]


def check_shapes_against(nodes: Nodes, assets: Mapping[str, Asset], own: Annotations) -> None:
    """Before a file with these assets and sound annotations is given that graph, in its order."""
    if own.shapes is not None and lacks_edges(own.graph):
        # They are taken as they will then be read, since another program's are joined on id.
        refuse_stored_if_apart(shapes_in(assets, own.replace(graph=nodes.graph), own.source), nodes)


def shapes_in(assets: Mapping[str, Asset], others: Annotations, file_name: str) -> NodeShapes:
    """In the node order of the file, whose other annotations are given."""

    def read_stored() -> tuple[Asset, object]:
        return assets[SHAPES], _marks_of_order(others, file_name)

    def load() -> GeoDataFrame:
        from twodelta._shapes import files
        from twodelta._shapes.joining import shapes_of_nodes

        frame, marks = files.decode(assets[SHAPES].content(file_name), file_name)
        if not isinstance(marks, dict):  # another program's GeoParquet was added under this name
            nodes = None if others.graph is None else Nodes(others.graph)
            return shapes_of_nodes(frame, file_name, nodes).frame
        order = _order_since(marks, len(frame), others, f"The shapes of {file_name}", SHAPES)
        frame = frame.iloc[order]
        # Their own ids serve for messages, so that a damaged graph does not take the shapes too.
        ids = frame["id"].tolist() if "id" in frame else None
        return shapes_of_nodes(frame, file_name, None, ids=ids).frame

    return NodeShapes(file_name, load, read_stored=read_stored)
