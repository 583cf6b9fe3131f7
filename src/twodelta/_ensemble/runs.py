"""The runs that a call works on, and which of their samples.

A list of runs and the file that joins them are the same thing. `burn_in` and `thin` count within
each run, and a selection through all that are left.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import IO, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from twodelta._ensemble.selecting import rearranged
from twodelta._ensemble.source import Source
from twodelta._formats.ensemble import Ensemble, look_ahead, of_length
from twodelta._formats.options import ReadOptions
from twodelta._frames.batches import Batch
from twodelta._matching.indexes import beside_rows
from twodelta._matching.selection import Selection, Thinning
from twodelta._matching.shape_order import refuse_scattered_on
from twodelta._model.annotations import Annotations
from twodelta._model.runs import extents_of
from twodelta._model.samples import ENDLESS, Numbers, Samples, at, indices, shifted, wanted_between
from twodelta._model.shapes import NodeShapes
from twodelta._model.weights import Weights, array_of, pooled, weights_from
from twodelta._runtime.warn import warn
from twodelta.errors import FormatError


class Run(NamedTuple):
    source: Source
    offset: int  # the samples of the sources before
    extent: range  # its samples, as its source numbers them
    wanted: Numbers  # likewise, and rising


class Chosen(NamedTuple):
    """If the samples are wanted in another order, or more than once, `order` has the place of
    each among those of the runs."""

    runs: list[Run]
    order: Numbers | None

    @property
    def samples(self) -> Samples:
        """Counted through all the sources."""
        return Samples([shifted(run.wanted, run.offset) for run in self.runs], self.order)

    def run_of_each(self) -> NDArray[np.int64]:
        found = np.repeat(np.arange(len(self.runs)), [len(run.wanted) for run in self.runs])
        return found if self.order is None else found[indices(self.order)]


@dataclass(frozen=True)
class Runs:
    """`header` has the graph, shapes, unassigned label and references, which are fixed.

    `options` are those that the sources were read with, with the graph that they were matched to.
    """

    sources: list[Source]
    header: Annotations
    options: ReadOptions
    new_file: Callable[[int], Callable[[], IO[bytes]] | None]  # for a copy of source i
    thinning: Thinning = field(default_factory=Thinning)
    selection: Selection | None = None

    @property
    def name(self) -> str:
        first = self.sources[0].name
        return first if len(self.sources) == 1 else f"{first} and the runs joined to it"

    @property
    def n_nodes(self) -> int:
        """The first plan's length. With no plans it is the graph's, or 0."""
        with_plans = (each.n_nodes for each in self.sources if each.first_plan is not None)
        return next(with_plans, 0) or len(self.header.ids or ()) or self.sources[0].n_nodes

    @property
    def keeps_all(self) -> bool:
        return self.selection is None and self.thinning.keeps_all

    def select(self, thinning: Thinning, selection: Selection | None) -> Self:
        if selection is not None and selection.series is not None:
            selection = replace(selection, series=self.beside_rows(selection.series, "the mask"))
        return replace(self, thinning=thinning, selection=selection)

    def beside_rows(self, given: Any, what: str) -> Any:
        """A value for each sample, where some sources may be data frames."""
        for source in self.sources:
            given = beside_rows(given, what, source.index)
        return given

    def count_samples(self) -> None:
        """Find each source's number, which may take copying a lone one."""
        for source in self.sources:
            if source.count() is None:
                source.put_aside()

    def at_rest(self) -> Self:
        """With each source counted, and in a store that has the shared nodes and labels."""
        for index, source in enumerate(self.sources):
            source.apply_map(self.options, self.new_file(index))
            source.count(as_stated=True)
        return replace(self, header=self.latest_header())

    def latest_header(self) -> Annotations:
        """With the names and references that a lone source has brought since it was opened."""
        if len(self.sources) > 1:
            return self.header
        return self.sources[0].finish().with_nodes_of(self.header)

    def check_order_on(self, shapes: NodeShapes | None) -> None:
        """That of each source's first plan, if there is no graph to have checked it."""
        for source in self.sources:
            if shapes is not None and source.first_plan is not None:
                plan, graph = source.mapped(source.first_plan), self.header.graph
                order = self.options.node_order
                refuse_scattered_on(shapes, source.name, plan, self.header.unassigned, graph, order)

    # Which samples. These go by the samples that are known: all, or those that have been read.

    def _whole_runs(self) -> Iterator[Run]:
        offset = 0
        for source in self.sources:
            for extent in source.extents(source.n_known):
                yield Run(source, offset, extent, self.thinning.within(extent))
            offset += source.n_known

    def _selected(self, runs: Sequence[Run]) -> Samples:
        """Counted through what thinning leaves."""
        n_left = sum(len(run.wanted) for run in runs)
        if self.selection is None:
            return Samples([range(n_left)])
        within_runs = [shifted(run.wanted, -run.extent.start) for run in runs]
        selection = self.selection.by_sample([range(n_left)], within_runs)
        return Samples.of(selection.resolve(n_left, self.name))

    def chosen(self) -> Chosen:
        runs = list(self._whole_runs())
        selected = self._selected(runs)
        wanted = _among([run.wanted for run in runs], selected.rising().numbers(), 0)
        runs = [run._replace(wanted=own) for run, own in zip(runs, wanted, strict=True)]
        return Chosen(runs, selected.order)

    def warn_of_emptied_runs(self, chosen: Chosen) -> None:
        emptied = [run for run in chosen.runs if run.extent and not len(run.wanted)]
        if self.selection is not None and self.selection.is_range and len(chosen.samples):
            # Whoever asks for one stretch does not expect some of every run.
            emptied = [
                run
                for run in emptied
                if run.source.n_samples is not None and not self.thinning.within(run.extent)
            ]
        if emptied:
            source = emptied[0].source
            extents = source.extents(source.n_known)
            index = f"run {extents.index(emptied[0].extent)} of " if len(extents) > 1 else ""
            others = f", or of {len(emptied) - 1:,} more runs" if len(emptied) > 1 else ""
            warn(f"The selection leaves no sample of {index}{source.name}{others}.")

    def refuse_weights_in_columns(self) -> None:
        """Release 1.1.0 let a run with no weights have a column that is named as they are."""
        for source in self.sources:
            own = source.annotations
            for name in own.columns_like_weights() if own.weights is None else ():
                raise FormatError(
                    f"{source.name} has no weights, but a column {name!r:.40}.",
                    remedy="To make it the weights, save its plans anew with twodelta.save(path, "
                    "reader, weights=...). To do without, give `weights=False`. To leave it out, "
                    "give `drop='weights'`.",
                )

    def weights(self, chosen: Chosen) -> Weights | None:
        """Of the chosen samples. Those of several runs are scaled to a mean of 1 in each."""
        if all(source.annotations.weights is None for source in self.sources):
            return None
        parts = []
        for source in self.sources:
            column, n = source.annotations.weights, source.n_known
            parts.append(np.ones(n) if column is None else array_of(column, n, source.name))
        weights = np.concatenate(parts)[indices(chosen.samples.numbers())]
        return pooled(weights, chosen.run_of_each())

    # Reading

    def ensemble(self, *, keeps_runs: bool = True, keeps_weights: bool = True) -> Ensemble:
        """The chosen plans, to be read once. Unless it `keeps_runs`, their weights are pooled."""
        if self.selection is not None and self.selection.needs_count:
            self.count_samples()
        first, batches = look_ahead(self._batches(), 1)
        return Ensemble(
            name=self.name,
            header=self.header if keeps_weights else self.header.replace(weights=None),
            n_nodes=first[0].n_nodes if first else self.n_nodes,
            batches=batches,
            finish=partial(self._finish, keeps_runs, keeps_weights),
            count=self._count,
            run_starts=self._run_starts(),
        )

    def _run_starts(self) -> Callable[[], list[int]]:
        """A lone source may tell of its runs only as it is read, and is not counted for this."""
        first, selection = self.sources[0], self.selection
        if len(self.sources) > 1 or (selection is not None and selection.needs_count):

            def of_all() -> list[int]:
                self.count_samples()
                runs = self._finish(keeps_runs=True, keeps_weights=False).runs
                return [extent.start for extent in extents_of(runs, len(self.chosen().samples))]

            return cache(of_all)
        selected = range(ENDLESS) if selection is None else selection.within(range(ENDLESS))
        starts, n_seen, latest, n_left = [0], 0, 0, 0

        def so_far() -> list[int]:
            nonlocal n_seen, latest, n_left
            new, n_seen = first.runs[n_seen:], len(first.runs)
            for start in sorted(run["start"] for run in new if run["start"] > latest):
                n_left += len(self.thinning.within(range(latest, start)))
                latest, n_kept = start, len(wanted_between(selected, 0, n_left))
                if n_kept > starts[-1]:
                    starts.append(n_kept)
            return starts

        return so_far

    def _batches(self) -> Iterator[Batch]:
        selected = Samples([range(ENDLESS)])
        if self.selection is not None and self.selection.needs_count:
            selected = self._selected(list(self._whole_runs()))
        elif self.selection is not None:
            selected = Samples.of(self.selection.within(range(ENDLESS)))
        batches = self._rising(selected.rising().numbers())
        if len(self.sources) > 1:
            batches = of_length(self.n_nodes, batches, self.name)
        yield from batches if selected.order is None else rearranged(batches, selected.order)
        if not self.keeps_all:
            self.warn_of_emptied_runs(self.chosen())

    def _rising(self, selected: Numbers) -> Iterator[Batch]:
        def wanted_of(source: Source, n_before: int) -> Samples:
            # A source that goes back and forth may have a run for every sample.
            whole = range(ENDLESS if source.n_samples is None else source.n_samples)
            extents = [whole] if self.thinning.keeps_all else source.extents()
            return Samples(_among(map(self.thinning.within, extents), selected, n_before))

        n_before = 0
        for source in self.sources:
            yield from source.read(None if self.keeps_all else partial(wanted_of, source, n_before))
            n_before += sum(
                len(self.thinning.within(run)) for run in source.extents(source.n_known)
            )

    def _count(self) -> int | None:
        if any(source.count() is None for source in self.sources):
            return None
        return len(self.chosen().samples)

    def _finish(self, keeps_runs: bool, keeps_weights: bool) -> Annotations:
        whole = self.latest_header()
        if len(self.sources) > 1:
            parts = [(self._labelled(source), source.n_known) for source in self.sources]
            whole = whole.join(parts)
        if not keeps_weights:  # they are not read, so that faulty ones are no obstacle
            whole = whole.replace(weights=None)
        runs = list(self._whole_runs())
        if not self.thinning.keeps_all:
            whole = whole.take(Chosen(runs, None).samples, self.thinning.as_given())
        if self.selection is not None:
            whole = whole.take(self._selected(runs))
        if whole.weights is None or len(runs) == 1:
            return whole
        chosen = self.chosen()
        if keeps_runs and len(whole.runs) >= sum(len(run.wanted) > 0 for run in chosen.runs):
            return whole
        weights = self.weights(chosen)
        assert weights is not None
        return whole.replace(weights=weights_from(weights, len(weights)))

    def _labelled(self, source: Source) -> Annotations:
        own = source.annotations
        return own if source.labels is None else own.relabel(None, source.labels.tolist())


def _among(runs: Iterable[Numbers], selected: Numbers, n_before: int) -> Iterator[Numbers]:
    """Of each run's samples, the selected ones, which rise and count on from `n_before`."""
    for samples in runs:
        yield at(samples, wanted_between(selected, n_before, n_before + len(samples)))
        n_before += len(samples)
