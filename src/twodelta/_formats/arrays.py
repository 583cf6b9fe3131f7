"""Plans that are in memory already, or that an iterable makes."""

import itertools
from collections.abc import Iterable, Iterator, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._formats.ensemble import Ensemble
from twodelta._formats.options import ReadOptions
from twodelta._formats.parsed import Findings, in_batches, parsed_ensemble
from twodelta._frames.batches import PlanBatch
from twodelta._frames.labels import to_labels
from twodelta._frames.memory import Labels, rows_per_batch
from twodelta._matching.foreign import is_frame, is_series, may_name_nodes
from twodelta._matching.labels import LabelNames
from twodelta._matching.plans import PlanMatcher
from twodelta.errors import PlanError


def of_plans(plans: Any, options: ReadOptions) -> Ensemble:
    """Rows of plans, or one plan. All but a bare array are put in the graph's order here."""
    findings = Findings("the plans given")
    matcher = PlanMatcher(options.nodes, node_order=options.node_order)
    labels = findings.label_parser(options.unassigned)

    def note_nodes() -> None:
        findings.graph = options.graph
        findings.ids = None if matcher.nodes is None else matcher.nodes.graph.ids

    if is_frame(plans):
        plans = matcher.rows_of(plans, labels)
        note_nodes()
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
            return parsed_ensemble(findings, _slices(plans), n_samples=n_samples, n_nodes=n_nodes)
    if not isinstance(plans, Iterable) or isinstance(plans, str | bytes):
        raise PlanError(f"Expected rows of plans, not {type(plans).__name__}.")
    matched = _matched(plans, matcher, labels)
    # A sampler makes just one plan before the caller's other arguments have been checked.
    first = [PlanBatch.of(np.array([plan])) for plan in itertools.islice(matched, 1)]
    note_nodes()
    return parsed_ensemble(findings, itertools.chain(first, in_batches(matched)))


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


def _matched(plans: Iterable[object], matcher: PlanMatcher, names: LabelNames) -> Iterator[Labels]:
    n_nodes = 0
    for index, plan in enumerate(plans):
        try:
            labels = matcher.labels_of(plan, names)
        except PlanError as error:
            raise PlanError(f"Plan {index}: {error.problem}", remedy=error.advice) from None
        if not len(labels):
            raise PlanError(f"Plan {index} is empty.")
        n_nodes = n_nodes or len(labels)
        if len(labels) != n_nodes:
            raise PlanError(
                f"Plan {index} has {len(labels):,} nodes, but earlier plans have {n_nodes:,}."
            )
        yield labels
