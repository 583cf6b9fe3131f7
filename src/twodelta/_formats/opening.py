"""Any source of plans, opened as an Ensemble."""

import contextlib
import os
from collections.abc import Iterator
from functools import partial
from typing import Any

from twodelta._api.reader import Reader
from twodelta._formats import alignment, arrays, ben, table
from twodelta._formats.content import Content
from twodelta._formats.ensemble import Block, Ensemble
from twodelta._formats.options import Reading
from twodelta._frames.cursor import Cursor
from twodelta._io.location import Location
from twodelta._warn import warn
from twodelta.errors import TruncatedError


def is_file(source: object) -> bool:
    if isinstance(source, Cursor):  # a reader's iterator, whose `read` gives plans
        return False
    return isinstance(source, str | os.PathLike | Location) or hasattr(source, "read")


@contextlib.contextmanager
def opened(source: Any, reading: Reading) -> Iterator[Ensemble]:
    """Stream a path or binary file in any format, a Reader, an array or an iterable of plans.

    With a graph, the plans are in its node order. A Reader or a file object stays open.
    """
    with contextlib.ExitStack() as stack:
        if is_file(source):
            file = source if isinstance(source, Location) else Location(source)
            stack.callback(file.close)
            plans = _read(Content(file), reading)
        else:
            plans = ben.of_reader(source) if isinstance(source, Reader) else arrays.of_plans(source)
        alignment.align(plans, reading)
        yield plans


def _read(content: Content, reading: Reading) -> Ensemble:
    found = table.named(reading.format) if reading.format else table.of_content(content)
    plans = found.read(content, reading)
    if not found.is_container:
        plans.progress = content.progress
        plans.check_rest = partial(content.check_rest, recover=reading.recover)
        plans.pass_through(partial(_to_the_tear, recover=reading.recover))
        if not plans.peek():  # the first plan may also bring ids and label names
            warn(f"{content.name} holds no plans.")
    return plans


def _to_the_tear(blocks: Iterator[Block], *, recover: bool) -> Iterator[Block]:
    n_samples = 0
    try:
        for block in blocks:
            n_samples += block.n_samples
            yield block
    except TruncatedError as error:
        message = f"{error} It has {n_samples:,} whole samples before that."
        if not recover:
            advice = " Read them with recover=True or --recover." if n_samples else ""
            raise TruncatedError(message + advice, offset=error.offset, sample=n_samples) from None
        warn(f"{message} Only those are read.")
