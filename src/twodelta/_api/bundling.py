"""Files into and out of bundles, as they are."""

import os
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from twodelta._containers.bundle import BUNDLE
from twodelta._containers.container import AssetInfo
from twodelta._containers.stored_annotations import (
    assets_but_graph,
    check_shapes_against,
    graph_asset,
    saved_scores_in,
    with_shapes_of_graph,
)
from twodelta._ensemble import dropping
from twodelta._ensemble.saved_scores import hold_beside
from twodelta._formats.graphs import load_graph
from twodelta._formats.options import ReadOptions
from twodelta._graph.dual import DualGraph
from twodelta._io import PathLike, PathOrFile
from twodelta._io.json_text import parse_json
from twodelta._io.location import Location, seekable
from twodelta._io.replace import write_whole
from twodelta._matching.nodes import Nodes, in_order_of_source, require_one_order
from twodelta._model import assets
from twodelta._model.annotations import Annotations
from twodelta._model.assets import Asset
from twodelta._model.runs import doubts_in, extents_of
from twodelta._model.samples import ENDLESS
from twodelta._store.doubts import second_file_error
from twodelta._store.editing import check_asset, editing, open_for_assets, refuse_saved_scores
from twodelta._store.opening import check_what_precedes
from twodelta._store.store import Store
from twodelta.errors import FormatError, OptionError


def _asset_for(store: Store, name: str, path: PathLike, graph: DualGraph | None) -> Asset:
    """Those that readers rely on are checked. `graph` is what the graph's file has given."""
    asset = graph_asset(graph) if graph and name == assets.GRAPH else _asset_from(name, path)
    check_asset(asset, store)
    return asset


def _graph_for(store: Store, path: PathLike, options: ReadOptions) -> DualGraph:
    """In the order of the plans."""
    own = store.annotations.only(["graph", "ids", "unassigned", "runs"])
    sound = own.salvage(ENDLESS, (), lambda _: None)
    nodes = Nodes(load_graph(path), options.key, options.node_order)
    plan = next(store.cursor(), None)
    if sound.ids is None and len(sound.runs) > 1:
        first_plans = store.first_plans_of_runs(sound.runs, store.name)
        require_one_order(nodes, first_plans, sound.unassigned)
    graph = in_order_of_source(nodes, store.name, sound.graph or sound.ids, plan, sound.unassigned)
    own = store.annotations.replace(graph=sound.graph)
    check_shapes_against(Nodes(graph, node_order=nodes.node_order), store.contents.assets, own)
    return graph


def _asset_from(name: str, path: PathLike) -> Asset:
    if os.path.getsize(path) > assets.MAX_BYTES:
        raise FormatError(f"{os.fspath(path)} is over the limit of 1 GiB for an asset.")
    content = Path(path).read_bytes()
    if name in assets.ALWAYS_JSON:
        return Asset.of_json(name, parse_json(content, os.fspath(path)))
    return Asset.of(name, content)


def wrap(
    source: PathOrFile,
    target: PathOrFile,
    files: Sequence[tuple[str, PathLike]],
    options: ReadOptions,
    *,
    overwrite: bool,
) -> None:
    """Make a bundle around a bare stream, once that has proved sound. `files` are its assets."""
    names = [name for name, _ in files]
    for name in names:
        if names.count(name) > 1:
            raise OptionError(f"Two assets would be named {name!r}.")
    with Store.open(seekable(source)) as store:
        if store.container.name not in BUNDLE.streams:
            raise FormatError(f"{store.name} is {store.container.title} already.")
        graph_file = dict(files).get(assets.GRAPH)
        graph = None if graph_file is None else _graph_for(store, graph_file, options)
        held = [_asset_for(store, name, path, graph) for name, path in files]
        if assets.SHAPES not in names:
            held += assets_but_graph(with_shapes_of_graph(Annotations(graph=graph))).values()
        n_samples = store.check().n_samples
        pieces = BUNDLE.around(store.container.name, store.stream, n_samples, held)
        if not isinstance(target, str | os.PathLike):
            check_what_precedes(target)
        write_whole(target, lambda file: file.writelines(pieces), overwrite=overwrite)


def add(
    bundle: PathLike, name: str, path: PathLike, options: ReadOptions, *, overwrite: bool
) -> None:
    with editing(bundle) as editor:
        if name == assets.RUNS and overwrite:
            _refuse_losing_runs(editor.store)
        graph = _graph_for(editor.store, path, options) if name == assets.GRAPH else None
        asset = _asset_for(editor.store, name, path, graph)
        if saved_scores_in(editor.store.contents.assets) and not hold_beside(editor.store, asset):
            refuse_saved_scores(editor.store, name)
        outdated = {assets.IDS} if name == assets.GRAPH else set()  # it is in their order now
        editor.add([asset], overwrite=overwrite, removed=outdated)


def remove(bundle: PathLike, names: Collection[str]) -> None:
    with editing(bundle) as editor:
        if assets.UNASSIGNED in names:
            refuse_saved_scores(editor.store, assets.UNASSIGNED, removed=names)
        if assets.RUNS in names:
            _refuse_losing_runs(editor.store)
        editor.remove(names)


def _refuse_losing_runs(store: Store) -> None:
    """Unless they are mere history. Weights are pooled, and samples thinned, by run."""
    runs, but = store.annotations.runs, f"so {assets.RUNS} has to stay"
    if doubts_in(runs):
        raise OptionError(
            f"{store.name} has plans that are in doubt, {but}.",
            remedy="To accept them: twodelta convert FILE NEW --recover --drop doubts",
        )
    if (n_runs := len(extents_of(runs, store.count()))) > 1:
        raise OptionError(
            f"{store.name} has {n_runs:,} runs, which are thinned and weighed apart, {but}.",
            remedy=f"To take out their metadata, remove {assets.METADATA}.",
        )


def assets_in(bundle: PathOrFile) -> list[AssetInfo]:
    with open_for_assets(Location(bundle)) as store:
        return list(store.contents.list_assets())


def extract(
    bundle: PathOrFile,
    name: str | None,
    target: PathOrFile,
    *,
    overwrite: bool,
    drop: Sequence[str] | None,
) -> None:
    """The asset of this name, or with none the stream."""
    with open_for_assets(Location(bundle)) as store:
        pieces: Iterable[bytes]
        if name is None:
            store.require_finalized("its stream may not be whole")
            if error := second_file_error(store.contents):
                raise error
            own = dropping.without(store.annotations, dropping.parse_drop(drop))
            dropping.require_place(own, (), "A bare stream", is_file=False)
            pieces = store.stream.stored_bytes()
        elif name in store.contents.assets:
            pieces = [store.contents.assets[name].content(store.name)]
        else:
            raise KeyError(f"{store.name} has no asset named {name!r}.")
        write_whole(target, lambda file: file.writelines(pieces), overwrite=overwrite)
