"""twodelta.verify, and the description of a file that it gives."""

from dataclasses import dataclass

from twodelta._containers.stream import FrameCounts
from twodelta._io import PathOrFile
from twodelta._runtime.options import advising_own_options
from twodelta._store.store import Store


@dataclass(frozen=True, kw_only=True)
class Summary:
    """What `verify` found in a file.

    - `container`: "ben", "xben", "bendl" or "tda".
    - `stream`: the codec of its plans, which in a bundle is "ben" or "xben".
    - `variant`: "twodelta", "mkvchain" or "standard".
    - `n_samples`: how many plans it has, repeats included.
    - `n_nodes`: the length of the first.
    - `n_frames`, `n_snapshots`: how many frames store them, and how many of those are whole plans.
    - `checksummed`: whether a checksum covers the plans.
    - `assets`: the names of its assets.
    """

    __module__ = "twodelta"

    container: str
    stream: str
    variant: str
    n_samples: int
    n_nodes: int  # of the first plan
    n_frames: int
    n_snapshots: int
    checksummed: bool
    assets: tuple[str, ...]


@advising_own_options
def verify(file: PathOrFile) -> Summary:
    """Replay every frame of a .ben, .xben, .bendl or .tda, and check every checksum and asset.

    `file` is a path or a binary file object. Returns a `Summary`, or raises `FormatError` at the
    first fault. A bare .ben has no checksum, so damage that leaves its frames well formed goes
    unseen.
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
