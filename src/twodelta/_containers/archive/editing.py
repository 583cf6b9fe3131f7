"""Changing a finalized archive's assets. It is written anew, so that no old bytes stay in it."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from twodelta._containers.archive import layout
from twodelta._containers.archive.layout import State, Status, StoredBlock
from twodelta._containers.archive.reading import Archive
from twodelta._containers.archive.stored_graph import EDGES, parts_of
from twodelta._containers.cutting import CutBytes
from twodelta._containers.stored_annotations import annotations_in
from twodelta._io.destination import Destination
from twodelta._model.assets import GRAPH, Asset
from twodelta.errors import OptionError


def change_assets(
    destination: Destination, archive: Archive, added: Sequence[Asset], removed: Collection[str]
) -> None:
    if GRAPH in removed:
        raise OptionError(f"The plans of {destination.name} cannot be read without its graph.")
    new = {asset.name: asset for asset in added}
    parts = archive.graph_parts
    if GRAPH in new:
        parts = _parts_of_new_graph(new.pop(GRAPH), archive)
    kept = {name: archive.assets[name] for name in archive.asset_records if name not in removed}
    late_names = {*archive.late_names(), *new}
    assets = kept | new
    if 1 + len(assets) > layout.MAX_ASSETS:
        raise OptionError(
            f"An archive holds at most {layout.MAX_ASSETS} assets, not {1 + len(assets)}."
        )
    early = [asset for name, asset in assets.items() if name not in late_names]
    late = [asset for name, asset in assets.items() if name in late_names]
    CutBytes(destination, archive.location, archive.stray).save()
    destination.rewrite(_rewritten(archive, list(parts.values()), early, late))


def _parts_of_new_graph(asset: Asset, archive: Archive) -> Mapping[str, Asset]:
    name = archive.location.name
    graph = annotations_in({GRAPH: asset}, name).graph
    assert graph is not None
    parts = parts_of(graph)
    if parts[EDGES].stored != archive.graph_parts[EDGES].stored:
        raise OptionError(
            f"The plans of {name} are coded against its graph's edges, and this one's differ. "
            "To change them, convert it to a new archive on the new graph."
        )
    return parts


def _rewritten(
    archive: Archive, graph_parts: list[Asset], early: list[Asset], late: list[Asset]
) -> Iterator[bytes]:
    front = layout.beginning(graph_parts, early)
    shift = front.end - archive.state.blocks_offset
    blocks: list[StoredBlock] = [
        each._replace(offset=each.offset + shift) for each in archive.blocks
    ]
    state = State(Status.FINALIZED, front.end, blocks[-1] if blocks else None)
    ending, directory = layout.ending(state.blocks_end, late, blocks, front.records)
    yield state._replace(extra=directory).header()
    yield from front.pieces
    for old, block in zip(archive.blocks, blocks, strict=True):
        yield block.head()
        yield from archive.location.chunks(old.body_offset, old.end)
    yield from ending.pieces
