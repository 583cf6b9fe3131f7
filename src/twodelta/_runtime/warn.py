"""Warnings that point at the caller's line, however deep in the package they arise."""

import contextlib
import inspect
import warnings
from collections.abc import Iterator
from contextvars import ContextVar

from twodelta.errors import TwoDeltaWarning

_OURS = "twodelta.", "contextlib"  # through which our context managers are entered
_held: ContextVar[list[Warning]] = ContextVar("held")


@contextlib.contextmanager
def held_back() -> Iterator[list[Warning]]:
    """Collects this thread's warnings, for a process whose user is elsewhere."""
    token = _held.set([])
    try:
        yield _held.get()
    finally:
        _held.reset(token)


def warn(problem: str, *, remedy: str | None = None) -> None:
    give(TwoDeltaWarning(problem, remedy=remedy))


def give(warning: Warning) -> None:
    held = _held.get(None)
    if held is not None:
        held.append(warning)
        return
    frame, level = inspect.currentframe(), 1
    while frame and str(frame.f_globals.get("__name__")).startswith(_OURS):
        frame, level = frame.f_back, level + 1
    warnings.warn(warning, stacklevel=level)
