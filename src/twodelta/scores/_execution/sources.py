"""Any source as a BEN stream that can be read again, and what a first pass tells of it."""

import contextlib
import os
import tempfile
import weakref
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from operator import itemgetter
from typing import NamedTuple, Self

import numpy as np

from twodelta._api.reader import Reader
from twodelta._api.writer import Writer, abandoned_on_error
from twodelta._codecs.ben import BenStream
from twodelta._codecs.damage import Damage
from twodelta._codecs.stream import Stream
from twodelta._core import Frames
from twodelta._formats import Ensemble
from twodelta._frames.memory import Labels
from twodelta._io.location import Location
from twodelta._pipeline import remainder
from twodelta._store import containers as opening
from twodelta.errors import FormatError
from twodelta.scores._engine.changes import Follower, survey

_SPOOL_BYTES = 1 << 22
_MAX_ANCHORS = 1 << 12


class File(NamedTuple):
    """A file that any process can open again, as long as it has not changed."""

    path: str
    stamp: tuple[int, int]
    recover: bool

    @staticmethod
    def stamp_of(path: str) -> tuple[int, int]:
        status = os.stat(path)
        return status.st_size, status.st_mtime_ns

    @staticmethod
    def of(reader: Reader) -> "File | None":
        """None unless the path still leads to just what the reader sees."""
        source = reader._source
        if source.path is None or source.is_live or not os.path.exists(source.path):
            return None
        stamp = File.stamp_of(source.path)
        is_same = os.path.samestat(os.fstat(source._file.fileno()), os.stat(source.path))
        return (
            File(source.path, stamp, reader._recover)
            if is_same and stamp[0] == source.size
            else None
        )

    def require_unchanged(self) -> None:
        if self.stamp_of(self.path) != self.stamp:
            raise FormatError(f"{self.path} has changed since it was first read. Start again.")

    @contextlib.contextmanager
    def stream(self, name: str) -> Iterator[Stream]:
        """Not through a Reader, which would check a bundle's checksum once more."""
        with contextlib.closing(Location(self.path, name)) as source:
            self.require_unchanged()
            kind, extent, _ = opening.locate(source, recover=self.recover)
            damage = Damage(source.name, is_growing=self.recover)  # a tear has been reported
            yield opening.STREAMS[kind](replace(extent, damage=damage))


@dataclass
class Run:
    """One source. Files are not held open, since there may be thousands."""

    name: str
    frames: File | Stream
    n_nodes: int
    starts: list[int]  # of the runs that were joined to make it
    label_names: list[object] | None
    n_samples: int = 0
    n_districts: int = 0  # of its first plan
    labels: Labels = field(default_factory=lambda: np.empty(0, np.uint16))
    anchors: list[tuple[int, int]] = field(default_factory=list)  # (offset, sample) of snapshots
    is_surveyed: bool = False
    is_foreign: bool = False  # its file holds no such frames, so whoever scores it must spool it

    @classmethod
    def of(cls, plans: Ensemble, tick: Callable[[], object] = int) -> Self:
        """Knows its length, and the labels of its first plan."""
        first = plans.peek()  # which checks the plan against the graph
        reader = plans.reader
        frames: File | Stream | None = None if reader is None else File.of(reader)
        if reader is None or frames is None:
            reader = _spooled(plans, tick)
            frames = reader._stream
        remainder.say(plans, "a table of scores", only_grave=True)
        n_nodes = first[0].rows.shape[1] if first else len(plans.ids or ())
        starts = sorted({0, *(run["start"] for run in plans.runs)})
        run = cls(plans.name, frames, n_nodes, starts, plans.label_names)
        run.n_samples = len(reader)
        run.labels = np.unique(first[0].rows[0]) if first else run.labels
        run.n_districts = len(run.labels)
        return run

    def _stream(self) -> contextlib.AbstractContextManager[Stream]:
        if isinstance(self.frames, File):
            return self.frames.stream(self.name)
        return contextlib.nullcontext(self.frames)

    def survey(self, tick: Callable[[int], object] = int) -> None:
        """Go through the frames for all the labels, and for places to start from."""
        seen, sample, spacing = np.zeros(1 << 16, bool), 0, 1
        anchors: list[tuple[int, int]] = []
        with self._stream() as stream:
            for batch in stream.batches():
                if other := set(batch.snapshot_lengths()) - {self.n_nodes}:
                    raise FormatError(
                        f"{self.name} has plans of {self.n_nodes:,} nodes and of {min(other):,}. "
                        "Convert it with select= or --select to keep those of one length."
                    )
                n_samples, last = survey(batch, seen)
                if last and (not anchors or sample >= anchors[-1][1] + spacing):
                    anchors.append((last[0], sample + last[1]))
                if len(anchors) > _MAX_ANCHORS:
                    anchors, spacing = anchors[::2], 2 * sample // _MAX_ANCHORS
                sample += n_samples
                tick(n_samples)
            self.anchors = anchors if isinstance(stream, BenStream) else []
        self.labels, self.is_surveyed = np.flatnonzero(seen).astype(np.uint16), True

    @contextlib.contextmanager
    def batches_near(self, wanted: int) -> Iterator[tuple[Iterator[Frames], int]]:
        """Frames from a snapshot at or before a sample, and the sample at which they begin."""
        with self._stream() as stream:
            n_before = bisect_right(self.anchors, wanted, key=itemgetter(1))
            if n_before and isinstance(stream, BenStream):
                offset, sample = self.anchors[n_before - 1]
                yield stream.batches_from(offset, sample), sample
            else:
                yield stream.batches(), 0

    @contextlib.contextmanager
    def following(self, wanted: int, districts: Labels) -> Iterator[Follower]:
        """A follower whose latest or next frame holds that sample."""
        with self.batches_near(wanted) as (batches, sample):
            follower = Follower(batches, sample, self.n_nodes, districts)
            while follower.piece(wanted):
                pass
            yield follower
            if not self.is_surveyed:
                for _ in batches:  # checksums and counts are checked at the end
                    pass


def common_length(runs: list[Run]) -> int:
    """The plans' number of nodes. Refuses runs that make no one table."""
    first, *others = [run for run in runs if run.n_samples] or runs[:1]
    for run in others:
        if run.n_nodes != first.n_nodes:
            raise FormatError(
                f"The plans of {run.name} have {run.n_nodes:,} nodes, "
                f"but those of {first.name} have {first.n_nodes:,}."
            )
        if run.label_names != first.label_names:
            raise FormatError(
                f"{run.name} and {first.name} give their labels different names. "
                "Join them with twodelta convert, and score the bundle."
            )
    return first.n_nodes


def _spooled(plans: Ensemble, tick: Callable[[], object]) -> Reader:
    file = tempfile.SpooledTemporaryFile(_SPOOL_BYTES)  # noqa: SIM115
    try:
        with abandoned_on_error(Writer(file, container="ben")) as writer:
            for block in plans.even_blocks():
                writer._write_rows(block.rows, block.counts)
                tick()
    except BaseException:
        file.close()
        raise
    file.seek(0)
    source = Location(file, plans.name)
    weakref.finalize(source, file.close)
    return Reader(source)
