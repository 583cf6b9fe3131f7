"""Any source of plans, opened as an Ensemble."""

import contextlib
import dataclasses
import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from twodelta._api.graph import load_graph
from twodelta._api.reader import Reader, store_of
from twodelta._formats import arrays, table, zipped
from twodelta._formats.content import Content
from twodelta._formats.ensemble import Annotated, Ensemble, Stage
from twodelta._formats.options import ReadSettings
from twodelta._formats.stored import StoredEnsemble
from twodelta._frames.batches import Batch
from twodelta._frames.cursor import Cursor
from twodelta._io.location import Location
from twodelta._model.foreign_plans import may_name_nodes
from twodelta._model.graph import DualGraph
from twodelta._pipeline.alignment import aligned
from twodelta._store import containers
from twodelta._warn import warn
from twodelta.errors import OptionError, TruncatedError


def is_file(source: object) -> bool:
    if isinstance(source, Cursor):  # a reader's iterator, whose `read` gives plans
        return False
    if may_name_nodes(source):  # which may take any attribute for an id or an updater
        return False
    return isinstance(source, str | os.PathLike | Location) or hasattr(source, "read")


def runs_in(source: object) -> list[Any]:
    """A list may hold runs, or be one: a list of plans, or a plan."""
    if not isinstance(source, list | tuple):
        return [source]
    if not source:
        raise OptionError("The list of sources is empty.")
    first = source[0]
    if may_name_nodes(first):
        return [source]
    holds_runs = is_file(first) or isinstance(first, Reader) or _is_rows(first)
    return list(source) if holds_runs else [source]


def _is_rows(value: Any) -> bool:
    if isinstance(value, list | tuple) and value and may_name_nodes(value[0]):
        return True
    return np.ndim(value) == 2


@contextlib.contextmanager
def opened(
    source: Any, settings: ReadSettings, hint: DualGraph | None = None
) -> Iterator[Ensemble]:
    """Stream a path or binary file in any format, a Reader, an array or an iterable of plans.

    With a graph, the plans are in its node order. A Reader or a file object stays open.
    `hint` is a graph that says which ids are nodes, for a caller that will align them itself.
    """
    reading = settings if settings.graph is not None else dataclasses.replace(settings, graph=hint)
    with contextlib.ExitStack() as stack:
        if is_file(source):
            location = source if isinstance(source, Location) else Location(source)
            stack.callback(location.close)
            content = Content(location)
            if zipped.recognises(content):
                member = zipped.ZipMember(content)
                stack.callback(member.content.location.close)
                plans: Ensemble = zipped.Unzipped(_read(member.content, reading), member)
            else:
                plans = _read(content, reading)
        elif isinstance(source, Reader):
            plans = _of_reader(source)
        else:
            plans = arrays.of_plans(source, reading)
        yield aligned(_with_unassigned(plans, settings.unassigned), settings)


def reads_with_threads(source: object) -> bool:
    """Whether it is a path whose container can be decoded on several."""
    if not isinstance(source, str | os.PathLike) or not os.path.isfile(source):
        return False
    with contextlib.closing(Location(source)) as location:
        return containers.by_content(location).reads_with_threads


def _with_unassigned(plans: Ensemble, label: int | None) -> Ensemble:
    if label is None:
        return plans
    annotations = plans.annotations()
    if annotations.unassigned not in (None, label):
        raise OptionError(
            f"In {plans.name} the label {annotations.unassigned} means no district, not {label}.",
            remedy="Give that, or leave out `unassigned=`.",
        )
    annotations.with_source(plans.name).require_no_district_at(label)
    return Annotated(plans, lambda own: own.with_unassigned(label))


def _of_reader(reader: Reader) -> Ensemble:
    """The graph is the reader's, which its user may have set."""
    store = store_of(reader)
    graph = None if reader.graph is None else load_graph(reader.graph)
    return StoredEnsemble(store, store.annotations.replace(graph=graph))


def _read(content: Content, settings: ReadSettings) -> Ensemble:
    format = table.named(settings.format) if settings.format else table.of_content(content)
    plans = format.read(content, settings)
    if format.container is not None:
        return plans
    plans = _Imported(plans, content, settings.recover)
    if plans.first_batch() is None:  # the first plan may also bring ids and label names
        warn(f"{content.name} holds no plans.")
    return plans


class _Imported(Stage):
    """What every other tool's file needs around its parser: progress, a torn end, a checksum."""

    def __init__(self, parsed: Ensemble, content: Content, recover: bool) -> None:
        super().__init__(parsed, _up_to_a_tear(parsed, recover))
        self._content, self._recover = content, recover
        self.progress.bytes_read = content.progress

    def verify_rest(self) -> None:
        self._content.verify_rest(recover=self._recover)


def _up_to_a_tear(parsed: Ensemble, recover: bool) -> Iterator[Batch]:
    try:
        yield from parsed.batches()
    except TruncatedError as error:
        n_samples = parsed.n_samples_read
        problem = f"{error.problem} It has {n_samples:,} whole samples before that."
        if not recover:
            remedy = "Read them with `recover=True`." if n_samples else None
            raise TruncatedError(
                problem, offset=error.offset, sample=n_samples, remedy=remedy
            ) from None
        warn(f"{problem} Only those are read.")
