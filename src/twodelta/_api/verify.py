"""twodelta.verify, and the lighter looks at a file that the command takes."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from twodelta._containers.stream import FrameCounts
from twodelta._frames.memory import Labels
from twodelta._io import PathOrFile
from twodelta._io.location import seekable
from twodelta._matching.selection import Select, Selection
from twodelta._runtime.options import advising_own_options
from twodelta._runtime.warn import warn
from twodelta._store.rewinding import latest_checkpoint
from twodelta._store.store import Store
from twodelta.errors import FormatError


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
        return _summary_of(store, store.check())


def _summary_of(store: Store, counts: FrameCounts) -> Summary:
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


def describe(file: PathOrFile, *, recover: bool) -> tuple[Summary, int | None, dict[str, Any]]:
    """Without playing a frame. Also its size, and what its plans mean."""
    with Store.open(file, recover=recover) as store:
        return _summary_of(store, store.count_frames()), store.location.size, _meaning_of(store)


def _meaning_of(store: Store) -> dict[str, Any]:
    """Those parts that there are. A damaged one does not keep the rest from being shown."""
    annotations = store.annotations
    readers: dict[str, Callable[[], object]] = {
        "weighted": lambda: annotations.weights is not None or None,
        "unassigned": lambda: annotations.unassigned,
        "references": lambda: list(annotations.references) or None,
        "checkpoint": lambda: (latest := latest_checkpoint(store)) and latest.n_samples,
        "runs": lambda: annotations.runs or None,
    }
    meaning = {}
    for name, read in readers.items():
        try:
            meaning[name] = read()
        except FormatError as error:
            warn(str(error))
    return {name: value for name, value in meaning.items() if value is not None}


def plans_at(file: PathOrFile, selections: Iterable[Select], *, recover: bool) -> Iterator[Labels]:
    """One at a time, and from a pipe too."""
    with Store.open(seekable(file), recover=recover) as store:
        for selection in selections:
            yield from store.one_by_one(Selection.parse(selection))
