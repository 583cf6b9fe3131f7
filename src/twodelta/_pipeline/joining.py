"""Several runs as one ensemble."""

import contextlib
import dataclasses
import json
import os
from collections.abc import Collection, Generator, Iterator, Sequence

import numpy as np

from twodelta._codecs.encoding import EncodingOptions
from twodelta._formats.ensemble import Ensemble, Progress
from twodelta._formats.options import ReadSettings
from twodelta._frames.batches import Batch, PlanBatch, expanded
from twodelta._frames.memory import N_LABELS
from twodelta._model import ids
from twodelta._model.annotations import Annotations
from twodelta._model.labels import add_name, no_names_yet
from twodelta._model.permutation import moved_positions
from twodelta._model.selection import Thinning
from twodelta._pipeline.alignment import aligned, in_order
from twodelta._pipeline.selecting import thinned
from twodelta._pipeline.sources import opened
from twodelta._warn import warn
from twodelta.errors import FormatError


@contextlib.contextmanager
def joined(
    sources: Sequence[object], settings: ReadSettings, thinning: Thinning, holds: Collection[str]
) -> Iterator[Ensemble]:
    """The first run gives the graph, metadata and assets. The others are opened in their turn.

    `holds` has the kinds of annotations that will be wanted.
    """
    n_bytes = _total_size(sources)  # which also finds a missing file before any work is done
    with opened(sources[0], settings) as whole_first:
        first = thinned(whole_first, thinning)
        if len(sources) == 1:
            yield first
        else:
            whole = _Joined(first, sources[1:], settings, thinning, holds, n_bytes)
            with contextlib.closing(whole):
                yield whole


def _total_size(sources: Sequence[object]) -> int | None:
    sizes = [os.path.getsize(each) for each in sources if isinstance(each, str | os.PathLike)]
    return sum(sizes) if len(sizes) == len(sources) and all(sizes) else None


def _refusal(run: Ensemble, reason: str, remedy: str | None = None) -> FormatError:
    problem = f"{run.name} cannot be joined to the runs before it: {reason}."
    return FormatError(problem, remedy=remedy)


def _warn_if_only_one_is_reordered(run: Ensemble, first: Ensemble) -> None:
    for reordered, other in (run, first), (first, run):
        if other.annotations().kinds() & {"graph", "ids"}:
            continue
        if moved_positions(reordered.annotations().assets, reordered.name) is not None:
            warn(
                f"The nodes of {reordered.name} were reordered, and {other.name} is taken to have "
                "that order too.",
                remedy="If it has the first order, give that graph as `graph=`.",
            )


class _Joined(Ensemble):
    def __init__(
        self,
        first: Ensemble,
        later: Sequence[object],
        settings: ReadSettings,
        thinning: Thinning,
        holds: Collection[str],
        n_bytes: int | None,
    ) -> None:
        self._reading = self._read(later)
        name = f"{first.name} and the runs joined to it"
        super().__init__(name, self._reading, Progress(self._bytes_read))
        self._settings, self._thinning = settings, thinning
        self._holds, self._n_bytes = holds, n_bytes
        self._first_run, self._first_annotations = first, first.annotations()
        self._current: Ensemble | None = first
        self._finished: list[tuple[Annotations, int]] = []
        self._n_finished_bytes = 0
        self._graph = self._first_annotations.graph  # of the first run that has one
        self._n_nodes = len(self._first_annotations.ids or ())
        self._has_plans = False
        self._names: _SharedNames | None = None

    def close(self) -> None:
        self._reading.close()

    def annotations(self) -> Annotations:
        parts = self._finished.copy()
        if self._current is not None:
            parts.append(self._part_for(self._current))
        names = None if self._names is None else list(self._names.names)
        return self._first_annotations.join(parts).replace(label_names=names)

    def _part_for(self, run: Ensemble) -> tuple[Annotations, int]:
        n_samples, annotations = run.n_samples_read, run.annotations()
        if self._names is not None and n_samples:
            annotations = annotations.relabel(self._names.names, self._names.labels_for(run))
        part = annotations.as_run(run.name, n_samples, self._first_annotations, self._holds)
        return part, n_samples

    def encoding_options(self) -> EncodingOptions:
        return self._first_run.encoding_options()

    def verify_rest(self) -> None:
        if self._current is not None:
            self._current.verify_rest()

    def _bytes_read(self) -> tuple[int, int | None]:
        current = self._current
        n_current = 0 if current is None else current.progress.bytes_read()[0]
        return self._n_finished_bytes + n_current, self._n_bytes

    def _read(self, later: Sequence[object]) -> Generator[Batch, None, None]:
        yield from self._batches_of(self._first_run)
        for source in later:
            with opened(source, self._settings, self._first_annotations.graph) as run:
                yield from self._batches_of(thinned(self._in_the_first_order(run), self._thinning))
        self._warn_if_only_some_are_weighted()

    def _warn_if_only_some_are_weighted(self) -> None:
        with_plans = [part for part, n_samples in self._finished if n_samples]
        unweighted = [part for part in with_plans if part.weights is None]
        if 0 < len(unweighted) < len(with_plans):
            warn(
                f"{unweighted[0].runs[0]['source']} has no weights, and other runs do. "
                "Each sample without one gets the weight 1."
            )

    def _in_the_first_order(self, run: Ensemble) -> Ensemble:
        first, annotations = self._first_annotations, run.annotations()
        if self._settings.graph is None:
            _warn_if_only_one_is_reordered(run, self._first_run)
        if annotations.graph is not None:
            self._graph = self._graph or annotations.graph
            if not annotations.graph.has_shape_of(self._graph):
                raise _refusal(
                    run,
                    "its graph has other ids, another order or other edges",
                    "If it is only the order, give `graph=`.",
                )
        elif first.graph is not None:
            return aligned(run, dataclasses.replace(self._settings, graph=first.graph))
        if "ids" not in annotations.kinds() | first.kinds():
            return run
        if annotations.ids is None or first.ids is None:
            raise _refusal(run, "only some name their nodes", "Give `graph=`.")
        whose = self._first_run.name
        order = ids.match(run.name, annotations.ids, first.ids, whose, allow_gaps=False)
        graph = None if annotations.graph is None else annotations.graph.reordered(order)
        return in_order(run, order, graph=graph, node_ids=first.ids)

    def _batches_of(self, run: Ensemble) -> Iterator[Batch]:
        self._current = run
        if run.first_batch() is not None:
            has_names = run.annotations().label_names is not None
            if self._has_plans and has_names != (self._names is not None):
                raise _refusal(run, "only some have text labels")
            unassigned = self._first_annotations.unassigned
            if run.annotations().unassigned != unassigned:
                reason = "they differ in which label, if any, means no district"
                raise _refusal(run, reason, "If it is one for all, give `unassigned=`.")
            self._has_plans = True
            batches = self._of_the_same_length(run)
            if has_names:
                self._names = self._names or self._first_names()
                batches = self._names.renumbered(run, batches)
            yield from batches
        self._finished.append(self._part_for(run))
        self._current = None
        self._n_finished_bytes += run.progress.bytes_read()[0]

    def _first_names(self) -> "_SharedNames":
        names = _SharedNames(self._first_annotations.unassigned)
        if "references" in self._first_annotations.kinds():
            # They have the first run's labels, even if none of its plans is kept.
            names.labels_for(self._first_run)
        return names

    def _of_the_same_length(self, run: Ensemble) -> Iterator[Batch]:
        self._n_nodes = self._n_nodes or run.n_nodes()
        for batch in run.batches():
            other = batch.find_other_length(self._n_nodes)
            if other is not None:
                _, length = other
                raise _refusal(
                    run, f"its plans have {length:,} nodes and theirs have {self._n_nodes:,}"
                )
            yield batch


class _SharedNames:
    """One label for each name, where runs may have given the same text labels different numbers."""

    def __init__(self, unassigned: int | None) -> None:
        self._unassigned = unassigned
        self.names = no_names_yet(unassigned)
        self._labels: dict[str, int] = {}  # by the name as JSON, since it may be a list

    def renumbered(self, run: Ensemble, batches: Iterator[Batch]) -> Iterator[PlanBatch]:
        for batch in expanded(batches):
            labels = self.labels_for(run)  # a text file may bring new names with any plan
            if len(self.names) > N_LABELS or batch.rows.max() >= len(labels):
                raise FormatError(f"The labels of {run.name} outnumber their names, or 65,536.")
            yield PlanBatch(np.array(labels, np.uint16)[batch.rows], batch.counts)

    def labels_for(self, run: Ensemble) -> list[int]:
        """The shared label of each of the run's own."""
        names = run.annotations().label_names or ()
        return [self._label_of(label, name) for label, name in enumerate(names)]

    def _label_of(self, own_label: int, name: object) -> int:
        if self._unassigned is not None and (name is None or own_label == self._unassigned):
            return self._unassigned
        key = json.dumps(name)
        if key not in self._labels:
            self._labels[key] = add_name(self.names, len(self._labels), name, self._unassigned)
        return self._labels[key]
