"""One of a call's sources, with its map of nodes and labels and a way to read it again."""

import contextlib
import functools
import math
import tempfile
import weakref
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import IO, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from twodelta._containers.encoding import EncodingOptions
from twodelta._containers.stream import EntryPoint
from twodelta._core import Frames
from twodelta._ensemble.selecting import chosen
from twodelta._formats.ensemble import Ensemble, look_ahead, of_length
from twodelta._formats.opening import open_plans
from twodelta._formats.options import ReadOptions
from twodelta._formats.stored import ensemble_in
from twodelta._frames.batches import Batch, PlanBatch, expanded, first_plan_of
from twodelta._frames.labels import labels_in_frames
from twodelta._frames.memory import Labels
from twodelta._graph.dual import DualGraph
from twodelta._io import progress
from twodelta._io.location import FileVersion, Location
from twodelta._matching.graph_columns import require_same_people
from twodelta._matching.indexes import index_of_rows
from twodelta._matching.labels import labels_in
from twodelta._matching.nodes import Nodes, Order, in_order, is_unmoved, match_nodes, require_length
from twodelta._matching.shape_order import lacks_edges
from twodelta._model.annotations import Annotations
from twodelta._model.assets import PERMUTATION
from twodelta._model.columns import StoredColumn
from twodelta._model.permutation import moved_positions
from twodelta._model.runs import Run, extents_of
from twodelta._model.samples import ENDLESS, Samples
from twodelta._store.opening import scratch_writer
from twodelta._store.store import Bookmark, Store, without_file
from twodelta.errors import OptionError

_IN_MEMORY_BYTES = 1 << 22
_NOTHING = Annotations()


@dataclass(frozen=True)
class FileFacts:
    """What tells a source's file from others. Plans in memory have none of it."""

    is_file: bool = False
    format: str = ""
    has_checksum: bool = False  # see Ensemble
    is_bare_pipe: bool = False  # of a container with no checksum, in or around it
    path: str | None = None  # of a container
    opened: FileVersion | None = None  # of any file that has a path
    checksum: int | None = None  # of its plans, if it states one
    holds: frozenset[str] = frozenset()  # the kinds of annotations, if it is a container
    encoding: EncodingOptions = field(default_factory=EncodingOptions)


_NO_FILE = FileFacts()


class HeldPlan(NamedTuple):
    """All of a source in memory that has one sample. Copying it to a store outweighs scoring it."""

    plan: Labels


@dataclass(kw_only=True, eq=False)
class Source:
    """`plans` can be read once while it is an Ensemble, and again and again after `put_aside`.

    A Bookmark holds no file open. A FileVersion is what a cluster's worker leaves of a file that
    it had to copy.
    """

    name: str
    plans: Ensemble | Store | Bookmark | FileVersion | HeldPlan
    file: FileFacts
    own: Annotations  # as the source has them
    first_plan: Labels | None  # likewise
    n_own_nodes: int
    unassigned: int | None
    index: Any = None  # see index_of_rows
    people: NDArray[np.float64] | None = None  # see Ensemble

    is_matched: bool = False
    has_unchecked_shapes: bool = False  # it had no edges for them, and has now been matched
    order: Order | None = None  # where each of the graph's nodes is; None if they need no moving
    labels: Labels | None = None  # the shared label of each of its own; likewise
    rival: DualGraph | None = None  # its own graph in the matched order, until that is compared
    bare_plans: Sequence[tuple[str, Labels]] = ()  # each run's first, if it has no ids; likewise
    added: Annotations = _NOTHING  # by the caller

    n_samples: int | None = None  # once known
    n_read: int = 0
    own_labels_in_use: Labels | None = None  # these two come from `survey`
    entry_points: list[EntryPoint] = field(default_factory=list)
    most_entry_points: int = ENDLESS
    bytes_among_all: tuple[int, int | None] = 0, None  # before it, and in all the call's sources
    files: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)

    @classmethod
    def open(cls, given: object, options: ReadOptions) -> Self:
        with contextlib.ExitStack() as files:
            plans, location = open_plans(given, options, files)
            first, plans = plans.look_ahead(1)
            return cls(
                name=plans.name,
                plans=plans,
                file=_facts_of(location, plans),
                own=plans.header,
                first_plan=first_plan_of(first[0]).copy() if first else None,
                n_own_nodes=plans.n_nodes,
                unassigned=_unassigned_in(plans.header, options.unassigned),
                index=index_of_rows(given),
                people=plans.people,
                files=files.pop_all(),
            )

    def close(self) -> None:
        self.files.close()

    # Its nodes and labels

    def match(self, nodes: Nodes) -> None:
        """Find its nodes among the graph's."""
        own, self.is_matched = self.own.graph, True
        if own is nodes.graph and (self.file.holds or not self.file.is_file):
            if self.first_plan is not None:
                require_length(self.name, self.n_own_nodes, nodes.graph)
            return
        self.has_unchecked_shapes = self.own.shapes is not None and lacks_edges(own)
        found = own or self.own.ids
        if own is nodes.graph:  # a parser has joined them, and the graph has yet to be asked
            nodes, found = Nodes(own, ("id",), nodes.node_order), own.ids
        elif own is not None and not nodes.key and _has_same_nodes(own, nodes.graph):
            found = nodes.graph  # which spares joining them id by id
        order = match_nodes(nodes, self.name, found, self.first_plan, unassigned=self.unassigned)
        self.order = None if is_unmoved(order) else order
        if self.people is not None and nodes.node_order is None:
            require_same_people(nodes.graph, self.name, self.people, order)
        if found is None and self.first_plan is not None:
            self.bare_plans = self._first_plans_of_runs(self.first_plan)
        if own is not None and own is not nodes.graph:
            self.rival = (
                own if self.order is None or len(own) != len(order) else own.reordered(order)
            )

    def _first_plans_of_runs(self, first: Labels) -> list[tuple[str, Labels]]:
        """As far as they can be had without reading it through."""
        store = self.plans.store if isinstance(self.plans, Ensemble) else self.plans
        if isinstance(store, Store) and store.is_seekable and len(self.own.runs) > 1:
            return store.first_plans_of_runs(self.own.runs, self.name)
        return [(self.name, first)]

    def match_again(self, nodes: Nodes, ids: Sequence[Hashable]) -> None:
        """To a later source's graph, when it has been matched to just these ids."""
        plan = None if self.first_plan is None else self.mapped(self.first_plan)
        order = match_nodes(nodes, self.name, ids, plan, unassigned=self.unassigned)
        if self.order is not None:
            order = np.where(order < 0, order, self.order[order])
        self.order = None if is_unmoved(order) else order

    @property
    def n_nodes(self) -> int:
        return self.n_own_nodes if self.order is None else len(self.order)

    @property
    def annotations(self) -> Annotations:
        """In the matched order, and then with no graph. Its labels are still its own."""
        own = self._own_and_added()
        if self.unassigned is not None:
            own = own.with_unassigned(self.unassigned)
        if self.order is None:
            return own.replace(graph=None, ids=None) if self.is_matched else own
        first = moved_positions(own.assets, self.name)
        if first is not None and not np.array_equal(self.order, first):
            own = own.with_loss(f"the asset {PERMUTATION!r}, which is of another order")
        return own.permute(self.order, None, None)

    @property
    def columns(self) -> Mapping[str, StoredColumn]:
        """Those known so far. A district's goes by the shared label."""
        own = self._own_and_added()
        return (own if self.labels is None else own.relabel(None, self.labels.tolist())).columns

    def _own_and_added(self) -> Annotations:
        has_more = self.added is not _NOTHING and self.added.kinds()
        return self.own.updated(self.added) if has_more else self.own

    def mapped(self, plans: Labels) -> Labels:
        """One of its own plans, or rows of them, with the shared nodes and labels."""
        if self.labels is not None:
            plans = self.labels[plans]
        return plans if self.order is None else in_order(plans, self.order, self.unassigned)

    @property
    def is_mapped(self) -> bool:
        return self.order is not None or self.labels is not None

    def known_labels(self) -> Labels:
        """Those of its first plan, until it has been surveyed."""
        own = self.own_labels_in_use
        if own is None:
            own = np.empty(0, np.uint16) if self.first_plan is None else self.first_plan
        return labels_in(own if self.labels is None else self.labels[own])

    # Its samples

    def count(self, *, as_stated: bool = False) -> int | None:
        """None if they would have to be read. `as_stated` takes a container's word, and is for
        whoever goes on to read all the frames, which checks it."""
        if self.n_samples is None and isinstance(self.plans, Ensemble):
            self.n_samples = self.plans.count()
        elif self.n_samples is None:
            with self.store() as store:
                self.n_samples = store.count() if as_stated else store.stream.count()
        return self.n_samples

    @property
    def n_known(self) -> int:
        """All its samples, or else those that have been read."""
        return self.n_read if self.n_samples is None else self.n_samples

    @property
    def runs(self) -> list[Run]:
        """A text file's grow as it is read."""
        found = self.plans.runs_so_far if isinstance(self.plans, Ensemble) else None
        return self.own.runs if found is None else found()

    def extents(self, n_samples: int = ENDLESS) -> list[range]:
        """The samples of each of its runs."""
        return extents_of(self.runs, n_samples if self.n_samples is None else self.n_samples)

    def read(self, wanted: Callable[[], Samples] | None = None) -> Iterator[Batch]:
        """Its samples, or the wanted ones, with the shared nodes and labels."""
        if wanted is not None and isinstance(self.plans, Bookmark) and not wanted().parts:
            return
        with self._opened() as plans:
            self._follow(plans)
            if self.is_matched:
                plans = replace(
                    plans, batches=of_length(self.n_own_nodes, plans.batches, self.name)
                )
            batches = chosen(plans, wanted, self._note_position)
            if not self.is_mapped:
                yield from batches
                return
            for batch in expanded(of_length(self.n_own_nodes, batches, self.name)):
                yield PlanBatch(self.mapped(batch.rows), batch.counts)

    def read_to_its_end(self) -> None:
        """Whatever is selected, since a text file may have a reference after its samples."""
        plans = self.plans
        if not isinstance(plans, Ensemble) or self.file.opened is None:  # a pipe may be endless
            return
        if plans.store is None and plans.count() is None:
            self.plans = replace(plans, verify_rest=lambda: _use_up(plans.batches))

    def _note_position(self, n_read: int, has_ended: bool) -> None:
        self.n_read = n_read
        if has_ended:
            self.n_samples = n_read

    def _follow(self, plans: Ensemble) -> None:
        before, in_all = self.bytes_among_all

        def bytes_read() -> tuple[int, int | None]:
            done, own = plans.bytes_read()
            return before + done, in_all or own

        progress.follow("B", bytes_read)

    def finish(self) -> Annotations:
        """Its annotations, with those that came with the samples that have been read."""
        if isinstance(self.plans, Ensemble):
            self.own = self.plans.finish()
        return self.annotations

    @property
    def is_surveyed(self) -> bool:
        return self.own_labels_in_use is not None

    def survey(self) -> None:
        """Go through the frames for all the labels, and for places to start from."""
        if self.is_surveyed:
            return
        if isinstance(self.plans, HeldPlan):
            self.own_labels_in_use = labels_in(self.plans.plan)
            return
        self.n_read = 0

        def frames(store: Store) -> Iterator[Frames]:
            for batch in of_length(self.n_own_nodes, store.stream.batches_for_labels(), self.name):
                self.n_read = batch.first_sample + batch.n_samples
                yield batch

        with self.store() as store:
            in_use = labels_in_frames(frames(store))
            self.entry_points = store.stream.entry_points()
        self.limit_entry_points(self.most_entry_points)
        self.own_labels_in_use = np.array(list(in_use), np.uint16)

    def limit_entry_points(self, most: int) -> None:
        """Now and later, since a call may have thousands of sources."""
        self.most_entry_points = most
        self.entry_points = self.entry_points[:: math.ceil(len(self.entry_points) / most) or 1]

    # Its file

    @contextlib.contextmanager
    def store(self) -> Iterator[Store]:
        """That of its own plans, once they have been put aside."""
        if isinstance(self.plans, Bookmark):
            with self.plans.open() as store:
                yield store
        elif isinstance(self.plans, HeldPlan):
            with self._opened() as plans:
                copy, _ = _copy_of(plans, None)
            assert isinstance(copy, Store)
            yield copy
        else:
            assert isinstance(self.plans, Store)
            yield self.plans

    @contextlib.contextmanager
    def _opened(self) -> Iterator[Ensemble]:
        if isinstance(self.plans, Ensemble):
            yield self.plans
        elif isinstance(self.plans, HeldPlan):
            batch = PlanBatch.of(self.plans.plan[np.newaxis])
            yield _bare(self.name, self.n_own_nodes, iter([batch]))
        else:
            with self.store() as store:
                yield ensemble_in(store, Annotations())

    def put_aside(self, new_file: Callable[[], IO[bytes]] | None = None) -> None:
        """Let it be read again. All but a seekable container are copied, to a `new_file` or else
        to a temporary one that stays open."""
        plans = self.plans
        if not isinstance(plans, Ensemble):
            return
        if plans.store is not None and plans.store.is_seekable:
            self.plans = plans.store
            return
        self._follow(plans)
        copy, self.n_samples = _put_aside(plans, new_file, may_hold=not self.file.is_file)
        self.own, self.plans = plans.finish(), copy
        self.close()

    def apply_map(self, options: ReadOptions, new_file: Callable[[], IO[bytes]] | None) -> None:
        """Leave it with a store that has the shared nodes and labels."""
        if isinstance(self.plans, FileVersion):
            again = Source.open(self.plans.open(), options)
            self.plans, self.files = again.plans, again.files
        if not self.is_mapped:
            self.put_aside(new_file)
            return
        plans = _bare(self.name, self.n_nodes, self.read())
        copy, self.n_samples = _put_aside(plans, new_file, may_hold=not self.file.is_file)
        finished = self.finish()
        self.own, self.added = finished.replace(columns=self.columns), _NOTHING
        if self.first_plan is not None:
            self.first_plan = self.mapped(self.first_plan)
        self.plans, self.n_own_nodes, self.order, self.labels = copy, self.n_nodes, None, None
        self.own_labels_in_use, self.entry_points = None, []

    def let_go(self, needs: Collection[str]) -> None:
        """Close its file, if that can be opened again. First read those of "samples", "labels",
        "weights" and "references" that the caller `needs`, so that it seldom has to be."""
        if isinstance(self.plans, Store) and self.n_samples is None:
            self.n_samples = self.plans.stream.known_count
        if "samples" in needs:
            self.count(as_stated=True)
        if "labels" in needs:
            self.survey()
        bookmark = self.plans.bookmark() if isinstance(self.plans, Store) else None
        if self.is_matched:
            self.own = self.own.replace(graph=None, ids=None)
        if bookmark is not None:
            self.own, self.plans = without_file(self.own, bookmark, needs, self.n_known), bookmark
            self.close()

    def without_annotations(self) -> Self:
        """Just what it takes to read its plans, to be sent to another process."""
        return replace(
            self,
            own=Annotations(),
            people=None,
            first_plan=None,
            bare_plans=(),
            files=contextlib.ExitStack(),
        )


def _has_same_nodes(one: DualGraph, other: DualGraph) -> bool:
    return (one.renumbering is None) == (other.renumbering is None) and one.has_shape_of(other)


def _facts_of(location: Location | None, plans: Ensemble) -> FileFacts:
    if location is None:
        return _NO_FILE
    facts = FileFacts(True, plans.format, plans.has_checksum, opened=location.as_opened())
    if (store := plans.store) is None:
        return facts
    return replace(
        facts,
        is_bare_pipe=store.location is location
        and not (store.is_seekable or store.stream.has_checksum),
        path=store.location.path,
        checksum=store.contents.checksum,
        holds=store.container.holds,
        encoding=store.encoding_options(),
    )


def _use_up(batches: Iterator[Batch]) -> None:
    for _ in batches:
        pass


def _unassigned_in(own: Annotations, given: int | None) -> int | None:
    if given is None:
        return own.unassigned
    if own.unassigned not in (None, given):
        raise OptionError(
            f"In {own.source} the label {own.unassigned} means no district, not {given}.",
            remedy="Give that, or leave out `unassigned=`.",
        )
    own.require_no_district_at(given)
    return given


def _bare(name: str, n_nodes: int, batches: Iterator[Batch]) -> Ensemble:
    return Ensemble(
        name=name, header=Annotations(), n_nodes=n_nodes, batches=batches, finish=Annotations
    )


def _put_aside(
    plans: Ensemble, new_file: Callable[[], IO[bytes]] | None, *, may_hold: bool
) -> tuple[Store | Bookmark | HeldPlan, int]:
    """With its number of samples."""
    if may_hold and new_file is None and 2 * plans.n_nodes <= _IN_MEMORY_BYTES:
        first, batches = look_ahead(plans.batches, 2)
        if len(first) == 1 and first[0].n_samples == 1:
            return HeldPlan(first_plan_of(first[0]).copy()), 1
        plans = replace(plans, batches=batches)
    return _copy_of(plans, new_file)


def _copy_of(
    plans: Ensemble, new_file: Callable[[], IO[bytes]] | None
) -> tuple[Store | Bookmark, int]:
    """With its number of samples."""
    with contextlib.ExitStack() as on_error:
        spooled = functools.partial(tempfile.SpooledTemporaryFile, _IN_MEMORY_BYTES)
        file: IO[bytes] = on_error.enter_context((new_file or spooled)())
        with scratch_writer(file) as writer:
            plans.write_to(writer)
        if new_file:
            file.close()
            return Bookmark(FileVersion.of(file.name, plans.name), False), writer.n_samples
        file.seek(0)
        location = Location(file, plans.name)
        weakref.finalize(location, on_error.pop_all().close)
    return Store(location), writer.n_samples
