"""Warnings that point at the caller's line, however deep in the package they arise."""

import contextlib
import inspect
import warnings
from collections.abc import Iterator
from contextvars import ContextVar

from twodelta.errors import TwoDeltaWarning

_held: ContextVar[list[str]] = ContextVar("held")


@contextlib.contextmanager
def held_back() -> Iterator[list[str]]:
    """Collects this thread's warnings, for a process whose user is elsewhere."""
    token = _held.set([])
    try:
        yield _held.get()
    finally:
        _held.reset(token)


def warn(message: str, category: type[Warning] = TwoDeltaWarning) -> None:
    held = _held.get(None)
    if held is not None:
        held.append(message)
        return
    frame, level = inspect.currentframe(), 1
    while frame and str(frame.f_globals.get("__name__")).startswith("twodelta."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
