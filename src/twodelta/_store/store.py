"""An opened file. Whatever reads a container's plans or annotations does so through this."""

import functools
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from twodelta._containers.container import Container
from twodelta._containers.encoding import EncodingOptions
from twodelta._containers.stream import FrameCounts, OnTear, Stream, repair_command
from twodelta._core import Frames
from twodelta._frames.cursor import Cursor
from twodelta._frames.memory import Labels, empty_plans
from twodelta._io import PathOrFile, progress
from twodelta._io.location import FileVersion, Location
from twodelta._matching.selection import Selection, no_such_sample
from twodelta._model.annotations import Annotations
from twodelta._model.columns import StoredColumn
from twodelta._model.lazy import Lazy
from twodelta._model.runs import Run, extents_of
from twodelta._model.samples import ENDLESS, Numbers, indices
from twodelta._model.shapes import NodeShapes
from twodelta._runtime.warn import warn
from twodelta._store import containers, doubts
from twodelta.errors import FormatError

_STRETCH_SAMPLES = 1 << 16
_WORTH_A_JUMP = 64  # samples


class Store:
    """Owns its location, and closes it. Threads may share a store.

    It keeps the cursor of the latest lookup, since the next is often just after it. A lookup takes
    the cursor and puts it back once it has succeeded, so an interrupt loses it.
    """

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
        self._spare: Cursor | None = None
        self._has_looked_up = False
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
        """For a user who wants the plans, and so is told if they may not all be there.

        With `is_strict`, any bytes after the file's end are refused.
        """
        location = file if isinstance(file, Location) else Location(file)
        store = cls(location, OnTear.WARN if recover else OnTear.REFUSE, threads=threads)
        try:
            store.require_sound()
            store._report_ending(is_strict=is_strict)
        except BaseException:
            store.close()
            raise
        return store

    def require_sound(self) -> None:
        """Refuse a second file after this one, and plans that are in doubt; unless it recovers."""
        for find in doubts.second_file_error, doubts.stored_doubt_error:
            error = find(self.contents)
            if error is not None and not self.recovers:
                raise error
            if error is not None:
                warn(error.problem)

    def _report_ending(self, *, is_strict: bool) -> None:
        contents = self.contents
        if contents.stray:
            if is_strict:
                remedy = f"Save what comes before them with: {repair_command(self.name)}"
                raise FormatError(contents.describe_stray(), offset=contents.end, remedy=remedy)
            warn(f"{contents.describe_stray()} They are not read.")
        if self.location.is_live and not contents.is_finalized:
            warn(f"{self.name} is still being written, so more plans may come.")
        elif not contents.is_finalized:
            uncovered = "its plans have no checksum and " if contents.checksum is None else ""
            warn(
                f"{self.name} was not finalized, so {uncovered}the run may be incomplete. "
                f"Continue it with mode 'a', or finish it with: {repair_command(self.name)}"
            )

    def annotations_to_copy(self) -> Annotations:
        """Their history says if the run was unfinished, and what a cut has taken."""
        contents, own = self.contents, self.annotations
        may_yet_tear = self.recovers and not self.is_seekable  # a pipe shows that only at its end
        if not (may_yet_tear or contents.is_unfinished() or contents.lost):
            return own

        def runs() -> list[Run]:
            n_samples = self.count() if own.runs or contents.n_when_closed else 0
            lost, is_unfinished = doubts.of_cut(contents, n_samples), contents.is_unfinished()
            return doubts.noted_in(own, n_samples, lost, is_unfinished=is_unfinished)

        return own.replace(runs=Lazy(runs if may_yet_tear else functools.cache(runs)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        if hasattr(self, "contents"):  # or else the file did not open
            self.contents.forget_annotations()

    def close(self) -> None:
        self.location.close()
        self._spare = None
        if self._has_looked_up:
            self.contents.stream().forget_lookups()

    @property
    def stream(self) -> Stream:
        """A checksum over all the plans is verified before the first of them is read."""
        self.location.require_open()
        if not self._is_verified:
            with self.location.lock:
                if not self._is_verified:
                    self.contents.verify_checksum()
                    if self._is_checked_at_its_end():
                        self.contents.stream().read_through()
                        self.location.furthest = 0  # the real work is still to come
                    self._is_verified = True
        return self.contents.stream()

    def _is_checked_at_its_end(self) -> bool:
        stream = self.contents.stream()
        is_late = stream.has_checksum and not stream.checks_before_giving
        return is_late and self.contents.checksum is None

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

    def encoding_options(self) -> EncodingOptions:
        """Those that would write the plans as they are stored here."""
        stream = self.contents.stream_name if self.container.streams else None
        return EncodingOptions(variant=self.contents.stream().variant.name, stream=stream)

    def bookmark(self) -> "Bookmark | None":
        """None unless its path still leads to just what is seen here."""
        version = self.location.version()
        if version is None:
            return None
        _ = self.stream  # which verifies it, so that no reopening has to
        return Bookmark(version, self.recovers, self.contents.threads)

    def count_frames(self) -> FrameCounts:
        """Parse every frame, but play none; or take the file's word, if it has one."""
        stated = self.contents.stream().stated_counts()
        if stated is not None:
            return stated
        counts = FrameCounts()
        for _ in self._counted_batches(counts):
            pass
        return counts

    def check(self, play: Callable[[Iterator[Frames]], object] | None = None) -> FrameCounts:
        """Play every frame and read every annotation. Raises FormatError at the first fault.

        `play` is for a caller who wants the plans meanwhile.
        """
        self.contents.check_layout()
        counts = FrameCounts()
        batches = self._counted_batches(counts)
        if play is None:
            Cursor(batches).skip()
        else:
            play(batches)
        self.annotations.check(counts.n_samples, counts.lengths)
        return counts

    def _counted_batches(self, counts: FrameCounts) -> Iterator[Frames]:
        progress.follow("B", self.location.progress)
        is_checked_here = self.contents.checksum is None  # so that one pass will do
        for batch in (self.contents.stream() if is_checked_here else self.stream).batches():
            counts.add(batch)
            yield batch
        self._is_verified = True

    # Lookups

    def plan(self, index: int) -> Labels:
        """Only a negative index needs the samples to be counted."""
        self.require_seekable()
        sample = index + self.count() if index < 0 else index
        if 0 <= sample <= ENDLESS:
            with self.location.lock:  # so that threads share one pass over an XBEN stream
                spare, self._spare = self._spare, None
                plan, self._spare = self._plan_at(sample, spare)
            if plan is not None:
                return plan
        raise no_such_sample(index, self.count(), self.name)

    def first_plans_of_runs(self, runs: list[Run], name: str) -> list[tuple[str, Labels]]:
        """Each with what to call its run, given what to call the file."""
        extents = [each for each in extents_of(runs, self.count()) if each]
        return [(f"run {i} of {name}", self.plan(each.start)) for i, each in enumerate(extents)]

    def _plan_at(self, sample: int, spare: Cursor | None) -> tuple[Labels | None, Cursor]:
        """The plan, or None past the end; and a cursor that has just passed it."""
        cursor = self._cursor_at(sample, spare)
        plan = next(cursor, None)
        return plan, Cursor([]) if plan is None else cursor

    def _cursor_at(self, sample: int, spare: Cursor | None) -> Cursor:
        stream, self._has_looked_up = self.stream, True
        if spare is not None and spare.sample == sample + 1:
            spare.step_back()
            return spare
        return stream.cursor_at(sample, spare)

    def select(self, selection: Selection) -> Labels:
        """An array with one more dimension than the selection has."""
        if selection.index is not None:
            return self.plan(selection.index)
        n_samples = self.count()
        mask = selection.mask_of(n_samples)
        if mask is not None and (n_chosen := int(np.count_nonzero(mask))):
            empty_plans(n_chosen, self.n_nodes)  # refused before the samples take memory too
        samples = selection.resolve(n_samples, self.name)
        if isinstance(samples, range):
            return self.rows(samples)
        rows = self.rows(samples.ravel())
        return rows.reshape(*samples.shape, rows.shape[1])

    def one_by_one(self, selection: Selection) -> Iterator[Labels]:
        if selection.index is not None:
            yield self.plan(selection.index)
            return
        for sample in selection.resolve(self.count(), self.name):
            yield self.plan(int(sample))

    def rows(self, samples: Numbers, nodes: NDArray[np.int64] | None = None) -> Labels:
        """Row i is `samples[i]`, which has been checked. They are read in rising order.

        With `nodes`, checked too, a row has only those: one list for all, or each its own.
        """
        n_nodes = self.n_nodes if nodes is not None or not len(samples) else 0
        out = empty_plans(len(samples), n_nodes if nodes is None else nodes.shape[1])
        if nodes is not None and not out.size:
            return out
        with self.location.lock:
            cursor, self._spare = self._spare, None
        stretches: Iterable[tuple[Numbers, NDArray[np.int64] | None]] = _stretches(samples)
        if isinstance(samples, range) and samples.step == 1 and samples and nodes is None:
            stretches = [(samples, None)]  # since a short slice takes less time than its indices
        for rising, places in stretches:
            cursor = self._cursor_at(int(rising[0]), cursor)
            if not n_nodes:
                n_nodes = cursor.peek()
                out = empty_plans(len(samples), n_nodes)
            if isinstance(rising, range):
                n_read = cursor.read(out)
            else:
                n_read = cursor.read_at(out, rising, places, nodes, n_nodes)
            if n_read < len(rising):
                require_length(self.name, cursor.sample, cursor.peek(), n_nodes)
        self._spare = cursor
        return out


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


def _stretches(samples: Numbers) -> Iterator[tuple[NDArray[np.int64], NDArray[np.int64]]]:
    """The samples from the lowest up, with their positions, cut wherever a jump may pay."""
    order: Numbers
    if isinstance(samples, range):
        order = range(len(samples))[:: 1 if samples.step > 0 else -1]
    else:
        order = np.argsort(samples)
    for start in range(0, len(samples), _STRETCH_SAMPLES):
        places = indices(order[start : start + _STRETCH_SAMPLES])
        if isinstance(samples, range):
            rising = samples.start + places * (samples.step if len(samples) > 1 else 1)
        else:
            rising = samples[places]
        cuts = (np.flatnonzero(np.diff(rising) > _WORTH_A_JUMP) + 1).tolist()
        for first, stop in pairwise([0, *cuts, len(rising)]):
            yield rising[first:stop], places[first:stop]


def require_length(name: str, sample: int, length: int, expected: int) -> None:
    """For a plan that is to go into a 2-D array."""
    if length != expected:
        raise FormatError(
            f"Sample {sample:,} of {name} has {length:,} nodes and another has {expected:,}, "
            "so they make no 2-D array.",
            sample=sample,
            remedy="Iterate, or index one at a time.",
        )


def without_file(
    own: Annotations, bookmark: Bookmark, needs: Collection[str], n_samples: int
) -> Annotations:
    """The annotations of a file that is closed meanwhile, since a call may have thousands.

    What is small, or is among the `needs`, is read now. The rest opens the file when used.
    """

    def later(get: Callable[..., Any], *arguments: str) -> Callable[[], Any]:
        def load() -> Any:
            with bookmark.open() as store:
                return get(store.annotations, *arguments)

        return load

    kinds, name = own.kinds(), own.source
    columns = {
        key: StoredColumn(
            later(_pieces_of, key),
            f"A column of {name}",
            is_float=column.is_float,
            is_score=Lazy(later(lambda again, key: again.columns[key].is_score, key)),
        )
        for key, column in own.columns.items()
    }
    kept = Annotations(
        name,
        graph=own.graph,
        ids=own.ids,
        label_names=own.label_names,
        unassigned=own.unassigned,
        runs=own.runs,
        columns=columns,
        assets={key: Lazy(later(lambda again, key: again.assets[key], key)) for key in own.assets},
    )
    if "references" in needs:
        kept = kept.replace(references=own.references, reference_names=own.reference_names)
    elif "references" in kinds:
        kept = kept.replace(
            references=Lazy(later(lambda again: again.references)),
            reference_names=Lazy(later(lambda again: again.reference_names)),
        )
    if "weights" in needs:
        kept = kept.replace(weights=own.weights_for(n_samples))
    elif "weights" in kinds:
        weights = later(lambda again: list(again.weights.encoded()))
        kept = kept.replace(weights=StoredColumn(weights, f"The weights of {name}", is_float=True))
    if "shapes" in kinds:
        frame = later(lambda again: again.shapes.frame)
        stored = later(lambda again: again.shapes.stored)
        kept = kept.replace(shapes=NodeShapes(name, frame, read_stored=stored))
    return kept


def _pieces_of(annotations: Annotations, column: str) -> list[bytes | memoryview]:
    return list(annotations.columns[column].encoded())
