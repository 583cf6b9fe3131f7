"""Plans that a parser finds in another tool's file, and what it learns beside them."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._formats.ensemble import Ensemble, Progress
from twodelta._formats.found_weights import FoundWeights
from twodelta._frames.batches import PlanBatch
from twodelta._frames.memory import Labels, empty_plans, rows_per_batch
from twodelta._matching.labels import LabelNames
from twodelta._model.annotations import Annotations
from twodelta._model.assets import METADATA, Asset
from twodelta._model.columns import STEP, ColumnBuilder
from twodelta._model.graph import DualGraph
from twodelta._model.lazy import Lazy
from twodelta._model.runs import Run
from twodelta.errors import FormatError

_MAX_ROWS = 4096  # in a batch, so that a slow source is not waited on for long


class Findings:
    """A parser fills these in as it reads. The graph and ids are known by the first plan."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.graph: DualGraph | None = None
        self.ids: Sequence[Hashable] | None = None
        self.metadata: Any = None
        self.references: dict[str, Labels] = {}
        self.runs: list[Run] = []
        self.weights = FoundWeights(name)
        self.losses: dict[str, bool] = {}
        self._steps = ColumnBuilder()
        self._labels = LabelNames(name, None)

    def label_parser(self, unassigned: int | None) -> LabelNames:
        """The one whose names these findings will have."""
        self._labels = LabelNames(self.name, unassigned)
        return self._labels

    @property
    def label_names(self) -> list[Any] | None:
        return self._labels.names

    def add_steps(self, steps: Sequence[int] | NDArray[np.int64]) -> None:
        """The file's own numbers for its next samples. After a sample without one, add no more."""
        self._steps.extend(np.asarray(steps, np.int64))

    def leave_behind(self, what: str, *, misleads: bool = False) -> None:
        """Note something that the file has and we do not read, and whether its plans need it."""
        self.losses[what] = misleads or self.losses.get(what, False)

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
            weights=self.weights.column(),
            references=self.references,
            runs=self.runs,
            assets=assets,
            losses=dict(self.losses),
        )


class ParsedEnsemble(Ensemble):
    """Give `n_samples` and `n_nodes` if the source states them."""

    def __init__(
        self,
        findings: Findings,
        batches: Iterable[PlanBatch],
        *,
        n_samples: int | None = None,
        n_nodes: int = 0,
    ) -> None:
        super().__init__(findings.name, iter(batches), Progress())
        self._findings, self._n_samples, self._n_nodes = findings, n_samples, n_nodes

    def annotations(self) -> Annotations:
        return self._findings.annotations()

    def count(self) -> int | None:
        return self._n_samples

    def n_nodes_if_empty(self) -> int:
        return self._n_nodes or super().n_nodes_if_empty()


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


def noting_steps(
    plans: Iterable[tuple[Labels, int | None]], findings: Findings
) -> Iterator[Labels]:
    """The plans, whose steps are noted until one has none."""
    has_steps = True
    for plan, step in plans:
        if step is None:
            has_steps = False
        elif has_steps:
            findings.add_steps([step])
        yield plan
