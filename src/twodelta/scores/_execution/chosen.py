"""The samples that a call works on: their runs, their weights and their labels."""

import contextlib
import operator
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from twodelta._ensemble.door import open_runs, sources_in
from twodelta._ensemble.runs import Runs
from twodelta._ensemble.source import Source
from twodelta._ensemble.transfer import warn_of_losses
from twodelta._formats.options import ReadOptions
from twodelta._frames.labels import to_labels
from twodelta._frames.memory import Labels
from twodelta._io import progress
from twodelta._matching.indexes import by_sample
from twodelta._matching.labels import labels_in
from twodelta._matching.selection import Select, Selection, Thinning
from twodelta._model.samples import Numbers, indices, shifted
from twodelta._model.weights import Weights, as_weights
from twodelta._runtime.forks import cached_property
from twodelta.errors import OptionError, PlanError
from twodelta.scores._engine.scorer import ScoredLabels
from twodelta.scores._execution.cluster import Cluster, path_of
from twodelta.scores._execution.stored_weights import StoredWeights
from twodelta.scores._execution.tracking import Portion
from twodelta.scores._results.pooling import Pooling

_MAX_WORKERS = 1024
_WORTH_A_NEW_START = 4096  # samples between two that are wanted


@dataclass(frozen=True, kw_only=True)
class Choice:
    """Which samples, how much each counts, and who works on them. Checked before any is read."""

    thinning: Thinning
    selection: Selection | None
    weights: bool | ArrayLike  # whether to use the stored ones, or else the caller's
    workers: int
    client: object

    @classmethod
    def parse(
        cls,
        burn_in: int | None = None,
        thin: int | None = None,
        select: Select = None,
        weights: bool | ArrayLike | None = False,
        workers: int = 1,
        client: object = None,
    ) -> Self:
        if not 1 <= operator.index(workers) <= _MAX_WORKERS:
            raise OptionError(f"workers must be from 1 to {_MAX_WORKERS:,}, not {workers}.")
        if client is not None and not hasattr(client, "nthreads"):
            raise TypeError(f"client is a dask.distributed.Client, not {type(client).__name__}.")
        if client is not None and workers != 1:
            raise OptionError("Give workers for threads here or a client for a cluster, not both.")
        if weights is None or isinstance(weights, bool | np.bool_):
            weights = weights is None or bool(weights)
        elif np.ndim(weights) == 0:
            raise OptionError(
                f"weights is True, False, or a number for each sample, not {weights!r:.60}."
            )
        else:
            as_weights(weights)
        return cls(
            thinning=Thinning.of(burn_in, thin),
            selection=Selection.of_option(select),
            weights=weights,
            workers=workers,
            client=client,
        )

    @property
    def keeps_all(self) -> bool:
        return self.selection is None and self.thinning.keeps_all

    def for_the_record(self) -> list[dict[str, Any]]:
        steps: list[dict[str, Any]] = []
        if not self.thinning.keeps_all:
            steps.append(self.thinning.as_given())
        if self.selection is not None:
            steps.append({"select": self.selection.describe()})
        return steps


@contextlib.contextmanager
def runs_to_score(
    source: object,
    reading: ReadOptions,
    choice: Choice,
    needs: Iterable[str] = (),
    *,
    streams: bool = False,
) -> Iterator[tuple[Runs, Cluster | None]]:
    """`needs` are those of `Source.let_go` that the choice does not imply. A call that `streams`
    leaves the weights in their files, unless it is the workers who open those."""
    sources, wanted = sources_in(source), {"samples", *needs}
    if choice.weights is True and (not streams or choice.client is not None):
        wanted.add("weights")
    if not choice.keeps_all:
        wanted.add("labels")
    cluster = None
    if choice.client is not None:
        sources, cluster = list(map(path_of, sources)), Cluster(choice.client)
    elsewhere = None if cluster is None else partial(cluster.open_sources, needs=wanted)
    with open_runs(sources, reading, needs=wanted, elsewhere=elsewhere) as runs:
        yield runs, cluster


class ChosenSamples:
    """Until `survey`, the labels are taken to be those of each source's first plan."""

    def __init__(self, runs: Runs, choice: Choice, districts: Labels | None = None) -> None:
        if choice.client is None:  # or else each worker brings its own share to rest
            runs = runs.at_rest()
        self.choice, self._districts = choice, districts
        self.runs = runs.select(choice.thinning, choice.selection)
        self.sources, self.header, self.n_nodes = runs.sources, runs.header, runs.n_nodes
        # These are read now, since the header's file may be closed between two passes.
        self._unassigned, self._names = self.header.unassigned, self.header.label_names
        self._refuse_range_of_several_runs()
        self.chosen = self.runs.chosen()
        self.runs.warn_of_emptied_runs(self.chosen)
        self.n_rows = len(self.chosen.samples)
        self._labels: tuple[int, ScoredLabels] | None = None  # with how many were then surveyed
        self._stored: StoredWeights | None = None
        self._mean_weights = [1.0] * len(self.chosen.runs)
        self._given = None if isinstance(choice.weights, bool) else self._checked(choice.weights)
        if choice.weights is True:
            self.runs.refuse_weights_in_columns()
        annotations = [source.annotations for source in self.sources]
        if choice.weights is True and any(each.weights is not None for each in annotations):
            stored = StoredWeights(self.portions(), [run.wanted for run in self.chosen.runs])
            self._mean_weights = stored.means
            self._stored = stored if any((each != 1).any() for each in stored.pieces()) else None
        for each in annotations:  # a score does not depend on what its districts are called
            warn_of_losses(each.misleading_losses(["label_names", "weights"]), "the result")

    def _refuse_range_of_several_runs(self) -> None:
        selection = self.choice.selection
        if selection is None or not selection.is_range or selection.describe() == ":":
            return
        n_runs = sum(bool(run) for source in self.sources for run in source.extents())
        if n_runs > 1:
            raise OptionError(
                f"There are {n_runs:,} runs, so the selection {selection.describe()} could count "
                "within each or through them all.",
                remedy="Within each run, use `burn_in=` and `thin=`. Through them all, list the "
                "samples.",
            )

    @property
    def has_weights(self) -> bool:
        return self._stored is not None or self._given is not None

    @cached_property
    def weights(self) -> Weights | None:
        """Of all the rows."""
        return self._given if self._stored is None else self.runs.weights(self.chosen)

    def pieces_of_weights(self) -> Iterator[Weights]:
        """The same, if there are any and the rows are in the order of the sources."""
        if self._stored is not None:
            yield from self._stored.pieces()
        elif self._given is not None:
            yield self._given

    def pooling(self) -> Pooling:
        sizes = [len(run.wanted) for run in self.chosen.runs]
        if self.chosen.order is not None:  # a sample may have several rows
            sizes = list(map(len, self.within_runs()))
        return Pooling.of(sizes, self._mean_weights)

    def _checked(self, given: ArrayLike) -> Weights:
        n_samples = sum(source.n_known for source in self.sources)
        whole = [range(len(run.extent)) for run in self.chosen.runs]
        numberings = [range(n_samples)], whole, [self.places()], self.within_runs()
        given = self.runs.beside_rows(given, "the weights")
        weights = as_weights(by_sample(given, "the weights", *numberings))
        if len(weights) == n_samples:
            return weights[self.places()]
        if len(weights) == self.n_rows:
            return weights
        selected = "" if self.n_rows == n_samples else f", of which {self.n_rows:,} are selected"
        raise PlanError(f"There are {len(weights):,} weights for {n_samples:,} samples{selected}.")

    def weights_for_the_record(self) -> dict[str, str]:
        if self.choice.weights is True:
            return {"weights": "stored"} if self.has_weights else {}
        return {"weights": "ignored" if self.choice.weights is False else "given"}

    def places(self) -> NDArray[np.int64]:
        """Of the rows, among all the samples of one source after another."""
        return indices(self.chosen.samples.numbers())

    def within_runs(self) -> list[Numbers]:
        """Each run's rows, as its samples counted from its own start."""
        runs = self.chosen.runs
        if self.chosen.order is None:
            return [shifted(run.wanted, -run.extent.start) for run in runs]
        run_of = self.chosen.run_of_each()
        if (np.diff(run_of) < 0).any():
            raise OptionError(
                "A table keeps the rows of each run together, and these indices go back to an "
                "earlier run. Sort them."
            )
        by_run = np.split(self.places(), run_of.searchsorted(np.arange(1, len(runs))))
        return [own - run.offset - run.extent.start for run, own in zip(runs, by_run, strict=True)]

    def portions(self) -> list[Portion]:
        """One for each source. Runs that follow on are one part, and empty ones are none."""
        by_source: dict[Source, list[Numbers]] = {}
        for run in self.chosen.runs:
            if len(run.wanted):
                parts = by_source.setdefault(run.source, [])
                if parts and _follows_on(run.wanted, parts[-1]):
                    parts[-1] = range(parts[-1][0], run.wanted[-1] + 1)
                else:
                    parts += _cut_at_gaps(run.wanted)
        return [Portion(source, parts) for source, parts in by_source.items()]

    def survey(self) -> bool:
        """Make the first pass. Returns whether it had still to be made."""
        sources = [source for source in self.sources if not source.is_surveyed]
        total = sum(source.n_known for source in sources)
        for source in sources:
            source.n_read = 0
        progress.follow(" samples", lambda: (sum(source.n_read for source in sources), total))
        for source in sources:
            source.survey()
        return bool(sources)

    def labels(self) -> ScoredLabels:
        if not self.choice.keeps_all:
            self.survey()  # scoring would not come upon the labels that the selection leaves out
        if self._labels is None or self._labels[0] != self._n_surveyed():
            labels = self._labels_so_far()
            self._labels = self._n_surveyed(), labels
        return self._labels[1]

    def _n_surveyed(self) -> int:
        return sum([source.is_surveyed for source in self.sources])

    def _labels_so_far(self) -> ScoredLabels:
        unassigned = self._unassigned
        found = [districts_among(source.known_labels(), unassigned) for source in self.sources]
        if self._districts is None:
            districts = found[0] if len(found) == 1 else labels_in(np.concatenate(found))
        else:
            districts = districts_among(self._districts, unassigned)
        if not len(districts) and any(source.n_known for source in self.sources):
            if self.survey():
                return self._labels_so_far()
            if unassigned is not None:
                raise PlanError("The plans have no district: all their nodes are unassigned.")
        if self._districts is not None:
            for source, own in zip(self.sources, found, strict=True):
                _require_among(districts, own, source.name)
        return ScoredLabels(districts, unassigned, self._names)


def _require_among(districts: Labels, labels: Labels, name: str) -> None:
    if others := set(labels.tolist()).difference(districts.tolist()):
        raise PlanError(
            f"{name} has the label {min(others)}, which is not among the districts given.",
            remedy="Add it, or leave out `districts=`.",
        )


def _cut_at_gaps(wanted: Numbers) -> list[Numbers]:
    """A part is followed through every sample, whereas the way to the next is jumped or skipped."""
    if isinstance(wanted, range) and wanted.step <= _WORTH_A_NEW_START:
        return [wanted]
    samples = indices(wanted)
    return list(np.split(samples, np.flatnonzero(np.diff(samples) > _WORTH_A_NEW_START) + 1))


def _follows_on(samples: Numbers, before: Numbers) -> bool:
    are_unbroken = all(isinstance(each, range) and each.step == 1 for each in (samples, before))
    return are_unbroken and samples[0] == before[-1] + 1


def districts_among(labels: Labels, unassigned: int | None) -> Labels:
    return labels if unassigned is None else labels[labels != unassigned]


def parse_districts(districts: Iterable[int]) -> Labels:
    try:
        return np.unique(to_labels(list(districts)))
    except (PlanError, TypeError):
        raise OptionError(
            f"districts lists labels from 0 to 65535, such as range(1, 14), not {districts!r:.60}."
        ) from None
