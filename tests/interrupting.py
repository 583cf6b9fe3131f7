"""Stand-ins for a signal that comes at a chosen line of twodelta."""

import contextlib
import os
import signal
import sys

import twodelta

PACKAGE = os.path.dirname(twodelta.__file__)


class AlarmError(Exception):
    """What a user's handler might raise."""


def _is_in_finalizer(frame):
    """Python drops an exception there, whoever raises it."""
    while frame is not None and frame.f_code.co_name != "__del__":
        frame = frame.f_back
    return frame is not None


@contextlib.contextmanager
def tracing(on_line):
    """Calls `on_line(frame)` before each line of the package, until it raises."""

    def trace_line(frame, event, _):
        if event == "line":
            on_line(frame)
        return trace_line

    def trace_call(frame, *_):
        is_ours = (
            frame.f_code.co_filename.startswith(PACKAGE) and frame.f_code.co_name != "<module>"
        )
        return trace_line if is_ours and not _is_in_finalizer(frame) else None

    before = sys.gettrace()
    sys.settrace(trace_call)
    try:
        yield
    finally:
        sys.settrace(before)


def lines_of(action):
    """The (file, line) of each step that it takes."""
    lines = []
    with tracing(lambda frame: lines.append((frame.f_code.co_filename, frame.f_lineno))):
        action()
    return lines


def moments_in(lines, rng):
    """For each line, one of the steps that reach it."""
    steps = {}
    for step, line in enumerate(lines):
        steps.setdefault(line, []).append(step)
    return sorted(rng.choice(own) for own in steps.values())


@contextlib.contextmanager
def at_step(step, interrupt):
    """Calls `interrupt` at that step. Gives a list that then says where it was."""
    places, n_left = [], step

    def on_line(frame):
        nonlocal n_left
        n_left -= 1
        if n_left == -1:
            places.append(f"{frame.f_code.co_filename}:{frame.f_lineno}")
            interrupt()

    with tracing(on_line):
        yield places


@contextlib.contextmanager
def handling(number, handler):
    before = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, before)
