"""How far a call is, for another thread to show."""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeAlias

HowFar: TypeAlias = Callable[[], tuple[int, int | None]]  # so far, and in all


@dataclass
class Progress:
    """A call changes this as it goes from one part of its work to the next."""

    step: tuple[str, HowFar] = "B", lambda: (0, None)  # with its unit
    samples_written: Callable[[], int] | None = None  # where few bytes stand for many


_watched: ContextVar[Progress] = ContextVar("watched")


@contextlib.contextmanager
def watching() -> Iterator[Progress]:
    """That of the calls which this thread makes meanwhile."""
    token = _watched.set(Progress())
    try:
        yield _watched.get()
    finally:
        _watched.reset(token)


def follow(unit: str, how_far: HowFar) -> None:
    _watched.get(Progress()).step = unit, how_far


def follow_writing(samples_written: Callable[[], int]) -> None:
    _watched.get(Progress()).samples_written = samples_written
