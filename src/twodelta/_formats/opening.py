"""Any one source, opened as it is: a file in any format, a Reader, or plans in memory."""

import contextlib
import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Sized
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._core import MAX_NODES
from twodelta._formats import stored, table
from twodelta._formats.content import Content, ZipMember, is_zip
from twodelta._formats.ensemble import Ensemble
from twodelta._formats.findings import Findings, in_batches
from twodelta._formats.options import ReadOptions
from twodelta._frames.batches import Batch, PlanBatch
from twodelta._frames.cursor import Cursor
from twodelta._frames.labels import to_labels
from twodelta._frames.memory import Labels, rows_per_batch
from twodelta._io.location import Location
from twodelta._matching.foreign import as_rows, is_array, is_frame, is_series, may_name_nodes
from twodelta._matching.indexes import counts_from_zero, refuse_named_rows
from twodelta._matching.labels import LabelNames
from twodelta._matching.plans import PlanMatcher
from twodelta._model.runs import new_run, with_last_unfinished
from twodelta._runtime.warn import warn
from twodelta._store.store import HasStore, store_of
from twodelta.errors import PlanError, TruncatedError


def is_file(source: object) -> bool:
    if isinstance(source, Cursor):  # a reader's iterator, whose `read` gives plans
        return False
    if may_name_nodes(source) or is_frame(source):  # which may have any id as an attribute
        return False
    return isinstance(source, str | os.PathLike | Location) or hasattr(source, "read")


def open_plans(
    source: Any, options: ReadOptions, files: contextlib.ExitStack
) -> tuple[Ensemble, Location | None]:
    """With its file, if it has one. `files` closes what was opened here."""
    if isinstance(source, HasStore):
        store = store_of(source)
        return stored.ensemble_in(store, store.annotations_to_copy()), store.location
    if not is_file(source):
        plans = _of_plans(source, options)
        if plans.n_nodes > MAX_NODES:  # which no file could be read with
            raise PlanError(f"The plans have {plans.n_nodes:,} nodes, and the limit is 2^27.")
        return plans, None
    location = source if isinstance(source, Location) else Location(source)
    files.callback(location.close)
    content = Content(location)
    if not is_zip(content):
        return _read(content, options), location
    member = ZipMember(content)
    files.callback(member.content.location.close)
    plans = _read(member.content, options)

    def verify_rest() -> None:
        plans.verify_rest()
        member.verify_rest()

    batches = _and_then(plans.batches, member.verify_rest)
    unzipped = replace(plans, batches=batches, bytes_read=member.progress, verify_rest=verify_rest)
    return replace(unzipped, has_checksum=True), location


def _and_then(batches: Iterator[Batch], check: Callable[[], None]) -> Iterator[Batch]:
    yield from batches
    check()


def _read(content: Content, options: ReadOptions) -> Ensemble:
    format = table.of_source(content, options)
    if format.read is None:
        plans = stored.read(content, options)
        return replace(plans, format=format.name, has_checksum=content.has_checksum)
    findings = Findings(content.name, options)
    batches = _up_to_a_tear(format.read(content, findings), findings, options.recover)
    first, plans = findings.ensemble(batches).look_ahead(1)
    if not first:
        warn(f"{content.name} holds no plans.")
    return replace(
        plans,
        format=format.name,
        has_checksum=content.has_checksum or findings.has_checksum,
        bytes_read=content.progress,
        verify_rest=partial(content.verify_rest, recover=options.recover),
    )


def _up_to_a_tear(batches: Iterable[Batch], findings: Findings, recover: bool) -> Iterator[Batch]:
    n_samples = 0
    try:
        for batch in batches:
            n_samples += batch.n_samples
            yield batch
    except TruncatedError as error:
        problem = f"{error.problem} It has {n_samples:,} whole samples before that."
        if not recover:
            remedy = "Read them with `recover=True`." if n_samples else None
            raise TruncatedError(
                problem, offset=error.offset, sample=n_samples, remedy=remedy
            ) from None
        warn(f"{problem} Only those are read.")
        findings.runs = with_last_unfinished(findings.runs or [new_run(findings.metadata)])


def _of_plans(plans: Any, options: ReadOptions) -> Ensemble:
    """Rows of plans, or one plan. All but a bare array are put in the graph's order here."""
    findings = Findings("the plans given", options)
    matcher = PlanMatcher(options.nodes, node_order=options.node_order)

    def note_nodes() -> None:
        if matcher.nodes is not None and not matcher.takes_bare_plans_as_they_are:
            findings.graph, findings.ids = options.graph, matcher.nodes.graph.ids

    if is_frame(plans):
        plans = matcher.rows_of(plans, findings.labels)
        note_nodes()
    elif _is_one_plan(plans):
        if is_series(plans) and counts_from_zero(plans.index):
            _refuse_file(plans.iloc[0])
        plans = [plans]
    elif is_series(plans):
        refuse_named_rows(plans)
        plans = list(plans)
    if is_array(plans):
        plans = as_rows(plans)
        if plans.ndim == 0:
            raise PlanError("Expected rows of plans, not one number.")
        if plans.ndim == 1 and _starts_with_label(plans):
            _refuse_file(plans[0])
            plans = plans[np.newaxis]
        if plans.ndim > 1:
            findings.stated_samples, findings.stated_nodes = len(plans), plans.shape[-1]
            return findings.ensemble(_slices(plans))
    if not isinstance(plans, Iterable) or isinstance(plans, str | bytes):
        raise PlanError(f"Expected rows of plans, not {type(plans).__name__}.")
    matched = _matched(plans, matcher, findings.labels)
    # A sampler makes just one plan before the caller's other arguments have been checked.
    first = [PlanBatch.of(np.array([plan])) for plan in itertools.islice(matched, 1)]
    note_nodes()
    return findings.ensemble(itertools.chain(first, in_batches(matched)))


def _refuse_file(first: object) -> None:
    """For the first of what should be plans or districts. A glob's order is not to be relied on."""
    if isinstance(first, os.PathLike) or (isinstance(first, str) and os.path.isfile(first)):
        raise PlanError(
            f"Several files, such as {os.fspath(first)}, have to come as a list.",
            remedy="Give sorted(files).",
        )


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
        if index == 0:
            _refuse_file(plan)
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
