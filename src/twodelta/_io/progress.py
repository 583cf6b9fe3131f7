"""How far a call is, and the bar that shows it."""

import contextlib
import threading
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


def follow(unit: str, how_far: HowFar) -> None:
    _watched.get(Progress()).step = unit, how_far


def follow_writing(samples_written: Callable[[], int]) -> None:
    _watched.get(Progress()).samples_written = samples_written


@contextlib.contextmanager
def progress_bar(is_wanted: bool, delay: float = 0) -> Iterator[None]:
    """On standard error, for the calls that this thread makes meanwhile, after `delay` seconds.

    Another thread draws it, since a few bytes may keep one call to a writer busy for long.
    """
    if not is_wanted or _watched.get(None) is not None:
        yield
        return
    watched, finished = Progress(), threading.Event()
    thread = threading.Thread(target=_draw, args=(watched, finished, delay), daemon=True)
    token = _watched.set(watched)
    try:
        thread.start()
        yield
    finally:
        _watched.reset(token)
        finished.set()
        thread.join(1)  # a signal during an import can leave other threads' imports stuck


def _draw(watched: Progress, finished: threading.Event, delay: float) -> None:
    from tqdm import tqdm

    # With miniters=0 the clock runs on while a few bytes turn into many plans.
    with tqdm(unit_scale=True, miniters=0, mininterval=0, leave=False, delay=delay) as bar:
        is_last = False
        while not is_last:
            is_last = finished.wait(0.1)
            unit, how_far = watched.step
            done, total = how_far()
            if unit != bar.unit or done < bar.n:
                bar.unit, bar.n, bar.last_print_n = unit, 0, 0
            if unit == "B" and watched.samples_written:
                bar.set_postfix_str(f"{watched.samples_written():,} samples written", refresh=False)
            bar.total = total
            bar.update(done - bar.n)
