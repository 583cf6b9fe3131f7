"""What a container has to provide. The rest of twodelta knows containers only by these classes.

The abstract methods and a `Sink` are enough for every route. A stream reports a torn end or bad
bytes through a `DamageReporter`. For more, provide:

- Annotations: `Container.holds`, `Contents.assets`, and `ContentsWriter.store_now` and `finalize`.
  `stored_annotations.assets_of` makes the assets. To store one in another way, override
  `Contents.annotations`; for the graph, also `Contents.holds_graph` and `Container.check_graph`.
- Columns that survive a kill: `ContentsWriter.keep_with_plans` and `commit`.
- Quick lookups: `Stream.count` and `entry_point_before`. An entry point is a snapshot, and
  `checkpoint_every` in `Container.encoding` has the encoder make them.
- A file split among Dask workers: `Stream.entry_points`.
- Decoding on threads: `Contents.threads` and `Container.reads_with_threads`.
- Checksums: `Stream.has_checksum` and `checks_before_giving`; or, for one over all the plans,
  `Contents.checksum` and `verify_checksum`.
- Resuming: `Stream.end`, `Contents.resume` and `ContentsWriter.begin`.
- Checkpoints: `ContentsWriter.keeps_checkpoints` and `store_checkpoint`, and `Contents.end_after`
  and `rewind`.
- Repair past damage: `Container.salvage`, `Stream.salvage` and `Contents.lost`.
- `bundle add`, `bundle remove` and saved scores: `Contents.change_assets`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import ClassVar, NamedTuple, Protocol, TypeAlias

from twodelta._containers import stored_annotations
from twodelta._containers.encoding import EncodingOptions
from twodelta._containers.stream import OnTear, Stream, StreamEnd
from twodelta._core import Frames
from twodelta._graph.dual import DualGraph
from twodelta._io.destination import Destination
from twodelta._io.location import Location
from twodelta._kernels.crc32c import crc32c
from twodelta._model.annotations import Annotations
from twodelta._model.assets import GRAPH, IS_XZ, Asset
from twodelta._runtime.forks import cached_property
from twodelta.errors import FormatError, OptionError, PlanError


class Sink(Protocol):
    """Stores one codec's frames.

    Every call is given the encoder's own batch, whose last frame is open: its count rises if the
    plan is repeated. A sink that has taken the frames calls `frames.keep_last()`, so the next batch
    begins with that frame again. Signal handlers wait until a call is over, but an exception from a
    user's file object may end one, and the next must then carry on.
    """

    # The writer calls `put` when the batch has more 16-bit words than this, or over `max_frames`.
    max_words: ClassVar[int]
    # Whether runs are packed into as few bits as they need, which lets a larger snapshot fit.
    packs_runs: ClassVar[bool]
    # A sink may also set `takes_moves`, to get `write_moves` as frames of `_kernels/moves.pxd`;
    # and `holds_back`, if a `put` stores so little that a timed `flush` is still needed.

    @property
    def max_frames(self) -> int: ...

    def put(self, frames: Frames) -> None:
        """Take a full batch."""

    def flush(self, frames: Frames) -> None:
        """Get as much as the codec allows to the operating system. The batch may be empty."""

    def finish(self, frames: Frames) -> None:
        """Take the last batch, its last frame too, and end the stream."""

    def stop(self) -> None:
        """Let go of threads and buffers. This comes last, whether or not the stream has ended."""


LATE_ASSETS = "the assets after its plans, such as any weights or names of districts"


class AssetInfo(NamedTuple):
    name: str
    n_stored_bytes: int
    is_compressed: bool


class Rewind(NamedTuple):
    """Where a file is to end again, and the columns and weights of its samples after that."""

    end: StreamEnd
    later: Annotations


class Contents(ABC):
    """What a container finds in a file that it opens."""

    n_samples: int | None = None  # where the file says so, apart from its frames
    checksum: int | None = None  # of all its plans, if the file has one
    is_finalized = True  # False if its writer has not closed it, as far as the file can tell
    known_graph: DualGraph | None = None  # its own, if whoever opened it had that at hand
    threads = 1  # that its stream may decode with
    end = 0  # of the last of its parts; or 0 if they go on to the end of the file
    stray = range(0)  # bytes after that which no writer of it has left there
    n_when_closed: int | None = None  # the samples that it had then, which a cut may have taken
    lost: Sequence[str] = ()  # what else a cut or damage has taken, where its assets do not show it

    def __init__(self, location: Location, stream_name: str) -> None:
        self.location = location
        self.stream_name = stream_name
        self._stream: Stream | None = None

    @abstractmethod
    def open_stream(self) -> Stream: ...

    def stream(self) -> Stream:
        """The same one each time."""
        if self._stream is not None:
            return self._stream
        with self.location.lock:
            if self._stream is None:
                self._stream = self.open_stream()
            return self._stream

    def verify_checksum(self) -> None:  # noqa: B027
        """Raise FormatError unless the plans match `checksum`."""

    def is_unfinished(self) -> bool:
        """Whether its run did not end, or has not yet. Finding that out may take a pass."""
        return not self.is_finalized

    def check_layout(self) -> None:  # noqa: B027
        """Raise FormatError at damage that no reader would meet, such as in a spare copy."""

    def replace_graph(self, graph: DualGraph) -> bool:
        """For repair, if its plans depend on its graph: read them by this copy.

        Returns whether that is sure to give the right plans.
        """
        return True

    def describe_stray(self) -> str:
        stray = self.stray
        return (
            f"{self.location.name} has {len(stray):,} bytes after its end at byte {stray.start:,}."
        )

    @property
    def assets(self) -> Mapping[str, Asset]:
        """All of them, the annotations' own too. One that is damaged raises when it is read."""
        return {}

    def checksum_of_asset(self, name: str) -> int | None:
        """From its stored bytes, so that nothing is parsed. None if there is none of that name."""
        return crc32c(self.assets[name].stored) if name in self.assets else None

    def old_checksum(self) -> int | None:
        """What `checksum` was in release 1.1.0, whose tables know their files by it."""
        return self.checksum

    def list_assets(self) -> Iterator[AssetInfo]:
        for name, asset in self.assets.items():
            yield AssetInfo(name, asset.n_bytes, bool(asset.flags & IS_XZ))

    @cached_property
    def annotations(self) -> Annotations:
        """A container that stores some of them in its own way replaces those."""
        name = self.location.name
        return stored_annotations.annotations_in(self.assets, name, self.n_samples, self._graph)

    def forget_annotations(self) -> None:
        """They refer back to it, so what they have read would wait for the garbage collector."""
        vars(self).pop("annotations", None)

    def _graph(self) -> DualGraph:
        return self.read_graph() if self.known_graph is None else self.known_graph

    def read_graph(self) -> DualGraph:
        """There is one among its assets."""
        return stored_annotations.graph_from(self.assets, self.location.name)

    def holds_graph(self, graph: DualGraph, *, may_dump: bool = False) -> bool:
        """Whether its graph is known to be this one, without being parsed.

        `may_dump` allows making JSON of the one given, which is still quicker than that.
        """
        if GRAPH not in self.assets:
            return False
        return stored_annotations.is_stored_as(graph, self.assets[GRAPH], may_dump=may_dump)

    def has_source_of(self, graph: DualGraph) -> bool:
        """Whether it stores its graph in the very bytes that this one was read from."""
        return GRAPH in self.assets and stored_annotations.was_read_from(graph, self.assets[GRAPH])

    def resume(
        self, destination: Destination, encoding: EncodingOptions, added: Annotations
    ) -> "ContentsWriter":
        """Go on from its stream's `end`, but leave changing the file to the writer's `begin`.

        What is `added` replaces any of the same name. The sink's first batch begins with a frame
        that stands for the file's last, if it has any.
        """
        raise NotImplementedError

    def end_after(self, n_samples: int) -> StreamEnd:
        """What its stream's `end` would be with only so many. For a container with checkpoints."""
        raise NotImplementedError

    def rewind(
        self, destination: Destination, encoding: EncodingOptions, added: Annotations, to: Rewind
    ) -> "ContentsWriter":
        """Like `resume`, from that end. What is cut is saved first, and `added` comes at once.

        With no samples left, the columns and weights go too.
        """
        raise NotImplementedError

    def change_assets(
        self, destination: Destination, added: Sequence[Asset], removed: Collection[str]
    ) -> None:
        """Of a finalized file: add or replace some and remove others. A crash loses nothing."""
        raise OptionError(f"The assets of {self.location.name} cannot be changed.")


# Gives the annotations that have a value for each sample, from one sample up to another.
ValuesBetween: TypeAlias = Callable[[int, int], Annotations]


class ContentsWriter:
    """A file that is being written. This base will do for a container that holds no annotations.

    Its calls come between those to the sink. If an exception cuts one short, it is made again.
    """

    keeps_checkpoints = False  # through a kill, and so that a resume can go on from one

    def __init__(self, sink: Sink) -> None:
        self.sink = sink

    def begin(self) -> None:
        """Make a resumed file ready for the sink. Until this comes, it should not be changed."""

    def store_now(self, annotations: Annotations) -> bool:
        """Add or replace these before any more plans, so that they survive a kill with them.

        This may come before `begin`. Returns False if it cannot be done; `finalize` then gets them.
        """
        return False

    def keep_with_plans(self, values_between: ValuesBetween) -> None:
        """From now on, let these survive a kill too, if that can be done. `finalize` gets them."""

    def commit(self, n_samples: int) -> None:
        """The sink has taken that many samples."""

    def store_checkpoint(self, checkpoint: Asset) -> None:
        """In place of any earlier one, at a cost of its own size. Its plans have been committed."""
        raise NotImplementedError

    def finalize(self, annotations: Annotations) -> None:
        """Add or replace these, and make the file whole. The sink has finished."""
        if annotations.kinds():
            raise NotImplementedError("A container that holds annotations has to store them.")

    def shrink(self) -> None:
        """Slow work that makes a whole file smaller. It may be interrupted, or left out."""

    def stop(self) -> None:
        """Let go of threads. This comes last."""


class Container(ABC):
    """A kind of file, and a row of the table in `_store/containers.py`."""

    name: str  # and its suffix, less the dot
    noun: str | None = None  # if users know it by a word, such as bundle
    magics: tuple[bytes, ...]  # a file starts with one of these
    holds: frozenset[str] = frozenset()  # the KINDS of annotations that it has a place for
    max_assets: int | None = None  # with the graph, each column and so on counted as one
    options: frozenset[str] = frozenset({"variant", "checkpoint_every"})  # of EncodingOptions
    streams: Sequence[str] = ()  # the choices of stream=, if that is among them
    needs_graph = False
    outlasts_its_magic = False  # whether `salvage` can do without that
    reads_with_threads = False  # whether its stream makes use of `threads`
    needs_seeking = False  # to be written, so that a pipe is reached by way of a temporary file
    unpacks_to: "Container | None" = None  # whose start its own starts with, once decompressed

    @property
    def title(self) -> str:
        """What to call one in a message, with its article."""
        noun = self.noun or f".{self.name}"
        return f"an {noun}" if noun[0] in "aeiou" else f"a {noun}"

    def matches(self, head: bytes) -> bool:
        """Whether a file that starts so is one of these, or all that a cut has left of one."""
        return bool(head) and any(magic.startswith(head[: len(magic)]) for magic in self.magics)

    @abstractmethod
    def open(self, location: Location, on_tear: OnTear) -> Contents: ...

    def salvage(self, location: Location, on_damage: Callable[[FormatError], None]) -> Contents:
        """Like `open`, but get past as much damage as possible, reporting it."""
        return self.open(location, OnTear.REFUSE)

    def encoding(self, options: EncodingOptions) -> EncodingOptions:
        """Check the values of those `options` that it takes, and fill in its own defaults."""
        return options

    def check_annotations(self, annotations: Annotations) -> int:
        """Raise whatever storing these would, before a file is touched. Returns how many assets."""
        if annotations.graph is not None:
            self.check_graph(annotations.graph)
        n_assets = len(stored_annotations.asset_names(annotations))
        self.check_room(n_assets)
        return n_assets

    def check_room(self, n_assets: int) -> None:
        if self.max_assets is not None and n_assets > self.max_assets:
            raise OptionError(
                f"{self.title.capitalize()} holds at most {self.max_assets} assets, not {n_assets}."
            )

    def check_graph(self, graph: DualGraph) -> None:
        stored_annotations.graph_asset(graph, quickly=True)

    def check_room_for_columns(self, n_assets: int) -> None:
        """Refuse columns that would make this many assets. One place is kept for label names."""
        if self.max_assets is not None and n_assets >= self.max_assets:
            raise PlanError(
                f"{self.title.capitalize()} has room for {self.max_assets - 1} assets "
                "and columns in all."
            )

    @abstractmethod
    def create(
        self, destination: Destination, encoding: EncodingOptions, annotations: Annotations
    ) -> ContentsWriter:
        """Begin a file, with the annotations that are known before the first plan."""
