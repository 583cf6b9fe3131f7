"""One codec's frames in a file, to be read, and what to say if they are damaged."""

import enum
import itertools
import shlex
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from twodelta._containers.encoding import TWODELTA, Variant
from twodelta._core import Frames
from twodelta._frames.cursor import Cursor
from twodelta._io.compression import split_suffix
from twodelta._io.location import Location
from twodelta._runtime.warn import warn
from twodelta.errors import FormatError, OptionError, TruncatedError

_KEPT_BYTES = 64 << 20


class OnTear(enum.Enum):
    """What to do about a file that ends too soon."""

    REFUSE = "refuse"
    WARN = "warn"  # and read what is whole, as recover=True asks
    IGNORE = "ignore"  # it is still being written, or the warning has been given


def repair_command(name: str, *, is_torn: bool = False) -> str:
    """What is saved of a damaged file needs a container that has a place for doubts."""
    suffix = Path(name).suffix
    if split_suffix(name)[1] is not None:  # which repair does not take off
        return f"twodelta convert {shlex.quote(name)} fixed.bendl --recover"
    fixed = "fixed" + (suffix if suffix == ".tda" or (is_torn and suffix) else ".bendl")
    return f"twodelta repair {shlex.quote(name)} {shlex.quote(fixed)}"


class DamageReporter:
    """Makes the errors of one file's stream, and warns of a torn end only once."""

    def __init__(self, name: str, on_tear: OnTear) -> None:
        self._name, self._on_tear = name, on_tear
        self.has_met_tear = False

    def in_file(self, problem: str, offset: int, sample: int) -> FormatError:
        return self._error(problem, f"byte {offset:,}", offset, sample)

    def in_body(self, problem: str, offset: int, sample: int) -> FormatError:
        return self._error(problem, f"byte {offset:,} of its decompressed body", offset, sample)

    def _error(self, problem: str, where: str, offset: int, sample: int) -> FormatError:
        return FormatError(
            f"{self._name} is damaged at {where}, after {sample:,} whole samples: {problem}.",
            offset=offset,
            sample=sample,
            remedy=f"Save them with: {repair_command(self._name)}" if sample else None,
        )

    def torn(self, inside: str, offset: int, sample: int) -> None:
        where = f"inside {inside} at byte {offset:,}, after {sample:,} whole samples"
        self.cut_short(f"{self._name} ends {where}.", offset, sample)

    def cut_short(self, problem: str, offset: int, sample: int) -> None:
        self.has_met_tear = True
        if self._on_tear is OnTear.REFUSE:
            command = repair_command(self._name, is_torn=True)
            remedy = f"Read them with `recover=True`. To save them: {command}"
            raise TruncatedError(
                problem, offset=offset, sample=sample, remedy=remedy if sample else None
            )
        if self._on_tear is OnTear.WARN:
            self._on_tear = OnTear.IGNORE
            warn(f"{problem} Only those are read.")


class EntryPoint(NamedTuple):
    """A snapshot, from which frames can be read with no knowledge of those before it."""

    sample: int
    offset: int  # which only the stream need understand


START = EntryPoint(0, 0)


class StreamEnd(NamedTuple):
    """What a writer needs to go on from the last whole frame."""

    offset: int
    n_samples: int
    last_count: int  # how many samples the last frame lasts
    n_deltas: int  # since the last snapshot
    variant: Variant | None  # None if the file was cut before it said which


@dataclass
class FrameCounts:
    n_samples: int = 0
    n_frames: int = 0
    n_snapshots: int = 0
    lengths: set[int] = field(default_factory=set)  # of the plans

    def add(self, batch: Frames) -> None:
        snapshot_lengths = batch.snapshot_lengths()
        self.n_samples += batch.n_samples
        self.n_frames += len(batch)
        self.n_snapshots += len(snapshot_lengths)
        self.lengths.update(snapshot_lengths)


class Stream(ABC):
    """A codec has to provide only `read_from`. The rest then works by reading from the start, and
    it overrides what it can do faster. Threads may share a stream."""

    variant: Variant = TWODELTA
    has_checksum = False  # of its own, which is checked as the frames are read
    checks_before_giving = False  # or else a store reads it through before it gives any frame

    def __init__(self, location: Location) -> None:
        self.location = location
        self._begun: Iterator[Frames] | None = None
        self._n_nodes: int | None = None
        self._count: int | None = None

    @abstractmethod
    def read_from(self, entry: EntryPoint) -> Iterator[Frames]:
        """The frames from START, or from one of its own entry points, in batches that are not
        empty. Damage is raised once the frames before it have been given."""

    def batches(self, entry: EntryPoint = START) -> Iterator[Frames]:
        if entry != START:
            return self.read_from(entry)
        with self.location.lock:
            begun, self._begun = self._begun, None
        return begun or self._measuring(self.read_from(START))

    def batches_for_labels(self) -> Iterator[Frames]:
        """Frames, perhaps with gaps, that have every label and every length of plan."""
        return self.batches()

    def read_through(self) -> None:
        """To reach a checksum at its end. A short stream's frames are kept for whoever is next."""
        kept: deque[Frames] = deque()
        n_bytes = 0
        for batch in self.batches():
            n_bytes += batch.n_bytes
            kept.append(batch)
            if n_bytes > _KEPT_BYTES:
                kept.clear()
        if n_bytes <= _KEPT_BYTES:
            self._begun = (kept.popleft() for _ in range(len(kept)))

    def _measuring(self, batches: Iterator[Frames]) -> Iterator[Frames]:
        """Note the plans' length and number as they pass, since a pipe cannot be asked again."""
        n_samples = 0
        for batch in batches:
            if n_samples == 0:
                self._n_nodes = batch.n_nodes
            n_samples += batch.n_samples
            yield batch
        if n_samples == 0:
            self._n_nodes = 0
        self._count = n_samples

    @property
    def n_nodes(self) -> int:
        """The first plan's length, or 0."""
        with self.location.lock:
            if self._n_nodes is None:
                batches = self.batches()
                first = list(itertools.islice(batches, 1))
                if self.location.size is None:  # a pipe cannot start again
                    self._begun = itertools.chain(first, batches)
            return self._n_nodes or 0

    def count(self) -> int:
        """How many samples the frames hold."""
        with self.location.lock:
            if self._count is None:
                self._count = sum(batch.n_samples for batch in self.batches())
            return self._count

    @property
    def known_count(self) -> int | None:
        """The same, if that takes no more reading."""
        return self._count

    def stated_counts(self) -> FrameCounts | None:
        """If the file has them apart from its frames."""
        return None

    def entry_points(self) -> list[EntryPoint]:
        """Up to a few thousand places, in order, at which work can be split among readers.

        Empty if each of them would have to do much of the others' work again.
        """
        return []

    def entry_point_before(self, sample: int) -> EntryPoint:
        """The latest one known to lie at or before this sample."""
        return START

    def cursor_at(self, sample: int, spare: Cursor | None = None) -> Cursor:
        """A cursor before that sample, or at the end. It is `spare` if that lies on the way."""
        entry = self.entry_point_before(sample)
        if spare is not None and entry.sample <= spare.sample <= sample:
            cursor = spare
        else:
            cursor = Cursor(self.batches(entry), entry.sample)
        cursor.skip(sample - cursor.sample)
        return cursor

    def forget_lookups(self) -> None:  # noqa: B027
        """Let go of any large thing that `cursor_at` has kept. The file has been closed."""

    def salvage(self, on_damage: Callable[[FormatError], None]) -> Iterator[Frames]:
        """The frames that can still be read: unless a codec knows better, those before damage.

        A batch's `first_sample` shows any that are missing before it.
        """
        try:
            yield from self.batches()
        except FormatError as error:
            on_damage(error)

    def end(self) -> StreamEnd:
        """Where a writer would go on. Only a codec that can be resumed provides it."""
        raise OptionError(f"{self.location.name} is of a kind that cannot be continued.")

    def stored_bytes(self) -> Iterator[bytes]:
        """The whole frames as a file of their own, byte for byte, if there is such a file."""
        raise OptionError(
            f"The plans of {self.location.name} make no file of their own. Use twodelta convert."
        )
