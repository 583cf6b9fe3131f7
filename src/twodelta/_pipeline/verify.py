"""Checking every byte of a file."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from twodelta._api.graph import Graph
from twodelta._api.reader import Reader
from twodelta._core import Frames
from twodelta._frames.cursor import Cursor
from twodelta._io import PathOrFile
from twodelta._model import assets, columns
from twodelta._model.assets import Asset
from twodelta.errors import FormatError


@dataclass(frozen=True, kw_only=True)
class Summary:
    """What a file holds. `checksummed` is whether a checksum covers its plans."""

    container: str
    stream: str
    variant: str
    n_samples: int
    n_nodes: int  # of the first plan
    n_frames: int
    n_snapshots: int
    checksummed: bool
    assets: tuple[str, ...]


def verify(file: PathOrFile) -> Summary:
    """Replay every frame and check every checksum and asset. Raises FormatError at the first fault.

    A bare .ben has no checksum: damage that leaves its frames well formed goes unseen.
    """
    with Reader(file) as reader:
        return examine(reader, thorough=True)


def examine(reader: Reader, *, thorough: bool, tick: Callable[[], object] = int) -> Summary:
    """Parse all frames; if `thorough`, also replay them and read the assets."""
    lengths: set[int] = set()
    n_frames = n_snapshots = n_samples = 0

    def counted() -> Iterator[Frames]:
        nonlocal n_frames, n_snapshots, n_samples
        for batch in reader._stream.batches():
            snapshots = batch.snapshot_lengths()
            lengths.update(snapshots)
            n_frames, n_snapshots = n_frames + len(batch), n_snapshots + len(snapshots)
            n_samples += batch.n_samples
            tick()
            yield batch

    if thorough:
        Cursor(counted()).skip()
        _check_assets(reader, lengths, n_samples)
    else:
        for _ in counted():
            pass
    in_header = reader._bundle is not None and reader._bundle.header.checksum is not None
    return Summary(
        container=reader.container,
        stream=reader._kind,
        variant=reader.variant,
        n_samples=n_samples,
        n_nodes=reader.n_nodes,
        n_frames=n_frames,
        n_snapshots=n_snapshots,
        checksummed=in_header or reader._stream.has_checksum,
        assets=tuple(reader.assets),
    )


def _check_assets(reader: Reader, lengths: set[int], n_samples: int) -> None:
    if (bundle := reader._bundle) is None:
        return
    for name in bundle.entries:
        if name.startswith(columns.PREFIX):
            for _ in columns.pieces_of(bundle, name.removeprefix(columns.PREFIX), n_samples):
                pass
        else:
            check_asset(bundle.asset(name), bundle.name, lengths)


def check_asset(asset: Asset, bundle_name: str, lengths: set[int]) -> Graph | None:
    """Read an asset as a reader of plans of these lengths would. Returns it if it is the graph."""
    if asset.name != assets.GRAPH:
        is_json = asset.flags & assets.IS_JSON or asset.name in assets.ALWAYS_JSON
        (asset.json if is_json else asset.content)(bundle_name)
        return None
    graph = Graph._of_asset(asset, bundle_name)
    if others := lengths - {len(graph), 0}:
        raise FormatError(
            f"The graph has {len(graph):,} nodes, but a plan of {bundle_name} has {min(others):,}."
        )
    return graph
