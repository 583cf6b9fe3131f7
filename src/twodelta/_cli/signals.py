"""SIGTERM and SIGHUP as exceptions, so that the command tidies up as it does after Ctrl-C."""

import contextlib
import signal
import threading
from collections.abc import Iterator

_NUMBERS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Stopped(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        self.signal = signal.Signals(number)


def _stop(number: int, _frame: object) -> None:
    raise Stopped(number)


@contextlib.contextmanager
def as_exceptions() -> Iterator[None]:
    """A signal that is ignored, as under nohup, stays so."""
    numbers = []
    if threading.current_thread() is threading.main_thread():
        numbers = [number for number in _NUMBERS if signal.getsignal(number) == signal.SIG_DFL]
    try:
        for number in numbers:
            signal.signal(number, _stop)
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
