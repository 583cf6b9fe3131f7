"""Plans that a parser finds in another tool's file, and what it learns beside them."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._formats.ensemble import Ensemble, look_ahead
from twodelta._formats.found_weights import FoundWeights
from twodelta._frames.batches import Batch, PlanBatch
from twodelta._frames.memory import Labels, empty_plans, rows_per_batch
from twodelta._graph.dual import DualGraph
from twodelta._matching.labels import LabelNames
from twodelta._model.annotations import Annotations
from twodelta._model.assets import METADATA, Asset
from twodelta._model.columns import STEP, ColumnBuilder
from twodelta._model.lazy import Lazy
from twodelta._model.runs import Run, new_run
from twodelta.errors import FormatError, TruncatedError

_MAX_ROWS = 4096  # in a batch, so that a slow source is not waited on for long
_MOST_REFERENCES = 100
_MOST_LOSSES = 100


class Findings:
    """A parser fills these in as it reads. The graph and ids are known by the first plan."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.graph: DualGraph | None = None
        self.ids: Sequence[Hashable] | None = None
        self.metadata: Any = None
        self.references: dict[str, Labels] = {}
        self.reference_names: dict[str, list[Any]] = {}
        self.runs: list[Run] = []
        self.n_samples = 0  # so far, for a parser that notes steps
        self.weights = FoundWeights(name)
        self.losses: dict[str, bool] = {}
        self._steps = ColumnBuilder()
        self._first_number: int | None = None
        self._last_number = 0
        self._labels = LabelNames(name, None)

    def label_parser(self, unassigned: int | None) -> LabelNames:
        """The one whose names these findings will have."""
        self._labels = LabelNames(self.name, unassigned)
        return self._labels

    @property
    def label_names(self) -> list[Any] | None:
        return self._labels.names

    def add_steps(self, steps: NDArray[np.int64], *, are_names: bool = False) -> None:
        """The file's own numbers for its next samples. Where they go back, a new run begins.

        Numbers in names may be in any order, so those have to go back to the very first.
        """
        if not len(steps):
            return
        if self._first_number is None:
            self._first_number = self._last_number = int(steps[0])
        if len(steps) > 1 or steps[0] < self._last_number:
            goes_back = steps < np.append(self._last_number, steps[:-1])
            if are_names:
                goes_back &= steps == self._first_number
            for index in np.flatnonzero(goes_back).tolist():
                self.begin_run(self.n_samples + index)
        if not are_names and len(self._steps) == self.n_samples:  # a column has no holes
            self._steps.extend(steps)
        self._last_number = int(steps[-1])
        self.n_samples += len(steps)

    def begin_run(self, start: int, metadata: object = None) -> None:
        """Call it before the batch that has that sample is given out."""
        if start and not self.runs:
            self.runs.append(new_run(self.metadata))
        if not self.runs or self.runs[-1]["start"] < start:
            self.runs.append(new_run(metadata) | {"start": start})

    def add_reference(
        self, name: str, districts: Labels | Sequence[Any], where: Callable[[int], str] = str
    ) -> None:
        """Its districts are its own, so they may be names beside plans with numbers."""
        labels = LabelNames(f"the reference {name!r:.60}", self._labels.unassigned)
        is_parsed = isinstance(districts, np.ndarray)
        plan = np.array(districts) if is_parsed else labels.labels_of(list(districts), where)
        # Runs that were put together may each have it.
        has_same_names = self.reference_names.get(name) == labels.names
        if name in self.references and not (
            has_same_names and np.array_equal(self.references[name], plan)
        ):
            raise FormatError(
                f"{self.name} has two references called {name!r:.60}.",
                remedy="Rename one. If they are samples, number them.",
            )
        self.references[name] = plan
        if labels.names is not None:
            self.reference_names[name] = labels.names
        if len(self.references) > _MOST_REFERENCES:
            raise FormatError(
                f"{self.name} has over {_MOST_REFERENCES} plans with names, such as {name!r:.60}, "
                "among others with none. They may be references or samples.",
                remedy="Number all the samples, or name all the plans.",
            )

    def leave_behind(self, what: str, *, misleads: bool = False) -> None:
        """Note something that the file has and we do not read, and whether its plans need it."""
        if len(self.losses) < _MOST_LOSSES:
            self.losses[what] = misleads or self.losses.get(what, False)

    def _names_of_references(self) -> dict[str, list[Any]]:
        """Beside plans with names, a reference's numbers must not pass for their labels."""
        names = {}
        for key, plan in self.references.items() if self.label_names else ():
            used = set(np.unique(plan).tolist()) - {self._labels.unassigned}
            names[key] = [each if each in used else None for each in range(int(plan.max()) + 1)]
        return names | self.reference_names

    def annotations(self) -> Annotations:
        assets = {}
        if self.metadata is not None:
            assets[METADATA] = Lazy(partial(Asset.of_json, METADATA, self.metadata))
        return Annotations(
            self.name,
            graph=self.graph,
            ids=self.ids,
            label_names=None if self.label_names is None else list(self.label_names),
            columns={STEP: self._steps.column()} if len(self._steps) else {},
            weights=self.weights.column(self.runs),
            references=dict(self.references),
            reference_names=self._names_of_references(),
            runs=self.runs,
            assets=assets,
            losses=dict(self.losses),
        )


def parsed_ensemble(
    findings: Findings, batches: Iterable[Batch], *, n_samples: int | None = None, n_nodes: int = 0
) -> Ensemble:
    """Give `n_samples` and `n_nodes` if the source states them. The first plan is read here."""
    try:
        first, rest = look_ahead(iter(batches), 1)
    except TruncatedError as error:  # which a caller that recovers has yet to deal with
        first, rest = [], _raising(error)
    header = findings.annotations()
    return Ensemble(
        name=findings.name,
        header=header,
        n_nodes=first[0].n_nodes if first else n_nodes or len(header.ids or ()),
        batches=rest,
        finish=findings.annotations,
        count=lambda: n_samples,
        runs_so_far=lambda: findings.runs,
    )


def _raising(error: Exception) -> Iterator[Batch]:
    yield from ()
    raise error


def in_batches(plans: Iterable[Labels]) -> Iterator[PlanBatch]:
    """Plans of one length, gathered. A FormatError comes after the plans before it."""
    rows, n_rows = empty_plans(0, 0), 0
    try:
        for plan in plans:
            if n_rows == 0:
                rows = empty_plans(min(rows_per_batch(len(plan)), _MAX_ROWS), len(plan))
            rows[n_rows] = plan
            n_rows += 1
            if n_rows == len(rows):
                n_rows = 0
                yield PlanBatch.of(rows)
    except FormatError:
        if n_rows:
            yield PlanBatch.of(rows[:n_rows])
        raise
    if n_rows:
        yield PlanBatch.of(rows[:n_rows])
