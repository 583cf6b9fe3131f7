"""An opened file. Whatever reads a container's plans or annotations does so through this."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from twodelta._containers.container import Container
from twodelta._containers.damage import OnTear, repair_command
from twodelta._containers.encoding import EncodingOptions
from twodelta._containers.stream import FrameCounts, Stream
from twodelta._core import Frames
from twodelta._frames.cursor import Cursor
from twodelta._graph.dual import DualGraph
from twodelta._io import PathOrFile, progress
from twodelta._io.location import FileVersion, Location
from twodelta._model.annotations import Annotations
from twodelta._runtime.warn import warn
from twodelta._store import containers
from twodelta.errors import FormatError


class Store:
    """Owns its location, and closes it. Threads may share a store."""

    def __init__(
        self,
        location: Location,
        on_tear: OnTear = OnTear.REFUSE,
        *,
        is_verified: bool = False,
        threads: int = 1,
    ) -> None:
        """`is_verified` says that this version of the file has passed its checksum before."""
        self.location, self.name = location, location.name
        self.recovers = on_tear is not OnTear.REFUSE
        self._is_verified = is_verified
        try:
            self.container: Container = containers.by_content(location)
            self.contents = self.container.open(location, on_tear)
            self.contents.threads = threads
        except BaseException:
            location.close()
            raise

    @classmethod
    def open(
        cls,
        file: PathOrFile | Location,
        *,
        recover: bool = False,
        is_strict: bool = False,
        threads: int = 1,
    ) -> "Store":
        """For a user who wants the plans, and so is warned if they may not all be there.

        With `is_strict`, bytes after the file's end are refused.
        """
        location = file if isinstance(file, Location) else Location(file)
        store = cls(location, OnTear.WARN if recover else OnTear.REFUSE, threads=threads)
        if store.contents.stray:
            problem, offset = store.contents.describe_stray(), store.contents.stray.start
            if is_strict:
                store.close()
                remedy = f"Save what comes before them with: {repair_command(store.name)}"
                raise FormatError(problem, offset=offset, remedy=remedy)
            warn(f"{problem} They are not read.")
        if store.contents.is_finalized:
            return store
        is_covered = store.contents.checksum is not None
        if location.is_live:
            result = "more plans may come" if is_covered else "its plans have no checksum yet"
            warn(f"{store.name} is still being written, so {result}.")
        else:
            uncovered = "" if is_covered else "its plans have no checksum and "
            warn(
                f"{store.name} was not finalized, so {uncovered}the run may be incomplete. "
                f"Continue it with mode 'a', or finish it with: {repair_command(store.name)}"
            )
        return store

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.location.close()

    @property
    def stream(self) -> Stream:
        """A checksum over all the plans is verified before the first of them is read."""
        self.location.require_open()
        if not self._is_verified:
            self._verify_once()
        return self.contents.stream()

    def _verify_once(self) -> None:
        with self.location.lock:
            if not self._is_verified:
                self.contents.verify_checksum()
                self._is_verified = True

    @property
    def annotations(self) -> Annotations:
        return self.contents.annotations

    @property
    def is_seekable(self) -> bool:
        return self.location.size is not None

    @property
    def n_nodes(self) -> int:
        """The first plan's length. With no plans it is the graph's, or 0."""
        return self.stream.n_nodes or len(self.annotations.ids or ())

    def require_seekable(self) -> None:
        if not self.is_seekable:
            raise TypeError(f"{self.name} is a pipe: it has no length and no indexing.")

    def require_finalized(self, purpose: str) -> None:
        """`purpose` is what cannot be done otherwise."""
        if not self.contents.is_finalized:
            raise FormatError(
                f"{self.name} was not finalized, so {purpose}.",
                remedy=f"First finish it with: {repair_command(self.name)}",
            )

    def count(self) -> int:
        """How many samples there are. The file's own word is taken, if it has one."""
        self.require_seekable()
        stated = self.contents.n_samples
        return self.stream.count() if stated is None else stated

    def cursor(self) -> Cursor:
        return Cursor(self.stream.batches())

    def holds_graph(self, graph: DualGraph, *, may_dump: bool = False) -> bool:
        """Whether its graph is known to be this one, without being parsed."""
        return self.contents.holds_graph(graph, may_dump=may_dump)

    def encoding_options(self) -> EncodingOptions:
        """Those that would write the plans as they are stored here."""
        stream = self.contents.stream_name if self.container.streams else None
        return EncodingOptions(variant=self.contents.stream().variant.name, stream=stream)

    def bookmark(self) -> "Bookmark | None":
        """None unless its path still leads to just what is seen here."""
        version = self.location.version()
        if version is None:
            return None
        self._verify_once()  # so that no reopening has to
        return Bookmark(version, self.recovers, self.contents.threads)

    def count_frames(self) -> FrameCounts:
        """Parse every frame, but play none; or take the file's word, if it has one."""
        stated = self.stream.stated_counts()
        if stated is not None:
            return stated
        counts = FrameCounts()
        for _ in self._counted_batches(counts):
            pass
        return counts

    def check(self) -> FrameCounts:
        """Play every frame and read every annotation. Raises FormatError at the first fault."""
        self.contents.check_layout()
        counts = FrameCounts()
        Cursor(self._counted_batches(counts)).skip()
        self.annotations.check(counts.n_samples, counts.lengths)
        return counts

    def _counted_batches(self, counts: FrameCounts) -> Iterator[Frames]:
        progress.follow("B", self.location.progress)
        for batch in self.stream.batches():
            counts.add(batch)
            yield batch


@dataclass(frozen=True)
class Bookmark:
    """Stands for a store without holding its file open, in this process or another."""

    version: FileVersion
    recovers: bool
    threads: int = 1

    def open(self) -> Store:
        """Raises FormatError if the file has changed. Warnings are not given again."""
        on_tear = OnTear.IGNORE if self.recovers else OnTear.REFUSE
        return Store(self.version.open(), on_tear, is_verified=True, threads=self.threads)


class HasStore:
    """What the layers below know the public Reader as, which can have no public method for this."""

    _store: Store


def store_of(reader: HasStore) -> Store:
    """For a task that is given a reader in place of a file. The store stays the reader's."""
    return reader._store  # noqa: SLF001
