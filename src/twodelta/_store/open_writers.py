"""This process's open writers, which its end has to finish and a forked child has to disown."""

import atexit
import contextlib
import os
import sys
import threading
import weakref
from typing import Protocol

from twodelta._io.destination import Destination
from twodelta._runtime.forks import at_fork


class OpenWriter(Protocol):
    def close_at_exit(self) -> None: ...

    def disown(self) -> None: ...


# Holding the destination keeps the collector from closing a file before its dropped writer is done.
_OPEN: dict[Destination, "weakref.ref[OpenWriter]"] = {}
_watched_worker: int | None = None


def add(writer: OpenWriter, destination: Destination) -> None:
    _OPEN[destination] = weakref.ref(writer)
    _watch_end_of_worker()


def remove(destination: Destination) -> None:
    _OPEN.pop(destination, None)


def _all() -> list[OpenWriter]:
    writers = [reference() for reference in list(_OPEN.values())]
    return [writer for writer in writers if writer is not None]


@atexit.register
def _close_all() -> None:
    """Finish dropped writers while the interpreter is still whole."""
    with contextlib.ExitStack() as stack:
        for writer in _all():
            stack.callback(writer.close_at_exit)


def _watch_end_of_worker() -> None:
    """A process that multiprocessing has forked ends without calling atexit's functions."""
    global _watched_worker
    # Another thread may be halfway through importing it, as a progress bar does. A worker is not.
    parent_process = getattr(sys.modules.get("multiprocessing"), "parent_process", None)
    if parent_process is None or parent_process() is None:
        return
    if _watched_worker != os.getpid():
        from multiprocessing.util import Finalize

        Finalize(None, _end_worker, exitpriority=-100)
        _watched_worker = os.getpid()


def _end_worker() -> None:
    """The worker waits for its threads only after this, and they may still be writing."""
    if _busy_threads():
        threading.Thread(target=_close_all_after_threads).start()
    else:
        _close_all()


def _busy_threads() -> list[threading.Thread]:
    passed_over = threading.current_thread(), threading.main_thread()
    return [each for each in threading.enumerate() if not each.daemon and each not in passed_over]


def _close_all_after_threads() -> None:
    while threads := _busy_threads():
        threads[0].join()
    _close_all()


def _disown_all() -> None:
    for writer in _all():
        writer.disown()
    _OPEN.clear()


at_fork(after_in_child=_disown_all)
