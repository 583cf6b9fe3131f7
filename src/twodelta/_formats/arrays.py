"""Plans that are in memory already, or that an iterable makes."""

import itertools
from collections.abc import Iterable, Iterator, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._formats.ensemble import Ensemble
from twodelta._formats.options import ReadSettings
from twodelta._formats.parsed import Findings, ParsedEnsemble, in_batches
from twodelta._frames.batches import PlanBatch
from twodelta._frames.labels import to_labels
from twodelta._frames.memory import Labels, rows_per_batch
from twodelta._model.foreign_plans import is_frame, is_series, may_name_nodes
from twodelta._model.labels import LabelParser
from twodelta._model.named_plans import PlanJoiner
from twodelta.errors import PlanError


class _GivenFindings(Findings):
    def __init__(self, unassigned: int | None) -> None:
        super().__init__("the plans given")
        self.parser = LabelParser(self.name, unassigned)

    @property
    def label_names(self) -> list[Any] | None:
        return self.parser.names


def of_plans(plans: Any, settings: ReadSettings) -> Ensemble:
    """Rows of plans, or one plan. Those that name their nodes are joined to the settings' graph."""
    findings = _GivenFindings(settings.unassigned)
    joiner = PlanJoiner(settings.graph, settings.key)
    parser = findings.parser
    if is_frame(plans):
        plans = joiner.rows_of(plans, parser)
    elif _is_one_plan(plans):
        plans = [plans]
    elif is_series(plans):
        plans = list(plans)
    if hasattr(plans, "ndim") and hasattr(plans, "__array__"):
        # An array on disk, such as h5py's or Dask's, is sliced and never loaded whole.
        if plans.ndim != 2 or not hasattr(plans, "dtype"):
            plans = np.asanyarray(plans)
        if plans.ndim == 0:
            raise PlanError("Expected rows of plans, not one number.")
        if plans.ndim == 1 and _starts_with_label(plans):
            plans = plans[np.newaxis]
        if plans.ndim > 1:
            n_samples, n_nodes = len(plans), plans.shape[-1]
            findings.graph = joiner.joined_graph
            return ParsedEnsemble(findings, _slices(plans), n_samples=n_samples, n_nodes=n_nodes)
    if not isinstance(plans, Iterable) or isinstance(plans, str | bytes):
        raise PlanError(f"Expected rows of plans, not {type(plans).__name__}.")
    checked = _checked(plans, joiner, parser, findings)
    if isinstance(plans, list | tuple) or settings.is_sorted:
        # The first shows whether they name their nodes. A sampler is not started just for that.
        first = list(itertools.islice(checked, 1))
        checked = itertools.chain(first, checked)
    return ParsedEnsemble(findings, in_batches(checked))


def _is_one_plan(plans: Any) -> bool:
    if is_series(plans):
        return _starts_with_label(plans.iloc[:1].tolist())
    return may_name_nodes(plans) or (isinstance(plans, list | tuple) and _starts_with_label(plans))


def _starts_with_label(items: Any) -> bool:
    return len(items) > 0 and _is_label(items[0])


def _is_label(item: object) -> bool:
    return isinstance(item, str) or not (isinstance(item, Sized) or may_name_nodes(item))


def _slices(rows: NDArray[Any]) -> Iterator[PlanBatch]:
    if rows.ndim != 2:
        to_labels(rows, 2)  # which refuses them
    if len(rows) and not rows.shape[1]:
        raise PlanError("The plans are empty.")
    size = rows_per_batch(rows.shape[1])
    for start in range(0, len(rows), size):
        yield PlanBatch.of(to_labels(rows[start : start + size], 2, start))


def _checked(
    plans: Iterable[object], joiner: PlanJoiner, parser: LabelParser, findings: Findings
) -> Iterator[Labels]:
    n_nodes = 0
    for index, plan in enumerate(plans):
        try:
            labels = to_labels(joiner.labels_of(plan, parser))
        except PlanError as error:
            raise PlanError(f"Plan {index}: {error.problem}", remedy=error.advice) from None
        if not len(labels):
            raise PlanError(f"Plan {index} is empty.")
        if index == 0:
            n_nodes = len(labels)
            parser.go_on_from(parser.names)
            findings.graph = joiner.joined_graph
        if len(labels) != n_nodes:
            raise PlanError(
                f"Plan {index} has {len(labels):,} nodes, but earlier plans have {n_nodes:,}."
            )
        yield labels
