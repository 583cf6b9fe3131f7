"""One call's sources, scores and workers, all checked before any sample is scored."""

import dataclasses
import operator
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias, TypeVar, Unpack

import numpy as np

from twodelta._formats import Ensemble, ReadingOptions, options
from twodelta._formats.opening import opened
from twodelta._frames.labels import to_labels
from twodelta._frames.memory import Labels
from twodelta._options import OptionError
from twodelta._pipeline.convert import runs_in
from twodelta.errors import PlanError
from twodelta.scores._engine.basis import Score
from twodelta.scores._engine.changes import Follower
from twodelta.scores._engine.scorer import Block, Scorer, Stretch
from twodelta.scores._execution import cluster as _cluster
from twodelta.scores._execution import references as _references
from twodelta.scores._execution import threads as _threads
from twodelta.scores._execution.sources import Run, common_length
from twodelta.scores._results.saving import Origin

T = TypeVar("T")
Report: TypeAlias = Callable[[int, int | None], None]  # work done, and in all


def unreported(done: int, total: int | None) -> None:
    pass


class Part(NamedTuple):
    """The samples of one run that are scored, as its source numbers them."""

    run: Run
    wanted: range
    row: int  # of the first among all the results


class Reference(NamedTuple):
    districts: Labels
    block: Block


class Job:
    """Until `survey`, the labels are taken to be those of each source's first plan."""

    def __init__(
        self,
        source: object,
        scores: Mapping[str, Score],
        *,
        workers: int = 1,
        districts: Iterable[int] | None = None,
        references: Mapping[str, object] | None = None,
        fill: Mapping[str, object] | None = None,
        select: slice | None = None,
        client: object = None,
        report: Report = unreported,
        **reading: Unpack[ReadingOptions],
    ) -> None:
        _check(scores, workers, select, client, references=references, fill=fill)
        self._workers, self._select = workers, select
        self._given = None if districts is None else _as_districts(districts)
        sources, settled = runs_in(source), options.settle(**reading)
        self.origin = Origin.of(sources[0]) if len(sources) == 1 and select is None else None
        self._runs: list[Run] = []
        self._cluster = None
        if client is not None:
            sources = list(map(_cluster.path_of, sources))
        if client is not None and settled.graph is not None:
            self._bind(scores, settled, fill or {}, references or {})
        else:
            with opened(sources[0], settled) as plans:
                settled = dataclasses.replace(settled, graph=plans.graph)
                self._bind(scores, settled, fill or {}, references or {})
                if client is None:
                    self._add(plans, report)
        if client is None:
            for later in sources[1:]:
                with opened(later, settled) as plans:
                    self._add(plans, report)
        else:
            self._cluster = _cluster.Cluster(client, settled, self._scorer)
            self._runs = self._cluster.survey(sources)
        self._n_nodes = common_length(self._runs)
        for name, plan in self._reference_plans.items():
            _references.compare(name, plan, self._runs)

    def _bind(
        self,
        scores: Mapping[str, Score],
        reading: options.Reading,
        fill: Mapping[str, object],
        references: Mapping[str, object],
    ) -> None:
        self._scorer = Scorer(scores, reading.graph, fill)
        self._reference_plans = {
            name: _references.plan_of(name, given, reading, fill)
            for name, given in references.items()
        }

    def _add(self, plans: Ensemble, report: Report) -> None:
        self._runs.append(Run.of(plans, lambda: report(*plans.progress())))

    def survey(self, report: Report = unreported) -> bool:
        """Make the first pass. Returns whether it had still to be made."""
        runs, done = [run for run in self._runs if not run.is_surveyed], 0
        total = sum(run.n_samples for run in runs)

        def tick(n_samples: int) -> None:
            nonlocal done
            report(done := done + n_samples, total)

        for run in runs:
            run.survey(tick)
        return bool(runs)

    def districts(self) -> Labels:
        if self._select is not None:
            self.survey()  # scoring would not come upon the labels that the selection leaves out
        districts = self._given
        if districts is None:
            districts = np.unique(np.concatenate([run.labels for run in self._runs]))
        for run in self._runs:
            if len(others := np.setdiff1d(run.labels, districts)):
                raise PlanError(
                    f"{run.name} has the label {others[0]}, which is not among the districts "
                    "given. Add it, or leave out districts= or --districts."
                )
        self._scorer.check_size(self._n_nodes, len(districts))
        return districts

    def parts(self) -> list[Part]:
        """One for each run, those that were joined in a bundle too."""
        parts, row = [], 0
        for run in self._runs:
            starts = [0, *(start for start in run.starts if 0 < start < run.n_samples)]
            for start, stop in pairwise([*starts, run.n_samples]):
                parts.append(Part(run, range(start, stop)[self._select or slice(None)], row))
                row += len(parts[-1].wanted)
        return parts

    def empty_block(self) -> Block:
        return self._scorer.block(self._scorer.engine(self._n_nodes, self.districts()), range(0))

    def references(self) -> dict[str, Reference]:
        scored = {}
        for name, plan in self._reference_plans.items():
            with opened(plan, options.Reading()) as plans:
                run = Run.of(plans)
            # A user's function may rely on the ensemble's columns, so they are kept if they fit.
            districts = self.districts()
            districts = districts if np.isin(run.labels, districts).all() else run.labels
            with run.following(0, districts) as follower:
                stretch = Stretch.of(follower, range(1))
                [block] = self._scorer.blocks(self._scorer.engine(len(plan), districts), stretch)
            scored[name] = Reference(districts, block)
        return scored

    def results(self, deliver: Callable[[int, Block], T]) -> Generator[T, None, None]:
        """What `deliver(first row, block)` returns, in order. Workers may call it out of order."""
        districts = self.districts()
        parts = [
            (part.run, part.wanted, partial(_at_its_row, deliver, part))
            for part in _merged(self.parts())
        ]

        def followed() -> Iterator[tuple[Follower, range, Callable[[Block], T]]]:
            for run, wanted, take in parts:
                with run.following(wanted.start, districts) as follower:
                    yield follower, wanted, take

        if self._cluster:
            yield from self._cluster.spread(parts, districts)
        elif self._workers > 1:
            yield from _threads.spread(
                self._scorer, self._n_nodes, districts, followed(), self._workers
            )
        else:
            engine = self._scorer.engine(self._n_nodes, districts)
            for follower, wanted, take in followed():
                yield from map(take, self._scorer.blocks(engine, Stretch.of(follower, wanted)))


def _at_its_row(deliver: Callable[[int, Block], T], part: Part, block: Block) -> T:
    return deliver(part.row + part.wanted.index(block.samples[0]), block)


def _merged(parts: list[Part]) -> list[Part]:
    """Parts that follow on in one source are read in one go, and empty ones not at all."""
    merged: list[Part] = []
    for part in filter(operator.attrgetter("wanted"), parts):
        last, wanted = merged[-1] if merged else None, part.wanted
        if last and last.run is part.run and (last.wanted.stop, 1) == (wanted.start, wanted.step):
            merged[-1] = last._replace(wanted=range(last.wanted.start, wanted.stop))
        else:
            merged.append(part)
    return merged


def _as_districts(districts: Iterable[int]) -> Labels:
    try:
        return np.unique(to_labels(list(districts)))
    except (PlanError, TypeError):
        raise OptionError(
            f"districts lists labels from 0 to 65535, such as range(1, 14), not {districts!r:.60}."
        ) from None


def _check(scores: object, workers: int, select: object, client: object, **others: Any) -> None:
    if not isinstance(scores, Mapping) or not scores:
        raise TypeError("scores maps names to scores, such as {'cuts': scores.CutEdges()}.")
    for name, score in scores.items():
        if not isinstance(name, str) or not name:
            raise TypeError(f"A score's name is text, not {name!r:.60}.")
        if isinstance(score, type):
            raise TypeError(f"The score {name!r} is a class. Call it: {score.__name__}(...).")
        if not isinstance(score, Score):
            raise TypeError(
                f"The score {name!r} is {score!r:.60}, not one of twodelta.scores. "
                "Wrap a function in OfPlans or OfTallies."
            )
    if not 1 <= operator.index(workers) <= 1024:
        raise OptionError(f"workers must be from 1 to 1,024, not {workers}.")
    if client is not None and not hasattr(client, "nthreads"):
        raise TypeError(f"client is a dask.distributed.Client, not {type(client).__name__}.")
    if client is not None and workers != 1:
        raise OptionError("Give workers= for threads here or client= for a cluster, not both.")
    if select is not None and (not isinstance(select, slice) or select.indices(0)[2] < 0):
        raise OptionError(f"select is a forward slice, such as slice(1000, None), not {select!r}.")
    for option, value in others.items():
        if value is not None and not isinstance(value, Mapping):
            raise TypeError(f"{option} is a mapping from names, not {type(value).__name__}.")
