"""Work that a signal handler must not cut into, and work that must run to its end.

Python runs a handler between any two bytecodes, and it may raise anything. So for as long as such
work lasts, each handler is swapped for one that takes a note, and it runs afterwards. This is
compiled because compiled code has no bytecodes, and so no gaps of its own.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.pythread cimport PyThread_get_thread_ident
from cpython.time cimport monotonic

import _signal  # the module signal wraps these calls in Python
import _thread
import os
import time


cdef extern from *:
    """
    #include <signal.h>
    #ifdef _WIN32
    typedef int td_action;
    #define sigaction(number, wanted, found) 0
    #else
    typedef struct sigaction td_action;
    #endif
    """
    ctypedef struct td_action:
        pass
    int sigaction(int number, td_action* wanted, td_action* found)


cdef enum:
    MAX_ATTEMPTS = 5
    REPEAT_SECONDS = 2  # after which another signal means that the user is asking again


cdef enum Waiting:
    NOT_WAITING
    CAN_START_AGAIN
    CANNOT_START_AGAIN


cdef object get_handler = _signal.getsignal, set_handler = _signal.signal
cdef object DEFAULT = _signal.SIG_DFL
cdef tuple NUMBERS = tuple(sorted(_signal.valid_signals()))
# What a cluster or a closing terminal sends, or Ctrl-Break on Windows. By default they end the
# process on the spot.
cdef list ENDING = [
    getattr(_signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(_signal, name)
]


class Woken(BaseException):
    """Ends a wait, so that the handlers can run. The work then starts again."""


@cython.final
cdef class SwappedHandler:
    cdef int number
    cdef object handler
    cdef td_action action  # Python forgets a library's own handler, and flags such as SA_RESTART


@cython.final
cdef class SignalHold:
    cdef list swapped
    cdef dict noted  # the frame of each signal that came, by its number
    cdef unsigned long thread
    cdef double first_time, wait_start, patience
    cdef object on_giving_up
    cdef Waiting waiting
    cdef bint is_ending, was_overruled, is_reminded, is_watched

    def __call__(self, number, frame):
        """Stands in for every handler."""
        cdef bint is_reminder = self.is_reminded, has_waited_enough
        self.is_reminded = False
        if not self.noted:
            self.first_time = monotonic()
        self.noted.setdefault(number, frame)
        if self.waiting == CAN_START_AGAIN and not self.is_ending:
            raise Woken
        if self.waiting == NOT_WAITING:
            return
        if is_reminder:
            has_waited_enough = self.is_stuck()
        else:
            has_waited_enough = monotonic() > self.first_time + REPEAT_SECONDS
        if has_waited_enough:
            self.give_way()
        else:
            self.watch()

    cdef bint is_stuck(self) except -1:
        return self.waiting != NOT_WAITING and monotonic() >= self.wait_start + self.patience

    cdef int give_way(self) except -1:
        """The file may never answer, so the handlers run now."""
        try:
            self.end()
        except BaseException:
            self.was_overruled = True
            if self.on_giving_up is not None:
                self.on_giving_up()
            raise
        return 0

    cdef int watch(self) except -1:
        if not self.is_watched and hasattr(_signal, "pthread_kill"):
            self.is_watched = True
            try:
                _thread.start_new_thread(self.remind, ())
            except RuntimeError:
                pass  # the interpreter is shutting down
        return 0

    def remind(self):
        """On another thread: only a signal can end a wait, so one that was noted is sent again."""
        while current is self and self.noted:
            if self.is_stuck():
                self.is_reminded = True
                _signal.pthread_kill(self.thread, next(iter(self.noted)))
            time.sleep(0.25)

    cdef int begin(self) except -1:
        global current
        cdef SwappedHandler entry
        for number in NUMBERS:
            handler = get_handler(number)
            if callable(handler) or (self.is_ending and handler == DEFAULT and number in ENDING):
                entry = SwappedHandler()
                entry.number, entry.handler = number, handler
                sigaction(number, NULL, &entry.action)
                try:
                    set_handler(number, self)
                except ValueError as error:
                    if "main thread" in str(error):
                        return 0  # only there do handlers run
                    raise
                self.swapped.append(entry)
        if self.swapped:
            self.thread, current = PyThread_get_thread_ident(), self
        return 0

    cdef int put_back(self) except -1:
        global current
        cdef SwappedHandler entry
        if current is self:
            current = None
        try:
            while self.swapped:
                entry = self.swapped[len(self.swapped) - 1]
                if get_handler(entry.number) is self:  # or else the work has set its own
                    set_handler(entry.number, entry.handler)
                    sigaction(entry.number, &entry.action, NULL)
                if entry in self.swapped:
                    self.swapped.remove(entry)
        except BaseException:
            self.put_back()  # a handler that was back already has raised
            raise
        return 0

    cdef int run_handlers(self) except -1:
        if not self.noted:
            return 0
        number = next(iter(self.noted))
        frame, handler = self.noted.pop(number), get_handler(number)
        try:
            if callable(handler):
                handler(number, frame)
            elif handler == DEFAULT:
                _signal.raise_signal(number)
        finally:
            self.run_handlers()
        return 0

    cdef int end(self) except -1:
        try:
            self.put_back()
        finally:
            self.run_handlers()
        return 0

    cdef object run(self, work):
        while True:
            try:
                self.begin()
                return work()
            except Woken:
                pass
            finally:
                self.end()


cdef SignalHold current = None


cdef SignalHold new_hold(bint is_ending):
    cdef SignalHold hold = SignalHold()
    hold.swapped, hold.noted, hold.is_ending = [], {}, is_ending
    return hold


def _forget_in_child():
    """The thread that would put the handlers back may have stayed with the parent."""
    if current is not None:
        current.noted.clear()
        current.put_back()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_in_child)


cpdef bint is_failure(error) except -1:
    """Whether the system has refused something, so that trying again is of no use.

    A TimeoutError without a number is what an alarm's handler usually raises.
    """
    if isinstance(error, TimeoutError) and error.errno is None:
        return False
    return isinstance(error, (OSError, MemoryError))


def shielded(work):
    """Call `work`, and only then the handlers of any signals that came meanwhile.

    If it calls `wait_in` and a signal ends the wait, it is called again after the handlers.
    """
    return work() if current is not None else new_hold(False).run(work)


def to_the_end(work):
    """Call `work` shielded, and again if an exception cuts it short. That is raised afterwards.

    `work` must be safe to call again, at any point of it and after it. SIGTERM and SIGHUP wait for
    it even where they have no handler.
    """
    cdef SignalHold hold
    first = None
    for _ in range(MAX_ATTEMPTS):
        hold = new_hold(True)
        try:
            if current is None:
                hold.run(work)
            else:
                work()
            break
        except BaseException as error:
            if is_failure(error) or hold.was_overruled or isinstance(error, Woken):
                raise
            if first is None:
                first = error
    if first is not None:
        try:
            raise first
        finally:
            first = None


def with_cleanup(work, cleanup):
    """Like try and finally, whose `finally` could itself be interrupted. See `to_the_end`."""
    try:
        return work()
    finally:
        to_the_end(cleanup)


def wait_in(call, *arguments, bint can_start_again, double patience=60, on_giving_up=None):
    """Make a call that may block for ever, such as a write to a pipe, within shielded work.

    `can_start_again` says that it has done nothing if it raises. Then a signal ends the wait at
    once, except within `to_the_end`. Otherwise the handlers run once the call has lasted `patience`
    seconds, or when a signal comes again. If one of them raises, `on_giving_up` is called.
    """
    cdef SignalHold hold = current
    if hold is None or hold.thread != <unsigned long>PyThread_get_thread_ident():
        PyErr_CheckSignals()
        return call(*arguments)
    cdef Waiting before = hold.waiting
    hold.waiting = CAN_START_AGAIN if can_start_again else CANNOT_START_AGAIN
    if before == CANNOT_START_AGAIN:  # a user's file object is itself using a writer
        hold.waiting = before
    hold.wait_start, hold.patience, hold.on_giving_up = monotonic(), patience, on_giving_up
    try:
        PyErr_CheckSignals()
        if hold.noted and hold.waiting == CAN_START_AGAIN and not hold.is_ending:
            raise Woken
        if hold.noted:
            hold.watch()
        return call(*arguments)
    finally:
        hold.waiting = before
