"""twodelta.verify, and the description of a file that it gives."""

from dataclasses import dataclass

from twodelta._codecs.stream import FrameCounts
from twodelta._io import PathOrFile
from twodelta._store.store import Store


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
    with Store.open(file, is_strict=True) as store:
        return summary_of(store, store.check())


def summary_of(store: Store, counts: FrameCounts) -> Summary:
    return Summary(
        container=store.container.name,
        stream=store.contents.stream_name,
        variant=store.stream.variant.name,
        n_samples=counts.n_samples,
        n_nodes=store.n_nodes,
        n_frames=counts.n_frames,
        n_snapshots=counts.n_snapshots,
        checksummed=store.contents.checksum is not None or store.stream.has_checksum,
        assets=tuple(store.contents.assets),
    )
