"""Any one source, opened as it is: a file in any format, a Reader, or plans in memory."""

import contextlib
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from twodelta._formats import arrays, stored, table, zipped
from twodelta._formats.content import Content
from twodelta._formats.ensemble import Ensemble
from twodelta._formats.graphs import load_graph
from twodelta._formats.options import ReadOptions
from twodelta._frames.batches import Batch
from twodelta._frames.cursor import Cursor
from twodelta._io.location import Location
from twodelta._matching.foreign import may_name_nodes
from twodelta._runtime.warn import warn
from twodelta._store.store import HasStore, store_of
from twodelta.errors import TruncatedError


def is_file(source: object) -> bool:
    if isinstance(source, Cursor):  # a reader's iterator, whose `read` gives plans
        return False
    if may_name_nodes(source):  # which may take any attribute for an id or an updater
        return False
    return isinstance(source, str | os.PathLike | Location) or hasattr(source, "read")


def open_plans(
    source: Any, options: ReadOptions, files: contextlib.ExitStack
) -> tuple[Ensemble, Location | None]:
    """With its file, if it has one. `files` closes what was opened here."""
    if isinstance(source, HasStore):
        store = store_of(source)
        annotations = store.annotations
        if "graph" in vars(source):  # which it has loaded, or its user has set
            graph = vars(source)["graph"]
            annotations = annotations.replace(graph=None if graph is None else load_graph(graph))
        return stored.ensemble_in(store, annotations), store.location
    if not is_file(source):
        return arrays.of_plans(source, options), None
    location = source if isinstance(source, Location) else Location(source)
    files.callback(location.close)
    content = Content(location)
    if not zipped.recognises(content):
        return _read(content, options), location
    member = zipped.ZipMember(content)
    files.callback(member.content.location.close)
    plans = _read(member.content, options)

    def verify_rest() -> None:
        plans.verify_rest()
        member.verify_rest()

    batches = _and_then(plans.batches, member.verify_rest)
    unzipped = replace(plans, batches=batches, bytes_read=member.progress, verify_rest=verify_rest)
    return unzipped, location


def _and_then(batches: Iterator[Batch], check: Callable[[], None]) -> Iterator[Batch]:
    yield from batches
    check()


def _read(content: Content, options: ReadOptions) -> Ensemble:
    format = table.named(options.format) if options.format else table.of_content(content)
    plans = format.read(content, options)
    if format.container is not None:
        return plans
    first, plans = replace(
        plans,
        batches=_up_to_a_tear(plans.batches, options.recover),
        bytes_read=content.progress,
        verify_rest=lambda: content.verify_rest(recover=options.recover),
    ).look_ahead(1)
    if not first:
        warn(f"{content.name} holds no plans.")
    return plans


def _up_to_a_tear(batches: Iterator[Batch], recover: bool) -> Iterator[Batch]:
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
