"""SIGTERM and SIGHUP as exceptions, so that the command tidies up as it does after Ctrl-C."""

import _thread
import contextlib
import signal
import sys
import threading
from collections.abc import Iterator
from typing import Any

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
    report = sys.unraisablehook

    def send_again(dropped: Any) -> None:
        """Python drops an exception that comes inside a finalizer, and the command would go on."""
        if isinstance(dropped.exc_value, KeyboardInterrupt):
            number = getattr(dropped.exc_value, "signal", signal.SIGINT)
            threading.Timer(0.01, _thread.interrupt_main, [number]).start()
        else:
            report(dropped)

    try:
        sys.unraisablehook = send_again
        for number in numbers:
            signal.signal(number, _stop)
        yield
    finally:
        sys.unraisablehook = report
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
