"""Ctrl-C, Ctrl-Break, SIGTERM and SIGHUP as one exception, so that the command tidies up."""

import _thread
import contextlib
import signal
import sys
import threading
from collections.abc import Iterator
from typing import Any

_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
_NUMBERS = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]


class Stopped(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        self.signal = signal.Signals(number)

    def __del__(self) -> None:
        """Send the signal again if the command is still at work, for then this was swallowed.

        Python drops an exception that comes inside a finalizer, and so does any module made by
        Cython, ours or not, at one moment of its import.
        """
        if signal.getsignal(self.signal) is _stop:
            threading.Timer(0.01, _thread.interrupt_main, [self.signal]).start()


def _stop(number: int, _frame: object) -> None:
    raise Stopped(number)


@contextlib.contextmanager
def as_exceptions() -> Iterator[None]:
    """A signal that is ignored, as under nohup, stays so."""
    replaced = {}
    if threading.current_thread() is threading.main_thread():
        for number in _NUMBERS:
            if signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
                replaced[number] = signal.getsignal(number)
    report = sys.unraisablehook

    def report_all_but_signals(dropped: Any) -> None:
        if not isinstance(dropped.exc_value, Stopped):
            report(dropped)

    try:
        sys.unraisablehook = report_all_but_signals
        for number in replaced:
            signal.signal(number, _stop)
        yield
    finally:
        sys.unraisablehook = report
        for number, handler in replaced.items():
            signal.signal(number, handler)
