"""Any source as a store that can be read again, and what a first pass tells of it."""

import contextlib
import tempfile
import weakref
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from twodelta._codecs.stream import START, EntryPoint, Stream
from twodelta._core import Frames
from twodelta._formats.ensemble import Ensemble
from twodelta._formats.options import ReadSettings
from twodelta._frames.cursor import Cursor
from twodelta._frames.memory import N_LABELS, Labels
from twodelta._io.location import FileVersion, Location
from twodelta._model.annotations import Annotations
from twodelta._model.graph import DualGraph
from twodelta._model.runs import extents_of
from twodelta._model.samples import ENDLESS, Numbers
from twodelta._model.weights import Weights, array_of
from twodelta._pipeline.losses import warn_of_losses
from twodelta._pipeline.sources import opened, runs_in
from twodelta._store.opening import scratch_writer
from twodelta._store.store import Bookmark, Store
from twodelta.errors import FormatError
from twodelta.scores._engine.changes import ChangeTracker, mark_labels
from twodelta.scores._engine.labels import ScoredLabels
from twodelta.scores._engine.scorer import Segment

T = TypeVar("T")

_IN_MEMORY_BYTES = 1 << 22


class Wanted(NamedTuple):
    """Which of a source's annotations to read. Weights that nobody has declined get a warning."""

    references: bool = False
    weights: bool | None = None


@dataclass(kw_only=True)
class ScoredSource:
    """Files are not held open, since there may be thousands.

    `plans` is a bookmark of the source's own store, or a temporary store that it was copied to. On
    a cluster it may be just a file, which each worker that needs it has to copy.
    """

    name: str
    plans: Bookmark | Store | FileVersion
    n_nodes: int
    n_samples: int
    runs: list[range]  # the samples of each that was joined to make it
    label_names: list[object] | None
    unassigned: int | None
    references: Mapping[str, Labels]  # those that it stores, if they were asked for
    reference_names: Mapping[str, list[Any]]
    weights: Weights | None  # likewise, and unless they are all 1
    record: dict[str, Any]  # what a table says of it
    n_districts: int  # of its first plan
    n_unassigned: int  # nodes of that plan
    labels: Labels  # those of its first plan, until it has been surveyed
    entry_points: list[EntryPoint] = field(default_factory=list)
    is_surveyed: bool = False

    @classmethod
    def of(
        cls,
        plans: Ensemble,
        on_progress: Callable[[], None] | None = None,
        wanted: Wanted = Wanted(),  # noqa: B008
    ) -> Self:
        first = plans.first_plan()
        store = plans.store()
        bookmark = None if store is None else store.bookmark()
        checksum = None if store is None else store.contents.checksum
        if store is None or bookmark is None:
            store = _temporary_copy(plans, on_progress)
        annotations = plans.annotations()
        # A score does not depend on what its districts are called.
        holds = ["label_names"] if wanted.weights is None else ["label_names", "weights"]
        warn_of_losses(annotations.misleading_losses(holds), "the result")
        labels = np.empty(0, np.uint16) if first is None else np.unique(first)
        n_nodes = len(annotations.ids or ()) if first is None else len(first)
        unassigned = annotations.unassigned
        return cls(
            name=plans.name,
            plans=bookmark or store,
            n_nodes=n_nodes,
            n_samples=store.count(),
            runs=extents_of(annotations.runs, store.count()),
            label_names=annotations.label_names,
            unassigned=unassigned,
            references=annotations.references_for([n_nodes]) if wanted.references else {},
            reference_names=annotations.reference_names if wanted.references else {},
            weights=_weights_of(annotations, store.count(), plans.name) if wanted.weights else None,
            record={
                "name": plans.name,
                "samples": store.count(),
                "checksum": checksum,
                "runs": annotations.runs,
            },
            n_districts=len(districts_among(labels, unassigned)),
            n_unassigned=0 if first is None else int(np.count_nonzero(first == unassigned)),
            labels=labels,
        )

    @contextlib.contextmanager
    def _stream(self) -> Iterator[Stream]:
        if isinstance(self.plans, Bookmark):
            with self.plans.open() as store:
                yield store.stream
        else:
            assert isinstance(self.plans, Store)
            yield self.plans.stream

    def survey(self, on_progress: Callable[[int], None] | None = None) -> None:
        """Go through the frames for all the labels, and for places to start from.

        `on_progress` is given the number of samples in each batch.
        """
        is_used = np.zeros(N_LABELS, bool)
        with self._stream() as stream:
            for batch in stream.batches():
                self._require_one_length(batch)
                mark_labels(batch, is_used)
                if on_progress:
                    on_progress(batch.n_samples)
            self.entry_points = stream.entry_points()
        self.labels = np.flatnonzero(is_used).astype(np.uint16)
        self.is_surveyed = True

    def _require_one_length(self, batch: Frames) -> None:
        other = batch.find_other_length(self.n_nodes)
        if other is not None:
            _, length = other
            raise FormatError(
                f"{self.name} has plans of {self.n_nodes:,} nodes and of {length:,}.",
                remedy="Convert it with `select=` to keep those of one length.",
            )

    def _entry_point_before(self, sample: int) -> EntryPoint:
        n_before = bisect_right(self.entry_points, sample, key=lambda entry: entry.sample)
        return self.entry_points[n_before - 1] if n_before else START

    @contextlib.contextmanager
    def cursor_at(self, sample: int) -> Iterator[Cursor]:
        entry = self._entry_point_before(sample)
        with self._stream() as stream:
            cursor = Cursor(stream.batches(entry), entry.sample)
            cursor.skip(sample - entry.sample)
            yield cursor

    def trackers_at(self, samples: Iterable[int], labels: ScoredLabels) -> Iterator[ChangeTracker]:
        """For each of these samples, which rise, one whose latest or next frame holds it.

        It is the one before, taken further, unless an entry point lies between them.
        """
        tracker: ChangeTracker | None = None
        batches: Iterator[Frames] = iter(())
        with self._stream() as stream:
            for sample in samples:
                entry = self._entry_point_before(sample)
                if tracker is None or tracker.sample < entry.sample:
                    batches = stream.batches(entry)
                    tracker = ChangeTracker(batches, entry.sample, self.n_nodes, labels.tracked())
                while tracker.piece(sample):
                    pass
                yield tracker
            if not self.is_surveyed and not stream.checks_before_giving:
                for _ in batches:  # checksums and counts are checked at the end
                    pass

    def segments(self, wanted: Sequence[Numbers], labels: ScoredLabels) -> Iterator[Segment]:
        """One for each of these ranges, which rise. Each has to be used up before the next."""
        trackers = self.trackers_at([int(each[0]) for each in wanted], labels)
        for tracker, samples in zip(trackers, wanted, strict=True):
            yield Segment.of(tracker, samples)


def _weights_of(annotations: Annotations, n_samples: int, name: str) -> Weights | None:
    column = annotations.weights_for(n_samples)
    if column is None:
        return None
    weights = array_of(column, n_samples, name)
    return None if (weights == 1).all() else weights


def scored_sources(
    source: object, settings: ReadSettings, wanted: Wanted
) -> Iterator[tuple[ScoredSource, DualGraph | None]]:
    """The sources in a caller's list, all in one node order, with the graph or ids of that so far.

    Each is opened only when it is reached, since it may need a temporary copy.
    """
    for each in runs_in(source):
        with opened(each, settings) as plans:
            if settings.graph is None:
                settings = settings.following(plans.annotations(), plans.name)
            scored = ScoredSource.of(plans, wanted=wanted)
        yield scored, settings.graph


def with_trackers(
    parts: Iterable[tuple[ScoredSource, Numbers, T]], labels: ScoredLabels
) -> Iterator[tuple[ChangeTracker, Numbers, T]]:
    """Each part with a tracker at its first sample. It has to be used up before the next."""
    for source, own_parts in by_source(parts):
        trackers = source.trackers_at([int(wanted[0]) for wanted, _ in own_parts], labels)
        for tracker, (wanted, tag) in zip(trackers, own_parts, strict=True):
            yield tracker, wanted, tag


def by_source(
    parts: Iterable[tuple[ScoredSource, Numbers, T]],
) -> list[tuple[ScoredSource, list[tuple[Numbers, T]]]]:
    """Those that follow one another in one source, together."""
    groups: list[tuple[ScoredSource, list[tuple[Numbers, T]]]] = []
    for source, wanted, tag in parts:
        if not groups or groups[-1][0] is not source:
            groups.append((source, []))
        groups[-1][1].append((wanted, tag))
    return groups


def shares_of(
    parts: Iterable[tuple[ScoredSource, Numbers, T]], n_rows: int
) -> Iterator[tuple[ScoredSource, list[tuple[Numbers, T]]]]:
    """Each source's parts, cut up or gathered so that a share has that many rows, but for its last.

    A source that cannot be entered midway is one share.
    """
    for source, own_parts in by_source(parts):
        size = n_rows if source.entry_points else ENDLESS
        share: list[tuple[Numbers, T]] = []
        room = size
        for rest, tag in own_parts:
            while len(rest):
                taken, rest = rest[:room], rest[room:]
                share.append((taken, tag))
                room -= len(taken)
                if room == 0:
                    yield source, share
                    share, room = [], size
        if share:
            yield source, share


def common_length(sources: list[ScoredSource]) -> int:
    """The plans' number of nodes. Refuses sources that make no one table."""
    with_plans = [source for source in sources if source.n_samples]
    first = with_plans[0] if with_plans else sources[0]
    for source in with_plans[1:]:
        if source.n_nodes != first.n_nodes:
            raise FormatError(
                f"The plans of {source.name} have {source.n_nodes:,} nodes, "
                f"but those of {first.name} have {first.n_nodes:,}."
            )
        if source.label_names != first.label_names:
            raise FormatError(
                f"{source.name} and {first.name} give their labels different names.",
                remedy="Join them with twodelta convert, and score the bundle.",
            )
        if source.unassigned != first.unassigned:
            raise FormatError(
                f"{source.name} and {first.name} differ in which label, if any, means no district.",
                remedy="If it is one for all, give `unassigned=`.",
            )
    return first.n_nodes


def districts_among(labels: Labels, unassigned: int | None) -> Labels:
    return labels if unassigned is None else labels[labels != unassigned]


def _temporary_copy(plans: Ensemble, on_progress: Callable[[], None] | None) -> Store:
    file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
    try:
        with scratch_writer(file) as writer:
            plans.write_to(writer, on_progress)
    except BaseException:
        file.close()
        raise
    file.seek(0)
    location = Location(file, plans.name)
    weakref.finalize(location, file.close)
    return Store(location)
