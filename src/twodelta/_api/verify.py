"""twodelta.verify, and the lighter looks at a file that the command takes."""

import contextlib
import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from twodelta._containers.stream import FrameCounts
from twodelta._ensemble.door import open_runs
from twodelta._formats import table
from twodelta._formats.content import Content, is_zip
from twodelta._formats.options import ReadOptions
from twodelta._formats.stored import is_wrapped
from twodelta._frames.batches import Batch, expanded
from twodelta._frames.memory import Labels
from twodelta._io import PathOrFile
from twodelta._io.location import Location, seekable
from twodelta._io.notebook import html_facts
from twodelta._io.progress import progress_bar
from twodelta._matching.selection import Select, Selection
from twodelta._runtime.options import advising_own_options
from twodelta._runtime.warn import warn
from twodelta._store import containers
from twodelta._store.rewinding import latest_checkpoint
from twodelta._store.store import Store
from twodelta.errors import FormatError


@dataclass(frozen=True, kw_only=True)
class Summary:
    """What `verify` found in a file.

    - `container`: "ben", "xben", "bendl" or "tda"; or the name of another format, such as "rds".
    - `stream`: the codec of its plans, which in a bundle is "ben" or "xben".
    - `variant`: "twodelta", "mkvchain" or "standard". Another format has "".
    - `n_samples`: how many plans it has, repeats included.
    - `n_nodes`: the length of the first.
    - `n_frames`, `n_snapshots`: how many frames store them, and how many of those are whole plans.
      Another format has none.
    - `checksummed`: whether a checksum covers the plans.
    - `assets`: the names of its assets.
    - `sha256`: with `digest=True`, that of the plans, in hexadecimal.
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
    sha256: str | None = None

    def _repr_html_(self) -> str:
        facts = [
            ("Container", self.container),
            ("Stream", "" if self.stream == self.container else self.stream),
            ("Variant", self.variant),
            ("Samples", f"{self.n_samples:,}"),
            ("Nodes", f"{self.n_nodes:,}"),
            ("Frames", f"{self.n_frames:,}" if self.variant else ""),
            ("Snapshots", f"{self.n_snapshots:,}" if self.variant else ""),
            ("Checksummed", "yes" if self.checksummed else "no"),
            ("Assets", ", ".join(self.assets)),
            ("SHA-256", self.sha256 or ""),
        ]
        return html_facts("Verified", facts)


@advising_own_options
def verify(
    file: PathOrFile,
    *,
    digest: bool = False,
    progress: bool = False,
    format: str | None = None,
    graph: object = None,
    node_order: str | None = None,
    key: str | Sequence[str] | None = None,
    id_column: str | None = None,
    district_column: str | None = None,
    unassigned: int | None = None,
) -> Summary:
    """Read every plan of a file in any format, and check every checksum and asset.

    `file` is a path or a binary file object. Returns a `Summary`, or raises `FormatError` at the
    first fault. A bare .ben has no checksum, so damage that leaves its frames well formed goes
    unseen.

    - `digest`: True for the SHA-256 of the samples' labels, as little-endian uint16, one plan after
      another. That is of the bytes of `load(file)`, and so is the same in every format.
    - `progress`: True for a bar on standard error.
    - The others: as for `load`. With `graph`, the digest is of the plans in its node order.
    """
    reading = ReadOptions.parse(
        format, graph, node_order, key, id_column, district_column, unassigned, False
    )
    sha256 = hashlib.sha256()

    def take(batches: Iterable[Batch]) -> int:
        n_samples = 0
        for batch in expanded(batches):
            n_samples += batch.n_samples
            for rows in batch.samples() if digest else ():
                sha256.update(rows.astype("<u2", copy=False).data)
        return n_samples

    with progress_bar(progress), contextlib.closing(Location(file)) as location:
        if not _is_container(Content(location), reading):
            summary = _read_through(location, reading, take)
        elif reading == ReadOptions():
            with Store.open(location, is_strict=True) as store:
                summary = _summary_of(store, store.check(take if digest else None))
        else:
            location.make_seekable()
            store = Store.open(location, is_strict=True)
            summary = _summary_of(store, store.check())
            _read_through(location, reading, take)
    return replace(summary, sha256=sha256.hexdigest()) if digest else summary


def _is_container(content: Content, reading: ReadOptions) -> bool:
    """One of ours, with nothing around it. So is a file whose name says so, however damaged."""
    if is_zip(content):
        return False
    if reading.format is None and containers.by_suffix(content.name) is not None:
        return True
    return table.of_source(content, reading).container is not None and not is_wrapped(content)


def _read_through(
    location: Location, reading: ReadOptions, take: Callable[[Iterable[Batch]], int]
) -> Summary:
    with open_runs([location], reading) as runs:
        plans, file = runs.ensemble(), runs.sources[0].file
        n_samples = take(plans.batches)
        if file.holds:  # a container, inside another compression
            plans.finish().check(n_samples, [plans.n_nodes])
    return Summary(
        container=file.format,
        stream=file.format,
        variant="",
        n_samples=n_samples,
        n_nodes=plans.n_nodes,
        n_frames=0,
        n_snapshots=0,
        checksummed=file.has_checksum,
        assets=(),
    )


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
